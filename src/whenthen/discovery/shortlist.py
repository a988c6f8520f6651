"""Which rules are worth a reader's time."""

from collections import Counter

import numpy as np

from whenthen.counting.bits import count, pack
from whenthen.counting.jit import Words
from whenthen.discovery.space import Draft, Space, inside

SAME_ROWS, WITHIN = 0.5, 0.8
EACH_TARGET, NEAR_MISSES = 3, 3
REPEAT = "a better rule says nearly the same"
WEAK = "too weak to test"
UNCONFIRMED = "unconfirmed"
NO_ROOM = "beyond --max-rules"


def repeats(space: Space, drafts: list[Draft]) -> list[bool]:
    """For drafts in order of merit, whether each only repeats an earlier one.

    It does if it tells the same of the same column and fires on much the same rows, or uses the
    same columns at whatever lag; or if it is the earlier one read backward at lag 0.
    """
    slots = np.arange(len(space.grid))
    kept: list[tuple[Draft, Words]] = []
    flags = []
    for draft in drafts:
        fires = space.fires(draft.when) & (slots >= draft.window[0]) & (slots < draft.window[1])
        bits = pack(fires)
        flags.append(any(_same(space, draft, bits, *other) for other in kept))
        if not flags[-1]:
            kept.append((draft, bits))
    return flags


def _same(space: Space, draft: Draft, bits: Words, other: Draft, other_bits: Words) -> bool:
    targets = [space.targets[d.target].feature for d in (draft, other)]
    columns = [{space.features[test[0]].family for test in d.when} for d in (draft, other)]
    if targets[0].family != targets[1].family:
        mutual = targets[0].family in columns[1] and targets[1].family in columns[0]
        return mutual and min(draft.lag, other.lag) == 0
    onsets = [bool(t.values and t.values[1] and t.values[1].is_onset) for t in targets]
    if onsets[0] != onsets[1]:
        return False
    apart = min(draft.window[1], other.window[1]) <= max(draft.window[0], other.window[0])
    if not apart and (columns[0] <= columns[1] or columns[1] <= columns[0]):
        return True
    if draft.target == other.target:
        codes = np.arange(targets[0].levels, dtype=np.uint8)
        if not (inside(codes, *draft.then) & inside(codes, *other.then)).any():
            return False
    shared, sizes = count(bits & other_bits), (count(bits), count(other_bits))
    return bool(shared >= SAME_ROWS * (sum(sizes) - shared) or shared >= WITHIN * sizes[0])


def hidden(columns: list[str], confirmed: list[bool], room: int) -> list[str | None]:
    """For distinct rules in order of merit, with their THEN columns: why each is not listed.

    No one column takes more than its share while others wait. A few near misses follow the
    confirmed rules if there is room.
    """
    turns: Counter[str] = Counter()
    order = []
    for at, column in enumerate(columns):
        order.append((not confirmed[at], turns[column] >= EACH_TARGET, at))
        turns[column] += 1
    listed = min(room, sum(confirmed) + NEAR_MISSES)
    shown = {at for *_, at in sorted(order)[:listed]}
    return [
        None if at in shown else NO_ROOM if passed else UNCONFIRMED
        for at, passed in enumerate(confirmed)
    ]
