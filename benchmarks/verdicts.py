"""How often `mine` confirms a rule where there is none, and finds one that is planted.

    python benchmarks/verdicts.py [unrelated] [planted] [fleets] [--runs N] [--kind KIND]

Beside it stands tigramite's PCMCI+, which finds links between columns and gives no rule.
"""

from functools import cache, partial

import numpy as np
import polars as pl
from measuring import SHARED, print_table
from peers_planted import CASES, OVERLAP, TOP, overlap
from trials import PEER_LAGS, Search, Trials, columns_of, confirmed, pcmci, share

import whenthen
from whenthen import datasets

RISK = 0.05
STRETCHES, WEATHER = "greenhouse stretches (real)", "fleet with shared weather"
GREENHOUSE = SHARED / "greenhouse_climate.csv"
DAY_ROWS, STRETCH_DAYS, APART_DAYS = 288, 14, 21
LEAST_CONFIDENCE = 0.75
FLEETS = {
    "two failures a year": datasets.failing_fleet,
    "faint in each unit": datasets.faint_fleet,
    "event log": datasets.event_fleet,
}


@cache
def greenhouse():
    return whenthen.read(GREENHOUSE).frame


def stretches(seed):
    """Three of a real greenhouse's columns from stretches weeks apart, laid on one clock."""
    random, log = np.random.default_rng(seed), greenhouse()
    slack = len(log) // DAY_ROWS - STRETCH_DAYS - 2 * APART_DAYS
    days = np.sort(random.integers(slack, size=3)) + APART_DAYS * np.arange(3)
    names, rows = random.choice(log.columns, 3, replace=False), STRETCH_DAYS * DAY_ROWS
    parts = [log[name].slice(day * DAY_ROWS, rows) for name, day in zip(names, days, strict=True)]
    return pl.DataFrame([datasets.series.clock("2026-01-01", rows, 300), *parts])


def null_log(kind, seed):
    if kind == STRETCHES:
        return stretches(seed)
    if kind == WEATHER:
        return datasets.weather_fleet(seed=seed).data
    return datasets.unrelated(kind, seed=seed).data


def mined(log, **options):
    return whenthen.mine(log, by="unit" if "unit" in log else None, threads=1, **options)


def confirms_any(kind, seed):
    return bool(confirmed(mined(null_log(kind, seed))))


def peer_confirms(kind, seeds):
    """Whether PCMCI+ gives a lagged link that passes at 5% over all those that it tried."""
    logs = [null_log(kind, seed) for seed in seeds]
    logs = [whenthen.read(log).frame if "tag" in log else log for log in logs]
    widths = [len({*log.columns} - {"time", "unit"}) for log in logs]
    return [
        min(found.links.values(), default=1) < RISK / (width * (width - 1) * PEER_LAGS)
        for found, width in zip(pcmci([*map(Search, logs)]), widths, strict=True)
    ]


def unrelated(trials):
    kinds = trials.kinds([*datasets.UNRELATED_KINDS, WEATHER, *[STRETCHES] * GREENHOUSE.exists()])

    def rows():
        ours, theirs = [], []
        for kind in kinds:
            peer = trials.map(peer_confirms, [kind], [trials.peer_seeds(10)])
            ours.append([*trials.map(partial(confirms_any, kind), trials.seeds(200))])
            theirs.append(next(peer))
            yield kind, share(ours[-1]), share(theirs[-1])
        yield "all", *(share(run for kind in runs for run in kind) for runs in (ours, theirs))

    print_table(["unrelated series", "`mine`", "PCMCI+"], rows(), "Runs that confirm a rule")


def is_like(rule, planted):
    """Whether a rule is confirmed, and reads the planted columns for the planted outcome."""
    (aim,) = planted.then
    same_way = any(
        c.column == aim.column
        and c.has == aim.has
        and (c.eq == aim.eq if c.eq is not None else c.has or np.isfinite(c.closed_bounds[0]))
        for c in rule.then
    )
    reads = columns_of(planted.when) <= columns_of(rule.when)
    return rule.verdict == "confirmed" and reads and same_way


def finds_kind(kind, seed):
    """In the top three, at a confidence of 0.75, and right on half as many rows as the planted."""
    log, planted = datasets.planted_kind(kind, seed=seed)
    (truth,) = whenthen.check(planted, log, threads=1)
    return any(
        is_like(rule, truth)
        and rule.confidence >= LEAST_CONFIDENCE
        and 2 * rule.counts.both >= truth.counts.both
        for rule in mined(log)[:3]
    )


def peer_finds_kind(kind, seeds):
    """Whether PCMCI+, told the target and 3 hours of lags, links every planted column to it."""
    cases = [datasets.planted_kind(kind, seed=seed) for seed in seeds]
    return [
        columns_of(planted[0].when) <= {link.cause for link in found.links}
        for (_, planted), found in zip(
            cases, pcmci([Search(log, 36, "y") for log, _ in cases]), strict=True
        )
    ]


def finds_levels(case, seed):
    """By the criteria of peers_planted.py, and confirmed too. Only plain levels can match."""
    log, (planted,) = datasets.planted_lag(last=CASES[case], seed=seed)
    return any(
        not any(c.signal or c.timing for c in rule.when + rule.then)
        and overlap(log, planted, rule, rule.lag) >= OVERLAP
        for rule in confirmed(mined(log)[:TOP])
    )


def planted(trials):
    def rows():
        for kind in trials.kinds(datasets.PLANTED_KINDS):
            peer = trials.map(peer_finds_kind, [kind], [trials.peer_seeds(2)])
            ours = share(trials.map(partial(finds_kind, kind), trials.seeds(20)))
            yield kind, ours, share(next(peer))
        for case in trials.kinds(CASES):
            ours = share(trials.map(partial(finds_levels, case), trials.seeds(10)))
            yield f"two levels, {case}", ours, "-"

    header = ["planted", "`mine` lists the rule", "PCMCI+ names its columns"]
    print_table(header, rows(), "Planted rules (simulated)")


def finds_in_fleet(kind, seed):
    """Whether the first rule about the planted outcome's column is the planted one."""
    log, (truth,) = FLEETS[kind](seed=seed)
    (cause,) = truth.when
    rules = [r for r in confirmed(mined(log)) if r.lag and r.then[0].column == truth.then[0].column]
    return any(
        is_like(rule, truth)
        and any((c.column, c.eq, c.has) == (cause.column, cause.eq, cause.has) for c in rule.when)
        for rule in rules[:1]
    )


def fleets(trials):
    rows = (
        [kind, share(trials.map(partial(finds_in_fleet, kind), trials.seeds(10)))]
        for kind in trials.kinds(FLEETS)
    )
    print_table(["fleet", "`mine` lists the rule first"], rows, "Fleets (simulated)")


PARTS = {part.__name__: part for part in (unrelated, planted, fleets)}

if __name__ == "__main__":
    chosen = Trials(__doc__, PARTS)
    for name in chosen.given.parts or PARTS:
        PARTS[name](chosen)
