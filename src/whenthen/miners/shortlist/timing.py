"""When a rule holds: its period in the log, and its range of delays."""

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.judge.chance import NORMAL_95
from whenthen.judge.constants import EARNS, LEAST_EPISODES, PLAINER, SPANS
from whenthen.miners.shortlist.drafts import Draft
from whenthen.miners.shortlist.links import Window
from whenthen.miners.shortlist.stages import Stage
from whenthen.rules.timings import WithinLast


def with_period(draft: Draft) -> Draft:
    """The draft in the period where it holds, if that earns its place, or else throughout."""
    stage, search = draft.stage, draft.stage.search
    if not draft.score:
        return draft

    def during(window: Window | None) -> Draft:
        if window == stage.window:
            return draft
        there = Stage(search, stage.target, stage.then, stage.horizon, window)
        return draft._replace(stage=there).with_best_then()

    whole = during(None)
    whole = whole if whole.score else draft._replace(stage=whole.stage, score=0.0)
    inflation = draft.inflation()
    window = _likeliest_period(draft, whole.stage, inflation)
    if window is None:
        return whole if whole.score else draft
    part = during(window)
    needed = EARNS * whole.score + search.luck * inflation / (2 if stage.window else 1)
    # Where THEN never came outside the period, those rows take nothing from the score.
    diluted = part.score * PLAINER >= whole.score > 0 and part.gain >= 2 * whole.gain
    return part.tuned() if part.score >= needed or diluted else whole


def _likeliest_period(draft: Draft, stage: Stage, inflation: float) -> Window | None:
    """The run of firings in which the rule is likeliest against the baseline alone.

    This is the epidemic change point, by cumulative sums (Page 1954; Levin and Kline 1985).
    """
    fires, hits = stage.holds(draft.when), stage.holds([draft.then])
    instants = stage.search.timeline.instant[stage.slots[fires] - draft.lag]
    order = np.argsort(instants, kind="stable")
    if len(order) < 4 * LEAST_EPISODES:
        return None
    chances = stage.chances(hits)[fires][order].astype(np.float64).clip(1e-3, 1 - 1e-3)
    instants, hits = instants[order], hits[fires][order]
    first, last = np.searchsorted(instants, draft.stage.window or (0, instants[-1] + 1))
    for _ in range(3):
        if last <= first:
            return None
        usual = _odds(chances[first:last].mean(), np.inf)
        odds = _odds(hits[first:last].mean(), last - first) / usual
        sums = np.append(0, np.cumsum(hits * np.log(odds) - np.log1p(chances * (odds - 1))))
        # Where THEN is not even expected, a miss costs nothing. So each firing pays a small toll.
        sums -= np.arange(len(sums)) * (sums[last] - sums[first]) / (last - first) / 4
        last = int((sums - np.minimum.accumulate(sums)).argmax())
        first = int(sums[: last + 1].argmin())
    # An end that gains no more than chance gives is left open.
    slack = max(LEAST_EPISODES * inflation, (sums[last] - sums[first]) / 30)
    start = 0 if sums[first] > -slack else (instants[first - 1] + instants[first] + 1) // 2
    end = int(stage.search.timeline.instant.max()) + 1
    if sums[last] - sums[-1] > slack:
        return int(start), int(instants[last - 1] + instants[last]) // 2 + 1
    return (int(start), end) if start else None


def _odds(share: float, rows: float) -> float:
    share = share + (0.5 - share) / (rows + 1)
    return share / (1 - share)


def with_range(draft: Draft) -> Draft | None:
    """A brief event within the last while, as the event and a range of delays, if it can be.

    That says more where THEN is rare, and seldom comes at any one lag.
    """
    stage, part = draft.stage, draft.when[0]
    if not draft.score or len(draft.when) > 1 or draft.then.scale.kind == "change":
        return None
    if not isinstance(part.condition.timing, WithinLast):
        return None
    plain, span = part._replace(scale=part.scale.plain or part.scale), part.scale.span
    held = (plain.scale.codes > plain.low) & (plain.scale.codes <= plain.high)
    brief = held.sum() <= max(1, span / 4) * np.sum(held[1:] > held[:-1]) + 1
    hits = stage.holds([draft.then])
    if not brief or hits.mean() * span > 1 or hits[stage.holds(draft.when)].mean() >= 0.5:
        return None
    lags = np.arange(stage.lags[0], min(stage.lags[-1], 2 * part.lag + 3 * span) + 1)
    lags = lags[lags >= part.lag - max(3 * span, SPANS[-1])]
    nearer, farther = _likeliest_delays(stage, np.flatnonzero(held), hits, lags)
    if nearer >= farther:
        return None
    earliest = nearer - max(0, draft.then.scale.span - 1)
    return draft._replace(when=(plain._replace(lag=farther),), earliest=earliest)


def _likeliest_delays(
    stage: Stage, events: Integers, hits: Flags, lags: Integers
) -> tuple[int, int]:
    """The run of lags in which THEN most exceeds its usual rate (Kulldorff's scan, 1997).

    A few events show too narrow a run, so it is widened to take in all that are nearly as likely.
    """
    marks = np.zeros(len(stage.search.timeline) + lags[-1], dtype=np.int8)
    marks[stage.slots] = 1 + hits
    counts = np.array([np.bincount(marks[events + lag], minlength=3) for lag in lags])
    seen, usual = _run_sums(counts[:, 2]), _run_sums(counts[:, 1:].sum(axis=1) * hits.mean())
    with np.errstate(all="ignore"):
        nats = np.where((seen > usual) & (usual > 0), seen * np.log(seen / usual) - seen + usual, 0)
    if not nats.any():
        return 0, 0
    firsts, lasts = np.nonzero(nats >= nats.max() - NORMAL_95**2 / 2)
    nearer, farther = (lags[each] for each in (np.unique(firsts), np.unique(lasts)[::-1]))
    spans = stage.search.scales.spans
    return _outermost(nearer, spans), _outermost(farther, spans)


def _outermost(ends: Integers, spans: list[int]) -> int:
    """The first of some ends; or a round one, if it is among the outer half."""
    return int(next((end for end in ends[: len(ends) // 2 + 1] if end in spans), ends[0]))


def _run_sums(values: Floats | Integers) -> Floats:
    """(first, last): the sum over each run of places; not above 0 where there is no such run."""
    sums = np.append(0, np.cumsum(values))
    return np.asarray(sums[None, 1:] - sums[:-1, None])
