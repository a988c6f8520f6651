"""Results as tables, which `text_table` writes in each format."""

from collections.abc import Mapping
from typing import Any

from whenthen.rules.condition import format_number
from whenthen.rules.rule import Counts, Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import facts
from whenthen.show.text_table import TextTable
from whenthen.show.words import NOTHING, decimal, listed, moment, percent, whole

WINDOWS = ("earlier", "the rule's period", "later")
THIRDS = ("first third", "second third", "last third")
_UNCOUNTED = Counts(0, 0, 0, 0, 0)


def rules(found: RuleSet) -> TextTable:
    """A row for each rule, with the columns that any of them fills."""
    rows = []
    for at, rule in enumerate(found):
        expected = facts.as_mined(rule, "expected", float)
        # What is expected of a recent rule is for the time since, so the figures beside it are too.
        tallies = (rule.counts, facts.counts(rule, "earlier"), facts.counts(rule, "recent"))
        if expected is not None:
            tallies = (facts.own_counts(rule), None, None)
        now, earlier, recent = (tally or _UNCOUNTED for tally in tallies)
        rows.append(
            [
                *(str(at), str(rule), decimal(now.support), decimal(now.confidence)),
                *(decimal(earlier.confidence), decimal(recent.confidence)),
                *(decimal(expected), decimal(now.base_rate), decimal(now.lift, 2)),
                whole(facts.detail(rule.details, "episodes", int)),
                listed([facts.verdict(rule), *facts.remarks(rule, found.settings)], " "),
            ]
        )
    header = ["#", "rule", "support", "confidence", "earlier", "since", "expected"]
    header += ["base rate", "lift", "episodes", "remarks"]
    return TextTable("Rules", header, "rlrrrrrrrrl", rows).without_empty_columns(NOTHING)


def criticality(rule: Rule) -> TextTable:
    """The conditions, ranked within each side, and what the rule becomes without each."""
    rows = []
    for entry in rule.criticality:
        rest = entry["without"]
        rows.append(
            [
                *(entry["side"].upper(), str(entry["rank"]), entry["condition"]),
                *(decimal(entry[name], 4) for name in ("coverage", "inclusion", "tightness")),
                decimal(entry["score"], 4),
                f"{percent(rest['confidence'])} of {rest['when']:,}"
                if rest and rest["when"]
                else "",
            ]
        )
    header = ["side", "rank", "condition", "coverage", "inclusion", "tightness", "score"]
    return TextTable("Criticality", [*header, "held without it"], "lrlrrrrr", rows)


def without(rule: Rule) -> TextTable:
    """What the rule comes to with each WHEN condition left out."""
    rows = [
        ["with every condition", percent(rule.confidence), whole(rule.counts and rule.counts.when)]
    ]
    rows += [
        [f"without {entry['condition']}", percent(rest["confidence"]), whole(rest["when"])]
        for entry in rule.criticality
        if (rest := entry["without"])
    ]
    whole_log = rule.since is not None and not rule.period
    return TextTable(
        "", ["over the whole log" if whole_log else "the rule", "held", "of rows"], "lrr", rows
    )


def window_names(rule: Rule) -> tuple[str, ...]:
    """What the three windows are: the period moved back and forth, or thirds of the data."""
    return WINDOWS if rule.period and not rule.details.get("note") else THIRDS


def steadiness(rule: Rule) -> str:
    """The stability score and what it comes to."""
    found = rule.stability
    if found["score"] is None:
        return f"Stability: no score, as {found['reason']}"
    word = "stable" if found["stable"] else "not stable"
    return f"Stability: {found['score']:.4f}, {word} (lower is steadier)"


def stability(rule: Rule) -> TextTable:
    """The three windows."""
    rows = [
        [
            *(name, moment(window["start"]), moment(window["end"])),
            *(decimal(window[measure], 4) for measure in ("support", "confidence", "quality")),
            "partly outside the data" if window["partial"] else "",
        ]
        for name, window in zip(window_names(rule), rule.stability["windows"], strict=True)
    ]
    header = ["window", "from", "to", "support", "confidence", "quality", "note"]
    return TextTable(steadiness(rule), header, "lllrrrl", rows).without_empty_columns("")


def profile(rule: Rule) -> TextTable:
    """The rule's figures in each part of the log."""
    rows = [
        [
            *(moment(part["start"]), decimal(part["support"]), whole(part["when"])),
            *(decimal(part["base_rate"]), decimal(part["confidence"])),
        ]
        for part in rule.profile
    ]
    return TextTable(
        "Profile", ["from", "support", "WHEN rows", "base rate", "confidence"], "lrrrr", rows
    )


def explanation(rule: Rule) -> list[TextTable]:
    """The criticality, stability and profile of a rule; none if it is not explained."""
    return [criticality(rule), stability(rule), profile(rule)] if facts.is_explained(rule) else []


def units(rule: Rule) -> TextTable:
    """How the rule fared in each unit of a fleet."""
    rows = [
        [
            *(str(unit.unit), "yes" if unit.holds else "no", facts.held(tally)),
            *(percent(tally and tally.base_rate), decimal(tally and tally.lift, 2)),
        ]
        for unit in facts.detail(rule.details, "units", list[facts.Unit]) or ()
        for tally in [facts.as_counts(unit.counts)]
    ]
    return TextTable("Units", ["unit", "holds", "confidence", "base rate", "lift"], "llrrr", rows)


def columns(described: Mapping[str, Any]) -> TextTable:
    """How each column of a file was understood."""
    rows = [
        [
            *(column["name"], column["kind"], whole(column["missing"])),
            *("" if column[end] is None else format_number(column[end]) for end in ("min", "max")),
            column["reason"] or ("few values, so mined by value" if column["by_value"] else ""),
        ]
        for column in described["columns"]
    ]
    header = ["column", "kind", "missing", "min", "max", "note"]
    return TextTable("Columns", header, "llrrrl", rows).without_empty_columns("")
