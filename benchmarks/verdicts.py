"""How often `mine` confirms a rule where there is none, and finds one that is planted.

python benchmarks/verdicts.py [unrelated] [planted] [--runs N] [--first-seed N]
"""

import argparse

import numpy as np
from measuring import print_table

import whenthen
from whenthen import datasets


def confirms_any(data, **options):
    return any(rule.verdict == "confirmed" for rule in whenthen.mine(data, **options))


def holds(conditions, data):
    """Where conditions on plain numeric columns hold; nowhere if one is of another kind."""
    rows = np.ones(len(data), dtype=bool)
    for condition in conditions:
        if condition.signal or not condition.is_range:
            return ~rows & rows
        low, high = condition.closed_bounds
        rows &= data[condition.column].is_between(low, high).to_numpy()
    return rows


def matches(rule, planted, data):
    """The planted rule's THEN column, its lag within one step, and 0.8 of its WHEN rows."""
    ours, theirs = holds(rule.when, data), holds(planted.when, data)
    return (
        rule.then[0].column == planted.then[0].column
        and abs(rule.lag - planted.lag) <= 1
        and (ours & theirs).sum() >= 0.8 * (ours | theirs).sum()
    )


def finds(seed, last, **options):
    data, (planted,) = datasets.planted_lag(last=last, seed=seed)
    top = whenthen.mine(data, **options)[:5]
    return any(r.verdict == "confirmed" and matches(r, planted, data) for r in top)


def share(outcomes):
    return f"{sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["unrelated", "planted"])
    parser.add_argument("--runs", type=int, help="By default 200 unrelated and 50 planted.")
    parser.add_argument("--first-seed", type=int, default=1000)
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
            for name, last in [("throughout", 1.0), ("in the last fifth", 0.2)]
        )
        print_table(["the rule holds", "no target", "--target y"], rows, "Planted, 20,000 x 20")


if __name__ == "__main__":
    main()
