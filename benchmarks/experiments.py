"""The two papers' experiments, rerun.

    python benchmarks/experiments.py [--stocks FILE] [--plant FILE] [stocks] [furnace] [plant]

The stock data is UCI set 247 (data_akbilgic, as CSV or a workbook). The furnace is simulated. So
is the plant log, unless --plant names the authors' september2024.csv.
"""

import argparse
import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
from measuring import SHARED, duration, print_table, timed

import whenthen
from whenthen import RuleSet, WhenThenError, datasets

BAND = 0.01
PAPER = {"paper": True, "min_udp": 0.1}
SUPPORTS = (0.3, 0.4, 0.5, 0.6, 0.7)
TABLE_8 = Path(__file__).resolve().parents[1] / "examples" / "furnace.toml"
LAST_THREE_MONTHS = "2010-11-23"
TABLE_6 = [
    ({"ISE USD BASED": "down", "ISE TL BASED": "flat", "DAX": "flat"}, "75%"),
    ({"ISE USD BASED": "down", "SP": "down", "DAX": "flat"}, "100%"),
    ({"ISE TL BASED": "flat", "ISE USD BASED": "down", "DAX": "flat", "BOVESPA": "down"}, "100%"),
    ({"ISE USD BASED": "down", "SP": "down", "DAX": "flat", "NIKKEI": "down"}, "100%"),
]
STATES = {"down": f"< {-BAND}", "flat": f"in [{-BAND}, {BAND})"}


def shown(value, form=".4f"):
    return "none" if value is None else format(value, form)


def patterns(table, options):
    """How many patterns with both sides there are, and the size of the largest."""
    found = whenthen.mine_lagged(table, patterns=True, max_rules=10**7, **options).frame
    sizes = found["when"].list.len() + found["then"].list.len()
    return f"{len(found):,}", sizes.max() or 0


def against_support(title, table, supports, confidences, **options):
    def line(support):
        with_recent = PAPER | options | {"min_support": support}
        runs = [with_recent, with_recent | {"min_udp": 1}]
        figures = [
            [
                *patterns(table, run),
                *(
                    f"{len(whenthen.mine_lagged(table, min_confidence=confidence, **run)):,}"
                    for confidence in confidences
                ),
            ]
            for run in runs
        ]
        took = timed(lambda: whenthen.mine_lagged(table, **with_recent))[0]
        return [support, *(f"{a} / {b}" for a, b in zip(*figures, strict=True)), duration(took)]

    rules = [f"Rules at confidence {confidence}" for confidence in confidences]
    header = ["Support", "Patterns", "Largest", *rules, "Time, with, at 0.7"]
    print_table(header, map(line, supports), f"{title}, with / without up-to-date patterns")


def against_lag(title, table, **options):
    lags = range(1, 11)
    found = whenthen.mine_lagged(table, lag="1..10", **PAPER | options).frame["lag"]
    print_table(
        ["Lag", *map(str, lags)], [["Rules", *((found == lag).sum() for lag in lags)]], title
    )


def stocks(given):
    if not given.stocks.exists():
        print(f"\nSkipped the stock data: there is no {given.stocks}. Name it with --stocks.")
        return
    table, cuts = whenthen.read(given.stocks), {"*": [-BAND, BAND]}
    against_support("Stocks at lag 7", table, SUPPORTS, (0.7, 0.8), lag=7, cuts=cuts)
    against_lag("Stocks, support 0.5, confidence 0.7", table, cuts=cuts, min_support=0.5)
    texts = [
        " and ".join(f'"{column}" {STATES[state]}' for column, state in when.items())
        + f" => EM {STATES['flat']} after 7"
        for when, _ in TABLE_6
    ]
    rules = RuleSet.of(texts)
    ours, theirs = (
        whenthen.check(replace(rules, settings={"paper": paper}), table, start=LAST_THREE_MONTHS)
        for paper in (False, True)
    )
    print_table(
        ["Rule", "Printed accuracy", "Held", "Held, counting as `--paper`", "EM is flat anyway"],
        (
            [
                at,
                printed,
                *(f"{rule.counts.both} of {rule.counts.when}" for rule in (one, other)),
                f"{one.counts.then} of {one.counts.observed} ({one.base_rate:.0%})",
            ]
            for at, ((_, printed), one, other) in enumerate(
                zip(TABLE_6, ours, theirs, strict=True), 1
            )
        ),
        f"The four stock rules from {LAST_THREE_MONTHS} on",
    )


