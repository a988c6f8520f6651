"""From a link to a rule: the form of THEN, the kind of each condition, and further conditions."""

import numpy as np

from whenthen.judge import chance
from whenthen.judge.constants import (
    COMMONEST,
    DIFFERENCE,
    EACH,
    EARNS,
    PEERS,
    PLAINER,
    SPANS,
)
from whenthen.miners.shortlist import forms, timing
from whenthen.miners.shortlist.drafts import Draft, Opening, Stage, best
from whenthen.miners.shortlist.links import Seed
from whenthen.miners.shortlist.scales import CLOCK, Part, Scale
from whenthen.miners.shortlist.screen import VIEWS
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.sources import comparable
from whenthen.rules.durations import DAY
from whenthen.tasks import stop_if_cancelled


def shape(search: Search, seed: Seed, barred: frozenset[int]) -> Draft | None:
    """The best rule that grows from a seed. No further condition is on a barred source."""
    stop_if_cancelled()
    link, stages = seed.link, forms.first_stages(search, seed)
    scales = _first_scales(search, link.source, link.kind)
    drafts = [draft for stage in stages for draft in _first_drafts(stage, scales, link.lag)]
    if not drafts or not (draft := best(drafts)).score:
        return None
    if seed.partner not in (None, *barred) and search.options.max_when > 1:
        draft = _with_partner(draft, seed)
    if seed.role == "direct":
        draft = forms.against_peers(draft, barred)
    if seed.role not in ("indirect", "lookalike"):
        draft = _grown(draft, barred, migrate=seed.role == "hunch")
    sources = [part.scale.source for part in draft.when if part.scale.source != CLOCK]
    if not draft.score or not search.levers[sources].any():
        return None
    plain = len(draft.when) == 1 and draft.when[0].scale.kind == "level"
    if plain and sources == [link.source]:
        # A lag that barely does better is only the middle of a long effect; the link has its start.
        first = draft.without(0).fill(draft.when[0].scale, [link.lag])
        draft = first if first.score * EARNS >= draft.score else draft
    return draft


def _grown(draft: Draft, barred: frozenset[int], *, migrate: bool) -> Draft:
    """Only a hunch may `migrate` to other sources: a link's own source stays in its rule."""
    search, first = draft.stage.search, draft.when[0].scale
    # Windows cost little for a switch or an event, and much for a number that has only a hunch.
    cheap = not search.scales.is_number(first.source)
    if cheap or draft.score >= search.luck * draft.inflation():
        draft = _with_best_kind(draft, 0)
        if timing.with_range(draft):
            return draft
    # A hunch that came with a period keeps it until it has had its chance of a second condition.
    if placed := not draft.stage.window or len(draft.when) > 1:
        draft = timing.with_period(draft)
    for _ in range(search.options.max_when - len(draft.when)):
        if not (draft.score and (longer := _longer(draft, barred))):
            break
        longer = _pruned(longer)
        for place in range(len(longer.when)):
            longer = _with_best_kind(longer, place)
        longer = _pruned(longer)
        if not migrate and all(part.scale.source != first.source for part in longer.when):
            break
        draft, placed = timing.with_period(longer), True
    return draft if placed else timing.with_period(draft)


def _with_partner(draft: Draft, seed: Seed) -> Draft:
    """The draft of a hunch and its partner together, if that earns its place."""
    stage, scales, lag = draft.stage, draft.stage.search.scales, seed.link.lag
    own, partner = scales.get(seed.link.source), scales.get(seed.partner)
    starts = [
        Draft(stage, (when._replace(lag=lag),), then)
        for when in _thirds(own)
        for then in _thirds(stage.then)
    ]
    pair = best([start.without(1).fill(partner, [lag]) for start in starts])
    pair = pair.with_best_then().tuned() if pair.score else pair
    return _pruned(pair) if pair.score >= EARNS * draft.score and _tells_alone(pair) else draft


