"""Reading the text form of a rule. Nothing in it is evaluated as code."""

import math
import re
from fractions import Fraction
from typing import Any

import msgspec

from whenthen.errors import WhenThenError
from whenthen.rules import signals, timings
from whenthen.rules.condition import CLOCK_COLUMN, Condition, Value, Variable
from whenthen.rules.cursor import END, NUMBER, Cursor, stop
from whenthen.rules.durations import DAY, SECOND, WEEK, WEEKDAYS, Duration
from whenthen.rules.rule import Moment, Recurring, Rule, parse_moment
from whenthen.rules.timings import ONE_STEP, Starts, StartsWithin

_MOMENT = r"[0-9]{4}-[0-9-]{5}(?:[T ][0-9][0-9:.]*(?:Z|[-+][0-9:]+)?)?|[0-9]+"
_CLOCK = rf"(?:({'|'.join(WEEKDAYS)})\s+)?([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?"
_SIGNS = {">=": "ge", "<=": "le", ">": "gt", "<": "lt"}
_AFTER_VALUE = rf"(?=\s*(?:$|=>|->|\()|\s+{stop(timings.GRAMMAR.phrases)})"


class _Reader(Cursor):
    """One method for each part of the grammar."""

    def variable(self) -> Variable:
        if clock := signals.CLOCKS.read(self):
            return Variable(CLOCK_COLUMN, clock)
        column = self.name("a column's name", signals.GRAMMAR.phrases)
        return Variable(column, signals.GRAMMAR.read(self))

    def value(self) -> Value:
        if not (literal := self.take(rf"(?:true|false|{NUMBER}){_AFTER_VALUE}")):
            return self.name("a value", timings.GRAMMAR.phrases)
        word = literal[0].lower()
        if word in ("true", "false"):
            return word == "true"
        return int(word) if re.fullmatch(r"-?[0-9]{1,20}", word) else float(word)

    def test(self) -> dict[str, Any]:
        if sign := self.take("|".join(_SIGNS)):
            return {_SIGNS[sign[0]]: self.number()}
        if self.take(rf"has{END}"):
            return {"has": self.name("an item", timings.GRAMMAR.phrases)}
        if sign := self.take("[=!]?=(?![=>])"):
            return {"ne" if sign[0] == "!=" else "eq": self.value()}
        self.need(rf"in{END}", "a test (>=, >, <=, <, =, !=, in or has)")
        opening, low = self.need(r"[\[(]", "[ or (")[0], self.number()
        self.need(",", "a comma")
        high, closing = self.number(), self.need(r"[\])]", "] or )")[0]
        return {"ge" if opening == "[" else "gt": low, "le" if closing == "]" else "lt": high}

    def condition(self) -> Condition:
        variable, test = self.variable(), self.test()
        if self.take(r"\("):
            test["state"] = self.name("a state's name")
            self.need(r"\)", ")")
        timing = timings.GRAMMAR.read(self)
        condition = Condition(variable.column, signal=variable.signal, timing=timing, **test)
        condition.validate()
        return condition

    def conditions(self) -> tuple[Condition, ...]:
        found = [self.condition()]
        while self.take(rf"and{END}"):
            found.append(self.condition())
        return tuple(found)

    def delays(self) -> list[Duration]:
        first = self.duration()
        return [first, self.duration()] if self.take(rf"\.\.|to{END}") else [first]

    def moment(self) -> Moment:
        return parse_moment(self.need(_MOMENT, "a time (2024-09-08T20:16) or a row number")[0])

    def clock(self, weekly: bool) -> int:
        expected = "a day and time (Monday 06:00)" if weekly else "a time (06:00)"
        match = self.need(_CLOCK, expected)
        if bool(match[1]) != weekly:
            self.at = match.start()
            self.fail(expected)
        day = WEEKDAYS.index(match[1].title()) if weekly else 0
        return day * DAY + int(match[2]) * 3600 + int(match[3]) * 60 + int(match[4] or 0)

    def recurring(self) -> Recurring:
        weekly = self.need("day|week", "day or week")[0].lower() == "week"
        start = self.clock(weekly)
        self.need("to", "'to'")
        return Recurring("week" if weekly else "day", start, self.clock(weekly))

    def period(self) -> tuple[Moment, Moment]:
        start = self.moment()
        self.need(r"to|\.\.", "'to'")
        return start, self.moment()


