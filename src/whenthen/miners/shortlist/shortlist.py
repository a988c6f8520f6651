"""Which rules are worth a reader's time."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from whenthen.miners.shortlist.space import Draft, Space
from whenthen.miners.shortlist.verdicts import Finding

SAME_ROWS, WITHIN, ECHO = 0.5, 0.8, 0.12
EACH_TARGET, NEAR_MISSES, STRIKING = 3, 3, 0.4
REPEAT = "nearly the same as a better rule"
WEAK = "too weak to test"
UNCONFIRMED = "unconfirmed"
NO_ROOM = "beyond --max-rules"


class Entry(NamedTuple):
    """A line of the list. `hidden` says why it is not shown, and an untested one has no finding."""

    draft: Draft
    hidden: str | None
    finding: Finding | None = None
    confirmed: bool = False


class _Firing(NamedTuple):
    """A draft, the slots at which it fires, and the slots of those firings' outcomes."""

    draft: Draft
    families: set[tuple[str, str | None]]
    rows: int  # A bitset, as is the next.
    outcomes: int

    @classmethod
    def of(cls, space: Space, draft: Draft) -> "_Firing":
        fires = space.fires(draft.when)
        fires[: draft.window[0]] = fires[draft.window[1] :] = False
        rows = int.from_bytes(np.packbits(fires, bitorder="little").tobytes(), "little")
        families = {space.features[test[0]].family for test in draft.when}
        return cls(draft, families, rows, rows << draft.lag)


def queue(space: Space, drafts: list[Draft]) -> tuple[list[Draft], list[Draft]]:
    """The drafts in the order in which they deserve a test, and those that only repeat one.

    A draft like a better one, but at a distant lag or in another signal, goes further back. It
    is not dropped, as the better one may turn out to be chance.
    """
    kept: list[_Firing] = []
    places, repeats = {}, []
    for draft in sorted(set(drafts), key=lambda draft: (-draft.strength, draft)):
        firing = _Firing.of(space, draft)
        alike = [better.draft for better in kept if _same(space, firing, better)]
        if any(other.target == draft.target and _neighbours(draft, other) for other in alike):
            repeats.append(draft)
        else:
            kept.append(firing)
            places[draft] = -draft.strength / (1 + len(alike))
    return sorted(places, key=places.__getitem__), repeats


def entries(space: Space, findings: list[Finding], confirmed: list[bool], room: int) -> list[Entry]:
    """The tested rules, the listed ones first, and the confirmed first among those.

    No one column takes more than its share while others wait. If there is room, a few rules
    follow that a plain count would have passed; or the best few, if there is nothing else.
    """
    ranks = [
        (0, -found.draft.strength) if passed else _rank_of_miss(space, found)
        for found, passed in zip(findings, confirmed, strict=True)
    ]
    turns: Counter[str] = Counter()
    kept: list[_Firing] = []
    distinct = []
    for at in sorted(range(len(findings)), key=ranks.__getitem__):
        firing = _Firing.of(space, findings[at].draft)
        if not any(_same(space, firing, better) for better in kept):
            column = space.targets[firing.draft.target].feature.variable.column
            distinct.append((ranks[at][0], turns[column] >= EACH_TARGET, len(kept), at))
            kept.append(firing)
            turns[column] += 1
    sizes = Counter(kind for kind, *_ in distinct)
    listed = min(room, sizes[0] + min(NEAR_MISSES, sizes[1]) or NEAR_MISSES)
    hidden: dict[int, str | None] = {
        at: None if place < listed else NO_ROOM if confirmed[at] else UNCONFIRMED
        for place, (*_, at) in enumerate(sorted(distinct))
    }
    hidden |= {at: REPEAT for at in range(len(findings)) if at not in hidden}
    return [
        Entry(
            findings[at].draft._replace(window=findings[at].window),
            why,
            findings[at],
            confirmed[at],
        )
        for at, why in hidden.items()
    ]


def _rank_of_miss(space: Space, found: Finding) -> tuple[int, float]:
    """First the rules that look best by a plain count, over the whole log; then the rest."""
    if found.plain >= STRIKING and found.window == (0, len(space.grid)):
        return 1, -found.plain
    return 2, -found.draft.strength


def _neighbours(one: Draft, other: Draft) -> bool:
    return abs(one.lag - other.lag) <= max(3, one.lag / 2, other.lag / 2)


def _same(space: Space, rule: _Firing, better: _Firing) -> bool:
    """Whether a rule tells a reader nothing that the better one has not."""
    one, other = rule.draft, better.draft
    target, other_target = space.targets[one.target].feature, space.targets[other.target].feature
    if target.family != other_target.family:
        backward = target.family in better.families and other_target.family in rule.families
        return backward and min(one.lag, other.lag) == 0
    if target.is_onset != other_target.is_onset:
        return False
    comparable = one.target == other.target
    opposed = comparable and max(one.then[0], other.then[0]) >= min(one.then[1], other.then[1])
    at_once = min(one.window[1], other.window[1]) > max(one.window[0], other.window[0])
    if at_once and (rule.families <= better.families or better.families <= rule.families):
        # The same columns again: an echo in another signal or at another lag, or a mirror image.
        echo = abs(_correlation(rule.outcomes, better.outcomes, len(space.grid))) >= ECHO
        mirror = opposed and _neighbours(one, other)
        if echo or mirror or target.variable != other_target.variable:
            return True
    shared, either = (rule.rows & better.rows).bit_count(), (rule.rows | better.rows).bit_count()
    return not opposed and shared >= min(SAME_ROWS * either, WITHIN * rule.rows.bit_count())


def _correlation(left: int, right: int, rows: int) -> float:
    one, other, both = (bits.bit_count() / rows for bits in (left, right, left & right))
    return (both - one * other) / math.sqrt(one * (1 - one) * other * (1 - other) + 1e-12)
