"""The short list on simulated and real logs. benchmarks/verdicts.py runs the trials in full."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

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


@pytest.mark.parametrize("kind", datasets.UNRELATED_KINDS)
def test_unrelated_series_are_rarely_confirmed(kind):
    logs = (datasets.unrelated(kind, rows=1500, columns=3, seed=seed).data for seed in range(5))
    assert sum(bool(confirmed(data)) for data in logs) <= 1


def test_a_schedule_that_drifts_is_no_rule(random):
    def lamp():
        starts = 60 + 2 * np.arange(ROWS // 288 + 1) + random.integers(24)
        return ((np.arange(ROWS) - starts.repeat(288)[:ROWS]) % 288 < 130).astype(int)

    assert not confirmed(log(a=lamp(), b=lamp(), c=lamp()))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", datasets.PLANTED_KINDS)
def test_windows_delays_and_ranges_are_found(kind, seed):
    data, (planted,) = datasets.planted_kind(kind, seed=seed)
    rule = confirmed(data, target="y")[0]
    assert {c for each in rule.when for c in each.columns} == {
        c for each in planted.when for c in each.columns
    }
    assert rule.confidence >= 0.75
    assert (rule.earliest is None) == (planted.earliest is None)


@pytest.mark.parametrize("kind", ["chain", "fork", "two diamonds"])
def test_direct_rules_are_the_networks_links(kind):
    data, links = datasets.network(kind, seed=1)
    found = [rule for rule in mine(data) if rule.link == "direct"]
    pairs = {(c.column, rule.then[0].column) for rule in found for c in rule.when}
    assert pairs == {each[:2] for each in links}


def test_a_link_that_a_common_factor_hides(random):
    own, market = random.normal(0, 0.45, (8, ROWS)), random.normal(size=ROWS)
    own[1, 1:] += 0.4 * own[0, :-1]
    rule = confirmed(pl.DataFrame(dict(zip("abcdefgh", own + market, strict=True))))[0]
    assert (link(rule), rule.link) == (({"a"}, "b", 1), "direct")


def test_when_keeps_to_rules_on_the_named_columns():
    data = datasets.greenhouse().data
    found = confirmed(data, when=["vent", "irrigation"])
    assert all({"vent", "irrigation"} & link(rule)[0] for rule in found)
    assert {(rule.then[0].column, rule.link) for rule in found} == {
        ("humidity", "direct"),
        ("inside_temp", "direct"),
        ("fan", "indirect"),
    }


def test_a_fleet_pools_its_rare_failures():
    data, (planted,) = datasets.failing_fleet()
    rule = confirmed(data, by="unit")[0]
    assert (rule.when, rule.then, rule.lag) == (planted.when, planted.then, planted.lag)


def test_a_fleets_shared_weather_is_one_piece_of_evidence():
    assert not any(confirmed(datasets.weather_fleet(seed=s).data, by="unit") for s in range(2))


def test_units_at_different_levels_are_taken_from_their_own(random):
    def unit(name):
        a = wander(random, 600, 0.7)
        y = wander(random, 600, 0.5) + 1.5 * follows(random, a > 1, 3, 0.9)
        return pl.DataFrame(
            {"unit": name, "a": a + random.normal(0, 5), "y": y + random.normal(0, 5)}
        )

    rule = confirmed(pl.concat(map(unit, "abcdefghijkl")), by="unit")[0]
    assert link(rule) == ({"a"}, "y", 3)
    assert "median" in str(rule.when[0])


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


def test_the_demo_lists_what_was_planted_and_folds_the_chain():
    data, planted = datasets.greenhouse()
    found = mine(data)
    direct = {rule.then[0].column: rule for rule in found if rule.link == "direct"}
    for rule in planted:
        ours = direct.pop(rule.then[0].column)
        assert (set(ours.when), ours.lag) == (set(rule.when), rule.lag)
        assert (ours.since is None, ours.confidence > 0.85 or bool(ours.since)) == (
            rule.since is None,
            True,
        )
    assert not direct
    rest = found[len(planted) :]
    assert {(rule.then[0].column, rule.link, *rule.via) for rule in rest} == {
        ("fan", "indirect", "humidity")
    }
    assert "time of day can explain" in found.notes[0]


def test_counts_are_those_of_a_recount_of_the_printed_rule():
    data = datasets.greenhouse().data.sample(fraction=0.9, seed=0).sort("time")
    found = mine(data, all=True)
    assert [r.counts for r in check([str(r) for r in found], data)] == [r.counts for r in found]
    assert 0.4 < found[0].holdout["pairs"] / found[0].counts.pairs < 0.6
    assert found[0].interval[0] < found[0].confidence < found[0].interval[1]


def test_threads_and_saving_change_nothing(tmp_path):
    data = datasets.greenhouse(12_000).data  # A smaller log is not given threads.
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
    assert data["time"][4300] < rule.since < data["time"][4700]


def test_a_rare_event_in_a_long_log(random):
    event = random.random(1_000_000) < 4e-5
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


def test_copies_are_one_group_and_a_delayed_copy_is_a_rule(noise):
    a = noise(0.95)
    data = log(a=a, twin=2 * a + 0.05 * noise(0), later=np.roll(a, 10) + 0.05 * noise(0))
    found = mine(data)
    assert [*map(list, found.groups)] == [["a", "twin"]]
    assert [link(rule)[1:] for rule in found] == [("later", 10)]
    assert link(mine(data, when="twin")[0]) == ({"twin"}, "later", 10)


def test_a_switch_turns_off_and_a_slow_level_is_said_by_its_build_up(random, noise):
    tank = noise(0.97)
    pump = np.zeros(ROWS)
    for row in range(1, ROWS):
        pump[row] = 0 if tank[row - 1] > 0.8 else 35 if tank[row - 1] < -0.8 else pump[row - 1]
    flow = pump * (1 + 0.02 * noise(0)) + 1e-7 * random.integers(2, size=ROWS)
    then = confirmed(log(tank=tank, flow=flow), target="flow")[0].then[0]
    assert then.is_onset
    assert (then.state, then.ge or then.lt) in {("on", 20), ("off", 20)}

    heater = switch(random, ROWS, 30, 60)
    warmth = np.cumsum(0.02 * (heater - heater.mean()) + 0.05 * noise(0))
    rule = confirmed(log(heater=heater, warmth=warmth), target="warmth")[0]
    assert rule.lag >= 6
    assert rule.confidence - rule.expected > 0.1


def test_a_column_with_an_hourly_reading_leads_one_of_minutes(random):
    hourly, lab = random.normal(size=96), np.full(5760, np.nan)
    lab[::60] = hourly
    y = np.roll(hourly.repeat(60), 20) + 0.3 * random.normal(size=5760)
    rule = confirmed(pl.DataFrame({"lab": lab, "y": y}, nan_to_null=True))[0]
    assert link(rule)[:2] == ({"lab"}, "y")
    assert rule.confidence > 0.8


def test_the_rarest_of_many_states_is_tried_on_either_side(random):
    code = random.choice(60, 20_000, p=np.r_[np.full(59, 0.995 / 59), 0.005])
    state = np.where(follows(random, code == 59, 4, 0.9), 11, random.integers(11, size=len(code)))
    data = pl.DataFrame({"code": [f"c{n}" for n in code], "state": [f"s{n}" for n in state]})
    assert str(confirmed(data)[0]) == "code = c59 => state = s11 after 4 steps"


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


@pytest.mark.parametrize(
    ("within", "delays"), [("1h", "5min..1h"), ("20min..50min", "20min..50min")]
)
def test_an_early_warning_keeps_its_range_and_has_a_scorecard(noise, within, delays):
    a = noise(0.95)
    damp = 70 + 10 * np.roll(smooth(a, 0.7), 8) + noise()
    found = confirmed(log(a=a, damp=damp), target="damp > 82", within=within)
    rule = next(rule for rule in found if rule.warns)
    assert rule.delay == delays
    assert rule.warning["events"] >= rule.warning["caught"] > 0.6 * rule.warning["events"]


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
    [
        ({"target": "b > 99"}, "b > 99 never holds"),
        ({"within": "1h"}, "--within warns of a condition"),
        ({"target": "B"}, "Did you mean 'b'"),
        ({"when": "B"}, "Did you mean 'b'"),
        ({"when": "b", "target": "b"}, "only the target itself"),
        ({"target": "once"}, "once cannot be tested: it has no value that comes and goes"),
        ({"target": "once = 1"}, "once = 1 holds in only 3 of the rows"),
    ],
)
def test_bad_targets(noise, options, said):
    once = np.isin(np.arange(ROWS), [70, 71, 72]).astype(int)
    with pytest.raises(WhenThenError, match=said):
        mine(log(a=noise(), b=noise(), once=once), **options)


def test_concurrent_calls_leave_the_callers_blas_as_it_was():
    data = datasets.unrelated("cycles", rows=600).data
    with threadpool_limits(2, user_api="blas"):
        before = threadpool_info()
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda _: mine(data), range(6)))
        assert threadpool_info() == before


@pytest.mark.parametrize("seed", range(12))
def test_odd_logs_give_a_list_whose_figures_hold_together(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([40, 41, 64, 150, 700]))
    base = wander(random, rows, 0.9)
    columns = {
        "huge": base * 1e300,
        "tiny": np.roll(base, 2) * 1e-300,
        "count": np.arange(rows) // 7.0,
        "gappy": np.where(random.random(rows) < 0.8, np.nan, base),
        "spike": np.where(np.roll(base, 1) > 1.5, random.random(rows), 0),
        "late": np.where(np.arange(rows) > rows - 9, base, np.nan),
        "state": random.choice(["x", "y", "z"], rows, p=[0.9, 0.09, 0.01]),
        "switch": np.roll(base, 1) > 0,
        "wave": np.arange(rows) % 6.0,
    }
    names = random.choice(list(columns), 5, replace=False)
    time = clock("2026-01-01", 2 * rows, int(random.choice([1, 420, 3600, 86_400])))
    data = pl.DataFrame({name: columns[name] for name in names}, nan_to_null=True)
    data = data.with_columns(
        time[np.sort(random.choice(2 * rows, rows)) * (seed % 2) + np.arange(rows) * (1 - seed % 2)]
    )
    for rule in mine(data.unique("time", maintain_order=True), all=True):
        assert rule.counts.both > 0 or rule.verdict == "unconfirmed"
        assert rule.expected is None or 0 <= rule.expected <= 1
        assert rule.hidden or rule.counts.when > 0


def test_gas_rate_leads_co2(shared):
    when, then, lag = link(confirmed(shared / "gas_furnace.csv")[0])
    assert (when, then) == ({"InputGasRate"}, "CO2")
    assert 3 <= lag <= 7


@pytest.mark.parametrize(("pump", "tank"), [("S_PU2", "L_T1"), ("S_PU10", "L_T7")])
def test_a_pumps_first_rule_names_its_tank(shared, pump, tank):
    assert link(mine(shared / "batadal_network.csv", target=pump)[0])[0] == {tank}


@pytest.mark.parametrize("target", [(), "Occupancy"])
def test_light_marks_occupancy(shared, target):
    found = confirmed(shared / "occupancy_train.txt", target=target)
    rule = next(rule for rule in found[:3] if link(rule) == ({"Light"}, "Occupancy", 0))
    assert check(str(rule), shared / "occupancy_test.txt")[0].confidence >= 0.9


def test_a_western_index_leads_the_nikkei_by_a_day(shared):
    found = confirmed(shared / "data_akbilgic.csv", target="NIKKEI", lag="1..7")
    assert found[0].when[0].column in {"SP", "DAX", "FTSE", "EU"}
    assert {rule.lag for rule in found} == {1}
