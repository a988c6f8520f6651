"""One share of the exact search: the patterns at one lag that begin with certain items."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Flags, Integers, Words
from whenthen.counting.bits import Pairing, count, gather, pack
from whenthen.counting.lanes import aligned, lines
from whenthen.miners.lagged import walk
from whenthen.miners.lagged.states import States
from whenthen.rules.measures import at_least, threshold
from whenthen.tasks import stop_if_cancelled

LEAST_PAIRS = 10
DEFAULT_SUPPORT = Fraction(1, 20)
DEEPEST = 64  # A longer pattern has more sub-patterns than any work limit allows.
SLICE_WORDS = 100_000_000  # Some hundredths of a second, between looks for Ctrl-C.
FOUND_CELLS = 2**17  # Room for a slice's rules, which stays in the second-level cache.


class Requirements(NamedTuple):
    """What a rule must meet. An unset share takes its default."""

    support: float | None
    confidence: float
    udp: float | None
    max_when: int
    max_then: int
    paper: bool
    any_lift: bool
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
            self.any_lift,
        )


class LaggedSearch(NamedTuple):
    """What all tasks share."""

    states: States
    rows: int
    demands: Requirements
    max_rules: int
    max_patterns: int


class Share(NamedTuple):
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
    """A task's rules, and how many patterns it counted."""

    found: list[Found]
    counted: int


class Progress(NamedTuple):
    """What tasks on threads tell each other: the rules that each has, and a lag's items."""

    totals: Integers
    items: dict[int, walk.Items]


def run(shared: tuple[LaggedSearch, Progress], numbered: tuple[int, Share]) -> Outcome:
    """Do one task, stopping once it has passed a limit.

    It stops as soon as the tasks before it have filled the list. What it has found by then
    includes all that the list can take of it.
    """
    (search, (totals, latest)), (number, task) = shared, numbered
    if (items := latest.get(task.lag)) is None:
        latest.clear()
        items = latest[task.lag] = _items(search, task.pairing)
    limits = search.demands.thresholds(items.pairs, search.rows)
    stack = _stack(items, limits, task)
    state, pieces, totals[number] = stack.state, [], 0
    columns = walk.SIDES + limits.max_when + limits.max_then
    while state[walk.DEPTH] >= 0 and totals[: number + 1].sum() <= search.max_rules:
        if state[walk.COUNTED] > search.max_patterns:
            break
        stop_if_cancelled()
        found = np.full((FOUND_CELLS // columns + 2 * len(items.bits), columns), -1, dtype=np.int32)
        state[walk.FOUND] = 0
        budget = state[walk.COUNTED] + 1 + SLICE_WORDS // (items.bits.shape[1] + 50)
        walk.walk(items, limits, stack, min(budget, search.max_patterns + 1), found)
        totals[number] += state[walk.FOUND]
        if state[walk.FOUND]:
            pieces.append(_unpack(found[: state[walk.FOUND]], limits.max_when, task))
    return Outcome(pieces, int(state[walk.COUNTED]))


def _items(search: LaggedSearch, pairing: Pairing) -> walk.Items:
    states, demands = search.states, search.demands
    usable = np.ones(len(states.bits), dtype=bool)
    if demands.paper:
        usable = lasting_states(search)
    limits = demands.thresholds(pairing.pairs, search.rows)
    sides, chosen = [], []
    for starts, allowed in [(pairing.rows, usable), (pairing.partners, usable & states.is_target)]:
        candidates = np.flatnonzero(allowed)
        bits = gather(states.bits[candidates], starts, pairing.lengths)
        common = count(bits) >= min(limits.frequent, limits.recent)
        sides.append(bits if common.all() else bits[common])
        chosen.append(candidates[common])
    condition = np.concatenate(chosen)
    bits, seen = np.concatenate(sides), gather(states.present, pairing.partners, pairing.lengths)
    margin = lines(bits.shape[1]) if demands.paper else 0
    variable = states.variable[condition]
    always = np.bitwise_and.reduce(seen[np.unique(variable[len(chosen[0]) :])], axis=0)
    bits, seen = _on_lines(bits), _on_lines(np.vstack([seen, always]))
    if demands.paper:
        every_row = np.tile(pack(np.ones(search.rows, dtype=bool)), (len(seen), 1))
        bits = _on_lines(np.hstack([bits, states.bits[condition]]))
        seen = _on_lines(np.hstack([seen, every_row]))
    totals = np.stack([count(bits[:, margin:]), count(seen[:, margin:])[variable]], axis=1)
    is_item = np.array([states.conditions[at].has is not None for at in condition], dtype=bool)
    begins = (
        is_item | (np.diff(variable, prepend=-1) != 0) | (np.arange(len(bits)) == len(chosen[0]))
    )
    return walk.Items(
        bits,
        seen,
        variable,
        condition,
        np.append(np.cumsum(begins), 0),
        totals,
        len(chosen[0]),
        pairing.pairs,
        margin,
    )


def _on_lines(bits: Words) -> Words:
    """The same bitsets, each padded with zeros so that all begin on a cache line."""
    padded = aligned((len(bits), lines(bits.shape[1])), np.uint64)
    padded[:, : bits.shape[1]], padded[:, bits.shape[1] :] = bits, 0
    return padded


def lasting_states(search: LaggedSearch) -> Flags:
    """Which states are by themselves frequent or up to date, over all rows."""
    bits, rows = search.states.bits, search.rows
    lasting = np.zeros(len(bits), dtype=bool)
    walk.mark_lasting(bits, rows, search.demands.thresholds(rows, rows), lasting)
    return lasting


def _stack(items: walk.Items, limits: walk.Thresholds, task: Share) -> walk.Stack:
    size, depth = len(items.bits), limits.most_size
    candidates = np.zeros((depth + 1, size, 3), dtype=np.int64)
    candidates[0, :, 0], candidates[0, :, 1] = np.arange(size), items.pairs
    candidates[0, task.share : items.when_items : task.shares, 2] = 1
    cursor = np.zeros((depth + 1, 2), dtype=np.int64)
    cursor[0, 1] = size
    return walk.Stack(
        state=np.zeros(4, dtype=np.int64),
        path=np.zeros(depth, dtype=np.int64),
        nodes=aligned((depth + 2, items.bits.shape[1]), np.uint64),
        candidates=candidates,
        cursor=cursor,
        rest=np.zeros(walk.PIECES + 1, dtype=np.int64),
    )


def _unpack(found: NDArray[np.int32], max_when: int, task: Share) -> Found:
    columns = np.ascontiguousarray(found.T)
    when, then = (
        side[side.max(axis=1) >= 0].T for side in np.split(columns[walk.SIDES :], [max_when])
    )
    return Found(
        np.full(len(found), task.lag),
        found[:, : walk.SINCE].copy(),
        task.pairing.row_of(columns[walk.SINCE].astype(np.int64)),
        found[:, walk.RECENT : walk.SIDES].copy(),
        when,
        then,
    )
