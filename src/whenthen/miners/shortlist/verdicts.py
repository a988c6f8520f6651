"""A grown rule on trial: its test on the held-out slots, and why it may have failed."""

from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats
from whenthen.judge import chance
from whenthen.miners.shortlist.baseline import Baseline, chances, earlier, own_past, strata, usual
from whenthen.miners.shortlist.space import Draft, Space, inside
from whenthen.tasks import stop_if_cancelled

RISK, FEWEST_TESTS, MOST_TESTS = 0.05, 40, 200
LEAST_EPISODES = 5
PHASE_ROWS = 6
ALL_BUT = 0.9  # A rule is not confirmed if a cycle explains this share of its gain.
WINDOW_DOUBT, END_SLACK = 3, 0.03
PROMISING, SHARP_SHARE = 0.1, 0.1


class Finding(NamedTuple):
    """What the trial showed. `doubt` is the likeliest reason, should the rule fail."""

    draft: Draft
    window: tuple[int, int]  # The draft's, with its ends placed on all the data.
    p_value: float
    expected: float
    interval: tuple[float, float]
    doubt: str
    plain: float  # How WHEN and THEN correlate on the held-out pairs, with no control.


def judge(space: Space, drafts: list[Draft]) -> list[Finding]:
    """The findings on some drafts of one target."""
    baseline = Baseline(space.targets[drafts[0].target], space.grid)
    return [_Case(space, baseline, draft).finding() for draft in drafts]


