"""Whether `mine` tells direct links from the rest, beside tigramite's PCMCI+.

    python benchmarks/links.py [networks] [real] [--runs N] [--kind KIND]
    python benchmarks/links.py speed

`speed` times both on one core, and needs a quiet machine. `real` needs the public data.
"""

from functools import partial

import numpy as np
import polars as pl
from measuring import SHARED, duration, machine, print_table, timed, times
from trials import PEER_LAGS, Search, Trials, columns_of, confirmed, pcmci, tigramite_networks

import whenthen
from whenthen import datasets

TIGRAMITE = {
    "tigramite, linear": {"functions": ["linear"], "noises": ["gaussian"]},
    "tigramite, nonlinear": {"functions": ["nonlinear"], "noises": ["gaussian"]},
    "tigramite, mixed": {"functions": ["linear", "nonlinear"], "noises": ["weibull", "uniform"]},
}
FINANCE = ["finance_40_1", "finance_40_1_3"]
TANKS = {
    "S_PU2": "L_T1",
    "S_V2": "L_T2",
    "S_PU4": "L_T3",
    "S_PU7": "L_T4",
    "S_PU8": "L_T5",
    "S_PU10": "L_T7",
}
LOGS = [
    "greenhouse_climate.csv",
    "beijing_pollution.csv",
    "occupancy_train.txt",
    "sml2010_house.txt",
    "skab_normal.csv",
    "campbell_toa5.txt",
    "data_akbilgic.csv",
]
SIZES = [(7500, 10), (25_000, 10), (7500, 25)]


def pairs_of(rule):
    """Each cause and effect that a rule ties."""
    return {(a, b) for a in columns_of(rule.when) for b in columns_of(rule.then) if a != b}


def direct_pairs(log):
    rules = confirmed(whenthen.mine(log, threads=1))
    return {pair for rule in rules if rule.link == "direct" for pair in pairs_of(rule)}


def peer_pairs(networks):
    return [
        {link[:2] for link in found.links} for found in pcmci([Search(n.data) for n in networks])
    ]


def f1(found, network):
    """Of the pairs of cause and effect, whatever their lag."""
    true = {link[:2] for link in network.links}
    return 2 * len(found & true) / (len(found) + len(true))


def networks(trials):
    def scored(cases):
        peer = trials.map(peer_pairs, [cases[: len(trials.peer_seeds(5))]])
        ours = [*trials.map(direct_pairs, [case.data for case in cases])]
        return [[*map(f1, found, cases)] for found in (ours, next(peer))]

    def mean(scores):
        return f"{np.mean(scores):.2f} ({len(scores)} runs)" if len(scores) else "-"

    def rows():
        every = [], []
        for kind in trials.kinds(datasets.NETWORK_KINDS):
            scores = scored([datasets.network(kind, seed=seed) for seed in trials.seeds(20)])
            for total, own in zip(every, scores, strict=True):
                total += own
            yield kind, *map(mean, scores)
        yield "all of these", *map(mean, every)
        for kind in trials.kinds(TIGRAMITE):
            cases = tigramite_networks(trials.seeds(20), rows=2000, columns=6, **TIGRAMITE[kind])
            yield kind, *map(mean, scored(cases))

    print_table(["network (simulated)", "`mine`", "PCMCI+"], rows(), "F1 of the direct links")


def true_of_ten(name, with_peer):
    """How many of the first ten rules, and of PCMCI+'s ten strongest links, are true links."""
    log = whenthen.read(SHARED / f"{name}.csv")
    links = pl.DataFrame(np.loadtxt(SHARED / f"{name}_links.csv", int, delimiter=","))
    true = {(log.columns[cause], log.columns[effect]) for cause, effect, _ in links.rows()}
    rules = whenthen.mine(log, threads=1)[:10]
    lagged = [rule for rule in rules if rule.lag and pairs_of(rule)]
    every = sum(pairs_of(rule) <= true for rule in lagged)
    leading = sum({(a.column, b.column) for a in r.when for b in r.then} <= true for r in lagged)
    ours = f"{leading} ({every} if subtracted columns count too)"
    # Orienting the links at lag 0, which tie every pair, would take it many minutes.
    peer = pcmci([Search(log.frame, 3, least_lag=1)] * with_peer)
    theirs = [sum(link[:2] in true for link in [*found.links][:10]) for found in peer]
    return f"{name}: true links among the first ten", ours, *(theirs or "-")


def names_tank(pump):
    rules = whenthen.mine(SHARED / "batadal_network.csv", target=pump, threads=1)
    return any(TANKS[pump] in columns_of(rule.when) for rule in rules[:1])


def peer_names_tanks(with_peer):
    log = whenthen.read(SHARED / "batadal_network.csv").frame
    peer = pcmci([Search(log, 2, pump) for pump in TANKS] * with_peer)
    firsts = [[link.cause for link in found.links][:1] for found in peer]
    return sum(first == [tank] for first, tank in zip(firsts, TANKS.values(), strict=False))


def same_time(name):
    rules = whenthen.mine(SHARED / name, threads=1)
    return f"{name}: same-time rules", f"{sum(not rule.lag for rule in rules)} of {len(rules)}", "-"


def real(trials):
    with_peer = bool(trials.peer_seeds(1))

    def rows():
        yield from trials.map(partial(true_of_ten, with_peer=with_peer), FINANCE)
        peer = trials.map(peer_names_tanks, [with_peer])
        ours = sum(trials.map(names_tank, TANKS))
        theirs = next(peer) if with_peer else "-"
        yield "batadal_network: of six pumps, those whose first rule names their tank", ours, theirs
        yield from trials.map(same_time, LOGS)

    print_table(["public data", "`mine`", "PCMCI+"], rows(), "Files with known answers")


def speed(_):
    def rows():
        for length, width in SIZES:
            shape = {"rows": length, "columns": width, **TIGRAMITE["tigramite, linear"]}
            ((log, _),) = tigramite_networks([0], **shape)
            (theirs,) = pcmci([Search(log)])
            ours = [
                timed(partial(whenthen.mine, log, threads=1, lag=lag))[0]
                for lag in (f"0..{PEER_LAGS}", None)
            ]
            both = (f"{duration(seconds)} ({times(theirs.seconds / seconds)})" for seconds in ours)
            yield f"{length:,} x {width}", duration(theirs.seconds), *both

    header = ["log", f"PCMCI+, {PEER_LAGS} lags", "`mine`, the same lags", "`mine`, its own lags"]
    print_table(header, rows(), f"One thread each, on simulated logs; {machine()}")


PARTS = {part.__name__: part for part in (networks, real, speed)}

if __name__ == "__main__":
    chosen = Trials(__doc__, PARTS)
    for name in chosen.given.parts or ["networks", "real"]:
        PARTS[name](chosen)
