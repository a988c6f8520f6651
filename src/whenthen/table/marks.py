"""Columns that are blank unless something happened. There a blank is an observation."""

from collections.abc import Collection

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.reading.cells.values import is_missing_word, to_baskets, to_labels, to_numbers
from whenthen.reading.names import EVENT_WORDS, mentions
from whenthen.reading.times.columns import shape_of
from whenthen.reading.times.gaps import share_on_time, usual_gap
from whenthen.table.holding import chance_of_repeat

BASKET = pl.List(pl.String)
_FEW = 0.25  # Marks fill no more of the rows; above it, blanks are more likely lost readings.
_FEWEST_BLANKS = 10  # Fewer show no habit of leaving the column blank.
_MOST_CODES = 1000  # A column with more different numbers holds readings.
_SCHEDULED = 0.8  # With this share of gaps on time, values are a slower sensor's samples.
_REPEATS = 4  # Where chance gives so many repeats on average, it gives none once in fifty times.


def is_text(cells: pl.Series) -> bool:
    """Whether a column holds words, and not numbers or times."""
    return cells.dtype in (pl.String, pl.Categorical, pl.Enum) and shape_of(cells) is None


def is_code(cells: pl.Series) -> bool:
    """Whether a column's name says that its whole numbers stand for events."""
    if not mentions(cells.name, EVENT_WORDS) or shape_of(cells) != "number":
        return False
    return not (to_numbers(cells) % 1).sum()


def are_marks(cells: pl.Series, times: Integers) -> bool:
    """Whether a column of a wide table is blank but for marks. `times` are those of its rows."""
    if not _often_blank(cells):
        return False
    named, text = mentions(cells.name, EVENT_WORDS), is_text(cells)
    if not text and cells.n_unique() > (_MOST_CODES if named else 3):
        return False
    labels = to_labels(cells, ())
    rows, alike = np.flatnonzero(labels.is_not_null()), labels.drop_nulls().n_unique() == 1
    most = 1 if named and text and alike else 0.5 if named or alike else _FEW
    if not 0 < len(rows) <= most * len(cells):
        return False
    if not named and len(cells) - len(rows) < _FEWEST_BLANKS:
        return False
    if text and (named or alike):
        return True
    if not named and _is_one_run(rows):
        return False
    if text:
        slower = len(rows) > 5 and share_on_time(times[rows]) >= _SCHEDULED and usual_gap(rows) > 1
        return not slower and not only_changes(labels.drop_nulls())
    if alike and labels[int(rows[0])].lower() in ("1", "1.0", "true"):
        return True
    return is_code(cells) and labels.n_unique() <= 1 + max(5, len(rows) // 3) and "0" not in labels


def only_changes(words: pl.Series) -> bool:
    """Whether no word follows itself though chance would have it so: a state, written on change."""
    repeats = chance_of_repeat(words) * len(words)
    return repeats >= _REPEATS and not (words.head(-1) == words.tail(-1)).any()


def _often_blank(cells: pl.Series) -> bool:
    """A quick look, which spares most columns the closer one."""
    if cells.dtype.is_nested():
        return False
    if 2 * cells.null_count() >= len(cells) or cells.dtype != pl.String:
        return 2 * cells.null_count() >= len(cells)
    some = cells.gather_every(len(cells) // 50 | 1)
    return 4 * sum(is_missing_word((cell or "").strip()) for cell in some) >= len(some)


def repeats_a_mark(values: pl.Series) -> bool:
    """Whether an entity that reports at no step only ever says one word, such as "tripped"."""
    return len(values) > 2 and values.n_unique() == 1 and values.count() > 0 and is_text(values)


def _is_one_run(rows: Integers) -> bool:
    """Whether the values stand together, as those of a sensor that was fitted for a while."""
    return len(rows) > 20 and rows[-1] - rows[0] < 1.5 * len(rows)


def as_baskets(cells: pl.Series, missing: Collection[str], *, split: bool) -> pl.Series:
    """Each cell as a basket of one item, or none. With `split`, `a, b` is two.

    >>> as_baskets(pl.Series(["door open", None]), (), split=False).to_list()
    [['door open'], []]
    """
    if cells.dtype.is_nested():
        return to_baskets(cells, (), spaced=False).fill_null([])
    labels = to_labels(cells, missing)
    if split:
        return to_baskets(labels, (), spaced=False)
    return labels.reshape((-1, 1)).arr.to_list().list.drop_nulls()


def lists_items(cells: pl.Series) -> bool:
    """Whether cells such as `a, b` list several marks, as shown by those occurring apart too."""
    if cells.dtype != pl.String:
        return False
    distinct = to_labels(cells, ()).drop_nulls().unique()
    baskets = to_baskets(distinct, (), spaced=False)
    several = baskets.filter(baskets.list.len() > 1).explode()
    return 2 * several.is_in(distinct.implode()).sum() > len(several)


def gathered(baskets: pl.Series, rows: Integers, length: int) -> pl.Series:
    """`length` baskets, each with the items of all the `baskets` whose row it is."""
    items = pl.DataFrame({"item": baskets, "row": rows}).explode("item").drop_nulls()
    filled = items.group_by("row").agg(pl.col("item").unique(maintain_order=True))
    places = np.zeros(length, np.int64)
    places[filled["row"].to_numpy()] = np.arange(1, len(filled) + 1)
    return pl.concat([pl.Series([[]], dtype=BASKET), filled["item"]])[places].alias(baskets.name)


def unmarked_as_zero(values: pl.Series) -> pl.Series:
    """A typed column of marks that are numbers or truths, with 0 or false where there is none."""
    return values if values.dtype.is_nested() else values.fill_null(strategy="zero")
