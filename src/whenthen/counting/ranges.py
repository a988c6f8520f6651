"""The range index's kernels: build it, and count rules with it."""

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Floats, Integers, Words
from whenthen.counting.jit import Arrays, kernel, part
from whenthen.counting.lanes import BLOCK_WORDS, within
from whenthen.counting.words import (
    ALL,
    ONE,
    TOP_BIT,
    ZERO,
    copy_rows,
    fill,
    keep,
    last_not_above,
    lowest,
    popcount,
)

WHEN, THEN, SCOPE = 1, 2, 3
PAIRS, OBSERVED, WHENS, THENS, BOTH, EPISODES = range(6)
"""Where each count stands in a tally."""
TOP_CODE = 2**16 - 2  # Codes run from 1 to this. A missing value has 0.


@part
def _code(value: float, origin: float, scale: float) -> int:
    """A value's place on a 16-bit ruler. A greater value never has a lesser code."""
    place = (value - origin) * scale
    place = place if place < TOP_CODE else TOP_CODE
    place = place if place > 1 else 1
    return np.int32(place if value == value else 0)  # type: ignore[return-value]


@kernel
def index_vector(
    source: Floats,
    ruler: Floats,
    cuts: Floats,
    values: Floats,
    codes: NDArray[np.uint16],
    zones: NDArray[np.uint16],
    above: Words,
) -> None:
    """Index one vector, whose `ruler` holds the origin and scale of its codes.

    Fills `values` and `codes` (words, 64), padded as missing; `zones` (2, words or more), each
    word's least and greatest code; and `above` (cuts, words), the rows at or above each cut. The
    last cut is infinity, and its bitset is empty.
    """
    origin, scale = ruler[0], ruler[1]
    fill(above[-1], ZERO)
    for first in range(0, len(values), BLOCK_WORDS):
        last = min(first + BLOCK_WORDS, len(values))
        for word in range(first, last):
            given, own, coded = source[word << 6 : (word + 1) << 6], values[word], codes[word]
            for at in range(len(given)):
                own[at], coded[at] = given[at], _code(given[at], origin, scale)
            for at in range(len(given), 64):
                own[at], coded[at] = np.nan, 0
            least = most = coded[0]
            for at in range(64):
                least, most = min(least, coded[at]), max(most, coded[at])
            zones[0, word], zones[1, word] = least, most
        for cut in range(len(cuts) - 1):
            for word in range(first, last):
                above[cut, word] = within(values[word], cuts[cut], np.inf)


@part
def _narrow(
    index: Arrays, vector: int, low: float, high: float, first: int, last: int, bits: Words
) -> None:
    """AND into words [first, last) of `bits` the rows with low <= value <= high.

    Between two cuts that is the difference of their bitsets. Otherwise the zones settle the words
    that lie wholly inside or outside, the codes settle most others, and values are read only
    where a row has the very code of a bound.
    """
    values, codes, zones, rulers, starts, cuts, above = index
    into, own = bits[first:last], cuts[starts[vector] : starts[vector + 1]]
    lower = last_not_above(own, low)
    if own[lower] == low:
        upper = min(last_not_above(own, high) + 1, len(own) - 1)
        if own[upper] == np.nextafter(high, np.inf):
            wide = above[starts[vector] + lower][first:last]
            beyond = above[starts[vector] + upper][first:last]
            for word in range(len(into)):
                into[word] &= wide[word] & ~beyond[word]
            return
    origin, scale = rulers[vector, 0], rulers[vector, 1]
    least, most = _code(low, origin, scale), _code(high, origin, scale)
    surely_least, surely_most = least + (low > -np.inf), most - (high < np.inf)
    coded, exact = codes[vector], values[vector]
    for start in range(first, last, 64):
        floors, tops = zones[vector, 0][start : start + 64], zones[vector, 1][start : start + 64]
        touched = within(tops, least, TOP_CODE) & within(floors, 0, most)
        whole = within(floors, surely_least, TOP_CODE) & within(tops, 0, surely_most)
        into = bits[start : min(start + 64, last)]
        for at in range(len(into)):
            into[at] &= ALL if touched >> np.uint64(at) & ONE else ZERO
        unsettled = touched & ~whole & (ALL >> np.uint64(64 - len(into)))
        while unsettled:
            place = np.uint64(start + lowest(unsettled))
            unsettled &= unsettled - ONE
            # One word chosen from two comparisons would compile to 64 byte moves under AVX2.
            bits[place] &= within(coded[place], least, most)
            if bits[place] & ~within(coded[place], surely_least, surely_most):
                bits[place] &= within(exact[place], low, high)


