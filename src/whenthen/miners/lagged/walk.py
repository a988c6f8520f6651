"""The kernel that walks every frequent or up-to-date pattern, depth first."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Flags, Integers, Words
from whenthen.counting.jit import kernel, part
from whenthen.counting.ranges import BOTH, OBSERVED, PAIRS, THENS, WHENS
from whenthen.counting.words import count_both, count_rows

PIECES = 6  # A long count is made in so many pieces, and given up once it is hopeless.
DEPTH, FOUND, COUNTED, WHEN_SIZE = range(4)
SINCE, RECENT, SIDES = 5, 6, 11
"""Where a found rule has its first pair, its five recent counts, and its conditions."""


class Items(NamedTuple):
    """The WHEN items, then the THEN items, as bitsets over the pairs.

    `when`, `then` and `observed` are counted in the words from `margin` on. That is all of them
    by default; under the paper's convention, bitsets over all rows follow those over the pairs.
    """

    bits: Words  # (items, words)
    seen: Words  # (variables + 1, words): pairs with a value; last, with every THEN value
    variable: Integers  # (items,) the item's row of `seen`
    condition: Integers  # (items,) equal for the same condition on the two sides
    group: Integers  # (items + 1,) equal for neighbours on one side that never hold together
    totals: Integers  # (items, 2): then and observed
    when_items: int
    pairs: int
    margin: int


class Thresholds(NamedTuple):
    """Shares are exact fractions, with denominators small enough for 64-bit cross products."""

    frequent: int
    recent: int
    support_top: int
    support_bottom: int
    confidence_top: int
    confidence_bottom: int
    max_when: int
    max_then: int
    least_size: int
    most_size: int
    any_lift: bool


class Stack(NamedTuple):
    """Where a walk stands. Level d holds the candidates to add to the pattern path[:d]."""

    state: Integers  # DEPTH, FOUND, COUNTED, WHEN_SIZE
    path: Integers  # (depth,)
    nodes: Words  # (depth + 2, words): where path[:d + 1] holds; the last two are scratch
    candidates: Integers  # (depth + 1, items, 3): item, count, whether a rule can grow from it
    cursor: Integers  # (depth + 1, 2): the next candidate, and how many there are
    rest: Integers  # (PIECES + 1,) the node's count from each piece on


@part
def _start(left: Words, right: Words, count: int, pairs: int, limits: Thresholds) -> int:
    """-1 for a frequent pattern, -2 for one that fails, else a pair from which it is up to date.

    With c occurrences, no stretch longer than c / support can qualify. Dropping what lies before
    that stretch, until nothing does, ends at the longest one that qualifies.
    """
    if count >= limits.frequent:
        return -1
    start = np.int64(0)
    while count >= limits.recent:
        earliest = pairs - count * limits.support_bottom // limits.support_top
        if earliest <= start:
            return start  # type: ignore[return-value]
        count -= count_rows(left, right, start, earliest)  # type: ignore[arg-type]
        start = earliest  # type: ignore[assignment]
    return -2


@part
def _meet(left: Words, right: Words, into: Words) -> None:
    for word in range(len(into)):
        into[word] = left[word] & right[word]


@part
def _emit(
    items: Items,
    limits: Thresholds,
    stack: Stack,
    size: int,
    both: int,
    start: int,
    out: NDArray[np.int32],
) -> bool:
    """Write the pattern path[:size] to `out` if it is a rule.

    `out` gets the five counts, the first pair since which it holds (or -1), the counts since
    then, and then the WHEN and THEN items in slots of max_when and max_then.
    """
    when_size, path, margin = stack.state[WHEN_SIZE], stack.path, items.margin
    when, last = stack.nodes[when_size - 1], path[size - 1]
    then, seen = items.bits[last], items.seen[items.variable[last]]
    thens, observed = items.totals[last, 0], items.totals[last, 1]
    if size > when_size + 1:
        for at in range(when_size, size - 1):
            _meet(then, items.bits[path[at]], stack.nodes[-1])
            _meet(seen, items.seen[items.variable[path[at]]], stack.nodes[-2])
            then, seen = stack.nodes[-1], stack.nodes[-2]
        thens = count_both(then[margin:], then[margin:])
        observed = count_both(seen[margin:], seen[margin:])
    whens = count_both(when[margin:], seen[margin:])
    if both * limits.confidence_bottom < limits.confidence_top * whens:
        return False
    if both * observed <= whens * thens and not limits.any_lift:
        return False
    out[PAIRS], out[OBSERVED], out[WHENS] = items.pairs, observed, whens
    out[THENS], out[BOTH] = thens, both
    if start >= 0:
        while not (when[start >> 6] & then[start >> 6]) >> np.uint64(start & 63) & np.uint64(1):
            start += 1
        out[RECENT + PAIRS] = items.pairs - start
        out[RECENT + OBSERVED] = count_rows(seen, seen, start, items.pairs)
        out[RECENT + WHENS] = count_rows(when, seen, start, items.pairs)
        out[RECENT + THENS] = count_rows(then, then, start, items.pairs)
        out[RECENT + BOTH] = count_rows(when, then, start, items.pairs)
    out[SINCE] = start
    for at in range(size):
        slot = at if at < when_size else at - when_size + limits.max_when
        out[SIDES + slot] = items.condition[path[at]]
    return True


@kernel
def walk(
    items: Items, limits: Thresholds, stack: Stack, budget: int, found: NDArray[np.int32]
) -> None:
    """Walk on until the stack is empty, `found` is nearly full or COUNTED passes `budget`.

    Being frequent or up to date passes to every sub-pattern, so a pattern's candidates are the
    later siblings of its last item that survived (Eclat). `found` (rules, columns) is preset to
    -1; see `_emit` for its columns.
    """
    state, path, nodes, candidates, cursor, rest = stack
    words = items.margin or items.bits.shape[1]
    pieces = PIECES if words >= 32 * PIECES else 1
    length = (words + 8 * pieces - 1) // (8 * pieces) * 8  # Pieces begin on a cache line.
    while state[DEPTH] >= 0 and state[COUNTED] < budget:
        if state[FOUND] + len(items.bits) > len(found):
            return
        depth = state[DEPTH]
        here, siblings = cursor[depth, 0], cursor[depth, 1]
        if here >= siblings:
            state[DEPTH] -= 1
            continue
        cursor[depth, 0] += 1
        added = path[depth] = candidates[depth, here, 0]
        adding_then = added >= items.when_items
        if not candidates[depth, here, 2]:
            continue
        state[WHEN_SIZE] = 0
        for at in range(depth + 1):
            state[WHEN_SIZE] += path[at] < items.when_items
        when_size, size, node = state[WHEN_SIZE], depth + 2, nodes[depth]
        _meet(nodes[depth - 1] if depth else items.bits[added], items.bits[added], node)
        # No choice of THEN columns leaves fewer observed WHEN pairs than this.
        fewest = count_both(nodes[when_size - 1][items.margin :], items.seen[-1][items.margin :])
        confident = -(-fewest * limits.confidence_top // limits.confidence_bottom)
        for piece in range(pieces - 1, -1, -1):
            stretch = node[piece * length : min(words, (piece + 1) * length)]
            rest[piece] = rest[piece + 1] + count_both(stretch, stretch)
        growing, head = size < limits.most_size, node[:words]
        group, unclaimed = -1, rest[0]
        kept = when_kept = 0
        for sibling in range(here + 1, siblings):
            item = candidates[depth, sibling, 0]
            is_then = item >= items.when_items
            if not is_then and not (growing and when_size < limits.max_when):
                continue
            if items.condition[item] == items.condition[added]:
                continue
            if adding_then and not candidates[depth, sibling, 2]:
                continue
            needed = min(limits.frequent, limits.recent)
            if is_then and not when_kept:
                needed = max(needed, confident)
            if candidates[depth, sibling, 1] < needed:
                continue
            state[COUNTED] += 1
            # A row that is in one state of a variable is in no other.
            if items.group[item] != group:
                group, unclaimed = items.group[item], rest[0]
            if unclaimed < needed:
                continue
            bits, count = items.bits[item], np.int64(0)
            # A full count is worth finishing where it may spare the next state's.
            if pieces == 1 or items.group[item + 1] == group:
                count += count_both(head, bits)
            else:
                for piece in range(pieces):
                    low, high = piece * length, min(words, (piece + 1) * length)
                    count += count_both(node[low:high], bits[low:high])
                    if count + rest[piece + 1] < needed:
                        break
            unclaimed -= count
            start = _start(node, bits, count, items.pairs, limits) if count >= needed else -2  # type: ignore[arg-type]
            if start == -2:
                continue
            promising = not is_then or count >= confident
            if is_then:
                path[depth + 1] = item
                if promising and size >= limits.least_size:
                    out = found[state[FOUND]]
                    state[FOUND] += _emit(items, limits, stack, size, count, start, out)  # type: ignore[arg-type]
                promising = promising and size - when_size < limits.max_then
            candidate = candidates[depth + 1, kept]
            candidate[0], candidate[1], candidate[2] = item, count, promising
            kept, when_kept = kept + 1, when_kept + (not is_then)
        if growing and kept > max(1, when_kept):
            state[DEPTH] += 1
            cursor[depth + 1, 0], cursor[depth + 1, 1] = 0, kept


@kernel
def mark_lasting(bits: Words, rows: int, limits: Thresholds, lasting: Flags) -> None:
    """Mark the bitsets of (items, words) that are by themselves frequent or up to date."""
    for item in range(len(bits)):
        count = count_both(bits[item], bits[item])
        lasting[item] = _start(bits[item], bits[item], count, rows, limits) != -2
