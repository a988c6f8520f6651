"""A rule row by row: where WHEN holds, and what came of each row.

`Recount` gives the sums of the same, far faster for many rules.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.rules.condition import Condition
from whenthen.rules.durations import Duration
from whenthen.rules.rule import Rule
from whenthen.rules.timings import Starts, StartsWithin
from whenthen.table.axis import TimeAxis
from whenthen.table.vectors import Vectors


def truth(vectors: Vectors, conditions: Sequence[Condition]) -> Floats:
    """1 where all the conditions hold, NaN where any is unknown, and otherwise 0."""
    return reduce(np.multiply, map(vectors.holds, conditions))


def when_rows(vectors: Vectors, rule: Rule) -> Flags:
    """The rows where a rule fires: WHEN holds, within any recurring period."""
    fired = reduce(np.logical_and, map(vectors.marks, rule.when))
    if rule.recurring is None:
        return fired
    return fired & rule.recurring.covers(vectors.table.axis.cycle_seconds(rule.recurring.every))


def outcomes(
    vectors: Vectors, then: Sequence[Condition], lag: int, earliest: int | None = None
) -> Floats:
    """For each row, 1 if THEN follows it, 0 if not, and NaN if it is no observed pair.

    With `earliest`, THEN may hold on any row from that partner to the one at `lag`. An onset is
    then counted only for rows where it is seen not to hold yet.
    """
    axis = vectors.table.axis
    last = axis.partners(lag)
    onsets = [c.before_onset for c in then if isinstance(c.timing, Starts)]
    if earliest is not None and earliest <= 1 <= lag and len(onsets) == len(then) == 1:
        # What fails now and holds later has started in between, even across missing cells.
        began = StartsWithin(Duration(Fraction(lag), in_steps=True))
        holds = began.apply(vectors.holds(onsets[0]), vectors.table.past)
        return np.where(last >= 0, holds[last], np.nan)
    holds = truth(vectors, then)
    found = np.where(last >= 0, holds[last], np.nan)
    if earliest is None:
        return found
    found[_first_holding(holds, axis, earliest) <= last] = 1
    for onset in onsets:
        found[vectors.holds(onset) != 0] = np.nan
    return found


def deciding_rows(vectors: Vectors, rule: Rule) -> Integers:
    """For each row, where its outcome shows: its partner, or the first in range where THEN holds.

    It is -1 for a row with no partner.
    """
    axis = vectors.table.axis
    last = axis.partners(rule.lag)
    if rule.earliest is None and not rule.warns:
        return last
    holds = truth(vectors, rule.then)
    if rule.warns and (rule.earliest or 0) <= 1:
        holds = truth(vectors, [condition.before_onset for condition in rule.then])
    return np.minimum(_first_holding(holds, axis, rule.earliest or int(rule.warns)), last)


def _first_holding(holds: Floats, axis: TimeAxis, steps: int) -> Integers:
    """For each row, the first at or after its partner where a test holds; past the end if none."""
    partner = axis.partners(steps)
    after_gap = np.searchsorted(axis.ticks, axis.ticks + min(steps, axis.span + 1) * axis.step)
    holding = np.append(np.where(holds == 1, np.arange(len(axis)), len(axis)), len(axis))
    following = np.minimum.accumulate(holding[::-1])[::-1]
    return following[np.where(partner >= 0, partner, after_gap)]
