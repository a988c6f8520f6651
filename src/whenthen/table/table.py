"""The prepared table that every miner and judge reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from whenthen.arrays import Flags, Integers
from whenthen.rules.condition import Variable
from whenthen.table.axis import TimeAxis
from whenthen.table.windows import Windows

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


class Origins(NamedTuple):
    """For each row of the data as given: its own time, and its row in the table or -1."""

    times: pl.Series | None
    rows: Integers


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns on a time axis, and how they came to be.

    `frame` holds every column but the time, as finite Float64, String, Boolean or List(String),
    with null for missing. Those named in `ignored` (with the reason) are not mined, though a
    given rule may still read them. `signals` are mined beside the columns. `preparation` is
    what it takes to prepare new raw data in the same way, as plain JSON. `unit` is its name in a
    fleet.
    """

    frame: pl.DataFrame
    axis: TimeAxis
    ignored: Mapping[str, str] = field(default_factory=dict)
    signals: tuple[Variable, ...] = ()
    notes: tuple[str, ...] = ()
    preparation: Mapping[str, Any] = field(default_factory=dict)
    source: str | None = None
    sources: tuple[str, ...] = ()
    unit: str | None = None
    origins: Origins | None = None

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

    @property
    def past(self) -> Windows:
        """The table as signals and timings see it."""
        return Windows(self.frame, self.axis)

    def series(self, variable: Variable) -> pl.Series:
        """The values of a column or derived signal."""
        if variable.signal is None:
            return self.past.column(variable.column)
        return variable.signal.series(self.past, variable.column)

    def take(self, rows: Flags | Integers) -> "Table":
        """Some rows. The others become gaps, so no lag shortens."""
        kept, origins = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows, self.origins
        if origins is not None:
            moved = np.full(len(self) + 1, -1)
            moved[kept] = np.arange(len(kept))
            origins = origins._replace(rows=moved[origins.rows])
        return replace(self, frame=self.frame[kept], axis=self.axis.take(kept), origins=origins)

    def sample(self, rows: int, blocks: int) -> tuple["Table", Integers]:
        """About `rows` rows in evenly spread unbroken blocks, and which they are."""
        if len(self) <= rows:
            return self, np.arange(len(self))
        length = rows // blocks
        starts = np.linspace(0, len(self) - length, blocks).astype(np.int64)
        kept = (starts[:, None] + np.arange(length)).ravel()
        return self.take(kept), kept
