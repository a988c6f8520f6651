"""Values that are not readings: loggers' codes for "missing", and outliers."""

from collections.abc import Collection

import numpy as np
import polars as pl

from whenthen.arrays import Floats
from whenthen.reading.cells.values import to_numbers
from whenthen.table.table import few_values

_NINES = (99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999)
CODES = frozenset(
    {-200, -6999, -7999, -32767, -32768, -3276.8, 32767, 65535, 6553.5, 9.9e37, 1e20, -1e20}
    | {
        3.4028235e38,
        -3.4028235e38,
        3.4028234663852886e38,
        -3.4028234663852886e38,
    }  # Float32's ends.
    | {-nines for nines in _NINES}
    | {nines for nines in _NINES if nines > 999}
)


def find_codes(numbers: pl.Series) -> list[float]:
    """The codes that stand far outside the column's other values.

    Far is over half the code's own size away from the nearest other value, and well beyond the
    thinning tail that real extremes have.

    >>> find_codes(pl.Series([3.5, -200, 80, 950])), find_codes(pl.Series([-200.0, -150, 90]))
    ([-200.0], [])
    """
    found: list[float] = []
    if numbers.min() not in CODES and numbers.max() not in CODES:
        return found
    values = numbers.drop_nulls().unique().sort().to_numpy()
    is_code = np.isin(values, list(CODES))
    for sign in (1, -1):
        # Both ends are judged as low ends, from the outside in, against all other values.
        others = np.sort(sign * values[~is_code])
        for code in np.sort(sign * values[is_code]):
            mirrored = -sign * code in values and len(values) < 10  # Set points: -200, 0, 200.
            if code > 0 or (mirrored and code > -999) or not _stands_apart(code, others):
                break
            found.append(float(sign * code))
    return found


def _stands_apart(code: float, others: Floats) -> bool:
    """For a negative code and the other values in rising order."""
    if len(others) < 2:
        return code <= -999 and bool((others > code / 2).all())
    gap, spread = others[0] - code, others[-1] - others[0]
    tail = np.quantile(others, 0.1) - others[0]
    never_negative = others[0] >= 0
    if gap > -code / 2 and (gap > 3 * tail or never_negative):
        return True
    return bool(gap > max(-code / 4, 5 * spread))


def named_codes(missing: Collection[str]) -> list[float]:
    """The numbers among the texts of `--missing`."""
    return to_numbers(pl.Series(list(missing), dtype=pl.String)).drop_nulls().to_list()


def without(numbers: pl.Series, codes: Collection[float]) -> pl.Series:
    """The column with these values missing."""
    return numbers.set(numbers.is_in(list(codes)).fill_null(False), None) if codes else numbers


def fit_fences(numbers: pl.Series) -> tuple[float, float] | None:
    """The box plot's fences, 1.5 interquartile ranges beyond the quartiles.

    None for a column of few values, or one that mostly rests at one value: its every event
    would lie outside.

    >>> fit_fences(pl.Series([1.0, 2, 3, 4, 5, 6, 7, 8, 90]))
    (-3.0, 13.0)
    """
    if not numbers.count() or few_values(numbers) is not None:
        return None
    low, high = map(float, np.quantile(numbers.drop_nulls().to_numpy(), (0.25, 0.75)))
    reach = 1.5 * (high - low)
    return (low - reach, high + reach) if 0 < reach < 1e300 else None


def within(numbers: pl.Series, fences: tuple[float, float]) -> pl.Series:
    """The column with values beyond the fences missing."""
    return numbers.set(~numbers.is_between(*fences).fill_null(True), None)
