"""Each kernel of the short list against a plain count of what it is said to maximise."""

import math
from itertools import product

import numpy as np
import pytest

from whenthen.miners.shortlist import baseline, kernels, screen
from whenthen.miners.shortlist.features import MISSING
from whenthen.miners.shortlist.trial import Trial

LEVELS, SLOTS = 9, 900
NO_DEMANDS = (0.0, 0.0)


@pytest.fixture(params=[(seed, rows) for seed, rows in enumerate([63, 64, 65, 400, 700])])
def case(request):
    """Three features, the last by value, and a trial whose outcome leans on the first."""
    seed, rows = request.param
    random = np.random.default_rng(seed)
    codes = random.integers(LEVELS, size=(3, SLOTS), dtype=np.uint8)
    reads = np.sort(random.choice(SLOTS, rows, replace=False))
    outcome = np.where(
        random.random(rows) < 0.5, codes[0, reads], random.integers(LEVELS, size=rows)
    )
    codes[random.random(codes.shape) < 0.05] = MISSING
    classes = random.choice([0, 1, 9, 31], rows).astype(np.uint8)
    return codes, Trial.of(reads, outcome.astype(np.uint8), classes, (6, LEVELS))


def means(values, groups):
    return np.array([values[groups == group].mean() for group in groups])


def score(fired, hits, excess, spread):
    when, then, rows = fired.mean(), hits.mean(), len(hits)
    plain = (fired & hits).sum() - rows * when * then
    if excess <= 0 or plain <= 0:
        return 0
    plain_z = plain / math.sqrt(rows * when * (1 - when) * then * (1 - then) + 0.5)
    return excess / math.sqrt(spread + 0.5) * plain_z * math.sqrt(1 - when)


def stratified(fired, hits, classes, groups):
    surprise, share = hits - means(hits, classes), means(fired, groups)
    return score(fired, hits, surprise[fired].sum(), (surprise**2 * share * (1 - share)).sum())


def ranges():
    """Each range that is tried, with its factor."""
    for low, high in product(range(LEVELS), range(1, LEVELS + 1)):
        band = low > 0 and high < LEVELS
        if 0 < high - low < LEVELS and not (band and (low % 4 or high % 4)):
            yield low, high, kernels.TWO_SIDED if band else 1


