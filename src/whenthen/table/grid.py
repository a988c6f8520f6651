"""Evenly spaced times, on which rows that come unevenly are laid."""

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.reading.limits import check_shape
from whenthen.reading.times.gaps import usual_gap
from whenthen.rules.durations import DAY, MONTH, SECOND, Duration, format_seconds
from whenthen.table.order import Timed

ROUND_STEPS = (0.001, 0.01, 0.1, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, DAY)
MAX_GRID_BYTES = 8 * 2**30
"""The memory that rows which were not in the file may need, by the two figures below."""
_LONGEST_STEP = 1200 * MONTH * SECOND
_ROW_BYTES, _CELL_BYTES = 100, 40  # The times and their indexes; a cell as text and as a number.


def most_rows(columns: int) -> int:
    """The longest grid that is made for so many columns, from fewer rows."""
    return MAX_GRID_BYTES // (_ROW_BYTES + _CELL_BYTES * columns)


def nearest_round_step(gap: float, least: float = 0) -> float:
    """The round step nearest to a gap, but not under `least`; all in seconds."""
    allowed = [step for step in ROUND_STEPS if step >= least] or [DAY * np.ceil(least / DAY)]
    return float(min(allowed, key=lambda step: abs(np.log(step / gap))))


def stretches(elapsed: Integers, silence: int | None) -> tuple[Integers, Integers]:
    """The first and the last time of each run of rows with no gap longer than `silence`."""
    breaks = np.flatnonzero(np.diff(elapsed) > silence) if silence else np.empty(0, np.int64)
    return elapsed[np.append(0, breaks + 1)], elapsed[np.append(breaks, -1)]


def step_length(step: str, elapsed: Integers) -> int:
    """A step in microseconds, even one given as a number of the log's own steps."""
    span = Duration.parse(step)
    return int(span.amount * (usual_gap(elapsed) if span.in_steps else SECOND))


def check_step(step: str, elapsed: Integers, *, within: bool) -> None:
    """Refuse a step of zero, or one that is not `within` the data's span if it must be."""
    span = int(elapsed[-1] - elapsed[0])
    if not 0 < step_length(step, elapsed) <= (max(span, 1) if within else _LONGEST_STEP):
        raise WhenThenError(
            f"--resample {step} does not fit the data, which spans "
            f"{format_seconds(span / SECOND)}. Give a step above zero and within that."
        )


def grid_over(timed: Timed, length: int, firsts: Integers, lasts: Integers, columns: int) -> Timed:
    """The times at whole steps of the local clock from each of `firsts` to its `lasts`.

    The frame has no columns. `columns` is how many it is to get, for the limit.
    """
    ahead = int(timed.wall[0] - timed.elapsed[0])
    firsts, lasts = firsts + ahead, lasts + ahead
    if length % (MONTH * SECOND) == 0:
        start, end = np.array([firsts[0] - 1, lasts[-1]]).astype("M8[us]").astype("M8[M]") + 1
        months = np.arange(start, max(end, start + 1), length // (MONTH * SECOND))
        local = months.astype("M8[us]").astype(np.int64)
    else:
        grain = min(length, DAY * SECOND)
        origin = -(-firsts[0] // grain) * grain
        ends = (lasts - origin) // length + 1
        starts = np.maximum(-((origin - firsts) // length), np.append(0, ends[:-1]))
        counts = (ends - starts).clip(0)
        _check_size(int(counts.sum()), columns, len(timed.wall), length)
        skipped = np.repeat(starts - np.cumsum(counts) + counts, counts)
        local = origin + length * (np.arange(len(skipped)) + skipped)
    elapsed = local - ahead
    latest = (np.searchsorted(timed.elapsed, elapsed, side="right") - 1).clip(0)
    offsets = None if timed.offsets is None else timed.offsets[latest]
    return Timed(pl.DataFrame(), elapsed + (timed.wall - timed.elapsed)[latest], offsets, elapsed)


def _check_size(rows: int, columns: int, read: int, length: int) -> None:
    if rows > max(read, most_rows(columns)):
        least = length / SECOND * rows / most_rows(columns)
        raise WhenThenError(
            f"A step of {format_seconds(length / SECOND)} would make {rows:,} rows of the "
            f"{read:,} that were read, and need over {MAX_GRID_BYTES // 2**30} GiB of memory. Give "
            f"a longer --resample: {format_seconds(nearest_round_step(least, least))} or more."
        )
    check_shape(rows, columns, "Give a longer --resample.")
