"""Events of many units: which column names the unit, and one step for all."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl
from msgspec.structs import replace as amend

from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.reading.raw import Raw
from whenthen.table.event_lists import read_list
from whenthen.table.event_logs import names_unit
from whenthen.table.load import load
from whenthen.table.preparation import STEPS, Preparation, given_options

GLANCE_ROWS = 2000
"""Rows enough to tell events from readings, at no cost that a large log would notice."""


def plain_unit_column(raw: Raw, options: ReadOptions) -> str | None:
    """A column such as "machine" in an event log, or in both a log and its list of events."""
    frame = raw.frame
    named = [s for s in frame if names_unit(s.name) and not s.dtype.is_nested()]
    several = [s.name for s in named if 1 < s.drop_nulls().n_unique() <= len(frame) / 2]
    if not several or options.entity is not None:
        return None
    if options.events is not None:
        listed = read_list(options.events).columns
        return next((name for name in several if name in listed), None)
    by = max(several, key=lambda name: frame[name].n_unique())  # A site may hold many machines.
    return by if _as_events(raw, frame.head(GLANCE_ROWS), by, options) else None


def event_reading(raw: Raw, by: str, options: ReadOptions) -> dict[str, Any] | None:
    """If the cells are an event log, how to read each unit's: one unit's few may not show it."""
    glanced = _as_events(raw, raw.frame.head(GLANCE_ROWS), by, options)
    record = glanced and _as_events(raw, raw.frame, by, options)
    return record.to_json() if record else None


def is_event_reading(preparation: Mapping[str, Any] | None) -> bool:
    """Whether a record is of an event log, whose step is best chosen on all its units at once."""
    spacing = Preparation.from_json(preparation).spacing
    return spacing is not None and spacing.events is not None


def _as_events(raw: Raw, rows: pl.DataFrame, by: str, options: ReadOptions) -> Preparation | None:
    others = [s for s in rows if s.name != by and not names_unit(s.name)]
    cells = replace(raw, frame=pl.DataFrame([*others, rows[by].alias("unit")]))
    reading = {name: v for name, v in given_options(options).items() if name not in STEPS}
    try:
        record = Preparation.from_json(load(cells, ReadOptions(**reading)).preparation)
    except WhenThenError:
        return None  # It is then no event log, and its units' own readers will say what is wrong.
    if record.spacing is None or record.spacing.events is None:
        return None
    spacing = amend(record.spacing, events=amend(record.spacing.events, unit=None))
    return amend(record, forms={}, codes={}, spacing=spacing)
