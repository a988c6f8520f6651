"""How often `mine` confirms a rule where there is none, and finds one that is planted.

python benchmarks/verdicts.py [unrelated] [planted] [--runs N] [--first-seed N]
"""

import argparse

import numpy as np
from measuring import print_table
from peers_planted import CASES, OVERLAP, TOP, overlap

import whenthen
from whenthen import datasets


def confirms_any(data, **options):
    return any(rule.verdict == "confirmed" for rule in whenthen.mine(data, **options))


def finds(seed, last, **options):
    """By the peers' criteria, and confirmed too. Only conditions on plain levels can match."""
    data, (planted,) = datasets.planted_lag(last=last, seed=seed)
    return any(
        rule.verdict == "confirmed"
        and not any(condition.signal for condition in rule.when + rule.then)
        and overlap(data, planted, rule, rule.lag) >= OVERLAP
        for rule in whenthen.mine(data, **options)[:TOP]
    )


def share(outcomes):
    return f"{sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["unrelated", "planted"])
    parser.add_argument("--runs", type=int, help="By default 200 unrelated and 50 planted.")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()

    def seeds(default):
        return range(given.first_seed, given.first_seed + (given.runs or default))

    if "unrelated" in given.parts:
        rows = (
            [kind, share([confirms_any(datasets.unrelated(kind, seed=s).data) for s in seeds(200)])]
            for kind in datasets.UNRELATED_KINDS
        )
        print_table(["kind", "runs that confirm a rule"], rows, "Unrelated series, 3,000 x 4")
    if "planted" in given.parts:
        rows = (
            [name, *(share([finds(s, last, target=t) for s in seeds(50)]) for t in [(), "y"])]
            for name, last in CASES.items()
        )
        print_table(["the rule holds", "no target", "--target y"], rows, "Planted, 20,000 x 20")


if __name__ == "__main__":
    main()
