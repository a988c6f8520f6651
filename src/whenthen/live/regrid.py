"""Rows that must be merged or laid on a step, by the code that does so for a file."""

import math
from collections.abc import Collection

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Flags, Integers
from whenthen.live.cadence import JUMP_STEPS
from whenthen.live.order import NEVER, joined
from whenthen.live.shape import Shape
from whenthen.reading.times.gaps import usual_gap
from whenthen.rules.durations import SECOND
from whenthen.table.fillers import without_fillers
from whenthen.table.grid import step_length
from whenthen.table.order import Timed
from whenthen.table.spacing import on_step

WINDOW_ROWS = 100
"""How many of the latest rows are kept as they came: enough to show their usual gap."""
SPARE_STEPS = 3
"""How many finished steps keep their own rows, so that the window's cut edge is never given."""


class Regrid(msgspec.Struct):
    """Runs `on_step` over a window of the latest rows, and gives each of its rows once it is final.

    Rows that leave the window are summed up by their latest values.
    """

    window: Timed | None = None
    given: int = NEVER
    due: int | None = None  # When the next row that is held back will be final.

    def rows(
        self,
        timed: Timed | None,
        shape: Shape,
        missing: Collection[str],
        needed: Collection[str],
        *,
        idle: float,
    ) -> Timed | None:
        """The rows that these complete, or that no row has added to for `idle` seconds.

        A merged row is also complete once it has all the `needed` columns.
        """
        if timed is not None and shape.spacing.events is not None:
            timed = _not_before(timed, self.given + 1)  # Its own step may have been given.
        window = self.window = joined(self.window, timed)
        if window is None:
            return None
        now = _now(window, shape, idle)
        if timed is None and (self.due is None or now < self.due):
            return None
        laid = on_step(window, shape.long, shape.spacing, missing, strict=False)
        finals = laid.elapsed + _wait(shape, window)
        ready = np.flatnonzero((finals <= now) | _filled(laid, shape, needed)).max(initial=-1) + 1
        self.due = int(finals[ready]) if ready < len(finals) else None
        fresh = np.flatnonzero(laid.elapsed[:ready] > self.given)
        if not len(fresh):
            return None
        self.given = int(laid.elapsed[ready - 1])
        self.window = _trimmed(window, shape, laid.elapsed[:ready][:-SPARE_STEPS], self.given)
        return laid.take(fresh)

    def rewind(self, to: int) -> None:
        """Forget the rows after a time."""
        self.given, self.due = min(self.given, to), None
        if self.window is not None:
            self.window = joined(self.window.take(np.flatnonzero(self.window.elapsed <= to)), None)


def _now(window: Timed, shape: Shape, idle: float) -> float:
    """The time that has surely come. A jump in the last row may be a wrong stamp, so it must wait
    for the next row; but an event, which often has none for long, only until the feed is idle."""
    times, spacing = window.elapsed, shape.spacing
    if spacing.step is not None and len(times) > 1 and idle < math.inf:
        usual = max(step_length(spacing.step, times), usual_gap(times[-WINDOW_ROWS:-1]))
        if times[-1] - times[-2] > JUMP_STEPS * usual and not (spacing.events and idle):
            return float(times[-2])
    return float(times[-1] + idle * SECOND)


def _wait(shape: Shape, window: Timed) -> int:
    """How long after its time a row may still change."""
    spacing = shape.spacing
    if spacing.rounds is not None:
        return spacing.rounds.step - spacing.rounds.early
    if spacing.step is None or not spacing.reach:
        return 1
    # A reading that comes a little late shows that the one before was still good.
    return min(step_length(spacing.step, window.elapsed), max(spacing.reach.values()) // 2)


def _filled(laid: Timed, shape: Shape, needed: Collection[str]) -> Flags:
    merged = shape.long is None and shape.spacing.step is None
    if not (merged and needed and {*needed} <= {*laid.frame.columns} - {*shape.spacing.marks}):
        return np.zeros(len(laid.wall), np.bool_)
    return np.asarray(np.logical_and.reduce([laid.frame[n].is_not_null() for n in needed]))


def _trimmed(window: Timed, shape: Shape, times: Integers, given: int) -> Timed:
    """The window with its old rows replaced by each column's last value, set at one of `times`."""
    rows = 1 if shape.spacing.events else WINDOW_ROWS  # A few events may span a great many steps.
    if len(window.wall) < 2 * rows:
        return window
    reach = 2 * max(shape.spacing.reach.values(), default=0)
    times = times[(times < window.elapsed[-rows]) & (times < given - reach)]
    if not len(times):
        return window
    cut = int(np.searchsorted(window.elapsed, times[-1], side="right"))
    old, events = without_fillers(window, shape.spacing.fillers).frame[:cut], shape.spacing.events
    if shape.long is not None:
        lasts = shape.long.keys(old).is_last_distinct().arg_true()
    elif events is not None and events.unit is not None and events.unit in old:
        lasts = old[events.unit].is_last_distinct().arg_true()
    else:
        lasts = pl.concat([cells.is_not_null().arg_true().tail(1) for cells in old])
    # The grid keeps to the clock that the log began on, so the window must begin on it too.
    kept = np.append(lasts.unique().sort().cast(pl.Int64), np.arange(cut, len(window.wall)))
    return _not_before(window.take(kept), int(times[-1]), int(window.wall[0] - window.elapsed[0]))


def _not_before(timed: Timed, time: int, ahead: int | None = None) -> Timed:
    """The rows, with the earlier ones moved to a time, on a clock that is so far `ahead` of it."""
    early, leads = timed.elapsed <= time, timed.wall - timed.elapsed
    leads = leads if ahead is None else np.where(early, ahead, leads)
    elapsed = np.where(early, time, timed.elapsed)
    offsets = None if timed.offsets is None else leads // SECOND
    return Timed(timed.frame, elapsed + leads, offsets, elapsed)
