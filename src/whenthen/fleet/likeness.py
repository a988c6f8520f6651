"""Merging rules with learned bounds: those that say nearly the same in different units."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from statistics import median_low
from typing import NamedTuple

import numpy as np
import polars as pl

from whenthen.arrays import Floats
from whenthen.rules.condition import Condition
from whenthen.rules.rule import Moment, Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors

NEAR_BOUND = 0.5
"""In standard deviations of the variable."""
NEAR_LAG = 0.25
"""As a share of the lag; one step is always near."""
NEAR_PERIOD = 0.5
"""As a share of the period's length, at each end."""


class Proposal(NamedTuple):
    """A unit's rule as a point. Like rules have one `shape` and lie within `reach` of it."""

    rule: Rule
    rank: int
    shape: Hashable
    point: list[float]
    reach: list[float]


class Proposals(NamedTuple):
    """One unit's rules."""

    rules: list[Proposal]
    whole: bool


def _shape_of(condition: Condition) -> tuple[str, str, str, bool, bool]:
    """A condition without its bounds: what it reads, its value, and which ends it has."""
    low, high = np.isfinite(condition.closed_bounds).tolist()
    return (
        condition.column,
        f"{condition.signal} {condition.timing}",
        repr((condition.eq, condition.ne, condition.has)),
        low,
        high,
    )


def describe(rules: RuleSet, table: Table, limit: int) -> Proposals:
    """A unit's best `limit` rules, ready to merge."""
    kept, vectors = rules[:limit].compact(), Vectors(table)
    ranged = {condition.variable for condition in kept.conditions if condition.is_range}
    spreads = {v: float(np.nanstd(vectors.series(v).to_numpy())) for v in ranged}
    step, proposals = table.axis.step_seconds or 1, []
    span = (table.axis.moment(0), table.axis.moment(-1))
    for rank, found in enumerate(kept):
        # A unit's whole log is no period: other units may have run at other times.
        rule = replace(found, period=None) if found.period == span else found
        sides = [sorted(side, key=_shape_of) for side in (rule.when, rule.then)]
        places = [(rule.lag * step, step * max(1, NEAR_LAG * rule.lag))]
        for condition in (c for side in sides for c in side if c.is_range):
            ends = filter(np.isfinite, condition.closed_bounds)
            places += [(end, NEAR_BOUND * spreads[condition.variable]) for end in ends]
        for scope in filter(None, (rule.period, rule.recurring and rule.recurring[1:])):
            start, end = map(_number, scope)
            places += [(at, NEAR_PERIOD * abs(end - start)) for at in (start, end)]
        scoped = (rule.period is None, rule.recurring and rule.recurring.every)
        shape = (*(tuple(map(_shape_of, side)) for side in sides), scoped)
        point, reach = map(list, zip(*places, strict=True))
        proposals.append(Proposal(rule, rank, shape, point, reach))
    return Proposals(proposals, len(kept) == len(rules))


def _number(moment: Moment) -> float:
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return moment


class LikeMerger:
    """The units' rules so far, by shape."""

    def __init__(self, limit: int) -> None:
        self.limit, self.whole = limit, True
        self._shapes: dict[Hashable, list[tuple[str, Proposal]]] = {}

    def add(self, unit: str, proposals: Proposals) -> None:
        """Take in one unit's rules."""
        self.whole &= proposals.whole
        for proposal in proposals.rules:
            self._shapes.setdefault(proposal.shape, []).append((unit, proposal))

    def merged(self, step_seconds: float | None) -> RuleSet:
        """One rule for each group of like ones: those that most units found first.

        The rule is one that a unit found, never an average, so that it has been tested.
        """
        groups = [group for members in self._shapes.values() for group in _groups(members)]
        groups.sort(key=lambda group: (-len(group), median_low(own.rank for _, own in group)))
        self.whole &= len(groups) <= self.limit
        rules = RuleSet.of(map(_speaker, groups[: self.limit]), step_seconds=step_seconds)
        if not len(rules):
            return replace(rules, frame=rules.frame.with_columns(found_in=pl.lit(0, pl.Int64)))
        return rules


def _groups(members: list[tuple[str, Proposal]]) -> Iterator[list[tuple[str, Proposal]]]:
    """Rules of one shape in groups, each with one rule to a unit."""
    points = np.array([proposal.point for _, proposal in members])
    reach = np.array([proposal.reach for _, proposal in members])
    # A group grows from the most typical rule left, so that an odd one cannot split the rest.
    left = np.argsort(_distances(points, reach), kind="stable")
    while len(left):
        near = (np.abs(points[left] - points[left[0]]) <= reach[left[0]]).all(axis=1)
        chosen: dict[str, int] = {}
        for at in left[near].tolist():
            chosen.setdefault(members[at][0], at)
        yield [members[at] for at in chosen.values()]
        left = left[~np.isin(left, list(chosen.values()))]


def _distances(points: Floats, reach: Floats) -> Floats:
    """How far each point lies from the median of all."""
    scale = np.maximum(np.median(reach, axis=0), 1e-12)
    return np.asarray((np.abs(points - np.median(points, axis=0)) / scale).sum(axis=1))


def _speaker(group: list[tuple[str, Proposal]]) -> Rule:
    """The member nearest to the middle of the group."""
    points, reach = zip(*((proposal.point, proposal.reach) for _, proposal in group), strict=True)
    unit, proposal = group[int(np.argmin(_distances(np.array(points), np.array(reach))))]
    details = {**proposal.rule.details, "found_in": len(group), "source_unit": unit}
    return replace(proposal.rule, details=details)
