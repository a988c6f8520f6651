"""The prepared table that every miner and judge reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from whenthen.arrays import Flags, Integers
from whenthen.errors import unknown
from whenthen.rules.condition import CLOCK_COLUMN, HOUR, WEEKDAY, Variable
from whenthen.table.axis import TimeAxis
from whenthen.table.signals import derive

Kind = Literal["number", "category", "items"]
FEW_VALUES = 5


def kind_of(series: pl.Series) -> Kind:
    """What sort of condition suits a prepared column."""
    if series.dtype == pl.Float64:
        return "number"
    return "items" if isinstance(series.dtype, pl.List) else "category"


def few_values(series: pl.Series) -> list[float] | None:
    """The values of a numeric column that repeats so few that it is mined by value."""
    if len({*series.head(16).to_list()} - {None}) > FEW_VALUES:
        return None
    if series.gather_every(1 + len(series) // 2000).drop_nulls().n_unique() > FEW_VALUES:
        return None
    values = series.drop_nulls().unique().sort()
    few = len(values) <= FEW_VALUES and 2 * len(values) <= series.count()
    return values.to_list() if few else None


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns on a time axis, and how they came to be.

    `frame` holds every column but the time, as finite Float64, String, Boolean or List(String),
    with null for missing. Those named in `ignored` (with the reason) are not mined, though a
    given rule may still read them. `signals` are mined beside the columns. `preparation` is
    what it takes to prepare new raw data in the same way, as plain JSON.
    """

    frame: pl.DataFrame
    axis: TimeAxis
    ignored: Mapping[str, str] = field(default_factory=dict)
    signals: tuple[Variable, ...] = ()
    notes: tuple[str, ...] = ()
    preparation: Mapping[str, Any] = field(default_factory=dict)
    source: str | None = None

    def __len__(self) -> int:
        return len(self.axis)

    @property
    def columns(self) -> list[str]:
        """The columns that are mined."""
        return [name for name in self.frame.columns if name not in self.ignored]

    @property
    def variables(self) -> list[Variable]:
        """The columns and signals that are mined."""
        return [*map(Variable, self.columns), *self.signals]

    def series(self, variable: Variable) -> pl.Series:
        """The values of a column or derived signal."""
        if variable.signal in (HOUR, WEEKDAY):
            return derive(pl.Series(CLOCK_COLUMN, []), variable.signal, self.axis)
        if variable.column not in self.frame:
            raise unknown("column", variable.column, self.frame.columns)
        values = self.frame[variable.column]
        return values if variable.signal is None else derive(values, variable.signal, self.axis)

    def take(self, rows: Flags | Integers) -> "Table":
        """Some rows. The others become gaps, so no lag shortens."""
        kept = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return replace(self, frame=self.frame[kept], axis=self.axis.take(kept))

    def sample(self, rows: int, blocks: int) -> tuple["Table", Integers]:
        """About `rows` rows in evenly spread unbroken blocks, and which they are."""
        if len(self) <= rows:
            return self, np.arange(len(self))
        length = rows // blocks
        starts = np.linspace(0, len(self) - length, blocks).astype(np.int64)
        kept = (starts[:, None] + np.arange(length)).ravel()
        return self.take(kept), kept
