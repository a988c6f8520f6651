"""Findings as a rule set, counted exactly on all the data."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.counting.recount import Recount
from whenthen.miners.shortlist.grid import Grid
from whenthen.miners.shortlist.shortlist import Entry
from whenthen.miners.shortlist.space import Draft, Space
from whenthen.miners.shortlist.survey import Survey
from whenthen.rules import layout
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.table.axis import TimeAxis
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner

CONFIRMED = "beats chance on rows kept from the search"
DETAILS = pl.Schema(
    {
        "verdict": pl.String(),
        "reason": pl.String(),
        "p_value": pl.Float64(),
        "expected": pl.Float64(),
        "interval": pl.List(pl.Float64),
        "hidden": pl.String(),
    }
)
WARNING = pl.Struct(dict.fromkeys(("events", "caught", "alarms", "false_alarms"), pl.Int64))


def counted(
    entries: list[Entry], space: Space, laid_out: Survey, table: Table, runner: Runner
) -> RuleSet:
    """The entries as rules, with their details, their counts and their held-out counts."""
    rules = [_rule(space, entry.draft, laid_out.sample.axis) for entry in entries]
    recount = Recount(RuleSet.of(rules, step_seconds=table.axis.step_seconds), table, runner)
    result, ticks = recount.counted(), table.axis.ticks
    first, last = np.maximum(recount.windows[:, 0], recount.since), recount.windows[:, 1]
    runs = _held_out(space.grid, laid_out.rows)
    ends = np.where(runs < len(ticks), ticks.take(runs, mode="clip"), 2**62)
    blocks = np.searchsorted(ticks, ends - recount.slots.lag[:, None, None] * table.axis.step)
    blocks = blocks.clip(first[:, None, None], last[:, None, None])
    holdout = layout.counts_column(recount.tally(recount.slots, blocks).sum(axis=1))
    frame = result.frame.with_columns(holdout=holdout)
    if any(rule.then[0].is_onset for rule in rules):
        vectors = Vectors(table)
        warnings = [_warning(vectors, *each) for each in zip(rules, first, last, strict=True)]
        frame = frame.with_columns(warning=pl.Series(warnings, dtype=WARNING))
    details = pl.DataFrame([_details(entry) for entry in entries], schema=DETAILS, orient="row")
    return replace(result, frame=frame.hstack(details))


def _details(entry: Entry) -> tuple[Any, ...]:
    found = entry.finding
    if found is None:
        return "unconfirmed", "not tested", None, None, None, entry.hidden
    verdict = ("confirmed", CONFIRMED) if entry.confirmed else ("unconfirmed", found.doubt)
    return *verdict, found.p_value, found.expected, list(found.interval), entry.hidden


def _held_out(grid: Grid, rows: Integers) -> Integers:
    """The runs (n, 2) of the whole table's rows whose outcomes the search did not see."""
    seen = np.zeros(rows[-1] + 3, dtype=bool)
    slots = np.searchsorted(np.maximum.accumulate(grid.row), np.arange(len(rows)))
    seen[[0, -1]] = seen[1 + rows[grid.searched.take(slots, mode="clip")]] = True
    return np.flatnonzero(seen[1:] != seen[:-1]).reshape(-1, 2)


def _rule(space: Space, draft: Draft, axis: TimeAxis) -> Rule:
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


def _warning(vectors: Vectors, rule: Rule, first: int, last: int) -> dict[str, Any] | None:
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
    holds = vectors.holds(onset.before_onset)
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
