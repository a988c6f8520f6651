"""Simulated networks of series, in which some columns drive others through nonlinear links."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from whenthen.arrays import Floats
from whenthen.datasets.series import clock, delayed, smooth
from whenthen.errors import unknown

NETWORK_KINDS = {
    "chain": ("ab", "bc", "cd"),
    "fork": ("ab", "ac"),
    "collider": ("ac", "bc"),
    "mediator": ("ab", "bc", "ac"),
    "diamond": ("ab", "ac", "bd", "cd"),
    "long chain": ("ab", "bc", "cd", "de", "ef", "fg"),
    "two diamonds": ("ab", "ac", "bd", "cd", "de", "df", "eg", "fg"),
}
"""Each kind's links, as cause and effect. A cause comes earlier in the alphabet."""
SHAPES: tuple[Callable[[Floats], Floats], ...] = (np.abs, np.tanh, np.sin)


class PlantedLink(NamedTuple):
    """One column drives another directly, `lag` rows later."""

    cause: str
    effect: str
    lag: int


class Network(NamedTuple):
    """A simulated log, and all its direct links."""

    data: pl.DataFrame
    links: tuple[PlantedLink, ...]


def network(kind: str, rows: int = 4000, *, seed: int = 0) -> Network:
    """Simulated autoregressions, linked through abs, tanh or sin at lags of 1 to 3 rows.

    The kinds follow the structures of Assaad, Devijver and Gaussier, "Survey and evaluation of
    causal discovery methods for time series" (JAIR, 2022). A link's term has 0.3 to 1 times the
    standard deviation of its effect's own noise.

    >>> [link[:2] for link in network("fork").links]
    [('a', 'b'), ('a', 'c')]
    """
    if kind not in NETWORK_KINDS:
        raise unknown("kind", kind, NETWORK_KINDS)
    random = np.random.default_rng(seed)
    links = tuple(
        PlantedLink(ends[0], ends[1], int(random.integers(1, 4))) for ends in NETWORK_KINDS[kind]
    )
    log: dict[str, Floats] = {}
    for name in sorted({*"".join(NETWORK_KINDS[kind])}):
        shocks = random.standard_normal(rows)
        for link in (link for link in links if link.effect == name):
            term = SHAPES[random.integers(len(SHAPES))](1.5 * log[link.cause])
            weight = random.choice([-1, 1]) * random.uniform(0.3, 1)
            shocks += weight * delayed(_standard(term), link.lag)
        log[name] = _standard(smooth(shocks, random.uniform(0.1, 0.8))).round(4)
    return Network(pl.DataFrame({"time": clock("2026-01-01", rows, 60), **log}), links)


def _standard(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / values.std())
