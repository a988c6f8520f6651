"""A rule's episodes, and the rows around each that a close-up shows."""

from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Integers

MARGIN, LONGEST = 30, 120
"""A close-up has this many rows on either side of an episode, and at most this many of it."""


class Episodes(NamedTuple):
    """Unbroken stretches of WHEN. `focus` is each one's first miss, or else its first row."""

    start: Integers
    rows: Integers
    held: Integers
    missed: Integers
    focus: Integers

    @classmethod
    def of(cls, fired: Flags, held: Flags, missed: Flags, follows: Flags) -> "Episodes":
        """The runs of firings in which some outcome is known. A gap ends a run.

        >>> held, missed = np.array([[1, 0, 0, 1], [0, 1, 0, 0]], dtype=bool)
        >>> Episodes.of(held | missed, held, missed, np.arange(4) > 0).focus.tolist()
        [1, 3]
        """
        start = np.flatnonzero(fired & ~(np.roll(fired, 1) & follows))
        if not len(start):
            return cls(*[start] * len(cls._fields))
        rows, hits, misses = (
            np.add.reduceat(marked, start, dtype=np.int64) for marked in (fired, held, missed)
        )
        every = np.append(np.flatnonzero(missed), 0)
        first_miss = every[np.searchsorted(every[:-1], start)]
        parts = start, rows, hits, misses, np.where(misses > 0, first_miss, start)
        return cls(*(part[hits + misses > 0] for part in parts))

    def sample(self, most: int) -> "Episodes":
        """At most so many, evenly spread. Half have a miss, if there are enough of each kind."""
        missing, clean = np.flatnonzero(self.missed), np.flatnonzero(self.missed == 0)
        wanted = min(len(missing), max(most // 2, most - len(clean)))
        kept = np.sort(np.append(_spread(missing, wanted), _spread(clean, most - wanted)))
        return Episodes(*(part[kept] for part in self))

    def close_ups(self, length: int) -> tuple[Integers, Integers]:
        """The rows [first, end) to show of each, in a log of some length."""
        first = np.maximum(self.start, self.focus - LONGEST // 2)
        end = np.minimum(self.start + self.rows, first + LONGEST)
        return np.maximum(first - MARGIN, 0), np.minimum(end + MARGIN, length)


def _spread(among: Integers, most: int) -> Integers:
    return among[np.linspace(0, len(among) - 1, min(most, len(among))).round().astype(np.int64)]
