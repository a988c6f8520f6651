"""Rules applied to the tail of a stream: what fired, what came of it, and the counts so far."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from whenthen.arrays import Flags, Integers
from whenthen.counting.ranges import EPISODES
from whenthen.counting.rows import outcomes, when_rows
from whenthen.judge.events import begins_run
from whenthen.live.events import FIRED, RESUMED, STOPPED, UNKNOWN, EventGrid
from whenthen.live.health import Health
from whenthen.live.plan import Group, Paced, Plan
from whenthen.live.tail import View
from whenthen.rules.rule import Counts, Rule
from whenthen.table.vectors import Vectors


class Findings(NamedTuple):
    """What new rows bring: events, the firings that begin an alarm, and turns of health."""

    events: list[EventGrid]
    alarms: list[EventGrid]
    turns: list[EventGrid]


class Firings(NamedTuple):
    """Flags of shape (rules, rows) for the rows of a view from `first` on."""

    first: int
    when: Flags
    alerts: Flags  # The firings that are told: with --episodes, not those that repeat one.

    def at(self, span: slice) -> tuple[Flags, Flags]:
        """`when` and `alerts`, for a span of the view's rows."""
        rows = slice(span.start - self.first, span.stop - self.first)
        return self.when[:, rows], self.alerts[:, rows]


class Ledger(msgspec.Struct):
    """One unit's record of each rule, kept between batches."""

    open: Integers  # The number of the first row whose outcome is not known.
    counts: Integers  # (rules, 6): the five counts, then episodes.
    unseen: Flags  # Whether the latest run of firings has had no outcome seen yet.
    health: list[Health]
    pauses: dict[int, int] = {}  # For each alarm, the ticks from its last row to the latest.

    @classmethod
    def of(cls, rules: Sequence[Rule]) -> "Ledger":
        """A ledger with nothing counted."""
        health = [
            Health.of(Counts(**rule.recent) if rule.recent else rule.counts) for rule in rules
        ]
        counts, unseen = cls.no_counts(len(rules)), np.zeros(len(rules), np.bool_)
        return cls(np.zeros(len(rules), np.int64), counts, unseen, health)

    @staticmethod
    def no_counts(rules: int) -> Integers:
        """The `counts` of so many rules before any row."""
        return np.zeros((rules, EPISODES + 1), np.int64)


