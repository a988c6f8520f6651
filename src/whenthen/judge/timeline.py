"""One log, or a fleet's logs end to end, on even steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.rules.rule import Moment
from whenthen.table.axis import TimeAxis
from whenthen.table.end_to_end import end_to_end
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors


@dataclass(frozen=True, eq=False)
class Timeline:
    """Slots one step apart, so that a lag is an offset. Long gaps are closed up in part.

    Conditions are worked out on the rows of `table`, exactly as they are counted, and then laid
    on the slots. The arrays have an entry for each slot; an empty slot repeats the one before.
    """

    units: Sequence[Table]
    table: Table  # All units, so far apart that no window or lag reaches from one to the next.
    row: Integers
    filled: Flags

    @classmethod
    def of(cls, units: Sequence[Table], longest_lag: int) -> "Timeline":
        """The timeline on which no lag up to the longest reaches across a gap, if there is room."""
        table = units[0] if len(units) == 1 else end_to_end(units)
        slots = _slots(table.axis, longest_lag)
        filled = np.zeros(slots[-1] + 1, dtype=bool)
        filled[slots] = True
        return cls(units, table, np.cumsum(filled) - 1, filled)

    def __len__(self) -> int:
        return len(self.row)

    @property
    def axis(self) -> TimeAxis:
        """The axis of `table`."""
        return self.table.axis

    @cached_property
    def vectors(self) -> Vectors:
        """The values of conditions, row by row."""
        return Vectors(self.table)

    @cached_property
    def unit(self) -> Integers:
        """The number of each slot's unit."""
        return np.repeat(np.arange(len(self.units)), [*map(len, self.units)])[self.row]

    @cached_property
    def position(self) -> Integers:
        """Each slot's time, on the scale of its own unit's `TimeAxis.timeline`."""
        return np.concatenate([unit.axis.timeline for unit in self.units])[self.row]

    @cached_property
    def instant(self) -> Integers:
        """Each slot's time as a rank. Units that ran at the same time share their instants."""
        if len(self.units) == 1:
            return self.row
        step = self.axis.step if self.axis.kind == "clock" else 1
        return np.unique((self.position + step // 2) // step, return_inverse=True)[1]

    def lay(self, values: Floats) -> Floats:
        """A vector of the table's rows, slot by slot."""
        if len(values) == len(self):
            return values
        return np.where(self.filled, values[self.row], np.nan)

    def moment(self, instant: int) -> Moment:
        """The time of an instant."""
        slot = int(np.argmax(self.instant == instant))
        first = self.row[np.searchsorted(self.unit, self.unit[slot])]
        return self.units[int(self.unit[slot])].axis.moment(int(self.row[slot] - first))


def _slots(axis: TimeAxis, longest_lag: int) -> Integers:
    """Each row's slot. Gaps are cut shorter still where they would triple the length."""
    order = np.arange(len(axis))
    if axis.regular:
        return order
    gaps, longest = np.diff(axis.ticks) / axis.step, longest_lag + 2
    while longest > 2 and np.minimum(gaps, longest).sum() > 3 * len(axis):
        longest //= 2
    # Whole steps go, so that the rows after a gap keep their place within the step.
    places = np.cumsum(np.append(0, gaps - np.maximum(0, np.floor(gaps) - longest)))
    nearest = np.floor(places + 0.5).astype(np.int64)
    return np.asarray(np.maximum.accumulate(nearest - order) + order)


def throughout(marked: Flags, span: int) -> Flags:
    """The slots that are marked together with the `span` - 1 before them.

    This purges pairs that reach across a block's edge (López de Prado, Advances in Financial
    Machine Learning, 2018). It takes no more than half of a usual block.
    """
    blocks = max(1, int(np.count_nonzero(marked[1:] > marked[:-1])))
    span = min(span, int(np.count_nonzero(marked)) // (2 * blocks))
    if span <= 1:
        return marked
    slots = np.arange(len(marked))
    return np.asarray(slots - np.maximum.accumulate(np.where(marked, -span, slots)) >= span)
