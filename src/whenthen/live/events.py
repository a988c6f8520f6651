"""Events as arrays, and their JSON lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whenthen.arrays import Flags, Integers
from whenthen.live import kernels
from whenthen.live.cadence import due
from whenthen.table.axis import TimeAxis

NAMES = ("fired", "held", "failed", "unknown", "stopped", "resumed")
FIRED, HELD, FAILED, UNKNOWN, STOPPED, RESUMED = range(len(NAMES))
LINES = 4096
"""How many are written at once: few enough to stay in the processor's cache."""


class Part(NamedTuple):
    """Events of rules that share a lag. `known` is the row at which each came to be known."""

    lag: int
    kinds: NDArray[np.int8]
    rules: Integers
    rows: Integers
    known: Integers


@dataclass(frozen=True, eq=False)
class Events:
    """Events in order. They share a few moments, whose times are written out only once."""

    table: NDArray[np.int32]  # (events, 3): kind, rule and moment.
    moments: Integers  # (moments, 2): where the time and the due time are among the labels.
    labels: pl.Series

    @classmethod
    def of(cls, parts: Sequence[Part], axis: TimeAxis, *, paced: bool) -> "Events | None":
        """The parts' events by the row that made them known, and then in the order given."""
        parts = [part for part in parts if len(part.rows)]
        if not parts:
            return None
        used: dict[int, Flags] = {}
        tally = np.zeros(len(axis) + 2, np.int64)
        for part in parts:
            used.setdefault(part.lag, np.zeros(len(axis), np.bool_))[part.rows] = True
            tally += np.bincount(part.known, minlength=len(tally))
        places = np.cumsum(list(used.values())).reshape(len(used), -1) - 1
        moment_of, free = dict(zip(used, places, strict=True)), np.cumsum(tally) - tally
        table = np.empty((tally.sum(), 3), np.int32)
        for part in parts:
            kernels.suited(kernels.deal, len(table))(part[1:], moment_of[part.lag], free, table)
        fired = [axis.take(np.flatnonzero(mask)) for mask in used.values()]
        labels, positions = _labels([*fired, *map(due, fired, used)])
        moments = positions.reshape(2, -1).T.copy()
        if not paced:
            moments[np.repeat(list(used), list(map(len, fired))) > 0, 1] = len(labels) - 1
        return cls(table, moments, labels)

    def dicts(self) -> list[dict[str, Any]]:
        """An object for each event."""
        kinds, rules, moments = self.table.T
        times, dues = map(self.labels.gather, self.moments[moments].T)
        columns = {"event": pl.Series(NAMES)[kinds], "rule": rules, "time": times, "due": dues}
        return pl.DataFrame(columns).to_dicts()

    def json_lines(self) -> Iterator[bytes]:
        """A line for each event, pasted together from pieces that are written once."""
        rules = pl.int_range(self.table[:, 1].max() + 1, eager=True).cast(pl.String)
        labels = self.labels.cast(pl.String)
        labels = ('"' + labels + '"' if self.labels.dtype == pl.String else labels).fill_null(
            "null"
        )
        openings = pl.Series([f'{{"event": "{name}", "rule": ' for name in NAMES])
        pieces = pl.concat([openings, rules + ', "time": ', labels + ', "due": ', labels + "}\n"])
        lengths = pieces.str.len_bytes().cast(pl.Int64).to_numpy()
        starts, spare = np.append(0, np.cumsum(lengths)), bytes(kernels.STRIDE)
        text = np.frombuffer(pieces.str.join().item().encode() + spare, np.uint8)
        of_moment = self.moments + len(NAMES) + len(rules) + [0, len(labels)]
        lines = np.empty(4 * lengths.max() * min(LINES, len(self.table)) + len(spare), np.uint8)
        paste = kernels.suited(kernels.paste, len(self.table))
        views = kernels.windows(text), kernels.windows(lines)
        for at in range(0, len(self.table), LINES):
            end = paste(self.table[at : at + LINES], (len(NAMES), of_moment), starts, *views)
            yield lines[:end].tobytes()


def _labels(axes: list[TimeAxis]) -> tuple[pl.Series, Integers]:
    """The times of several axes of one stream, then a null; and where each row's is among them."""
    ticks, wall, offsets = (
        None if getattr(axes[0], name) is None else np.concatenate([getattr(a, name) for a in axes])
        for name in ("ticks", "wall", "offsets")
    )
    assert ticks is not None
    positions = np.arange(len(ticks))
    if wall is not None and offsets is None:
        # Most times come up at several lags, and writing one out is the slow part.
        wall, positions = np.unique(wall, return_inverse=True)
    rows = np.append(np.arange(positions.max() + 1), -1)
    return TimeAxis(axes[0].kind, ticks, 1, None, wall, offsets).labels(rows), positions
