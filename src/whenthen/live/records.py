"""Rows given by name, as JSON lines, dicts or frames, to named cells."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import polars as pl

from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.reading.raw import read_raw

FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def from_json(lines: bytes, report: Callable[[str], None]) -> pl.DataFrame:
    """Cells from JSON Lines. A line that is no object is reported and passed over."""
    with suppress(*FAILURES, WhenThenError):
        if lines.startswith(b"{") and lines.count(b"\n{") + 1 == lines.count(b"}\n"):
            return _flat(pl.read_ndjson(lines, infer_schema_length=None))
    records = []
    for line in filter(bytes.strip, lines.split(b"\n")):
        try:
            records.append(msgspec.json.decode(line.replace(b"NaN", b"null"), type=dict))
        except (msgspec.DecodeError, RecursionError):
            report(f"the line {line.decode()[:80]!r}, which is not a JSON object")
    return from_records(records)


def from_python(rows: Any) -> tuple[pl.DataFrame, bool]:
    """Cells from one row, a list of rows or a frame; and whether they show every column."""
    if getattr(rows, "ndim", 2) == 1 and hasattr(rows, "to_dict"):  # A row of a pandas frame.
        rows = ({"time": rows.name} if hasattr(rows.name, "year") else {}) | rows.to_dict()
    rows = [rows] if isinstance(rows, Mapping) else rows
    if isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
        return from_records(rows), False
    if not hasattr(rows, "shape"):
        raise WhenThenError("Give a row as a dict of its cells, a list of those, or a frame.")
    return _flat(rows), True


def from_records(records: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """Cells from rows by name. A column of mixed types becomes text."""
    names = dict.fromkeys(name for record in records for name in record)
    columns = []
    for name in names:
        cells = [record.get(name) for record in records]
        try:
            series = pl.Series(str(name), cells)
        except (TypeError, ValueError, OverflowError, *FAILURES):
            series = None
        if series is None or series.dtype == pl.Object:
            series = _mixed(str(name), cells)
        columns.append(series)
    return _flat(pl.DataFrame(columns))


def _mixed(name: str, cells: list[Any]) -> pl.Series:
    if any(isinstance(cell, Mapping) for cell in cells):
        nested = from_records([cell if isinstance(cell, Mapping) else {} for cell in cells])
        return nested.to_struct(name) if nested.width else pl.Series(name, [None] * len(cells))
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def _flat(frame: Any) -> pl.DataFrame:
    """A frame of any kind as the reader has it, with nested records as columns."""
    return pl.DataFrame() if len(frame) == 0 else read_raw(frame, ReadOptions()).frame
