"""Whether a rule still holds, judged by a cumulative sum over its outcomes (Page's CUSUM)."""

import math

import msgspec
import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.live.kernels import suited
from whenthen.rules.rule import Counts

LIMIT = 10.0
"""The evidence, as a log likelihood ratio, at which a rule has stopped holding."""
FIRST_OUTCOMES, FIRST_EPISODES = 100, 10
"""What a rule with no counts must show before its confidence is taken as known."""
LEAST_WEIGHT = 0.02
"""An episode of over fifty rows counts as more than one outcome, or an endless one never would."""
ALLOWANCE = 0.2
"""The share of its edge that a rule may lose and still hold: mined figures flatter."""


class Health(msgspec.Struct):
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

    def update(self, counted: Flags, held: Flags, starts: Flags) -> list[tuple[int, bool]]:
        """Take in the `counted` rows' outcomes, and which begin an episode.

        Returns the rows that turn the verdict, each with whether the rule has then stopped.
        """
        rows = np.flatnonzero(counted)
        if self.confidence is None:
            rows = rows[self._learn(held[rows], starts[rows]) :]
        if not self.confidence or not len(rows):
            return []
        fallen = min(self.base_rate or self.confidence / 2, 0.7 * self.confidence)
        usual = self.confidence - ALLOWANCE * (self.confidence - fallen)
        # A rare outcome would let one success wipe out all the evidence.
        fallen = max(fallen, usual / 10)
        ratios = np.array([math.log((1 - fallen) / (1 - usual)), math.log(fallen / usual)])
        sums, turns = np.array([self.evidence, self.outcomes, self.episodes], float), []
        at, weigh = 0, suited(_weigh, len(rows))
        while (at := weigh(rows, at, held, starts, -ratios if self.stopped else ratios, sums)) >= 0:
            self.stopped = not self.stopped
            turns.append((int(rows[at - 1]), self.stopped))
        self.evidence, self.outcomes, self.episodes = float(sums[0]), int(sums[1]), int(sums[2])
        return turns

    def _learn(self, held: Flags, starts: Flags) -> int:
        """Take the confidence from the first outcomes. Returns how many of these that took."""
        outcomes = self.outcomes + np.arange(1, len(held) + 1)
        episodes = self.episodes + np.cumsum(starts)
        enough = (outcomes >= FIRST_OUTCOMES) & (episodes >= FIRST_EPISODES)
        enough |= outcomes >= FIRST_EPISODES / LEAST_WEIGHT
        taken = int(enough.argmax()) + 1 if enough.any() else len(held)
        self.held += int(held[:taken].sum())
        self.outcomes, self.episodes = int(outcomes[taken - 1]), int(episodes[taken - 1])
        self.confidence = self.held / self.outcomes if enough.any() else None
        return taken


def _weigh(
    rows: Integers, first: int, held: Flags, starts: Flags, ratios: Floats, sums: Floats
) -> int:
    """Add the outcomes of `rows[first:]` to `sums`: evidence, outcomes and episodes.

    `ratios` are the evidence of a failure and of a success. On reaching `LIMIT` the evidence is
    reset, and the place of the next row is returned; otherwise -1.
    """
    evidence, outcomes, episodes, stop = sums[0], sums[1], sums[2], -1
    for at in range(first, len(rows)):
        outcomes += 1
        episodes += starts[rows[at]]
        weight = max(episodes / outcomes, LEAST_WEIGHT)
        evidence = max(evidence + weight * ratios[np.int64(held[rows[at]])], 0.0)
        if evidence >= LIMIT:
            evidence, stop = 0.0, at + 1
            break
    sums[0], sums[1], sums[2] = evidence, outcomes, episodes
    return stop
