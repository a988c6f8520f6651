"""Whether a rule holds steadily: the paper's three windows, and a profile of the whole log."""

from typing import Any

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.counting.ranges import PAIRS, WHENS
from whenthen.counting.recount import Recount
from whenthen.errors import WhenThenError
from whenthen.rules import layout, measures
from whenthen.rules.durations import DAY, MONTH, SECOND, Duration
from whenthen.table.axis import TimeAxis

WINDOWS = ("first", "middle", "last")
UNITS = {
    "hour": (3600, "1h"),
    "day": (DAY, "1d"),
    "week": (7 * DAY, "1w"),
    "month": (MONTH, "1mo"),
    "year": (12 * MONTH, "1y"),
}
PARTS, MOST_PARTS = 12, 62  # A profile fits a screen: at most two months of days.
MOST_CELLS = 50_000_000  # Rules times parts; their counts take 2 GB.


def stability_score(back: Any, now: Any, forward: Any) -> Any:
    """How far the quality moves when the window does, from 0 to sqrt 2. Lower is steadier.

    >>> round(stability_score(0.8329, 0.9088, 0.8508), 4)
    0.0955
    """
    return ((back - now) ** 2 + (forward - now) ** 2) ** 0.5


def stability(recount: Recount, shift: object, limit: float) -> pl.Series:
    """For each rule, its three windows, their score, and whether that is under the limit."""
    axis, (ends, has_period) = recount.axis, recount.periods
    timeline, step = axis.timeline, round((axis.step_seconds or 0) * SECOND) or 1
    by = np.maximum(ends[:, 1] - ends[:, 0] + (axis.wall is None), step)
    if shift is not None:
        span = Duration.parse(shift)
        exact = span.in_steps or axis.wall is None
        length = span.steps(axis.step_seconds) * step if exact else round(span.amount * SECOND)
        if not 0 < length < 1000 * 12 * MONTH * SECOND:
            raise WhenThenError("--shift must be above zero and under 1,000 years, such as 48h.")
        by[:] = length
    moved = ends[:, None] + (by[:, None] * [-1, 0, 1])[:, :, None]
    first = recount.since.clip(0)[:, None]
    cuts = first + (len(axis) - first) * np.arange(4) // 3
    thirds = np.stack([cuts[:, :-1], cuts[:, 1:]], axis=2)
    shifted = np.stack(axis.rows_between(moved[..., 0], moved[..., 1]), axis=2)
    rows = np.where(has_period[:, None, None], shifted, thirds)
    moments = np.where(
        has_period[:, None, None], moved, timeline[(thirds - [0, 1]).clip(0, len(axis) - 1)]
    )
    partial = (moments[..., 0] <= timeline[0] - step) | (moments[..., 1] >= timeline[-1] + step)
    counts = recount.tally(recount.slots, rows)

    windows = _figures(
        counts, axis.labels_at(moments[..., 0].ravel()), axis.labels_at(moments[..., 1].ravel())
    )
    windows = windows.with_columns(
        quality=(pl.col("support") + pl.col("confidence")) / 2, partial=partial.ravel()
    )
    qualities = windows["quality"].to_numpy().reshape(-1, 3).T
    problems = [f"the {name} window has no rows with a partner" for name in WINDOWS]
    problems += [f"WHEN never holds in the {name} window" for name in WINDOWS]
    failed = np.column_stack(
        [counts[..., PAIRS] == 0, counts[..., WHENS] == 0, np.ones(len(rows), dtype=bool)]
    )
    score = pl.Series(stability_score(*qualities), nan_to_null=True)
    result = {
        "score": score,
        "stable": score < limit,
        "reason": pl.Series([*problems, None])[failed.argmax(axis=1)],
        "windows": _lists(windows, 3),
    }
    return pl.DataFrame(result).to_struct("stability")


def profile(recount: Recount, unit: str | None) -> pl.Series:
    """For each rule, its figures in each calendar unit of the whole log, whatever its period."""
    axis, rules = recount.axis, len(recount.rules)
    starts = _unit_starts(axis, unit)
    if rules * len(starts) > MOST_CELLS:
        raise WhenThenError(
            f"A profile of {rules:,} rules in {len(starts):,} parts is too large. "
            "Explain fewer rules, or give a longer --profile."
        )
    rows = np.stack([starts, np.append(starts[1:], len(axis))], axis=1)
    counts = recount.tally(recount.slots, np.broadcast_to(rows, (rules, *rows.shape)))
    each = np.tile(np.arange(len(starts)), rules)
    figures = _figures(counts, axis.labels(starts)[each], axis.labels(rows[:, 1] - 1)[each])
    return _lists(figures, len(starts)).alias("profile")


def _unit_starts(axis: TimeAxis, unit: str | None) -> Integers:
    """The first row of each calendar unit; of twelve equal parts, where no unit fits."""
    if axis.wall is None and unit:
        raise WhenThenError(f"A profile by {unit} needs a time column. Leave --profile out.")
    if axis.wall is not None and unit is None:
        seconds = (axis.wall[-1] - axis.wall[0]) / SECOND
        most = min(MOST_PARTS, len(axis) / 8)
        unit = next((n for n, (length, _) in UNITS.items() if 4 <= seconds / length <= most), None)
    if axis.wall is None or unit is None:
        return np.unique(np.arange(PARTS) * len(axis) // PARTS)
    # Every unit begins on the hour, so only the first row of each hour needs the calendar.
    hours = np.flatnonzero(np.append(True, np.diff(axis.wall // (3600 * SECOND)) != 0))
    stamps = pl.Series(axis.wall[hours]).cast(pl.Datetime("us")).dt.truncate(UNITS[unit][1])
    return hours.compress(np.append(True, np.diff(stamps.to_physical().to_numpy()) != 0))


def _figures(counts: Integers, starts: pl.Series, ends: pl.Series) -> pl.DataFrame:
    return pl.DataFrame(layout.counts_column(counts.reshape(-1, 5))).select(
        starts.alias("start"),
        ends.alias("end"),
        *map(measures.column, ("support", "confidence", "base_rate")),
        pl.col("counts").struct.field("when", "both"),
    )


def _lists(entries: pl.DataFrame, length: int) -> pl.Series:
    return entries.to_struct().reshape((-1, length)).arr.to_list()
