"""The range index, which counts any rule in any window of rows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Floats, Integers
from whenthen.counting import ranges
from whenthen.counting.bits import Pairing, word_count
from whenthen.tasks import Runner, stop_if_cancelled

MAX_BUCKETS = 256
SPARE_BYTES = 200 * 2**20
SLICE_WORDS = 20_000_000


class Batch(NamedTuple):
    """Rules as arrays of (rules, slots): the vector, closed range and side of each condition."""

    vectors: Integers
    lows: Floats
    highs: Floats
    sides: Integers

    def take(self, rules: Integers | slice) -> "Batch":
        """Some of the rules."""
        return Batch._make(array[rules] for array in self)


class RangeIndex:
    """Cumulative bitsets over buckets of each vector's values, so a range is the XOR of two.

    Counts are exact for any bounds. More buckets leave fewer rows to look at one by one; their
    number is held so that the bitsets take at most half the vectors' size, or 200 MiB.
    """

    def __init__(
        self,
        vectors: list[Floats],
        uses: int,
        runner: Runner,
        cuts: Mapping[int, Floats] | None = None,
    ) -> None:
        """Index equally long vectors, for about `uses` ranges on each.

        Each vector in the list gives way to the index's own copy, so that none is held twice.
        `cuts` are a vector's coming bounds, rising from -inf. As edges, they split no bucket.
        """
        count, rows = len(vectors), len(vectors[0])
        affordable = max(32, 8 * SPARE_BYTES // (count * max(rows, 1)))
        buckets = min(MAX_BUCKETS, affordable, max(4, 2 * uses), max(2, rows // 8))
        self.rows, self._cuts = rows, cuts or {}
        self.values = np.empty((count, rows))
        self.arrays = (
            self.values,
            np.empty((count, buckets)),
            np.empty((count, rows), dtype=np.uint32),
            np.zeros((count, buckets + 2), dtype=np.int64),
            np.tile([np.inf, -np.inf], (count, buckets, 1)),
            np.zeros((count, buckets + 1, word_count(rows)), dtype=np.uint64),
        )
        threads = Runner(runner.workers).only_if(rows > 50_000)
        list(threads.map(self._add, vectors, range(count)))

    def _add(self, vectors: list[Floats], at: int) -> None:
        values, edges, *rest = (array[at] for array in self.arrays)
        values[:] = vectors[at]
        vectors[at] = values
        cuts = self._cuts.get(at)
        if cuts is not None and len(cuts) <= len(edges):
            edges[: len(cuts)], edges[len(cuts) :] = cuts, np.inf
        else:
            edges[:] = _edges(values, len(edges))
        ranges.index_vector(values, edges, np.empty(self.rows, dtype=np.uint16), *rest)

    def tally(
        self, pairing: Pairing, batch: Batch, windows: Integers, *, episodes: bool = False
    ) -> Integers:
        """The five counts (and episodes) of each rule in each window of (rules, windows, 2)."""
        counts = np.zeros((*windows.shape[:2], 5 + episodes), dtype=np.int64)
        scratch = np.empty((7, word_count(self.rows)), dtype=np.uint64)
        batch, windows = (
            Batch._make(map(np.ascontiguousarray, batch)),
            np.ascontiguousarray(windows),
        )
        stride = 1 + SLICE_WORDS // (scratch.shape[1] + 50)
        for at in range(0, len(counts), stride):
            stop_if_cancelled()
            part = slice(at, at + stride)
            ranges.tally(
                self.arrays, tuple(pairing), *batch.take(part), windows[part], scratch, counts[part]
            )
        return counts


class Extremes:
    """The least and greatest value of any vector of (vectors, rows) in any window of rows."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        rows = values.shape[1]
        leaves = word_count(rows)
        self.tree = tree = np.zeros((len(values), 2 * leaves, 2))
        for end, (pick, empty) in enumerate([(np.fmin, np.inf), (np.fmax, -np.inf)]):
            tree[:, leaves:, end] = pick(
                pick.reduceat(values, np.arange(0, rows, 64), axis=1), empty
            )
            high = leaves
            while high > 1:
                low = (high + 1) // 2
                children = tree[:, 2 * low : 2 * high, end]
                tree[:, low:high, end] = pick(children[:, ::2], children[:, 1::2])
                high = low

    def __call__(self, vectors: Integers, windows: Integers) -> Floats:
        """The extremes (..., 2) of each vector in its window of rows (..., 2)."""
        queries = np.empty((*vectors.shape, 3), dtype=np.int64)
        queries[..., 0], queries[..., 1:] = vectors, windows
        found = np.empty((*vectors.shape, 2))
        ranges.extremes(self.values, self.tree, queries.reshape(-1, 3), found.reshape(-1, 2))
        return found


def _edges(values: Floats, buckets: int) -> Floats:
    """Bucket edges at a sample's quantiles. A much repeated value gets a bucket to itself."""
    sample = np.sort(values[:: 1 + len(values) // (16 * buckets)])
    sample = sample[~np.isnan(sample)]
    edges = np.full(buckets, np.inf)
    edges[0] = -np.inf
    if len(sample):
        cuts = sample[np.arange(1, buckets) * len(sample) // buckets]
        repeated = np.append(False, cuts[1:] == cuts[:-1])
        cuts = np.unique(np.where(repeated, np.nextafter(cuts, np.inf), cuts))
        edges[1 : 1 + len(cuts)] = cuts
    return edges