def _thirds(scale: Scale) -> list[Part]:
    """The top and, if that can be said, the bottom third of a scale's codes."""
    third = max(1, scale.levels // 3)
    sides = [Part(scale, scale.levels - third, scale.levels), Part(scale, 0, third)]
    return sides[: 1 + bool(scale.appeal[0])]


def _pruned(draft: Draft) -> Draft:
    """The draft without any condition that the later ones have made idle."""
    when = draft.when
    rests = [when[:at] + when[at + 1 :] for at in range(len(when))]
    rests = [rest for rest in rests if any(part.scale.source != CLOCK for part in rest)]
    if not rests:
        return draft
    shorter = best([draft._replace(when=rest).with_best_then() for rest in rests]).tuned()
    return (
        _pruned(_rarer(_restaged(shorter).tuned()))
        if shorter.score * EARNS > draft.score
        else draft
    )


def _first_scales(search: Search, source: int, kind: str) -> list[Scale]:
    """A source's level, and the kind of condition in which the screen saw it."""
    scales, level = search.scales, search.scales.get(source)
    window = scales.near(SPANS[-1])
    if kind in ("level", "minus") or scales.is_derived(source):
        return [level]
    if scales.is_number(source):
        return [level, scales.get(source, kind, 1 if kind == "change" else window)]
    if kind == "change":
        return [level, *forms.switches(search, source, 0)]
    return [level, *(scales.get(source, each, window) for each in ("least", "greatest"))]


def _first_drafts(stage: Stage, scales: list[Scale], lag: int) -> list[Draft]:
    """The best draft from each side of THEN, starting at its outer thirds."""
    if not len(stage.slots) or not len(stage.lags) or stage.then.levels < 2:
        return []
    drafts = []
    for then in _thirds(stage.then):
        opening = Draft(stage, (), then).without(0)
        lags = [lag, (lag + stage.horizon) // 2, stage.horizon]
        if (draft := best([opening.fill(scale, lags) for scale in scales])).score:
            drafts.append(draft.with_best_then())
    return [_rarer(best(drafts).tuned())] if drafts else []


def _rarer(draft: Draft) -> Draft:
    """Of a draft and its flipped twin, the one about the rarer outcome."""
    common = draft.score and 2 * draft.stage.holds([draft.then]).sum() > len(draft.stage.slots)
    return (common and draft.flipped()) or draft


def _with_best_kind(draft: Draft, place: int) -> Draft:
    """Try one condition as a level, a change, a window's figure, and with each timing."""
    search, (current, _, _, lag) = draft.stage.search, draft.when[place]
    source, scales, opening = current.source, search.scales, draft.without(place)
    if source == CLOCK or current.kind == "minus" or not (draft.score and lag):
        return draft
    spans = sorted({scales.near(span) for span in SPANS} - {1})
    tries = [(kind, span) for kind in ("least", "greatest") for span in spans]
    if scales.is_number(source) and not scales.is_derived(source):
        tries += [(kind, span) for kind in ("mean", "change") for span in spans]
        tries += [("change", 1), *(("spread", span) for span in spans[-1:])]
    start, drafts = lag + current.span // 2, dict[str, Draft]()
    for kind, span in tries:
        found = opening.fill(scales.get(source, kind, span), [lag, start - span // 2, start - span])
        drafts[kind] = best([drafts.get(kind, found), found])
    plain = opening.climb(scales.get(source), lag)
    leaders = sorted(drafts.values(), key=lambda each: -each.score)[:2]
    others = [
        _with_best_span(opening, each) for each in leaders if each.score > plain.score / PLAINER
    ]
    if not scales.is_number(source):
        others += [opening.climb(scale, lag) for scale in forms.switches(search, source, 0)]
    elif "change" in drafts and drafts["change"].score > plain.score:
        day = DAY / (search.timeline.axis.step_seconds or DAY)
        usual = scales.near(day if day > SPANS[-1] else SPANS[-1] ** 1.5)
        others.append(opening.climb(scales.get(source, "median", usual), lag))
    chosen = best([plain, draft, *others])
    if chosen.when[place].scale is current:
        return draft
    return _restaged(chosen).tuned()


def _with_best_span(opening: Opening, draft: Draft) -> Draft:
    """Lengthen or shorten a window, at either end, while that helps."""
    scales, place = draft.stage.search.scales, opening.place
    draft = opening.climb(draft.when[place].scale, draft.when[place].lag)
    scale, _, _, lag = draft.when[place]
    if scale.kind != "change":  # The baseline knows much of a long window, which hides the slope.
        spans = sorted({scales.near(scale.span * times) for times in (2, 3, 5)})
        longer = (scales.get(*scale[:2], span) for span in spans)
        draft = best(
            [
                draft,
                *(
                    opening.fill(
                        s, [lag, lag - (s.span - scale.span) // 2, lag - s.span + scale.span]
                    )
                    for s in longer
                ),
            ]
        )
    for direction in (1, -1):
        first = draft
        while True:
            scale, _, _, lag = draft.when[place]
            at = scales.spans.index(scale.span) + direction
            if not (scale.kind != "change") <= at < len(scales.spans):
                break
            more, other = scales.spans[at] - scale.span, scales.get(*scale[:2], scales.spans[at])
            moved = opening.fill(other, [lag, lag - more // 2, lag - more])
            if moved.score <= draft.score:
                break
            draft = moved
        if draft is not first:
            return opening.climb(draft.when[place].scale, draft.when[place].lag)
    return draft


def _restaged(draft: Draft) -> Draft:
    """The draft against a baseline that looks from its own lag."""
    stage = draft.stage
    if abs(draft.lag - stage.horizon) <= stage.horizon / 4:
        return draft
    return draft._replace(
        stage=Stage(stage.search, stage.target, stage.then, draft.lag, stage.window)
    )


def _longer(draft: Draft, barred: frozenset[int]) -> Draft | None:
    """The draft with one more condition, or with a difference, if that earns its place.

    The screen finds what tells of THEN among the rows where WHEN holds, at any lag.
    """
    stage, search = draft.stage, draft.stage.search
    sides = [draft]
    if (flipped := draft.flipped()) and stage.holds([draft.then]).mean() > (1 - COMMONEST) / 2:
        sides.append(flipped)
    surprises = np.zeros((len(sides), len(search.timeline)), dtype=np.float32)
    for row, side in zip(surprises, sides, strict=True):
        fires, hits = stage.holds(side.when), stage.holds([side.then])
        if len(left := stage.marked(hits).residuals[fires]):
            row[stage.slots[fires]] = left - left.mean()
    favour = search.favour(stage.lags)
    favour[draft.lag] *= PLAINER
    peaks = search.screen.peaks(surprises, np.array([favour] * len(sides)))
    used = [search.kin[part.scale.source] for part in draft.when if part.scale.source != CLOCK]
    free = ~search.related(stage.target.kin.union(*used))
    free[[*barred]] = False
    timed = any(cycle.name == "time of day" for cycle in search.baselines.calendar)
    found, differences = [], []
    for side, heights, lags in zip(sides, peaks.height * free[:, None], peaks.lag, strict=True):
        opening = side.without(len(side.when))
        for source in np.argsort(-heights.max(axis=1), kind="stable")[:EACH].tolist():
            view = int(heights[source].argmax())
            if heights[source, view] ** 2 < search.luck:
                break
            for scale in _first_scales(search, source, VIEWS[view]):
                same = opening.fill(scale, [draft.lag])
                own = opening.fill(scale, [lags[source, view], lags[source, 1]])
                found.append(own if own.score > PLAINER * same.score else same)
            differences += _difference(side, source)
        if timed and len(used) == len(draft.when):
            found.append(opening.fill(search.scales.get(CLOCK), [draft.lag]))
    if not found:
        return None
    luck = search.luck * draft.inflation()
    if differences and (minus := best(differences).tuned()).score >= draft.score + luck:
        other = search.scales.get(minus.when[0].scale.span)
        alone = minus.without(0).fill(other, [minus.lag]).with_best_then().score
        if minus.score >= DIFFERENCE * max(draft.score, alone):
            return _rarer(minus)
    if (longer := best(found)).score < PLAINER * draft.score:
        return None
    longer = longer.tuned()
    earned = longer.score >= draft.score + 1.5 * luck and longer.worth >= EARNS * draft.worth
    return longer if earned and _tells_alone(longer) else None


def _tells_alone(draft: Draft) -> bool:
    """Whether the last condition is unrelated to the others, or points the same way by itself.

    One that does not only cancels what the others share with it, and is no forerunner of THEN.
    """
    stage, sources = draft.stage, draft.stage.search.sources
    *others, last = (part.scale.source for part in draft.when)
    if last == CLOCK or np.abs(
        sources.values[others] @ sources.values[last]
    ).max() < PEERS / 2 * len(stage.search.timeline):
        return True
    when, then = (stage.holds([part]) for part in (draft.when[-1], draft.then))
    left, right = (stage.marked(side).residuals for side in (when, then))
    return chance.covariance(left, right, stage.search.timeline.instant[stage.slots]).z >= 2


def _difference(draft: Draft, other: int) -> list[Draft]:
    """The draft with its one column replaced by its difference from a comparable one."""
    search, (scale, _, _, lag) = draft.stage.search, draft.when[0]
    each = search.sources.each
    if (
        len(draft.when) > 1
        or scale.kind == "minus"
        or not comparable(search.baselines, each[scale.source], each[other])
    ):
        return []
    return [draft.without(0).fill(search.scales.get(scale.source, "minus", other), [lag])]
