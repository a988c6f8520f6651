"""The latest rows of a stream: as many as its rules can still need."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.live.cadence import Cadence
from whenthen.live.clock import joined
from whenthen.rules.condition import Condition
from whenthen.table.axis import TimeAxis
from whenthen.table.batch import BatchReader
from whenthen.table.expressions import conditions_in
from whenthen.table.order import Timed
from whenthen.table.signals import look_back
from whenthen.table.steps import between_start_and_end
from whenthen.table.table import Table

SPARE_ROWS = 64


class View(NamedTuple):
    """The prepared tail. Excluded rows are gaps in it, but they show that time has passed."""

    table: Table
    numbers: Integers  # Each row's number in the stream.
    first: int  # The first row that is new.
    horizon: int  # No row that is yet to come can be the partner for a tick up to this.
    paced: bool  # Whether the step is known.


class Tail:
    """Typed rows before preparation, since an exclusion may read earlier rows."""

    def __init__(self, cadence: Cadence, conditions: Sequence[Condition]) -> None:
        self._cadence, self._conditions = cadence, conditions
        self._rows: Timed | None = None
        self._counts = np.empty(0, np.int64)  # Ticks, where they are counted and not timed.
        self.seen = 0

    def __len__(self) -> int:
        return len(self._counts)

    def view(self, timed: Timed | None, reader: BatchReader, *, scale: str) -> View | None:
        """Add rows. `scale` is "time", or "rows" or "steps" where the log tells no time."""
        before = self.seen
        if timed is not None:
            self._add(timed, scale)
        if self._rows is None:
            return None
        axis = self._axis(scale)
        table, kept = reader.prepared(Table(self._rows.frame, axis))
        kept &= between_start_and_end(axis, reader.options)
        numbers = np.arange(self.seen - len(axis), self.seen)[kept]
        if not kept.any():
            return None
        table = table if kept.all() else table.take(kept)
        horizon = max(int(table.axis.ticks[-1]), int(axis.ticks[-1]) - (axis.step + 1) // 2)
        first = int(np.searchsorted(numbers, before))
        return View(table, numbers, first, horizon, scale != "time" or self._cadence.known)

    def trim(self, longest: int, reader: BatchReader, *, scale: str) -> None:
        """Forget the rows that no lag of up to `longest` steps and no signal can reach."""
        if self._rows is None or len(self) < 2 * SPARE_ROWS:
            return
        axis, names = self._axis(scale), [*self._rows.frame.columns, *reader.options.compute]
        excluding = [c for text in reader.options.exclude for c in conditions_in(text, names)]
        reach = longest + 2 + sum(_look_back(some, axis) for some in (self._conditions, excluding))
        oldest = max(int(axis.ticks[-1]) - reach * axis.step, int(axis.ticks[0]))
        kept = np.arange(
            min(int(np.searchsorted(axis.ticks, oldest)), len(self) - SPARE_ROWS), len(self)
        )
        rows = self._rows.take(kept)
        # Text that is gathered still points into the whole batch, and would keep it alive.
        columns = [s + "" if s.dtype == pl.String else s for s in rows.frame]
        self._rows, self._counts = replace(rows, frame=pl.DataFrame(columns)), self._counts[kept]

    def _add(self, timed: Timed, scale: str) -> None:
        steps = np.ones(len(timed.wall), np.int64)
        if scale == "steps" and self._cadence.gap:
            previous = timed.elapsed[0] if self._rows is None else self._rows.elapsed[-1]
            gaps = np.diff(timed.elapsed, prepend=previous)
            steps = np.maximum(1, np.round(gaps / self._cadence.gap).astype(np.int64))
        latest = self._counts[-1] if len(self) else -1
        self._counts = np.append(self._counts, latest + np.cumsum(steps))
        self._rows = joined(self._retyped(timed.frame), timed)
        self.seen += len(steps)

    def _retyped(self, frame: pl.DataFrame) -> Timed | None:
        """The tail, where a column that was empty till now has shown its type."""
        rows = self._rows
        if rows is None or rows.frame.schema == frame.schema:
            return rows
        changed = [s for s in frame if rows.frame.schema.get(s.name) != s.dtype]
        blanks = [pl.lit(None, s.dtype).alias(s.name) for s in changed]
        return replace(rows, frame=rows.frame.with_columns(blanks))

    def _axis(self, scale: str) -> TimeAxis:
        if scale != "time" or self._rows is None:
            return TimeAxis("rows", self._counts, 1)
        return self._cadence.axis(self._rows, self._counts)


def _look_back(conditions: Sequence[Condition], axis: TimeAxis) -> int:
    signals = {condition.signal for condition in conditions if condition.signal}
    return max((look_back(signal, axis) + 1 for signal in signals), default=0)
