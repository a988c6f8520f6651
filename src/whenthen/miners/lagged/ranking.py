"""The order of lagged rules. It leaves none out, but keeps the dull ones off the first screen."""

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.miners.information import information

LEAST_GAIN = 1.05


def best_first(
    when: Integers, then: Integers, lag: Integers, counts: Integers, most: int
) -> Integers:
    """The order of rules whose sides are (rules, slots) of states, padded with -1.

    Rules with no idle condition lead, and each group goes by information. Of more than `most`
    rules, the shortest are kept.
    """
    nats = information(counts)
    size = ((when >= 0).sum(axis=1) + (then >= 0).sum(axis=1)).astype(np.uint8)
    order = np.lexsort((size, -nats, _has_idle_condition(when, then, lag, nats)))
    if len(order) > most:
        return order[np.sort(np.argsort(size[order], kind="stable")[:most])]
    return order


def _has_idle_condition(when: Integers, then: Integers, lag: Integers, nats: Floats) -> Flags:
    """Which rules say hardly more than a listed rule that lacks one of their conditions.

    A rule's key is the sum of a random word for each condition, so a subtraction drops one.
    """
    states = 1 + max(when.max(initial=0), then.max(initial=0))
    words = np.random.default_rng(0).integers(2**64, size=(2, states + 1), dtype=np.uint64)
    words[:, -1] = 0
    slots = [words[at][slot] for at, side in enumerate((when, then)) for slot in side.T]
    key = sum(slots, lag.astype(np.uint64))
    order = np.argsort(key)
    known, needed = key[order], LEAST_GAIN * nats[order]
    idle = np.zeros(len(key), dtype=bool)
    for slot in slots:
        rules = np.flatnonzero((slot != 0) & ~idle)
        shorter = key[rules] - slot[rules]
        ascending = np.argsort(shorter)  # Sorted look-ups stay in the processor's cache.
        rules, shorter = rules[ascending], shorter[ascending]
        at = np.searchsorted(known, shorter).clip(0, len(known) - 1)
        idle[rules] = (known[at] == shorter) & (nats[rules] <= needed[at])
    return idle
