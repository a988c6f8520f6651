"""The range index's kernels: build it, count rules with it, find extremes."""

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Floats, Integers, Words
from whenthen.counting.jit import Arrays, kernel, part
from whenthen.counting.words import (
    ALL,
    ONE,
    TOP_BIT,
    ZERO,
    copy_rows,
    count_rows,
    fill,
    keep,
    last_not_above,
)

WHEN, THEN, SCOPE = 1, 2, 3
CACHED_ROWS = 200_000
MISSING = 2**16 - 1


@kernel
def index_vector(
    values: Floats,
    edges: Floats,
    codes: NDArray[np.uint16],
    order: NDArray[np.uint32],
    starts: Integers,
    limits: Floats,
    below: Words,
) -> None:
    """Index one vector. Bucket b holds the values from edges[b] (the first is -inf) to the next.

    Fills `order` (rows by bucket, ascending in each), zeroed `starts` (buckets + 2; bucket b is
    order[starts[b]:starts[b + 1]]), `limits` (buckets, 2; least and greatest value, preset to
    inf and -inf) and zeroed `below` (buckets + 1, words; the rows in earlier buckets).
    """
    for row in range(len(values)):
        codes[row] = last_not_above(edges, values[row]) if values[row] == values[row] else MISSING
    for row in range(len(values)):
        code, value = codes[row], values[row]
        if code != MISSING:
            starts[code + 2] += 1
            if value < limits[code, 0]:
                limits[code, 0] = value
            if value > limits[code, 1]:
                limits[code, 1] = value
    for bucket in range(len(edges)):
        starts[bucket + 2] += starts[bucket + 1]
    for row in range(len(values)):
        code = codes[row]
        if code != MISSING:
            order[np.uint64(starts[code + 1])] = row
            starts[code + 1] += 1
    for bucket in range(len(edges)):
        earlier, these = below[bucket], below[bucket + 1]
        for word in range(len(these)):
            these[word] = earlier[word]
        for member in order[starts[bucket] : starts[bucket + 1]]:
            these[member >> 6] |= ONE << np.uint64(member & 63)


@part
def _narrow(
    index: Arrays,
    vector: int,
    low: float,
    high: float,
    outside: bool,
    first: int,
    last: int,
    spare: Words,
    bits: Words,
) -> None:
    """AND into words [first, last) of `bits` the rows with low <= value <= high (or `outside`).

    Whole buckets are the XOR of two cumulative bitsets; only the rows of a bucket that a bound
    splits are looked at.
    """
    values, edges, order, starts, limits, below = index
    lowest, highest = last_not_above(edges[vector], low), last_not_above(edges[vector], high)
    cut_low = low > limits[vector, lowest, 0]
    cut_high = high < limits[vector, highest, 1]
    since = lowest + cut_low
    under, over = (
        below[vector, since][first:last],
        below[vector, max(since, highest + 1 - cut_high)],
    )
    over, ranged, into = over[first:last], spare[first:last], bits[first:last]
    for word in range(len(ranged)):
        ranged[word] = under[word] ^ over[word]
    own, far = values[vector], values.shape[1] > CACHED_ROWS
    for end in range(2):
        bucket = highest if end else lowest
        split = cut_high if end else cut_low
        if split and low <= limits[vector, bucket, 1] and high >= limits[vector, bucket, 0]:
            members = order[vector, starts[vector, bucket] : starts[vector, bucket + 1]]
            at = last_not_above(members, (first << 6) - 1)
            for row in members[at + (members[at] < first << 6) :]:
                if row >= last << 6:
                    break
                # A row already ruled out is not worth fetching its value from far memory.
                if not far or (bits[row >> 6] >> np.uint64(row & 63)) & ONE:
                    value = own[row]
                    inside = np.uint64((low <= value) & (value <= high))
                    spare[np.uint64(row >> 6)] |= inside << np.uint64(row & 63)
    flip = ALL if outside else ZERO
    for word in range(len(ranged)):
        into[word] &= ranged[word] ^ flip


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
    in_place = len(rows) == 1 and rows[0] == partners[0] and lengths[0] == index[0].shape[1]
    far_then, far_seen = scratch[2 if in_place else 5], scratch[3 if in_place else 6]
    present = index[5]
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
            wraps = side == SCOPE and least > most
            if wraps:
                least, most = most + 1e-7, least - 1e-7
            if side == THEN:
                _narrow(index, vector, least, most, wraps, far_low, far_high, spare, far_then)
                keep(far_seen[far_low:far_high], present[vector, -1][far_low:far_high])
            elif side:
                bits = when if side == WHEN else scope
                _narrow(index, vector, least, most, wraps, low, high, spare, bits)
        if not in_place:
            fill(then[low:high], ZERO)
            fill(seen[low:high], ZERO)
            for at in range(run, stop + 1):
                start = max(rows[at], first)
                length = min(rows[at] + lengths[at], last) - start
                copy_rows(far_then, partners[at] + start - rows[at], then, start, length)
                copy_rows(far_seen, partners[at] + start - rows[at], seen, start, length)
        keep(scope[low:high], paired[low:high])
        keep(when[low:high], scope[low:high])
        if counts.shape[2] > 5:
            carry = ZERO
            for word in range(low, high):
                spare[word] = ~(((when[word] << ONE) | carry) & follows[word])
                carry = when[word] >> TOP_BIT
        for window in range(windows.shape[1]):
            start, end, into = (
                windows[rule, window, 0],
                windows[rule, window, 1],
                counts[rule, window],
            )
            into[0] = count_rows(scope, scope, start, end)
            into[1] = count_rows(scope, seen, start, end)
            into[2] = count_rows(when, seen, start, end)
            into[3] = count_rows(scope, then, start, end)
            into[4] = count_rows(when, then, start, end)
            if counts.shape[2] > 5 and start < end:
                into[5] = count_rows(when, when, start, start + 1)
                into[5] += count_rows(when, spare, start + 1, end)


@kernel
def extremes(values: Floats, tree: Floats, queries: Integers, found: Floats) -> None:
    """found[q] = least and greatest value of vector queries[q, 0] in rows [q, 1] to [q, 2].

    `tree` (vectors, 2 * words, 2) is a bottom-up tree of each word's extremes. Where no value is
    present the answer is inf and -inf.
    """
    leaves = tree.shape[1] >> 1
    for query in range(len(queries)):
        vector, first, last = queries[query, 0], queries[query, 1], queries[query, 2]
        least, most = np.inf, -np.inf
        inner = min((first + 63) & ~63, last)
        outer = max(last & ~63, inner)
        for end in range(2):
            for value in values[vector, (outer if end else first) : (last if end else inner)]:
                least, most = value if value < least else least, value if value > most else most
        low, high = leaves + (inner >> 6), leaves + (outer >> 6)
        while low < high:
            least = min(least, tree[vector, low, 0], tree[vector, high - 1, 0])
            most = max(most, tree[vector, low, 1], tree[vector, high - 1, 1])
            low, high = (low + 1) >> 1, high >> 1
        found[query, 0], found[query, 1] = least, most
