"""The trade of missed events against false alarms: alarms from strict to loose, and the choice."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

from whenthen.judge.scorecard import Score
from whenthen.miners.alarm.goal import Alarm
from whenthen.miners.alarm.phrasing import exact, rounded
from whenthen.miners.alarm.search import AlarmSearch, Drafts

BETAS = (0.25, 0.5, 1, 2, 4)  # How many times as much recall matters as precision.
SPARE = 0.5  # Standard errors kept inside a budget, as new rows are worse than those searched.
SHIFTS = (1, 2, 4, 8, 16, 32)  # By how many cuts a bound may be tightened at once.
STRIDE = 1 / 3  # The share of the excess that a tightening should remove, so that few are needed.


class Trade:
    """A search's alarms, which are `scored` on the training rows."""

    def __init__(self, search: AlarmSearch, scored: Callable[[Alarm], Score]) -> None:
        self.search, self.scored = search, scored
        self._balanced = search.best()

    def choices(self) -> list[Alarm]:
        """A few alarms, from strict to loose."""
        return [rounded(self.search, self._drafts[beta], beta) for beta in BETAS]

    def chosen(self, budget: float | None) -> Alarm:
        """The balanced alarm or, given false alarms for each row, the best within them, if any.

        An alarm that is always on is never false, so none is tried that is looser than the first
        to go over the budget. That one is tightened until it fits.
        """
        if budget is None:
            return rounded(self.search, self._balanced, 1)
        within = []
        for beta, alarm in zip(BETAS, self.choices(), strict=True):
            if _excess(self.scored(alarm), budget) > 0:
                within.append(self._tightened(self._drafts[beta], budget))
                break
            within.append(alarm)
        return max(within, key=lambda alarm: worth(self.scored(alarm), budget))

    @cached_property
    def _drafts(self) -> dict[float, Drafts]:
        """The alarm for each beta, found from its neighbour's."""
        found: dict[float, Drafts] = {1: self._balanced}
        for beta in sorted({*BETAS} - {1}, key=lambda beta: abs(math.log(beta))):
            found[beta] = self.search.best(beta, found[beta * 2 if beta < 1 else beta / 2])
        return found

    def _tightened(self, drafts: Drafts, budget: float) -> Alarm:
        """One change at a time: that which loses the fewest events for the false alarms spared."""
        while (excess := _excess(now := self.scored(exact(self.search, drafts)), budget)) > 0:
            costs = {}
            for tighter in _tighter(drafts, self.search):
                then = self.scored(exact(self.search, tighter))
                spared = excess - max(0, _excess(then, budget))
                if spared > 0:
                    lost = worth(now, budget) - worth(then, budget)
                    costs[tighter] = (spared < STRIDE * excess and excess > 1, lost / spared)
            # Keep an alarm while any change would. Its last rule goes only when all else fails.
            drafts = min(costs, key=lambda each: (not each, costs[each]))
        return exact(self.search, drafts)


def worth(score: Score, budget: float | None) -> float:
    """What the choice goes by: F1 or, under a budget, the events caught beyond chance."""
    return (score.f1 or 0) if budget is None else score.caught - score.by_chance


def _excess(score: Score, budget: float) -> float:
    return score.false_alarms + SPARE * math.sqrt(score.false_alarms) - budget * score.rows


def _tighter(drafts: Drafts, search: AlarmSearch) -> Iterator[Drafts]:
    """The alarm without one of its rules, or with one of its bounds moved inward."""
    for at, draft in enumerate(drafts):
        others = drafts[:at] + drafts[at + 1 :]
        yield others
        for term in draft:
            rest = tuple(other for other in draft if other != term)
            top = len(search.features[term.feature].cuts) + 1
            room = min(t.high for t in draft if t.feature == term.feature)
            room -= max(t.low for t in draft if t.feature == term.feature)
            for shift in (shift for shift in SHIFTS if shift < room):
                if term.low:
                    yield (*others, (*rest, term._replace(low=term.low + shift)))
                if term.high < top:
                    yield (*others, (*rest, term._replace(high=term.high - shift)))
