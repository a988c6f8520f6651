"""The time axis: its step, each row's partner, and the rows of a period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from whenthen.arrays import Flags, Floats, Integers
from whenthen.errors import WhenThenError
from whenthen.reading.times.gaps import usual_gap
from whenthen.rules.durations import DAY, MONTH, SECOND, Duration, parse_lags
from whenthen.rules.layout import blank
from whenthen.rules.rule import Moment

TICK = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1)
EARLIEST, LATEST = (
    (end - EPOCH) // timedelta(microseconds=1) for end in (datetime.min, datetime.max)
)


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """When each row was taken.

    `ticks` rise strictly and measure lags; `step` is in their unit. They are microseconds for
    the kind "clock", month numbers for "months", and count from 0 for "trading" days and for
    "rows" (no time column). `wall` is the local clock in microseconds since 1970, which may
    repeat at a clock change. `offsets` are seconds east of UTC, where the times have a zone.
    """

    kind: Literal["rows", "clock", "trading", "months"]
    ticks: Integers
    step: int
    name: str | None = None
    wall: Integers | None = None
    offsets: Integers | None = None

    @classmethod
    def of_rows(cls, rows: int) -> "TimeAxis":
        """The axis of a table with no time column."""
        return cls("rows", np.arange(rows), 1)

    @classmethod
    def of_times(
        cls,
        name: str,
        wall: Integers,
        offsets: Integers | None = None,
        elapsed: Integers | None = None,
    ) -> "TimeAxis":
        """The axis of rows in time order. `elapsed` is true time, if a zoneless clock changed."""
        if elapsed is None:
            elapsed = wall if offsets is None else wall - offsets * SECOND
        step = usual_gap(elapsed) or SECOND
        days = step / (DAY * SECOND)
        if days >= 27:
            months = _months(wall)
            stride = usual_gap(months) or 1
            if np.diff(months).min() > 0 and _keeps_day_of_month(wall, days, stride):
                return cls("months", months, stride, name, wall, offsets)
        if abs(days - 1) < 0.05 and _skips_weekends(wall):
            return cls("trading", _trading_days(wall), 1, name, wall, offsets)
        return cls("clock", elapsed, step, name, wall, offsets)

    def like(self, wall: Integers, offsets: Integers | None, elapsed: Integers) -> "TimeAxis":
        """The axis of other rows in time order, with this one's kind and step."""
        ticks = elapsed
        if self.kind in ("trading", "months"):
            ticks = _trading_days(wall) if self.kind == "trading" else _months(wall)
        return replace(self, ticks=ticks, wall=wall, offsets=offsets)

    def __len__(self) -> int:
        return len(self.ticks)

    @property
    def step_seconds(self) -> float | None:
        """The step's length, or None without a time column."""
        if self.kind == "clock":
            return self.step / SECOND if self.step % SECOND else self.step // SECOND
        return {"rows": None, "trading": DAY, "months": MONTH * self.step}[self.kind]

    @cached_property
    def regular(self) -> bool:
        """Whether every row follows the last by exactly one step."""
        return bool((np.diff(self.ticks) == self.step).all())

    @property
    def span(self) -> int:
        """The longest lag, in steps, at which a row can have a partner."""
        return (2 * int(self.ticks[-1] - self.ticks[0]) + self.step - 1) // (2 * self.step)

    def take(self, rows: Flags | Integers | slice) -> "TimeAxis":
        """Some rows. The others become gaps, so no lag shortens."""
        return replace(
            self,
            ticks=self.ticks[rows],
            wall=None if self.wall is None else self.wall[rows],
            offsets=None if self.offsets is None else self.offsets[rows],
        )

    def steps(self, span: object) -> int:
        """A length of time in whole steps."""
        return Duration.parse(span).steps(self.step_seconds, trading=self.kind == "trading")

    def lags(self, text: object) -> list[int]:
        """The lags that an option names."""
        return parse_lags(text, self.step_seconds, self.span, trading=self.kind == "trading")

    def partners(self, lag: int) -> Integers:
        """For each row, the row nearest to `lag` steps later, or -1 if none is near enough.

        Near enough is strictly within half a step; a tie goes to the earlier row. A negative
        lag looks back.
        """
        rows = len(self)
        if abs(lag) > self.span:
            return np.full(rows, -1)
        if self.regular or lag == 0:
            later = np.arange(lag, rows + lag)
            return np.where((later >= 0) & (later < rows), later, -1)
        due = self.ticks + lag * self.step
        after = np.searchsorted(self.ticks, due).clip(1, rows - 1)
        early, late = np.abs(due - self.ticks[after - 1]), np.abs(self.ticks[after] - due)
        return np.where(2 * np.minimum(early, late) < self.step, after - (early <= late), -1)

    def moment(self, row: int) -> Moment:
        """A row's time, or its number from 1."""
        if self.wall is None:
            return int(self.ticks[row]) + 1
        local = EPOCH + timedelta(microseconds=int(self.wall[row]))
        if self.offsets is None:
            return local
        return local.replace(tzinfo=timezone(timedelta(seconds=int(self.offsets[row]))))

    def labels(self, rows: Integers) -> pl.Series:
        """The rows' moments as ISO text, or as row numbers; null where a row is -1."""
        if rows.max(initial=-1) < 0:
            return blank(pl.Int64 if self.wall is None else pl.String, rows.size)
        distinct, position = np.unique(rows, return_inverse=True)
        if self.wall is None:
            text = pl.Series(self.ticks[distinct] + 1)
        else:
            stamps = pl.Series(self.wall[distinct]).cast(pl.Datetime("us"))
            text = stamps.dt.to_string("%Y-%m-%dT%H:%M:%S%.6f").str.strip_suffix(".000000")
        if self.offsets is not None:
            offsets = np.unique(self.offsets[distinct])
            zones = [_zone(int(offset)) for offset in offsets]
            text += pl.Series(zones, dtype=pl.String)[
                np.searchsorted(offsets, self.offsets[distinct])
            ]
        return text.set(pl.Series(distinct < 0), None).gather(position.ravel())

    def labels_at(self, positions: Integers) -> pl.Series:
        """The same for moments on the scale of `timeline`, which need not be rows."""
        wall, offsets = None if self.wall is None else positions, None
        if self.offsets is not None:
            offsets = self.offsets[np.searchsorted(self.timeline, positions).clip(0, len(self) - 1)]
            wall = positions + offsets * SECOND
        if wall is not None:
            wall = wall.clip(EARLIEST, LATEST)
        moved = replace(self, ticks=positions, wall=wall, offsets=offsets)
        return moved.labels(np.arange(len(positions)))

    def positions(self, moments: Sequence[Moment]) -> Integers:
        """Moments on the scale of `timeline`. A time with no zone is on the data's own clock."""
        if any(isinstance(moment, datetime) == (self.wall is None) for moment in moments):
            has = "no time column" if self.wall is None else "a time column"
            needs = "row numbers" if self.wall is None else "times"
            raise WhenThenError(f"The data has {has}, so periods must be given as {needs}.")
        return np.array([self._position(moment) for moment in moments], dtype=np.int64)

    def _position(self, moment: Moment) -> int:
        if not isinstance(moment, datetime):
            return moment - 1
        local = ((moment.replace(tzinfo=None) if moment.tzinfo else moment) - EPOCH) // TICK
        if self.offsets is None or self.wall is None:
            return local
        if (offset := moment.utcoffset()) is not None:
            return local - offset // TICK
        near = min(int(np.searchsorted(self.wall, local)), len(self) - 1)
        return local - int(self.offsets[near]) * SECOND

    @property
    def follows(self) -> Flags:
        """Which rows come one step after the row before, and not after a gap."""
        return np.append(False, 2 * np.diff(self.ticks) < 3 * self.step)

    @cached_property
    def timeline(self) -> Integers:
        """The rows' moments as numbers that never fall: a repeated zoneless hour stands still."""
        if self.wall is None:
            return self.ticks
        if self.offsets is not None:
            return self.wall - self.offsets * SECOND
        return self.wall if self.wall is self.ticks else np.maximum.accumulate(self.wall)

    def rows_between(self, starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
        """The first row, and one past the last, from each start to each end (both included)."""
        first = np.searchsorted(self.timeline, starts)
        return first, np.maximum(first, np.searchsorted(self.timeline, ends, side="right"))

    def cycle_seconds(self, cycle: str) -> Floats:
        """Seconds on the local clock since midnight ("day") or since Monday began ("week")."""
        if self.wall is None:
            raise WhenThenError(
                f"The time of {cycle} needs a time column, and the data has none. "
                "Name it with --time."
            )
        length = DAY * SECOND * (7 if cycle == "week" else 1)
        return (self.wall + 3 * DAY * SECOND) % length / SECOND


def _zone(offset: int) -> str:
    """An offset as ISO times end in it."""
    zoned = EPOCH.replace(tzinfo=timezone(timedelta(seconds=offset)))
    return zoned.isoformat().removeprefix(EPOCH.isoformat())


def _months(wall: Integers) -> Integers:
    return wall.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)


