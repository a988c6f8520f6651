"""Where a sheet's data begins, and what its columns are called.

The last rows of a sample show which columns hold numbers or times. Rows above the data that have
words in those columns are labels, and the one with the most different names is the header.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from whenthen.errors import WhenThenError
from whenthen.reading.cells.values import is_missing_word, is_number
from whenthen.reading.limits import check_shape
from whenthen.reading.names import names_time
from whenthen.reading.times.spellings import is_clock, is_date

Row = Sequence[str]
SAMPLE_ROWS = 500
_BODY_ROWS = 15
_UNIT = re.compile(
    r"[\[(].*[\])]|.{0,5}[°%/µ²³^].{0,5}|-+|(?i:deg.{0,3}|units?|lux|lx|pp[mb]|rpm|m?bar|psi|sec"
    r"|min|utc|[ymdhs]{2,4}[-/.:][-/.: ymdhs]+)|[kmhMG]?(?:[smglhVAWKCFJN]|Pa|Wh|Hz)"
)


@dataclass(frozen=True)
class Header:
    """`first` is the first row of data, `labels` the rows above it that the file may repeat, and
    `numeric` says of each column whether the sample shows numbers in it. `timed` says that the
    first column holds times."""

    first: int
    names: list[str]
    numeric: list[bool]
    labels: list[Row]
    notes: list[str]
    timed: bool = False

    def is_remark(self, row: Row) -> bool:
        """Whether a row has words where its time should be, as a footer has."""
        return self.timed and bool(row) and _kind(row[0].strip()) == "word"


def find_header(sample: Sequence[Row], *, spaced: bool = False) -> Header:
    """Read the top of a sheet. `spaced` says that spaces part the cells, and so may part a name.

    >>> find_header([["Boiler log"], ["time", "flow"], ["", "l/s"], ["10:00", "3.5"]]).names
    ['time', 'flow']
    """
    rows = [[cell.strip() for cell in row] for row in sample]
    filled = [row for row in rows if any(row)]
    check_shape(0, max(map(len, rows), default=0))
    body = filled[-max(1, min(_BODY_ROWS, (len(filled) + 1) // 2)) :]
    body = [row for row in body if not row[0].startswith("# ")] or body
    lengths = sorted(map(len, body)) or [0]
    width = lengths[len(lengths) // 2]
    kinds = [_column_kind(row[at] for row in body if at < len(row)) for at in range(width)]
    first = _first_data_row(rows, kinds)
    above = [_without_hash(row, width, spaced=spaced) for row in rows[:first]]
    used = sum(any(row[at : at + 1] and row[at] for row in body) for at in range(width))
    chosen = _names_row(above, width, used, spaced=spaced)
    notes = []
    if chosen is None:
        names = []
        notes.append("There is no header, so the columns are called column_1, column_2 and so on.")
    else:
        names = _names(above, chosen, body)
    if skipped := sum(map(any, above)) - (chosen is not None):
        rows_were = "1 row" if skipped == 1 else f"{skipped} rows"
        notes.append(f"Skipped {rows_were} of titles or units above the data.")
    width = max(width, len(names), 0 if names else lengths[-1])
    numeric = [kind == "number" for kind in kinds] + [False] * (width - len(kinds))
    labels: list[Row] = [row for row in rows[:first] if any(row)]
    names = distinct(names + [""] * (width - len(names)))
    return Header(first, names, numeric, labels, notes, kinds[:1] == ["time"])


def distinct(names: Iterable[str]) -> list[str]:
    """Names that differ and are not empty.

    >>> distinct(["flow", "", "flow"])
    ['flow', 'column_2', 'flow_2']
    """
    given = [name or f"column_{at}" for at, name in enumerate(names, 1)]
    given = [f"{name}_" if is_pattern(name) else name for name in given]
    taken = set(given)
    copies: dict[str, int] = {}
    for at, name in enumerate(given):
        if name in copies:
            while given[at] in taken:
                copies[name] += 1
                given[at] = f"{name}_{copies[name]}"
            taken.add(given[at])
        copies.setdefault(name, 1)
    return given


def is_pattern(name: str) -> bool:
    """Whether Polars would take a name for a choice of columns."""
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def is_unnamed(name: str) -> bool:
    """Whether a name only stands in for a missing one."""
    return bool(re.fullmatch(r"column_[0-9]+|Unnamed: [0-9]+", name))


def _kind(cell: str) -> str | None:
    if is_number(cell):
        return "number"
    if is_missing_word(cell):
        return None
    return "time" if is_date(cell) or is_clock(cell) else "word"


def _column_kind(cells: Iterable[str]) -> str | None:
    kinds = list(map(_kind, cells))
    commonest = max(("time", "number", "word"), key=kinds.count)
    return commonest if commonest != "word" and commonest in kinds else None


def _is_label(row: Row, kinds: Sequence[str | None]) -> bool:
    if row and row[0].startswith("# "):
        return True
    seen = [(kind, _kind(cell)) for kind, cell in zip(kinds, row, strict=False) if kind]
    if ("time", "time") in seen:
        return False
    # One word in many columns, such as OFF, is a status and counts once.
    words = {cell for kind, cell in zip(kinds, row, strict=False) if kind and _kind(cell) == "word"}
    return ("time", "word") in seen or len(words) > seen.count(("number", "number"))


def _is_data(row: Row, kinds: Sequence[str | None]) -> bool:
    if _is_label(row, kinds):
        return False
    if "time" in kinds:
        return any(k == "time" == _kind(cell) for k, cell in zip(kinds, row, strict=False))
    return any(k and cell and cell.strip("-=") for k, cell in zip(kinds, row, strict=False))


def _has_word(row: Row, kinds: Sequence[str | None]) -> bool:
    return any(kind and _kind(cell) == "word" for kind, cell in zip(kinds, row, strict=False))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _first_data_row(rows: Sequence[Row], kinds: Sequence[str | None]) -> int:
    if not any(kinds):
        fullest = max(map(_filled, rows), default=0)
        enough = min(fullest, max(2, fullest - 1))
        return next((at + 1 for at, row in enumerate(rows) if _filled(row) >= enough), 0)
    first, fullest, doubtful = None, 0, False
    end = next((at for at in range(len(rows), 0, -1) if _is_data(rows[at - 1], kinds)), 0)
    for at, row in enumerate(rows[:end]):  # Words below the last data are a footer.
        filled = _filled(row)
        if first is None and _is_data(row, kinds):
            first, fullest, doubtful = at, filled, _has_word(row, kinds)
        elif first is not None and filled > fullest - doubtful:
            # Details such as "Latitude,52.1" pass for data until a row of names follows.
            if _is_label(row, kinds) and row not in rows[:first] and not row[0].startswith("# "):
                first = None
            fullest, doubtful = filled, doubtful and _has_word(row, kinds)
    if first is None:
        return len(rows)
    named = any(_filled(row) > 1 for row in rows[:first])
    return first + (not named and _names_are_numbers(rows[first], kinds))


def _names_are_numbers(row: Row, kinds: Sequence[str | None]) -> bool:
    """Whether this is a header such as "depth,400,410", or pandas' "0,1,2"."""
    cells = [cell for cell in row if cell]
    counts_up = len(cells) > 1 and cells == list(map(str, range(len(cells))))
    return counts_up or _has_word(row[:1], kinds)


