"""From cells in the file's order to a wide table on a time axis, with one row to a time."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.options.kinds import flag
from whenthen.options.reading import ReadOptions
from whenthen.reading.names import EVENT_WORDS, mentions
from whenthen.reading.times.choice import find_time
from whenthen.reading.times.forms import TimeForm
from whenthen.reading.times.gaps import has_step
from whenthen.reading.times.stamps import Stamps
from whenthen.rules.condition import Condition
from whenthen.rules.durations import SECOND, format_seconds
from whenthen.table.axis import TimeAxis
from whenthen.table.cadence import Known, choose_spacing, find_marks
from whenthen.table.entities import LongForm, find_long
from whenthen.table.event_logs import BARE, EventLog, find_event_log
from whenthen.table.expressions import resolve_names
from whenthen.table.holding import is_uneven
from whenthen.table.marks import is_text
from whenthen.table.order import Timed, axis_of, in_order, without_strays
from whenthen.table.preparation import Preparation
from whenthen.table.slots import as_series
from whenthen.table.spacing import Spacing, on_step, rows_in, with_baskets
from whenthen.table.table import Origins
from whenthen.wording import quantity, some_of


@dataclass(frozen=True, eq=False)
class Reading:
    """What bears on reading some cells: the `options`, those of them that were `inherited` from
    the `earlier` preparation, and the conditions that will be counted."""

    options: ReadOptions
    earlier: Preparation
    needs: Collection[Condition] = ()
    inherited: Collection[str] = ()


@dataclass(frozen=True, eq=False)
class Arranged:
    """Untyped cells without the time's own columns, their axis, and the `record` of both.

    `wall` is each row's time as it was read, even where that is only a count of steps.
    """

    frame: pl.DataFrame
    axis: TimeAxis
    record: Preparation
    notes: list[str]
    wall: Integers | None = None
    origins: Origins | None = None


def lay_out(frame: pl.DataFrame, reading: Reading, *, trace: bool = False) -> Arranged:
    """The cells in time order. With `trace`, also where each of their rows went."""
    options, earlier, notes = reading.options, reading.earlier, list[str]()
    if not options.time and earlier.options.get("time") == ["none"]:
        options = replace(options, time="none")
    used: dict[str, object] = {"time": list(options.time)} if options.time else {}
    if options.time != ("none",) and not earlier.forms.keys() >= {*frame.columns[-2:]}:
        frame = as_series(frame, notes)
    counted = {name for condition in reading.needs for name in condition.columns}
    found = find_time(frame, options, earlier.time, notes, {*counted, *earlier.forms})
    if found is None:
        return _of_rows(frame, reading, Preparation(used), notes, trace=trace)
    form, stamps = found
    cells = pl.DataFrame([series for series in frame if series.name not in form.columns])
    if not cells.width and _are_bare_events(stamps, earlier):
        cells = pl.repeat(BARE, len(frame), eager=True).to_frame(BARE)
    if not cells.width:
        raise WhenThenError("The data has a time and nothing else. Check --time and --separator.")
    timed, long, spacing, ordering = settle(cells, form, stamps, reading)
    laid = on_step(timed, long, spacing, options.missing)
    axis = axis_of(laid, form)
    notes += ordering + _spacing_notes(timed, laid, axis, long, spacing)
    used |= {"resample": spacing.step} if spacing.step else {}
    record = Preparation(used, form, long, spacing=_unless_plain(spacing))
    origins = _origins(stamps, form, timed, rows_in(laid, timed, long, spacing)) if trace else None
    return Arranged(laid.frame, axis, record, notes, laid.wall, origins)


def settle(
    cells: pl.DataFrame, form: TimeForm, stamps: Stamps, reading: Reading
) -> tuple[Timed, LongForm | None, Spacing, list[str]]:
    """The rows in time order, what `on_step` needs to know of them, and notes on their order."""
    zone, notes = reading.options.timezone, list[str]()
    timed = in_order(cells, form, stamps, zone, notes)
    known = _known(cells, reading)
    events = _event_log(timed, form, reading, known)
    if events and form.format == "steps":
        known = replace(known, step=known.step or "1s")  # One count, which is read as a second.
    long = None if events else _long_form(timed, form, reading)
    if (long or events) and stamps.offsets is None:
        notes = []  # Only now can a repeated hour be told from a time that rows share.
        keys = long.keys if long else None
        timed = in_order(cells, form, stamps, zone, notes, keys, steady=not events)
    if form.format != "steps":
        timed = without_strays(timed, notes)
    return timed, long, choose_spacing(timed, long, events, known), notes


def _of_rows(
    frame: pl.DataFrame, reading: Reading, record: Preparation, notes: list[str], *, trace: bool
) -> Arranged:
    options, axis = reading.options, TimeAxis.of_rows(len(frame))
    entity = options.entity not in (None, "none")
    if entity or (options.resample and "resample" not in reading.inherited):
        needy = flag("entity" if entity else "resample")
        raise WhenThenError(f"{needy} needs a time column. Name it with --time.")
    spacing = Spacing(marks=find_marks(frame, axis.ticks, _known(frame, reading)))
    return Arranged(
        with_baskets(frame, spacing, options.missing),
        axis,
        Preparation(record.options, spacing=_unless_plain(spacing)),
        notes + _mark_notes(spacing),
        origins=Origins(None, axis.ticks) if trace else None,
    )


def _are_bare_events(stamps: Stamps, earlier: Preparation) -> bool:
    """Whether times with nothing beside them are events, and not a log that lost its values."""
    times = stamps.wall.drop_nulls().sort().to_numpy()
    return bool(earlier.spacing and earlier.spacing.events) or (
        len(times) > 3 and not has_step(times)
    )


def _unless_plain(spacing: Spacing) -> Spacing | None:
    return None if spacing == Spacing() else spacing


def _known(cells: pl.DataFrame, reading: Reading) -> Known:
    """Columns stay what they were when the rules were mined, so that the rules' counts do."""
    options, earlier = reading.options, reading.earlier
    items = resolve_names(options.items, cells.columns, strict=False)
    items += [c.column for c in reading.needs if c.has and _lists(cells, c.column, c.has)]
    # A column that was wholly blank was saved as numbers. Words in it now may well be marks.
    numeric = {name for c in reading.needs if c.needs_numbers for name in c.columns}
    blank = [s for s in cells if earlier.forms.get(s.name) == "number" and s.name not in numeric]
    return Known(
        step=None if options.resample is None else str(options.resample),
        marks=earlier.spacing.marks if earlier.spacing else {},
        plain=earlier.forms.keys() - {s.name for s in blank if is_text(s)},
        items=items,
    )


