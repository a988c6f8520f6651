import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenthen.rules.condition import Variable
from whenthen.table import bins

numbers = st.floats(allow_nan=False, allow_infinity=False)


def sizes(values, cuts):
    return np.bincount(
        np.searchsorted(cuts, values, side="right"), minlength=len(cuts) + 1
    ).tolist()


@given(numbers, numbers)
def test_the_roundest_number_lies_in_its_range(one, other):
    above, most = sorted([one, other])
    assert above < bins.roundest(above, most) <= most or above == most


@pytest.mark.parametrize("count", [2, 3, 7])
@pytest.mark.parametrize("rows", [21, 100, 1001])
def test_distinct_values_fall_into_equal_states(rows, count):
    values = np.random.default_rng(rows).normal(size=rows)
    found = sizes(values, bins.frequency_cuts(np.append(values, [np.nan] * 50), count))
    assert len(found) == count
    assert max(found) - min(found) <= 1


@given(st.lists(st.integers(0, 3) | numbers, min_size=1), st.integers(2, 6))
def test_tied_cuts_merge_and_no_state_is_empty(values, count):
    values = np.array(values, dtype=float)
    found = sizes(values, bins.frequency_cuts(values, count))
    assert min(found) > 0
    assert min(2, len(set(values))) <= len(found) <= count


def test_mostly_zero_values_are_parted_from_the_rest():
    values = np.r_[np.zeros(90), np.arange(1, 11)]
    assert sizes(values, bins.frequency_cuts(values, 3)) == [90, 10]


def test_equal_widths():
    assert bins.width_cuts(np.array([0, np.nan, 0.1, 0.9]), 3) == [0.3, 0.6]
    assert bins.width_cuts(np.ones(4), 3) == []


def test_readable_cuts_are_round_and_near_their_quantiles():
    values = np.random.default_rng(0).uniform(0, 1000, 5000)
    assert bins.readable_cuts(values, np.arange(1, 10) / 10).tolist() == list(range(100, 1000, 100))


def test_values_are_states_only_if_they_are_few():
    def states(cells, least=1):
        found = bins.value_states(Variable("x"), pl.Series(cells), least)
        return found and list(map(str, found))

    assert states([0.0, 1.0, None] * 3) == ["x = 0", "x = 1"]
    assert states(np.arange(20.0)) is None
    assert states([["a", "b"], ["a"], [], None], least=2) == ["x has a"]


@pytest.mark.parametrize("step", [0.1, 1, 10])
@pytest.mark.parametrize("dust", [1e-15, 1e-8, 2e-7])
def test_dust_changes_no_state_and_shows_in_no_cut(step, dust):
    random = np.random.default_rng(0)
    clean = (random.choice([0] * 9 + [8] * 6 + list(range(11)), 4000) * step).round(1)
    dusty = clean + random.choice([0, 1], 4000) * random.uniform(-1, 1, 4000) * dust * 10 * step
    for cut in (
        lambda values: bins.frequency_cuts(values, 4),
        lambda values: bins.width_cuts(values, 5),
        lambda values: bins.readable_cuts(values, np.arange(1, 20) / 20).tolist(),
    ):
        assert sizes(dusty, cut(dusty)) == sizes(clean, cut(clean))
        assert cut(dusty) == [round(number, 2) for number in cut(dusty)]
    assert bins.value_states(Variable("x"), pl.Series([0.0, 0.3, 0.1 + 0.2] * 9), 1) is None


@pytest.mark.parametrize(
    "values",
    [
        np.logspace(-9, 3, 900),
        np.r_[np.logspace(-9, -6, 800), np.full(100, 1013)],
        np.r_[np.arange(899) / 100, 1e12],
        50 + np.arange(900) * 1e-7,
    ],
    ids=["many decades", "a vacuum gauge", "a wild value", "a fine counter"],
)
def test_small_differences_that_are_real_are_cut(values):
    assert sizes(values, bins.frequency_cuts(values, 3)) == [300] * 3
