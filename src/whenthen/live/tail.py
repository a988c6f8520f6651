"""The latest rows of a stream: as many as its rules can still need."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.live.cadence import JUMP_STEPS, Cadence
from whenthen.live.order import joined
from whenthen.rules.chains import MAX_NODES
from whenthen.rules.condition import Condition
from whenthen.table.axis import TimeAxis
from whenthen.table.batch import BatchReader
from whenthen.table.expressions import conditions_in
from whenthen.table.marks import BASKET, as_baskets
from whenthen.table.order import Timed
from whenthen.table.table import Table

Scale = Literal["time", "steps", "rows"]
"""What places a row: its time, a count with no unit, or only its order."""
SPARE_ROWS = 64
"""The fewest rows that a trimmed tail keeps: cutting a shorter one would save nothing."""


class View(NamedTuple):
    """The prepared tail. Excluded rows are gaps in it, but they show that time has passed."""

    table: Table
    numbers: Integers  # Each row's number in the stream.
    first: int  # The first row that is new.
    horizon: int  # No row that is yet to come can be the partner for a tick up to this.
    paced: bool  # Whether the step is known.

    def known_at(self, rows: Integers, lag: int) -> Integers:
        """The row that brings each row's outcome; past the end, if the stream's end does."""
        axis = self.table.axis
        if axis.regular or not lag:
            known = np.minimum(rows + lag, len(axis))
        else:
            known = np.searchsorted(axis.ticks, axis.ticks[rows] + lag * axis.step)
            known += np.append(_jumps(axis), False)[known]
        return np.asarray(known + (known == len(axis)))


class Tail(msgspec.Struct):
    """Typed rows before preparation, since an exclusion may read earlier rows."""

    scale: Scale
    cadence: Cadence
    counts: Integers  # Ticks, where they are counted and not timed.
    rows: Timed | None = None
    seen: int = 0

    def __len__(self) -> int:
        return len(self.counts)

    def add(self, timed: Timed) -> None:
        """Take in rows that are later than all before."""
        steps = np.ones(len(timed.wall), np.int64)
        if self.scale == "steps" and (gap := self.cadence.gap):
            previous = timed.elapsed[0] if self.rows is None else self.rows.elapsed[-1]
            steps = np.round(np.diff(timed.elapsed, prepend=previous) / gap).astype(np.int64)
        latest = self.counts[-1] if len(self) else -1
        self.counts = np.append(self.counts, latest + np.cumsum(steps.clip(1)))
        self.rows = joined(self._retyped(timed.frame), timed)
        self.seen += len(steps)

    def view(self, reader: BatchReader, fresh: int) -> View | None:
        """The rows, of which the last `fresh` are new; None if none is left after preparation."""
        if self.rows is None:
            return None
        axis = self._axis(self.rows)
        table, kept = reader.prepared(Table(self.rows.frame, axis))
        if not kept.any():
            return None
        numbers = np.arange(self.seen - len(axis), self.seen)[kept]
        table = table if kept.all() else table.take(kept)
        sure = _latest_sure(axis)
        horizon = int(axis.ticks[sure]) - (0 if kept[sure] else (axis.step + 1) // 2)
        first = int(np.searchsorted(numbers, self.seen - fresh))
        return View(table, numbers, first, horizon, self.scale != "time" or self.cadence.known)

    def trim(self, longest: int, conditions: Sequence[Condition], reader: BatchReader) -> None:
        """Forget the rows that no lag of up to `longest` steps and no condition can reach."""
        if self.rows is None or len(self) < 2 * SPARE_ROWS:
            return
        axis, names = self._axis(self.rows), [*self.rows.frame.columns, *reader.options.compute]
        excluding = [c for text in reader.options.exclude for c in conditions_in(text, names)]
        reach = longest + 2 + sum(_look_back(some, axis) for some in (conditions, excluding))
        oldest = max(int(axis.ticks[_latest_sure(axis)]) - reach * axis.step, int(axis.ticks[0]))
        first = min(int(np.searchsorted(axis.ticks, oldest)), len(self) - SPARE_ROWS)
        self._keep(self.rows, np.arange(first, len(self)))

    def first_after(self, time: int) -> int:
        """The number in the stream of the first row that is later than a time."""
        return self.seen - (0 if self.rows is None else int((self.rows.elapsed > time).sum()))

    def rewind(self, to: int) -> None:
        """Forget the rows after a time."""
        self.cadence.rewind(to)
        if self.rows is not None:
            self.seen = self.first_after(to)
            self._keep(self.rows, np.flatnonzero(self.rows.elapsed <= to))

    def _keep(self, rows: Timed, kept: Integers) -> None:
        rows = rows.take(kept)
        # Text that is gathered still points into the whole batch, and would keep it alive.
        columns = [s + "" if s.dtype == pl.String else s for s in rows.frame]
        self.rows = replace(rows, frame=pl.DataFrame(columns)) if len(kept) else None
        self.counts = self.counts[kept]

    def _retyped(self, frame: pl.DataFrame) -> Timed | None:
        """The tail, where a column has only now shown its type."""
        rows = self.rows
        if rows is None or rows.frame.schema == frame.schema:
            return rows
        changed = [s for s in frame if rows.frame.schema.get(s.name) != s.dtype]
        columns = [_as(rows.frame.get_column(s.name, default=None), s) for s in changed]
        return replace(rows, frame=rows.frame.with_columns(columns))

    def _axis(self, rows: Timed) -> TimeAxis:
        if self.scale != "time":
            return TimeAxis("rows", self.counts, 1)
        return self.cadence.model.like(rows.wall, rows.offsets, rows.elapsed)


def _as(old: pl.Series | None, new: pl.Series) -> pl.Series | pl.Expr:
    """Labels become marks, or marks labels. Any other column was empty till now."""
    if old is not None and old.dtype == pl.String and new.dtype == BASKET:
        return as_baskets(old, [""], split=False)
    if old is not None and old.dtype == BASKET and new.dtype == pl.String:
        return old.list.first()
    return pl.lit(None, new.dtype).alias(new.name)


def _jumps(axis: TimeAxis) -> Integers:
    return np.append(0, np.diff(axis.ticks) > JUMP_STEPS * axis.step)


def _latest_sure(axis: TimeAxis) -> int:
    """The last row, or the one before if the last is a jump that no row has borne out yet."""
    return -1 - int(_jumps(axis.take(slice(-2, None)))[-1])


def _look_back(conditions: Sequence[Condition], axis: TimeAxis) -> int:
    """Each link of a chain may reach up to a step beyond its span, by rounding and by jitter."""
    return max((c.look_back(axis.step_seconds) for c in conditions), default=0) + 2 * MAX_NODES
