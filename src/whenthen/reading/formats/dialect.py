"""What parts a line's cells, and the cells that it parts."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice

from whenthen.reading.cells.values import is_number

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
"""From the least likely to stand within a cell to the most."""
_WITHIN_CELLS = re.compile(r'"[^"]*"|(?<=\d) +(?=\d+:\d|[AaPp][Mm]\b)|^ +| +$')
_FORMULA = re.compile(rb'(?m)(?:^|(?<=[,;\t|]))(?:=("[^"\n]*")|"="("[^"\n]*")"")')
_SNIFFED_LINES = 30


def find_separator(lines: Sequence[str]) -> str:
    """The separator of the table among some lines.

    >>> find_separator(["Boiler, house 2", "time;flow", "10:00;1,5", "10:01;2,5", "Source: a, b"])
    ';'
    """
    lines = [line.strip("\r\n") for line in lines if line.strip()]
    lines = [line for line in lines if not is_remark(line)] or lines
    bare = [_WITHIN_CELLS.sub("0", line) for line in lines]
    marks = ["".join(mark for mark in SEPARATORS.values() if mark in line) for line in bare]
    # The table's lines are the like ones that hold the most, and its names stand above them.
    held: Counter[str] = Counter()
    for line, found in zip(bare, marks, strict=True):
        held[found] += 1 + len(re.findall(r"\d+", line[:200])) ** 2
    first = marks.index(like := max(reversed(held), key=held.__getitem__))
    if not marks[0] and (
        is_number(lines[first]) or (like == " " and not re.search(r"\d", bare[first]))
    ):
        return ";"  # One name over one column, of decimal commas or of phrases.
    above = [found for found in marks[:first] if found][-1:]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS.values())
    sample = "\n".join([*above, *islice(cycle([like]), _SNIFFED_LINES)])
    with suppress(csv.Error):
        return sniffer.sniff(sample, "".join(sniffer.preferred)).delimiter
    return ","


def is_remark(line: str) -> bool:
    """Whether a line, or its first cell, is set aside as a comment."""
    return line.startswith(("# ", "```"))


def plain(text: bytes, separator: str) -> bytes:
    """The same lines, with one space for a run of them, and "007" for a spreadsheet's ="007"."""
    if b"=" in text and b'="' in text:
        text = _FORMULA.sub(rb"\1\2", text)
    if separator != " ":
        return text
    text = text.replace(b"\t", b" ").replace(b"\r", b"")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def split(lines: Sequence[str], separator: str, *, live: bool) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and how many lines are read by its end. A live row has only one.

    A quote that is never closed leaves a line feed at the end of its cell.
    """
    if live:
        for count, line in enumerate(lines, 1):
            with suppress(csv.Error):  # Only a cell of over 128 KiB, which is noise.
                yield next(csv.reader([line], delimiter=separator, skipinitialspace=True)), count
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    yield from ((row, reader.line_num) for row in reader)


def aligned(line: str, below: str) -> list[str] | None:
    """A line's words, each over the cell of `below` that it lines up with; None if some do not.

    >>> aligned("        Temp  Wind Speed", "09:00    8.8         3.5")
    ['', 'Temp', 'Wind Speed']
    """
    columns = [cell.span() for cell in re.finditer(r"\S+", below.expandtabs())]
    places = {start: at for at, (start, _) in enumerate(columns)}
    places |= {-end: at for at, (_, end) in enumerate(columns)}
    for name in (r"\S+", r"\S+(?: \S+)*"):
        words = list(re.finditer(name, line.expandtabs()))
        placed = {places.get(-w.end(), places.get(w.start())): w[0] for w in words}
        if None not in placed and len(placed) == len(words) > 1:
            return [placed.get(at, "") for at in range(len(columns))]
    return None
