import polars as pl
import pytest

from whenthen import RuleSet, WhenThenError, check, datasets, mine_lagged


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


def test_two_sets_add_and_each_rule_counts_as_before():
    data = datasets.furnace(300).data
    mined = mine_lagged(data, lag="1h", max_when=1, max_then=1, compute="twice=2*wind_volume")[:3]
    by_hand = RuleSet.of("wind_volume > 3400 for 1h => wind_pressure > 340 after 90min..3h")
    assert len(mined)
    both = mined + by_hand
    assert list(map(str, both)) == [*map(str, mined), *map(str, by_hand)]
    apart = [rule.counts for rules in (mined, by_hand) for rule in check(rules, data)]
    assert [rule.counts for rule in check(both, data)] == apart
    assert [rule.counts for rule in check(by_hand + mined, data)] == [apart[-1], *apart[:-1]]


@pytest.mark.parametrize("other", [{"paper": True}, {"exclude": "wind_volume > 3500"}], ids=str)
def test_sets_that_count_differently_do_not_add(other):
    data, options = datasets.furnace(300).data, {"max_when": 1, "max_then": 1}
    with pytest.raises(WhenThenError, match=f"--{next(iter(other))}"):
        mine_lagged(data, **options) + mine_lagged(data, **options, **other)
