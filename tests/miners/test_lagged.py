from fractions import Fraction

import naive
import numpy as np
import polars as pl
import pytest
from random_logs import CUTS, ITEMS, TIMINGS, frame_of, moment, random_log, written

import whenthen
from whenthen import WhenThenError, datasets, mine_lagged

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
