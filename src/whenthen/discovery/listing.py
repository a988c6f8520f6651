"""Findings as a rule set, counted exactly on all the data."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from whenthen.counting.jit import Integers
from whenthen.data.axis import TimeAxis
from whenthen.data.matching import Vectors
from whenthen.discovery.space import Draft, Space
from whenthen.judge.recount import Recount
from whenthen.rules import layout
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.tasks import Runner

WARNING = pl.Struct(dict.fromkeys(("events", "caught", "alarms", "false_alarms"), pl.Int64))


def rule_of(space: Space, draft: Draft, axis: TimeAxis) -> Rule:
    """A draft as a rule. A window that lasts to the log's end makes it a recent rule."""
    target, (first, last) = space.targets[draft.target], draft.window
    rows = space.grid.row[first:last]
    start, end = (axis.moment(int(row)) for row in rows[rows >= 0][[0, -1]])
    ended = last < len(space.grid)
    return Rule(
        tuple(space.features[feature].condition(low, high) for feature, low, high in draft.when),
        (target.feature.condition(*draft.then), *target.also),
        draft.lag,
        period=(start, end) if ended else None,
        since=start if first > 0 and not ended else None,
    )


def counted(rules: list[Rule], vectors: Vectors, held_out: Integers, runner: Runner) -> RuleSet:
    """The rules with their counts, and their counts in some runs (n, 2) of outcome rows."""
    table = vectors.table
    recount = Recount(RuleSet.of(rules, step_seconds=table.axis.step_seconds), table, runner)
    result = recount.counted()
    ticks, lags = np.append(table.axis.ticks, 2**62), recount.slots.lag[:, None, None]
    blocks = np.searchsorted(table.axis.ticks, ticks[held_out] - lags * table.axis.step)
    scope = recount.windows[:, None]
    blocks = blocks.clip(np.maximum(scope[..., :1], recount.since[:, None, None]), scope[..., 1:])
    holdout = layout.counts_column(recount.tally(recount.slots, blocks).sum(axis=1))
    frame = result.frame.with_columns(holdout=holdout)
    if any(rule.then[0].is_onset for rule in rules):
        windows = np.column_stack(
            [np.maximum(recount.windows[:, 0], recount.since), recount.windows[:, 1]]
        )
        warnings = [
            _warning(rule, vectors, *window) for rule, window in zip(rules, windows, strict=True)
        ]
        frame = frame.with_columns(warning=pl.Series(warnings, dtype=WARNING))
    return replace(result, frame=frame)


def _warning(rule: Rule, vectors: Vectors, first: int, last: int) -> dict[str, Any] | None:
    """How an early warning serves: the onsets that it foretold, and its alarms that were empty.

    An alarm is an unbroken run of WHEN while the event does not yet hold.
    """
    onset, axis = rule.then[0], vectors.table.axis
    if not onset.is_onset:
        return None
    partners = axis.partners(rule.lag)
    outcome = np.where(partners >= 0, vectors.holds(onset)[partners], np.nan)
    fires = np.all([vectors.holds(condition) == 1 for condition in rule.when], axis=0) & ~np.isnan(
        outcome
    )
    fires[:first] = fires[last:] = False
    alarm = np.cumsum(fires & ~np.append(False, fires[:-1]))[fires]
    holds = vectors.holds(structs.replace(onset, signal=None))
    known = np.flatnonzero(~np.isnan(holds))
    events = known[1:][np.diff(holds[known]) > 0]
    events = events[(events > first) & (events <= last)]
    before = np.searchsorted(axis.ticks, axis.ticks[events] - rule.lag * axis.step - axis.step // 2)
    so_far = np.append(0, np.cumsum(fires))
    return {
        "events": len(events),
        "caught": int((so_far[events] > so_far[before]).sum()),
        "alarms": len(np.unique(alarm)),
        "false_alarms": len(np.setdiff1d(alarm, alarm[outcome[fires] == 1])),
    }
