"""What conditions can be made of: levels, signals and timings, each made on first use."""

import math
from functools import cache, lru_cache

import numpy as np
from msgspec.structs import replace

from whenthen.arrays import Floats
from whenthen.judge.baseline import Baselines
from whenthen.judge.constants import MATTERS, SPANS
from whenthen.miners.shortlist import cutting, kernels
from whenthen.miners.shortlist.parts import CLOCK, Numbers, Part, Scale, of_truth
from whenthen.miners.shortlist.sources import Source, difference
from whenthen.rules import signals, timings
from whenthen.rules.condition import CLOCK_COLUMN, Condition, Variable
from whenthen.rules.durations import DAY, Duration
from whenthen.table import bins
from whenthen.table.axis import TimeAxis
from whenthen.table.spans import round_spans


class Scales:
    """The scales of a timeline's sources, each made on first use."""

    def __init__(self, baselines: Baselines, sources: list[Source], longest_lag: int) -> None:
        self.baselines, self.sources, self.timeline = baselines, sources, baselines.timeline
        rows = max(map(len, self.timeline.units))
        most = max(longest_lag, min(rows // 20, 1000), 2)
        self.spans = [span for span in round_spans(self.timeline.axis, fine=True) if span <= most]
        self.get = cache(self._scale)
        self._values = lru_cache(max(4, 4_000_000 // len(self.timeline)))(self._series)

    def near(self, steps: float) -> int:
        """The round span nearest to so many steps."""
        return min(self.spans, key=lambda span: abs(math.log(span / steps)))

    def is_number(self, source: int) -> bool:
        """Whether a source is a quantity."""
        return source != CLOCK and isinstance(self.sources[source].subject, Variable)

    def switches(self, source: int, span: int) -> list[Scale]:
        """A state's onset, and its end if that can be said: within a span, or now if it is 0."""
        kinds = ["on", "off"][: 1 + bool(self.sources[source].absent)]
        return [self.get(source, kind, span) for kind in kinds]

    def from_usual(self, source: int) -> Scale:
        """A number less its median over about a day, or over many steps."""
        day = DAY / (self.timeline.axis.step_seconds or DAY)
        return self.get(source, "median", self.near(day if day > SPANS[-1] * 2 else SPANS[-1] * 8))

    def differs_by_unit(self, source: int) -> bool:
        """Whether most of a number's variance lies between units, so that no bound suits all."""
        if len(self.timeline.units) == 1 or not self.is_number(source) or self.is_derived(source):
            return False
        codes = self.get(source).codes
        unit, ranks = self.timeline.unit[codes > 0], codes[codes > 0].astype(np.float64)
        means = np.bincount(unit, ranks) / np.maximum(np.bincount(unit), 1)
        return bool(means[unit].var() > ranks.var() / 2)

    def is_derived(self, source: int) -> bool:
        """Whether a source is a signal already, so that a further one would be hard to read."""
        return self.sources[source].variable.signal is not None

    def refined(self, part: Part) -> Scale:
        """A number's scale with round bounds, close together about those of a part."""
        scale = part.scale
        assert scale.numbers is not None
        variable, bounds = scale.numbers
        values = self._values(variable)
        ordered = np.sort(values[~np.isnan(values)])
        cuts = [
            cutting.round_cuts(
                ordered, np.take(bounds, range(at - 2, at + 3), mode="clip").tolist()
            )
            for at in {part.low, part.high} - {0, scale.levels}
        ]
        finer = self._coded(scale[:3], variable, values, np.unique(np.concatenate(cuts)))
        assert finer.numbers is not None
        finer.appeal[1:-1] -= [cutting.digits(cut) / 25 for cut in finer.numbers.bounds[1:-1]]
        return self._lasting(finer, scale.kind, scale.span) if scale.plain else finer

    def _scale(self, source: int, kind: str = "level", span: int = 0) -> Scale:
        """For the kind "minus", `span` is the other source."""
        if source == CLOCK:
            return self._of_number(
                (source, kind, span), Variable(CLOCK_COLUMN, signals.HourOfDay())
            )
        subject, absent = self.sources[source]
        if kind in ("least", "greatest"):
            return self._lasting(self.get(source), kind, span)
        if isinstance(subject, Variable):
            return self._of_number((source, kind, span), self._derived(source, kind, span))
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

    def _series(self, variable: Variable) -> Floats:
        return self.timeline.lay(self.timeline.table.series(variable).to_numpy())

    def _of_number(self, key: tuple[int, str, int], variable: Variable) -> Scale:
        values = self._values(variable)
        return self._coded(key, variable, values, cutting.quantile_cuts(values))

    def _coded(
        self, key: tuple[int, str, int], variable: Variable, values: Floats, cuts: Floats
    ) -> Scale:
        cuts = cuts[np.linspace(0, len(cuts) - 1, min(len(cuts), kernels.MOST_CUTS)).astype(int)]
        codes, padded = np.empty(len(values), np.uint8), np.full(kernels.MOST_CUTS + 1, np.inf)
        padded[: len(cuts)] = cuts
        kernels.code(np.array(values), padded, codes)
        appeal, bounds = np.ones(len(cuts) + 2), [-np.inf, *cuts.tolist(), np.inf]

        def condition(low: int, high: int) -> Condition:
            return bins.between(variable, bounds[low], bounds[high])

        scale = Scale(*key, codes, appeal, condition, Numbers(variable, bounds))
        if key[1] not in ("change", "median"):
            return scale
        levels = self.baselines.values(self.sources[key[0]].variable)
        levels = levels[:: 1 + len(levels) // 2000]
        percent = isinstance(variable.signal, signals.PercentChange)
        with np.errstate(all="ignore"):
            size = np.nanstd(levels / (np.nanmean(levels) / 100 if percent else 1)) * MATTERS
            matter = np.fmin(1, np.abs(bounds) / size).clip(1e-3)
        return scale._replace(matter=matter, still=1 + int(cuts.searchsorted(0, side="right")))

    def _lasting(self, level: Scale, kind: str, span: int) -> Scale:
        """A bound on a window's least or greatest says "for" or "within the last"."""
        codes, appeal, covered = level.codes.copy(), level.appeal.copy(), 1
        # A column with a gap in most windows never holds "for" one; only its readings count.
        gappy = span * np.mean(codes[self.timeline.filled] == 0) > 0.5
        appeal[-1 if kind == "least" else 0] *= not gappy
        turned = int(gappy and kind == "least")  # Less 1, the missing code wraps to the greatest.
        codes -= turned
        extreme = np.minimum if kind == "least" else np.maximum
        while step := min(covered, span - covered, len(codes) - 1):
            codes[step:], covered = extreme(codes[step:], codes[:-step]), covered + step
        codes += turned

        def condition(low: int, high: int) -> Condition:
            timing = timings.For if (kind == "least") == (low > 0) else timings.WithinLast
            return replace(level.condition(low, high), timing=timing(self._duration(span)))

        return level._replace(
            kind=kind, span=span, codes=codes, appeal=appeal, condition=condition, plain=level
        )

    def _duration(self, steps: int) -> Duration:
        return duration(steps, self.timeline.axis)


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
