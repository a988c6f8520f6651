"""Rows given by name, as JSON or as dicts, to cells."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.reading.formats.frames import FAILURES, flat
from whenthen.reading.formats.labels import distinct, kind_of

OPENING = re.compile(rb'(?:\s*(?:#|//|```).*\n)*\s*(?=(?:\[\s*)*\{\s*["}]|\[\s*\[)')
"""Matches up to the first bracket of JSON."""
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
            return _as_written(flat(pl.read_ndjson(text, infer_schema_length=None)), text)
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


def from_document(text: bytes) -> pl.DataFrame:
    """Cells from the longest table in JSON, however deep it lies and whichever way it is turned.

    >>> from_document(b'{"unit": "kW", "data": {"load": [1, 2], "on": [true, false]}}').rows()
    [(1, True), (2, False)]
    """
    if re.match(rb"\[\s*\{", text):
        with suppress(*FAILURES):
            frame = flat(pl.read_json(text, infer_schema_length=None))
            if len(frame) > 1 and not any(map(_holds_rows, frame.dtypes)):
                return _as_written(frame, text)
    # A logger that adds records to an array never gets to close it.
    text = text.rstrip(b"` \t\r\n")
    if text.startswith(b"[") and (end := re.search(rb"\}\s*(,\s*\]?)?$", text[-99:])):
        text = text[: len(text) - len(end[0])] + b"}]"
    try:
        values = list(_values(text.decode()))
        tables = _tables(values if len(values) > 1 else values[0])
        return from_records(max(tables, key=_size, default=[]))
    except json.JSONDecodeError as error:
        raise WhenThenError(
            f"Its JSON breaks off at line {error.lineno}, character {error.colno}: "
            f"{error.msg.lower().removesuffix(' at')}. Mend it, or export it again."
        ) from None
    except (RecursionError, AttributeError, TypeError):
        raise WhenThenError("Its JSON holds no table: no list of records or columns.") from None


def _holds_rows(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List) and dtype.inner.is_nested()


def _values(text: str) -> Iterator[Any]:
    """The values of JSON that may hold several, one after another."""
    decoder, filled, at = json.JSONDecoder(), re.compile(r"[^\s,]"), 0
    while start := filled.search(text, at):
        value, at = decoder.raw_decode(text, start.start())
        yield value


def _size(records: list[dict[str, Any]]) -> tuple[int, int]:
    return len(records), len(records[0]) if records else 0


def _tables(value: Any) -> Iterator[list[dict[str, Any]]]:
    """Each list of records that a value, or one within it, can be read as."""
    parts = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(parts, list) or not parts:
        return
    if isinstance(value, dict):
        yield from _keyed_tables(value)
    elif all(isinstance(part, dict) for part in parts):
        yield parts
        # Each part may be a page of rows, or a sensor with its own.
        inner = [row for part in parts for row in _inner_rows(part)]
        yield inner if len(inner) > 2 * len(parts) > 2 else []
    elif all(isinstance(part, list) and part for part in parts):
        if isinstance(parts[0][0], dict):  # One list of records for each sensor.
            yield [record for part in parts for record in part]
        else:
            named = all(isinstance(cell, str) and kind_of(cell) == "word" for cell in parts[0])
            yield _named(parts[named:], parts[0] if named else [""] * len(parts[0]))
        return
    for part in parts[:100]:  # More parts than this are rows, and not wrappings.
        yield from _tables(part)


def _inner_rows(record: dict[str, Any]) -> list[dict[str, Any]]:
    """The table within one page or one sensor's record, with that record's labels on each row."""
    labels = {key: cell for key, cell in record.items() if isinstance(cell, str)}
    lists = (part for part in record.values() if isinstance(part, list) and part)
    if not any(isinstance(part[0], list | dict) for part in lists):
        return []
    return [labels | row for row in max(_tables(record), key=_size, default=[])]


def _keyed_tables(value: dict[str, Any]) -> Iterator[list[dict[str, Any]]]:
    """The tables that are lists or mappings side by side, as pandas' `to_json` writes them."""
    lists = {key: part for key, part in value.items() if isinstance(part, list) and part}
    cells = {key: part for key, part in lists.items() if not isinstance(part[0], list | dict)}
    for rows in (part for part in lists.values() if isinstance(part[0], list)):
        index = cells.get("index")
        names = next((c for c in cells.values() if c is not index and len(c) == len(rows[0])), None)
        if names is not None:
            yield _indexed(index or [], _named(rows, names))
    height = max(map(len, cells.values()), default=0)
    columns = {key: part for key, part in cells.items() if len(part) == height}
    yield _named(list(zip(*columns.values(), strict=True)), list(columns))
    if _is_index(value):
        rows = [part if isinstance(part, dict) else {"value": part} for part in value.values()]
        yield _indexed(list(value), rows)
    elif all(isinstance(part, dict) and _is_index(part) for part in value.values()):
        index = list(dict.fromkeys(key for part in value.values() for key in part))
        yield _indexed(index, [{name: c.get(key) for name, c in value.items()} for key in index])


def _is_index(keyed: dict[str, Any]) -> bool:
    return bool(keyed) and {kind_of(next(iter(keyed))), kind_of(next(reversed(keyed)))} != {"word"}


def _named(rows: Sequence[Sequence[Any]], names: Sequence[Any]) -> list[dict[str, Any]]:
    keys = distinct(map(str, names))
    return [dict(zip(keys, row, strict=False)) for row in rows]


def _indexed(index: Sequence[Any], rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The rows with their index as a column, unless it only numbers them."""
    if len(index) != len(rows) or re.fullmatch("[0-9]{1,8}", str(index[-1])):
        return rows
    name = "index" if "time" in rows[0] else "time"
    return [{name: key} | row for key, row in zip(index, rows, strict=True)]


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


def _as_written(frame: pl.DataFrame, text: bytes) -> pl.DataFrame:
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
