"""Simulated series that have nothing to do with each other: any rule between them is false."""

import numpy as np
import polars as pl

from whenthen.arrays import Floats
from whenthen.datasets.series import Simulation, clock, switch, wander
from whenthen.errors import unknown
from whenthen.rules.ruleset import RuleSet

UNRELATED_KINDS = (
    "slow drift",
    "random walks",
    "cycles",
    "trends",
    "level shifts",
    "heavy tails",
    "switches",
    "missing",
    "forward-filled",
    "interpolated",
    "freezing logger",
    "slow tags",
)
STEP, DAY_ROWS = 900, 96


def unrelated(kind: str, rows: int = 3000, columns: int = 4, *, seed: int = 0) -> Simulation:
    """Simulated series of one kind that have nothing to do with each other, every 15 minutes.

    In the last four kinds, only the logging ties them: all are read on one slower clock and
    filled in, or freeze together, or ("slow tags") come as a long table of time, tag and value
    in which all tags but the first are read on one slower clock.
    """
    if kind not in UNRELATED_KINDS:
        raise unknown("kind", kind, UNRELATED_KINDS)
    random = np.random.default_rng(seed)
    log = {f"x{at}": _series(kind, random, rows) for at in range(columns)}
    data = pl.DataFrame({"time": clock("2026-01-01", rows, STEP), **log}, nan_to_null=True)
    return Simulation(_logged(kind, random, data), RuleSet.of([], step_seconds=STEP))


def _logged(kind: str, random: np.random.Generator, data: pl.DataFrame) -> pl.DataFrame:
    """The series as a logger of that kind would save them."""
    row, series = np.arange(len(data)), pl.exclude("time")
    read = pl.Series(row % random.integers(3, 13) == 0)
    match kind:
        case "forward-filled":
            return data.with_columns(pl.when(read).then(series).forward_fill())
        case "interpolated":
            return data.with_columns(pl.when(read).then(series).interpolate().forward_fill())
        case "freezing logger":
            frozen = switch(random, len(data), random.uniform(8, 40), random.uniform(60, 200))
            return data.with_columns(pl.when(pl.Series(~frozen)).then(series).forward_fill())
        case "slow tags":
            slow = data.with_columns(pl.when(read).then(pl.exclude("time", "x0")))
            long = slow.unpivot(index="time", variable_name="tag").drop_nulls()
            return long.sort("time", maintain_order=True)
    return data


def _series(kind: str, random: np.random.Generator, rows: int) -> Floats:
    noise, row = wander(random, rows, random.uniform(0.5, 0.95)), np.arange(rows)
    match kind:
        case "slow drift":
            return wander(random, rows, random.uniform(0.98, 0.998))
        case "random walks":
            return np.cumsum(random.standard_normal(rows))
        case "cycles":
            angle = 2 * np.pi * (row / DAY_ROWS + random.random())
            return np.asarray(
                random.uniform(1, 4) * (np.sin(angle) + 0.4 * np.sin(2 * angle)) + noise
            )
        case "trends":
            rise = random.choice([-1, 1]) * random.uniform(2, 10)
            return np.asarray(rise * (row / rows) ** random.uniform(0.5, 2) + noise)
        case "level shifts":
            levels = random.normal(0, 3, 6)
            return levels[np.searchsorted(np.sort(random.integers(rows, size=5)), row)] + noise
        case "heavy tails":
            return np.convolve(random.standard_t(2, rows), 0.8 ** np.arange(40))[:rows]
        case "switches":
            return switch(random, rows, *random.uniform(5, 80, 2)).astype(np.float64)
        case "missing":
            lost = switch(random, rows, 20, 180) | (random.random(rows) < 1 / 9)
            return np.where(lost, np.nan, noise)
    return noise
