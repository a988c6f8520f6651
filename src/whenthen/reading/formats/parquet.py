"""Parquet to cells."""

from typing import IO

import polars as pl

from whenthen.reading import limits
from whenthen.reading.formats.frames import flat


def read_parquet(stream: IO[bytes]) -> pl.DataFrame:
    """The file's columns, refused by their shape before any is read."""
    stream.seek(0)
    scan = pl.scan_parquet(stream)
    limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    return flat(scan.collect())
