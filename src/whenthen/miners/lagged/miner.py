"""Every lagged rule that meets the thresholds, or the shortest ones if they are too many."""

from contextlib import closing
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.counting.bits import Pairing, word_count
from whenthen.miners import run
from whenthen.miners.lagged import shares
from whenthen.miners.lagged.ranking import best_first
from whenthen.miners.lagged.shares import DEEPEST, Found, LaggedSearch, Requirements, Share
from whenthen.miners.lagged.states import find_states
from whenthen.options.papers import LaggedOptions
from whenthen.rules import layout, measures
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.tasks import Runner

SHARES = 20  # Tasks in all: enough to keep threads and workers evenly busy.
NAMED_STATES = 30
DIAGNOSIS_RULES = 200_000  # The most candidates looked at, to say why no rule was found.


class Sweep(NamedTuple):
    """The outcome of all tasks, up to the first that passed a limit (named in `limit`)."""

    found: list[Found]
    counted: int
    limit: str | None

    @property
    def rules(self) -> int:
        """How many rules were found."""
        return sum(len(piece.lag) for piece in self.found)


def mine(table: Table, options: LaggedOptions, runner: Runner) -> RuleSet:
    """Cut states, search, and sort best first."""
    settings = run.settings("lagged", table, options) | {"paper": options.paper}
    step = table.axis.step_seconds
    if not table.variables:
        run.targets(table, options.target)  # It refuses a target that is not there.
        none = ("No column varies, so there is nothing to mine. `whenthen inspect` shows why.",)
        return replace(RuleSet.of([]), step_seconds=step, settings=settings, notes=none)
    search, work = plan(table, options, runner)
    result = sweep(search, work, runner)
    notes = []
    if result.limit:
        del result
        result, size = _shortest_first(search, work, runner)
        limit = {
            "rules": f"--max-rules {search.max_rules:,}",
            "patterns": f"the work limit, --max-patterns {search.max_patterns:,}",
        }[result.limit or "patterns"]
        whole = f"Every rule of up to {size - 1} conditions is here. " if size > 2 else ""
        notes.append(
            f"Incomplete: the search stopped at {limit}. {whole}Raise --min-support or "
            "--min-confidence, or set --target, --max-when or --max-then."
        )
    frame = _frame(result.found, table, search.max_rules, drop_idle=options.drop_idle)
    if frame.is_empty() and not notes:
        notes.append(_why_none(table, options, search, work, runner))
    if options.patterns and options.paper:
        notes.append(_states_note(search))
    support, udp = search.demands.shares(work[0].pairing.pairs)
    settings |= {
        "min_support": float(support),
        "min_udp": float(udp),
        "min_confidence": search.demands.confidence,
    }
    return RuleSet(search.states.conditions, frame, step, settings, not result.limit, tuple(notes))


