"""Reading each row's time, once it is known which columns hold it and how."""

from collections.abc import Mapping

import msgspec
import numpy as np
import polars as pl

from whenthen.errors import WhenThenError, unknown
from whenthen.reading.cells.values import to_labels, to_numbers
from whenthen.reading.times import stamps
from whenthen.reading.times.spellings import ORDERS, month_number
from whenthen.reading.times.stamps import Stamps
from whenthen.rules.durations import DAY, SECOND

UNITS = {"ns": 0.001, "us": 1, "ms": 1000, "s": SECOND, "min": 60 * SECOND, "h": 3600 * SECOND}
UNITS |= {"d": DAY * SECOND}
EXCEL = {"excel": SECOND, "excel-ms": 1000}
NUMERIC_FORMATS = (*UNITS, *EXCEL, "steps")
_EXCEL_EPOCH = 25_569
_FIRST, _LAST = -62_135_000_000 * SECOND, 253_402_000_000 * SECOND


class TimeForm(msgspec.Struct, frozen=True):
    """Which column plays which part of the time, and how the date is written.

    The date is one column ("date"), or "year" with "month" and "day" or with "yearday". Added to
    it may be a "clock" in text, or numbers: "hour", "minute", "second", "hhmm", "hhmmss", "hh.mm"
    or "dayshare"; and the name of its "zone". `format` is an order such as "dmy", a strptime
    format, a unit counted from 1970, "excel", or "steps" for a count with no unit (a step is then
    read as a second).
    """

    parts: dict[str, str]
    format: str = "ymd"

    @property
    def columns(self) -> list[str]:
        """The columns that the time is read from."""
        return list(self.parts.values())

    @property
    def is_local(self) -> bool:
        """Whether the time is a local clock's, and neither Unix time nor a count of steps."""
        unix = self.format in ("s", "ms", "us", "ns") and len(self.parts) == 1
        return not unix and self.format != "steps"


def read_times(frame: pl.DataFrame, form: TimeForm) -> Stamps:
    """Each row's time; null where it cannot be read."""
    for name in form.columns:
        if name not in frame:
            raise unknown("time column", name, frame.columns)
    parts = {role: frame[name] for role, name in form.parts.items()}
    if (
        "clock" in parts
        and "date" in parts
        and any(h in form.format for h in ("%H", "%I", "%T", "%R"))
    ):
        parts["date"] = _text(parts["date"]).str.strip_chars() + " " + _text(parts.pop("clock"))
    found = _date(parts, form.format, len(frame))
    wall, offsets = found.wall, found.offsets
    for role, cells in parts.items():
        if role == "clock":
            clock = _clock(cells)
            wall, offsets = wall + clock.wall, offsets if clock.offsets is None else clock.offsets
        elif role == "zone":
            offsets = stamps.named_offsets(cells.cast(pl.String).str.to_lowercase())
        elif role not in ("date", "year", "month", "day", "yearday"):
            wall = wall + _rounded(_seconds(to_numbers(cells), role) * SECOND, 1000)
    low, high = wall.min(), wall.max()
    if isinstance(low, int) and isinstance(high, int) and (low < _FIRST or high > _LAST):
        wall = wall.set(~wall.is_between(_FIRST, _LAST).fill_null(True), None)
    return Stamps(wall, offsets)


def _text(cells: pl.Series) -> pl.Series:
    return to_labels(cells, ()) if cells.dtype.is_float() else cells.cast(pl.String)


def _rounded(microseconds: pl.Series, grain: int) -> pl.Series:
    within = microseconds.clip(2 * _FIRST, 2 * _LAST)
    return (within / grain).round().cast(pl.Int64, strict=False) * grain


def _date(parts: Mapping[str, pl.Series], written: str, rows: int) -> Stamps:
    if "year" in parts:
        ones = pl.Series(np.ones(rows, np.int64))
        year, month, day, yearday = (
            _whole(parts[role]) if role in parts else ones
            for role in ("year", "month", "day", "yearday")
        )
        days = stamps.days_of(year, month, day) + (
            0 if "day" in parts else yearday.clip(0, 400) - 1
        )
        return Stamps(days * (DAY * SECOND))
    if "date" not in parts:
        return Stamps(pl.Series(np.zeros(rows, np.int64)))
    cells = parts["date"]
    if cells.dtype in (pl.Datetime, pl.Date):
        return stamps.from_native(cells)
    if cells.dtype == pl.Duration:
        return Stamps(cells.dt.total_microseconds())
    if written in EXCEL:
        return Stamps(_rounded((to_numbers(cells) - _EXCEL_EPOCH) * UNITS["d"], EXCEL[written]))
    if written in NUMERIC_FORMATS:
        return Stamps(_rounded(to_numbers(cells) * UNITS.get(written, SECOND), 1))
    if written in ORDERS:
        return stamps.from_text(_text(cells), written)
    if "%" not in written:
        raise WhenThenError(
            f"--time-format must be like '%d/%m/%Y %H:%M', or one of "
            f"{', '.join((*ORDERS, *NUMERIC_FORMATS))}; got {written!r}."
        )
    return stamps.from_format(_text(cells), written)


def _whole(cells: pl.Series) -> pl.Series:
    numbers = to_numbers(cells)
    if not numbers.count() and cells.dtype == pl.String:
        return cells.replace_strict(
            {name: month_number(name) for name in cells.drop_nulls().unique()},
            default=None,
            return_dtype=pl.Int64,
        )
    return numbers.clip(-1, 10_000).cast(pl.Int64)


def _clock(cells: pl.Series) -> Stamps:
    if cells.dtype == pl.Time:
        return Stamps(cells.to_physical() // 1000)
    if cells.dtype == pl.Duration:
        return Stamps(cells.dt.total_microseconds())
    if cells.dtype == pl.Datetime:
        return Stamps(stamps.from_native(cells).wall % (DAY * SECOND))
    return stamps.from_clock(cells.cast(pl.String))


def _seconds(numbers: pl.Series, role: str) -> pl.Series:
    if role == "hh.mm":
        numbers, role = (numbers * 100).round(), "hhmm"
    if role == "hhmm":
        numbers, role = numbers * 100, "hhmmss"
    if role == "hhmmss":
        return numbers // 10_000 * 3600 + numbers // 100 % 100 * 60 + numbers % 100
    if role == "dayshare":
        return (numbers * DAY).round()
    return numbers * {"hour": 3600, "minute": 60}.get(role, 1)
