"""One small log in the forms that loggers and exports give it. Each must read as the plain one."""

import bz2
import io
import json
import lzma
import zipfile
from datetime import datetime, timedelta, timezone

import pandas as pd
import pytest
import xlsxwriter

from whenthen.errors import WhenThenError
from whenthen.reading.formats import streams

TIMES = [datetime(2024, 1, 31, 22) + timedelta(minutes=30 * n) for n in range(12)]
COLUMNS = {
    "heat": [20.5 + n * 7 % 12 / 4 for n in range(12)],
    "mode": ["on", "off", "off"] * 4,
    "flow": [float(n * 5 % 12) for n in range(12)],
}
VALUES = list(zip(*COLUMNS.values(), strict=True))
HEAD = "time,heat,mode,flow\n"
ROWS = [f"{t},{h},{m},{f}\n" for t, (h, m, f) in zip(TIMES, VALUES, strict=True)]
BODY = "".join(ROWS)
CLEAN = HEAD + BODY
UNTIMED = "".join(line.partition(",")[2] for line in CLEAN.splitlines(keepends=True))
SWAPPED = ["{3},{0},{2},{1}\n".format(*line[:-1].split(",")) for line in [HEAD, *ROWS]]
FRAME = pd.DataFrame({"time": TIMES, **COLUMNS})
RECORDS = json.loads(FRAME.to_json(orient="records", date_format="iso"))
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
LEGEND = "".join(f"s{n}: sensor {n}, at {n} m; see\tthe plan\n" for n in range(40))


