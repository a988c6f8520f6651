"""Cutting a variable into states, at bounds that read well."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from whenthen.arrays import Floats
from whenthen.rules.condition import Condition, Variable
from whenthen.table.levels import Levels
from whenthen.table.table import few_values, kind_of

_WIDTH_ERROR = 1e-4  # The share of a state's width by which its cut may move, to be round.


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


def parting_cut(levels: Levels, place: int) -> float:
    """The roundest cut between the level at a place, which is not the lowest, and the one below."""
    level = levels.at(place)
    below = levels.at(level.first - 1)
    return roundest(below.high, level.low if below.high < level.low else level.high)


def frequency_cuts(values: Floats, bins: int) -> list[float]:
    """Cuts into left-closed states of equal frequency. Tied cuts merge; no state is empty."""
    levels = Levels(values)
    if not len(levels):
        return []
    # A cut on the least value would divide nothing; just above it, it parts zeros from the rest.
    places = (-(-np.arange(1, bins) * len(levels) // bins) % len(levels)).clip(levels.at(0).end)
    return sorted({parting_cut(levels, at) for at in places.tolist() if at < len(levels)})


def width_cuts(values: Floats, bins: int) -> list[float]:
    """Cuts into states of equal width between the least and the greatest value."""
    levels = Levels(values)
    if not len(levels) or levels.at(0).end == len(levels):
        return []
    least, most = float(levels.ordered[0]), float(levels.ordered[-1])
    width = most / bins - least / bins
    cuts = (least + width * at for at in range(1, bins))
    near = (roundest(cut - _WIDTH_ERROR * width, cut + _WIDTH_ERROR * width) for cut in cuts)
    return sorted({_clear_of_dust(levels, cut) for cut in near})


def readable_cuts(values: Floats, shares: Floats) -> Floats:
    """A round cut near each of some ascending quantiles, for searches that learn their bounds."""
    levels = Levels(values[:: 1 + len(values) // 200_000])
    if not len(levels):
        return np.empty(0)
    slack = 0.45 * np.minimum(np.diff(shares, prepend=0), np.diff(shares, append=1))
    lows, highs = (((shares + s) * (len(levels) - 1)).astype(int).tolist() for s in (-slack, slack))
    cuts = set()
    for low, high in zip(map(levels.at, lows), map(levels.at, highs), strict=True):
        if low == high:  # Within a much repeated value, cut on either side of it.
            cuts |= {parting_cut(levels, at) for at in low[:2] if 0 < at < len(levels)}
        else:
            cuts.add(_clear_of_dust(levels, roundest(low.high, high.high)))
    distinct = np.array(sorted(cuts))
    return distinct[np.unique(np.searchsorted(levels.ordered, distinct), return_index=True)[1]]


def _clear_of_dust(levels: Levels, cut: float) -> float:
    """The cut, or one just below the level in which it falls."""
    above = int(levels.ordered.searchsorted(cut))
    for place in range(max(above - 1, 0), min(above + 1, len(levels))):
        if (level := levels.at(place)).low < cut <= level.high and level.first:
            return parting_cut(levels, place)
    return cut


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


def _apart(values: list[float] | None) -> bool:
    """Whether there are few values, and no two of them are one level."""
    if values is None:
        return False
    levels = Levels(np.array(values))
    return all(levels.at(place).first == place for place in range(len(levels)))


def value_states(
    variable: Variable, series: pl.Series, least: int, most: int | None = None
) -> list[Condition] | None:
    """A condition for each value or item seen `least` times, or for the `most` commonest.

    None for a numeric variable with too many values to be mined by value.
    """
    kind = kind_of(series)
    if kind == "number" and not _apart(few_values(series)):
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
