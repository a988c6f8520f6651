import numpy as np

from whenthen.counting.bits import Pairing
from whenthen.counting.index import Batch, RangeIndex
from whenthen.counting.ranges import CACHED_ROWS, THEN, WHEN
from whenthen.table.axis import TimeAxis
from whenthen.tasks import Runner


def test_a_long_index_counts_as_a_scan_does():
    """Past some length, rows that an earlier range ruled out are no longer looked at."""
    random = np.random.default_rng(0)
    values = random.random((3, CACHED_ROWS + 65))
    rows, (lows, highs) = values.shape[1], np.sort(random.random((2, 8, 3)), axis=0)
    batch = Batch(np.tile([0, 1, 2], (8, 1)), lows, highs, np.tile([WHEN, WHEN, THEN], (8, 1)))
    counts = RangeIndex(list(values), 4, Runner()).tally(
        Pairing.of(TimeAxis.of_rows(rows), 0), batch, np.tile([0, rows], (8, 1, 1))
    )
    inside = (lows[..., None] <= values) & (values <= highs[..., None])
    scanned = [inside[:, slots].all(axis=1).sum(axis=1) for slots in ([0, 1], [2], [0, 1, 2])]
    assert counts[:, 0, 2:].T.tolist() == np.array(scanned).tolist()
