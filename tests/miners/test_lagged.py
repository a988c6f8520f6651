from fractions import Fraction
from itertools import combinations

import naive
import numpy as np
import polars as pl
import pytest
from random_logs import CUTS, ITEMS, TIMINGS, frame_of, moment, random_log, written

import whenthen
from whenthen import WhenThenError, datasets, mine_lagged
from whenthen.datasets.series import clock
from whenthen.miners.information import information
from whenthen.miners.lagged import quantiles
from whenthen.table import bins

LOOSE = {"min_support": 0.15, "min_confidence": 0.4, "min_udp": 0.04}
EXAMPLE = {"lag": 3, "min_support": 0.5, "min_udp": 0.1, "min_confidence": 0.4}


def key(when, then, lag):
    return (*(frozenset(frozenset(c.items()) for c in side) for side in (when, then)), lag)


def found_rules(rules):
    """Each rule's since, counts and counts since then."""
    found = {
        key(r["when"], r["then"], r["lag"]): (
            r["since"],
            tuple(r["counts"].values()),
            r["recent"] and tuple(r["recent"].values()),
        )
        for r in written(rules)
    }
    assert len(found) == len(rules)
    return found


def twin_rules(log, lags, items=ITEMS, **options):
    return {
        key(when, then, lag): (
            None if since is None else moment(log.times[since]).isoformat(),
            counts,
            recent,
        )
        for lag in lags
        for when, then, since, counts, recent in naive.lagged_rules(log, items, lag, **options)
    }


def compare(log, lags, **options):
    """Check the miner against the twin, and return the rules."""
    rules = mine_lagged(frame_of(log), lag=lags, cuts=CUTS, **options)
    assert rules.complete
    assert found_rules(rules) == twin_rules(log, lags, **options)
    return rules


@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize("seed", range(3))
def test_random_tables_equal_the_twin(seed, timing):
    rules = compare(random_log(seed, 150, timing, flow=False), [0, 1, 3], **LOOSE)
    assert 0 < rules.frame["since"].count() < len(rules)
    assert max(len(rule.then) for rule in rules) > 1


@pytest.mark.parametrize("timing", TIMINGS)
def test_the_paper_convention_equals_the_twin(timing):
    options = LOOSE | {"min_support": 0.35, "min_confidence": 0.2}
    assert compare(random_log(7, 130, timing, flow=False), [0, 2], paper=True, **options)


@pytest.mark.parametrize("rows", [63, 64, 65, 129, 200])
def test_word_edges(rows):
    lags = [lag for lag in (1, 62, 63, 64, 65) if lag < rows]
    assert compare(random_log(rows, rows, flow=False), lags, max_when=2, max_then=2, **LOOSE)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "mode"},
        {"target": "alarms", "max_when": 1},
        {"max_when": 2, "max_then": 1},
        {"max_then": 2, "min_confidence": 0.8},
        {"min_udp": 1, "min_support": 0.05},
        {"min_udp": 0, "min_support": 1, "max_when": 2},
        {"min_support": 0, "min_confidence": 0, "max_when": 2, "max_then": 1},
    ],
    ids=str,
)
def test_options_prune_exactly(options):
    assert compare(random_log(11, 200, "gaps", flow=False), [1, 2], **LOOSE | options)


@pytest.mark.parametrize("timing", ["even", "gaps"])
def test_long_tables_equal_the_twin(timing):
    """From 12,288 pairs on, a count is given up once it cannot reach its threshold."""
    log = random_log(3, 19_000, timing, missing=0.03, flow=False)
    options = {"min_support": 0.29, "min_confidence": 0.5, "min_udp": 0.09}
    rules = compare(log, [1], max_when=2, max_then=2, **options)
    assert rules[0].counts.pairs > 12_288
    assert rules.frame["since"].count()


def test_a_rare_value_counts_once_for_each_row_whose_partner_it_is():
    times = [
        100 * block + offset for block in range(4) for offset in (0, 1, 2, 3, *range(12, 99, 10))
    ]
    mode = ["run" if t % 100 < 4 else "wait" if t % 100 == 12 else "off" for t in times]
    rules = mine_lagged(frame_of(naive.Log(times, {"mode": mode})), min_support=0.2, min_udp=1)
    assert {str(r): r.counts.both for r in rules}["mode = run => mode = wait after 10s"] == 16


@pytest.mark.parametrize(
    ("thresholds", "passes"),
    [((0.28, 0), True), ((0.2800001, 0), False), ((0, 0.28), True), ((0, 0.2800001), False)],
)
def test_seven_of_twenty_five_reach_exactly_28_percent(thresholds, passes):
    support, confidence = thresholds
    a = ["x"] * 7 + ["y"] * 18 if support else ["x"] * 25 + ["y"] * 25
    data = pl.DataFrame({"a": a, "b": ["on"] * 7 + ["off"] * (len(a) - 7)})
    rules = mine_lagged(data, lag=0, min_support=support, min_confidence=confidence, min_udp=1)
    assert ("a = x => b = on" in map(str, rules)) == passes


