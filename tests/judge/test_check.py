from datetime import datetime

import naive
import polars as pl
import pytest
from naive import episodes
from random_logs import TIMINGS, frame_of, random_log, rows_of, twin_counts, written

from whenthen import RuleSet, WhenThenError, check, datasets, mine, mine_lagged, mine_segments

BY_HAND = [
    "level in (2, 7] and alarms has p => flow < 1.5 and mode = run after 2",
    "mode = never => level = 4",
    "flow > 0 => alarms has q after 65 during 2025-03-03T00:03:21 to 2025-03-03T00:25",
    "level >= 3 => mode = wait after 1 every day 00:30 to 00:07",
    "level >= 3 => level < 3 after 100000",
]
MINERS = {
    "lagged": (mine_lagged, {"lag": "0..2", "min_support": 0.1, "max_when": 2}),
    "lagged by the paper": (mine_lagged, {"lag": 2, "paper": True, "min_confidence": 0.3}),
    "lagged signals": (mine_lagged, {"signal": ["flow change over 2"], "max_when": 1}),
    "segments": (mine_segments, {"lag": 1, "evaluations": 800}),
    "segments by the paper": (mine_segments, {"lag": 1, "paper": True, "evaluations": 400}),
    "mine": (mine, {"lag": "0..2"}),
}


@pytest.mark.parametrize("timing", TIMINGS)
def test_rules_by_hand_count_as_the_twin_does(timing):
    log = random_log(4, 300, timing)
    for rule in written(check(BY_HAND, frame_of(log))):
        pairs = naive.pairs_of(log, rule["lag"], rows_of(log, rule))
        assert rule["counts"] == twin_counts(log, rule)
        assert rule["episodes"] == episodes(log, rule["when"], rule["then"], pairs)


@pytest.mark.parametrize("clock", ["jitter", "zoned", "none"])
@pytest.mark.parametrize("name", MINERS)
def test_mined_rules_recount_exactly_from_file_and_text(name, clock, tmp_path):
    miner, options = MINERS[name]
    data = frame_of(random_log(6, 600, "jitter"))
    if clock == "zoned":
        # The clocks go back half an hour into this log.
        time = pl.col("time") + (datetime(2025, 10, 26, 0, 30) - data["time"][0])
        data = data.with_columns(time.dt.convert_time_zone("Europe/Oslo"))
    data = data.drop("time") if clock == "none" else data
    rules = miner(data, **options)
    rules.save(tmp_path / "rules.json")
    recounted = check(tmp_path / "rules.json", data)
    assert list(recounted) == list(rules) != []
    assert recounted.frame["counts"].equals(rules.frame["counts"])
    for now, before in zip(recounted, rules, strict=True):
        assert now.earlier.items() >= before.counts._asdict().items()
        assert now.earlier.get("verdict") == before.verdict
    if miner is mine_lagged:
        assert recounted.frame["recent"].equals(rules.frame["recent"])
    # Text alone does not record the paper's way of counting.
    if name != "lagged by the paper":
        from_text = check([str(rule) for rule in rules[:150]], data)
        assert from_text.frame["counts"].equals(rules[:150].frame["counts"])


def test_other_data_may_have_another_step_order_and_more_columns():
    data, planted = datasets.greenhouse(2000)
    coarse = data.gather_every(2)
    shuffled = coarse.select(reversed(coarse.columns)).with_columns(extra=pl.col("wind") * 2)
    rule = check(planted, shuffled)[0]
    fires = (coarse["irrigation"] == "on") & (coarse["wind"] < 3)
    assert (rule.lag, rule.delay) == (3, "30min")
    assert rule.counts.both == (fires & (coarse["humidity"].shift(-3) >= 85)).sum()


def test_a_period_outside_the_data_counts_over_all_of_it_and_says_so():
    data, rule = frame_of(random_log(0, 100)), "level > 2 => mode = run"
    checked = check([rule + " during 2001-01-01 to 2001-02-01", rule], data)
    assert checked[0].counts == checked[1].counts
    assert "outside" in checked[0].note
    assert "outside" in checked.notes[0]


def test_threads_change_nothing():
    data = datasets.furnace(20_000).data
    rules = mine_lagged(data, lag="1..2", max_when=2, max_then=1, min_confidence=0.35)
    assert len(rules) > 2000
    assert check(rules, data, threads=1) == check(rules, data, threads=3)


def test_no_rules_check_to_none():
    assert len(check(RuleSet.of([]), datasets.aloe_segment())) == 0


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("levle > 1 => flow > 1", "no column 'levle'. Did you mean 'level'"),
        ("alarms > 1 => flow > 1", "baskets"),
        ("level = high => flow > 1", "numbers"),
        ("level > 1 => flow > 1 during 1 to 5", "as times"),
    ],
)
def test_rules_that_do_not_fit_are_refused(rule, message):
    with pytest.raises(WhenThenError, match=message):
        check(rule, frame_of(random_log(0, 100)))


def test_a_misspelled_value_is_pointed_out():
    data = pl.DataFrame({"sky": ["Clouds", "clear"] * 5, "rain": [1, 0] * 5})
    found = check(["sky = clouds => rain = 1", "sky = fog => rain = 1"], data)
    assert [rule.counts.when for rule in found] == [0, 0]
    assert found.notes == ("'sky = clouds' never holds. Did you mean 'Clouds'?",)


def test_a_mapping_is_not_taken_for_texts_of_rules():
    with pytest.raises(WhenThenError, match="a rule file"):
        check({"format": "whenthen-rules"}, datasets.basket_example())
