import json
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from whenthen.errors import WhenThenError
from whenthen.options.papers import LaggedOptions
from whenthen.options.reading import ReadOptions
from whenthen.rules.condition import Variable
from whenthen.rules.text import parse_variable
from whenthen.table.axis import TimeAxis
from whenthen.table.batch import BatchReader
from whenthen.table.load import load
from whenthen.table.preparation import Preparation
from whenthen.table.table import Table

WIND = "wind (m³/h)"
STEPS = {
    "compute": f"double={WIND} * 2",
    "exclude": f"{WIND} < 1",
    "outliers": True,
    "signal": f"{WIND} change over 1h",
    "drop": "heat",
}


def frame(wind, start=datetime(2024, 1, 31)):
    times = [start + timedelta(hours=n) for n in range(len(wind))]
    heat = [n * n % 13 / 2 for n in range(len(wind))]
    return pl.DataFrame({"time": times, WIND: wind, "heat": heat}, strict=False)


def derive(values, signal, axis):
    return Table(pl.DataFrame({"x": values}), axis).series(parse_variable(f"x {signal}"))


OLD = frame([10.0, 12, 0, 11, 13, 90, 14, 15, 16, -999, 17])


def test_steps():
    table = load(OLD, ReadOptions(**STEPS))
    assert table.frame["double"].to_list() == [20, 24, 22, 26, None, 28, 30, 32, None, 34]
    assert table.axis.partners(1)[:3].tolist() == [1, -1, 3]
    change = Variable(WIND, parse_variable("x change over 1h").signal)
    assert table.variables == [Variable(WIND), Variable("double"), change]
    assert table.series(table.signals[0]).head(4).to_list() == [None, 2, None, 2]
    assert table.preparation["fences"][WIND] == [6, 22]


def test_new_data_gets_the_saved_fences_and_codes():
    saved = json.loads(json.dumps(load(OLD, ReadOptions(**STEPS)).preparation))
    new = frame([21.0, 23, 0, 24, 25, -999], datetime(2025, 1, 1))
    table = load(new.cast(pl.String), ReadOptions(), saved=saved)
    assert table.frame["double"].to_list() == [42, None, None, None, None]
    assert table.ignored["heat"] == "dropped"
    assert len(load(new, ReadOptions(exclude="heat > 99"), saved=saved)) == 6
    assert len(load(new.drop("heat"), ReadOptions(), saved=saved)) == 5


def test_a_stream_row_by_row_equals_the_batch():
    table, typed = load(OLD, ReadOptions(**STEPS)), load(OLD, ReadOptions())
    reader = BatchReader(ReadOptions(**STEPS), Preparation.from_json(table.preparation).fences)
    steps = (reader.prepared(typed.take(np.array([row]))) for row in range(len(typed)))
    assert [one.frame.row(0) for one, kept in steps if kept[0]] == table.frame.rows()


def test_time_range():
    table = load(
        frame(np.arange(60.0) / 2), ReadOptions(start="2024-01-31 20:00", end="2024-02-01")
    )
    assert (len(table), table.axis.moment(-1)) == (28, datetime(2024, 2, 1, 23))
    assert len(load(frame(np.ones(90)), ReadOptions(), saved=table.preparation)) == 90
    assert load(OLD.drop("time"), ReadOptions(start=3, end=4)).frame[WIND].to_list() == [0, 11]
    with pytest.raises(WhenThenError, match="runs from 2024-01-31"):
        load(OLD, ReadOptions(start="2030-01-01"))


@pytest.mark.parametrize(
    ("start", "end", "rows"),
    [(20240201, "20240201", 24), ("2024", "2024-01", 24), ("202402", "202402010530", 6)],
)
def test_digits_alone_are_a_date_where_the_data_has_times(start, end, rows):
    assert len(load(frame(np.arange(60.0) / 2), ReadOptions(start=start, end=end))) == rows


