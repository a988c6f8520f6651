"""What the swarm climbs: the paper's fitness, or evidence of dependence."""

from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting.bits import Pairing
from whenthen.counting.jit import kernel
from whenthen.counting.ranges import BOTH, OBSERVED, PAIRS, THEN, THENS, WHEN, WHENS
from whenthen.judge.chance import autocorrelation
from whenthen.miners.information import information
from whenthen.miners.segments.space import Candidates, SegmentSpace

PAPER_WEIGHTS = dict.fromkeys(("support", "confidence", "inclusion", "amplitude", "shortness"), 1.0)
LEAST_ROWS, LEAST_SHARE = 10, 0.005  # A rule backed by fewer rows is an anecdote.
LEAST_LIFT = 1.2  # Below this, a rule mostly restates how common its THEN is.
# Each further condition, second bound and end of a period costs a share of the score, which tells
# on long logs, and a price in nats (two for a condition), which tells on short ones.
CONDITION_COST, BOUND_COST, PERIOD_COST = 0.88, 0.985, 0.97
PRICE = 3.0
SURENESS = 0.05  # A rule and its converse hold the same information; the surer one should win.
TOP = np.finfo(np.float64).max  # The high bound of a range with no upper end.


class Minimums(NamedTuple):
    """What a rule must meet to be kept. Shares are exact, each as numerator and denominator."""

    support: tuple[int, int]
    confidence: tuple[int, int]
    rows: int
    lift: float

    def met(self, counts: Integers) -> Flags:
        """Which rules do."""
        return self.compare(counts)[0]

    def compare(self, counts: Integers) -> tuple[Flags, Floats]:
        """Which rules do, and how near each is: 1 if it reaches the shares, 0 if it never holds."""
        met, near = np.empty(len(counts), dtype=bool), np.empty(len(counts))
        _compare(np.ascontiguousarray(counts), *self, met, near)
        return met, near


@kernel
def _compare(
    counts: Integers,
    support: tuple[int, int],
    confidence: tuple[int, int],
    rows: int,
    lift: float,
    met: Flags,
    near: Floats,
) -> None:
    """Fill `met` and `near` (rules,) from `counts` (rules, 5)."""
    for at in range(len(counts)):
        pairs, when, both = counts[at, PAIRS], counts[at, WHENS], counts[at, BOTH]
        met[at] = both >= rows and both * counts[at, OBSERVED] >= lift * when * counts[at, THENS]
        near[at] = both > 0
        for (top, bottom), total in ((support, pairs), (confidence, when)):
            if both * bottom < top * total:
                met[at] = False
                near[at] *= both * bottom / (top * total)


def paper_fitness(
    space: SegmentSpace,
    weights: Floats,
    rules: Candidates,
    tightness: Floats,
    counts: Integers,
) -> Floats:
    """The mean of support, confidence, inclusion, amplitude and shortness, by those weights."""
    if not space.numeric.all():
        tightness = tightness + _rarity(space, rules)
    fitness, cycle = np.empty(len(counts)), space.cycle if space.recurring else 0
    _paper_fitness(
        *rules,
        tightness,
        counts,
        space.column,
        space.columns,
        space.axis.ticks,
        cycle,
        weights,
        fitness,
    )
    return fitness


@kernel
def _paper_fitness(
    features: Integers, lows: Floats, highs: Floats, sides: Integers, period: Integers,
    tightness: Floats, counts: Integers, column: Integers, columns: int, ticks: Integers,
    cycle: int, weights: Floats, fitness: Floats,
) -> None:  # fmt: skip
    """Fill `fitness` (rules,). `column` is each feature's, and `cycle` 0 unless periods recur."""
    for at in range(len(fitness)):
        size, named, tight, whole = 0, 0, 0.0, sides[at, 0] == WHEN
        for slot in range(sides.shape[1]):
            if sides[at, slot]:
                own, new = column[features[at, slot]], True
                for other in range(slot):
                    new = new and not (sides[at, other] and column[features[at, other]] == own)
                size, named, tight = size + 1, named + new, tight + tightness[at, slot]
                # A column with no value in the period gives no bounds.
                whole = whole and abs(lows[at, slot] + highs[at, slot]) < np.inf
        first, last, both = period[at, 0], period[at, 1], counts[at, BOTH]
        if cycle:
            length = (last - first) % cycle / cycle
        else:
            length = (ticks[last - 1] - ticks[first]) / max(1, ticks[-1] - ticks[0])
        total = weights[0] * both / max(counts[at, PAIRS], 1) + weights[2] * named / columns
        total += weights[1] * both / max(counts[at, WHENS], 1) + weights[3] * tight / size
        total += weights[4] * (1 - length)
        fitness[at] = total if whole else 0.0


