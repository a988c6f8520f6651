"""Columns that are not worth mining, and why."""

import re

import numpy as np
import polars as pl

from whenthen.reading.cells.values import to_numbers
from whenthen.reading.names import TIME_WORDS, words_of
from whenthen.reading.times.columns import HEAD, shape_of
from whenthen.reading.times.numbers import number_format

EMPTY = "empty"
CONSTANT = "constant"
NEAR_EMPTY = "nearly empty"
COUNTER = "a row counter"
TIME = "a second time"
FREE_TEXT = "text that hardly repeats"
_TOO_FEW = 9  # No rule rests on fewer than ten rows.
_COUNTER_NAME = re.compile(
    r"(?i)#|no\.?|nr\.?|n|i|id|idx|index|(row|record|rec|line|sample|seq|scan|obs)"
    r"[ _.]?(id|no|nr|num|number)?|sequence|column_1|unnamed: 0|__index_level_0__"
)


def why_unusable(series: pl.Series) -> str | None:
    """The reason to leave a typed column out, if there is one."""
    present = series.count()
    if not present:
        return EMPTY
    if present <= min(_TOO_FEW, len(series) // 20):
        return NEAR_EMPTY
    if series.dtype == pl.Float64:
        first, last = series[0], series[-1]
        if (first is None or last is None or first == last) and series.min() == series.max():
            return CONSTANT
        if counts_rows(series):
            return COUNTER
        return TIME if _stamps_rows(series) else None
    if isinstance(series.dtype, pl.List):
        return _why_unusable_baskets(series)
    if 1 < len(set(series.head(100).to_list()) - {None}) <= 10 and present == len(series):
        return None
    values = series.n_unique() - series.has_nulls()
    if values == 1:
        return CONSTANT
    if series.dtype == pl.String and shape_of(series) in ("date", "clock") and values > 24:
        return TIME
    return FREE_TEXT if values > max(50, present // 2) else None


def _why_unusable_baskets(baskets: pl.Series) -> str | None:
    items = baskets.explode().drop_nulls()
    if len(items) < 2:
        return EMPTY if items.is_empty() else NEAR_EMPTY if len(baskets) >= 20 else None
    return FREE_TEXT if items.n_unique() > max(50, 0.9 * len(items)) else None


def _stamps_rows(numbers: pl.Series) -> bool:
    """Whether numbers are named as a time and are Unix times or dates such as 202401311000."""
    if not TIME_WORDS.intersection(words_of(numbers.name)):
        return False
    values = numbers.drop_nulls().head(HEAD).to_numpy()
    return bool(
        values.min() > 1e7 and number_format(numbers.name, values, first=False, named=False)
    )


def counts_rows(cells: pl.Series) -> bool:
    """Whether a column only numbers the rows.

    It must move by one whole amount at every row, which no sensor does for long. One that is
    named as a counter may also skip, restart or be shuffled.
    """
    if len(cells) < 3 or cells.has_nulls() or cells.dtype.is_nested():
        return False
    named = bool(_COUNTER_NAME.fullmatch(cells.name))
    if cells.dtype.is_numeric() and not named:
        first, second, third = cells.head(3).to_list()
        if first == second or second - first != third - second:
            return False
    elif not cells.dtype.is_numeric() and not (named and cells.dtype == pl.String):
        return False
    values = to_numbers(cells).to_numpy()
    if not (values % 1 == 0).all():
        return False
    moves = np.diff(values)
    if named:
        distinct = len(np.unique(values)) == len(values) and np.ptp(values) < 2 * len(values)
        return bool((np.mean(np.abs(moves) == 1) > 0.9 and np.ptp(values) > 1) or distinct)
    steady = moves == moves[0]
    if abs(moves[0]) == 1 and min(values[0], values[-1]) in (0, 1) and steady.all():
        return len(values) >= 8
    return len(values) >= 50 and bool(steady.all())
