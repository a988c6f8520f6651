import math
import sys
from dataclasses import replace

import naive
import numpy as np
import polars as pl
import pytest
from random_logs import TIMINGS, frame_of, random_log, rows_of, twin_counts, written

from whenthen import RuleSet, WhenThenError, check, datasets, mine_segments, read
from whenthen.counting.ranges import THEN, WHEN
from whenthen.datasets.series import clock
from whenthen.miners.segments import sample
from whenthen.miners.segments.miner import THREADED_ROWS
from whenthen.miners.segments.runs import plan
from whenthen.miners.segments.space import SegmentSpace
from whenthen.options.papers import SegmentOptions
from whenthen.tasks import Runner

QUICK = {"evaluations": 600}


def hourly(log):
    """The same log with ten minutes for a step, so that it spans days."""
    return log._replace(times=[60 * time for time in log.times])


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize(
    ("timing", "options"),
    [
        ("even", {}),
        ("jitter", {"algorithm": "de"}),
        ("gaps", {"algorithm": "GreyWolfOptimizer", "evaluations": 200}),
        ("bursts", {"lag": "1..2"}),
        ("gaps", {"lag": 1, "target": "mode", "max_when": 1}),
        ("even", {"target": "alarms", "max_then": 2}),
        ("even", {"recurring": "day", "lag": 1}),
    ],
    ids=str,
)
def test_rules_count_as_the_twin_does(timing, options, paper):
    log = random_log(5, 400, timing)
    log = hourly(log) if "recurring" in options else log
    rules = mine_segments(frame_of(log), paper=paper, **QUICK | options)
    assert len(rules) >= 2
    for rule in written(rules[:: 1 + len(rules) // 12]):
        assert rule["counts"] == twin_counts(log, rule)
        assert len(rule["when"]) <= options.get("max_when", 9)
    if "target" in options:
        assert {c.column for rule in rules for c in rule.then} == {options["target"]}
    assert rules.frame["fitness"][3 * (not paper) :].is_sorted(descending=True)
    assert len(set(rules)) == len(rules)


@pytest.mark.parametrize("timing", TIMINGS[::2])
@pytest.mark.parametrize("weights", [{}, {"support": 3, "shortness": 0}], ids=str)
def test_the_papers_fitness_equals_the_twin(timing, weights):
    log = random_log(2, 130, timing)
    rules = mine_segments(frame_of(log), paper=True, weights=weights, evaluations=400)
    names = ("support", "confidence", "inclusion", "amplitude", "shortness")
    ordered = [weights.get(name, 1) for name in names]
    assert len(rules) > 20
    for rule in written(rules):
        expected = naive.paper_fitness(log, rule["when"], rule["then"], rows_of(log, rule), ordered)
        assert rule["fitness"] == pytest.approx(expected)


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("lag", [0, 7])
def test_long_outages_give_no_rule_that_cannot_be_saved(lag, paper, tmp_path):
    """Being logged at all is the best predictor here, and many periods hold no value."""
    random = np.random.default_rng(0)
    on = np.repeat(random.random(150) < 0.5, 10)
    values = {name: np.where(on, random.normal(size=1500), np.nan) for name in "ab"}
    data = pl.DataFrame(values | {"power": on + random.random(1500)}, nan_to_null=True)
    rules = mine_segments(data, paper=paper, lag=lag, evaluations=3000)
    rules.save(tmp_path / "rules.json")
    assert len(rules)
    assert check(tmp_path / "rules.json", data).frame["counts"].equals(rules.frame["counts"])


def test_thresholds_and_max_rules_hold():
    data = frame_of(random_log(1, 400))
    options = {"min_support": 0.25, "min_confidence": 0.75, "paper": True, "evaluations": 2000}
    rules, few = mine_segments(data, **options), mine_segments(data, max_rules=3, **options)
    assert all(rule.support >= 0.25 and rule.confidence >= 0.75 for rule in rules)
    assert (list(few), few.complete, rules.complete) == (list(rules[:3]), False, True)


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_segment_is_in_the_top_three(seed):
    data, (planted,) = datasets.planted_segment(seed=seed)
    start, end = planted.period
    overlaps = [
        (min(end, rule.period[1]) - max(start, rule.period[0]))
        / (max(end, rule.period[1]) - min(start, rule.period[0]))
        for rule in mine_segments(data, seed=seed)[:3]
        if {c.column for c in rule.when + rule.then}
        == {c.column for c in planted.when + planted.then}
    ]
    assert max(overlaps) >= 0.8


@pytest.mark.parametrize(
    ("every", "first", "last", "expected"),
    [("day", 22, 27, "22:00 to 03:00"), ("week", 48, 72, "Wednesday 00:00 to Thursday 00:00")],
)
def test_a_recurring_period_is_found(every, first, last, expected):
    random, hours = np.random.default_rng(0), np.arange(9000) / 4
    during = (hours - first) % (24 if every == "day" else 168) <= last - first
    pump, other = random.random((2, 9000)) < 0.5
    data = pl.DataFrame(
        {
            "time": clock("2026-01-05", 9000, 900),
            "pump": pump,
            "flow": np.where(during, pump, other),
        }
    )
    assert str(mine_segments(data, recurring=every)[0].recurring) == f"every {every} {expected}"


@pytest.mark.parametrize("paper", [False, True])
def test_intervals_are_the_only_periods(paper):
    data = frame_of(random_log(3, 600)).drop("time").with_columns(batch=np.arange(600) // 200)
    rules = mine_segments(data, interval="batch", paper=paper, **QUICK)
    assert set() < {rule.period for rule in rules} <= {(1, 200), (201, 400), (401, 600)}
    assert "batch" not in {condition.column for condition in rules.conditions}


@pytest.mark.parametrize(
    "name", ["occupancy_train.txt", "beijing_pollution.csv", "sml2010_house.txt"]
)
def test_real_logs_give_a_few_dozen_rules_with_nothing_idle(shared, name):
    rules = mine_segments(shared / name)
    assert 20 <= len(rules) <= 36
    assert all(rule.lift >= 1.2 and rule.counts.both >= 10 for rule in rules)
    assert_nothing_idle(rules, shared / name)


def test_simulated_rules_have_no_idle_condition():
    data = datasets.greenhouse(3000).data
    rules = mine_segments(data, lag=6, target="humidity")
    assert len(rules[0].when) == 2
    assert_nothing_idle(rules, data)


@pytest.mark.parametrize("paper", [False, True])
def test_signals_and_events_are_mined(paper):
    random = np.random.default_rng(0)
    x, door = random.normal(size=2000), random.random(2000) < 0.2
    high = pl.Series(x).rolling_mean(6, min_samples=1) > 0
    data = pl.DataFrame(
        {"time": clock("2026-01-01", 2000, 600), "x": x, "high": high, "cold": door}
    )
    events = data.filter(door).select("time", event=pl.lit("door"))
    rules = mine_segments(data, signal="x mean over 1h", events=events, paper=paper, **QUICK)
    found = {
        frozenset(str(c.variable) for c in r.when + r.then) for r in rules[: 600 if paper else 8]
    }
    for pair in ({"x mean over 1h", "high"}, {"event", "cold"}):
        assert any(pair <= variables for variables in found)
    assert check(rules, data, events=events).frame["counts"].equals(rules.frame["counts"])


@pytest.mark.parametrize("paper", [False, True])
def test_a_difference_is_never_paired_with_its_own_columns(paper):
    data = frame_of(random_log(0, 400))
    rules = mine_segments(data, signal="flow minus level", paper=paper, **QUICK)
    read = [
        [name for c in rule.when + rule.then if not c.has for name in c.columns] for rule in rules
    ]
    assert any(c.signal for c in rules.conditions)
    assert all(len(names) == len(set(names)) for names in read)


def assert_nothing_idle(rules, data):
    """Without any one WHEN condition, a rule is less sure."""
    shorter = [
        replace(rule, when=tuple(c for c in rule.when if c != dropped), details={})
        for rule in rules
        if len(rule.when) > 1
        for dropped in rule.when
    ]
    for rule, recounted in zip(shorter, check(RuleSet.of(shorter), data), strict=True):
        assert recounted.confidence < rule.confidence


@pytest.mark.parametrize("options", [{}, {"paper": True, "lag": "0..2"}], ids=str)
def test_the_seed_alone_sets_the_output(options):
    data = datasets.planted_segment(THREADED_ROWS).data
    one, three, other = (
        mine_segments(data, threads=threads, seed=seed, evaluations=2000, **options)
        for threads, seed in [(1, 0), (3, 0), (1, 1)]
    )
    assert one == three
    assert list(one) != list(other)


@pytest.mark.parametrize(
    "name",
    ["ParameterFreeBatAlgorithm", "LionOptimizationAlgorithm", "MantisSearchAlgorithm", "MShOA"],
)
@pytest.mark.parametrize("paper", [False, True])
def test_niapys_odd_algorithms_run(name, paper):
    assert mine_segments(frame_of(random_log(0, 200)), algorithm=name, paper=paper, evaluations=300)


def test_evidence_equals_its_formula():
    data = frame_of(random_log(4, 600))
    options = SegmentOptions.build({"max_then": 2})
    space = SegmentSpace(read(data), options, Runner(), searched=True)
    search = plan(space, options, len(data))
    genes = np.random.default_rng(0).random((400, search.decoder.dimension))
    genes[::3, 0], genes[::4, 1] = 0, 1
    rules = search.decoder(genes)[0]
    counts = space.count(rules, space.unlagged)
    expected = [
        evidence(space, search.evidence.repeats, *one) for one in zip(*rules, counts, strict=True)
    ]
    assert search.evidence(rules, counts) == pytest.approx(expected)
    assert 10 < sum(score > 0 for score in expected) < 390


def evidence(space, repeats, features, lows, highs, sides, period, counts):
    """The default objective of one rule, from its 2 x 2 table."""
    _, observed, when, then, both = counts.tolist()
    cells = [
        (both, when, then),
        (when - both, when, observed - then),
        (then - both, observed - when, then),
        (observed - when - then + both, observed - when, observed - then),
    ]
    nats = sum(n * math.log(n * observed / (row * column)) for n, row, column in cells if n)
    nats *= np.sign(both * observed - when * then)
    used = np.flatnonzero(sides)
    ends = [int(lows[at] > -math.inf) + int(highs[at] < sys.float_info.max) for at in used]
    bounds = sum(n == 2 and space.numeric[features[at]] for at, n in zip(used, ends, strict=True))
    extra, partial = len(used) - 2, int(period[0] > 0) + int(period[1] < len(space.axis))
    repeat = repeats[np.ix_(features[sides == WHEN], features[sides == THEN])].max()
    confidence = both / max(when, 1)
    score = (nats - 3 * (2 * extra + bounds + partial)) / repeat
    score *= 0.88**extra * 0.985**bounds * 0.97**partial * confidence**0.05
    met = both >= 10 and 5 * both >= 3 * when and both * observed >= 1.2 * when * then
    if met and min(ends) > 0 and score > 0:
        return score
    return -1 / (1 + math.log1p(math.exp(score)) * min(1, confidence / 0.6) ** 2)


@pytest.mark.parametrize(
    ("columns", "options", "note"),
    [(["flow"], {}, "two columns"), (["flow", "level"], {"min_support": 1}, "--min-support 1")],
)
def test_no_rules_says_why(columns, options, note):
    rules = mine_segments(frame_of(random_log(0, 300)), columns=columns, **QUICK, **options)
    assert len(rules) == 0
    assert note in rules.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "psoo"}, "Did you mean 'pso'"),
        ({"algorithm": 3}, "NiaPy"),
        ({"algorithm": "BeesAlgorithm", "population": 4}, "Raise --population"),
        ({"weights": "support=2"}, "--paper"),
        ({"weights": "suport=2", "paper": True}, "'support'"),
        ({"interval": "mode", "recurring": "day"}, "only one"),
        ({"interval": "mood"}, "'mode'"),
    ],
    ids=str,
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(WhenThenError, match=message):
        mine_segments(frame_of(random_log(0, 100)), **options)


@pytest.mark.parametrize("options", [{}, {"lag": 2}, {"recurring": "day"}], ids=str)
def test_a_long_log_is_searched_on_a_sample_and_counted_in_full(monkeypatch, options):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 13_000)
    data, (planted,) = datasets.planted_segment(60_000, share=0.3, memory=0.9)
    rules = mine_segments(data, **options)
    assert "Searched on 12,992 rows" in rules.notes[0]
    assert [rule.counts for rule in rules] == [rule.counts for rule in check(rules, data)]
    if not options:
        assert {c.column for c in rules[0].when + rules[0].then} == {
            c.column for c in planted.when + planted.then
        }
        misses = (abs(a - b) for a, b in zip(rules[0].period, planted.period, strict=True))
        assert max(misses) < (planted.period[1] - planted.period[0]) / 10