def _without_hash(row: list[str], width: int, *, spaced: bool) -> list[str]:
    if row and row[0].startswith("#"):
        bare = row[0].lstrip("# ")
        row = [bare, *row[1:]] if bare else row[1:] if spaced and len(row) != width else row
    if spaced and len(row) > width:
        return re.findall(r"[^\n]+(?: [\[(][^\n]*)?", re.sub(r"\n(?=[\[(])", " ", "\n".join(row)))
    return row


def _names_row(above: Sequence[Row], width: int, used: int, *, spaced: bool) -> int | None:
    def merit(at: int) -> tuple[float, bool, bool, int]:
        cells = {cell for cell in above[at][:width] if cell}
        weak = sum(bool(_UNIT.fullmatch(cell)) or _kind(cell) != "word" for cell in cells)
        attached = all(map(any, above[at:]))
        # Units and remarks stand below the names; only in a narrow sheet is a title as full.
        return len(cells) - weak / 2, len(above[at]) == width, attached, at if width < 3 else -at

    def could_be(row: Row) -> bool:
        if spaced and not width - 1 <= len(row) <= width:
            return False
        return 2 * _filled(row) > used or (len(row) >= max(1, width - 1) and bool(row[-1]))

    return max((at for at, row in enumerate(above) if could_be(row)), key=merit, default=None)


def _with_one_more(names: list[str], body: Sequence[Row]) -> list[str]:
    """The names, with a blank over the one column that has none."""
    last = body[-1]
    for at in range(len(names)):
        if is_date(last[at]) and is_clock(last[at + 1]):
            return [*names[:at], "", *names[at:]]  # A space parted the date from its time.
    owns_first = names_time(names[0]) and _kind(last[0]) == "time" != _kind(last[1])
    if owns_first or len({row[0] for row in body}) < len(body):
        raise WhenThenError(
            f"Its rows have {len(last)} cells, but its header has {len(names)} names. Add the "
            'missing name, or quote numbers that hold the separator, as in "21,5".'
        )
    return ["", *names]  # R writes no name over its row names.


def _names(above: Sequence[Row], chosen: int, body: Sequence[Row]) -> list[str]:
    """The chosen row's names. Other label rows tell repeated ones apart and fill blank ones."""
    names = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in above[chosen]]
    if all(len(row) == len(names) + 1 for row in body) and any(row[-1] for row in body):
        return _with_one_more(names, body)
    others = [row for at, row in enumerate(above) if at != chosen and len(row) == len(names)]
    result = list(names)
    for name in {name for name in names if name and names.count(name) > 1}:
        places = [at for at, other in enumerate(names) if other == name]
        for row in others:
            # A group's name stands once, over the first of its columns.
            groups = [next(filter(None, reversed(row[: at + 1])), "") for at in places]
            if len(set(groups)) == len(places):
                for at, group in zip(places, groups, strict=True):
                    result[at] = " ".join(f"{name} {group}".split())
                break
    below = above[chosen + 1 :]
    for at, name in enumerate(names):
        if not name and any(at < len(row) and row[at] for row in body):
            result[at] = next((row[at] for row in below if at < len(row) and row[at]), "")
    return result
