"""The loops that run once for every event. They are compiled only when there is much to do."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Integers

Loop = Callable[..., Any]
MANY = 50_000
"""Python takes about as long over so many rounds as it does to load Numba."""
STRIDE = 32
"""Bytes that are copied at once, which one vector instruction can move."""
_WINDOW = np.dtype([("bytes", f"S{STRIDE}")])
_compiled: dict[Loop, Loop] = {}
_rounds: Counter[Loop] = Counter()


def suited(loop: Loop, rounds: int) -> Loop:
    """A loop as it is until it has run many rounds, so that no first alert waits for a compiler."""
    _rounds[loop] += rounds
    if _rounds[loop] >= MANY and loop not in _compiled:
        from whenthen.counting.jit import kernel

        _compiled[loop] = kernel(loop)
    return _compiled.get(loop, loop)


def deal(
    rules: Integers,
    kinds: NDArray[np.int8],
    rows: Integers,
    known: Integers,
    free: Integers,
    dealt: NDArray[np.int32],
) -> None:
    """One pass of a counting sort: put each event of a part at its `known` row's next free place.

    `kinds` is (rules, rows), and 0 where there is no event. `dealt` is (events + 1, 3): kind, rule
    and row. Its last entry takes the writes that are no event, which spares a branch.
    """
    for at in range(len(rows)):
        place = free[known[at]]
        for rule in range(len(rules)):
            kind = kinds[rule, at]
            target = place if kind else len(dealt) - 1
            dealt[target, 0], dealt[target, 1], dealt[target, 2] = kind, rules[rule], rows[at]
            place += kind != 0
        free[known[at]] = place


def windows(text: NDArray[np.uint8]) -> NDArray[Any]:
    """A view whose item i is the `STRIDE` bytes from i on, so that one assignment copies them."""
    return np.ndarray(len(text) - STRIDE + 1, _WINDOW, text, strides=(1,))


def paste(
    dealt: NDArray[np.int32],
    templates: NDArray[np.int32],
    pieces_at: NDArray[np.int32],
    starts: NDArray[np.uint32],
    text: NDArray[Any],
    lines: NDArray[Any],
) -> int:
    """Write each event's line from pieces of text, and return the bytes written.

    Piece i lies from `starts[i]` to `starts[i + 1]`. A line begins with its kind's piece. Then its
    rule's template (rules, slots, 2) alternates a piece and a field, up to a field of -1;
    `pieces_at` (rows, fields) has each field's piece. `text` and `lines` are `windows` with room to
    spare: a copy may overshoot, and the next one writes over the excess.
    """
    end = np.uint64(0)
    for at in range(len(dealt)):
        template, own = templates[dealt[at, 1]], pieces_at[dealt[at, 2]]
        piece = np.uint32(dealt[at, 0])
        for slot in range(len(template)):
            for each in (piece, np.uint32(template[slot, 0])):
                start, stop = np.uint64(starts[each]), np.uint64(starts[each + np.uint32(1)])
                while start + np.uint64(STRIDE) < stop:
                    lines[end] = text[start]
                    start, end = start + np.uint64(STRIDE), end + np.uint64(STRIDE)
                lines[end] = text[start]
                end += stop - start
            if template[slot, 1] < 0:
                break
            piece = np.uint32(own[np.uint32(template[slot, 1])])
    return int(end)
