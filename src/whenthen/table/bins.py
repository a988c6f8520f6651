"""Cutting a variable into states, at bounds that read well."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from whenthen.arrays import Floats
from whenthen.rules.condition import Condition, Variable
from whenthen.table.table import few_values, kind_of


def roundest(above: float, most: float) -> float:
    """The number with the fewest digits in (above, most].

    >>> roundest(3391.2, 3417.0), roundest(-0.4, 0.3), roundest(0.1234, 0.1239)
    (3400.0, 0.0, 0.1236)
    """
    if above < 0 <= most:
        return 0.0
    if above >= most:
        return most
    first = -math.ceil(math.log10(max(abs(above), abs(most))))
    # Rounding to fewer digits than these could overflow.
    for digits in range(first, first + 16) if first > -308 else ():
        for near in (above / 2 + most / 2, most):
            if above < (number := round(near, digits)) <= most:
                return number
    return most


def frequency_cuts(values: Floats, bins: int) -> list[float]:
    """Cuts into left-closed states of equal frequency. Tied cuts merge; no state is empty."""
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    if not len(ordered):
        return []
    firsts = np.searchsorted(
        ordered, ordered[-(-np.arange(1, bins) * len(ordered) // bins) % len(ordered)]
    )
    # A cut on the least value would divide nothing; just above it, it parts zeros from the rest.
    firsts = np.maximum(firsts, np.searchsorted(ordered, ordered[0], side="right"))
    return [
        roundest(*ordered[at - 1 : at + 1].tolist())
        for at in sorted(set(firsts.tolist()))
        if at < len(ordered)
    ]


def width_cuts(values: Floats, bins: int) -> list[float]:
    """Cuts into states of equal width between the least and the greatest value."""
    least, most = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    cuts = (least + (most / bins - least / bins) * at for at in range(1, bins))
    return sorted({float(f"{cut:.12g}") for cut in cuts if least < most})


def readable_cuts(values: Floats, shares: Floats) -> Floats:
    """A round cut near each of some ascending quantiles, for searches that learn their bounds."""
    ordered = np.sort(values[:: 1 + len(values) // 200_000])
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    if not len(ordered):
        return np.empty(0)
    slack = 0.45 * np.minimum(np.diff(shares, prepend=0), np.diff(shares, append=1))
    lows, highs = (
        ordered[((shares + s) * (len(ordered) - 1)).astype(int)] for s in (-slack, slack)
    )
    cuts = set()
    for low, high in zip(lows.tolist(), highs.tolist(), strict=True):
        if low < high:
            cuts.add(roundest(low, high))
            continue
        # Within a much repeated value, cut on either side of it.
        for at in (np.searchsorted(ordered, low), np.searchsorted(ordered, low, side="right")):
            if 0 < at < len(ordered):
                cuts.add(roundest(float(ordered[at - 1]), float(ordered[at])))
    distinct = np.array(sorted(cuts))
    return distinct[np.unique(np.searchsorted(ordered, distinct), return_index=True)[1]]


def between(variable: Variable, low: float, high: float, state: str | None = None) -> Condition:
    """The condition low <= variable < high, where an infinite end is open."""
    return Condition(
        variable.column,
        ge=float(low) if low > -math.inf else None,
        lt=float(high) if high < math.inf else None,
        signal=variable.signal,
        state=state,
    )


def range_states(
    variable: Variable, cuts: Sequence[float], names: Sequence[str]
) -> list[Condition]:
    """The states between cuts, named if there is a name for each."""
    ranges = list(pairwise([-math.inf, *cuts, math.inf])) if cuts else []
    labels = names if len(names) == len(ranges) else [None] * len(ranges)
    return [between(variable, *ends, label) for ends, label in zip(ranges, labels, strict=True)]


def value_states(
    variable: Variable, series: pl.Series, least: int, most: int | None = None
) -> list[Condition] | None:
    """A condition for each value or item seen `least` times, or for the `most` commonest.

    None for a numeric variable with too many values to be mined by value.
    """
    kind = kind_of(series)
    if kind == "number" and few_values(series) is None:
        return None
    cells = series.explode() if kind == "items" else series
    seen = cells.drop_nulls().alias("value").value_counts().filter(pl.col("count") >= least)
    values = seen.sort("count", "value", descending=[True, False])["value"][:most].sort().to_list()
    column, signal = variable.column, variable.signal
    if kind == "items":
        return [Condition(column, has=value) for value in values]
    whole = (
        int(v) if isinstance(v, float) and v.is_integer() and abs(v) < 2**53 else v for v in values
    )
    return [Condition(column, eq=value, signal=signal) for value in whole]
