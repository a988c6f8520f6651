"""The call that gives WHEN row by row."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from whenthen.api.opening import opened
from whenthen.api.reading import told
from whenthen.api.signatures import taking
from whenthen.counting.rows import when_rows
from whenthen.fleet.misfits import misfit_notes, misfits
from whenthen.fleet.units import Fleet, Unit, is_folder
from whenthen.options.jobs import CheckOptions
from whenthen.reading.limits import check_shape
from whenthen.reading.raw import read_raw
from whenthen.rules.condition import Condition
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import Rules, RuleSet, gather
from whenthen.table.load import Data
from whenthen.table.prepared import prepared
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner, tell


@taking(CheckOptions)
def fires(rules: Rules, data: Data, **options: Any) -> Any:
    """For each row of the data, its time and whether each rule's WHEN holds: `rule_0`, ...

    THEN's columns need not be there. A pandas frame gets a pandas frame, on its own index; other
    data gets a Polars frame. Rows keep their order, and one that preparation left out is false.
    A fleet's rows also have their unit.

    >>> fires("x > 1 for 2 => y = on", pl.DataFrame({"x": [3.0, 5.5, 0.2]}))["rule_0"].to_list()
    [False, True, False]
    """
    chosen, given, cells = CheckOptions.build(options), _when_alone(gather(rules)), data
    if chosen.by and not is_folder(data) and not isinstance(data, Table):
        cells = read_raw(data, chosen)  # Units that workers read would not know their rows' places.
    with opened(cells, chosen, given) as job:
        if job.fleet:
            frame = _in_fleet(given, job.fleet, job.options, job.runner)
        else:
            given, table = prepared(given, job.log(), job.options, trace=True)
            frame = _firings(given, told(table))
    return _on_index(frame, data) if type(data).__module__.startswith("pandas") else frame


def _when_alone(rules: RuleSet | list[Rule]) -> RuleSet | list[Rule]:
    """The rules with WHEN on both sides and no delay, so that nothing else is asked of the data."""
    if isinstance(rules, list):
        return [Rule(rule.when, rule.when, recurring=rule.recurring) for rule in rules]
    frame = rules.frame.with_columns(then="when", lag=pl.lit(0, pl.Int64))
    return replace(rules, frame=frame.drop("earliest", strict=False))


def _firings(rules: RuleSet, table: Table, unfit: Collection[Condition] = ()) -> pl.DataFrame:
    assert table.origins is not None
    times, rows = table.origins
    check_shape(len(rows), len(rules), "Give fewer rules.")
    vectors, never = Vectors(table), np.zeros(len(rows), np.bool_)
    columns = {
        f"rule_{at}": never
        if any(condition in unfit for condition in rule.when)
        else np.append(when_rows(vectors, rule), False)[rows]
        for at, rule in enumerate(rules)
    }
    if times is None:
        return pl.DataFrame({"row": np.arange(len(rows)) + 1, **columns})
    return pl.DataFrame({table.axis.name or "time": times, **columns})


def _in_unit(
    job: tuple[RuleSet | list[Rule], CheckOptions], unit: Unit
) -> tuple[pl.DataFrame, dict[Condition, str]]:
    rules, table = unit.prepared(*job, trace=True)
    unfit = misfits(rules, table)
    return _firings(rules, table, unfit), unfit


def _in_fleet(
    rules: RuleSet | list[Rule], fleet: Fleet, options: CheckOptions, runner: Runner
) -> pl.DataFrame:
    """Each unit's firings: in the order of the one table that held them, or else unit by unit."""
    found = dict(fleet.map(_in_unit, (rules, options), runner, "Applying rules to each unit"))
    notes = misfit_notes({unit.name: unfit for unit, (_, unfit) in found.items()}, strict=True)
    for note in (*fleet.notes, *notes, *fleet.failures):
        tell(partial(str, note))
    frame = pl.concat((own for own, _ in found.values()), how="diagonal_relaxed")
    if fleet.column is None:
        names = [pl.repeat(unit.name, len(own), eager=True) for unit, (own, _) in found.items()]
        return frame.insert_column(1, pl.concat(names).alias(fleet.by or "unit"))
    places = np.full(len(fleet.column), len(frame))
    places[np.concatenate([np.asarray(unit.positions) for unit in found])] = np.arange(len(frame))
    frame = frame.vstack(frame.clear(1))[places].with_columns(pl.col(pl.Boolean).fill_null(False))
    if "row" in frame:
        frame = frame.with_columns(row=np.arange(len(frame)) + 1)
    return frame.insert_column(1, fleet.column)


def _on_index(frame: pl.DataFrame, data: Any) -> Any:
    """The frame in pandas, on the data's index. Its own time and unit are kept as they are."""
    flags = {
        c.name: c.to_numpy() for c in frame if c.name.startswith("rule_") and c.dtype == pl.Boolean
    }
    own = [c.name for c in frame if c.name not in flags and c.name in data.columns]
    return data[own].assign(**flags)
