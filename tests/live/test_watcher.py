"""What a watcher says, and when."""

import time
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from watching import kinds, row

from whenthen import RuleSet, Watcher, WhenThenError, check, datasets

RULE = RuleSet.of("a > 5 => b > 5 after 2", step_seconds=60)


def brief(events):
    return [(event["event"], event["time"][11:16]) for event in events]


def test_an_outcome_waits_until_no_nearer_row_can_come():
    watcher = Watcher(RULE)
    assert watcher.feed(row(0, a=9)) == [
        {
            "event": "fired",
            "rule": 0,
            "time": "2026-01-01T00:00:00",
            "due": "2026-01-01T00:02:00",
            "name": "a > 5 => b > 5 after 2min",
            "readings": {"a": 9},
        }
    ]
    assert watcher.feed([row(1), row(1.8, b=9)]) == []
    assert brief(watcher.feed(row(2.1))) == [("failed", "00:00")]


def test_a_gap_a_missing_cell_and_the_end_leave_outcomes_unknown():
    watcher = Watcher(RULE)
    watcher.feed([row(0, a=9), row(1, a=9)])
    assert brief(watcher.feed(row(3, a=9, b=None))) == [
        ("unknown", "00:00"),
        ("unknown", "00:01"),
        ("fired", "00:03"),
    ]
    assert brief(watcher.close()) == [("unknown", "00:03")]
    with pytest.raises(WhenThenError, match="closed"):
        watcher.feed(row(4))


def test_one_alert_an_episode_keeps_the_whole_record():
    watcher = Watcher(RULE, episodes=True)
    values = [9, 9, 9, 0, 9, 9, 0, 0]
    events = [e for at, a in enumerate(values) for e in watcher.feed(row(at, a, 9))]
    assert brief(events) == [
        ("fired", "00:00"),
        ("held", "00:00"),
        ("fired", "00:04"),
        ("held", "00:04"),
    ]
    assert watcher.record()[0].counts.both == 5


def test_an_early_warning_is_silent_while_its_event_holds():
    watcher = Watcher("a > 5 => b > 5 starts within 2min")
    events = [e for at, b in enumerate([0, 9, 9, 9]) for e in watcher.feed(row(at, 9, b))]
    assert brief(events) == [("fired", "00:00"), ("held", "00:00")]


def test_a_period_does_not_bind_but_a_recurring_one_does():
    rules = [
        "a > 5 => b > 5 during 2020-01-01 to 2020-02-01",
        "a > 5 => b > 5 every day 06:00 to 07:00",
    ]
    watcher = Watcher(rules)
    assert {event["rule"] for event in watcher.feed(row(0, 9))} == {0}
    assert {event["rule"] for event in watcher.feed(row(390, 9))} == {0, 1}


def test_without_a_time_rows_are_numbered_from_one():
    watcher = Watcher("Items has d => Items has c after 3")
    (event,) = watcher.feed({"Items": "a, d"})
    assert (event["time"], event["due"], event["readings"]) == (1, 4, {"Items": ["a", "d"]})
    events = Watcher("Items has d => Items has c after 3").close(datasets.basket_example())
    assert [event["event"] for event in events].count("held") == 3


def test_due_follows_trading_days_and_months():
    days = [datetime(2026, 1, day) for day in (5, 6, 7, 8, 9, 12, 13, 14, 15, 16)]
    frame = pl.DataFrame({"day": days, "a": [0] * 9 + [9], "b": 0})
    assert Watcher("a > 5 => b > 5 after 1").feed(frame)[0]["due"] == "2026-01-19T00:00:00"
    fired = Watcher("a > 5 => b > 5 after 1mo").feed({"day": "2026-02-28", "a": 9, "b": 0})
    assert fired[0]["due"] == "2026-03-31T00:00:00"


@pytest.mark.parametrize("size", [1, 99])
def test_late_repeated_timeless_and_far_rows_are_skipped(size):
    rows = [row(0, 9), row(1), row(0.5, 9), row(1, 9), {"time": "soon", "a": 9}, row(10**7, 9)]
    rows += [row(2, b=9), row(3)]
    watcher = Watcher(RULE)
    events = [e for at in range(0, 8, size) for e in watcher.feed(rows[at : at + size])]
    assert brief(events) == [("fired", "00:00"), ("held", "00:00")]
    assert watcher.skipped == 4
    for words in ("is late", "repeats a time", "'soon'", "far in the future"):
        assert words in " ".join(watcher.notes)


def test_a_long_outage_is_believed():
    watcher = Watcher(RULE)
    events = [e for minute in (0, 1, 10**5, 10**5 + 1) for e in watcher.feed(row(minute, 9))]
    assert [event["event"] for event in events].count("fired") == 4


