"""The short list on simulated and real logs. benchmarks/verdicts.py runs the trials in full."""

import numpy as np
import polars as pl
import pytest

from whenthen import RuleSet, WhenThenError, check, datasets, mine
from whenthen.datasets.series import clock, follows, smooth, switch, wander

ROWS = 6000


def confirmed(data, **options):
    return [rule for rule in mine(data, **options) if rule.verdict == "confirmed"]


def link(rule):
    return {c.column for c in rule.when}, rule.then[0].column, rule.lag


def log(**columns):
    return pl.DataFrame({"time": clock("2026-01-01", ROWS, 300), **columns})


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def noise(random):
    return lambda memory=0.9: wander(random, ROWS, memory).round(3)


def test_unrelated_series_are_rarely_confirmed():
    runs = [
        bool(confirmed(datasets.unrelated(kind, columns=3, seed=seed).data))
        for kind in datasets.UNRELATED_KINDS
        for seed in range(8)
    ]
    assert np.mean(runs) <= 0.08


@pytest.mark.parametrize("last", [1, 0.2])
@pytest.mark.parametrize("seed", range(2))
def test_a_planted_rule_comes_first(last, seed):
    data, (planted,) = datasets.planted_lag(last=last, seed=seed)
    rule = confirmed(data, target="y")[0]
    assert link(rule) == link(planted)
    assert (rule.since is None) == (last == 1)
    assert last == 1 or abs((rule.since - planted.since).days) <= 2


def test_a_recent_rule_on_slower_columns_is_found_too():
    runs = [datasets.planted_lag(columns=6, last=0.2, memory=0.96, seed=seed) for seed in range(5)]
    found = [link(planted[0]) in map(link, confirmed(data, target="y")) for data, planted in runs]
    assert sum(found) >= 4


def test_the_demo_confirms_what_was_planted_and_names_the_daily_cycle():
    data, planted = datasets.greenhouse()
    found = mine(data)
    assert [link(rule) for rule in found[:3]] == [link(rule) for rule in planted]
    assert {(rule.verdict, rule.reason) for rule in found[3:]} == {("unconfirmed", "time of day")}


def test_counts_are_those_of_a_recount_of_the_printed_rule():
    data = datasets.greenhouse().data.sample(fraction=0.9, seed=0).sort("time")
    found = mine(data, all=True)
    assert [r.counts for r in check([str(r) for r in found], data)] == [r.counts for r in found]
    assert 0.4 < found[0].holdout["pairs"] / found[0].counts.pairs < 0.6
    assert found[0].interval[0] < found[0].confidence < found[0].interval[1]


def test_threads_and_saving_change_nothing(tmp_path):
    data = datasets.greenhouse(3000).data
    one, three = (b"".join(mine(data, threads=n, all=True).json_parts()) for n in (1, 3))
    (tmp_path / "rules.json").write_bytes(one)
    assert one == three == b"".join(RuleSet.load(tmp_path / "rules.json").json_parts())


def test_hidden_rules_are_counted_and_listed_on_request():
    data = datasets.greenhouse(3000).data
    short, whole = mine(data), mine(data, all=True)
    assert [str(rule) for rule in whole if not rule.hidden] == [str(rule) for rule in short]
    for why, count in whole.frame["hidden"].drop_nulls().value_counts().rows():
        assert f"{count} {why}" in short.notes[-1]


def test_three_conditions_and_no_idle_one(random, noise):
    a, b, c, y = noise(), noise(), noise(), noise()
    y[follows(random, (a > 0) & (b < 0) & (c > 0), 7, 0.9)] += 5
    data = log(a=a, b=b, c=c, idle=noise(), y=y)
    assert [link(rule) for rule in confirmed(data, target="y")] == [({"a", "b", "c"}, "y", 7)]
    assert all(len(rule.when) == 1 for rule in mine(data, target="y", max_when=1))


def test_two_rules_of_one_column_are_both_listed(random, noise):
    a, y = noise(), noise()
    y[follows(random, a > 1, 3, 0.9) | follows(random, a < -1, 40, 0.9)] += 5
    assert {rule.lag for rule in confirmed(log(a=a, y=y), target="y")} == {3, 40}


def test_a_rule_that_ended_has_a_period(random, noise):
    a, y = noise(), noise()
    y[follows(random, (a > 0.8) & (np.arange(ROWS) < 2500), 3, 0.9)] += 5
    data = log(a=a, y=y)
    start, end = confirmed(data)[0].period
    assert start == data["time"][0]
    assert data["time"][2300] < end < data["time"][2700]


def test_a_rule_is_recent_even_if_its_outcome_never_came_before(random, noise):
    a, y = noise(), noise().clip(None, 2)
    y[follows(random, (a > 0.8) & (np.arange(ROWS) >= 4500), 9, 0.9)] += 8
    data = log(a=a, y=y)
    rule = confirmed(data)[0]
    assert (link(rule), rule.then[0].signal) == (({"a"}, "y", 9), None)
    assert data["time"][4400] < rule.since < data["time"][4700]


def test_a_rare_event_in_a_long_log(random):
    event = random.random(100_000) < 5e-4
    data = pl.DataFrame({"event": event, "sequel": np.roll(event, 30)})
    assert [link(rule) for rule in confirmed(data)] == [({"event"}, "sequel", 30)]


