"""Events as arrays, and their JSON lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whenthen.data.axis import Integers, TimeAxis
from whenthen.live.cadence import due

NAMES = ("fired", "held", "failed", "unknown", "stopped", "resumed")
FIRED, HELD, FAILED, UNKNOWN, STOPPED, RESUMED = range(len(NAMES))
LINES = 200_000


class Part(NamedTuple):
    """Events of rules that share a lag. `known` is the row at which each came to be known."""

    lag: int
    kinds: NDArray[np.int8]
    rules: Integers
    rows: Integers
    known: Integers


@dataclass(frozen=True, eq=False)
class Events:
    """Events in order. Each points to one of a few pairs of `times` and `dues`."""

    kinds: NDArray[np.int8]
    rules: Integers
    moments: Integers
    times: pl.Series
    dues: pl.Series

    @classmethod
    def of(cls, parts: Sequence[Part], axis: TimeAxis, *, paced: bool) -> "Events | None":
        """The parts' events by the row that made them known, and then in the order given."""
        parts = [part for part in parts if len(part.rows)]
        if not parts:
            return None
        used: dict[int, NDArray[np.bool_]] = {}
        for part in parts:
            used.setdefault(part.lag, np.zeros(len(axis), np.bool_))[part.rows] = True
        rows = {lag: np.flatnonzero(mask) for lag, mask in used.items()}
        places = np.cumsum(list(used.values())).reshape(len(used), -1) - 1
        place = dict(zip(used, places, strict=True))
        known = np.concatenate([part.known for part in parts])
        known -= known.min()
        # NumPy sorts 16-bit keys by radix, several times faster.
        order = np.argsort(known.astype(np.uint16) if known.max() < 2**16 else known, kind="stable")
        later = [due(axis.take(chosen), lag) for lag, chosen in rows.items()]
        dues = _labels(later)
        if not paced:
            unsure = np.concatenate([np.full(len(chosen), lag > 0) for lag, chosen in rows.items()])
            dues = dues.set(pl.Series(unsure), None)
        return cls(
            np.concatenate([part.kinds for part in parts])[order],
            np.concatenate([part.rules for part in parts])[order],
            np.concatenate([place[part.lag][part.rows] for part in parts])[order],
            _labels([axis.take(chosen) for chosen in rows.values()]),
            dues,
        )

    def dicts(self) -> list[dict[str, Any]]:
        """An object for each event."""
        columns = {
            "event": pl.Series(NAMES).gather(self.kinds),
            "rule": self.rules,
            "time": self.times.gather(self.moments),
            "due": self.dues.gather(self.moments),
        }
        return pl.DataFrame(columns).to_dicts()

    def json_lines(self) -> Iterator[bytes]:
        """A line for each event. Its two halves are written once and then only copied."""
        width = int(self.rules.max()) + 1
        wanted = self.kinds.astype(np.int64) * width + self.rules
        present = np.zeros(len(NAMES) * width, np.bool_)
        present[wanted] = True
        kinds, rules = np.divmod(np.flatnonzero(present), width)
        opening = pl.Series([f'{{"event": "{name}", "rule": ' for name in NAMES]).gather(kinds)
        heads, head_of = opening + pl.Series(rules).cast(pl.String), np.cumsum(present) - 1
        tails = ' "time": ' + _json(self.times) + ', "due": ' + _json(self.dues) + "}"
        for at in range(0, len(wanted), LINES):
            some, lines = slice(at, at + LINES), BytesIO()
            halves = {"head": heads[head_of[wanted[some]]], "tail": tails[self.moments[some]]}
            pl.DataFrame(halves).write_csv(lines, include_header=False, quote_style="never")
            yield lines.getvalue()


def _labels(axes: list[TimeAxis]) -> pl.Series:
    """The moments of several axes of one stream, end to end."""
    ticks, wall, offsets = (
        None if getattr(axes[0], name) is None else np.concatenate([getattr(a, name) for a in axes])
        for name in ("ticks", "wall", "offsets")
    )
    assert ticks is not None
    rows = np.arange(len(ticks))
    if wall is not None and offsets is None:
        # Most times come up at several lags, and writing one out is the slow part.
        wall, rows = np.unique(wall, return_inverse=True)
    return TimeAxis(axes[0].kind, ticks, 1, None, wall, offsets).labels(rows)


def _json(moments: pl.Series) -> pl.Series:
    text = '"' + moments + '"' if moments.dtype == pl.String else moments.cast(pl.String)
    return text.fill_null("null")
