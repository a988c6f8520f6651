"""How much a rule says: the one figure by which both miners rank."""

import math

import numpy as np

from whenthen.arrays import Floats, Integers
from whenthen.counting.jit import kernel, part
from whenthen.counting.ranges import BOTH, OBSERVED, THENS, WHENS


def information(counts: Integers) -> Floats:
    """The log-likelihood ratio of each rule's 2 x 2 table: rows times mutual information, in nats.

    It is negative where WHEN makes THEN less likely.
    """
    nats = np.empty(len(counts))
    _information(np.ascontiguousarray(counts, dtype=np.int64), nats)
    return nats


@part
def _term(count: int) -> float:
    return count * math.log(count) if count > 1 else 0.0


@kernel
def _information(counts: Integers, nats: Floats) -> None:
    """Fill `nats` (rules,) from `counts` (rules, 5)."""
    for at in range(len(nats)):
        observed, when = counts[at, OBSERVED], counts[at, WHENS]
        then, both = counts[at, THENS], counts[at, BOTH]
        # Grouped so that a rule and its converse come out equal to the last bit.
        cells = _term(both) + _term(observed - when - then + both)
        cells += _term(when - both) + _term(then - both)
        margins = (_term(when) + _term(observed - when)) + (_term(then) + _term(observed - then))
        excess = both * observed - when * then
        nats[at] = (cells + _term(observed) - margins) * np.sign(excess)
