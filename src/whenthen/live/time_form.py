"""How a stream's rows tell the time, which a first row or two may not show."""

from dataclasses import replace

import msgspec
import polars as pl

from whenthen.errors import WhenThenError
from whenthen.live.columns import FEW_ROWS
from whenthen.reading.formats.frames import stack
from whenthen.reading.names import names_time, plays
from whenthen.reading.times.choice import find_time
from whenthen.reading.times.columns import shape_of
from whenthen.reading.times.forms import TimeForm, read_times
from whenthen.table.layout import Reading

CHANCES = 3
"""So many first rows may be broken before their time is given up as unreadable."""
_SWAPPED = {"dmy": "mdy", "mdy": "dmy"}
_NO_TIME = (
    "The rules need a time column, and the rows show none. Name it with --time, or give rules "
    "whose lags are numbers of rows."
)


class TimeChoice(msgspec.Struct):
    """Rows wait in `early` until the choice is `made`. While every date so far has had its day
    equal to its month, `rival` is the form that reads them the other way."""

    made: bool = False
    form: TimeForm | None = None
    rival: TimeForm | None = None
    early: pl.DataFrame | None = None

    def admit(
        self,
        cells: pl.DataFrame,
        reading: Reading,
        by: str | None,
        *,
        needed: bool,
        declared: bool,
        last: bool,
    ) -> pl.DataFrame:
        """The rows whose time can now be read, or that are known to have none.

        The choice is made anew if a `declared` header lacks the time's columns.
        """
        if self.early is not None:
            cells, self.early = stack([self.early, cells]) if len(cells) else self.early, None
        if cells.is_empty():
            return cells
        moved = declared and self.form is not None and not {*self.form.columns} <= {*cells.columns}
        if moved or not self.made:
            try:
                form = _form_of(_one_unit(cells, by), reading, needed=needed or moved)
                sure = last or len(cells) >= FEW_ROWS or not _has_parts(cells, form, reading)
            except WhenThenError:
                if last or len(cells) >= CHANCES:
                    raise
                sure = False
            if not sure:
                self.early = cells
                return cells.clear()
            self.made, self.form, self.rival = True, form, None
            if form and form != reading.earlier.time and not reading.options.time_format:
                self.rival = _rival(cells, form)
        elif self.form and self.rival and {*self.form.columns} <= {*cells.columns}:
            self._decide(cells, self.form, self.rival)
        return cells

    def _decide(self, cells: pl.DataFrame, form: TimeForm, rival: TimeForm) -> None:
        """Of two readings of the next date, the right one is the nearer."""
        own, other = (read_times(cells, each).wall for each in (form, rival))
        if (differs := own.ne_missing(other)).any():
            first, second = (wall.filter(differs)[0] for wall in (own, other))
            swapped = first is None or (second is not None and second < first)
            self.form, self.rival = rival if swapped else form, None


def _one_unit(cells: pl.DataFrame, by: str | None) -> pl.DataFrame:
    """Only one unit's times rise. Its name is no time, unless the units are years or the like."""
    if by is None or by not in cells or cells[by].dtype.is_nested():
        return cells
    dated = names_time(by) or any(plays(by, part) for part in ("year", "month", "day"))
    return max(cells.partition_by(by, include_key=dated), key=len)


def _form_of(cells: pl.DataFrame, reading: Reading, *, needed: bool) -> TimeForm | None:
    options, earlier, saved = reading.options, reading.earlier, reading.earlier.time
    fits = saved is not None and {*saved.columns} <= {*cells.columns}
    fits &= not (options.time or options.time_format)
    if earlier.forms and saved is None and not options.time and len(cells) < FEW_ROWS:
        return None
    counted = {*earlier.forms, *(name for c in reading.needs for name in c.columns)}
    try:
        found = find_time(cells, options, saved, [], counted)
        if found is None and not (fits or options.time) and _leads_with_time(cells, counted):
            found = find_time(cells, replace(options, time=(cells.columns[0],)), None, [])
    except WhenThenError:
        if fits:
            return saved
        raise
    if found is None:
        if not fits and (needed or options.entity not in (None, "none") or options.resample):
            raise WhenThenError(_NO_TIME)
        return saved if fits else None
    form = found[0]
    if fits and saved and form.parts != saved.parts and {*form.columns} <= {*saved.columns}:
        return saved  # A few rows do not show that a date needs the hour beside it.
    return form


def _leads_with_time(cells: pl.DataFrame, counted: set[str]) -> bool:
    """One row cannot show that a number rises, so its name and place must do."""
    name = cells.columns[0]
    named = names_time(name) and "time" in name.lower() and name not in counted
    return len(cells) == 1 and named and shape_of(cells[name]) == "number"


def _has_parts(cells: pl.DataFrame, form: TimeForm | None, reading: Reading) -> bool:
    """Whether numbers tell the time of day, where it takes some rows to tell 10 h from 00:10."""
    if form is None or form == reading.earlier.time:
        return False
    parts = (s for s in cells if any(plays(s.name, role) for role in ("hour", "clock")))
    return any(shape_of(cells) == "number" for cells in parts if len(cells.name) > 1)


def _rival(cells: pl.DataFrame, form: TimeForm) -> TimeForm | None:
    if form.format not in _SWAPPED:
        return None
    rival = TimeForm(form.parts, _SWAPPED[form.format])
    return rival if read_times(cells, rival).wall.equals(read_times(cells, form).wall) else None
