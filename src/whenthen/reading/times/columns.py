"""Which columns hold the time. Text tells by its shape; numbers need a name or a steady step."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from whenthen.arrays import Floats
from whenthen.reading.cells.values import is_number, sample_of, to_numbers
from whenthen.reading.names import TIME_WORDS, names_time, plays, words_of
from whenthen.reading.times.forms import TimeForm, read_times
from whenthen.reading.times.numbers import number_format, role_in_day
from whenthen.reading.times.spellings import ZONE_NAMES, is_clock, is_date, is_hours, month_number

HEAD = 400
_MOST = {"year": 2500, "month": 12, "day": 31, "yearday": 366, "minute": 59, "second": 60}


def shape_of(cells: pl.Series) -> str | None:
    """What most cells are: "date", "clock", "number", or None for anything else."""
    dtype = cells.dtype
    if dtype.is_numeric():
        return "number"
    if dtype == pl.Datetime:
        # A spreadsheet gives a time of day as one on its day zero, at the end of 1899.
        early = cells.to_physical().max()
        early = isinstance(early, int) and early < 0 and set(cells.dt.year().drop_nulls()) == {1899}
        return "clock" if early else "date"
    if dtype not in (pl.String, pl.Categorical, pl.Enum):
        return "date" if dtype == pl.Date else "clock" if dtype in (pl.Time, pl.Duration) else None
    sample = sample_of(cells.head(50 * HEAD), 7)
    for shape, test in (("number", is_number), ("clock", is_clock), ("date", is_date)):
        if 2 * sum(map(test, sample)) > len(sample):
            return shape
    if not sample or not all(map(is_hours, sample)):
        return None
    hours = names_time(cells.name) or plays(cells.name, "hour") or cells.n_unique() > 20
    return "clock" if hours else None


def find_columns(
    frame: pl.DataFrame, shapes: dict[str, str | None], *, named: bool
) -> TimeForm | None:
    """The time's columns among `shapes`. If the user `named` them, any reading will do."""
    dates = [name for name, shape in shapes.items() if shape == "date"]
    clocks = [name for name, shape in shapes.items() if shape == "clock"]
    numeric = [name for name, shape in shapes.items() if shape == "number"]
    form = None
    if dates:
        best = dates[0] if len(dates) == 1 else max(dates, key=lambda n: _merit(frame[n]))
        form = TimeForm({"date": best})
    if form is None or not _varies(frame[form.parts["date"]]):
        form = _calendar(frame, shapes) or _counted(frame, numeric, named=named) or form
    if form is None:
        running = [name for name in clocks if named or names_time(name) or _leads(frame, name)]
        if running and frame[running[0]].dtype == pl.Duration:
            return TimeForm({"date": running[0]}, "us")
        return TimeForm({"clock": running[0]}) if running else None
    if "date" in form.parts and not (clocks or any(_could_refine(n) for n in numeric) or named):
        return form
    rest = [name for name in numeric if name not in form.columns]
    return _with_time_of_day(frame, form, clocks, rest, named=named)


def zone_column(frame: pl.DataFrame, form: TimeForm, shapes: dict[str, str | None]) -> str | None:
    """The column right after the time, if it holds only zones' names, such as EST and EDT."""
    after = max(map(frame.columns.index, form.columns)) + 1
    for cells in frame[:, after : after + 1]:
        if (
            cells.dtype == pl.String
            and cells.name in shapes
            and str(cells[0]).lower() in ZONE_NAMES
        ):
            named = cells.str.to_lowercase()
            if named.is_in(ZONE_NAMES).all() and named.n_unique() <= 2:
                return cells.name
    return None


def looks_like_lost_time(cells: pl.Series) -> bool:
    """Whether a column is named as a time and is full of digits, though it is none that we read."""
    if cells.dtype != pl.String or not names_time(cells.name):
        return False
    sample = sample_of(cells, 7)
    coded = sum(len(re.findall("[0-9]", cell)) > 3 and not is_number(cell) for cell in sample)
    return 2 * coded > len(sample) and 2 * cells.n_unique() > len(cells)


def _leads(frame: pl.DataFrame, name: str) -> bool:
    """Whether times of day stand first and rise, as lengths of time do not."""
    if name != frame.columns[0]:
        return False
    wall = read_times(frame.head(HEAD), TimeForm({"clock": name})).wall.drop_nulls().to_numpy()
    return bool((np.diff(wall) >= 0).sum() >= 0.9 * (len(wall) - 1))


