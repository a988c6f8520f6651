"""Every measure, as a ratio of counts. A zero denominator gives null."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import polars as pl

FORMULAS = {
    "support": (("both",), ("pairs",)),
    "confidence": (("both",), ("when",)),
    "base_rate": (("then",), ("observed",)),
    "lift": (("both", "observed"), ("when", "then")),
}
"""The counts that multiply above and below the line."""


def value(name: str, counts: Mapping[str, int]) -> float | None:
    """One measure of one rule."""
    above, below = (math.prod(counts[count] for count in side) for side in FORMULAS[name])
    return above / below if below else None


def column(name: str, counts: str = "counts") -> pl.Expr:
    """One measure of every rule, from a struct column of counts."""
    above, below = (
        math.prod((pl.col(counts).struct[count] for count in side), start=pl.lit(1, pl.Int64))
        for side in FORMULAS[name]
    )
    return pl.when(below > 0).then(above / below).alias(name)


def counts_all_rows(settings: Mapping[str, Any]) -> bool:
    """Whether a run counted as the TSARM-UDP paper does: rows with no partner too."""
    return settings.get("paper") is True and settings.get("miner") != "segments"


def threshold(share: float | Fraction, largest: int) -> Fraction:
    """The least fraction at or above a decimal whose denominator is at most `largest`.

    Any ratio of counts up to `largest` passes this exactly when it passes the decimal, and the
    cross products fit 64 bits.

    >>> threshold(0.28, 25), threshold(1 / 3, 1000)
    (Fraction(7, 25), Fraction(1, 3))
    """
    exact, largest = Fraction(str(share)), max(largest, 1)
    near = exact.limit_denominator(largest)
    if near >= exact:
        return near
    # The next fraction in the Farey sequence.
    below = -pow(near.numerator, -1, near.denominator) % near.denominator
    below += (largest - below) // near.denominator * near.denominator
    return Fraction((1 + near.numerator * below) // near.denominator, below)


def at_least(share: float | Fraction, total: int) -> int:
    """The least count that reaches a share of a total, compared as exact decimals."""
    return math.ceil(Fraction(str(share)) * total)