def _lists(cells: pl.DataFrame, column: str, item: str) -> bool:
    """Whether an item is found only within longer cells, which must then be lists."""
    if column not in cells or cells[column].dtype != pl.String:
        return False
    text = cells[column].unique().str.strip_chars()
    return item not in text and text.str.contains(item, literal=True).any()


def _event_log(timed: Timed, form: TimeForm, reading: Reading, known: Known) -> EventLog | None:
    options, earlier, names = reading.options, reading.earlier, timed.frame.columns
    if earlier.spacing and (before := earlier.spacing.events) and {*before.what} & {*names}:
        return before
    if options.entity not in (None, "none") or earlier.long or earlier.forms.keys() & {*names}:
        return None
    log = find_event_log(timed, {c.column for c in reading.needs if c.has is None})
    if log is None or (timed.rises and {*known.items} & {*log.what}):
        return None
    # With --resample or with no clock, words that do not call themselves events are a state.
    plainly = known.step is None and form.format != "steps"
    return log if plainly or mentions(log.what[0], EVENT_WORDS) else None


def _long_form(timed: Timed, form: TimeForm, reading: Reading) -> LongForm | None:
    entity, before, names = reading.options.entity, reading.earlier.long, timed.frame.columns
    if entity == "none":
        return None
    if entity is not None:
        entity = resolve_names([entity], [*names, *form.columns])[0]
    elif before is not None and before.entity in names:
        entity = before.entity
    if entity in form.columns:
        raise WhenThenError(f"{entity!r} is the time, so it cannot be --entity too.")
    long = find_long(timed, entity)
    if long and before and long.entity == before.entity and {*before.values} <= {*names}:
        return before
    return long


def _origins(stamps: Stamps, form: TimeForm, timed: Timed, went: Integers) -> Origins:
    rows = np.full(len(stamps.wall), -1)
    rows[slice(None) if timed.sources is None else timed.sources] = went
    if form.format == "steps":
        return Origins(None, rows)
    if stamps.offsets is None:
        return Origins(stamps.wall.cast(pl.Datetime("us")), rows)
    return Origins((stamps.wall - stamps.offsets * SECOND).cast(pl.Datetime("us", "UTC")), rows)


def _spacing_notes(
    timed: Timed, laid: Timed, axis: TimeAxis, long: LongForm | None, spacing: Spacing
) -> list[str]:
    notes = []
    clocked = spacing.step and axis.kind != "rows"
    on_grid = f" on a step of {spacing.step} (set it with --resample)" if clocked else ""
    if (log := spacing.events) is not None:
        notes.append(f"Read as a log of {quantity(len(timed.wall), 'event')}{on_grid}.")
        return notes + _by_note(log.unit if log.unit in timed.frame.columns else None)
    if long is not None:
        each = long.entity if long.within is None else f"{long.within} and {long.entity}"
        notes.append(
            f"Read as a long table, with a column for each {each}{on_grid and ','}{on_grid}."
        )
        if changing := [n for n in laid.frame.columns if n not in spacing.reach | spacing.marks]:
            notes.append(f"Each value is held until the next in {some_of(changing)}.")
        notes += _by_note(long.entity if len(long.values) > 1 else None)
    elif spacing.step is not None:
        notes.append(f"Put on a step of {spacing.step}, with each column's latest value.")
    elif spacing.rounds is None and (repeats := len(timed.wall) - len(laid.wall)):
        notes.append(f"Merged {quantity(repeats, 'repeated row')}.")
    if spacing.rounds is not None:
        every = format_seconds(spacing.rounds.step / SECOND)
        notes.append(f"Devices write in turn; their rows are joined into one every {every}.")
    if not spacing.step and axis.kind == "clock" and not axis.regular and is_uneven(axis.ticks):
        notes.append(
            "The rows come unevenly. If they were written on change, give --resample; "
            "if a column names their sensor, --entity."
        )
    return notes + _mark_notes(spacing)


def _by_note(column: str | None) -> list[str]:
    return [f"To take each {column} as a log of its own, give --by {column}."] if column else []


def _mark_notes(spacing: Spacing) -> list[str]:
    marks = some_of(list(spacing.marks))
    return [f"A blank is read as nothing having happened in {marks}."] if marks else []
