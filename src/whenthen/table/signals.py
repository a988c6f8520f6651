"""Signals derived from a column or from the clock. Each looks only backward."""

import numpy as np
import polars as pl

from whenthen.arrays import Floats, Integers
from whenthen.errors import WhenThenError
from whenthen.rules.condition import HOUR, MEDIAN, PERCENT, WEEKDAY, WEEKDAYS, split_signal
from whenthen.rules.durations import DAY
from whenthen.table.axis import TimeAxis

DIGITS = 13
_LEAST, _MOST = -30, 44  # Between these powers of two, each scale is an exact float.
_SCALES = np.array(
    [float(10 ** max(0, DIGITS - int(power * 0.30103))) for power in range(_LEAST, _MOST + 1)]
)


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
        result = _difference(now, before)
        if kind == PERCENT:
            result = 100 * result / np.abs(before)
            result = _round(result, np.abs(result))
    return pl.Series(values.name, np.where(np.isfinite(result), result, np.nan), nan_to_null=True)


def _difference(now: Floats, before: Floats) -> Floats:
    """The difference as a reader works it out: 1000.3 - 1000.1 is 0.2, which a bound may be.

    Its error scales with the operands, so it is rounded at their last sure digit, not its own.
    """
    return _round(now - before, np.maximum(np.abs(now), np.abs(before)))


def _round(values: Floats, sizes: Floats) -> Floats:
    """Each value to as many decimals as give its size `DIGITS` digits."""
    # The binary exponent gives the decimal one to within a digit, far faster than a logarithm.
    scale = _SCALES[np.frexp(sizes)[1].clip(_LEAST, _MOST) - _LEAST]
    return np.where(sizes < 2.0**_LEAST, values, np.rint(values * scale) / scale + 0.0)


def onset(holds: Floats, signal: str, axis: TimeAxis) -> Floats:
    """1 where a test began to hold within the span, 0 where it did not; all of 0, 1 or NaN.

    It is NaN unless the test was seen to fail at the span's start, so an early warning is
    counted only while its event has not yet begun.
    """
    start = axis.partners(-look_back(signal, axis))
    so_far = np.cumsum(holds == 1)
    began = so_far > so_far[start]
    seen = (_at(holds, start) == 0) & (began | ~np.isnan(holds))
    return np.where(seen, began, np.nan)


def _at(values: Floats, rows: Integers) -> Floats:
    return np.where(rows >= 0, values[rows], np.nan)


def _trailing_median(values: pl.Series, steps: int, axis: TimeAxis) -> Floats:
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