def test_a_shared_daily_cycle_is_no_rule_and_hides_none(random, noise):
    day = 3 * np.cos(2 * np.pi * np.arange(ROWS) / 288)
    x, y = day + noise(), np.roll(day, 12) + noise()
    assert {(r.verdict, r.reason) for r in mine(log(x=x, y=y))} == {("unconfirmed", "time of day")}
    y += 2 * follows(random, x > 3.5, 6, 1)
    assert link(confirmed(log(x=x, y=y))[0]) == ({"x"}, "y", 6)


def test_an_effect_is_not_taken_for_a_forerunner_of_its_cause(random, noise):
    heater = switch(random, ROWS, 100, 150)
    warmth = 20 + 5 * np.roll(smooth(heater * 1.0, 0.9), 5) + 0.3 * noise()
    assert {r.then[0].column for r in confirmed(log(heater=heater, warmth=warmth))} == {"warmth"}


def test_a_copy_is_named_once_and_a_delayed_copy_is_a_rule(noise):
    a = noise(0.95)
    found = mine(log(a=a, twin=2 * a + 0.05 * noise(0), later=np.roll(a, 10) + 0.05 * noise(0)))
    assert "twin (of a)" in found.notes[0]
    assert "twin" not in " ".join(map(str, found))
    assert link(found[0]) == ({"a"}, "later", 10)


def test_prices_lead_by_their_changes(random):
    moves = random.normal(0, 0.01, (2, 1500))
    lead, follower = 100 * np.exp(np.cumsum([moves[0], 0.6 * np.roll(moves[0], 1) + moves[1]], 1))
    rule = confirmed(pl.DataFrame({"lead": lead, "follower": follower}))[0]
    assert link(rule) == ({"lead"}, "follower", 1)
    assert rule.then[0].signal


def test_categories_and_baskets(random):
    kind = random.choice(list("abcdef"), ROWS)
    later = follows(random, kind == "c", 2, 0.8)
    baskets = [[item, *["q"] * int(added)] for item, added in zip(kind, later, strict=True)]
    assert str(mine(pl.DataFrame({"i": baskets}))[0]) == "i has c => i has q after 2 steps"
    data = pl.DataFrame({"k": kind, "m": np.where(later, "z", random.choice(list("xyz"), ROWS))})
    assert str(mine(data)[0]) == "k = c => m = z after 2 steps"


def test_an_early_warning_counts_its_events_and_alarms(noise):
    a = noise(0.95)
    damp = 70 + 10 * np.roll(smooth(a, 0.7), 8) + noise()
    found = confirmed(log(a=a, damp=damp), target="damp > 82", within="1h")
    rule = next(rule for rule in found if rule.then[0].is_onset)
    assert len(rule.when) == 1
    low, high = rule.when[0].closed_bounds
    wet = damp > 82
    fires = (low <= a) & (a <= high) & ~wet & (np.arange(ROWS) < ROWS - 12)
    events = [row for row in range(1, ROWS) if wet[row] and not wet[row - 1]]
    alarms = np.split(np.flatnonzero(fires), np.flatnonzero(np.diff(np.flatnonzero(fires)) > 1) + 1)
    assert rule.counts.when == fires.sum()
    assert rule.warning == {
        "events": len(events),
        "caught": sum(fires[max(0, row - 12) : row].any() for row in events),
        "alarms": len(alarms),
        "false_alarms": sum(not wet[rows[0] : rows[-1] + 13].any() for rows in alarms),
    }


def test_thresholds_hold_on_all_the_data(noise):
    a = noise()
    found = mine(log(a=a, b=np.roll(a, 5) + noise()), min_confidence=0.9, min_support=0.02)
    assert len(found)
    assert all(r.confidence >= 0.9 and r.support >= 0.02 for r in found if r.since is None)


@pytest.mark.parametrize(
    ("columns", "rows", "said"), [("ab", 30, "40 rows"), ("a", 500, "two columns")]
)
def test_too_little_data_says_why(noise, columns, rows, said):
    found = mine(log(**{name: noise() for name in columns}).head(rows))
    assert not len(found)
    assert said in found.notes[-1]


@pytest.mark.parametrize(
    ("options", "said"),
    [({"target": "b > 99"}, "never holds"), ({"within": "1h"}, "--target"), ({"target": "B"}, "b")],
)
def test_bad_targets(noise, options, said):
    with pytest.raises(WhenThenError, match=said):
        mine(log(a=noise(), b=noise()), **options)


def test_gas_rate_leads_co2(shared):
    when, then, lag = link(confirmed(shared / "gas_furnace.csv")[0])
    assert (when, then) == ({"InputGasRate"}, "CO2")
    assert 3 <= lag <= 7


@pytest.mark.parametrize("target", [(), "Occupancy"])
def test_light_marks_occupancy(shared, target):
    found = confirmed(shared / "occupancy_train.txt", target=target)
    rule = next(rule for rule in found[:3] if link(rule) == ({"Light"}, "Occupancy", 0))
    assert check(str(rule), shared / "occupancy_test.txt")[0].confidence >= 0.9


def test_a_western_index_leads_the_nikkei_by_a_day(shared):
    found = confirmed(shared / "data_akbilgic.csv", target="NIKKEI", lag="1..7")
    assert found[0].when[0].column in {"SP", "DAX", "FTSE", "EU"}
    assert {rule.lag for rule in found} == {1}
