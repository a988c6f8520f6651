"""The first stage of reading: any file or frame to named cells."""

import csv
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import IO, Any

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.reading import limits
from whenthen.reading.formats import streams
from whenthen.reading.formats.footer import without_sums
from whenthen.reading.formats.frames import FAILURES, stack, to_cells
from whenthen.reading.formats.labels import is_unnamed
from whenthen.reading.formats.parquet import read_parquet
from whenthen.reading.reader import Reader

_PARQUET, _ZIP, _OLD_WORKBOOK = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}


@dataclass(frozen=True, eq=False)
class Raw:
    """Named cells in the file's order: text, or numbers and times where the source is plain.

    `sources` are the paths, with "-" for standard input. `decimal` is the mark that usually goes
    with the file's separator, and `guessed` holds the "encoding" and "sheet" where they were
    guessed. `load` takes a Raw too, so `dataclasses.replace(raw, frame=part)` reads some of the
    rows as it would the file.
    """

    frame: pl.DataFrame
    sources: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    guessed: Mapping[str, str] = field(default_factory=dict)

    @property
    def source(self) -> str | None:
        """The paths, as a message names them."""
        return ", ".join(self.sources) or None


def read_raw(
    data: Any,
    options: ReadOptions,
    *,
    usual: Mapping[str, Any] | None = None,
    as_text: Collection[str] = (),
) -> Raw:
    """The cells of a path ("-" is standard input), several paths of one log, or a frame.

    `usual` may hold an earlier file's "encoding" and "sheet", which settle a guess. Columns in
    `as_text` keep their spelling, as 007 must where it names a unit.
    """
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, Raw):
        raw = data
    elif isinstance(data, list | tuple) and all(isinstance(p, str | os.PathLike) for p in data):
        named = {*as_text, *options.items, *options.time, *options.group_columns}
        source = _Source(options, usual or {}, named | {options.entity or ""})
        raw = _joined([source.read(os.fsdecode(path)) for path in data])
    else:
        raw = Raw(to_cells(data))
    if raw.frame.is_empty():
        raise WhenThenError(f"{raw.source or 'The table'} is empty: it has no rows of data.")
    limits.check_shape(*raw.frame.shape)
    return raw


def is_packed(start: bytes) -> bool:
    """Whether a file that starts so must be read whole, and cannot grow by lines."""
    return start.startswith((_PARQUET, _ZIP, _OLD_WORKBOOK, *streams.COMPRESSED))


def _joined(parts: list[Raw]) -> Raw:
    if not parts:
        raise WhenThenError("The list of files is empty. Give at least one.")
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
    return Raw(
        stack([part.frame for part in full]),
        tuple(path for part in parts for path in part.sources),
        tuple(dict.fromkeys(notes)),
        full[0].decimal,
        {name: value for part in reversed(full) for name, value in part.guessed.items()},
    )


@dataclass(frozen=True)
class _Source:
    """Reads a file in whichever format its first bytes show."""

    options: ReadOptions
    usual: Mapping[str, Any]
    as_text: Collection[str]

    def read(self, path: str) -> Raw:
        try:
            with streams.open_bytes(path) as stream:
                limits.check_bytes(stream.seek(0, io.SEEK_END), limits.MAX_FILE_BYTES)
                return replace(self._stream(stream), sources=(path,))
        except FileNotFoundError:
            cause = "There is no such file. Check the path."
        except IsADirectoryError:
            cause = "It is a folder. Name the files in it."
        except WhenThenError as error:
            cause = str(error)
        except (
            *(OSError, EOFError, ValueError, NotImplementedError, csv.Error, *FAILURES),
            *(zlib.error, lzma.LZMAError, zipfile.BadZipFile),
        ) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            cause = f"{reason}. Check that it is a whole CSV, workbook, Parquet or JSON file."
        raise WhenThenError(f"Cannot read {'standard input' if path == '-' else path}. {cause}")

    def _stream(self, stream: IO[bytes], *, in_archive: bool = False) -> Raw:
        start = streams.magic(stream)
        if not start.startswith((_PARQUET, _ZIP, _OLD_WORKBOOK)):
            return self._text(streams.blocks(stream), self.options)
        stream = streams.held(stream) if in_archive else stream
        if start.startswith(_PARQUET):
            return Raw(read_parquet(stream))
        if start.startswith(_ZIP) and not in_archive:
            archive = zipfile.ZipFile(stream)
            if not _WORKBOOK_PARTS.intersection(archive.namelist()):
                return self._stream(streams.only_log(archive), in_archive=True)
        return self._workbook(stream)

    def _text(self, blocks: Iterable[tuple[bytes, bool]], options: ReadOptions) -> Raw:
        reader = Reader(options, as_text=self.as_text, usual=self.usual)
        parts, rows = [], 0
        for block, last in blocks:
            if (part := reader.feed(block, last=last)).width:
                parts.append(part)
                limits.check_shape(rows := rows + len(part), part.width)
        frame, notes = stack(parts), reader.notes
        if reader.names:
            frame = without_sums(_without_blanks(frame), notes)
        return Raw(frame, (), tuple(notes), reader.decimal, reader.guessed)

    def _workbook(self, stream: IO[bytes]) -> Raw:
        from whenthen.reading.formats.workbook import read_sheet

        options = self.options
        cells, name, choices = read_sheet(stream, options.sheet, self.usual.get("sheet"))
        if row := options.header_row:
            cells, options = cells[row - 1 :], replace(options, header_row=1)
        text = (
            cells.write_csv(include_header=False, separator="\t").encode() if cells.width else b""
        )
        raw = self._text([(text, True)], replace(options, separator="tab", encoding="utf-8"))
        if choices == 1:
            return raw
        note = f"Read the sheet {name!r}. Choose another with --sheet."
        return replace(raw, notes=(note, *raw.notes), guessed={"sheet": name})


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
