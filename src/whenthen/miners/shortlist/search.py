"""A log laid out for the search: its sources, its targets, and the half that may be seen."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whenthen.arrays import Flags, Floats, Integers, Singles
from whenthen.judge.baseline import Baselines
from whenthen.judge.constants import BLOCK_LAGS, BLOCKS
from whenthen.judge.timeline import Timeline, throughout
from whenthen.miners.shortlist.scales import Scales
from whenthen.miners.shortlist.screen import VIEWS, Spectra, views
from whenthen.miners.shortlist.sources import Family, Sources
from whenthen.miners.shortlist.targets import Target
from whenthen.options.mine import MineOptions


@dataclass(frozen=True, eq=False)
class Search:
    """What every step of the search reads."""

    baselines: Baselines
    sources: Sources
    targets: list[Target]
    options: MineOptions
    levers: Flags  # The sources that --when names; all of them without it.
    searched: Flags  # The slots whose outcomes the search may see.
    viewed: Singles  # (sources, views, slots)
    screen: Spectra
    scales: Scales

    @classmethod
    def of(
        cls,
        baselines: Baselines,
        sources: Sources,
        targets: list[Target],
        options: MineOptions,
        levers: Flags,
    ) -> "Search":
        """Split the log and take its spectra."""
        timeline, longest = baselines.timeline, max(int(target.lags[-1]) for target in targets)
        searched = split(timeline, longest, options.seed)
        count = len(VIEWS) - (not sources.peers)
        viewed = np.empty((len(sources.each), count, len(timeline)), dtype=np.float32)
        for at, values in enumerate(sources.values):
            own = [sources.own_part(at)] if sources.peers else []
            viewed[at] = views(values, timeline.unit, own)
        screen, scales = (
            Spectra(viewed, searched, longest),
            Scales(baselines, sources.each, longest),
        )
        return cls(baselines, sources, targets, options, levers, searched, viewed, screen, scales)

    @property
    def timeline(self) -> Timeline:
        """The slots."""
        return self.baselines.timeline

    @cached_property
    def kin(self) -> list[frozenset[Family]]:
        """For each source, what it reads, with columns that move together taken as one."""
        return [self.sources.kin(source.families) for source in self.sources.each]

    @cached_property
    def entropy(self) -> Floats:
        """n log n, for every count that can occur."""
        counts = np.arange(len(self.timeline) + 1)
        return np.asarray(counts * np.log(np.maximum(counts, 1)))

    @cached_property
    def luck(self) -> float:
        """The score that the best of a target's sources and lags reaches by chance, in nats.

        This is the risk inflation criterion (Foster and George 1994).
        """
        return math.log(len(self.kin) * len(VIEWS) * max(self.screen.longest + 1, 20))

    def related(self, kin: frozenset[Family]) -> Flags:
        """The sources that read some of these columns."""
        found = np.zeros(len(self.kin), dtype=bool)
        found[[at for family in kin for at in self._readers.get(family, [])]] = True
        return found

    @cached_property
    def _readers(self) -> dict[Family, list[int]]:
        readers: dict[Family, list[int]] = {}
        for at, kin in enumerate(self.kin):
            for family in kin:
                readers.setdefault(family, []).append(at)
        return readers

    def usable(self, target: Target, horizon: int, *, everywhere: bool = False) -> Flags:
        """The slots where a target has a new reading, searched all the way from the horizon."""
        slots = self.baselines.fresh(target.subjects)
        slots[:horizon] = False
        return slots if everywhere else slots & throughout(self.searched, horizon)

    def favour(self, lags: Integers) -> Singles:
        """1 for each of these lags, and 0 for the others that the screen covers."""
        allowed = np.zeros(self.screen.longest + 1, dtype=np.float32)
        allowed[lags] = 1
        return allowed


def split(timeline: Timeline, longest_lag: int, seed: int) -> Flags:
    """Every other block of time. Units that ran at the same time are split alike."""
    instants = int(timeline.instant.max()) + 1
    pairs = int(np.clip(instants // (BLOCK_LAGS * max(longest_lag, 15)), *BLOCKS)) // 2
    # Uneven lengths keep the blocks from falling in step with a cycle.
    lengths = np.random.default_rng(seed).uniform(0.75, 1.25, pairs).repeat(2)
    so_far = np.cumsum(np.bincount(timeline.instant[timeline.filled], minlength=instants))
    blocks = np.searchsorted(np.cumsum(lengths)[:-1] / lengths.sum() * so_far[-1], so_far)
    return np.asarray(blocks[timeline.instant] % 2 == 0)
