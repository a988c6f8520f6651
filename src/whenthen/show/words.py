"""Rules and numbers in plain words."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from msgspec.structs import replace

from whenthen.rules.condition import Condition
from whenthen.rules.durations import format_steps
from whenthen.rules.rule import Moment, Rule, parse_moment
from whenthen.rules.timings import AsOf, Starts
from whenthen.show.clauses import clause
from whenthen.table.axis import TimeAxis

NOTHING = "-"


def percent(share: float | None) -> str:
    """A share in whole percent, with a decimal near the ends. Only all and none are 100% and 0%.

    >>> percent(0.873), percent(0.004), percent(0.99999), percent(1), percent(None)
    ('87%', '0.4%', '>99.9%', '100%', '-')
    """
    if share is None:
        return NOTHING
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def decimal(value: float | None, places: int = 3) -> str:
    """A measure to a fixed number of places."""
    return NOTHING if value is None else f"{value:.{places}f}"


def whole(count: int | None) -> str:
    """A count with thousands marks."""
    return NOTHING if count is None else f"{count:,}"


def moment(at: Moment | str) -> str:
    """A time without its idle zeros, or a row.

    >>> moment("2026-04-23T12:00:00"), moment("2026-04-23T00:00:00"), moment(161)
    ('2026-04-23 12:00', '2026-04-23', 'row 161')
    """
    at = parse_moment(at) if isinstance(at, str) else at
    if not isinstance(at, datetime):
        return f"row {at}"
    exact = at.second or at.microsecond
    return at.isoformat(" ", "auto" if exact else "minutes").removesuffix(" 00:00")


@lru_cache(maxsize=256)
def delay(lag: int, step_seconds: float | None) -> str:
    """A lag in words, remembered, as thousands of rules share a few."""
    return format_steps(lag, step_seconds) if lag else "0"


def is_ranged(rule: Rule) -> bool:
    """Whether THEN may hold at any of several delays."""
    return rule.earliest is not None or rule.warns


def _begins_later(rule: Rule) -> bool:
    """Whether a range of delays skips the next row. An uncounted rule's step is no log's."""
    return (rule.earliest or 0) > (1 if rule.counts else 0)


def later(rule: Rule) -> str:
    """When THEN holds, counted from WHEN."""
    if not rule.lag:
        return "at the same time"
    if not is_ranged(rule):
        return f"{delay(rule.lag, rule.step_seconds)} later"
    near, far = rule.delays
    return f"between {near} and {far} later" if _begins_later(rule) else f"within {far}"


def lead(rule: Rule, condition: Condition | None = None) -> str:
    """A rule's delay; or that of one WHEN condition, which may look further back."""
    nodes = condition.timing.chain() if condition and condition.timing else ()
    back = sum(node.span.steps(rule.step_seconds) for node in nodes if isinstance(node, AsOf))
    far = delay(rule.lag + back, rule.step_seconds)
    if _begins_later(rule):
        return f"{delay((rule.earliest or 0) + back, rule.step_seconds)} to {far}"
    return f"up to {far}" if is_ranged(rule) else far


def sides(rule: Rule) -> tuple[str, str]:
    """What follows "when", and what follows "then", with the delay."""
    when, outcome = " and ".join(map(clause, rule.when)), rule.then
    if rule.warns and rule.earliest is None:
        # The onset's span is the rule's range of delays, which is said once.
        outcome = tuple(replace(c, timing=Starts(of=c.before_onset.timing)) for c in outcome)
    then, timed = " and ".join(map(clause, outcome)), later(rule)
    simple = rule.warns and len(outcome) == 1 and not outcome[0].before_onset.timing
    return when, f"{then} {timed}" if simple and timed.startswith("within") else f"{timed} {then}"


def sentence(rule: Rule) -> str:
    """A rule as one would say it.

    >>> from whenthen import parse_rule
    >>> sentence(parse_rule("vent = open and wind < 3 => heat <= 15.5 after 20min"))
    'When vent is open and wind is below 3, then 20min later heat is at most 15.5.'
    """
    return "When {}, then {}.".format(*sides(rule))


def scope(rule: Rule, axis: TimeAxis | None = None) -> str:
    """Whether the rule speaks of the whole log, of the time since, or of a period.

    Given the log's `axis`, a period that takes in every row is no restriction.
    """
    period = rule.period
    if period and axis is not None:
        start, end = axis.positions(period)
        period = None if start <= axis.timeline[0] and end >= axis.timeline[-1] else period
    parts = [
        period and "from {} to {}".format(*map(moment, period)),
        rule.recurring and str(rule.recurring),
        rule.since is not None and f"since {moment(rule.since)}",
    ]
    return f"only {listed(parts)}" if any(parts) else "throughout"


def listed(parts: Iterable[object], separator: str = ", ") -> str:
    """The parts that say something, joined."""
    return separator.join(str(part) for part in parts if part)


def capital(text: str) -> str:
    """The text with a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]
