import polars as pl
import pytest

from whenthen import RuleSet, WhenThenError, datasets, mine_lagged


@pytest.fixture(scope="module")
def rules():
    return mine_lagged(datasets.furnace(400).data, lag=6, max_when=2, max_then=1)


def test_filters_agree_with_the_rules_one_by_one(rules):
    kept = rules.filter(pl.col("lift") > 2.2, column="wind_volume", lag=6)
    expected = [
        rule
        for rule in rules
        if rule.lift > 2.2 and "wind_volume" in {c.column for c in rule.when + rule.then}
    ]
    assert list(kept) == list(kept.compact()) == expected != []


def test_sorting_keeps_ties_in_order(rules):
    assert list(rules.sort("both")) == sorted(rules, key=lambda rule: -rule.counts.both)


def test_indexing(rules):
    assert rules[-1] == list(rules)[-1]
    assert list(rules[[2, 0]]) == [rules[2], rules[0]]
    assert rules[:0].to_frame().is_empty()
    with pytest.raises(IndexError):
        rules[len(rules)]


def test_an_unknown_column_is_named_with_the_nearest(rules):
    with pytest.raises(WhenThenError, match="Did you mean 'confidence'"):
        rules.sort("confidense")


def test_lags_keep_their_durations_in_one_set():
    rules = RuleSet.of(["a > 1 => b > 1 after 30min", "a > 1 => b > 1 after 45min"])
    assert [rule.delay for rule in rules] == ["30min", "45min"]
    assert [rule.lag for rule in rules.at_step(300)] == [6, 9]


def test_a_notebook_shows_names_as_text():
    assert "<script>" not in RuleSet.of('"<script>" > 1 => b > 1')._repr_html_()
