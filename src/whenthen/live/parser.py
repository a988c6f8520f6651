"""Lines of CSV or JSON to named cells. A broken line is reported and passed over."""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.live.records import FAILURES, from_json
from whenthen.reading.cells.values import is_number
from whenthen.reading.formats.delimited import (
    SEPARATORS,
    separator_of,
    single_spaced,
    without_labels,
)
from whenthen.reading.formats.header import SAMPLE_ROWS, Header, find_header
from whenthen.reading.times.spellings import is_clock, is_date

_PATIENCE = 12
"""How many lines may pass without a header that names a wanted column."""


class Reading(NamedTuple):
    """The first lines, as one separator parts them."""

    separator: str
    rows: list[list[str]]
    header: Header


class Parser:
    """Finds the format and the header in the first lines, and reads the rest by them.

    The header is the one that names some of the `wanted` columns. `numeric` says that a row of
    data must show a number or a time, which tells it from a row of units.
    """

    def __init__(
        self,
        wanted: Collection[str],
        report: Callable[[str], None],
        *,
        separator: str | None,
        numeric: bool,
    ) -> None:
        self._wanted, self._report, self._numeric = set(wanted), report, numeric
        self._given = SEPARATORS.get(separator or "")
        self._top: bytes | None = b""
        self._separator = ","
        self._header: Header | None = None
        self._ragged = False
        self.is_json = False

    def restart(self) -> None:
        """Expect a new header, and go on with the old one if none comes."""
        self._top = b""

    def cells(self, lines: bytes, *, last: bool = False) -> pl.DataFrame:
        """The rows among some whole lines."""
        if self._top is not None:
            self._top += lines
            lines = self._body(self._top, last=last)
        if not lines or lines.isspace():
            return pl.DataFrame()
        if self._header is None:
            return from_json(lines, self._report)
        return self._rows(lines, self._header)

    def _body(self, top: bytes, *, last: bool) -> bytes:
        """The lines of data, once it is plain where they begin."""
        lines = [line.decode() + "\n" for line in top.split(b"\n", SAMPLE_ROWS)[:-1]]
        filled = [line for line in lines if line.strip()]
        if not filled:
            return b""
        if 2 * sum(line.lstrip().startswith("{") for line in filled) >= len(filled):
            self._top, self._header, self.is_json = None, None, True
            return top
        patient = not last and len(lines) < SAMPLE_ROWS
        try:
            mark, rows, header = self._best_reading(lines)
        except WhenThenError:
            if patient and len(filled) < _PATIENCE:
                return b""  # The first row may be a broken one.
            raise
        body = [row for row in rows[header.first :] if any(row)]
        begun = sum(not self._numeric or _has_reading(row) for row in body)
        named = bool(self._wanted & set(header.names))
        if not named and self._header is not None:
            if not any(len(row) == len(self._header.names) and _has_reading(row) for row in rows):
                return b""
            self._top = None
            return top
        if patient and begun < (1 if named else _PATIENCE):
            return b""
        short = sum(1 < len(row) < len(header.names) for row in body)
        # Some loggers leave out a row's last cells when they are empty.
        self._ragged = mark != " " and short >= max(5, len(body) // 10)
        self._top, self._separator, self._header, self.is_json = None, mark, header, False
        return top[len("".join(lines[: header.first]).encode()) :]

    def _best_reading(self, lines: list[str]) -> Reading:
        """By the separator that the lines suggest, or by another if that finds no wanted name."""
        if self._given:
            return self._reading(lines, self._given)
        try:
            first = self._reading(lines, separator_of(lines[:60]))
        except WhenThenError:
            first = None
        if first and self._wanted & set(first.header.names):
            return first
        for mark in SEPARATORS.values():
            with suppress(WhenThenError):
                if self._wanted & set((other := self._reading(lines, mark)).header.names):
                    return other
        return first or self._reading(lines, separator_of(lines[:60]))

    def _reading(self, lines: list[str], mark: str) -> Reading:
        rows = [_split(line, mark) or [] for line in lines]
        data = [row for row in rows if _has_reading(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # A header is told by the rows below it, of which there may yet be only one.
        typical = max(
            reversed(data[-5:]),
            key=lambda row: (widths[len(row)], sum(map(_is_reading, row))),
            default=None,
        )
        if typical and len(rows) < 40:
            with suppress(WhenThenError):  # Copies of a row cannot show a column of row names.
                return Reading(mark, rows, find_header(rows + [typical] * 15, spaced=mark == " "))
        return Reading(mark, rows, find_header(rows, spaced=mark == " "))

    def _rows(self, lines: bytes, header: Header) -> pl.DataFrame:
        mark, width = self._separator, len(header.names)
        lines = single_spaced(lines) if mark == " " else lines
        frame = None
        tidy = lines.count(mark.encode()) == lines.count(b"\n") * (width - 1) and width > 1
        if tidy and not (b"#" in lines and b"# " in lines) and _plainly_quoted(lines, mark):
            with suppress(*FAILURES):
                frame = _parsed(lines, mark, header.names)
        if frame is None:
            frame = self._untidy(lines.decode().split("\n"), header)
        return without_labels(frame, header)

    def _untidy(self, lines: list[str], header: Header) -> pl.DataFrame:
        width, kept = len(header.names), []
        for line in lines:
            if not line.strip(" \t\x1a") or line.startswith("# "):
                continue
            row = _split(line, self._separator) if '"' in line else line.split(self._separator)
            if row is None:
                self._report(f"the row {line[:80]!r}, which has a stray quote")
            elif len(row) == width:
                kept.append(row)
            elif [cell.strip() for cell in row] in header.labels:
                continue
            elif (len(row) < width and not self._ragged) or any(map(str.strip, row[width:])):
                self._report(f"the row {line[:80]!r}, with {len(row)} of {width} cells")
            else:
                kept.append((row + [""] * width)[:width])
        frame = pl.DataFrame(kept, dict.fromkeys(header.names, pl.String), orient="row")
        return pl.DataFrame([series.replace("", None) for series in frame])


def _parsed(lines: bytes, mark: str, names: list[str]) -> pl.DataFrame:
    # Polars takes the width from the first line, so one of the right width is put in as a header.
    head = mark.join(f"c{at}" for at in range(len(names))).encode()
    frame = pl.read_csv(b"%b\n%b" % (head, lines), separator=mark, infer_schema=False)
    if len(frame) != lines.count(b"\n"):
        raise pl.exceptions.ComputeError("a quote takes in the next row")
    frame.columns = names
    return pl.DataFrame([s.replace("", None) for s in frame]) if b'""' in lines else frame


def _plainly_quoted(lines: bytes, mark: str) -> bool:
    if b'"' not in lines:
        return True
    return lines.count(b'"') % 2 == 0 and (mark == " " or f'{mark} "'.encode() not in lines)


def _split(line: str, mark: str) -> list[str] | None:
    """A line's cells, or None if a quote in it is left open."""
    line = single_spaced(line.encode()).decode() if mark == " " else line
    try:
        row = next(csv.reader([line.rstrip("\n") + "\n"], delimiter=mark, skipinitialspace=True))
    except csv.Error:
        return None
    return None if row and row[-1].endswith("\n") else row


def _is_reading(cell: str) -> bool:
    cell = cell.strip()
    return is_number(cell) or is_date(cell) or is_clock(cell)


def _has_reading(row: Sequence[str]) -> bool:
    return any(map(_is_reading, row))
