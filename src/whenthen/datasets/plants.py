"""Simulated logs that look like real plants'."""

import numpy as np
import polars as pl

from whenthen.datasets.series import Simulation, clock, follows, smooth, switch, wander
from whenthen.rules.ruleset import RuleSet

FURNACE = {
    "wind_volume": (3450, 110),
    "wind_temperature": (1180, 22),
    "wind_pressure": (342, 17),
    "oxygen_enrichment": (4700, 650),
    "top_temperature": (115, 30),
    "normal_velocity": (195, 11),
    "actual_velocity": (225, 11),
    "permeability_index": (25.5, 2.6),
    "bosh_gas_volume": (4450, 110),
    "combustion_temperature": (2250, 110),
    "permeability_coefficient": (6.5, 1.1),
}


def greenhouse(rows: int = 8640, *, seed: int = 0) -> Simulation:
    """A simulated greenhouse, logged every five minutes.

    Five rules are planted. Irrigation raises the humidity, which starts the fan: a chain. The
    boiler's rule needs an hour of heating, and the CO2's begins in the last quarter of the log.
    Sunlight and both temperatures share a daily cycle, which is no rule.

    >>> print(greenhouse().planted[0])
    irrigation = on and wind < 3 => humidity >= 85 after 30min
    """
    random = np.random.default_rng(seed)
    time = clock("2026-04-01", rows, 300)
    day = -np.cos(2 * np.pi * np.arange(rows) / 288)
    outside = 12 + 5 * np.roll(day, 24) + 2.5 * wander(random, rows, 0.99)
    sunlight = np.maximum(day, 0) * (600 + 140 * wander(random, rows, 0.95)).clip(50)
    wind = np.abs(3.2 + 1.6 * wander(random, rows, 0.93))
    irrigation, vent, heater = (switch(random, rows, *s) for s in [(8, 28), (10, 22), (9, 25)])
    outside, wind, late = outside.round(1), wind.round(1), 3 * rows // 4

    humidity = (66 - 5 * day + 6 * wander(random, rows, 0.9)).clip(30, 99)
    misty = follows(random, irrigation & (wind < 3), 6, 0.9)
    humidity[misty] = random.uniform(85, 96, misty.sum())
    inside = 21 + 3 * np.roll(day, 12) + 1.3 * wander(random, rows, 0.9)
    chilled = follows(random, vent & (outside < 10), 4, 0.9)
    inside[chilled] = random.uniform(12, 14.9, chilled.sum())
    co2 = 560 - 60 * day + 70 * wander(random, rows, 0.9)
    leaking = follows(random, heater & (np.arange(rows) >= late), 12, 0.9)
    co2[leaking] = random.uniform(900, 1200, leaking.sum())
    fan = follows(random, humidity.round(1) >= 85, 3, 0.9) | (random.random(rows) < 0.02)
    boiler = 62 + 5 * wander(random, rows, 0.8)
    strained = follows(random, pl.Series(heater * 1).rolling_min(12).to_numpy() == 1, 2, 0.9)
    boiler[strained] = random.uniform(80, 90, strained.sum())
    columns = {
        "outside_temp": outside,
        "sunlight": sunlight.round(),
        "wind": wind,
        "vent": np.where(vent, "open", "closed"),
        "irrigation": np.where(irrigation, "on", "off"),
        "heater": np.where(heater, "on", "off"),
        "inside_temp": inside.round(1),
        "humidity": humidity.round(1),
        "co2": co2.round(),
        "fan": np.where(fan, "on", "off"),
        "boiler_temp": boiler.round(1),
    }
    planted = [
        "irrigation = on and wind < 3 => humidity >= 85 after 6",
        "vent = open and outside_temp < 10 => inside_temp < 15 after 4",
        f"heater = on => co2 >= 900 after 12 since {time[late].isoformat()}",
        "humidity >= 85 => fan = on after 3",
        "heater = on for 1h => boiler_temp >= 80 after 2",
    ]
    return Simulation(
        pl.DataFrame({"time": time, **columns}), RuleSet.of(planted, step_seconds=300)
    )


def furnace(rows: int = 1438, *, seed: int = 0) -> Simulation:
    """A simulated blast furnace with the TSARM-UDP paper's eleven variables, every 30 minutes.

    Two rules are planted on the cuts of its Table 8; the second holds in the last fifth only.
    """
    random = np.random.default_rng(seed)
    time, load, late = clock("2026-01-01", rows, 1800), wander(random, rows, 0.95), 4 * rows // 5
    log = {
        name: (middle + spread * (0.45 * load + 0.89 * wander(random, rows, 0.85))).round(1)
        for name, (middle, spread) in FURNACE.items()
    }
    cause = (log["wind_volume"] >= 3500) & (log["wind_pressure"] >= 350)
    choked = follows(random, cause, 6, 0.9)
    log["permeability_index"][choked] = random.uniform(19, 22.9, choked.sum()).round(1)
    log["oxygen_enrichment"][late:] += 700
    hot = follows(random, (log["oxygen_enrichment"] >= 5000) & (np.arange(rows) >= late), 6, 0.9)
    log["top_temperature"][hot] = random.uniform(140, 190, hot.sum()).round(1)
    planted = [
        "wind_volume >= 3500 and wind_pressure >= 350 => permeability_index < 23 after 6",
        "oxygen_enrichment >= 5000 => top_temperature >= 140 after 6 "
        f"since {time[late].isoformat()}",
    ]
    return Simulation(pl.DataFrame({"time": time, **log}), RuleSet.of(planted, step_seconds=1800))


def plant_log(rows: int = 145_607, *, seed: int = 0) -> Simulation:
    """A simulated log shaped like the xNiaARMTS paper's: four sensors, about every ten seconds.

    One rule is planted: strong light dries the air five minutes later.
    """
    random = np.random.default_rng(seed)
    seconds = np.cumsum(random.choice([10, 11, 13], rows, p=[0.95, 0.04, 0.01]))
    time = np.datetime64("2024-09-09", "us") + seconds * np.timedelta64(1, "s")
    day = -np.cos(2 * np.pi * seconds / 86_400)
    light = (np.maximum(day, 0) * 700 * np.exp(0.6 * wander(random, rows, 0.99))).round(2)
    temperature = 22 + smooth(day, 0.998) * 2 + wander(random, rows, 0.9998)
    humidity = (57 - 3 * day + 4 * wander(random, rows, 0.995)).clip(20, 99)
    dried = follows(random, light >= 900, 30, 0.85)
    humidity[dried] = random.uniform(36, 41.9, dried.sum())
    moisture = 2100 + 0.0009 * (seconds % 400_000) + 15 * wander(random, rows, 0.8)
    data = {
        "time": time,
        "temperature": (temperature + random.normal(0, 0.03, rows)).round(1),
        "humidity": humidity.round(1),
        "moisture": moisture.round(),
        "light": light,
    }
    return Simulation(
        pl.DataFrame(data), RuleSet.of("light >= 900 => humidity < 42 after 30", step_seconds=10)
    )
