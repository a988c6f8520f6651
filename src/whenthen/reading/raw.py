"""The first stage of reading: any file or frame to named cells."""

import csv
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.options.kinds import flag
from whenthen.options.reading import ReadOptions
from whenthen.reading import limits
from whenthen.reading.formats import streams
from whenthen.reading.formats.delimited import SAMPLE_BYTES, read_delimited, stack
from whenthen.reading.formats.frames import from_extension, to_polars
from whenthen.reading.formats.header import distinct, is_pattern, is_unnamed

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')


@dataclass(frozen=True, eq=False)
class Raw:
    """Named cells in the file's order: text, or numbers and times where the source is plain.

    `decimal` is the mark that usually goes with the file's separator. `load` takes a Raw too, so
    `dataclasses.replace(raw, frame=part)` reads some of the rows as it would the file.
    """

    frame: pl.DataFrame
    source: str | None = None
    notes: tuple[str, ...] = ()
    decimal: str | None = None

    @property
    def guessed(self) -> list[str]:
        """The options that were guessed at; a note then names the flag."""
        return [name for name in ("sheet", "encoding") if any(flag(name) in n for n in self.notes)]


def read_raw(data: Any, options: ReadOptions) -> Raw:
    """The cells of a path ("-" is standard input), several paths of one log, or a frame."""
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, Raw):
        raw = data
    elif isinstance(data, list | tuple) and all(isinstance(p, str | os.PathLike) for p in data):
        raw = _read_files([os.fsdecode(path) for path in data], options)
    else:
        raw = Raw(_flat(to_polars(data)))
    if raw.frame.is_empty():
        raise WhenThenError(f"{raw.source or 'The table'} is empty: it has no rows of data.")
    limits.check_shape(*raw.frame.shape)
    return raw


def _read_files(paths: list[str], options: ReadOptions) -> Raw:
    if not paths:
        raise WhenThenError("The list of files is empty. Give at least one.")
    parts = [_read_file(path, options) for path in paths]
    full = [part for part in parts if not part.frame.is_empty()] or parts[:1]
    notes = [note for part in full for note in part.notes]
    for part in full[1:]:
        first, other = set(full[0].frame.columns), set(part.frame.columns)
        if not first & other:
            raise WhenThenError(
                f"{full[0].source} and {part.source} share no column. Give files of one log."
            )
        if first != other:
            notes.append(f"Not every file has {', '.join(sorted(first ^ other))}.")
    frame = stack([part.frame for part in full])
    return Raw(frame, ", ".join(paths), tuple(dict.fromkeys(notes)), full[0].decimal)


def _read_file(path: str, options: ReadOptions) -> Raw:
    try:
        with streams.open_bytes(path) as stream:
            return _read_stream(stream, path, options)
    except FileNotFoundError:
        cause = "There is no such file. Check the path."
    except IsADirectoryError:
        cause = "It is a folder. Name the files in it."
    except WhenThenError as error:
        cause = str(error)
    except (
        *(OSError, EOFError, ValueError, zlib.error, csv.Error),
        *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
    ) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        cause = f"{reason}. Check that it is a whole CSV, xlsx, Parquet or JSON Lines file."
    raise WhenThenError(f"Cannot read {'standard input' if path == '-' else path}. {cause}")


def _read_stream(stream: BinaryIO, path: str, options: ReadOptions) -> Raw:
    stream.seek(0)
    magic = stream.read(4)
    stream.seek(0)
    notes: list[str] = []
    if magic == b"PAR1":
        scan = pl.scan_parquet(stream)
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return Raw(_flat(scan.collect()), path)
    if magic in _WORKBOOK:
        from whenthen.reading.formats.workbook import read_workbook

        frame, notes = read_workbook(stream, options.sheet)
        return Raw(_without_blanks(frame), path, tuple(notes))
    blocks = streams.whole_lines(streams.as_utf8(streams.unpacked(stream), options.encoding, notes))
    first = next(blocks, b"")
    if not first or first.isspace():
        return Raw(pl.DataFrame(), path)
    blocks = chain([first], blocks)
    if json := _JSON.match(first):
        return Raw(_read_json(blocks, array=bool(json[1])), path, tuple(notes))
    named = {*options.items, *options.time, options.entity or "", getattr(options, "by", "")}
    frame, header, separator = read_delimited(blocks, options, as_text=named)
    decimal = {",": ".", ";": ","}.get(separator)
    return Raw(_without_blanks(frame), path, (*notes, *header.notes), decimal)


def _read_json(blocks: Iterator[bytes], *, array: bool) -> pl.DataFrame:
    first = next(blocks)
    blocks = chain([first], blocks)
    if array:
        parts = [pl.read_json(b"".join(blocks), infer_schema_length=None)]
    else:
        parts = [pl.read_ndjson(block, infer_schema_length=None) for block in blocks]
    return _as_written(stack([_flat(part) for part in parts]), first)


def _as_written(frame: pl.DataFrame, text: bytes) -> pl.DataFrame:
    """The columns in the order of their keys. Polars shuffles those of a record with over 32."""
    keys = re.findall(rb'"((?:[^"\\]|\\.)*)"\s*(:?)', text[:SAMPLE_BYTES])
    names = dict.fromkeys(key.decode(errors="replace") for key, colon in keys if colon)
    places = {name: at for at, name in enumerate(names)}

    def place(name: str) -> tuple[list[int], str]:
        path = [name] if name in places else name.split(".")
        return [places.get(key, len(places)) for key in path], name

    return frame[sorted(frame.columns, key=place)]


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Nested records as columns of their own, named parent.child."""
    plain = all(name and not is_pattern(name) for name in frame.columns)
    if plain and not any(isinstance(d, pl.Struct | pl.BaseExtension) for d in frame.dtypes):
        return frame
    columns = []
    for series in map(from_extension, frame):
        if isinstance(series.dtype, pl.Struct):
            columns += [f.alias(f"{series.name}.{f.name}") for f in _flat(series.struct.unnest())]
        else:
            columns.append(series)
    names = distinct(series.name for series in columns)
    return pl.DataFrame([series.alias(name) for series, name in zip(columns, names, strict=True)])


def _without_blanks(frame: pl.DataFrame) -> pl.DataFrame:
    """The sheet without the empty rows and nameless empty columns that only lay it out."""
    columns = [s.replace("", None) if s.dtype == pl.String and "" in s else s for s in frame]
    frame = pl.DataFrame([s for s in columns if s.count() or not is_unnamed(s.name)])
    if frame.is_empty() or not all(series.has_nulls() for series in frame):
        return frame
    filled = pl.DataFrame([s.is_not_null() for s in frame if s.count()] or None)
    if filled.is_empty():
        return frame.clear()
    cells = filled.sum_horizontal()
    rows = (cells > 0).arg_true()
    partial = ((cells > 0) & (cells < filled.width)).sum() if frame.width > 1 else len(rows) // 2
    if partial >= rows[-1] + 1 - rows[0] - len(rows):
        # Where cells often go missing, a row of them is still a step in time.
        return frame[rows[0] : rows[-1] + 1]
    return frame[rows]
