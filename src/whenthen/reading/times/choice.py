"""Settling how a table tells the time: which columns, and day or month first."""

import math
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import polars as pl

from whenthen.errors import WhenThenError, unknown
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.values import sample_of
from whenthen.reading.times.columns import find_columns, looks_like_lost_time, shape_of, zone_column
from whenthen.reading.times.forms import EXCEL, UNITS, TimeForm, read_times
from whenthen.reading.times.gaps import usual_gap
from whenthen.reading.times.spellings import ORDERS, orders_of
from whenthen.reading.times.stamps import Stamps
from whenthen.reading.times.unnamed import find_unnamed
from whenthen.wording import quantity

MOST_UNREAD = 0.1
_NO_TIME = "name the time column with --time, or give --time none"


def find_time(
    frame: pl.DataFrame,
    options: ReadOptions,
    earlier: TimeForm | None,
    notes: list[str],
    readings: Collection[str] = (),
) -> tuple[TimeForm, Stamps] | None:
    """The form of the time and each row's stamp, or None if the table tells no time.

    `earlier` is the form of the data that rules were mined from. It is used where it fits.
    `readings` are columns that rules read, so their values alone do not make them the time.
    """
    named = list(options.time)
    if [name.lower() for name in named] == ["none"] and named[0] not in frame:
        return None
    for name in named:
        if name not in frame:
            raise unknown("column", name, frame.columns)
    if earlier and not named and not options.time_format and (same := _as_before(frame, earlier)):
        return same
    taken = (*options.items, *options.group_columns)
    candidates = named or [name for name in frame.columns if name not in taken]
    shapes = {name: shape_of(frame[name]) for name in candidates}
    if earlier and not named and shapes.get(before := earlier.parts.get("date", "")) == "date":
        shapes = {name: kind for name, kind in shapes.items() if kind != "date" or name == before}
    form = find_columns(frame, shapes, named=bool(named))
    if form is None and not named:
        measured = {*readings, *options.subjects, *options.columns}
        form = find_unnamed(
            frame, [n for n in shapes if shapes[n] == "number" and n not in measured]
        )
    if form is None or len(form.parts) < len(named):
        lost = named or [s.name for s in frame if looks_like_lost_time(s)]
        if not lost and options.time_format:
            raise WhenThenError("--time-format needs a time column. Name it with --time.")
        if not lost:
            return None
        if not options.time_format or len(lost) > 2:
            raise _unreadable(frame, lost, 0)
        form = TimeForm(dict(zip(("date", "clock"), lost, strict=False)))
    if options.time_format:
        whole = "date" not in form.parts and len(form.parts) == 1
        form = TimeForm({"date": form.columns[0]} if whole else form.parts, options.time_format)
    if zone := zone_column(frame, form, shapes):
        form = TimeForm(form.parts | {"zone": zone}, form.format)
    if options.time_format or form.format != "ymd" or "date" not in form.parts:
        found = read_times(frame, form)
        if not options.time_format and (how := _how_read(form, found)):
            notes.append(f"{form.columns[0]} is read as {how}. If it is not, set --time-format.")
    else:
        form, found = _settle_order(frame, form, earlier, notes)
    _check_read(frame, form, found)
    return form, found


def _as_before(frame: pl.DataFrame, earlier: TimeForm) -> tuple[TimeForm, Stamps] | None:
    """The earlier reading, if the same columns are here and it still reads them."""
    if not earlier.columns or not all(name in frame for name in earlier.columns):
        return None
    shapes = {name: shape_of(frame[name]) for name in earlier.columns}
    fresh = find_columns(frame, shapes, named=True)
    if "%" not in earlier.format and fresh is not None and fresh.format != "steps":
        if "date" in shapes.values():
            return None
        earlier = fresh
    with suppress(WhenThenError):
        found = read_times(frame, earlier)
        if found.wall.null_count() <= MOST_UNREAD * len(frame) / 10:
            return earlier, found
    return None


def _how_read(form: TimeForm, found: Stamps) -> str | None:
    if form.format in EXCEL:
        return "a spreadsheet's serial dates"
    if form.format in UNITS:
        unix = float(str(found.wall.max() or 0)) > 1e14
        return f"{'Unix time' if unix else 'time since the start'}, in {form.format}"
    if form.format == "steps":
        return "a count of steps, with no unit such as s or min"
    return "a time of day, from 1970-01-01 on" if list(form.parts) == ["clock"] else None


