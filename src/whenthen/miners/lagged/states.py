"""A table's states, as conditions with their bitsets."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from whenthen.arrays import Integers, Words
from whenthen.counting.bits import pack, pack_ranges, word_count
from whenthen.errors import WhenThenError
from whenthen.miners import run
from whenthen.miners.lagged.quantiles import frequency_cuts
from whenthen.options.papers import LaggedOptions
from whenthen.rules.condition import Condition, Variable
from whenthen.rules.signals import PercentChange
from whenthen.table import bins
from whenthen.table.table import Table, kind_of
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner

MAX_STATES = 20_000  # Of one variable. Their pairs alone would pass the work limit.


class States(NamedTuple):
    """Every state over all rows."""

    conditions: list[Condition]
    bits: Words  # (states, words)
    variable: Integers  # (states,)
    present: Words  # (variables, words)
    is_target: Integers  # (states,)


class _Cutting(NamedTuple):
    table: Table
    options: LaggedOptions
    cuts: Mapping[Variable, Sequence[float]]
    least: int


def find_states(table: Table, options: LaggedOptions, least: int, runner: Runner) -> States:
    """Cut every variable. Values and items seen in fewer than `least` rows are passed over."""
    variables, targets = table.variables, run.targets(table, options.target)
    cutting = _Cutting(table, options, _given_cuts(table, options), least)
    threads = Runner(runner.workers).only_if(len(table) > 20_000)
    conditions, bits = zip(*threads.map(_states_of, cutting, variables), strict=True)
    variable = np.repeat(np.arange(len(variables)), list(map(len, conditions)))
    return States(
        [condition for group in conditions for condition in group],
        np.concatenate([group[1:] for group in bits]),
        variable,
        np.stack([group[0] for group in bits]),
        np.array([v in targets for v in variables], dtype=np.int64)[variable],
    )


def _given_cuts(table: Table, options: LaggedOptions) -> dict[Variable, list[float]]:
    cuts: dict[Variable, list[float]] = {}
    given = cast(Mapping[str, str], options.cuts)
    for name in sorted(given, key=lambda name: name != "*"):
        try:
            numbers = [float(part) for part in given[name].split(",")]
        except ValueError:
            numbers = [math.nan]
        if not all(map(math.isfinite, numbers)) or numbers != sorted(set(numbers)):
            raise WhenThenError(
                f"The cuts for {name!r} must be rising numbers, such as 3400,3500; "
                f"got {given[name]!r}."
            )
        if name == "*":
            cuts = {v: numbers for v in table.variables if kind_of(table.series(v)) == "number"}
        elif name not in table.ignored:
            variable = run.named(table, name)[0]
            if kind_of(table.series(variable)) != "number":
                raise WhenThenError(f"{name!r} does not hold numbers, so leave it out of --cuts.")
            cuts[variable] = numbers
    return cuts


def _states_of(cutting: _Cutting, variable: Variable) -> tuple[list[Condition], Words]:
    """A variable's states, and the bitsets of its present cells and then of each state."""
    vectors = Vectors(cutting.table)
    series = vectors.series(variable)
    conditions = _conditions(cutting, variable, series)
    if len(conditions) > MAX_STATES:
        raise WhenThenError(
            f"{variable} has over {MAX_STATES:,} values that are common enough to mine. "
            "Raise --min-support, or leave it out with --drop."
        )
    bits = np.empty((len(conditions) + 1, word_count(len(series))), dtype=np.uint64)
    present = series.is_not_null().to_numpy() if series.has_nulls() else np.ones(len(series), bool)
    bits[0] = pack(present)
    if kind_of(series) == "items":
        for at, condition in enumerate(conditions, 1):
            bits[at] = pack(series.list.contains(condition.has).fill_null(False).to_numpy())
    elif conditions:
        _, lows, highs = np.array([vectors.resolve(c) for c in conditions], dtype=float).T.copy()
        bits[1:] = pack_ranges(vectors.vectors[vectors.place(variable)], lows, highs)
    return conditions, bits


def _conditions(cutting: _Cutting, variable: Variable, series: pl.Series) -> list[Condition]:
    options = cutting.options
    names = [name.strip() for text in options.states for name in text.split(",")]
    cuts = cutting.cuts.get(variable)
    if cuts is None:
        if (by_value := bins.value_states(variable, series, cutting.least)) is not None:
            return by_value
        values = series.to_numpy()
        if isinstance(variable.signal, PercentChange) and options.bins == 3:
            # "Flat" must lie around zero: it takes the third of the moves that are smallest.
            cuts = [side * band for band in frequency_cuts(abs(values), 3)[:1] for side in (-1, 1)]
            names = names or ["down", "flat", "up"]
        elif options.binning == "width":
            cuts = bins.width_cuts(values, options.bins)
        else:
            cuts = frequency_cuts(values, options.bins)
    return bins.range_states(variable, cuts, names)
