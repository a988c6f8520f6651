"""A directed graph laid out from left to right, after Sugiyama, Tagawa and Toda (1981).

Nodes stand in the even layers. An edge gets a stop of its own in every layer that it crosses, so
that it passes through no node and has room for a label.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

SWEEPS = 4
"""How often the layers are reordered, each way. A few dozen edges settle in two or three."""
Edge = tuple[Hashable, Hashable]


class Stop(NamedTuple):
    """A layer, and a distance from the top."""

    layer: int
    y: float


def lay_out(
    heights: Mapping[Hashable, float], edges: Sequence[Edge], lane: float
) -> tuple[dict[Hashable, Stop], list[list[Stop]]]:
    """Where each node stands, and each edge's stops from end to end. `lane` is a stop's height.

    Every node has an edge. Parts that no edge joins stand one beneath another.

    >>> nodes, paths = lay_out(dict.fromkeys("abc", 30), [("a", "b"), ("b", "c"), ("a", "c")], 20)
    >>> [stop.layer for stop in nodes.values()], [len(path) for path in paths]
    ([0, 2, 4], [3, 3, 5])
    """
    layer, paths = _layers(list(heights), edges), []
    for at, (source, target) in enumerate(edges):
        way = 1 if layer[target] > layer[source] else -1
        between = {(at, n): n for n in range(layer[source] + way, layer[target], way)}
        layer |= between.items()
        paths.append([source, *between, target])
    height, top = {stop: heights.get(stop, lane) for stop in layer}, 0.0
    y: dict[Hashable, float] = {}
    for part in _apart(paths):
        y |= {stop: top + place for stop, place in _spread(part, layer, height).items()}
        top = max(y[stop] + height[stop] / 2 for stop in y)
    stops = {stop: Stop(layer[stop], y[stop]) for stop in layer}
    return {node: stops[node] for node in heights}, [[stops[s] for s in path] for path in paths]


def _layers(nodes: Sequence[Hashable], edges: Sequence[Edge]) -> dict[Hashable, int]:
    """Each node's layer, by its longest path. An edge that would close a circle points back."""
    before: dict[Hashable, list[Hashable]] = {node: [] for node in nodes}

    def precedes(one: Hashable, other: Hashable) -> bool:
        return one == other or any(precedes(one, node) for node in before[other])

    for source, target in edges:
        if not precedes(target, source):
            before[target].append(source)
    layer: dict[Hashable, int] = {}
    for node in TopologicalSorter(before).static_order():
        layer[node] = max((layer[earlier] + 2 for earlier in before[node]), default=0)
    return layer


def _apart(paths: list[list[Hashable]]) -> list[list[list[Hashable]]]:
    """The paths of each connected part, in the order of their first paths."""
    part: dict[Hashable, int] = {}
    for at, path in enumerate(paths):
        joined = {part.setdefault(stop, at) for stop in path}
        part = {stop: min(joined) if number in joined else number for stop, number in part.items()}
    return [[path for path in paths if part[path[0]] == n] for n in sorted({*part.values()})]


def _spread(
    paths: list[list[Hashable]], layer: Mapping[Hashable, int], height: Mapping[Hashable, float]
) -> dict[Hashable, float]:
    """Each stop as near its neighbours' mean as the others of its layer allow."""
    near, members = defaultdict(list), defaultdict(list)
    for one, other in (pair for path in paths for pair in pairwise(path)):
        near[one].append(other)
        near[other].append(one)
    for stop in near:
        members[layer[stop]].append(stop)
    y = {stop: float(at) for stops in members.values() for at, stop in enumerate(stops)}
    for at in (sorted(members) + sorted(members, reverse=True)) * SWEEPS:
        linked = {s: fmean(y[other] for other in near[s]) for s in members[at]}
        floor = -float("inf")
        for stop in sorted(linked, key=linked.__getitem__):
            y[stop] = max(linked[stop], floor + height[stop] / 2)
            floor = y[stop] + height[stop] / 2
        pushed = fmean(y[stop] - linked[stop] for stop in linked)
        y |= {stop: y[stop] - pushed for stop in linked}
    top = min(y[stop] - height[stop] / 2 for stop in y)
    return {stop: place - top for stop, place in y.items()}
