"""How an alarm serves an operator: the events that it catches, and how often it cries wolf."""

from typing import NamedTuple

import numpy as np
import polars as pl

from whenthen.arrays import Flags, Integers
from whenthen.counting.rows import when_rows
from whenthen.judge.events import Events, Horizon, begins_run, reach
from whenthen.rules.rule import Rule
from whenthen.table.axis import TimeAxis
from whenthen.table.vectors import Vectors

WEEK_SECONDS, TRADING_WEEK = 7 * 86_400, 5


class Score(NamedTuple):
    """An alarm's figures on some `rows`. One with a zero denominator, or no clock, is None.

    `by_chance` is the mean number caught over every shift of the alarm in time. `time_on` is a
    share of the open rows. `precision` and `recall` set the rows that are on against those due.
    """

    events: int
    caught: int
    by_chance: float
    alarms: int
    false_alarms: int
    false_per_week: float | None
    time_on: float | None
    median_lead_seconds: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    median_lead_steps: float | None
    rows: int


SCORE = pl.Struct(
    {name: pl.Int64 if kind is int else pl.Float64 for name, kind in Score.__annotations__.items()}
)


def score(events: Events, fires: Flags) -> Score:
    """The figures of an alarm that is on at the open rows where it `fires`."""
    axis, on = events.axis, fires & events.open
    ahead = leads(events, on)
    caught = ahead[ahead >= 0]
    lead = float(np.median(caught)) / axis.step if len(caught) else None
    is_false = false_alarms(events, on)
    false = int(is_false.sum())
    on_rows, due, both = (int(np.count_nonzero(rows)) for rows in (on, events.due, on & events.due))
    return Score(
        events=len(ahead),
        caught=len(caught),
        by_chance=_by_chance(events, on),
        alarms=len(is_false),
        false_alarms=false,
        false_per_week=_share(false * week, len(events)) if (week := week_steps(axis)) else None,
        time_on=_share(on_rows, int(np.count_nonzero(events.open))),
        median_lead_seconds=lead and axis.step_seconds and lead * axis.step_seconds,
        precision=_share(both, on_rows),
        recall=_share(both, due),
        f1=_share(2 * both, on_rows + due),
        median_lead_steps=lead,
        rows=len(events),
    )


def leads(events: Events, on: Flags) -> Integers:
    """For each event, the ticks since the first row on which it was caught; -1 if it was not."""
    first, last = events.in_time(events.rows)
    on_rows = np.append(np.flatnonzero(on), len(on))
    earliest, ticks = on_rows[np.searchsorted(on_rows, first)], events.axis.ticks
    return np.where(earliest < last, ticks[events.rows] - ticks.take(earliest, mode="clip"), -1)


def false_alarms(events: Events, on: Flags) -> Flags:
    """For each alarm, whether no event comes within `far` of any of its rows."""
    ticks, step = events.axis.ticks[on], events.axis.step
    begins = begins_run(ticks, events.horizon.quiet, step)
    times = events.axis.ticks[events.rows]
    until = np.searchsorted(times, ticks + reach(events.horizon.far, step), "right")
    followed = until > np.searchsorted(times, ticks)
    return np.asarray(np.bincount(np.cumsum(begins) - 1, followed) == 0)


def warning(vectors: Vectors, rule: Rule, first: int, last: int) -> Score | None:
    """The figures, on rows [first, last), of one rule as an alarm; None if it warns of nothing."""
    if not rule.warns:
        return None
    horizon = Horizon(max(1, rule.earliest or 0), rule.lag, rule.lag)
    events = Events.of(vectors.table.axis, vectors.holds(rule.then[0].before_onset), horizon)
    return score(events.take(slice(first, last)), when_rows(vectors, rule)[first:last])


def week_steps(axis: TimeAxis) -> float | None:
    """The rows in a week without gaps."""
    if axis.kind == "trading":
        return TRADING_WEEK
    return axis.step_seconds and WEEK_SECONDS / axis.step_seconds


def _by_chance(events: Events, on: Flags) -> float:
    """The events caught, on average over all rotations of the alarm's rows within each unit.

    A rotation misses an event if the event's rows fall wholly in a pause. A pause of p rows has
    room for a stretch of n in p - n + 1 places, so no rotation need be tried.
    """
    first, last = events.in_time(events.rows)
    expected = 0.0
    for rows in events.unit_rows:
        own = slice(*np.searchsorted(events.rows, [rows.start, rows.stop]))
        lengths, times = np.unique(last[own] - first[own], return_counts=True)
        marks, size = np.flatnonzero(on[rows]), rows.stop - rows.start
        if len(marks):
            pauses = np.diff(marks, append=marks[0] + size) - 1
            for length, count in zip(lengths.tolist(), times.tolist(), strict=True):
                expected += count * (1 - int((pauses - length + 1).clip(0).sum()) / size)
    return expected


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None
