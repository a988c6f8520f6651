"""Rules applied to rows as they arrive."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.live.cadence import Cadence
from whenthen.live.engine import Engine
from whenthen.live.events import Events
from whenthen.live.intake import Intake, inherit
from whenthen.live.records import from_python
from whenthen.live.tail import Tail
from whenthen.options.watch import WatchOptions
from whenthen.rules import layout
from whenthen.rules.condition import HOUR, WEEKDAY
from whenthen.rules.durations import Duration, format_seconds
from whenthen.rules.rule import Moment, format_moment
from whenthen.rules.ruleset import Rules, RuleSet, gather
from whenthen.table.order import Timed
from whenthen.tasks import tell
from whenthen.wording import quantity

CELLS = 3_000_000
"""Rules times rows that are worked on at once."""
NEW_STEP = 1.25
"""The factor by which the step must change to be more than jitter."""
NAMED_SKIPS = 10
KEPT_NOTES = 100


class Watcher:
    """Takes rows, and gives an event when a rule fires and another when its outcome is known.

    It takes the options of `whenthen watch` as keywords. An event is a dict with the keys `event`
    ("fired", then "held", "failed" or "unknown"), `rule`, `time` and `due`. Broken and late rows
    are counted in `skipped` and described in `notes`, which keeps the latest hundred.

    >>> watcher = Watcher("wind < 3 => humidity >= 85 after 5min")
    >>> watcher.feed({"time": "2026-04-01 10:00", "wind": 2, "humidity": 70})
    [{'event': 'fired', 'rule': 0, 'time': '2026-04-01T10:00:00', 'due': '2026-04-01T10:05:00'}]
    >>> watcher.feed({"time": "2026-04-01 10:05", "wind": 6, "humidity": 90})[0]["event"]
    'held'
    >>> watcher.record()[0].counts
    Counts(pairs=1, observed=1, when=1, then=1, both=1)
    """

    def __init__(self, rules: Rules, **options: Any) -> None:
        self.options = chosen = WatchOptions.build(options)
        given = gather(rules)
        self._given = given = given.compact() if isinstance(given, RuleSet) else given
        # Loose rules may mix lags in steps with durations, which only a step can reconcile.
        own = None if isinstance(given, RuleSet) else [r.step_seconds for r in given if r.lag]
        mixed = own is not None and None in own and any(own)
        self.rules = RuleSet.of(
            given, step_seconds=min(filter(None, own)) if mixed and own else None
        )
        saved = self.rules.settings.get("preparation")
        self.notes: deque[str] = deque(maxlen=KEPT_NOTES)
        self.skipped, self._told, self._closed = 0, 0, False
        conditions, frame = self.rules.conditions, self.rules.frame
        timed = bool(self.rules.step_seconds and frame["lag"].max()) or frame["recurring"].count()
        self.intake = Intake(
            inherit(saved if isinstance(saved, dict) else None, chosen),
            conditions,
            self.skip,
            self._note,
            needs_time=bool(timed) or any(c.signal in (HOUR, WEEKDAY) for c in conditions),
        )
        mined = self.rules.step_seconds if isinstance(given, RuleSet) else None
        self._cadence = Cadence(_seconds(chosen.step) or mined, fixed=chosen.step is not None)
        if not self._cadence.known and self.rules.step_seconds and not mixed:
            self._cadence.suppose(self.rules.step_seconds)
        self._tail = Tail(self._cadence, conditions)
        self._engine = Engine(self.rules, episodes=chosen.episodes, status=chosen.status)
        self._lags: dict[float | None, Integers] = {}
        self._step: float | None = self.rules.step_seconds
        self._units: set[str] = set()
        if not len(self.rules):
            self._note("There are no rules, so nothing will fire.")

    def feed(self, rows: Any) -> list[dict[str, Any]]:
        """The events that some rows bring: one as a dict, a list of them, or a frame."""
        return self._dicts(rows, last=False)

    def close(self, rows: Any = ()) -> list[dict[str, Any]]:
        """End the stream, after any last rows. Outcomes that no row settled are "unknown"."""
        return [] if self._closed and not len(rows) else self._dicts(rows, last=True)

    def record(self) -> RuleSet:
        """The rules with their counts so far, their `earlier` ones, and `holding`."""
        rules = RuleSet.of(self._given, step_seconds=self._step).at_step(self._step)
        frame = rules.frame.select(*layout.CORE, earlier="counts").with_columns(
            counts=layout.counts_column(self._engine.counts),
            episodes=pl.Series(self._engine.counts[:, -1]),
            holding=pl.Series(
                [not health.stopped for health in self._engine.health], dtype=pl.Boolean
            ),
        )
        return replace(rules, frame=frame, notes=())

    @property
    def rows(self) -> int:
        """How many rows have been taken."""
        return self._tail.seen

    def events(self, cells: pl.DataFrame, *, whole: bool, last: bool) -> Iterator[Events]:
        """The events of named cells, in bulk. `whole` says that they show every column."""
        if self._closed:
            raise WhenThenError("This Watcher is closed. Make a new one for more rows.")
        self._closed = last
        timed = self.intake.rows(cells, self._cadence.gap, whole=whole, last=last)
        self._refuse_fleets(cells)
        if timed is not None and self.intake.form is not None:
            self._cadence.learn(timed, whole=last and not self.rows)
        count = 0 if timed is None else len(timed.wall)
        size = min(max(64, CELLS // (1 + len(self.rules))), 60_000)
        for at in range(0, count or last, size):
            some = (
                timed.take(np.arange(at, min(at + size, count)))
                if timed and count > size
                else timed
            )
            if found := self._advance(some, last=last and at + size >= count):
                yield found
        if self._told > NAMED_SKIPS:
            self._note(f"Skipped {quantity(self._told - NAMED_SKIPS, 'more row')}.")
        self._told = 0

    def skip(self, what: str) -> None:
        """Count and report a row that is passed over."""
        self.skipped, self._told = self.skipped + 1, self._told + 1
        if self._told <= NAMED_SKIPS:
            self._note(f"Skipped {what}.", again=True)

    def _dicts(self, rows: Any, *, last: bool) -> list[dict[str, Any]]:
        cells, whole = from_python(rows)
        found = self.events(cells, whole=whole, last=last)
        return [event for events in found for event in events.dicts()]

    def _advance(self, timed: Timed | None, *, last: bool) -> Events | None:
        form, reader = self.intake.form, self.intake.reader
        scale = "rows" if form is None else "steps" if form.format == "steps" else "time"
        view, events = self._tail.view(timed, reader, scale=scale), None
        if view is not None:
            if view.paced:
                self._pace(view.table.axis.step_seconds, midway=view.first > 1)
            events = self._engine.advance(view, self._lags_now(), last=last)
            for row, rule, stopped in sorted(self._engine.turns):
                self._turned(rule, stopped, view.table.axis.moment(row))
        self._tail.trim(int(self._lags_now().max(initial=0)), reader, scale=scale)
        return events

    def _pace(self, step: float | None, *, midway: bool) -> None:
        before, self._step = self._step, step
        if midway and before and step and not before / NEW_STEP < step < before * NEW_STEP:
            self._note(
                f"The step is now {format_seconds(step)}, not {format_seconds(before)}. Earlier "
                "outcomes went by the old one. To fix the step from the first row, give --step."
            )

    def _lags_now(self) -> Integers:
        """Each lag in the stream's steps."""
        if self._step not in self._lags:
            rules = RuleSet.of(self._given, step_seconds=self._step).at_step(self._step)
            self._lags = {self._step: rules.frame["lag"].to_numpy()}
        return self._lags[self._step]

    def _refuse_fleets(self, cells: pl.DataFrame) -> None:
        by, form = self.rules.settings.get("by"), self.intake.form
        if isinstance(by, str) and by in cells and not (form and by in form.columns):
            self._units |= {*cells[by].drop_nulls().cast(pl.String)}
            if len(self._units) > 1:
                raise WhenThenError(
                    f"The column {by!r} names several units, and a watch follows one through "
                    "time. Give each unit's rows a watch of their own."
                )

    def _turned(self, rule: int, stopped: bool, moment: Moment) -> None:
        usual = self._engine.health[rule].confidence
        how = "has stopped holding" if stopped else "holds again"
        self._note(
            f"Rule {rule} {how} as of {format_moment(moment)}; its confidence was {usual:.0%}: "
            f"{self.rules[rule]}"
        )

    def _note(self, text: str, *, again: bool = False) -> None:
        if again or text not in self.notes:
            self.notes.append(text)
            tell(lambda: text)


def _seconds(step: object) -> float | None:
    if step is None:
        return None
    span = Duration.parse(step)
    if span.in_steps or not span.amount:
        raise WhenThenError(f"--step must be a duration above zero, such as 5min; got {step!r}.")
    return float(span.amount)