def test_the_worked_example():
    (rule,) = mine_lagged(datasets.basket_example(), paper=True, **EXAMPLE)
    assert str(rule) == "Items has d => Items has c after 15min since 2018-09-01T10:15:00"
    assert (rule.confidence, rule.lift) == (3 / 7, 10 / 7)


def test_the_worked_examples_patterns():
    patterns = mine_lagged(datasets.basket_example(), paper=True, patterns=True, **EXAMPLE)
    assert patterns.notes[0].endswith("; ".join(f"Items has {item}" for item in "bcdef") + ".")
    assert {"".join(c.has for c in p.when + p.then) for p in patterns} == {
        *("cb", "cd", "cbd", "dc", "de", "df", "dce", "dcf", "def", "dcef")
    }


def test_the_worked_example_by_our_own_convention():
    rules = {
        tuple("".join(c.has for c in side) for side in (rule.when, rule.then)): rule.confidence
        for rule in mine_lagged(datasets.basket_example(), **EXAMPLE)
    }
    assert rules["d", "c"] == 3 / 6
    assert set(rules) == {("d", "c"), ("a", "c"), ("ad", "c"), ("c", "b"), ("c", "d"), ("c", "bd")}


@pytest.mark.parametrize("rows", [12, 40, 150, 600])
def test_defaults_admit_no_rule_seen_in_under_ten_pairs(rows):
    log = random_log(rows, rows, flow=False)
    floor = Fraction(10, rows - 1)
    support = max(Fraction(1, 20), floor)
    rules = mine_lagged(frame_of(log), cuts=CUTS)
    shares = {"min_support": support, "min_udp": max(support / 2, floor), "min_confidence": 0.7}
    assert found_rules(rules) == twin_rules(log, [1], **shares)
    assert all(rule.counts.both >= 10 for rule in rules)


@pytest.mark.parametrize("limit", [{"max_rules": 20}, {"max_patterns": 80}], ids=str)
def test_a_limit_keeps_the_shortest_rules_and_says_so(limit):
    log = random_log(1, 200, flow=False)
    rules = mine_lagged(frame_of(log), cuts=CUTS, **LOOSE, **limit)
    found, every = found_rules(rules), twin_rules(log, [1], **LOOSE)
    longest = max(len(when) + len(then) for when, then, _ in found)
    assert not rules.complete
    assert "Incomplete" in rules.notes[0]
    assert len(rules) <= limit.get("max_rules", len(every))
    assert found.items() < every.items()
    assert found.keys() > {rule for rule in every if len(rule[0]) + len(rule[1]) < longest} != set()


def test_a_limit_finds_long_rules_where_no_short_one_exists():
    a, b = np.random.default_rng(0).random((2, 400)) < 0.5
    data = pl.DataFrame({"a": a, "b": b, "odd": a ^ b})
    rules = mine_lagged(data, lag=0, min_confidence=0.9, max_rules=5)
    assert (len(rules), rules.complete) == (5, False)


def test_exactly_max_rules_is_complete():
    data = frame_of(random_log(1, 200))
    assert mine_lagged(data, max_rules=len(mine_lagged(data))).complete


def test_a_lag_without_pairs_is_passed_over():
    log = random_log(2, 120, flow=False)
    log = log._replace(times=[time + 10_000 * (row >= 60) for row, time in enumerate(log.times)])
    assert {rule.lag for rule in compare(log, [1, 300], **LOOSE)} == {1}
    assert "0 pairs" in mine_lagged(frame_of(log), lag=300).notes[0]


def test_rules_with_nothing_idle_come_first_and_the_most_telling_of_them_leads():
    random = np.random.default_rng(0)
    cause, other, noise = random.random((3, 2000)) < 0.5
    effect = cause ^ (random.random(2000) < 0.1)
    # `usual` is sure whenever `other` holds, but nearly always true anyway.
    usual = other | (random.random(2000) < 0.98)
    data = pl.DataFrame(
        {"cause": cause, "other": other, "noise": noise, "effect": effect, "usual": usual}
    )
    rules = mine_lagged(data, lag=0, target=["effect", "usual"], min_udp=1)
    assert {str(rule) for rule in rules[:2]} == {
        "cause = true => effect = true",
        "cause = false => effect = false",
    }
    assert str(rules[2]) == "other = true => usual = true"
    assert "cause = true and usual = true => effect = true" in map(str, rules[3:])


def test_the_order_is_the_same_whatever_the_threads():
    data = datasets.furnace(25_000).data
    one, three = (mine_lagged(data, lag="1..2", max_when=2, max_then=1, threads=n) for n in (1, 3))
    assert one == three
    cut = [mine_lagged(data, max_rules=200, min_confidence=0.3, threads=n) for n in (1, 3)]
    assert cut[0] == cut[1]
    assert not cut[0].complete


@pytest.mark.parametrize(
    ("options", "stopped"),
    [
        ({"min_confidence": 0.99}, "--min-confidence 0.99"),
        ({"min_support": 0.9}, "--min-support 0.9"),
    ],
)
def test_no_rules_names_the_threshold_and_the_best_candidate(options, stopped):
    rules = mine_lagged(
        datasets.unrelated("heavy tails", 500, 2).data, lag=60, max_when=1, **options
    )
    assert (len(rules), rules.complete) == (0, True)
    assert stopped in rules.notes[0]
    assert "reached 0." in rules.notes[0]


