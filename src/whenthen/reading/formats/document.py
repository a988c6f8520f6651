"""The table within a whole JSON document."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.reading.formats.frames import FAILURES, flat
from whenthen.reading.formats.labels import distinct, kind_of
from whenthen.reading.formats.records import as_written, from_records

Table = list[dict[str, Any]]
OPENING = re.compile(
    rb"(?:\s*(?:#|//|```).*\n)*\s*"
    rb'(?=(?:\[\s*)*\{\s*["}]|\[\s*(?:\[|(?:"[^"]*"|[0-9.]+),))'
)
"""Matches up to the first bracket of JSON."""


def from_document(text: bytes) -> pl.DataFrame:
    """Cells from the longest table in JSON, however deep it lies and whichever way it is turned.

    >>> from_document(b'{"unit": "kW", "data": {"load": [1, 2], "on": [true, false]}}').rows()
    [(1, True), (2, False)]
    """
    if re.match(rb"\[\s*\{", text):
        with suppress(*FAILURES):
            frame = flat(pl.read_json(text, infer_schema_length=None))
            if len(frame) > 1 and not any(map(_holds_rows, frame.dtypes)):
                return as_written(frame, text)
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


def _size(records: Table) -> tuple[int, int]:
    return len(records), len(records[0]) if records else 0


def _tables(value: Any) -> Iterator[Table]:
    """Each table that a value, or one within it, can be read as."""
    parts = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(parts, list) or not parts:
        return
    if isinstance(value, dict):
        yield from _keyed_tables(value)
        named = ({"name": key} if kind_of(key) == "word" else {} for key in value)
        wrapped = (part if isinstance(part, dict) else {"": part} for part in parts)
        yield _joined([name | part for name, part in zip(named, wrapped, strict=True)])
    elif all(isinstance(part, dict) for part in parts):
        yield parts
        yield _joined(parts)
    elif all(isinstance(part, list) and part for part in parts):
        if isinstance(parts[0][0], dict):  # One list of records for each sensor.
            yield [record for part in parts for record in part]
        else:
            first = all(isinstance(cell, str) and kind_of(cell) == "word" for cell in parts[0])
            yield _named(parts[first:], parts[0] if first else [""] * len(parts[0]))
        return
    for part in parts[:100]:  # More parts than this are rows, and not wrappings.
        yield from _tables(part)


def _joined(parts: Table) -> Table:
    """The like tables of several pages or sensors as one, with each part's labels on its rows."""
    holders = [part for part in parts if any(map(_is_list_of_rows, part.values()))]
    if len(holders) < 2:
        return []
    tables = [(_labels(part), max(_tables(part), key=_size)) for part in holders]
    longest = max((table for _, table in tables), key=_size)
    like = [(labels, t) for labels, t in tables if t and t[0].keys() == longest[0].keys()]
    rows = [labels | row for labels, table in like for row in table]
    return rows if len(rows) > 2 * len(like) > 2 else []


def _is_list_of_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], list | dict)


def _labels(record: dict[str, Any]) -> dict[str, str]:
    inner = (part for part in record.values() if isinstance(part, dict))
    return {
        k: cell for part in (record, *inner) for k, cell in part.items() if isinstance(cell, str)
    }


def _keyed_tables(value: dict[str, Any]) -> Iterator[Table]:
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


def _named(rows: Sequence[Sequence[Any]], names: Sequence[Any]) -> Table:
    keys = distinct(map(str, names))
    return [dict(zip(keys, row, strict=False)) for row in rows]


def _indexed(index: Sequence[Any], rows: Table) -> Table:
    """The rows with their index as a column, unless it only numbers them."""
    if len(index) != len(rows) or re.fullmatch("[0-9]{1,3}", str(index[0])):
        return rows
    name = "index" if "time" in rows[0] else "time"
    return [{name: key} | row for key, row in zip(index, rows, strict=True)]
