"""Whether a rule holds in a unit, from its counts there."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.rules import measures

RISK = 0.05
"""The risk that a rule with nothing behind it stands out in any unit."""


def holds(counts: Integers, episodes: Integers, settings: Mapping[str, Any]) -> Flags:
    """For counts of (rules, units, 5), where each rule holds.

    It must have a lift above 1 and meet the run's thresholds. The exact search sets a bar of its
    own that way. Any other rule must also beat chance, and gain at least half as much over the
    base rate as it does in the unit that ends the strongest tenth. Units that show too little
    alone may beat chance together; then each holds if it gains half as much as the fleet does.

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
    trials = np.minimum(episodes, when)  # An episode's rows echo each other.
    figures = np.stack([when, both, when * then / np.maximum(observed, 1), trials])
    gains, evidence = _standing_out(figures)
    bar = NormalDist().inv_cdf(1 - RISK / counts.shape[1]) ** 2
    alone = met & (evidence >= bar)
    # Given enough rows, a faint trace of the rule beats chance too. The strongest units are
    # partly the luckiest, so each gain first loses the greatest standard error it can have.
    ranked = -np.sort(-np.where(alone, gains - 0.5 / np.sqrt(trials.clip(1)), 0))
    strong = np.take_along_axis(ranked, alone.sum(axis=1, keepdims=True) // 10, axis=1)
    overall, _ = _standing_out(figures.sum(axis=2, keepdims=True))
    rest, rest_evidence = _standing_out((figures * ~alone).sum(axis=2, keepdims=True))
    shared = (rest_evidence >= bar) & (2 * rest >= overall) & (overall > 0)
    return np.asarray(alone & (2 * gains >= strong) | met & shared & (2 * gains >= overall))


def _standing_out(figures: Floats) -> tuple[Floats, Floats]:
    """The gain over the base rate, and its likelihood-ratio statistic."""
    when, both, by_chance, trials = figures
    confidence, base = both / np.maximum(when, 1), by_chance / np.maximum(when, 1)
    divergence = _relative_entropy(confidence, base) + _relative_entropy(1 - confidence, 1 - base)
    return confidence - base, 2 * trials * divergence


def _share(demands: Mapping[str, Any], name: str, otherwise: float) -> float:
    value = demands.get(name)
    return float(value) if isinstance(value, int | float) and 0 <= value <= 1 else otherwise


def _relative_entropy(seen: Floats, usual: Floats) -> Floats:
    return seen * np.log(np.maximum(seen, 1e-300) / np.maximum(usual, 1e-300))
