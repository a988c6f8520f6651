"""The form of an alarm's `scorecard`, which is the same in Python as in the rule file."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

import msgspec

from whenthen.errors import WhenThenError
from whenthen.rules.details import Verdict, WarningFigures

HORIZONS = 3  # How far back `before` and `run_up` look: enough to show an alarm that came early.
PlainKind = Literal["threshold", "clock", "age"]


class Figures(WarningFigures, total=False):
    """A `Score`, with 95% intervals for the share of events caught and the false alarms."""

    caught_interval: list[float] | None
    false_per_week_interval: list[float] | None


class Sides(TypedDict, total=False):
    """An alarm's figures on the rows that chose it, and on the others."""

    train: Figures
    test: Figures


class Choice(Sides):
    """One alarm of the trade between misses and false alarms. `rules` are each one's WHEN."""

    rules: list[str]
    chosen: bool


class Plain(Sides):
    """The alarm that one has without rules, and how the `rules_do` beside it on the test rows."""

    kind: PlainKind
    rules: list[str]
    rules_do: NotRequired[Literal["better", "not clearly better", "no better"]]


class Place(TypedDict):
    """A row's time or number, and in a fleet its unit."""

    time: str | int
    unit: NotRequired[str]


class Before(Place):
    """One event. Each run of the alarm `on` before it is [earliest, latest] in steps before."""

    lead_steps: int | None
    on: list[list[int]]


class Course(TypedDict):
    """A signal before the events. For a state, `mean` is the share of events that it preceded."""

    signal: str
    bounds: list[float]
    usual: float | None
    steps_before: list[int]
    mean: list[float | None]
    low: list[float | None]
    high: list[float | None]


class Card(Sides, total=False):
    """All that is known of an alarm. The verdict is on the test rows that no search saw."""

    verdict: Verdict
    reason: str
    p_value: float | None
    test_from: Place
    test_units: int
    searched_rows: int  # After a check, the rows of `test` that the search saw.
    plain: Plain
    trade: list[Choice]
    before: list[Before]
    run_up: list[Course]


def card_of(scorecard: Mapping[str, Any] | None) -> Card:
    """A scorecard that may have come from a file, checked."""
    try:
        return msgspec.convert(scorecard or {}, Card)
    except msgspec.ValidationError as error:
        raise WhenThenError(f"The alarm's scorecard is damaged: {error}. Run warn again.") from None


def shown(scored: Sides) -> Figures | None:
    """The figures to go by: the test's, if there was one."""
    return scored.get("test") or scored.get("train")
