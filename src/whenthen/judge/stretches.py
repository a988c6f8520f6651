"""A sample of a long log, in unbroken stretches, that keeps its rare events."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.judge.constants import (
    BLOCK_LAGS,
    LEAST_EPISODES,
    RARE,
    SEARCHED_CELLS,
    SEARCHED_ROWS,
    STRETCHES,
)
from whenthen.rules.condition import Condition
from whenthen.table.table import Table, kind_of
from whenthen.table.vectors import Vectors


def sample(
    units: Sequence[Table], longest_lag: int, sought: Sequence[Condition] = ()
) -> Sequence[Table]:
    """Stretches spread over the units, and up to thrice as many rows around rare values.

    The log is cut into tiles beforehand, so a row's place in its stretch tells nothing.
    """
    tile, ends = BLOCK_LAGS * max(longest_lag, 60), np.cumsum([*map(len, units)])
    rows = int(np.clip(SEARCHED_CELLS // max(1, len(units[0].columns)), *SEARCHED_ROWS))
    rows, tiles = max(rows, 2 * STRETCHES * tile), -(-int(ends[-1]) // tile)
    if ends[-1] <= rows:
        return units
    kept, run = np.zeros(tiles, dtype=bool), rows // tile // STRETCHES
    kept[_spread(np.arange(tiles - run + 1), STRETCHES)[:, None] + np.arange(run)] = True
    rare = [
        np.unique(found // tile)
        for found in _rare_rows(units, RARE * ends[-1] / rows, sought)
        if len(found) >= LEAST_EPISODES
    ]
    room = 3 * rows // tile
    for left, found in zip(range(len(rare), 0, -1), sorted(rare, key=len), strict=True):
        added = _spread(found[~kept[found]], min(RARE, room // left))
        kept[added], room = True, room - len(added)
    parts = np.split(kept.repeat(tile)[: ends[-1]], ends[:-1])
    return [unit.take(part) for unit, part in zip(units, parts, strict=True) if part.any()]


def _spread(among: Integers, most: int) -> Integers:
    """Up to so many, evenly from the first to the last."""
    return among[np.linspace(0, len(among) - 1, min(most, len(among))).round().astype(np.int64)]


def _rare_rows(
    units: Sequence[Table], most: float, sought: Sequence[Condition]
) -> Iterator[Integers]:
    """The rows of each value, far tail or sought condition that has no more than `most`."""
    for name in units[0].columns:
        cells = pl.concat([unit.frame[name] for unit in units]).alias("cell")
        if kind_of(cells) == "number":
            usual = cells.gather_every(1 + len(cells) // 20_000)
            share = min(most / len(cells), 0.25)
            low, high = (usual.quantile(q) or 0.0 for q in (share, 1 - share))
            far = (cells < low - (high - low)) | (cells > high + (high - low))
            yield far.arg_true().to_numpy().astype(np.int64)
            continue
        frame = cells.to_frame().with_row_index()
        frame = (frame.explode("cell") if kind_of(cells) == "items" else frame).drop_nulls()
        few = frame["cell"].value_counts().filter(pl.col("count") <= most)["cell"]
        groups = frame.filter(pl.col("cell").is_in(few.implode())).group_by("cell").agg("index")
        yield from (rows.to_numpy().astype(np.int64) for rows in groups.sort("cell")["index"])
    for condition in sought:
        marks = np.concatenate([Vectors(unit).marks(condition) for unit in units])
        if len(starts := np.flatnonzero(marks[1:] > marks[:-1])) <= most:
            yield starts
