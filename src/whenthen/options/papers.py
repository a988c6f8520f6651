"""The options of the papers' methods: `lagged`, `segments` and `explain`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from whenthen.options.jobs import CountOptions, MinerOptions
from whenthen.options.kinds import (
    LAGS,
    NUMBER,
    OBJECT,
    SHARE,
    SWITCH,
    Lags,
    Names,
    Span,
    choice,
    named,
    one,
    option,
    several,
    whole,
)


@dataclass(frozen=True, kw_only=True)
class LaggedOptions(MinerOptions):
    """Options of the exact search."""

    lag: Lags = option("1", LAGS, "Such as 6, 30min, 1..10 or 1,6,12.")
    min_support: float | None = option(None, SHARE, "By default 0.05, and at least ten pairs.")
    min_confidence: float = option(0.7, SHARE, "The least confidence.")
    min_udp: float | None = option(
        None,
        SHARE,
        "The least share of all pairs for a recent pattern; 1 turns them off. "
        "By default half the support, and at least ten pairs.",
    )
    max_when: int | None = option(None, whole(1, 10**4), "The most WHEN conditions.")
    max_then: int | None = option(None, whole(1, 10**4), "The most THEN conditions.")
    max_rules: int | None = option(
        None, whole(1, 10**8), "Stop here: by default 100,000, or 5,000,000 with a size limit."
    )
    max_patterns: int | None = option(
        None, whole(1, 10**15), "The work limit, in patterns counted; by default fits the log."
    )
    bins: int = option(3, whole(2, 100), "How many states each numeric column is cut into.")
    binning: str = option("frequency", choice("frequency", "width"), "What states have equal.")
    cuts: Names | Mapping[str, Sequence[float] | str] = option(
        (), named("COLUMN=3400,3500"), "Your own cuts; '*' stands for every other column."
    )
    states: Names = option((), several("NAMES"), "Names for the states, such as down,flat,up.")
    paper: bool = option(False, SWITCH, "Count as the TSARM-UDP paper does.")
    patterns: bool = option(
        False,
        SWITCH,
        "List every frequent or up-to-date pattern, whatever its confidence and lift.",
    )
    drop_idle: bool = option(
        False, SWITCH, "Leave out rules that say hardly more than a shorter one in the list."
    )


@dataclass(frozen=True, kw_only=True)
class SegmentOptions(MinerOptions):
    """Options of the swarm search."""

    lag: Lags = option("0", LAGS, "Such as 6, 30min or 0..3; each lag gets its own search.")
    min_support: float = option(0.0, SHARE, "The least support within the rule's period.")
    min_confidence: float | None = option(None, SHARE, "By default 0.6, or 0 with --paper.")
    max_when: int | None = option(None, whole(1, 10**4), "By default 3, or any with --paper.")
    max_then: int | None = option(None, whole(1, 10**4), "By default 1, or any with --paper.")
    max_rules: int | None = option(None, whole(1, 10**8), "By default 36, or all with --paper.")
    evaluations: int = option(10_000, whole(1, 10**7), "How many candidates the swarm scores.")
    algorithm: Any = option("pso", OBJECT, "pso, de, or a NiaPy algorithm's name (or object).")
    population: int = option(40, whole(4, 10**4), "How many particles.")
    interval: str | None = option(None, one("COLUMN"), "Take periods from this column's runs.")
    recurring: str | None = option(None, choice("day", "week"), "Find periods that recur.")
    paper: bool = option(False, SWITCH, "Use NiaARMTS's fitness and keep every distinct rule.")
    weights: Names | Mapping[str, float] = option(
        (),
        named("NAME=X"),
        "With --paper, the weight of support, confidence, inclusion, amplitude or shortness.",
    )

    @property
    def group_columns(self) -> tuple[str, ...]:
        return (*super().group_columns, *filter(None, [self.interval]))


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(CountOptions):
    """Options of an explanation."""

    shift: Span | None = option(None, one("DURATION"), "By default, the period's length.")
    limit: float = option(0.1, NUMBER, "A stability score under this is stable.")
    weights: Names | Mapping[str, float] = option(
        (),
        named("NAME=X"),
        "when_coverage (0.5), when_inclusion (0.3), when_tightness (0.2), "
        "then_coverage (0.4) or then_tightness (0.6).",
    )
    profile: str | None = option(
        None, choice("hour", "day", "week", "month", "year"), "By default fits the log."
    )
