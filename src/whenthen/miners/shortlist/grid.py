"""The log on even steps, split into blocks for the search and blocks kept from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.rules.durations import DAY
from whenthen.table.axis import TimeAxis

MOST_BLOCKS, LEAST_BLOCKS, LEAST_BLOCK_ROWS = 40, 8, 60
BLOCK_LAGS = 4  # A block is several of the longest lags long, so few pairs reach across its ends.
MOST_SEARCH_SLOTS = 25_000
LEAST_DAYS, SEASON_DAYS, LEAST_SEASONS = 1.5, 14, 3


@dataclass(frozen=True, eq=False)
class Grid:
    """Slots one step apart, so that a lag is an offset. Long gaps are closed up in part.

    Even blocks are searched and odd blocks held out. A pair belongs to its outcome's block.
    """

    row: Integers  # The row in each slot, or -1.
    block: Integers
    clocks: tuple[Integers, ...]  # Ways to group slots by the calendar, finest first.
    seasons: tuple[Integers, ...]  # In a long log, the time of day within each few days.
    day: float | None  # Steps in a day.

    @classmethod
    def of(cls, axis: TimeAxis, longest_lag: int, seed: int) -> "Grid":
        """The grid of an axis."""
        row = _rows(axis, longest_lag)
        pairs = (
            min(
                max(len(axis) // max(LEAST_BLOCK_ROWS, BLOCK_LAGS * longest_lag), LEAST_BLOCKS),
                MOST_BLOCKS,
            )
            // 2
        )
        # Uneven lengths keep the blocks from falling in step with a cycle.
        lengths = np.random.default_rng(seed).uniform(0.75, 1.25, pairs).repeat(2)
        ends = np.cumsum(lengths) / lengths.sum() * len(axis)
        nearest = np.maximum.accumulate(row)
        block = np.searchsorted(ends[:-1], nearest, side="right")
        day = DAY / axis.step_seconds if axis.kind == "clock" and axis.step_seconds else None
        clocks, seasons = ((*(groups[nearest] for groups in each),) for each in _calendar(axis))
        return cls(row, block, clocks, seasons, day)

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def searched(self) -> Flags:
        """The slots whose outcomes the search may see."""
        return np.asarray(self.block % 2 == 0)

    def lay(self, values: Floats) -> Floats:
        """A vector of the table, slot by slot."""
        return (
            values
            if len(values) == len(self) and self.row.min() >= 0
            else np.where(self.row >= 0, values[self.row], np.nan)
        )

    def search_slots(self, usable: Flags) -> Integers:
        """The usable searched slots, thinned evenly if they are more than a search needs."""
        slots = np.flatnonzero(usable & self.searched)
        return slots[:: 1 + len(slots) // (MOST_SEARCH_SLOTS + 1)]

    def clock_groups(self, slots: Integers, each: int) -> Integers | None:
        """The finest calendar grouping in which these slots average `each` to a group."""
        for groups in self.clocks:
            met = np.zeros(groups.max() + 1, dtype=bool)
            met[groups.take(slots)] = True
            if len(slots) >= each * np.count_nonzero(met):
                return groups
        return None


def _rows(axis: TimeAxis, longest_lag: int) -> Integers:
    if axis.regular:
        return np.arange(len(axis))
    gaps = np.diff(axis.ticks) / axis.step
    longest = longest_lag + 2
    while longest > 2 and np.minimum(gaps, longest).sum() > 3 * len(axis):
        longest //= 2
    # Whole steps go, so that the rows after a gap keep their place within the step.
    position = np.cumsum(np.append(0, gaps - np.maximum(0, np.floor(gaps) - longest)))
    slots, first = np.unique(np.floor(position + 0.5).astype(np.int64), return_index=True)
    row = np.full(slots[-1] + 1, -1)
    row[slots] = first
    return row


def _calendar(axis: TimeAxis) -> tuple[list[Integers], list[Integers]]:
    """The clocks and seasons of a grid, row by row."""
    step = axis.step_seconds
    if axis.wall is None or step is None or axis.span * step < LEAST_DAYS * DAY:
        return [], []
    if axis.kind == "months":
        return [axis.ticks % 12], []
    seconds = axis.cycle_seconds("week")
    weekday, of_day = (seconds // DAY).astype(np.int64), seconds % DAY
    if step >= DAY:
        return [weekday], []

    def phases(days: Integers | Flags | int, width: float) -> Integers:
        count = int(np.ceil(DAY / width))
        return np.asarray(days * count + ((of_day + step / 2) // width).astype(np.int64) % count)

    finest, weekend = max(step, 1), weekday >= 5
    ways: list[tuple[Integers | Flags | int, float]]
    ways = [(weekday, finest), (weekend, finest), (0, finest), (weekend, 1800), (0, 7200)]
    clocks = [phases(days, width) for days, width in ways if width >= finest]
    season = np.cumsum(np.diff(weekday, prepend=weekday[0]) != 0) // SEASON_DAYS
    return clocks, [phases(season, max(finest, 1800))] if season[-1] >= LEAST_SEASONS else []
