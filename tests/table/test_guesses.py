"""Logs that resemble a special layout: those that are one, and ordinary ones that are not."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import whenthen

ROWS = 300
X, Y = np.random.default_rng(0).uniform(0, 10, (2, ROWS)).round(2)
MINUTES = np.arange(ROWS) * 60
UNEVEN = np.cumsum(np.random.default_rng(1).integers(5, 400, ROWS))


def log(seconds, **columns):
    times = [datetime(2024, 5, 6) + timedelta(seconds=int(second)) for second in seconds]
    return pl.DataFrame({"time": times, **columns}, nan_to_null=True)


def assert_unchanged(frame):
    assert whenthen.read(frame).frame.equals(frame.drop("time", strict=False))


@pytest.mark.parametrize("filler", ["NA", "NaN", "None", "-", " ", "-9999"])
@pytest.mark.parametrize("apart", [0, 2])
def test_devices_in_turn_may_fill_the_cells_of_others(tmp_path, filler, apart):
    turns = pl.concat([log(MINUTES, x=X), log(MINUTES + apart, y=Y)], how="diagonal").sort("time")
    turns.write_csv(tmp_path / "log.csv", null_value=filler)
    assert whenthen.read(tmp_path / "log.csv").frame.equals(pl.DataFrame({"x": X, "y": Y}))


@pytest.mark.parametrize("delay", [3, 5, 7])
@pytest.mark.parametrize("long", [False, True])
def test_the_step_of_a_log_of_changes_keeps_its_delay(delay, long):
    seconds, on = (
        60 * np.cumsum(np.random.default_rng(2).integers(10, 31, ROWS)),
        np.arange(ROWS) % 2,
    )
    changes = pl.concat([log(seconds, x=on), log(seconds + 60 * delay, y=on)], how="diagonal")
    if long:
        changes = changes.unpivot(index="time", variable_name="sensor").drop_nulls()
    found = whenthen.check([f"x = 1 => y = 1 after {delay}min"], changes.sort("time"))[0].counts
    assert found.both == found.when > ROWS


def test_lost_readings_at_uneven_times_are_not_held():
    lost = np.random.default_rng(3).random((2, ROWS)) < 0.7
    assert_unchanged(log(UNEVEN, x=np.where(lost[0], np.nan, X), y=np.where(lost[1], np.nan, Y)))


def test_a_state_written_on_change_is_no_mark():
    rows = np.flatnonzero(Y > 9)
    states = pl.Series([None] * ROWS, dtype=pl.String).scatter(
        rows, [["run", "idle", "stop"][at % 3] for at in range(len(rows))]
    )
    assert_unchanged(log(MINUTES, x=X, pump=states))


def test_switches_at_uneven_times_are_no_events():
    assert_unchanged(log(UNEVEN, pump=["on", "off"] * (ROWS // 2)))
    assert_unchanged(
        log(UNEVEN, door=np.where(X > 5, "open", "shut"), lamp=np.where(Y > 5, "on", "off"))
    )


@pytest.mark.parametrize(
    ("name", "marked"), [("alarm", Y < 6), ("leak", abs(MINUTES - 9000) < 900)]
)
def test_one_word_is_a_mark_though_it_is_common_or_comes_once_for_long(tmp_path, name, marked):
    frame = log(MINUTES, x=X, **{name: ["yes" if mark else None for mark in marked]})
    frame.write_csv(tmp_path / "log.csv")
    assert whenthen.read(tmp_path / "log.csv").frame[name].list.len().to_list() == marked.tolist()


@pytest.mark.parametrize("name", ["setpoint", "depth (m)"])
def test_a_ramp_in_the_first_column_is_a_reading(name):
    assert_unchanged(pl.DataFrame({name: 20 + np.arange(ROWS) / 4, "x": X}))


@pytest.mark.parametrize("names", [map(str, range(1, 25)), ["9:00", "10:00", "11:00", "12:00"]])
def test_a_reading_beside_columns_named_like_slots_is_kept(names):
    assert_unchanged(log(MINUTES * 1440, **dict.fromkeys(names, X), sales=Y))


@pytest.mark.parametrize("label", ["Rows", "Records", "Total samples"])
def test_a_count_below_a_table_with_no_time_is_a_footer(tmp_path, label):
    frame = pl.DataFrame({"kind": np.where(Y > 5, "a", "b"), "x": X})
    (tmp_path / "log.csv").write_text(f"{frame.write_csv()}{label},{ROWS}\n")
    assert whenthen.read(tmp_path / "log.csv").frame.equals(frame)
