"""How long a reading stays good: a sampled one until the next is due, and one that is written on
change until it changes. Neither outlasts an outage, when the whole log falls silent."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.reading.times.gaps import (
    JUDGED,
    STEADY,
    has_step,
    positive_gaps,
    share_on_time,
    usual_gap,
)
from whenthen.rules.durations import DAY, SECOND

_UNBROKEN = 0.95  # With this share of gaps on time, a series has hardly a pause.
_RECURRING = 5  # A silence that comes so often is the log's habit, as nights are.
_NO_HABIT = 50  # But not if it lasts over a day, and so many times the 99th percentile gap.
_OUTAGE = 5  # An outage is so many times longer than a habitual silence,
_MISSED_BEATS = 3  # or so many times the step of a sensor that otherwise always reports.


class Channel(NamedTuple):
    """One column's readings, and the true time of each."""

    values: pl.Series
    times: Integers


def is_uneven(times: Integers) -> bool:
    """Whether most rows come at no steady step, as in a log written on change."""
    times = times[:JUDGED]
    steady, gaps = share_on_time(times), positive_gaps(times)
    # Bursts of steady rows, with many long silences between, are written on change too.
    bursts = steady < _UNBROKEN and len(gaps) * usual_gap(times) < gaps.sum() / 2
    return bool(steady < STEADY or bursts)


def is_sampled(channel: Channel, *, shared_clock: bool) -> bool:
    """Whether a channel is written at a step, and not on change.

    On a clock shared with others, a channel that keeps a step with long pauses is one that takes
    turns. Off it, such bursts are a sensor's changes.
    """
    if not has_step(channel.times) or (not shared_clock and is_uneven(channel.times)):
        return False
    values = channel.values.head(JUDGED)
    if values.dtype.is_nested() or (values.head(-1) == values.tail(-1)).any():
        return True
    # No value follows itself. That shows writing on change, if chance would have given repeats.
    chance = chance_of_repeat(values)
    unbroken = share_on_time(channel.times) >= _UNBROKEN
    return chance < 0.2 and (unbroken or chance * len(values) < 10)


def chance_of_repeat(values: pl.Series) -> float:
    """How likely a value would be to follow itself, if their order were random."""
    return float(((values.unique_counts() / len(values)) ** 2).sum())


def longest_silence(elapsed: Integers, sampled: Collection[Integers]) -> int | None:
    """The longest gap between rows that is no outage, given the times of the sampled channels."""
    gaps = positive_gaps(elapsed)
    if len(gaps) < 10:
        return None
    habitual = len(gaps) - min(_RECURRING, len(gaps) // 5)
    silence = _OUTAGE * int(np.partition(gaps, habitual)[habitual])
    silence = min(silence, max(DAY * SECOND, _NO_HABIT * int(np.quantile(gaps, 0.99))))
    probes = elapsed[:: 1 + len(elapsed) // JUDGED]
    for times in sampled:
        pause = _MISSED_BEATS * usual_gap(times)
        ages = np.abs(probes - times[(np.searchsorted(times, probes, side="right") - 1).clip(0)])
        if pause < silence and np.mean(ages <= pause) >= _UNBROKEN:
            silence = pause
    return silence


def held(channel: Channel, grid: Integers, reach: int | None, step: int) -> pl.Series:
    """The latest value at each time of the grid.

    With a `reach`, a value is good for that long or for one `step` of the grid, or until the next
    if that came on time.
    """
    values, times = channel
    if not len(times):
        return values.clear(len(grid))
    latest = np.searchsorted(times, grid, side="right") - 1
    good = latest >= 0
    if reach is not None:
        on_time = np.append(2 * np.diff(times) < 3 * reach, False)
        good &= (grid - times[latest] < max(reach, step, 1)) | on_time[latest]
    return values.gather(pl.Series(latest).set(pl.Series(~good), None))


def present(columns: Iterable[pl.Series], elapsed: Integers) -> list[Channel]:
    """The columns of a wide table, each without its blanks."""
    return [
        Channel(cells.drop_nulls(), elapsed[cells.is_not_null().to_numpy()])
        if cells.has_nulls()
        else Channel(cells, elapsed)
        for cells in columns
    ]
