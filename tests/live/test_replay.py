"""Replaying a log gives the counts of `check`, however it is cut into batches."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from watching import assert_as_check, every, log, piped, replayed

import whenthen
from whenthen import Condition, RuleSet, Watcher, datasets

RULES = [
    "a >= 5 => b < 4",
    "a >= 5 and mode = on => b >= 3 and a < 8 after 1",
    "mode = off => mode = on after 3",
    "a change over 2 > 0 => b minus its median over 4 <= 0 after 2",
    "a < 6 => b > 6 starts within 3",
    "a < 6 => b > 6 starts within 3 after 1",
    "b < 7 => a >= 2 after 70",
]
OVER_TIME = [
    "a mean over 30min > 4 and b spread over 5 < 3 => b total over 3 > 12 after 2",
    "a least over 20min < 2 and a greatest over 1h > 8 => b > 3 after 1",
    "a mean over 15min percent from its median over 7h < -4 => a minus b > 0 after 3",
    "a > 1 for 20min and mode != on => b > 2 for 2 after 2",
    "a > 7 within the last 25min and b < 5 as of 80 ago => mode != off after 1",
    "a > 4 starts => b > 4 starts after 2",
    "a > 2 for 3 starts as of 10min ago => b > 7 within the last 3 after 3",
    "a > 3 => b > 7 after 2..6",
    "a > 3 => b > 7 and mode = on after 0..15min",
    "a > 3 => b > 6 starts after 15min..30min",
    "a > 3 => b mean over 3 > 5 starts after 1..75",
]
TIMED = ["a > 2 => b > 2 after 2 every day 23:00 to 01:30", "hour of day < 2 => b > 4 after 1"]
EVERY_KIND = RULES + OVER_TIME + TIMED


@settings(max_examples=8)
@given(
    gaps=st.lists(
        st.sampled_from([300] * 6 + [1, 150, 290, 310, 449, 450, 600, 3000, 9000]),
        min_size=150,
        max_size=400,
    ),
    size=st.sampled_from([5, 17, 64, 1000]),
    seed=st.integers(0, 99),
)
@example(gaps=[300] * 150, size=5, seed=0)
def test_gaps_and_missing_cells_count_as_in_check(gaps, size, seed):
    seconds = np.cumsum([0, 300, 300, *gaps]).tolist()
    frame = log([datetime(2026, 3, 2, 22) + timedelta(seconds=s) for s in seconds], seed)
    frame[0, "a"], frame[0, "b"] = 1, 1
    checked = whenthen.check(EVERY_KIND, frame)
    watcher, events = replayed(EVERY_KIND, frame, size, step=f"{checked.step_seconds}s")
    assert_as_check(watcher, events, checked)
    assert [r.episodes for r in watcher.record()] == [r.episodes for r in checked]
    assert Watcher(EVERY_KIND).close(frame) == events


@pytest.mark.parametrize("size", [3, 1000])
def test_a_recent_rules_episodes_count_from_its_moment(size):
    frame = log(every(300, 120))
    moments = [*frame["time"][:60:3], frame["time"][-1] + timedelta(days=1)]
    (rule,) = RuleSet.of("a > 1 => b > 4 after 2", step_seconds=300)
    rules = RuleSet.of([replace(rule, since=moment) for moment in moments], step_seconds=300)
    watcher, _ = replayed(rules, frame, size)
    episodes = [rule.episodes for rule in whenthen.check(rules, frame)]
    assert [rule.episodes for rule in watcher.record()] == episodes
    assert len(set(episodes)) > 3


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_an_event_log_of_machines_needs_no_by(size):
    random, rule = np.random.default_rng(0), "event has jam => event has stop after 1min..1h"
    seconds = np.cumsum(random.integers(1, 900, 90)).tolist()
    cells = {"machine": ["m1", "m2", "m3"], "event": ["jam", "stop", "door"]}
    frame = pl.DataFrame(
        {"time": [datetime(2026, 3, 2) + timedelta(seconds=second) for second in seconds]}
        | {name: random.choice(values, len(seconds)) for name, values in cells.items()}
    )
    watcher, events = replayed(rule, frame, size, resample="1min")
    assert_as_check(watcher, events, whenthen.check(rule, frame, resample="1min"))
    assert sorted(watcher.units) == cells["machine"]


@pytest.mark.parametrize("size", [1, 1000])
def test_several_units_readings_are_not_taken_for_one_log(size):
    pumps = [log(every(60, 30), seed).with_columns(pump=pl.lit(f"p{seed}")) for seed in range(2)]
    with pytest.raises(whenthen.WhenThenError, match="--by"):
        replayed(RULES[0], pl.concat(pumps).sort("time"), size)


def test_a_row_at_a_time_gives_the_same_events():
    frame = log(every(300, 220)).filter(pl.int_range(pl.len()) % 11 != 1)
    rules = RuleSet.of(EVERY_KIND, step_seconds=300)
    watcher = Watcher(rules)
    events = [e for row in frame.iter_rows(named=True) for e in watcher.feed(row)] + watcher.close()
    assert_as_check(watcher, events, whenthen.check(rules, frame))
    assert events == Watcher(rules).close(frame)


WEEKDAYS = [day for day in every(86_400, 300, datetime(2026, 1, 5)) if day.weekday() < 5]
MONTHS = pl.date_range(datetime(2000, 1, 1), datetime(2016, 1, 1), "1mo", eager=True)
AUTUMN = pl.datetime_range(
    datetime(2026, 10, 24, 12), datetime(2026, 10, 26), "10m", time_zone="Europe/Oslo", eager=True
)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (log(WEEKDAYS[:40] + WEEKDAYS[41:]), {}),
        (log(MONTHS), {}),
        (log(every(60, 200)).drop("time"), {}),
        (log(AUTUMN), {}),
        (log(AUTUMN.dt.replace_time_zone(None)), {}),
        (log(AUTUMN.dt.replace_time_zone(None)), {"timezone": "Europe/Oslo"}),
        (log([t.strftime("%H:%M") for t in every(600, 300)]), {}),
        (log([1_760_000_000 + 60 * at for at in range(200)]), {"timezone": "Asia/Tokyo"}),
        (log([at for at in range(200) if at % 9 != 5]), {}),
        (log(every(60, 300)), {"exclude": "a change over 2 > 5", "compute": "c=a - b"}),
        (log(every(60, 1500)), {"resample": "7min"}),
    ],
    ids=[
        "trading",
        "months",
        "rows",
        "zoned",
        "summer",
        "named-zone",
        "clock",
        "unix",
        "steps",
        "exclude",
        "resample",
    ],
)
@pytest.mark.parametrize("size", [7, 10_000])
def test_every_kind_of_axis(frame, options, size):
    table = whenthen.read(frame, **options)
    rules = RULES + ["c > 2 => b > 4 after 1"] * ("compute" in options)
    saved = RuleSet.of(rules, step_seconds=table.axis.step_seconds)
    saved = RuleSet(
        saved.conditions, saved.frame, saved.step_seconds, {"preparation": table.preparation}
    )
    assert_as_check(*replayed(saved, frame, size), whenthen.check(saved, frame))


@pytest.mark.parametrize("seconds", [60, 900])
def test_a_saved_rule_keeps_its_duration_on_another_step(seconds):
    rules = RuleSet.of(
        ["a >= 5 => b < 4 after 6", "a change over 30min > 0 => b > 2 after 3"], step_seconds=300
    )
    frame = log(every(seconds, 200))
    watcher, events = replayed(rules, frame, 1)
    assert_as_check(watcher, events, whenthen.check(rules, frame))
    assert watcher.record()[0].lag == 1800 // seconds


def test_mined_rules_repeat_their_preparation():
    data = datasets.greenhouse(3000).data
    data = data.with_columns(
        pl.when(pl.col("co2") % 31 == 0).then(-999).otherwise("wind").alias("wind")
    )
    options = {"outliers": True, "signal": "wind change over 1h", "exclude": "sunlight > 700"}
    rules = whenthen.mine_lagged(data, lag="0,6", max_when=2, max_then=1, **options)
    assert len(rules) > 50
    rules = rules[:: len(rules) // 25]
    content = data.write_csv(separator=";", decimal_comma=True).encode()
    assert_as_check(*piped(rules, content, 20_000), rules)


@pytest.mark.parametrize("step", [None, "2min"])
def test_a_long_log_is_widened_as_it_arrives(step):
    wide = log(every(60, 900)).drop("mode").fill_null(3)
    long = wide.unpivot(index="time", variable_name="sensor").sort("time", maintain_order=True)
    if step:
        long = long.filter(np.random.default_rng(0).random(len(long)) < 0.4)
    rules = whenthen.mine_lagged(long, lag=1, min_confidence=0.2, resample=step)
    assert len(rules) > 3
    assert_as_check(*replayed(rules, long, 37), rules)


@pytest.mark.parametrize(
    "name",
    [
        *("campbell_toa5.txt", "hobo_logger.csv", "gas_furnace.csv"),
        *("occupancy_test.txt", "skab_valve.csv", "sml2010_house.txt", "tep_fault1.dat"),
        *("data_akbilgic.csv", "aloe_ts.csv", "aloe_measures.txt"),
    ],
)
def test_real_logs_replay_exactly(shared, name):
    path = shared / name
    rules = whenthen.mine_lagged(path, lag=2, max_when=1, max_then=1, min_confidence=0.3)[:20]
    content = path.read_bytes()
    watcher, events = piped(rules, content, 1 + len(content) // 3)
    assert_as_check(watcher, events, whenthen.check(rules, path))


@pytest.mark.parametrize("name", ["time", "Time (s)"])
def test_a_time_in_plain_numbers_is_known_from_the_first_row(name):
    frame = log([10 * at for at in range(60) if at % 9 != 5]).rename({"time": name})
    assert_as_check(*replayed(RULES[:3], frame, 1), whenthen.check(RULES[:3], frame))


@pytest.mark.parametrize("cells", [[True, False], ["TRUE", "FALSE"]])
def test_a_truth_written_as_text_matches_from_the_first_row(cells):
    frame = log(every(60, 30)).with_columns(on=pl.Series(cells * 15))
    rule = whenthen.Rule((Condition("on", eq="True"),), (Condition("b", ge=3),), 1)
    checked = whenthen.check(rule, frame)
    assert checked[0].counts.when > 0
    assert_as_check(*replayed(rule, frame, 1), checked)


def test_a_step_that_the_first_rows_got_wrong_is_owned_up_to():
    frame = log(every(300, 30)).filter(pl.int_range(pl.len()) != 1)
    (note,) = replayed(RULES[:3], frame, 1)[0].notes
    assert note.startswith("The step is now 5min, not 10min.")
    watcher, events = replayed(RULES[:3], frame, 1, step="5min")
    assert_as_check(watcher, events, whenthen.check(RULES[:3], frame))
    assert not watcher.notes


def events_log(units, rows=150, seed=0):
    """Simulated errors, each of the kind E1 followed by a failure some hours later."""
    random = np.random.default_rng(seed)
    hours, kinds = random.integers(0, 2000, rows), random.choice(["E1", "E2", "E3"], rows)
    unit, led = random.choice(units, rows), kinds == "E1"
    frame = {
        "time": [datetime(2026, 1, 1) + timedelta(hours=int(h)) for h in [*hours, *hours[led] + 5]],
        "machine": [*unit, *unit[led]],
        "event": [*kinds, *["failure"] * led.sum()],
    }
    return pl.DataFrame(frame).sort("time", maintain_order=True)


@pytest.mark.parametrize("size", [1, 11, 1000])
@pytest.mark.parametrize("saved", [True, False])
def test_an_event_log_is_laid_on_its_step(size, saved):
    frame = events_log(["m1"], 60 if size == 1 else 300).drop("machine")
    rules = [
        "event has E1 => event has failure after 1h..6h",
        "event has E2 within the last 1d => event has E3 after 2h",
    ]
    options = {} if saved else {"resample": "1h"}
    checked = whenthen.check(rules, frame, **options)
    assert checked[0].confidence == 1
    if saved:
        preparation = whenthen.read(frame).preparation
        rules = replace(checked, settings={"preparation": preparation})
    assert_as_check(*replayed(rules, frame, size, **options), checked)


@pytest.mark.parametrize("size", [1, 10_000])
@pytest.mark.parametrize(
    ("mark", "then"), [("HIGH", "alarm = HIGH"), ("HIGH", "alarm has HIGH"), (1, "alarm = 1")]
)
def test_a_blank_alarm_cell_says_that_nothing_happened(mark, then, size):
    frame = log(every(60, 120)).with_columns(
        alarm=pl.when(pl.col("a").shift(2) > 8).then(pl.lit(mark))
    )
    rules = [f"a > 6 => {then} after 2min", f"{then} => b > 3 after 1min..3min"]
    checked = whenthen.check(rules, frame)
    assert 0 < checked[0].confidence < 1
    assert_as_check(*replayed(rules, frame, size), checked)
    assert_as_check(*piped(rules, frame.write_csv(), 30 * size), checked)


@pytest.mark.parametrize("size", [3, 10_000])
@pytest.mark.parametrize("apart", [0, 2])
@pytest.mark.parametrize("filler", [None, -9999])
def test_two_devices_rows_make_one(apart, size, filler):
    wide = log(every(60, 300)).drop("mode").fill_null(3)
    late = wide.select(pl.col("time") + timedelta(seconds=apart), "b")
    frame = pl.concat([wide.drop("b"), late], how="diagonal").sort("time", maintain_order=True)
    frame = frame if filler is None else frame.fill_null(filler)
    rules = whenthen.mine_lagged(frame, lag=1, min_confidence=0.2)
    assert rules[0].counts.pairs == 299
    assert_as_check(*replayed(rules, frame, size), rules)


def test_a_long_log_keeps_its_outage_as_a_gap():
    times = every(60, 400) + every(60, 400, datetime(2026, 4, 2))
    long = log(times).drop("mode").fill_null(3).unpivot(index="time", variable_name="sensor")
    jitter = np.random.default_rng(0).integers(0, 20_000, len(long))
    long = long.with_columns(pl.col("time") + pl.duration(milliseconds=jitter)).sort("time")
    rules = whenthen.mine_lagged(long, lag=1, min_confidence=0.2)
    assert rules[0].counts.pairs < 810
    assert_as_check(*replayed(rules, long, 23), rules)


@pytest.mark.parametrize("size", [13, 10_000])
def test_a_fleets_units_are_counted_apart(size):
    units = [log(every(300, 90), seed).with_columns(site=pl.lit(f"s{seed}")) for seed in range(3)]
    frame = pl.concat(units).sort("time", maintain_order=True)
    watcher, events = replayed(RULES, frame, size, by="site")
    assert_as_check(watcher, events, whenthen.check(RULES, frame, by="site"))
    assert watcher.units == ["s0", "s1", "s2"]
    alone, its_own = replayed(RULES, units[1].drop("site"), size)
    assert [e for e in events if e["unit"] == "s1"] == [e | {"unit": "s1"} for e in its_own]
    assert watcher.record("s1") == alone.record()


def test_a_fleet_of_event_logs():
    frame, rule = events_log(["m1", "m2", "m3"]), "event has E1 => event has failure after 1h..6h"
    checked = whenthen.check(rule, frame, by="machine", resample="1h")
    assert_as_check(*replayed(rule, frame, 20, by="machine", resample="1h"), checked)


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    ("wrong", "minutes"),
    [([7], 1440), ([0], 525_600), ([0], 200.5), ([1], 1440), ([30], 75.5), ([7, 40, 60], 1440)],
    ids=["a day", "first", "first by hours", "second", "an hour", "several"],
)
def test_a_row_stamped_ahead_costs_no_other_row(wrong, minutes, size):
    times = every(60, 100)
    for at in wrong:
        times[at] += timedelta(minutes=minutes)
    frame = log(times).fill_null(5).with_columns(a=pl.lit(9))
    right = frame.filter(~pl.int_range(pl.len()).is_in(wrong))
    rules = ["a > 5 => b > 4 after 3min", "a mean over 5min > 5 => b > 4 after 1min..4min"]
    watcher, events = replayed(rules, frame, size)
    assert_as_check(watcher, events, whenthen.check(rules, right))
    assert sum(e["event"] == "fired" and e["rule"] == 0 for e in events) == 100


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    ("wrong", "days"), [(range(20, 23), 1), (range(20, 50), 400), (range(30), 2)]
)
def test_a_clock_that_is_set_right_again_is_followed(wrong, days, size):
    times = [t + timedelta(days * (at in wrong)) for at, t in enumerate(every(60, 100))]
    watcher, events = replayed("a > 5 => b > 4 after 2min", log(times).with_columns(a=9), size)
    fired = [event["time"] for event in events if event["event"] == "fired"]
    assert fired == [time.isoformat() for time in times]
    assert (len(events), watcher.skipped) == (200, 0)


@pytest.mark.parametrize("size", [1, 1000])
def test_rows_that_are_sent_again_fire_only_once(size):
    frame = log(every(60, 60)).filter(pl.int_range(pl.len()) % 9 != 4)
    watcher, events = replayed(RULES, pl.concat([frame[:40], frame]), size)
    assert_as_check(watcher, events, whenthen.check(RULES, frame))
    assert watcher.skipped == 40


def test_a_fleets_rules_bring_their_units_along_even_if_those_are_years():
    days = (
        log(every(86_400, 500))
        .with_columns(
            year=pl.col("time").dt.year(),
            month=pl.col("time").dt.month(),
            day=pl.col("time").dt.day(),
        )
        .drop("time")
    )
    checked = whenthen.check("a > 4 => b > 4 after 2d", days, by="year")
    watcher, events = replayed(checked, days, 100)
    assert_as_check(watcher, events, checked)
    assert watcher.units == ["2026", "2027"]


@pytest.mark.parametrize(
    "written",
    [["%d/%m/%Y %H:%M"], ["%m/%d/%Y %H:%M"], ["%Y", "%j", "%-H%M"]],
    ids=["day first", "month first", "in parts"],
)
def test_a_time_that_the_first_row_leaves_open_is_settled_by_later_ones(written):
    times = every(1800, 60, datetime(2026, 3, 3))
    names = ["time"] if len(written) == 1 else ["year", "doy", "hhmm"]
    parts = {
        name: [t.strftime(form) for t in times] for name, form in zip(names, written, strict=True)
    }
    watcher, events = replayed(
        RULES,
        log(times).drop("time").with_columns(**{n: pl.Series(v) for n, v in parts.items()}),
        1,
    )
    assert_as_check(watcher, events, whenthen.check(RULES, log(times)))
    assert events[-1]["time"] == times[-1].isoformat()


@pytest.mark.parametrize("size", [2, 1000])
@pytest.mark.parametrize("step", [None, "2min"])
def test_a_long_logs_row_stamped_ahead_costs_no_other_row(step, size):
    long = (
        log(every(60, 100)).drop("mode").fill_null(3).unpivot(index="time", variable_name="sensor")
    )
    long = long.sort("time", maintain_order=True)
    rules = whenthen.mine_lagged(long, lag=2, min_confidence=0.2, resample=step)
    wrong = long[40].with_columns(pl.col("time") + timedelta(days=1))
    watcher, _ = replayed(rules, pl.concat([long[:40], wrong, long[40:]]), size)
    assert [rule.counts for rule in watcher.record()] == [rule.counts for rule in rules]
