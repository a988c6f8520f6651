"""Telling segment rules apart."""

import math

import numpy as np
import polars as pl

from whenthen.arrays import Floats, Integers
from whenthen.counting.ranges import BOTH, THEN, THENS, WHEN, WHENS
from whenthen.miners.segments.space import Candidates, SegmentSpace

OVERLAP = 0.5  # Rules that share more of their rows than they do not are one finding.
EACH_PAIR = 3  # Enough for the low, middle and high range of one relation.


def unrepeated(rules: Candidates, lag: Integers) -> Integers:
    """The first of each group of identical rules."""
    # Only rules that share their period can be the same, and in a swarm most do not.
    first = ~pl.Series(rules.period[:, 0] << 32 | rules.period[:, 1]).is_duplicated().to_numpy()
    shared = np.flatnonzero(~first)
    some = rules.take(shared)
    order = np.argsort(np.where(some.sides > 0, some.features, -1), axis=1)
    slots = [np.take_along_axis(np.where(some.sides > 0, a, 0), order, axis=1) for a in some[:4]]
    keys = np.hstack([*slots, some.period, lag[shared, None]]) + 0.0
    first[shared[np.unique(keys.view(f"V{keys.shape[1] * 8}"), return_index=True)[1]]] = True
    return np.flatnonzero(first)


def distinct(space: SegmentSpace, rules: Candidates, lag: Integers, most: int) -> Integers:
    """The best rules, leaving out each that mostly fires where a better one on its columns does.

    A rule's mirror image (low with low, for high with high) and its converse say the same thing
    again, so one set of columns gets only a few rules in the same stretch of time.
    """
    chosen: list[int] = []
    columns = [
        frozenset(space.family[f[s > 0]].tolist())
        for f, s in zip(rules.features, rules.sides, strict=True)
    ]
    for rule in unrepeated(rules, lag).tolist():
        related = [other for other in chosen if len(columns[rule] & columns[other]) > 1]
        rivals = np.array(
            [o for o in related if _period_overlap(space, rules.period[[rule, o]]) >= OVERLAP],
            dtype=np.int64,
        )
        if sum(columns[other] == columns[rule] for other in rivals) >= EACH_PAIR:
            continue
        mirrored = _cuts(space, rules, lag, rule)
        if mirrored and any(_cuts(space, rules, lag, other) == mirrored for other in rivals):
            continue
        if not len(rivals) or _row_overlap(space, rules, lag, rule, rivals).max() < OVERLAP:
            chosen.append(rule)
        if len(chosen) == most:
            break
    return np.array(chosen, dtype=np.int64)


def _cuts(
    space: SegmentSpace, rules: Candidates, lag: Integers, rule: int
) -> set[tuple[int, float]]:
    """Where a two-condition rule at lag 0 parts its columns. Equal cuts give one 2 x 2 table."""
    used = rules.sides[rule] > 0
    if lag[rule] or used.sum() > 2:
        return set()
    cuts: set[tuple[int, float]] = set()
    for feature, low, high in zip(
        *(array[rule, used].tolist() for array in rules[:3]), strict=True
    ):
        if space.numeric[feature]:
            ends = (low, math.nextafter(high, math.inf))
            cuts |= {(feature, end) for end in ends if math.isfinite(end)}
        else:
            cuts.add((feature, low if len(space.grids[feature]) > 2 else 0.0))
    return cuts


def _period_overlap(space: SegmentSpace, periods: Integers) -> float:
    """The share of the shorter period that the other covers."""
    if space.recurring:
        clock = np.arange(0.0, space.cycle, 300)
        one, other = (space.recurrence(period).covers(clock) for period in periods)
        return float((one & other).sum() / max(1, min(one.sum(), other.sum())))
    return float(
        (periods[:, 1].min() - periods[:, 0].max()) / (periods[:, 1] - periods[:, 0]).min()
    )


def _row_overlap(
    space: SegmentSpace, rules: Candidates, lag: Integers, rule: int, rivals: Integers
) -> Floats:
    """In the rule's period, the share of the smaller set of firing rows that lies in the other."""
    own, others = rules.take(np.full(len(rivals), rule)), rules.take(rivals)
    firing = np.where(lag[:, None] > 0, rules.sides == WHEN, rules.sides > 0)
    # Taking the rule as WHEN and a rival as THEN, at lag 0, counts each and both in one go.
    pair = Candidates._make(map(np.hstack, zip(own, others, strict=True)))._replace(
        sides=np.hstack([firing[np.full(len(rivals), rule)] * WHEN, firing[rivals] * THEN]),
        period=own.period,
    )
    counts = space.count(pair, space.unlagged)
    return np.asarray(counts[:, BOTH] / counts[:, [WHENS, THENS]].min(axis=1).clip(1))
