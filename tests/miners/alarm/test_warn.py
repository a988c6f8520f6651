"""`warn` as its user meets it, on simulated logs."""

import json

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen import WhenThenError, datasets
from whenthen.datasets.series import clock, delayed, wander

ROWS = 4000
KEYS = {"events", "caught", "by_chance", "alarms", "false_alarms", "false_per_week", "time_on"}
KEYS |= {"median_lead_seconds", "precision", "recall"}


def blips(random, rate=0.006):
    return random.random(ROWS) < rate


def plant(seed=0):
    """A trip comes 40 minutes after a surge, or after the door opens."""
    random = np.random.default_rng(seed)
    surge, door = blips(random), blips(random)
    return pl.DataFrame(
        {
            "time": clock("2026-01-01", ROWS, 300),
            "load": (50 + 3 * wander(random, ROWS, 0.7) + 30 * surge).round(1),
            "door": np.where(door, "open", "shut"),
            "heat": wander(random, ROWS, 0.9).round(2),
            "trip": delayed(surge | door, 8).astype(float),
        }
    )


def engines(seed=0, units=20):
    """Each fails at its last row, after its wear has risen. There is no clock."""
    random = np.random.default_rng(seed)
    lives = random.integers(90, 200, units)
    left = np.concatenate([np.arange(life)[::-1] for life in lives])
    return pl.DataFrame(
        {
            "engine": np.repeat(np.arange(1, units + 1), lives),
            "cycle": np.concatenate([np.arange(1, life + 1) for life in lives]),
            "wear": (4 * np.exp(-left / 20) + random.normal(0, 0.3, len(left))).round(2),
            "fuel": random.normal(size=len(left)).round(2),
        }
    )


def failures(fleet):
    return fleet.group_by("engine", maintain_order=True).agg(pl.col("cycle").max())


def trips(log, **options):
    return whenthen.warn(log, **{"event": "trip = 1", "ahead": "15min..40min"} | options)


@pytest.fixture(scope="module")
def alarm():
    return trips(plant())


def test_two_causes_get_a_rule_each(alarm):
    assert sorted(c.column for rule in alarm for c in rule.when) == ["door", "load"]
    assert all(str(rule).endswith("=> trip = 1 starts after 15min..40min") for rule in alarm)
    assert all(rule.verdict == "confirmed" and rule.counts.both for rule in alarm)
    card = alarm.scorecard
    assert card["train"].keys() >= KEYS <= card["test"].keys()
    assert card["test"]["caught"] == card["test"]["events"] > 3 * card["test"]["by_chance"]
    assert card["test"]["median_lead_seconds"] == 2400
    assert (card["plain"]["kind"], card["plain"]["rules_do"]) == ("clock", "better")


def test_the_scorecard_is_that_of_the_printed_rules(alarm):
    log = plant()
    on = whenthen.fires([*map(str, alarm)], log).select(pl.any_horizontal("^rule_.*$")).to_series()
    is_open = (log["trip"] == 0)[round(0.7 * ROWS) :]
    assert alarm.scorecard["test"]["time_on"] == on[-len(is_open) :].filter(is_open).mean()


def test_the_test_rows_choose_nothing(alarm):
    other = pl.concat([plant()[: round(0.7 * ROWS)], plant(1)[round(0.7 * ROWS) :]])
    found = trips(other)
    assert [*found] == [*alarm]
    assert found.scorecard["train"] == alarm.scorecard["train"]
    assert found.scorecard["test"] != alarm.scorecard["test"]


def test_threads_and_files_change_nothing(alarm, tmp_path):
    assert trips(plant(), threads=1) == trips(plant(), threads=3) == alarm
    alarm.save(tmp_path / "alarm.json")
    assert whenthen.RuleSet.load(tmp_path / "alarm.json") == alarm
    assert json.loads((tmp_path / "alarm.json").read_text())["scorecard"] == alarm.scorecard


@pytest.mark.parametrize(
    ("start", "rows"), [("2026-01-11", 1120), ("50%", 2000), ("2026-01-08T12:00", 1840)]
)
def test_the_test_begins_where_asked(start, rows):
    card = trips(plant(), test_from=start, max_rules=1, max_when=1).scorecard
    assert (card["train"]["rows"], card["test"]["rows"]) == (ROWS - rows, rows)


def test_without_a_test_nothing_is_confirmed():
    found = trips(plant(), test_from="none")
    assert "test" not in found.scorecard
    assert {rule.verdict for rule in found} == {"unconfirmed"}