def parse_rule(text: str, *, step_seconds: float | None = None) -> Rule:
    """Read a rule from its text form.

    A lag given as a duration is rounded to `step_seconds`; without that, the duration itself
    serves as the step until the rule meets data.

    >>> parse_rule("light in [0, 7] and weather = clouds => heat >= 28.3 after 30min",
    ...            step_seconds=300).lag
    6
    """
    reader = _Reader(text)
    reader.take(r"when\s+(?![<>=]|in\s|has\s)")
    when = reader.conditions()
    reader.need(rf"=>|->|then{END}", "'and', '=>' or a timing such as 'for 20min'")
    then = reader.conditions()
    clauses = {
        "after": reader.delays,
        "during": reader.period,
        "every": reader.recurring,
        "since": reader.moment,
    }
    found: dict[str, Any] = {}
    while not reader.take(r"\Z"):
        left = [word for word in clauses if word not in found]
        word = reader.need("|".join(left) or r"\Z", f"{', '.join(left)} or the end")[0].lower()
        found[word] = clauses[word]()
    spans = [c.timing.span for c in then if isinstance(c.timing, StartsWithin)]
    delays = found.get("after") or spans[:1] or [Duration.parse(0)]
    if len(then) == 1 and isinstance(then[0].timing, Starts) and _from_next_step(delays):
        onset = StartsWithin(delays[1], of=then[0].timing.of)
        then, delays = (msgspec.structs.replace(then[0], timing=onset),), delays[1:]
    step_seconds = step_seconds or _common_step(delays)
    *earliest, lag = (delay.steps(step_seconds) for delay in delays)
    if earliest and earliest[0] > lag:
        raise WhenThenError("The range {}..{} runs backward. Put the nearer first.".format(*delays))
    scope = found.get("during"), found.get("every"), found.get("since")
    return Rule(when, then, lag, *scope, step_seconds, earliest=next(iter(earliest), None))


def _from_next_step(delays: list[Duration]) -> bool:
    """Whether a range is `1 step..3h`, which means the same on data of any step."""
    return len(delays) == 2 and delays[0] == ONE_STEP and not delays[1].in_steps


def _common_step(delays: list[Duration]) -> float | None:
    """The longest step of which each delay is a whole number; None if they are steps already."""
    given = [delay for delay in delays if delay.amount]
    if all(delay.in_steps for delay in given):
        return None
    if any(delay.in_steps for delay in given):
        raise WhenThenError("Give both ends of the range in steps, or both with a unit: 1h..3h.")
    step = Fraction(math.gcd(*(round(delay.amount * SECOND) for delay in given)) or 1, SECOND)
    # On trading days, 7d is seven steps and 1w is five.
    return float(step if step % WEEK or all(delay.in_weeks for delay in given) else DAY)


def parse_conditions(text: str) -> tuple[Condition, ...]:
    """Read conditions joined by `and`."""
    reader = _Reader(text)
    conditions = reader.conditions()
    reader.need(r"\Z", "'and' or the end")
    return conditions


def parse_variable(text: str) -> Variable:
    """Read a column's name with an optional signal, such as `wind change over 1h`."""
    reader = _Reader(text)
    variable = reader.variable()
    reader.need(r"\Z", "a signal, such as 'change over 1h' or 'mean over 1h',")
    return variable


def parse_recurring(text: str) -> Recurring:
    """Read `every day 06:00 to 09:00`."""
    reader = _Reader(text)
    reader.need("every", "'every'")
    recurring = reader.recurring()
    reader.need(r"\Z", "the end")
    return recurring
