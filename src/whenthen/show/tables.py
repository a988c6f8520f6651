"""Results as tables, which `text_table` writes in each format."""

from collections.abc import Mapping
from typing import Any, Final

from whenthen.rules.condition import format_number, printable
from whenthen.rules.details import OUTSIDE, Criticality, StabilityWindow
from whenthen.rules.rule import Counts, Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import alarms, facts, summary
from whenthen.show.text_table import TextTable
from whenthen.show.words import NOTHING, decimal, listed, moment, percent, whole

WINDOWS = ("earlier", "the rule's period", "later")
THIRDS = ("first third", "second third", "last third")
MEASURES: Final = ("coverage", "inclusion", "tightness")
QUALITIES: Final = ("support", "confidence", "quality")
_UNCOUNTED = Counts(0, 0, 0, 0, 0)


def rules(found: RuleSet) -> TextTable:
    """A row for each rule, with the columns that any of them fills."""
    rows, every = [], list(found)
    for at, rule in enumerate(every):
        link = rule.link == "indirect" and f"Indirect: {summary.indirect(rule, every)}."
        expected = rule.expected
        # What is expected of a recent rule is for the time since, so the figures beside it are too.
        tallies = (rule.counts, facts.counts(rule.earlier), facts.counts(rule.recent))
        if expected is not None:
            tallies = (facts.own_counts(rule), tallies[1], None)
        now, earlier, recent = (tally or _UNCOUNTED for tally in tallies)
        rows.append(
            [
                *(str(at), str(rule), decimal(now.support), decimal(now.confidence)),
                *(decimal(earlier.confidence), decimal(recent.confidence)),
                *(decimal(expected), decimal(now.base_rate), decimal(now.lift, 2)),
                whole(rule.episodes),
                listed([facts.verdict(rule), link, *facts.remarks(rule, found)], " "),
            ]
        )
    header = ["#", "rule", "support", "confidence", "earlier", "since", "expected"]
    header += ["base rate", "lift", "episodes", "remarks"]
    return TextTable("Rules", header, "rlrrrrrrrrl", rows).without_empty_columns(NOTHING)


def trade(found: RuleSet) -> list[TextTable]:
    """An alarm beside stricter and looser ones; none if the rules are no alarm."""
    table = alarms.trade(found)
    return [table] if table else []


def criticality(rule: Rule) -> TextTable:
    """The conditions, ranked within each side, and what the rule becomes without each."""
    rows = []
    for entry in rule.criticality or ():
        rest = entry["without"]
        rows.append(
            [
                *(entry["side"].upper(), str(entry["rank"]), entry["condition"], _range(entry)),
                *(decimal(entry[name], 4) for name in MEASURES),
                decimal(entry["score"], 4),
                f"{percent(rest['confidence'])} of {rest['when']:,}"
                if rest and rest["when"]
                else "",
            ]
        )
    header = ["side", "rank", "condition", "range", "coverage", "inclusion", "tightness", "score"]
    return TextTable("Criticality", [*header, "held without it"], "lrllrrrrr", rows)


def _range(entry: Criticality) -> str:
    """The column's least and greatest value in the period, against which tightness is measured."""
    least, greatest = entry.get("least"), entry.get("greatest")
    return "" if least is None or greatest is None else f"[{least:.6g}, {greatest:.6g}]"


def ranges(rule: Rule) -> TextTable:
    """How narrow each condition on numbers is, beside the range of those numbers."""
    rows = [
        [entry["condition"], _range(entry), decimal(entry["tightness"], 2)]
        for entry in rule.criticality or ()
        if _range(entry)
    ]
    return TextTable("", ["condition", "its column's range", "tightness"], "lrr", rows)


def without(rule: Rule) -> TextTable:
    """What the rule comes to with each WHEN condition left out."""
    rows = [
        ["with every condition", percent(rule.confidence), whole(rule.counts and rule.counts.when)]
    ]
    rows += [
        [f"without {entry['condition']}", percent(rest["confidence"]), whole(rest["when"])]
        for entry in rule.criticality or ()
        if (rest := entry["without"])
    ]
    whole_log = rule.since is not None and not rule.period
    return TextTable(
        "", ["over the whole log" if whole_log else "the rule", "held", "of rows"], "lrr", rows
    )


def windows(rule: Rule) -> list[tuple[str, StabilityWindow]]:
    """The three windows by name: the period moved back and forth, or thirds of the data."""
    names = WINDOWS if rule.period and rule.note != OUTSIDE else THIRDS
    return list(zip(names, rule.stability["windows"], strict=True)) if rule.stability else []


def steadiness(rule: Rule) -> str:
    """The stability score and what it comes to."""
    found = rule.stability
    if not found or found["score"] is None:
        return f"Stability: no score, as {found['reason'] if found else 'it was not measured'}"
    word = "stable" if found["stable"] else "not stable"
    return f"Stability: {found['score']:.4f}, {word} (lower is steadier)"


def stability(rule: Rule) -> TextTable:
    """The three windows."""
    rows = [
        [
            *(name, moment(window["start"]), moment(window["end"])),
            *(decimal(window[measure], 4) for measure in QUALITIES),
            "partly outside the data" if window["partial"] else "",
        ]
        for name, window in windows(rule)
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
        for part in rule.profile or ()
    ]
    return TextTable(
        "Profile", ["from", "support", "WHEN rows", "base rate", "confidence"], "lrrrr", rows
    )


def explanation(rule: Rule) -> list[TextTable]:
    """The criticality, stability and profile of a rule; none if it is not explained."""
    return [criticality(rule), stability(rule), profile(rule)] if facts.is_explained(rule) else []


def units(rule: Rule) -> TextTable:
    """How the rule fared in each unit of a fleet, those where it holds first."""
    rows = [
        [
            *(printable(unit["unit"]), "yes" if unit["holds"] else "no"),
            printable(str(unit.get("note") or facts.held(tally))),
            *(percent(tally and tally.base_rate), decimal(tally and tally.lift, 2)),
        ]
        for unit in sorted(rule.units or (), key=lambda unit: not unit["holds"])
        for tally in [facts.counts(unit["counts"])]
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
