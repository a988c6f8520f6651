"""The kind of one condition: a level, a change, a window's figure, or a timing, and its span."""

from whenthen.judge.constants import PLAINER, SLOW, SPANS
from whenthen.miners.shortlist.drafts import Draft, Opening, best
from whenthen.miners.shortlist.parts import CLOCK, Scale
from whenthen.miners.shortlist.scales import Scales


def first_scales(scales: Scales, source: int, kind: str) -> list[Scale]:
    """A source's level, and the kind of condition in which the screen saw it."""
    level, window = scales.get(source), scales.near(SPANS[-1])
    if scales.differs_by_unit(source):
        return [level, scales.from_usual(source)]
    if kind in ("level", "minus") or scales.is_derived(source):
        return [level]
    if scales.is_number(source):
        return [level, scales.get(source, kind, 1 if kind == "change" else window)]
    if kind == "change":
        return [level, *scales.switches(source, 0)]
    return [level, *(scales.get(source, each, window) for each in ("least", "greatest"))]


def with_best_kind(draft: Draft, place: int, *, again: bool = True) -> Draft:
    """The draft with one condition in the kind of the most worth."""
    stage, (current, _, _, lag) = draft.stage, draft.when[place]
    source, scales, opening = current.source, stage.search.scales, draft.without(place)
    if source == CLOCK or current.kind == "minus" or not (draft.score and lag):
        return draft
    plain, tries = opening.climb(scales.get(source), lag), _windows(opening)
    leaders = [each for each in tries[:2] if each.score > plain.score / PLAINER]
    if stage.then.kind == "level" and stage.foreseen > SLOW / 3:
        # THEN's past gives away most of a long window, so that only the very one scores. Without
        # the baseline, the score rises steadily towards it.
        blind = draft._replace(stage=stage.blind()).without(place)
        found = _with_best_span(blind, _windows(blind)[0], leaps=True).when[place]
        leaders.append(opening.fill(found.scale, [found.lag]))
    others = [_with_best_span(opening, each, leaps=each is tries[0]) for each in leaders]
    if not scales.is_number(source):
        others += [opening.climb(scale, lag) for scale in scales.switches(source, 0)]
    elif tries[0].when[place].scale.kind == "change" and tries[0].score > plain.score:
        others.append(opening.climb(scales.from_usual(source), lag))
    chosen = best([plain, draft, *others])
    if chosen.when[place].scale is current:
        return draft
    moved = chosen.restaged().tuned()
    # A baseline that looked from another lag can have held the window back.
    again = again and moved.stage is not stage
    return with_best_kind(moved, place, again=False) if again else moved


def _windows(opening: Opening) -> list[Draft]:
    """Each kind of window at the better of a few spans, the best kind first."""
    scales, (current, _, _, lag) = (
        opening.draft.stage.search.scales,
        opening.draft.when[opening.place],
    )
    spans = sorted({max(scales.near(span), scales.spans[1]) for span in SPANS})
    kinds = {"least": spans, "greatest": spans}
    if scales.is_number(current.source) and not scales.is_derived(current.source):
        kinds |= {"mean": spans, "change": [1, *spans], "spread": spans[-1:]}
    middle = lag + current.steps // 2

    def tried(kind: str, span: int) -> Draft:
        scale = scales.get(current.source, kind, span)
        return opening.fill(scale, [lag, middle - span // 2, middle - span])

    drafts = [best([tried(kind, span) for span in each]) for kind, each in kinds.items()]
    return sorted(drafts, key=lambda draft: -draft.score)


def _with_best_span(opening: Opening, draft: Draft, *, leaps: bool) -> Draft:
    """Lengthen or shorten a window, at either end, while that helps. With `leaps`, far at first."""
    scales, place = draft.stage.search.scales, opening.place

    def resized(spans: list[int]) -> Draft:
        scale, _, _, lag = draft.when[place]
        found = [draft]
        for span in dict.fromkeys(span for span in spans if span > 1 or scale.kind == "change"):
            more, other = span - scale.span, scales.get(scale.source, scale.kind, span)
            found.append(opening.fill(other, [lag, lag - more // 2, lag - more]))
        leader = best(found)
        return draft if leader is draft else opening.climb_from(leader)

    draft = opening.climb_from(draft)
    if leaps and draft.when[place].scale.kind != "change":
        draft = resized([scales.near(draft.when[place].scale.span * n) for n in (2, 3, 5)])
    for _ in scales.spans:
        at = scales.spans.index(draft.when[place].scale.span)
        if (moved := resized(scales.spans[max(0, at - 1) : at + 2])).worth <= draft.worth:
            break
        draft = moved
    return draft
