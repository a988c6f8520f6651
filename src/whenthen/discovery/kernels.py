"""The kernels of the short list's search."""

import numpy as np
from numpy.typing import NDArray

from whenthen.counting.jit import Floats, Integers, kernel

Codes = NDArray[np.uint8]
COARSE = 8


@kernel
def keep_strongest(
    counts: Integers,
    totals: Integers,
    windows: Integers,
    memory: Floats,
    item_memory: Floats,
    lag: int,
    best: Floats,
) -> None:
    """Keep, for each item and outcome, the strongest link over the lags tried so far.

    `counts` (items, outcomes + 1, parts) and `totals` (outcomes + 1, parts) end with the
    observed rows, and are summed here along their parts. `windows` (n, 2) are ranges of parts,
    the whole log first. `best` (items, outcomes, 2, 3) holds z squared, lag and window: for the
    whole log, and for the best other window.
    """
    outcomes, parts = counts.shape[1] - 1, counts.shape[2]
    for outcome in range(outcomes + 1):
        for part in range(1, parts):
            totals[outcome, part] += totals[outcome, part - 1]
            for item in range(len(counts)):
                counts[item, outcome, part] += counts[item, outcome, part - 1]
    for window in range(len(windows)):
        before, last, partial = windows[window, 0] - 1, windows[window, 1] - 1, min(window, 1)
        start, back = max(before, 0), before >= 0
        rows = np.float64(totals[outcomes, last] - back * totals[outcomes, start])
        for item in range(len(counts)):
            when = counts[item, outcomes, last] - back * counts[item, outcomes, start]
            for outcome in range(outcomes):
                then = totals[outcome, last] - back * totals[outcome, start]
                both = counts[item, outcome, last] - back * counts[item, outcome, start]
                excess, shared = (
                    max(0.0, both * rows - when * then),
                    memory[outcome] * item_memory[item],
                )
                # Adding a row's worth to the variance keeps a few coincidences from looking strong.
                spread = when * (rows - when) * then * (rows - then) / rows + rows * rows
                if excess * excess * (1 - shared) > best[item, outcome, partial, 0] * spread * (
                    1 + shared
                ):
                    best[item, outcome, partial, 0] = (
                        excess * excess * (1 - shared) / (spread * (1 + shared))
                    )
                    best[item, outcome, partial, 1], best[item, outcome, partial, 2] = lag, window


@kernel
def best_ranges(
    codes: Codes,
    features: Integers,
    appeal: Floats,
    levels: Integers,
    stride: int,
    slots: Integers,
    cells: Integers,
    surprise: Floats,
    whole: Floats,
    demands: Floats,
    table: Floats,
    found: Floats,
) -> None:
    """For each feature, the range of codes that best narrows the given rows.

    `codes` is (all features, slots) and `levels` their sizes, negative if a condition takes one
    code. For each row, `slots` is where WHEN is read, `cells` is 2 * stratum + hit, and
    `surprise` is the hit less its forecast. `whole` (COARSE + 1, 2) holds each stratum's rows
    and variance, then all rows and hits, before any WHEN. `demands` are the least hits and
    confidence. Two-sided ranges are tried at every `stride`-th bound. `table` (129, 2 * COARSE
    + 1) is scratch. `found` (features, 3) gets the score and the codes [low, high).

    The score is the product of two z values: against the forecast, and against the base rate.
    """
    rows, hits, last = whole[COARSE, 0], whole[COARSE, 1], 2 * COARSE
    for at in range(len(features)):
        feature = features[at]
        size, own = abs(levels[feature]), codes[feature]
        for code in range(size + 1):
            for cell in range(last + 1):
                table[code, cell] = 0.0
        for row in range(len(slots)):
            code = own[slots[row]] + 1
            table[code, cells[row]] += 1.0
            table[code, last] += surprise[row]
        for code in range(size):
            for cell in range(last + 1):
                table[code + 1, cell] += table[code, cell]
        for low in range(size):
            for high in range(low + 1, size + 1 if levels[feature] > 0 else low + 2):
                if levels[feature] > 0 and low and high < size and (low % stride or high % stride):
                    continue
                excess = table[high, last] - table[low, last]
                if excess <= 0:
                    continue
                when = both = 0.0
                spread = 0.5
                for stratum in range(COARSE):
                    held = table[high, 2 * stratum + 1] - table[low, 2 * stratum + 1]
                    fired = held + table[high, 2 * stratum] - table[low, 2 * stratum]
                    spread += whole[stratum, 1] * fired * (1 - fired / whole[stratum, 0])
                    when, both = when + fired, both + held
                if both < demands[0] or both < demands[1] * when:
                    continue
                plain = when * (1 - when / rows) * hits / rows * (1 - hits / rows) + 0.5
                score = excess * (both - when * hits / rows) / np.sqrt(spread * plain)
                score *= appeal[feature, low] * (
                    appeal[feature, high] if levels[feature] > 0 else 1
                )
                if score > found[at, 0]:
                    found[at, 0], found[at, 1], found[at, 2] = score, low, high
