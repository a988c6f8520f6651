"""Dates and clock times, as people write them, to microseconds."""

import re
from dataclasses import dataclass

import polars as pl

from whenthen.data.axis import SECOND
from whenthen.errors import WhenThenError
from whenthen.rules.durations import DAY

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
_CLOCK = (
    r"(?P<hour>[0-9]{1,2})(?:[:.h](?P<minute>[0-9]{2})(?:[:.](?P<second>[0-9]{2})"
    r"(?:[.,:](?P<fraction>[0-9]{1,9}))?)?)? ?(?P<half>[ap]\.?m\.?)?"
    r" ?(?P<zone>z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<east>[0-9]{1,2}):?(?P<east_minutes>[0-9]{2})?)?"
    r"(?: ?(?:[a-z]{1,3}[sde]t|[\[(][a-z_/ ]+[\])]))?"
)
_STAMP = (
    rf"^(?P<a>[0-9]{{1,4}}|{_NAME})[-/., ]+(?P<b>[0-9]{{1,4}}|{_NAME})"
    rf"(?:[-/., ]+(?P<c>[0-9]{{4}}|[0-9]{{1,2}})\.?(?:[t_ ,-]+(?:at )?{_CLOCK})?)?$"
)
# Other spellings, each rewritten to one that `_STAMP` reads.
_REWRITES = (
    (r"\s\s+|[\t\xa0\u202f]", " "),
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* ", ""),
    (r"([0-9])(?:st|nd|rd|th)\b", r"\1"),
    (r"^([0-9]{4}) ?[年년] ?([0-9]+) ?[月월] ?([0-9]+) ?[日일] ?", r"\1-\2-\3 "),
    (r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])(?:$|[t_ :-]|([0-9]{2}))", r"\1-\2-\3 \4"),
    (r"^([0-9]{4}-[0-9]{2}-[0-9]{2}[t_ :-]+[0-9]{2})[-_]?([0-9]{2})[-_]?([0-9]{2})", r"\1:\2:\3"),
    (r"^([0-9]{4}-[0-9]{2}-[0-9]{2}[t_ :-]+[0-9]{2})([0-9]{2})($|z)", r"\1:\2\3"),
    (r"^([0-9]{1,2})([a-z]{3})([0-9]{2,4}):?", r"\1 \2 \3 "),
    (r"([-/][0-9]{4}):", r"\1 "),
    (r"^(.{8,}) - [0-9]{1,4}[-/.][0-9].*$", r"\1"),
    (r"^([a-z]{3} [0-9]{1,2}) ([0-9]+:.*) ([0-9]{4})$", r"\1 \3 \2"),
    (r"^([0-9]{1,2}:[0-9:.]+(?: ?[ap]m)?)[, ]+([0-9]+[-/.].*)$", r"\2 \1"),
    (r"^([0-9]{4})m([0-9]{1,2})$", r"\1-\2"),
    *((rf"^([0-9]{{4}})[- ]?q{quarter + 1}$", rf"\1-{3 * quarter + 1}") for quarter in range(4)),
    (" +$", ""),
)
_ISO = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:([T ])[0-9]{2}:[0-9]{2}(:[0-9]{2})?(\.[0-9]+)?(Z)?)?"
)


@dataclass(frozen=True, eq=False)
class Stamps:
    """Each row's local time in microseconds since 1970, null where it has none; and where the
    times have a zone, its seconds east of UTC."""

    wall: pl.Series
    offsets: pl.Series | None = None


def _match(cell: str) -> re.Match[str] | None:
    if len(cell) > 80 or not re.search("[0-9]", cell):
        return None
    cell = cell.lower()
    for pattern, replacement in () if re.match(_STAMP, cell) else _REWRITES:
        cell = re.sub(pattern, replacement, cell)
    return re.match(_STAMP, cell)


def orders_of(cell: str) -> tuple[str, ...]:
    """The orders of day, month and year in which a cell may be a date; none if it is not one.

    >>> orders_of("5-Jan-2009"), orders_of("01/13/2017 01:00 AM"), orders_of("1.5")
    (('dmy',), ('dmy', 'mdy'), ())
    """
    if _ISO.fullmatch(cell):
        return ("ymd",)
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
    match = re.fullmatch(_CLOCK, cell.lower()) if cell[:1].isdigit() else None
    return bool(match and (match["second"] or match["half"] or (match["minute"] and ":" in cell)))


def month_number(name: str) -> int | None:
    """1 for "Jan" or "January", and so on in the larger European languages."""
    name = name.strip().lower()
    return _MONTHS.get(name[:4]) or _MONTHS.get(name[:3])


