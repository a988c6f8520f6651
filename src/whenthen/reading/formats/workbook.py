"""A spreadsheet's cells, as the text that it would be saved as."""

import io
import logging
import re
import zipfile
from datetime import date
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from whenthen.arrays import Flags, Integers
from whenthen.errors import WhenThenError, unknown
from whenthen.reading import limits
from whenthen.reading.cells.values import mark_shown, sample_of

# With no handler of its own, its remark on each empty column would be printed.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())

_CELL = rb"<(?:\w+:)?c [^>]*?%b[^>]*?(?:/>|>.*?</(?:\w+:)?c>)"
_FREE_CELLS = 2**22
"""A sheet is held as a full grid, at 32 bytes a cell. One of this size is harmless."""
_FEW, _FAR = 100, 200
"""So few cells, beyond so many empty rows or columns, are strays and no part of the table."""


def read_sheet(
    stream: IO[bytes], sheet: str | None, usual: str | None
) -> tuple[pl.DataFrame, str, int]:
    """The named sheet's cells as text, its name, and how many sheets there were to choose from.

    With none named, it is the `usual` one if there is one, or else the longest that is visible.
    """
    packed = stream.seek(0, io.SEEK_END)
    limits.check_bytes(packed, limits.MAX_HELD_BYTES)
    stream.seek(0)
    try:
        zipped = stream.read(2) == b"PK"
        stream.seek(0)
        book = fastexcel.read_excel(_mended(stream, packed) if zipped else stream.read())
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        choices = [sheet] if sheet else book.sheet_names
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in ([usual] if usual in choices and usual else choices)
        )
        _, _, name, cells = max(map(_ranked, sheets), key=lambda ranked: ranked[:2])
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        return pl.DataFrame(list(map(_as_shown, cells, numbers))), name, len(choices)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError):
        raise WhenThenError(
            "It is not a workbook that can be opened. Save it again as xlsx or CSV, with no "
            "password."
        ) from None


def _ranked(sheet: fastexcel.ExcelSheet) -> tuple[bool, int, str, pl.DataFrame]:
    cells = sheet.to_polars()
    longest = max((series.count() for series in cells), default=0)
    return sheet.visible == "visible", longest, sheet.name, cells


def _as_shown(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The cells as text, where fastexcel cuts numbers at nine decimals and dates a duration."""
    written = text.cast(pl.Float64, strict=False)
    if 2 * written.count() < text.count():
        if all(text.str.starts_with(day).any() for day in ("1899-12-31 ", "1900-01-01 ")):
            return pl.Series(text.name, list(map(_duration, text)), pl.String)
    elif mark_shown(sample_of(text)) is None:
        # A fourth decimal keeps the number 1.234 from being taken for a European 1234.
        doubtful = (text.str.slice(-4, 1) == ".") & written.is_not_null()
        text = (text + "0").zip_with(doubtful.fill_null(False), text)
    rounded = (written != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text) if rounded.any() else text


def _duration(cell: str | None) -> str | None:
    if cell is None or not re.match("(1899|1900)-..-.. ", cell):
        return cell
    day = date.fromisoformat(cell[:10])
    # Spreadsheets count a 29 February 1900.
    return f"{(day - date(1899, 12, 31)).days + (day >= date(1900, 3, 1))} days {cell[11:]}"


def _mended(stream: IO[bytes], packed: int) -> bytes:
    """The workbook without the cells that fastexcel cannot take: new errors, and far strays."""
    copy = io.BytesIO()
    with zipfile.ZipFile(stream) as archive, zipfile.ZipFile(copy, "w") as mended:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        limits.check_bytes(unpacked, limits.MAX_HELD_BYTES)
        limits.check_expansion(unpacked, packed)
        for name in dict.fromkeys(archive.namelist()):
            content = archive.read(name)
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                if b't="e"' in content:
                    content = re.sub(rb'( t="e"[^>]*>(?:<f.*?)??<v>)[^<]*', rb"\1#N/A", content)
                content = _without_strays(content)
            mended.writestr(name, content)
    return copy.getvalue()


def _without_strays(sheet: bytes) -> bytes:
    height = re.match(rb'row r="([0-9]+)', sheet[sheet.rfind(b'row r="') :][:30])
    letters = next((n for n in (1, 2) if not re.search(rb'c r="[A-Z]{%d}' % (n + 1), sheet)), 3)
    room = _FREE_CELLS + len(sheet)
    if not height or int(height[1]) * 26**letters <= room:
        return sheet
    filled = r'c r="[A-Z]+[0-9]+"[^>]*[^/>]>|c r="[A-Z]+[0-9]+">'
    places = pl.Series([sheet.decode()]).str.extract_all(filled).explode().drop_nulls()
    letter, row = places.str.extract_groups("([A-Z]+)([0-9]+)").struct.unnest()
    if row.is_empty():
        return sheet
    numbers = {name: _column_number(name) for name in letter.unique()}
    rows, columns = row.cast(pl.Int64).to_numpy(), letter.replace_strict(numbers).to_numpy()
    for few in (_FEW, len(rows)):  # If the grid is still too large, only one stretch is kept.
        near = _is_near(rows, few)
        near[near] = _is_near(columns[near], few)
        if (np.ptp(rows[near]) + 1) * (np.ptp(columns[near]) + 1) <= room:
            break
    else:
        raise WhenThenError("A sheet's cells lie too far apart. Clear those around the table.")
    strays = {place.encode() for place in (letter + row).filter(pl.Series(~near))}
    cell = _CELL % b'r="([A-Z]+[0-9]+)"'
    return (
        re.sub(cell, lambda c: b"" if c[1] in strays else c[0], sheet, flags=re.S)
        if strays
        else sheet
    )


def _column_number(letters: str) -> int:
    return sum(26**at * (ord(letter) - ord("A") + 1) for at, letter in enumerate(letters[::-1]))


def _is_near(places: Integers, few: int) -> Flags:
    """Which cells lie within the stretches of rows, or of columns, that hold more than a few."""
    ordered = np.sort(places)
    stretches = np.split(ordered, np.flatnonzero(np.diff(ordered) > _FAR) + 1)
    full = [stretch for stretch in stretches if len(stretch) >= few] or [max(stretches, key=len)]
    return np.asarray((places >= full[0][0]) & (places <= full[-1][-1]))
