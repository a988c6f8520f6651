"""Logs whose rows are not one to a step. Each is held against the clean table it was made from."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.table.load import load

START = datetime(2024, 5, 6)


def clean(minutes, seed=0):
    """y repeats x ten minutes later."""
    x = np.random.default_rng(seed).uniform(0, 10, max(minutes) + 11).round(3)
    minutes = np.array(minutes)
    times = [START + timedelta(minutes=int(minute)) for minute in minutes]
    return pl.DataFrame({"time": times, "x": x[minutes + 10], "y": x[minutes]})


def late(frame, seconds):
    shift = pl.Series(np.broadcast_to(np.multiply(seconds, 1e6), len(frame))).cast(pl.Int64)
    return frame.with_columns(pl.col("time") + shift.cast(pl.Duration("us")))


def as_long(wide, **seconds):
    parts = (
        late(wide.select("time", sensor=pl.lit(name), value=name), seconds.get(name, 0))
        for name in wide.columns[1:]
    )
    return pl.concat(parts).drop_nulls().sort("time", maintain_order=True)


def in_turn(wide, **seconds):
    parts = (late(wide.select("time", name), seconds.get(name, 0)) for name in wide.columns[1:])
    return pl.concat([part.drop_nulls() for part in parts], how="diagonal").sort("time")


def counts(data, rule="x > 5 => y > 5 after 10min", **options):
    return whenthen.check([rule], data, **options)[0].counts


OUTAGE = [*range(600), *range(43_800, 44_400)]
NIGHTS = [minute for minute in range(8 * 1440) if minute % 1440 < 120]


@pytest.mark.parametrize("minutes", [OUTAGE, NIGHTS], ids=["a month", "every night"])
@pytest.mark.parametrize("seconds", [0, 2, 20])
def test_an_outage_of_a_long_table_is_a_gap(minutes, seconds):
    wide = clean(minutes)
    assert whenthen.read(as_long(wide, y=seconds)).frame.equals(wide.drop("time"))
    assert counts(as_long(wide, y=seconds)) == counts(wide)
    assert counts(as_long(wide), resample="1min") == counts(wide)


@pytest.mark.parametrize("form", [as_long, in_turn])
@pytest.mark.parametrize("outages", [1, 5])
def test_changes_are_held_through_quiet_times_but_not_through_an_outage(form, outages):
    random = np.random.default_rng(1)
    seconds = (
        np.cumsum(random.exponential(60, 600)).round()
        + np.arange(600) * (outages + 1) // 600 * 30 * 86_400
    )
    states = {name: np.full(600, np.nan) for name in "xy"}
    for name, rows in zip("xy", np.array_split(random.permutation(600), 2), strict=True):
        states[name][np.sort(rows)] = np.arange(300) % 2
    changes = late(pl.DataFrame({"time": [START] * 600, **states}, nan_to_null=True), seconds)
    table = whenthen.read(form(changes))
    assert (~table.axis.follows[1:]).sum() == outages
    assert len(table) * table.axis.step_seconds == pytest.approx(600 * 60, rel=0.1)
    assert table.frame.tail(-20).null_count().row(0) == (0, 0)
    assert load(form(changes), ReadOptions(), saved=table.preparation).frame.equals(table.frame)


@pytest.mark.parametrize("form", [as_long, in_turn, lambda wide, **_: wide])
@pytest.mark.parametrize("year", [1970, 2000, 2106])
def test_a_row_from_an_unset_clock_is_left_out(form, year):
    wide = clean(range(300))
    log = form(wide, y=7)
    stray = log[:1].with_columns(time=datetime(year, 1, 1))
    table = whenthen.read(pl.concat([log[:90], stray, log[90:]]))
    assert table.frame.equals(wide.drop("time"))
    assert any(str(year) in note for note in table.notes)


def test_a_sampled_entity_is_missing_where_it_has_no_row():
    wide = clean(range(600))
    lost = (np.random.default_rng(0).random(600) < 0.1) | (np.arange(600) > 400)
    wide = wide.with_columns(wide["y"].set(pl.Series(lost), None))
    for options in ({}, {"resample": "1min"}):
        assert whenthen.read(as_long(wide), **options).frame.equals(wide.drop("time"))


def test_registers_that_take_turns_are_not_held():
    wide = clean(range(0, 60 * 24 * 30, 60))
    peak = pl.col("time").dt.hour().is_between(7, 21)
    wide = wide.with_columns(pl.when(~peak).then("x"), pl.when(peak).then("y"))
    assert whenthen.read(as_long(wide)).frame.equals(wide.drop("time"))


def test_slower_entities_and_switches_are_held_among_sampled_ones():
    wide = clean(range(600))
    switch = np.cumsum(np.random.default_rng(0).random(600) < 0.1) % 2.0
    hourly = wide["y"][np.arange(600) // 60 * 60]
    written = wide.with_columns(
        pl.when(pl.col("time").dt.minute() == 0).then("y"),
        on=pl.when(pl.Series(np.diff(switch, prepend=-1) != 0)).then(pl.Series(switch)),
    )
    table = whenthen.read(as_long(written))
    assert table.frame.equals(wide.with_columns(y=hourly, on=switch).drop("time"))


@pytest.mark.parametrize("seconds", [0.3, 2, 30, -2, "jitter", "drift"])
def test_devices_that_take_turns_give_one_row_a_round(seconds):
    wide = clean(OUTAGE)
    shifts = {"jitter": np.random.default_rng(0).uniform(1, 6, 1200), "drift": np.arange(1200) / 60}
    log = in_turn(wide, y=shifts.get(seconds, seconds))
    table = whenthen.read(log)
    assert table.axis.step_seconds == 60
    assert table.frame.equals(wide.drop("time"))


def test_three_devices_with_names_rates_and_lapses_of_their_own():
    wide = clean(range(900)).with_row_index()
    wide = wide.with_columns(
        x=pl.when(~pl.col("index").is_between(100, 150)).then("x"),
        z=pl.when(pl.col("index") % 60 == 0).then("y"),
    ).drop("index")
    log = in_turn(wide, y=2, z=4)
    device = pl.coalesce(pl.when(pl.col(n).is_not_null()).then(pl.lit(n.upper())) for n in "xyz")
    table = whenthen.read(log.with_columns(device=device).with_row_index("row"))
    assert table.frame.equals(wide.drop("time"))
    assert table.axis.regular


def test_a_column_that_both_devices_fill_keeps_the_first_value():
    wide = clean(range(300))
    table = whenthen.read(in_turn(wide, y=2).with_columns(signal=pl.coalesce("x", "y")))
    assert table.frame.equals(wide.drop("time").with_columns(signal="x"))


@pytest.mark.parametrize("options", [{}, {"resample": "1min"}])
def test_a_rare_state_in_a_log_written_on_change_is_held(options):
    seconds = np.cumsum(np.random.default_rng(0).exponential(60, 200)).round()
    door = [["open", "shut"][row // 25 % 2] if row % 25 == 0 else None for row in range(200)]
    log = late(clean(range(200)).with_columns(time=START, y=pl.Series(door)), seconds)
    table = whenthen.read(log.with_columns(pl.when(pl.col("y").is_null()).then("x")), **options)
    assert table.frame["y"].rle().struct["value"].to_list() == ["open", "shut"] * 4


def test_blanks_in_a_steady_log_join_no_rows():
    lost = np.random.default_rng(0).random((2, 300)) < 0.3
    wide = clean(range(300))
    wide = wide.with_columns(wide[n].set(pl.Series(lost[at]), None) for at, n in enumerate("xy"))
    assert whenthen.read(wide).frame.equals(wide.drop("time"))


def test_an_hourly_column_among_minutes_is_mined():
    wide = clean(range(4 * 1440)).with_columns(pl.when(pl.col("time").dt.minute() == 0).then("x"))
    assert whenthen.read(wide).columns == ["x", "y"]
    found = counts(wide)
    assert found.both == found.when == (wide["x"] > 5).sum()


def test_a_step_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(WhenThenError, match=r"memory.*0\.1s or more"):
        whenthen.read(clean(range(0, 31 * 1440, 10)), resample="30ms")


@pytest.mark.parametrize(
    "slots",
    [
        [f"{hour:02}:00-{(hour + 1) % 24:02}:00" for hour in range(24)],
        [f"{hour:02} - {hour + 1:02}" for hour in range(24)],
        [f"{half // 2}:{half % 2 * 30:02}" for half in range(48)],
        [f"H{hour:02}" for hour in range(1, 25)],
    ],
    ids=lambda slots: slots[1],
)
def test_a_matrix_of_days_by_slots_is_one_series(slots):
    values = np.random.default_rng(0).random((20, len(slots)))
    days = [START.date() + timedelta(days=day) for day in range(20)]
    matrix = pl.DataFrame({"day": days, **dict(zip(slots, values.T, strict=True))})
    table = whenthen.read(matrix.with_columns(total=values.sum(axis=1)))
    assert table.frame.to_numpy().ravel().tolist() == values.ravel().tolist()
    assert (table.axis.moment(0), table.axis.step_seconds) == (START, 86_400 / len(slots))
    assert whenthen.read(matrix).frame.equals(
        load(matrix, ReadOptions(), saved=table.preparation).frame
    )


def test_each_given_row_is_traced_to_its_row():
    log = in_turn(clean(range(40)), y=2).reverse()
    log = pl.concat([log[:1].with_columns(time=pl.lit(None, pl.Datetime)), log])
    table = load(log, ReadOptions(start="2024-05-06T00:02"), trace=True)
    assert table.origins.times.to_list() == log["time"].to_list()
    assert table.origins.rows.tolist() == [-1, *np.repeat(np.arange(37, -1, -1), 2), *[-1] * 4]
    table = load(clean(range(9)), ReadOptions(resample="3min"), trace=True)
    assert table.origins.rows.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
