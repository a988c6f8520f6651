"""What stands below the table: totals, legends, and a line that was cut off."""

from whenthen.reading.formats.dialect import is_remark, split
from whenthen.reading.formats.heading import SAMPLE_ROWS, is_data, leads_with_digit, recurs
from whenthen.reading.formats.labels import Row
from whenthen.reading.formats.rows import Layout
from whenthen.reading.names import words_of
from whenthen.wording import quantity

_SUMMARIES = words_of(
    "total totals subtotal sum average avg mean median min minimum max maximum count std stdev "
    "summary summe gesamt mittelwert somme moyenne totale totaal suma promedio summa итого"
)


def without_footer(text: bytes, layout: Layout, notes: list[str]) -> bytes:
    """The last lines of a file, up to its last whole row of data."""
    header, width = layout.header, len(layout.header.names)
    end, left = len(text), 0
    for _ in range(SAMPLE_ROWS):
        start = text.rfind(b"\n", 0, max(end - 1, 0)) + 1
        line = text[start:end]
        if not line or (line.count(b'"') % 2 and text.count(b'"', 0, start) % 2):
            break  # It is the end of a cell of several lines.
        cells = next(
            split([line.decode().rstrip("\r\n") + "\n"], layout.separator, live=True), None
        )
        row = [cell.strip(" \t\x1a") for cell in cells[0]] if cells else []
        if any(row) and not is_remark(row[0]) and not _is_footer(row, layout, text, start):
            short = len(row) < (2 if layout.ragged else width) or row[-1].endswith("\n")
            if short and not line.endswith(b"\n") and width > 1:
                # What is left of a date or a number can read as another.
                notes.append("Left out the last line, which is cut off.")
                end = start
            break
        left += any(row) and not is_remark(row[0]) and not recurs(row, header.written)
        end = start
    else:
        return text  # So long a stretch is no footer.
    if left:
        notes.append(f"Left out {quantity(left, 'row')} of totals or remarks below the data.")
    return text[:end]


def _is_footer(row: Row, layout: Layout, text: bytes, start: int) -> bool:
    kinds = layout.header.kinds
    first = next(filter(None, row))
    if is_data(row, kinds):
        # A category may be called "max" too, but then it is not only here.
        words = words_of(first)
        summary = "time" not in kinds and 0 < len(words) < 3 and {*words} & {*_SUMMARIES}
        if summary and text.find(first.encode(), 0, start) < 0:
            return True
        misfit = len(row) != len(kinds) and not layout.ragged
        return misfit and "time" not in kinds and any(kinds) and not leads_with_digit(first)
    if len(row) == 1 and not text.endswith(b"\n") and leads_with_digit(first):
        return text.find(b"\n", start) > 0
    if len(row) != len(kinds):
        return True
    if "time" in kinds:  # A time may be spelled in a way that only the whole column shows.
        return not leads_with_digit(row[kinds.index("time")])
    return len({*row}) > 1 and not any(map(leads_with_digit, row))
