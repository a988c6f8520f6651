"""How often NiaARMTS, and pyfim on three bins, find the rule of `datasets.planted_lag`.

    python benchmarks/peers_planted.py [--seeds 3] [PEER ...]

Found means: one of the top five rules is about a high `y`, its lag is within a step of the
planted one, and its WHEN rows overlap the planted rule's by 0.8 (intersection over union, in the
part of the simulated log where that rule holds).

Neither peer knows lags, so each gets help that `whenthen mine` does not. NiaARMTS is handed a log
in which `y` is already moved by the true lag. pyfim mines a joined table for each lag from 1 to
50, is told that WHEN has at most two conditions, and is credited with the best of three orders.
"""

import argparse

import numpy as np
import polars as pl
from measuring import print_table
from peer_calls import holds, niaarmts_rules, pyfim_rules

from whenthen.datasets import planted_lag

TOP, OVERLAP = 5, 0.8
CASES = {"throughout": 1.0, "in the last fifth": 0.2}


def niaarmts(log, planted, seed, evaluations):
    """Its one ranking, as rules with their lags."""
    moved = log.with_columns(pl.col("y").shift(-planted.lag)).drop_nulls()
    rules = niaarmts_rules(moved, evaluations=evaluations, seed=seed).found
    return [[(rule, planted.lag) for rule in rules]]


def pyfim(log, *_):
    """Its rules in order of confidence, of lift, and of hits beyond chance."""
    demands = {"least": len(log) // 100, "confidence": 0.35, "max_when": 2, "target": "y"}
    rules = pyfim_rules(log, lags=range(1, 51), budget=1e-9, **demands).found
    orders = [
        lambda rule: rule.confidence,
        lambda rule: rule.lift,
        lambda rule: rule.counts.both - rule.counts.when * rule.base_rate,
    ]
    return [[(r, r.lag) for r in sorted(rules, key=order, reverse=True)] for order in orders]


def overlap(log, planted, rule, lag):
    """How far a rule's WHEN rows are the planted ones; 0 if its THEN or its lag is another."""
    high = any(c.column == "y" and c.closed_bounds[0] > 0 for c in rule.then)
    if not high or abs(lag - planted.lag) > 1:
        return 0.0
    part = log.filter(pl.col("time") >= (planted.since or log["time"][0]))
    ours, theirs = holds(part, planted.when), holds(part, rule.when)
    return (ours & theirs).sum() / (ours | theirs).sum()


def trial(peer, last, seed, given):
    """The best overlap among a peer's top five, and among all its rules."""
    log, (planted,) = planted_lag(given.rows, last=last, seed=seed)
    rankings = peer(log, planted, seed, given.evaluations)
    leaders = [entry for ranking in rankings for entry in ranking[:TOP]]
    return [
        max((overlap(log, planted, *entry) for entry in entries), default=0.0)
        for entries in (leaders, rankings[0])
    ]


def main():
    peers = {"niaarmts": niaarmts, "pyfim": pyfim}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peers", nargs="*", metavar="PEER", help=", ".join(peers))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--evaluations", type=int, default=10_000, help="for NiaARMTS")
    given = parser.parse_args()
    if set(given.peers) - set(peers):
        parser.error(f"choose from {', '.join(peers)}")

    def line(name, case):
        seeds = range(given.seeds)
        top, anywhere = np.transpose([trial(peers[name], CASES[case], s, given) for s in seeds])
        found = [f"{(best >= OVERLAP).sum()} of {given.seeds}" for best in (top, anywhere)]
        return [name, case, *found, f"{np.median(top):.2f}"]

    print_table(
        ["Peer", "Planted (simulated)", "In its top five", "Anywhere", "Median overlap, top five"],
        (line(name, case) for name in given.peers or peers for case in CASES),
    )


if __name__ == "__main__":
    main()
