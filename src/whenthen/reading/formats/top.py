"""The first lines of separated text, to the layout of all that follow."""

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple

from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.values import has_comma_numbers, is_number, mark_shown
from whenthen.reading.formats.delimited import Layout
from whenthen.reading.formats.dialect import SEPARATORS, aligned, find_separator, plain, split
from whenthen.reading.formats.header import find_header, like_rows
from whenthen.reading.formats.labels import Row, is_name, kind_of
from whenthen.reading.names import names_time
from whenthen.wording import quantity


class Top(NamedTuple):
    """`lines` stand above the data, and `readings` counts the rows below that are surely data."""

    layout: Layout
    lines: int
    readings: int
    notes: list[str]


def read_top(
    lines: list[str], options: ReadOptions, *, as_text: Collection[str], live: bool
) -> Top:
    """Find the separator and the header. With `header_row`, the lines begin at that row."""
    separator = SEPARATORS.get(options.separator or "") or find_separator(lines)
    spaced = separator == " "
    bare = plain("".join(lines).encode(), separator).decode().split("\n")[: len(lines)]
    found = split(bare, separator, live=live)
    rows, ends = [list(map(str.strip, row)) for row, _ in found], [end for _, end in found]
    if spaced and (like := like_rows(rows)):
        below = lines[ends[like[-1]] - 1]
        for at in range(like[0]):
            rows[at] = _spaced_labels(rows[at], lines[ends[at] - 1], below, len(rows[like[0]]))
    given = None if options.header_row is None else min(options.header_row, 1)
    header, first = find_header(rows, spaced=spaced, given=given)
    body = [row for row in rows[first:] if any(row)]
    notes = []
    if not header.written:
        notes.append("There is no header, so the columns are called column_1, column_2 and so on.")
    if skipped := len(header.labels) - bool(header.written):
        notes.append(f"Skipped {quantity(skipped, 'row')} of titles or units above the data.")
    commas = options.decimal == "," or has_comma_numbers(
        c for row in body if "," in "".join(row) for c in row
    )
    if separator in ";\t" and not (commas or options.decimal) and (cell := _doubtful_point(body)):
        commas = any(mark_shown(column) == "," for column in zip_longest(*body, fillvalue=""))
        if separator == ";" and not commas:
            notes.append(f"The point of {cell} is taken to mark decimals. If not, give --decimal ,")
    padded = not spaced and any(f'{separator} "' in line for line in lines)
    numeric = (n for n, kind in zip(header.names, header.kinds, strict=True) if kind == "number")
    floats = frozenset(() if live or commas or padded else numeric).difference(as_text)
    short = sum(1 < len(row) < len(header.names) for row in body)
    if any(header.kinds):
        readings = len(body)
    else:  # Below names that promise a time, words are units or descriptions.
        promised = any(map(names_time, header.names))
        readings = sum(not promised and 2 * sum(map(is_name, row)) >= len(row) for row in body)
        readings = len(body) if len(body) > 3 else readings
    layout = Layout(separator, header, floats, 0 if spaced else short)
    return Top(layout, ends[first - 1] if first else 0, readings, notes)


def _spaced_labels(words: list[str], line: str, below: str, width: int) -> list[str]:
    """A line above space-separated data, where a space may also stand within a name."""
    if len(words) == width or not any(kind_of(word) == "word" for word in words):
        return words
    line = re.sub(r"^\s*#", lambda hash: " " * len(hash[0]), line)
    words = words[1:] if words[0] == "#" else words
    with_units = re.findall(r"\S+(?:\s+[\[(][^\s]*)*", line)
    phrases = re.split(r"\s\s+|\t", line.strip())
    for cells in (words, aligned(line, below), with_units, phrases):
        if cells and len(cells) == width:
            return cells
    return next((c for c in (words, with_units, phrases) if len(c) == width - 1 > 1), words)


def _doubtful_point(rows: Sequence[Row]) -> str | None:
    """A number such as 1.234, which may be a European 1234, if none shows what a point means."""
    pointed = [cell for row in rows[:50] for cell in row[:50] if "." in cell and is_number(cell)]
    return pointed[0] if pointed and mark_shown(pointed) is None else None
