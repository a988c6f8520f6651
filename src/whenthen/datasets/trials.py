"""Plain simulated logs for trials: one rule planted, or none at all."""

import numpy as np
import polars as pl

from whenthen.arrays import Floats
from whenthen.datasets.series import Simulation, clock, follows, switch, wander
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
)
STEP, DAY_ROWS = 900, 96


def unrelated(kind: str, rows: int = 3000, columns: int = 4, *, seed: int = 0) -> Simulation:
    """Simulated series of one kind that have nothing to do with each other, every 15 minutes."""
    if kind not in UNRELATED_KINDS:
        raise unknown("kind", kind, UNRELATED_KINDS)
    random = np.random.default_rng(seed)
    log = {f"x{at}": _series(kind, random, rows) for at in range(columns)}
    data = pl.DataFrame({"time": clock("2026-01-01", rows, STEP), **log}, nan_to_null=True)
    return Simulation(data, RuleSet.of([], step_seconds=STEP))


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
    lost = switch(random, rows, 20, 180) | (random.random(rows) < 1 / 9)
    return np.where(lost, np.nan, noise)


def planted_lag(
    rows: int = 20_000, columns: int = 20, *, last: float = 1.0, memory: float = 0.9, seed: int = 0
) -> Simulation:
    """Simulated autoregressions, where two columns together raise `y` up to 50 steps later.

    The rule's confidence is 0.8, against a base rate near 0.2. It holds in the `last` share of
    the log.
    """
    random = np.random.default_rng(seed)
    names = [*(f"x{at}" for at in range(columns - 1)), "y"]
    log = {name: wander(random, rows, memory).round(3) for name in names}
    one, other = random.choice(names[:-1], 2, replace=False)
    above, below = random.uniform(0.2, 0.7, 2).round(2) * [1, -1]
    lag, first, time = (
        int(random.integers(1, 51)),
        int(rows * (1 - last)),
        clock("2026-01-01", rows, STEP),
    )
    cause = (log[one] >= above) & (log[other] < below) & (np.arange(rows) >= first)
    raised = follows(random, cause, lag, 0.77)
    log["y"][raised] = (1.13 + random.exponential(0.5, raised.sum())).round(3)
    rule = f"{one} >= {above} and {other} < {below} => y >= 1.13 after {lag}"
    rule += f" since {time[first].isoformat()}" if first else ""
    return Simulation(pl.DataFrame({"time": time, **log}), RuleSet.of(rule, step_seconds=STEP))


def planted_segment(
    rows: int = 20_000, columns: int = 5, *, share: float = 0.15, memory: float = 0.8, seed: int = 0
) -> Simulation:
    """Simulated autoregressions, where a range of one column sets another's during one period."""
    random = np.random.default_rng(seed)
    log = {f"x{at}": wander(random, rows, memory).round(3) for at in range(columns)}
    cause, effect = random.choice(list(log), 2, replace=False)
    low, band = random.uniform(-1, 0.5, 2).round(1)
    first, time = int(random.integers(1 + int(rows * (1 - share)))), clock("2026-01-01", rows, 60)
    last = first + int(rows * share) - 1
    during = (np.arange(rows) >= first) & (np.arange(rows) <= last)
    moved = follows(random, during & (log[cause] >= low) & (log[cause] <= low + 0.8), 0, 0.9)
    log[effect][moved] = random.uniform(band, band + 0.5, moved.sum()).round(3)
    rule = (
        f"{cause} in [{low}, {low + 0.8:.1f}] => {effect} in [{band}, {band + 0.5:.1f}] "
        f"during {time[first].isoformat()} to {time[last].isoformat()}"
    )
    return Simulation(pl.DataFrame({"time": time, **log}), RuleSet.of(rule, step_seconds=60))