def test_check_scores_new_data_and_a_coarser_step(alarm):
    checked = whenthen.check(alarm, plant(1))
    test = checked.scorecard["test"]
    assert (test["rows"], test["caught"]) == (ROWS, test["events"])
    assert checked.scorecard["train"] == alarm.scorecard["train"]
    assert checked[0].verdict == "confirmed"
    slower = plant(1).with_columns(clock("2026-01-01", ROWS, 600))
    assert whenthen.check(alarm, slower).scorecard["test"]["precision"] < 0.1


def test_check_withdraws_the_verdict_where_the_link_is_gone(alarm):
    checked = whenthen.check(alarm, plant(1).with_columns(plant(2)["trip"]))
    assert [rule.verdict for rule in checked] == ["unconfirmed"] * 2


def test_check_confirms_nothing_on_rows_that_chose_the_alarm(alarm):
    checked = whenthen.check(alarm, plant()[: round(0.7 * ROWS)])
    assert checked.scorecard["test"] == alarm.scorecard["train"]
    assert checked.scorecard["verdict"] == "unconfirmed"


def test_it_runs_on_a_feed_without_the_events_column(alarm):
    events = whenthen.Watcher(alarm).close(plant(1).drop("trip")[:600])
    assert {event["event"] for event in events} == {"fired", "unknown"}


@pytest.mark.parametrize("named", [False, True])
def test_listed_events_need_no_column_in_the_feed(named):
    log = plant()
    listed = log.filter(trip=1).select("time")
    if named:
        listed = listed.with_columns(what=pl.Series(["belt", "pump"] * ROWS)[: len(listed)])
    found = whenthen.warn(log.drop("trip"), events=listed, ahead="15min..40min")
    card = found.scorecard
    assert card["train"]["events"] + card["test"]["events"] == len(listed)
    assert {c.column for rule in found for c in rule.when} == {"door", "load"}
    fresh = plant(1)
    later = fresh.filter(trip=1).with_columns(what=pl.lit("belt")).select(listed.columns)
    checked = whenthen.check(found, fresh.drop("trip"), events=later)
    assert checked.scorecard["test"]["caught"] == fresh["trip"].sum()


def test_a_precursor_beyond_the_horizon_is_found():
    random = np.random.default_rng(0)
    spike = blips(random, 0.01)
    log = plant().with_columns(load=random.normal(size=ROWS) + 8 * spike, trip=delayed(spike, 20))
    found = trips(log, event="trip = true")
    assert "as of 1h ago" in str(found[0])
    assert found.scorecard["test"]["f1"] > 0.85


def test_a_rare_code_among_many_is_found():
    random = np.random.default_rng(0)
    codes = np.where(rare := blips(random), 99, random.integers(40, size=ROWS))
    log = plant().select(
        "time", code=pl.Series([f"E{code}" for code in codes]), trip=delayed(rare, 8)
    )
    assert [str(rule.when[0]) for rule in trips(log, event="trip = true")] == [
        "code = E99 within the last 30min"
    ]


def test_a_difference_of_two_columns_is_found():
    log = datasets.planted_kind("difference", 6000, 4, seed=1).data
    random = np.random.default_rng(0)
    comes = ((log["outlet"] - log["inlet"]) > 12).to_numpy() & (random.random(6000) < 0.5)
    found = whenthen.warn(
        log.drop("y"), events=log.filter(delayed(comes, 1))["time"].to_frame(), ahead=1
    )
    assert "outlet minus inlet" in str(found[0])


def test_a_daily_event_is_confirmed_and_the_clock_does_as_well():
    at_dawn = (pl.col("time").dt.hour() == 6) & (pl.col("time").dt.minute() == 0)
    found = trips(plant().with_columns(trip=at_dawn.cast(pl.Float64)), ahead="5min..1h")
    assert found.scorecard["verdict"] == "confirmed"
    assert found.scorecard["plain"]["rules"] == ["hour of day in [5, 6)"]
    assert found.scorecard["plain"]["rules_do"] == "no better"


def test_a_budget_holds_on_the_training_rows_and_a_larger_one_catches_more():
    log = plant().select("time", level=wander(np.random.default_rng(0), ROWS, 0.9))
    cards = [
        whenthen.warn(log, event="level > 1.5", ahead="5min..30min", false_alarms=rate).scorecard
        for rate in ("3/week", "5/day")
    ]
    assert cards[0]["train"]["false_per_week"] <= 3 < cards[1]["train"]["false_per_week"] <= 35
    assert cards[0]["train"]["caught"] < cards[1]["train"]["caught"]
    assert cards[1]["train"]["time_on"] < 0.5
    assert cards[1]["plain"]["kind"] == "threshold"
    assert [choice["chosen"] for choice in cards[0]["trade"]].count(True) == 1