class _Case:
    """A draft's observed pairs, by the slots of their outcomes."""

    def __init__(self, space: Space, baseline: Baseline, draft: Draft) -> None:
        stop_if_cancelled()
        self.space, self.grid, self.baseline, self.draft = space, space.grid, baseline, draft
        self.outcome = np.where(baseline.seen, inside(baseline.codes, *draft.then), np.nan)
        self._select(draft.window)

    def _select(self, window: tuple[int, int]) -> None:
        lag = self.draft.lag
        slots = np.arange(window[0] + lag, min(window[1] + lag, len(self.grid)))
        self.slots = slots[self.baseline.seen[slots] & (self.grid.row[slots - lag] >= 0)]
        self.fires = self.space.fires(self.draft.when)[self.slots - lag]
        self.hits = self.outcome[self.slots]
        self.classes = strata(self.baseline.forecast(lag, self.slots))
        self.likely = chances(self.hits, self.classes)

    def finding(self) -> Finding:
        p_value, repeats = self._test()
        window = self.draft.window
        if window != (0, len(self.grid)):
            # Its ends were fitted right beside held-out rows, which leaks a little of them.
            p_value, window = min(1.0, WINDOW_DOUBT * p_value), self._sharpened()
            self._select(window)
        fired = self.slots[self.fires]
        episodes = chance.episode_numbers(fired, repeats)
        held_out = len(np.unique(episodes[~self.grid.searched[fired]]))
        interval = chance.confidence_interval(self.hits[self.fires], episodes)
        expected = float(self.likely[self.fires].mean())
        cycle, by_cycle = self._cycle()
        if (
            held_out < LEAST_EPISODES
            or self.hits[self.fires].mean() <= expected
            or by_cycle >= ALL_BUT
        ):
            p_value = 1.0
        doubt = cycle if by_cycle >= 0.5 else self._doubt(expected, held_out)
        return Finding(self.draft, window, p_value, expected, interval, doubt, self._plain())

    def _test(self) -> tuple[float, float]:
        """The p value on the held-out pairs, and how many of them count as one.

        Every control is fitted on those pairs alone. Taking out each block's line removes what
        the searched blocks on either side give away of it, and pairs near its ends are left out.
        """
        lag, block = self.draft.lag, self.grid.block
        kept = np.flatnonzero(~self.grid.searched[self.slots])
        if len(kept) < 20 or not self.fires[kept].any():
            return 1.0, 1.0
        slots, fires, hits = self.slots[kept], self.fires[kept], self.hits[kept]
        likely = chances(hits, self.classes[kept])
        if (hits - likely)[fires].sum() <= 0:
            return 1.0, chance.association(fires - fires.mean(), hits - likely).repeats
        own = own_past((self.outcome, 1, (8,))).take(earlier(slots, lag), axis=1)
        series = np.vstack([fires, hits, likely, own, self.baseline.known(lag, slots)])
        cycles = [groups[slots] for groups in self.baseline.cycles(slots, PHASE_ROWS)]
        cycles += [groups[slots] for groups in self.grid.seasons]
        when, then = chance.residuals(series, cycles, block[slots])
        repeats = chance.association(when, then).repeats
        edge = int(min(max(repeats, min(lag, 2 * repeats)), len(block) / (block[-1] + 1) / 4))
        inner = block[(slots - edge).clip(0)] == block[(slots + edge).clip(0, len(block) - 1)]
        phases = sum(np.count_nonzero(np.bincount(groups)) for groups in cycles)
        spent = ((len(series) - 2) * repeats + phases) / len(slots)
        p_value = chance.p_value(when[inner], then[inner], spent)
        if p_value > PROMISING:
            return p_value, repeats
        # Few slow episodes still convince if THEN follows each flicker of WHEN to the step.
        sharp = chance.p_value(np.diff(when), np.diff(then), (len(series) + phases) / len(slots))
        return min(p_value / (1 - SHARP_SHARE), sharp / SHARP_SHARE), repeats

    def _sharpened(self) -> tuple[int, int]:
        """The window with its ends placed on all the data, of which the search saw half."""
        (first, last), lag, size = self.draft.window, self.draft.lag, len(self.grid)
        reach = (last - first) // 2
        slots = np.arange(size - lag)
        fired = slots[self.space.fires(self.draft.when)[slots] & self.baseline.seen[slots + lag]]
        # Each firing counts for the window if it does better than halfway from chance to the rule.
        halfway = (self.hits[self.fires].mean() + self.likely[self.fires].mean()) / 2
        gains = np.append(0, np.cumsum(self.outcome[fired + lag] - halfway))
        slack = 1 + END_SLACK * np.ptp(gains)  # An end that gains less than this is left open.
        if first > 0 and (near := np.searchsorted(fired, first + reach)):
            at = gains[:near].argmin()
            first = int(fired[at]) if gains[at] < -slack else 0
        if last < size and (near := np.searchsorted(fired, last - reach)) < len(fired):
            at = near + gains[near + 1 :].argmax()
            last = int(fired[at]) + 1 if gains[at + 1] > gains[-1] + slack else size
        return (first, last) if first < last else self.draft.window

    def _plain(self) -> float:
        kept = ~self.grid.searched[self.slots]
        fires, hits = self.fires[kept], self.hits[kept]
        if not (fires.any() and hits.any()) or fires.all() or hits.all():
            return 0.0
        return float(np.corrcoef(fires, hits)[0, 1])

    def _cycle(self) -> tuple[str, float]:
        """The cycle that explains most of the rule's gain over the base rate, and that share."""
        base = self.hits.mean()
        gain = self.hits[self.fires].mean() - base
        clock, shares = self.grid.clock_groups(self.slots, 12), [("", 0.0)]
        for groups in self.baseline.cycles(self.slots, 12) if gain > 0 else []:
            by_phase = usual(self.outcome, groups, self.slots)[self.slots[self.fires]].mean()
            calendar = "time of day" if (self.grid.day or 0) > 1 else "the calendar"
            name = calendar if groups is clock else "a cycle that both follow"
            shares.append((name, float((by_phase - base) / gain)))
        return max(shares, key=lambda share: share[1])

    def _doubt(self, expected: float, held_out_episodes: int) -> str:
        base, fires = self.hits.mean(), self.fires
        if held_out_episodes < LEAST_EPISODES:
            return "too few episodes"
        if expected - base >= 0.75 * (self.hits[fires].mean() - base):
            return "its own past predicts it"
        return "faded later" if _faded(fires, self.hits - self.likely) else "no better than chance"


def _faded(fires: Flags, surprise: Floats) -> bool:
    """Whether a rule stood out in the first half of its pairs and was gone in the last third."""
    half, third = len(fires) // 2, 2 * len(fires) // 3
    if not (fires[:half].any() and fires[third:].any()):
        return False
    early, late = (surprise[part][fires[part]].mean() for part in (slice(half), slice(third, None)))
    strong = chance.association(fires[:half] - fires[:half].mean(), surprise[:half]).z >= 4
    return bool(strong and late < early / 4)