def drifting(chances, seed=0):
    random, rows = np.random.default_rng(seed), 4000 * len(chances)
    a = np.repeat(random.random(rows // 8) < 0.3, 8)
    works = np.repeat(random.random(rows // 8) < np.repeat(chances, 500), 8)
    b = np.roll(a & works, 2) | (random.random(rows) < 0.05)
    return pl.DataFrame({"a": a * 9.0, "b": b * 9.0})


@pytest.mark.parametrize("saved", [True, False])
def test_it_says_when_a_rule_stops_holding_and_when_it_resumes(saved):
    rules = "a > 5 => b > 5 after 2"
    watcher = Watcher(check(rules, drifting([0.9], 1)) if saved else rules, status=True)
    turns, holding = [], []
    for part in drifting([0.9, 0.9, 0.9, 0.0, 0.9]).iter_slices(4000):
        turns += [e for e in watcher.feed(part) if e["event"] in ("stopped", "resumed")]
        holding.append(watcher.record()[0].holding)
    assert holding == [True, True, True, False, True]
    assert [turn["event"] for turn in turns] == ["stopped", "resumed"]
    assert 12_000 < turns[0]["time"] < 12_600
    assert "Rule 0 has stopped holding" in watcher.notes[0]


def test_notes_on_several_rules_come_in_time_order():
    log = drifting([0.9, 0.0, 0.9])
    watcher = Watcher(check(["a > 5 => b > 5 after 2", "a > 6 => b > 6 after 2"], log[:4000]))
    watcher.feed(log)
    assert ["stopped" in note for note in watcher.notes] == [True, True, False, False]


def test_the_tail_is_as_long_as_the_lag_and_look_back():
    watcher = Watcher("a change over 200 > 5 => b > 5 after 300")
    for part in drifting([0.9] * 10).iter_slices(2000):
        watcher.feed(part)
        assert len(watcher._tracks[None].memory.tail) <= 540


def test_pandas_rows_and_frames():
    frame = pd.DataFrame([row(0, 9), row(1), row(2, b=9)]).set_index("time")
    watcher = Watcher(RULE)
    one_by_one = [event for _, cells in frame.iterrows() for event in watcher.feed(cells)]
    assert one_by_one == Watcher(RULE).feed(frame)
    assert brief(one_by_one) == [("fired", "00:00"), ("held", "00:00")]


def test_a_key_may_be_absent_from_some_rows():
    watcher = Watcher("mode = on => b > 5 after 1")
    rows = [{"b": 1}, {"mode": "on"}, {"b": 9, "mode": None}]
    assert [e["event"] for cells in rows for e in watcher.feed(cells)] == ["fired", "held"]


@pytest.mark.parametrize(
    ("rules", "rows", "options", "message"),
    [
        ("wnd > 1 => b > 1", pl.DataFrame({"wind": [1], "b": [1]}), {}, "Did you mean 'wind'"),
        ("a > 1 => b > 1 after 1h", pl.DataFrame({"a": [1] * 5, "b": 1}), {}, "need a time column"),
        (RULE, "1,2,3", {}, "Give a row as a dict"),
        (RULE, row(0), {"outliers": True}, "Mine with --outliers"),
        (RULE, pl.DataFrame([row(0)]), {"by": "site"}, "no column 'site'"),
        (RULE, [row(-at) for at in range(20)], {}, "newest row comes first"),
        (RULE, row(0), {"events": "failures.csv"}, "takes no --events"),
        (RULE, row(0), {"step": 3}, "--step must be a duration"),
        (RULE, row(0), {"timezone": "Mars"}, "no time zone"),
    ],
)
def test_bad_input_names_its_cause(rules, rows, options, message):
    with pytest.raises(WhenThenError, match=message):
        Watcher(rules, **options).feed(rows)


def test_an_event_carries_its_rules_name_and_the_readings_that_made_it_fire():
    text = "a mean over 2 > 3 and a < 9 and b > 5 as of 2 ago and "
    text += "b < 1 within the last 2 => b > 0 after 1"
    rules = RuleSet.of(text)
    watcher = Watcher(replace(rules, frame=rules.frame.with_columns(name=pl.lit("Damp"))))
    fired, held = watcher.feed([row(0, 0, 7), row(1, 4, 0.5), row(2, 5, 3), row(3, 0, 3)])
    assert held == fired | {"event": "held"}
    assert fired["name"] == "Damp"
    assert fired["readings"] == {
        "a mean over 2 steps": 4.5,
        "a": 5,
        "b as of 2 steps ago": 7,
        "b within the last 2 steps": 0.5,
    }


@pytest.mark.parametrize("then", ["b > 5 starts", "event has event"])
@pytest.mark.parametrize("rows", [list, pl.DataFrame])
def test_an_alarm_runs_without_its_events_column(then, rows):
    rules = RuleSet.of(f"a > 5 => {then} after 1..2", step_seconds=60)
    watcher = Watcher(replace(rules, settings={"miner": "warn", "quiet": "2min"}))
    cells = [{"time": row(at)["time"], "a": 9} for at in range(5)]
    events = watcher.feed(rows(cells[:3])) + watcher.close(rows(cells[3:]))
    assert sorted(kinds(events)) == ["fired"] * 5 + ["unknown"] * 5
    assert "outcomes are unknown" in watcher.notes[0]


def test_a_key_that_is_renamed_is_missed():
    watcher = Watcher(RULE)
    for minute in range(30):
        watcher.feed(row(minute) if minute < 5 else {"time": row(minute)["time"], "A": 9, "b": 0})
    assert [note.partition(".")[0] for note in watcher.notes] == ["The feed no longer has a"]
    hourly = Watcher(RULE)
    for minute in range(50):
        hourly.feed(row(minute, 1 if minute % 25 == 0 else None))
    assert not hourly.notes


def test_an_event_fires_when_its_step_has_passed_though_no_row_follows(monkeypatch):
    watcher = Watcher("event has E1 => event has failure after 1h")
    assert watcher.feed({"time": "2026-01-01 10:00:20", "event": "E1"}) == []
    began = time.monotonic()
    for seconds, expected in [(30, []), (45, [("fired", "10:01")])]:
        monkeypatch.setattr(time, "monotonic", lambda seconds=seconds: began + seconds)
        assert brief(watcher.feed([])) == expected
