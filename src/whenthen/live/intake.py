"""What all of a stream's units share: how its rows tell the time, and which columns it has."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace as amend

from whenthen.errors import WhenThenError, unknown
from whenthen.live.columns import FEW_ROWS, Columns, Learned
from whenthen.live.notes import Notes
from whenthen.live.plan import Plan
from whenthen.options.reading import ReadOptions
from whenthen.reading.names import names_time
from whenthen.reading.times.choice import find_time
from whenthen.reading.times.columns import shape_of
from whenthen.reading.times.forms import TimeForm
from whenthen.table.batch import BatchReader
from whenthen.table.layout import Reading
from whenthen.table.preparation import Preparation, given_options

CHANCES = 3
"""So many first rows may be broken before their time is given up as unreadable."""
STEADY_ROWS = 5
"""A key that comes in so many rows running is no rare mark, nor a slower sensor's."""
_NO_TIME = (
    "The rules need a time column, and the rows show none. Name it with --time, or give rules "
    "whose lags are numbers of rows."
)


class Batch(NamedTuple):
    """Named cells. `header` lists the stream's columns as of its last row, if it declares them.

    `decimal` is the mark that usually goes with their text. `old` rows send no message. The `last`
    batch ends the stream.
    """

    cells: pl.DataFrame
    header: list[str] | None = None
    decimal: str | None = None
    old: bool = False
    last: bool = False


class Settled(msgspec.Struct):
    """What the rows so far have shown. `runs` count the latest rows that have had each key; or,
    below zero, those that have lacked a key that used to be there."""

    begun: bool = False
    form: TimeForm | None = None
    header: list[str] | None = None
    columns: Learned = msgspec.field(default_factory=Learned)
    runs: dict[str, int] = {}


def inherit(saved: Mapping[str, Any] | None, options: ReadOptions) -> Preparation:
    """The saved preparation, with the user's options laid over it."""
    record, given = Preparation.from_json(saved), given_options(options)
    kept = record.inherited()
    if record.options.get("time") == ["none"]:
        kept["time"] = ["none"]
    if "compute" in given and isinstance(kept.get("compute"), dict):
        given["compute"] = kept["compute"] | given["compute"]
    if given.get("outliers") and not record.fences:
        raise WhenThenError(
            "--outliers needs fences, which a stream cannot fit. Mine with --outliers, and they "
            "are saved with the rules."
        )
    if options.events is not None:
        raise WhenThenError(
            "A watch takes no --events. Give the events as a column of the feed, or leave them "
            "out: an alarm runs without them, and `check` scores it afterwards."
        )
    return amend(record, options=kept | given)