def zipped(**files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(more=lambda book, sheet: None, top=0):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet("Log")
        for at, row in enumerate([list(FRAME), *FRAME.itertuples(index=False)], top):
            sheet.write_row(at, 0, row)
        more(book, sheet)
    return content.getvalue()


def assert_values(table):
    assert {name: table.frame[name].to_list() for name in table.columns} == COLUMNS


def assert_clean(table):
    assert_values(table)
    assert [table.axis.moment(row) for row in range(len(table))] == TIMES


TEXT = {
    "a title as wide as the names": "plant,Hill Roof,kind,Summary\n" + CLEAN,
    "a title wider than the names": "a,b,c,d,e,f\n,,,,,\n" + CLEAN.replace("\n", ",,\n"),
    "a dated title": "2024-02-02 10:00,export,by,logger\n" + CLEAN,
    "a title of dates": "From,2024-01-31\nTo,2024-02-01\nSetpoint 20,5\n" + CLEAN,
    "a title with other separators": "Site:\tHill;\tRoof\nHeight | 120\n" + CLEAN,
    "a spreadsheet's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "sections": "[Header]\nModel=X1\n[Data]\n" + CLEAN + "[End]\n",
    "summaries above": ",heat,mode,flow\nMin,20.5,,0\nMax,23.25,,11\n\n" + CLEAN,
    "a blank line below the names": "Boiler,house,2\n" + HEAD + "\n" + BODY,
    "a ruled table": "|"
    + HEAD.replace(",", "|")
    + "|---|---|---|---\n"
    + "".join("|" + row.replace(",", "|") for row in ROWS),
    "a legend longer than the data": CLEAN + "\n" + LEGEND,
    "a legend that begins with digits": CLEAN + "\n2 m: height\n2020-2025 Acme\n12 rows\n",
    "a legend under spaced rows": CLEAN.replace(" ", "T").replace(",", " ")
    + "1 = on, 0 = off\n12\n",
    "the names again below": CLEAN + HEAD + ",,Board: A, rev 2,Board: A, rev 2,\n",
    "a total with no label": CLEAN + ",262.5,,66\n",
    "a stray quote in the footer": CLEAN + 'Pipe: 5" wide\n',
    "a remark as full as the names": HEAD
    + "".join(ROWS[:3])
    + "restart,by,the,operator\n"
    + "".join(ROWS[3:]),
    "a wide remark among rows": HEAD + "".join(ROWS[:3]) + "a,b,c,d,e,f\n" + "".join(ROWS[3:]),
    "joined with titles": "Log 1\n"
    + HEAD
    + "".join(ROWS[:3])
    + "Log 2\n"
    + HEAD
    + "".join(ROWS[3:]),
    "a title with a space, as the rows have": "Boiler log\n"
    + CLEAN.replace(",o", ", o").replace(",m", ", m"),
    "names behind a hash, reordered": "# "
    + HEAD
    + ROWS[0]
    + "# "
    + SWAPPED[0]
    + "".join(SWAPPED[2:]),
    "the time renamed": HEAD + ROWS[0] + HEAD.replace("time", "stamp") + "".join(ROWS[1:]),
    "a column more near the end": HEAD
    + "".join(ROWS[:9])
    + "".join(f"{x},{r}" for x, r in zip("xyyy", [HEAD, *ROWS[9:]], strict=True))
    + "End\n",
    "summaries below": CLEAN + "\n,heat,mode,flow\nMin,20.5,,0\nMax,23.25,,11\n",
    "reordered early": HEAD + "".join(ROWS[:2]) + SWAPPED[0] + "".join(SWAPPED[3:]),
    "reordered, with any name for the time": (
        HEAD + ROWS[0] + SWAPPED[0] + "".join(SWAPPED[2:])
    ).replace("time", "Zeitpunkt"),
    "reordered late": HEAD + "".join(ROWS[:10]) + SWAPPED[0] + "".join(SWAPPED[11:]),
    "reordered and back": HEAD
    + ROWS[0]
    + SWAPPED[0]
    + "".join(SWAPPED[2:9])
    + HEAD
    + "".join(ROWS[8:]),
    "cells kept as text": "".join(
        '="' + line.replace(",", '",="') + '"\n' for line in CLEAN.splitlines()
    ),
    "times kept as text, saved again": HEAD
    + "".join('"=""' + row.replace(",", '""",', 1) for row in ROWS),
    "cut within a number": CLEAN + "2024-02-01 04:00:00,2",
    "cut within a quote": CLEAN + '2024-02-01 04:00:00,2,"o',
    "zeros after a power cut": CLEAN + "\0" * 99,
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(**{"a/log.csv": CLEAN, "__MACOSX/a/._log.csv": "x", "README.txt": "Hello"}),
    "a zipped workbook": zipped(log=workbook()),
}
JSON = {
    **{
        f"pandas' {orient}, {dates}": FRAME.set_index("time").to_json(
            orient=orient, date_format=dates
        )
        for orient in ("columns", "index", "split", "table")
        for dates in ("iso",)
    },
    "pandas' default": FRAME.to_json(date_format="iso"),
    "wrapped": json.dumps({"units": [{"heat": "C"}], "a": {"b": RECORDS}}, indent=1),
    "wrapped in a list": json.dumps([{"id": 1, "rows": RECORDS}]),
    "in pages": json.dumps([{"page": 1, "rows": RECORDS[:7]}, {"page": 2, "rows": RECORDS[7:]}]),
    "lists of cells": json.dumps(
        {"at": [1, 2], "hourly": {"time": list(map(str, TIMES)), **COLUMNS}}
    ),
    "lists of rows": json.dumps([list(FRAME), *(list(r.values()) for r in RECORDS)]),
    "names and rows": json.dumps(
        {"s": [{"columns": list(FRAME), "values": [list(r.values()) for r in RECORDS]}]}
    ),
    "indented records in a row": "".join(json.dumps(record, indent=1) + "\n" for record in RECORDS),
    "an array that is still open": "[\n" + LINES.replace("\n", ",\n"),
    "a list of one record in each": json.dumps(
        {"rows": [r | {"sky": [{"id": 1}]} for r in RECORDS]}
    ),
    "a list for each sensor": json.dumps(
        {name: [{"time": r["time"], "value": r[name]} for r in RECORDS] for name in COLUMNS}
    ),
    "a list on each line": "".join(
        json.dumps(list(r)) + "\n" for r in [FRAME, *map(dict.values, RECORDS)]
    ),
    "a comment first": "// shed\n" + json.dumps(RECORDS),
    "a cut last line": LINES + '{"time": "2024-02-01T04:00", "he',
    "a cut first line": 'at": 1}\n' + LINES,
    "a line of details first": '{"logger": "shed", "version": 2}\n' + LINES,
    "NaN and a mixed column": LINES.replace("20.5", '"20.5"').replace("}", ', "x": NaN}'),
}
WORKBOOKS = {
    "a far cell": workbook(lambda book, sheet: sheet.write("XFD1048550", "x")),
    "a far cell on another sheet": workbook(
        lambda book, sheet: [
            s.write(at, "x") for s in [book.add_worksheet()] for at in ("A1", "XFD1048550")
        ]
    ),
    "a long cover sheet": workbook(
        lambda book, sheet: book.add_worksheet().write_column(0, 0, ["About"] + [""] * 50 + ["End"])
    ),
    "many far cells": workbook(
        lambda book, sheet: (
            book.add_worksheet().write_row(10**6, 500, range(150))
            or book.worksheets()[1].write_row(0, 0, range(150))
        )
    ),
    "totals": workbook(lambda book, sheet: sheet.write_row(14, 0, ["Total", 262.5, "", 66])),
    "a note at the side": workbook(lambda book, sheet: sheet.write(4, 7, 1.5)),
    "a new kind of error": workbook(
        lambda book, sheet: sheet.write_formula(13, 1, "=A1#", None, "#N/A")
    ),
}


@pytest.mark.parametrize("form", [*TEXT, *JSON, *WORKBOOKS])
def test_each_form_gives_the_clean_table(read, form):
    assert_clean(read((TEXT | JSON | WORKBOOKS)[form]))


@pytest.mark.parametrize(
    "content",
    [
        UNTIMED + "Total,,66\n",
        UNTIMED + "262.5,Grand total,66\n",
        UNTIMED + "262.5,,66\n",
        UNTIMED + "\nMean,,5.5\nMax,,11\nCount,12,12\n",
        (UNTIMED + "262.5,,66\n").replace(",", ";").replace(".", ","),
        UNTIMED + "End of file\n",
        UNTIMED + "\n" + LEGEND,
        "Setting,Value,Unit\nHeight,120,m\nTilt,30,deg\n\n" + UNTIMED,
        "1.5,two,3\n" + UNTIMED,
    ],
    ids=range(9),
)
def test_titles_and_footers_of_a_log_with_no_time(read, content):
    assert_values(read(content))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("θερμοκρασία", "cp1253"), ("sıcaklık ve basınç", "cp1254"), ("温度と湿度", "cp932")],  # noqa: RUF001
)
def test_more_code_pages(read, name, encoding):
    assert read(CLEAN.replace("heat", name).encode(encoding)).columns[0] == name


