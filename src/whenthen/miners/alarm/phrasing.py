"""A search's drafts as conditions, with bounds that read well."""

from collections.abc import Callable

from msgspec.structs import replace

from whenthen.miners.alarm.goal import Alarm, When
from whenthen.miners.alarm.sample import Coded
from whenthen.miners.alarm.search import AlarmSearch, Draft, Drafts, Term
from whenthen.rules.condition import Condition

LEEWAY = 0.25  # The share of the least toll that a rounder bound may cost.
Serves = Callable[[Draft, Term, Term], bool]
"""Whether a draft does well enough with one of its terms moved to another."""


def exact(search: AlarmSearch, drafts: Drafts) -> Alarm:
    """Each bound stays at its cut."""
    return _phrased(search, drafts, lambda *_: False)


def rounded(search: AlarmSearch, drafts: Drafts, beta: float) -> Alarm:
    """Each bound is the roundest among those that score almost as well."""
    enough = search.score(drafts, beta) - LEEWAY * float(search.tolls.min())

    def serves(draft: Draft, term: Term, moved: Term) -> bool:
        changed = tuple(moved if each == term else each for each in draft)
        return search.score(tuple(changed if d == draft else d for d in drafts), beta) >= enough

    return _phrased(search, drafts, serves)


def _phrased(search: AlarmSearch, drafts: Drafts, serves: Serves) -> Alarm:
    """The rule that does most alone comes first."""
    ranked = sorted(drafts, key=lambda draft: -search.score((draft,), 1))
    return tuple(_when(search, draft, serves) for draft in ranked)


def _when(search: AlarmSearch, draft: Draft, serves: Serves) -> When:
    """The feature that does most alone comes first."""
    ranked = sorted(draft, key=lambda term: -search.score(((term,),), 1))
    places = dict.fromkeys(term.feature for term in ranked)
    return tuple(_condition(search.features[at], at, draft, serves) for at in places)


def _condition(feature: Coded, place: int, draft: Draft, serves: Serves) -> Condition:
    """All of a draft's terms on one feature, as one condition."""
    own = [term for term in draft if term.feature == place]
    lower, upper = max(own, key=lambda term: term.low), min(own, key=lambda term: term.high)
    condition, opposite, _ = feature.template
    if not condition.is_range:
        return opposite if opposite and not lower.low else condition
    low = _bound(feature, lower.low, lambda to: serves(draft, lower, lower._replace(low=to)))
    high = _bound(feature, upper.high, lambda to: serves(draft, upper, upper._replace(high=to)))
    if low is not None and high is not None and low >= high:  # Rounding closed a narrow range.
        low, high = feature.cuts[[lower.low - 1, upper.high - 1]].tolist()
    return replace(condition, ge=low, lt=high)


def _bound(feature: Coded, code: int, serves: Callable[[int], bool]) -> float | None:
    """The bound below a code, or below any of the codes next to it that serve; None at an end."""
    inner = range(1, len(feature.cuts) + 1)
    if code not in inner:
        return None
    first = last = code
    if feature.levels is not None:  # An hour is round as it is.
        while first - 1 in inner and serves(first - 1):
            first -= 1
        while last + 1 in inner and serves(last + 1):
            last += 1
    return feature.bound(first, last)
