from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.table.event_lists import events_column, events_note
from whenthen.table.load import load
from whenthen.table.membership import Membership

START = datetime(2024, 5, 6)


def at(*minutes):
    return [START + timedelta(minutes=float(minute)) for minute in minutes]


def sensors(rows=600, **columns):
    noise = np.random.default_rng(0).normal(size=rows)
    return pl.DataFrame({"time": at(*range(rows)), "noise": noise, **columns}, strict=False)


def filled(table, column):
    return {row: items for row, items in enumerate(table.frame[column].to_list()) if items != []}


def event_log(name="event", seed=0):
    """A trip follows each low flow by half an hour; a door opens at random, and with some trips."""
    random = np.random.default_rng(seed)
    lows, doors = np.sort(random.choice(20_000, (2, 60), replace=False))
    minutes = [*lows, *(lows + 30), *doors, *(lows[:9] + 30)]
    what = ["low flow"] * 60 + ["trip"] * 60 + ["door, open"] * 69
    return pl.DataFrame({"time": at(*minutes), name: what}).sort("time")


@pytest.mark.parametrize("name", ["event", "Alarm text", "what"])
def test_an_event_log_needs_no_options(name):
    log = event_log(name)
    table = whenthen.read(log)
    assert (table.axis.regular, table.axis.step_seconds, table.frame[name].null_count()) == (
        True,
        300,
        0,
    )
    assert set(table.frame[name].explode().drop_nulls()) == set(log[name])
    rule = f'"{name}" has "low flow" => "{name}" has trip after 30min'
    found = whenthen.check([rule], log)[0].counts
    assert found.both == found.when == found.then > 55


def test_codes_details_and_units_of_an_event_log():
    log = pl.DataFrame(
        {
            "time": at(0, 0, 60, 60, 300, 420, 1020, 1020),
            "machineID": [1, 2, 1, 1, 2, 1, 2, 2],
            "error code": [7, 7, 7, 9, 9, 7, 9, 7],
            "duration": [1.5, 2, 3, 4, 5, 6, 7, 8],
        }
    )
    table = whenthen.read(log, resample="1h")
    assert filled(table, "machineID 1 error code") == {0: ["7"], 1: ["7", "9"], 7: ["7"]}
    assert table.frame["machineID 2 duration"].drop_nulls().to_list() == [2, 5, 8]


@pytest.mark.parametrize(("name", "number"), [("Description", "Priority"), ("Message", "Value")])
def test_an_event_may_have_a_number_beside_it(name, number):
    log = event_log(name).with_columns(pl.int_range(pl.len()).mod(7).alias(number))
    assert whenthen.read(log).frame[name].equals(whenthen.read(event_log(name)).frame[name])


def test_events_may_be_bare_times_or_come_at_counts():
    minutes = [0, 3, 4, 20, 27, 29, 41]
    assert list(filled(whenthen.read(pl.DataFrame({"at": at(*minutes)})), "event")) == minutes
    table = whenthen.read(pl.DataFrame({"cycle": minutes, "fault": list("abababa")}), time="cycle")
    assert (table.axis.kind, list(filled(table, "fault"))) == ("rows", minutes)


def test_events_at_one_time_of_an_autumn_night_are_no_change_of_the_clock():
    hours = [0, 26, 26, 29, 40, 41]
    times = [datetime(2024, 10, 26) + timedelta(hours=hour) for hour in hours]
    table = whenthen.read(pl.DataFrame({"time": times, "event": list("abcabc")}))
    assert filled(table, "event") == {0: ["a"], 26: ["b", "c"], 29: ["a"], 40: ["b"], 41: ["c"]}


def test_saved_rules_keep_an_event_logs_step_on_any_unit():
    saved = whenthen.read(event_log()).preparation
    for rows in (1, 2, 40):
        table = load(event_log(seed=1)[:rows], ReadOptions(), saved=saved)
        assert table.frame["event"].explode().count() == rows
        assert len(table) == 1 or table.axis.step_seconds == 300


@pytest.mark.parametrize(
    "columns",
    [
        {"time": at(*range(40)), "event": ["a", "b"] * 20},
        {"time": at(*np.arange(40) ** 2), "state": ["on", "off"] * 20},
        {"time": at(*np.arange(40) ** 2), "alarm": ["ok", "high"] * 20, "heat": np.arange(40) % 7},
    ],
    ids=["at a step", "a state", "beside a reading"],
)
def test_what_is_no_event_log(columns):
    frame = pl.DataFrame(columns)
    assert whenthen.read(frame).frame.equals(frame.drop("time"))


MARKED = [17, 40, 41, 230, 231, 232, 410, 577]


def marks(mark, blank=None):
    return [mark if row in MARKED else blank for row in range(600)]


@pytest.mark.parametrize(
    ("name", "cells", "then"),
    [
        ("alarm", marks("HIGH TEMP"), 'has "HIGH TEMP"'),
        ("remark", marks("HIGH", ""), "= HIGH"),
        ("alarm", marks("HIGH", "---"), "= HIGH"),
        ("alarm", marks(1), "= 1"),
        ("jam", marks(True), "= true"),
        ("jam", marks("TRUE"), "= true"),
        ("fault code", marks(17), "= 17"),
    ],
)
@pytest.mark.parametrize("timed", [True, False])
def test_a_blank_among_marks_is_observed(name, cells, then, timed):
    log = sensors(**{name: cells}).drop([] if timed else "time")
    assert name in whenthen.read(log).columns
    found = whenthen.check([f'noise > 0 => "{name}" {then}'], log)[0].counts
    assert (found.observed, found.then) == (600, len(MARKED))


