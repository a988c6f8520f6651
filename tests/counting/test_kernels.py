"""Each kernel against plain Booleans or the twin, at the edges of words."""

import naive
import numpy as np
import pytest
from naive import episodes
from random_logs import TIMINGS, random_times

from whenthen.counting import bits
from whenthen.counting.bits import Pairing
from whenthen.counting.extremes import Extremes
from whenthen.counting.index import RangeIndex, RuleBatch, cuts_of
from whenthen.counting.ranges import SCOPE, THEN, WHEN
from whenthen.rules.durations import SECOND
from whenthen.table.axis import TimeAxis
from whenthen.tasks import Runner

SIZES = [1, 2, 63, 64, 65, 128, 129, 400]
LAGS = [0, 1, 63, 64, 65, 130]


def axis_of(times):
    return TimeAxis("clock", np.array(times), naive.step(times), "time", np.array(times) * SECOND)


def random_values(random, rows):
    """Vectors that are all distinct, much tied, constant, mostly zero and empty."""
    values = np.stack(
        [
            random.normal(size=rows),
            random.integers(-2, 3, rows),
            np.ones(rows),
            random.exponential(size=rows) * (random.random(rows) < 0.2),
            np.full(rows, np.nan),
        ]
    )
    return np.where(random.random(values.shape) < 0.15, np.nan, values)


@pytest.mark.parametrize("rows", [0, *SIZES])
@pytest.mark.parametrize("density", [0.5, 1])
def test_packed_bits_are_counted(rows, density):
    mask = np.random.default_rng(rows).random((3, rows)) < density
    assert bits.count(bits.pack(mask)).tolist() == mask.sum(axis=1).tolist()


@pytest.mark.parametrize("rows", [*SIZES, 2200])
def test_ranges_are_packed_as_their_comparisons(rows):
    lows, highs = np.array([-np.inf, -1, 0, 1]), np.array([np.inf, 1, 0, -1.0])
    for values in random_values(np.random.default_rng(rows), rows):
        inside = (lows[:, None] <= values) & (values <= highs[:, None])
        assert np.array_equal(bits.pack_ranges(values, lows, highs), bits.pack(inside))


@pytest.mark.parametrize("rows", [0, *SIZES, 1000])
def test_gathered_runs_lie_end_to_end(rows):
    random = np.random.default_rng(rows)
    mask = np.stack([random.random(rows) < 0.5, np.ones(rows, dtype=bool)])
    for _ in range(30):
        starts, ends = np.sort(random.integers(rows + 1, size=(2, 4)), axis=0)
        expected = np.hstack([mask[:, a:b] for a, b in zip(starts, ends, strict=True)])
        gathered = bits.gather(bits.pack(mask), starts.copy(), ends - starts)
        assert np.array_equal(gathered, bits.pack(expected))


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("timing", TIMINGS)
def test_a_pairing_lists_the_twins_pairs(rows, timing):
    times = random_times(np.random.default_rng(rows), rows, timing)
    for lag in LAGS:
        pairing, expected = (
            Pairing.of(axis_of(times), lag),
            naive.pairs_of(naive.Log(times, {}), lag),
        )
        runs = zip(pairing.rows, pairing.partners, pairing.lengths, strict=True)
        assert [(a + at, b + at) for a, b, length in runs for at in range(length)] == expected
        assert pairing.row_of(np.arange(pairing.pairs)).tolist() == [row for row, _ in expected]
        assert pairing.sharing == np.bincount([b for _, b in expected] or [0]).max()


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("timing", TIMINGS)
def test_the_range_index_counts_as_the_twin_does(rows, timing):
    random = np.random.default_rng([rows, len(timing)])
    values, times = random_values(random, rows), random_times(random, rows, timing)
    cells = [[None if np.isnan(v) else v for v in vector.tolist()] for vector in values]
    log = naive.Log(times, dict(enumerate(cells)))
    # Bounds on the values themselves, between them, beyond them and open.
    bounds = np.r_[random.choice(np.nan_to_num(values).ravel(), 9), 0.3, 99, [-np.inf, np.inf] * 3]
    for lag in LAGS:
        cuts = random.permutation(cuts_of(bounds, bounds))[: random.choice([0, 20, 99])]
        index = RangeIndex(list(values), Runner(), dict.fromkeys(range(5), cuts))
        lows, highs = np.sort(random.choice(bounds, (2, 8, 4)), axis=0)
        sides = np.array([WHEN, WHEN, THEN, THEN]) * (random.random((8, 4)) < [1, 0.5, 1, 0.5])
        vectors = random.choice(5, (8, 4), p=[0.35, 0.3, 0.1, 0.2, 0.05])
        windows = np.sort(random.integers(rows + 1, size=(8, 2, 2)))
        windows[:2, 0] = 0, rows
        found = index.tally(
            Pairing.of(axis_of(times), lag),
            RuleBatch(vectors, lows, highs, sides),
            windows,
            episodes=True,
        )
        every_pair = naive.pairs_of(log, lag)
        for rule, window in np.ndindex(8, 2):
            slots = list(zip(vectors[rule], lows[rule], highs[rule], sides[rule], strict=True))
            when, then = (
                [{"column": v, "ge": low, "le": high} for v, low, high, own in slots if own == side]
                for side in (WHEN, THEN)
            )
            pairs = [pair for pair in every_pair if pair[0] in range(*windows[rule, window])]
            expected = [*naive.counts(log, when, then, pairs), episodes(log, when, then, pairs)]
            assert found[rule, window].tolist() == expected