def plan(table: Table, options: LaggedOptions, runner: Runner) -> tuple[LaggedSearch, list[Share]]:
    """What to search, and in which tasks. Neither depends on the number of workers."""
    pairings = {lag: Pairing.of(table.axis, lag) for lag in table.axis.lags(options.lag)}
    demands = Requirements(
        options.min_support,
        0.0 if options.patterns else options.min_confidence,
        options.min_udp,
        min(options.max_when or DEEPEST, DEEPEST),
        min(options.max_then or DEEPEST, DEEPEST),
        options.paper,
        options.patterns,
    )
    least = min(
        min(demands.thresholds(p.pairs, len(table))[:2]) // p.sharing for p in pairings.values()
    )
    states = find_states(table, options, least, runner)
    widest = max(1, len(states.bits))
    demands = demands._replace(
        max_when=min(demands.max_when, widest), max_then=min(demands.max_then, widest)
    )
    words = word_count(len(table))
    search = LaggedSearch(
        states,
        len(table),
        demands,
        options.max_rules or (5_000_000 if options.max_when or options.max_then else 100_000),
        options.max_patterns or len(pairings) * min(max(10**11 // words, 5 * 10**6), 10**8),
    )
    parts = 1 if widest**2 * words < 200_000 else max(1, SHARES // len(pairings))
    work = [Share(p, lag, part, parts) for lag, p in pairings.items() for part in range(parts)]
    return search, work


def sweep(search: LaggedSearch, work: list[Share], runner: Runner) -> Sweep:
    """Run the tasks in order until they are done or a limit is passed."""
    found: list[Found] = []
    rules = counted = 0
    shared = search, shares.Progress(np.zeros(len(work), dtype=np.int64), {})
    numbered = list(enumerate(work))
    with closing(runner.map(shares.run, shared, numbered, "Counting patterns")) as outcomes:
        for outcome in outcomes:
            # How far a task ran past the limit depends on timing, so one rule more is all we keep.
            for piece in outcome.found:
                if rules <= search.max_rules:
                    found.append(Found._make(a[: search.max_rules + 1 - rules] for a in piece))
                    rules += len(found[-1].lag)
            counted += outcome.counted
            if rules > search.max_rules or counted > search.max_patterns:
                limit = "rules" if rules > search.max_rules else "patterns"
                return Sweep(found, counted, limit)
    return Sweep(found, counted, None)


def _shortest_first(search: LaggedSearch, work: list[Share], runner: Runner) -> tuple[Sweep, int]:
    """Search one size at a time, so that a limit costs only the longest rules."""
    found: list[Found] = []
    for size in range(2, DEEPEST + 1):
        sized = search.demands._replace(least_size=size, most_size=size)
        result = sweep(search._replace(demands=sized), work, runner)
        found += result.found
        # A size without rules ends nothing: longer rules may reach a confidence that it did not.
        if result.limit:
            break
        # Each size counts the shorter patterns again, so its work is already the total.
        search = search._replace(max_rules=search.max_rules - result.rules)
    return result._replace(found=found), size


def _frame(
    found: list[Found], table: Table, max_rules: int, *, drop_idle: bool = False
) -> pl.DataFrame:
    """The rules as columns, best first."""
    none, empty = np.empty(0, dtype=np.int64), np.empty((0, 5), dtype=np.int32)
    found = found or [Found(none, empty, none, empty, empty, empty)]
    lag, counts, since, recent, when, then = map(_stacked, zip(*found, strict=True))
    order = best_first(when, then, lag, counts, max_rules, drop_idle=drop_idle)
    since = since[order]
    return layout.assemble(
        when=layout.side_column(when.take(order, axis=0)),
        then=layout.side_column(then.take(order, axis=0)),
        lag=pl.Series(lag[order], dtype=pl.Int64),
        since=table.axis.labels(since),
        counts=layout.counts_column(counts.take(order, axis=0)),
        recent=layout.counts_column(recent.take(order, axis=0), since >= 0),
    )


def _stacked(arrays: tuple[Integers, ...]) -> Integers:
    width = max(array.shape[-1] for array in arrays)
    return np.concatenate(
        [
            array
            if array.ndim == 1 or array.shape[1] == width
            else np.pad(array, [(0, 0), (0, width - array.shape[1])], constant_values=-1)
            for array in arrays
        ]
    )


def _states_note(search: LaggedSearch) -> str:
    """The paper's patterns of one item."""
    lasting = list(compress(search.states.conditions, shares.lasting_states(search)))
    named = "; ".join(map(str, lasting[:NAMED_STATES])) or "none"
    more = f"; and {len(lasting) - NAMED_STATES:,} more" if len(lasting) > NAMED_STATES else ""
    return f"Frequent or up to date by themselves: {named}{more}."


def _why_none(
    table: Table, options: LaggedOptions, search: LaggedSearch, work: list[Share], runner: Runner
) -> str:
    """Relax one threshold at a time to find the one that stopped every candidate."""
    demands = search.demands._replace(confidence=0.0, max_then=1, most_size=4)
    search = search._replace(demands=demands, max_rules=DIAGNOSIS_RULES)
    if not options.patterns and (found := sweep(search, work, runner).found):
        best = RuleSet(
            search.states.conditions, _frame(found, table, 10**9), table.axis.step_seconds
        ).sort("confidence")[0]
        return (
            f"No rule reached --min-confidence {options.min_confidence:g}. "
            f"The best candidate reached {best.confidence:.3g}: {best}."
        )
    states = find_states(table, options, 1 + len(table) // 1000, runner)
    search = search._replace(states=states, demands=demands._replace(support=0.0, most_size=2))
    pairs = work[0].pairing.pairs
    if found := sweep(search, work, runner).found:
        candidates = RuleSet(
            states.conditions, _frame(found, table, 10**9), table.axis.step_seconds
        )
        noun, lift = ("pattern", "") if options.patterns else ("rule", "with a lift above 1 ")
        best, support = candidates.sort("support")[0], demands.shares(pairs)[0]
        return (
            f"No {noun} reached --min-support {float(support):.3g} "
            f"({measures.at_least(support, pairs):,} of {pairs:,} pairs). The best candidate "
            f"{lift}reached {best.support:.3g}: {best}."
        )
    return f"No pattern among {pairs:,} pairs has a lift above 1, whatever its support."
