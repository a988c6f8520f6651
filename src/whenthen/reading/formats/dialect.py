"""What parts a line's cells, and the cells that it parts."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from whenthen.reading.cells.values import is_number
from whenthen.reading.times.spellings import is_date

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
"""From the least likely to stand within a cell to the most."""
_WITHIN_CELLS = re.compile(r'"[^"]*"?| (?<=[0-9] ) *(?=[0-9]+:[0-9]|[AaPp][Mm]\b)')
_FORMULA = re.compile(rb'(?m)(?:^|(?<=[,;\t|]))(?:=("[^"\n]*")|"="("[^"\n]*")"")')
_NUMBER = re.compile(r"\b[0-9]+")
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"000000000")
_WIDTH = 200  # Characters of a line: enough to show its marks.


def find_separator(lines: Sequence[str]) -> str:
    """The separator of the table among some lines.

    >>> find_separator(["Boiler, house 2", "time;flow", "10:00;1,5", "10:01;2,5", "Source: a, b"])
    ';'
    """
    lines = [line.strip("\r\n ")[:_WIDTH] for line in lines if line.strip()]
    lines = [line for line in lines if not is_remark(line)] or lines
    text = "\n".join(lines).encode().translate(_DIGITS_ALIKE).decode()
    shapes = list(map(_shape, text.split("\n")))
    # The table's lines are the like ones that hold the most numbers, and its names stand above.
    held: Counter[str] = Counter()
    for (marks, numbers), count in Counter(shapes).items():
        held[marks] += count * (1 + numbers**2)
    like = max(reversed(held), key=held.__getitem__)
    enough = max(1, *(numbers for marks, numbers in shapes if marks == like)) / 2
    first = next((at for at, (marks, n) in enumerate(shapes) if marks == like and n >= enough), 0)
    lone = not shapes[0][0] and '"' not in lines[0]
    if lone and (is_number(lines[first]) or is_date(lines[first]) or (like == " " and not first)):
        return ";"  # One name over one column, of decimal commas, dates or phrases.
    names = next((marks for marks, _ in shapes[:first][::-1] if marks), like)
    return ([mark for mark in like if mark in names] or [*like, ","])[0]


@lru_cache(maxsize=1024)
def _shape(line: str) -> tuple[str, int]:
    """The marks that may part a line's cells, and how many numbers it holds."""
    bare = _WITHIN_CELLS.sub("0", line)
    return "".join(m for m in SEPARATORS.values() if m in bare), len(_NUMBER.findall(line))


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


def cells_of(line: str, separator: str) -> list[str]:
    """One line's trimmed cells. A quote that is never closed leaves a line feed at the end."""
    line = line.rstrip("\r\n") + "\n"
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # Only a cell of over 128 KiB, which is noise.
        return [line]
    return [cell.strip(" \t\x1a") for cell in cells] or [""]


def split(lines: Sequence[str], separator: str, *, live: bool) -> list[tuple[list[str], int]]:
    """Each row's cells, and how many lines are read by its end. A live row has only one."""
    if live:
        return [(cells_of(line, separator), count) for count, line in enumerate(lines, 1)]
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    return [(row or [""], reader.line_num) for row in reader]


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
