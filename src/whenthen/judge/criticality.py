"""How much each condition of a rule matters (xNiaARMTS, equations 7 to 14)."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import polars as pl

from whenthen.arrays import Floats, Integers
from whenthen.counting.extremes import Extremes
from whenthen.counting.ranges import SCOPE, THEN, WHEN
from whenthen.counting.recount import Recount, Slots
from whenthen.rules import layout, measures
from whenthen.rules.condition import Condition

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
        {
            "column": [c.column for c in conditions],
            "condition": list(map(str, conditions)),
            "range": [c.is_range and c.timing is None for c in conditions],
        }
    )
    least, greatest = _extremes(recount, alone, windows).T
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
            least=pl.Series(least, nan_to_null=True),
            greatest=pl.Series(greatest, nan_to_null=True),
            amplitude=pl.Series(
                _amplitude(recount.tests[position], least, greatest), nan_to_null=True
            ),
            inclusion=(_column_counts(conditions, rule, position)[rule] / columns).clip(0, 1),
        )
        .with_columns(coverage=measures.column("base_rate", "alone"))
        .with_columns(
            pl.when("range").then(pl.col("amplitude", "least", "greatest")),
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
        *("column", "condition", "coverage", "inclusion", "amplitude", "least", "greatest"),
        *("inverse_frequency", "tightness", "score"),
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


def _column_counts(conditions: Sequence[Condition], rule: Integers, position: Integers) -> Integers:
    """How many distinct columns each rule reads. A difference reads two, and the clock none."""
    read: list[set[str]] = [set() for _ in range(rule[-1] + 1)]
    columns = [c.columns if c.signal else (c.column,) for c in conditions]
    for at, own in zip(rule.tolist(), position.tolist(), strict=True):
        read[at].update(columns[own])
    return np.array(list(map(len, read)))


def _extremes(recount: Recount, alone: Slots, windows: Integers) -> Floats:
    """The least and greatest value that each condition meets in its window; NaN if none."""
    vector = recount.tests[alone.positions[:, 0], 0].astype(np.int64)
    scope, size = alone.positions[:, 1], len(recount.axis)
    # Where partners are a plain shift away, the shifted window of the vector itself serves.
    plain = (scope < 0) & ((alone.lag == 0) | recount.axis.regular)
    found = np.empty((len(vector), 2))
    shifted = (windows[plain] + alone.lag[plain, None]).clip(0, size)
    found[plain] = Extremes(recount.index.padded, recount.runner)(vector[plain], shifted)
    for lag, within in set(zip(alone.lag[~plain].tolist(), scope[~plain].tolist(), strict=True)):
        chosen = ~plain & (alone.lag == lag) & (scope == within)
        partners = recount.axis.partners(lag)
        if within >= 0:
            seconds = recount.index.values[int(recount.tests[within, 0])]
            partners[~recount.recurring[within].covers(seconds)] = -1
        needed, place = np.unique(vector[chosen], return_inverse=True)
        moved = np.where(partners >= 0, recount.index.values[needed].take(partners, axis=1), np.nan)
        found[chosen] = Extremes(moved, recount.runner)(place, windows[chosen])
    return np.where(found[:, :1] <= found[:, 1:], found, np.nan)


def _amplitude(tests: Floats, least: Floats, most: Floats) -> Floats:
    """1 - width / spread of each range, in which an open end counts as that extreme."""
    _, low, high = tests.T
    with np.errstate(all="ignore"):
        width = np.where(np.isinf(high), most, high) - np.where(np.isinf(low), least, low)
        tightness = np.where(most > least, (1 - width / (most - least)).clip(0, 1), 0.0)
    return np.where(least <= most, tightness, np.nan)
