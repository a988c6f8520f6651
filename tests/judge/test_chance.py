"""The test against chance, and the parts of the baseline that it rests on."""

import numpy as np
import pytest

from whenthen.datasets.series import wander
from whenthen.judge import chance, freshness
from whenthen.judge.baseline import Regression

ROWS = 1500
TIMES = np.arange(ROWS)


def z_score(left, right, instants=TIMES):
    return chance.z_score(*((x - x.mean()).astype(np.float32) for x in (left, right)), instants)


NULLS = {
    "slow": lambda random: (wander(random, ROWS, 0.95), wander(random, ROWS, 0.95)),
    "rare": lambda random: random.random((2, ROWS)) < 0.01,
    "heavy": lambda random: random.standard_t(2, (2, ROWS)),
    "lively at once": lambda random: (
        random.normal(size=(2, ROWS)) * np.exp(wander(random, ROWS, 0.99))
    ),
}


@pytest.mark.parametrize("kind", NULLS)
def test_unrelated_series_keep_the_risk(kind):
    random = np.random.default_rng(0)
    p_values = np.array([chance.p_value(z_score(*NULLS[kind](random))) for _ in range(400)])
    assert np.mean(p_values <= 0.05) <= 0.075
    assert np.mean(p_values <= 0.005) <= 0.0125


def test_white_noise_gets_the_plain_z_score():
    left, noise = np.random.default_rng(0).normal(size=(2, ROWS))
    right = 0.1 * left + noise
    assert z_score(left, right) == pytest.approx(np.corrcoef(left, right)[0, 1] * ROWS**0.5, 0.2)


def test_copies_at_the_same_times_add_no_evidence():
    left, noise = np.random.default_rng(0).normal(size=(2, ROWS))
    right = 0.1 * left + noise
    copies = z_score(np.tile(left, 9), np.tile(right, 9), np.tile(TIMES, 9))
    assert copies == pytest.approx(z_score(left, right), 0.1)


def test_a_few_exact_coincidences_count_for_more_than_tosses_of_a_coin():
    events = np.isin(TIMES, [100, 400, 650, 900, 1300])
    assert chance.p_value(z_score(events, events)) < 2**-5 / 100


@pytest.mark.parametrize(
    ("p_values", "each", "passed"),
    [
        ([0.027, 0.029, 0.049], 1, [True, True, True]),
        ([0.028, 0.014, 0.0095], 1, [False, False, False]),
        ([0.5, 0.013, 0.013], 1, [False, True, False]),
        ([0.016, 0.5, 0.013, 0.5], 2, [True, False, False, False]),
    ],
)
def test_holms_steps_share_the_risk_by_rank(p_values, each, passed):
    assert chance.passing(np.array(p_values), each).tolist() == passed


def test_an_episode_that_hits_or_misses_whole_is_one_trial():
    random, episodes = np.random.default_rng(0), np.arange(3000) // 10
    assert chance.effective_share(
        (random.random(300) < 0.5).repeat(10) * 1.0, episodes
    ) == pytest.approx(0.1, 0.05)
    assert chance.effective_share((random.random(3000) < 0.5) * 1.0, episodes) > 0.8
    assert chance.confidence_interval(0.5, 100) == pytest.approx([0.4038, 0.5962], abs=1e-4)


def test_a_regression_equals_least_squares_though_a_term_repeats():
    terms, series = np.split(np.random.default_rng(0).normal(size=(7, 300)), [5])
    wanted = np.linalg.lstsq(terms.T, series.T)[0].T @ terms
    found = Regression(terms[[0, 0, 1, 2, 3, 4]].astype(np.float32)).fitted(
        series.astype(np.float32)
    )
    np.testing.assert_allclose(found, wanted, atol=1e-3)


def test_held_and_interpolated_values_are_stale_but_states_and_fine_steps_are_not():
    random = np.random.default_rng(0)
    readings, between = wander(random, ROWS // 10, 0.5), TIMES % 10 != 0
    assert (freshness.stale(readings.repeat(10)) == between)[10:].all()
    assert (freshness.stale((readings > 0).repeat(10) * 1.0) == between)[100:].all()
    lines = np.interp(TIMES, TIMES[::10], readings).round(4)
    assert freshness.stale(lines)[TIMES % 10 != 1].mean() > 0.98
    assert freshness.stale(lines)[TIMES % 10 == 1].mean() < 0.02
    assert not freshness.stale(wander(random, ROWS, 0.9).clip(0).round(6)).any()
    assert not freshness.stale(wander(random, ROWS, 0.999).round(1)).any()
