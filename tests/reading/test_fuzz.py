"""Whatever the file holds, the result is a sound table or our own error."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from whenthen.errors import WhenThenError
from whenthen.table.summary import describe, headline

pytestmark = pytest.mark.filterwarnings("error")
fuzz = settings(max_examples=250, suppress_health_check=list(HealthCheck))

NAMES = ["time", "date", "Time(s)", "year", "month", "day", "hour", "min", "doy", "ts"]
NAMES += ["entity", "value", "id", "#", "x", "x", "*", "^a$", "é", "0"]
POOLS = [
    ["1", "2", "3", "0", "12", "24", "31", "2024", "99"],
    ["1.5", "-200", "1,234", "1e308", "-1e308", "inf", "nan", "1e-320", "(5)", "9" * 30],
    ["2024-01-31", "2024-02-01", "2024-02-30", "0000-01-01", "9999-12-31 24:00", "2024-03"],
    ["2023-10-29 02:00", "2023-10-29 02:30", "2023-10-29 03:00", "2023-03-26 02:30"],
    ["2024-01-31T10:00Z", "2024-01-31T11:00+01:00", "2024-01-31T12:00-99", "2024-01-31 9 PM"],
    ["01/02/03", "02/02/03", "13/1/2024", "1/13/2024", "5-Jan-09", "Jan 5", "31.12.68", "May"],
    ["10:00", "23:59:60", "0:00", "18.00.00", "1:00 pm", "25:00"],
    ["1700000000", "1700000060", "1700000120000", "45000.5", "45001", "20240131", "202401"],
    ["a", "b", "", " ", "NA", "true", "# c", '"', '"a\nb"', "\0", "٣", "[]"],
]
ANY_CELL = st.sampled_from([cell for pool in POOLS for cell in pool])
OPTIONS = st.sampled_from(
    [{}] * 8
    + [{"resample": step} for step in ("1mo", "200d", "2")]
    + [{"time_format": form} for form in ("%d/%m/%y", "%H", "%z", "%", "excel", "s", "dmy")]
    + [{"time": "x"}, {"time": ["date", "time"]}, {"entity": "x"}, {"items": "x"}]
    + [{"timezone": "Europe/Oslo"}, {"outliers": True}, {"signal": "* change over 1"}]
)


@st.composite
def sheets(draw):
    pools = draw(st.lists(st.sampled_from(POOLS), min_size=1, max_size=5))
    row = st.tuples(*(st.sampled_from(pool) for pool in pools))
    names = st.tuples(*(st.sampled_from(NAMES) for _ in pools))
    rows = [*draw(st.lists(names, max_size=2)), *draw(st.lists(row, max_size=8))]
    for stray in draw(st.lists(st.lists(ANY_CELL, max_size=6), max_size=1)):
        rows.insert(draw(st.integers(0, len(rows))), stray)
    return "\n".join(map(draw(st.sampled_from(";;;,\t ")).join, rows))


def check(read, content, **options):
    try:
        table = read(content, **options)
    except WhenThenError:
        return
    assert table.frame.height == len(table) > 0
    assert (np.diff(table.axis.ticks) > 0).all()
    assert set(table.frame.dtypes) <= {pl.Float64(), pl.String(), pl.Boolean(), pl.List(pl.String)}
    json.dumps([describe(table), headline(table), table.preparation], allow_nan=False)


@fuzz
@given(sheets(), OPTIONS)
def test_sheets(read, content, options):
    check(read, content, **options)


@fuzz
@given(st.sampled_from([b"", b"\xff\xfe", b"\x1f\x8b", b"PAR1", b'{"a":']), st.binary(max_size=60))
def test_bytes(read, start, rest):
    check(read, start + rest)
