"""How often `segments` finds a rule planted in 15% of a simulated 20,000-row, 5-column log.

    python benchmarks/segments.py [--seeds 50] [CASE ...]

Found means: among the top three is a rule on exactly the planted columns, whose period overlaps
the planted one by 0.8 or more (intersection over union). At lag 0 a rule and its converse
describe the same rows, so the share with each column on its planted side is given apart.

The miner lifts its best local rule to third place, which favours that criterion. So each log is
also mined without the lift.
"""

import argparse
from unittest import mock

import numpy as np
import polars as pl
from measuring import print_table

import whenthen
from whenthen.datasets import Simulation, planted_segment
from whenthen.datasets.series import clock, wander
from whenthen.miners.segments import miner

ROWS, SHARE, COLUMNS = 20_000, 0.15, 5
BACKGROUNDS = {
    "uniform noise": lambda random: random.random(ROWS),
    "slow drift": lambda random: wander(random, ROWS, 0.99),
    "daily cycles": lambda random: (
        np.sin(2 * np.pi * (np.arange(ROWS) / 288 + random.random()))
        + 0.7 * wander(random, ROWS, 0.8)
    ),
}
CASES = ["built in", *BACKGROUNDS, "two conditions", "categorical"]


def simulate(case, seed):
    """A log of one case, with its planted rule."""
    if case == "built in":
        return planted_segment(ROWS, COLUMNS, share=SHARE, seed=seed)
    random = np.random.default_rng([seed, CASES.index(case)])
    background = BACKGROUNDS.get(case, BACKGROUNDS["uniform noise"])
    log = {f"x{at}": background(random).round(3) for at in range(COLUMNS)}
    effect, *causes = random.permutation(list(log))[: 3 if case == "two conditions" else 2]
    first, length = random.integers(int(ROWS * (1 - SHARE))), int(ROWS * SHARE)
    during = slice(first, first + length)

    def band(name, width, among):
        start = random.uniform(0, 1 - width)
        low, high = np.quantile(log[name][among], [start, start + width]).round(3)
        return low, high, f"{name} in [{low}, {high}]"

    fires, when = np.zeros(ROWS, dtype=bool), []
    fires[during] = random.random(length) < 0.9
    for name in causes:
        if case == "categorical":
            log[name] = random.choice(["idle", "fill", "heat", "drain"], ROWS)
            fires &= log[name] == "heat"
            when.append(f"{name} = heat")
        else:
            low, high, text = band(name, 0.3 if len(causes) == 1 else 0.45, during)
            fires &= (log[name] >= low) & (log[name] <= high)
            when.append(text)
    low, high, then = band(effect, 0.2, slice(None))
    log[effect][fires] = random.uniform(low, high, fires.sum()).round(3)
    times = clock("2026-01-01", ROWS, 300)
    start, end = (times[during][at].isoformat() for at in (0, -1))
    rule = f"{' and '.join(when)} => {then} during {start} to {end}"
    return Simulation(pl.DataFrame({"time": times, **log}), whenthen.RuleSet.of(rule))


def overlap(one, other):
    """Intersection over union of two periods."""
    shared = min(one[1], other[1]) - max(one[0], other[0])
    return max(0, shared / (max(one[1], other[1]) - min(one[0], other[0])))


def recovered(rules, planted):
    """Whether the top three hold the planted rule: either way round, and as planted."""

    def columns(*sides):
        return {condition.column for side in sides for condition in side}

    hits = [
        rule
        for rule in rules[:3]
        if columns(rule.when, rule.then) == columns(planted.when, planted.then)
        and overlap(rule.period, planted.period) >= 0.8
    ]
    return bool(hits), any(columns(rule.then) == columns(planted.then) for rule in hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    rows = []
    for case in given.cases or CASES:
        outcomes = []
        for seed in range(given.first_seed, given.first_seed + given.seeds):
            data, (planted,) = simulate(case, seed)
            found = recovered(whenthen.mine_segments(data, seed=seed), planted)
            with mock.patch.object(miner, "with_a_local_rule", lambda space, kept, chosen: chosen):
                unlifted = recovered(whenthen.mine_segments(data, seed=seed), planted)[0]
            outcomes.append((*found, unlifted))
        rows.append([case, *(sum(hits) for hits in zip(*outcomes, strict=True))])
    header = ["Simulated case", f"Found, of {given.seeds}", "With its sides as planted"]
    print_table([*header, "Found by fitness alone"], rows)


if __name__ == "__main__":
    main()
