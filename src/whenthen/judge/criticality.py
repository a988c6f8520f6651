"""How much each condition of a rule matters (xNiaARMTS, equations 7 to 14)."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import polars as pl

from whenthen.arrays import Floats, Integers
from whenthen.counting.extremes import Extremes
from whenthen.counting.ranges import SCOPE, THEN, WHEN
from whenthen.counting.recount import Recount, Slots
from whenthen.rules import layout, measures

Value = TypeVar("Value", float, pl.Expr)
WEIGHTS = {
    "when_coverage": 0.5,
    "when_inclusion": 0.3,
    "when_tightness": 0.2,
    "then_coverage": 0.4,
    "then_tightness": 0.6,
}


def score_parts(
    side: str, of: Mapping[str, Value], weights: Mapping[str, float]
) -> dict[str, Value]:
    """The weighted terms that add up to a condition's score."""
    if side == "when":
        return {
            name: of[name] * weights[f"when_{name}"]
            for name in ("coverage", "inclusion", "tightness")
        }
    return {
        "rarity": (1 - of["coverage"]) * weights["then_coverage"],
        "tightness": of["tightness"] * weights["then_tightness"],
    }


def criticality(recount: Recount, weights: Mapping[str, float]) -> pl.Series:
    """For each rule, its conditions ranked within each side, with their measures and scores."""
    slots, conditions = recount.stated, recount.rules.conditions
    rule, slot = np.nonzero((slots.sides == WHEN) | (slots.sides == THEN))
    position, is_when = slots.positions[rule, slot], slots.sides[rule, slot] == WHEN
    windows, lag = recount.windows[rule], np.where(is_when, 0, slots.lag[rule])
    scope = slots.positions[rule, -1]

    # Counted as the THEN of a rule with no WHEN, a condition's base rate is its coverage.
    sides = np.column_stack([np.full(len(rule), THEN), (scope >= 0) * SCOPE])
    alone = Slots(np.column_stack([position, scope]), sides, lag)
    others = recount.slots.take(rule[is_when])
    others.sides[np.arange(is_when.sum()), slot[is_when]] = 0
    without = np.zeros((len(rule), 5), dtype=np.int64)
    without[is_when] = recount.tally(others, windows[is_when, None])[:, 0]

    facts = pl.DataFrame(
        [
            (c.column, str(c), c.is_range and c.timing is None, c.variable.is_clock)
            for c in conditions
        ],
        schema={
            "column": pl.String,
            "condition": pl.String,
            "range": pl.Boolean,
            "clock": pl.Boolean,
        },
        orient="row",
    )
    mined = recount.rules.settings.get("mined")
    columns = max(1, len(mined if isinstance(mined, list) else recount.table.columns))
    values = {name: pl.col(name) for name in ("coverage", "inclusion", "tightness")}
    scores = [sum(score_parts(side, values, weights).values(), pl.lit(0)) for side in layout.SIDES]
    entries = (
        facts[position]
        .with_columns(
            rule=rule,
            is_when=is_when,
            alone=layout.counts_column(recount.tally(alone, windows[:, None])[:, 0]),
            rest=layout.counts_column(without, is_when),
            amplitude=pl.Series(_amplitude(recount, alone, windows), nan_to_null=True),
        )
        .with_columns(
            coverage=measures.column("base_rate", "alone"),
            inclusion=(
                pl.col("column").filter(~pl.col("clock")).n_unique().over("rule") / columns
            ).clip(0, 1),
        )
        .with_columns(
            amplitude=pl.when("range").then("amplitude"),
            inverse_frequency=pl.when(~pl.col("range")).then(1 - pl.col("coverage")),
        )
        .with_columns(tightness=pl.coalesce("amplitude", "inverse_frequency"))
        .with_columns(score=pl.when("is_when").then(scores[0]).otherwise(scores[1]))
        .sort(
            "rule",
            "is_when",
            "score",
            descending=[False, True, True],
            nulls_last=True,
            maintain_order=True,
        )
    )
    entry = pl.struct(
        pl.when("is_when").then(pl.lit("when")).otherwise(pl.lit("then")).alias("side"),
        pl.int_range(1, pl.len() + 1).over("rule", "is_when").alias("rank"),
        *("column", "condition", "coverage", "inclusion", "amplitude", "inverse_frequency"),
        *("tightness", "score"),
        pl.when("is_when")
        .then(
            pl.struct(
                measures.column("confidence", "rest"), pl.col("rest").struct.field("when", "both")
            )
        )
        .alias("without"),
    )
    listed = entries.select("rule", criticality=entry).group_by("rule", maintain_order=True)
    return listed.agg("criticality")["criticality"]


def _amplitude(recount: Recount, alone: Slots, windows: Integers) -> Floats:
    """1 - width / spread of each range, at the partners of its window's rows; NaN if no values."""
    vector, low, high = recount.tests[alone.positions[:, 0]].T
    vector, scope, size = vector.astype(np.int64), alone.positions[:, 1], len(recount.axis)
    # Where partners are a plain shift away, the shifted window of the vector itself serves.
    plain = (scope < 0) & ((alone.lag == 0) | recount.axis.regular)
    found = np.empty((len(vector), 2))
    shifted = (windows[plain] + alone.lag[plain, None]).clip(0, size)
    found[plain] = Extremes(recount.index.padded)(vector[plain], shifted)
    for lag, within in set(zip(alone.lag[~plain].tolist(), scope[~plain].tolist(), strict=True)):
        chosen = ~plain & (alone.lag == lag) & (scope == within)
        partners = recount.axis.partners(lag)
        if within >= 0:
            clock, start, end = recount.tests[within]
            seconds = recount.index.values[int(clock)]
            cycle = 1e6  # Any length beyond a week's seconds makes the wrap come out right.
            partners[(seconds - start) % cycle > (end - start) % cycle] = -1
        needed, place = np.unique(vector[chosen], return_inverse=True)
        moved = np.where(partners >= 0, recount.index.values[needed].take(partners, axis=1), np.nan)
        found[chosen] = Extremes(moved)(place, windows[chosen])
    least, most = found.T
    with np.errstate(all="ignore"):
        width = np.where(np.isinf(high), most, high) - np.where(np.isinf(low), least, low)
        tightness = np.where(most > least, (1 - width / (most - least)).clip(0, 1), 0.0)
    return np.where(least <= most, tightness, np.nan)