@part
def _count_window(scratch: Words, start: int, end: int, counts: Integers) -> None:
    """Write the five counts of rows [start, end), which must not be empty, in one pass."""
    low, high = start >> 6, (end + 63) >> 6
    scope, when = scratch[0][low:high], scratch[1][low:high]
    then, seen = scratch[2][low:high], scratch[3][low:high]
    head, tail = ALL << np.uint64(start & 63), ALL >> np.uint64(-end & 63)
    pairs = observed = whens = thens = both = 0
    for word in range(len(scope)):
        rows = (
            scope[word] & (head if word == 0 else ALL) & (tail if word == len(scope) - 1 else ALL)
        )
        firing = rows & when[word]
        pairs += popcount(rows)
        observed += popcount(rows & seen[word])
        whens += popcount(firing & seen[word])
        thens += popcount(rows & then[word])
        both += popcount(firing & then[word])
    counts[PAIRS], counts[OBSERVED], counts[WHENS] = pairs, observed, whens
    counts[THENS], counts[BOTH] = thens, both


@part
def _episodes(scratch: Words, follows: Words, start: int, end: int) -> int:
    """The runs of firing rows in [start, end) in which some outcome was seen.

    Each is counted at its first such row. An addition's carry takes "seen already" along a run.
    """
    low, high = start >> 6, (end + 63) >> 6
    total, fired, carry = 0, ZERO, ZERO
    for word in range(low, high):
        firing = scratch[0, word] & scratch[1, word]
        firing &= ALL << np.uint64(start & 63) if word == low else ALL
        firing &= ALL >> np.uint64(-end & 63) if word == high - 1 else ALL
        seen = firing & scratch[3, word]
        joined = firing & (firing << ONE | fired) & follows[word]
        carries = ((seen | joined) + seen + carry) ^ (seen | joined) ^ seen
        total += popcount(seen & ~(joined & carries))
        fired, carry = firing >> TOP_BIT, (seen | joined & carries) >> TOP_BIT
    return total


@kernel
def tally(
    index: Arrays,
    pairing: Arrays,
    vectors: Integers,
    lows: Floats,
    highs: Floats,
    sides: Integers,
    windows: Integers,
    scratch: Words,
    counts: Integers,
) -> None:
    """Count each rule of a batch in each of its windows.

    `vectors`, `lows`, `highs` and `sides` are (rules, slots); a side of 0 is an unused slot, and
    a SCOPE range with low > high wraps around. `windows` is (rules, windows, 2): rows [first,
    last). `scratch` is (7, words). `counts` (rules, windows, 6) gets pairs, observed, when, then,
    both and episodes.
    """
    rows, partners, lengths, paired, follows = pairing
    scope, when, then, seen, spare = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    # At lag 0 each row is its own partner, and the THEN rows need not be moved.
    in_place = len(rows) == 1 and rows[0] == partners[0]
    far_then, far_seen = scratch[2 if in_place else 5], scratch[3 if in_place else 6]
    starts, above = index[4], index[6]
    for rule in range(len(vectors)):
        first, last = windows[rule, 0, 0], windows[rule, 0, 1]
        for window in range(1, windows.shape[1]):
            first, last = min(first, windows[rule, window, 0]), max(last, windows[rule, window, 1])
        if first >= last or len(rows) == 0:
            continue
        low, high = first >> 6, (last + 63) >> 6
        # Partners never run backward, so the runs at the two ends bound them all.
        run, stop = last_not_above(rows, first), last_not_above(rows, last - 1)
        far_low = (partners[run] + min(max(first - rows[run], 0), lengths[run] - 1)) >> 6
        far_high = (partners[stop] + min(max(last - rows[stop], 0), lengths[stop]) + 63) >> 6
        fill(when[low:high], ALL)
        fill(scope[low:high], ALL)
        fill(far_then[far_low:far_high], ALL)
        fill(far_seen[far_low:far_high], ALL)
        for slot in range(vectors.shape[1]):
            vector, side = vectors[rule, slot], sides[rule, slot]
            least, most = lows[rule, slot], highs[rule, slot]
            if side == THEN:
                _narrow(index, vector, least, most, far_low, far_high, far_then)
                keep(far_seen[far_low:far_high], above[starts[vector]][far_low:far_high])
            elif side == SCOPE and least > most:
                least, most = np.nextafter(most, np.inf), np.nextafter(least, -np.inf)
                fill(spare[low:high], ALL)
                _narrow(index, vector, least, most, low, high, spare)
                for word in range(low, high):
                    scope[word] &= ~spare[word]
            elif side:
                _narrow(index, vector, least, most, low, high, when if side == WHEN else scope)
        if not in_place:
            fill(then[low:high], ZERO)
            fill(seen[low:high], ZERO)
            for at in range(run, stop + 1):
                start = max(rows[at], first)
                length = min(rows[at] + lengths[at], last) - start
                copy_rows(far_then, partners[at] + start - rows[at], then, start, length)
                copy_rows(far_seen, partners[at] + start - rows[at], seen, start, length)
        keep(scope[low:high], paired[low:high])
        for window in range(windows.shape[1]):
            start, end = windows[rule, window, 0], windows[rule, window, 1]
            if start < end:
                _count_window(scratch, start, end, counts[rule, window])
            if start < end and counts.shape[2] > EPISODES:
                counts[rule, window, EPISODES] = _episodes(scratch, follows, start, end)
