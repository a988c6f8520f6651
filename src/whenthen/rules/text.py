"""Reading the text form of a rule. Nothing in it is evaluated as code."""

import json
import re
from typing import Any, NoReturn

from whenthen.errors import WhenThenError
from whenthen.rules.condition import (
    CHANGE,
    CLOCK_COLUMN,
    HOUR,
    MEDIAN,
    ONSET,
    PERCENT,
    WEEKDAY,
    WEEKDAYS,
    Condition,
    Variable,
    printable,
)
from whenthen.rules.durations import DAY, DURATION, Duration
from whenthen.rules.rule import Moment, Recurring, Rule, parse_moment

MAX_LENGTH = 100_000
_END = r"(?![\w.])"
_NUMBER = rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?{_END}"
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`"""
_SIGNAL = f"{PERCENT}|{CHANGE}|{MEDIAN}"
_STOP = rf"(?:and|in|has|then|after|during|since|every|{ONSET}|{_SIGNAL}){_END}"
_WORD = r"""(?:(?!->)[^\s"'`=<>!,()\[\]])+"""
_BARE = rf"{_WORD}(?: +(?!{_STOP}){_WORD})*"
_MOMENT = r"[0-9]{4}-[0-9-]{5}(?:[T ][0-9][0-9:.]*(?:Z|[-+][0-9:]+)?)?|[0-9]+"
_CLOCK = rf"(?:({'|'.join(WEEKDAYS)})\s+)?([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?"
_SIGNS = {">=": "ge", "<=": "le", ">": "gt", "<": "lt"}


class _Reader:
    """A cursor over the text, with one method for each part of the grammar."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise WhenThenError(f"A rule's text may have at most {MAX_LENGTH:,} characters.")
        self.text, self.at = text, 0
        # Bytes that the command line could not decode arrive as lone surrogates.
        if broken := re.search("[\ud800-\udfff]", text):
            self.at = broken.start()
            self.fail("text in UTF-8")

    def take(self, pattern: str) -> re.Match[str] | None:
        while self.text[self.at : self.at + 1].isspace():
            self.at += 1
        match = re.compile(pattern, re.IGNORECASE | re.ASCII).match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match

    def need(self, pattern: str, expected: str) -> re.Match[str]:
        return self.take(pattern) or self.fail(expected)

    def fail(self, expected: str) -> NoReturn:
        before = printable(self.text[max(0, self.at - 50) : self.at])
        after = printable(self.text[self.at : self.at + 25])
        raise WhenThenError(
            f"Expected {expected} at character {self.at + 1}:\n"
            f"  {before}{after}\n  {' ' * len(before)}^"
        )

    def name(self, expected: str) -> str:
        if not (quoted := self.take(_QUOTED)):
            return self.need(_BARE, expected)[0]
        if not quoted[0].startswith('"'):
            return quoted[0][1:-1]
        try:
            return str(json.loads(quoted[0], strict=False).encode().decode())
        except ValueError:
            self.at = quoted.start()
            self.fail("a quoted name with each backslash doubled")

    def number(self) -> float:
        return float(self.need(_NUMBER, "a number")[0])

    def duration(self) -> Duration:
        return Duration.parse(self.need(DURATION + _END, "steps (6) or a duration (30min)")[0])

    def variable(self) -> Variable:
        if clock := self.take(rf"({HOUR}|{WEEKDAY}){_END}"):
            return Variable(CLOCK_COLUMN, clock[0].lower())
        column = self.name("a column's name")
        signal = self.take(rf"({_SIGNAL}){_END}")
        return Variable(column, f"{signal[0].lower()} {self.duration()}" if signal else None)

    def test(self) -> dict[str, Any]:
        if sign := self.take("|".join(_SIGNS)):
            return {_SIGNS[sign[0]]: self.number()}
        if self.take(rf"has{_END}"):
            return {"has": self.name("an item")}
        if self.take("==?(?![=>])"):
            if literal := self.take(rf"(?:true|false|{_NUMBER})(?=\s*(?:$|=>|->|\()|\s+{_STOP})"):
                word = literal[0].lower()
                if word in ("true", "false"):
                    return {"eq": word == "true"}
                return {"eq": int(word) if re.fullmatch(r"-?[0-9]{1,20}", word) else float(word)}
            return {"eq": self.name("a value")}
        self.need(rf"in{_END}", "a test (>=, >, <=, <, =, in or has)")
        opening, low = self.need(r"[\[(]", "[ or (")[0], self.number()
        self.need(",", "a comma")
        high, closing = self.number(), self.need(r"[\])]", "] or )")[0]
        return {"ge" if opening == "[" else "gt": low, "le" if closing == "]" else "lt": high}

    def condition(self) -> Condition:
        variable, test = self.variable(), self.test()
        if self.take(r"\("):
            test["state"] = self.name("a state's name")
            self.need(r"\)", ")")
        signal = variable.signal
        if signal is None and self.take(ONSET):
            signal = f"{ONSET} {self.duration()}"
        condition = Condition(variable.column, signal=signal, **test)
        condition.validate()
        return condition

    def conditions(self) -> tuple[Condition, ...]:
        found = [self.condition()]
        while self.take(rf"and{_END}"):
            found.append(self.condition())
        return tuple(found)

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
    reader.need(rf"=>|->|then{_END}", "'and' or '=>'")
    then = reader.conditions()
    clauses = {
        "after": reader.duration,
        "during": reader.period,
        "every": reader.recurring,
        "since": reader.moment,
    }
    found: dict[str, Any] = {}
    while not reader.take(r"\Z"):
        left = [word for word in clauses if word not in found]
        word = reader.need("|".join(left) or r"\Z", f"{', '.join(left)} or the end")[0].lower()
        found[word] = clauses[word]()
    onsets = [str(c.signal).removeprefix(ONSET) for c in then if c.is_onset]
    delay = found.get("after") or Duration.parse(onsets[0] if onsets else 0)
    if step_seconds is None and not delay.in_steps and delay.amount:
        step_seconds = float(delay.amount)
    lag = delay.steps(step_seconds)
    return Rule(
        when, then, lag, found.get("during"), found.get("every"), found.get("since"), step_seconds
    )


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
    reader.need(r"\Z", f"'{CHANGE}', '{PERCENT}' or '{MEDIAN}' and a duration")
    return variable


def parse_recurring(text: str) -> Recurring:
    """Read `every day 06:00 to 09:00`."""
    reader = _Reader(text)
    reader.need("every", "'every'")
    recurring = reader.recurring()
    reader.need(r"\Z", "the end")
    return recurring
