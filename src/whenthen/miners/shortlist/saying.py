"""How to say a link. It is found in its first step, which is often no larger than noise.

A draft with evidence to spare trades some of it for what a reader wants: a large gain in
confidence, the effect's whole build-up, a THEN of a size that matters, and plain levels.
"""

from itertools import islice

from msgspec.structs import replace

from whenthen.judge.constants import EARNS, HORIZONS, SLOW, SPARE
from whenthen.miners.shortlist import forms
from whenthen.miners.shortlist.drafts import Draft, best
from whenthen.miners.shortlist.joining import pruned
from whenthen.miners.shortlist.parts import Scale, of_truth
from whenthen.miners.shortlist.scales import duration
from whenthen.miners.shortlist.timing import with_range
from whenthen.rules.timings import StartsWithin


def sayings(draft: Draft) -> list[Draft]:
    """The draft with round bounds; and before it a better wording, if there is evidence for one."""
    found = [draft]
    if (z := draft.z) > SPARE / 2 and not with_range(draft):
        ways = _ways(draft._replace(sharp=True))
        # The lag at which an effect starts is worth knowing, so a later one has to earn its place.
        ways.sort(key=lambda way: -way.worth / (1 if way.lag == draft.lag else EARNS**2))
        # The other half of the log will show less, as the wording is fitted to this one.
        needed = min(z / EARNS, SPARE)
        found[:0] = islice((way for way in ways if way.score and way.z >= needed), 1)
    return [_rounded(pruned(each)) for each in found]


def _ways(draft: Draft) -> list[Draft]:
    """The draft from either side, and then with other forms of THEN."""
    sides = _sides(draft.tuned(lags=False))
    search, source, kind = draft.stage.search, draft.stage.target.source, draft.then.scale.kind
    if source is None or not (draft.lag and sides) or kind in ("minus", "median"):
        return sides
    if kind != "level":
        return sides + _built_up(best(sides), source)
    if draft.stage.foreseen < SLOW / 3:  # It is as likely to have changed as not.
        return sides
    # A state's two onsets differ, where a number's change only mirrors itself.
    starts = [best(sides)] if search.scales.is_number(source) else sides
    changes = forms.changes(search, source, 1 if search.scales.is_number(source) else draft.lag)
    return sides + [forms.with_then(side, scale) for side in starts for scale in changes]


def _sides(draft: Draft) -> list[Draft]:
    flipped = draft.flipped() if draft.score else None
    return [side for side in (draft, flipped and flipped.tuned(lags=False)) if side and side.score]


def _built_up(draft: Draft, source: int) -> list[Draft]:
    """A slow target's change over ever longer times, while that says more; and its level."""
    scales, ways, kind = draft.stage.search.scales, [draft], draft.then.scale.kind
    longest = int(draft.stage.target.lags[-1]) + draft.lag - max(part.lag for part in draft.when)
    for span in sorted({draft.lag, *(scales.near(steps) for steps in HORIZONS)} - {1}):
        if kind != "change" and span < draft.lag:
            continue
        # A short delay is taken into the span, so that the change runs from WHEN's own time.
        whole = 2 * draft.lag <= span + 1 or kind != "change" or span == draft.lag
        lag = span if whole else draft.lag + span - 1
        if lag > longest:
            break
        ways.append(_later(draft, scales.get(source, kind, span), lag))
        if ways[-1].worth * EARNS**2 < best(ways).worth:
            break
    if kind != "change":
        return ways[1:]
    lag = max(best(ways).lag, min(draft.lag + HORIZONS[0] - 1, longest))
    levels = _sides(_later(draft, scales.get(source), lag))
    soonest = forms.with_then(draft, scales.get(source))
    return [*ways[1:], *_sides(best(ways))[1:], soonest, *levels, *map(_crossing, levels)]


def _crossing(draft: Draft) -> Draft:
    """A level as its onset, which leaves out the rows where the target is there already."""
    search, source = draft.stage.search, draft.then.scale.source
    level = draft.with_best_then(search.scales.refined(draft.then))
    if not level.score:
        return level
    within = StartsWithin(duration(draft.lag, search.timeline.axis))
    begun = replace(level.then.condition, timing=within)
    return forms.with_then(
        draft, of_truth(source, "crossing", draft.lag, search.baselines.values(begun), begun)
    )


def _later(draft: Draft, then: Scale, lag: int) -> Draft:
    """The draft with another THEN at a later lag. Its one WHEN may become a level, or slower."""
    scales, more = draft.stage.search.scales, lag - draft.lag
    when = tuple(part._replace(lag=part.lag + more) for part in draft.when)
    found = forms.with_then(draft._replace(when=when), then)
    scale = when[0].scale
    if len(when) > 1 or not found.score or scale.kind not in ("change", "median", "on", "off"):
        return found
    others = [scales.get(scale.source)]
    if scale.kind == "change" and then.span > scale.span:
        others.append(scales.get(scale.source, "change", then.span))
    opening = found.without(0)
    other = best([opening.fill(each, [lag]) for each in others])
    return best([found, other.with_best_then()]) if other.score else found


def _rounded(draft: Draft) -> Draft:
    scales = draft.stage.search.scales
    for place, part in enumerate(draft.when):
        if part.scale.is_number and draft.score:
            draft = draft.without(place).fill(scales.refined(part), [part.lag])
    if draft.then.scale.is_number and draft.score:
        draft = draft.with_best_then(scales.refined(draft.then))
    return draft
