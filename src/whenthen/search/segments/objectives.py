"""What the swarm climbs: the paper's fitness, or evidence of dependence."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenthen.counting.bits import Pairing
from whenthen.counting.jit import Floats, Integers
from whenthen.counting.ranges import THEN, WHEN
from whenthen.rules import measures
from whenthen.search.information import information
from whenthen.search.segments.space import Candidates, Space

PAPER_WEIGHTS = dict.fromkeys(("support", "confidence", "inclusion", "amplitude", "shortness"), 1.0)
LEAST_ROWS, LEAST_SHARE = 10, 0.005
LEAST_LIFT = 1.2  # Below this, a rule mostly restates how common its THEN is.
CONDITION_COST, BOUND_COST, PERIOD_COST = 0.88, 0.985, 0.97
PRICE = 3.0
SURENESS = 0.05  # A rule and its converse hold the same information; the surer one should win.
TOP = np.finfo(np.float64).max  # The high bound of a range with no upper end.


class Demands(NamedTuple):
    """What a rule must meet to be kept."""

    support: float
    confidence: float
    rows: int
    lift: float

    def met(self, counts: Integers) -> NDArray[np.bool_]:
        """Which rules do, compared exactly."""
        pairs, observed, when, then, both = counts.T
        largest = int(pairs.max(initial=1))
        passed = (both >= self.rows) & (both * observed >= self.lift * when * then)
        for share, total in [(self.support, pairs), (self.confidence, when)]:
            top, bottom = measures.threshold(share, largest).as_integer_ratio()
            passed &= both * bottom >= top * total
        return np.asarray(passed)

    def nearness(self, counts: Integers) -> Floats:
        """1 for a rule that reaches the shares, falling to 0 for one that never holds."""
        both = counts[:, 4]
        near = (both > 0).astype(np.float64)
        for share, total in [(self.support, counts[:, 0]), (self.confidence, counts[:, 2])]:
            if share:
                near *= np.minimum(1, both / (share * np.maximum(total, 1)))
        return near


def paper_fitness(
    space: Space,
    weights: Mapping[str, float],
    rules: Candidates,
    tightness: Floats,
    counts: Integers,
) -> Floats:
    """The weighted mean of support, confidence, inclusion, amplitude and shortness."""
    used = rules.sides > 0
    size = used.sum(axis=1)
    columns = size
    if not space.numeric.all():
        tightness = tightness + _rarity(space, rules)
    if space.columns < len(space.features):
        ordered = np.sort(np.where(used, space.column[rules.features], -1))
        columns = (np.diff(ordered, prepend=-1) > 0).sum(axis=1)
    if space.recurring:
        length = (rules.period[:, 1] - rules.period[:, 0]) % space.cycle / space.cycle
    else:
        ticks = space.axis.ticks
        span = max(1, ticks[-1] - ticks[0])
        length = (ticks[rules.period[:, 1] - 1] - ticks[rules.period[:, 0]]) / span
    both = counts[:, 4]
    total = (
        weights["support"] * both / np.maximum(counts[:, 0], 1)
        + weights["confidence"] * both / np.maximum(counts[:, 2], 1)
        + weights["inclusion"] / space.columns * columns
        + weights["amplitude"] * tightness.sum(axis=1) / size
        + weights["shortness"] * (1 - length)
    )
    # A column with no value in the period gives no bounds.
    whole = (rules.sides[:, 0] == WHEN) & np.isfinite(rules.lows + rules.highs).all(axis=1)
    return np.where(whole, total / (sum(weights.values()) or 1), 0.0)


def _rarity(space: Space, rules: Candidates) -> Floats:
    """The tightness of each value or item, 1 - coverage; 0 in other slots."""
    at = np.nonzero((rules.sides > 0) & ~space.numeric[rules.features])
    alone = Candidates._make([*(array[at][:, None] for array in rules[:4]), rules.period[at[0]]])
    # Counted as the THEN of a rule with no WHEN, a condition's base rate is its coverage.
    counts = space.count(alone._replace(sides=np.full_like(alone.sides, THEN)), space.unlagged)
    rarity = np.zeros(rules.sides.shape)
    rarity[at] = 1 - counts[:, 3] / np.maximum(counts[:, 1], 1)
    return rarity


def focus(space: Space, pairing: Pairing, rules: Candidates, counts: Integers) -> Floats:
    """From 0 to 1: the share of its information per row that a rule loses without its period."""
    whole = np.tile([0, len(space.axis)], (len(counts), 1))
    overall = space.count(rules._replace(period=whole), pairing)
    inside, anywhere = (information(c) / np.maximum(c[:, 1], 1) for c in (counts, overall))
    return np.asarray((1 - anywhere / np.maximum(inside, 1e-12)).clip(0, 1))


class Evidence:
    """The default objective: information, less for slow columns and for every moving part.

    Neighbouring rows of slow columns repeat each other, so the information is divided by how
    many rows count as one. A condition, a second bound or a period must each raise it to stay.
    """

    def __init__(self, space: Space, demands: Demands) -> None:
        self.space, self.demands = space, demands
        memory = np.array([_memory(space.index.values[vector]) for vector in space.vector])
        shared = np.outer(memory, memory)
        # The cap keeps the ranking among very slow columns with the information itself.
        self._repeats = np.minimum((1 + shared) / (1 - shared), max(1, len(space.axis) / 200))

    def __call__(self, rules: Candidates, counts: Integers) -> Floats:
        """The score of each rule. One that misses a demand scores below zero, less far if near."""
        space, used = self.space, rules.sides > 0
        crossing = (rules.sides == WHEN)[:, :, None] & (rules.sides == THEN)[:, None, :]
        repeats = self._repeats[rules.features[:, :, None], rules.features[:, None, :]]
        open_ends = (rules.lows == -np.inf).astype(np.int64) + (rules.highs >= TOP)
        bounded = used & space.numeric[rules.features] & (open_ends == 0)
        partial = (rules.period != [0, len(space.axis)]).sum(axis=1)
        extra, bounds = used.sum(axis=1) - 2, bounded.sum(axis=1)
        nats = information(counts) - PRICE * (2 * extra + bounds + partial)
        score = nats / np.where(crossing, repeats, 1).max(axis=(1, 2))
        score *= CONDITION_COST**extra * BOUND_COST**bounds * PERIOD_COST**partial
        score *= (counts[:, 4] / np.maximum(counts[:, 2], 1)) ** SURENESS
        near = self.demands.nearness(counts)
        short = -1 / (1 + np.logaddexp(0, np.minimum(score, 1e6)) * near**2)
        # A range open at both ends asks only that a cell is filled, which no condition can say.
        sayable = ~(used & (open_ends == 2)).any(axis=1)
        return np.asarray(np.where(self.demands.met(counts) & (score > 0) & sayable, score, short))


def _memory(values: Floats) -> float:
    """How alike neighbouring rows are: the lag-one correlation of lying above the median."""
    present = values[~np.isnan(values)]
    if len(present) < 3:
        return 0.0
    middle = np.median(present[:: 1 + len(present) // 10_000])
    above = present > middle if middle < present.max() else present >= middle
    share = above.mean()
    switches = np.count_nonzero(above[1:] != above[:-1]) / len(above)
    return float(np.clip(1 - switches / max(2 * share * (1 - share), 1e-12), 0, 0.9999))
