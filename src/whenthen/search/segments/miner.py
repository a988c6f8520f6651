"""Segment rules: swarm, refine, and keep the distinct ones."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from whenthen.counting.bits import Pairing
from whenthen.counting.jit import Floats, Integers
from whenthen.counting.ranges import THEN, WHEN
from whenthen.data.table import Table
from whenthen.errors import WhenThenError
from whenthen.options import SegmentOptions, weights_from
from whenthen.rules import layout
from whenthen.rules.rule import Recurring
from whenthen.rules.ruleset import RuleSet
from whenthen.search import run
from whenthen.search.segments import objectives
from whenthen.search.segments.distinct import distinct, unrepeated
from whenthen.search.segments.genes import Decoder
from whenthen.search.segments.refine import Climber
from whenthen.search.segments.space import Candidates, Space
from whenthen.search.segments.swarms import optimise
from whenthen.tasks import Runner

RESTARTS = 8
STARTS = 24
DEFAULT_RULES = 36
DEFAULT_CONFIDENCE = 0.6


class Search(NamedTuple):
    """What all tasks share."""

    decoder: Decoder
    options: SegmentOptions
    demands: objectives.Demands
    evidence: objectives.Evidence | None


class Task(NamedTuple):
    """One run of the swarm."""

    lag: int
    evaluations: int
    seed: int


class Scored(NamedTuple):
    """Candidates with their lag, counts and fitness."""

    rules: Candidates
    lag: Integers
    counts: Integers
    fitness: Floats

    @classmethod
    def join(cls, parts: list["Scored"]) -> "Scored":
        """All of several."""
        rules, *rest = zip(*parts, strict=True)
        return cls(Candidates.join(rules), *map(np.concatenate, rest))

    def take(self, rules: Integers) -> "Scored":
        """Some of them."""
        return Scored(
            self.rules.take(rules), self.lag[rules], self.counts[rules], self.fitness[rules]
        )


def mine(table: Table, options: SegmentOptions, runner: Runner) -> RuleSet:
    """Search each lag, and return the rules best first."""
    if options.interval and options.recurring:
        raise WhenThenError("--interval and --recurring each set the periods. Give only one.")
    if options.weights and not options.paper:
        raise WhenThenError(
            "--weights belong to the paper's fitness. Add --paper, or leave them out."
        )
    lags, space = table.axis.lags(options.lag), Space(table, options, runner)
    settings = run.settings("segments", table, options) | {"paper": options.paper}
    settings["mined"] = [name for name in table.columns if name != options.interval]
    empty = replace(RuleSet.of([]), step_seconds=table.axis.step_seconds, settings=settings)
    if len(set(space.family.tolist())) < 2 or not space.is_target.any():
        return replace(
            empty, notes=("A segment rule needs two columns that vary; there is no such pair.",)
        )
    search = _search(space, options)
    restarts = 1 if options.paper else min(RESTARTS, 1 + options.evaluations // 1000)
    shares = np.diff(np.linspace(0, options.evaluations, restarts + 1).astype(int)).tolist()
    seeds = iter(np.random.SeedSequence(options.seed).generate_state(len(lags) * restarts).tolist())
    tasks = [Task(lag, share, next(seeds)) for lag in lags for share in shares]
    tried = Scored.join(list(runner.map(_swarm, search, tasks, "Searching periods")))
    tried = tried.take(np.argsort(-tried.fitness, kind="stable"))
    kept = tried.take(np.flatnonzero(search.demands.met(tried.counts) & (tried.fitness > 0)))
    if options.paper:
        chosen = unrepeated(kept.rules, kept.lag)
    else:
        chosen = distinct(space, kept.rules, kept.lag, options.max_rules or DEFAULT_RULES)
    rules = _rule_set(space, kept.take(chosen[: options.max_rules]), options, empty)
    if len(rules) < len(chosen):
        note = f"Incomplete: --max-rules kept the best {len(rules):,} of {len(chosen):,} rules."
        return replace(rules, complete=False, notes=(note,))
    return rules if len(rules) else replace(rules, notes=(_why_none(search.demands, tried),))


def _search(space: Space, options: SegmentOptions) -> Search:
    paper, anything = options.paper, len(space.features)
    sizes = (
        options.max_when or (anything if paper else 3),
        options.max_then or (anything if paper else 1),
    )
    confidence = options.min_confidence
    demands = objectives.Demands(
        options.min_support,
        (0.0 if paper else DEFAULT_CONFIDENCE) if confidence is None else confidence,
        1 if paper else max(objectives.LEAST_ROWS, int(objectives.LEAST_SHARE * len(space.axis))),
    )
    evidence = None if paper else objectives.Evidence(space, demands)
    return Search(Decoder(space, *sizes, paper), options, demands, evidence)


def _swarm(search: Search, task: Task) -> Scored:
    decoder, options, _, evidence = search
    space, weights = decoder.space, weights_from(options.weights, objectives.PAPER_WEIGHTS)
    pairing = Pairing.of(space.axis, task.lag)
    seen: list[tuple[Candidates, Integers, Floats]] = []

    def score(genes: Floats) -> Floats:
        rules, tightness = decoder(genes)
        counts = space.count(rules, pairing)
        if evidence is None:
            fitness = objectives.paper_fitness(space, pairing, weights, rules, tightness, counts)
        else:
            fitness = evidence(rules, counts)
        seen.append((rules, counts, fitness))
        return fitness.copy()

    optimise(
        options.algorithm, score, decoder.dimension, options.population, task.evaluations, task.seed
    )
    rules = Candidates.join([part[0] for part in seen])
    counts, fitness = (np.concatenate([part[at] for part in seen]) for at in (1, 2))
    if evidence is not None:
        # The best of each shape, so that the climbs start from different hills.
        order = np.argsort(-fitness, kind="stable")
        shapes = np.where(rules.sides > 0, rules.features, -1)[order][:, [0, decoder.max_when]]
        starts = order[np.sort(np.unique(shapes, axis=0, return_index=True)[1])[:STARTS]]
        climber = Climber(
            space, lambda some: evidence(some, space.count(some, pairing)), decoder.max_when
        )
        rules, fitness = climber.climb(rules.take(starts), np.random.default_rng(task.seed))
        counts = space.count(rules, pairing)
    return Scored(rules, np.full(len(fitness), task.lag), counts, fitness)


def _rule_set(space: Space, kept: Scored, options: SegmentOptions, empty: RuleSet) -> RuleSet:
    rules, axis, counts = kept.rules, space.axis, kept.counts
    if not len(counts):
        return empty
    used = rules.sides > 0
    slots = zip(*(array[used].tolist() for array in rules[:3]), strict=True)
    conditions = [space.condition(*slot, options.paper) for slot in slots]
    position = np.cumsum(used).reshape(used.shape) - 1
    by_column = np.argsort(rules.features, axis=1, kind="stable")
    columns = {
        name: layout.side_column(
            np.take_along_axis(np.where(rules.sides == side, position, -1), by_column, axis=1)
        )
        for name, side in [("when", WHEN), ("then", THEN)]
    }
    if options.recurring:
        every = "week" if options.recurring == "week" else "day"
        columns["recurring"] = pl.Series(
            [str(Recurring(every, *ends)) for ends in rules.period.tolist()]
        )  # type: ignore[arg-type]
    else:
        first, last = (space.windows(rules.period) - [0, 1]).T
        columns["period"] = layout.period_column(axis.labels(first), axis.labels(last))
    frame = layout.assemble(
        **columns,
        lag=pl.Series(kept.lag),
        counts=layout.counts_column(counts),
        fitness=pl.Series(kept.fitness),
    )
    return replace(empty, conditions=conditions, frame=frame)


def _why_none(demands: objectives.Demands, tried: Scored) -> str:
    pairs, _, when, _, both = tried.counts.T
    if both.max() < demands.rows:
        return f"No rule is backed by {demands.rows:,} rows; the best candidate had {both.max():,}."
    for flag, share, total in [
        ("support", demands.support, pairs),
        ("confidence", demands.confidence, when),
    ]:
        best = (both / np.maximum(total, 1))[both >= demands.rows].max()
        if best < share:
            return f"No rule reached --min-{flag} {share:g}. The best candidate reached {best:.3g}."
    return (
        f"No candidate showed dependence at --min-support {demands.support:g} and "
        f"--min-confidence {demands.confidence:g} together. Lower one, or raise --evaluations."
    )
