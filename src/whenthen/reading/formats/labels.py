"""From the rows above the data to the columns' names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from whenthen.errors import WhenThenError
from whenthen.reading.cells.values import is_missing_word, is_number
from whenthen.reading.names import names_time
from whenthen.reading.times.spellings import is_clock, is_date

Row = Sequence[str]
_UNIT = re.compile(
    r"[\[(].*[\])]|.{0,5}[°%/µ²³^].{0,5}|-+|(?i:deg.{0,3}|units?|lux|lx|pp[mb]|rpm|m?bar|psi|sec"
    r"|min|utc|[ymdhs]{2,4}[-/.:][-/.: ymdhs]+)|[kmhMG]?(?:[smglhVAWKCFJN]|Pa|Wh|Hz)"
)


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> str | None:
    """ "number", "time", "word", or None for a cell that holds nothing."""
    if is_number(cell):
        return "number"
    if is_missing_word(cell) or not cell.strip("-=_*"):
        return None
    if re.fullmatch(r"[^\W\d]{5,} \d{1,2}", cell):
        return "word"  # "Setpoint 20" and "Marker 3" begin as months do.
    return "time" if is_date(cell) or is_clock(cell) else "word"


def is_name(cell: str) -> bool:
    """Whether a label is a word, and no unit."""
    return kind_of(cell) == "word" and not _UNIT.fullmatch(cell)


def cleaned(row: Row) -> list[str]:
    """Labels with single spaces, in one Unicode form, and without the hash of a comment."""
    cells = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in row]
    return [cells[0].lstrip("# ") or cells[0], *cells[1:]] if cells else []


def may_name(row: Row, used: Sequence[bool], *, spaced: bool) -> bool:
    """Whether a row is full enough to name the columns that are `used`."""
    width = len(used)
    if spaced and not width - 1 <= len(row) <= width:
        return False
    filled = sum(map(bool, row))
    return 2 * filled > sum(used) or (len(row) >= max(1, width - 1) and bool(row[-1]))


def names_row(
    above: Sequence[Row], kinds: Sequence[str | None], used: Sequence[bool], *, spaced: bool
) -> int | None:
    """Which of the rows above the data holds the names."""

    def merit(at: int) -> tuple[bool, float, bool, int]:
        row = above[at]
        shift = len(row) == len(used) - 1  # As where row names have no name.
        cells = {cell for cell, filled in zip(row, used[shift:], strict=False) if filled} - {""}
        names = sum(map(is_name, cells))
        timed = {kind for kind, cell in zip(kinds, row, strict=False) if names_time(cell)}
        between = (any(other) and len(other) <= len(row) + 1 for other in above[at:])
        attached = all(between) and 2 * names >= sum(used)
        # Units and remarks stand below the names; only in a narrow sheet is a title as full.
        score = (len(cells) + names) / 2 + ("time" in timed) * max(1, len(used) / 2)
        score += ("number" in timed) / 4
        score -= row[0].startswith("#") / 4  # Of two rows that are as good, one may be a comment.
        return attached, score, len(row) == len(used), at if len(used) < 3 else -at

    rows = (at for at, row in enumerate(above) if may_name(row, used, spaced=spaced))
    return max(rows, key=merit, default=None)


def column_names(
    above: Sequence[Row], chosen: int, body: Sequence[Row], *, spaced: bool
) -> list[str]:
    """The chosen row's names. Other label rows tell repeated ones apart and fill blank ones."""
    names = cleaned(above[chosen])
    if body and len(body[0]) == len(names) + 1 and any(row[-1] for row in body):
        return _with_one_more(names, body)
    others = {at: cleaned(row) for at, row in enumerate(above) if len(row) == len(names)}
    del others[chosen]
    if (upper := others.get(chosen - 1)) and _begins_names(upper, names, spaced=spaced):
        return [f"{top} {name}".strip() for top, name in zip(upper, names, strict=True)]
    result = list(names)
    for name in (name for name, count in Counter(names).items() if name and count > 1):
        places = [at for at, other in enumerate(names) if other == name]
        for row in others.values():
            # A group's name stands once, over the first of its columns.
            groups = [next(filter(None, reversed(row[: at + 1])), "") for at in places]
            if len(set(groups)) == len(places):
                for at, group in zip(places, groups, strict=True):
                    result[at] = f"{name} {group}".strip()
                break
    near = [*above[chosen + 1 :], *([upper] if upper else [])]
    for at, name in enumerate(names):
        if not name and any(at < len(row) and row[at] for row in body):
            result[at] = next((row[at] for row in near if at < len(row) and row[at]), "")
    return result


def _begins_names(upper: Row, names: Row, *, spaced: bool) -> bool:
    """Whether names are broken over two rows, as "Hi" over "Temp", and not grouped by the upper."""
    counts = Counter(name for name in names if name)
    topped = [name for top, name in zip(upper, names, strict=True) if name and is_name(top)]
    if 2 * len(topped) <= sum(not names_time(name) for name in counts.elements()):
        return False
    if spaced and not upper[0]:
        return True
    return max(counts.values(), default=0) > 1 and any(
        counts[name] == 1 and not names_time(name) for name in topped
    )


def _with_one_more(names: list[str], body: Sequence[Row]) -> list[str]:
    """The names, with a blank over the one column that has none."""
    last = body[-1]
    for at in range(len(names)):
        if is_date(last[at]) and is_clock(last[at + 1]):
            return [*names[:at], "", *names[at:]]  # A space parted the date from its time.
    owns_first = names_time(names[0]) and kind_of(last[0]) == "time" != kind_of(last[1])
    if owns_first or len({row[0] for row in body}) < len(body):
        raise WhenThenError(
            f"Its rows have {len(last)} cells, but its header has {len(names)} names. Add the "
            'missing name, or quote numbers that hold the separator, as in "21,5".'
        )
    return ["", *names]  # R writes no name over its row names.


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
