"""A spreadsheet's cells, as the text that it would be saved as."""

import io
import logging
import re
import zipfile
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError, unknown
from whenthen.reading import limits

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
        return pl.DataFrame(list(map(_every_digit, cells, numbers))), name, len(choices)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError):
        raise WhenThenError(
            "It is not a workbook that can be opened. Save it again as xlsx or CSV, with no "
            "password."
        ) from None


def _ranked(sheet: fastexcel.ExcelSheet) -> tuple[bool, int, str, pl.DataFrame]:
    cells = sheet.to_polars()
    longest = max((series.count() for series in cells), default=0)
    return sheet.visible == "visible", longest, sheet.name, cells


def _every_digit(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The cells as text, which fastexcel rounds to nine decimals, with their numbers whole."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text) if rounded.any() else text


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
    if not height or int(height[1]) * 26**letters <= _FREE_CELLS + len(sheet):
        return sheet
    filled = r'c r="[A-Z]+[0-9]+"[^>]*[^/>]>|c r="[A-Z]+[0-9]+">'
    places = pl.Series([sheet.decode()]).str.extract_all(filled).explode().drop_nulls()
    letter, row = places.str.extract_groups("([A-Z]+)([0-9]+)").struct.unnest()
    if row.is_empty():
        return sheet
    rows = row.cast(pl.Int64).to_numpy()
    columns = letter.replace_strict({name: _column_number(name) for name in letter.unique()})
    (top, bottom), (left, right) = _extent(rows), _extent(columns.to_numpy())
    limits.check_shape(bottom - top + 1, right - left + 1, "Clear the cells far from the table.")
    near = (columns >= left) & (columns <= right) & pl.Series((rows >= top) & (rows <= bottom))
    strays = {place.encode() for place in (letter + row).filter(~near)}
    cell = _CELL % b'r="([A-Z]+[0-9]+)"'
    return (
        re.sub(cell, lambda c: b"" if c[1] in strays else c[0], sheet, flags=re.S)
        if strays
        else sheet
    )


def _column_number(letters: str) -> int:
    return sum(26**at * (ord(letter) - ord("A") + 1) for at, letter in enumerate(letters[::-1]))


def _extent(places: Integers) -> tuple[int, int]:
    """The first and last row, or column, of the stretches that hold more than a few cells."""
    places = np.sort(places)
    stretches = np.split(places, np.flatnonzero(np.diff(places) > _FAR) + 1)
    full = [stretch for stretch in stretches if len(stretch) >= _FEW] or [max(stretches, key=len)]
    return int(full[0][0]), int(full[-1][-1])
