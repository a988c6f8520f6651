"""Comparing 64 values at once, into one word of a bitset.

LLVM does not find these vector instructions in a loop, so they are given in its own language,
which it translates for any processor.
"""

import math
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.extending import intrinsic
from numpy.typing import NDArray

LINE_BYTES = 64  # A cache line, and the widest vector register.
BLOCK_WORDS = 32  # So many words' floats stay in the first-level cache between comparisons.


def lines(words: int) -> int:
    """So many words, rounded up to whole cache lines."""
    return -(-words // 8) * 8


def aligned(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """An unfilled array that begins on a cache line. A load across two takes twice as long."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + LINE_BYTES, dtype=np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % LINE_BYTES)


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """Adjacent values that cannot be written, as Polars gives them, so one compilation serves."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def _within_in_python(values: NDArray[Any], low: Any, high: Any) -> np.uint64:
    """Bit i is set where low <= values[i] <= high, for 64 adjacent values.

    They are float64, or unsigned integers of which the range leaves out at least one.
    """
    inside = np.packbits((low <= values) & (values <= high), bitorder="little")
    return np.uint64(inside.view(np.uint64)[0])


def _within_in_llvm(typing_context: Any, values: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(values.dtype), 64)
        data = context.make_array(values)(context, builder, arguments[0]).data
        loaded = builder.load(builder.bitcast(data, vector.as_pointer()), align=1)
        least, most = arguments[1:]

        def spread(scalar: Any) -> Any:
            first = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))

        if values.dtype == numba.float64:
            inside = builder.and_(
                builder.fcmp_ordered(">=", loaded, spread(least)),
                builder.fcmp_ordered("<=", loaded, spread(most)),
            )
        else:
            # What lies below the range wraps around to above it, so one comparison does for two.
            width = builder.add(builder.sub(most, least), least.type(1))
            width = builder.select(builder.icmp_unsigned("<=", least, most), width, least.type(0))
            inside = builder.icmp_unsigned("<", builder.sub(loaded, spread(least)), spread(width))
        return builder.bitcast(inside, ir.IntType(64))

    if values.layout != "C":
        return None
    return numba.uint64(values, values.dtype, values.dtype), generate


within = _within_in_python
if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    within = cast(Any, intrinsic(_within_in_llvm))
