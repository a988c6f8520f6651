"""What commands have added to a rule, read with care and put into words.

A rule file may have been edited by hand, so a detail of the wrong form counts as absent.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

import msgspec

from whenthen.rules.condition import printable
from whenthen.rules.rule import Counts, Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show.words import capital, decimal, listed, percent
from whenthen.wording import quantity

TELLING = 0.2
EXPECTED = '"Expected anyway" is what the THEN column\'s own past and cycles predict.'
CAUTION = "WHEN precedes or accompanies THEN; a log alone cannot show why."


class Alarms(msgspec.Struct, frozen=True):
    """How an early warning fared."""

    events: int
    caught: int
    alarms: int
    false_alarms: int


class Unit(msgspec.Struct, frozen=True):
    """How a rule fared in one unit of a fleet."""

    unit: str | int | float | bool | None
    counts: dict[str, int] | None = None
    holds: bool | None = None


def _form(name: str, shares: str, **others: Any) -> Any:
    return msgspec.defstruct(name, [*((n, float | None) for n in shares.split()), *others.items()])


_SPAN = {"start": str | int, "end": str | int, "when": int}
_Without = _form("_Without", "confidence", when=int)
_Entry = _form(
    "_Entry",
    "coverage inclusion tightness score",
    side=Literal["when", "then"],
    rank=int,
    condition=str,
    without=_Without | None,
)
_Window = _form("_Window", "support confidence quality", partial=bool, **_SPAN)
_Part = _form("_Part", "support confidence base_rate", **_SPAN)
_Stability = _form(
    "_Stability",
    "score",
    stable=bool | None,
    reason=str | None,
    windows=tuple[_Window, _Window, _Window],  # type: ignore[valid-type]
)
_Explanation = _form(
    "_Explanation",
    "",
    criticality=list[_Entry],  # type: ignore[valid-type]
    stability=_Stability,
    profile=list[_Part],  # type: ignore[valid-type]
)


def detail(details: Mapping[str, Any], name: str, form: Any) -> Any:
    """A detail or setting in the form given, or None. Text is made printable."""
    if details.get(name) is None:
        return None
    try:
        value = msgspec.convert(details.get(name), form | None)
    except msgspec.ValidationError:
        return None
    return printable(value) if isinstance(value, str) else value


def is_recounted(rule: Rule) -> bool:
    """Whether the counts are from `check` or `explain`, and so perhaps of other data."""
    return "earlier" in rule.details or "criticality" in rule.details


def as_mined(rule: Rule, name: str, form: Any) -> Any:
    """A detail that goes with the miner's counts, and would mislead beside any others."""
    return None if is_recounted(rule) else detail(rule.details, name, form)


def counts(rule: Rule, name: str) -> Counts | None:
    """A detail that holds counts: `recent`, `holdout` or `earlier`."""
    return as_counts(detail(rule.details, name, dict[str, int]))


def as_counts(found: Mapping[str, int] | None) -> Counts | None:
    """Counts from their JSON form, if all five are there."""
    return Counts(**found) if found and found.keys() == set(Counts._fields) else None


def own_counts(rule: Rule) -> Counts | None:
    """The counts of the time that the rule speaks for: since `since`, if it has one."""
    return (rule.since is not None and counts(rule, "recent")) or rule.counts


def held(tally: Counts | None) -> str:
    """Confidence with the counts behind it."""
    if tally is None:
        return "not counted"
    if not tally.when:
        return "WHEN never holds"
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
    """How many separate times the rule came up; empty if unknown."""
    count = detail(rule.details, "episodes", int)
    return "" if count is None else quantity(count, "episode")