def test_a_table_is_prepared_only_once():
    options = LaggedOptions(**STEPS, missing="-999")
    table = load(OLD, options)
    assert load(table, options) is table
    assert load(table, ReadOptions(), saved=table.preparation) is table
    assert load(table, ReadOptions(drop="double")).columns == [WIND]
    with pytest.raises(WhenThenError, match="already read"):
        load(table, ReadOptions(resample="2h"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"drop": "haet"}, "Did you mean 'heat'"),
        ({"compute": "y=haet + 1"}, "Did you mean 'heat'"),
        ({"compute": "heat=1"}, "already"),
        ({"compute": "y=heat - avg(heat)"}, "other rows"),
        ({"compute": "y=lead(heat) over (order by heat)"}, "other rows"),
        ({"compute": "y=heat in (SELECT a FROM read_csv('log.csv'))"}, "not a query"),
        ({"compute": "y=heat +"}, "cannot be worked out"),
        ({"exclude": "heat >= 0"}, "no rows"),
        ({"signal": "heat"}, "not a signal"),
        ({"signal": "haet change over 1h"}, "Did you mean 'heat'"),
        ({"timezone": "Mars/Olympus"}, "no time zone"),
    ],
)
def test_bad_steps(options, cause):
    with pytest.raises(WhenThenError, match=cause):
        load(OLD, ReadOptions(**options))


def test_a_damaged_record_is_refused():
    for saved in ({"fences": {"heat": [1]}}, {"options": {"outliers": "often"}}):
        with pytest.raises(WhenThenError):
            load(OLD, ReadOptions(), saved=saved)


def test_every_numeric_column_and_the_clock_as_signals():
    table = load(
        OLD, ReadOptions(signal=["* percent change over 2h", "hour of day", "day of week"])
    )
    values = [table.series(signal)[3] for signal in table.signals]
    assert values == [pytest.approx(-100 / 12), 800, 3, "Wednesday"]


@pytest.mark.parametrize(
    ("signal", "values", "expected"),
    [
        ("change over 1", [1000.1, 1000.3], 0.2),
        ("change over 1", [98765432.1, 98765432.3], 0.2),
        ("change over 1", [3e-15, 1e-15], pytest.approx(-2e-15, rel=1e-9, abs=0)),
        ("change over 1", [1e20, 3e20], 2e20),
        ("change over 1", [-1e308, 1e308], None),
        ("percent change over 1", [1000.0, 1000.3], 0.03),
        ("percent change over 1", [-1.1, -1.21], -10),
        ("percent change over 1", [0.0, 1.0], None),
        ("minus its median over 3", [9.0, 1000.1, 1000.0, 1000.3], 0.2),
    ],
)
def test_signals_are_what_a_reader_works_out(signal, values, expected):
    assert derive(pl.Series(values), signal, TimeAxis.of_rows(len(values)))[-1] == expected


def test_the_trailing_median_looks_only_back_over_gaps_and_missing_cells():
    random = np.random.default_rng(0)
    ticks = np.flatnonzero(random.random(200) < 0.8)
    values = np.where(random.random(len(ticks)) < 0.2, np.nan, random.integers(0, 50, len(ticks)))
    expected = []
    for tick, value in zip(ticks, values, strict=True):
        window = values[(ticks > tick - 6) & (ticks <= tick) & ~np.isnan(values)]
        expected.append(value - np.median(window) if len(window) >= 3 else np.nan)
    series, axis = pl.Series(values, nan_to_null=True), TimeAxis("rows", ticks, 1)
    np.testing.assert_array_equal(derive(series, "minus its median over 6", axis), expected)


def test_the_furnace_settings_hold_table_8():
    path = Path(__file__).parents[2] / "examples" / "furnace.toml"
    options = LaggedOptions.build({"settings": path})
    assert options.states == ("descent", "normal", "ascent")
    assert (len(options.cuts), options.cuts["wind_volume"]) == (11, "3400,3500")
