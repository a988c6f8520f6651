"""The options of `mine`."""

from dataclasses import dataclass

from whenthen.options.jobs import MinerOptions
from whenthen.options.kinds import (
    LAGS,
    SHARE,
    SWITCH,
    Lags,
    Names,
    Span,
    one,
    option,
    several,
    whole,
)


@dataclass(frozen=True, kw_only=True)
class MineOptions(MinerOptions):
    """Options of the short list."""

    target: Names = option(
        (), several("TARGET"), "A column, or a condition such as 'RHair > 90'; by default all."
    )
    when: Names = option(
        (), several("COLUMN"), "Keep to rules with a WHEN condition on this; by default any."
    )
    lag: Lags | None = option(None, LAGS, "Such as 6, 30min or 0..3h; by default fits the log.")
    within: Span | None = option(
        None, one("DURATION"), "For a target condition, how far ahead to warn: 1h or 3h..6h."
    )
    min_support: float = option(0.0, SHARE, "The least share of pairs where a rule holds.")
    min_confidence: float = option(0.0, SHARE, "The least confidence.")
    max_when: int = option(3, whole(1, 3), "The most WHEN conditions.")
    max_rules: int = option(10, whole(1, 10**6), "The length of the list.")
    all: bool = option(False, SWITCH, "Also list the hidden rules, each with why it was hidden.")
