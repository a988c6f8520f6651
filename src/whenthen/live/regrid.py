"""A long or resampled log, put on its step as it arrives."""

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.live.clock import NEVER, joined, retimed
from whenthen.rules.durations import SECOND, Duration
from whenthen.table.entities import LongForm
from whenthen.table.holding import resample, widen
from whenthen.table.order import Timed

WINDOW_ROWS = 500
WINDOW_STEPS = 3


class Regrid:
    """Runs the reader's own `widen` or `resample` over a window of the latest rows.

    Rows that leave the window are summed up by their latest values, set at a time of the grid.
    """

    def __init__(self, long: LongForm | None, step: str | None) -> None:
        self.long, self.step = long, step
        self._window: Timed | None = None
        self._given = NEVER
        self._ahead: int | None = None

    def rows(self, timed: Timed, *, last: bool) -> Timed | None:
        """The rows of the grid that these rows complete, if any."""
        window = self._window = joined(self._window, timed)
        if not len(window.wall):
            return None
        if self._ahead is None:
            self._ahead = int(window.wall[0] - window.elapsed[0])
        whole, latest = window, window.elapsed[-1]
        if self.long is not None and not last and self.step is None:
            # Other entities may yet report for the latest time.
            whole = window.take(np.flatnonzero(window.elapsed < latest))
        if not len(whole.wall) or not self._spans_a_step(whole):
            return None
        if self.long is None:
            grid = resample(whole, str(self.step))
        else:
            grid, step = widen(whole, self.long, self.step, [])
            self.step = step if len(whole.wall) >= WINDOW_ROWS else self.step
        settled = grid.elapsed <= latest - (self.long is not None and not last)
        fresh = np.flatnonzero(settled & (grid.elapsed > self._given))
        if len(fresh):
            self._given = int(grid.elapsed[fresh[-1]])
            self._window = self._trimmed(window, grid.elapsed[: fresh[-1] + 1])
        return grid.take(fresh) if len(fresh) else None

    def _spans_a_step(self, window: Timed) -> bool:
        if self.step is None:
            return True
        span, gaps = Duration.parse(self.step), np.diff(np.unique(window.elapsed))
        unit = (gaps.max(initial=1) if gaps.any() else np.inf) if span.in_steps else SECOND
        return bool(float(span.amount) * unit <= gaps.sum())

    def _trimmed(self, window: Timed, given: Integers) -> Timed:
        if len(window.wall) < 2 * WINDOW_ROWS or self._ahead is None:
            return window
        early = given[:-WINDOW_STEPS]
        early = early[early < window.elapsed[-WINDOW_ROWS]]
        if not len(early):
            return window
        anchor = int(early[-1])
        cut = int(np.searchsorted(window.elapsed, anchor, side="right"))
        old = window.frame[:cut]
        if self.long is None:
            lasts = pl.concat(
                [series.is_not_null().arg_true().tail(1) for series in old], how="vertical"
            )
        else:
            lasts = self.long.keys(old).is_last_distinct().arg_true()
        held = window.take(lasts.unique().sort().cast(pl.Int64).to_numpy())
        # The grid keeps to the clock that the log began on, so the window must begin on it too.
        rest = window.take(np.arange(cut, len(window.wall)))
        return joined(retimed(held, anchor + self._ahead, anchor), rest)
