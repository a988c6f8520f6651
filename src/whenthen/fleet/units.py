"""A fleet as a list of units, each of which a worker can read alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic

import polars as pl

from whenthen.errors import WhenThenError, unknown
from whenthen.fleet import folders
from whenthen.options.jobs import CheckOptions
from whenthen.reading.cells.values import to_labels
from whenthen.reading.raw import Raw, read_raw
from whenthen.table.load import Data
from whenthen.table.table import Table
from whenthen.tasks import Result, Runner, Shared, quietly
from whenthen.wording import quantity


@dataclass(frozen=True, eq=False)
class Unit:
    """One unit's files, or its `cells` where one table held the whole fleet.

    If the files hold other units too, its rows are those with its name in `column`. `keys` are
    the partition keys that name it, which its files may repeat.
    """

    name: str
    paths: tuple[str, ...] = ()
    column: str | None = None
    cells: Raw | None = None
    keys: tuple[str, ...] = ()

    def read(self, options: CheckOptions) -> Raw:
        """The unit's cells."""
        if self.cells is not None:
            return self.cells
        if self.column is None:
            raw = read_raw(list(self.paths), options)
            return replace(raw, frame=_without(raw.frame, *self.keys))
        if not all(map(_is_parquet, self.paths)):
            return _split(read_raw(list(self.paths), options), self.column)[self.name]
        parts = []
        for path in self.paths:
            with _scanning(path) as scan:
                keys = scan.select(pl.col(self.column).unique()).collect().to_series()
                own = keys.filter(_names(keys) == self.name).implode()
                parts.append(scan.filter(pl.col(self.column).is_in(own)).collect())
        return read_raw(_without(pl.concat(parts, how="diagonal_relaxed"), self.column), options)


@dataclass(frozen=True, eq=False)
class Fleet:
    """Units in the order of their names. `failed` says why a unit or a file could not be used."""

    units: list[Unit]
    by: str | None
    source: str | None
    notes: tuple[str, ...] = ()
    failed: dict[str, str] = field(default_factory=dict)

    def map(
        self, job: Callable[[Shared, Unit], Result], shared: Shared, runner: Runner, label: str
    ) -> Iterator[tuple[str, Result]]:
        """Each unit's name and result. One that fails is put in `failed`, unless all do."""
        outcomes = runner.map(_Attempt(job), shared, self.units, label)
        errors = []
        for outcome, unit in zip(outcomes, self.units, strict=True):
            if isinstance(outcome, WhenThenError):
                self.failed.setdefault(unit.name, str(outcome))
                errors.append(f"In {unit.name}: {outcome}")
            else:
                yield unit.name, outcome
        if len(errors) == len(self.units):
            raise WhenThenError(f"No unit could be used. {errors[0]}")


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


def find_fleet(data: Data, options: CheckOptions, runner: Runner) -> Fleet:
    """The units of a folder, or those that the column `options.by` names."""
    by = options.by
    if isinstance(data, Table):
        raise WhenThenError("--by cannot split a table that is already read. Give its file.")
    if is_folder(data):
        folder = Path(str(data)).expanduser().absolute()
        paths = folders.logs_in(folder)
        if by is None or any(by in folders.partition_keys(folder, path) for path in paths):
            keys = [by] if by else folders.unit_keys(folder, paths)
            named = folders.by_name(folder, paths, keys)
            units = [
                Unit(name, tuple(map(str, files)), keys=tuple(keys))
                for name, files in named.items()
            ]
            return Fleet(_in_order(units), keys[0] if len(keys) == 1 else None, str(data))
        return _of_files(list(map(str, paths)), str(data), by, options, runner)
    assert by is not None
    if isinstance(data, str | os.PathLike) and _is_parquet(str(data)):
        return _of_files([str(Path(data).expanduser().absolute())], str(data), by, options, runner)
    return _of_table(read_raw(data, options), by)


def _of_table(raw: Raw, by: str) -> Fleet:
    units = [Unit(name, cells=cells) for name, cells in _split(raw, by).items()]
    nameless = _names(raw.frame[by]).null_count()
    return Fleet(_in_order(units), by, raw.source, _nameless(nameless, by))


def _of_files(
    paths: list[str], source: str, by: str, options: CheckOptions, runner: Runner
) -> Fleet:
    """Files with a column for the unit. Workers say which units each holds."""
    files = Fleet([Unit(Path(path).name, (path,), by) for path in paths], by, source)
    holders: dict[str, list[str]] = {}
    nameless, readable = 0, []
    for _, (path, names, unnamed) in files.map(_names_in, options, runner, "Listing units"):
        nameless += unnamed
        readable.append(path)
        for name in names:
            holders.setdefault(name, []).append(path)
    if sum(map(len, holders.values())) > 2 * len(paths) and not all(map(_is_parquet, readable)):
        # Text has no index, so each unit's task would read nearly everything.
        whole = _of_table(read_raw(readable, options), by)
        return replace(whole, source=source, failed=files.failed)
    units = [Unit(name, tuple(own), by) for name, own in holders.items()]
    return Fleet(_in_order(units), by, source, _nameless(nameless, by), files.failed)


def _names_in(options: CheckOptions, file: Unit) -> tuple[str, list[str], int]:
    """A file's path, the units in it, and how many of its rows name none."""
    path, by = file.paths[0], str(file.column)
    if _is_parquet(path):
        with _scanning(path) as scan:
            _require(by, scan.collect_schema().names())
            keys, rows = scan.group_by(key=by).len().collect(engine="streaming")
    else:
        frame = read_raw(path, options).frame
        _require(by, frame.columns)
        keys, rows = frame.group_by(key=by).len()
    names = _names(keys)
    return path, names.drop_nulls().unique().to_list(), int(rows.filter(names.is_null()).sum())


def _split(raw: Raw, by: str) -> dict[str, Raw]:
    _require(by, raw.frame.columns)
    named = raw.frame.with_columns(_names(raw.frame[by])).drop_nulls(by)
    parts = named.partition_by(by, as_dict=True)
    if 2 * len(parts) > len(named) > 100:
        raise WhenThenError(
            f"{by!r} has {len(parts):,} values in {len(named):,} rows, so it does not name units. "
            "Give --by the column that says which machine or site a row is from."
        )
    return {str(name): replace(raw, frame=_without(part, by)) for (name,), part in parts.items()}


def _without(cells: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """A unit's cells without its name. A year or a day stays, for it may be part of the time."""
    return cells.drop([k for k in keys if k.lower() not in folders.CALENDAR_KEYS], strict=False)


def _names(keys: pl.Series) -> pl.Series:
    """Only a blank names no unit: NA may be North America."""
    if keys.dtype.is_nested():
        raise WhenThenError("The --by column holds lists. Name one with a single value a row.")
    return to_labels(keys, [""])


def _require(by: str, columns: list[str]) -> None:
    if by not in columns:
        raise unknown("column", by, columns)
    if len(columns) == 1:
        raise WhenThenError(f"There is no column beside {by!r}. Check --by and --separator.")


def _in_order(units: list[Unit]) -> list[Unit]:
    if not units:
        raise WhenThenError("The --by column is empty. Name the one that tells the units apart.")
    return sorted(units, key=lambda unit: folders.natural(unit.name))


def _nameless(rows: int, by: str) -> tuple[str, ...]:
    return (f"Left out {quantity(rows, 'row')} with no {by}.",) * bool(rows)


def _is_parquet(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq"))


@contextmanager
def _scanning(path: str) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path, glob=False, hive_partitioning=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise WhenThenError(
            f"Cannot read {path}. {reason}. Check that it is a whole Parquet file."
        ) from None
