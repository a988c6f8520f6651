"""The ways in which people spell dates and times of day."""

import re

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_MONTHS = {
    name: number
    for number, names in enumerate(
        (
            *(
                "jan ene gen",
                "feb fev fév",
                "mar mär mrz mrt",
                "apr abr avr",
                "may mai mei mag maj",
            ),
            *(
                "jun giu",
                "jul lug",
                "aug ago aoû",
                "sep set",
                "oct okt ott out",
                "nov",
                "dec dez dic déc",
            ),
        ),
        1,
    )
    for name in names.split()
} | {"juin": 6, "juil": 7}
_NAME = f"(?:{'|'.join(_MONTHS)})[a-zéû]{{0,7}}"
_HOURS_EAST = {
    0: "gmt utc wet",
    1: "bst west cet mez met",
    2: "cest mesz mest eet sast",
    3: "eest msk idt",
    8: "awst hkt sgt",
    9: "jst kst",
    9.5: "acst",
    10: "aest",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
    -2.5: "ndt",
    -3: "adt",
    -3.5: "nst",
    -4: "edt",
    -5: "est cdt",
    -6: "mdt",
    -7: "mst pdt",
    -8: "pst akdt",
    -9: "akst hdt",
    -10: "hst",
}
ZONES = {name: int(3600 * east) for east, names in _HOURS_EAST.items() for name in names.split()}
"""Seconds east of UTC, by a zone's short name."""
SHARED_ZONES = {("cst", "cdt"): -6, ("ist", "gmt"): 1, ("ist", "idt"): 2, ("ast", "adt"): -4}
"""Hours east, for names that China, India or Arabia also use, beside the other season's name."""
ZONE_NAMES = sorted({*ZONES, *(name for name, _ in SHARED_ZONES)})
CLOCK = (
    r"(?P<hour>[0-9]{1,2})(?:[:.h](?P<minute>[0-9]{1,2})(?:[:.](?P<second>[0-9]{1,2})"
    r"(?:[.,:](?P<fraction>[0-9]{1,9}))?)?)? ?(?P<half>[ap]\.? ?m\.?|[ap]\b)?"
    r" ?(?P<zone>z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<east>[0-9]{1,2}):?(?P<east_minutes>[0-9]{2})?)?"
    rf"(?: ?[\[(]?(?P<name>[a-z]{{1,3}}[sde]t|{'|'.join(ZONE_NAMES)})[\])]?"
    r"| ?[\[(][a-z_/ ]+[\])]| [-+][0-9]{2,4})?(?: m=[-+][0-9.]+)?"
)
HOURS = r"^([01]?[0-9]|2[0-3])(?: ?[-\u2013] ?)([01]?[0-9]|2[0-4])$"
# A database gives a time of day as one on its day zero, at the end of 1899.
DAY_ZERO = r"^(?:1899-12-3[01][t ]|[0-9./]{6}1899 )"
UNTIL = r" ?[-\u2013] ?([0-9]{1,2}:[0-9:]+)$"
ELAPSED = r"^(?:([0-9]{1,5}) days?,? )?([0-9]{1,6})(:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?)$"
STAMP = (
    rf"^(?P<a>[0-9]{{1,4}}|{_NAME})[-/., ]+(?P<b>[0-9]{{1,4}}|{_NAME})"
    rf"(?:[-/., ]+(?P<c>[0-9]{{4}}|[0-9]{{1,2}})\.?(?:[t_ ,-]+(?:at )?{CLOCK})?)?$"
)
# Other spellings, each rewritten to one that `STAMP` reads.
REWRITES = (
    (r"\s\s+|[\t\xa0\u202f]", " "),
    (r"^'", ""),  # It keeps a spreadsheet from changing the cell.
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* ", ""),
    (r"([0-9])(?:st|nd|rd|th)\b", r"\1"),
    (r"^([0-9]{4}) ?[年년] ?([0-9]+) ?[月월] ?([0-9]+) ?[日일] ?", r"\1-\2-\3 "),
    (r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])(?:$|[t_ :-]|([0-9]{2}))", r"\1-\2-\3 \4"),
    (r"^([0-9]{4}-[0-9]{2}-[0-9]{2}[t_ :-]+[0-9]{2})[-_]?([0-9]{2})[-_]?([0-9]{2})", r"\1:\2:\3"),
    (r"^([0-9]{4}-[0-9]{2}-[0-9]{2}[t_ :-]+[0-9]{2})([0-9]{2})($|[-+ z])", r"\1:\2\3"),
    (r"^([0-9]{1,2})([a-z]{3})([0-9]{2,4}):?", r"\1 \2 \3 "),
    (r"([-/][0-9]{4}):", r"\1 "),
    (r"^(.{8,}) - [0-9]{1,4}[-/.][0-9].*$", r"\1"),
    (r"^([a-z]{3} [0-9]{1,2}) ([0-9]+:.*) ([0-9]{4})$", r"\1 \3 \2"),
    (r"^([0-9]{1,2}:[0-9:.]+(?: ?[ap]m)?)[, ]+([0-9]+[-/.].*)$", r"\2 \1"),
    (r"^([0-9]{4})m([0-9]{1,2})$", r"\1-\2"),
    *((rf"^([0-9]{{4}})[- ]?q{quarter + 1}$", rf"\1-{3 * quarter + 1}") for quarter in range(4)),
    (" +$", ""),
)
_PLAIN = re.compile(
    r"(?:[0-9]{4}([-/])[0-9]{2}\1[0-9]{2}|[0-9]{1,2}([-/.])[0-9]{1,2}\2[0-9]{4})"
    r"(?:([T ])[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?(\.[0-9]+)?(Z)?)?"
)


