"""The call that gives WHEN row by row."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from whenthen.api.reading import told
from whenthen.api.signatures import taking
from whenthen.counting.rows import when_rows
from whenthen.options.jobs import CheckOptions
from whenthen.reading.limits import check_shape
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import Rules, RuleSet, gather
from whenthen.table.load import Data
from whenthen.table.prepared import prepared
from whenthen.table.table import Origins, Table
from whenthen.table.vectors import Vectors


@taking(CheckOptions)
def fires(rules: Rules, data: Data, **options: Any) -> Any:
    """For each row of the data, its time and whether each rule's WHEN holds: `rule_0`, ...

    THEN's columns need not be there. A pandas frame gets a pandas frame, on its own index; other
    data gets a Polars frame. Rows keep their order, and one that preparation left out is false.

    >>> fires("x > 1 for 2 => y = on", pl.DataFrame({"x": [3.0, 5.5, 0.2]}))["rule_0"].to_list()
    [False, True, False]
    """
    chosen = CheckOptions.build(options)
    given, table = prepared(_when_alone(gather(rules)), data, chosen)
    frame = _firings(given, told(table))
    return _on_index(frame, data) if type(data).__module__.startswith("pandas") else frame


def _when_alone(rules: RuleSet | list[Rule]) -> RuleSet | list[Rule]:
    """The rules with WHEN on both sides and no delay, so that nothing else is asked of the data."""
    if isinstance(rules, list):
        return [Rule(rule.when, rule.when, recurring=rule.recurring) for rule in rules]
    frame = rules.frame.with_columns(then="when", lag=pl.lit(0, pl.Int64))
    return replace(rules, frame=frame.drop("earliest", strict=False))


def _firings(rules: RuleSet, table: Table) -> pl.DataFrame:
    times, rows = table.origins or Origins(None, np.arange(len(table)))
    check_shape(len(rows), len(rules), "Give fewer rules.")
    vectors = Vectors(table)
    columns = {
        f"rule_{at}": np.append(when_rows(vectors, rule), False)[rows]
        for at, rule in enumerate(rules)
    }
    first = pl.Series("row", np.arange(len(rows)) + 1) if times is None else times
    return pl.DataFrame({first.name: first, **columns})


def _on_index(frame: pl.DataFrame, data: Any) -> Any:
    """The frame in pandas, on the data's index. The data's own time and unit are kept as they are."""
    flags = {c.name: c.to_numpy() for c in frame if c.dtype == pl.Boolean}
    own = [c.name for c in frame if c.name not in flags and c.name in data.columns]
    return data[own].assign(**flags)
