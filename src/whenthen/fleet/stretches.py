"""Which rows to pool from a fleet too large for memory: long stretches, rare values first.

Workers mark their own units, so no unit need be in memory. `judge.stretches` samples those
that are.
"""

import math
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.rules.condition import Condition
from whenthen.table.table import Table, kind_of
from whenthen.table.vectors import Vectors

STRETCH_ROWS = 5000
"""Long beside any lag or window, so that few pairs are lost at a stretch's ends."""
LEAD_IN = 500
"""Rows kept before a stretch, so that an event at its start has its run-up."""
MOST_CODES = 100
"""A numeric column with more values than this is a measurement, not a set of codes."""


def count(rows: int) -> int:
    """How many stretches a unit of that length has."""
    return math.ceil(rows / STRETCH_ROWS)


def marks(table: Table, sought: Collection[Condition]) -> pl.DataFrame:
    """Each `stretch` of a unit with each `mark` in it: a label, item, code or sought condition.

    Every stretch also has the empty mark, which stands for the ordinary run of things.
    """
    found = [pl.repeat("", len(table), eager=True)]
    found += [values for values in table.frame.select(table.columns) if _is_discrete(values)]
    vectors = Vectors(table)
    for condition in sought:
        try:
            found.append(pl.Series(str(condition), vectors.holds(condition) == 1))
        except WhenThenError:
            continue  # Other units may have its column; if none has, the miner says so.
    stretch = np.arange(len(table)) // STRETCH_ROWS
    return pl.concat(_seen(values, stretch) for values in found)


def _is_discrete(values: pl.Series) -> bool:
    return kind_of(values) != "number" or values.n_unique() <= MOST_CODES


def _seen(values: pl.Series, stretch: Integers) -> pl.DataFrame:
    cells = pl.DataFrame({"stretch": stretch, "mark": values})
    if kind_of(values) == "items":
        cells = cells.explode("mark")
    named = pl.lit(f"{values.name}=") + pl.col("mark").cast(pl.String)
    return cells.drop_nulls().unique().with_columns(mark=named.cast(pl.Categorical))


def choose(
    marked: Mapping[str, pl.DataFrame], lengths: Mapping[str, int], most_rows: int
) -> dict[str, list[int]]:
    """The stretches to keep of each unit, about `most_rows` in all.

    Stretches are shuffled once, and each mark takes the first k in which it occurs, with k as
    large as there is room for. So a rare mark keeps all of its own, and the common ones share one
    random sample.
    """
    seen = pl.concat(own.with_columns(unit=pl.lit(name)) for name, own in marked.items())
    stretches = seen.select("unit", "stretch").unique().sort(pl.all())
    draws = np.random.default_rng(0).permutation(len(stretches))
    rest = pl.col("unit").replace_strict(lengths) - pl.col("stretch") * STRETCH_ROWS
    rows = rest.clip(upper_bound=STRETCH_ROWS) + LEAD_IN * (pl.col("stretch") > 0)
    kept = (
        seen.join(stretches.with_columns(draw=draws), on=["unit", "stretch"])
        .with_columns(turn=pl.col("draw").rank("ordinal").over("mark"))
        .group_by("unit", "stretch", "draw")
        .agg(pl.col("turn").min())
        .sort("turn", "draw")
        .filter(rows.cum_sum() - rows < most_rows)
    )
    return {str(unit): own["stretch"].to_list() for (unit,), own in kept.group_by("unit")}


def cut(table: Table, stretches: Collection[int]) -> Table:
    """The rows of those stretches. The others become gaps."""
    kept = np.zeros(len(table), np.bool_)
    for stretch in stretches:
        kept[max(0, stretch * STRETCH_ROWS - LEAD_IN) : (stretch + 1) * STRETCH_ROWS] = True
    return table if kept.all() else table.take(kept)
