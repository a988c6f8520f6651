"""What stands below the table: totals, legends, and a line that was cut off."""

import math

import polars as pl

from whenthen.reading.cells.values import mark_shown, sample_of, to_numbers
from whenthen.reading.formats.delimited import Layout
from whenthen.reading.formats.dialect import cells_of, is_remark
from whenthen.reading.formats.header import SAMPLE_ROWS, is_data, leads_with_digit
from whenthen.reading.formats.labels import Row, kind_of
from whenthen.reading.names import SUMMARY_WORDS, words_of
from whenthen.wording import quantity

_FEWEST_TERMS = 5
"""A reading may be the sum of fewer earlier ones by chance."""


def footer_start(text: bytes, layout: Layout) -> int:
    """Where the last whole row of data ends in a file's last lines, or else a new header does."""
    header, end = layout.header, len(text)
    for _ in range(SAMPLE_ROWS):
        start = text.rfind(b"\n", 0, max(end - 1, 0)) + 1
        line = text[start:end]
        if not line or (line.count(b'"') % 2 and text.count(b'"', 0, start) % 2):
            return end  # It is the end of a cell of several lines.
        row = cells_of(line.decode(), layout.separator)
        if end < len(text) and header.after(row) not in (None, header):
            return end
        if any(row) and not is_remark(row[0]) and not _is_footer(row, layout, text, start):
            short = len(row) < (2 if layout.ragged else len(header.names))
            # What is left of a date or a number can read as another.
            cut = len(header.names) > 1 and (short or row[-1].endswith("\n"))
            return start if cut and not line.endswith(b"\n") else end
        end = start
    return len(text)  # So long a stretch is no footer.


def footer_notes(footer: bytes, layout: Layout) -> list[str]:
    """What was left out with the footer."""
    rows = [cells_of(line, layout.separator) for line in footer.decode().split("\n")]
    if len(rows) == 1 and leads_with_digit(rows[0][0]):
        return ["Left out the last line, which is cut off."]
    count = sum(any(row) and not is_remark(row[0]) and not layout.header.after(row) for row in rows)
    return [_left_out(count)] if count else []


def without_sums(frame: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """The rows but a last one that only adds the others up, whatever it is called."""
    last = frame.row(-1) if len(frame) > _FEWEST_TERMS else ()
    kinds = [None if cell is None else kind_of(str(cell).strip()) for cell in last]
    if "time" in kinds or "number" not in kinds:
        return frame
    columns = []
    for cells in (frame.to_series(at) for at, kind in enumerate(kinds) if kind == "number"):
        mark = mark_shown(sample_of(cells)) if cells.dtype == pl.String else None
        columns.append(numbers := to_numbers(cells, mark or ".").fill_null(0))
        if not math.isclose(numbers[-1], numbers[:-1].sum(), rel_tol=1e-6):
            return frame
    # Readings of either sign can cancel out, and so one column of them proves nothing.
    signed = len(columns) == 1 and (columns[0] < 0).any()
    if signed or max((numbers != 0).sum() for numbers in columns) <= _FEWEST_TERMS:
        return frame
    notes.append(_left_out(1))
    return frame[:-1]


def _left_out(count: int) -> str:
    return f"Left out {quantity(count, 'row')} of totals or remarks below the data."


def _is_footer(row: Row, layout: Layout, text: bytes, start: int) -> bool:
    kinds = layout.header.kinds
    # A status may be called "Error" too, and a category "max", but then not only here.
    labels = row[:1] if kinds[0] and kind_of(row[0]) == "word" and row[0][:2].istitle() else []
    if "number" in kinds and "time" not in kinds:
        labels = [*labels, *(c for c in row if len(w := words_of(c)) < 3 and {*w} & SUMMARY_WORDS)]
    if any(text.find(label.encode(), 0, start) < 0 for label in labels):
        return True
    if "time" in kinds:
        cell = "".join(row[kinds.index("time") :][:1])
        if len(row) != len(kinds):
            return kind_of(cell) != "time"
        # A time may be spelled in a way that only the whole column shows.
        return not (is_data(row, kinds) or (leads_with_digit(cell) and kind_of(cell) != "number"))
    if not any(kinds):
        return False
    if len(row) != len(kinds):
        return not is_data(row, kinds) or not (layout.ragged or leads_with_digit(row[0]))
    return not is_data(row, kinds) and not any(map(leads_with_digit, row))
