"""A rule's row in the page's table, and the words above its charts."""

from collections.abc import Callable, Sequence
from typing import Any

from whenthen.rules.condition import printable
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import facts, summary, words
from whenthen.table.axis import TimeAxis

Entry = dict[str, Any]
PLACES = 5  # Decimals kept of a figure that the page filters and sorts by.
TONES = {"confirmed": "confirmed", facts.HOLDS: "confirmed", facts.FAILED: "failed"}


def _short(value: float | None) -> float | None:
    """A measure in fewer digits. It is rounded down, so that it passes the same filters."""
    if value is None:
        return None
    near = round(value, PLACES)
    return near if near <= value else round(near - 10**-PLACES, PLACES)


def entry(rule: Rule, found: RuleSet, axis: TimeAxis | None, among: Sequence[Rule]) -> Entry:
    """Each figure is its value, its text and perhaps an aside. Values are those of the JSON."""
    when, then = words.sides(rule)
    scope, standing = words.scope(rule, axis), facts.standing(rule)
    indirect = f"{summary.indirect(rule, among)}." if rule.link == "indirect" else ""
    recent = rule.since is not None and facts.counts(rule.recent)
    since = "since" if recent else ""

    def measure(name: str, text: Callable[[float | None], str]) -> tuple[Any, ...]:
        value = getattr(rule, name)
        return _short(value), text(value), f"{text(getattr(recent, name))} since" if recent else ""

    earlier = facts.counts(rule.earlier)
    before, lately = earlier and earlier.confidence, facts.earlier_recent(rule)
    said = [facts.evidence(rule), facts.before(rule), *facts.remarks(rule, found)]
    aside = [scope != "throughout" and f"{words.capital(scope)}.", indirect]
    return {
        "when": when,
        "then": then,
        "text": str(rule),
        "scope": scope,
        "reads": list(map(printable, summary.subjects(rule.when))),
        "predicts": list(map(printable, summary.subjects(rule.then))),
        "verdict": standing,
        "tone": TONES.get(standing or "", ""),
        "judged": facts.verdict(rule),
        "evidence": words.listed([*said, indirect and f"Indirect: {indirect}"], " "),
        "aside": words.listed([*aside, rule.verdict == "unconfirmed" and facts.verdict(rule)], " "),
        "lag": (rule.lag, words.lead(rule) if rule.lag else "none"),
        "before": (
            _short(before),
            words.percent(before),
            lately and f"{words.percent(lately.confidence)} since",
        ),
        "confidence": measure("confidence", words.percent),
        "anyway": measure("base_rate", words.percent)
        if rule.expected is None
        else (rule.expected, words.percent(rule.expected), since),
        "gain": (_short(facts.gain(rule)), facts.points(rule) or words.NOTHING, since),
        "lift": measure("lift", lambda lift: words.decimal(lift, 2)),
        "support": measure("support", words.percent),
        "episodes": (rule.episodes, words.whole(rule.episodes), since),
        "holds_in": (rule.holds_in, words.whole(rule.holds_in)),
    }


def by_key(entries: Sequence[Entry]) -> dict[str, list[Any]]:
    """The entries as a list for each key, which packs to half the size."""
    return {key: [entry[key] for entry in entries] for key in (entries[0] if entries else ())}


def columns(entries: Sequence[Entry], expected: bool) -> dict[str, str]:
    """The table's headings, less those under which no rule has anything."""

    def filled(key: str) -> bool:
        return any(entry[key][0] is not None for entry in entries)

    headings = {
        "before": filled("before") and "Held then",
        "confidence": "Held now" if filled("before") else "Held",
        "anyway": "Expected" if expected else "Base rate",
        "gain": "Gain",
        "lift": "Lift",
        "support": "Support",
        "episodes": filled("episodes") and "Episodes",
        "holds_in": filled("holds_in") and "Holds in",
        "verdict": any(entry["verdict"] for entry in entries) and "Verdict",
    }
    return {"at": "#", "when": "Rule", "lag": "Delay"} | {k: h for k, h in headings.items() if h}
