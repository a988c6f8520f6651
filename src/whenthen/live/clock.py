"""Each arriving row's true time, and whether it comes in order."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from whenthen.arrays import Flags, Integers
from whenthen.reading.formats.delimited import stack
from whenthen.reading.times.forms import TimeForm, read_times
from whenthen.reading.times.zones import HOUR, elapsed_time, in_zone
from whenthen.rules.durations import DAY, SECOND
from whenthen.table.axis import EPOCH
from whenthen.table.order import Timed

LEAP_STEPS = 100
LEAP = 7 * DAY * SECOND
NEVER = np.iinfo(np.int64).min


def joined(first: Timed | None, second: Timed) -> Timed:
    """Some rows after others."""
    if first is None or not len(first.wall):
        return second
    if not len(second.wall):
        return first
    offsets = None if first.offsets is None else np.append(first.offsets, _offsets(second))
    return Timed(
        stack([first.frame, second.frame]).rechunk(),
        np.append(first.wall, second.wall),
        offsets,
        np.append(first.elapsed, second.elapsed),
    )


def _offsets(timed: Timed) -> Integers:
    return (timed.wall - timed.elapsed) // SECOND


class Clock:
    """Reads times by a settled form. `repeats` lets rows share a time, as a long log's do."""

    def __init__(
        self, form: TimeForm, zone: str | None, report: Callable[[str], None], *, repeats: bool
    ) -> None:
        self.form, self._report, self._repeats = form, report, repeats
        self._zone = None if form.format == "steps" else zone
        self._zoned: bool | None = None
        self._walls = np.empty(0, np.int64)  # The latest rows' own times.
        self._offset, self._shift, self._changed = 0, 0, NEVER
        self._latest = NEVER
        self._doubtful: Timed | None = None

    def read(self, cells: pl.DataFrame, step: int | None, *, last: bool) -> Timed:
        """The rows that have a time and are not late. `step` is the usual gap, if it is known."""
        timed = joined(self._doubtful, self._timed(cells))
        timed = self._without_leaps(timed, step, last=last)
        before = np.maximum.accumulate(np.append(self._latest, timed.elapsed))
        late = timed.elapsed < before[:-1] if self._repeats else timed.elapsed <= before[:-1]
        self._latest = int(before[-1])
        for row in np.flatnonzero(late):
            how = "repeats a time" if timed.elapsed[row] == before[row] else "is late"
            self._report(f"the row of {self._shown(timed.wall[row])}, which {how}")
        return timed.take(np.flatnonzero(~late)) if late.any() else timed

    def _timed(self, cells: pl.DataFrame) -> Timed:
        if cells.is_empty():
            return Timed(cells, self._walls[:0], None, self._walls[:0])
        stamps = read_times(cells, self.form)
        known = stamps.wall.is_not_null()
        if self._zone is not None and stamps.offsets is None and not self._in_utc:
            known &= _exists(stamps.wall, self._zone)
        for row in cells.filter(~known)[self.form.columns].iter_rows() if not known.all() else ():
            shown = " ".join(str(cell) for cell in row if cell is not None)
            self._report(f"a row whose time, {shown[:60]!r}, cannot be read")
        frame, wall = cells.filter(known), stamps.wall.filter(known).cast(pl.Int64).to_numpy()
        if not len(wall):
            return Timed(frame, wall, None, wall)
        offsets = None
        if self._zoned is None:
            self._zoned = stamps.offsets is not None
        if self._zoned:
            given = pl.Series([None] * len(cells)) if stamps.offsets is None else stamps.offsets
            offsets = given.filter(known).cast(pl.Int64).fill_null(self._offset).to_numpy()
            self._offset = int(offsets[-1])
        if list(self.form.parts) == ["clock"]:
            moves = np.diff(wall, prepend=self._walls[-1] if len(self._walls) else wall[0])
            wall = (
                wall - np.cumsum(np.round(moves / (DAY * SECOND)).astype(np.int64)) * DAY * SECOND
            )
        earlier = self._walls
        walls = np.append(earlier, wall)
        self._walls = walls[np.abs(walls - wall[-1]) <= 2 * HOUR][-10_000:]
        if self._zone is not None and (offsets is not None or self._in_utc):
            wall, offsets = in_zone(wall, 0 * wall if offsets is None else offsets, self._zone)
        elif self._zone is not None:
            offsets = in_zone(walls, None, self._zone)[1][len(earlier) :]
        if offsets is None:
            return Timed(frame, wall, None, wall + self._shifts(walls)[len(earlier) :])
        return Timed(frame, wall, offsets, wall - offsets * SECOND)

    @property
    def _in_utc(self) -> bool:
        return self.form.format in ("s", "ms", "us", "ns") and len(self.form.parts) == 1

    def _shifts(self, walls: Integers) -> Integers:
        """What a zoneless clock has lost by going back an hour as summer time ended."""
        shifts, moves = np.full(len(walls), self._shift), np.diff(walls)
        hours = walls // HOUR
        for row in np.flatnonzero((moves <= 0) & (hours[1:] == hours[:-1])) + 1:
            rises = moves[max(0, row - 100) : row - 1]
            step = np.median(rises[rises > 0]) if (rises > 0).any() else 0
            whole_hour = 2 * abs(moves[row - 1] + HOUR - step) < max(step, 1)
            # The reader knows in which hours a clock may change.
            if whole_hour and hours[row] > self._changed and elapsed_time(walls[[row, row]])[1]:
                shifts[row:] += HOUR
                self._shift, self._changed = self._shift + HOUR, int(hours[row])
        return shifts

    def _without_leaps(self, timed: Timed, step: int | None, *, last: bool) -> Timed:
        """One time far in the future would make all others late, so the next row must agree."""
        self._doubtful, elapsed = None, timed.elapsed
        if not len(elapsed):
            return timed
        gaps = np.diff(elapsed, prepend=elapsed[0] if self._latest == NEVER else self._latest)
        usual = step or (np.median(gaps[gaps > 0]) if (gaps > 0).any() else 0)
        far = max(LEAP, LEAP_STEPS * usual)
        leaps = (gaps > far) & (gaps > -np.append(0, gaps[:-1]) + far)
        wild: Flags = leaps & np.append(2 * gaps[1:] < -gaps[:-1], False)
        for row in np.flatnonzero(wild):
            self._report(f"the row of {self._shown(timed.wall[row])}, which is far in the future")
        if leaps[-1] and not last:
            self._doubtful, wild[-1] = timed.take(np.array([len(elapsed) - 1])), True
        return timed.take(np.flatnonzero(~wild)) if wild.any() else timed

    def _shown(self, wall: int) -> str:
        if self.form.format == "steps":
            return f"{wall / SECOND:g}"
        return (EPOCH + np.timedelta64(wall, "us").item()).isoformat()


def _exists(wall: pl.Series, zone: str) -> pl.Series:
    """Which local times the zone's clocks did not skip."""
    in_zone(np.zeros(1, np.int64), np.zeros(1, np.int64), zone)  # It refuses an unknown zone.
    naive = wall.cast(pl.Datetime("us"))
    return naive.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").is_not_null()


def retimed(timed: Timed, wall: int, elapsed: int) -> Timed:
    """The same rows, all at one time."""
    rows = len(timed.wall)
    offsets = None if timed.offsets is None else np.full(rows, (wall - elapsed) // SECOND)
    return replace(timed, wall=np.full(rows, wall), offsets=offsets, elapsed=np.full(rows, elapsed))
