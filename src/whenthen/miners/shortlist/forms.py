"""The forms of THEN: a level, or for a target that seldom changes, its change or its onset."""

import math

from whenthen.judge.constants import DIFFERENCE, EARNS, LEAST_ODDS, SLOW, SPANS
from whenthen.miners.shortlist.drafts import Draft, Stage, best
from whenthen.miners.shortlist.links import Seed
from whenthen.miners.shortlist.scales import CLOCK, Part, Scale, of_truth
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.sources import Family


def first_stages(search: Search, seed: Seed) -> list[Stage]:
    """The forms on which WHEN is shaped: the level, or the last step if the target is slow."""
    target, lag = search.targets[seed.target], seed.link.lag

    def stage(then: Scale) -> Stage:
        return Stage(search, target, then, lag, seed.window)

    if (source := target.source) is None:
        assert target.truth is not None
        return [stage(of_truth(CLOCK, "level", 0, target.truth, target.then[0]))]
    level = stage(search.scales.get(source))
    if seed.role == "lookalike" or level.foreseen <= SLOW:
        return [level]
    changes = [stage(scale) for scale in _changes(search, source, 1, lag)]
    return [each for each in changes if len(each.slots)] or [level]


def switches(search: Search, source: int, span: int) -> list[Scale]:
    """A state's onset, and its end if that can be said: within a span, or at the row if it is 0."""
    kinds = ["on", "off"][: 1 + bool(search.sources.each[source].absent)]
    return [search.scales.get(source, kind, span) for kind in kinds]


def against_peers(draft: Draft, barred: frozenset[int]) -> Draft:
    """The draft with either side taken less a peer, if what they all share drowns the link."""
    search, target, source = draft.stage.search, draft.stage.target, draft.when[0].scale.source

    def relative(at: int, kin: frozenset[Family]) -> list[Scale]:
        free = ~search.related(kin)
        peers = [int(p) for p in search.sources.peers.get(at, []) if free[p] and p not in barred]
        return [search.scales.get(at, "minus", peer) for peer in peers[:2]]

    opening = draft.without(0)
    found = [opening.fill(scale, [draft.lag]) for scale in relative(source, target.kin)]
    drafts = [best(found).with_best_then()] if found else []
    if (
        drafts
        and drafts[0].score
        and target.source is not None
        and draft.then.scale.kind == "level"
    ):
        read = search.kin[source] | search.kin[drafts[0].when[0].scale.span]
        drafts += [_on(drafts[0], scale) for scale in relative(target.source, read)]
    slight = 4 * draft.gain < 2 * math.log(LEAST_ODDS)  # Near even odds, their log moves 4 to 1.
    leader = best([draft, *drafts])
    return leader if leader.score >= (EARNS if slight else DIFFERENCE) * draft.score else draft


def _changes(search: Search, source: int, span: int, lag: int) -> list[Scale]:
    """A signal has no change of its own, and a state at lag 0 is there to be read off."""
    if search.scales.is_derived(source):
        return []
    if search.scales.is_number(source):
        return [search.scales.get(source, "change", span)]
    return switches(search, source, span) if lag else []


def finished(draft: Draft, *, sharp: bool) -> Draft:
    """The draft with round bounds, and in the form of THEN that says most.

    A rule with evidence to spare is made `sharp`: it trades some of its rows for confidence.
    """
    draft = draft._replace(sharp=sharp)
    if sharp:
        sides = [draft.tuned(lags=False)]
        if (flipped := draft.flipped()) and flipped.then.scale.levels > 2:
            sides.append(flipped.with_best_then().tuned(lags=False))
        elif flipped:
            sides.append(flipped.tuned(lags=False))
    else:
        sides = [draft]
    reshaped = draft.stage.target.source is not None and draft.lag
    if reshaped and draft.then.scale.kind != "minus":
        # Onsets differ on the two sides, where a number's change only mirrors itself.
        sides = [
            _in_best_form(side)
            for side in (sides if draft.then.scale.levels == 2 else [best(sides)])
        ]
    draft = best(sides)
    scales = draft.stage.search.scales
    if not draft.score:
        return draft
    for place, (scale, _, _, lag) in enumerate(draft.when):
        if scale.levels > 2 or scales.is_number(scale.source):
            draft = draft.without(place).fill(scales.get(*scale[:3], True), [lag])
    if scales.is_number((scale := draft.then.scale).source) and draft.score:
        draft = draft._replace(then=Part(scales.get(*scale[:3], True), 0, 0)).with_best_then()
    return draft


def _in_best_form(draft: Draft) -> Draft:
    """Try the change from the effect's start over ever longer spans, while that says more."""
    stage, search = draft.stage, draft.stage.search
    source, slow = stage.then.source, stage.then.kind != "level"
    chosen, worth = draft, draft.worth * (1 if slow else EARNS)
    longer = sorted(
        {search.scales.near(span) for span in (SPANS[0], *SPANS[-1:], 2 * SPANS[0])} - {1}
    )
    for span in longer if slow else [1]:
        more = span - 1
        if max(part.lag for part in draft.when) + more > stage.target.lags[-1] or not draft.score:
            break
        when = tuple(part._replace(lag=part.lag + more) for part in draft.when)
        found = [
            _on(draft._replace(when=when), scale)
            for scale in _changes(search, source, span, draft.lag)
            if not slow or scale.kind == stage.then.kind
        ]
        if not found or (leader := best(found)).worth <= worth / (EARNS if slow else 1):
            break
        if leader.worth > worth:
            chosen, worth = leader, leader.worth
    return chosen


def _on(draft: Draft, then: Scale) -> Draft:
    """The same conditions, with their bounds tuned to another form of THEN."""
    search, target = draft.stage.search, draft.stage.target
    stage = Stage(search, target, then, draft.lag, draft.stage.window)
    if not len(stage.slots) or draft.lag not in stage.lags:
        return draft._replace(score=0.0)
    moved = draft._replace(stage=stage, then=Part(then, then.levels - 1, then.levels))
    if then.kind in ("change", "minus"):
        moved = moved.with_best_then()
        return moved.tuned(lags=False) if moved.score else moved
    return moved.tuned(lags=False)
