"""The verdicts that `check` gives."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from whenthen import check, datasets, mine, mine_lagged
from whenthen.judge.constants import MOST_CHECKED


@pytest.fixture(scope="module")
def greenhouse():
    return datasets.greenhouse()


@pytest.fixture(scope="module")
def mined(greenhouse):
    return mine(greenhouse.data.head(6000), target="humidity")[:1]


def test_rules_by_hand_are_judged_on_all_the_rows(greenhouse):
    wrong = ["vent = open => humidity >= 85 after 30min", "sunlight > 300 => outside_temp > 13"]
    never = "wind > 99 => humidity > 0 after 1"
    *planted, unrelated, daily, absent = check(
        [*map(str, greenhouse.planted), *wrong, never], greenhouse.data
    )
    assert {rule.verdict for rule in planted} == {"confirmed"}
    assert all(rule.expected < 0.6 and rule.holdout is None for rule in planted)
    assert (unrelated.verdict, unrelated.reason) == ("unconfirmed", "no better than chance")
    assert (daily.verdict, daily.reason) == ("unconfirmed", "time of day")
    assert (absent.verdict, absent.p_value, absent.expected) == ("unconfirmed", None, None)


def test_shuffled_data_undoes_a_verdict(greenhouse, mined):
    data = greenhouse.data.with_columns(pl.col("humidity").shuffle(seed=0))
    (rule,) = check(mined, data)
    assert (rule.earlier["verdict"], rule.verdict) == ("confirmed", "unconfirmed")
    assert rule.expected == pytest.approx(rule.base_rate, abs=0.02)


def test_only_rows_that_the_search_did_not_see_judge(greenhouse, mined):
    (same,) = check(mined, greenhouse.data.head(6000))
    assert (same.holdout, same.p_value) == (mined[0].holdout, pytest.approx(mined[0].p_value))
    (grown,) = check(mined, greenhouse.data)
    assert grown.holdout["pairs"] == same.holdout["pairs"] + len(greenhouse.data) - 6000
    (trimmed,) = check(mined, greenhouse.data.slice(3000, 3000))
    assert 0.4 < trimmed.holdout["pairs"] / trimmed.counts.pairs < 0.6
    (other,) = check(mined, datasets.greenhouse(seed=1).data)
    assert (other.verdict, other.holdout) == ("confirmed", None)


def test_lagged_rules_saw_all_their_data_and_a_long_list_is_screened(greenhouse):
    data = greenhouse.data.select("time", "wind", "irrigation", "humidity", "fan")
    rules = mine_lagged(data.head(1000), lag="1..6", min_confidence=0.3, min_support=0.02)
    assert len(rules) > MOST_CHECKED
    older = replace(rules, settings={k: v for k, v in rules.settings.items() if k != "searched"})
    for each in (rules, older):
        assert check(each, data.head(1000)).frame["verdict"].unique().to_list() == ["unconfirmed"]
    later = check(rules, data.head(2500))
    passed = [rule for rule in later if rule.verdict == "confirmed"]
    assert any({c.column for c in rule.when} == {"wind", "irrigation"} for rule in passed)
    assert np.count_nonzero(later.frame["expected"].is_not_null()) == MOST_CHECKED
