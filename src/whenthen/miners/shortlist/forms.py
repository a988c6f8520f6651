"""The forms of THEN: a level, or for a target that seldom changes, its change or its onset."""

import math

from whenthen.judge.constants import DIFFERENCE, EARNS, LEAST_ODDS, SEARCHED_ROWS, SLOW, SPARE
from whenthen.miners.shortlist.drafts import Draft, best
from whenthen.miners.shortlist.links import Seed
from whenthen.miners.shortlist.parts import CLOCK, Part, Scale, of_truth
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.sources import Family
from whenthen.miners.shortlist.stages import Stage


def first_stages(search: Search, seed: Seed) -> list[Stage]:
    """The forms on which WHEN is shaped: the level, a slow target's last step, or both."""
    target, lag = search.targets[seed.target], seed.link.lag
    spare = min(seed.link.z**2 // (2 * SPARE) ** 2, search.searched.sum() // SEARCHED_ROWS[0])
    target = target._replace(stride=max(1, int(spare)))

    def stage(then: Scale) -> Stage:
        return Stage(search, target, then, lag, seed.window)

    if (source := target.source) is None:
        assert target.truth is not None
        return [stage(of_truth(CLOCK, "level", 0, target.truth, target.then[0]))]
    level = stage(search.scales.get(source))
    usual = (
        [stage(search.scales.from_usual(source))] if search.scales.differs_by_unit(source) else []
    )
    slow = level.foreseen > SLOW
    if not lag or not (slow or (search.scales.is_number(source) and level.foreseen > SLOW**2)):
        return [level, *usual]
    steps = [each for each in map(stage, changes(search, source, 1)) if len(each.slots)]
    return [*([] if slow and steps else [level]), *steps, *usual]


def against_peers(draft: Draft, barred: frozenset[int]) -> Draft:
    """The draft with either side taken less a peer, if what they all share drowns the link."""
    search, target, source = draft.stage.search, draft.stage.target, draft.when[0].scale.source

    def relative(at: int, kin: frozenset[Family]) -> list[Scale]:
        free = ~search.related(kin)
        peers = [int(p) for p in search.sources.peers.get(at, []) if free[p] and p not in barred]
        return [search.scales.get(at, "minus", peer) for peer in peers[:2]]

    opening = draft.without(0)
    found = [opening.fill(scale, [draft.lag]) for scale in relative(source, target.kin)]
    if not found or not (one := best(found).with_best_then()).score:
        return draft
    drafts = [draft, one]
    if _slight(one) and target.source is not None and draft.then.scale.kind == "level":
        read = search.kin[source] | search.kin[one.when[0].scale.span]
        drafts += [with_then(one, scale) for scale in relative(target.source, read)]
    leader = best(drafts)
    return (
        leader if leader.score >= (EARNS if _slight(draft) else DIFFERENCE) * draft.score else draft
    )


def _slight(draft: Draft) -> bool:
    """Whether it may gain too little to be listed. Near even odds, their log moves 4 to 1."""
    return 4 * draft.gain < EARNS * math.log(LEAST_ODDS)


def changes(search: Search, source: int, span: int) -> list[Scale]:
    """A number's change or a state's onsets, over a span. A signal has none of its own."""
    if search.scales.is_derived(source):
        return []
    if search.scales.is_number(source):
        return [search.scales.get(source, "change", span)]
    return search.scales.switches(source, span)


def with_then(draft: Draft, then: Scale) -> Draft:
    """The same conditions, with their bounds tuned to another form of THEN."""
    stage = Stage(draft.stage.search, draft.stage.target, then, draft.lag, draft.stage.window)
    if not len(stage.slots) or draft.lag not in stage.lags:
        return draft._replace(score=0.0)
    moved = draft._replace(stage=stage, then=Part(then, then.levels - 1, then.levels))
    if then.is_number and not (moved := moved.with_best_then()).score:
        return moved
    return moved.tuned(lags=False)
