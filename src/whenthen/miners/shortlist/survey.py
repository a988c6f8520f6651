"""What a search will look at: which rows, features, targets and lags."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Integers
from whenthen.miners.shortlist import targets
from whenthen.miners.shortlist.baseline import with_period
from whenthen.miners.shortlist.copies import near_copies
from whenthen.miners.shortlist.features import Feature, derived, features_of
from whenthen.miners.shortlist.grid import BLOCK_LAGS, MOST_BLOCKS, Grid
from whenthen.miners.shortlist.space import Space
from whenthen.options.mine import MineOptions
from whenthen.rules.condition import HOUR, Variable, quote
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner

LEAST_ROWS = 40
SAMPLE_ROWS = (20_000, 200_000)
SCREEN_BUDGET = 80_000_000  # Rows x columns x target columns.


class Survey(NamedTuple):
    """The space to search, or None with the reason in the notes. `sample` is `rows` of the log."""

    space: Space | None
    sample: Table
    rows: Integers
    notes: list[str]


def survey(table: Table, options: MineOptions, lags: Integers, runner: Runner) -> Survey:
    """Lay a log out for the search."""
    columns, conditions = targets.wanted(table, options)
    affordable = SCREEN_BUDGET // max(1, len(table.columns) * (len(columns) + len(conditions)))
    size = max(int(np.clip(affordable, *SAMPLE_ROWS)), BLOCK_LAGS * MOST_BLOCKS * int(lags[-1]))
    sample, rows = table.sample(size, MOST_BLOCKS)
    notes: list[str] = []

    def nothing(note: str) -> Survey:
        return Survey(None, sample, rows, [*notes, note])

    if len(table) < LEAST_ROWS:
        return nothing(f"Telling a rule from chance takes {LEAST_ROWS} rows or more.")
    if sample is not table:
        notes.append(f"Searched and tested on {len(sample):,} rows spread over the log.")
    vectors, ahead = Vectors(sample), targets.horizon(sample.axis, options, lags)
    grid = Grid.of(sample.axis, max(int(lags[-1]), ahead), options.seed)
    threads = Runner(runner.workers).only_if(len(sample) >= SAMPLE_ROWS[0] // 4)

    def coded(variables: list[Variable]) -> list[Feature]:
        each = threads.map(
            lambda _, variable: features_of(Vectors(sample), variable, grid), None, variables
        )
        return [*chain(*each)]

    features = coded(sample.variables)
    named = {condition.column for group in conditions for condition in group}
    named |= columns if options.target else set()
    copies = near_copies(features, named)
    if left_out := [copy for copy in copies if copy not in named]:
        pairs = ", ".join(f"{quote(copy)} (of {quote(copies[copy])})" for copy in left_out)
        notes.append(f"Near-copies, left out: {pairs}.")
    features = [feature for feature in features if feature.variable.column not in left_out]
    if 2 * affordable >= len(sample):
        signals = derived(vectors, [name for name in sample.columns if name not in left_out])
        features += coded([signal for signal in signals if signal not in sample.signals])
    else:
        notes.append("With so many columns, only levels are searched. --target adds changes.")
    chosen = targets.of_features(features, columns, copies, vectors, grid, lags)
    for group in conditions:
        chosen += targets.of_conditions(group, copies, vectors, grid, lags, ahead)
    families = {feature.family for feature in features if feature.variable.signal != HOUR}
    if not any(families - target.barred for target in chosen):
        return nothing("A rule needs two columns that vary and are not copies. There are none.")
    chosen = list(threads.map(with_period, grid, chosen))
    return Survey(Space.of(grid, features, chosen, options), sample, rows, notes)
