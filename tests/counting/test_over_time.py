"""Signals, timings and ranges of delays, against the naive twin."""

from datetime import date, timedelta

import naive
import numpy as np
import polars as pl
import pytest
from random_logs import STEP, TIMINGS, frame_of, random_log

import whenthen
from whenthen import RuleSet, WhenThenError, check, explain, parse_rule
from whenthen.counting import rows
from whenthen.rules.text import parse_conditions, parse_variable
from whenthen.table.vectors import Vectors

ROWS = 130


@pytest.fixture(params=TIMINGS, scope="module")
def log(request):
    return random_log(TIMINGS.index(request.param), ROWS, request.param)


@pytest.fixture(scope="module")
def table(log):
    return whenthen.read(frame_of(log))


def above(cells, bound):
    return [None if cell is None else cell > bound for cell in cells]


def combined(function, *columns):
    return [None if None in row else function(*row) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize("seconds", [10, 25, 60, 700, 10**6])
@pytest.mark.parametrize("figure", ["mean", "total", "least", "greatest", "spread"])
def test_window_figures(log, table, figure, seconds):
    found = table.series(parse_variable(f"flow {figure} over {seconds}s")).to_list()
    assert found == pytest.approx(naive.window_figure(log, log.columns["flow"], figure, seconds))


def test_signals_chain_from_left_to_right(log, table):
    gap = combined(float.__sub__, log.columns["flow"], log.columns["level"])
    mean = naive.window_figure(log, gap, "mean", 30)
    median = naive.window_figure(log, mean, "median", 200)
    expected = combined(lambda now, usual: 100 * (now - usual) / abs(usual), mean, median)
    text = "flow minus level mean over 3 percent from its median over 200s"
    assert table.series(parse_variable(text)).to_list() == pytest.approx(expected, abs=1e-8)
    assert sum(value is not None for value in expected) > 10


@pytest.mark.parametrize("seconds", [10, 25, 40])
def test_timings(log, table, seconds):
    truth, steps = above(log.columns["level"], 2), (seconds + STEP // 2) // STEP
    lasting = naive.held_for(log, truth, seconds)
    for timing, expected in {
        f"for {seconds}s": lasting,
        f"within the last {seconds}s": naive.within_last(log, truth, seconds),
        f"as of {seconds}s ago": naive.as_of(log, truth, steps),
        "starts": naive.starts(log, truth),
        f"for {seconds}s as of 2 ago": naive.as_of(log, lasting, 2),
    }.items():
        marks = Vectors(table).marks(parse_conditions(f"level > 2 {timing}")[0])
        assert marks.tolist() == list(map(bool, expected)), timing
        assert marks.any()


def test_any_other_value(log, table):
    marks = Vectors(table).marks(parse_conditions("mode != run")[0])
    assert marks.tolist() == [cell in ("off", "wait") for cell in log.columns["mode"]]


@pytest.mark.parametrize(("near", "far"), [(0, 0), (0, 3), (2, 2), (2, 7), (60, 70), (5, 10**4)])
def test_a_range_of_delays(log, table, near, far):
    when, level = above(log.columns["flow"], 1), above(log.columns["level"], 5)
    both = combined(bool.__and__, level, above(log.columns["flow"], 2))
    cases = {"level > 5": (level, None), "level > 5 and flow > 2": (both, None)}
    if near > 1:
        cases["level > 5 starts"] = naive.starts(log, level), level
    texts = [f"flow > 1 => {then} after {near * STEP}s..{far * STEP}s" for then in cases]
    counted = check(texts, table)
    for rule, explained, (then, not_yet) in zip(
        counted, explain(texts, table), cases.values(), strict=True
    ):
        assert rule.counts == naive.range_counts(log, when, then, near, far, not_yet)
        assert explained.counts == rule.counts
        assert explained.criticality[0]["without"]["both"] == rule.counts.then
        outcome = rows.outcomes(Vectors(table), rule.then, rule.lag, rule.earliest)
        assert np.nansum(outcome[rows.when_rows(Vectors(table), rule)]) == rule.counts.both


def test_starts_within_is_the_range_from_the_next_step(table):
    (rule,) = check("flow > 1 => level > 5 starts within 1min", table)
    assert str(rule) == "flow > 1 => level > 5 starts after 10s..1min"
    assert check(str(rule), table)[0].counts == rule.counts
    assert rule.counts.both


def test_an_onset_is_decided_where_it_starts():
    table = whenthen.read(pl.DataFrame({"x": [0.0, 9, 0, 0, 9, 9, 0, 0], "y": [1.0, 2] * 4}))
    rule = parse_rule("y > 0 => x > 5 starts after 2..4")
    assert rows.deciding_rows(Vectors(table), rule).tolist() == [4, 4, 4, 7, -1, -1, -1, -1]


def test_a_figure_does_not_depend_on_where_the_log_begins():
    values = np.round(np.random.default_rng(0).normal(80, 1, 2000), 1)
    values[50], values[900:950] = 1e9, 80.1
    whole, late = (whenthen.read(pl.DataFrame({"x": values[at:]})) for at in (0, 700))
    for figure in ("mean", "total", "spread"):
        variable = parse_variable(f"x {figure} over 20")
        assert whole.series(variable)[720:].equals(late.series(variable)[20:])
    assert whole.series(variable)[940] == 0


@pytest.mark.parametrize("figure", ["mean", "total", "spread"])
def test_a_window_of_zeros_is_exactly_zero(figure):
    random = np.random.default_rng(1)
    values = np.repeat(random.random(200) < 0.5, 30) * random.lognormal(0, 3, 6000)
    table = whenthen.read(pl.DataFrame({"x": values}))
    idle = table.series(parse_variable("x greatest over 12")) == 0
    assert table.series(parse_variable(f"x {figure} over 12")).filter(idle).unique().to_list() == [
        0
    ]


def test_a_total_keeps_no_trace_of_larger_values_before_it():
    random = np.random.default_rng(2)
    values = random.normal(size=3000) * np.repeat(10.0 ** random.integers(-300, 300, 30), 100)
    variable = parse_variable("x total over 12")
    whole = whenthen.read(pl.DataFrame({"x": values}), missing="").series(variable)
    for at in range(0, 3000, 100):
        part = whenthen.read(pl.DataFrame({"x": values[at : at + 100]}), missing="")
        assert whole[at + 11 : at + 100].equals(part.series(variable)[11:])


def test_a_week_of_trading_days_is_five_rows():
    days = [day for n in range(70) if (day := date(2024, 1, 1) + timedelta(n)).weekday() < 5]
    frame = pl.DataFrame({"day": days, "x": np.arange(50.0) ** 2})
    for span, steps in [("1w", 5), ("7d", 7), ("1mo", 22)]:
        text = f"x > 0 as of {span} ago => x > 0 after {span}"
        for rules in (text, RuleSet.of(text), str(check(text, frame)[0])):
            counts = check(rules, frame)[0].counts
            assert (counts.pairs, counts.when) == (50 - steps, 49 - 2 * steps)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("flow > 1 => level > 1 after 3h..1h", "runs backward"),
        ("flow > 1 => level > 1 after 2..3h", "both ends"),
        ("flow mean over 0 > 1 => level > 1", "above zero"),
        ("flow average over 1h > 1 => level > 1", "mean over 1h"),
        ("flow minus mode > 1 => level > 1", "needs numbers"),
        ("flow minus levl > 1 => level > 1", "Did you mean 'level'"),
    ],
)
def test_what_makes_no_sense_is_refused(text, message):
    with pytest.raises(WhenThenError, match=message):
        check(text, frame_of(random_log(0, 30)))
