"""What a logger writes in place of a blank where it has nothing to say, such as NA or -9999."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl
import polars.selectors as cs

from whenthen.reading.cells.values import ALWAYS_MISSING, MISSING_WORDS, to_numbers
from whenthen.table.extremes import CODES, named_codes, without
from whenthen.table.order import Timed

_ROWS = 12  # Devices that take turns leave cells empty from the first rows on.
_FILLERS = MISSING_WORDS | {format(code, "g") for code in CODES}


def find_fillers(frame: pl.DataFrame) -> list[str]:
    """The words and codes for "missing" in the first rows, if over a third of them hold one.

    >>> find_fillers(pl.DataFrame({"x": ["1", "NA"], "y": [-9999.0, 2.0]}))
    ['-9999', 'na']
    """
    head = frame.head(_ROWS).select(cs.string() | cs.numeric())
    rows = [{_spelled(cell) for cell in row if cell is not None} & _FILLERS for row in head.rows()]
    return sorted(set().union(*rows)) if 3 * sum(map(bool, rows)) > len(rows) else []


def _spelled(cell: object) -> str:
    return format(cell, "g") if isinstance(cell, float) else str(cell).strip().lower()


def without_fillers(timed: Timed, fillers: Collection[str]) -> Timed:
    """The rows with a blank for each of the `fillers`, and for any word that always means one."""
    if not fillers:
        return timed
    words, codes, columns = [*ALWAYS_MISSING, *fillers], named_codes(fillers), []
    for cells in timed.frame:
        blank = cells.is_null()
        if cells.dtype == pl.String:
            blank |= cells.str.strip_chars().str.to_lowercase().is_in(words)
        elif cells.dtype.is_numeric():
            blank = without(to_numbers(cells), codes).is_null()
        columns.append(cells.set(blank, None) if blank.sum() > cells.null_count() else cells)
    return replace(timed, frame=pl.DataFrame(columns))
