import gzip
import io
import json
import subprocess
import sys
from datetime import datetime, time, timedelta, timezone

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.reading import limits
from whenthen.reading.formats import streams
from whenthen.table.load import load
from whenthen.table.summary import describe, headline

TIMES = [datetime(2024, 1, 31, 22) + timedelta(minutes=30 * n) for n in range(6)]
COLUMNS = {
    "heat": [20.5, -3.25, 1234.5, 19.0, 18.5, 21.0],
    "mode": ["on", "off", "on", "on", "off", "on"],
    "flow": [7.0, 2.0, 9.0, 4.0, 4.0, 1.0],
}
HEAD = "time,heat,mode,flow\n"
ROWS = [f"{t},{h},{m},{f}\n" for t, h, m, f in zip(TIMES, *COLUMNS.values(), strict=True)]
BODY = "".join(ROWS)
CLEAN = HEAD + BODY
FRAME = pl.DataFrame({"time": TIMES, **COLUMNS})
SEMICOLONS = CLEAN.replace(",", ";")
SPACED = CLEAN.replace(" ", "T").replace(",", "   ")


def assert_clean(table):
    assert {name: table.frame[name].to_list() for name in table.columns} == COLUMNS
    assert [table.axis.moment(row) for row in range(len(table))] == TIMES


FORMS = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "runs of spaces": "  " + SPACED.replace("\n", " \n  "),
    "spaces with a space in the time": CLEAN.replace(",", "  "),
    "spaces and decimal commas": SPACED.replace(".", ","),
    "decimal commas": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "thin thousands": SEMICOLONS.replace(".", ",").replace("1234", "1\u202f234"),
    "accountants' minus": CLEAN.replace("-3.25", "(3.25)"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR LF": CLEAN.replace("\n", "\r\n"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "gzip": gzip.compress(CLEAN.encode()),
    "titles": "Boiler; house 2\nExported,2024-02-01\nLatitude,52.1\n\n" + CLEAN,
    "a wider table of details": "a,b,c,d,e,f\n1,2,3,4,5,6\n\n" + CLEAN,
    "a long preamble": "".join(f"setting {n},{n}\n" for n in range(90)) + CLEAN,
    "units": HEAD + "UTC,°C,,l/s\n" + BODY,
    "descriptions": HEAD + "Local clock,Room heat,Pump mode,Main flow\n" + BODY,
    "groups": ",room,pump,pump\n" + CLEAN,
    "header behind a hash": "# Boiler, house 2\n# " + CLEAN,
    "spaced header behind a hash": "# The boiler of house number 2\n# " + SPACED,
    "remarks among rows": HEAD + ROWS[0] + "# restart, a, b, c, d\n" + "".join(ROWS[1:]),
    "row names": HEAD + "".join(f'"{n + 7}",{row}' for n, row in enumerate(ROWS)),
    "empty rows and columns": "".join(f",{line},\n,,,,,\n" for line in CLEAN.splitlines()),
    "a separator after each row": HEAD + BODY.replace("\n", ",\n"),
    "padding": CLEAN.replace(",", " , ").replace(" on ", ' "on"'),
    "joined files": HEAD + "".join(ROWS[:3]) + HEAD + "".join(ROWS[3:]),
    "a footer": CLEAN + "Total,1310.25,,27\n",
    "a footer wider than the data": CLEAN + "\nSource: house 2, boiler, 2024, 1, by me, free\n",
    "a footer of several rows": CLEAN + "Summary\nMin,-3.25,,1\nMax,1234.5,,9\nCount,6,6,6\n",
    "a footer under spaced rows": SPACED + "End of file\nWritten by the boiler of house 2\n",
    "newest first": HEAD + "".join(ROWS[::-1]),
    "unsorted and repeated": HEAD + "".join(ROWS[n] for n in (3, 0, 5, 0, 1, 4, 2, 3)),
    "JSON Lines": FRAME.write_ndjson(),
    "JSON": json.dumps(json.loads(FRAME.write_json()), indent=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(read, form):
    assert_clean(read(FORMS[form]))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Außentemperatur °C", "cp1252"),
        ("PM10 µg/m³", "cp1252"),
        ("Température", "cp1252"),
        ("Presión año", "cp1252"),
        ("температура", "cp1251"),
    ],
)
def test_code_pages(read, name, encoding):
    assert read(CLEAN.replace("heat", name).encode(encoding)).columns[0] == name


