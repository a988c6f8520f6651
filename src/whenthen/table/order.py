"""Putting rows in time order, on true time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.reading.times.forms import TimeForm
from whenthen.reading.times.gaps import usual_gap
from whenthen.reading.times.stamps import Stamps
from whenthen.reading.times.zones import HOUR, elapsed_time, in_zone, summer_starts
from whenthen.rules.durations import DAY, SECOND
from whenthen.table.axis import TimeAxis
from whenthen.wording import quantity

_YEAR = 365 * DAY * SECOND
_STRAY_SPANS = 3  # No log pauses, for a few rows' sake, for so many times its own length.


@dataclass(frozen=True, eq=False)
class Timed:
    """Rows with their local time, their zone's offset if any, and true time `elapsed`.

    `sources` are the rows' places among the cells that were read, once any has moved.
    """

    frame: pl.DataFrame
    wall: Integers
    offsets: Integers | None
    elapsed: Integers
    sources: Integers | None = None

    def take(self, rows: Integers) -> "Timed":
        """Some rows, in the order given."""
        offsets = None if self.offsets is None else self.offsets[rows]
        sources = rows if self.sources is None else self.sources[rows]
        frame = self.frame[rows] if self.frame.width else self.frame
        return Timed(frame, self.wall[rows], offsets, self.elapsed[rows], sources)

    @cached_property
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
    *,
    steady: bool = True,
) -> Timed:
    """The rows that have a time, earliest first. Rows of one time keep their order.

    In a long table, a time comes twice only if it does so for one entity; `entity` names them.
    Only rows that are `steady`, unlike events, show by their times that the clock was changed.
    """
    if found.wall.has_nulls():
        notes.append(f"Left out {quantity(found.wall.null_count(), 'row')} with no readable time.")
    timed = _as_stamped(frame, form, found)
    if zone is None and timed.rises:
        return _through_clock_changes(timed, form, zone, None, notes, steady)
    moves = np.diff(timed.elapsed)
    falls, rises = (moves < 0).sum(), (moves > 0).sum()
    if falls > rises:
        timed = timed.take(np.arange(len(timed.wall))[::-1])
    if min(falls, rises) > 2 + len(timed.wall) // 10:
        timed = _sorted(timed, notes)
    elif falls > rises:
        notes.append("The newest row came first; the order has been reversed.")
    return _sorted(_through_clock_changes(timed, form, zone, entity, notes, steady), notes)


def true_times(
    frame: pl.DataFrame,
    form: TimeForm,
    found: Stamps,
    zone: str | None,
    entity: Callable[[pl.DataFrame], pl.Series] | None = None,
    *,
    steady: bool = True,
) -> Timed:
    """The same rows and times as `in_order` gives, in the order in which they came."""
    return _through_clock_changes(_as_stamped(frame, form, found), form, zone, entity, [], steady)


def _as_stamped(frame: pl.DataFrame, form: TimeForm, found: Stamps) -> Timed:
    """The rows that have a time. A time of day alone is carried over midnight."""
    wall, offsets, sources = found.wall, found.offsets, None
    if wall.has_nulls():
        kept = wall.is_not_null()
        frame, wall, sources = frame.filter(kept), wall.filter(kept), np.flatnonzero(kept)
        offsets = None if offsets is None else offsets.filter(kept)
    east = None if offsets is None else offsets.to_numpy()
    timed = _timed(frame, wall.to_numpy(), east, sources)
    if list(form.parts) != ["clock"] or timed.rises or timed.wall.max() >= 25 * HOUR:
        return timed
    midnights = -np.round(np.diff(timed.elapsed) / (DAY * SECOND)).astype(np.int64)
    days = np.append(0, np.cumsum(midnights))
    return _timed(frame, timed.wall + (days - days.min()) * DAY * SECOND, east, sources)


def _through_clock_changes(
    timed: Timed,
    form: TimeForm,
    zone: str | None,
    entity: Callable[[pl.DataFrame], pl.Series] | None,
    notes: list[str],
    steady: bool,
) -> Timed:
    keys = None if entity is None else entity(timed.frame).hash().to_numpy().view(np.int64)
    if zone is not None and form.format != "steps":
        known = timed.offsets if form.is_local else np.zeros(len(timed.wall), np.int64)
        return _timed(timed.frame, *in_zone(timed.wall, known, zone, keys), timed.sources)
    if timed.offsets is not None or not steady:
        return timed
    wall, rises = timed.wall, timed.rises
    elapsed, changes = (wall, 0) if rises else elapsed_time(wall, keys)
    if changes:
        notes.append(
            f"The clock went back an hour {quantity(changes, 'time')}, as summer time ended. "
            "Both passes are kept."
        )
    elif form.is_local and len(starts := summer_starts(wall if rises else np.sort(wall))):
        elapsed = wall - HOUR * np.searchsorted(starts, wall)
        notes.append("The clock skipped an hour as summer time began. That is no gap.")
    else:
        return timed
    return replace(timed, elapsed=elapsed)


def _sorted(timed: Timed, notes: list[str]) -> Timed:
    if not (timed.elapsed[1:] < timed.elapsed[:-1]).any():
        return timed
    notes.append("The rows were not in time order, and have been sorted.")
    return timed.take(np.argsort(timed.elapsed, kind="stable"))


def without_strays(timed: Timed, notes: list[str]) -> Timed:
    """The rows but for a few at either end, stamped years away by a clock that was not set."""
    elapsed, rows = timed.elapsed, len(timed.elapsed)
    few = max(rows // 100, min(3, rows // 20))
    if not few or elapsed[-1] - elapsed[0] < _YEAR:
        return timed
    far = max(_YEAR, _STRAY_SPANS * int(elapsed[-1 - few] - elapsed[few]))
    early, late = (
        np.flatnonzero(np.diff(end) > far) for end in (elapsed[: few + 1], elapsed[-1 - few :])
    )
    first, last = early.max(initial=-1) + 1, rows - few + late.min(initial=few)
    if last - first == rows:
        return timed
    date = np.datetime64(int(timed.wall[0 if first else -1]), "us").astype("M8[D]")
    notes.append(
        f"Left out {quantity(int(rows - last + first), 'row')} stamped years from the rest, "
        f"such as {date}."
    )
    return timed.take(np.arange(first, last))


def _timed(
    frame: pl.DataFrame, wall: Integers, offsets: Integers | None, sources: Integers | None
) -> Timed:
    elapsed = wall if offsets is None else wall - offsets * SECOND
    return Timed(frame, wall, offsets, elapsed, sources)


def axis_of(timed: Timed, form: TimeForm) -> TimeAxis:
    """The axis of rows that rise strictly."""
    name = " ".join(form.columns)
    if form.format != "steps":
        return TimeAxis.of_times(name, timed.wall, timed.offsets, timed.elapsed)
    steps = np.round(np.diff(timed.elapsed) / (usual_gap(timed.elapsed) or 1)).astype(np.int64)
    return TimeAxis("rows", np.append(0, np.cumsum(steps.clip(1))), 1)
