import numpy as np
import pytest

from whenthen.datasets.series import wander
from whenthen.judge import chance


def centred(random, memory, rows=1280):
    values = wander(random, rows, memory)
    return values - values.mean()


def test_association_is_the_sum_against_its_spread_over_all_shifts():
    random = np.random.default_rng(0)
    left, right = centred(random, 0.9), centred(random, 0.9)
    shifts = np.array([left @ np.roll(right, shift) for shift in range(len(left))])
    assert chance.association(left, right).z == pytest.approx(shifts[0] / shifts.std(), rel=1e-3)


def test_residuals_are_those_of_least_squares():
    random = np.random.default_rng(1)
    series, blocks, time = random.normal(size=(5, 90)), np.repeat([1, 3, 7], 30), np.arange(90)
    lines = [(blocks == block) * shape for block in (1, 3, 7) for shape in (1.0, time)]
    design = np.column_stack([*series[2:], *lines])
    expected = series[:2].T - design @ np.linalg.lstsq(design, series[:2].T)[0]
    assert chance.residuals(series, [], blocks) == pytest.approx(expected.T, abs=1e-5)


def test_residuals_lose_their_groups_means(monkeypatch):
    monkeypatch.setattr(chance, "PASSES", 50)
    random = np.random.default_rng(1)
    series, phase, time = random.normal(size=(3, 90)), np.arange(90) % 7 * 2, np.arange(90)
    design = np.column_stack([series[2], time, *(phase == each for each in set(phase))])
    expected = series[:2].T - design @ np.linalg.lstsq(design, series[:2].T)[0]
    assert chance.residuals(series, [phase], 0 * time) == pytest.approx(expected.T, abs=1e-5)


@pytest.mark.parametrize("memory", [0, 0.9, 0.97])
def test_unrelated_series_pass_no_more_often_than_the_risk(memory):
    random = np.random.default_rng(2)
    found = [
        chance.p_value(centred(random, memory), centred(random, memory), 0) for _ in range(400)
    ]
    assert 0.01 <= np.mean(np.array(found) <= 0.05) <= 0.07


def test_one_shared_burst_is_weak_evidence_and_many_coincidences_are_strong():
    burst, spikes = np.zeros((2, 2400))
    burst[1000:1050], spikes[::150] = 1, 1
    assert chance.p_value(*[burst - burst.mean()] * 2, 0) > 0.05
    assert chance.p_value(*[spikes - spikes.mean()] * 2, 0) < 1e-9


def test_risk_is_shared_by_weight_and_passed_on():
    weights = np.array([2.0, 1, 1])
    assert chance.passing(np.array([0.02, 0.02, 0.2]), weights, 0.05).tolist() == [1, 1, 0]
    assert not chance.passing(np.array([0.03, 0.02, 0.2]), weights, 0.05).any()


def test_an_interval_is_as_wide_as_the_episodes_make_it():
    hits = np.repeat([1.0, 1, 1, 0], 100)
    apart = chance.confidence_interval(hits, np.arange(400))
    together = chance.confidence_interval(hits, np.arange(400) // 100)
    assert apart == pytest.approx((0.705, 0.790), abs=0.002)
    assert together == pytest.approx((0.301, 0.954), abs=0.002)
