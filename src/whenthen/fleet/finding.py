"""Finding a fleet's units in a folder, a file or a frame."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from whenthen.errors import WhenThenError
from whenthen.fleet import cells, folders
from whenthen.fleet.agreement import led_by_largest
from whenthen.fleet.event_units import event_reading, is_event_reading
from whenthen.fleet.units import Fleet, Unit, is_folder
from whenthen.options.jobs import CheckOptions
from whenthen.reading.raw import Raw, read_raw
from whenthen.table.load import Data
from whenthen.table.table import Table
from whenthen.tasks import Runner
from whenthen.wording import quantity, some_of


def find_fleet(data: Data, options: CheckOptions, runner: Runner, spared: Collection[str]) -> Fleet:
    """The units of a folder, but for the `spared` files, or those that `options.by` names."""
    if isinstance(data, Table):
        raise WhenThenError("--by cannot split a table that is already read. Give its file.")
    if is_folder(data):
        fleet = _of_folder(str(data), options, runner, spared)
    elif isinstance(data, str | os.PathLike) and cells.is_parquet(str(data)):
        fleet = _of_files([Path(data).expanduser().absolute()], str(data), options, runner)
    else:
        fleet = _of_table(read_raw(data, options), options)
    if not fleet.units:
        raise WhenThenError("The --by column is empty. Name the one that tells the units apart.")
    # Only a list of events needs the other units' names, and each task would carry them all.
    names = frozenset(unit.name for unit in fleet.units if options.events is not None)
    units = sorted(fleet.units, key=lambda unit: folders.natural(unit.name))
    fleet = replace(fleet, units=[replace(unit, names=names, by=fleet.by) for unit in units])
    return fleet if units[0].preparation else led_by_largest(fleet, options, runner)


def _of_folder(
    source: str, options: CheckOptions, runner: Runner, spared: Collection[str]
) -> Fleet:
    folder, by = Path(source).expanduser().absolute(), options.by
    paths, others = folders.logs_in(folder), folders.others_in(folder)
    if elsewhere := {Path(path).expanduser().resolve() for path in spared}:
        paths = [path for path in paths if path.resolve() not in elsewhere] or paths
    if by is None or any(by in folders.partition_keys(folder, path) for path in paths):
        keys = [by] if by else folders.unit_keys(folder, paths)
        units = [
            Unit(name, tuple(map(str, files)), keys=tuple(keys))
            for name, files in folders.by_name(folder, paths, keys).items()
        ]
        fleet = Fleet(units, keys[0] if len(keys) == 1 else None, (source,))
    else:
        fleet = _of_files(paths, source, options, runner)
    names = [path.relative_to(folder).as_posix() for path in others]
    passed = (f"Passed over as no log: {some_of(names)}.",) * bool(others)
    return replace(fleet, notes=fleet.notes + passed)


def _of_table(raw: Raw, options: CheckOptions) -> Fleet:
    by = str(options.by)
    parts = cells.split(raw, by)
    units = [Unit(name, cells=own, positions=rows) for name, (own, rows) in parts.items()]
    nameless = len(raw.frame) - sum(len(rows) for _, rows in parts.values())
    # A file's whole numbers are read as floats, and unit 7 is not to come back as 7.0.
    column = cells.names_of(raw.frame[by]) if raw.frame[by].dtype.is_float() else raw.frame[by]
    fleet = Fleet(units, by, raw.sources, _nameless(nameless, by), column=column)
    return fleet.read_like(record) if (record := event_reading(raw, by, options)) else fleet


def _of_files(paths: list[Path], source: str, options: CheckOptions, runner: Runner) -> Fleet:
    """Files with a column for the unit. Workers say which units each holds."""
    by, common = str(options.by), os.path.commonpath([path.parent for path in paths])
    files = Fleet([Unit(str(p.relative_to(common)), (str(p),)) for p in paths], by, (source,))
    holders: dict[str, list[str]] = {}
    nameless, readable = 0, list[str]()
    for file, (names, unnamed) in files.map(_units_in, options, runner, "Listing units"):
        nameless += unnamed
        readable += file.paths
        for name in names:
            holders.setdefault(name, []).extend(file.paths)
    units = [Unit(name, tuple(own), shares_files=True, by=by) for name, own in holders.items()]
    fleet = Fleet(units, by, (source,), _nameless(nameless, by), files.failed)
    # Text has no index, so each unit's task would read nearly everything.
    mingled = sum(map(len, holders.values())) > 2 * len(paths)
    if not mingled or all(map(cells.is_parquet, readable)):
        fleet = led_by_largest(fleet, options, runner) if units else fleet
        if not units or not is_event_reading(fleet.units[0].preparation):
            return fleet
    whole = _of_table(read_raw(readable, options), options)
    return replace(whole, sources=(source,), failed=files.failed)


def _units_in(options: CheckOptions, file: Unit) -> tuple[list[str], int]:
    return cells.units_in(file.paths[0], str(options.by), options)


def _nameless(rows: int, by: str) -> tuple[str, ...]:
    return (f"Left out {quantity(rows, 'row')} with no {by}.",) * bool(rows)