def test_engines_that_fail_once_are_pooled_and_whole_ones_tested():
    fleet = engines()
    found = whenthen.warn(fleet, events=failures(fleet), by="engine", ahead="1..20")
    card = found.scorecard
    assert (card["train"]["events"], card["test"]["events"], card["test_units"]) == (14, 6, 6)
    assert card["test"]["rows"] == len(fleet.filter(pl.col("engine") > 14))
    assert (card["verdict"], card["test"]["false_per_week"]) == ("confirmed", None)
    assert card["test"]["f1"] > 0.85
    assert card["plain"]["kind"] == "age"
    others = engines(1, 8)
    checked = whenthen.check(found, others, events=failures(others), by="engine").scorecard
    assert (checked["test"]["caught"], checked["verdict"]) == (8, "confirmed")
    again = whenthen.check(found, fleet, events=failures(fleet), by="engine").scorecard
    assert (again["searched_rows"], again["p_value"]) == (card["train"]["rows"], card["p_value"])


def test_accidents_that_units_share_are_not_confirmed():
    verdicts = []
    for seed in range(6):
        log = datasets.weather_fleet(6, 500, seed=seed).data
        rises = (pl.col("x3") > 1) & (pl.col("x3").shift().over("unit") <= 1)
        listed = log.filter(rises).select("unit", "time")
        found = whenthen.warn(log.drop("x3"), events=listed, by="unit", ahead="2..8", max_rules=1)
        assert any("at the same times" in note for note in found.notes)
        verdicts.append(found.scorecard["verdict"])
    assert "confirmed" not in verdicts


@pytest.mark.parametrize("shared", [False, True])
def test_a_true_cause_is_confirmed_whether_or_not_units_share_it(shared):
    units = [plant(0 if shared else at).with_columns(unit=pl.lit(f"u{at}")) for at in range(4)]
    found = trips(pl.concat(units), by="unit")
    assert (found.scorecard["verdict"], found.scorecard["test"]["rows"]) == ("confirmed", ROWS)
    assert any("at the same times" in note for note in found.notes) == shared


def test_engines_that_start_together_share_nothing():
    fleet = engines(units=40).with_columns(failed=pl.col("engine").is_last_distinct())
    fleet = fleet.with_columns(cycle=pl.datetime(2026, 1, 1) + pl.duration(hours="cycle"))
    found = whenthen.warn(fleet, event="failed = true", by="engine", ahead="1h..20h")
    assert (found.scorecard["verdict"], found.notes) == ("confirmed", ())


def test_a_cluster_finds_the_same_alarm():
    distributed = pytest.importorskip("distributed")
    fleet = engines(units=8)
    options = {"events": failures(fleet), "by": "engine", "ahead": "1..20"}
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        assert whenthen.warn(fleet, scheduler=client, **options) == whenthen.warn(fleet, **options)


def test_no_window_reaches_from_one_unit_into_the_next():
    fleet = engines().with_columns(failed=pl.col("engine").is_last_distinct())
    found = whenthen.warn(fleet, event="failed = true", by="engine", ahead="1..20", test_from=17)
    tested = fleet.filter(pl.col("engine") >= 17)
    parts = [
        whenthen.fires(found, unit.drop("engine"))[:-1] for unit in tested.partition_by("engine")
    ]
    on = pl.concat(parts).select(pl.any_horizontal("^rule_.*$")).to_series()
    assert found.scorecard["test"]["time_on"] == on.mean()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"event": None}, "Say what to warn of"),
        ({"ahead": None}, "--ahead 15min..1h"),
        ({"ahead": "1h..15min"}, "runs backward"),
        ({"ahead": "1s..2s"}, "less than the time between rows"),
        ({"ahead": "1h..400d"}, "longer than the data"),
        ({"event": "load > 900"}, "never holds"),
        ({"event": "load > -900"}, "always holds"),
        ({"event": "lode > 60"}, "load"),
        ({"event": "load > 60 and heat > 1"}, "one condition"),
        ({"false_alarms": "few"}, "such as 1/week"),
        ({"false_alarms": "1/fortnight"}, "such as 1/week"),
        ({"test_from": "2031-01-01"}, "no rows to test"),
        ({"test_from": "2026-01-01T02:00"}, "to learn from"),
        ({"test_from": "soon"}, "--test-from must be"),
    ],
)
def test_bad_options_say_what_to_do(options, message):
    with pytest.raises(WhenThenError, match=message):
        trips(plant(), **options)
