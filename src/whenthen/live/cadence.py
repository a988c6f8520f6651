"""The stream's step and kind of axis, learned from its first rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.rules.durations import DAY, MONTH, SECOND
from whenthen.table.axis import LATEST, TimeAxis
from whenthen.table.order import Timed

SAMPLE_ROWS = 200_000
SIGMAS = 3


class Cadence:
    """`kind` and `step` are those of a `TimeAxis` over the rows so far, up to `SAMPLE_ROWS`.

    An `expected` step, in seconds, stands until the gaps speak against it, so that an outage
    among the first rows misleads nothing. If `fixed`, it always stands.
    """

    def __init__(self, expected: float | None, *, fixed: bool) -> None:
        self._expected, self._fixed = expected, fixed
        self._walls, self._times = np.empty(0, np.int64), np.empty(0, np.int64)
        self._judged = 0
        self.known = expected is not None
        self.model = self._of_seconds(expected or 1)

    def suppose(self, seconds: float) -> None:
        """Go by this step until the second row shows one."""
        self.known, self.model = True, self._of_seconds(seconds)

    @staticmethod
    def _of_seconds(seconds: float) -> TimeAxis:
        none = np.empty(0, np.int64)
        if seconds % MONTH == 0:
            return TimeAxis("months", none, int(seconds // MONTH), wall=none)
        return TimeAxis("clock", none, max(1, round(seconds * SECOND)), wall=none)

    @property
    def gap(self) -> int | None:
        """The usual time between rows in microseconds, if it is known."""
        return round((self.model.step_seconds or 0) * SECOND) if self.known else None

    def learn(self, timed: Timed, *, whole: bool) -> None:
        """Take in more rows. If they end the stream and began it too, nothing is in doubt."""
        if len(self._times) >= SAMPLE_ROWS:
            return
        self._walls = np.append(self._walls, timed.wall)
        self._times = np.append(self._times, timed.elapsed)
        rows = len(self._times)
        if rows < 2 or (64 < rows < 1.1 * self._judged and rows < SAMPLE_ROWS):
            return
        self._judged, self.known = rows, True
        seen = TimeAxis.of_times("", self._walls, None, self._times)
        alike = seen.step_seconds == self._expected
        trusted = self._fixed or not (whole or self._contradicted(seen))
        if self._expected is None or alike or not trusted:
            self.model = seen.take(slice(0))
        else:
            self.model = self._of_seconds(self._expected)

    def _contradicted(self, seen: TimeAxis) -> bool:
        """A sign test: could the expected step be the median of gaps like these?"""
        if self._expected is None or seen.kind != "clock":
            return True
        gaps, expected = np.diff(self._times), round(self._expected * SECOND)
        most = max((gaps < expected).sum(), (gaps > expected).sum())
        # An outage can only lengthen a gap, so a few short ones are proof enough.
        finer = len(gaps) > 2 and 4 * seen.step < 3 * expected
        return bool(finer or 2 * most - len(gaps) > SIGMAS * np.sqrt(len(gaps)))

    def axis(self, timed: Timed, numbers: Integers) -> TimeAxis:
        """The axis of some rows, whose `numbers` count from the stream's first."""
        ticks = {"clock": timed.elapsed, "months": _months(timed.wall)}.get(
            self.model.kind, numbers
        )
        return replace(self.model, ticks=ticks, wall=timed.wall, offsets=timed.offsets)


def _months(wall: Integers) -> Integers:
    return wall.astype("M8[us]").astype("M8[M]").astype(np.int64)


def due(axis: TimeAxis, lag: int) -> TimeAxis:
    """The axis moved on by a lag. Trading days move by weekdays, for holidays are not known."""
    if axis.wall is None:
        return replace(axis, ticks=axis.ticks + lag)
    room = LATEST - int(axis.wall.max(initial=0))
    if lag * (axis.step_seconds or 0) * SECOND * 1.5 > room:
        return replace(axis, wall=np.full(len(axis), LATEST))
    if axis.kind == "clock" or not lag:
        return replace(axis, wall=axis.wall + lag * axis.step)
    if axis.kind == "months":
        times = pl.Series(axis.wall).cast(pl.Datetime("us"))
        later = times.dt.offset_by(f"{lag * axis.step}mo")
        later = later.dt.month_end().zip_with(times == times.dt.month_end(), later)
        return replace(axis, wall=later.to_physical().to_numpy())
    days, clock = np.divmod(axis.wall, DAY * SECOND)
    moved = np.busday_offset(days.astype("M8[D]"), lag, roll="backward").astype(np.int64)
    return replace(axis, wall=moved * DAY * SECOND + clock)
