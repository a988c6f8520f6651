"""The trade of missed events against false alarms: alarms from strict to loose, and the choice."""

import math
from collections.abc import Callable

from whenthen.judge.scorecard import Score
from whenthen.miners.alarm.goal import Alarm
from whenthen.miners.alarm.search import Drafts, Search

SHOWN = (0.25, 0.5, 1, 2, 4)  # Values of beta: how many times as much recall matters as precision.
STRICTEST, HALVINGS = 1 / 32, 3


class Trade:
    """A search's alarms by `beta`, each found from its neighbour, and `scored` on training rows."""

    def __init__(self, search: Search, scored: Callable[[Alarm], Score]) -> None:
        self.search, self.scored = search, scored
        self._drafts: dict[float, Drafts] = {1: search.best()}

    def at(self, beta: float) -> Alarm:
        """The alarm for one weight."""
        if beta not in self._drafts:
            nearest = min(self._drafts, key=lambda known: abs(math.log(known / beta)))
            self._drafts[beta] = self.search.best(beta, self._drafts[nearest])
        return self.search.alarm(self._drafts[beta], beta)

    def choices(self) -> list[Alarm]:
        """A few distinct alarms, from strict to loose."""
        outward = sorted(SHOWN, key=lambda beta: abs(math.log(beta)))
        alarms = {beta: self.at(beta) for beta in outward}
        return list(dict.fromkeys(alarms[beta] for beta in SHOWN))

    def chosen(self, budget: float | None) -> Alarm:
        """The balanced alarm or, given false alarms for each row, the most useful within them.

        An alarm that is always on is never false, so the search stops at the first alarm that is
        over the budget, and events count only so far as chance would not have caught them. If
        even the strictest is over, there is no alarm.
        """
        if budget is None:
            return self.at(1)
        within: list[Alarm] = []

        def meets(beta: float) -> bool:
            score = self.scored(alarm := self.at(beta))
            # A standard error to spare, as new rows tend to be worse than those searched.
            if met := score.false_alarms + math.sqrt(score.false_alarms) <= budget * score.rows:
                within.append(alarm)
            return met

        beta, ratio = 1.0, 2 if (loosen := meets(1)) else 0.5
        while STRICTEST <= beta * ratio <= SHOWN[-1] and meets(beta * ratio) == loosen:
            beta *= ratio
        if STRICTEST <= beta * ratio <= SHOWN[-1]:
            strict, loose = sorted([beta, beta * ratio])
            for _ in range(HALVINGS):
                middle = math.sqrt(strict * loose)
                strict, loose = (middle, loose) if meets(middle) else (strict, middle)
        return max(within, key=lambda alarm: _gain(self.scored(alarm)), default=())


def worth(score: Score, budget: float | None) -> float:
    """What the choice among alarms goes by."""
    return score.f1 or 0 if budget is None else _gain(score)


def _gain(score: Score) -> float:
    return score.caught - score.by_chance
