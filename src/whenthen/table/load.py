"""From a file or frame to a prepared table."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from msgspec.structs import replace as amend

from whenthen.errors import WhenThenError
from whenthen.options.kinds import flag
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.kinds import Hints, type_columns
from whenthen.reading.raw import Raw, read_raw
from whenthen.reading.times.choice import find_time
from whenthen.rules.condition import Condition, format_number
from whenthen.table.axis import TimeAxis
from whenthen.table.entities import find_long
from whenthen.table.expressions import resolve_names
from whenthen.table.extremes import find_codes, named_codes, without
from whenthen.table.holding import is_uneven, resample, widen
from whenthen.table.membership import Membership
from whenthen.table.order import axis_of, in_order, one_per_time
from whenthen.table.preparation import STEPS, Preparation, given_options
from whenthen.table.steps import prepare
from whenthen.table.table import Table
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
) -> Table:
    """Read data, put it on a time axis, type its columns and prepare it.

    `saved` is an earlier table's `preparation`, to be repeated here wherever `options` are silent.
    `needs` are the conditions that will be counted; they settle their columns' kinds.

    >>> cells = pl.DataFrame({"when": ["31/01/2024", "01/02/2024"], "flow": ["1,5", "NA"]})
    >>> table = load(cells, ReadOptions())
    >>> table.axis.step_seconds, table.frame["flow"].to_list()
    (86400, [1.5, None])
    """
    earlier = Preparation.from_json(saved)
    given = given_options(options)
    inherited = {name: v for name, v in earlier.inherited().items() if name not in given}
    if {"start", "end"} & given.keys():
        inherited = {name: v for name, v in inherited.items() if name not in ("start", "end")}
    wanted = inherited | given
    if "compute" in given and isinstance(before := earlier.options.get("compute"), dict):
        wanted["compute"] = before | given["compute"]  # The rules may read the saved ones.
    if inherited or wanted != given:
        options = replace(options, **wanted)
    if isinstance(data, Table):
        table, record = data, Preparation.from_json(data.preparation)
        fresh = _still_to_do(record, wanted, given)
        if not fresh:
            return table
        done: dict[str, Any] = {name: None for name in STEPS if name not in fresh}
        options = replace(options, **done)
        wanted = record.options | {name: wanted[name] for name in fresh}
        if "compute" in fresh:
            wanted["compute"] = record.options.get("compute", {}) | wanted["compute"]
        if "exclude" in fresh:
            wanted["exclude"] = [*record.options.get("exclude", ()), *wanted["exclude"]]
    else:
        table, record = _read(_raw(data, options, earlier), options, earlier, needs, inherited)
        wanted |= record.options
    for name in given.get("compute", ()):
        if name in table.frame and name not in record.options.get("compute", ()):
            raise WhenThenError(f"There is a column {name!r} already. Give --compute a new name.")
    kept_fences = earlier.fences if earlier.options.get("outliers") else None
    table, fences = prepare(table, options, kept_fences, inherited)
    record = amend(record, options=wanted, fences=record.fences | dict(fences))
    return replace(table, preparation=record.to_json())


def _still_to_do(record: Preparation, wanted: dict[str, Any], given: Collection[str]) -> list[str]:
    """The steps that a table which is already read has not been through."""
    fresh = [name for name, value in wanted.items() if record.options.get(name) != value]
    for name in fresh:
        if name in given and name not in STEPS:
            raise WhenThenError(
                f"{flag(name)} has no effect on a table that is already read. Give it to read()."
            )
    return [name for name in fresh if name in STEPS]


def _raw(data: Data, options: ReadOptions, earlier: Preparation) -> Raw:
    """The cells. Where a sheet or a code page had to be guessed, the rules' own is tried."""
    raw = read_raw(data, options)
    hints = {name: earlier.options[name] for name in raw.guessed if name in earlier.options}
    if hints and raw is not data and raw.source != "-":
        with suppress(WhenThenError):
            return read_raw(data, replace(options, **hints))
    return raw


