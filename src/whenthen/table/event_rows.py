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
from whenthen.reading.times.stamps import Stamps
from whenthen.rules.durations import SECOND
from whenthen.table.marks import is_code
from whenthen.table.table import Table

OUTSIDE, UNREAD = -1, -2
"""In place of a row: an event before or after all the log's rows, and one with no time."""


def times_in(cells: pl.DataFrame, key: str | None, written: str) -> list[tuple[list[str], Stamps]]:
    """The list's time columns and stamps, beside its unit column `key`, in each likely reading.

    A few dates say little of whether the day or the month comes first, but the way in which the
    log's are `written` does.
    """
    cells, readings = cells.drop(key or []), {}
    failure = WhenThenError("No column holds a time. Give each event's date and time.")
    for order in (None, "dmy", "mdy"):
        try:
            found = find_time(cells, ReadOptions(time_format=order), None, [])
        except WhenThenError as error:
            failure = failure if order else error
            continue
        if found is None or found[0].format == "steps":
            break
        readings[found[0].format] = found[0].columns, found[1]
        if found[0].format not in ("dmy", "mdy"):
            break
    if not readings:
        raise failure
    merits = {
        order: (found.wall.count(), order == written) for order, (_, found) in readings.items()
    }
    return [readings[order] for order in readings if merits[order] == max(merits.values())]


def rows_by_time(
    readings: list[tuple[list[str], Stamps]], own: Integers, table: Table
) -> tuple[list[str], Integers]:
    """The list's time columns, and the rows of its `own` events, in the reading that puts most of
    the list inside the log."""
    if len(readings) > 1:
        one, other = (_rows_at(found, slice(None), table) for _, found in readings)
        lead = (one >= 0).sum() - (other >= 0).sum()
        if not lead and (one[own] != other[own]).any():
            raise WhenThenError(
                "The dates fit the log whether the day or the month comes first. "
                "Write them as 2024-01-31."
            )
        readings = readings[int(lead < 0) :]
    return readings[0][0], _rows_at(readings[0][1], own, table)


def _rows_at(found: Stamps, own: Integers | slice, table: Table) -> Integers:
    """A time with no zone is on the log's clock. So is one with a zone, if the log has none."""
    axis = table.axis
    assert axis.wall is not None
    if found.offsets is not None and axis.offsets is not None:
        return _rows_of(found.wall[own] - found.offsets[own] * SECOND, axis.timeline)
    return _rows_of(found.wall[own], np.maximum.accumulate(axis.wall))


def _rows_of(moments: pl.Series, timeline: Integers) -> Integers:
    values = moments.fill_null(0).to_numpy()
    rows = np.searchsorted(timeline, values)
    rows[(values < timeline[0]) | (rows == len(timeline))] = OUTSIDE
    rows[moments.is_null().to_numpy()] = UNREAD
    return rows


def counts_in(cells: pl.DataFrame, key: str | None) -> list[pl.Series]:
    """The list's columns of numbers that may place its events in a log with no clock."""
    numeric = [s for s in cells if s.name != key and shape_of(s) == "number"]
    if not numeric or any(shape_of(s) == "date" for s in cells):
        raise WhenThenError(
            "The log has no clock, so give each event's row number from 1, or its value of a "
            "rising column such as a cycle count. Or name the log's time column with --time."
        )
    return list(map(to_numbers, [s for s in numeric if not is_code(s)] or numeric))


def rows_by_count(
    numeric: list[pl.Series],
    own: Integers,
    table: Table,
    form: TimeForm | None,
    counts: Integers | None,
) -> tuple[list[str], Integers]:
    """The column that places the events, and the rows of the `own` ones. It gives values of the
    log's rising column of that name; or else of its count of steps, or of its row numbers."""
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
    return [given.name], _rows_of(given[own], timeline)


def _rising(frame: pl.DataFrame, names: Collection[str]) -> list[str]:
    numeric = (s for s in frame if s.name in names and s.dtype == pl.Float64 and not s.has_nulls())
    return [values.name for values in numeric if values.is_sorted()]