def _trading_days(wall: Integers) -> Integers:
    """Row numbers, for a holiday is no gap. A hole of over a week counts five days in seven."""
    days = np.diff(wall // (DAY * SECOND), prepend=wall[:1] // (DAY * SECOND))
    return np.asarray(np.cumsum(np.where(days > 7, days * 5 // 7, 1)) - 1)


def _keeps_day_of_month(wall: Integers, days: float, stride: int) -> bool:
    """Whether gaps follow the months' lengths, unlike those of a sample every four weeks."""
    whole_days = np.diff(wall) // (DAY * SECOND)
    fixed_weeks = len(wall) > 2 and bool((whole_days % 7 == 0).all())
    return abs(days - stride * MONTH / DAY) < 3.5 and not fixed_weeks


def _skips_weekends(wall: Integers) -> bool:
    """Whether two neighbouring days of the week (nearly) never occur, though the log spans them."""
    days = wall // (DAY * SECOND)
    seen = np.bincount((days + 3) % 7, minlength=7)
    spanned = np.bincount((np.arange(days[0], days[-1] + 1) + 3) % 7, minlength=7)
    absent = (spanned > 0) & (seen <= seen.max() // 20)
    return bool(absent[5] and (absent[6] or (absent[4] and spanned[4] > 2)))
