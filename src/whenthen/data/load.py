"""From a file or frame to a prepared table."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import polars as pl

from whenthen.data.axis import TimeAxis
from whenthen.data.table import Table
from whenthen.errors import WhenThenError
from whenthen.options import ReadOptions
from whenthen.rules.condition import Condition
from whenthen.rules.text import parse_variable

Data: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Table | Any


def load(
    data: Data,
    options: ReadOptions,
    *,
    saved: Mapping[str, Any] | None = None,
    needs: Collection[Condition] = (),
) -> Table:
    """Read and prepare data."""
    if isinstance(data, Table):
        return data
    source = None
    if isinstance(data, str | os.PathLike):
        source = os.fspath(data)
        parquet = source.endswith(".parquet")
        frame = (
            pl.read_parquet(source)
            if parquet
            else pl.read_csv(source, try_parse_dates=True, infer_schema_length=None)
        )
    elif type(data).__module__.startswith("pandas"):
        frame = pl.from_pandas(data.reset_index() if data.index.dtype.kind == "M" else data)
    else:
        frame = pl.DataFrame(data)
    if frame.is_empty():
        raise WhenThenError("The data has no rows.")
    axis = TimeAxis.of_rows(len(frame))
    for name, dtype in frame.schema.items():
        if dtype in (pl.Datetime, pl.Date):
            axis = TimeAxis.of_times(
                name, frame[name].cast(pl.Datetime("us")).to_physical().to_numpy()
            )
            frame = frame.drop(name)
            break
    items = {*options.items, *(c.column for c in needs if c.has is not None)}
    columns = []
    for series in frame:
        if series.name in items and series.dtype == pl.String:
            series = series.fill_null("").str.extract_all(r"[^,\s]+")
        elif series.dtype.is_numeric():
            series = series.cast(pl.Float64).fill_nan(None)
        elif series.dtype not in (pl.Boolean, pl.List):
            series = series.cast(pl.String)
        columns.append(series)
    ignored = {s.name: "constant" for s in columns if s.drop_nulls().n_unique() < 2}
    ignored |= {name: "dropped" for name in options.drop}
    signals = tuple(map(parse_variable, options.signal))
    return Table(pl.DataFrame(columns), axis, ignored, signals, source=source)
