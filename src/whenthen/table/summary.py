"""What was understood of the data, for `inspect` and for other commands' first line."""

from typing import Any

import polars as pl

from whenthen.rules.durations import format_steps
from whenthen.rules.rule import format_moment
from whenthen.table.axis import TimeAxis
from whenthen.table.table import Table, few_values, kind_of
from whenthen.wording import quantity


def describe(table: Table) -> dict[str, Any]:
    """The table's time axis and columns, as plain JSON.

    Without a time column, `time`, `start`, `end` and `step_seconds` are null. `gaps` counts the
    places where the next row is one and a half steps away or more.
    """
    axis = table.axis
    timed = axis.wall is not None
    return {
        "rows": len(table),
        "time": axis.name,
        "start": format_moment(axis.moment(0)) if timed else None,
        "end": format_moment(axis.moment(-1)) if timed else None,
        "step_seconds": axis.step_seconds,
        "gaps": _gaps(axis),
        "notes": list(table.notes),
        "columns": [_column(series, table.ignored.get(series.name)) for series in table.frame],
        "signals": [str(signal) for signal in table.signals],
    }


def headline(table: Table) -> str:
    """One line: rows, columns, span, step and gaps."""
    axis = table.axis
    size = f"{quantity(len(table), 'row')}, {quantity(len(table.columns), 'column')}"
    if axis.wall is None:
        return f"{size}, no time column (a step is one row)"
    start, end = (str(axis.moment(row)).removesuffix(" 00:00:00") for row in (0, -1))
    step = "trading day" if axis.kind == "trading" else format_steps(1, axis.step_seconds)
    gaps = _gaps(axis)
    return f"{size}, {start} to {end}, every {step}, {quantity(gaps, 'gap') if gaps else 'no gaps'}"


def _gaps(axis: TimeAxis) -> int:
    return 0 if axis.regular else int((~axis.follows[1:]).sum())


def _column(series: pl.Series, reason: str | None) -> dict[str, Any]:
    numeric = series.dtype == pl.Float64
    return {
        "name": series.name,
        "kind": kind_of(series) if reason is None else "ignored",
        "missing": series.null_count(),
        "min": series.min() if numeric else None,
        "max": series.max() if numeric else None,
        "by_value": numeric and reason is None and few_values(series) is not None,
        "reason": reason,
    }
