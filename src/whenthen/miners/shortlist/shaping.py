"""From a link to a rule: the form of THEN, the kind of each condition, and further conditions."""

from whenthen.judge.constants import EARNS
from whenthen.miners.shortlist import forms, joining, timing
from whenthen.miners.shortlist.drafts import Draft, best
from whenthen.miners.shortlist.kinds import first_scales, with_best_kind
from whenthen.miners.shortlist.links import Seed
from whenthen.miners.shortlist.parts import Part, Scale
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.stages import Stage
from whenthen.tasks import stop_if_cancelled


def shape(search: Search, seed: Seed, barred: frozenset[int]) -> Draft | None:
    """The best rule that grows from a seed. No further condition is on a barred source."""
    stop_if_cancelled()
    link, stages = seed.link, forms.first_stages(search, seed)
    scales = first_scales(search.scales, link.source, link.kind)
    drafts = [draft for stage in stages for draft in _first_drafts(stage, scales, link.lag)]
    if not drafts or not (draft := best(drafts)).score:
        return None
    if seed.role == "direct":
        draft = forms.against_peers(draft, barred)
    if seed.role not in ("indirect", "lookalike"):
        draft = _grown(draft, barred, migrate=seed.role == "hunch")
    if not draft.score or not search.levers[draft.sources].any():
        return None
    plain = len(draft.when) == 1 and draft.when[0].scale.kind == "level"
    if plain and draft.sources == [link.source]:
        # A lag that barely does better is only the middle of a long effect; the link has its start.
        first = draft.without(0).fill(draft.when[0].scale, [link.lag])
        draft = first if first.score * EARNS >= draft.score else draft
    return draft


def _grown(draft: Draft, barred: frozenset[int], *, migrate: bool) -> Draft:
    """Only a hunch may `migrate` to other sources: a link's own source stays in its rule."""
    search, first = draft.stage.search, draft.when[0].scale
    # Windows cost little for a switch or an event, and much for a number that has only a hunch.
    cheap = not search.scales.is_number(first.source)
    if cheap or draft.strength >= search.luck:
        draft = with_best_kind(draft, 0)
        if timing.with_range(draft):
            return draft
    # A hunch that came with a period keeps it until it has had its chance of a second condition.
    timed = timing.with_period(draft)
    if placed := bool(timed.stage.window or not draft.stage.window):
        draft = timed
    # Lag 0 gets only a line or two of a list about every target and lag, so those are kept short.
    broad = not (draft.lag or search.options.target) and draft.stage.target.lags[-1] > 0
    for _ in range(0 if broad else search.options.max_when - len(draft.when)):
        if not (draft.score and (longer := joining.longer(draft, barred))):
            break
        longer = joining.pruned(longer)
        for place in range(len(longer.when)):
            longer = with_best_kind(longer, place)
        longer = joining.pruned(longer)
        if not migrate and first.source not in longer.sources:
            break
        draft, placed = timing.with_period(longer), True
    return draft if placed else timed


def _thirds(scale: Scale) -> list[Part]:
    """The top and, if that can be said, the bottom third of a scale's codes."""
    third = max(1, scale.levels // 3)
    sides = [Part(scale, scale.levels - third, scale.levels), Part(scale, 0, third)]
    return sides[: 1 + bool(scale.appeal[0])]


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
    return [best(drafts).tuned().rarer()] if drafts else []
