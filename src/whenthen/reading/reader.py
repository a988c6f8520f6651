"""One reader for text that arrives in blocks. A file is a stream that ends."""

import io
import re
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.reading import limits
from whenthen.reading.formats import document, records
from whenthen.reading.formats.delimited import Layout, Rows
from whenthen.reading.formats.dialect import is_remark, plain
from whenthen.reading.formats.footer import footer_notes, footer_start
from whenthen.reading.formats.frames import stack
from whenthen.reading.formats.header import SAMPLE_ROWS
from whenthen.reading.formats.lines import Lines
from whenthen.reading.formats.top import Top, read_top
from whenthen.wording import quantity

_FEWEST_LINES, _SAMPLE_BYTES = 40, 2**16
"""Titles are short. So in a wide table, fewer lines than SAMPLE_ROWS reach well into the data."""
_PATIENCE = 12
"""How many live rows may pass without a header that names a wanted column."""
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]")


class Bookmark(msgspec.Struct):
    """All that a reader has learned and holds back. `top` is the lines that wait for a header."""

    lines: Lines
    top: bytes | None = b""
    layout: Layout | None = None


class Reader:
    """Blocks of separated text or JSON in, named cells out.

    With `skip` the text is live: a row comes as soon as its line ends, its cells are text, and a
    broken row is reported there and passed over. A live header is one that names a `wanted`
    column. Otherwise columns of plain numbers come as Float64, but for those named in `as_text`.
    `usual` may hold the "encoding" of an earlier file, which settles a guess.

    >>> reader = Reader(ReadOptions(), wanted=["flow"], skip=print)
    >>> reader.feed(b"Boiler 2\\ntime;flow\\n10:00;1,5\\n10:").rows()
    [('10:00', '1,5')]
    >>> reader.feed(b"01\\nflow;time\\n2,5;10:02\\n").rows()
    the row '10:01', with 1 of 2 cells
    [('2,5', '10:02')]
    """

    def __init__(
        self,
        options: ReadOptions,
        *,
        wanted: Collection[str] = (),
        as_text: Collection[str] = (),
        skip: Callable[[str], None] | None = None,
        usual: Mapping[str, Any] | None = None,
        resume: Bookmark | None = None,
    ) -> None:
        self._options, self._wanted, self._as_text, self._skip = options, wanted, as_text, skip
        code_page = str((usual or {}).get("encoding") or "")
        self._usual = None if "utf" in code_page.lower() else code_page
        self._at = resume or Bookmark(self._new_lines())
        self._overlong, self._records = False, 0
        self._document: list[bytes] = []
        self._broken: list[str] = []
        self._headers: set[frozenset[str]] = set()
        self._notes: list[str] = []

    @property
    def names(self) -> list[str] | None:
        """The current header's names. JSON has none."""
        return self._at.layout.header.names if self._at.layout else None

    @property
    def decimal(self) -> str | None:
        """The decimal mark that usually goes with the separator."""
        return {",": ".", ";": ","}.get(self._at.layout.separator) if self._at.layout else None

    @property
    def guessed(self) -> dict[str, str]:
        """The code page, by the name of its option, if one had to be guessed."""
        encoding = None if self._options.encoding else self._at.lines.encoding
        return {"encoding": encoding} if encoding and not encoding.startswith("utf") else {}

    @property
    def notes(self) -> list[str]:
        """What was guessed or left out."""
        notes = [
            f"Read as {e}. If names look wrong, set --encoding." for e in self.guessed.values()
        ]
        if self._broken:
            more = f", and {quantity(len(self._broken) - 1, 'more line')}" * (len(self._broken) > 1)
            notes.append(f"Left out {self._broken[0]}{more}.")
        if len(self._headers) > 1:
            some = frozenset.union(*self._headers) - frozenset.intersection(*self._headers)
            notes.append(
                f"It has several headers, and not all of them have {', '.join(sorted(some))}."
            )
        return notes + self._notes

    def bookmark(self) -> Bookmark:
        """What another reader needs to `resume` after the bytes that were fed so far."""
        return msgspec.msgpack.decode(msgspec.msgpack.encode(self._at), type=Bookmark)

    def restart(self) -> None:
        """Begin a new file. If it has no header, the old one goes on."""
        self._at.lines, self._at.top, self._notes = self._new_lines(), b"", []

    def feed(self, content: bytes, *, last: bool = False) -> pl.DataFrame:
        """The rows that these bytes complete. `last` says that the text ends with them."""
        at = self._at
        text = self._whole_lines(content, last=last)
        if at.top is not None and not self._document and (text or last):
            text = self._below_header(at.top + text, last=last)
        if self._document:
            return self._whole_document(text, last=last)
        if at.top is not None or not text:
            return pl.DataFrame()
        if at.layout is None:
            frame = records.from_lines(_ended(text), self._skip or self._broken.append)
            self._records += len(frame)
            if len(self._broken) > 2 + self._records // 10:
                raise WhenThenError(f"Too many lines are broken, such as {self._broken[0]}.")
            return frame
        rows, parts = Rows(at.layout, self._skip), list[pl.DataFrame]()
        text = plain(text, at.layout.separator)
        while text:
            before = rows.layout
            end = footer_start(text, before) if last and self._skip is None else len(text)
            parts += rows.cells(_ended(text[:end])) if end else []
            text = text[end:]
            if text and rows.layout is before:  # Under a new header, a footer may be rows.
                self._notes += footer_notes(text, before)
                break
        at.layout = rows.layout
        parts = [part for part in parts if len(part)]
        self._headers |= {frozenset(part.columns) for part in parts}
        return stack(parts)

    def _new_lines(self) -> Lines:
        return Lines(self._options.encoding, self._usual, live=self._skip is not None)

    def _whole_lines(self, content: bytes, *, last: bool) -> bytes:
        lines = self._at.lines
        text = lines.take(content, last=last)
        if self._overlong and text:
            text, self._overlong = text.partition(b"\n")[2], False
        if len(lines.held) <= limits.MAX_LINE_BYTES:
            return text
        most = f"{limits.MAX_LINE_BYTES // 2**20} MiB"
        if self._skip is not None:
            if not self._overlong:
                self._skip(f"a line of over {most}")
            lines.held, self._overlong = b"", True
        elif self._document or (self._at.top == b"" and document.OPENING.match(text + lines.held)):
            self._document.append(text + lines.held)  # Whole JSON is often written on one line.
            lines.held = text = b""
        else:
            raise WhenThenError(
                f"A line is over the limit of {most}. "
                "Check that it is a table, with a row on each line."
            )
        return text

    def _whole_document(self, text: bytes, *, last: bool) -> pl.DataFrame:
        self._document.append(text)
        limits.check_bytes(sum(map(len, self._document)), limits.MAX_HELD_BYTES)
        if not last:
            return pl.DataFrame()
        text, self._document = b"".join(self._document), []
        return document.from_document(document.OPENING.sub(b"", text, count=1))

    def _below_header(self, text: bytes, *, last: bool) -> bytes:
        """The lines of data, once it is plain where they begin. Till then they wait in `top`."""
        at, live = self._at, self._skip is not None
        at.top = text
        source = io.BytesIO(text)
        for _ in islice(source, max(0, (self._options.header_row or 0) - 1)):
            pass
        start = source.tell()
        sample = list(islice(source, _FEWEST_LINES))
        sample += source.readlines(_SAMPLE_BYTES)[: SAMPLE_ROWS - _FEWEST_LINES]
        complete = last or len(sample) == SAMPLE_ROWS or source.tell() < len(text)
        lines = [line.decode() for line in sample]
        filled = [line for line in lines if line.strip() and not is_remark(line)]
        if last and start and not filled:
            raise WhenThenError("It has no names at that --header-row. Count its lines from 1.")
        if not any(map(str.strip, lines)) or not (complete or live):
            return b""
        opens = document.OPENING.match(text) is not None
        if records.is_json_lines(filled, live=live) and (len(filled) > 1 or not (last and opens)):
            at.top, at.layout = None, None
            return text
        if opens and complete:
            self._document, at.top = [text], b""
        if opens:
            return b""
        if not live and len(_CONTROLS.findall(text[:2000])) > 20:
            raise WhenThenError("It is not a table. Give CSV, xlsx, Parquet or JSON.")
        try:
            top = read_top(lines, self._options, as_text=self._as_text, live=live)
        except WhenThenError:
            if complete or len(filled) > _PATIENCE:
                raise
            return b""  # The first row may be a broken one.
        if at.layout is not None and not top.layout.header.written and top.readings:
            at.top = None
            return text
        if not complete and not self._is_sure(top):
            return b""
        at.top, at.layout = None, top.layout
        self._notes += top.notes
        return text[start + sum(map(len, sample[: top.lines])) :]

    def _is_sure(self, top: Top) -> bool:
        """Whether a live header is the table's, and not a part of its title."""
        header = top.layout.header
        known = {*self._wanted, *(self.names or ())}
        named = header.written and (not known or known.intersection(header.names))
        return top.readings >= (1 if named else _PATIENCE)


def _ended(text: bytes) -> bytes:
    return text if text.endswith(b"\n") else text + b"\n"
