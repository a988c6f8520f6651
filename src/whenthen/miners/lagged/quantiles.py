"""Cuts of equal frequency in a long vector, without sorting all of it.

A sample brackets each cut, and only the values within the brackets are sorted (Floyd and Rivest's
selection). The cuts are exactly those of a full sort.
"""

import math

import numpy as np

from whenthen.arrays import Floats, Words
from whenthen.counting.bits import count, pack_ranges
from whenthen.counting.jit import kernel
from whenthen.counting.lanes import read_only
from whenthen.counting.words import ONE, lowest
from whenthen.table import bins
from whenthen.table.levels import Levels

SAMPLE = 8192
MARGIN = 200  # Places in the sample: over four standard errors, so a bracket seldom misses.
LEVEL_WIDTH = 1e-4  # As a share of the range, more than any level spans. Brackets widen by it.
LEAST_ROWS, MOST_BINS = 8 * SAMPLE, 6  # Beyond these, the brackets save nothing.


def frequency_cuts(values: Floats, states: int) -> list[float]:
    """The same as `bins.frequency_cuts`."""
    worth = len(values) >= LEAST_ROWS and states <= MOST_BINS
    return (worth and _bracketed_cuts(values, states)) or bins.frequency_cuts(values, states)


def _bracketed_cuts(values: Floats, states: int) -> list[float] | None:
    """None if a bracket misses its cut, or the value just below it."""
    sample = np.sort(values[np.random.default_rng(0).integers(len(values), size=SAMPLE)])
    sample = sample[~np.isnan(sample)]
    if len(sample) <= states * MARGIN:
        return None
    places = np.arange(1, states) * len(sample) // states
    # A bracket begins at a lesser value than its margin's, so that it reaches below a tie.
    lows = sample[(np.searchsorted(sample, sample[places - MARGIN]) - 1).clip(0)]
    highs = sample[places + MARGIN]
    least, most = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    slack = LEVEL_WIDTH * (most - least)
    starts, ends = np.full(states, -math.inf), highs + slack
    ranges = pack_ranges(values, np.r_[lows - slack, starts], np.r_[ends, ends, math.inf])
    *up_to, present = count(ranges[states - 1 :]).tolist()
    cuts = set()
    for at, bracket in enumerate(ranges[: states - 1]):
        inside = np.empty(int(count(bracket)))
        _select(read_only(values), bracket, inside)
        levels = Levels(np.r_[least, inside, most])  # The extremes set what counts as one level.
        place = -(-(at + 1) * present // states) - (up_to[at] - len(inside)) + 1
        if not 0 < place <= len(inside) or levels.ordered[place] > highs[at]:
            return None
        if (first := levels.at(place).first) < 2 or levels.ordered[first - 1] < lows[at]:
            return None
        cuts.add(bins.parting_cut(levels, place))
    return sorted(cuts)


@kernel
def _select(values: Floats, bits: Words, chosen: Floats) -> None:
    """Fill `chosen` with the values of the rows in a bitset."""
    at = 0
    for word in range(len(bits)):
        left = bits[word]
        while left:
            chosen[at] = values[64 * word + lowest(left)]
            at, left = at + 1, left & (left - ONE)