def _read(
    raw: Raw,
    options: ReadOptions,
    earlier: Preparation,
    needs: Collection[Condition],
    inherited: Collection[str],
) -> tuple[Table, Preparation]:
    notes = list(raw.notes)
    frame, axis, record = _on_axis(raw.frame, options, earlier, inherited, notes)
    items = resolve_names(options.items, frame.columns, strict="items" not in inherited)
    items += [name for name, form in earlier.forms.items() if form.endswith("items")]
    hints = Hints(
        decimal=options.decimal,
        usual_decimal=raw.decimal,
        missing=options.missing,
        items={*items, *(c.column for c in needs if c.has is not None)},
        numeric={c.column for c in needs if _needs_numbers(c)},
        earlier=earlier.forms,
    )
    columns, forms = type_columns(frame, hints, notes)
    codes = {}
    for at, series in enumerate(columns):
        if series.dtype == pl.Float64:
            if options.missing:
                columns[at] = without(series, named_codes(options.missing))
                continue
            known = earlier.codes.get(series.name, [])
            if found := known + find_codes(without(series, known)):
                codes[series.name], columns[at] = found, without(series, found)
    if lost := {n: c for n, c in codes.items() if n in frame and frame[n].count()}:
        shown = ", ".join(map(format_number, sorted({code for c in lost.values() for code in c})))
        where = ", ".join(lost) if len(lost) <= 4 else quantity(len(lost), "column")
        notes.append(f"Read {shown} as missing in {where}. To say otherwise, set --missing.")
    table = Table(pl.DataFrame(columns), axis, notes=tuple(notes), source=raw.source)
    return table, amend(record, forms=forms, codes=codes)


def _needs_numbers(condition: Condition) -> bool:
    if condition.signal is None or condition.is_onset:
        return condition.is_range
    return " over " in condition.signal


def _on_axis(
    frame: pl.DataFrame,
    options: ReadOptions,
    earlier: Preparation,
    inherited: Collection[str],
    notes: list[str],
) -> tuple[pl.DataFrame, TimeAxis, Preparation]:
    """The cells in time order, one row to a time, without the time's own columns."""
    entity = (
        resolve_names([options.entity], frame.columns)[0]
        if options.entity and options.entity != "none"
        else None
    )
    if not options.time and earlier.options.get("time") == ["none"]:
        options = replace(options, time="none")
    record = Preparation({"time": list(options.time)} if options.time else {})
    found = find_time(frame, options, earlier.time, notes)
    if found is None:
        if entity or (options.resample and "resample" not in inherited):
            needy = flag("entity" if entity else "resample")
            raise WhenThenError(f"{needy} needs a time column. Name it with --time.")
        return frame, TimeAxis.of_rows(len(frame)), record
    form, stamps = found
    cells = pl.DataFrame([series for series in frame if series.name not in form.columns])
    if not cells.width:
        raise WhenThenError("The data has a time and nothing else. Check --time and --separator.")
    noted = len(notes)
    timed = in_order(cells, form, stamps, options.timezone, notes)
    if entity is None and earlier.long is not None and earlier.long.entity in cells:
        entity = earlier.long.entity
    if entity in form.columns:
        raise WhenThenError(f"{entity!r} is the time, so it cannot be --entity too.")
    step = None if options.resample is None else str(options.resample)
    long = None if options.entity == "none" else find_long(timed, entity)
    if long and earlier.long and {earlier.long.entity, *earlier.long.values} <= {*cells.columns}:
        long = earlier.long if long.entity == earlier.long.entity else long
    if long is not None:
        if stamps.offsets is None:  # Only now can a repeated hour be told from a shared time.
            del notes[noted:]
            timed = in_order(cells, form, stamps, options.timezone, notes, long.keys)
        timed, step = widen(timed, long, step, notes)
    elif step is not None:
        timed = resample(timed, step)
        notes.append(f"Put on a step of {step}, with each column's latest value.")
    else:
        timed = one_per_time(timed, form, notes)
    axis = axis_of(timed, form)
    if step is None and axis.kind == "clock" and not axis.regular and is_uneven(axis.ticks):
        notes.append(
            "The rows come unevenly. If they were written on change, give --resample; "
            "if a column names their sensor, --entity."
        )
    used = record.options | ({"resample": step} if step else {})
    return timed.frame, axis, Preparation(used, form, long)
