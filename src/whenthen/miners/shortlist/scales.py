"""What conditions can be made of: levels, signals and timings, as small ordered codes."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from whenthen.arrays import Floats
from whenthen.judge.baseline import Baselines
from whenthen.judge.constants import CUTS, EARNS
from whenthen.miners.shortlist import kernels
from whenthen.miners.shortlist.kernels import Codes
from whenthen.miners.shortlist.sources import Source, difference
from whenthen.rules import signals, timings
from whenthen.rules.condition import CLOCK_COLUMN, Condition, Variable
from whenthen.rules.durations import DAY, Duration
from whenthen.table import bins
from whenthen.table.axis import TimeAxis

CLOCK = -1  # In place of a source's number.
_ROUND = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 45)
_ROUND_SECONDS = sorted(
    {n * unit for unit in (1, 60) for n in (*_ROUND, 40, 90)}
    | {n * 3600 for n in (*_ROUND[:9], 18, 36)}
    | {n * DAY for n in (1, 2, 3, 4, 5, 7, 10, 14, 21, 28, 42, 60, 91, 182, 364)}
)


class Scale(NamedTuple):
    """A series in codes, where 0 is missing. A condition takes the codes above low, up to high."""

    source: int
    kind: str
    span: int
    codes: Codes
    appeal: Floats  # For each bound: less the more digits it has, and 0 if it cannot be said.
    condition: Callable[[int, int], Condition]
    rounded: bool = False
    still: int = 0  # Of a change, the code of none: a rule speaks of a rise or of a fall.

    @property
    def levels(self) -> int:
        """How many codes there are."""
        return len(self.appeal) - 1

    @property
    def steps(self) -> int:
        """How far back it reads."""
        return 0 if self.kind == "minus" else self.span

    @property
    def bands(self) -> bool:
        """Whether a range may have two bounds."""
        return self.kind == "level" and self.levels > 2


class Part(NamedTuple):
    """One condition of a draft, read `lag` steps before the outcome."""

    scale: Scale
    low: int
    high: int
    lag: int = 0

    @property
    def plainness(self) -> float:
        """How much a reader welcomes it: a signal, a timing or a band less than a plain limit."""
        scale = self.scale
        band = self.low > 0 and self.high < scale.levels
        return EARNS ** -((scale.kind != "level") + band)

    @property
    def opposite(self) -> "Part | None":
        """The other side of a limit, if that can be said."""
        scale, low, high, _ = self
        if not scale.appeal[0] or (low > 0 and high < scale.levels):
            return None
        return self._replace(low=0 if low else high, high=low or scale.levels)

    @property
    def condition(self) -> Condition:
        """It as a condition, without its delay."""
        return self.scale.condition(self.low, self.high)


class Scales:
    """The scales of a timeline's sources, each made on first use."""

    def __init__(self, baselines: Baselines, sources: list[Source], longest_lag: int) -> None:
        self.baselines, self.sources, self.timeline = baselines, sources, baselines.timeline
        rows = max(map(len, self.timeline.units))
        most = max(longest_lag, min(rows // 20, 1000), 2)
        self.spans = [span for span in round_spans(self.timeline.axis) if span <= most]
        self.get = cache(self._scale)

    def near(self, steps: float) -> int:
        """The round span nearest to so many steps."""
        return min(self.spans, key=lambda span: abs(math.log(span / steps)))

    def is_number(self, source: int) -> bool:
        """Whether a source is a quantity."""
        return source != CLOCK and isinstance(self.sources[source].subject, Variable)

    def is_derived(self, source: int) -> bool:
        """Whether a source is a signal already, so that a further one would be hard to read."""
        return self.sources[source].variable.signal is not None

    def _scale(
        self, source: int, kind: str = "level", span: int = 0, rounded: bool = False
    ) -> Scale:
        """For the kind "minus", `span` is the other source. Round bounds take longer to find."""
        if source == CLOCK:
            hour = Variable(CLOCK_COLUMN, signals.HourOfDay())
            return self._of_number((source, kind, span), hour, rounded)
        subject, absent = self.sources[source]
        if kind in ("least", "greatest"):
            level = self.get(source, "level", 0, rounded) if rounded else self.get(source)
            return self._lasting(level, kind, span)
        if isinstance(subject, Variable):
            return self._of_number((source, kind, span), self._derived(source, kind, span), rounded)
        if kind == "level":
            return of_truth(source, kind, span, self.baselines.values(subject), subject, absent)
        state = absent if absent and kind.endswith("off") else subject
        lasting = timings.StartsWithin(self._duration(span)) if span else timings.Starts()
        binary = absent is not None and (repr(absent.eq), repr(subject.eq)) == ("0", "1")
        name = ("off" if state is absent else "on") if binary else None
        begun = replace(state, timing=lasting, state=state.state or name)
        return of_truth(source, kind, span, self.baselines.values(begun), begun)

    def _derived(self, source: int, kind: str, span: int) -> Variable:
        variable, axis = self.sources[source].variable, self.timeline.axis
        if kind == "level":
            return variable
        if kind == "minus":
            return difference(self.baselines, self.sources[source], self.sources[span])
        values, over, inner = self.baselines.values(variable), self._duration(span), variable.signal
        signal: signals.Signal
        if kind == "change":
            priced = axis.kind in ("trading", "months") and np.nanmin(values) > 0
            signal = (signals.PercentChange if priced else signals.Change)(over, of=inner)
        elif kind == "median":
            signal = signals.MinusMedian(over, of=inner)
        elif kind == "spread":
            signal = signals.Window("spread", over, of=inner)
        else:  # Amounts that are often nothing, such as rain, are summed.
            summed = np.nanmin(values) == 0 and np.mean(values == 0) > 0.25
            signal = signals.Window("total" if summed else "mean", over, of=inner)
        return Variable(variable.column, signal)

    def _of_number(self, key: tuple[int, str, int], variable: Variable, rounded: bool) -> Scale:
        values = self.timeline.lay(self.timeline.table.series(variable).to_numpy())
        shares = _shares(len(values) - np.count_nonzero(np.isnan(values)))
        cuts = (bins.readable_cuts if rounded else _quantile_cuts)(values, shares)
        cuts = cuts[np.linspace(0, len(cuts) - 1, min(len(cuts), kernels.MOST_CUTS)).astype(int)]
        codes, padded = np.empty(len(values), np.uint8), np.full(kernels.MOST_CUTS + 1, np.inf)
        padded[: len(cuts)] = cuts
        kernels.code(np.array(values), padded, codes)
        appeal, bounds = np.ones(len(cuts) + 2), [-np.inf, *cuts.tolist(), np.inf]
        if rounded:
            appeal[1:-1] -= [_digits(cut) / 100 for cut in bounds[1:-1]]

        def condition(low: int, high: int) -> Condition:
            return bins.between(variable, bounds[low], bounds[high])

        still = 1 + int(cuts.searchsorted(0, side="right")) if key[1] in ("change", "median") else 0
        return Scale(*key, codes, appeal, condition, rounded, still)

    def _lasting(self, level: Scale, kind: str, span: int) -> Scale:
        """A bound on a window's least or greatest says "for" or "within the last"."""
        codes, covered = level.codes.copy(), 1
        extreme = np.minimum if kind == "least" else np.maximum
        while step := min(covered, span - covered, len(codes) - 1):
            codes[step:], covered = extreme(codes[step:], codes[:-step]), covered + step

        def condition(low: int, high: int) -> Condition:
            timing = timings.For if (kind == "least") == (low > 0) else timings.WithinLast
            return replace(level.condition(low, high), timing=timing(self._duration(span)))

        return level._replace(kind=kind, span=span, codes=codes, condition=condition)

    def _duration(self, steps: int) -> Duration:
        return duration(steps, self.timeline.axis)


def of_truth(
    source: int, kind: str, span: int, truth: Floats, on: Condition, off: Condition | None = None
) -> Scale:
    """The scale of a condition, and of its opposite if that can be said."""
    codes = ((truth == 0) + 2 * (truth == 1)).astype(np.uint8)
    appeal = np.array([float(off is not None), 1, 1])
    return Scale(source, kind, span, codes, appeal, partial(_state, on, off or on))


def _state(on: Condition, off: Condition, low: int, high: int) -> Condition:
    return on if low else off


def onset(
    condition: Condition, nearer: int, farther: int, axis: TimeAxis
) -> tuple[Condition, int | None]:
    """THEN for a condition that starts so many steps ahead, and the rule's `earliest`."""
    if nearer <= 1:
        return replace(condition, timing=timings.StartsWithin(duration(farther, axis))), None
    return replace(condition, timing=timings.Starts()), nearer


def duration(steps: int, axis: TimeAxis) -> Duration:
    """So many steps, as a rule says it."""
    return Duration.of_steps(steps, axis.step_seconds)


def round_spans(axis: TimeAxis) -> list[int]:
    """The numbers of steps that read well, ascending."""
    plain, step = sorted({n * 10**power for power in range(4) for n in _ROUND}), axis.step_seconds
    if step is None or axis.kind != "clock":
        return plain
    whole = {round(s / step) for s in _ROUND_SECONDS if abs(s / step - round(s / step)) < 1e-6} - {
        0
    }
    # Where the step divides no round time, round numbers of steps fill in.
    return sorted(
        {1, *whole, *(n for n in plain if not any(n <= 1.5 * w <= 2.25 * n for w in whole))}
    )


def _digits(number: float) -> int:
    return len(f"{abs(number):.9e}"[:11].strip("0.").replace(".", ""))


def _quantile_cuts(values: Floats, shares: Floats) -> Floats:
    """A cut at each quantile, and on either side of a much repeated value."""
    ordered = np.sort(values)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    found = ordered[(shares * len(ordered)).astype(np.int64)] if len(ordered) else ordered
    first, end = ordered.searchsorted(found), ordered.searchsorted(found, side="right")
    places = np.unique(np.append(first, end[end - first > len(ordered) / CUTS]))
    return ordered[places[(places > 0) & (places < len(ordered))]]


@cache
def _shares(rows: int) -> Floats:
    """The quantiles to cut at: even ones, and ever finer ones into both tails."""
    count = int(np.clip(rows // 20, 8, CUTS))
    tails = [share for power in range(1, 7) if (share := 2.0**-power / count) * rows >= 10]
    return np.sort(np.r_[tails, np.arange(1, count) / count, 1 - np.array(tails)])
