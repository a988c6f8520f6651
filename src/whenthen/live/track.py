"""One unit's way from cells to events."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from whenthen.live.cadence import Cadence
from whenthen.live.clock import Clock
from whenthen.live.engine import Engine, Ledger
from whenthen.live.events import EventGrid, EventTable, Form
from whenthen.live.intake import Arrival, Intake
from whenthen.live.notes import Notes
from whenthen.live.order import REPEATS, Order, Rewind
from whenthen.live.plan import Paced, Plan
from whenthen.live.regrid import Regrid
from whenthen.live.shape import Shape
from whenthen.live.tail import Scale, Tail, View
from whenthen.rules.durations import SECOND, format_seconds
from whenthen.table.event_logs import BARE
from whenthen.table.order import Timed
from whenthen.table.spacing import with_baskets

CELLS, MOST_ROWS = 3_000_000, 60_000
"""Rules times rows, and rows, that are worked on at once."""
NEW_STEP = 1.25
"""The factor by which the step must change to be more than jitter."""


class Memory(msgspec.Struct):
    """All that is kept of a unit between batches. Its lags are in steps of `step` seconds."""

    shape: Shape
    clock: Clock
    order: Order
    regrid: Regrid
    tail: Tail
    ledger: Ledger
    step: int | float | None
    rows: int = 0

    @classmethod
    def new(cls, plan: Plan, intake: Intake) -> "Memory":
        """The memory of a unit with no rows."""
        form = intake.form
        scale: Scale = "rows" if form is None else "steps" if form.format == "steps" else "time"
        cadence = Cadence.of(plan.given_step, plan.likely_step, fixed=plan.options.step is not None)
        tail, ledger = Tail(scale, cadence, np.empty(0, np.int64)), Ledger.of(plan.listed)
        return cls(Shape(), Clock(), Order(), Regrid(), tail, ledger, plan.rules.step_seconds)


class Told(NamedTuple):
    """Events; and for people, the firings that begin an alarm and the turns of a rule's health."""

    events: EventTable | None
    alarms: EventTable | None
    turns: EventTable | None


