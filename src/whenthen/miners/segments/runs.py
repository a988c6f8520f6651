"""Runs of the swarm, each followed by a climb from its best rules."""

from typing import NamedTuple

import numpy as np

from whenthen.arrays import Floats, Integers
from whenthen.counting.bits import Pairing
from whenthen.miners.segments import objectives
from whenthen.miners.segments.genes import Decoder
from whenthen.miners.segments.refine import Climber
from whenthen.miners.segments.space import Candidates, SegmentSpace
from whenthen.miners.segments.swarms import optimise
from whenthen.options.kinds import weights_from
from whenthen.options.papers import SegmentOptions
from whenthen.rules import measures
from whenthen.tasks import Runner

RESTARTS = 8  # One swarm settles on one relation, so several share the evaluations.
STARTS = 24  # How many of a swarm's rules are refined.
PROBES, PROBE_ROUNDS = 1000, 3  # Random narrow rules, tried beside each local swarm.
DEFAULT_CONFIDENCE = 0.6  # THEN should follow more often than not.


class SegmentSearch(NamedTuple):
    """What all tasks share."""

    decoder: Decoder
    options: SegmentOptions
    demands: objectives.Minimums
    evidence: objectives.Evidence | None


class SwarmRun(NamedTuple):
    """One run of the swarm. A `local` one seeks rules that hold in their period and not outside."""

    lag: int
    evaluations: int
    seed: int
    local: bool


class Evaluated(NamedTuple):
    """Candidates with their lag, counts and fitness."""

    rules: Candidates
    lag: Integers
    counts: Integers
    fitness: Floats

    @classmethod
    def join(cls, parts: list["Evaluated"]) -> "Evaluated":
        """All of several."""
        rules, *rest = zip(*parts, strict=True)
        return cls(Candidates.join(rules), *map(np.concatenate, rest))

    def take(self, rules: Integers) -> "Evaluated":
        """Some of them."""
        return Evaluated(
            self.rules.take(rules), self.lag[rules], self.counts[rules], self.fitness[rules]
        )


def shares(options: SegmentOptions) -> tuple[float, float]:
    """The least support and the least confidence."""
    default, given = 0.0 if options.paper else DEFAULT_CONFIDENCE, options.min_confidence
    return options.min_support, default if given is None else given


def plan(space: SegmentSpace, options: SegmentOptions, rows: int) -> SegmentSearch:
    """The options with their defaults settled, for counts of up to so many rows."""
    paper, anything = options.paper, len(space.features)
    sizes = (
        options.max_when or (anything if paper else 3),
        options.max_then or (anything if paper else 1),
    )
    support, confidence = (
        measures.threshold(share, rows).as_integer_ratio() for share in shares(options)
    )
    demands = objectives.Minimums(
        support,
        confidence,
        1 if paper else max(objectives.LEAST_ROWS, int(objectives.LEAST_SHARE * len(space.axis))),
        0.0 if paper else objectives.LEAST_LIFT,
    )
    evidence = None if paper else objectives.Evidence(space, demands)
    return SegmentSearch(Decoder(space, *sizes, paper), options, demands, evidence)


def explore(search: SegmentSearch, lags: list[int], runner: Runner) -> Evaluated:
    """What all runs found, fittest first. The runs do not depend on the number of workers."""
    options = search.options
    restarts = 1 if options.paper else min(RESTARTS, 1 + options.evaluations // 1000)
    budgets = np.diff(np.linspace(0, options.evaluations, restarts + 1).astype(int)).tolist()
    seeds = iter(np.random.SeedSequence(options.seed).generate_state(len(lags) * restarts).tolist())
    free = not (options.interval or options.recurring)
    tasks = [
        SwarmRun(lag, budget, next(seeds), free and at % 2 == 1)
        for lag in lags
        for at, budget in enumerate(budgets)
    ]
    tried = Evaluated.join(list(runner.map(_swarm, search, tasks, "Searching periods")))
    return tried.take(np.argsort(-tried.fitness, kind="stable"))


def _swarm(search: SegmentSearch, task: SwarmRun) -> Evaluated:
    decoder, options, demands, evidence = search
    space = decoder.space
    weights = np.array([*weights_from(options.weights, objectives.PAPER_WEIGHTS).values()])
    weights /= weights.sum() or 1
    pairing = Pairing.of(space.axis, task.lag)
    seen: list[Evaluated] = []

    def sought(evidence: objectives.Evidence, rules: Candidates, counts: Integers) -> Floats:
        fitness = evidence(rules, counts)
        if task.local:
            good = np.flatnonzero(fitness > 0)
            fitness[good] *= objectives.focus(space, pairing, rules.take(good), counts[good])
        return fitness

    def score(genes: Floats) -> Floats:
        rules, tightness = decoder(genes)
        counts = space.count(rules, pairing)
        if evidence is None:
            fitness = objectives.paper_fitness(space, weights, rules, tightness, counts)
        else:
            fitness = sought(evidence, rules, counts)
        seen.append(Evaluated(rules, np.full(len(fitness), task.lag), counts, fitness))
        # Else the paper's fitness draws the swarm to tight, short rules that never hold.
        return fitness.copy() if evidence else fitness * demands.compare(counts)[1]

    optimise(
        options.algorithm, score, decoder.dimension, options.population, task.evaluations, task.seed
    )
    random = np.random.default_rng(task.seed)
    # A swarm drifts to broad rules, so narrow ones are tried as starting points too.
    for _ in range(PROBE_ROUNDS * task.local):
        score(decoder.probes(min(task.evaluations, PROBES), random))
    tried = Evaluated.join(seen)
    if evidence is None:
        return tried
    # The best of each shape, so that the climbs start from different hills.
    ranked = tried.rules.take(np.argsort(-tried.fitness, kind="stable"))
    shapes = np.where(ranked.sides > 0, ranked.features, -1)[:, [0, decoder.max_when]]
    starts = ranked.take(np.sort(np.unique(shapes, axis=0, return_index=True)[1])[:STARTS])
    climber = Climber(
        space, lambda some: sought(evidence, some, space.count(some, pairing)), decoder.max_when
    )
    rules = climber.climb(starts, random)
    # A condition that only spoils a rule outside its period helps a local climb, but says nothing.
    climber.score = lambda some: evidence(some, space.count(some, pairing))
    rules = climber.prune(rules)
    counts = space.count(rules, pairing)
    return Evaluated(rules, np.full(len(counts), task.lag), counts, evidence(rules, counts))
