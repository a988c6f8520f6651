"""Further conditions: each has to earn its place, and to keep it beside the later ones."""

import numpy as np

from whenthen.judge.constants import COMMONEST, DIFFERENCE, EACH, EARNS, PEERS, PLAINER
from whenthen.judge.cycles import DAILY
from whenthen.miners.shortlist.drafts import Draft, best
from whenthen.miners.shortlist.kinds import first_scales
from whenthen.miners.shortlist.parts import CLOCK
from whenthen.miners.shortlist.screen import VIEWS, Peaks
from whenthen.miners.shortlist.sources import comparable


def longer(draft: Draft, barred: frozenset[int]) -> Draft | None:
    """The draft with one more condition, or with a difference, if that earns its place."""
    stage, search = draft.stage, draft.stage.search
    sides = [draft]
    if (flipped := draft.flipped()) and stage.holds([draft.then]).mean() > (1 - COMMONEST) / 2:
        sides.append(flipped)
    free = ~search.related(stage.target.kin.union(*(search.kin[at] for at in draft.sources)))
    free[[*barred]] = False
    daily = any(cycle.name == DAILY for cycle in search.baselines.calendar)
    peaks, found, differences = _screened(sides), list[Draft](), list[Draft]()
    for side, heights, lags in zip(sides, peaks.height * free[:, None], peaks.lag, strict=True):
        opening = side.without(len(side.when))
        for source in np.argsort(-heights.max(axis=1), kind="stable")[:EACH].tolist():
            view = int(heights[source].argmax())
            if heights[source, view] ** 2 < search.luck:
                break
            for scale in first_scales(search.scales, source, VIEWS[view]):
                same, own = (
                    opening.fill(scale, [draft.lag]),
                    opening.fill(scale, lags[source, [view, 1]]),
                )
                found.append(own if own.score > PLAINER * same.score else same)
            differences += _difference(side, source)
        if daily and len(draft.sources) == len(draft.when):
            found.append(opening.fill(search.scales.get(CLOCK), [draft.lag]))
    if not found:
        return None
    # Bounds and lags are tuned on top of the choice of source, so luck gives more than it alone.
    needed = draft.score + EARNS * search.luck * draft.inflation()
    if differences and (minus := best(differences).tuned()).score >= needed:
        other = search.scales.get(minus.when[0].scale.span)
        alone = minus.without(0).fill(other, [minus.lag]).with_best_then()
        if minus.score >= DIFFERENCE * max(draft.score, alone.score):
            return minus.rarer()
    if (joined := best(found)).score < PLAINER * draft.score:
        return None
    joined = joined.tuned()
    earned = joined.score >= needed and joined.worth >= EARNS * draft.worth
    return joined if earned and _tells_alone(joined) else None


def pruned(draft: Draft) -> Draft:
    """The draft without any condition that the others have made idle."""
    when = draft.when
    rests = [draft._replace(when=when[:at] + when[at + 1 :]) for at in range(len(when))]
    if not (draft.score and (rests := [rest for rest in rests if rest.sources])):
        return draft
    shorter = best([rest.with_best_then() for rest in rests]).tuned(lags=not draft.sharp)
    if shorter.score * EARNS <= draft.score:
        return draft
    return pruned(shorter if draft.sharp else shorter.restaged().tuned().rarer())


def _screened(sides: list[Draft]) -> Peaks:
    """What tells of THEN among the rows where WHEN holds, at any lag but best at the same."""
    stage, search = sides[0].stage, sides[0].stage.search
    surprises = np.zeros((len(sides), len(search.timeline)), dtype=np.float32)
    for row, side in zip(surprises, sides, strict=True):
        fires = stage.holds(side.when)
        if len(left := stage.marked(stage.holds([side.then])).residuals[fires]):
            row[stage.slots[fires]] = left - left.mean()
    favour = search.favour(stage.lags)
    favour[sides[0].lag] *= PLAINER
    return search.screen.peaks(surprises, np.array([favour] * len(sides)))


def _tells_alone(draft: Draft) -> bool:
    """Whether the last condition is unrelated to the others, or points the same way by itself.

    One that does not only cancels what the others share with it, and is no forerunner of THEN.
    """
    if draft.when[-1].scale.source == CLOCK:
        return True
    *others, last = draft.stage.search.sources.values[draft.sources]
    related = any(abs(other @ last) / len(last) >= PEERS / 2 for other in others)
    return not related or draft._replace(when=draft.when[-1:]).z >= 2


def _difference(draft: Draft, other: int) -> list[Draft]:
    """The draft with its one column replaced by its difference from a comparable one."""
    search, (scale, _, _, lag) = draft.stage.search, draft.when[0]
    pair = (search.sources.each[at] for at in (scale.source, other))
    if len(draft.when) > 1 or scale.kind == "minus" or not comparable(search.baselines, *pair):
        return []
    return [draft.without(0).fill(search.scales.get(scale.source, "minus", other), [lag])]
