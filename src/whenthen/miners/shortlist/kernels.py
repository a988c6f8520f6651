"""The kernels that grow a rule. Each finds the best value of one part, given the others.

They share these arguments, for the n searched pairs in a window:

- `outcome` (n,) is the target's code, and `classes` (n,) the class of its forecast.
- `reads` (n,) is the slot at which WHEN is read, and `fires` says for every slot if it holds.
- `cells` (n,) is 2 * coarse class + hit, and `surprise` (n,) is the hit less its class's mean.
- `demands` are the least hits and the least confidence.
- `table` (2 * (MISSING + 2), STRATA) is scratch.
"""

import math

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting.jit import kernel, part
from whenthen.miners.shortlist.features import MISSING, Codes

STRATA, COARSE = 32, 8
TABLE = (2 * (MISSING + 2), STRATA)
TWO_SIDED, STRIDE = 0.92, 4
PARTS, LEAST_PARTS = 60, 6
WINDOW_COST, END_COST = 1.2, 1.08
LEAST_STRETCHES = 12


@part
def _score(
    excess: float, spread: float, rows: float, when: float, then: float, both: float
) -> float:
    """The product of two z values: against the forecast, and against the base rate.

    Of a condition and its opposite, which tell the same, the one that fires less is preferred.
    """
    plain = both - when * then / rows
    plain_spread = when * (1 - when / rows) * then / rows * (1 - then / rows)
    if excess <= 0 or plain <= 0:
        return 0.0
    return excess * plain * math.sqrt((1 - when / rows) / ((spread + 0.5) * (plain_spread + 0.5)))


@part
def _appeal(appeal: Floats, size: int, low: int, high: int, near_low: int, near_high: int) -> float:
    """A factor for a range of codes; 0 for all codes, and for bands too fine to be worth trying."""
    if low == 0 or high == size:
        return float(appeal[low] * appeal[high] * (high - low < size))
    if low % STRIDE and abs(low - near_low) >= STRIDE:
        return 0.0
    if high % STRIDE and abs(high - near_high) >= STRIDE:
        return 0.0
    return float(appeal[low] * appeal[high] * TWO_SIDED)


@part
def _meets(demands: tuple[float, float], when: float, both: float) -> bool:
    """Whether counts meet the demands, with a standard error to spare for the held-out pairs."""
    least = demands[1] * when
    return both >= demands[0] and both >= min(when, least + math.sqrt(least * (1 - demands[1])))


@part
def _clear(table: Floats, first: int, last: int) -> None:
    for row in range(first, last):
        for column in range(STRATA):
            table[row, column] = 0.0


@part
def _accumulate(table: Floats, first: int, last: int) -> None:
    for row in range(first + 1, last):
        for column in range(STRATA):
            table[row, column] += table[row - 1, column]


