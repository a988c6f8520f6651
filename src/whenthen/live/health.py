"""Whether a rule still holds, judged by a cumulative sum over its outcomes."""

from dataclasses import dataclass

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.rules.rule import Counts

LIMIT = 10.0
"""The evidence, as a log likelihood ratio, at which a rule has stopped holding."""
FIRST_OUTCOMES = 100
FIRST_EPISODES = 10
LEAST_WEIGHT = 0.02
ALLOWANCE = 0.2
"""The share of its edge that a rule may lose and still hold: mined figures flatter."""


@dataclass
class Health:
    """One rule's evidence that it has fallen from its `confidence` to its `base_rate`.

    A rule with no counts of its own takes its confidence from its first outcomes. Each outcome
    weighs one over the mean length of an episode, since an episode's rows echo each other.
    """

    confidence: float | None = None
    base_rate: float | None = None
    evidence: float = 0.0
    stopped: bool = False
    outcomes: int = 0
    held: int = 0
    episodes: int = 0

    @classmethod
    def of(cls, counts: Counts | None) -> "Health":
        """The health of a rule that was counted so."""
        return cls(counts.confidence, counts.base_rate) if counts and counts.when else cls()

    def update(self, held: Flags, starts: Flags) -> Integers:
        """Take in outcomes, and which begin an episode. Returns those that turn the verdict."""
        outcomes = self.outcomes + np.arange(1, len(held) + 1)
        episodes, first = self.episodes + np.cumsum(starts), 0
        if self.confidence is None:
            enough = (outcomes >= FIRST_OUTCOMES) & (episodes >= FIRST_EPISODES)
            enough |= outcomes >= FIRST_EPISODES / LEAST_WEIGHT
            first = int(enough.argmax()) + 1 if enough.any() else len(held)
            self.held += int(held[:first].sum())
            self.confidence = self.held / int(outcomes[first - 1]) if enough.any() else None
        self.outcomes, self.episodes = int(outcomes[-1]), int(episodes[-1])
        if not self.confidence or first == len(held):
            return np.empty(0, np.int64)
        fallen = min(self.base_rate or self.confidence / 2, 0.7 * self.confidence)
        usual = self.confidence - ALLOWANCE * (self.confidence - fallen)
        # A rare outcome would let one success wipe out all the evidence.
        fallen = max(fallen, usual / 10)
        steps = np.where(held, np.log(fallen / usual), np.log((1 - fallen) / (1 - usual)))
        weighed = np.asarray(steps * np.maximum(episodes / outcomes, LEAST_WEIGHT), np.float64)
        return first + self._turns(weighed[first:])

    def _turns(self, steps: Floats) -> Integers:
        """The sum is held within 0 and `LIMIT`. It turns the verdict on reaching the far end."""
        turns, at = [], 0
        while at < len(steps):
            some = steps[at : at + 4096]
            sums = self.evidence + np.cumsum(-some if self.stopped else some)
            sums -= np.minimum(np.minimum.accumulate(sums), 0)
            if (reached := sums >= LIMIT).any():
                turns.append(at + int(reached.argmax()))
                self.stopped, self.evidence, at = not self.stopped, 0.0, turns[-1] + 1
            else:
                self.evidence, at = float(sums[-1]), at + len(some)
        return np.array(turns, dtype=np.int64)
