"""Whether a rule holds in a unit, from its counts there."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.miners.shortlist.verdicts import RISK
from whenthen.rules import measures


def holds(counts: Integers, episodes: Integers, settings: Mapping[str, Any]) -> Flags:
    """For counts of (rules, units, 5), where each rule holds.

    It must have a lift above 1 and meet the run's thresholds. The exact search sets a bar of its
    own that way. Any other rule must also beat chance, and gain at least half as much over the
    base rate as it does in the unit that ends the strongest tenth.

    >>> counts = np.array([[[1000, 1000, 100, 200, 90], [1000, 1000, 100, 200, 23]]])
    >>> holds(counts, np.array([[30, 30]]), {}).tolist()
    [[True, False]]
    """
    pairs, observed, when, then, both = np.moveaxis(counts, -1, 0)
    given = settings.get("options")
    demands = {**(given if isinstance(given, dict) else {}), **settings}
    support = min(_share(demands, "min_support", 0), _share(demands, "min_udp", 1))
    met: Flags = both * observed > when * then
    for share, total in ((support, pairs), (_share(demands, "min_confidence", 0), when)):
        least = measures.threshold(share, int(total.max(initial=1)))
        met &= both * least.denominator >= total * least.numerator
    if settings.get("miner") == "lagged":
        return met
    # A likelihood-ratio test in which an episode is one trial, since its rows echo each other.
    confidence, base = both / np.maximum(when, 1), then / np.maximum(observed, 1)
    divergence = _surprise(confidence, base) + _surprise(1 - confidence, 1 - base)
    bar = NormalDist().inv_cdf(1 - RISK / counts.shape[1])
    met &= 2 * np.minimum(episodes, when) * divergence >= bar**2
    # Given enough rows, a faint trace of the rule beats chance too.
    gains = np.where(met, confidence - base, 0)
    strong = np.take_along_axis(-np.sort(-gains), met.sum(axis=1, keepdims=True) // 10, axis=1)
    met &= 2 * gains >= strong
    return met


def _share(demands: Mapping[str, Any], name: str, otherwise: float) -> float:
    value = demands.get(name)
    return float(value) if isinstance(value, int | float) and 0 <= value <= 1 else otherwise


def _surprise(seen: Floats, usual: Floats) -> Floats:
    return seen * np.log(np.maximum(seen, 1e-300) / np.maximum(usual, 1e-300))
