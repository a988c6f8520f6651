"""Signals derived from a column or from the clock. Each looks only backward."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whenthen.data.axis import Integers, TimeAxis
from whenthen.errors import WhenThenError
from whenthen.rules.condition import CHANGE, HOUR, MEDIAN, WEEKDAY, WEEKDAYS, split_signal
from whenthen.rules.durations import DAY

DIGITS = 10


def look_back(signal: str, axis: TimeAxis) -> int:
    """How many steps back a signal reads."""
    span = split_signal(signal)[1]
    return 0 if span is None else max(1, span.steps(axis.step_seconds))


def derive(values: pl.Series, signal: str, axis: TimeAxis) -> pl.Series:
    """A signal's value at each row; null where the rows that it needs are missing."""
    kind = split_signal(signal)[0]
    if kind == HOUR:
        return pl.Series(kind, axis.cycle_seconds("day") // 3600)
    if kind == WEEKDAY:
        return pl.Series(kind, WEEKDAYS)[(axis.cycle_seconds("week") // DAY).astype(np.int64)]
    if values.dtype != pl.Float64:
        raise WhenThenError(f"'{signal}' needs numbers, and {values.name!r} does not hold them.")
    steps = look_back(signal, axis)
    now = values.to_numpy()
    if kind == MEDIAN:
        before = _trailing_median(values, steps, axis)
    else:
        before = _at(now, axis.partners(-steps))
    with np.errstate(all="ignore"):
        result = now - before if kind in (CHANGE, MEDIAN) else 100 * (now - before) / np.abs(before)
    # Rounding makes 20.3 - 20.1 the 0.2 that a reader would compare with a bound.
    return pl.Series(
        values.name, np.where(np.isfinite(result), result, np.nan), nan_to_null=True
    ).round_sig_figs(DIGITS)


def onset(holds: NDArray[np.float64], signal: str, axis: TimeAxis) -> NDArray[np.float64]:
    """1 where a test began to hold within the span, 0 where it did not; all of 0, 1 or NaN.

    It is NaN unless the test was seen to fail at the span's start, so an early warning is
    counted only while its event has not yet begun.
    """
    start = axis.partners(-look_back(signal, axis))
    so_far = np.cumsum(holds == 1)
    began = so_far > so_far[start]
    seen = (_at(holds, start) == 0) & (began | ~np.isnan(holds))
    return np.where(seen, began, np.nan)


def _at(values: NDArray[np.float64], rows: Integers) -> NDArray[np.float64]:
    return np.where(rows >= 0, values[rows], np.nan)


def _trailing_median(values: pl.Series, steps: int, axis: TimeAxis) -> NDArray[np.float64]:
    """The median over (t - span, t], where at least half of that span has values."""
    if steps > 2 * len(values):
        return np.full(len(values), np.nan)
    present = values.is_not_null().to_numpy()
    median = np.full(len(values), np.nan)
    median[present] = (
        pl.DataFrame({"value": values.drop_nulls(), "tick": axis.ticks[present]})
        .select(
            pl.col("value").rolling_median_by(
                "tick", f"{steps * axis.step}i", min_samples=(steps + 1) // 2
            )
        )
        .to_series()
        .to_numpy()
    )
    return median