def test_states_take_names_and_are_left_closed():
    data = frame_of(random_log(0, 300))
    rules = mine_lagged(data, cuts=CUTS, states="down,flat,up", min_confidence=0.3)
    assert {str(c) for c in rules.conditions if c.column == "level"} == {
        "level < 3 (down)",
        "level in [3, 6) (flat)",
        "level >= 6 (up)",
    }


@pytest.mark.parametrize(
    ("cuts", "message"),
    [("level=6,3", "rising"), ("level=x", "rising"), ("mode=1", "numbers"), ("levle=1", "'level'")],
)
def test_bad_cuts_are_refused(cuts, message):
    with pytest.raises(WhenThenError, match=message):
        whenthen.mine_lagged(frame_of(random_log(0, 100)), cuts=cuts)


def test_a_table_of_constants_gives_no_rules_and_says_why():
    rules = mine_lagged(pl.DataFrame({"flow": [1.0] * 30, "mode": ["on"] * 30}), lag=1)
    assert (len(rules), rules.complete) == (0, True)
    assert "No column varies" in rules.notes[0]


@pytest.mark.parametrize("paper", [False, True])
def test_patterns_are_all_that_are_frequent_or_up_to_date(paper):
    log, options = random_log(4, 130, "gaps", flow=False), {"min_support": 0.1, "min_udp": 0.05}
    patterns = mine_lagged(frame_of(log), cuts=CUTS, patterns=True, paper=paper, **options)
    pairs = naive.pairs_of(log, 1)
    items = ITEMS
    if paper:
        items = [item for item in ITEMS if lasts(log, [item], [], [(r, r) for r in range(130)])]
    sides = [side for size in range(1, 5) for side in combinations(items, size)]
    lasting = {
        key(when, then, 1)
        for when in sides
        if lasts(log, when, [], pairs)
        for then in sides
        if not any(item in when for item in then) and lasts(log, when, then, pairs)
    }
    assert set(found_rules(patterns)) == lasting
    assert min(pattern.lift for pattern in patterns) < 1
    assert 0 < patterns.frame["since"].count() < len(patterns)


def lasts(log, when, then, pairs):
    numbers = [
        number
        for number, (row, partner) in enumerate(pairs, 1)
        if naive.holds(log, when, row) and naive.holds(log, then, partner)
    ]
    return naive.lasting(numbers, len(pairs), Fraction("0.1"), Fraction("0.05")) is not None


def test_idle_rules_go_last_or_are_dropped():
    options = {"cuts": CUTS, "lag": "1..2", **LOOSE}
    data = frame_of(random_log(6, 300, flow=False))
    every, kept = mine_lagged(data, **options), mine_lagged(data, drop_idle=True, **options)
    nats = {
        (frozenset(rule.when), frozenset(rule.then), rule.lag): information(np.array([rule.counts]))
        for rule in every
    }

    def is_idle(when, then, lag):
        shorter = [(when - {c}, then, lag) for c in when] + [(when, then - {c}, lag) for c in then]
        return any(nats[when, then, lag] <= 1.05 * nats.get(other, -1) for other in shorter)

    assert [is_idle(*rule) for rule in nats] == [at >= len(kept) for at in range(len(every))]
    assert list(kept) == list(every[: len(kept)])
    assert 0 < len(kept) < len(every)


@pytest.mark.parametrize("states", [2, 3, 6])
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_bracketed_cuts_are_those_of_a_full_sort(digits, states):
    random, rows = np.random.default_rng([digits, states]), quantiles.LEAST_ROWS + 77
    normal = random.normal(size=rows).round(digits)
    dusty = normal + 1e-8 * random.integers(-1, 2, rows)
    gappy = [np.where(random.random(rows) < share, np.nan, normal) for share in (0.3, 0.99, 1)]
    for values in (normal, normal.clip(0), normal.clip(None, 0), np.sort(normal), dusty, *gappy):
        assert quantiles.frequency_cuts(values, states) == bins.frequency_cuts(values, states)
    assert digits == 0 or quantiles._bracketed_cuts(normal, states)


def test_signals_and_events_are_mined():
    random = np.random.default_rng(0)
    x, door = random.normal(size=3000), random.random(3000) < 0.1
    mean = pl.Series(x).rolling_mean(6, min_samples=1)
    data = pl.DataFrame(
        {
            "time": clock("2026-01-01", 3000, 600),
            "x": x,
            "high": (mean > mean.quantile(2 / 3)).shift(1),
            "draught": np.roll(door, 1),
        }
    )
    events = data.filter(door).select("time", event=pl.lit("door"))
    rules = mine_lagged(data, signal="x mean over 1h", events=events, max_when=1, max_then=1)
    found = {(str(r.when[0].variable), r.then[0].column): r.confidence for r in rules[::-1]}
    assert found["x mean over 1h", "high"] > 0.99
    assert found["event", "draught"] == 1
    assert whenthen.check(rules, data, events=events).frame["counts"].equals(rules.frame["counts"])
