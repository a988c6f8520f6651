"""The two loops that run once for every event. They are compiled only when events are many."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Integers

Loop = Callable[..., Any]
MANY = 20_000
STRIDE = 32
_WINDOW = np.dtype([("bytes", f"S{STRIDE}")])


def suited(loop: Loop, events: int) -> Loop:
    """A loop as it is for a few events, so that no live alert waits for a compiler."""
    return loop if events < MANY else _compiled(loop)


@cache
def _compiled(loop: Loop) -> Loop:
    from whenthen.counting.jit import kernel

    return kernel(loop)


def deal(
    part: tuple[NDArray[np.int8], Integers, Integers, Integers],
    moment_of: Integers,
    free: Integers,
    dealt: NDArray[np.int32],
) -> None:
    """One pass of a counting sort: put each event of a part at its `known` row's next free place.

    `part` is kinds, rules, rows and known rows, all of one length. `dealt` is (events, 3): kind,
    rule and moment.
    """
    kinds, rules, rows, known = part
    for at in range(len(kinds)):
        place = free[known[at]]
        free[known[at]] = place + 1
        dealt[place, 0] = kinds[at]
        dealt[place, 1] = rules[at]
        dealt[place, 2] = moment_of[rows[at]]


def windows(text: NDArray[np.uint8]) -> NDArray[Any]:
    """A view whose item i is the `STRIDE` bytes from i on, so that one assignment copies them."""
    return np.ndarray(len(text) - STRIDE + 1, _WINDOW, text, strides=(1,))


def paste(
    dealt: NDArray[np.int32],
    pieces: tuple[int, Integers],
    starts: Integers,
    text: NDArray[Any],
    lines: NDArray[Any],
) -> int:
    """Write each event's line from four pieces of text, and return the bytes written.

    Piece i lies from `starts[i]` to `starts[i + 1]`. Those of the kinds come first; `pieces` has
    the first rule's, and each moment's two (moments, 2). `text` and `lines` are `windows` with
    room to spare: a copy may overshoot, and the next one writes over the excess.
    """
    first_rule, of_moment = pieces
    end = 0
    for at in range(len(dealt)):
        kind, rule, moment = (
            np.int64(dealt[at, 0]),
            dealt[at, 1] + np.int64(first_rule),
            dealt[at, 2],
        )
        for piece in (kind, rule, of_moment[moment, 0], of_moment[moment, 1]):
            start, length, done = starts[piece], starts[piece + 1] - starts[piece], 0
            while done < length:
                lines[np.uint64(end + done)] = text[np.uint64(start + done)]
                done += STRIDE
            end += length
    return end
