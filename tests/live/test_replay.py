"""Replaying a log gives the counts of `check`, however it is cut into batches."""

import json
from collections import Counter
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whenthen
from whenthen import Condition, RuleSet, Watcher, datasets
from whenthen.live import stream
from whenthen.live.sources import Block

RULES = [
    "a >= 5 => b < 4",
    "a >= 5 and mode = on => b >= 3 and a < 8 after 1",
    "mode = off => mode = on after 3",
    "a change over 2 > 0 => b minus its median over 4 <= 0 after 2",
    "a < 6 => b > 6 starts within 3",
    "a < 6 => b > 6 starts within 3 after 1",
    "b < 7 => a >= 2 after 70",
]
TIMED = ["a > 2 => b > 2 after 2 every day 23:00 to 01:30", "hour of day < 2 => b > 4 after 1"]


def log(times, seed=0):
    random, rows = np.random.default_rng(seed), len(times)

    def holed(values):
        return pl.Series(values).set(pl.Series(random.random(rows) < 0.1), None)

    cells = {name: holed(random.integers(0, 10, rows).astype(float)) for name in "ab"}
    return pl.DataFrame({"time": times, **cells, "mode": holed(random.choice(["on", "off"], rows))})


def every(seconds, rows, start=datetime(2026, 3, 2, 22)):
    return [start + timedelta(seconds=seconds * at) for at in range(rows)]


def replayed(rules, frame, size, **options):
    watcher = Watcher(rules, **options)
    events = [e for batch in frame.iter_slices(size) for e in watcher.feed(batch)]
    return watcher, events + watcher.close()


def piped(rules, content, size, **options):
    watcher = Watcher(rules, **options)
    blocks = [Block(content[at : at + size]) for at in range(0, len(content), size)]
    lines = b"".join(stream.events(watcher, iter([*blocks, Block(b"", last=True)])))
    return watcher, [json.loads(line) for line in lines.splitlines()]


def assert_as_check(watcher, events, checked):
    assert [rule.counts for rule in watcher.record()] == [rule.counts for rule in checked]
    seen = Counter((event["rule"], event["event"]) for event in events)
    for at, rule in enumerate(checked):
        assert seen[at, "held"] == rule.counts.both
        assert seen[at, "held"] + seen[at, "failed"] == rule.counts.when
        assert seen[at, "fired"] == rule.counts.when + seen[at, "unknown"]


@settings(max_examples=25)
@given(
    gaps=st.lists(
        st.sampled_from([300] * 6 + [1, 150, 290, 310, 449, 450, 600, 3000]), max_size=250
    ),
    size=st.sampled_from([3, 17, 64, 1000]),
    seed=st.integers(0, 99),
)
def test_gaps_and_missing_cells_count_as_in_check(gaps, size, seed):
    seconds = np.cumsum([0, 300, 300, *gaps]).tolist()
    frame = log([datetime(2026, 3, 2, 22) + timedelta(seconds=s) for s in seconds], seed)
    frame[0, "a"], frame[0, "b"] = 1, 1
    checked = whenthen.check(RULES + TIMED, frame)
    watcher, events = replayed(RULES + TIMED, frame, size, step=f"{checked.step_seconds}s")
    assert_as_check(watcher, events, checked)
    assert [r.episodes for r in watcher.record()] == [r.episodes for r in checked]
    assert Watcher(RULES + TIMED).close(frame) == events


def test_a_row_at_a_time_gives_the_same_events():
    frame = log(every(300, 330)).filter(pl.int_range(pl.len()) % 11 != 1)
    rules = RuleSet.of(RULES + TIMED, step_seconds=300)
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
