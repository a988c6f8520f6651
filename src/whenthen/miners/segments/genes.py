"""From a particle, a vector of numbers in [0, 1], to a candidate rule.

A particle holds two genes for the period, two for the sizes of the sides, and four for each
feature: its claim to WHEN, its claim to THEN, and its two bounds (or its value).
"""

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting.extremes import Extremes
from whenthen.counting.jit import kernel
from whenthen.counting.ranges import THEN, WHEN
from whenthen.miners.segments.space import Candidates, SegmentSpace
from whenthen.tasks import Runner

HEAD, EACH = 4, 4
PROBE_LENGTHS = (0.05, 0.1, 0.2)  # As shares of the log: periods shorter than a swarm settles on.
CLOCK_MARKS = {"day": 96, "week": 168}  # Quarter hours of a day, and hours of a week.


class Decoder:
    """Decodes whole populations.

    With `paper`, bounds are spread between the feature's extremes in the period, as NiaARMTS
    spreads them. Otherwise they are readable cuts, spread by rank, and may be open.
    """

    def __init__(self, space: SegmentSpace, max_when: int, max_then: int, paper: bool) -> None:
        self.space = space
        self._extremes = Extremes(space.index.padded, Runner()) if paper else None
        families = len(set(space.family.tolist()))
        self.max_when, self.max_then = min(max_when, families - 1), min(max_then, families - 1)
        self.dimension = HEAD + EACH * len(space.features)
        self._vectors = space.vector[None, :]

    def __call__(self, genes: Floats) -> tuple[Candidates, Floats]:
        """The candidates, and under `paper` the tightness of each numeric slot."""
        space, shape = self.space, (len(genes), self.max_when + self.max_then)
        period = self.periods(genes[:, :2])
        extremes = np.empty((0, 0, 2))
        if self._extremes:
            vectors = self._vectors.repeat(len(genes), axis=0)
            extremes = self._extremes(vectors, space.windows(period)[:, None])
        whole, real = np.zeros((2, *shape), dtype=np.int64), np.zeros((3, *shape))
        kinds = (space.clash, space.is_target, space.numeric, space.sizes, space.padded)
        _decode(genes, *kinds, extremes, self.max_when, whole, real)
        return Candidates(whole[0], real[0], real[1], whole[1], period), real[2]

    def probes(self, count: int, random: np.random.Generator) -> Floats:
        """Random particles for plain rules: one narrow range on each side, in a short period."""
        genes = random.random((count, self.dimension))
        length = random.choice(PROBE_LENGTHS, count)
        genes[:, 0] *= 1 - length
        genes[:, 1], genes[:, 2:HEAD] = genes[:, 0] + length, 0
        lows, highs = genes[:, HEAD + 2 :: EACH], genes[:, HEAD + 3 :: EACH]
        lows[:, self.space.numeric] = 0.15 + 0.55 * lows[:, self.space.numeric]
        highs[:] = lows + 0.15
        return genes

    def periods(self, genes: Floats) -> Integers:
        """The period that each pair of genes stands for."""
        space = self.space
        if space.intervals is not None:
            return space.intervals[(genes[:, 0] * (len(space.intervals) - 1e-9)).astype(np.int64)]
        if space.recurring:
            marks = CLOCK_MARKS[space.recurring]
            return (genes * marks).astype(np.int64) % marks * (space.cycle // marks)
        period = np.sort((genes * (len(space.axis) - 1e-6)).astype(np.int64))
        period[:, 1] += 1
        return period


@kernel
def _decode(
    genes: Floats,
    clash: Flags,
    is_target: Integers,
    numeric: Integers,
    sizes: Integers,
    grids: Floats,
    extremes: Floats,
    max_when: int,
    whole: Integers,
    real: Floats,
) -> None:
    """Fill zeroed `whole` (feature, side) and `real` (low, high, tightness), each (rules, slots).

    THEN takes the targets with the strongest claims, then WHEN takes from what does not clash.
    """
    features, sides, slots = whole[0], whole[1], whole.shape[2]
    for rule in range(len(genes)):
        gene = genes[rule]
        for side in (THEN, WHEN):
            first, room = (max_when, slots - max_when) if side == THEN else (0, max_when)
            for slot in range(first, first + 1 + int(gene[1 + side] * (room - 1e-9))):
                best, claim = -1, -1.0
                for feature in range(len(clash)):
                    own = gene[HEAD + EACH * feature + side - 1]
                    if own > claim and (side == WHEN or is_target[feature]):
                        free = True
                        for other in range(slots):
                            if sides[rule, other] and clash[feature, features[rule, other]]:
                                free = False
                        if free:
                            best, claim = feature, own
                if best < 0:
                    break
                features[rule, slot], sides[rule, slot] = best, side
                one, two = gene[HEAD + EACH * best + 2], gene[HEAD + EACH * best + 3]
                low, high = min(one, two), max(one, two)
                if not numeric[best]:
                    low = high = grids[best, int(one * (sizes[best] - 1e-9))]
                elif len(extremes):
                    least, span = (
                        extremes[rule, best, 0],
                        extremes[rule, best, 1] - extremes[rule, best, 0],
                    )
                    # Bounds keep four decimals, or four digits of a small reading.
                    size, scale = span if span > 0 else abs(least), 1e4
                    while 0 < size * scale < 1e3 and scale < 1e22:
                        scale *= 10
                    low = np.floor((least + low * span) * scale + 1e-6) / scale
                    high = np.ceil((least + high * span) * scale - 1e-6) / scale
                    real[2, rule, slot] = max(0.0, 1 - (high - low) / span) if span > 0 else 0.0
                else:
                    # The outer fifths stand for open ends, which most good rules have.
                    top = sizes[best] - 1
                    bottom = min(top - 1, max(0, int((low - 0.2) / 0.6 * top)))
                    low = grids[best, bottom]
                    high = grids[best, min(top, max(bottom + 1, int((high - 0.2) / 0.6 * top)))]
                    high = np.nextafter(high, -np.inf)
                real[0, rule, slot], real[1, rule, slot] = low, high
