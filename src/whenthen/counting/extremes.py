"""The least and greatest value in any window of rows, from a segment tree."""

import numpy as np

from whenthen.arrays import Floats, Integers
from whenthen.counting.bits import word_count
from whenthen.counting.index import THREADED_ROWS
from whenthen.counting.jit import kernel, part
from whenthen.tasks import Runner


class Extremes:
    """The least and greatest value of any vector of (vectors, rows) in any window of rows."""

    def __init__(self, values: Floats, runner: Runner) -> None:
        self.values = values
        self.tree = np.zeros((len(values), 2 * word_count(values.shape[1]), 2))
        threads = Runner(runner.workers).only_if(values.shape[1] > THREADED_ROWS)
        list(threads.map(lambda _, at: _grow(values[at], self.tree[at]), None, range(len(values))))

    def __call__(self, vectors: Integers, windows: Integers) -> Floats:
        """The extremes (..., 2) of each vector in its window of rows (..., 2)."""
        queries = np.empty((*vectors.shape, 3), dtype=np.int64)
        queries[..., 0], queries[..., 1:] = vectors, windows
        found = np.empty((*vectors.shape, 2))
        _extremes(self.values, self.tree, queries.reshape(-1, 3), found.reshape(-1, 2))
        return found


@kernel
def _grow(values: Floats, tree: Floats) -> None:
    """Fill a vector's `tree` (2 * words, 2): each word's extremes, and above them each pair's."""
    leaves = len(tree) >> 1
    for word in range(leaves):
        tree[leaves + word, 0], tree[leaves + word, 1] = _widened(
            np.inf, -np.inf, values[word << 6 : (word + 1) << 6]
        )
    for node in range(leaves - 1, 0, -1):
        tree[node, 0] = min(tree[2 * node, 0], tree[2 * node + 1, 0])
        tree[node, 1] = max(tree[2 * node, 1], tree[2 * node + 1, 1])


@part
def _widened(least: float, most: float, values: Floats) -> tuple[float, float]:
    """Extremes that take in some more values. No comparison with NaN holds, so it is passed by."""
    for value in values:
        least, most = value if value < least else least, value if value > most else most
    return least, most


@kernel
def _extremes(values: Floats, tree: Floats, queries: Integers, found: Floats) -> None:
    """found[q] = least and greatest value of vector queries[q, 0] in rows [q, 1] to [q, 2].

    `tree` (vectors, 2 * words, 2) is a bottom-up tree of each word's extremes. Where no value is
    present the answer is inf and -inf.
    """
    leaves = tree.shape[1] >> 1
    for query in range(len(queries)):
        vector, first, last = queries[query, 0], queries[query, 1], queries[query, 2]
        least, most = np.inf, -np.inf
        inner = min((first + 63) & ~63, last)
        outer = max(last & ~63, inner)
        low, high = leaves + (inner >> 6), leaves + (outer >> 6)
        while low < high:
            for node in (low, high - 1):
                least = tree[vector, node, 0] if tree[vector, node, 0] < least else least
                most = tree[vector, node, 1] if tree[vector, node, 1] > most else most
            low, high = (low + 1) >> 1, high >> 1
        for start, end in ((first, inner), (outer, last)):
            leaf = tree[vector, leaves + (min(start, values.shape[1] - 1) >> 6)]
            # A word that the window cuts is read only if it could hold a new extreme.
            if leaf[0] < least or leaf[1] > most:
                least, most = _widened(least, most, values[vector, start:end])
        found[query, 0], found[query, 1] = least, most
