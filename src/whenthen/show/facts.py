"""What commands have added to a rule, put into words."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec

from whenthen.rules.condition import printable
from whenthen.rules.rule import Counts, Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import alarms
from whenthen.show.words import capital, decimal, listed, percent
from whenthen.wording import quantity

TELLING = 0.2
"""Where THEN's own past predicts this much more than its base rate, both are given."""
EXPECTED = '"Expected" is what THEN\'s own past and cycles predict.'
CAUTION = "A log shows what follows what, not why."
HOLDS, FAILED, UNTESTED = "still holds", "no longer confirmed", "not judged"


def setting(settings: Mapping[str, Any], name: str, form: Any) -> Any:
    """A setting in the form given, or None, since a rule file may have been edited by hand."""
    try:
        value = msgspec.convert(settings.get(name), form | None)
    except msgspec.ValidationError:
        return None
    return printable(value) if isinstance(value, str) else value


def options(found: RuleSet) -> dict[str, Any]:
    """The options that the rules were mined with, where those differ from the defaults."""
    return setting(found.settings, "options", dict[str, Any]) or {}


def counts(record: Mapping[str, Any] | None) -> Counts | None:
    """The counts in a detail such as `recent` or `earlier`, if all five are there."""
    found = [record.get(name) for name in Counts._fields] if record else [None]
    return None if None in found else Counts._make(found)


def own_counts(rule: Rule) -> Counts | None:
    """The counts of the time that the rule speaks for: since `since`, if it has one."""
    return (rule.since is not None and counts(rule.recent)) or rule.counts


def held(tally: Counts | None) -> str:
    """Confidence with the counts behind it, or why there is none."""
    if tally is None or not tally.pairs:
        return "not counted"
    if not tally.when:
        return "WHEN never holds" if tally.observed else "THEN has no values"
    return f"{percent(tally.confidence)} ({tally.both:,} of {tally.when:,})"


def figures(tally: Counts | None) -> str:
    """The four measures in a line."""
    if tally is None or not tally.when:
        return held(tally)
    return (
        f"confidence {held(tally)}, base rate {percent(tally.base_rate)}, "
        f"lift {decimal(tally.lift, 2)}, support {percent(tally.support)}"
    )


def episodes(rule: Rule) -> str:
    """How many separate times the rule came up, on the rows of `own_counts`; empty if unknown."""
    return "" if rule.episodes is None else quantity(rule.episodes, "episode")


def anyway(rule: Rule) -> float | None:
    """How often THEN would hold without WHEN: what is expected, or failing that its base rate."""
    tally = own_counts(rule)
    return (tally and tally.base_rate) if rule.expected is None else rule.expected


def gain(rule: Rule) -> float | None:
    """How much more often the rule held than THEN would anyway."""
    tally, usual = own_counts(rule), anyway(rule)
    return None if not (tally and tally.when) or usual is None else tally.both / tally.when - usual


def points(rule: Rule) -> str:
    """The gain in percentage points, which agrees with the two rounded figures beside it."""
    more, usual = gain(rule), anyway(rule)
    if more is None or usual is None:
        return ""
    whole = round(100 * (usual + more)) - round(100 * usual)
    return f"{whole:+}" if abs(more) >= 0.01 else f"{round(100 * more, 1) + 0.0:+}"


def claim(rule: Rule, *, brief: bool = True) -> str:
    """How often the rule held, and by how much that beats what would happen anyway."""
    tally = own_counts(rule)
    if tally is None or not tally.when:
        return f"{capital(held(tally))}."
    interval = () if brief else (rule.interval or ())[:2]
    likely = f" (likely {' to '.join(map(percent, interval))})" if interval else ""
    usual = f"a base rate of {percent(tally.base_rate)}"
    if rule.expected is not None:
        telling = not brief and rule.expected - (tally.base_rate or 0) >= TELLING
        overall = f" and {percent(tally.base_rate)} overall" if telling else ""
        usual = f"{percent(rule.expected)} expected{overall}"
    return f"Held {percent(tally.confidence)}{likely} against {usual}: {points(rule)} points."


def evidence(rule: Rule, *, brief: bool = False) -> str:
    """The claim, with the rows and episodes behind it."""
    tally = own_counts(rule)
    if tally is None or not tally.when:
        return claim(rule)
    rows = f"{tally.both:,} of " * (not brief) + quantity(tally.when, "row")
    return f"{claim(rule, brief=brief)} {listed([rows, episodes(rule)])}."


def earlier_recent(rule: Rule) -> Counts | None:
    """For a recent rule, its counts since it began, on the data that it was last counted on."""
    return counts((rule.earlier or {}).get("recent"))


def before(rule: Rule) -> str:
    """How the rule did when last counted; empty if it never was."""
    recent = earlier_recent(rule)
    tally = recent or counts(rule.earlier)
    span = "" if recent or rule.since is None else " over the whole log"
    return f"Earlier it held {held(tally)}{span}." if tally and tally.when else ""


def earlier_verdict(rule: Rule) -> str | None:
    """The verdict that the rule had before it was counted afresh."""
    return (rule.earlier or {}).get("verdict")


def standing(rule: Rule) -> str | None:
    """The verdict in a word or three. For a rule that was confirmed before: does it still hold?"""
    if rule.verdict is None:
        return (was := earlier_verdict(rule)) and f"{was} when mined"
    if "earlier" not in rule.details:
        return rule.verdict
    if not is_confirmed(rule) and rule.p_value is None:
        return UNTESTED
    if earlier_verdict(rule) != "confirmed":
        return rule.verdict
    return HOLDS if is_confirmed(rule) else FAILED


def verdict(rule: Rule) -> str:
    """The standing with its reason; empty if the rule was never judged."""
    if not (word := standing(rule)):
        return ""
    reason = printable(rule.reason or "") if rule.verdict else ""
    return f"{listed([capital(word), reason], '. ' if ': ' in reason else ': ')}."


def is_confirmed(rule: Rule) -> bool:
    """Whether the rule was judged to beat chance, on the data that it is counted on."""
    return rule.verdict == "confirmed"


def is_explained(rule: Rule) -> bool:
    """Whether the rule has a whole explanation, in the form that `explain` gives."""
    found = rule.stability
    return bool(found and len(found["windows"]) == 3 and rule.criticality and rule.profile)


def is_timed(rule: Rule) -> bool:
    """Whether the rule's moments are times, not row numbers."""
    starts = [part["start"] for part in (rule.profile or [])[:1]]
    moments = [*starts, *(rule.period or ()), rule.since]
    return any(isinstance(moment, str | datetime) for moment in moments)


def remarks(rule: Rule, found: RuleSet | None = None) -> list[str]:
    """Sentences on what only some rules have: warnings, units, notes."""
    said = [alarms.line(rule.warning, rule.step_seconds)] if rule.warning else []
    if rule.holds_in is not None:
        units = found and setting(found.settings, "units", int)
        among = (
            f"{rule.holds_in:,} of {units:,} units" if units else quantity(rule.holds_in, "unit")
        )
        said.append(f"It holds in {among}.")
    if rule.hidden:
        said.append(f"Hidden: {rule.hidden.rstrip('.')}.")
    return list(map(printable, [*said, *filter(None, [rule.note])]))