def from_native(times: pl.Series) -> Stamps:
    """The stamps of a Date or Datetime column."""
    if getattr(times.dtype, "time_zone", None) is None:
        return Stamps(times.cast(pl.Datetime("us")).to_physical())
    times = times.dt.cast_time_unit("us")
    wall = times.dt.replace_time_zone(None).to_physical()
    return Stamps(wall, (wall - times.to_physical()) // SECOND)


def from_format(cells: pl.Series, pattern: str) -> Stamps:
    """The stamps of text in a strptime format."""
    text = cells.str.strip_chars()
    pattern = pattern.replace(".%f", "%.f")
    if not re.search("%-?[MRTXcsr+]", pattern) and re.search("%-?[HI]", pattern):
        text, pattern = text + " 00", pattern + " %M"  # Polars takes no hour without its minute.
    try:
        if re.search("%[:#]*z", pattern):
            utc = text.str.to_datetime(
                re.sub("%[:#]*z", "%#z", pattern), time_unit="us", strict=False
            )
            zones = _fields(
                text.str.to_lowercase(),
                r"(?P<zone>z$)|(?P<sign>[-+])(?P<east>[0-9]{2}):?(?P<east_minutes>[0-9]{2})?$",
            )
            offsets = zones.select(_offset().fill_null(0)).to_series()
            return Stamps(utc.to_physical() + offsets * SECOND, offsets)
        return from_native(text.str.to_datetime(pattern, time_unit="us", strict=False))
    except (pl.exceptions.PolarsError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise WhenThenError(f"--time-format {pattern!r} cannot be used: {reason}") from None


def from_text(cells: pl.Series, order: str) -> Stamps:
    """The stamps of dates in a known order. Each cell may be spelled in its own way."""
    if iso := _ISO.fullmatch(cells[0] or ""):
        between, seconds, _, zone = iso.groups("")
        pattern = "%Y-%m-%d" + (between and f"{between}%H:%M") + (seconds and ":%S")
        pattern += ((iso[3] and "%.f") or "") + zone
        wall = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        if wall.null_count() == cells.null_count():
            return Stamps(
                wall.to_physical(), pl.zeros(len(wall), pl.Int64, eager=True) if zone else None
            )
    text = cells.str.strip_chars().str.to_lowercase()
    if (odd := ~text.str.contains(_STAMP)).any():
        rewritten = pl.first()
        for pattern, replacement in _REWRITES:
            rewritten = rewritten.str.replace_all(
                pattern, re.sub(r"\\([0-9])", r"${\1}", replacement)
            )
        text = text.scatter(
            odd.arg_true(), text.filter(odd).to_frame().select(rewritten).to_series()
        )
    fields = _fields(text, _STAMP)
    dates = fields.select("a", "b", "c").unique()
    days = fields.join(
        dates.with_columns(day=_days(dates, order)),
        on=["a", "b", "c"],
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    return _stamps(days, pl.col("day") * DAY * SECOND)


def from_clock(cells: pl.Series) -> Stamps:
    """The stamps of times of day, on the first day of 1970."""
    text = cells.str.strip_chars().str.to_lowercase().str.replace_all(r"\s+", " ")
    fields = _fields(text, f"^{_CLOCK}$")
    return _stamps(fields, _whole("hour") * 0)


def days_of(year: pl.Series, month: pl.Series, day: pl.Series) -> pl.Series:
    """Days since 1970; null for a date that does not exist. Years may have two digits."""
    short, pivot = set(year.filter(year < 100).unique()), 69
    while {pivot, pivot - 1} <= short and pivot > 1:
        pivot -= 1  # A series that runs from '60 to '90 lies in one century.
    year = year + ((year < 100).cast(pl.Int64) * 1900 + (year < pivot).cast(pl.Int64) * 100)
    text = year.cast(pl.String) + "-" + month.cast(pl.String) + "-" + day.cast(pl.String)
    return text.str.to_date("%Y-%m-%d", strict=False).to_physical().cast(pl.Int64)


def _fields(text: pl.Series, pattern: str) -> pl.DataFrame:
    return text.str.extract_groups(pattern).struct.unnest()


def _whole(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


def _days(dates: pl.DataFrame, order: str) -> pl.Series:
    parts = []
    for a, b, c in dates.iter_rows():
        year_first = bool(a and re.fullmatch("[0-9]{4}", a))
        if c is None:
            year, month, day = (a, b, "1") if year_first else (b, a, "1")
        else:
            written = dict(zip("ymd" if year_first else order, (a, b, c), strict=True))
            year, month, day = written["y"], written["m"], written["d"]
        month = str(month_number(month) or month) if month else None
        parts.append((year, month, day))
    text = pl.DataFrame(parts, dict.fromkeys("ymd", pl.String), orient="row")
    return days_of(*text.cast(pl.Int64, strict=False))


def _offset() -> pl.Expr:
    east = _whole("east") * 3600 + _whole("east_minutes").fill_null(0) * 60
    signed = pl.when(pl.col("sign") == "-").then(-east).otherwise(east)
    return pl.when(east < DAY).then(signed).when(pl.col("zone").is_not_null()).then(0)


def _stamps(fields: pl.DataFrame, midnight: pl.Expr) -> Stamps:
    hour, minute, second = (_whole(name).fill_null(0) for name in ("hour", "minute", "second"))
    afternoon = pl.col("half").str.starts_with("p").cast(pl.Int64)
    hour = (
        pl.when(afternoon.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * afternoon)
    )
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    since = ((hour * 60 + minute) * 60 + second) * SECOND + fraction
    wall = pl.when((hour <= 24) & (minute < 60) & (second <= 60)).then(midnight + since)
    both = fields.select(wall=wall, offset=_offset().cast(pl.Int64))
    offsets = both["offset"]
    if not offsets.count():
        return Stamps(both["wall"])
    return Stamps(
        both["wall"], offsets.fill_null(strategy="forward").fill_null(strategy="backward")
    )
