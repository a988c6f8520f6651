"""Putting rows one to a time, in a way that is already decided.

Nothing here judges the data, so a part of a log gives the rows that the whole log gives there.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.reading.cells.values import to_labels
from whenthen.reading.formats.labels import distinct
from whenthen.reading.limits import check_shape
from whenthen.rules.durations import DAY, SECOND
from whenthen.table.entities import LongForm, rows_of
from whenthen.table.event_logs import EventLog
from whenthen.table.fillers import without_fillers
from whenthen.table.grid import grid_over, step_length, stretches
from whenthen.table.holding import Channel, held, present
from whenthen.table.marks import as_baskets, gathered
from whenthen.table.order import Timed
from whenthen.table.rounds import Rounds
from whenthen.table.usable import counts_rows
from whenthen.wording import quantity

Mark = Literal["item", "items", "number"]
"""What a cell of marks holds: one item, a list of them, or a number whose absence is 0."""


class Spacing(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a log's rows are put one to a time. Lengths of time are in microseconds.

    With a `step` they are laid on a grid, but for outages: gaps longer than `silence`. A column's
    value is then held for its `reach`, or until its next if it has none. `marks` are not held, but
    go to the first row at or after them. `labels` are columns that merging makes meaningless.
    `fillers` are what devices write in the cells that are not theirs, in place of a blank.
    """

    step: str | None = None
    silence: int | None = None
    reach: dict[str, int] = {}
    marks: dict[str, Mark] = {}
    rounds: Rounds | None = None
    labels: list[str] = []
    events: EventLog | None = None
    fillers: list[str] = []


def on_step(
    timed: Timed,
    long: LongForm | None,
    spacing: Spacing,
    missing: Collection[str] = (),
    *,
    strict: bool = True,
) -> Timed:
    """Rows in time order as a wide table with one row to a time. Its cells are still untyped, but
    for marks in text, which become baskets. `missing` are the words that are no mark.

    Rows of one time that disagree are an error if `strict`; otherwise the first value counts.
    """
    if spacing.events is not None:
        return _events_on_grid(timed, spacing.events, spacing, missing)
    timed = _in_rounds(timed, long, spacing)
    if spacing.labels:
        timed = replace(timed, frame=timed.frame.drop(spacing.labels, strict=False))
    if long is None and spacing.step is None:
        timed = replace(timed, frame=with_baskets(timed.frame, spacing, missing))
        return _one_per_time(timed, spacing.marks, strict=strict and spacing.rounds is None)
    channels = channels_of(timed, long)
    if spacing.step is None:
        return _laid(channels, _distinct_times(timed), 0, spacing, missing)
    length = step_length(spacing.step, timed.elapsed)
    tail = max(length, min(spacing.reach.values(), default=0))
    firsts, lasts = stretches(timed.elapsed, spacing.silence and max(spacing.silence, tail))
    lasts[:-1] += tail - 1
    lasts[-1] = max(lasts[-1], firsts[0] + length - 1)  # The shortest log still gets a row.
    grid = grid_over(timed, length, firsts, lasts, len(channels))
    laid = _laid(channels, grid, length, spacing, missing)
    readings = [s.is_not_null() for s in laid.frame if s.name not in spacing.marks]
    filled = np.logical_or.reduce(readings) if readings and spacing.reach else np.True_
    for name in spacing.marks.keys() & laid.frame.columns:
        marks = laid.frame[name]
        filled = filled | np.asarray(
            marks.list.len() > 0 if marks.dtype.is_nested() else marks.is_not_null()
        )
    return laid if filled.all() or not filled.any() else laid.take(np.flatnonzero(filled))


def rows_in(laid: Timed, timed: Timed, long: LongForm | None, spacing: Spacing) -> Integers:
    """For each row that `on_step` was given, its row among those `laid`, or -1.

    On a grid that is the latest row that holds nothing later, or the row that holds an event.
    """
    timed = _in_rounds(timed, long, spacing)
    if spacing.step is None or spacing.events is not None:
        return np.searchsorted(laid.elapsed, timed.elapsed).clip(max=len(laid.wall) - 1)
    rows = np.searchsorted(laid.elapsed, timed.elapsed, side="right") - 1
    recent = 2 * (timed.elapsed - laid.elapsed[rows]) < 3 * step_length(spacing.step, timed.elapsed)
    return np.where(recent, rows, -1)


def with_baskets(frame: pl.DataFrame, spacing: Spacing, missing: Collection[str]) -> pl.DataFrame:
    """The cells, with marks in text as baskets."""
    if not spacing.marks:
        return frame
    return pl.DataFrame([_marked(cells, spacing.marks.get(cells.name), missing) for cells in frame])


def channels_of(timed: Timed, long: LongForm | None) -> list[Channel]:
    """The readings of each column that the wide table is to have."""
    if long is None:
        return present(timed.frame, timed.elapsed)
    entities = rows_of(long.keys(timed.frame))
    check_shape(0, len(entities) * len(long.values), "Check that --entity names the right column.")
    if not entities:
        raise WhenThenError(f"The column {long.entity!r} is empty. Check --entity.")
    parts = [(key, rows, value) for key, rows in entities.items() for value in long.values]
    names = distinct(long.column(key, value) for key, _, value in parts)
    return [
        Channel(timed.frame[value][rows].alias(name), timed.elapsed[rows])
        for name, (_, rows, value) in zip(names, parts, strict=True)
    ]


