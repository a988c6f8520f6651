"""What an alarm is for: the event, how far ahead, and how many false alarms can be borne."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from whenthen.errors import WhenThenError
from whenthen.judge.events import Horizon
from whenthen.options.alarm import WarnOptions
from whenthen.rules.condition import ANYTHING, Condition
from whenthen.rules.durations import DURATION, Duration, format_steps
from whenthen.rules.rule import Rule
from whenthen.rules.text import parse_conditions
from whenthen.rules.timings import Starts
from whenthen.table.axis import TimeAxis
from whenthen.table.event_lists import events_column
from whenthen.table.table import Table

When = tuple[Condition, ...]
Alarm = tuple[When, ...]
"""It is on where all the conditions of any one rule hold."""


@dataclass(frozen=True)
class Goal:
    """To warn of a `condition`'s start or, for `listed` events, of each row where it holds."""

    condition: Condition
    listed: bool
    horizon: Horizon
    step_seconds: float | None

    @classmethod
    def asked(cls, options: WarnOptions, units: Sequence[Table]) -> "Goal":
        """The goal that options set."""
        table = units[0]
        if options.event is not None:
            condition = event_condition(options.event)
        elif column := events_column(table):
            kinds = {kind for unit in units for kind in unit.frame[column].explode().drop_nulls()}
            condition = Condition(column, has=column if kinds <= {column} else ANYTHING)
        else:
            raise WhenThenError("The list that --events names has no event.")
        horizon = _horizon(str(options.ahead), options.quiet, table.axis)
        return cls(condition, options.event is None, horizon, table.axis.step_seconds)

    @classmethod
    def saved(cls, settings: Mapping[str, Any], axis: TimeAxis) -> "Goal":
        """The goal that a rule file records, for data that may have another step."""
        if missing := [name for name in ("event", "ahead") if name not in settings]:
            raise WhenThenError(f"The alarm's settings lack {missing[0]!r}. Run warn again.")
        horizon = _horizon(str(settings["ahead"]), settings.get("quiet"), axis)
        condition = event_condition(str(settings["event"]))
        return cls(condition, settings.get("listed") is True, horizon, axis.step_seconds)

    def settings(self) -> dict[str, Any]:
        """What a rule file records of it."""
        near, far, quiet = (format_steps(steps, self.step_seconds) for steps in self.horizon)
        event = {"event": str(self.condition), "listed": self.listed}
        return event | {"ahead": f"{near}..{far}", "quiet": quiet}

    def rule(self, when: When, details: Mapping[str, Any]) -> Rule:
        """One of the alarm's rules."""
        then = self.condition
        if not self.listed:
            then = replace(then, timing=Starts(of=then.timing))
        near, far, _ = self.horizon
        return Rule(
            when, (then,), far, earliest=near, step_seconds=self.step_seconds, details=details
        )


def require(options: WarnOptions) -> None:
    """Refuse, before any data is read, options that set no goal."""
    if options.event is None and options.events is None:
        raise WhenThenError('Say what to warn of: --event "RH > 85", or --events failures.csv.')
    if options.ahead is None:
        raise WhenThenError("Say how long before the event to warn, such as --ahead 15min..1h.")


def sought(options: WarnOptions) -> list[Condition]:
    """The condition whose rows a large fleet's sample must keep."""
    return [] if options.event is None else [event_condition(options.event)]


def event_condition(text: str) -> Condition:
    """The one condition that --event names. To say that it `starts` changes nothing."""
    first, *others = parse_conditions(text)
    if others:
        raise WhenThenError(
            "--event takes one condition. To join several, add a column, as in "
            "--compute 'stress=RH > 85 and heat > 25' --event 'stress = true'."
        )
    if first.variable.is_clock:
        raise WhenThenError(f"'{first}' needs no warning. Give --event a condition on a column.")
    return first.before_onset


def budget(text: str | None, axis: TimeAxis) -> float | None:
    """A rate such as `1/week`, `2/30d` or `1/500 rows`, in false alarms for each row."""
    if text is None:
        return None
    match = re.fullmatch(r"\s*([0-9]*\.?[0-9]+)\s*(?:/|per |a )\s*([0-9.]*)\s*(.*?)\s*", text)
    span = f"{match[2] or 1}{match[3].lower()}" if match and any(match.group(2, 3)) else ""
    if not match or not re.fullmatch(DURATION, span) or not Duration.parse(span).amount:
        raise WhenThenError(
            f"--false-alarms must be a rate, such as 1/week, 2/day or 1/500 rows; got {text!r}."
        )
    length = Duration.parse(span)
    steps = axis.steps(span) if axis.kind == "trading" else length.exact_steps(axis.step_seconds)
    return float(match[1]) / (float(steps) or 1)


def _horizon(ahead: str, quiet: object, axis: TimeAxis) -> Horizon:
    """`3h` alone means up to three hours. No warning can come less than a step ahead."""
    ends = re.split(r"\.\.|,", ahead)
    if len(ends) > 2 or not all(ends) or re.search(r"\w\s*(-| to )", ahead):
        raise WhenThenError(f"--ahead takes one range, such as 15min..1h; got {ahead!r}.")
    near, far = map(axis.steps, ends if len(ends) == 2 else [0, *ends])
    if near > far:
        raise WhenThenError(f"--ahead {ahead} runs backward. Put the shorter time first.")
    if not far:
        step = Duration.of_steps(1, axis.step_seconds)
        raise WhenThenError(f"--ahead {ahead} is less than the time between rows, {step}.")
    return Horizon(max(1, near), far, far if quiet is None else axis.steps(quiet))
