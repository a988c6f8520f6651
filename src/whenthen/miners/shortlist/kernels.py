"""The one score of a rule, and the search for the bounds that raise it most.

The score is the information that WHEN adds about THEN within classes of the baseline's forecast:
their conditional mutual information, or transfer entropy (Schreiber 2000), times the rows. That is
a log-likelihood ratio, in nats.
"""

import math

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Floats, Integers, Singles
from whenthen.counting.jit import kernel, part
from whenthen.judge.constants import EARNS, LEAST_EPISODES

Codes = NDArray[np.uint8]
MOST_CUTS = 62


@kernel
def code(values: Floats, cuts: Floats, codes: Codes) -> None:
    """Fill `codes` with 0 for a missing value, else 1 more than the cuts at or below it.

    `cuts` has 63 entries: ascending, and padded with infinity.
    """
    for at in range(len(values)):
        value, place = values[at], 0
        for step in (32, 16, 8, 4, 2, 1):
            place += step * (cuts[place + step - 1] <= value)
        codes[at] = (place + 1) * (value == value)


@part
def _score(
    below: Integers,
    surprise: float,
    totals: Integers,
    low: int,
    high: int,
    limits: Floats,
    entropy: Floats,
) -> tuple[float, float]:
    """The score and the gain in confidence of the codes above `low` up to `high`, if any gain.

    `surprise` is how many more marks they have than the whole baseline expects. Classes are coarse,
    and a link may go opposite ways in them, so the score is held to what that excess bears out:
    Mantel and Haenszel's (1959) chi-square, as a likelihood ratio at its most.
    """
    if surprise <= 0:
        return 0.0, 0.0
    inside, both, variance, rows, marked = 0, 0, 1e-9, 0, 0
    for cell in range(0, len(totals), 2):
        hits = below[high, cell + 1] - below[low, cell + 1]
        size = hits + below[high, cell] - below[low, cell]
        whole = totals[cell] + totals[cell + 1]
        share = totals[cell + 1] / max(whole, 1)
        variance += size * (1 - size / max(whole, 1)) * share * (1 - share)
        inside, both, rows = inside + size, both + hits, rows + whole
        marked += totals[cell + 1]
    if 2 * both < LEAST_EPISODES or inside > limits[0] * rows:
        return 0.0, 0.0
    nats = 0.0
    for cell in range(0, len(totals), 2):
        misses = below[high, cell] - below[low, cell]
        hits = below[high, cell + 1] - below[low, cell + 1]
        whole = totals[cell] + totals[cell + 1]
        nats += entropy[hits] + entropy[totals[cell + 1] - hits] - entropy[totals[cell + 1]]
        nats += entropy[misses] + entropy[totals[cell] - misses] - entropy[totals[cell]]
        nats += entropy[whole] - entropy[hits + misses] - entropy[whole - hits - misses]
    nats = min(nats, math.log(2) * surprise**2 / variance)
    # The user's thresholds have to hold on the other rows too, so they get a margin.
    fired = marked if limits[0] < 1 else inside
    met = min(
        (both - math.sqrt(both * (1 - both / fired))) / (limits[1] * fired + 1e-9),
        (both - math.sqrt(both)) / (limits[2] * rows + 1e-9),
    )
    return (nats if met >= 1 else nats * met**4 / 10), surprise / fired


@kernel
def best_range(
    codes: Codes,
    slots: Integers,
    cells: Codes,
    residuals: Singles,
    totals: Integers,
    lags: Integers,
    appeal: Floats,
    still: int,
    bands: bool,
    sharp: bool,
    limits: Floats,
    entropy: Floats,
    below: Integers,
    surprises: Floats,
) -> tuple[float, int, int, int]:
    """The score, lag and codes (low, high] that tell most of a mark, read so far before `slots`.

    `cells` gives each slot's class times two, plus its mark, and `residuals` what the
    baseline leaves of the mark. `totals` counts the cells of all rows,
    also those where the rule's other conditions fail. `appeal` (levels + 1,) weighs each bound.
    No range takes in the code `still`.
    With `sharp`, ranges are compared by their score times the square of their gain in confidence.
    `limits` are the largest share of rows for the range (under 1 only if it is THEN), the least
    confidence and the least support. `entropy[n]` is n log n.
    `below` (64, cells) and `surprises` (64,) are scratch.
    """
    levels, best, found = len(appeal) - 1, 0.0, (0.0, lags[0], 0, 0)
    for lag in lags:
        for level in range(levels + 1):
            surprises[level] = 0
            for cell in range(len(totals)):
                below[level, cell] = 0
        for at in range(len(slots)):
            if slots[at] >= lag:
                level = codes[np.uint64(slots[at] - lag)]
                below[level, cells[at]] += 1
                surprises[level] += residuals[at]
        for level in range(levels):
            surprises[level + 1] += surprises[level]
            for cell in range(len(totals)):
                below[level + 1, cell] += below[level, cell]
        # Each limit in turn; then a band, by moving one end at a time from the best limit.
        low, high, top, nats = 0, levels, 0.0, 0.0
        for turn in range(3 if bands else 1):
            first, last = low, high
            for cut in range(2, 2 * levels):
                start, end = (cut // 2, last) if cut % 2 else (first, cut // 2)
                if start < end and not start < still <= end and (turn == 0 or top > 0):
                    surprise = surprises[end] - surprises[start]
                    score, gain = _score(below, surprise, totals, start, end, limits, entropy)
                    worth = score * appeal[start] * appeal[end] * (gain * gain if sharp else 1.0)
                    worth /= EARNS if start > 0 and end < levels else 1.0
                    if worth > top:
                        low, high, top, nats = start, end, worth, score
        if top > best:
            best, found = top, (nats, lag, low, high)
    return found
