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
PROBES, PROBE_ROUNDS = 1000, 3
DEFAULT_RULES = 36
DEFAULT_CONFIDENCE = 0.6
PODIUM, LEAST_FOCUS, LEAST_STANDING = 3, 0.5, 0.1


class Search(NamedTuple):
    """What all tasks share."""

    decoder: Decoder
    options: SegmentOptions
    demands: objectives.Demands
    evidence: objectives.Evidence | None


class Task(NamedTuple):
    """One run of the swarm. A `local` one seeks rules that hold in their period and not outside."""

    lag: int
    evaluations: int
    seed: int
    local: bool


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
    free = not (options.interval or options.recurring)
    tasks = [
        Task(lag, share, next(seeds), free and at % 2 == 1)
        for lag in lags
        for at, share in enumerate(shares)
    ]
    tried = Scored.join(list(runner.map(_swarm, search, tasks, "Searching periods")))
    tried = tried.take(np.argsort(-tried.fitness, kind="stable"))
    kept = tried.take(np.flatnonzero(search.demands.met(tried.counts) & (tried.fitness > 0)))
    if options.paper:
        chosen = unrepeated(kept.rules, kept.lag)
    else:
        chosen = distinct(space, kept.rules, kept.lag, options.max_rules or DEFAULT_RULES)
        if free and len(chosen) >= PODIUM:
            chosen = _with_a_local_rule(space, kept, chosen)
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
        0.0 if paper else objectives.LEAST_LIFT,
    )
    evidence = None if paper else objectives.Evidence(space, demands)
    return Search(Decoder(space, *sizes, paper), options, demands, evidence)


def _swarm(search: Search, task: Task) -> Scored:
    decoder, options, demands, evidence = search
    space, weights = decoder.space, weights_from(options.weights, objectives.PAPER_WEIGHTS)
    pairing = Pairing.of(space.axis, task.lag)
    seen: list[Scored] = []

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
        seen.append(Scored(rules, np.full(len(fitness), task.lag), counts, fitness))
        # Else the paper's fitness draws the swarm to tight, short rules that never hold.
        return fitness.copy() if evidence else fitness * demands.nearness(counts)

    optimise(
        options.algorithm, score, decoder.dimension, options.population, task.evaluations, task.seed
    )
    random = np.random.default_rng(task.seed)
    # A swarm drifts to broad rules, so narrow ones are tried as starting points too.
    for _ in range(PROBE_ROUNDS * task.local):
        score(decoder.probes(min(task.evaluations, PROBES), random))
    tried = Scored.join(seen)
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
    return Scored(rules, np.full(len(counts), task.lag), counts, evidence(rules, counts))


def _with_a_local_rule(space: Space, kept: Scored, chosen: Integers) -> Integers:
    """The ranking with the best rule that is peculiar to its period no lower than third.

    Columns that share a cycle depend on each other throughout, and would fill the top.
    """
    for rule in np.flatnonzero(kept.fitness >= LEAST_STANDING * kept.fitness[0]):
        if rule < chosen[PODIUM - 1] and rule not in chosen:
            continue
        one, pairing = kept.take(np.array([rule])), Pairing.of(space.axis, int(kept.lag[rule]))
        if objectives.focus(space, pairing, one.rules, one.counts)[0] >= LEAST_FOCUS:
            if rule in chosen[:PODIUM]:
                break
            return np.insert(chosen[chosen != rule], PODIUM - 1, rule)[: len(chosen)]
    return chosen


def _rule_set(space: Space, kept: Scored, options: SegmentOptions, empty: RuleSet) -> RuleSet:
    rules, axis, counts = kept.rules, space.axis, kept.counts
    if not len(counts):
        return empty
    used = rules.sides > 0
    slots = zip(*(array[used].tolist() for array in rules[:3]), strict=True)
    conditions = [space.condition(at, low, high, options.paper) for at, low, high in slots]
    position = np.cumsum(used).reshape(used.shape) - 1
    by_column = np.argsort(rules.features, axis=1, kind="stable")
    columns = {
        name: layout.side_column(
            np.take_along_axis(np.where(rules.sides == side, position, -1), by_column, axis=1)
        )
        for name, side in [("when", WHEN), ("then", THEN)]
    }
    if options.recurring:
        cycles = (Recurring._make([options.recurring, *ends]) for ends in rules.period.tolist())
        columns["recurring"] = pl.Series(list(map(str, cycles)))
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
    lift = f" (a lift of {demands.lift:g} or more)" if demands.lift else ""
    return (
        f"No candidate showed dependence{lift} at --min-support {demands.support:g} and "
        f"--min-confidence {demands.confidence:g} together. Lower one, or raise --evaluations."
    )
