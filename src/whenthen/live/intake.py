"""Arriving cells to typed rows in time order, read as the mined data was."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace as amend

from whenthen.errors import WhenThenError, unknown
from whenthen.live.clock import Clock
from whenthen.live.regrid import Regrid
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.kinds import Hints, type_columns
from whenthen.reading.cells.values import Form, is_number
from whenthen.reading.names import names_time
from whenthen.reading.times.choice import find_time
from whenthen.reading.times.columns import shape_of
from whenthen.reading.times.forms import TimeForm
from whenthen.rules.condition import HOUR, WEEKDAY, Condition
from whenthen.table.batch import BatchReader
from whenthen.table.entities import LongForm, find_long
from whenthen.table.expressions import resolve_names
from whenthen.table.extremes import find_codes, without
from whenthen.table.order import Timed
from whenthen.table.preparation import Preparation, given_options

FEW_ROWS = 20
"""Fewer rows than this cannot outvote what the rules say of a column."""
CHANCES = 3
_NO_TIME = (
    "The rules need a time column, and the rows show none. Name it with --time, or give rules "
    "whose lags are numbers of rows."
)


def inherit(saved: Mapping[str, Any] | None, options: ReadOptions) -> Preparation:
    """The saved preparation, with the user's options laid over it."""
    record, given = Preparation.from_json(saved), given_options(options)
    # The mined range is a period, and periods do not bind a stream.
    kept = {name: v for name, v in record.inherited().items() if name not in ("start", "end")}
    if record.options.get("time") == ["none"]:
        kept["time"] = ["none"]
    if "compute" in given and isinstance(kept.get("compute"), dict):
        given["compute"] = kept["compute"] | given["compute"]
    if given.get("outliers") and not record.fences:
        raise WhenThenError(
            "--outliers needs fences, which a stream cannot fit. Mine with --outliers, and they "
            "are saved with the rules."
        )
    return amend(record, options=kept | given)


