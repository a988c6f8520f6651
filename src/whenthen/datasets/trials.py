"""Plain simulated logs for trials, each with one rule planted."""

import numpy as np
import polars as pl

from whenthen.arrays import Flags, Floats
from whenthen.datasets.series import Simulation, clock, delayed, follows, soon_after, wander
from whenthen.errors import unknown
from whenthen.rules.ruleset import RuleSet

PLANTED_KINDS = ("two delays", "held", "total", "spread", "difference", "event")
STEP = 900
HOUR_ROWS = 12
"""`planted_kind` logs every five minutes."""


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


def planted_kind(kind: str, rows: int = 8000, columns: int = 6, *, seed: int = 0) -> Simulation:
    """Simulated autoregressions every five minutes, and a rule about `y` that no plain level says.

    Its WHEN is two conditions at different delays, a level held for an hour, a 4-hour total, a
    spread, or outlet minus inlet; or it is an event that `y` follows 1 to 3 hours later. Its
    confidence is 0.9. `y` is a flag for events and for odd seeds, and otherwise a level.
    """
    if kind not in PLANTED_KINDS:
        raise unknown("kind", kind, PLANTED_KINDS)
    random = np.random.default_rng(seed)
    inputs, cause, when = _cause(kind, random, rows)
    for at in range(columns - 1 - len(inputs)):
        inputs[f"x{at}"] = wander(random, rows, random.uniform(0.5, 0.95)).round(3)
    if kind == "event":
        delay = "1h..3h"
        effect = soon_after(random, cause, HOUR_ROWS, 3 * HOUR_ROWS, 0.9)
        effect |= random.random(rows) < 0.001
    else:
        delay = str(lag := random.integers(1, 13))
        effect = follows(random, cause, int(lag), 0.9) | (random.random(rows) < 0.02)
    if kind == "event" or seed % 2:
        y, then = effect.astype(np.float64), "y = 1"
    else:
        usual, raised = wander(random, rows, 0.8), 2 + random.exponential(0.5, rows)
        y, then = np.where(effect, raised, usual).round(3), "y >= 2"
    data = pl.DataFrame({"time": clock("2026-01-01", rows, 300), **inputs, "y": y})
    return Simulation(data, RuleSet.of(f"{when} => {then} after {delay}", step_seconds=300))


def _cause(
    kind: str, random: np.random.Generator, rows: int
) -> tuple[dict[str, Floats], Flags, str]:
    """The columns that a rule of this kind reads, where its WHEN holds, and that WHEN as text."""
    a, b = (wander(random, rows, random.uniform(0.6, 0.85)).round(3) for _ in range(2))
    match kind:
        case "two delays":
            back = int(random.integers(6, 19))
            cause = (a > 0.5) & delayed(b < -0.5, back)
            return {"a": a, "b": b}, cause, f"a > 0.5 and b < -0.5 as of {5 * back}min ago"
        case "event":
            door = random.random(rows) < 0.008
            return {"door": door.astype(np.float64)}, door, "door = 1"
        case "held":
            inputs, when = {"a": a}, "a > {} for 1h"
            figure = pl.Series(a).rolling_min(HOUR_ROWS)
        case "total":
            rain = (random.exponential(1, rows) * (random.random(rows) < 0.2)).round(3)
            inputs, when = {"rain": rain}, "rain total over 4h > {}"
            figure = pl.Series(rain).rolling_sum(4 * HOUR_ROWS, min_samples=2 * HOUR_ROWS)
        case "spread":
            shake = (random.normal(0, np.exp(0.3 * wander(random, rows, 0.97)))).round(3)
            inputs, when = {"shake": shake}, "shake spread over 1h > {}"
            figure = pl.Series(shake).rolling_std(HOUR_ROWS, min_samples=HOUR_ROWS // 2)
        case _:
            inlet = (60 + 8 * wander(random, rows, 0.95)).round(3)
            outlet = (inlet + 10 + 1.5 * a).round(3)
            inputs, when = {"inlet": inlet, "outlet": outlet}, "outlet minus inlet > {}"
            figure = pl.Series(outlet - inlet)
    values = figure.to_numpy()
    bound = np.nanquantile(values, random.uniform(0.85, 0.92)).round(1)
    return inputs, values > bound, when.format(bound + 0)