def furnace(_):
    table = whenthen.read(datasets.furnace().data, outliers=True)
    # The simulated states are about equally common, so patterns are rarer than in the paper's log.
    options, supports = {"settings": TABLE_8, "min_udp": 0.03}, (0.05, 0.1, 0.2, *SUPPORTS)
    against_support(
        "Simulated furnace at lag 6", table, supports, (0.6, 0.7, 0.8), lag=6, **options
    )
    title = "Simulated furnace, support 0.1, confidence 0.6"
    against_lag(title, table, min_support=0.1, min_confidence=0.6, **options)


def plant(given):
    table = whenthen.read(given.plant or datasets.plant_log().data)
    title = given.plant.name if given.plant else "Simulated plant log"
    took, found = timed(lambda: whenthen.mine_segments(table, paper=True))
    usual = whenthen.mine_segments(table)
    print_table(
        ["Objective", "Rules", "The first", "Rows behind it"],
        (
            [name, f"{len(rules):,}", f"`{rules[0]}`", f"{rules[0].counts.both:,}"]
            for name, rules in [("`--paper`", found), ("default", usual)]
        ),
        f"{title}: mining ({duration(took)} with `--paper`)",
    )
    # The paper draws its rules at random. Like those, these last for half a day or more.
    lasting = found[[rule.period[1] - rule.period[0] >= timedelta(hours=12) for rule in found]]
    drawn = lasting[np.random.default_rng(0).permutation(len(lasting))[:3]]
    measures = ["coverage", "inclusion", "tightness", "score"]
    for rule in whenthen.explain(drawn, table):
        print_table(
            ["Side", "Condition", "Range", *map(str.title, measures)],
            (
                [
                    entry["side"],
                    entry["condition"],
                    f"[{entry['least']}, {entry['greatest']}]",
                    *(shown(entry[name]) for name in measures),
                ]
                for entry in rule.criticality
            ),
            f"Criticality of `{rule}`",
        )
    _stability(table)


def _stability(table):
    """The paper's fourth rule, whose period and columns the simulated log has too."""
    heat, light = (
        next((name for name in table.columns if name.lower().startswith(start)), start)
        for start in ("temp", "light")
    )
    text = (
        f'"{heat}" in [22.34, 24.83] => "{light}" in [0, 871.11] '
        "during 2024-09-18T13:18 to 2024-09-20T13:18"
    )
    (rule,) = whenthen.explain(text, table, shift="48h")
    measures = ["support", "confidence", "quality"]
    print_table(
        ["Start", "End", *map(str.title, measures)],
        (
            [window["start"], window["end"], *(shown(window[name]) for name in measures)]
            for window in rule.stability["windows"]
        ),
        f"Stability of `{rule}` at 48h: {shown(rule.stability['score'])}",
    )


def main():
    experiments = {each.__name__: each for each in (stocks, furnace, plant)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(experiments))
    parser.add_argument("--stocks", type=Path, default=SHARED / "data_akbilgic.csv")
    parser.add_argument("--plant", type=Path, help="the authors' september2024.csv")
    given = parser.parse_args()
    if set(given.names) - set(experiments):
        parser.error(f"choose from {', '.join(experiments)}")
    try:
        for name in given.names or experiments:
            experiments[name](given)
    except WhenThenError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