def test_a_named_encoding_is_used_or_refused(read):
    content = CLEAN.replace("heat", "ciepło").encode("cp1250")
    named = read(content, encoding="cp1250")
    assert named.columns[0] == read(content, saved=named.preparation).columns[0] == "ciepło"
    assert_clean(read(FORMS["UTF-16"], saved=named.preparation))
    for wrong in ("utf-8", "zlib", "nonsense"):
        with pytest.raises(WhenThenError, match="--encoding"):
            read(content, encoding=wrong)


def test_names(read):
    assert read(BODY).columns == ["column_2", "column_3", "column_4"]
    assert read("a,a,b\n1,2,3\n5,1,2\n").columns == ["a", "a_2", "b"]
    assert read("in,out\nT,T\n1,2\n5,1\n", drop="in").frame.height == 2
    assert read('"flow\nrate",^b*$\n1,2\n5,1\n').columns == ["flow rate", "^b*$_"]
    assert read("0,1\n4,2\n5,1\n").frame.to_dict(as_series=False) == {"0": [4, 5], "1": [2, 1]}
    assert read("Samples,2\na,b\n4,2\n5,1\n").columns == ["a", "b"]
    assert read("a,b\nERR,2\n5,1\n3,3\n").frame["b"].to_list() == [2, 1, 3]
    assert read("sky,wind\nclear,calm\ngrey,gale\n").frame["sky"].to_list() == ["clear", "grey"]


def test_names_in_narrow_and_aligned_sheets(read):
    assert read("x\n1,5\n2,25\n3\n").frame["x"].to_list() == [1.5, 2.25, 3]
    assert read("a;b;;;\n1;2;;;\n3;5;;;\n").frame.columns == ["a", "b"]
    assert read("Out Temp   Wind Speed\n1.5   3\n2.5   1\n").columns == ["Out Temp", "Wind Speed"]
    assert read("a time\n5 2024-01-31 10:00\n2 2024-01-31 11:00\n").frame["a"].to_list() == [5, 2]
    with pytest.raises(WhenThenError, match="3 cells, but its header has 2"):
        read("time,heat\n2024-01-30,21,5\n2024-01-31,20,5\n")


def test_quotes(read):
    assert read('a,b\n1,"x\ny"\n2,z\n').frame["b"].to_list() == ["x\ny", "z"]
    assert read('a,b\n1,5" pipe\n2,z\n7,z\n').frame["b"].to_list() == ['5" pipe', "z", "z"]
    with pytest.raises(WhenThenError, match="quote"):
        read("a,b\n" + "1,x\n" * 600 + '1,"x\n' + "2,y\n" * 20)


def test_rows_that_would_shift_columns_are_refused(read):
    with pytest.raises(WhenThenError, match="3 cells where 2"):
        read("a,b\n1,2\n1,5,3\n4,4\n2,2\n")
    with pytest.raises(WhenThenError, match="2 cells where 3"):
        read("a b c\n1 2 3\n4   6\n7 8 9\n3 3 1\n")


def test_a_row_of_missing_cells_keeps_its_place_without_a_time_column(read):
    table = read("a,b\n1,\n,\n\n,5\n3,4\n,\n")
    assert table.frame.rows() == [(1, None), (None, None), (None, 5), (3, 4)]
    assert read("a\n1\n\n5\n2\n\n").frame["a"].to_list() == [1, None, 5, 2]


def test_small_blocks_give_the_same_table(read, monkeypatch):
    rows = [f'{n % 7}.5,"caf\u00e9\n{n % 3}",{"ERR" if n == 900 else n % 11}' for n in range(1000)]
    content = ("a,b,c\r\n" + "\r\n".join(rows)).encode("utf-16")
    whole = read(content).frame
    monkeypatch.setattr(streams, "BLOCK", 2002)
    assert whole.shape == (1000, 3)
    assert read(content).frame.equals(whole)


