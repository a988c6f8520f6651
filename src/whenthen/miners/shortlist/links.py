"""The links from which rules are grown: direct, indirect, at lag 0, and mere hunches."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Singles
from whenthen.judge import chance
from whenthen.judge.constants import CANDIDATES, EACH, HUNCHES, LEAST_ROWS, PERIOD_PAIRS, ROUNDS
from whenthen.miners.shortlist.screen import VIEWS, Peaks
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.selection import Link, Residual, Selection

Window = tuple[int, int]
"""The instants from the first up to, but not including, the second."""
Role = Literal["direct", "indirect", "hunch", "together", "lookalike"]
_PARTS = ((0, 1), (0.8, 1), (0, 1 / 3), (1 / 3, 2 / 3), (2 / 3, 1))


class Seed(NamedTuple):
    """A link of a target, and the part of the log where it showed."""

    target: int
    link: Link
    role: Role
    window: Window | None = None
    new: float = 1.0  # The part of what it tells that the links before it do not.


def screens_parts(search: Search) -> bool:
    """Whether there is time to screen parts of the log beside the whole."""
    return len(search.targets) * len(search.kin) <= PERIOD_PAIRS


def seconds(targets: int, sources: int, slots: int) -> float:
    """About how long one thread takes over the screen, which is most of a long run."""
    rows = 2 * (len(_PARTS) if targets * sources <= PERIOD_PAIRS else 1)
    return targets * (rows * sources * (3e-6 + 5e-10 * slots) + 1e-6 * slots)


def seeds(search: Search, numbers: Sequence[int]) -> list[Seed]:
    """The seeds of some targets, which are screened in one go."""
    instants = int(search.timeline.instant.max()) + 1
    parts = _PARTS if screens_parts(search) else _PARTS[:1]
    windows = [(round(start * instants), round(end * instants)) for start, end in parts]
    inquiries = [_Inquiry(search, number, windows) for number in numbers]
    inquiries = [each for each in inquiries if len(each.remainder) >= LEAST_ROWS // 4]
    waiting = inquiries
    for _ in range(ROUNDS):
        if waiting:
            laid = np.vstack([each.laid() for each in waiting])
            favour = np.repeat([each.favour for each in waiting], len(laid) // len(waiting), axis=0)
            parted = (np.split(each, len(waiting)) for each in search.screen.peaks(laid, favour))
            waiting = [
                w for w, *peaks in zip(waiting, *parted, strict=True) if w.take(Peaks(*peaks))
            ]
    return [seed for each in inquiries for seed in each.seeds()]


class _Inquiry:
    """One target's rounds of screening and selection."""

    def __init__(self, search: Search, number: int, windows: list[Window]) -> None:
        self.search, self.number, self.windows = search, number, windows
        self.target = target = search.targets[number]
        self.residual = Residual(search, target)
        self.remainder, self.allowed = self.residual.values, ~search.related(target.kin)
        self.favour = search.favour(target.lags[target.lags > 0])
        self.left: list[Singles] = []
        self.screened: list[Peaks] = []
        self.offered: list[tuple[int, int]] = []
        self.selection: Selection | None = None

    def _within(self, window: Window) -> Flags:
        return (self.residual.instants >= window[0]) & (self.residual.instants < window[1])

    def laid(self) -> Singles:
        """(rows, slots): what is left of the target in each window, and 0 where it is not used.

        The same follows for its size: a rule that is not always right
        leaves large residuals of both signs, and those show even if its mean is faint.
        """
        whole = self.residual.unclipped - self.residual.values + self.remainder
        self.left = [self.remainder, *self.residual.baseline.residuals(np.abs(whole)[None])]
        rows = np.zeros((len(self.left), len(self.windows), len(self.search.timeline)), np.float32)
        for part, inside in enumerate(map(self._within, self.windows)):
            for row, left in zip(rows, self.left, strict=True):
                if len(values := left[inside]):
                    row[part, self.residual.slots[inside]] = values - values.mean()
        return rows.reshape(-1, rows.shape[-1])

    def take(self, peaks: Peaks) -> bool:
        """Select among the sources that stand out. True if that changed what is left."""
        self.screened.append(peaks)
        # The baseline hides part of a source from the screen, so it lets fainter ones through.
        heights = peaks.height[0] * (peaks.height[0] ** 2 >= 1.5 * self.search.luck)
        best = heights.max(axis=1) * self.allowed
        sources = [*_top(best, CANDIDATES), *_top(best * self.search.levers, EACH)]
        offered = [
            (source, int(peaks.lag[0, source, view]))
            for source in sources
            for view in _top(heights[source], 2)
        ]
        if set(offered) <= set(self.offered):
            return False
        before = self.selection.links if self.selection else []
        self.offered = [*dict.fromkeys(self.offered + offered)]
        self.selection = Selection(self.residual, self.offered)
        self.remainder = self.selection.remainder
        return self.selection.links != before

    def seeds(self) -> list[Seed]:
        """Its direct links, those that the direct ones explain, a hunch or two, and lag 0."""
        search, selection = self.search, self.selection
        # Among many targets, luck gives some a link that is strong for any one of them.
        sure = 2 * (search.luck + math.log(max(1, len(search.targets) / HUNCHES)))
        chosen = _distinct(selection.links if selection else [])
        direct = [link for link in chosen if link.z**2 >= sure]
        # A source that only cancels a part of another has little to say by itself.
        alone = [selection.explained_alone(link.source) for link in direct if selection]
        found = [
            Seed(
                self.number,
                link._replace(explained=min(link.explained, share)),
                "direct",
                None,
                min(1, link.explained / share),
            )
            for link, share in zip(direct, alone, strict=True)
        ]
        taken = frozenset().union(*(search.kin[link.source] for link in direct))
        free = self.allowed & ~search.related(taken) & search.levers
        free[search.sources.mined :] &= not direct
        for source in [*dict.fromkeys(source for source, _ in self.offered if free[source])][:EACH]:
            if selection and selection.via(source):
                free[source] = False
                if (link := selection.alone(source)).z ** 2 >= 2 * search.luck:
                    found.append(Seed(self.number, link, "indirect"))
        found += [Seed(self.number, link, "hunch") for link in chosen if link not in direct]
        return found + self._hunches(free) + self._together()

    def _hunches(self, free: Flags) -> list[Seed]:
        peaks, found = self.screened[-1], list[Seed]()
        # There are several parts to one whole, so a part has to stand out by that much more.
        handicap = 2 * math.log(len(peaks.height)) * (np.arange(len(peaks.height)) > 0)
        scores = (peaks.height**2 - handicap[:, None, None]) * free[:, None]
        best = scores.max(axis=2)
        for place in _top(best.ravel(), EACH if len(self.search.targets) > EACH else CANDIDATES):
            row, source = divmod(place, best.shape[1])
            view, (side, part) = int(scores[row, source].argmax()), divmod(row, len(self.windows))
            lag, window = int(peaks.lag[row, source, view]), self.windows[part]
            link = self._tested(source, view, lag, self.left[side], self._within(window))
            link = link._replace(z=math.sqrt(max(0.0, link.z**2 - float(handicap[row]))))
            found.append(Seed(self.number, link, "hunch", window if part else None))
        return found

    def _together(self) -> list[Seed]:
        """The sources that tell of the target at lag 0, and not far less than at any other."""
        if self.target.lags[0] > 0:
            return []
        peaks, mined = self.screened[0], self.search.sources.mined
        at_once = peaks.at_once[0, :, : VIEWS.index("mean")]
        heights = at_once.max(axis=1) * self.allowed * self.search.levers
        heights *= (2 * heights > peaks.height[0].max(axis=1)) & (heights**2 >= self.search.luck)
        values, everywhere = self.residual.values, np.ones(len(self.remainder), dtype=bool)
        links = [
            self._tested(source, int(at_once[source].argmax()), 0, values, everywhere)
            for source in _top(heights[:mined], 1 if len(self.search.targets) > 3 else EACH)
        ]
        return [Seed(self.number, link, "together") for link in links]

    def _tested(self, source: int, view: int, lag: int, values: Singles, inside: Flags) -> Link:
        slots, values = self.residual.slots[inside], values[inside]
        viewed = self.search.viewed[source, view].take(slots - lag, mode="clip")
        viewed, values = viewed - viewed.mean(), values - values.mean()
        z = chance.promise(viewed, values, self.residual.instants[inside])
        explained = float(viewed @ values) ** 2 / (
            float(viewed @ viewed) * float(values @ values) + 1e-9
        )
        return Link(source, lag, VIEWS[view], explained, z)


def lookalikes(search: Search) -> list[Seed]:
    """For each target, the source that a plain correlation would point to."""
    found = []
    for number, target in enumerate(search.targets):
        if target.source is not None and target.lags[0] == 0:
            free = (~search.related(target.kin) & search.levers)[: search.sources.mined]
            shares = search.sources.correlations[target.source] ** 2 * free
            found += [
                Seed(number, Link(source, 0, "level", float(shares[source]), 0.0), "lookalike")
                for source in _top(shares * (shares >= 0.25), 1)
            ]
    return found


def _top(scores: Singles | Floats, most: int) -> list[int]:
    """The places of the highest scores above 0, best first."""
    return [at for at in np.argsort(-scores, kind="stable")[:most].tolist() if scores[at] > 0]


def _distinct(links: list[Link]) -> list[Link]:
    """One link for each source; another only at a distant lag, where it adds as much again."""
    kept: list[Link] = []
    for link in links:
        same = [each for each in kept if each.source == link.source]
        if not any(near(link.lag, e.lag) or EACH * link.explained < e.explained for e in same):
            kept.append(link)
    return kept


def near(lag: int, other: int) -> bool:
    """Whether a reader would take two lags for much the same."""
    return abs(lag - other) <= max(4, lag / 2, other / 2)