class Engine:
    """One view's work on a ledger. WHEN and outcomes are those of `check`, row by row."""

    def __init__(self, plan: Plan, paced: Paced, ledger: Ledger, view: View) -> None:
        self._options, self._paced, self._ledger, self._view = plan.options, paced, ledger, view
        self.vectors, self._axis = Vectors(view.table), view.table.axis
        self._follows = self._axis.follows
        self._on: dict[int, Flags] = {}  # For each rule, the new rows at which its alarm is on.
        self._turns: list[EventGrid] = []

    def advance(self, *, last: bool) -> Findings:
        """Tell of the new rows, and settle the ripe ones. If they are the `last`, all are."""
        view, axis, ledger = self._view, self._axis, self._ledger
        earlier: list[EventGrid] = []
        firings: list[EventGrid] = []
        at_once: list[EventGrid] = []
        for group in self._paced.groups:
            lag, members = group.lag, group.members
            ripe = int(np.searchsorted(axis.ticks, view.horizon - lag * axis.step, side="right"))
            ripe = len(axis) if last or not lag else ripe if view.paced else 0
            begin = np.searchsorted(view.numbers, ledger.open[members])
            marks = self._marks(members, max(0, min(int(begin.min()), view.first) - 1))
            _, alerts = marks.at(slice(view.first, len(axis)))
            rows = np.arange(view.first, len(axis))
            firings.append(EventGrid(members, np.int8(FIRED) * alerts, rows, rows))
            if ripe > begin.min():
                parts = self._settle(group, slice(int(begin.min()), ripe), begin, marks)
                (earlier if lag else at_once).extend(parts)
                ledger.open[members] = np.maximum(ledger.open[members], view.numbers[ripe - 1] + 1)
        return Findings([*earlier, *firings, *at_once], list(self._alarms()), self._turns)

    def _marks(self, members: Integers, first: int) -> Firings:
        rules = [self._paced.rules[at] for at in members]
        when = np.array([when_rows(self.vectors, rule)[first:] for rule in rules])
        on = when.copy()
        for own, rule in zip(on, rules, strict=True):
            for onset in (c for c in rule.then if c.is_onset and rule.warns):
                own &= ~self.vectors.marks(onset.before_onset)[first:]  # Too late to warn of.
        self._on.update(zip(members.tolist(), on[:, self._view.first - first :], strict=True))
        if not self._options.episodes:
            return Firings(first, when, on)
        alerts = on.copy()
        alerts[:, 1:] &= ~(on[:, :-1] & self._follows[first + 1 :])
        return Firings(first, when, alerts)

    def _settle(
        self, group: Group, span: slice, begin: Integers, marks: Firings
    ) -> Iterator[EventGrid]:
        """Count the rows of a span, whose partners are now certain, and tell their outcomes."""
        members, rows = group.members, np.arange(span.start, span.stop)
        (when, alerts), paired = marks.at(span), self._axis.partners(group.lag) >= 0
        pairs = self._scopes(members, span) & paired[span]
        if (begin != span.start).any():  # Rules have come to share a lag, as the step changed.
            fresh = rows >= begin[:, None]
            pairs, alerts = pairs & fresh, alerts & fresh
        found = [
            outcomes(self.vectors, then, group.lag, near)[span] for then, near in group.outcomes
        ]
        observed = pairs & np.array([~np.isnan(own) for own in found])[group.outcome_of]
        then = pairs & np.array([own == 1 for own in found])[group.outcome_of]
        counted = when & observed
        # As in `check`, a run of firings is broken by a row that has no partner.
        before = marks.when[:, max(0, span.start - 1 - marks.first) : span.stop - 1 - marks.first]
        starts, later = when & pairs, len(rows) - before.shape[1]
        starts[:, later:] &= ~(before & (self._follows[span] & paired[rows - 1])[later:])
        for at, mask in enumerate((pairs, observed, counted, then, counted & then)):
            self._ledger.counts[members, at] += [np.count_nonzero(row) for row in mask]
        for at, member in enumerate(members.tolist()):
            self._count_episodes(member, span, starts[at], counted[at])
        known = self._view.known_at(rows, group.lag)
        if not self._options.episodes and (untold := counted & ~alerts).any():
            # A warning was kept back, yet it counts: its event had not begun when its span did.
            yield EventGrid(members, np.int8(FIRED) * untold, rows, known)
            alerts = alerts | untold
        # THEN implies observed, and the three outcomes are numbered in a row.
        kinds = np.int8(UNKNOWN) - observed.view(np.int8) - then.view(np.int8)
        yield EventGrid(members, kinds * alerts, rows, known)
        for at in np.flatnonzero(counted.any(axis=1)).tolist():
            health = self._ledger.health[members[at]]
            for turn, stopped in health.update(counted[at], then[at], starts[at]):
                kind = np.array([[STOPPED if stopped else RESUMED]], np.int8)
                self._turns.append(EventGrid(members[[at]], kind, rows[[turn]], known[[turn]]))
                yield from self._turns[-1:] if self._options.status else ()

    def _count_episodes(self, member: int, span: slice, starts: Flags, counted: Flags) -> None:
        """Count the runs that have an outcome seen, and move their `starts` to the first such row.

        A rule with `since` counts afresh when the rows reach that moment.
        """
        ledger = self._ledger
        if ledger.unseen[member] or (starts > counted).any():
            rows = np.flatnonzero(starts | counted)
            unseen = np.append(ledger.unseen[member], ~counted[rows])
            starts[rows] = counted[rows] & (starts[rows] | unseen[:-1])
            ledger.unseen[member] = unseen[-1]
        ledger.counts[member, EPISODES] += np.count_nonzero(starts)
        if (since := self._paced.rules[member].since) is None:
            return
        row = int(np.searchsorted(self._axis.timeline, self._axis.positions([since])[0]))
        if row and span.start <= row < span.stop:
            seen = row - span.start + np.flatnonzero(counted[row - span.start :])
            ledger.counts[member, EPISODES] = len(seen[:1]) + np.count_nonzero(starts[seen[1:]])
            ledger.unseen[member] |= not len(seen)

    def _scopes(self, members: Integers, span: slice) -> Flags:
        """The rows within each rule's recurring period, if it has one."""
        scopes = np.ones((len(members), span.stop - span.start), np.bool_)
        for at, member in enumerate(members.tolist()):
            if recurring := self._paced.rules[member].recurring:
                scopes[at] = recurring.covers(self._axis.cycle_seconds(recurring.every)[span])
        return scopes

    def _alarms(self) -> Iterator[EventGrid]:
        """The firings at rows where an alarm comes on after its quiet time."""
        ticks, first, pauses = self._axis.ticks, self._view.first, self._ledger.pauses
        for at, (members, quiet) in enumerate(self._paced.alarms):
            on = np.array([self._on[member] for member in members])
            rows = np.flatnonzero(on.any(axis=0))
            before = [ticks[first - 1] - pauses[at]] if first and at in pauses else []
            times = np.concatenate([before, ticks[first + rows]], dtype=np.int64, casting="unsafe")
            if len(times):
                pauses[at] = int(ticks[-1] - times[-1])
                begin = rows[begins_run(times, quiet, self._axis.step)[len(before) :]]
                kinds = np.int8(FIRED) * on[:, begin]
                yield EventGrid(np.array(members), kinds, first + begin, first + begin)
