"""The rows on which a very long log is searched. Its rules are then counted on all rows."""

import numpy as np

from whenthen.arrays import Integers

SAMPLE_ROWS = 250_000  # The rarest rule allowed, at 0.5%, still has over a thousand rows.
SHORTEST_BLOCK, FEWEST_BLOCKS = 64, 200  # With 200 blocks, a period's ends are within 0.5%.


def sampled_rows(rows: int, lag: int) -> Integers | None:
    """Blocks of rows from the first to the last, or None where that would not halve the work.

    A block is several lags long, so that most of its rows keep their partner. Blocks are spaced
    unevenly, since an even spacing could fall in step with a daily cycle.
    """
    length = max(SHORTEST_BLOCK, 4 * lag)
    blocks = max(FEWEST_BLOCKS, SAMPLE_ROWS // length)
    if rows < 2 * max(SAMPLE_ROWS, blocks * length):
        return None
    edges = np.arange(blocks + 1) * rows // blocks
    starts = np.random.default_rng(0).integers(edges[:-1], edges[1:] - length, endpoint=True)
    starts[[0, -1]] = 0, rows - length
    return np.asarray(starts[:, None] + np.arange(length)).ravel()
