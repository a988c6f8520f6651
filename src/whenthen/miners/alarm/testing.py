"""An alarm's scorecard: from the rows kept for its test, or afresh from new data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import polars as pl

from whenthen.arrays import Flags
from whenthen.errors import WhenThenError
from whenthen.judge import rotation
from whenthen.judge.chance import confidence_interval
from whenthen.judge.events import Events
from whenthen.judge.scorecard import score, week_steps
from whenthen.miners.alarm import history
from whenthen.miners.alarm.card import Card, Choice, Figures, Plain, PlainKind, Sides, card_of
from whenthen.miners.alarm.goal import Alarm, Goal
from whenthen.miners.alarm.record import Record
from whenthen.rules.ruleset import RuleSet
from whenthen.rules.text import parse_conditions
from whenthen.table.table import Table

UNSEEN = "rows kept from the search"
FEW_EVENTS = 5  # An alarm that fails the test on fewer may well be sound.


class Split:
    """A record's rows, parted into the `tested` and those for training."""

    def __init__(self, record: Record, tested: Flags) -> None:
        self.record, self.tested = record, tested
        self.training, self.testing = record.events.take(~tested), record.events.take(tested)

    def card(
        self, alarm: Alarm, choices: Sequence[Alarm], plain: tuple[PlainKind, Alarm] | None
    ) -> Card:
        """The figures of an alarm, of the stricter and looser `choices`, and of a plain alarm."""
        card = cast(Card, self._scored(alarm))
        if len(self.training) and len(self.testing):
            card["test_from"] = self.record.place(int(self.tested.argmax()))
        if len(self.testing) and len(self.record.units) > 1:
            card["test_units"] = len(self.testing.unit_rows)
        if plain is not None:
            card["plain"] = self._beside(alarm, *plain)
        alarms = sorted(filter(None, dict.fromkeys([alarm, *choices])), key=self._rows_on)
        card["trade"] = [
            Choice(rules=_texts(each), chosen=each == alarm, **self._scored(each))
            for each in alarms
        ]
        shown = self.tested if len(self.testing) else ~self.tested
        card["before"] = history.alarms_before(self.record, shown, alarm)
        card["run_up"] = history.run_up(self.record, alarm)
        return card

    def _scored(self, alarm: Alarm) -> Sides:
        fires, scored = self.record.fires(alarm), Sides()
        if len(self.training):
            scored["train"] = _figures(self.training, fires[~self.tested])
        if len(self.testing):
            scored["test"] = _figures(self.testing, fires[self.tested])
        return scored

    def _beside(self, alarm: Alarm, kind: PlainKind, other: Alarm) -> Plain:
        plain = cast(Plain, {"kind": kind, "rules": _texts(other), **self._scored(other)})
        if len(self.testing.rows):
            ours, theirs = (self.record.fires(each)[self.tested] for each in (alarm, other))
            plain["rules_do"] = rotation.compare(self.testing, ours, theirs)
        return plain

    def _rows_on(self, alarm: Alarm) -> int:
        return int(np.count_nonzero(self.record.fires(alarm) & self.record.events.open))


def verdict(record: Record, unseen: Flags, alarm: Alarm) -> dict[str, Any]:
    """The `verdict`, `reason` and `p_value` of the alarm, and so of each of its rules."""
    events, fires, p_value = record.events.take(unseen), record.fires(alarm)[unseen], None
    if not alarm:
        reason = "no alarm keeps within the budget"
    elif not len(events):
        reason = f"there are no {UNSEEN}"
    elif not len(events.rows):
        reason = f"no event came in the {UNSEEN}"
    else:
        p_value = rotation.p_value(events, fires, record.able(alarm)[unseen])
        found = score(events, fires)
        if (ahead := found.caught > found.by_chance) and p_value <= rotation.LEVEL:
            return {
                "verdict": "confirmed",
                "reason": f"beats chance on {UNSEEN}",
                "p_value": p_value,
            }
        reason = f"{'not clearly' if ahead else 'no'} better than chance on {UNSEEN}"
        if found.events < FEW_EVENTS:
            reason = f"too few events came in the {UNSEEN}"
    return {"verdict": "unconfirmed", "reason": reason, "p_value": p_value}


def retested(counted: RuleSet, units: Sequence[Table], earlier: Any) -> RuleSet:
    """A saved alarm with `scorecard.test` for all of some data, and its `earlier` `train`."""
    saved = card_of(earlier)
    record = Record(units, Goal.saved(counted.settings, units[0].axis))
    alarm = tuple(rule.when for rule in counted)
    choices = [_readable(each["rules"], record) for each in saved.get("trade", [])]
    plain = None
    if "plain" in saved and (other := _readable(saved["plain"]["rules"], record)):
        plain = saved["plain"]["kind"], other
    everywhere = np.ones(len(record.table), dtype=bool)
    card = Split(record, everywhere).card(alarm, choices, plain)
    if "train" in saved:
        card["train"] = saved["train"]
    unseen = record.unseen(counted.settings)
    card["searched_rows"] = int(np.count_nonzero(~unseen))
    judged = verdict(record, unseen, alarm)
    frame = counted.frame.with_columns(
        verdict=pl.lit(judged["verdict"]),
        reason=pl.lit(judged["reason"]),
        p_value=pl.lit(judged["p_value"], pl.Float64),
    )
    return replace(counted, frame=frame, scorecard=judged | card)


def _figures(events: Events, fires: Flags) -> Figures:
    found, week = score(events, fires), week_steps(events.axis)
    figures = found._asdict() | dict.fromkeys(["caught_interval", "false_per_week_interval"])
    if found.events:
        figures["caught_interval"] = confidence_interval(found.caught / found.events, found.events)
    if week:
        counts = rotation.count_interval(found.false_alarms)
        figures["false_per_week_interval"] = [count * week / found.rows for count in counts]
    return cast(Figures, figures)


def _texts(alarm: Alarm) -> list[str]:
    return [" and ".join(map(str, when)) for when in alarm]


def _readable(texts: list[str], record: Record) -> Alarm:
    """An alarm that was shown beside the chosen one; none if this data lacks one of its columns."""
    try:
        alarm = tuple(map(parse_conditions, texts))
        record.fires(alarm)
    except WhenThenError:
        return ()
    return alarm