@kernel
def weigh(
    outcome: Codes,
    classes: Codes,
    low: int,
    high: int,
    cells: Codes,
    surprise: Floats,
    totals: Floats,
) -> None:
    """Fill `cells` and `surprise` for THEN codes [low, high).

    `totals` (4, STRATA), zeroed, gets each class's rows and hits, then each coarse class's rows
    and summed variance.
    """
    for row in range(len(outcome)):
        hit = (low <= outcome[row]) & (outcome[row] < high)
        cells[row] = 2 * (classes[row] // (STRATA // COARSE)) + hit
        totals[0, classes[row]] += 1
        totals[1, classes[row]] += hit
    for row in range(len(outcome)):
        surprise[row] = (cells[row] & 1) - totals[1, classes[row]] / totals[0, classes[row]]
    for fine in range(STRATA):
        rows, hits, coarse = totals[0, fine], totals[1, fine], fine // (STRATA // COARSE)
        totals[2, coarse] += rows
        totals[3, coarse] += hits * (rows - hits) / max(rows, 1.0)


@kernel
def best_when(
    codes: Codes, features: Integers, levels: Integers, appeal: Floats, near: tuple[int, int],
    reads: Integers, cells: Codes, surprise: Floats, totals: Floats,
    demands: tuple[float, float], table: Floats,
) -> tuple[float, int, int, int]:  # fmt: skip
    """The score, feature and codes [low, high) of the condition that best narrows some pairs.

    Here `reads`, `cells` and `surprise` hold only the pairs at which the other conditions do.
    `codes` is (features, slots), and `levels` their sizes, negative if a condition takes one code.
    """
    rows = hits = 0.0
    for fine in range(STRATA):
        rows, hits = rows + totals[0, fine], hits + totals[1, fine]
    best, last = (0.0, 0, 0, 0), 2 * COARSE
    for feature in features:
        size, ordered, own = abs(levels[feature]), levels[feature] > 0, codes[feature]
        _clear(table, 0, size + 1)
        for row in range(len(reads)):
            code = own[reads[row]] + 1
            table[code, cells[row]] += 1.0
            table[code, last] += surprise[row]
        _accumulate(table, 0, size + 1)
        for low in range(size):
            for high in range(low + 1, size + 1 if ordered else low + 2):
                factor = appeal[feature, low]
                if ordered:
                    factor = _appeal(appeal[feature], size, low, high, near[0], near[1])
                excess = table[high, last] - table[low, last]
                if factor == 0 or excess <= 0:
                    continue
                when = both = spread = 0.0
                for coarse in range(COARSE):
                    held = table[high, 2 * coarse + 1] - table[low, 2 * coarse + 1]
                    fired = held + table[high, 2 * coarse] - table[low, 2 * coarse]
                    share = fired / max(totals[2, coarse], 1.0)
                    spread += totals[3, coarse] * share * (1 - share)
                    when, both = when + fired, both + held
                score = factor * _score(excess, spread, rows, when, hits, both)
                if score > best[0] and _meets(demands, when, both):
                    best = (score, feature, low, high)
    return best


@kernel
def best_then(
    outcome: Codes, classes: Codes, fires: Flags, reads: Integers, size: int, appeal: Floats,
    near: tuple[int, int], demands: tuple[float, float], table: Floats,
) -> tuple[int, int]:  # fmt: skip
    """The best range of a number's `size` codes that covers at most half the pairs; else `near`."""
    fired = size + 1  # Where the counts of the fired pairs start.
    _clear(table, 0, 2 * fired)
    for row in range(len(outcome)):
        table[outcome[row] + 1, classes[row]] += 1.0
        table[fired + outcome[row] + 1, classes[row]] += fires[reads[row]]
    _accumulate(table, 0, fired)
    _accumulate(table, fired, 2 * fired)
    best, top, rows = near, 0.0, float(len(outcome))
    for low in range(size):
        for high in range(low + 1, size + 1):
            factor = _appeal(appeal, size, low, high, near[0], near[1])
            if factor == 0:
                continue
            when = then = both = expected = spread = 0.0
            for fine in range(STRATA):
                within, firings = max(table[size, fine], 1.0), table[fired + size, fine]
                hits = table[high, fine] - table[low, fine]
                likely = hits / within
                both += table[fired + high, fine] - table[fired + low, fine]
                when, then, expected = when + firings, then + hits, expected + likely * firings
                spread += likely * (1 - likely) * firings * (1 - firings / within)
            score = factor * _score(both - expected, spread, rows, when, then, both)
            if score > top and 2 * then <= rows and _meets(demands, when, both):
                best, top = (low, high), score
    return best


@kernel
def best_move(
    fires: Flags, reads: Integers, moves: Integers, cells: Codes, surprise: Floats
) -> int:
    """Which of some changes to the lag is best; the first on a tie."""
    best, top, rows = moves[0], 0.0, float(len(reads))
    for move in moves:
        when = then = both = 0
        excess = 0.0
        for row in range(len(reads)):
            fired, hit = fires[np.uint64(max(reads[row] - move, 0))], cells[row] & 1
            when, then, both = when + fired, then + hit, both + (fired & hit)
            excess += surprise[row] if fired else 0.0
        score = _score(
            excess, when * (1 - when / rows), rows, float(when), float(then), float(both)
        )
        if score > top:
            best, top = move, score
    return int(best)


@kernel
def best_window(
    fires: Flags, reads: Integers, cells: Codes, surprise: Floats, table: Floats
) -> tuple[int, int]:
    """The pairs [first, last) on which a rule does best, where each end has to pay for itself."""
    rows = len(reads)
    _clear(table, 0, PARTS + 1)
    for piece in range(PARTS):
        sums = table[piece + 1]
        for row in range(piece * rows // PARTS, (piece + 1) * rows // PARTS):
            fired, hit = fires[reads[row]], cells[row] & 1
            sums[0], sums[1], sums[2] = sums[0] + 1, sums[1] + fired, sums[2] + hit
            sums[3], sums[4] = sums[3] + fired * hit, sums[4] + surprise[row]
            sums[5], sums[6] = sums[5] + fired * surprise[row], sums[6] + surprise[row] ** 2
    _accumulate(table, 0, PARTS + 1)
    best, top = (0, rows), 0.0
    for first in range(PARTS):
        for last in range(first + LEAST_PARTS, PARTS + 1):
            high, low = table[last], table[first]
            size, when = high[0] - low[0], high[1] - low[1]
            excess = high[5] - low[5] - when * (high[4] - low[4]) / size
            spread = when * (1 - when / size) * (high[6] - low[6]) / size
            score = _score(excess, spread, size, when, high[2] - low[2], high[3] - low[3])
            if first > 0 or last < PARTS:
                score /= WINDOW_COST * END_COST * (END_COST if first > 0 and last < PARTS else 1.0)
            if score > top:
                best, top = (first * rows // PARTS, last * rows // PARTS), score
    return best


@kernel
def covariation(
    fires: Flags, among: Flags, reads: Integers, cells: Codes, surprise: Floats, table: Floats
) -> tuple[float, float, float]:
    """How firing goes with surprise, within each coarse class and each side of `among`.

    Returns the sum of products, its variance, and the firing's sum of squares. The variance is
    the largest that stretches of 1, 4, 16, ... pairs give, so a few episodes count as few.
    """
    rows, (sizes, firings, surprises, sums, squares) = (
        len(reads),
        (table[0], table[1], table[2], table[3], table[4]),
    )
    _clear(table, 0, 5)
    for row in range(rows):
        group = (cells[row] & 254) + among[reads[row]]
        sizes[group] += 1
        firings[group] += fires[reads[row]]
        surprises[group] += surprise[row]
    total = own = 0.0
    for row in range(rows):
        group = (cells[row] & 254) + among[reads[row]]
        centred = fires[reads[row]] - firings[group] / sizes[group]
        product = centred * (surprise[row] - surprises[group] / sizes[group])
        total, own, level = total + product, own + centred * centred, 0
        sums[0] = product
        while (row + 1) & ((1 << 2 * level) - 1) == 0:
            squares[level] += sums[level] ** 2
            sums[level + 1], sums[level] = sums[level + 1] + sums[level], 0.0
            level += 1
    variance, level = squares[0], 1
    while rows >> 2 * level >= LEAST_STRETCHES:
        spread = squares[level] + sums[level] ** 2 - total * total * (1 << 2 * level) / rows
        variance, level = max(variance, spread), level + 1
    return total, variance, own
