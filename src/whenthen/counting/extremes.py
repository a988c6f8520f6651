"""The least and greatest value in any window of rows, from a segment tree."""

import numpy as np

from whenthen.arrays import Floats, Integers
from whenthen.counting.bits import word_count
from whenthen.counting.jit import kernel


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
        _extremes(self.values, self.tree, queries.reshape(-1, 3), found.reshape(-1, 2))
        return found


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
                for value in values[vector, start:end]:
                    least, most = value if value < least else least, value if value > most else most
        found[query, 0], found[query, 1] = least, most
