"""Segment rules: swarm, refine, and keep the distinct ones."""

from dataclasses import replace

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.counting.bits import Pairing
from whenthen.counting.ranges import BOTH, PAIRS, THEN, WHEN, WHENS
from whenthen.errors import WhenThenError
from whenthen.miners import run
from whenthen.miners.segments import objectives
from whenthen.miners.segments.conditions import Conditions
from whenthen.miners.segments.distinct import distinct, unrepeated
from whenthen.miners.segments.runs import Evaluated, SegmentSearch, explore, plan, shares
from whenthen.miners.segments.sample import sampled_rows
from whenthen.miners.segments.space import SegmentSpace
from whenthen.options.papers import SegmentOptions
from whenthen.rules import layout
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.tasks import Runner

DEFAULT_RULES = 36
THREADED_ROWS = 5000  # On fewer, a swarm's time goes to Python, and threads only queue for it.
PODIUM = 3
# A local rule loses half its information without its period, and has a tenth of the best fitness.
LEAST_FOCUS, LEAST_STANDING = 0.5, 0.1


def mine(table: Table, options: SegmentOptions, runner: Runner) -> RuleSet:
    """Search each lag, and return the rules best first."""
    if options.interval and options.recurring:
        raise WhenThenError("--interval and --recurring each set the periods. Give only one.")
    if options.weights and not options.paper:
        raise WhenThenError(
            "--weights belong to the paper's fitness. Add --paper, or leave them out."
        )
    lags = table.axis.lags(options.lag)
    rows = None if options.paper or options.interval else sampled_rows(len(table), lags[-1])
    space = SegmentSpace(table, options, runner, searched=rows is None)
    settings = run.settings("segments", table, options) | {"paper": options.paper}
    settings["mined"] = [name for name in table.columns if name != options.interval]
    empty = replace(RuleSet.of([]), step_seconds=table.axis.step_seconds, settings=settings)
    if space.clash[space.is_target].all():
        return replace(
            empty, notes=("A segment rule needs two columns that vary; there is no such pair.",)
        )
    search = plan(space if rows is None else space.take(rows, runner), options, len(table))
    tried = explore(search, lags, runner.only_if(len(table) >= THREADED_ROWS))
    kept, notes = _chosen(search, tried), []
    if rows is not None:
        kept = _on_all_rows(space, rows, kept, search.demands)
        notes.append(f"Searched on {len(rows):,} rows from all over the log, and counted on all.")
    rules = _rule_set(
        space, kept.take(np.arange(len(kept.lag))[: options.max_rules]), options, empty
    )
    complete = len(rules) == len(kept.lag)
    if not complete:
        best = f"the best {len(rules):,} of {len(kept.lag):,} rules"
        notes.append(f"Incomplete: --max-rules kept {best}.")
    if not len(rules):
        notes.append(_why_none(search, tried))
    return replace(rules, complete=complete, notes=tuple(notes))


def _chosen(search: SegmentSearch, tried: Evaluated) -> Evaluated:
    """The candidates that meet the demands and are no repeats, in the order of the list."""
    space, options = search.decoder.space, search.options
    kept = tried.take(np.flatnonzero(search.demands.met(tried.counts) & (tried.fitness > 0)))
    if options.paper:
        return kept.take(unrepeated(kept.rules, kept.lag))
    chosen = distinct(space, kept.rules, kept.lag, options.max_rules or DEFAULT_RULES)
    if not (options.interval or options.recurring) and len(chosen) >= PODIUM:
        chosen = with_a_local_rule(space, kept, chosen)
    return kept.take(chosen)


def _on_all_rows(
    space: SegmentSpace, rows: Integers, kept: Evaluated, demands: objectives.Minimums
) -> Evaluated:
    """Rules found on some rows, recounted. Those that now miss a demand are left out."""
    rules, counts = kept.rules, np.zeros_like(kept.counts)
    if not space.recurring:
        past = np.arange(2)  # A period's second end is one past its last row.
        rules = rules._replace(period=rows[rules.period - past] + past)
    for lag in np.unique(kept.lag).tolist():
        some = np.flatnonzero(kept.lag == lag)
        counts[some] = space.count(rules.take(some), Pairing.of(space.axis, lag))
    return kept._replace(rules=rules, counts=counts).take(np.flatnonzero(demands.met(counts)))


def with_a_local_rule(space: SegmentSpace, kept: Evaluated, chosen: Integers) -> Integers:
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


def _rule_set(
    space: SegmentSpace, kept: Evaluated, options: SegmentOptions, empty: RuleSet
) -> RuleSet:
    rules, axis, counts = kept.rules, space.axis, kept.counts
    if not len(counts):
        return empty
    slots = rules.sides.shape[1]
    by_column = np.argsort(rules.features, axis=1) + slots * np.arange(len(counts))[:, None]
    sides = rules.sides.take(by_column)
    used = by_column[sides > 0]
    conditions = Conditions(space.features, options.paper, *(a.take(used) for a in rules[:3]))
    position = np.cumsum(sides > 0).reshape(sides.shape) - 1
    columns = {
        name: layout.side_column(np.where(sides == side, position, -1))
        for name, side in [("when", WHEN), ("then", THEN)]
    }
    if options.recurring:
        columns["recurring"] = pl.Series([str(space.recurrence(ends)) for ends in rules.period])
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


def _why_none(search: SegmentSearch, tried: Evaluated) -> str:
    demands, (support, confidence) = search.demands, shares(search.options)
    pairs, when, both = (tried.counts[:, count] for count in (PAIRS, WHENS, BOTH))
    if both.max() < demands.rows:
        return f"No rule is backed by {demands.rows:,} rows; the best candidate had {both.max():,}."
    for flag, share, total in [
        ("support", support, pairs),
        ("confidence", confidence, when),
    ]:
        best = (both / np.maximum(total, 1))[both >= demands.rows].max()
        if best < share:
            return f"No rule reached --min-{flag} {share:g}. The best candidate reached {best:.3g}."
    lift = f" (a lift of {demands.lift:g} or more)" if demands.lift else ""
    return (
        f"No candidate showed dependence{lift} at --min-support {support:g} and "
        f"--min-confidence {confidence:g} together. Lower one, or raise --evaluations."
    )