def _settle_order(
    frame: pl.DataFrame, form: TimeForm, earlier: TimeForm | None, notes: list[str]
) -> tuple[TimeForm, Stamps]:
    """The reading of day, month and year that gives the most orderly axis."""
    cells = frame[form.parts["date"]]
    textual = not (cells.dtype.is_temporal() or cells.dtype.is_numeric())
    sample = sample_of(cells, 7) if textual else []
    orders = [order for order in ORDERS if any(order in orders_of(cell) for cell in sample)]
    if len(orders) < 2:
        form = TimeForm(form.parts, orders[0] if orders else "ymd")
        return form, read_times(frame, form)
    # A thin sample rules out most wrong orders; the rest are tried on every row.
    for rows in (frame[form.columns][:: len(frame) // 500 + 1], frame)[len(frame) < 2000 :]:
        readings = {order: read_times(rows, TimeForm(form.parts, order)) for order in orders}
        unread = {order: found.wall.null_count() for order, found in readings.items()}
        orders = [order for order in orders if unread[order] == min(unread.values())]
    plain = len([order for order in orders if order != "ymd"]) == 1 and orders[0] != "ymd"
    if len(orders) > 1:
        measures = {order: _disorder(readings[order]) for order in orders}
        turns, emptiness = min(measures.values())
        if turns > len(frame) / 10:  # Shuffled rows say nothing by their order.
            turns, emptiness = len(frame), min(empty for _, empty in measures.values())
        orders = [
            o for o in orders if measures[o][0] <= turns and measures[o][1] <= 1.5 * emptiness
        ]
    if len(orders) > 1 and earlier is not None:
        before = "".join(sorted("ymd", key=earlier.format.lower().replace("%b", "m").find))
        orders = [before] if before in orders and earlier.format != "ymd" else orders
    if (
        len(orders) > 1
        and "ymd" in orders
        and not ("-" in sample[0] and not any(map(str.isalpha, sample[0][:6])))
    ):
        orders.remove("ymd")  # Hardly anyone puts a short year first, but between hyphens.
    if len(orders) > 1 and any(
        not readings[o].wall.equals(readings[orders[0]].wall) for o in orders
    ):
        ways = " or ".join(f"--time-format {order} ({ORDERS[order]})" for order in orders)
        raise WhenThenError(
            f"Dates in {cells.name!r}, such as {sample[0]!r}, are in good order whether the day or "
            f"the month comes first. Give {ways}, or a format such as '%d/%m/%Y %H:%M'."
        )
    if not plain:
        notes.append(f"Dates such as {sample[0]} are read {ORDERS[orders[0]]}.")
    return TimeForm(form.parts, orders[0]), readings[orders[0]]


def _disorder(found: Stamps) -> tuple[int, float]:
    """How often the rows turn against their direction, and the span over what the rows fill."""
    wall = found.wall.drop_nulls().to_numpy()
    moves, distinct = np.diff(wall), np.unique(wall)
    if len(distinct) < 2:
        return 0, 1.0
    # A wrong order of day and month jumps by days; a clock change or a late row does not.
    turns = min(int((moves * sign > 2 * UNITS["h"]).sum()) for sign in (1, -1))
    return turns, float(np.diff(distinct).mean() / usual_gap(distinct))


def _check_read(frame: pl.DataFrame, form: TimeForm, found: Stamps) -> None:
    if not found.wall.has_nulls():
        return
    failed = found.wall.is_null()
    for name in form.columns:
        failed &= frame[name].is_not_null()
    wordy = frame[form.columns[0]].filter(failed).cast(pl.String).str.contains(r"^\D*$").sum()
    # A footer's words, such as "Total", do not show that the format is wrong.
    wrong = int(failed.sum()) - min(int(wordy), found.wall.count())
    if not found.wall.count() or wrong > max(3, math.ceil(MOST_UNREAD * len(frame))):
        raise _unreadable(frame, form.columns, failed.arg_max() or 0, int(failed.sum()))


def _unreadable(frame: pl.DataFrame, names: list[str], row: int, count: int = 0) -> WhenThenError:
    shown = " ".join(str(frame[name][row]) for name in names)[:60]
    where = f" in {quantity(count, 'row')}" if count else ""
    return WhenThenError(
        f"The time in {', '.join(map(repr, names))} cannot be read{where}, such as {shown!r}. "
        f"Give its form with --time-format (such as '%d/%m/%Y %H:%M'), {_NO_TIME}."
    )