@pytest.mark.parametrize("size", [1e-310, 1e-9, 1, 1e9, 1e300])
@pytest.mark.parametrize("shift", [0, 1e15])
def test_values_that_share_a_code_are_told_apart(size, shift):
    """Neighbouring floats, far outliers and the ends of the floats' range, over several blocks."""
    random, rows = np.random.default_rng(0), 4500
    values = shift + size * (np.arange(rows) // 20 + random.standard_cauchy(rows) / 9).round(1)
    values[::3] = np.nextafter(values[::3], np.inf)
    values[random.integers(rows, size=9) // 99 * 99 + 5] = np.nan
    values[:2] = np.finfo(float).min, np.finfo(float).max
    lows, highs = np.sort(
        random.choice(np.r_[values[:2], values[::99], -np.inf, np.inf], (2, 60, 1)), axis=0
    )
    batch = RuleBatch(np.zeros((60, 1), dtype=int), lows, highs, np.full((60, 1), THEN))
    for cuts in ({}, batch.common_cuts()):
        counts = RangeIndex([values], Runner(), cuts).tally(
            Pairing.of(TimeAxis.of_rows(rows), 0), batch, np.tile([0, rows], (60, 1, 1))
        )
        assert counts[:, 0, 4].tolist() == ((lows <= values) & (values <= highs)).sum(1).tolist()


@pytest.mark.parametrize(("start", "end", "rows"), [(3, 5, 30), (8, 1, 40), (4, 4, 10)])
def test_a_scope_may_wrap_around(start, end, rows):
    index = RangeIndex([np.arange(100.0) % 10], Runner())
    batch = RuleBatch(*(np.array([[value]]) for value in (0, float(start), float(end), SCOPE)))
    counts = index.tally(Pairing.of(TimeAxis.of_rows(100), 0), batch, np.array([[[0, 100]]]))
    assert counts[0, 0, 0] == rows


@pytest.mark.parametrize("rows", [*SIZES, 1500])
def test_extremes_are_those_of_the_window(rows):
    random = np.random.default_rng(rows)
    values = random_values(random, rows)
    vectors, windows = (
        random.integers(5, size=200),
        np.sort(random.integers(rows + 1, size=(200, 2))),
    )
    inside = [values[vector, a:b] for vector, (a, b) in zip(vectors, windows, strict=True)]
    expected = [[np.nanmin(v, initial=np.inf), np.nanmax(v, initial=-np.inf)] for v in inside]
    assert Extremes(values, Runner())(vectors, windows).tolist() == expected