def test_marks_are_gathered_on_a_longer_step_and_are_never_held():
    log = sensors(alarm=marks("HIGH"))
    rows = {2: ["HIGH"], 4: ["HIGH"], 5: ["HIGH"], 23: ["HIGH"], 24: ["HIGH"], 41: ["HIGH"]}
    assert filled(whenthen.read(log, resample="10min"), "alarm") == rows | {58: ["HIGH"]}
    long = log.cast({"noise": pl.String}).unpivot(index="time", variable_name="tag").drop_nulls()
    assert list(filled(whenthen.read(long), "alarm")) == MARKED


def test_a_unit_with_no_mark_is_observed_too():
    saved = whenthen.read(sensors(alarm=marks("HIGH"), jam=marks(1))).preparation
    table = load(sensors(3, alarm=[None] * 3, jam=[None] * 3), ReadOptions(), saved=saved)
    assert table.frame.drop("noise").rows() == [([], 0)] * 3
    saved = whenthen.read(sensors(alarm=marks(None, ""))).preparation
    table = load(sensors(alarm=marks("HIGH")), ReadOptions(), saved=saved)
    assert list(filled(table, "alarm")) == MARKED


@pytest.mark.parametrize(
    "cells",
    [
        [["sun", "rain"][row // 60 % 2] if row % 30 == 0 else None for row in range(600)],
        [["sun", "rain"][row % 7 % 2] if row > 500 else None for row in range(600)],
    ],
    ids=["a slower sensor", "one fitted late"],
)
def test_a_sparse_category_is_no_column_of_marks(cells):
    assert whenthen.read(sensors(sky=cells)).frame["sky"].to_list() == cells


def test_rules_mined_on_marks_as_a_category_keep_their_counts():
    saved = {"forms": {"noise": "number", "alarm": "category"}}
    table = load(sensors(alarm=marks("HIGH")), ReadOptions(), saved=saved)
    assert table.frame["alarm"].to_list() == marks("HIGH")


@pytest.mark.parametrize("head", ["", "failed at\n"])
def test_bare_times_go_to_the_first_row_at_or_after_them(tmp_path, head):
    path = tmp_path / "events.csv"
    path.write_text(head + "".join(f"{time}\n" for time in at(-1, 0, 10.5, 10.7, 599, 599.5)))
    table = whenthen.read(sensors(), events=path)
    assert filled(table, events_column(table)) == {0: ["event"], 11: ["event"], 599: ["event"]}
    assert "Matched 4 events to rows, in event; 2 fell outside the log." in table.notes
    assert str(path) not in str(table.preparation)


def test_a_list_keeps_its_own_names_zone_and_the_logs_order_of_day_and_month():
    events = pl.DataFrame({"when": ["06/05/2024 01:00"] * 2, "failure": ["pump seal", None]})
    assert filled(whenthen.read(sensors(), events=events), "failure") == {
        60: ["pump seal", "event"]
    }
    zoned = sensors().with_columns(pl.col("time").dt.replace_time_zone("Europe/Oslo"))
    events = pl.DataFrame({"time": [START.replace(hour=1, tzinfo=UTC)]})
    assert list(filled(whenthen.read(zoned, events=events), "event")) == [180]


@pytest.mark.parametrize("key", ["site", "engine", "column_1"])
@pytest.mark.parametrize(
    ("log", "options", "column", "values"),
    [
        (sensors(), {}, "time", at(4, 6, 700, 8)),
        (sensors().drop("time"), {}, "row", [5, 7, 701, 9]),
        (sensors(cycle=range(10, 6010, 10)).drop("time"), {}, "cycle", [50, 61, 7010, 90]),
        (sensors(n=range(10, 6010, 10)).drop("time"), {"time": "n"}, "at", [50, 61, 7010, 90]),
    ],
    ids=["times", "rows", "a rising column", "a count of steps"],
)
def test_each_unit_gets_its_own_events(key, log, options, column, values):
    events = pl.DataFrame({key: [1, 2, 2, 9], column: values})
    tables = [
        load(
            log,
            ReadOptions(events=events, **options),
            unit=Membership(name=name, names=frozenset("123"), by="site"),
        )
        for name in "123"
    ]
    assert [list(filled(table, "event")) for table in tables] == [[4], [6], []]
    assert "event" in tables[0].columns
    note = events_note(table.preparation for table in tables)
    assert note.startswith("Matched 2 events to rows, in event; 1 fell outside the log. 1 more")


def test_rules_never_open_a_list(tmp_path):
    events = pl.DataFrame({"time": at(5)})
    events.write_csv(tmp_path / "events.csv")
    table = whenthen.read(sensors(), events=events)
    saved = {**table.preparation, "options": {"events": str(tmp_path / "events.csv")}}
    assert "event" not in load(sensors(), ReadOptions(), saved=saved).frame
    needs = whenthen.check(["noise > 0 => event has event"], table).conditions
    with pytest.raises(WhenThenError, match="--events FILE"):
        load(sensors(), ReadOptions(), saved=saved, needs=needs)


def test_a_table_takes_one_list():
    events = pl.DataFrame({"time": at(5)})
    table = load(whenthen.read(sensors()), ReadOptions(events=events))
    assert list(filled(table, "event")) == [5]
    assert load(table, ReadOptions(events=events)) is table
    with pytest.raises(WhenThenError, match="other --events"):
        load(table, ReadOptions(events=pl.DataFrame({"time": at(6)})))


def test_a_list_with_no_time_is_refused():
    with pytest.raises(WhenThenError, match="In --events: No column holds a time"):
        whenthen.read(sensors(), events=pl.DataFrame({"failure": ["seal"]}))
    with pytest.raises(WhenThenError, match="no clock"):
        whenthen.read(sensors().drop("time"), events=pl.DataFrame({"time": at(5)}))
