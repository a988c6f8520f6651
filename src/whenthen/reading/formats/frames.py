"""pandas, Polars and Arrow tables to one Polars frame."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from whenthen.errors import WhenThenError
from whenthen.reading.formats.labels import distinct, is_pattern

FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_PERIODS = {
    "Y": "Y",
    "A": "Y",
    "Q": "3M",
    "M": "M",
    "D": "D",
    "h": "h",
    "H": "h",
    "min": "m",
    "s": "s",
}


def to_cells(data: Any) -> pl.DataFrame:
    """The same columns, sharing memory where they can. A meaningful index becomes a column."""
    return flat(_to_polars(data))


def stack(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Parts of one log, one below the other. A column that is text in one is text in all."""
    if len(parts) < 2:
        return parts[0] if parts else pl.DataFrame()
    schemas = [part.schema for part in parts]
    lists = {name for schema in schemas for name, dtype in schema.items() if dtype.is_nested()}
    for name in lists:
        if any(name in s and not s[name].is_nested() and s[name] != pl.Null for s in schemas):
            parts = [_with_text(part, name) for part in parts]
    return pl.concat(parts, how="diagonal_relaxed", rechunk=False)


def _with_text(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """The frame with a column's lists spelled out, as where other parts have no lists there."""
    if name not in frame or not frame[name].dtype.is_nested():
        return frame
    cells = [None if cell is None else str(cell) for cell in frame[name].to_list()]
    return frame.with_columns(pl.Series(name, cells, pl.String))


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Nested records as columns of their own, named parent.child."""
    plain = all(name and not is_pattern(name) for name in frame.columns)
    if plain and not any(
        isinstance(d, pl.Struct | pl.List | pl.BaseExtension) for d in frame.dtypes
    ):
        return frame
    columns = []
    for series in map(_from_extension, frame):
        if series.dtype == pl.List(pl.Struct) and not (series.list.len() > 1).any():
            series = series.list.first()
        if isinstance(series.dtype, pl.Struct):
            columns += [f.alias(f"{series.name}.{f.name}") for f in flat(series.struct.unnest())]
        else:
            columns.append(series)
    names = distinct(series.name for series in columns)
    return pl.DataFrame([series.alias(name) for series, name in zip(columns, names, strict=True)])


def _to_polars(data: Any) -> pl.DataFrame:
    pandas = sys.modules.get("pandas")
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series):
        return _from_pandas(data.to_frame() if data.ndim == 1 else data)
    if isinstance(data, Mapping) or hasattr(data, "__arrow_c_stream__"):
        try:
            return pl.DataFrame(_without_fixed_zones(data))
        except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
            raise WhenThenError(f"The data is not a table: {error}") from None
    raise WhenThenError(
        "The data must be a path, a list of paths, a pandas or Polars frame or an Arrow table; "
        f"got {type(data).__name__}."
    )


def _from_extension(series: pl.Series) -> pl.Series:
    """A column of an Arrow extension type as what it stores; pandas' periods as their starts."""
    dtype = series.dtype
    if not isinstance(dtype, pl.BaseExtension):
        return series
    stored = series.ext.storage()
    if dtype.ext_name() != "pandas.period":
        return stored
    unit = re.search(r'"freq": ?"[0-9]*(\w+)(?:-DEC)?"', dtype.ext_metadata() or "")
    if unit is None or unit[1] not in _PERIODS:
        raise WhenThenError(f"Turn the periods in {series.name!r} to times, with to_timestamp().")
    starts = stored.fill_null(0).to_numpy().astype(f"M8[{_PERIODS[unit[1]]}]").astype("M8[us]")
    return pl.Series(series.name, starts).set(stored.is_null(), None)


def _without_fixed_zones(data: Any) -> Any:
    """An Arrow table with its times at an offset such as +05:30 as text: Polars refuses them."""
    for at, field in enumerate(data.schema if hasattr(data, "set_column") else ()):
        if (getattr(field.type, "tz", None) or "").startswith(("+", "-")):
            data = data.set_column(at, field.name, data.column(at).cast("string"))
    return data


def _from_pandas(data: Any) -> pl.DataFrame:
    columns = []
    for level, name in enumerate(data.index.names):
        values = data.index.get_level_values(level)
        if name not in data.columns and (name is not None or values.dtype.kind not in "iuf"):
            columns.append(("time" if name is None and _is_time(values) else name, values))
    columns += data.items()
    names = distinct(_name(label) for label, _ in columns)
    return pl.DataFrame(
        [_series(values).alias(name) for name, (_, values) in zip(names, columns, strict=True)]
    )


def _name(label: Any) -> str:
    if isinstance(label, tuple):
        return " ".join(map(str, label)).strip()
    return "" if label is None else str(label)


def _is_time(values: Any) -> bool:
    return values.dtype.kind in "Mm" or str(values.dtype).startswith("period")


def _series(values: Any) -> pl.Series:
    """One column, without pyarrow, which pandas does not require."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biufMm":
        array = values.to_numpy()
        if dtype.kind in "Mm":
            array = array.astype(f"{dtype.kind}8[us]", copy=False)
        return pl.Series(array, nan_to_null=dtype.kind == "f" and bool(np.isnan(array).any()))
    array = values.array
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(array.__arrow_array__())
    if str(dtype).startswith("period"):
        return pl.Series(array.to_timestamp().to_numpy("M8[us]"))
    if dtype.kind == "M":
        instants = pl.Series(array.tz_convert(None).to_numpy("M8[us]"))
        try:
            return instants.dt.convert_time_zone(str(dtype.tz))
        except pl.exceptions.PolarsError:
            pass  # A zone with no name, such as UTC+05:30, survives as text.
    if str(dtype) == "category" and len(array.categories):
        codes = pl.Series(array.codes)
        return _series(array.categories).gather(codes.set(codes < 0, None))
    cells = array.to_numpy(dtype=object, copy=True)
    cells[array.isna()] = None
    return _from_objects(cells.tolist())


def _from_objects(cells: list[Any]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    if types in ({str}, {bool}):
        return pl.Series(cells)
    if any(issubclass(kind, list | tuple | set | frozenset | np.ndarray) for kind in types):
        baskets = [
            None if cell is None else list(map(str, [cell] if np.isscalar(cell) else cell))
            for cell in cells
        ]
        return pl.Series(baskets, dtype=pl.List(pl.String))
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
