"""Exact hill climbing from the swarm's best rules, one bound at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from whenthen.arrays import Floats, Integers
from whenthen.counting.ranges import THEN, WHEN
from whenthen.miners.segments.genes import CLOCK_MARKS
from whenthen.miners.segments.space import Candidates, SegmentSpace

ROUNDS = 6  # A bound on the work. A climb that no longer gains ends sooner.
STRIDES = np.array([1, 2, 3, 5, 8, 12, 18, 26, 40, 60, 1000])  # In cuts; the last opens an end.
EITHER_WAY = np.r_[STRIDES, -STRIDES]
REACH = 3.0 ** -np.arange(0.25, 9, 0.5)  # How far a period's end may move, as shares of the log.
NEWCOMERS = 96  # The most conditions tried as an addition, so that wide tables cost no more.

Score = Callable[[Candidates], Floats]
Move = tuple[Integers, Candidates]
"""Variants of rules, and for each the rule that it varies."""


class Climber:
    """Improves many rules side by side, so that each move is one call of the scorer."""

    def __init__(self, space: SegmentSpace, score: Score, max_when: int) -> None:
        self.space, self.score, self.max_when = space, score, max_when
        self.sizes, self.grids = space.sizes, space.padded
        self.openers = self._openers()

    def climb(self, start: Candidates, random: np.random.Generator) -> Candidates:
        """The rules once no single move improves them."""
        rules = start.take(np.arange(len(start.sides)))
        scores = self.score(rules)
        active = np.arange(len(scores))
        for _ in range(ROUNDS):
            before = scores.copy()
            for move in self._moves(rules, active, random):
                self._take_best(rules, scores, move)
            active = np.flatnonzero(scores > before + 0.002 * np.abs(before))
        return rules

    def prune(self, start: Candidates) -> Candidates:
        """The rules without the conditions that do not raise their score."""
        rules = start.take(np.arange(len(start.sides)))
        scores = self.score(rules)
        for slot in range(rules.sides.shape[1]):
            self._take_best(rules, scores, self._without(rules, np.arange(len(scores)), slot))
        return rules

    def _take_best(self, rules: Candidates, scores: Floats, move: Move) -> None:
        """Put each rule's best variant in its place, if that scores higher."""
        owners, variants = move
        if not len(owners):
            return
        tried = self.score(variants)
        order = np.lexsort((-tried, owners))
        best = order[np.append(True, np.diff(owners[order]) > 0)]
        best = best[tried[best] > scores[owners[best]]]
        scores[owners[best]] = tried[best]
        for array, varied in zip(rules, variants, strict=True):
            array[owners[best]] = varied[best]

    def _moves(
        self, rules: Candidates, active: Integers, random: np.random.Generator
    ) -> Iterator[Move]:
        slots = range(rules.sides.shape[1])
        for slot in reversed(slots):
            for end in (0, 1):
                yield self._bounds(rules, active, slot, end)
        yield self._turned(rules, active)
        for end in (0, 1):
            yield self._periods(rules, active, end)
        for slot in slots:
            yield self._without(rules, active, slot)
        for side in (WHEN, THEN):
            yield self._with_another(rules, active, side, random)

    def _bounds(self, rules: Candidates, active: Integers, slot: int, end: int) -> Move:
        having = active[rules.sides[active, slot] > 0]
        if not len(having):
            return having, rules
        features, bound = rules.features[having, slot], rules[1 + end][having, slot, None]
        grids, numeric = self.grids[features], self.space.numeric[features]
        now = np.where(numeric, (grids < bound).sum(axis=1), (grids == bound).argmax(axis=1))
        marks = np.minimum(np.maximum(now[:, None] + EITHER_WAY, 0), self.sizes[features, None] - 1)
        # Long strides all end at the grid's edge, which needs trying only once.
        new = (marks != now[:, None]) & (marks != np.roll(marks, 1, axis=1))
        each, stride = np.nonzero(new)
        owners, value, numeric = having[each], grids[each, marks[each, stride]], numeric[each]
        variants = rules.take(owners)
        (variants.lows, variants.highs)[end][:, slot] = (
            np.nextafter(value, -np.inf) if end else value
        )
        variants.lows[~numeric, slot] = variants.highs[~numeric, slot] = value[~numeric]
        usable = np.flatnonzero(variants.lows[:, slot] <= variants.highs[:, slot])
        return owners[usable], variants.take(usable)

    def _periods(self, rules: Candidates, active: Integers, end: int) -> Move:
        space, size = self.space, len(self.space.axis)
        if space.intervals is not None:
            return active[:0], rules.take(active[:0])
        if space.recurring:
            unit = space.cycle // CLOCK_MARKS[space.recurring]
            shifts = np.r_[STRIDES[:-1], -STRIDES[:-1]] * unit
        else:
            shifts = np.unique(np.ceil(np.r_[1, REACH] * size).astype(np.int64))
            shifts = np.r_[shifts, -shifts]
        owners = active.repeat(len(shifts))
        variants = rules.take(owners)
        period = variants.period
        period[:, end] += np.resize(shifts, len(owners))
        period[:] = period % space.cycle if space.recurring else period.clip(0, size)
        usable = np.flatnonzero(bool(space.recurring) | (period[:, 0] < period[:, 1]))
        return owners[usable], variants.take(usable)

    def _turned(self, rules: Candidates, active: Integers) -> Move:
        """The first THEN condition exchanged with each WHEN condition that may be a target."""
        able = (rules.sides == WHEN) & self.space.is_target[rules.features]
        at, slot = np.nonzero(able[active])
        owners, each = active[at], np.arange(len(at))
        variants = rules.take(owners)
        then = (variants.sides == THEN).argmax(axis=1)
        for array in variants[:3]:
            array[each, slot], array[each, then] = array[each, then], array[each, slot]
        return owners, variants

    def _without(self, rules: Candidates, active: Integers, slot: int) -> Move:
        sides = rules.sides[active]
        owners = active[(sides[:, slot] > 0) & ((sides == sides[:, [slot]]).sum(axis=1) > 1)]
        variants = rules.take(owners)
        variants.sides[:, slot] = 0
        return owners, variants

    def _with_another(
        self, rules: Candidates, active: Integers, side: int, random: np.random.Generator
    ) -> Move:
        first, last = (0, self.max_when) if side == WHEN else (self.max_when, rules.sides.shape[1])
        free = rules.sides[active, first:last] == 0
        openers = self.openers[
            (side == WHEN) | self.space.is_target[self.openers[:, 0].astype(int)]
        ]
        openers = openers[random.permutation(len(openers))[:NEWCOMERS]]
        owners = active[free.any(axis=1)].repeat(len(openers))
        slot = first + free[free.any(axis=1)].argmax(axis=1).repeat(len(openers))
        variants, each = rules.take(owners), np.arange(len(owners))
        feature, low, high = np.resize(openers, (len(owners), 3)).T
        clash = self.space.clash[variants.features, feature.astype(int)[:, None]] & (
            variants.sides > 0
        )
        variants.features[each, slot], variants.sides[each, slot] = feature, side
        variants.lows[each, slot], variants.highs[each, slot] = low, high
        usable = np.flatnonzero(~clash.any(axis=1))
        return owners[usable], variants.take(usable)

    def _openers(self) -> Floats:
        """Coarse conditions to try adding, as rows of feature, low and high."""
        openers: list[tuple[float, float, float]] = []
        for feature, grid in enumerate(self.space.grids):
            if not self.space.numeric[feature]:
                openers += [(feature, code, code) for code in grid[:12]]
                continue
            third, two_thirds = grid[max(1, len(grid) // 3)], grid[2 * (len(grid) - 1) // 3]
            for low, high in [
                (-np.inf, third),
                (-np.inf, two_thirds),
                (third, two_thirds),
                (third, np.inf),
                (two_thirds, np.inf),
            ]:
                openers.append((feature, low, np.nextafter(high, -np.inf)))
        return np.array(openers, dtype=np.float64)
