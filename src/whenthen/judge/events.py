"""The events of a log, and which rows come in time to warn of them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.table.axis import TimeAxis


class Horizon(NamedTuple):
    """In steps: a warning is wanted from `far` to `near` before an event.

    `quiet` is how long a condition, or an alarm, has to pause for its return to count as new.
    """

    near: int
    far: int
    quiet: int


def reach(steps: int, step: int) -> int:
    """The most ticks that pass for a number of steps: as for a partner, under half a step more."""
    return steps * step + (step - 1) // 2


def begins_run(ticks: Integers, quiet: int, step: int) -> Flags:
    """Which of some rows, given by their ticks, follow a pause of more than `quiet` steps.

    >>> begins_run(np.array([0, 1, 4, 8]), quiet=2, step=1).tolist()
    [True, False, False, True]
    """
    begins = np.ones(len(ticks), dtype=bool)
    begins[1:] = np.diff(ticks) > reach(quiet + 1, step)
    return begins


def _lately(axis: TimeAxis, marked: Flags, steps: int) -> Flags:
    """Whether a marked row lies in so many steps before each row."""
    since = np.searchsorted(axis.ticks[marked], axis.ticks - reach(steps, axis.step))
    return np.asarray(since < np.cumsum(marked) - marked)


@dataclass(frozen=True, eq=False)
class Events:
    """What is known of each row before any alarm is tried. Every array has an entry a row.

    A row is `open` if the event's condition does not hold there, and `at_risk` if it would be an
    event were the condition to hold. `unit` numbers the units of a fleet, whose ticks lie apart.
    """

    axis: TimeAxis
    horizon: Horizon
    happens: Flags
    open: Flags
    at_risk: Flags
    unit: Integers

    @classmethod
    def of(
        cls, axis: TimeAxis, holds: Floats, horizon: Horizon, *, listed: bool = False
    ) -> "Events":
        """From where a condition holds (1), fails (0) or is unknown (NaN).

        An event is where it starts after `quiet` without it or, if `listed`, wherever it holds.
        It must be seen to fail in that time, though not in the very step before: a logger that
        drops a row should not hide an event.
        """
        holding = holds == 1
        at_risk = np.ones(len(axis), dtype=bool)
        if not listed:
            quiet = max(1, horizon.quiet)
            at_risk = ~np.isnan(holds) & _lately(axis, holds == 0, quiet)
            at_risk &= ~_lately(axis, holding, quiet)
        unit = np.zeros(len(axis), dtype=np.int64)
        return cls(axis, horizon, holding & at_risk, ~holding, at_risk, unit)

    def __len__(self) -> int:
        return len(self.axis)

    def take(self, rows: Flags | slice) -> "Events":
        """Some rows, which then know nothing of the events among the others."""
        flags = self.happens[rows], self.open[rows], self.at_risk[rows]
        return Events(self.axis.take(rows), self.horizon, *flags, self.unit[rows])

    @cached_property
    def rows(self) -> Integers:
        """The rows of the events."""
        return np.flatnonzero(self.happens)

    @cached_property
    def unit_rows(self) -> list[slice]:
        """Each unit's rows."""
        starts = np.flatnonzero(np.diff(self.unit, prepend=-1)).tolist()
        return [slice(*ends) for ends in pairwise([*starts, len(self)])]

    @cached_property
    def due(self) -> Flags:
        """The open rows that an event follows, `near` to `far` later."""
        first, last = self.in_time(self.rows)
        edges = len(self) + 1
        opened = np.bincount(first, minlength=edges) - np.bincount(last, minlength=edges)
        return np.asarray((np.cumsum(opened[:-1]) > 0) & self.open)

    @cached_property
    def calm(self) -> Flags:
        """The open rows known not to be due. Near a unit's end, an event may have come unseen."""
        ticks, calm = self.axis.ticks, self.open & ~self.due
        for rows in self.unit_rows:
            calm[rows] &= ticks[rows][-1] - ticks[rows] > reach(
                self.horizon.far - 1, self.axis.step
            )
        return calm

    def run_up(self, events: Integers, steps: int, points: int) -> tuple[Integers, Integers]:
        """Up to `points` even delays from 0 to `steps`, and the row that far before some events.

        The rows are (events, delays), with -1 where there is none.
        """
        ticks, step = self.axis.ticks, self.axis.step
        delays = np.arange(0, steps + 1, 1 + steps // points)
        wanted = ticks[events, None] - delays * step
        rows = np.searchsorted(ticks, wanted - reach(0, step))
        return delays, np.where(ticks[rows] <= wanted + reach(0, step), rows, -1)

    def in_time(self, rows: Integers) -> tuple[Integers, Integers]:
        """For each of some rows, the rows [first, last) from `far` to `near` before it."""
        ticks, step = self.axis.ticks, self.axis.step
        first = np.searchsorted(ticks, ticks[rows] - reach(self.horizon.far, step))
        return first, np.searchsorted(ticks, ticks[rows] - reach(self.horizon.near - 1, step))
