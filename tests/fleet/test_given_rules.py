"""Conditions over time, event logs and firings, each unit apart from the next."""

import polars as pl
import pytest

import whenthen
from whenthen import WhenThenError, datasets
from whenthen.fleet import tallies

RULES = [
    "wind mean over 1h < 3 and irrigation = on for 20min => humidity >= 85 after 10min..40min",
    "irrigation != off as of 30min ago => humidity >= 85 starts after 5min..1h",
    "irrigation = on starts and wind < 3 within the last 1h => humidity minus wind > 80 after 6",
]


@pytest.mark.parametrize("small_rows", [0, 5000], ids=["one by one", "end to end"])
@pytest.mark.parametrize("kept", [1, 0.9])
def test_conditions_over_time_count_as_in_each_unit_alone(houses, monkeypatch, small_rows, kept):
    monkeypatch.setattr(tallies, "SMALL_ROWS", small_rows)
    texts = [
        *RULES,
        "wind spread over 2h > 0.7 => wind change over 1h > 0 every day 06:00 to 09:00",
    ]
    logs = [
        log[: 12 + 500 * at].sample(fraction=kept, seed=at).sort("time")
        for at, log in enumerate(houses.values())
    ]
    fleet = pl.concat(log.with_columns(house=at) for at, log in enumerate(logs))
    rules, alone = (
        whenthen.check(texts, fleet, by="house"),
        [whenthen.check(texts, x) for x in logs],
    )
    for rule, *own in zip(rules, *alone, strict=True):
        assert [unit["counts"] for unit in rule.units] == [one.counts._asdict() for one in own]
        assert rule.episodes == sum(one.episodes for one in own)
        assert rule.counts.both > 0


@pytest.mark.parametrize("form", ["by", "plain", "csv", "parquet", "renamed"])
def test_an_event_log_of_many_machines(tmp_path, form):
    log, planted = datasets.event_fleet(12, 4000)
    assert log.select("time", "unit").is_duplicated().any()
    data, by = log, {"by": "unit", "parquet": "unit", "renamed": "line"}.get(form)
    if form in ("csv", "parquet"):
        getattr(log, f"write_{form}")(data := tmp_path / f"events.{form}")
    (rule,) = whenthen.check(planted, log.rename({"unit": by}) if by == "line" else data, by=by)
    when = both = 0
    for _, own in log.group_by("unit"):
        failures = own.filter(event="failure")["time"]
        for time in own.filter(event="E3")["time"]:
            if (own["time"].max() - time).total_seconds() >= 24 * 3600:
                when += 1
                both += (failures - time).dt.total_hours().is_between(12, 24).any()
    assert (rule.step_seconds, len(rule.units)) == (3600, 12)
    assert (rule.counts.when, rule.counts.both) == (when, both)
    assert both > 10


def test_firings_keep_the_order_of_the_table_that_held_the_units(houses, table):
    mixed = pl.concat([table, table[:1].with_columns(house=None)]).sample(
        fraction=1, shuffle=True, seed=0
    )
    found = whenthen.fires(RULES, mixed, by="house")
    assert found.columns == ["time", "house", "rule_0", "rule_1", "rule_2"]
    assert found["house"].equals(mixed["house"])
    assert found.filter(pl.col("house").is_null()).row(0)[2:] == (False,) * 3
    for name, log in houses.items():
        own = found.filter(house=name).drop("house").sort("time")
        assert own.equals(whenthen.fires(RULES, log))
    frame = mixed.to_pandas().set_axis(range(len(mixed), 0, -1))
    on_index = whenthen.fires(RULES, frame, by="house")
    assert on_index.index.equals(frame.index)
    assert on_index["rule_2"].tolist() == found["rule_2"].to_list()


def test_firings_of_a_folder_and_of_a_unit_that_lacks_a_column(houses, folder):
    houses["g2"].drop("wind").write_csv(folder / "g2.csv")
    own = whenthen.fires(RULES, folder).filter(unit="g2")
    assert not own["rule_0"].any()
    assert own["rule_1"].equals(whenthen.fires(RULES, houses["g2"])["rule_1"])
    with pytest.raises(WhenThenError, match="Did you mean 'wind'"):
        whenthen.fires("wnd > 1 => humidity > 1", folder)
