"""The test of an alarm against chance holds its level, also where simpler ones would not."""

from dataclasses import replace

import numpy as np
import pytest

from whenthen.datasets.series import wander
from whenthen.judge import rotation
from whenthen.judge.events import Events, Horizon
from whenthen.table.axis import TimeAxis

ROWS, RUNS = 1200, 200
ALWAYS = np.ones(ROWS, dtype=bool)


def events_of(holds, *, listed=False, units=1):
    """With several `units`, each is an equal part of the rows, on one and the same clock."""
    unit, within = np.divmod(np.arange(len(holds)), len(holds) // units)
    axis = TimeAxis("clock", within + unit * 10**6, 1, "time", within)
    events = Events.of(axis, holds * 1.0, Horizon(1, 8, 8), listed=listed)
    return replace(events, unit=unit)


def spells(random):
    comes = random.random(ROWS) < 0.02 * np.exp(wander(random, ROWS, 0.99))
    return events_of(comes, listed=True), wander(random, ROWS, 0.98) > 0.5


def drift(random):
    comes = random.random(ROWS) < 0.02 * np.exp(wander(random, ROWS, 0.999))
    return events_of(comes, listed=True), wander(random, ROWS, 0.999) > 0


def lull(random):
    """The alarm knows only that an event needs a quiet time before it."""
    holds = random.random(ROWS) < 0.1
    return events_of(holds), np.convolve(holds, np.ones(8))[:ROWS] == 0


def weather(random):
    """Ten units that repeat each other."""
    comes, on = random.random(ROWS // 10) < 0.05, wander(random, ROWS // 10, 0.8) > 0.5
    return events_of(np.tile(comes, 10), listed=True, units=10), np.tile(on, 10)


@pytest.mark.parametrize("noise", [spells, drift, lull, weather])
def test_noise_seldom_beats_chance(noise):
    random = np.random.default_rng(0)
    found = [rotation.p_value(*noise(random), ALWAYS) for _ in range(RUNS)]
    assert np.mean(np.array(found) <= rotation.LEVEL) <= 0.05


def test_a_few_events_well_foreseen_beat_chance():
    comes = np.isin(np.arange(ROWS), [200, 530, 900])
    on = np.roll(comes, -3) | np.roll(comes, -4)
    assert rotation.p_value(events_of(comes), on, ALWAYS) < 0.001
    assert rotation.p_value(events_of(comes), ALWAYS, ALWAYS) == 1


def test_alarms_are_compared_by_stretches():
    events = events_of(np.arange(ROWS) % 40 == 39)
    blind = events.due & (np.arange(ROWS) > 30)
    once = events.due & (np.arange(ROWS) > 100)
    assert rotation.compare(events, events.due, ALWAYS) == "better"
    assert rotation.compare(events, blind, once) == "not clearly better"
    assert rotation.compare(events, once, once) == "no better"
