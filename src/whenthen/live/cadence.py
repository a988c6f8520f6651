"""The stream's step and kind of axis, learned from its first rows."""

from dataclasses import replace
from typing import Literal

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.rules.durations import DAY, MONTH, SECOND
from whenthen.table.axis import LATEST, TimeAxis
from whenthen.table.order import Timed

SAMPLE_ROWS = 1000
"""The median of so many gaps is within a twentieth of their spread."""
JUMP_STEPS = 10
"""A row so far past the one before may have a wrong stamp, so it settles nothing by itself."""
SIGMAS = 3
"""By how many standard errors the gaps must be off to overrule the expected step."""
_NONE = np.empty(0, np.int64)


class Cadence(msgspec.Struct):
    """`kind` and `step` are those of a `TimeAxis` over the rows so far, until there are enough.

    An `expected` step, in seconds, stands until the gaps speak against it, so that an outage
    among the first rows misleads nothing. If `fixed`, it always stands.
    """

    expected: float | None
    fixed: bool
    known: bool
    sample: Integers | None  # (2, rows): local and true times. None once the step is settled.
    kind: Literal["rows", "clock", "trading", "months"] = "clock"
    step: int = SECOND

    @classmethod
    def of(cls, expected: float | None, likely: float | None, *, fixed: bool) -> "Cadence":
        """A `likely` step serves only until the second row shows one."""
        cadence = cls(expected, fixed, bool(expected or likely), np.empty((2, 0), np.int64))
        cadence._go_by(expected or likely or 1)
        return cadence

    @property
    def model(self) -> TimeAxis:
        """An axis of this kind and step, with no rows."""
        return TimeAxis(self.kind, _NONE, self.step, wall=_NONE)

    @property
    def gap(self) -> int | None:
        """The usual time between rows in microseconds, if it is known."""
        return round((self.model.step_seconds or 0) * SECOND) if self.known else None

    def learn(self, timed: Timed, *, whole: bool) -> None:
        """Take in more rows. If they end the stream and began it too, nothing is in doubt."""
        if self.sample is None:
            return
        walls, times = sample = np.hstack([self.sample, [timed.wall, timed.elapsed]])
        self.sample = sample if len(times) < SAMPLE_ROWS else None
        jump = self.known and self.kind == "clock" and times[-1] - times[0] > JUMP_STEPS * self.step
        if len(times) < 2 or (len(times) == 2 and jump and not whole):
            return
        self.known, seen = True, TimeAxis.of_times("", walls, None, times)
        trusted = self.fixed or not (whole or self._contradicted(seen, times))
        if self.expected is None or seen.step_seconds == self.expected or not trusted:
            self.kind, self.step = seen.kind, seen.step
        else:
            self._go_by(self.expected)

    def rewind(self, to: int) -> None:
        """Forget the rows after a time."""
        if self.sample is not None:
            self.sample = self.sample[:, self.sample[1] <= to]

    def _go_by(self, seconds: float) -> None:
        if seconds % MONTH == 0:
            self.kind, self.step = "months", int(seconds // MONTH)
        else:
            self.kind, self.step = "clock", max(1, round(seconds * SECOND))

    def _contradicted(self, seen: TimeAxis, times: Integers) -> bool:
        """A sign test: could the expected step be the median of gaps like these?"""
        if self.expected is None or seen.kind != "clock":
            return True
        gaps, expected = np.diff(times), round(self.expected * SECOND)
        most = max((gaps < expected).sum(), (gaps > expected).sum())
        # An outage can only lengthen a gap, so a few short ones are proof enough.
        finer = len(gaps) > 2 and 4 * seen.step < 3 * expected
        return bool(finer or 2 * most - len(gaps) > SIGMAS * np.sqrt(len(gaps)))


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
