"""Parquet to cells."""

import base64
import io
import re
from typing import IO

import polars as pl

from whenthen.reading import limits
from whenthen.reading.formats.frames import flat

# Polars panics on a zone such as +05:30 in the file's Arrow schema. So a name of UTC that nobody
# uses takes its place there, in as many bytes, and marks the columns.
_OFFSET = re.compile(rb"\x06\0\0\0([-+][0-9]{2}:(?!00)[0-9]{2})\0")
_STAND_IN, _STAND_IN_BYTES = "Zulu", b"\x04\0\0\0Zulu\0\0\0"


def read_parquet(stream: IO[bytes]) -> pl.DataFrame:
    """The file's columns, refused by their shape before any is read."""
    written = pl.read_parquet_metadata(_rewound(stream)).get("ARROW:schema", "").encode()
    schema = base64.b64decode(written)
    source: IO[bytes] | bytes = _rewound(stream)
    if offset := _OFFSET.search(schema):
        renamed = base64.b64encode(_OFFSET.sub(lambda _: _STAND_IN_BYTES, schema))
        source = stream.read().replace(written, renamed)
    scan = pl.scan_parquet(source)
    limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    frame = flat(scan.collect())
    return _at_offset(frame, offset[1].decode()) if offset else frame


def _rewound(stream: IO[bytes]) -> IO[bytes]:
    """Polars reads by the file's descriptor, which a seek within Python's buffer leaves behind."""
    stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return stream


def _at_offset(frame: pl.DataFrame, offset: str) -> pl.DataFrame:
    """The marked times as ISO text, which keeps its offset."""
    east = pl.duration(hours=int(offset[:3]), minutes=int(offset[0] + offset[4:]))
    local = pl.selectors.datetime(time_zone=_STAND_IN).dt.replace_time_zone(None) + east
    return frame.with_columns(local.dt.to_string(f"%Y-%m-%dT%H:%M:%S%.f{offset}"))
