"""One log, or a fleet's units end to end, with its events and the rows kept for the test."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whenthen.arrays import Flags, Integers
from whenthen.counting.rows import truth
from whenthen.errors import WhenThenError
from whenthen.judge import seen
from whenthen.judge.events import Events
from whenthen.miners.alarm.card import Place
from whenthen.miners.alarm.goal import Alarm, Goal
from whenthen.rules.rule import parse_moment
from whenthen.table.end_to_end import end_to_end
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors

TRAINED = "70%"  # The share of the rows, or of the units, learned from by default.
KEPT_SIGNALS = 24  # Those of a few alarms. More would be a large share of a long log's memory.


class Record:
    """The units as one table, so that each signal is derived once for all of them."""

    def __init__(self, units: Sequence[Table], goal: Goal) -> None:
        self.units, self.goal = units, goal
        self.table = end_to_end(units)
        self.vectors = Vectors(self.table)
        sizes = [len(unit) for unit in units]
        self._starts: Integers = np.cumsum([0, *sizes])
        holds = self.vectors.holds(goal.condition)
        events = Events.of(self.table.axis, holds, goal.horizon, listed=goal.listed)
        self.events = replace(events, unit=np.repeat(np.arange(len(units)), sizes))

    def fires(self, alarm: Alarm) -> Flags:
        """The rows where any rule's WHEN holds."""
        if len(self.vectors.vectors) > KEPT_SIGNALS:
            self.vectors = Vectors(self.table)
        fires = np.zeros(len(self.table), dtype=bool)
        for when in alarm:
            fires |= np.logical_and.reduce([self.vectors.marks(condition) for condition in when])
        return fires

    def able(self, alarm: Alarm) -> Flags:
        """The rows where some rule has all the values that it reads."""
        able = np.zeros(len(self.table), dtype=bool)
        for when in alarm:
            able |= ~np.isnan(truth(self.vectors, when))
        return able

    def place(self, row: int) -> Place:
        """A row's `time` (or number), and in a fleet its `unit`."""
        at = int(self.events.unit[row])
        unit = self.units[at]
        moment = unit.axis.moment(row - int(self._starts[at]))
        time = moment if isinstance(moment, int) else moment.isoformat()
        return Place(time=time) if unit.unit is None else Place(time=time, unit=unit.unit)

    def tested(self, given: object) -> Flags:
        """The rows from a share, a unit or a time on. A share of a fleet is of whole units."""
        names, rows = [unit.unit for unit in self.units], np.arange(len(self.table))
        start = TRAINED if given is None else str(given).strip()
        if start.lower() == "none":
            return rows < 0
        if percent := re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]+)?)\s*%", start):
            share = float(percent[1]) / 100
            if len(names) == 1:
                tested = rows >= round(share * len(rows))
            else:
                first_unit = min(round(share * len(names)), len(names) - (share < 1))
                tested = self.events.unit >= first_unit
        elif len(names) > 1 and start in names:
            tested = self.events.unit >= names.index(start)
        else:
            tested = self._from_time(start)
        if tested.all() or not tested.any():
            first, last = self.units[0].axis.moment(0), self.units[-1].axis.moment(-1)
            raise WhenThenError(
                f"--test-from {start} leaves no rows to {'learn from' if tested.any() else 'test'}"
                f": the data runs from {first} to {last}."
            )
        return tested

    def searched(self, rows: Flags, *, by_unit: bool) -> dict[str, Any]:
        """The settings by which a later check knows the rows that a search saw.

        If `by_unit`, another unit's rows of the same time will count as new.
        """
        parts = zip(self.units, np.split(rows, self._starts[1:-1]), strict=True)
        tables = [unit if own.all() else unit.take(own) for unit, own in parts if own.any()]
        names = [table.unit for table in tables if by_unit and table.unit is not None]
        return {"searched": seen.record(tables)} | ({"searched_units": names} if names else {})

    def unseen(self, settings: Mapping[str, Any]) -> Flags:
        """The rows that the search which left these settings did not see."""
        names = settings.get("searched_units")
        new = [isinstance(names, list) and u.unit not in (None, *names) for u in self.units]
        return np.where(
            np.take(new, self.events.unit), True, seen.unseen_rows(settings, self.units)
        )

    def _from_time(self, start: str) -> Flags:
        if self.table.axis.wall is not None and re.fullmatch(r"[12][0-9]{3}(-[0-9]{2})?", start):
            start = f"{start}-01-01"[: len("2024-01-01")]
        try:
            moment = [parse_moment(start)]
            axes = (unit.axis for unit in self.units)
            return np.concatenate([axis.timeline >= axis.positions(moment)[0] for axis in axes])
        except WhenThenError:
            place = "a row number" if self.table.axis.wall is None else "a time (2024-09-08T12:00)"
            unit = ", a unit's name" * (len(self.units) > 1)
            raise WhenThenError(
                f"--test-from must be {place}{unit}, a share (70%) or none; got {start!r}."
            ) from None
