"""The short list's kernels and its screen, each against a naive twin."""

import math
from collections import Counter

import numpy as np
import pytest

from whenthen.judge import averages
from whenthen.judge.constants import EARNS
from whenthen.miners.shortlist import kernels
from whenthen.miners.shortlist.screen import Spectra


@pytest.mark.parametrize("cuts", [0, 1, 31, 62])
def test_codes_count_the_cuts_at_or_below(cuts):
    random = np.random.default_rng(cuts)
    bounds = np.arange(cuts) - 20.0
    values = np.append(random.integers(-50, 100, 200) / 2, np.nan)
    codes = np.empty(len(values), dtype=np.uint8)
    kernels.code(values, np.append(bounds, np.full(63 - cuts, np.inf)), codes)
    assert codes.tolist() == [*(1 + sum(bounds <= value) for value in values[:-1]), 0]


def information(fires, marks, classes):
    """Rows times the mutual information of two flags, within classes."""
    rows = list(zip(fires.tolist(), marks.tolist(), classes.tolist(), strict=True))
    whens, thens = Counter((f, c) for f, _, c in rows), Counter((m, c) for _, m, c in rows)
    sizes = Counter(classes.tolist())
    return sum(
        n * math.log(n * sizes[c] / whens[f, c] / thens[m, c])
        for (f, m, c), n in Counter(rows).items()
    )


@pytest.mark.parametrize("bands", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_best_range_equals_the_twins(seed, bands):
    random, levels = np.random.default_rng(seed), 7
    codes = random.integers(levels + 1, size=420).astype(np.uint8)
    slots, classes = np.arange(20, 420), random.integers(3, size=400)
    planted = np.isin(codes[slots - 5], [3, 4] if seed % 2 else [6, 7])
    marks = random.random(400) < 0.1 + 0.1 * classes + 0.5 * planted
    others = random.random(400) < 0.8
    left = marks - np.array([marks[classes == each].mean() for each in classes])
    cells, residuals = (
        (2 * classes + marks).astype(np.uint8),
        ((0.7 if seed < 2 else 1) * left).astype(np.float32),
    )

    tried = {}
    for lag, low, high in np.ndindex(8, levels, levels + 1):
        fires = others & (codes[slots - lag] > low) & (codes[slots - lag] <= high)
        band = low > 0 and high < levels
        if left[fires].sum() > 1e-9 and (bands or not band) and high - low < levels:
            variance = sum(
                np.sum(classes == each)
                * fires[classes == each].var()
                * marks[classes == each].var()
                for each in range(3)
            )
            bound = math.log(2) * residuals[fires].sum() ** 2 / variance
            score = min(information(fires, marks, classes), bound)
            tried[score / (EARNS if band else 1)] = (pytest.approx(score, 1e-4), lag, low, high)
    counts = np.arange(401)
    found = kernels.best_range(
        codes,
        slots[others],
        cells[others],
        residuals[others],
        np.bincount(cells, minlength=6),
        np.arange(8),
        np.ones(levels + 1),
        0,
        bands,
        False,
        np.array([1.0, 0, 0]),
        counts * np.log(np.maximum(counts, 1)),
        np.empty((64, 6), dtype=np.int64),
        np.empty(64),
    )
    assert found == tried[max(tried)]


def average(values, span):
    """A plain mean of the first `span` values, and an exponential one from there on."""
    mean = np.nan
    for count, value in enumerate(values[~np.isnan(values)], 1):
        mean = value if count == 1 else mean + (value - mean) / min(count, span)
    return mean


@pytest.mark.parametrize("rows", [1, 2, 90])
def test_moving_averages_equal_the_twin(rows):
    random = np.random.default_rng(rows)
    values = np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)).astype("f4")
    unit, phase, slots = np.arange(rows) // 50, random.integers(3, size=rows), np.arange(rows)
    for span, found in zip((1, 4), averages.moving(values, unit, (1, 4)), strict=True):
        wanted = [average(values[(unit == unit[at]) & (slots <= at)], span) for at in slots]
        np.testing.assert_allclose(found, np.nan_to_num(wanted), atol=1e-5)
    for step in (1, -1):
        alike = [
            (unit == unit[at]) & (phase == phase[at]) & (step * slots < step * at) for at in slots
        ]
        wanted = [average(values[each][::step], 4) for each in alike]
        np.testing.assert_allclose(
            averages.by_phase(values, unit, phase, 4, step), wanted, atol=1e-5
        )


@pytest.mark.parametrize("longest", [0, 9, 70])
def test_the_screen_finds_the_largest_lagged_sum(longest):
    random = np.random.default_rng(longest)
    viewed = random.normal(size=(3, 2, 900)).astype(np.float32)
    searched = np.arange(900) // 300 != 1
    residuals = (random.normal(size=(2, 900)) * searched).astype(np.float32)
    favour = random.random((2, longest + 1)).astype(np.float32)
    peaks = Spectra(viewed, searched, longest).peaks(residuals, favour)
    for row, source, view in np.ndindex(peaks.height.shape):
        series, left = viewed[source, view], residuals[row] / np.linalg.norm(residuals[row])
        sums = np.abs([left[lag:] @ series[: 900 - lag] for lag in range(longest + 1)])
        assert peaks.lag[row, source, view] == (sums * favour[row]).argmax()
        assert peaks.height[row, source, view] == pytest.approx(
            (sums * favour[row]).max(), abs=1e-4
        )
        assert peaks.at_once[row, source, view] == pytest.approx(sums[0], abs=1e-4)
