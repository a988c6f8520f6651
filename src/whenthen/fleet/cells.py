"""Cutting cells into units by the column that names them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from whenthen.errors import WhenThenError, unknown
from whenthen.fleet.folders import CALENDAR_KEYS
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.values import to_labels
from whenthen.reading.raw import Raw, read_raw


def split(raw: Raw, by: str) -> dict[str, tuple[Raw, pl.Series]]:
    """Each unit's cells, and where its rows stand among all."""
    _require(by, raw.frame.columns)
    named = names_of(raw.frame[by]).to_frame("name").with_row_index().drop_nulls()
    groups = named.group_by("name").agg("index")
    if 2 * len(groups) > len(named) > 100:
        raise WhenThenError(
            f"{by!r} has {len(groups):,} values in {len(named):,} rows, so it does not name units. "
            "Give --by the column that says which machine or site a row is from."
        )
    rest = without(raw.frame, by)
    return {
        name: (replace(raw, frame=rest[rows]), rows)
        for name, rows in zip(groups["name"], groups["index"], strict=True)
    }


def read_unit(paths: Sequence[str], by: str, name: str, options: ReadOptions) -> Raw:
    """One unit's cells, from files that hold others too. Of Parquet, only its own are read."""
    if not all(map(is_parquet, paths)):
        return split(read_raw(list(paths), options), by)[name][0]
    parts = []
    for path in paths:
        with _scanning(path) as scan:
            keys = scan.select(pl.col(by).unique()).collect().to_series()
            own = keys.filter(names_of(keys) == name).implode()
            parts.append(scan.filter(pl.col(by).is_in(own)).collect())
    return read_raw(without(pl.concat(parts, how="diagonal_relaxed"), by), options)


def units_in(path: str, by: str, options: ReadOptions) -> tuple[list[str], int]:
    """The units in a file, and how many of its rows name none."""
    if is_parquet(path):
        with _scanning(path) as scan:
            _require(by, scan.collect_schema().names())
            keys, rows = scan.group_by(key=by).len().collect(engine="streaming")
    else:
        frame = read_raw(path, options).frame
        _require(by, frame.columns)
        keys, rows = frame.group_by(key=by).len()
    names = names_of(keys)
    return names.drop_nulls().unique().to_list(), int(rows.filter(names.is_null()).sum())


def without(cells: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """A unit's cells without its name. A year or a day stays, for it may be part of the time."""
    return cells.drop([k for k in keys if k.lower() not in CALENDAR_KEYS], strict=False)


def names_of(keys: pl.Series) -> pl.Series:
    """Only a blank names no unit: NA may be North America."""
    if keys.dtype.is_nested():
        raise WhenThenError("The --by column holds lists. Name one with a single value a row.")
    return to_labels(keys, [""])


def _require(by: str, columns: list[str]) -> None:
    if by not in columns:
        raise unknown("column", by, columns)
    if len(columns) == 1:
        raise WhenThenError(f"There is no column beside {by!r}. Check --by and --separator.")


def is_parquet(path: str) -> bool:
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
