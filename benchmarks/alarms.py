"""`warn` beside LightGBM on public logs, and on simulated noise.

    python benchmarks/alarms.py [developed] [aside] [noise] [--scale 0.2]

Both sides start from a table in memory, use every core, and are scored by the same code on the
same test rows. The method was developed on the first cases, and never tuned on those set aside.
"""

import statistics

import numpy as np
import polars as pl
from measuring import SHARED, chosen, duration, machine, print_table, timed
from peer_calls import ask

import whenthen
from whenthen import datasets
from whenthen.datasets.series import wander
from whenthen.judge.scorecard import score
from whenthen.miners.alarm.goal import Goal
from whenthen.miners.alarm.record import Record

ENGINES, SMOG, GREENHOUSE = "cmapss_engines.txt", "beijing_pollution.csv", "greenhouse_climate.csv"
HOUSE, NETWORK, GLACIER = "sml2010_house.txt", "batadal_network.csv", "campbell_toa5.txt"
DEVELOPED = [
    (ENGINES, None, "1..30", "70%"),
    (SMOG, "pm2.5 > 300", "3h..12h", "2013"),
    (GREENHOUSE, "RHair > 85", "15min..1h", "50%"),
    (GREENHOUSE, "CO2air < 450", "15min..1h", "50%"),
    (HOUSE, '"3:Temperature_Comedor_Sensor" > 22', "1h..3h", "70%"),
    (NETWORK, "L_T1 < 1", "3h..6h", "70%"),
    (GLACIER, "WindSpeed > 7", "1h..4h", "60%"),
    (GLACIER, "RelativeHumidity_Avg > 83", "1h..6h", "60%"),
]
ASIDE = [
    ("skab_valve.csv", "Current > 1.4", "1s..5s", "60%"),
    ("skab_normal.csv", "Temperature < 88.8", "5s..30s", "70%"),
    (GREENHOUSE, "Ventwind > 50", "15min..1h", "70%"),
    (GREENHOUSE, "PipeGrow > 35", "30min..2h", "70%"),
    (SMOG, "Is > 0", "1h..6h", "70%"),
    (NETWORK, "L_T6 < 5.05", "2h..6h", "70%"),
    (NETWORK, "S_PU10 = 0", "1h..2h", "70%"),
]
NOISE_RUNS = 100


def contest(name, event, ahead, test_from):
    """Our scorecard and seconds, and LightGBM's score and seconds."""
    if event is None:
        log = pl.DataFrame(np.loadtxt(SHARED / name), orient="row")
        log = log.with_columns(failed=pl.col("column_0").is_last_distinct().cast(pl.Float64))
        units = [whenthen.read(part.drop("column_0")) for part in log.partition_by("column_0")]
        options = {"event": "failed = 1", "by": "column_0"}
    else:
        log = whenthen.read(SHARED / name)
        units, options = [log], {"event": event}
    seconds, alarm = timed(lambda: whenthen.warn(log, ahead=ahead, test_from=test_from, **options))
    record = Record(units, Goal.saved(alarm.settings, units[0].axis))
    events, tested, table = record.events, record.tested(test_from), record.table
    levels = table.frame.select(alarm.settings["mined"])
    levels = levels.to_dummies(pl.selectors.string()).cast(pl.Float64).to_numpy()
    hour = np.zeros(len(table)) if table.axis.wall is None else table.axis.cycle_seconds("day")
    arrays = {"levels": levels, "unit": events.unit, "hour": hour // 3600, "due": events.due}
    arrays["training"] = events.open & ~tested
    peer = ask("lightgbm_alarm", tables=arrays, side="alarms_side.py", far=events.horizon.far)
    theirs = score(events.take(tested), np.array(peer.found)[tested])
    return alarm.scorecard, seconds, theirs, peer.seconds


def beside_lightgbm(title, cases):
    shares, costs = [], []

    def rows():
        for case in cases:
            card, seconds, theirs, their_seconds = contest(*case)
            ours, plain = card["test"]["f1"], card.get("plain", {}).get("test", {}).get("f1")
            shares.extend([ours / theirs.f1] if theirs.f1 else [])
            costs.append(seconds / their_seconds)
            yield [
                f"{case[0].partition('_')[0]}, {case[1] or 'failure'}, {case[2]}",
                f"{card['train']['events']}, {theirs.events}",
                *("-" if f1 is None else f"{f1:.2f}" for f1 in (plain, ours, theirs.f1)),
                f"{ours / theirs.f1:.0%}" if theirs.f1 else "-",
                *map(duration, (seconds, their_seconds)),
            ]

    header = ["Case", "Events: train, test", "Plain alarm", "warn", "LightGBM", "Share"]
    print_table([*header, "warn's time", "LightGBM's"], rows(), f"F1 on the test rows: {title}")
    print(
        f"\nOf LightGBM's F1: mean {statistics.mean(shares):.0%}, "
        f"median {statistics.median(shares):.0%}, least {min(shares):.0%}. "
        f"Of its time: median {statistics.median(costs):.0%}, most {max(costs):.0%}."
    )


def developed(scale):
    beside_lightgbm("cases used in development", DEVELOPED[: max(1, round(scale * len(DEVELOPED)))])


def aside(scale):
    beside_lightgbm("cases set aside", ASIDE[: max(1, round(scale * len(ASIDE)))])


def unrelated(kind):
    """Events that come in spells, beside series of some kind that have nothing to do with them."""

    def run(seed):
        log, random = datasets.unrelated(kind, seed=seed).data, np.random.default_rng([1, seed])
        comes = random.random(len(log)) < 0.02 * np.exp(wander(random, len(log), 0.99))
        return whenthen.warn(log, events=log.filter(comes).select("time"), ahead="2..8")

    return run


def own_noise(seed):
    """The event is on a column of white noise, which the rules may read."""
    log = pl.DataFrame(np.random.default_rng(seed).normal(size=(3000, 3)), ["x", "y", "z"])
    return whenthen.warn(log, event="x > 1.5", ahead="1..10")


def failing_units(seed):
    """Each unit fails at its last row, and its sensors show nothing of it."""
    random = np.random.default_rng(seed)
    unit = np.repeat(np.arange(30), random.integers(120, 300, 30))
    log = pl.DataFrame({"unit": unit} | {name: wander(random, len(unit), 0.8) for name in "xyz"})
    log = log.with_columns(failed=pl.col("unit").is_last_distinct())
    return whenthen.warn(log, event="failed = true", by="unit", ahead="1..30")


def shared_weather(seed):
    """All units have their events together, and their sensors move together, but not with those."""
    log = datasets.weather_fleet(10, seed=seed).data
    event = pl.col(log.columns[-1])
    listed = log.filter((event > 1.5) & (event.shift().over("unit") <= 1.5)).select("unit", "time")
    return whenthen.warn(log.drop(log.columns[-1]), events=listed, by="unit", ahead="2..8")


def noise(scale):
    runs = max(1, round(scale * NOISE_RUNS))
    kinds = ("slow drift", "random walks", "cycles", "trends", "switches")
    trials = {kind: unrelated(kind) for kind in kinds}
    trials |= {f.__name__.replace("_", " "): f for f in (own_noise, failing_units, shared_weather)}
    rows = (
        [name, sum(trial(seed).scorecard["verdict"] == "confirmed" for seed in range(runs))]
        for name, trial in trials.items()
    )
    print_table(["Simulated noise", f"Confirmed, of {runs}"], rows, "False confirmations")


if __name__ == "__main__":
    parts, scale = chosen(__doc__, {part.__name__: part for part in (developed, aside, noise)})
    print(machine())
    for part in parts:
        part(scale)
