"""The gaps between rising times: the usual one, and how well the others keep to it."""

import numpy as np

from whenthen.arrays import Integers

JUDGED = 20_000  # Rows enough to tell how a log was written.
STEADY = 0.6  # With this share of gaps on time, a series has a step. Chance gives a fifth.
_JITTER = 0.25  # A gap within this share of the usual one is on time.


def positive_gaps(times: Integers) -> Integers:
    """The gaps between distinct times."""
    gaps = np.diff(times)
    return gaps[gaps > 0]


def usual_gap(times: Integers) -> int:
    """The lower median of the positive gaps, or 0 if there are none.

    >>> usual_gap(np.array([0, 10, 10, 20, 50, 90]))
    10
    """
    gaps = np.diff(times)
    for gap in gaps[:3].tolist():  # Most logs open with it, which spares the partition.
        if gap > 0 and 2 * np.count_nonzero(gaps == gap) > len(gaps):
            return int(gap)
    gaps = gaps[gaps > 0]
    middle = (len(gaps) - 1) // 2
    return int(np.partition(gaps, middle)[middle]) if len(gaps) else 0


def share_on_time(times: Integers) -> float:
    """The share of the gaps that lie near the usual one; 1 if there are none."""
    gaps, usual = positive_gaps(times), usual_gap(times)
    return float(np.mean(np.abs(gaps - usual) <= _JITTER * usual)) if len(gaps) else 1.0


def has_step(times: Integers) -> bool:
    """Whether a series keeps a step while it runs, however often it pauses."""
    return len(times) > 3 and share_on_time(times) >= STEADY