def test_parquet_standard_input_and_several_files(tmp_path, monkeypatch):
    FRAME[3:].write_parquet(tmp_path / "late[1].parquet")
    (tmp_path / "early.csv").write_text(HEAD + "".join(ROWS[:4]))
    assert_clean(load([tmp_path / "late[1].parquet", tmp_path / "early.csv"], ReadOptions()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert_clean(load("-", ReadOptions()))


def test_a_workbook_with_a_cover_sheet_and_date_and_time_apart(tmp_path):
    path = tmp_path / "log.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("About").write_column(0, 0, ["x", 1 / 3, 2])
        sheet = book.add_worksheet("Log")
        day, clock = (book.add_format({"num_format": f}) for f in ("dd/mm/yyyy", "hh:mm"))
        sheet.write(2, 1, "Boiler")
        sheet.write_row(4, 1, ["Date", "Time", *COLUMNS])
        for at, (moment, *values) in enumerate(FRAME.rows(), 5):
            sheet.write_datetime(at, 1, moment.date(), day)
            sheet.write_datetime(at, 2, time(moment.hour, moment.minute), clock)
            sheet.write_row(at, 3, values)
    assert_clean(load(path, ReadOptions()))
    assert load(path, ReadOptions(sheet="About")).frame["x"].to_list() == [1 / 3, 2]
    with pytest.raises(WhenThenError, match="Did you mean 'Log'"):
        load(path, ReadOptions(sheet="Logs"))


@pytest.mark.parametrize(
    "data",
    [
        FRAME,
        FRAME.lazy(),
        FRAME.to_arrow(),
        FRAME.cast(pl.String),
        FRAME.cast({"heat": pl.Float32, "mode": pl.Categorical, "flow": pl.Int8}),
        FRAME.to_pandas(),
        pd.DataFrame(COLUMNS, index=pd.DatetimeIndex(TIMES)),
        FRAME.to_pandas().astype({"heat": object, "mode": "category", "flow": "Int64"}),
    ],
)
def test_frames(data):
    assert_clean(load(data, ReadOptions()))


@pytest.mark.parametrize("zone", ["Asia/Kolkata", timezone(timedelta(hours=5, minutes=30))])
def test_pandas_zones_and_missing_cells(zone):
    columns = {0: [1.5, float("nan")], "on": pd.array([True, None]), "items": [{"a"}, None]}
    table = load(pd.DataFrame(columns, pd.DatetimeIndex(TIMES[:2], tz=zone)), ReadOptions())
    assert describe(table)["start"] == "2024-01-31T22:00:00+05:30"
    assert table.frame.rows() == [(1.5, True, ["a"]), (None, None, None)]


def test_imports_stay_light(tmp_path):
    (tmp_path / "log.csv").write_text(CLEAN)
    script = """if True:
        import sys
        sys.modules["pyarrow"] = None
        from whenthen.table.load import ReadOptions, load
        load("log.csv", ReadOptions())
        assert not {"pandas", "numba", "chardet", "fastexcel"} & set(sys.modules)
        import pandas
        assert len(load(pandas.read_csv("log.csv", parse_dates=["time"]), ReadOptions())) == 6
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (HEAD, "empty"),
        (FORMS["gzip"][:-20], "whole"),
        (b"PAR1 and no more", "whole"),
        (b"PK\x03\x04 and no more", "workbook"),
        (bytes(range(256)) * 20, "Cannot read"),
        ("a," * 20_000 + "\n1,2\n", "10,000 columns"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_files(read, content, cause):
    with pytest.raises(WhenThenError, match=cause):
        read(content)


def test_bad_arguments(tmp_path):
    for data, cause in [(tmp_path, "folder"), ("absent.csv", "no such"), (7, "got int")]:
        with pytest.raises(WhenThenError, match=cause):
            load(data, ReadOptions())


def test_a_gzip_bomb_and_an_endless_line_are_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 2**20)
    with pytest.raises(WhenThenError, match="200 times"):
        read(gzip.compress(b"1,2\n" * 2**18) * 1000)
    with pytest.raises(WhenThenError, match="line is over"):
        read(b"x" * (33 * 2**20))


@pytest.mark.parametrize(
    ("name", "rows", "mined", "start", "step"),
    [
        ("occupancy_train.txt", 8143, 6, "2015-02-04T17:51:00", 60),
        ("occupancy_test.txt", 2665, 6, "2015-02-02T14:19:00", 60),
        ("data_akbilgic.csv", 536, 9, "2009-01-05T00:00:00", 86400),
        ("data_akbilgic.xlsx", 536, 9, "2009-01-05T00:00:00", 86400),
        ("aloe_ts.csv", 100, 5, "2024-09-08T20:14:08", 10),
        ("aloe_intervals.csv", 6, 13, None, None),
        ("aloe_measures.txt", 38, 4, "2022-09-14T16:37:11", 6),
        ("gas_furnace.csv", 296, 2, None, None),
        ("beijing_pollution.csv", 43824, 8, "2010-01-01T00:00:00", 3600),
        ("sml2010_house.txt", 2764, 19, "2012-03-13T11:45:00", 900),
        ("skab_valve.csv", 1147, 10, "2020-03-09T10:14:33", 1),
        ("skab_normal.csv", 9405, 8, "2020-02-08T13:30:47", 1),
        ("tep_fault1.dat", 960, 52, None, None),
        ("hobo_logger.csv", 1000, 4, "2017-01-13T01:00:00", 3600),
        ("campbell_toa5.txt", 1151, 36, "2019-05-26T12:00:00", 3600),
        ("homeassistant_history.csv", 2520, 1, "2025-09-17T16:00:00+00:00", 5),
    ],
)
def test_real_files(shared, name, rows, mined, start, step):
    table = load(shared / name, ReadOptions())
    found = describe(table)
    assert (found["rows"], found["start"], found["step_seconds"]) == (rows, start, step)
    assert len(table.columns) == mined
    assert all(column["min"] is None or column["min"] > -999 for column in found["columns"])
    again = load(shared / name, ReadOptions(), saved=json.loads(json.dumps(table.preparation)))
    assert again.frame.equals(table.frame)


def test_summary(read):
    table = read(HEAD + "".join(ROWS[:3] + ROWS[4:]), drop="flow")
    line = "5 rows, 2 columns, 2024-01-31 22:00:00 to 2024-02-01 00:30:00, every 30min, 1 gap"
    assert headline(table) == line
    heat, mode, flow = describe(table)["columns"]
    assert (heat["kind"], heat["min"], heat["max"]) == ("number", -3.25, 1234.5)
    assert (mode["kind"], flow["kind"], flow["reason"]) == ("category", "ignored", "dropped")


@pytest.mark.parametrize("array", [False, True])
def test_wide_json_keeps_its_column_order(read, array):
    names = [f"{letter}{n}" for n in range(20) for letter in "za"]
    records = [dict.fromkeys(names, n) | {"in": dict.fromkeys(names, n)} for n in range(3)]
    table = read(json.dumps(records) if array else "\n".join(map(json.dumps, records)))
    assert table.frame.columns == names + [f"in.{name}" for name in names]


@pytest.mark.parametrize("unit", ["Y", "Q", "M", "D", "h", "15min"])
def test_pandas_periods_in_parquet(read, unit):
    pytest.importorskip("pyarrow")
    periods = pd.period_range("2001-01-01", periods=6, freq=unit)
    table = read(pd.DataFrame(COLUMNS, index=periods).to_parquet())
    assert [table.axis.moment(row) for row in range(6)] == list(periods.to_timestamp())


def test_an_arrow_table_at_a_fixed_offset():
    arrow = pytest.importorskip("pyarrow")
    times = [moment.replace(tzinfo=timezone(timedelta(hours=5.5))) for moment in TIMES]
    table = load(arrow.table({"time": times, **COLUMNS}), ReadOptions())
    assert table.axis.moment(0).isoformat() == "2024-01-31T22:00:00+05:30"


def test_first_rows_full_of_one_status_are_data(read):
    rows = [f"{n * n},OFF,OFF\n" for n in range(3)] + [f"{n * n},{n}.5,{n}.25\n" for n in range(60)]
    table = read("heat,flow,speed\n" + "".join(rows))
    assert (len(table), table.frame.row(2)) == (63, (4, None, None))


@pytest.mark.parametrize("cut", ["2024-01-3", "2024-01-30", "2024-01-30 1"])
def test_a_line_cut_within_its_time_is_no_row(tmp_path, cut):
    rows = "".join(f"2024-01-30 1{hour}:00,{hour * 7 % 5}\n" for hour in range(5))
    (tmp_path / "log.csv").write_text(f"time,a\n{rows}{cut}")
    table = load(tmp_path / "log.csv", ReadOptions())
    assert (len(table), table.axis.regular) == (5, True)
    assert "last line" in table.notes[0]
