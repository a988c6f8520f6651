"""Devices that keep a step but not one clock, so that each writes its own row of every round."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.reading.times.gaps import usual_gap
from whenthen.table.order import Timed
from whenthen.table.usable import counts_rows

_PHASES = 120  # The parts of a step among which the lull between two rounds is sought.
_ALIKE = 0.9  # Steps or lulls in this ratio are of one length but for jitter.


class Rounds(msgspec.Struct, frozen=True):
    """A round is timed by the `leader` column or entity, which reports every `step`. The others
    may come up to `early` before it. Both are in microseconds."""

    leader: str
    step: int
    early: int

    def aligned(self, timed: Timed, beats: Integers) -> Timed:
        """The rows, each at the time of its round. `beats` are the leader's times; where it is
        silent, the rounds go on at its step."""
        if not len(beats):
            return timed
        times = timed.elapsed + self.early
        before = (np.searchsorted(beats, times, side="right") - 1).clip(0)
        due = times - (times - beats[before]) % self.step
        after = beats[(before + 1).clip(max=len(beats) - 1)]
        due = np.where((due != beats[before]) & (2 * np.abs(after - due) < self.step), after, due)
        return replace(timed, wall=timed.wall + due - timed.elapsed, elapsed=due)


def find_rounds(sampled: Mapping[str, Integers]) -> Rounds | None:
    """The rounds of the quickest of some steady channels, if another keeps times of its own."""
    steps = {name: usual_gap(times) for name, times in sampled.items()}
    quickest = [name for name in steps if _ALIKE * steps[name] <= min(steps.values())]
    leader = min(quickest, key=lambda name: sampled[name][0])
    beats, step = sampled[leader], steps[leader]
    apart = []
    for times in sampled.values():
        since = times - beats[(np.searchsorted(beats, times, side="right") - 1).clip(0)]
        since = since[(since >= 0) & (since < step)]
        if 2 * np.count_nonzero(since) > len(since):
            apart.append(np.bincount(since * _PHASES // step, minlength=_PHASES) / len(since))
    if not apart:
        return None
    busy = np.unique([0, *np.flatnonzero(np.max(apart, axis=0) > 0.5 / _PHASES), _PHASES])
    lulls = np.diff(busy)
    last = np.flatnonzero(lulls >= _ALIKE * lulls.max())[-1]
    early = (_PHASES - (busy[last] + 1 + busy[last + 1]) / 2) * step / _PHASES
    return Rounds(leader, step, int(early))


def row_labels(full: Iterable[pl.Series], partial: Iterable[pl.Series]) -> list[str]:
    """The `full` columns that only number a row or name the device that wrote it."""
    blanks = pl.DataFrame([cells.is_null() for cells in partial])
    return [cells.name for cells in full if counts_rows(cells) or _tells_blanks(cells, blanks)]


def _tells_blanks(labels: pl.Series, blanks: pl.DataFrame) -> bool:
    """Whether a row's label tells which of its cells are blank, where a plain guess would not."""
    if labels.dtype.is_nested() or labels.n_unique() > blanks.width:
        return False
    pairs = pl.DataFrame({"label": labels, "blanks": blanks.hash_rows()})
    commonest = pairs.group_by("label", "blanks").len().group_by("label").agg(pl.max("len"))
    guessed = pairs["blanks"].unique_counts().sort()[-1]
    return bool(5 * (len(labels) - commonest["len"].sum()) < len(labels) - guessed)
