"""The first pass: every coarse condition against every target at every lag, by popcount."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Floats, Integers, Words
from whenthen.counting.bits import count, cross_count, gather, pack, word_count
from whenthen.counting.jit import kernel
from whenthen.miners.shortlist.baseline import Baseline, chances, strata
from whenthen.miners.shortlist.space import Draft, Space, coarse_ranges, inside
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
    lags = screened_lags(baseline.target.lags[baseline.target.lags < size])
    parts = PARTS if size >= PARTS * LEAST_PART_SLOTS else 1
    spans = [(at, at + n) for n in (2, 4) for at in range(0, parts - n + 1, n // 2)]
    windows, cuts = np.array([(0, parts), *spans]), np.arange(parts + 1) * word_count(size) // parts
    items = space.items[usable]
    across = np.vstack([items, np.full_like(items[0], 2**64 - 1)]).T.copy()
    counts = np.empty((len(cuts), len(outcomes), len(items) + 1), dtype=np.int64)
    best = np.zeros((2, len(views), len(items)))
    where, shifted = np.zeros(best.shape, dtype=np.int64), np.zeros_like(outcomes)
    for lag in lags.tolist():
        stop_if_cancelled()
        moved = gather(outcomes, np.array([lag]), np.array([size - lag]))
        shifted[:, : moved.shape[1]], shifted[:, moved.shape[1] :] = moved, 0
        cross_count(shifted, across, cuts, counts)
        keep_strongest(counts, windows, lag, best, where)
    # Slow series repeat themselves, and so meet by chance more often.
    shared = np.outer(_memory(outcomes[:-1], int(count(outcomes[-1]))), _memory(items, size))
    best *= (1 - shared) / (1 + shared)

    seeds, taken = [], set()
    kinds = np.array([view for view, _ in views])
    for view, partial in np.ndindex(3, 2):
        strengths = best[partial] * (kinds == view)[:, None]
        order = np.flatnonzero(strengths)
        order = order[np.argsort(-strengths.take(order), kind="stable")[: 20 * SEEDS_PER_TARGET]]
        found: list[Seed] = []
        for outcome, item in zip(*np.unravel_index(order, strengths.shape), strict=True):
            (feature, low, high), then = space.tests[usable[item]].tolist(), views[outcome][1]
            key = (view, partial, feature, then[0] == 0, then[1] == baseline.target.feature.levels)
            if len(found) == SEEDS_PER_TARGET // 6:
                break
            if key not in taken:
                taken.add(key)
                lag, window = divmod(int(where[partial, outcome, item]), len(windows))
                first, last = np.minimum(cuts[windows[window]] * 64, size).tolist()
                strength = float(strengths[outcome, item])
                draft = Draft(target, ((feature, low, high),), then, lag, (first, last), strength)
                found.append(Seed(draft, (view, bool(partial))))
        seeds += found
    return seeds


@kernel
def keep_strongest(
    counts: Integers, windows: Integers, lag: int, best: Floats, where: Integers
) -> None:
    """Keep, for each outcome and item, the strongest link over the lags tried so far.

    `counts` (cuts, outcomes + 1, items + 1) is as `cross_count` leaves it, the last outcome being
    the observed rows and the last item all rows. `windows` (n, 2) are pairs of cuts, the whole
    log first. `best` (2, outcomes, items) holds z squared for the whole log and for the best
    other window, and `where` holds lag * n + window.
    """
    seen, every = best.shape[1], best.shape[2]
    for window in range(len(windows)):
        low, high = counts[windows[window, 0]], counts[windows[window, 1]]
        rows, fired, unfired = float(high[seen, every] - low[seen, every]), high[seen], low[seen]
        for outcome in range(seen if rows else 0):
            top, at = best[min(window, 1), outcome], where[min(window, 1), outcome]
            held, unheld = high[outcome], low[outcome]
            then = float(held[every] - unheld[every])
            for item in range(every):
                when = float(fired[item] - unfired[item])
                excess = max(0.0, (held[item] - unheld[item]) * rows - when * then)
                # Adding a row's worth to the variance keeps a few coincidences from looking strong.
                z = excess**2 / (when * (rows - when) * (then * (rows - then) / rows) + rows * rows)
                at[item] = lag * len(windows) + window if z > top[item] else at[item]
                top[item] = max(z, top[item])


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
