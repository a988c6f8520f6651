"""A set of rules at a glance: its headline, and which rules fold under others."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from whenthen.rules.condition import ANYTHING, Condition, printable
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import alarms, facts
from whenthen.wording import quantity

NAMED = 5
"""So many columns of a long list are named."""
_CONFIRMED = pl.col("verdict") == "confirmed"


def is_alarm(found: RuleSet) -> bool:
    """Whether the rules make up one alarm, and so are judged together by its scorecard."""
    return found.scorecard is not None


def headline(found: RuleSet, total: int = 0) -> str:
    """What was found, in a sentence. The rules may be the first of a larger `total`."""
    patterns = facts.options(found).get("patterns") is True
    size = quantity(total or len(found), "pattern" if patterns else "rule")
    judged = found.has("verdict") and found.frame["verdict"].count()
    if found.has("criticality") and len(found) and not is_alarm(found):
        return f"{size} explained."
    if is_alarm(found):
        text = alarms.headline(found)
    elif found.has("earlier") and len(found):
        text = _rechecked(found, total or len(found)) if judged else f"{size} recounted."
    elif judged or found.miner == "mine":
        text = _mined(found)
    else:
        text = f"{size}." if len(found) else "No rules."
    if found.settings.get("failed_units"):
        return f"{text} Some units could not be used."
    return text if found.complete else f"{text} The search was cut short."


def _count(found: RuleSet, test: pl.Expr) -> int:
    """How many rules pass a test of their details. None do if they lack the detail."""
    try:
        return int(found.frame.select(test.sum()).item())
    except (pl.exceptions.ColumnNotFoundError, pl.exceptions.StructFieldNotFoundError):
        return 0


def _beat_chance(count: int, among: int) -> str:
    size = quantity(among, "rule")
    if not count:
        return f"None of {size} beats chance" if among > 1 else "1 rule does not beat chance"
    some = size if count == among else f"{count:,} of {size}"
    return f"{some} {'beats' if count == 1 else 'beat'} chance"


def _mined(found: RuleSet) -> str:
    if confirmed := _count(found, _CONFIRMED):
        return f"{_beat_chance(confirmed, len(found))}."
    if below := facts.setting(found.settings, "below_thresholds", int):
        verb = "is" if below == 1 else "are"
        return (
            f"{_beat_chance(below, below)}, but {verb} under the confidence or support asked for."
        )
    if any(map(facts.options(found).get, ("min_confidence", "min_support"))):
        return "No rule with the confidence and support asked for beats chance."
    return "Nothing beats chance."


def _rechecked(found: RuleSet, total: int) -> str:
    """How many of the rules that were confirmed still hold; without any, how many beat chance."""
    earlier = pl.col("earlier").struct["verdict"] == "confirmed"
    sure = _count(found, earlier)
    among = earlier if sure else pl.lit(True)
    holding = _count(found, among & _CONFIRMED)
    tested = holding + _count(found, among & ~_CONFIRMED & pl.col("p_value").is_not_null())
    if not tested:
        return f"{quantity(total, 'rule')} recounted, on too little new data to judge."
    left = (sure or total) - tested
    rest = f"; {left:,}{' more' * (not sure)} {'was' if left == 1 else 'were'} not judged" * (
        left > 0
    )
    if not sure:
        return f"{_beat_chance(holding, tested)} here{rest}."
    verb = "holds" if 1 in (holding, sure) else "hold"
    return f"{holding:,} of {quantity(sure, 'rule')} still {verb}{rest}."


def names(columns: Sequence[str]) -> str:
    """Some columns, as a sentence lists them.

    >>> names(["a", "b", "c"])
    'a, b and c'
    """
    named = list(map(printable, dict.fromkeys(columns)))
    if len(named) > NAMED + 1:
        named[NAMED:] = [f"{len(named) - NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


def groups(found: RuleSet, most: int) -> Iterator[str]:
    """A sentence for each group of columns that move together, first those that rules name."""
    named = {column for condition in found.compact().conditions for column in condition.columns}
    every = sorted(found.groups or (), key=named.isdisjoint)
    shown = len(every) if len(every) == most + 1 else most
    yield from (f"{names(group)} move together." for group in every[:shown])
    if more := len(every[shown:]):
        yield f"So do {more:,} more groups of columns, which --json lists."


def subjects(conditions: Iterable[Condition]) -> list[str]:
    """What conditions are about, as a rule's `via` names it: the item, or else the columns.

    >>> subjects([Condition("errors", has="E5"), Condition("heat", gt=30)])
    ['E5', 'heat']
    """
    found: list[str] = []
    for condition in conditions:
        item = condition.has
        found += condition.columns if item is None or item == ANYTHING else [item]
    return found


def indirect(rule: Rule, among: Sequence[Rule]) -> str:
    """What explains an indirect rule: a column between its two sides, or one that leads both."""
    when, via = subjects(rule.when), rule.via or []
    verb = "precedes" if len(set(when)) < 2 else "precede"
    said = f"{names(when)} also {verb} {names(subjects(rule.then))}"
    if not via:
        return f"{said}, through other columns"
    leading = (other for other in among if other.link == "direct" and _reads(other, via))
    if any(_predicts(other, when) for other in leading):
        return f"{said}, as both follow {names(via)}"
    return f"{said}, through {names(via)}"


def folded(rules: Sequence[Rule]) -> dict[int, list[int]]:
    """The places of the confirmed rules, each with those of the indirect rules that fold under it.

    An indirect rule goes under a direct one with the same THEN column or item, and for choice one
    that reads some of its `via`. With no such rule it stands alone.
    """
    confirmed = [at for at, rule in enumerate(rules) if facts.is_confirmed(rule)]
    direct = [at for at in confirmed if rules[at].link == "direct"]
    under: dict[int, list[int]] = {at: [] for at in confirmed}
    for at in (at for at in confirmed if rules[at].link == "indirect"):
        targets, via = subjects(rules[at].then), rules[at].via or []
        if hosts := [host for host in direct if _predicts(rules[host], targets)]:
            under[max(hosts, key=lambda host: _reads(rules[host], via))].append(at)
            del under[at]
    return under


def _reads(rule: Rule, some: Sequence[str]) -> bool:
    return not {*some}.isdisjoint(subjects(rule.when))


def _predicts(rule: Rule, some: Sequence[str]) -> bool:
    return not {*some}.isdisjoint(subjects(rule.then))
