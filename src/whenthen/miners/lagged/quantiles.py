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

SAMPLE = 8192
MARGIN = 200  # Places in the sample: over four standard errors, so a bracket seldom misses.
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
    highs, least = sample[places + MARGIN], np.full(states, -math.inf)
    ranges = pack_ranges(values, np.r_[lows, least], np.r_[highs, highs, math.inf])
    *up_to, present = count(ranges[states - 1 :]).tolist()
    cuts, ranks = set(), -(-np.arange(1, states) * present // states)
    for bracket, end, rank in zip(ranges, up_to, ranks, strict=False):
        inside = np.empty(int(count(bracket)))
        _select(read_only(values), bracket, inside)
        inside.sort()
        place = rank - (end - len(inside))
        if not 0 <= place < len(inside) or inside[place] == inside[0]:
            return None
        first = np.searchsorted(inside, inside[place])
        cuts.add(bins.roundest(*inside[first - 1 : first + 1].tolist()))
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