class Intake:
    """Settles the time on the first rows, and keeps watch over the header. `alert` is told what
    people must hear of."""

    def __init__(
        self, plan: Plan, settled: Settled, notes: Notes, alert: Callable[[str, str], None]
    ) -> None:
        self._plan, self.settled, self._notes, self._alert = plan, settled, notes, alert
        saved = plan.rules.settings.get("preparation")
        self.saved = inherit(saved if isinstance(saved, dict) else None, plan.options)
        self.options = ReadOptions(**self.saved.options)
        self.reader = BatchReader(self.options, self.saved.fences)
        self.reading = Reading(self.options, self.saved, plan.rules.conditions, self.saved.options)
        self.columns = Columns(self.reading, plan.spared, settled.columns, notes.say_once)
        self._refused = 0

    @property
    def time_columns(self) -> list[str]:
        """The columns that the time is expected in."""
        return [*self.options.time, *(self.saved.time.columns if self.saved.time else ())]

    @property
    def entity(self) -> str | None:
        """The column that is expected to name a long table's entities."""
        return self.options.entity or (self.saved.long.entity if self.saved.long else None)

    @property
    def expected(self) -> set[str]:
        """Names by which a header can be known."""
        events = self.saved.spacing and self.saved.spacing.events
        names = {*self.time_columns, self.entity or "", *(events.what if events else ())}
        return {*self.columns.named, *self.saved.forms, *names} - {""}

    def settle_time(self, batch: Batch) -> bool:
        """Whether it is known how the rows tell the time. A first row or two may not show it."""
        cells, form = batch.cells, self.settled.form
        moved = form and batch.header and not {*form.columns} <= {*cells.columns}
        if self.settled.begun and not moved:
            return True
        try:
            found = self._time_form(cells)
        except WhenThenError as error:
            self._refused += len(cells)
            if not moved and (batch.last or self._refused >= CHANCES):
                raise
            for _ in range(len(cells)):
                self._notes.skip(f"a row. {str(error).rstrip('.')}")
            return False
        self.settled.begun, self.settled.form = True, found or form
        return True

    def _time_form(self, cells: pl.DataFrame) -> TimeForm | None:
        saved, options = self.saved.time, self.options
        fits = saved is not None and not options.time and set(saved.columns) <= set(cells.columns)
        fits &= not options.time_format
        if self.saved.forms and saved is None and not options.time and len(cells) < FEW_ROWS:
            return None
        try:
            found = find_time(cells, options, saved, [], {*self.columns.named, *self.saved.forms})
            if found is None and not fits and self._leads_with_time(cells):
                found = find_time(cells, replace(options, time=(cells.columns[0],)), None, [])
        except WhenThenError:
            if fits:
                return saved
            raise
        needed = self._plan.needs_time or options.entity not in (None, "none") or options.resample
        if found is None and not fits and needed:
            raise WhenThenError(_NO_TIME)
        if fits and saved and (found is None or set(found[0].columns) < set(saved.columns)):
            return saved  # A few rows do not show that a date needs the hour beside it.
        return found and found[0]

    def _leads_with_time(self, cells: pl.DataFrame) -> bool:
        """One row cannot show that a number rises, so its name and place must do."""
        name = cells.columns[0]
        if len(cells) > 1 or self.options.time or name in self.columns.named:
            return False
        return names_time(name) and "time" in name.lower() and shape_of(cells[name]) == "number"

    def check_columns(self, wide: pl.DataFrame, *, complete: bool) -> None:
        """Refuse or report the columns that the rules read and that no row has had.

        `complete` says that these are the first rows, and that no column can be still to come.
        """
        absent = self.columns.named - {*wide.columns, *self.settled.columns.seen}
        if needed := sorted(absent - self.columns.spared):
            if complete:
                headless = "column_2" in wide.columns and " The stream must begin with its header."
                raise WhenThenError(f"{unknown('column', needed[0], wide.columns)}{headless or ''}")
            names = ", ".join(needed)
            self._notes.say_once(f"No row has had {names} yet. Till then it counts as missing.")
        elif absent:
            names = ", ".join(sorted(absent))
            self._notes.say_once(f"The feed has no {names}, so the alarms' outcomes are unknown.")

    def check_header(self, batch: Batch) -> None:
        """Tell of the columns in use that a new header leaves out, or that rows by name have."""
        settled, cells = self.settled, batch.cells
        names = batch.header or cells.columns
        long = self.saved.long
        used = {*self.columns.used(names), self.entity, *(long.values if long else ())}
        gone = []
        if batch.header is not None:
            before = dict.fromkeys([*(settled.header or ()), *cells.columns])
            gone = [name for name in before if name in used and name not in names]
            new = [name for name in names if name not in (settled.header or names)]
            hint = f" New in the header: {', '.join(new)}." if new else ""
            settled.header = batch.header
        else:
            measured = sorted(self.columns.named & self.columns.numeric)
            hint, gone = "", [name for name in measured if self._has_gone(name, cells)]
        if gone:
            self._alert(
                f"The feed no longer has {', '.join(gone)}",
                f"It counts as missing, so rules that read it cannot fire or be judged.{hint}",
            )

    def _has_gone(self, name: str, cells: pl.DataFrame) -> bool:
        """Whether a key that came in every row has just been absent from `FEW_ROWS` in a row."""
        before = self.settled.runs.get(name, 0)
        filled = np.zeros(len(cells), np.bool_)
        if name in cells:
            filled = cells[name].is_not_null().to_numpy() if cells[name].has_nulls() else ~filled
        end = int(np.flatnonzero(filled).max(initial=-1)) + 1
        gap = int(np.flatnonzero(~filled[:end]).max(initial=-1)) + 1
        run = before if not end else end - gap + (0 if gap else max(before, 0))
        if blanks := len(cells) - end:
            run = min(run, 0) - blanks if run < 0 or run >= STEADY_ROWS else 0
        self.settled.runs[name] = run
        return run <= -FEW_ROWS and (end > 0 or before > -FEW_ROWS)
