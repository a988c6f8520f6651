"""The targets and lags of a search, from the options or by default."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from whenthen.arrays import Floats, Integers
from whenthen.errors import WhenThenError
from whenthen.miners import run
from whenthen.miners.shortlist.baseline import Target
from whenthen.miners.shortlist.features import MISSING, Feature, flag_feature, round_span
from whenthen.miners.shortlist.grid import Grid
from whenthen.options.mine import MineOptions
from whenthen.rules.condition import HOUR, WEEKDAY, Condition, Variable
from whenthen.rules.durations import DAY, Duration
from whenthen.rules.signals import Change, PercentChange
from whenthen.rules.text import parse_conditions
from whenthen.rules.timings import StartsWithin
from whenthen.table.axis import TimeAxis
from whenthen.table.signals import look_back
from whenthen.table.table import Table, kind_of
from whenthen.table.vectors import Vectors

MOST_VALUES = 8
Wanted = tuple[set[str], list[tuple[Condition, ...]]]
"""The columns and the conditions that THEN is to be about."""


def wanted(table: Table, options: MineOptions) -> Wanted:
    """Read --target: each is a column's name if there is one, else a condition."""
    columns, conditions = set(), []
    for text in options.target:
        if text not in table.frame and (
            set(text) & set("<>=") or " in " in text or " has " in text
        ):
            conditions.append(parse_conditions(text))
        else:
            columns.add(run.named(table, text)[0].column)
    if options.within is not None and not conditions:
        raise WhenThenError('--within warns of a condition. Give one, such as --target "RH > 90".')
    return columns if options.target else set(table.columns), conditions


def lags(axis: TimeAxis, options: MineOptions) -> Integers:
    """The lags given, or every lag up to 60 steps or more, as far as the log can bear."""
    if options.lag is not None:
        return np.array(axis.lags(options.lag))
    reach = min(len(axis) // 100, 1000, DAY / (axis.step_seconds or np.inf) / 4)
    return np.arange(int(min(max(60, reach), max(1, len(axis) // 20), axis.span)) + 1)


def horizon(axis: TimeAxis, options: MineOptions, lag_steps: Integers) -> int:
    """How many steps ahead an early warning looks."""
    if options.within is not None:
        return max(1, axis.lags(options.within)[-1])
    if options.lag is not None:
        return max(1, int(lag_steps[-1]))
    return round_span(axis, min(12, max(1, lag_steps[-1])))


def of_features(
    features: list[Feature],
    columns: set[str],
    copies: Mapping[str, str],
    vectors: Vectors,
    grid: Grid,
    lag_steps: Integers,
) -> list[Target]:
    """A target for each wanted column's level and change, or for each of its commonest values."""
    targets = []
    for feature in features:
        variable, usable, history = feature.variable, lag_steps, None
        if variable.column not in columns or variable.signal in (HOUR, WEEKDAY):
            continue
        if variable.signal is not None:
            if isinstance(variable.signal, Change | PercentChange):
                # A change that began before WHEN held could be its cause rather than its sequel.
                usable = lag_steps[lag_steps >= look_back(variable.signal, vectors.table.axis)]
            elif variable not in vectors.table.signals:
                continue
            history = _history(vectors, Variable(variable.column), grid)
        barred = _barred([feature.family], copies)
        sizes = np.bincount(feature.codes, minlength=MISSING)[: len(feature.values)]
        if np.count_nonzero(sizes) <= 2:
            targets.append(Target(feature, usable, barred, history))
            continue
        for code in np.argsort(-sizes, kind="stable")[:MOST_VALUES]:
            if (value := feature.values[code]) is not None:
                holds = np.where(feature.codes == MISSING, np.nan, feature.codes == code)
                targets.append(Target(flag_feature(value, holds), usable, barred))
    return [target for target in targets if len(target.lags)]


def of_conditions(
    conditions: tuple[Condition, ...],
    copies: Mapping[str, str],
    vectors: Vectors,
    grid: Grid,
    lag_steps: Integers,
    ahead: int,
) -> list[Target]:
    """The conditions as they stand and, for a single plain one, its onset."""
    first, axis = conditions[0], vectors.table.axis
    holds = np.prod([vectors.holds(condition) for condition in conditions], axis=0)
    if len(set(holds[~np.isnan(holds)].tolist())) < 2:
        raise WhenThenError(
            f"The target {' and '.join(map(str, conditions))} "
            f"{'always' if np.nansum(holds) else 'never'} holds in this data. Give another bound."
        )
    barred = _barred([(c.column, c.has) for c in conditions], copies)
    history = _history(vectors, first.variable, grid)
    if first.is_onset:
        lag_steps = np.array([first.look_back(axis.step_seconds)])
    targets = [
        Target(flag_feature(first, grid.lay(holds)), lag_steps, barred, history, conditions[1:])
    ]
    if len(conditions) == 1 and first.signal is None and first.timing is None:
        onset = replace(first, timing=StartsWithin(Duration.of_steps(ahead, axis.step_seconds)))
        feature = flag_feature(onset, grid.lay(vectors.holds(onset)))
        targets.append(Target(feature, np.array([ahead]), barred, history))
    return targets


def _history(vectors: Vectors, variable: Variable, grid: Grid) -> Floats | None:
    if kind_of(vectors.series(variable)) != "number":
        return None
    return grid.lay(vectors.vectors[vectors.place(variable)])


def _barred(
    families: list[tuple[str, str | None]], copies: Mapping[str, str]
) -> frozenset[tuple[str, str | None]]:
    """The target's own columns and their near-copies: those are its own past."""
    originals = {copies.get(column, column) for column, item in families if item is None}
    alike = originals | {copy for copy, original in copies.items() if original in originals}
    return frozenset({*families, *((column, None) for column in alike)})
