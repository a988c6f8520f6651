"""The row of a log at which each listed event falls: the first at or after it."""

from collections.abc import Collection

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.values import to_numbers
from whenthen.reading.formats.labels import is_unnamed
from whenthen.reading.times.choice import find_time
from whenthen.reading.times.columns import shape_of
from whenthen.reading.times.forms import TimeForm
from whenthen.reading.times.spellings import ORDERS
from whenthen.reading.times.stamps import Stamps
from whenthen.rules.durations import SECOND
from whenthen.table.marks import is_code
from whenthen.table.table import Table

OUTSIDE = -1
"""The row of an event that comes before the log's first row, or after its last."""


def rows_by_time(cells: pl.DataFrame, table: Table, form: TimeForm) -> tuple[list[str], pl.Series]:
    """The list's time columns, and each event's row: null if its time cannot be read.

    A few dates say little of whether the day or the month comes first, but the log does.
    """
    readings: dict[str | None, tuple[list[str], pl.Series]] = {}
    failure = WhenThenError("No column holds a time. Give each event's date and time.")
    for order in (None, "dmy", "mdy"):
        try:
            found = find_time(cells, ReadOptions(time_format=order), form, [])
        except WhenThenError as error:
            failure = failure if order else error
            continue
        if found is None or found[0].format == "steps":
            break
        readings[order] = found[0].columns, _rows_at(found[1], table)
        if order is None and found[0].format not in ("dmy", "mdy"):
            break
    if not readings:
        raise failure

    def merit(order: str | None) -> tuple[int, bool, int]:
        rows = readings[order][1]
        as_log = order == form.format and order in ORDERS
        return rows.count(), as_log, int((rows != OUTSIDE).sum())

    best = [readings[order] for order in readings if merit(order) == max(map(merit, readings))]
    if any(not rows.equals(best[0][1]) for _, rows in best):
        raise WhenThenError(
            "The dates fit the log whether the day or the month comes first. "
            "Write them as 2024-01-31."
        )
    return best[0]


def _rows_at(found: Stamps, table: Table) -> pl.Series:
    """A time with no zone is on the log's clock. So is one with a zone, if the log has none."""
    axis, wall = table.axis, found.wall.fill_null(0).to_numpy()
    assert axis.wall is not None
    if found.offsets is not None and axis.offsets is not None:
        instants = wall - found.offsets.fill_null(0).to_numpy() * SECOND
        return _rows_of(instants, axis.timeline, found.wall)
    return _rows_of(wall, np.maximum.accumulate(axis.wall), found.wall)


def _rows_of(moments: Integers, timeline: Integers, read: pl.Series) -> pl.Series:
    rows = np.searchsorted(timeline, moments)
    rows[(moments < timeline[0]) | (rows == len(timeline))] = OUTSIDE
    return pl.Series(rows).set(read.is_null(), None)


def rows_by_count(
    cells: pl.DataFrame, table: Table, form: TimeForm | None, counts: Integers | None
) -> tuple[list[str], pl.Series]:
    """The same for a log with no clock. The list gives values of a column of the log that only
    rises, such as a cycle count; or else of the log's count of steps, or of its row numbers."""
    numeric = [s for s in cells if shape_of(s) == "number" and not is_code(s)] or [
        s for s in cells if shape_of(s) == "number"
    ]
    if not numeric or any(shape_of(s) == "date" for s in cells):
        raise WhenThenError(
            "The log has no clock, so give each event's row number from 1, or its value of a "
            "rising column such as a cycle count. Or name the log's time column with --time."
        )
    rising = _rising(table.frame, [s.name for s in numeric if not is_unnamed(s.name)])
    names = [*rising, *(form.columns if form else ())]
    given = next((s for s in numeric if s.name in names), numeric[0])
    if given.name in rising:
        timeline = table.frame[given.name].to_numpy()
    elif form is None:
        timeline = table.axis.ticks + 1
    elif counts is None:
        raise WhenThenError("The table is already read. Give them to read().")
    else:
        timeline = counts / SECOND
    numbers = to_numbers(given)
    return [given.name], _rows_of(numbers.fill_null(0).to_numpy(), timeline, numbers)


def _rising(frame: pl.DataFrame, names: Collection[str]) -> list[str]:
    numeric = (s for s in frame if s.name in names and s.dtype == pl.Float64 and not s.has_nulls())
    return [values.name for values in numeric if values.is_sorted()]
