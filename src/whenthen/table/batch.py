"""Treating a few rows of a stream as the mined data was treated, deciding nothing afresh."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from whenthen.arrays import Flags
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.values import convert
from whenthen.table.extremes import named_codes, without
from whenthen.table.preparation import Preparation
from whenthen.table.steps import excluded, with_computed, with_fences
from whenthen.table.table import Table


@dataclass(frozen=True, eq=False)
class BatchReader:
    """The decisions of a `Table.preparation`, applied to any number of rows, even one.

    >>> from whenthen.table.load import load
    >>> mined = pl.DataFrame({"day": ["30/01/2024", "31/01/2024"], "flow": ["1,5", "2,5"]})
    >>> reader = BatchReader(Preparation.from_json(load(mined, ReadOptions()).preparation))
    >>> reader.typed(pl.DataFrame({"day": ["01/02/2024"], "flow": ["1,234"]})).item()
    1.234
    """

    record: Preparation

    @cached_property
    def options(self) -> ReadOptions:
        """The options that new data inherits."""
        return self.record.read_options()

    def typed(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The known columns of `cells`, typed, with missing words and codes as null.

        For a long table, `cells` must be wide already: see `record.long.column`.
        """
        missing = self.options.missing
        named = named_codes(missing) if missing else []
        columns = []
        for series in cells:
            if form := self.record.forms.get(series.name):
                values = convert(series, form, missing)
                if values.dtype == pl.Float64:
                    values = without(values, named + self.record.codes.get(series.name, []))
                columns.append(values)
        return pl.DataFrame(columns)

    def prepared(self, table: Table) -> tuple[Table, Flags]:
        """Typed rows with their computed columns and fences, and which of them are not excluded.

        An exclusion on a signal reads earlier rows, so `table` must then reach that far back.
        """
        table = with_computed(table, self.options)
        kept = ~excluded(table, self.options) if self.options.exclude else np.ones(len(table), bool)
        if self.record.fences:
            table = with_fences(table, self.options, self.record.fences)
        return table, kept
