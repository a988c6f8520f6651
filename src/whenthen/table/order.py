"""Putting rows in time order, one to a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.reading.times.forms import TimeForm
from whenthen.reading.times.stamps import Stamps
from whenthen.reading.times.zones import HOUR, elapsed_time, in_zone
from whenthen.rules.durations import DAY, SECOND
from whenthen.table.axis import TimeAxis
from whenthen.table.usable import counts_rows
from whenthen.wording import quantity


@dataclass(frozen=True, eq=False)
class Timed:
    """Rows with their local time, their zone's offset if any, and true time `elapsed`."""

    frame: pl.DataFrame
    wall: Integers
    offsets: Integers | None
    elapsed: Integers

    def take(self, rows: Integers) -> "Timed":
        """Some rows, in the order given."""
        offsets = None if self.offsets is None else self.offsets[rows]
        return Timed(self.frame[rows], self.wall[rows], offsets, self.elapsed[rows])

    @property
    def rises(self) -> bool:
        """Whether each row is later than the one before."""
        return bool((self.elapsed[1:] > self.elapsed[:-1]).all())


def in_order(
    frame: pl.DataFrame,
    form: TimeForm,
    found: Stamps,
    zone: str | None,
    notes: list[str],
    entity: Callable[[pl.DataFrame], pl.Series] | None = None,
) -> Timed:
    """The rows that have a time, earliest first. Rows of one time keep their order.

    In a long table, a time comes twice only if it does so for one entity; `entity` names them.
    """
    wall, offsets = found.wall, found.offsets
    if wall.has_nulls():
        kept = wall.is_not_null()
        notes.append(f"Left out {quantity(wall.null_count(), 'row')} with no readable time.")
        frame, wall = frame.filter(kept), wall.filter(kept)
        offsets = None if offsets is None else offsets.filter(kept)
    timed = _timed(frame, wall.to_numpy(), None if offsets is None else offsets.to_numpy())
    if zone is None and timed.rises:
        return timed
    moves = np.diff(timed.elapsed)
    if list(form.parts) == ["clock"] and timed.wall.max() < 25 * HOUR:  # Or it counts the days.
        days = np.append(0, np.cumsum(-np.round(moves / (DAY * SECOND)).astype(np.int64)))
        timed = _timed(frame, timed.wall + (days - days.min()) * DAY * SECOND, timed.offsets)
        moves = np.diff(timed.elapsed)
    falls, rises = (moves < 0).sum(), (moves > 0).sum()
    if falls > rises:
        timed = timed.take(np.arange(len(frame))[::-1])
    if min(falls, rises) > 2 + len(frame) // 10:
        timed = timed.take(np.argsort(timed.elapsed, kind="stable"))
        notes.append("The rows were not in time order, and have been sorted.")
    elif falls > rises:
        notes.append("The newest row came first; the order has been reversed.")
    keys = None
    if entity is not None:
        keys = entity(timed.frame).hash().to_numpy().view(np.int64)
    if zone is not None and form.format != "steps":
        in_utc = form.format in ("s", "ms", "us", "ns") and len(form.parts) == 1
        known = np.zeros(len(frame), np.int64) if in_utc else timed.offsets
        timed = _timed(timed.frame, *in_zone(timed.wall, known, zone, keys))
    elif timed.offsets is None:
        elapsed, changes = elapsed_time(timed.wall, keys)
        if changes:
            timed = Timed(timed.frame, timed.wall, None, elapsed)
            notes.append(
                f"The clock went back an hour {quantity(changes, 'time')}, as summer time ended. "
                "Both passes are kept."
            )
    if (timed.elapsed[1:] < timed.elapsed[:-1]).any():
        timed = timed.take(np.argsort(timed.elapsed, kind="stable"))
        notes.append("The rows were not in time order, and have been sorted.")
    return timed


def _timed(frame: pl.DataFrame, wall: Integers, offsets: Integers | None) -> Timed:
    return Timed(frame, wall, offsets, wall if offsets is None else wall - offsets * SECOND)


def one_per_time(timed: Timed, form: TimeForm, notes: list[str]) -> Timed:
    """Rows of one time merged, if they agree wherever both have a value."""
    if timed.rises:
        return timed
    elapsed = timed.elapsed
    fresh = np.append(True, elapsed[1:] > elapsed[:-1])
    firsts, group = np.flatnonzero(fresh), np.cumsum(fresh) - 1
    merged = []
    for series in timed.frame:
        present = np.flatnonzero(series.is_not_null().to_numpy())
        source = firsts.copy()
        source[group[present[::-1]]] = present[::-1]
        merged.append(series[source])
        differs = merged[-1][group].ne_missing(series) & series.is_not_null()
        if differs.any() and not counts_rows(series):
            row = differs.arg_max() or 0
            when = str(np.datetime64(int(timed.wall[row]), "us").item())
            if form.format == "steps":
                when = f"{timed.wall[row] / SECOND:g}"
            raise WhenThenError(
                f"Times repeat in {quantity(len(elapsed) - len(firsts), 'row')}, with different "
                f"values: see {series.name!r} at {when}. If a column names the sensor or unit, "
                "give --entity COLUMN (or --by COLUMN). If a clock changed, give --timezone. To "
                "keep the last value in each step, give --resample. To take the rows as they "
                "come, give --time none."
            )
    notes.append(f"Merged {quantity(len(elapsed) - len(firsts), 'repeated row')}.")
    kept = timed.take(firsts)
    return Timed(pl.DataFrame(merged), kept.wall, kept.offsets, kept.elapsed)


def axis_of(timed: Timed, form: TimeForm) -> TimeAxis:
    """The axis of rows that rise strictly."""
    name = " ".join(form.columns)
    if form.format != "steps":
        return TimeAxis.of_times(name, timed.wall, timed.offsets, timed.elapsed)
    gaps = np.diff(timed.elapsed)
    step = np.sort(gaps)[(len(gaps) - 1) // 2] if len(gaps) else 1
    steps = np.maximum(1, np.round(gaps / step).astype(np.int64))
    return TimeAxis("rows", np.append(0, np.cumsum(steps)), 1)
