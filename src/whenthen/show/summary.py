"""A set of rules at a glance: its headline, and which rules fold under others."""

from collections.abc import Iterator, Sequence

import polars as pl

from whenthen.rules.condition import printable
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import alarms, facts
from whenthen.wording import quantity

NAMED = 5
"""So many columns of a long list are named."""


def is_alarm(found: RuleSet) -> bool:
    """Whether the rules are shown as one alarm, by its scorecard, and not one by one."""
    return found.scorecard is not None and not found.has("criticality")


def headline(found: RuleSet, total: int = 0) -> str:
    """What was found, in a sentence. The rules may be the first of a larger `total`."""
    patterns = (facts.setting(found.settings, "options", dict) or {}).get("patterns") is True
    size = quantity(total or len(found), "pattern" if patterns else "rule")
    judged = found.has("verdict") and found.frame["verdict"].count()
    if found.has("criticality") and len(found):
        return f"{size} explained."
    if is_alarm(found):
        text = alarms.headline(found)
    elif found.has("earlier") and len(found):
        text = _rechecked(found, total > len(found)) if judged else f"{size} recounted."
    elif judged or found.miner == "mine":
        text = _mined(found)
    else:
        text = f"{size}." if len(found) else "No rules."
    if found.settings.get("failed_units"):
        return f"{text} Some units could not be used."
    return text if found.complete else f"{text} The search was cut short."


def _confirmed(found: RuleSet) -> pl.Series:
    return found.frame.get_column("verdict", default=pl.Series([], dtype=pl.String)) == "confirmed"


def _beat_chance(count: int, among: int, first: bool = False) -> str:
    size = f"{'the first ' * first}{quantity(among, 'rule')}"
    some = size if count == among and not first else f"{count:,} of {size}"
    return f"{some} {'beats' if count == 1 else 'beat'} chance"


def _mined(found: RuleSet) -> str:
    if confirmed := int(_confirmed(found).sum()):
        return f"{_beat_chance(confirmed, len(found))}."
    if below := facts.setting(found.settings, "below_thresholds", int):
        verb = "is" if below == 1 else "are"
        return (
            f"{_beat_chance(below, below)}, but {verb} under the confidence or support asked for."
        )
    return "Nothing beats chance."


def _rechecked(found: RuleSet, first: bool) -> str:
    """How many of the rules that were confirmed still hold; without any, how many beat chance."""
    rules = list(found)
    sure = [rule for rule in rules if facts.earlier_verdict(rule) == "confirmed"]
    standings = [facts.standing(rule) for rule in sure or rules]
    untested = standings.count(facts.UNTESTED)
    if untested == len(standings):
        return f"{quantity(len(rules), 'rule')} recounted, on too little new data to judge."
    rest = f"; {untested:,} could not be judged" if untested else ""
    if not sure:
        return f"{_beat_chance(standings.count('confirmed'), len(rules), first)} here{rest}."
    holding = standings.count(facts.HOLDS)
    verb = "holds" if 1 in (holding, len(sure)) else "hold"
    return f"{holding:,} of {quantity(len(sure), 'rule')} still {verb}{rest}."


def scorecard(found: RuleSet) -> list[str]:
    """Paragraphs on how an alarm fared; none if the rules are no alarm."""
    return alarms.summary(found) if is_alarm(found) else []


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


def reads(rule: Rule) -> list[str]:
    """The columns that a rule's WHEN reads."""
    return [column for condition in rule.when for column in condition.columns]


def predicts(rule: Rule) -> list[str]:
    """The columns that a rule's THEN reads."""
    return [column for condition in rule.then for column in condition.columns]


def indirect(rule: Rule, among: Sequence[Rule]) -> str:
    """What explains an indirect rule: a column between its two sides, or one that leads both."""
    when, via = reads(rule), rule.via or []
    verb = "precedes" if len(set(when)) < 2 else "precede"
    said = f"{names(when)} also {verb} {names(predicts(rule))}"
    if not via:
        return f"{said}, through other columns"
    direct = [other for other in among if other.link == "direct"]
    if any({*reads(other)} & {*via} and {*predicts(other)} & {*when} for other in direct):
        return f"{said}, as both follow {names(via)}"
    return f"{said}, through {names(via)}"


def folded(rules: Sequence[Rule]) -> dict[int, list[int]]:
    """The places of the confirmed rules, each with those of the indirect rules that fold under it.

    An indirect rule goes under a direct one with the same THEN column, and for choice one that
    reads a column of its `via`. With no such rule it stands alone.
    """
    confirmed = [at for at, rule in enumerate(rules) if facts.is_confirmed(rule)]
    direct = [at for at in confirmed if rules[at].link == "direct"]
    under: dict[int, list[int]] = {at: [] for at in confirmed}
    for at in (at for at in confirmed if rules[at].link == "indirect"):
        targets, via = {*predicts(rules[at])}, {*(rules[at].via or ())}
        if hosts := [host for host in direct if targets & {*predicts(rules[host])}]:
            under[max(hosts, key=lambda host: bool(via & {*reads(rules[host])}))].append(at)
            del under[at]
    return under
