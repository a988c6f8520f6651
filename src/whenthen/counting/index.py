"""The range index, which counts any rule in any window of rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from whenthen.arrays import Floats, Integers
from whenthen.counting import ranges
from whenthen.counting.bits import Pairing, word_count
from whenthen.counting.lanes import aligned, lines, read_only
from whenthen.tasks import Runner, stop_if_cancelled

SPARE_BYTES = 200 * 2**20
LEAST_CUTS = 32  # That many bitsets take half the size of their vector.
WORTH_A_BITSET = 3  # Making a cut's bitset costs about as much as so many scans of the codes.
RULER_SAMPLE = 512  # Only speed depends on how well the ruler fits.
THREADED_ROWS = 200_000  # A shorter vector is indexed in less time than a thread takes to start.
SLICE_WORDS = 20_000_000  # Some hundredths of a second, between looks for Ctrl-C.


class RuleBatch(NamedTuple):
    """Rules as arrays of (rules, slots): the vector, closed range and side of each condition."""

    vectors: Integers
    lows: Floats
    highs: Floats
    sides: Integers

    def take(self, rules: Integers | slice) -> "RuleBatch":
        """Some of the rules."""
        return RuleBatch._make(array[rules] for array in self)

    def common_cuts(self) -> dict[int, Floats]:
        """For each vector, the bounds that recur in these rules, the commonest first."""
        cuts = {}
        for vector in np.unique(self.vectors[self.sides > 0]).tolist():
            own = (self.vectors == vector) & (self.sides > 0)
            bounds, uses = np.unique(cuts_of(self.lows[own], self.highs[own]), return_counts=True)
            order = np.argsort(-uses, kind="stable")
            cuts[vector] = bounds[order[uses[order] >= WORTH_A_BITSET]]
        return cuts


def cuts_of(lows: Floats, highs: Floats) -> Floats:
    """The cuts at which some closed ranges begin and end."""
    with np.errstate(over="ignore"):
        return np.concatenate([lows, np.nextafter(highs, np.inf)])


class RangeIndex:
    """Equally long vectors, laid out so that the rows in any range are quickly found.

    Each value has a 16-bit code, of which a processor compares 64 in a few cycles, and each 64
    rows have their least and greatest code (a zone map). A bound that is known beforehand gets a
    bitset instead (a range-encoded bitmap index). Counts are exact for any bounds.
    """

    def __init__(
        self, vectors: list[Floats], runner: Runner, cuts: Mapping[int, Floats] | None = None
    ) -> None:
        """Each vector in the list gives way to the index's own copy, so that none is held twice.

        `cuts` are a vector's coming bounds. The first get bitsets, as many as take half the
        vectors' size, or 200 MiB.
        """
        count, self.rows = len(vectors), len(vectors[0])
        words = word_count(self.rows)
        most = max(LEAST_CUTS, SPARE_BYTES // (8 * count * max(words, 1)))
        own = [
            np.unique(np.append((cuts or {}).get(at, np.empty(0))[:most], [-np.inf, np.inf]))
            for at in range(count)
        ]
        starts = np.cumsum([0, *map(len, own)])
        self.arrays = (
            aligned((count, words, 64), np.float64),
            aligned((count, words, 64), np.uint16),
            np.zeros((count, 2, words + 63), dtype=np.uint16),
            np.array([_ruler(vector) for vector in vectors]),
            starts,
            np.concatenate(own),
            aligned((starts[-1], lines(words)), np.uint64),
        )
        threads = Runner(runner.workers).only_if(self.rows > THREADED_ROWS)
        list(threads.map(self._add, vectors, range(count)))

    @property
    def padded(self) -> Floats:
        """The vectors as one block, each followed by missing values up to a whole word."""
        return self.arrays[0].reshape(len(self.arrays[0]), -1)

    @property
    def values(self) -> Floats:
        """The vectors, as (vectors, rows)."""
        return self.padded[:, : self.rows]

    def _add(self, vectors: list[Floats], at: int) -> None:
        values, codes, zones, rulers, starts, cuts, above = self.arrays
        source, own = read_only(vectors[at]), slice(starts[at], starts[at + 1])
        filled = values[at], codes[at], zones[at], above[own]
        ranges.index_vector(source, rulers[at], cuts[own], *filled)
        vectors[at] = self.values[at]

    def tally(
        self, pairing: Pairing, batch: RuleBatch, windows: Integers, *, episodes: bool = False
    ) -> Integers:
        """The five counts (and episodes) of each rule in each window of (rules, windows, 2)."""
        counts = np.zeros((*windows.shape[:2], 5 + episodes), dtype=np.int64)
        scratch = aligned((7, lines(word_count(self.rows))), np.uint64)
        given: list[Any] = [np.ascontiguousarray(array) for array in (*batch, windows)]
        stride = 1 + SLICE_WORDS // (scratch.shape[1] + 50)
        for at in range(0, len(counts), stride):
            stop_if_cancelled()
            part = [array[at : at + stride] for array in given]
            ranges.tally(self.arrays, tuple(pairing), *part, scratch, counts[at : at + stride])  # type: ignore[call-arg]
        return counts


def _ruler(values: Floats) -> tuple[float, float]:
    """The origin and scale of a vector's codes. Its usual values take the middle half of them."""
    sample = np.unique(values[:: 1 + len(values) // RULER_SAMPLE])
    sample = sample[np.abs(sample) < 1e300]
    if len(sample) < 2:
        return float(sample.sum()) - ranges.TOP_CODE / 2, 1.0
    outliers = len(sample) // 100
    least, span = sample[outliers], max(sample[-1 - outliers] - sample[outliers], 1e-300)
    return least - span / 2, ranges.TOP_CODE / 2 / span