def _varies(cells: pl.Series) -> bool:
    return cells[0] != cells[-1] or cells.n_unique() > 1


def _merit(cells: pl.Series) -> float:
    """Coarse, so that of two full time columns, such as start and end, the first wins."""
    return round(cells.drop_nulls().n_unique() / len(cells), 1)


def _could_refine(name: str) -> bool:
    return names_time(name) or plays(name, "hour") or plays(name, "clock")


def _values(cells: pl.Series) -> Floats:
    return to_numbers(cells).drop_nulls().to_numpy()


def _part(frame: pl.DataFrame, names: Sequence[str], role: str) -> str | None:
    for name in (name for name in names if plays(name, role)):
        values = _values(frame[name])
        if not len(values):
            if role == "month" and month_number(str(frame[name][0])):
                return name
            continue
        fits = values.min() >= 0 and np.median(values) <= _MOST[role]
        if fits and (role == "second" or not (values % 1).any()):
            return name
    return None


def _calendar(frame: pl.DataFrame, shapes: dict[str, str | None]) -> TimeForm | None:
    """Year, month and day apart."""
    parts: dict[str, str] = {}
    for role in ("year", "month", "day", "yearday"):
        free = [name for name in shapes if name not in parts.values()]
        if (role != "yearday" or "day" not in parts) and (name := _part(frame, free, role)):
            parts[role] = name
        if not parts:
            return None
    if "day" in parts and "month" not in parts:
        parts["yearday"] = parts.pop("day")
    if "yearday" in parts:
        parts.pop("month", None)
    if len(parts) == 1 and np.median(_values(frame[parts["year"]])) < 1000:
        return None
    coarse = not {"day", "yearday"} & parts.keys()
    if coarse and 2 * frame[list(parts.values())].n_unique() < len(frame):
        # Beside many rows a month, the year is a fact about the row, unless a key tells them apart.
        keys = [name for name, shape in shapes.items() if shape is None]
        if frame[list({*parts.values(), *keys})].n_unique() < len(frame):
            return None
    return TimeForm(parts)


def _counted(frame: pl.DataFrame, numeric: Sequence[str], *, named: bool) -> TimeForm | None:
    """A time written as one number."""
    for name in sorted(numeric, key=lambda name: not names_time(name)):
        first = name == frame.columns[0]
        value = frame[name][0]
        small = isinstance(value, int | float) and not value > 20_000
        if small and not named and not TIME_WORDS.intersection(words_of(name)):
            continue
        values = _values(frame[name].head(HEAD))
        if len(values) and (written := number_format(name, values, first=first, named=named)):
            return TimeForm({"date": name}, written)
    return None


def _with_time_of_day(
    frame: pl.DataFrame, form: TimeForm, clocks: list[str], numeric: list[str], *, named: bool
) -> TimeForm:
    parts = dict(form.parts)
    head = frame.head(HEAD)

    def repeats() -> bool:
        return named or head[list(parts.values())].n_unique() < 0.9 * len(head)

    if "date" in parts and not _whole_days(head[parts["date"]], form.format):
        return form
    if not {"date", "day", "yearday"} & parts.keys():
        return form
    clocks = sorted(clocks, key=lambda name: not names_time(name))
    if clocks and (names_time(clocks[0]) or repeats()):
        return TimeForm(parts | {"clock": clocks[0]}, form.format)
    for name in numeric:
        wanted = named or _could_refine(name)
        needed = wanted and (repeats() or (plays(name, "hour") and "year" in parts))
        if needed and (role := role_in_day(_values(frame[name]))):
            parts[role] = name
            break
    for coarser, role in (("hour", "minute"), ("minute", "second")):
        free = [name for name in numeric if name not in parts.values()]
        if coarser in parts and (finer := _part(frame, free, role)):
            follows = frame.columns.index(finer) == frame.columns.index(parts[coarser]) + 1
            # "min" may be a minimum, so it counts only where the hours repeat.
            if repeats() or (follows and words_of(finer) != ("min",)):
                parts[role] = finer
    return TimeForm(parts, form.format)


def _whole_days(dates: pl.Series, written: str) -> bool:
    if dates.dtype == pl.Datetime:
        return dates.dt.time().drop_nulls().n_unique() == 1
    if dates.dtype == pl.Date:
        return True
    if written != "ymd":
        return written == "excel" and not (_values(dates) % 1).any()
    clocks = dates.cast(pl.String).str.extract(r"([0-9]{1,2}:[0-9:]+)").drop_nulls()
    return clocks.n_unique() <= 1
