"""All that the tasks of one search share."""

from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Integers, Words
from whenthen.counting.bits import pack
from whenthen.miners.shortlist.baseline import Target
from whenthen.miners.shortlist.features import MISSING, Codes, Feature
from whenthen.miners.shortlist.grid import Grid
from whenthen.options.mine import MineOptions

SIGNAL_APPEAL = 0.92
Test = tuple[int, int, int]
"""A feature, and the codes from a low one up to but not including a high one."""


class Draft(NamedTuple):
    """A rule in the making. `window` is the slots [first, last) in which WHEN is read."""

    target: int
    when: tuple[Test, ...]
    then: tuple[int, int]
    lag: int
    window: tuple[int, int]
    strength: float = 0.0


class Space(NamedTuple):
    """The features as arrays, the coarse conditions that the screen tries, and the targets."""

    grid: Grid
    features: list[Feature]
    targets: list[Target]
    codes: Codes  # (features, slots)
    levels: Integers  # Negative where a condition takes one code.
    appeal: Floats
    kin: list[Integers]  # For each feature, all of its family.
    tests: Integers  # (items, 3)
    items: Words
    max_when: int
    min_support: float
    min_confidence: float

    @classmethod
    def of(
        cls, grid: Grid, features: list[Feature], targets: list[Target], options: MineOptions
    ) -> "Space":
        """Lay the features out."""
        codes = np.array([feature.codes for feature in features])
        appeal = np.zeros((len(features), MISSING + 1))
        tests, items = [], []
        for at, feature in enumerate(features):
            scale = SIGNAL_APPEAL**0.5 if feature.variable.signal else 1
            appeal[at, : feature.levels + 1] = feature.appeal() * scale
            for low, high in coarse_ranges(feature):
                tests.append((at, low, high))
                items.append(pack(inside(feature.codes, low, high)))
        levels = np.array([-f.levels if f.values else f.levels for f in features])
        families = np.unique([repr(feature.family) for feature in features], return_inverse=True)[1]
        kin = [np.flatnonzero(families == family) for family in families]
        demands = options.max_when, options.min_support, options.min_confidence
        return cls(
            grid,
            features,
            targets,
            codes,
            levels,
            appeal,
            kin,
            np.array(tests),
            np.array(items),
            *demands,
        )

    def allowed(self, target: int, used: tuple[Test, ...] = ()) -> Integers:
        """The features that may join a rule for a target."""
        barred = self.targets[target].barred | {self.features[test[0]].family for test in used}
        return np.array(
            [at for at, f in enumerate(self.features) if f.family not in barred], dtype=np.int64
        )

    def fires(self, tests: tuple[Test, ...]) -> Flags:
        """Whether all tests hold, at each slot."""
        held = np.ones(len(self.grid), dtype=bool)
        for feature, low, high in tests:
            held &= inside(self.codes[feature], low, high)
        return held


def inside(codes: Codes, low: int, high: int) -> Flags:
    """Which codes lie in [low, high)."""
    return np.asarray(codes - np.uint8(low) < np.uint8(high - low))


def coarse_ranges(feature: Feature) -> list[tuple[int, int]]:
    """Each value; or a number's tails and, for a level, three bands between them."""
    if feature.values:
        return [(code, code + 1) for code, value in enumerate(feature.values) if value is not None]
    top, below = (
        feature.levels,
        np.cumsum(np.bincount(feature.codes, minlength=MISSING)[: feature.levels]),
    )
    shares = [(0, 0.08), (0, 0.33), (0.67, 1), (0.92, 1)]
    shares += [] if feature.variable.signal else [(0.15, 0.4), (0.375, 0.625), (0.6, 0.85)]

    def bound(share: float) -> int:
        inner = 1 + int(np.abs(below[:-1] - share * below[-1]).argmin())
        return inner if 0 < share < 1 else int(share * top)

    ranges = dict.fromkeys((bound(low), bound(high)) for low, high in shares)
    return [(low, high) for low, high in ranges if low < high]
