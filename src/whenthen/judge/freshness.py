"""Which cells are new readings. A held or interpolated value is no new evidence.

Columns that are filled in on the same rows move on the same rows, whether or not they are related.
"""

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.judge.constants import RESTING
from whenthen.judge.timeline import Timeline


def stale(values: Floats) -> Flags:
    """The slots where a column only repeats or continues its last reading."""
    moves = np.diff(values, prepend=np.nan)
    moved = np.flatnonzero(np.abs(moves) > 0)
    if len(moved) < 10:
        return np.zeros(len(values), dtype=bool)
    return _between_beats(moved, len(values)) | _filled_in(values, moves, moved)


def frozen(timeline: Timeline) -> Flags:
    """The slots where the whole log repeats itself, though some column otherwise seldom does."""
    still, lively = timeline.filled.copy(), False
    frame = timeline.table.frame
    for cells in (frame[name] for name in timeline.table.columns):
        if not cells.dtype.is_nested():
            same = cells.eq_missing(cells.shift()).to_numpy()
            lively |= cells.dtype.is_float() and bool(same.mean() < 0.5)
            still &= same[timeline.row]
            if not still.any():
                break
    return still & lively


def _between_beats(moved: Integers, slots: int) -> Flags:
    """Where a column is held, if it moves only on the beats of a slower clock."""
    gaps = np.diff(moved)
    some = gaps[: min(len(gaps), 400) // 4 * 4].reshape(-1, 4)
    beat = int(np.sort(np.gcd.reduce(some, axis=1))[(len(some) - 1) // 2])
    if beat == 1 or np.mean(gaps % beat == 0) < 0.9:
        return np.zeros(slots, dtype=bool)
    last = moved[(np.searchsorted(moved, np.arange(slots), side="right") - 1).clip(0)]
    return np.asarray((np.arange(slots) - last) % beat != 0)


def _filled_in(values: Floats, moves: Floats, moved: Integers) -> Flags:
    """Repeats and straight lines that neither the sensor's resolution nor a limit explains."""
    some = moved[:: 1 + len(moved) // 2000]
    readings, counts = np.unique(values[some], return_counts=True)
    resolution = np.diff(readings).min(initial=np.ptp(readings))
    if np.median(np.abs(moves[some])) <= 2.5 * resolution or len(readings) <= 2:
        return np.zeros(len(values), dtype=bool)
    filled = moves == 0
    if filled.any():
        filled &= ~np.isin(values, readings[counts >= max(3, RESTING * len(some))])
    straight = np.abs(np.diff(moves, prepend=np.nan)) <= 1.5 * resolution
    if straight[some].mean() > 0.5:
        filled |= straight & (moves != 0)
    return np.asarray(filled)
