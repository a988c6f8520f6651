"""The rule file's versions. A file gets the lowest whose readers count its rules rightly.

Version 2 adds window signals and their chains, timings, `ne`, `earliest`, scorecards and lists of
events, and on trading days a span in weeks or months skips the weekends.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import msgspec
import polars as pl

from whenthen.errors import WhenThenError
from whenthen.rules.chains import Node
from whenthen.rules.condition import ANYTHING, Condition
from whenthen.rules.durations import DAY, MONTH, Duration
from whenthen.rules.signals import Change, ClockSignal, MinusMedian, PercentChange
from whenthen.rules.timings import StartsWithin

LATEST = 2
_FIRST_NODES = Change | PercentChange | MinusMedian | ClockSignal | StartsWithin
_FIRST_FORMS = ("number", "comma number", "boolean", "category", "items", "spaced items")


def require_known(version: int) -> None:
    """Refuse a version that this release cannot read."""
    if not 1 <= version <= LATEST:
        raise WhenThenError(
            f"it has version {version}, and this whenthen reads 1 to {LATEST}; "
            "upgrade whenthen to read it"
        )


def needed(head: Mapping[str, Any], conditions: Iterable[Condition], frame: pl.DataFrame) -> int:
    """The version of a file with these top-level keys, conditions and rules."""
    daily = head["step_seconds"] in (DAY, None)
    first = (
        "scorecard" not in head
        and "earliest" not in frame
        and _prepared_as_at_first(head["settings"].get("preparation"))
        and all(_as_at_first(condition, daily) for condition in conditions)
    )
    return 1 if first else LATEST


def chain_texts(condition: Condition) -> dict[str, Any]:
    """A condition's `signal` and `timing` keys. A lone `starts within` is stored as a signal."""
    signal, timing = (
        str(chain) if chain else None for chain in (condition.signal, condition.timing)
    )
    if not signal and isinstance(condition.timing, StartsWithin) and not condition.timing.of:
        signal, timing = timing, None
    return {"signal": signal, "timing": timing}


def from_version_1(condition: Condition, step_seconds: float | None) -> Condition:
    """The condition as version 1 counted it: in daily data, a month was 30 rows, trading or not."""
    for name in ("signal", "timing") if step_seconds == DAY else ():
        node = getattr(condition, name)
        if node and (span := _span(node)) and span.amount % MONTH == 0 and not span.in_steps:
            days = replace(node, span=Duration.of_steps(span.steps(DAY), DAY))
            return msgspec.structs.replace(condition, **{name: days})
    return condition


def _span(node: Node) -> Duration | None:
    return vars(node).get("span")


def _as_at_first(condition: Condition, daily: bool) -> bool:
    nodes = [node for c in (condition.signal, condition.timing) if c for node in c.chain()]
    if condition.ne is not None or condition.has == ANYTHING or len(nodes) > 1:
        return False
    weeks = any(span.in_weeks for span in map(_span, nodes) if span)
    return all(isinstance(node, _FIRST_NODES) for node in nodes) and not (weeks and daily)


def _prepared_as_at_first(saved: Any) -> bool:
    """Whether a saved preparation holds only what version 1 acts on, or may pass over."""

    def part(record: Any, key: str) -> dict[str, Any]:
        found = record.get(key) if isinstance(record, dict) else None
        return found if isinstance(found, dict) else {}

    return not isinstance(saved, dict) or (
        saved.keys() <= {"options", "time", "long", "forms", "codes", "fences", "guessed"}
        and all(form in _FIRST_FORMS for form in part(saved, "forms").values())
        and not part(saved, "options").keys() & {"events", "header_row"}
        and "zone" not in part(part(saved, "time"), "parts")
    )