def test_a_spoilt_byte_does_not_change_the_encoding(read):
    content = CLEAN.replace("heat", "Tür °C").encode().replace(b"20.5,", b"2\xff.5,")
    assert read(content).frame["Tür °C"].to_list() == [None, *COLUMNS["heat"][1:]]


def test_a_last_row_of_data_is_no_footer(read):
    assert len(read("mode,a,b\nmax,1,2\nmin,4,3\nmin,2,7\nmax,3,3\n")) == 4
    assert len(read("a,b\n1,2\n4,3\n2,7\nERR,3\n")) == 4
    rows = "on,1\noff,5\non,2\n"
    assert len(read(f"mode,a\n{rows}pump mended,by hand\n{rows * 2}")) == 10
    assert len(read(f"Height,120\nTilt,30\nSpan,8\nmode,a\n{rows}")) == 3
    assert len(read("a,b\n0,0\n1,0\n0,1\n0,0\n1,1\n")) == 5


@pytest.mark.parametrize(
    ("top", "gap"),
    [
        (
            "                      Temp     Hi    Low\nDate         Time      Out   Temp   Temp\n",
            None,
        ),
        (
            "                      Temp     Hi    Low\nDate         Time      Out   Temp   Temp\n"
            + "-" * 40
            + "\n",
            None,
        ),
        ("Date        Time  Temp Out  Hi Temp  Low Temp\n", "  "),
        ("\t\tTemp\tHi\tLow\nDate\tTime\tOut\tTemp\tTemp\n", "\t"),
    ],
)
def test_names_of_two_words(read, top, gap):
    rows = [
        (f"{t:%Y-%m-%d}", f"{t:%H:%M}", h, h + f, f)
        for t, (h, _, f) in zip(TIMES, VALUES, strict=True)
    ]
    line = gap.join(["{}"] * 5) if gap else "{}  {} {:8} {:6} {:6}"
    table = read(top + "".join(line.format(*row) + "\n" for row in rows))
    assert table.columns == ["Temp Out", "Hi Temp", "Low Temp"]


def test_the_header_row_can_be_named(read):
    assert_clean(read("remark\n" * 700 + "when,a,b,c\n" + CLEAN, header_row=702))
    assert_clean(
        read(
            workbook(lambda book, sheet: sheet.write_row(2, 0, ["time", "a", "b", "c"]), 3),
            header_row=4,
        )
    )
    assert read("400,410\n1,2\n5,1\n", header_row=1).columns == ["400", "410"]
    assert len(read("sky,wind\nclear,calm\nsky,calm\n", header_row=0)) == 3
    with pytest.raises(WhenThenError, match="--header-row"):
        read(CLEAN, header_row=99)


@pytest.mark.parametrize("block", [300, 301, 777])
@pytest.mark.parametrize("footer", ["", "\n" + LEGEND[:99]])
def test_a_header_may_change_in_any_block(read, monkeypatch, block, footer):
    monkeypatch.setattr(streams, "BLOCK", block)
    rows = [
        f"{n % 7},{n % 5 + 10}\n" if n // 350 % 2 == 0 else f"{n % 5 + 10},{n % 7}\n"
        for n in range(1050)
    ]
    content = "a,b\n{}b,a\n{}a,b\n{}".format(
        *("".join(rows[at : at + 350]) for at in (0, 350, 700))
    )
    assert read(content + footer).frame.rows() == [(n % 7, n % 5 + 10) for n in range(1050)]


