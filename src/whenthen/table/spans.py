"""Lengths of time that read well."""

from whenthen.rules.durations import DAY
from whenthen.table.axis import TimeAxis

_COUNTS = sorted({n * 10**power for power in range(5) for n in (1, 2, 3, 5)})
_SECONDS = [
    *(n * unit for unit in (1, 60) for n in (1, 2, 3, 5, 10, 15, 20, 30)),
    *(n * 3600 for n in (1, 2, 3, 4, 6, 8, 12)),
    *(n * DAY for n in (1, 2, 3, 7, 14, 28, 91, 364)),
]
_FINE_COUNTS = sorted({n * 10**power for power in range(4) for n in (1, 2, 3, 4, 5, 6, 8, 12, 15)})
_FINE_SECONDS = [
    *_SECONDS,
    *(n * unit for unit in (1, 60) for n in (4, 6, 8, 12, 40, 45, 90)),
    *(n * 3600 for n in (5, 10, 18, 36)),
    *(n * DAY for n in (4, 5, 10, 21, 42, 60, 182)),
]


def round_spans(axis: TimeAxis, *, fine: bool = False) -> list[int]:
    """Numbers of steps, ascending: those of round times, and round counts where none is near.

    `fine` ones lie about twice as close.

    >>> import numpy as np
    >>> round_spans(TimeAxis.of_times("time", np.arange(9) * 300_000_000))[:8]
    [1, 2, 3, 4, 6, 12, 24, 36]
    """
    step = axis.step_seconds
    counts, seconds = (_FINE_COUNTS, _FINE_SECONDS) if fine else (_COUNTS, _SECONDS)
    if step is None or axis.kind != "clock":
        return counts
    whole = {
        round(s / step) for s in seconds if s >= step and abs(s / step - round(s / step)) < 1e-6
    }
    fillers = (n for n in counts if not any(n / 1.5 <= steps <= n * 1.5 for steps in whole))
    return sorted({1, *whole, *fillers})
