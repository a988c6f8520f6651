"""Rules and numbers in plain words."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache

from whenthen.rules.condition import Condition, Variable, format_number, printable
from whenthen.rules.durations import format_steps
from whenthen.rules.rule import Moment, Rule, parse_moment
from whenthen.rules.timings import StartsWithin
from whenthen.table.axis import TimeAxis

NOTHING = "-"
_CROSSINGS = {
    "at least": "reaches",
    "above": "goes above",
    "at most": "falls to",
    "below": "falls below",
}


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


def subject(variable: Variable) -> str:
    """What a condition reads."""
    if variable.signal is None:
        return printable(variable.column)
    return variable.signal.words(variable.column)


def _number(value: float) -> str:
    """A bound exactly, and without an exponent unless it is extreme.

    >>> _number(3e-05), _number(1e-30)
    ('0.00003', '1e-30')
    """
    text = format_number(value)
    return f"{Decimal(text):f}" if "e-0" in text else text


def _ends(condition: Condition) -> dict[str, str]:
    ends = zip(_CROSSINGS, (condition.ge, condition.gt, condition.le, condition.lt), strict=True)
    return {word: _number(end) for word, end in ends if end is not None}


def _test(condition: Condition) -> str:
    if condition.ne is not None:
        return f"not {_test(Condition(condition.column, eq=condition.ne))}"
    if condition.eq is not None:
        value = condition.eq
        text = format_number(value) if isinstance(value, float) else str(value)
        return text.lower() if isinstance(value, bool) else printable(text)
    given = _ends(condition)
    if list(given) == ["at least", "at most"]:
        bounds = "from {} to {}".format(*given.values())
    else:
        bounds = " but ".join(f"{word} {end}" for word, end in given.items())
    return bounds if condition.state is None else f"{printable(condition.state)} ({bounds})"


def clause(condition: Condition, *, ahead: bool = False) -> str:
    """One condition, with its bounds exactly as stored. `ahead` is for an onset yet to come.

    >>> clause(Condition("wind", ge=3400, lt=3500))
    'wind is at least 3400 but below 3500'
    """
    name = subject(condition.variable)
    item = None if condition.has is None else printable(condition.has)
    if not isinstance(condition.timing, StartsWithin):
        plain = f"{name} is {_test(condition)}" if item is None else f"{name} includes {item}"
        return listed([plain, condition.timing], " ")
    span = condition.timing.span
    state = f"be {_test(condition)}" if item is None else f"include {item}"
    if not ahead:
        return f"{name} has come to {state} in the last {span}"
    if len(ends := _ends(condition)) == 1:
        ((word, end),) = ends.items()
        return f"{name} {_CROSSINGS[word]} {end} within {span}"
    return f"{name} comes to {state} within {span}"


def sides(rule: Rule) -> tuple[str, str]:
    """What follows "when", and what follows "then", with the delay."""
    when = " and ".join(map(clause, rule.when))
    ahead = rule.warns and rule.earliest is None
    then = " and ".join(clause(condition, ahead=ahead) for condition in rule.then)
    if ahead:
        return when, then
    later = f"{' to '.join(rule.delays)} later" if rule.lag else "at the same time"
    return when, f"{later} {then}"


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
