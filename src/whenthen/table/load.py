"""From a file or frame to a prepared table."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from msgspec.structs import replace as amend

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.options.kinds import flag
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.kinds import Hints, type_columns
from whenthen.reading.raw import Raw, read_raw
from whenthen.rules.condition import Condition, format_number, printable
from whenthen.table.axis import TimeAxis
from whenthen.table.event_lists import events_note, read_list, with_events
from whenthen.table.expressions import resolve_names
from whenthen.table.extremes import find_codes, named_codes, without
from whenthen.table.layout import Reading, lay_out
from whenthen.table.marks import unmarked_as_zero
from whenthen.table.membership import Membership
from whenthen.table.preparation import STEPS, Preparation, given_options
from whenthen.table.spacing import Spacing
from whenthen.table.steps import left_out_notes, prepare
from whenthen.table.table import Origins, Table
from whenthen.wording import quantity

Data: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Table | Raw | Any
"""A path ("-" is standard input), several paths of one log, a pandas or Polars frame, an Arrow
table, or what `read_raw` or `load` returned."""


@np.errstate(over="ignore", invalid="ignore")  # Cells near 1e308 overflow the statistics.
def load(
    data: Data,
    options: ReadOptions,
    *,
    saved: Mapping[str, Any] | None = None,
    needs: Collection[Condition] = (),
    unit: Membership | None = None,
    trace: bool = False,
) -> Table:
    """Read data, put it on a time axis, type its columns and prepare it.

    `saved` is an earlier table's `preparation`, to be repeated here wherever `options` are silent.
    `needs` are the conditions that will be counted; they settle their columns' kinds.
    `unit` places the data in a fleet. With `trace`, the table gets its `origins`.

    >>> cells = pl.DataFrame({"when": ["31/01/2024", "01/02/2024"], "flow": ["1,5", "NA"]})
    >>> table = load(cells, ReadOptions())
    >>> table.axis.step_seconds, table.frame["flow"].to_list()
    (86400, [1.5, None])
    """
    earlier = Preparation.from_json(saved or (unit.preparation if unit else None))
    given = given_options(options)
    inherited = {name: v for name, v in earlier.inherited().items() if name not in given}
    wanted = inherited | given
    if "compute" in given and isinstance(before := earlier.options.get("compute"), dict):
        wanted["compute"] = before | given["compute"]  # The rules may read the saved ones.
    if inherited or wanted != given:
        options = replace(options, **wanted)
    reading = Reading(options, earlier, needs, inherited)
    if isinstance(data, Table):
        table, record = _with_list(
            data, Preparation.from_json(data.preparation), reading, None, unit
        )
        if trace:
            table = replace(table, origins=_own_rows(table.axis))
        fresh = _still_to_do(record, wanted, given)
        if not fresh:
            return table if table is data else replace(table, preparation=record.to_json())
        done: dict[str, Any] = {name: None for name in STEPS if name not in fresh}
        options = replace(options, **done)
        wanted = record.options | {name: wanted[name] for name in fresh}
        if "compute" in fresh:
            wanted["compute"] = record.options.get("compute", {}) | wanted["compute"]
        if "exclude" in fresh:
            wanted["exclude"] = [*record.options.get("exclude", ()), *wanted["exclude"]]
    else:
        raw = read_raw(data, options, usual=earlier.guessed | earlier.options)
        table, record = _read(raw, reading, unit, trace=trace)
        wanted |= record.options
    for name in given.get("compute", ()):
        if name in table.frame and name not in record.options.get("compute", ()):
            raise WhenThenError(f"There is a column {name!r} already. Give --compute a new name.")
    kept_fences = earlier.fences if earlier.options.get("outliers") else None
    table, fences = prepare(table, options, kept_fences, inherited, _event_columns(table, record))
    if table.unit is None:  # A fleet decides over all its units what is left out.
        notes = map(printable, (*table.notes, *left_out_notes(table.ignored)))
        table = replace(table, notes=tuple(dict.fromkeys(notes)))
    record = amend(record, options=wanted, fences=record.fences | dict(fences))
    return replace(table, preparation=record.to_json())


def _event_columns(table: Table, record: Preparation) -> list[str]:
    """Where a single event counts: in a list, an event log, or the marks of one unit of many."""
    spacing = record.spacing or Spacing()
    if spacing.events is not None:
        return table.frame.columns
    return [
        *(record.listed.columns if record.listed else ()),
        *(spacing.marks if table.unit else ()),
    ]


def _own_rows(axis: TimeAxis) -> Origins:
    times = None if axis.wall is None else pl.Series(axis.wall).cast(pl.Datetime("us"))
    return Origins(times, np.arange(len(axis)))


def _still_to_do(record: Preparation, wanted: dict[str, Any], given: Collection[str]) -> list[str]:
    """The steps that a table which is already read has not been through."""
    fresh = [name for name, value in wanted.items() if record.options.get(name) != value]
    for name in fresh:
        if name in given and name not in STEPS:
            raise WhenThenError(
                f"{flag(name)} has no effect on a table that is already read. Give it to read()."
            )
    return [name for name in fresh if name in STEPS]


def _read(
    raw: Raw, reading: Reading, unit: Membership | None, *, trace: bool
) -> tuple[Table, Preparation]:
    layout = lay_out(raw.frame, reading, trace=trace)
    notes = [*raw.notes, *layout.notes]
    columns, forms = type_columns(layout.frame, _hints(layout.frame, raw, reading), notes)
    columns, codes = _without_codes(columns, reading, notes)
    if spacing := layout.record.spacing:
        columns = [unmarked_as_zero(s) if s.name in spacing.marks else s for s in columns]
    table = Table(
        pl.DataFrame(columns),
        layout.axis,
        notes=tuple(notes),
        source=raw.source,
        sources=raw.sources,
        unit=unit.name if unit else None,
        origins=layout.origins,
    )
    record = amend(layout.record, forms=forms, codes=codes, guessed=dict(raw.guessed))
    return _with_list(table, record, reading, layout.wall, unit)


def _hints(frame: pl.DataFrame, raw: Raw, reading: Reading) -> Hints:
    options, earlier, needs = reading.options, reading.earlier, reading.needs
    strict = "items" not in reading.inherited
    items = resolve_names(options.items, {*frame.columns, *raw.frame.columns}, strict=strict)
    items += [name for name, form in earlier.forms.items() if form.endswith("items")]
    return Hints(
        decimal=options.decimal,
        usual_decimal=raw.decimal,
        missing=options.missing,
        items={*items, *(c.column for c in needs if c.has is not None)},
        numeric={name for c in needs if c.needs_numbers for name in c.columns},
        earlier=earlier.forms,
    )


def _without_codes(
    columns: list[pl.Series], reading: Reading, notes: list[str]
) -> tuple[list[pl.Series], dict[str, list[float]]]:
    """The columns without the numbers that mean missing, and those that were guessed to."""
    missing, cleaned, codes = reading.options.missing, [], {}
    for series in columns:
        found = []
        if series.dtype == pl.Float64 and missing:
            found = named_codes(missing)
        elif series.dtype == pl.Float64:
            known = reading.earlier.codes.get(series.name, [])
            if found := known + find_codes(without(series, known)):
                codes[series.name] = found
        cleaned.append(without(series, found))
    if lost := [s.name for s in columns if s.name in codes and s.count()]:
        shown = ", ".join(map(format_number, sorted({code for n in lost for code in codes[n]})))
        where = ", ".join(lost) if len(lost) <= 4 else quantity(len(lost), "column")
        notes.append(f"Read {shown} as missing in {where}. To say otherwise, set --missing.")
    return cleaned, codes


def _with_list(
    table: Table,
    record: Preparation,
    reading: Reading,
    counts: Integers | None,
    unit: Membership | None,
) -> tuple[Table, Preparation]:
    """The table with `--events` beside it. Rules never name the list, so it is given each time."""
    if reading.options.events is None:
        before = reading.earlier.listed.columns if reading.earlier.listed else []
        for condition in reading.needs:
            if condition.column in before and condition.column not in table.frame:
                raise WhenThenError(
                    f"The rules read {condition.column!r} from a list of events. "
                    "Give the list for this data with --events FILE."
                )
        return table, record
    events = read_list(reading.options.events)
    if record.listed is not None:
        if record.listed.digest != events.digest:
            raise WhenThenError("The table was read with other --events. Give these to read().")
        return table, record
    table, listed = with_events(table, events, record.time, counts, unit)
    record = amend(record, listed=listed)
    if unit is None:
        table = replace(table, notes=(*table.notes, str(events_note([record.to_json()]))))
    return table, record
