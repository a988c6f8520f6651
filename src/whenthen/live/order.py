"""Which arriving rows are in time order, which are late, and which were stamped ahead."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from whenthen.arrays import Flags, Integers
from whenthen.errors import WhenThenError
from whenthen.reading.formats.frames import stack
from whenthen.reading.times.gaps import usual_gap
from whenthen.rules.durations import DAY, SECOND
from whenthen.table.order import Timed

NEVER = -(2**62)
"""A time before any row's, from which a difference still fits in 64 bits."""
LEAP_STEPS, LEAP = 100, 7 * DAY * SECOND
"""A row that is ahead by both is more likely a wrong stamp than an outage, so it must wait."""
WITNESSES = 10
"""So many rows that agree with each other outvote any number of rows before them."""
KEPT_HOLES = 64
"""How many of the latest gaps are remembered as places that rows may go back to."""
UNSURE_ROWS = 3
"""So few first rows show no step that can be trusted: one wrong stamp would set it."""
REPEATS = "repeats a time"

Skip = Callable[[Timed, str], None]


class Rewind(NamedTuple):
    """The rows that were taken after the time `to` had wrong stamps."""

    to: int


class Order(msgspec.Struct):
    """Takes the rows that come later than all before them.

    A row that is not is late, unless it falls in a hole, which is a stretch of time that the
    stream jumped over or that lies before its first row. When the rows in a hole outnumber those
    that were taken since, it was the jump that was wrong, and the stream goes on from them.
    """

    latest: int = NEVER
    taken: int = 0
    holes: list[tuple[int, int, int]] = []  # The times around it, and the rows taken before it.
    waiting: Timed | None = None

    def take(
        self, timed: Timed | None, step: int | None, skip: Skip, *, repeats: bool, last: bool
    ) -> Iterator[Timed | Rewind]:
        """Runs of rows in order. With `repeats` they may share times. `step` is the usual gap."""
        rows, self.waiting = joined(self.waiting, timed), None
        if rows is None:
            return
        falls = 0 if self.taken else np.count_nonzero(np.diff(rows.elapsed) < 0)
        if falls > max(WITNESSES, 0.9 * len(rows.elapsed)):
            raise WhenThenError(
                "The newest row comes first, and a watch goes forward in time. Sort the rows, or "
                "count the rules on them with `check`."
            )
        rows, leap = self._without_leaps(rows, step, skip, last=last)
        while len(rows.elapsed):
            before = np.maximum.accumulate(np.append(self.latest, rows.elapsed[:-1]))
            late = rows.elapsed < before if repeats else rows.elapsed <= before
            holes = self._with_holes(rows.elapsed[~late], step)
            end, hole = self._first_dissent(
                rows.elapsed, late, holes, repeats=repeats, last=last or bool(leap)
            )
            repeated = rows.elapsed[:end] == before[:end]
            for how, among in (("is late", ~repeated), (REPEATS, repeated)):
                if (which := late[:end] & among).any():
                    skip(rows.take(np.flatnonzero(which)), how)
            if len(kept := np.flatnonzero(~late[:end])):
                self.latest, self.taken = int(rows.elapsed[kept[-1]]), self.taken + len(kept)
                self._keep(holes)
                yield rows if len(kept) == len(late) else rows.take(kept)
            rows = rows.take(np.arange(end, len(late)))
            if hole is None:
                break
            self.latest, _, self.taken = holes[hole].tolist()
            self._keep(holes)
            yield Rewind(self.latest)
        self.waiting = leap or (rows if len(rows.elapsed) else None)

    def _without_leaps(
        self, rows: Timed, step: int | None, skip: Skip, *, last: bool
    ) -> tuple[Timed, Timed | None]:
        """The rows but the leaps that the next row contradicts; and a leap that has no next yet."""
        elapsed = rows.elapsed
        gaps = np.diff(elapsed, prepend=elapsed[0] if self.latest == NEVER else self.latest)
        if gaps.max() <= LEAP:
            return rows, None
        far = max(LEAP, LEAP_STEPS * (step or usual_gap(elapsed)))
        leaps = (gaps > far) & (gaps + np.append(0, gaps[:-1]) > far)
        wild: Flags = leaps & np.append(2 * gaps[1:] < -gaps[:-1], False)
        skip(rows.take(np.flatnonzero(wild)), "is far in the future")
        wild[-1] = leaps[-1] and not last
        leap = rows.take(np.array([len(wild) - 1])) if wild[-1] else None
        return rows.take(np.flatnonzero(~wild)), leap

    def _with_holes(self, times: Integers, step: int | None) -> Integers:
        """The holes (n, 3) so far, and those that some more rows in order leave."""
        before = np.append(self.latest, times[:-1])[: len(times)]
        usual = (step or usual_gap(times)) if self.taken + len(times) > UNSURE_ROWS else 0
        at = np.flatnonzero(times - before > 1.5 * usual)
        fresh = np.column_stack([before[at], times[at], self.taken + at])
        return np.vstack([np.array(self.holes, np.int64).reshape(-1, 3), fresh])

    def _keep(self, holes: Integers) -> None:
        """Remember the hole before the first row, and the latest."""
        passed = holes[holes[:, 2] < self.taken]
        self.holes = [*map(tuple, [*passed[:1].tolist(), *passed[1:][-KEPT_HOLES:].tolist()])]

    def _first_dissent(
        self, times: Integers, late: Flags, holes: Integers, *, repeats: bool, last: bool
    ) -> tuple[int, int | None]:
        """Where the first run of rows in a hole begins that outvotes the jump, and that hole.

        If there is none, the hole is None, and the place is that of a run which may yet grow.
        """
        if not late.any():
            return len(times), None
        hole = np.searchsorted(holes[:, 0], times) - 1
        inside = late & (times < holes[hole, 1])
        rising = np.diff(times) >= 0 if repeats else np.diff(times) > 0
        rows = np.arange(len(times))
        goes_on = np.append(False, inside[:-1] & rising)
        start = np.maximum.accumulate(np.where(goes_on, 0, rows))
        opposed = self.taken + np.cumsum(~late) - holes[hole[start], 2]
        wins = inside & (rows - start + 1 >= np.minimum(opposed + 1, WITNESSES))
        if wins.any():
            first = int(start[wins.argmax()])
            return first, int(hole[first])
        return int(start[-1]) if inside[-1] and not last else len(times), None


def joined(first: Timed | None, second: Timed | None) -> Timed | None:
    """Some rows after others; None if there are none."""
    parts = [part for part in (first, second) if part is not None and len(part.wall)]
    if len(parts) < 2:
        return next(iter(parts), None)
    wall, elapsed = (np.concatenate([getattr(p, n) for p in parts]) for n in ("wall", "elapsed"))
    offsets = None if parts[0].offsets is None else (wall - elapsed) // SECOND
    return Timed(stack([part.frame for part in parts]).rechunk(), wall, offsets, elapsed)
