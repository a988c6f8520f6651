"""Where the table lies among a sheet's first rows.

The table is the longest run of like rows. They show which columns hold times and numbers, and the
rows above that have words in those columns are labels: titles, names and units.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from whenthen.reading.formats.dialect import is_remark
from whenthen.reading.formats.labels import (
    Row,
    cleaned,
    column_names,
    distinct,
    kind_of,
    may_name,
    names_row,
)
from whenthen.reading.limits import check_shape

SAMPLE_ROWS = 500
LEADS_WITH_DIGIT = r"^\s*[-+(.,]*[0-9]"
_BODY_ROWS = 15
"""So many of the like rows vote on each column's kind."""
leads_with_digit = re.compile(LEADS_WITH_DIGIT).match


class Header(msgspec.Struct, frozen=True):
    """What the rows below hold.

    `kinds` gives "time", "number" or None for each of the `names`. `written` is the row of names
    as the file has it, and `labels` are all the rows above the data, which the file may repeat.
    """

    names: list[str]
    kinds: list[str | None]
    written: list[str]
    labels: list[list[str]]

    def after(self, row: Row) -> "Header | None":
        """The header from this row on, if it gives the names again, in any order."""
        written = cleaned(row)
        if not (recurs(written, self.written) or self._keeps_time(written)):
            return None
        if written == self.written:
            return self
        kinds = dict(zip(self.names, self.kinds, strict=True))
        names = distinct([""] * (len(self.written) < len(self.names)) + written)
        # A new name in the place of one that has gone is of the same kind. A time is the time.
        gone = {at: name for at, name in enumerate(self.names) if name not in names}
        old = [name if name in kinds else gone.get(at, "") for at, name in enumerate(names)]
        names = [o if kinds.get(o) == "time" else name for o, name in zip(old, names, strict=True)]
        return Header(names, [kinds.get(name) for name in old], written, self.labels)

    def _keeps_time(self, row: Row) -> bool:
        """Whether a full row of words names the time as the header does, whatever else it names."""
        times = (name for name, kind in zip(self.names, self.kinds, strict=True) if kind == "time")
        full = all(row) and 2 * len(row) > len(self.names)
        return full and any(name in row for name in times) and {*map(kind_of, row)} == {"word"}


def find_header(rows: list[list[str]], *, spaced: bool, given: int | None) -> tuple[Header, int]:
    """The header of some trimmed rows, and the number of the first row of data.

    `spaced` says that spaces part the cells. `given` is 1 if the first row is known to hold the
    names, and 0 if no row does.

    >>> rows = [["Boiler log"], ["time", "flow"], ["", "l/s"], ["10:00", "3.5"]]
    >>> header, first = find_header(rows, spaced=False, given=None)
    >>> header.names, header.kinds, first
    (['time', 'flow'], ['time', 'number'], 3)
    """
    check_shape(0, max(map(len, rows), default=0))
    like = like_rows(rows, given or 0)
    body = [rows[at] for at in like[-_BODY_ROWS:]]
    kinds = [_column_kind(column) for column in zip(*body, strict=True)]
    used = [any(column) for column in zip(*body, strict=True)]
    if given is None:
        first = _first_row(rows, like, kinds, used, spaced=spaced)
        chosen = names_row(rows[:first], kinds, used, spaced=spaced)
    else:
        data = (at for at in range(given, len(rows)) if is_data(rows[at], kinds))
        first, chosen = next(data, given), 0 if given else None
    written = [] if chosen is None else cleaned(rows[chosen])
    # Where files were joined, the longest run may lie under another header than the first.
    known = {*written} - {""}
    below = (at for at in range(first + 1, len(rows)) if not known.isdisjoint(rows[at]))
    changes = (at for at in below if recurs(rows[at], written) and rows[at] not in rows[:first])
    if (end := next(changes, len(rows))) < max(like, default=0):
        return find_header(rows[:end], spaced=spaced, given=given)
    again = [at for at in range(first) if recurs(rows[at], written)]
    if len(again) > 1 and again[1] > again[0] + 1:
        earlier, start = find_header(rows[: again[1]], spaced=spaced, given=given)
        # A table of summaries has the same names too, but words where the log has its times.
        same = "time" in earlier.kinds if "time" in kinds else earlier.kinds[:1] == ["number"]
        if same and recurs(written, earlier.written):
            return earlier, start
    names = [] if chosen is None else column_names(rows[:first], chosen, body, spaced=spaced)
    width = max(len(names), len(kinds), 0 if names else max(map(len, rows[first:]), default=0))
    header = Header(
        distinct(names + [""] * (width - len(names))),
        kinds + [None] * (width - len(kinds)),
        written,
        [row for row in rows[:first] if any(row)],
    )
    return header, first


