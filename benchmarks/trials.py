"""What the trials of `mine` share: their options, runs on several cores, and PCMCI+ as a peer."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl
from peer_calls import ask

from whenthen.datasets import Network, PlantedLink

PEER_LAGS = 5


class Trials:
    """The parts, kinds and seeds that a script's arguments choose, and processes to run them."""

    def __init__(self, description, parts):
        parser = argparse.ArgumentParser(
            description=description, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
        parser.add_argument("--kind", action="append", help="only this kind; may be repeated")
        parser.add_argument("--runs", type=int, help="of each kind; each part has its default")
        parser.add_argument("--peer-runs", type=int, help="the same for PCMCI+; 0 leaves it out")
        parser.add_argument("--first-seed", type=int, default=0)
        parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes")
        self.given = parser.parse_args()
        if set(self.given.parts) - set(parts):
            parser.error(f"choose from {', '.join(parts)}")
        os.environ |= dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS"], "1")
        self._pool = ProcessPoolExecutor(self.given.jobs, multiprocessing.get_context("spawn"))
        self.map = self._pool.map

    def kinds(self, every):
        return [kind for kind in every if kind in (self.given.kind or every)]

    def seeds(self, runs):
        return range(self.given.first_seed, self.given.first_seed + (self.given.runs or runs))

    def peer_seeds(self, runs):
        """The first of our own seeds, since the peer is slower."""
        wanted = self.given.peer_runs
        return self.seeds(10**6)[: runs if wanted is None else wanted]


class Search(NamedTuple):
    """A job for PCMCI+: a frame of numbers (a fleet, if it has a column `unit`), how many lags it
    tries, and perhaps the only column whose causes it seeks."""

    log: pl.DataFrame
    lags: int = PEER_LAGS
    effect: str | None = None
    least_lag: int = 0


class Found(NamedTuple):
    """The seconds of one search, and its lagged links with their p values, strongest first."""

    seconds: float
    links: dict[PlantedLink, float]


def pcmci(searches):
    """PCMCI+ with partial correlation and its default level, 0.01."""
    if not searches:
        return []
    arrays, names, jobs = {}, [], []
    for at, (log, lags, effect, least_lag) in enumerate(searches):
        units = log.partition_by("unit") if "unit" in log else [log]
        varying = [s.name for s in log if s.dtype.is_numeric() and s.drop_nulls().n_unique() > 1]
        arrays[str(at)] = np.stack([unit[varying].cast(pl.Float64).to_numpy() for unit in units])
        names.append(varying)
        jobs.append((lags, effect and varying.index(effect), least_lag))
    answers = ask("tigramite_links", side="tigramite_side.py", tables=arrays, searches=jobs).found
    return [
        Found(seconds, {PlantedLink(name[i], name[j], lag): p for i, j, lag, p in links})
        for name, (seconds, links) in zip(names, answers, strict=True)
    ]


def tigramite_networks(seeds, **shape):
    """Logs and links from tigramite's own generator."""
    made = ask("tigramite_processes", side="tigramite_side.py", seeds=list(seeds), **shape).found
    return [
        Network(
            pl.DataFrame(np.array(rows)),
            tuple(PlantedLink(f"column_{i}", f"column_{j}", lag) for i, j, lag in links),
        )
        for rows, links in made
    ]


def confirmed(rules):
    return [rule for rule in rules if rule.verdict == "confirmed"]


def columns_of(conditions):
    return {column for condition in conditions for column in condition.columns}


def share(outcomes):
    """How many of some runs came out true."""
    outcomes = list(outcomes)
    return f"{sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%})" if outcomes else "-"
