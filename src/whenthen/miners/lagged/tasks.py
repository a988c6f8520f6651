"""One share of the exact search: the patterns at one lag that begin with certain items."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Flags, Integers, Words
from whenthen.counting.bits import Pairing, count, gather
from whenthen.miners.lagged import walk
from whenthen.miners.lagged.states import States
from whenthen.rules.measures import at_least, threshold
from whenthen.tasks import stop_if_cancelled

LEAST_PAIRS = 10
DEFAULT_SUPPORT = Fraction(1, 20)
DEEPEST = 64  # A longer pattern has more sub-patterns than any work limit allows.
SLICE_WORDS = 100_000_000


class Demands(NamedTuple):
    """What a rule must meet. An unset share takes its default."""

    support: float | None
    confidence: float
    udp: float | None
    max_when: int
    max_then: int
    paper: bool
    least_size: int = 2
    most_size: int = DEEPEST

    def shares(self, pairs: int) -> tuple[Fraction, Fraction]:
        """The least support and the least share for a recent pattern, among so many pairs."""
        floor = Fraction(LEAST_PAIRS, max(pairs, 1))
        support = (
            max(DEFAULT_SUPPORT, floor) if self.support is None else Fraction(str(self.support))
        )
        return support, max(support / 2, floor) if self.udp is None else Fraction(str(self.udp))

    def thresholds(self, pairs: int, rows: int) -> walk.Thresholds:
        """The demands as integers."""
        support, udp = self.shares(pairs)
        return walk.Thresholds(
            max(1, at_least(support, pairs)),
            max(1, at_least(udp, pairs)),
            *threshold(support, pairs).as_integer_ratio(),
            *threshold(self.confidence, rows).as_integer_ratio(),
            self.max_when,
            self.max_then,
            self.least_size,
            min(self.most_size, self.max_when + self.max_then),
        )


class Search(NamedTuple):
    """What all tasks share."""

    states: States
    rows: int
    demands: Demands
    max_rules: int
    max_patterns: int


class Task(NamedTuple):
    """The patterns at one lag whose first item is `share`, counting round in `shares`."""

    pairing: Pairing
    lag: int
    share: int
    shares: int


class Found(NamedTuple):
    """A task's rules. `since` is a row or -1; `when` and `then` hold states, padded with -1."""

    lag: Integers
    counts: NDArray[np.int32]
    since: Integers
    recent: NDArray[np.int32]
    when: NDArray[np.int32]
    then: NDArray[np.int32]


class Outcome(NamedTuple):
    """A task's rules, its work, and how many patterns of each size it met."""

    found: list[Found]
    counted: int
    patterns: Integers


def run(shared: tuple[Search, Integers], numbered: tuple[int, Task]) -> Outcome:
    """Do one task, stopping once it has passed a limit.

    Tasks on threads see each other's totals of rules, so one stops as soon as those before it
    have filled the list. What it has found by then includes all that the list can take of it.
    """
    (search, totals), (number, task) = shared, numbered
    items = _items(search, task.pairing)
    limits = search.demands.thresholds(items.pairs, search.rows)
    stack = _stack(items, limits, task)
    state, pieces, totals[number] = stack.state, [], 0
    columns = walk.RECENT + 5 + limits.max_when + limits.max_then
    while state[walk.DEPTH] >= 0 and totals[: number + 1].sum() <= search.max_rules:
        if state[walk.COUNTED] > search.max_patterns:
            break
        stop_if_cancelled()
        found = np.full((2048 + 2 * len(items.bits), columns), -1)
        state[walk.FOUND] = 0
        budget = state[walk.COUNTED] + 1 + SLICE_WORDS // (items.bits.shape[1] + 50)
        walk.walk(items, limits, stack, min(budget, search.max_patterns + 1), found)
        totals[number] += state[walk.FOUND]
        if state[walk.FOUND]:
            pieces.append(_unpack(found[: state[walk.FOUND]], limits.max_when, task))
    return Outcome(pieces, int(state[walk.COUNTED]), stack.patterns)


def _items(search: Search, pairing: Pairing) -> walk.Items:
    states, demands = search.states, search.demands
    usable = np.ones(len(states.bits), dtype=bool)
    if demands.paper:
        usable = _lasting(states.bits, search.rows, demands.thresholds(search.rows, search.rows))
    limits = demands.thresholds(pairing.pairs, search.rows)
    sides, chosen = [], []
    for starts, allowed in [(pairing.rows, usable), (pairing.partners, usable & states.is_target)]:
        candidates = np.flatnonzero(allowed)
        bits = gather(states.bits[candidates], starts, pairing.lengths)
        common = count(bits) >= min(limits.frequent, limits.recent)
        sides.append(bits[common])
        chosen.append(candidates[common])
    condition = np.concatenate(chosen)
    bits, seen = np.concatenate(sides), gather(states.present, pairing.partners, pairing.lengths)
    margin = bits.shape[1] if demands.paper else 0
    if demands.paper:
        every_row = np.packbits(
            np.arange(64 * states.bits.shape[1]) < search.rows, bitorder="little"
        )
        bits = np.hstack([bits, states.bits[condition]])
        seen = np.hstack([seen, np.tile(every_row.view(np.uint64), (len(seen), 1))])
    variable = states.variable[condition]
    always = np.bitwise_and.reduce(seen[np.unique(variable[len(chosen[0]) :])], axis=0)
    totals = np.stack([count(bits[:, margin:]), count(seen[:, margin:])[variable]], axis=1)
    seen = np.vstack([seen, always])
    return walk.Items(
        bits, seen, variable, condition, totals, len(chosen[0]), pairing.pairs, margin
    )


def _lasting(bits: Words, rows: int, limits: walk.Thresholds) -> Flags:
    """Which single items are frequent or up to date over all rows."""
    lasting = np.zeros(len(bits), dtype=bool)
    walk.mark_lasting(bits, rows, limits, lasting)
    return lasting


def _stack(items: walk.Items, limits: walk.Thresholds, task: Task) -> walk.Stack:
    size, depth = len(items.bits), limits.most_size
    candidates = np.zeros((depth + 1, size, 3), dtype=np.int64)
    candidates[0, :, 0], candidates[0, :, 1] = np.arange(size), items.pairs
    candidates[0, task.share : items.when_items : task.shares, 2] = 1
    cursor = np.zeros((depth + 1, 2), dtype=np.int64)
    cursor[0, 1] = size
    return walk.Stack(
        state=np.zeros(4, dtype=np.int64),
        path=np.zeros(depth, dtype=np.int64),
        nodes=np.empty((depth + 2, items.bits.shape[1]), dtype=np.uint64),
        candidates=candidates,
        cursor=cursor,
        rest=np.zeros(walk.PIECES + 1, dtype=np.int64),
        patterns=np.zeros(DEEPEST + 1, dtype=np.int64),
    )


def _unpack(found: Integers, max_when: int, task: Task) -> Found:
    counts, since, recent, *sides = np.split(
        found, [walk.SINCE, walk.RECENT, walk.RECENT + 5, walk.RECENT + 5 + max_when], axis=1
    )
    when, then = (side[:, : (side >= 0).any(axis=0).sum()].astype(np.int32) for side in sides)
    return Found(
        np.full(len(found), task.lag),
        counts.astype(np.int32),
        task.pairing.row_of(since[:, 0]),
        recent.astype(np.int32),
        when,
        then,
    )
