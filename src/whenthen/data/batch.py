"""Treating a few rows of a stream as the mined data was treated, deciding nothing afresh."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from whenthen.data.cells import convert
from whenthen.data.extremes import named_codes, without
from whenthen.data.preparation import Preparation
from whenthen.data.stamps import Stamps
from whenthen.data.steps import Mask, excluded, with_computed, with_fences
from whenthen.data.table import Table
from whenthen.data.times import read_times
from whenthen.options import ReadOptions


@dataclass(frozen=True, eq=False)
class BatchReader:
    """The decisions of a `Table.preparation`, applied to any number of rows, even one.

    >>> from whenthen.data.load import load
    >>> mined = pl.DataFrame({"day": ["30/01/2024", "31/01/2024"], "flow": ["1,5", "2,5"]})
    >>> reader = BatchReader.of(load(mined, ReadOptions()).preparation)
    >>> row = pl.DataFrame({"day": ["01/02/2024"], "flow": ["1,234"]})
    >>> reader.typed(row).item(), reader.times(row).wall.cast(pl.Datetime).item().month
    (1.234, 2)
    """

    record: Preparation

    @classmethod
    def of(cls, preparation: Mapping[str, Any]) -> "BatchReader":
        """The reader for a table's or a rule file's preparation."""
        return cls(Preparation.from_json(preparation))

    @cached_property
    def options(self) -> ReadOptions:
        """The options that new data inherits."""
        return self.record.read_options()

    def times(self, cells: pl.DataFrame) -> Stamps | None:
        """Each row's time as written, or None if the mined data had no time column."""
        return None if self.record.time is None else read_times(cells, self.record.time)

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

    def prepared(self, table: Table) -> tuple[Table, Mask]:
        """Typed rows with their computed columns and fences, and which of them are not excluded.

        An exclusion on a signal reads earlier rows, so `table` must then reach that far back.
        """
        table = with_computed(table, self.options)
        kept = ~excluded(table, self.options) if self.options.exclude else np.ones(len(table), bool)
        if self.record.fences:
            table = with_fences(table, self.options, self.record.fences)
        return table, kept
