"""The first pass: every coarse condition against every target at every lag, by popcount."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from whenthen.counting.bits import count, cross_count, gather, pack, word_count
from whenthen.counting.jit import Floats, Integers, Words, kernel
from whenthen.discovery.baseline import Baseline, chances, strata
from whenthen.discovery.space import Draft, Space, coarse_ranges, inside
from whenthen.tasks import stop_if_cancelled

EVERY_LAG, LAG_GROWTH = 64, 1.06
PARTS, LEAST_PART_SLOTS = 10, 100
LEVEL, CYCLE, PAST = range(3)
SEEDS_PER_TARGET = 72
FEWEST_SEEDS, SEEDS_EACH, SEEDS = 72, 12, 288  # In all, so many more for each target.


class Seed(NamedTuple):
    """A link worth growing, and the view in which it stood out."""

    draft: Draft
    view: tuple[int, bool]


def screened_lags(lags: Integers) -> Integers:
    """Every lag of a short list; of a long one, sparser and sparser. Growth fills in the rest."""
    later = EVERY_LAG * LAG_GROWTH ** np.arange(200)
    at = np.unique(np.r_[np.arange(EVERY_LAG), later.astype(np.int64)].clip(0, len(lags) - 1))
    return lags[at] if len(lags) > 2 * EVERY_LAG else lags


def screen(space: Space, target: int) -> list[Seed]:
    """A target's strongest links in each view, over the whole log and over parts of it."""
    baseline, size = Baseline(space.targets[target], space.grid), len(space.grid)
    usable = np.flatnonzero(np.isin(space.tests[:, 0], space.allowed(target)))
    if len(baseline.slots) < 10 or not len(usable):
        return []
    views, outcomes = _outcomes(baseline)
    items = space.items[usable]
    parts = PARTS if size >= PARTS * LEAST_PART_SLOTS else 1
    windows = np.array(
        [(0, parts), *((at, at + n) for n in (2, 4) for at in range(0, parts - n + 1, n // 2))]
    )
    cuts = np.arange(parts + 1) * word_count(size) // parts
    counts = np.empty((len(items), len(outcomes), parts), dtype=np.int64)
    totals = np.empty((1, len(outcomes), parts), dtype=np.int64)
    shifted, everything = np.zeros_like(outcomes), np.full_like(outcomes[:1], 2**64 - 1)
    memories = _memory(outcomes, int(count(outcomes[-1]))), _memory(items, size)
    best = np.zeros((len(items), len(views), 2, 3))
    for lag in screened_lags(baseline.target.lags[baseline.target.lags < size]).tolist():
        stop_if_cancelled()
        moved = gather(outcomes, np.array([lag]), np.array([size - lag]))
        shifted[:, : moved.shape[1]], shifted[:, moved.shape[1] :] = moved, 0
        cross_count(items, shifted, cuts, counts)
        cross_count(everything, shifted, cuts, totals)
        keep_strongest(counts, totals[0], windows, *memories, lag, best)

    seeds, taken = [], set()
    kinds = np.array([view for view, _ in views])
    for view, partial in np.ndindex(3, 2):
        strengths = best[:, :, partial, 0] * (kinds == view)
        order = np.argsort(-strengths, axis=None, kind="stable")[: 20 * SEEDS_PER_TARGET]
        found: list[Seed] = []
        for item, outcome in zip(*np.unravel_index(order, strengths.shape), strict=True):
            (feature, low, high), then = space.tests[usable[item]].tolist(), views[outcome][1]
            key = (view, partial, feature, then[0] == 0, then[1] == baseline.target.feature.levels)
            if strengths[item, outcome] <= 0 or len(found) == SEEDS_PER_TARGET // 6:
                break
            if key not in taken:
                taken.add(key)
                strength, lag, window = best[item, outcome, partial].tolist()
                first, last = np.minimum(cuts[windows[int(window)]] * 64, size).tolist()
                draft = Draft(
                    target, ((feature, low, high),), then, int(lag), (first, last), strength
                )
                found.append(Seed(draft, (view, bool(partial))))
        seeds += found
    return seeds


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


def strongest(seeds: list[Seed]) -> list[Draft]:
    """The seeds to grow: in each view, every target's best, then the best of the rest."""
    chosen: dict[Draft, None] = {}
    for view in sorted({seed.view for seed in seeds}):
        turns: Counter[int] = Counter()
        ranked = []
        for draft in sorted((s.draft for s in seeds if s.view == view), key=lambda d: -d.strength):
            ranked.append((draft.strength / (1 + turns[draft.target]) ** 2, draft))
            turns[draft.target] += 1
        ranked.sort(key=lambda pair: -pair[0])
        chosen |= dict.fromkeys(
            draft._replace(strength=0.0)
            for _, draft in ranked[: min(SEEDS, FEWEST_SEEDS + SEEDS_EACH * len(turns)) // 6]
        )
    return list(chosen)


def _outcomes(baseline: Baseline) -> tuple[list[tuple[int, tuple[int, int]]], Words]:
    """Bitsets of the target's coarse states, and of those that came as a surprise.

    A link that a strong cycle or a slow drift hides in the level shows among the surprises.
    Each has its view and the range of codes it stands for; last come the observed slots.
    """
    feature = baseline.target.feature
    slots = np.flatnonzero(baseline.seen & baseline.grid.searched)
    ranges = coarse_ranges(feature)
    views = [(LEVEL, codes) for codes in ranges]
    flags = [inside(feature.codes[slots], *codes) for codes in ranges]
    tails = [
        codes for codes in ranges if codes[0] == 0 or codes[1] == feature.levels or feature.values
    ]
    for view, lag in [(CYCLE, None), (PAST, 1)][not len(baseline.profiles) :]:
        forecast = baseline.forecast(lag, slots)
        error = baseline.values[slots] - forecast
        for codes in tails:
            hits = inside(feature.codes[slots], *codes)
            if feature.values:
                likely = chances(hits.astype(np.float64), strata(forecast))
                flags.append(hits & (likely <= max(0.5, hits.mean())))
            else:
                signed = error if codes[0] else -error
                flags.append(
                    signed > np.quantile(signed[:: 1 + len(slots) // 5000], 1 - hits.mean() ** 1.3)
                )
            views.append((view, codes))
    masks = np.zeros((len(flags) + 1, len(feature.codes)), dtype=bool)
    masks[:, slots] = [*flags, np.ones(len(slots), dtype=bool)]
    return views, pack(masks)


def _memory(bits: Words, rows: int) -> Floats:
    """The correlation of each bitset's rows with their neighbours."""
    share = count(bits) / rows
    switches = count(bits & ~(bits << np.uint64(1) | np.uint64(1))) / rows
    return np.asarray((1 - switches / np.maximum(share * (1 - share), 1e-9)).clip(0, 0.98))
