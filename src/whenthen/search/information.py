"""How much a rule says: the one figure by which both miners rank."""

import numpy as np

from whenthen.counting.jit import Floats, Integers


def information(counts: Integers) -> Floats:
    """The log-likelihood ratio of the 2 x 2 table: rows times mutual information, in nats.

    It is negative where WHEN makes THEN less likely.
    """
    _, observed, when, then, both = np.moveaxis(counts, -1, 0).astype(np.float64)
    cells = np.stack([both, when - both, then - both, observed - when - then + both, observed])
    margins = np.stack([when, observed - when, then, observed - then])
    inner, outer = ((n * np.log(np.maximum(n, 1))).sum(axis=0) for n in (cells, margins))
    return np.asarray((inner - outer) * np.sign(both * observed - when * then))
