"""A spreadsheet to named cells."""

import io
import logging
import zipfile
from typing import BinaryIO

import fastexcel
import polars as pl

from whenthen.errors import WhenThenError, unknown
from whenthen.reading import limits
from whenthen.reading.formats.delimited import without_labels
from whenthen.reading.formats.header import SAMPLE_ROWS, find_header

# With no handler of its own, its remark on each empty column would be printed.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_workbook(stream: BinaryIO, sheet: str | None) -> tuple[pl.DataFrame, list[str]]:
    """The cells of the named sheet, or else of the longest, and notes on them."""
    packed = stream.seek(0, io.SEEK_END)
    limits.check_bytes(packed, limits.MAX_HELD_BYTES)
    try:
        if zipfile.is_zipfile(stream):
            unpacked = sum(entry.file_size for entry in zipfile.ZipFile(stream).infolist())
            limits.check_bytes(unpacked, limits.MAX_HELD_BYTES)
            limits.check_expansion(unpacked, packed)
        stream.seek(0)
        return _read(fastexcel.read_excel(stream.read()), sheet)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError):
        raise WhenThenError(
            "It is not a workbook that can be opened. If it is a zip archive, unpack it; "
            "otherwise save it again as xlsx or CSV, with no password."
        ) from None


def _read(book: fastexcel.ExcelReader, sheet: str | None) -> tuple[pl.DataFrame, list[str]]:
    if sheet is not None and sheet not in book.sheet_names:
        raise unknown("sheet", sheet, book.sheet_names)
    tops = {
        name: book.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string"
        )
        for name in ([sheet] if sheet else book.sheet_names)
    }
    name = max(tops, key=lambda n: (tops[n].visible == "visible", tops[n].total_height))
    sample = [[cell or "" for cell in row] for row in tops[name].to_polars().rows()]
    header = find_header(sample)
    if header.first >= tops[name].total_height:
        return pl.DataFrame(), []
    # Read apart from the header, numbers keep every digit, which they would not as text.
    frame = book.load_sheet(
        name, header_row=None, skip_rows=header.first, schema_sample_rows=None
    ).to_polars()
    frame.columns = header.names
    notes = [f"Read the sheet {name!r}. Choose another with --sheet."] if len(tops) > 1 else []
    return without_labels(frame, header), notes + header.notes
