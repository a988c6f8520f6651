"""Many units as one table, so that a signal or a count is worked out once for all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from whenthen.table.table import Table

ALL_TICKS = 2**60
"""Shared out among the units, it parts them further than any lag or window reaches."""


def end_to_end(units: Sequence[Table]) -> Table:
    """Units with one step and the same columns, each after a gap that nothing crosses.

    Rows keep their own clock for the hour of day, so the table's times need not rise.
    """
    first, axes = units[0], [unit.axis for unit in units]
    if len(units) == 1:
        return first
    gap = ALL_TICKS // len(units)
    ticks = np.concatenate([axis.ticks - axis.ticks[0] + at * gap for at, axis in enumerate(axes)])
    walls = [axis.wall for axis in axes if axis.wall is not None]
    wall = np.concatenate(walls) if walls else None
    axis = replace(first.axis, ticks=ticks, wall=wall, offsets=None)
    frame = pl.concat([unit.frame for unit in units], rechunk=True)
    return replace(first, frame=frame, axis=axis, unit=None, origins=None)