class Intake:
    """Settles the time and each column's form on the first rows, and keeps to them."""

    def __init__(
        self,
        record: Preparation,
        conditions: Sequence[Condition],
        report: Callable[[str], None],
        note: Callable[[str], None],
        *,
        needs_time: bool,
    ) -> None:
        self.options = options = ReadOptions(**record.options)
        self._saved, self._conditions, self._needs_time = record, conditions, needs_time
        self.reader = BatchReader(amend(record, forms={}))
        self._report, self._note = report, note
        named = {c.column for c in conditions if c.signal not in (HOUR, WEEKDAY)}
        self.named = named - set(options.compute)
        self._texts = [*options.exclude, *dict(options.compute).values()]  # type: ignore[arg-type]
        # "true" is only a label in a column that has other labels, so those come last and win.
        ordered = sorted(conditions, key=lambda c: _form_for(c) != "boolean")
        self._implied = {c.column: _form_for(c) for c in ordered if c.column in named}
        self._baskets = {*options.items, *(c.column for c in conditions if c.has is not None)}
        self._baskets |= {name for name, form in record.forms.items() if "items" in form}
        self.form: TimeForm | None = None
        self._clock: Clock | None = None
        self._regrid: Regrid | None = None
        self._settled, self._refused, self._rows = False, 0, 0
        self._latest: pl.DataFrame | None = None

    @property
    def expected(self) -> set[str]:
        """Names by which a header can be known."""
        time, long = self._saved.time, self._saved.long
        given = {*self.options.time, self.options.entity or "", long.entity if long else ""}
        return {*self.named, *given, *self._saved.forms, *(time.columns if time else ())} - {""}

    def rows(
        self, cells: pl.DataFrame, gap: int | None, *, whole: bool, last: bool
    ) -> Timed | None:
        """The typed rows that these cells add. `whole` says that no column can be left out."""
        first = not self._settled
        if cells.is_empty():
            if not last or self._latest is None:
                return None
            cells = self._latest
        if first and not self._settle(cells, last=last):
            return None
        self._latest = cells.clear()
        if self._clock is None:
            numbers = np.arange(self._rows, self._rows + len(cells))
            timed: Timed | None = Timed(cells, numbers, None, numbers)
            self._rows += len(cells)
        else:
            long = self._regrid and self._regrid.long
            keys = [*self._clock.form.columns, *([long.entity, *long.values] if long else ())]
            timed = self._clock.read(_with(cells, keys), gap, last=last)
            if self._regrid is not None:
                rest = timed.frame.drop(self._clock.form.columns)
                timed = self._regrid.rows(replace(timed, frame=rest), last=last)
        if timed is None or not len(timed.wall):
            return None
        if absent := sorted(self.named - set(timed.frame.columns) - set(self.reader.record.forms)):
            self._miss(absent, timed.frame.columns, whole=whole, last=first and last)
        return replace(timed, frame=self._typed(timed.frame))

    def _miss(self, absent: list[str], columns: list[str], *, whole: bool, last: bool) -> None:
        if last or (whole and not (self._regrid and self._regrid.long)):
            error = unknown("column", absent[0], columns)
            headless = "column_1" in columns and " The stream must begin with its header."
            raise WhenThenError(f"{error}{headless or ''}")
        self._note(f"No row has had {', '.join(absent)} yet. Till then it counts as missing.")

    def _settle(self, cells: pl.DataFrame, *, last: bool) -> bool:
        """Decide how the rows tell the time. A first row or two that do not are passed over."""
        try:
            self.form = self._time_form(cells)
        except WhenThenError as error:
            self._refused += len(cells)
            if last or self._refused >= CHANCES:
                raise
            for _ in range(len(cells)):
                self._report(f"a first row. {str(error).rstrip('.')}")
            return False
        if self.form is not None:
            options = self.options
            long, step = self._long_form(cells, self.form), options.resample
            if long is not None or step is not None:
                self._regrid = Regrid(long, None if step is None else str(step))
            repeats = self._regrid is not None
            self._clock = Clock(self.form, options.timezone, self._report, repeats=repeats)
        self._settled = True
        return True

    def _time_form(self, cells: pl.DataFrame) -> TimeForm | None:
        saved, options = self._saved.time, self.options
        fits = saved is not None and not options.time and set(saved.columns) <= set(cells.columns)
        fits &= not options.time_format
        if self._saved.forms and saved is None and not options.time and len(cells) < FEW_ROWS:
            return None
        try:
            found = find_time(cells, options, saved, [])
            if found is None and not fits and self._leads_with_time(cells):
                found = find_time(cells, replace(options, time=(cells.columns[0],)), None, [])
        except WhenThenError:
            if fits:
                return saved
            raise
        if found is None and not fits and (self._needs_time or options.entity or options.resample):
            raise WhenThenError(_NO_TIME)
        if fits and saved and (found is None or set(found[0].columns) < set(saved.columns)):
            return saved  # A few rows do not show that a date needs the hour beside it.
        return found and found[0]

    def _leads_with_time(self, cells: pl.DataFrame) -> bool:
        """One row cannot show that a number rises, so its name and place must do."""
        name = cells.columns[0]
        if len(cells) > 1 or self.options.time or name in self.named:
            return False
        return names_time(name) and "time" in name.lower() and shape_of(cells[name]) == "number"

    def _long_form(self, cells: pl.DataFrame, form: TimeForm) -> LongForm | None:
        entity, saved = self.options.entity, self._saved.long
        if entity == "none" or (entity is None and self.named <= set(cells.columns) and not saved):
            return None
        if (
            saved
            and entity in (None, saved.entity)
            and {saved.entity, *saved.values} <= {*cells.columns}
        ):
            return saved
        timed = Clock(form, None, lambda _: None, repeats=True).read(cells, None, last=True)
        timed = replace(timed, frame=timed.frame.drop(form.columns))
        if not len(timed.wall):
            return None
        return find_long(timed, entity and resolve_names([entity], timed.frame.columns)[0])

    def _typed(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The columns that the rules, exclusions and formulas read."""
        record = self.reader.record
        known = [*self._saved.forms, *record.forms, *cells.columns, *sorted(self.named)]
        used = [
            n for n in dict.fromkeys(known) if n in self.named or any(n in t for t in self._texts)
        ]
        cells = _with(cells, used, self._baskets)
        fresh = [cells[n] for n in used if n not in record.forms and cells[n].count()]
        if fresh:
            record = amend(record, forms=record.forms | self._forms(pl.DataFrame(fresh)))
        blank = {n: self._saved.forms.get(n) or self._implied.get(n, "number") for n in used}
        frame = BatchReader(amend(record, forms=blank | record.forms)).typed(cells[used])
        for series in frame if not self.options.missing else ():
            if series.dtype == pl.Float64 and (codes := find_codes(series)):
                codes += record.codes.get(series.name, [])
                record = amend(record, codes=record.codes | {series.name: codes})
                frame = frame.with_columns(without(series, codes))
        if record is not self.reader.record:
            self.reader = BatchReader(record)
        return frame if used else pl.DataFrame({"": np.zeros(len(cells))})

    def _forms(self, cells: pl.DataFrame) -> dict[str, Form]:
        implied, saved, options = self._implied, self._saved.forms, self.options
        ranged = {c.column for c in self._conditions if c.is_range or c.variable.signal}
        hints = Hints(
            decimal=options.decimal,
            usual_decimal=".",
            missing=options.missing,
            items=self._baskets,
            numeric=ranged,
            earlier=saved,
        )
        forms = type_columns(cells, hints, [])[1]
        for name, form in forms.items():
            said = saved.get(name) or implied.get(name, form)
            text = cells[name].dtype == pl.String
            if said == "comma number" and form == "number" and text and not options.decimal:
                forms[name] = form if cells[name].str.contains(r"\.").any() else said
            elif cells[name].count() < FEW_ROWS and (form, said) != ("comma number", "number"):
                forms[name] = form if name in self._baskets and name not in saved else said
        return forms


def _form_for(condition: Condition) -> Form:
    """What a column must hold for a condition on it to make sense."""
    if condition.has is not None:
        return "items"
    if str(condition.eq).lower() in ("true", "false"):
        return "boolean"
    return "category" if isinstance(condition.eq, str) and not is_number(condition.eq) else "number"


def _with(cells: pl.DataFrame, names: Collection[str], lists: Collection[str] = ()) -> pl.DataFrame:
    """The cells with these columns, empty where the rows leave them out or hold stray lists."""
    types = cells.schema
    absent = [
        name
        for name in names
        if (dtype := types.get(name, pl.Null())) == pl.Null
        or (dtype.is_nested() and name not in lists)
    ]
    return cells.with_columns(pl.lit(None, pl.String).alias(n) for n in absent) if absent else cells
