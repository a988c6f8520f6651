"""What a pooling miner is given, and what is made of its rules."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen import RuleSet, datasets
from whenthen.api.mining import mined
from whenthen.fleet import pool, stretches
from whenthen.miners import run
from whenthen.miners.protocol import Pooling
from whenthen.options.jobs import MinerOptions
from whenthen.rules.text import parse_conditions

RULE = "irrigation = on and wind < 3 => humidity >= 85 after 30min"


def pooled(data, rule=RULE, sought=(), **options):
    """The tables that a miner gets, by unit, and the result if it finds one given rule."""
    given = {}

    def search(units, options, _):
        given.update((table.unit, table) for table in units)
        found = RuleSet.of(rule, step_seconds=units[0].axis.step_seconds)
        return RuleSet(**vars(found) | {"settings": run.settings("test", units[0], options)})

    return given, mined(Pooling(search, lambda _: sought), data, MinerOptions(**options))


def counts_of(rule):
    return {unit["unit"]: tuple(unit["counts"].values()) for unit in rule.units}


def test_a_trait_of_the_units_is_pooled_but_not_their_serial_number(houses):
    constants = [{"model": "AB"[at % 2], "serial": f"s{at}", "firm": "x"} for at in range(4)]
    log = next(iter(houses.values()))
    fleet = pl.concat(
        log.with_columns(house=at, **{name: pl.lit(value) for name, value in own.items()})
        for at, own in enumerate(constants)
    )
    tables, _ = pooled(fleet, by="house")
    for table in tables.values():
        assert {"model", "serial", "firm"} & {*table.columns} == {"model"}


def test_unlike_units_come_on_one_step_and_one_set_of_columns(houses, tmp_path):
    logs = dict(houses)
    logs["g2"] = houses["g2"].gather_every(2)
    logs["g3"] = houses["g3"].drop("wind")[:, ::-1]
    logs["g4"] = houses["g4"].with_columns(irrigation=pl.lit("off"))
    logs["g5"] = houses["g5"].with_columns(time=datasets.series.clock("2026-04-01", 3000, 60))
    logs |= {"g7": houses["g1"][:1], "g8": houses["g1"].gather_every(288)}
    for name, log in logs.items():
        log.with_columns(model=pl.lit("A")).write_csv(tmp_path / f"{name}.csv")
    tables, rules = pooled(tmp_path)
    assert {name: len(table) for name, table in tables.items()} == pytest.approx(
        dict.fromkeys(houses, 3000) | {"g5": 600}, abs=1
    )
    for table in tables.values():
        assert (table.axis.step_seconds, table.columns) == (300, ["wind", "irrigation", "humidity"])
        assert table.frame.schema == tables["g1"].frame.schema
    assert tables["g3"].frame["wind"].count() == 0
    assert any("Counted but not pooled" in note and "g8" in note for note in rules.notes)
    counts = counts_of(rules[0])
    for name in ("g1", "g2", "g4", "g5", "g8"):
        assert counts[name] == whenthen.check(RULE, logs[name])[0].counts
    assert rules[0].units[2]["note"] == "its columns do not fit the rule"


def test_a_short_unit_reads_its_dates_and_missing_codes_as_the_others_do():
    def log(unit, days, level):
        dates = [f"{datetime(2026, 1, 1) + timedelta(days=day):%d/%m/%Y}" for day in range(days)]
        return pl.DataFrame({"date": dates, "unit": unit, "level": level})

    level = np.random.default_rng(0).normal(20, 1, 200).round(2)
    level[::9] = -999
    fleet = pl.concat([log("old", 200, level), log("new", 3, [-999.0, -999.0, -999.0])])
    tables, _ = pooled(fleet, "level > 20 => level > 20 after 1d", by="unit")
    assert tables["new"].axis.moment(-1) == datetime(2026, 1, 3)
    assert tables["new"].frame["level"].count() == 0


@pytest.mark.parametrize(("mark", "then"), [("HIGH", "alarm has HIGH"), (1, "alarm = 1")])
def test_a_unit_whose_alarm_column_is_blank_had_no_alarm(houses, folder, mark, then):
    for name, log in houses.items():
        raised = (pl.col("humidity") > 95) & (name in ("g5", "g6"))
        log.with_columns(alarm=pl.when(raised).then(pl.lit(mark))).write_csv(folder / f"{name}.csv")
    tables, rules = pooled(folder, f"wind >= 0 => {then} after 0")
    assert all(table.frame["alarm"].count() == 3000 for table in tables.values())
    alarms = sum((houses[name]["humidity"] > 95).sum() for name in ("g5", "g6"))
    assert rules[0].counts == (18_000, 18_000, 18_000, alarms, alarms)
    found = whenthen.mine_lagged(folder, lag=0, target="alarm", min_support=0.001, min_confidence=0)
    assert (found[0].counts.observed, found.complete) == (18_000, True)


@pytest.mark.parametrize("seed", range(3))
def test_a_pool_that_is_cut_keeps_rare_events_and_counts_every_row(monkeypatch, seed):
    random, rows = np.random.default_rng(seed), 24_000
    trips, peaks, codes = (np.sort(random.choice(rows, 3, replace=False)) for _ in range(3))
    row = np.arange(rows)
    fleet = pl.DataFrame(
        {
            "unit": row // 2000,
            "x": (random.normal(size=rows) + 50 * np.isin(row, peaks)).round(3),
            "trip": np.isin(row, trips),
            "code": np.where(np.isin(row, codes), "rare", random.choice(["a", "b"], rows)),
        }
    )
    rule = "x > 0 => trip = true after 1"
    _, whole = pooled(fleet, rule, by="unit")
    monkeypatch.setattr(pool, "POOL_CELLS", 3 * 4000)
    monkeypatch.setattr(stretches, "STRETCH_ROWS", 200)
    monkeypatch.setattr(stretches, "LEAD_IN", 20)
    tables, rules = pooled(fleet, rule, parse_conditions("x > 30"), by="unit")
    kept = pl.concat(table.frame for table in tables.values())
    assert 3000 < len(kept) <= 4220
    assert (kept["trip"].sum(), (kept["x"] > 30).sum(), (kept["code"] == "rare").sum()) == (3, 3, 3)
    assert (whole.complete, rules.complete) == (True, False)
    assert "of the fleet's 24,000 rows" in rules.notes[0]
    assert rules[0].units == whole[0].units


def test_events_are_laid_by_unit_and_a_unit_with_none_still_counts(houses, table):
    times = houses["g1"]["time"]
    events = pl.DataFrame({"time": times[[10, 20, 30]], "house": ["g1", "g2", "g2"]})
    rule = "wind >= 0 => event has event after 1"
    tables, rules = pooled(table, rule, by="house", events=events)
    assert tables["g6"].frame["event"].to_list() == [[]] * 3000
    expected = {"g1": 1, "g2": 2} | dict.fromkeys(["g3", "g4", "g5", "g6"], 0)
    assert counts_of(rules[0]) == {name: (2999,) * 3 + (n, n) for name, n in expected.items()}
    table, events = (frame.rename({"house": "machine"}) for frame in (table, events))
    assert pooled(table, rule, events=events)[1][0].units == rules[0].units


def test_a_rule_does_not_hold_where_only_one_of_its_conditions_matters():
    logs = [datasets.greenhouse(3000, seed=n).data.with_columns(unit=n) for n in range(20)]
    logs[3:] = [log.with_columns(pl.col("irrigation").reverse()) for log in logs[3:]]
    assert whenthen.check(RULE, pl.concat(logs), by="unit")[0].holds_in == 3


def test_a_faint_rule_holds_where_units_show_it_only_together():
    data, planted = datasets.faint_fleet()
    assert whenthen.check(planted, data, by="unit")[0].holds_in > 25
    shuffled = data.with_columns(pl.col("trip").shuffle(0))
    assert whenthen.check(planted, shuffled, by="unit")[0].holds_in == 0
