"""Dates and clock times, as people write them, to microseconds."""

import re
from dataclasses import dataclass

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.reading.times.spellings import (
    CLOCK,
    DAY_ZERO,
    ELAPSED,
    HOURS,
    REWRITES,
    SHARED_ZONES,
    STAMP,
    UNTIL,
    ZONE_NAMES,
    ZONES,
    month_number,
    plain_formats,
)
from whenthen.rules.durations import DAY, SECOND


@dataclass(frozen=True, eq=False)
class Stamps:
    """Each row's local time in microseconds since 1970, null where it has none; and where the
    times have a zone, its seconds east of UTC."""

    wall: pl.Series
    offsets: pl.Series | None = None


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
    if ",%f" in pattern:  # Polars reads a fraction only after a point.
        text = text.str.replace("([0-9]:[0-9]{1,2}),([0-9])", "${1}.${2}")
    pattern = re.sub("[.,]%f", "%.f", pattern)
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
        wall = from_native(text.str.to_datetime(pattern, time_unit="us", strict=False)).wall
        if "%Z" not in pattern:
            return Stamps(wall)
        names = text.str.to_lowercase().str.extract(rf"\b({'|'.join(ZONE_NAMES)})\b")
        return Stamps(wall, named_offsets(names))
    except (pl.exceptions.PolarsError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise WhenThenError(f"--time-format {pattern!r} cannot be used: {reason}") from None


def from_text(cells: pl.Series, order: str) -> Stamps:
    """The stamps of dates in a known order. Each cell may be spelled in its own way."""
    for pattern in plain_formats(cells[0] or "", order):
        times = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        wall = times.to_physical()
        # %Y would take a year of two digits for one in antiquity.
        if wall.null_count() == cells.null_count() and str(times.min()) > "1000":
            zoned = pattern.endswith("Z")
            return Stamps(wall, pl.zeros(len(wall), pl.Int64, eager=True) if zoned else None)
    text = cells.str.strip_chars().str.to_lowercase()
    if (odd := ~text.str.contains(STAMP)).any():
        rewritten = pl.first()
        for pattern, replacement in REWRITES:
            rewritten = rewritten.str.replace_all(
                pattern, re.sub(r"\\([0-9])", r"${\1}", replacement)
            )
        text = text.scatter(
            odd.arg_true(), text.filter(odd).to_frame().select(rewritten).to_series()
        )
    fields = _fields(text, STAMP)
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
    """The stamps of times of day, or of time since the start, from the first day of 1970."""
    text = cells.str.strip_chars().str.to_lowercase().str.replace_all(r"\s+", " ")
    text = text.str.replace(HOURS, "${1}:00")
    if text.str.extract(UNTIL).head(500).n_unique() > 3:  # Ends of intervals, not a zone's offsets.
        text = text.str.replace(UNTIL, "")
    fields = _fields(text.str.replace(DAY_ZERO, ""), f"^{CLOCK}$")
    if (fields["hour"].cast(pl.Int64).fill_null(25) > 24).any():
        long = _fields(text, ELAPSED)
        days, hours = (long[part].cast(pl.Int64) for part in "12")
        within_hour = _fields(("0" + long["3"]).fill_null(text), f"^{CLOCK}$")
        if hours.count():
            start = (days.fill_null(0) * 24 + hours.fill_null(0)) * (3600 * SECOND)
            return _stamps(within_hour, _whole("hour") * 0 + start)
    return _stamps(fields, _whole("hour") * 0)


def named_offsets(names: pl.Series) -> pl.Series | None:
    """The offsets that zones' short names, in lower case, stand for; None if they tell nothing."""
    seen = set(names.drop_nulls().unique())
    known = {name: ZONES[name] for name in seen & ZONES.keys()}
    known |= {pair[0]: 3600 * east for pair, east in SHARED_ZONES.items() if seen >= {*pair}}
    if not known:
        return None
    return _filled(names.replace_strict(known, default=None, return_dtype=pl.Int64))


def _filled(offsets: pl.Series) -> pl.Series:
    return offsets.fill_null(strategy="forward").fill_null(strategy="backward")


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
    if fields["sign"].count():
        return Stamps(both["wall"], _filled(offsets) if offsets.count() else None)
    names = fields["name"].fill_null(fields["zone"].replace("z", "utc"))
    return Stamps(both["wall"], named_offsets(names))