def test_surprise_is_the_hit_less_its_class_mean(case):
    _, trial = case
    hits = trial.outcome >= 6
    assert trial.surprise == pytest.approx(hits - means(hits, trial.classes))
    assert (trial.cells == trial.classes // 4 * 2 + hits).all()


@pytest.mark.parametrize("feature", range(3))
def test_the_best_condition_among_the_rows_that_others_leave(case, feature):
    codes, trial = case
    kept, own = trial.reads % 5 > 0, codes[feature, trial.reads]
    tried = [(code, code + 1, 1) for code in range(LEVELS)] if feature == 2 else ranges()
    scores = {
        (low, high): factor
        * stratified(
            kept & (low <= own) & (own < high),
            trial.outcome >= 6,
            trial.classes,
            trial.classes // 4,
        )
        for low, high, factor in tried
    }
    best, _, low, high = kernels.best_when(
        codes, np.array([feature]), np.array([LEVELS, LEVELS, -LEVELS]), np.ones((3, 128)),
        (-4, -4), trial.reads[kept], trial.cells[kept], trial.surprise[kept], trial.totals,
        NO_DEMANDS, np.zeros(kernels.TABLE),
    )  # fmt: skip
    assert best == pytest.approx(max(scores.values()))
    assert best == pytest.approx(scores.get((low, high), 0))


def test_the_best_outcome(case):
    codes, trial = case
    fires, scores = codes[0] < 3, {}
    for low, high, factor in ranges():
        if (hits := (low <= trial.outcome) & (trial.outcome < high)).mean() <= 0.5:
            scores[low, high] = factor * stratified(fires[trial.reads], hits, *[trial.classes] * 2)
    found = kernels.best_then(
        trial.outcome, trial.classes, fires, trial.reads, LEVELS, np.ones(128), (-4, -4),
        NO_DEMANDS, np.zeros(kernels.TABLE),
    )  # fmt: skip
    assert scores[found] == pytest.approx(max(scores.values()))


def test_the_best_change_of_lag(case):
    codes, trial = case
    fires, moves = np.append(np.roll(codes[0] >= 6, -2), [False] * 9), np.array([0, -1, 1, 2, -5])

    def worth(move):
        fired = fires[np.maximum(trial.reads - move, 0)]
        spread = fired.sum() * (1 - fired.mean())
        return score(fired, trial.outcome >= 6, trial.surprise[fired].sum(), spread)

    found = kernels.best_move(fires, trial.reads, moves, trial.cells, trial.surprise)
    assert found == max(moves, key=worth) == 2


def test_the_best_window(case):
    codes, trial = case
    fires, rows = np.where(np.arange(SLOTS) > 500, codes[0], codes[1]) >= 6, len(trial.reads)
    cuts, scores = np.arange(61) * rows // 60, {}
    for first, last in product(range(61), repeat=2):
        if last - first >= 6:
            part = slice(cuts[first], cuts[last])
            fired, surprise = fires[trial.reads[part]], trial.surprise[part]
            spread = fired.var() * (surprise**2).sum()
            worth = score(
                fired, trial.outcome[part] >= 6, (fired - fired.mean()) @ surprise, spread
            )
            ends = (first > 0) + (last < 60)
            scores[part.start, part.stop] = worth / (1.2 * 1.08**ends if ends else 1)
    found = kernels.best_window(
        fires, trial.reads, trial.cells, trial.surprise, np.zeros(kernels.TABLE)
    )
    assert scores[found] == pytest.approx(max(scores.values()))


def test_covariation_takes_the_widest_variance_over_stretches(case):
    codes, trial = case
    fires, among = (codes[0] >= 6) & (codes[1] < 5), codes[1] < 5
    groups, fired = trial.classes // 4 * 2 + among[trial.reads], fires[trial.reads]
    centred = fired - means(fired, groups)
    products = centred * (trial.surprise - means(trial.surprise, groups))
    rows, total, variances = len(products), products.sum(), [products @ products]
    for length in (4, 16, 64):
        if rows // length >= 12:
            whole = rows // (length // 4) * (length // 4)
            sums = np.add.reduceat(products[:whole], np.arange(0, whole, length))
            variances.append(sums @ sums - total**2 * length / rows)
    assert trial.link(fires, among) == pytest.approx((total, max(variances), centred @ centred))
    assert trial.link(fires, among, slice(0)) == (0, 0, 0)


@pytest.mark.parametrize("seed", range(3))
def test_the_screen_keeps_each_links_strongest_lag(seed):
    random = np.random.default_rng(seed)
    windows, expected = np.array([(0, 3), (0, 1), (1, 3)]), {}
    best, where = np.zeros((2, 1, 1)), np.zeros((2, 1, 1), dtype=np.int64)
    for lag in range(4):
        fired = random.random((3, 50)) < 0.4
        hits = np.where(random.random((3, 50)) < 0.4, fired, random.random((3, 50)) < 0.3)
        tables = [
            [[(f & h).sum(), h.sum()], [f.sum(), 50]] for f, h in zip(fired, hits, strict=True)
        ]
        counts = np.cumsum([[[0, 0], [0, 0]], *tables], axis=0)
        screen.keep_strongest(counts, windows, lag, best, where)
        for at, (first, last) in enumerate(windows):
            one, other = fired[first:last], hits[first:last]
            excess = max(0, (one & other).sum() - one.size * one.mean() * other.mean())
            expected[lag, at] = excess**2 / (one.size * one.var() * other.var() + 1)
    for partial in (0, 1):
        top = max((key for key in expected if bool(key[1]) == partial), key=expected.get)
        assert best[partial].item() == pytest.approx(expected[top])
        assert divmod(where[partial].item(), 3) == top


@pytest.mark.parametrize("rows", [1, 3, 65])
def test_a_series_own_past(rows):
    values = np.random.default_rng(rows).normal(size=rows)
    values[::5] = np.nan
    held, averages = [], []
    for value in values:
        held.append(([0, *held][-1]) if math.isnan(value) else value)
        averages.append(0.75 * [held[0], *averages][-1] + 0.25 * held[-1])
    expected = [held, [0, *held][:rows], *[averages] * (rows > 32)]
    assert baseline.own_past((values, 2, (4, 100))) == pytest.approx(np.array(expected))


def test_the_usual_value_leaves_out_its_own_turn():
    random = np.random.default_rng(0)
    values, turn = random.normal(size=100), np.arange(100) // 4
    slots, groups = np.flatnonzero(random.random(100) < 0.6), turn % 6
    expected = [
        np.mean(
            [values[slots].mean()]
            + [values[o] for o in slots if groups[o] == groups[at] and turn[o] != turn[at]]
        )
        for at in range(100)
    ]
    assert baseline.usual(values, groups, slots) == pytest.approx(expected)
