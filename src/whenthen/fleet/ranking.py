"""The order and length of a fleet's list, once it is recounted."""

from dataclasses import replace

import polars as pl

from whenthen.fleet.likeness import NEAR_LAG, shape_of
from whenthen.miners.segments.miner import DEFAULT_RULES
from whenthen.options.jobs import MinerOptions
from whenthen.options.mine import MineOptions
from whenthen.options.papers import LaggedOptions, SegmentOptions
from whenthen.rules import measures
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.wording import quantity

MOST_UNCONFIRMED = 3
"""Every unit has its accidents, and they must not fill the list."""


def list_length(options: MinerOptions) -> int | None:
    """How many rules a short list has; None where every rule is wanted."""
    if isinstance(options, MineOptions) and not options.all:
        return options.max_rules
    if isinstance(options, SegmentOptions) and not options.paper:
        return options.max_rules or DEFAULT_RULES
    return None


def ranked(rules: RuleSet, options: MinerOptions) -> RuleSet:
    """The rules best first, and no more than `--max-rules`."""
    ordered, most = _ordered(rules, options), getattr(options, "max_rules", None)
    if isinstance(options, MineOptions) or most is None or len(ordered) <= most:
        return ordered
    note = f"Incomplete: --max-rules kept the best {most:,} of the fleet's {len(ordered):,} rules."
    return replace(ordered[:most], complete=False, notes=(*ordered.notes, note))


def _ordered(rules: RuleSet, options: MinerOptions) -> RuleSet:
    frame = rules.frame
    if isinstance(options, LaggedOptions):
        counts = (measures.column("confidence"), pl.col("counts").struct["both"])
        frame = frame.filter(pl.col("holds_in") > 0).sort(
            "holds_in", *counts, descending=True, maintain_order=True
        )
        lost = len(rules) - len(frame)
        note = (
            f"Left out {quantity(lost, 'rule')} that held in no unit once the units shared one set "
            "of bounds. If their levels differ, mine a --signal such as '* change over 1h'."
        )
        return replace(rules, frame=frame, notes=rules.notes + (note,) * (2 * lost > len(rules)))
    if not isinstance(options, MineOptions):
        frame = frame.sort("holds_in", "found_in", descending=True, maintain_order=True)
        return replace(rules, frame=frame.head(list_length(options) or len(frame)))
    if options.all:
        return rules
    kept: dict[int, Rule] = {}
    for at, rule in enumerate(rules):
        doubtful = sum(better.verdict != "confirmed" for better in kept.values())
        room = len(kept) < options.max_rules and doubtful < MOST_UNCONFIRMED
        if room and not any(_repeats(rule, better) for better in kept.values()):
            kept[at] = rule
    return rules[list(kept)]


def _repeats(rule: Rule, better: Rule) -> bool:
    """Whether a rule only varies a better one, and holds in no unit where that one fails."""
    (when, then), (better_when, better_then) = (
        [set(map(shape_of, side)) for side in (one.when, one.then)] for one in (rule, better)
    )
    return (
        then == better_then
        and (when <= better_when or when >= better_when)
        and abs(rule.lag - better.lag) <= max(1, NEAR_LAG * better.lag)
        and all(
            b["holds"] or not a["holds"]
            for a, b in zip(rule.units or (), better.units or (), strict=True)
        )
    )