def _in_rounds(timed: Timed, long: LongForm | None, spacing: Spacing) -> Timed:
    """The rows with blanks for fillers, and each at the time of its round if they take turns."""
    timed = without_fillers(timed, spacing.fillers)
    if (rounds := spacing.rounds) is None:
        return timed
    beats = (c.times for c in channels_of(timed, long) if c.values.name == rounds.leader)
    return rounds.aligned(timed, next(beats, timed.elapsed[:0]))


def _marked(cells: pl.Series, mark: Mark | None, missing: Collection[str]) -> pl.Series:
    return as_baskets(cells, missing, split=mark == "items") if mark in ("item", "items") else cells


def _distinct_times(timed: Timed) -> Timed:
    return timed.take(np.flatnonzero(np.append(True, np.diff(timed.elapsed) > 0)))


def _laid(
    channels: list[Channel], grid: Timed, length: int, spacing: Spacing, missing: Collection[str]
) -> Timed:
    check_shape(len(grid.wall), len(channels), "Give a longer --resample.")
    columns = [
        _placed(channel, spacing.marks[name], grid.elapsed, missing)
        if (name := channel.values.name) in spacing.marks
        else held(channel, grid.elapsed, spacing.reach.get(name), length)
        for channel in channels
    ]
    return Timed(pl.DataFrame(columns), grid.wall, grid.offsets, grid.elapsed)


def _placed(channel: Channel, mark: Mark, grid: Integers, missing: Collection[str]) -> pl.Series:
    """Marks, each on the first row at or after it. Of several numbers, the last is kept."""
    rows = np.searchsorted(grid, channel.times)
    values, rows = channel.values.filter(rows < len(grid)), rows[rows < len(grid)]
    if mark != "number":
        return gathered(_marked(values, mark, missing), rows, len(grid))
    return held(Channel(values, rows), np.arange(len(grid)), 0, 0)


def _events_on_grid(
    timed: Timed, log: EventLog, spacing: Spacing, missing: Collection[str]
) -> Timed:
    """A row for every step from the first event to the last: a quiet time is no outage."""
    units: dict[str, Integers] = {"": np.arange(len(timed.wall))}
    frame = timed.frame
    if log.unit is not None and log.unit in frame:
        units, frame = (
            rows_of(to_labels(frame[log.unit], [""]).fill_null("")),
            frame.drop(log.unit),
        )
    length = step_length(str(spacing.step), timed.elapsed)
    first, last = timed.elapsed[:1], timed.elapsed[-1:] + length - 1
    grid = grid_over(timed, length, first, last, len(units) * frame.width)
    columns = [
        _placed(channel, spacing.marks.get(name, "number"), grid.elapsed, missing).alias(
            log.column(unit, name) if unit else name
        )
        for unit, own in units.items()
        for channel in present(frame[own], timed.elapsed[own])
        if (name := channel.values.name)
    ]
    return Timed(pl.DataFrame(columns), grid.wall, grid.offsets, grid.elapsed)


def _one_per_time(timed: Timed, marks: Collection[str], *, strict: bool) -> Timed:
    """Rows of one time merged: their marks together, and of other values the first."""
    if timed.rises:
        return timed
    elapsed = timed.elapsed
    fresh = np.append(True, elapsed[1:] > elapsed[:-1])
    firsts, group = np.flatnonzero(fresh), np.cumsum(fresh) - 1
    merged = []
    for series in timed.frame:
        if series.name in marks and series.dtype.is_nested():
            merged.append(gathered(series, group, len(firsts)))
            continue
        filled = np.flatnonzero(series.is_not_null().to_numpy())
        source = firsts.copy()
        source[group[filled[::-1]]] = filled[::-1]
        merged.append(series[source])
        differs = merged[-1][group].ne_missing(series) & series.is_not_null()
        if strict and differs.any() and not counts_rows(series):
            raise _clash(timed, series.name, differs.arg_max() or 0, len(elapsed) - len(firsts))
    return replace(timed.take(firsts), frame=pl.DataFrame(merged))


def _clash(timed: Timed, column: str, row: int, repeats: int) -> WhenThenError:
    when = str(np.datetime64(int(timed.wall[row]), "us").item())
    if abs(timed.wall[0]) < DAY * SECOND:  # Such times count from the start.
        when = f"{timed.wall[row] / SECOND:g} from the start"
    return WhenThenError(
        f"Times repeat in {quantity(repeats, 'row')}, with different values: see {column!r} at "
        f"{when}. If a column names the sensor or unit, give --entity COLUMN (or --by COLUMN). If "
        "a clock changed, give --timezone. To keep the last value in each step, give --resample. "
        "To take the rows as they come, give --time none."
    )