def evidence(rule: Rule, *, brief: bool = False) -> str:
    """How often the rule held, against what would be expected anyway."""
    tally = own_counts(rule)
    if tally is None or not tally.when:
        return f"{capital(held(tally))}."
    interval = None if brief else as_mined(rule, "interval", tuple[float, float])
    expected = as_mined(rule, "expected", float)
    likely = " (likely {} to {})".format(*map(percent, interval)) if interval else ""
    anyway = f"a base rate of {percent(tally.base_rate)}"
    if expected is not None:
        # Where the past predicts much, the rule's gain looks slight without the base rate beside.
        telling = expected - (tally.base_rate or 0) >= TELLING
        overall = f" and {percent(tally.base_rate)} overall" if telling else ""
        anyway = f"{percent(expected)} expected anyway{overall}"
    # Episodes go with `counts`, which for a recent rule cover more than the rows named here.
    apart = "" if as_mined(rule, "warning", Alarms) else episodes(rule)  # Alarms stand for them.
    if apart and tally is not rule.counts:
        apart += " in the whole log"
    claim = f"Held {percent(tally.confidence)}{likely} against {anyway}"
    if brief:
        return f"{listed([claim, apart], ', in ')}."
    rows = f"{tally.both:,} of {quantity(tally.when, 'row')}"
    return f"{claim}: {listed([rows, apart])}."


def verdict(rule: Rule) -> str:
    """The verdict with its reason; empty if the rule was not judged."""
    word, reason = (detail(rule.details, name, str) for name in ("verdict", "reason"))
    if not word:
        return ""
    word = capital(word) + " when mined" * is_recounted(rule)
    return f"{listed([word, reason], '. ' if reason and ': ' in reason else ': ')}."


def is_confirmed(rule: Rule) -> bool:
    """Whether the rule was judged to beat chance."""
    return rule.details.get("verdict") == "confirmed"


def is_explained(rule: Rule) -> bool:
    """Whether the rule has a whole explanation, in the form that `explain` gives."""
    if "criticality" not in rule.details:
        return False
    try:
        msgspec.convert(dict(rule.details), _Explanation)
    except msgspec.ValidationError:
        return False
    return True


def is_timed(rule: Rule) -> bool:
    """Whether the rule's moments are times, not row numbers."""
    starts = [part["start"] for part in rule.profile[:1]] if is_explained(rule) else []
    moments = [*starts, *(rule.period or ()), rule.since]
    return any(isinstance(moment, str | datetime) for moment in moments)


def remarks(rule: Rule, settings: Mapping[str, Any]) -> list[str]:
    """Sentences on what only some rules have: warnings, units, notes."""
    said = []
    if alarms := as_mined(rule, "warning", Alarms):
        said.append(
            f"Caught {alarms.caught:,} of {quantity(alarms.events, 'event')}, with "
            f"{alarms.false_alarms:,} of {quantity(alarms.alarms, 'alarm')} false."
        )
    if (holding := detail(rule.details, "holds_in", int)) is not None:
        units = detail(settings, "units", int)
        among = quantity(holding, "unit") if units is None else f"{holding:,} of {units:,} units"
        said.append(f"It holds in {among}.")
    if hidden := detail(rule.details, "hidden", str):
        said.append(f"Hidden: {hidden.rstrip('.')}.")
    if note := detail(rule.details, "note", str):
        said.append(note)
    return said


def headline(found: RuleSet, total: int = 0) -> str:
    """What was found, in a sentence. The rules may be the first of a larger `total`."""
    size = quantity(total or len(found), "rule")
    if "criticality" in found.frame or "earlier" in found.frame:
        return f"{size} {'explained' if 'criticality' in found.frame else 'recounted'}."
    judged = "verdict" in found.frame and found.frame["verdict"].count()
    if not (judged or found.settings.get("miner") == "mine"):
        text = f"{size}." if len(found) else "No rules."
    elif not judged or not (confirmed := (found.frame["verdict"] == "confirmed").sum()):
        text = "Nothing beats chance."
    else:
        verb = "beats" if confirmed == 1 else "beat"
        text = f"{size if confirmed == len(found) else f'{confirmed:,} of {size}'} {verb} chance."
    if found.settings.get("failed_units"):
        return f"{text} Some units could not be used."
    return text if found.complete else f"{text} The search was cut short."
