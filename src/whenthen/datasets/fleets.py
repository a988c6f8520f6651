"""Simulated fleets: hourly logs of many units on one clock, told apart by the column `unit`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from whenthen.datasets.series import Simulation, clock, delayed, follows, soon_after, wander
from whenthen.rules.ruleset import RuleSet

HOUR, YEAR_ROWS = 3600, 8760
ERRORS = ("E1", "E2", "E3", "E4", "E5")


def failing_fleet(units: int = 30, rows: int = YEAR_ROWS, *, seed: int = 0) -> Simulation:
    """Simulated machines that fail about twice a year, each time a day after the error E3.

    Nine in ten of those errors lead to a failure. Four other errors, as rare, and two sensors mean
    nothing. Some machines never fail.
    """
    random = np.random.default_rng(seed)

    def machine() -> dict[str, Any]:
        raised = random.random((len(ERRORS), rows)) < 2.2 / YEAR_ROWS
        error = np.select(list(raised), ERRORS, "none")
        return {
            "volt": (170 + 15 * wander(random, rows, 0.5)).round(1),
            "vibration": (40 + 5 * wander(random, rows, 0.9)).round(1),
            "error": error,
            "failure": follows(random, error == "E3", 24, 0.9).astype(np.int64),
        }

    return _fleet(machine, units, rows, "error = E3 => failure = 1 after 24")


def event_fleet(units: int = 100, rows: int = YEAR_ROWS, *, seed: int = 0) -> Simulation:
    """A simulated event log (time, unit, event) over `rows` hours, with errors that come together.

    Nine in ten times, the error E3 is followed by a failure 12 to 24 hours later.
    """
    random = np.random.default_rng(seed)

    def machine() -> dict[str, Any]:
        upset = random.random(rows) < 20 / YEAR_ROWS
        raised = {name: follows(random, upset, 0, 0.3) for name in ERRORS}
        return raised | {"failure": soon_after(random, raised["E3"], 12, 24, 0.9)}

    flags, planted = _fleet(machine, units, rows, "event has E3 => event has failure after 12..24")
    events = flags.unpivot(index=["time", "unit"], variable_name="event").filter("value")
    return Simulation(events.drop("value").sort("time", maintain_order=True), planted)


def faint_fleet(units: int = 40, rows: int = 500, *, seed: int = 0) -> Simulation:
    """Simulated units that share a rule too faint to show in any one of them.

    A trip has a chance of 5% on any row, and of 10% three hours after a high load.
    """
    random = np.random.default_rng(seed)

    def machine() -> dict[str, Any]:
        log = {name: wander(random, rows, 0.7).round(3) for name in ("load", "x0", "x1")}
        chance = np.where(delayed(log["load"] >= 0.8, 3), 0.1, 0.05)
        return log | {"trip": (random.random(rows) < chance).astype(np.int64)}

    return _fleet(machine, units, rows, "load >= 0.8 => trip = 1 after 3")


def weather_fleet(units: int = 20, rows: int = 1000, *, seed: int = 0) -> Simulation:
    """Simulated units with no rule, whose four columns each follow a weather of their own.

    The weathers have nothing to do with each other, but all units feel them, so an accident in one
    unit is repeated in the rest. Each unit also has levels of its own.
    """
    random = np.random.default_rng(seed)
    weathers = [wander(random, rows, random.uniform(0.7, 0.97)) for _ in range(4)]

    def site() -> dict[str, Any]:
        level = random.normal(0, 0.5)
        return {
            f"x{at}": (level + weather + 0.3 * wander(random, rows, 0.7)).round(3)
            for at, weather in enumerate(weathers)
        }

    return _fleet(site, units, rows)


def _fleet(
    columns: Callable[[], dict[str, Any]], units: int, rows: int, *planted: str
) -> Simulation:
    time = clock("2026-01-01", rows, HOUR)
    logs = [
        pl.DataFrame({"time": time, **columns()}).insert_column(1, pl.lit(f"u{at}").alias("unit"))
        for at in range(1, units + 1)
    ]
    return Simulation(pl.concat(logs), RuleSet.of(planted, step_seconds=HOUR))
