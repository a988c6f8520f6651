"""A fleet as a list of units, each of which a worker can read alone."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.fleet import cells
from whenthen.options.jobs import CheckOptions
from whenthen.reading.raw import Raw, read_raw
from whenthen.rules.condition import Condition
from whenthen.rules.ruleset import Rules, RuleSet
from whenthen.table.load import Data, load
from whenthen.table.membership import Membership
from whenthen.table.prepared import prepared
from whenthen.table.table import Table
from whenthen.tasks import Result, Runner, Shared, quietly
from whenthen.wording import quantity, some_of

EXPLAINED = 10
"""How many of the units that failed get a note of their own."""


@dataclass(frozen=True, eq=False)
class Unit:
    """One unit's files, or its `cells` and their `positions` where one table held the whole fleet.

    If it `shares_files` with others, its rows are those with its name in the column `by`. `keys`
    are the partition keys that name it, which its files may repeat. `names` and `preparation` are
    the fleet's, and `table` spares reading it again.
    """

    name: str
    paths: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    shares_files: bool = False
    cells: Raw | None = None
    positions: pl.Series | None = None
    by: str | None = None
    names: frozenset[str] = frozenset()
    preparation: Mapping[str, Any] | None = None
    table: Table | None = None

    @property
    def membership(self) -> Membership:
        """What the reader must know of the fleet."""
        return Membership(
            name=self.name, names=self.names, by=self.by, preparation=self.preparation
        )

    def read(self, options: CheckOptions) -> Raw:
        """The unit's cells."""
        if self.cells is not None:
            return self.cells
        if self.shares_files:
            return cells.read_unit(self.paths, str(self.by), self.name, options)
        raw = read_raw(list(self.paths), options, usual=(self.preparation or {}).get("guessed"))
        return replace(raw, frame=cells.without(raw.frame, *self.keys))

    def load(self, options: CheckOptions, needs: Collection[Condition] = ()) -> Table:
        """The unit's table, read as the fleet's others are."""
        if self.table is not None:
            return self.table
        return load(self.read(options), _alone(options), needs=needs, unit=self.membership)

    def prepared(
        self, rules: Rules, options: CheckOptions, *, trace: bool = False
    ) -> tuple[RuleSet, Table]:
        """Given rules as a set, and the unit's table prepared as their data was."""
        data = self.read(options) if self.table is None else self.table
        return prepared(rules, data, _alone(options), self.membership, trace=trace)


def _alone(options: CheckOptions) -> CheckOptions:
    """The options for one unit's cells, where a year that named it may be part of the time."""
    return replace(options, by=None)


@dataclass(frozen=True, eq=False)
class Fleet:
    """Units in the order of their names. `failed` says why a unit or a file could not be used.

    Where one table held them all, `column` is its column `by`.
    """

    units: list[Unit]
    by: str | None
    sources: tuple[str, ...]
    notes: tuple[str, ...] = ()
    failed: dict[str, str] = field(default_factory=dict)
    column: pl.Series | None = None

    @property
    def source(self) -> str | None:
        """The paths, as a message names them."""
        return ", ".join(self.sources) or None

    @property
    def failures(self) -> list[str]:
        """Notes on the units that could not be used."""
        count, names = quantity(len(self.failed), "unit"), some_of([*self.failed])
        reasons = [f"In {name}: {why}" for name, why in self.failed.items()][:EXPLAINED]
        return [f"Incomplete: {count} could not be used: {names}.", *reasons] if reasons else []

    def map(
        self,
        job: Callable[[Shared, Unit], Result],
        shared: Shared,
        runner: Runner,
        label: str,
        units: Sequence[Unit] | None = None,
    ) -> Iterator[tuple[Unit, Result]]:
        """Each unit, or each of `units`, with its result.

        One that fails is put in `failed` and not tried again. If none is left, that is an error.
        """
        chosen = [u for u in (self.units if units is None else units) if u.name not in self.failed]
        outcomes = runner.map(_Attempt(job), shared, chosen, label)
        for outcome, unit in zip(outcomes, chosen, strict=True):
            if isinstance(outcome, WhenThenError):
                self.failed[unit.name] = str(outcome)
            else:
                yield unit, outcome
        if all(unit.name in self.failed for unit in self.units):
            name = self.units[0].name
            raise WhenThenError(f"No unit could be used. In {name}: {self.failed[name]}")

    def read_like(self, preparation: Mapping[str, Any]) -> "Fleet":
        """The same units, to be read by that record wherever their own cells leave a doubt."""
        return replace(self, units=[replace(unit, preparation=preparation) for unit in self.units])


@dataclass(frozen=True)
class _Attempt(Generic[Shared, Result]):
    job: Callable[[Shared, Unit], Result]

    def __call__(self, shared: Shared, unit: Unit) -> Result | WhenThenError:
        try:
            with quietly():
                return self.job(shared, unit)
        except WhenThenError as error:
            return WhenThenError(str(error))  # Its traceback would keep the unit's rows alive.


def is_folder(data: Data) -> bool:
    """Whether the data is the path of a folder."""
    if not isinstance(data, str | os.PathLike) or data in ("", "-"):
        return False
    try:
        return Path(data).expanduser().is_dir()
    except (OSError, RuntimeError):
        return False  # The reader will say what is wrong with the path.
