"""Preparing a few rows of a stream as the mined data was prepared, deciding nothing afresh."""

from dataclasses import dataclass

import numpy as np

from whenthen.arrays import Flags
from whenthen.options.reading import ReadOptions
from whenthen.table.steps import Fences, between_start_and_end, excluded, with_computed, with_fences
from whenthen.table.table import Table


@dataclass(frozen=True, eq=False)
class BatchReader:
    """The options and fences of a `Table.preparation`, applied to any number of rows, even one."""

    options: ReadOptions
    fences: Fences

    def prepared(self, table: Table) -> tuple[Table, Flags]:
        """Typed rows with their computed columns and fences, and which of them are to be used.

        An exclusion on a signal reads earlier rows, so `table` must then reach that far back.
        """
        table = with_computed(table, self.options)
        kept = between_start_and_end(table.axis, self.options)
        if self.options.exclude:
            kept &= np.logical_not(excluded(table, self.options))
        if self.fences:
            table = with_fences(table, self.options, self.fences)
        return table, kept
