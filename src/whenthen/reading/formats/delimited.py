"""Lines of separated text, below their header, to cells.

Polars parses a block in one call. Only the few rows that may be something else than data, such as
a remark or the header again, are then looked at one by one.
"""

import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import polars as pl
from msgspec.structs import replace

from whenthen.errors import WhenThenError
from whenthen.reading.cells.values import MISSING_WORDS
from whenthen.reading.formats.dialect import cells_of, is_remark, split
from whenthen.reading.formats.frames import FAILURES
from whenthen.reading.formats.header import LEADS_WITH_DIGIT, Header, is_data

_REMARKS = re.compile(rb"\n(?:# .*|```.*|[ \r\x1a]*)(?=\n)")


class Layout(msgspec.Struct, frozen=True):
    """How the rows are written. `floats` are the columns that may be parsed as numbers at once."""

    separator: str
    header: Header
    floats: frozenset[str]
    short_rows: int

    @property
    def ragged(self) -> bool:
        """Whether rows leave out their last cells by habit, and not because they were cut off."""
        return self.short_rows >= 3


@dataclass
class Rows:
    """Parses lines by a `layout`, which changes where the header recurs.

    With `skip`, a broken row is reported there and passed over. Without, it is an error.
    """

    layout: Layout
    skip: Callable[[str], None] | None

    def cells(self, text: bytes) -> Iterator[pl.DataFrame]:
        """The cells of whole lines: Float64, with NaN for a word such as NA, or else text."""
        if (frame := self._tidy(text)) is not None:
            yield frame
            return
        if len(self.layout.header.names) > 1:  # In a lone column, a blank line is an empty cell.
            text = _REMARKS.sub(self._unless_names, b"\n%b" % text)[1:]
        rest, size = io.BytesIO(text), len(text)
        while piece := rest.read(size) + rest.readline():
            frame, unread = self._untidy(piece)
            yield _with_numbers(frame, self.layout.floats)
            rest.seek(-unread, io.SEEK_CUR)
            size = 2 * (len(piece) - unread)  # Where one new header has come, more may follow.

    def _unless_names(self, remark: re.Match[bytes]) -> bytes:
        """Nothing for a blank line or a comment; but names may stand behind a hash."""
        if remark[0].startswith(b"\n# "):
            line = remark[0][3:]
            if self.layout.header.after(cells_of(line.decode(), self.layout.separator)):
                return b"\n" + line
        return b""

    def _parsed(self, text: bytes, floats: Collection[str]) -> pl.DataFrame | None:
        """The lines as Polars parses them, or None if it would not or would go wrong."""
        separator, names = self.layout.separator, self.layout.header.names
        if b'"' in text:
            padded = not floats and separator != " " and f'{separator} "'.encode() in text
            # Polars panics on a quote that is left open at the end.
            if padded or (text[-100:].rstrip().endswith(b'"') and text.count(b'"') % 2):
                return None
        types = {f"c{at}": pl.Float64 if n in floats else pl.String for at, n in enumerate(names)}
        with suppress(*FAILURES):
            frame = pl.read_csv(
                text, has_header=False, separator=separator, schema=types, missing_columns="insert"
            )
            frame.columns = names
            return frame
        return None

    def _tidy(self, text: bytes) -> pl.DataFrame | None:
        """The cells, if the numbers among them prove that every line is a row of data."""
        layout = self.layout
        if not layout.floats or (b"#" in text and b"\n# " in b"\n" + text):
            return None
        if (frame := self._parsed(text, layout.floats)) is None:
            return None
        gapped = [series.null_count() > 0 for series in frame]
        blank_lines = all(gapped[1:]) and any(gapped) and _REMARKS.search(b"\n%b" % text)
        return None if blank_lines or (layout.separator == " " and gapped[-1]) else frame

    def _untidy(self, text: bytes) -> tuple[pl.DataFrame, int]:
        """The cells as text, up to a new header; and how many bytes follow that."""
        separator, header = self.layout.separator, self.layout.header
        frame = self._parsed(text, ())
        by_lines = frame is not None and len(frame) == text.count(b"\n")
        doubtful = [] if frame is None else self._doubtful(frame, text)
        if frame is not None and not doubtful and (by_lines or self.skip is None):
            return frame, 0
        lines = text.decode().split("\n")[:-1]
        if frame is not None and by_lines:
            rows = {at: (cells_of(lines[at], separator), at + 1) for at in doubtful}
        else:
            found, width = split(lines, separator, live=self.skip is not None), len(header.names)
            cells = [[c or None for c in (row + [""] * width)[:width]] for row, _ in found]
            frame = pl.DataFrame(cells, dict.fromkeys(header.names, pl.String), orient="row")
            odd = (at for at, (r, _) in enumerate(found) if len(r) != width or "\n" in "".join(r))
            rows = {at: found[at] for at in sorted({*odd, *self._doubtful(frame, b"")})}
        kept = [True] * len(frame)
        for at, (row, end) in rows.items():
            row = [cell.strip(" \t") for cell in row]
            if (after := header.after(row)) not in (None, header):
                self.layout = replace(self.layout, header=after)
                return frame[:at].filter(kept[:at]), sum(len(s.encode()) + 1 for s in lines[end:])
            kept[at] = after is None and self._is_row(row)
        return frame if all(kept) else frame.filter(kept), 0

    def _doubtful(self, frame: pl.DataFrame, text: bytes) -> list[int]:
        """The rows that may be labels or remarks, or be short of cells."""
        if len(frame) < 4:  # So few are looked at sooner than they are sifted.
            return list(range(len(frame)))
        layout, header = self.layout, self.layout.header
        known = [*header.written, *(label[0] for label in header.labels)]
        doubt = frame.to_series(0).is_in(known).fill_null(False)
        # Labels have no reading where data has one. A few such columns are enough to ask.
        unread = None
        for at in [at for at, kind in enumerate(header.kinds) if kind][:3]:
            if unread is None or unread.any():
                blank = ~frame.to_series(at).str.contains(LEADS_WITH_DIGIT).fill_null(False)
                unread = blank if unread is None else unread & blank
        doubt = doubt if unread is None else doubt | unread
        strict = layout.separator == " " or (self.skip and not layout.ragged)
        if strict and text and frame[:, -1].has_nulls():
            full = len(frame) * (frame.width - 1)
            if b'"' in text or text.count(layout.separator.encode()) != full:
                doubt |= frame[:, -1].is_null()
        return doubt.arg_true().to_list()

    def _is_row(self, row: list[str]) -> bool:
        """Whether these cells are a row of data. If they are a broken one, say so."""
        separator, header = self.layout.separator, self.layout.header
        width, shown = len(header.names), separator.join(row).rstrip()[:80]
        if is_remark(row[0]) or (row in header.labels and (width > 1 or any(header.kinds))):
            return False
        short = len(row) < width and not self.layout.ragged
        misfit = any(row[width:]) or (short and (separator == " " or self.skip is not None))
        if self.skip is not None:
            if row[-1].endswith("\n"):
                self.skip(f"the row {shown!r}, which has a stray quote")
            elif misfit:
                self.skip(f"the row {shown!r}, with {len(row)} of {width} cells")
                habit = short and separator != " " and len(row) > 1 and is_data(row, header.kinds)
                self.layout = replace(self.layout, short_rows=self.layout.short_rows + habit)
            return not (misfit or row[-1].endswith("\n"))
        if any(cell.count("\n") > 1 and cell.count(separator) > width for cell in row):
            raise WhenThenError(
                f"A quote in the row {shown!r} takes in the next rows. Close or remove it."
            )
        # Words in place of a time are a remark, which is left out when the times are read.
        if misfit and not ("time" in header.kinds and not is_data(row, header.kinds)):
            raise WhenThenError(
                f"The row {shown!r} has {len(row)} cells where {width} are expected. Mend it "
                "(quote a cell that holds the separator; NA for a blank), or set --separator."
            )
        return True


def _with_numbers(frame: pl.DataFrame, floats: Collection[str]) -> pl.DataFrame:
    if not floats:
        return frame
    return pl.DataFrame([_numbers(cells) if cells.name in floats else cells for cells in frame])


def _numbers(cells: pl.Series) -> pl.Series:
    """Numbers if nothing is lost by it: they take far less memory than their text."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    odd = numbers.is_null() & cells.is_not_null()
    words = cells.filter(odd).unique().str.strip_chars().str.to_lowercase()
    return numbers.set(odd, float("nan")) if words.is_in(list(MISSING_WORDS)).all() else cells
