"""The search's and the forest's kernels, against twins that try everything."""

import numpy as np
import pytest

from whenthen.miners.alarm import forest
from whenthen.miners.alarm.sample import MISSING, Coded, Sample, _cuts, _encode
from whenthen.miners.alarm.search import AlarmSearch, Term
from whenthen.miners.alarm.templates import HOUR, Template
from whenthen.rules.condition import Condition
from whenthen.table.levels import Levels

TEMPLATES = [
    (Template(Condition("x")), 9),
    (Template(Condition("y")), MISSING),
    (Template(HOUR), 24),
    (Template(Condition("mode", eq="on"), Condition("mode", ne="on")), 2),
    (Template(Condition("alarms", has="p")), 2),
]


def random_sample(seed, rows=200):
    random = np.random.default_rng(seed)
    features = []
    for template, levels in TEMPLATES:
        codes = np.where(random.random(rows) < 0.1, MISSING, random.integers(levels, size=rows))
        features.append(Coded(template, codes.astype(np.uint8), np.arange(1.0, levels)))
    weights = random.integers(1, 4, rows).astype(float)
    return Sample(np.arange(rows), random.random(rows) < 0.3, weights, 10), features, random


@pytest.mark.parametrize("seed", range(8))
def test_a_scan_finds_each_features_best_range(seed):
    sample, features, random = random_sample(seed)
    aim, beta = random.random(200) * sample.due, random.choice([0.5, 1, 2])
    others, draft = ((Term(0, 7, 9),),)[: seed % 2], (Term(1, 0, 40),)[: seed % 3]

    def holds(term):
        return [term.low <= code < term.high for code in features[term.feature].codes]

    def measure(term):
        on = np.all([*map(holds, (*draft, term))], axis=0) | (
            holds(others[0][0]) if others else False
        )
        due = sample.weights * aim
        return (1 + beta**2) * due[on].sum() / (sample.weights[on].sum() + beta**2 * due.sum())

    found = AlarmSearch(sample, features, aim, 3, 3).scan(others, draft, beta)
    for at, (template, levels) in enumerate(TEMPLATES):
        ranges = {(low, high) for high in range(levels + 1) for low in range(high)} - {(0, levels)}
        if template.condition != HOUR:
            ranges = {(low, high) for low, high in ranges if low == 0 or high == levels}
        if template.condition.has:
            ranges = {(1, 2)}
        best, low, high = found[at]
        assert (low, high) in ranges
        assert best == pytest.approx(max(measure(Term(at, *ends)) for ends in ranges))
        assert best == pytest.approx(measure(Term(at, low, high)))


@pytest.mark.parametrize("seed", range(8))
def test_a_tree_is_the_recursive_twins(seed):
    sample, features, random = random_sample(seed, 400)
    codes, weights = np.stack([feature.codes for feature in features]), sample.weights
    hits, bag = weights * random.random(400) * sample.due, random.random(400) < 0.6
    offers = random.integers(len(features), size=(2**forest.DEPTH, 2))
    expected, turns = np.zeros(400), iter(offers)

    def purity(rows):
        return hits[rows].sum() ** 2 / weights[rows].sum()

    def grow(rows, depth):
        own = rows & bag
        if depth < forest.DEPTH and hits[own].any() and own.sum() >= 10:
            sides = [codes[at] <= code for at in next(turns) for code in range(MISSING - 1)]
            sides = [low for low in sides if min((own & low).sum(), (own & ~low).sum()) >= 5]
            if sides:
                low = max(sides, key=lambda low: round(purity(own & low) + purity(own & ~low), 9))
                grow(rows & low, depth + 1)
                return grow(rows & ~low, depth + 1)
        expected[rows & ~bag] = hits[own].sum() / weights[own].sum()
        return None

    grow(np.ones(400, dtype=bool), 0)
    found = forest._tree(forest.Training(codes, hits, weights, 5), (bag, offers))
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("cuts", [1, 2, 5, MISSING - 1])
def test_a_code_counts_the_cuts_reached(cuts):
    values = np.append(np.random.default_rng(cuts).integers(-2, 70, 200), np.nan)
    codes = np.empty(len(values), dtype=np.uint8)
    _encode(values, np.arange(float(cuts)), codes)
    assert codes.tolist() == [*(sum(v >= cut for cut in range(cuts)) for v in values[:-1]), MISSING]


def test_cuts_part_levels_and_not_their_dust():
    values = np.repeat([0, 4e-7, 40, 79.9999999, 80, 80.0000001], [500, 500, 400, 200, 200, 200])
    assert _cuts(Levels(values)).tolist() == [40, 79.9999999]
