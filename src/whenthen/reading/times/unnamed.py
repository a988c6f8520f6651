"""Numbers that tell the time though no name says so: a calendar, or a leading axis."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from whenthen.reading.cells.values import to_numbers
from whenthen.reading.names import TIME_WORDS, unit_in, words_of
from whenthen.reading.times.columns import HEAD
from whenthen.reading.times.forms import TimeForm, read_times
from whenthen.reading.times.gaps import share_on_time

_FEWEST_ROWS = 10  # Fewer may climb evenly by chance.
_EVEN = 0.9  # The share of gaps that must be the usual one.
_AXIS_WORDS = {"x", "axis", "value", "values", "column", "unnamed", "index", "second"}
_DATES = (("yearday", "month", "day"), ("month", "day"), ("yearday",))
_CLOCKS = ((), ("hour",), ("hour", "minute"), ("hour", "minute", "second"), ("hhmm",))
_RANGES = {"year": (1900, 2100), "yearday": (1, 366), "month": (1, 12), "day": (1, 31)}
_RANGES |= {"hour": (0, 24), "hhmm": (0, 2400), "minute": (0, 59), "second": (0, 60)}


def find_unnamed(frame: pl.DataFrame, numeric: Sequence[str]) -> TimeForm | None:
    """The time among the `numeric` columns, by their values and their place at the left."""
    if len(frame) < _FEWEST_ROWS or frame.width < 2:
        return None
    leading = frame.columns[: min(9, frame.width - 1)]
    head = pl.DataFrame([to_numbers(frame[n].head(HEAD)) for n in leading if n in numeric])
    head = pl.DataFrame([values for values in head if not values.has_nulls()])
    if calendar := _calendar(head):
        return calendar
    return _axis(frame[leading[0]]) if leading[0] in head else None


def _calendar(head: pl.DataFrame) -> TimeForm | None:
    """A year and its finer parts side by side: the fewest that put the rows on a step."""
    for first in range(min(3, head.width)):
        if not _fits(head[:, first], "year"):
            continue
        for date, clock in product(_DATES, _CLOCKS):
            parts = dict(zip(("year", *date, *clock), head.columns[first:], strict=False))
            if len(parts) > len(date + clock) and all(_fits(head[n], r) for r, n in parts.items()):
                wall = read_times(head, TimeForm(parts)).wall
                rises = not wall.has_nulls() and (np.diff(wall.to_numpy()) > 0).all()
                if rises and share_on_time(wall.to_numpy()) >= _EVEN and _agree(head, parts):
                    return TimeForm(parts)
    return None


def _fits(values: pl.Series, role: str) -> bool:
    return bool(values.is_between(*_RANGES[role]).all() and not (values % 1).sum())


def _agree(head: pl.DataFrame, parts: dict[str, str]) -> bool:
    """Whether the day of the year is the one that the month and day give, if both are there."""
    if not {"yearday", "day"} <= parts.keys():
        return True
    one, other = (
        read_times(head, TimeForm({role: parts[role] for role in roles})).wall
        for roles in (("year", "yearday"), ("year", "month", "day"))
    )
    return one.equals(other)


def _axis(cells: pl.Series) -> TimeForm | None:
    """A column that only climbs, by a step or by several where rows were lost.

    A step of 1 only numbers the rows. A fraction is taken for seconds, as instruments write it,
    unless its name is that of something else, such as a depth or a set point.
    """
    for rows in (cells.head(HEAD), cells):
        gaps = np.diff(to_numbers(rows).to_numpy())
        step = float(np.median(gaps))
        if not (gaps > 0).all() or step == 1:
            return None
        if np.mean(np.abs(gaps - step) <= step / 100) < _EVEN:
            return None
    unit, words = unit_in(cells.name), set(words_of(cells.name))
    if step % 1 and not (unit or words & TIME_WORDS or words <= _AXIS_WORDS):
        return None
    return TimeForm({"date": cells.name}, unit or ("s" if step % 1 else "steps"))
