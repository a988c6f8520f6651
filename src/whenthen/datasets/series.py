"""The parts from which logs are simulated."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whenthen.arrays import Flags, Floats
from whenthen.rules.ruleset import RuleSet


class Simulation(NamedTuple):
    """A simulated log, and the rules that were planted in it."""

    data: pl.DataFrame
    planted: RuleSet


def clock(start: str, rows: int, step_seconds: int) -> pl.Series:
    """Evenly spaced times."""
    steps = np.arange(rows) * np.timedelta64(step_seconds, "s")
    return pl.Series("time", np.datetime64(start, "us") + steps)


def smooth(values: NDArray[Any], memory: float) -> Floats:
    """An exponential moving average that keeps `memory` of its last value."""
    return (
        pl.Series(values, dtype=pl.Float64)
        .ewm_mean(alpha=1 - memory, adjust=False)
        .to_numpy(writable=True)
    )


def wander(random: np.random.Generator, rows: int, memory: float) -> Floats:
    """A stationary autoregression of unit variance, with lag-one correlation `memory`."""
    shocks = random.standard_normal(rows)
    shocks[1:] *= np.sqrt((1 + memory) / (1 - memory))
    return smooth(shocks, memory)


def switch(random: np.random.Generator, rows: int, on: float, off: float) -> Flags:
    """An on/off series whose spells have these mean lengths."""
    spells = random.geometric([1 / off, 1 / on], (10 + int(3 * rows / (on + off)), 2)).ravel()
    return np.asarray(np.searchsorted(np.cumsum(spells), np.arange(rows), side="right") % 2 == 1)


def delayed(values: NDArray[Any], lag: int) -> NDArray[Any]:
    """The values `lag` rows later, after zeros."""
    return np.append(np.zeros(lag, dtype=values.dtype), values)[: len(values)]


def follows(random: np.random.Generator, cause: Flags, lag: int, chance: float) -> Flags:
    """True `lag` rows after the cause, with that chance."""
    return np.asarray(delayed(cause, lag) & (random.random(len(cause)) < chance))


def soon_after(
    random: np.random.Generator, cause: Flags, nearest: int, farthest: int, chance: float
) -> Flags:
    """True once, from `nearest` to `farthest` rows after each cause, with that chance."""
    causes = np.flatnonzero(follows(random, cause, 0, chance))
    due = causes + random.integers(nearest, farthest + 1, len(causes))
    return np.isin(np.arange(len(cause)), due)