def like_rows(rows: Sequence[Row], start: int = 0) -> list[int]:
    """The numbers of the table's rows: those of one shape that hold the most readings."""
    shapes = defaultdict(list)
    for at, row in enumerate(rows[start:], start):
        if any(row) and not is_remark(row[0]):
            leads = (cell and bool(leads_with_digit(cell)) for cell in row[:3])
            shapes[len(row), *leads].append(at)
    runs = reversed(shapes.values())
    return max(runs, key=lambda run: _worth(rows[run[-1]], len(run)), default=[])


def _worth(row: Row, count: int) -> float:
    """How much so many like rows count.

    A logger's settings may outnumber its first readings, so rows count by their readings, tenfold
    with a time. Lines of words or details win only where there is nothing else.
    """
    kinds = [kind for cell in row[:50] if (kind := kind_of(cell))]
    readings = len(kinds) - kinds.count("word")
    if not readings:
        return count / 25
    if kinds[0] == "word" and 1 in (readings, count):  # A detail, such as "Latitude,52.1".
        return count / 10
    return count * readings * (10 if "time" in kinds else 1)


def recurs(row: Row, written: Row) -> bool:
    """Whether at least half of a row is names from the header, and none of the rest a reading."""
    cells, names = {*row} - {""}, {*written} - {""}
    if len(cells) < 2 or 2 * len(cells & names) < max(len(cells), len(names)):
        return False
    return {*map(kind_of, cells - names)} <= {"word"} and "word" in map(kind_of, cells & names)


def _column_kind(cells: Iterable[str]) -> str | None:
    kinds = list(map(kind_of, cells))
    commonest = max(("time", "number", "word"), key=kinds.count)
    return commonest if commonest != "word" and commonest in kinds else None


def is_data(row: Row, kinds: Sequence[str | None]) -> bool:
    """Whether a row has a time where the table does, or else no more words than numbers."""
    if not any(row) or is_remark(row[0]):
        return False
    if "time" in kinds:
        return any(k == "time" == kind_of(cell) for k, cell in zip(kinds, row, strict=False))
    cells = [cell for kind, cell in zip(kinds, row, strict=False) if kind and cell]
    found = list(map(kind_of, cells))
    # One word in many columns, such as OFF, is a status and counts once.
    words = {cell for cell, kind in zip(cells, found, strict=True) if kind == "word"}
    ruled = not "".join(cells).strip("-=")
    return not any(kinds) or (len(words) <= found.count("number") and not ruled)


def _first_row(
    rows: Sequence[Row], like: list[int], kinds: list[str | None], used: list[bool], *, spaced: bool
) -> int:
    """The first row of data. Details such as "Latitude,52.1" pass for it until names follow."""
    if not any(kinds):
        named = (at for at, row in enumerate(rows) if may_name(row, used, spaced=spaced))
        return next((at + 1 for at in named if not is_remark(rows[at][0])), 0)
    first, above, sound, table = None, list[Row](), 0, set(like)
    for at, row in enumerate(rows[: like[-1] + 1]):
        if sound > 1 and at in table and leads_with_digit(row[0]):
            continue  # Most rows need no closer look.
        whole = len(row) == len(kinds)
        if is_data(row, kinds) and (whole or "time" in kinds or (above and not spaced)):
            first = at if first is None else first
            sound += whole and all(
                kind_of(c) != "word" for k, c in zip(kinds, row, strict=True) if k
            )
        elif first is None and may_name(row, used, spaced=spaced):
            above.append(row)
        elif first is not None and _gives_new_names(row, above, used, spaced=spaced):
            begun = sound > 1 or (above and first in table)
            before, after = rows[first:at], [rows[n] for n in like if n > at]
            apart = not above or not any(rows[at - 1])
            if not begun or ("time" not in kinds and _are_details(before, after, apart=apart)):
                first, above, sound = None, [*above, row], 0
    if first is None:
        return like[0]
    return first + (not above and _names_are_numbers(rows[first], kinds))


def _are_details(before: Sequence[Row], after: Sequence[Row], *, apart: bool) -> bool:
    """Whether rows with no time are settings, each under its own key, or a small table apart."""
    keys = [row[0] for row in before if any(row)]
    keyed = len({*keys} - {row[0] for row in after}) == len(keys) and kind_of(keys[0]) == "word"
    return len(after) > 1 and (keyed or (apart and len(keys) < min(len(after), _BODY_ROWS)))


def _gives_new_names(row: Row, above: Sequence[Row], used: list[bool], *, spaced: bool) -> bool:
    if not may_name(row, used, spaced=spaced) or is_remark(row[0]) or row in above:
        return False
    words = {cell for cell in row if kind_of(cell) == "word"}
    return 2 * len(words) > sum(used) and not any(recurs(row, other) for other in above[-9:])


def _names_are_numbers(row: Row, kinds: Sequence[str | None]) -> bool:
    """Whether this is a header such as "depth,400,410", or pandas' "0,1,2"."""
    cells = [cell for cell in row if cell]
    counts_up = len(cells) > 1 and cells == list(map(str, range(len(cells))))
    return counts_up or (kinds[0] is not None and kind_of(row[0]) == "word")
