from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whenthen import Condition, Rule, RuleSet, WhenThenError, parse_rule
from whenthen.rules.cursor import KEYWORDS
from whenthen.rules.durations import MONTH, Duration, parse_lags
from whenthen.rules.rule import Recurring

ODD = [
    "hour of day",
    "a => b",
    "x'\"`\\",
    "5",
    "-1e3",
    "True",
    "°C",
    "andé",
    "in.x",
    "hour",
    "\x1b[2J",
]
names = st.one_of(st.sampled_from(ODD + sorted(KEYWORDS)), st.text(max_size=5))
numbers = st.floats(allow_nan=False, allow_infinity=False)
spans = st.sampled_from(["1 step", "6 steps", "1h30min", "0.25s", "2d", "7d", "1w", "1mo"])
SIGNALS = ["change over {}", "percent change over {}", "minus its median over {}", "mean over {}"]
SIGNALS += ["spread over {}", "percent from its median over {}", "minus inlet", 'minus "a for {}"']
TIMINGS = ["for {}", "within the last {}", "as of {} ago", "starts", "starts within {}"]


def chains(phrases):
    nodes = st.builds(str.format, st.sampled_from(phrases), spans)
    return st.lists(nodes, max_size=2).map(lambda chain: " ".join(chain) or None)


zones = st.sampled_from([None, UTC, timezone(timedelta(hours=-3, minutes=-30))])


@st.composite
def conditions(draw):
    low, high = sorted(draw(st.tuples(numbers, numbers)))
    values = st.one_of(names, st.booleans(), st.integers(-(2**53), 2**53), numbers)
    tests = [{key: low / 2} for key in ("ge", "gt", "le", "lt")] + [{"ge": low, "le": high}]
    tests += [{"eq": draw(values)}, {"ne": draw(values)}, {"has": draw(names)}]
    if low < low / 2 + high / 2 < high:
        tests += [{"gt": low, "lt": high}, {"ge": low, "lt": high}]
    signal = draw(chains(SIGNALS) | st.just("hour of day"))
    column = "time" if signal == "hour of day" else draw(names)
    return Condition(
        column,
        signal=signal,
        timing=draw(chains(TIMINGS)),
        state=draw(st.none() | names),
        **draw(st.sampled_from(tests)),
    )


@st.composite
def rules(draw):
    sides = st.lists(conditions(), min_size=1, max_size=2).map(tuple)
    zone = draw(zones)
    times = st.datetimes().map(lambda time: time.replace(tzinfo=zone))
    moments = draw(st.sampled_from([times, st.integers(1, 10**9)]))
    every, length = draw(st.sampled_from([("day", 86_399), ("week", 604_799)]))
    return Rule(
        draw(sides),
        draw(sides),
        lag := draw(st.integers(0, 500)),
        draw(st.none() | st.tuples(moments, moments).map(sorted).map(tuple)),
        draw(st.none() | st.builds(Recurring, st.just(every), *[st.integers(0, length)] * 2)),
        draw(st.none() | moments),
        draw(st.sampled_from([0.001, 7, 300, 86_400, MONTH])),
        earliest=draw(st.none() | st.integers(0, lag)),
    )


@settings(max_examples=200)
@given(rules())
def test_every_rule_comes_back_from_its_text_and_its_file(tmp_path_factory, rule):
    assert str(rule).isprintable()
    again = parse_rule(str(rule), step_seconds=rule.step_seconds)
    # `starts within` is printed as the range that it equals.
    assert str(again) == str(rule) if rule.warns and rule.earliest is None else again == rule
    path = tmp_path_factory.getbasetemp() / "printed.json"
    path.write_bytes(b"".join(RuleSet.of(rule).json_parts()))
    assert list(RuleSet.load(path)) == [rule]


ODD_WORDS = (
    "a b 'c d' \" ` \\ and => -> then when in has = == >= < [ ( ] ) , 1 -2.5 1e999 9" + "9" * 30
    + " nan after 0 30min 0s 1e9d 999999999999999y during to .. since 2024-01-01 2024-13-45T25:00"
    " 0001-01-01T00:00+23:59 every day week Monday 06:00 \ud800 \0 ٣ true İn \u017fince"
)  # fmt: skip
WORDS = [*ODD_WORDS.split(), "change over", "starts within", "hour of day"]
SOUND = (
    "a change over 30min in [ 1 , 2 ] and b = on => c has x starts within 6 after 1h during 1 to 9"
)


@settings(max_examples=600)
@given(
    st.lists(st.tuples(st.integers(0, 27), st.integers(0, 2), st.sampled_from(WORDS)), max_size=3)
)
def test_damaged_text_is_a_rule_or_our_own_error(edits):
    words = SOUND.split()
    for at, removed, word in edits:
        words[at : at + removed] = [word]
    try:
        (rule,) = found = RuleSet.of([" ".join(words)])
    except WhenThenError:
        return
    assert str(rule) in repr(found)
    assert b"".join(found.json_parts())


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("WHEN outside temp<3 THEN door == half open", '"outside temp" < 3 => door = "half open"'),
        ("a in (1,2] -> b = true after 90 minutes", "a in (1, 2] => b = true after 1h30min"),
        ("Items has d then Items has c after 3", "Items has d => Items has c after 3 steps"),
        ("a > 1 => b > 2 starts within 1h", "a > 1 => b > 2 starts after 1 step..1h"),
    ],
)
def test_loose_spellings(text, printed):
    assert str(RuleSet.of(text)[0]) == printed


def test_a_syntax_error_points_at_its_place():
    with pytest.raises(WhenThenError, match="a number at character 17") as error:
        parse_rule("a > 1 => b in [ x, 2]")
    line, pointer = str(error.value).splitlines()[1:]
    assert line[pointer.index("^")] == "x"


@pytest.mark.parametrize(
    ("text", "steps"), [("6", 6), ("29min", 6), ("150s", 1), ("149s", 0), ("1h 5min", 13)]
)
def test_a_duration_rounds_to_steps(text, steps):
    assert Duration.parse(text).steps(300) == steps


@pytest.mark.parametrize(
    ("text", "step", "message"),
    [
        ("3..1", 1, "backward"),
        ("-1", 1, "zero or more"),
        ("1h", None, "no time"),
        ("1..", 1, "not a"),
    ],
)
def test_bad_lags_are_refused(text, step, message):
    with pytest.raises(WhenThenError, match=message):
        parse_lags(text, step, 100)


def test_a_period_keeps_its_zone():
    start, _ = parse_rule(
        "a > 1 => b > 1 during 2024-01-01T00:00+02:00 to 2024-01-02T00:00Z"
    ).period
    assert start == datetime(2023, 12, 31, 22, tzinfo=UTC)