def _match(cell: str) -> re.Match[str] | None:
    if len(cell) > 80 or not re.search("[0-9]", cell):
        return None
    cell = cell.lower()
    for pattern, replacement in () if re.match(STAMP, cell) else REWRITES:
        cell = re.sub(pattern, replacement, cell)
    return re.match(STAMP, cell)


def orders_of(cell: str) -> tuple[str, ...]:
    """The orders of day, month and year in which a cell may be a date; none if it is not one.

    >>> orders_of("5-Jan-2009"), orders_of("01/13/2017 01:00 AM"), orders_of("1.5")
    (('dmy',), ('dmy', 'mdy'), ())
    """
    if plain := _PLAIN.fullmatch(cell):
        return ("ymd",) if plain[1] else ("dmy", "mdy")
    if not (match := _match(cell)):
        return ()
    a, b, c = match["a"], match["b"], match["c"]
    if c is None:
        year, month = (a, b) if re.fullmatch("[0-9]{4}", a) else (b, a)
        if month.isdigit():
            fits = re.fullmatch("[12][0-9]{3}", year) and 0 < int(month) < 13
            return ("ymd",) if fits and not re.search("[., ]", cell) else ()
        return ("ymd",) if year.isdigit() else ()
    if re.fullmatch("[0-9]{4}", a):
        return ("ymd",)
    if len(c) == 1 or any(part.isdigit() and len(part) > 2 for part in (a, b)):
        return ("ymd",) if len(a) == 2 and len(b) < 3 and "-" in cell else ()
    if not a.isdigit():
        return ("mdy",) if b.isdigit() else ()
    orders = ("dmy", "mdy") if b.isdigit() else ("dmy",)
    return (*orders, "ymd") if len(a) == len(c) == 2 else orders


def is_date(cell: str) -> bool:
    """Whether a cell is shaped like a date, with or without a time of day."""
    return bool(orders_of(cell))


def is_clock(cell: str) -> bool:
    """Whether a cell is a time of day alone. 18.00 is not: it is a number."""
    if not cell[:1].isdigit():
        return False
    cell = re.sub(f"{DAY_ZERO}|{UNTIL}", "", cell.lower())
    if match := re.fullmatch(CLOCK, cell):
        padded = match["second"] and len(match["minute"] + match["second"]) == 4  # Unlike 1.2.3.
        colon = ":" in cell and (match["second"] or len(match["minute"] or "") != 1)  # Unlike 2:1.
        return bool(padded or colon or "m" in (match["half"] or ""))
    return bool(re.match(ELAPSED, cell))


def is_hours(cell: str) -> bool:
    """Whether a cell is one hour of a day, such as `00 - 01`."""
    match = re.fullmatch(HOURS, cell)
    return match is not None and (int(match[2]) - int(match[1])) % 24 == 1


def month_number(name: str) -> int | None:
    """1 for "Jan" or "January", and so on in the larger European languages."""
    name = name.strip().lower()
    return _MONTHS.get(name[:4]) or _MONTHS.get(name[:3])


def plain_formats(cell: str, order: str) -> list[str]:
    """strptime formats for the commonest spellings, which Polars reads far faster.

    >>> plain_formats("31.01.2024 10:00", "dmy")
    ['%d.%m.%Y %H:%M']
    """
    if not (plain := _PLAIN.fullmatch(cell)):
        return []
    year_mark, mark, between, seconds, fraction, zone = plain.groups("")
    date = (year_mark or mark).join(f"%{part}" for part in ("ymd" if year_mark else order))
    start = date.replace("y", "Y") + (between and f"{between}%H:%M") + (seconds and ":%S")
    # A fraction of fixed length is the quickest; one of any length may also be absent.
    fixed = [f".%{len(fraction) - 1}f"] if len(fraction) in (4, 7, 10) else [""]
    return [start + end + zone for end in fixed + ["%.f"] * bool(seconds)]
