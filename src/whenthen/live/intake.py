"""What all of a stream's units share: how its rows tell the time, and which columns it has."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace as amend

from whenthen.errors import WhenThenError, unknown
from whenthen.fleet.event_units import plain_unit_column
from whenthen.live.columns import FEW_ROWS, Columns, Learned
from whenthen.live.notes import Notes
from whenthen.live.plan import Plan
from whenthen.live.time_form import TimeChoice
from whenthen.options.reading import ReadOptions
from whenthen.reading.names import EVENT_WORDS, mentions
from whenthen.reading.raw import Raw
from whenthen.reading.times.forms import TimeForm
from whenthen.table.batch import BatchReader
from whenthen.table.event_logs import names_unit
from whenthen.table.layout import Reading
from whenthen.table.preparation import Preparation, given_options
from whenthen.table.slots import as_series

STEADY_ROWS = 5
"""A key that comes in so many rows running is no rare mark, nor a slower sensor's."""


class Arrival(NamedTuple):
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

    time: TimeChoice = msgspec.field(default_factory=TimeChoice)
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
    """Keeps watch over the stream's columns. `alert` is told what people must hear of."""

    def __init__(
        self, plan: Plan, settled: Settled, notes: Notes, alert: Callable[[str, str], None]
    ) -> None:
        self.settled, self._notes, self._alert = settled, notes, alert
        saved = plan.rules.settings.get("preparation")
        self.saved = inherit(saved if isinstance(saved, dict) else None, plan.options)
        self._needs_time, self._mined_by = plan.needs_time, plan.mined_by
        self.options = ReadOptions(**self.saved.options)
        self.reader = BatchReader(self.options, self.saved.fences)
        self.reading = Reading(self.options, self.saved, plan.rules.conditions, self.saved.options)
        self.columns = Columns(self.reading, plan.spared, settled.columns, notes.say_once)

    @property
    def form(self) -> TimeForm | None:
        """How the rows tell the time, if they do."""
        return self.settled.time.form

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

    def unit_column(self, first: Arrival) -> str | None:
        """The column that names units without --by: the rules' own or, as in `check`, the plain
        one of an event log. Too few rows show no such log, so then the columns' names must."""
        names, read = first.cells.columns, self.columns.named
        if self._mined_by or self.saved.forms or self.options.entity is not None:
            return self._mined_by if self._mined_by in names else None
        if len(first.cells) >= FEW_ROWS or first.last:
            return plain_unit_column(Raw(first.cells), self.options)
        units = [name for name in names if names_unit(name) and name not in read]
        of_events = all(name in names and mentions(name, EVENT_WORDS) for name in read)
        return units[0] if of_events and len(units) == 1 else None

    def admitted(self, batch: Arrival, by: str | None) -> pl.DataFrame:
        """The cells that are ready to be timed, a row to a time even if a line holds a day."""
        cells = batch.cells
        if len(cells) and not self.columns.named <= {*cells.columns}:
            cells = as_series(cells, [])
        return self.settled.time.admit(
            cells,
            self.reading,
            by,
            needed=self._needs_time,
            declared=bool(batch.header),
            last=batch.last,
        )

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

    def check_header(self, batch: Arrival, keys: Collection[str]) -> None:
        """Tell of the columns in use, or a long table's `keys`, that the rows no longer have."""
        settled, cells = self.settled, batch.cells
        names = batch.header or cells.columns
        used = {*self.columns.used(names), *keys}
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