def test_a_workbook_keeps_every_digit_beside_words_and_errors(read):
    def spoil(book, sheet):
        sheet.write_column(1, 1, [n / 3e10 for n in range(12)])
        sheet.write(5, 1, "ERR")
        sheet.write_formula(6, 1, "=A1", None, "#REF!")

    with zipfile.ZipFile(io.BytesIO(workbook(spoil))) as book:
        parts = {name: book.read(name).replace(b"#REF!", b"#SPILL!") for name in book.namelist()}
    heat = read(zipped(**parts)).frame["heat"].to_list()
    assert heat == [None if n in (4, 5) else pytest.approx(n / 3e10, abs=1e-24) for n in range(12)]


@pytest.mark.parametrize("minutes", [330, -210, 60])
def test_parquet_at_a_fixed_offset(read, minutes):
    zone = timezone(timedelta(minutes=minutes))
    table = read(FRAME.set_index("time").tz_localize(zone).to_parquet())
    assert_values(table)
    assert table.axis.moment(0).isoformat() == TIMES[0].replace(tzinfo=zone).isoformat()


def test_a_number_in_a_workbook_has_no_decimal_mark_to_mistake(read):
    def mixed(book, sheet):
        sheet.write_column(1, 1, [1.234, 2.345] * 6)
        sheet.write_column(1, 3, ["0,5", "1.234"] * 6)

    assert read(workbook(mixed)).frame.rows()[:2] == [(1.234, "on", 0.5), (2.345, "off", 1234)]


def test_other_sensors_under_the_same_time_are_other_columns(read):
    table = read(HEAD + "".join(ROWS[:6]) + "time,a,b,c\n" + "".join(ROWS[6:]))
    assert table.frame["heat"].to_list() == COLUMNS["heat"][:6] + [None] * 6
    assert "not all of them have a, b, c, flow" in table.notes[0]


def test_a_workbook_with_hours_since_the_start(read):
    def elapsed(book, sheet):
        sheet.write_column(
            1, 0, [n / 8 for n in range(12)], book.add_format({"num_format": "[h]:mm"})
        )

    table = read(workbook(elapsed))
    assert (len(table), table.axis.step_seconds, table.axis.regular) == (12, 3 * 3600, True)


def test_one_column_of_dates_is_not_parted_at_its_spaces(read):
    content = "when\n" + "".join(f"{t:%d %b %Y %H:%M}\n" for t in TIMES)
    assert read(content, time="none").frame.columns == ["when"]


def test_parquet_that_is_longer_than_a_buffer(read):
    assert (
        len(read(pd.DataFrame({"a": [n * n % 9973 / 7 for n in range(9000)]}).to_parquet())) == 9000
    )


def test_json_on_one_line_may_be_longer_than_a_row(read, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK", 64)
    monkeypatch.setattr("whenthen.reading.limits.MAX_LINE_BYTES", 200)
    assert_clean(read(json.dumps({"rows": RECORDS})))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped(a=CLEAN, b=CLEAN), "2 files"),
        (json.dumps(RECORDS, indent=1)[:500], "line 3[0-9]"),
        (LINES + "{oops}\n" * 5, "oops"),
    ],
    ids=["zip", "JSON", "JSON Lines"],
)
def test_the_cause_is_named(read, content, cause):
    with pytest.raises(WhenThenError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("name", "rows", "columns", "missing"),
    [
        ("title_row_wider_than_header.csv", 30, "Made (kWh),Sold (kWh),Bought (kWh),Used (kWh)", 0),
        ("two_row_names.txt", 30, "Temp Out,Hi Temp,Low Temp,In Temp", 0),
        ("footer_with_extra_cells.csv", 40, "Chip [C],Fan [RPM],Draw [W]", 0),
        ("legend_footer_with_digits.csv", 24, "G,T2m,WS10m", 0),
        ("legend_footer_hides_separator.csv", 12, "G,T2m,WS10m", 0),
        ("json_wrapped_records.json", 12, "value", 0),
        ("json_wrapped_one_line.json", 30, "field1,field2", 0),
        ("jsonl_nan.jsonl", 30, "heat,damp", 1),
        ("jsonl_comment_first.jsonl", 30, "heat,damp", 0),
        ("spill_error.xlsx", 700, "a,b", 1),
        ("word_among_tiny_numbers.xlsx", 700, "a,b", 2),
        ("far_cell_on_other_sheet.xlsx", 700, "a,b", 0),
        ("code_page_1251.csv", 200, "насос,давление", 0),
    ],
)
def test_exports_beside_the_public_data(shared, read, name, rows, columns, missing):
    table = read((shared.parent / "cases" / name).read_bytes())
    assert (len(table), ",".join(table.columns), table.axis.regular) == (rows, columns, True)
    assert sum(series.null_count() for series in table.frame) == missing
