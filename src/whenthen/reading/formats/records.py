"""Rows given by name, as JSON Lines or as dicts, to cells."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from whenthen.reading.formats.frames import FAILURES, flat

_KEY_BYTES = 2**18


def is_json_lines(lines: Sequence[str], *, live: bool) -> bool:
    """Whether most of these lines are each an object. Live ones may be those of an open array."""
    ends = ("}", "},") if live else "}"
    records = sum(line.lstrip().startswith("{") and line.rstrip().endswith(ends) for line in lines)
    return 2 * records >= len(lines) > 0


def from_lines(text: bytes, skip: Callable[[str], None]) -> pl.DataFrame:
    """Cells from JSON Lines. A line that is no object is reported to `skip`."""
    with suppress(*FAILURES):
        if text.startswith(b"{") and text.count(b"\n{") + 1 == text.count(b"\n"):
            return as_written(flat(pl.read_ndjson(text, infer_schema_length=None)), text)
    records = []
    for line in map(bytes.strip, text.split(b"\n")):
        record = None
        with suppress(ValueError, RecursionError):
            record = json.loads(line.removesuffix(b","))
        if isinstance(record, dict):
            records.append(record)
        elif line.strip(b"[]") and not line.startswith((b"#", b"//", b"```")):
            skip(f"the line {line.decode()[:80]!r}, which is not a JSON object")
    return from_records(records)


def from_records(records: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """Cells from rows by name. A column of mixed types becomes text."""
    names = dict.fromkeys(name for record in records for name in record)
    columns = [_column(str(name), [record.get(name) for record in records]) for name in names]
    return flat(pl.DataFrame(columns))


def _column(name: str, cells: list[Any]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, Mapping) for kind in types):
        nested = from_records([cell if isinstance(cell, Mapping) else {} for cell in cells])
        return nested.to_struct(name) if nested.width else pl.Series(name, [None] * len(cells))
    with suppress(TypeError, ValueError, OverflowError, *FAILURES):
        series = pl.Series(name, cells, pl.Float64 if types == {int, float} else None)
        if series.dtype != pl.Object:
            return series
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def as_written(frame: pl.DataFrame, text: bytes) -> pl.DataFrame:
    """The columns in the order of their keys. Polars shuffles those of a record with over 32."""
    if frame.width <= 32:
        return frame
    keys = re.findall(rb'"((?:[^"\\]|\\.)*)"\s*(:?)', text[:_KEY_BYTES])
    names = dict.fromkeys(key.decode(errors="replace") for key, colon in keys if colon)
    places = {name: at for at, name in enumerate(names)}

    def place(name: str) -> tuple[list[int], str]:
        path = [name] if name in places else name.split(".")
        return [places.get(key, len(places)) for key in path], name

    return frame[sorted(frame.columns, key=place)]
