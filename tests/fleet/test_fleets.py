"""Fleets on threads: how units are found, merged and counted."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen import RuleSet, WhenThenError, datasets
from whenthen.fleet import merging

PLANTED = "irrigation = on and wind < 3 => humidity >= 85 after 30min"
LAGGED = {"lag": 6, "target": "humidity", "max_when": 2}


def counts_of(rule):
    return {unit["unit"]: tuple(unit["counts"].values()) for unit in rule.units}


def test_check_counts_each_unit_apart_and_sums(houses, table):
    rules = whenthen.check(PLANTED, table, by="house")
    alone = {name: whenthen.check(PLANTED, log)[0].counts for name, log in houses.items()}
    assert counts_of(rules[0]) == alone
    assert list(rules[0].counts) == np.sum(list(alone.values()), axis=0).tolist()
    assert [unit["holds"] for unit in rules[0].units] == [True] * 4 + [False] * 2
    assert (rules[0].holds_in, rules.settings["units"], rules.complete) == (4, 6, True)


def test_a_lag_never_crosses_from_one_unit_to_the_next():
    frame = pl.DataFrame({"pump": [10, 10, 2, 2], "a": [0, 9, 0, 0], "b": [0, 0, 9, 0]})
    rule = whenthen.check("a > 5 => b > 5 after 1", frame, by="pump")[0]
    assert list(counts_of(rule).items()) == [("2", (1, 1, 0, 0, 0)), ("10", (1, 1, 0, 0, 0))]


@pytest.mark.parametrize(
    "layout", ["files", "hive", "deep hive", "subfolders", "parquet", "csv", "parts", "text parts"]
)
def test_every_layout_gives_the_same_rules(houses, table, tmp_path, layout):
    data, by, halves = tmp_path, None, list(enumerate(table.iter_slices(9000)))
    if layout == "files":
        for name, log in houses.items():
            log.write_csv(tmp_path / f"{name}.csv")
        (tmp_path / "README.md").write_text("Six greenhouses")
        RuleSet.of(PLANTED).save(tmp_path / "rules.json")
    elif "hive" in layout:
        dated = table.with_columns(day=pl.col("time").dt.day()) if "deep" in layout else table
        dated.write_parquet(tmp_path, partition_by=["day", "house"][-dated.width + 4 :])
    elif layout == "subfolders":
        for at, half in halves:
            for (name,), log in half.group_by("house"):
                log.drop("house").write_parquet(tmp_path / name / f"{at}.parquet", mkdir=True)
    else:
        by, ending = "house", "csv" if layout in ("csv", "text parts") else "parquet"
        for at, part in halves if "parts" in layout else [("all", table)]:
            getattr(part, f"write_{ending}")(tmp_path / f"{at}.{ending}")
        data = tmp_path if "parts" in layout else tmp_path / f"all.{ending}"
    found, expected = (
        whenthen.mine_lagged(given, by=column, **LAGGED)
        for given, column in [(data, by), (table, "house")]
    )
    assert len(found) > 0
    assert found.to_frame().equals(expected.to_frame())


def test_states_are_merged_and_share_one_set_of_bounds(houses, table):
    rules = whenthen.mine_lagged(table, by="house", **LAGGED)
    best = rules[0]
    assert [c.column for c in best.when] == ["wind", "irrigation"]
    assert (best.found_in, best.holds_in) == (4, 4)
    own = [whenthen.mine_lagged(log, **LAGGED).conditions[0].lt for log in houses.values()]
    assert best.when[0].lt == sorted(own)[2]
    assert counts_of(best)["g3"] == whenthen.check(best, houses["g3"])[0].counts


def test_a_fleet_of_one_is_that_log(houses):
    log = houses["g1"]
    for call, options in [
        (whenthen.mine_lagged, {"lag": "1,6", "min_confidence": 0.5}),
        (whenthen.mine_segments, {"lag": 6, "evaluations": 1000}),
    ]:
        plain, fleet = call(log, **options), call(log.with_columns(u=1), by="u", **options)
        found, own = ({(r.when, r.then, r.lag, r.counts) for r in rs} for rs in (fleet, plain))
        assert found == own


def test_the_short_list_pools_the_units_and_counts_on_each(houses, table):
    best = whenthen.mine(table, by="house", target="humidity", lag="0..1h")[0]
    assert {c.column for c in best.when} == {"wind", "irrigation"}
    assert (best.lag, best.verdict, best.holds_in) == (6, "confirmed", 4)
    assert counts_of(best)["g3"] == whenthen.check(best, houses["g3"])[0].counts


def test_rare_failures_are_found_though_some_units_have_none():
    data, (planted,) = datasets.failing_fleet(24, 4000)
    best = whenthen.mine(data, by="unit", target="failure")[0]
    assert (best.when, best.then, best.verdict) == (planted.when, planted.then, "confirmed")
    assert 0 < sum(unit["counts"]["then"] == 0 for unit in best.units) < len(best.units) == 24


def test_what_a_search_of_each_unit_saw_confirms_nothing(table):
    rules = whenthen.mine_lagged(table, by="house", **LAGGED)[:1]
    later = table.with_columns(pl.col("time").dt.offset_by("1y"))
    verdicts = [
        whenthen.check(rules, data)[0].verdict for data in (table.filter(house="g2"), later)
    ]
    assert verdicts == ["unconfirmed", "confirmed"]


def test_units_that_ran_at_other_times_share_their_lasting_rules(houses):
    later = houses["g2"].with_columns(pl.col("time").dt.offset_by("1y"))
    fleet = pl.concat([houses["g1"].with_columns(u=1), later.with_columns(u=2)])
    best = whenthen.mine_segments(fleet, by="u", lag=6, target="humidity", evaluations=2000)[0]
    assert (best.period, best.holds_in) == (None, 2)


def test_a_year_can_name_the_units_and_be_part_of_the_time():
    days = pl.date_range(date(2020, 1, 1), date(2021, 12, 31), eager=True).dt
    log = pl.DataFrame({"year": days.year(), "month": days.month(), "day": days.day()})
    log = log.with_columns(a=pl.int_range(pl.len()) % 7)
    rules = whenthen.check("a >= 0 => a >= 0 after 2d", log, by="year")
    assert [counts[0] for counts in counts_of(rules[0]).values()] == [364, 363]
    assert len(whenthen.Watcher(rules).close(log)) == 2 * len(log)


def test_saved_fleet_rules_recount_alike_and_remember_their_column(table, tmp_path):
    rules = whenthen.mine_segments(table, by="house", lag=6, evaluations=1000, outliers=True)
    rules.save(tmp_path / "rules.json")
    again = whenthen.check(tmp_path / "rules.json", table)
    assert again.frame["units"].equals(rules.frame["units"])
    assert again.frame["earlier"].equals(rules.frame["counts"], check_names=False)
    for name in ("rules.csv", "rules.parquet"):
        rules.save(tmp_path / name)
    assert pl.read_csv(tmp_path / "rules.csv")["holds_in"].equals(rules.frame["holds_in"])


def test_a_fleets_report_has_each_units_counts(table, folder, tmp_path):
    for data, rules in [(folder, PLANTED), (table, whenthen.check(PLANTED, table, by="house"))]:
        whenthen.report(rules, data, tmp_path / "page.html")
        assert "It holds in" in (tmp_path / "page.html").read_text()


def test_jobs_on_one_timeline_refuse_a_fleet(table, folder):
    rules = whenthen.check(PLANTED, table, by="house")
    with pytest.raises(WhenThenError, match="'house' names several units"):
        whenthen.explain(rules, table)
    with pytest.raises(WhenThenError, match="a folder of units"):
        whenthen.explain(PLANTED, folder)
    one = table.filter(house="g2")
    assert whenthen.explain(rules, one)[0].counts == counts_of(rules[0])["g2"]


def test_units_may_differ_in_step_columns_and_span(houses, folder):
    houses["g2"].gather_every(2).write_csv(folder / "g2.csv")
    houses["g3"].drop("wind").write_csv(folder / "g3.csv")
    houses["g4"].with_columns(pl.col("time").dt.offset_by("1y")).write_csv(folder / "g4.csv")
    rules = whenthen.check([PLANTED, PLANTED + " during 2026-04-01 to 2026-04-05"], folder)
    assert rules.step_seconds == 300
    whole, during = map(counts_of, rules)
    assert whole["g2"] == whenthen.check(PLANTED, folder / "g2.csv")[0].counts
    assert whole["g3"] == during["g4"] == (0, 0, 0, 0, 0)
    assert (whole["g4"][0], during["g1"][0]) == (2994, 4 * 288 + 1)
    assert "In g3: There is no column 'wind'" in " ".join(rules.notes)
    mined = whenthen.mine_lagged(folder, **LAGGED | {"lag": "30min"})
    assert (mined[0].lag, mined[0].found_in) == (6, 3)


@pytest.mark.parametrize(
    ("name", "content"),
    [("g7.parquet", b"PAR1 cut short"), ("g7.csv", b""), ("g7.txt", b"note\nto\nself\nto\n")],
)
def test_an_unreadable_unit_is_named_and_the_result_is_incomplete(folder, name, content):
    whole = whenthen.mine_lagged(folder, **LAGGED)
    (folder / name).write_bytes(content)
    for rules in (whenthen.mine_lagged(folder, **LAGGED), whenthen.check(whole, folder)):
        assert not rules.complete
        assert list(rules.settings["failed_units"]) == ["g7"]
        assert any("1 unit could not be used: g7" in note for note in rules.notes)
        assert rules.frame["units"].equals(whole.frame["units"])


def test_a_long_merged_list_is_cut_and_says_so(table, monkeypatch):
    monkeypatch.setattr(merging, "MAX_CELLS", 30)
    rules = whenthen.mine_lagged(table, by="house", lag=1, min_confidence=0.4)
    assert (len(rules), rules.complete) == (5, False)
    assert rules.frame["found_in"].min() >= 5


def test_no_rules_is_a_result(table):
    for rules in (
        whenthen.mine_lagged(table, by="house", min_support=0.9, min_udp=1),
        whenthen.mine_segments(table, by="house", min_support=1, evaluations=100),
    ):
        assert (len(rules), rules.complete) == (0, True)
        assert "No unit gave a rule" in rules.notes[0]


def test_the_papers_example_holds_in_each_copy():
    example = datasets.basket_example()
    fleet = pl.concat([example.with_columns(copy=n) for n in range(3)])
    options = {"min_support": 0.5, "min_udp": 0.1, "min_confidence": 0.4, "items": "Items"}
    (rule,) = whenthen.mine_lagged(fleet, by="copy", lag=3, paper=True, **options)
    assert (str(rule.when[0]), rule.confidence, rule.holds_in) == ("Items has d", 3 / 7, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table, _: whenthen.mine_lagged(table, by="hous"), "Did you mean 'house'"),
        (lambda table, _: whenthen.mine_lagged(table, by="house", target="x"), "no column 'x'"),
        (lambda table, _: whenthen.check("wnd > 1 => wind > 1", table, by="house"), "mean 'wind'"),
        (
            lambda table, _: whenthen.mine_lagged(table.with_row_index(), by="index"),
            "not name units",
        ),
        (lambda _, empty: whenthen.mine_lagged(empty), "holds no logs"),
    ],
)
def test_bad_input_names_its_cause(table, tmp_path, call, message):
    with pytest.raises(WhenThenError, match=message):
        call(table, tmp_path)


def test_a_unit_of_one_row_does_not_set_the_step(table):
    data = pl.concat([table, table[:1].with_columns(house=pl.lit("new"))])
    for rules in (
        whenthen.check("wind < 3 => humidity >= 85 after 6", data, by="house"),
        whenthen.mine_lagged(data, by="house", **LAGGED),
    ):
        assert (rules.step_seconds, rules[0].lag) == (300, 6)


@pytest.mark.parametrize(("name", "rows"), [("a", 1), ("z", 1), ("a", 2), ("z", 7)])
def test_a_very_short_unit_is_counted_with_the_rest(table, name, rows):
    short = table.filter(house="g1")[:rows].with_columns(house=pl.lit(name))
    for options in (LAGGED, {"lag": "30min"}):
        rules = whenthen.mine_lagged(pl.concat([table, short]), by="house", **options)
        assert (rules.complete, rules.settings["units"]) == (True, 7)
        assert rules[0].holds_in >= 4
        assert counts_of(rules[0])[name][0] == max(0, rows - rules[0].lag)


@pytest.mark.parametrize(
    ("mine", "options"),
    [
        (whenthen.mine_lagged, {"lag": 1}),
        (whenthen.mine_segments, {"paper": True, "evaluations": 400}),
    ],
)
def test_max_rules_bounds_the_merged_list(table, mine, options):
    rules = mine(table, by="house", max_rules=2, **options)
    assert (len(rules), rules.complete) == (2, False)
