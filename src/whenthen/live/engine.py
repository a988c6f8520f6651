"""Rules applied to the tail of a stream: what fired, what came of it, and the counts so far."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Integers
from whenthen.live.events import FIRED, RESUMED, STOPPED, UNKNOWN, Events, Part
from whenthen.live.health import Health
from whenthen.live.tail import View
from whenthen.rules import layout
from whenthen.rules.rule import Counts
from whenthen.rules.ruleset import RuleSet
from whenthen.rules.text import parse_recurring
from whenthen.table.axis import TimeAxis
from whenthen.table.vectors import Vectors


class Truth(NamedTuple):
    """Each condition at each row of a view. The last of each is one that always holds."""

    holds: Flags  # (conditions + 1, rows)
    present: Flags  # (conditions + 1, rows)
    scopes: Flags  # (recurring periods + 1, rows)
    follows: Flags  # (rows,) Whether a row comes one step after the one before.


class Engine:
    """The state of a watch between batches. Conditions are tested as `check` tests them."""

    def __init__(self, rules: RuleSet, *, episodes: bool, status: bool) -> None:
        self._conditions = rules.conditions
        self.turns: list[tuple[int, int, bool]] = []  # The latest view's: row, rule, stopped.
        self._episodes, self._status = episodes, status
        self._when, self._then = (layout.padded(rules.frame[side]) for side in layout.SIDES)
        texts = rules.frame["recurring"].to_list()
        place = {text: at for at, text in enumerate(dict.fromkeys(filter(None, texts)))}
        self._recurring = list(map(parse_recurring, place))
        self._scope = np.array([place.get(text, -1) for text in texts], dtype=np.int64)
        self._open = np.zeros(len(rules), np.int64)  # The first row whose outcome is not known.
        self.counts = np.zeros((len(rules), 6), np.int64)  # With episodes last.
        records = [
            rules.frame[name].to_list() for name in ("recent", "counts") if name in rules.frame
        ]
        latest = (next(filter(None, some), None) for some in zip(*records, strict=True))
        self.health = [Health.of(counts and Counts(**counts)) for counts in latest]

    def advance(self, view: View, lags: Integers, *, last: bool) -> Events | None:
        """The events that a view's new rows bring. If they are the `last`, all is settled."""
        axis, vectors = view.table.axis, Vectors(view.table)
        truth, self.turns = self._truth(vectors, axis), []
        outcomes: list[Part] = []
        firings: list[Part] = []
        at_once: list[Part] = []
        for lag in np.unique(lags).tolist():
            chosen = np.flatnonzero(lags == lag)
            ripe = np.searchsorted(axis.ticks, view.horizon - lag * axis.step, side="right")
            ripe = len(axis) if last or not lag else ripe if view.paced else 0
            begin = np.searchsorted(view.numbers, self._open[chosen])
            low = max(0, min(int(begin.min()), view.first) - 1)
            when = _all(truth.holds[:, low:], self._when[chosen])
            when &= truth.scopes[self._scope[chosen], low:]
            starts = when.copy()
            starts[:, 1:] &= ~(when[:, :-1] & truth.follows[low + 1 :])
            alerts = self._alerts(when, chosen, lag, vectors, low, truth.follows)
            rules, rows = _cells(alerts[:, view.first - low :])
            rows += view.first
            firings.append(Part(lag, np.full(len(rows), FIRED, np.int8), chosen[rules], rows, rows))
            if ripe > begin.min():
                span = slice(int(begin.min()), int(ripe))
                marks = (
                    mask[:, span.start - low : span.stop - low] for mask in (when, starts, alerts)
                )
                parts = self._settle(truth, axis, chosen, lag, span, begin, *marks)
                (outcomes if lag else at_once).extend(parts)
                self._open[chosen] = np.maximum(self._open[chosen], view.numbers[ripe - 1] + 1)
        return Events.of([*outcomes, *firings, *at_once], axis, paced=view.paced)

    def _truth(self, vectors: Vectors, axis: TimeAxis) -> Truth:
        holds = np.ones((len(self._conditions) + 1, len(axis)), np.bool_)
        present, known = holds.copy(), {}
        for at, condition in enumerate(self._conditions):
            place, low, high = vectors.resolve(condition)
            values = vectors.vectors[place]
            np.logical_and(values >= low, values <= high, out=holds[at])
            if place not in known:
                known[place] = ~np.isnan(values)
            present[at] = known[place]
        scopes = np.ones((len(self._recurring) + 1, len(axis)), np.bool_)
        for at, (every, start, end) in enumerate(self._recurring):
            seconds = axis.cycle_seconds(every)
            after, before = seconds >= start, seconds <= end
            scopes[at] = after & before if start <= end else after | before
        follows = axis.follows
        return Truth(holds, present, scopes, follows)

    def _alerts(
        self, when: Flags, chosen: Integers, lag: int, vectors: Vectors, low: int, follows: Flags
    ) -> Flags:
        """The firings that are told: none that warn of what has begun, or repeat an episode."""
        alerts, axis = when.copy(), vectors.table.axis
        for at in np.unique(self._then[chosen]).tolist():
            event = self._conditions[at]
            if at >= 0 and event.is_onset and lag <= event.look_back(axis.step_seconds):
                begun = vectors.holds(event.before_onset)[low:] == 1
                alerts[(self._then[chosen] == at).any(axis=1)] &= ~begun
        if self._episodes:
            alerts[:, 1:] &= ~(alerts[:, :-1] & follows[low + 1 :])
        return alerts

    def _settle(
        self,
        truth: Truth,
        axis: TimeAxis,
        chosen: Integers,
        lag: int,
        span: slice,
        begin: Integers,
        *marks: Flags,
    ) -> Iterator[Part]:
        """Count the rows of a span, whose partners are now certain, and tell their outcomes."""
        when, starts, alerts = marks
        every, rows = axis.partners(lag), np.arange(span.start, span.stop)
        partners = every[span]
        starts = starts | (when & (every[rows - 1] < 0))  # `check` sees episodes among pairs only.
        pairs = truth.scopes[self._scope[chosen], span] & (partners >= 0)
        if (begin != span.start).any():  # Rules have come to share a lag, as the step changed.
            fresh = rows >= begin[:, None]
            pairs, alerts = pairs & fresh, alerts & fresh
        observed = pairs & _at(_all(truth.present, self._then[chosen]), partners)
        then = observed & _at(_all(truth.holds, self._then[chosen]), partners)
        counted = when & observed
        for at, mask in enumerate((pairs, observed, counted, then, counted & then, starts & pairs)):
            self.counts[chosen, at] += [np.count_nonzero(row) for row in mask]
        known = np.searchsorted(axis.ticks, axis.ticks[span] + lag * axis.step)
        known += known == len(axis)
        if not self._episodes and (untold := counted & ~alerts).any():
            # A warning was kept back, yet it counts: its event had not begun when its span did.
            rules, late = _cells(untold)
            yield Part(
                lag, np.full(len(late), FIRED, np.int8), chosen[rules], rows[late], known[late]
            )
            alerts = alerts | untold
        rules, told = _cells(alerts)
        # THEN implies observed, and the three outcomes are numbered in a row.
        kinds = (UNKNOWN - observed.view(np.int8) - then.view(np.int8))[alerts]
        yield Part(lag, kinds, chosen[rules], told + span.start, known[told])
        for at in np.flatnonzero(counted.any(axis=1)).tolist():
            rule, judged = int(chosen[at]), np.flatnonzero(counted[at])
            health = self.health[rule]
            stopped = health.stopped
            for turn in judged[health.update(then[at, judged], starts[at, judged])].tolist():
                stopped = not stopped
                self.turns.append((int(rows[turn]), rule, stopped))
                if self._status:
                    kind = np.array([STOPPED if stopped else RESUMED], np.int8)
                    yield Part(lag, kind, np.array([rule]), rows[[turn]], known[[turn]])


def _all(masks: Flags, slots: Integers) -> Flags:
    """For each rule, the rows where all of its conditions' masks are true."""
    together: Flags = masks[slots[:, 0]]
    for slot in slots.T[1:]:
        together &= masks[slot]
    return together


def _at(masks: Flags, partners: Integers) -> Flags:
    if partners[0] >= 0 and (np.diff(partners) == 1).all():
        return masks[:, partners[0] : partners[-1] + 1]
    return masks.take(partners, axis=1)


def _cells(masks: Flags) -> tuple[Integers, Integers]:
    """The rule and the row of each true cell; quicker than `np.nonzero` on two axes."""
    flat = np.flatnonzero(masks)
    ends = np.searchsorted(flat, np.arange(len(masks) + 1) * masks.shape[1])
    rules = np.repeat(np.arange(len(masks)), np.diff(ends))
    return rules, flat - rules * masks.shape[1]
