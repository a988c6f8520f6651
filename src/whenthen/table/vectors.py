"""A condition as a closed range of a float vector, the one form that is counted."""

import difflib
import math
from collections.abc import Hashable

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Flags, Floats
from whenthen.errors import WhenThenError
from whenthen.rules.condition import ANYTHING, Condition, Value, Variable, format_number
from whenthen.rules.signals import Signal
from whenthen.table.table import Table, kind_of


class Vectors:
    """The float vectors that conditions read, each made once. NaN is missing.

    A number is itself, a category is its label's position, and a basket item or a condition
    with a timing is 0 or 1.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.vectors: list[Floats] = []
        self._places: dict[Hashable, int] = {}
        self._ranged: dict[tuple[str, Signal | None], int] = {}  # Spares a long list the checks.
        self._series: dict[Variable, pl.Series] = {}
        self._labels: dict[Variable, dict[str, int]] = {}

    def series(self, variable: Variable) -> pl.Series:
        """The variable's values, derived at most once."""
        if variable not in self._series:
            self._series[variable] = self.table.series(variable)
        return self._series[variable]

    def labels(self, variable: Variable) -> dict[str, int]:
        """A category's labels or a basket's items, in order, each with its code."""
        if variable not in self._labels:
            cells = self.series(variable)
            cells = cells.explode() if kind_of(cells) == "items" else cells
            names = cells.drop_nulls().unique().cast(pl.String).sort()
            self._labels[variable] = {name: code for code, name in enumerate(names)}
        return self._labels[variable]

    def place(self, variable: Variable, item: str | None = None) -> int:
        """Where in `vectors` a variable, or one item of a basket, stands."""
        if (variable, item) not in self._places:
            series = self.series(variable)
            if item is not None:
                series = series.list.len() > 0 if item == ANYTHING else series.list.contains(item)
            elif series.dtype != pl.Float64:
                series = (
                    series.cast(pl.String).cast(pl.Enum(list(self.labels(variable)))).to_physical()
                )
            self._add((variable, item), series.cast(pl.Float64).to_numpy())
        return self._places[variable, item]

    def resolve(self, condition: Condition) -> tuple[int, float, float]:
        """The vector that a condition reads, and the closed range in which it holds."""
        if condition.timing is not None or condition.ne is not None:
            if condition not in self._places:
                self._add(condition, self._truth(condition))
            return self._places[condition], 1, 1
        if condition.is_range and (key := (condition.column, condition.signal)) in self._ranged:
            return self._ranged[key], *condition.closed_bounds
        variable = condition.variable
        series = self.series(variable)
        kind = kind_of(series)
        if kind == "items" and condition.eq is not None:  # As in `alarm = HIGH`.
            return self.place(variable, _label(condition.eq)), 1, 1
        if (kind == "items") != (condition.has is not None) or (
            kind == "category" and condition.is_range
        ):
            if series.count() == 0:
                if None not in self._places:
                    self._add(None, np.full(len(series), np.nan))
                return self._places[None], 1, 1
            raise _mismatch(condition, kind)
        place = self.place(variable, condition.has)
        if kind == "items":
            return place, 1, 1
        if condition.is_range:
            self._ranged[condition.column, condition.signal] = place
            return place, *condition.closed_bounds
        code = self._code(condition, series)
        return place, code, code

    def holds(self, condition: Condition) -> Floats:
        """1 where a condition holds, 0 where it fails, and NaN where its cell is missing."""
        place, low, high = self.resolve(condition)
        values = self.vectors[place]
        return np.where(np.isnan(values), np.nan, (values >= low) & (values <= high))

    def marks(self, condition: Condition) -> Flags:
        """Where a condition holds."""
        place, low, high = self.resolve(condition)
        return (self.vectors[place] >= low) & (self.vectors[place] <= high)

    def _truth(self, condition: Condition) -> Floats:
        if condition.timing is not None:
            return condition.timing.truth(self.holds(condition.untimed), self.table.past)
        return 1 - self.holds(msgspec.structs.replace(condition, eq=condition.ne, ne=None))

    def misspelling(self, condition: Condition) -> str | None:
        """A note, if the value that a condition names never occurs but one much like it does."""
        named = (condition.eq, condition.ne, condition.has)
        value = next((value for value in named if isinstance(value, str)), None)
        if value is None or kind_of(self.series(condition.variable)) == "number":
            return None
        if value in (known := self.labels(condition.variable)):
            return None
        labels = {label.casefold(): label for label in known}
        near = difflib.get_close_matches(value.casefold(), labels, 1, 0.75)
        how = "never" if condition.ne is None else "always"
        return f"'{condition}' {how} holds. Did you mean {labels[near[0]]!r}?" if near else None

    def _add(self, key: Hashable, vector: Floats) -> None:
        self._places[key] = len(self.vectors)
        self.vectors.append(vector)

    def _code(self, condition: Condition, series: pl.Series) -> float:
        """The number that stands for a value; infinity, which no cell holds, if there is none."""
        value = condition.eq
        if series.dtype == pl.Float64:
            try:
                return float(str(float(value) if isinstance(value, bool) else value))
            except ValueError:
                if series.count() == 0:
                    return math.inf
                raise _mismatch(condition, "number") from None
        labels = self.labels(condition.variable)
        if isinstance(value, bool) or series.dtype == pl.Boolean:
            word = str(bool(value) if value in (0, 1) else value).lower()
            return next((code for name, code in labels.items() if name.lower() == word), math.inf)
        return labels.get(_label(value), math.inf)


def _label(value: Value | None) -> str:
    return format_number(value) if isinstance(value, float) else str(value)


def _mismatch(condition: Condition, kind: str) -> WhenThenError:
    holds, fix = {
        "number": ("numbers", "Compare it with a number"),
        "category": ("categories", "Test it with '=', or read it as baskets with --items"),
        "items": ("baskets", "Test it with 'has'"),
    }[kind]
    return WhenThenError(f"'{condition}' does not fit: {condition.variable} holds {holds}. {fix}.")