def _rarity(space: SegmentSpace, rules: Candidates) -> Floats:
    """The tightness of each value or item, 1 - coverage; 0 in other slots."""
    at = np.nonzero((rules.sides > 0) & ~space.numeric[rules.features])
    alone = Candidates._make([*(array[at][:, None] for array in rules[:4]), rules.period[at[0]]])
    # Counted as the THEN of a rule with no WHEN, a condition's base rate is its coverage.
    counts = space.count(alone._replace(sides=np.full_like(alone.sides, THEN)), space.unlagged)
    rarity = np.zeros(rules.sides.shape)
    rarity[at] = 1 - counts[:, THENS] / np.maximum(counts[:, OBSERVED], 1)
    return rarity


def focus(space: SegmentSpace, pairing: Pairing, rules: Candidates, counts: Integers) -> Floats:
    """From 0 to 1: the share of its information per row that a rule loses without its period."""
    whole = np.tile([0, len(space.axis)], (len(counts), 1))
    overall = space.count(rules._replace(period=whole), pairing)
    inside, anywhere = (information(c) / np.maximum(c[:, OBSERVED], 1) for c in (counts, overall))
    return np.asarray((1 - anywhere / np.maximum(inside, 1e-12)).clip(0, 1))


class Evidence:
    """The default objective: information, less for slow columns and for every moving part.

    Neighbouring rows of slow columns repeat each other, so the information is divided by how
    many rows count as one. A condition, a second bound or a period must each raise it to stay.
    """

    def __init__(self, space: SegmentSpace, demands: Minimums) -> None:
        self.space, self.demands = space, demands
        persistence = np.array(
            [_persistence(space.index.values[vector]) for vector in space.vector]
        )
        shared = np.outer(persistence, persistence)
        # Bartlett's variance inflation for the correlation of two autoregressions.
        # The cap keeps the ranking among very slow columns with the information itself.
        self.repeats = np.minimum((1 + shared) / (1 - shared), max(1, len(space.axis) / 200))

    def __call__(self, rules: Candidates, counts: Integers) -> Floats:
        """The score of each rule. One that misses a demand scores below zero, less far if near."""
        scores = information(counts)
        given = (*rules, counts, *self.demands.compare(counts), self.space.numeric, self.repeats)
        _weigh(*map(np.ascontiguousarray, given), len(self.space.axis), scores)  # type: ignore[arg-type,call-arg]
        return scores


@kernel
def _weigh(
    features: Integers,
    lows: Floats,
    highs: Floats,
    sides: Integers,
    period: Integers,
    counts: Integers,
    met: Flags,
    near: Floats,
    numeric: Flags,
    repeats: Floats,
    rows: int,
    scores: Floats,
) -> None:
    """Turn `scores` (rules,) from information into evidence. `repeats` is (features, features)."""
    for at in range(len(scores)):
        extra, bounds, repeat, sayable = -2, 0, 1.0, met[at]
        for slot in range(sides.shape[1]):
            if sides[at, slot]:
                open_ends = int(lows[at, slot] == -np.inf) + int(highs[at, slot] >= TOP)
                extra += 1
                bounds += numeric[features[at, slot]] and open_ends == 0
                # A range open at both ends asks only for a filled cell, which no condition can say.
                sayable = sayable and open_ends < 2
                for other in range(slot):
                    if sides[at, other] + sides[at, slot] == WHEN + THEN:
                        repeat = max(repeat, repeats[features[at, other], features[at, slot]])
        partial = int(period[at, 0] != 0) + int(period[at, 1] != rows)
        score = (scores[at] - PRICE * (2 * extra + bounds + partial)) / repeat
        score *= CONDITION_COST**extra * BOUND_COST**bounds * PERIOD_COST**partial
        score *= (counts[at, BOTH] / max(counts[at, WHENS], 1)) ** SURENESS
        if not (sayable and score > 0):
            score = -1 / (1 + np.logaddexp(0.0, min(score, 1e6)) * near[at] * near[at])
        scores[at] = score


def _persistence(values: Floats) -> float:
    """How alike neighbouring rows are: the autocorrelation of lying above the median."""
    present = values[~np.isnan(values)]
    if len(present) < 3:
        return 0.0
    middle = np.median(present[:: 1 + len(present) // 10_000])
    above = present > middle if middle < present.max() else present >= middle
    # Rounded, since the last digits of a dot product depend on the threads of the BLAS.
    return min(max(round(autocorrelation(above.astype(np.float64)), 9), 0), 0.9999)
