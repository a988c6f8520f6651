"""Data as compressed text that is safe anywhere in a page. `assets/log.js` reads it back."""

import base64
import gzip

import msgspec
import numpy as np

from whenthen.arrays import Floats, Integers

LEVEL = 4
"""Higher levels of gzip take several times as long, and save a few percent."""


def block(content: bytes) -> str:
    """Bytes, compressed."""
    return base64.b64encode(gzip.compress(content, LEVEL, mtime=0)).decode()


def json(value: object) -> str:
    """JSON, compressed."""
    return block(msgspec.json.encode(value))


def column(values: Floats | Integers) -> str:
    """Numbers without loss: a line of JSON, then the differences between neighbours.

    Floats are first replaced by their places among the distinct values, as sensors repeat
    theirs; NaN's place is past the end. Differences are zigzag coded, so that small ones have
    small bytes, and laid out one byte's plane after another, which gzip packs best. Parquet's
    dictionary, delta and byte-stream-split encodings do the same.
    """
    head: dict[str, object] = {}
    if values.dtype.kind == "f":
        distinct, values = np.unique(values, return_inverse=True)
        # JavaScript prints -0 as 0, and a zero's sign must not depend on the order of sorting.
        head["values"] = (distinct[~np.isnan(distinct)] + 0.0).tolist()
    steps: Integers = np.diff(values, prepend=values[:1]).astype(np.int64)
    unit = int(np.gcd.reduce(steps, initial=0)) or 1
    zigzag = ((steps // unit << 1) ^ (steps >> 63)).astype("<u8")
    width = (int(zigzag.max(initial=0)).bit_length() + 7) // 8
    head |= {"length": len(values), "first": int(values[:1].sum()), "unit": unit}
    planes = zigzag.view(np.uint8).reshape(-1, 8)[:, :width].T
    return block(msgspec.json.encode(head) + b"\n" + planes.tobytes())
