"""The order of lagged rules, which keeps the dull ones off the first screen."""

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Flags, Floats, Integers, Words
from whenthen.counting.jit import kernel
from whenthen.miners.information import information

LEAST_GAIN = 1.05  # A condition that adds no more than this to a rule's information is idle.
PLACE_BITS = 27  # A place among the most rules that --max-rules allows.


def best_first(
    when: Integers, then: Integers, lag: Integers, counts: Integers, most: int, *, drop_idle: bool
) -> Integers:
    """The order of rules whose sides are (rules, slots) of states, padded with -1.

    Rules with no idle condition lead; each group goes by information, then shortest first. Of
    more than `most` rules, the shortest are kept.
    """
    nats = information(counts)
    size = sum((slot >= 0 for slot in (*when.T, *then.T)), np.zeros(len(lag), dtype=np.int64))
    idle = _has_idle_condition(when, then, lag, nats)
    # One sort of packed integers is several times quicker than a stable sort by three keys.
    falling, rank = np.argsort(-nats), np.zeros(len(nats), dtype=np.int64)
    rank[falling[1:]] = np.cumsum(np.diff(nats[falling]) != 0)
    key = ((idle.astype(np.int64) << PLACE_BITS | rank) << 8 | size) << PLACE_BITS
    order: Integers = np.sort(key | np.arange(len(key))) & (2**PLACE_BITS - 1)
    if len(order) > most:
        order = order[np.sort(np.argsort(size[order], kind="stable")[:most])]
    return order[~idle[order]] if drop_idle else order


def _has_idle_condition(when: Integers, then: Integers, lag: Integers, nats: Floats) -> Flags:
    """Which rules say hardly more than a listed rule that lacks one of their conditions.

    A rule's key is the sum of a random word for each condition, so a subtraction drops one
    (Zobrist hashing).
    """
    states = 1 + max(when.max(initial=0), then.max(initial=0))
    words = np.random.default_rng(0).integers(2**64, size=(2, states + 1), dtype=np.uint64)
    words[:, -1] = 0
    slots = np.array([words[at][slot] for at, side in enumerate((when, then)) for slot in side.T])
    keys = slots.sum(axis=0) + lag.astype(np.uint64)
    # Only a rule with a slot to spare can be another's shorter form.
    spare = np.flatnonzero((slots == 0).any(axis=0))
    idle = np.zeros(len(keys), dtype=bool)
    table = np.full(4 << len(spare).bit_length(), -1, dtype=np.int32)
    _mark_idle(slots, keys, spare, nats, table, idle)
    return idle


@kernel
def _mark_idle(
    slots: Words, keys: Words, spare: Integers, nats: Floats, table: NDArray[np.int32], idle: Flags
) -> None:
    """Fill `idle` (rules,). `slots` (slots, rules) holds each condition's word, or 0.

    `table` is an empty hash table (-1) for the rules in `spare`, a power of two long.
    """
    mask = len(table) - 1
    for rule in spare:
        at = np.int64(keys[rule] & np.uint64(mask))
        while table[at] >= 0:
            at = (at + 1) & mask
        table[at] = rule
    for slot in slots:
        for rule in range(len(keys)):
            if slot[rule] and not idle[rule]:
                shorter = keys[rule] - slot[rule]
                at = np.int64(shorter & np.uint64(mask))
                while table[at] >= 0 and keys[table[at]] != shorter:
                    at = (at + 1) & mask
                idle[rule] = table[at] >= 0 and nats[rule] <= LEAST_GAIN * nats[table[at]]