class Track:
    """Times a unit's rows, puts them in order and one to a time, types them, and applies rules."""

    def __init__(
        self, unit: str | None, memory: Memory, plan: Plan, intake: Intake, notes: Notes
    ) -> None:
        self.unit, self.memory = unit, memory
        self._plan, self._intake, self._notes = plan, intake, notes
        self._of = "" if unit is None else f" of {unit}"
        self._forms: dict[tuple[float | None, bool], Form] = {}

    @property
    def paced(self) -> Paced:
        """The rules in this unit's steps."""
        return self._form().paced

    def _form(self) -> Form:
        pace = self.memory.step, self.memory.tail.cadence.kind == "trading"
        if pace not in self._forms:
            self._forms = {pace: Form(self._plan, self._plan.paced(*pace), self.unit)}
        return self._forms[pace]

    def take(self, batch: Arrival, *, idle: float = 0) -> Iterator[Told]:
        """What some rows bring; or, with none, what follows from none for `idle` seconds."""
        memory, last = self.memory, batch.last
        timed = None if batch.cells.is_empty() else self._timed(batch.cells, last=last)
        gap, repeats = memory.tail.cadence.gap, memory.shape.merges
        runs: list[Timed | Rewind | None] = []
        if timed or last:
            runs += memory.order.take(timed, gap, self._skip, repeats=repeats, last=last)
        for at, run in enumerate(runs or [None], 1):
            if isinstance(run, Rewind):
                yield from self._rewind(run.to)
            else:
                ends = last and at >= len(runs)
                yield from self._add(self._wide(run, math.inf if ends else idle), batch, last=ends)

    def _timed(self, cells: pl.DataFrame, *, last: bool) -> Timed | None:
        memory, intake, form = self.memory, self._intake, self._intake.form
        keys = [*(form.columns if form else ()), *(memory.shape.keys if memory.shape.long else ())]
        if absent := [n for n in keys if cells.schema.get(n, pl.Null()) in (pl.Null, pl.List)]:
            cells = cells.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
        if form and cells.width == len(form.columns) and intake.columns.named == {BARE}:
            cells = cells.with_columns(pl.lit(BARE).alias(BARE))  # A list of bare times.
        memory.shape.learn(cells, form, intake.reading, last=last)
        if form is None:
            numbers = np.arange(memory.rows, memory.rows + len(cells))
            return Timed(cells, numbers, None, numbers)
        zone = intake.options.timezone
        return memory.clock.read(cells, form, zone, self._notes.skip, memory.shape)

    def _wide(self, timed: Timed | None, idle: float) -> Timed | None:
        shape, regrid, missing = self.memory.shape, self.memory.regrid, self._intake.options.missing
        if shape.merges or regrid.window is not None:
            wide = regrid.rows(timed, shape, missing, self._intake.columns.named, idle=idle)
            if not shape.merges and regrid.due is None:
                regrid.window = None
            return wide
        if timed is None:
            return None
        regrid.given = int(timed.elapsed[-1])
        return replace(timed, frame=with_baskets(timed.frame, shape.spacing, missing))

    def _add(self, wide: Timed | None, batch: Arrival, *, last: bool) -> Iterator[Told]:
        memory, intake, shape = self.memory, self._intake, self.memory.shape
        if wide is None:
            if last and (view := memory.tail.view(intake.reader, 0)):
                yield self._apply(view, last=True)
            return
        rows, first = len(wide.wall), not memory.rows
        declared = batch.header is not None and not (shape.long or shape.spacing.events)
        alone = self.unit is None and not shape.spacing.events
        intake.check_columns(wide.frame, complete=first and (declared or (last and alone)))
        wide = replace(
            wide, frame=intake.columns.typed(wide.frame, rows, shape.spacing, batch.decimal)
        )
        if intake.form is not None:
            memory.tail.cadence.learn(wide, whole=first and last)
        memory.rows += rows
        parts = -(-rows // min(max(64, CELLS // (1 + len(self._plan.listed))), MOST_ROWS))
        for at, some in enumerate(np.array_split(np.arange(rows), parts), 1):
            memory.tail.add(wide if parts == 1 else wide.take(some))
            if view := memory.tail.view(intake.reader, len(some)):
                self._pace(view)
                yield self._apply(view, last=last and at == parts)
            longest = max((group.lag for group in self.paced.groups), default=0)
            memory.tail.trim(longest, self._plan.rules.conditions, intake.reader)

    def _rewind(self, to: int) -> Iterator[Told]:
        """Close the rows that were stamped ahead, and go on as if they had not come."""
        memory, tail = self.memory, self.memory.tail
        first = tail.first_after(to)
        if tail.rows is not None and first < tail.seen:
            time = self._shown(int(tail.rows.wall[first - tail.seen]))
            self._notes.say(
                f"Later rows go back before the time {time}{self._of}, so that was stamped wrong. "
                "The watch goes on from them."
            )
        if (view := tail.view(self._intake.reader, 0)) and view.numbers[-1] >= first:
            opened = memory.ledger.open.copy()
            memory.ledger.open = opened.clip(first)
            yield self._apply(view, last=True)
            memory.ledger.open = opened
        memory.ledger.open = memory.ledger.open.clip(max=first)
        tail.rewind(to)
        memory.regrid.rewind(to)

    def _apply(self, view: View, *, last: bool) -> Told:
        form = self._form()
        engine = Engine(self._plan, form.paced, self.memory.ledger, view)

        def events(parts: list[EventGrid]) -> EventTable | None:
            return EventTable.of(parts, form, engine.vectors, paced=view.paced) if parts else None

        return Told(*map(events, engine.advance(last=last)))

    def _pace(self, view: View) -> None:
        if not view.paced:
            return
        before, step = self.memory.step, view.table.axis.step_seconds
        self.memory.step = step
        if view.first > 1 and before and step and not before / NEW_STEP < step < before * NEW_STEP:
            self._notes.say_once(
                f"The step{self._of} is now {format_seconds(step)}, not {format_seconds(before)}. "
                "Earlier outcomes went by the old one. To fix the step from the first row, give "
                "--step."
            )

    def _skip(self, rows: Timed, why: str) -> None:
        if why == REPEATS and self.unit is None and len(rows.wall) > 1:
            self._notes.say_once(
                "Times repeat. If a column names the rows' units, give it as --by."
            )
        for wall in rows.wall.tolist():
            self._notes.skip(f"the row{self._of} at {self._shown(wall)}, which {why}")

    def _shown(self, wall: int) -> str:
        if self.memory.tail.scale == "steps":
            return f"{wall / SECOND:g}"
        return str(np.datetime64(wall, "us").item().isoformat())
