import json
import os
from datetime import UTC, datetime, timedelta
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen import WhenThenError, charts
from whenthen.counting.recount import Recount
from whenthen.show import facts, files
from whenthen.show.drawing import lags, layers, links, traces
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner

OPENINGS = {".png": b"\x89PNG", ".svg": b"<svg", ".pdf": b"%PDF"}


def rows_of(chart):
    """Every row that a chart draws."""
    found = []

    def note(part):
        found.extend(row for row in part.get("values", ()) if isinstance(row, dict))
        return part

    spec = json.loads(json.dumps(chart.to_dict(validate=False)), object_hook=note)
    return found + [row for rows in spec.get("datasets", {}).values() for row in rows]


def texts_of(path):
    return ["".join(text.itertext()) for text in ElementTree.parse(path).findall(".//{*}text")]


def test_thinning_keeps_every_peak_and_a_lone_hit():
    level = np.random.default_rng(0).uniform(size=200_000)
    level[[77_777, 123_457, 199_999]] = 50, -40, 30
    data = pl.DataFrame({"level": level, "other": -level})
    rows = rows_of(charts.series("level > 40 => other < 0", data))
    line, held = (
        next(r for r in rows if r["name"] == name) for name in ("WHEN level > 40", "Held")
    )
    assert len(line["time"]) <= traces.BUCKETS + traces.CLOSE_UP
    assert (max(line["high"]), min(line["low"]), line["high"][-1]) == (50, -40, 30)
    assert (held["start"], held["end"]) == ([77_778], [77_779])


def test_an_outcome_is_drawn_under_its_firing():
    data = pl.DataFrame({"a": np.arange(50.0), "b": np.arange(50.0) ** 2})
    rows = rows_of(charts.series("a > 5 => b > 9 after 3", data))
    then = next(row for row in rows if row["name"].startswith("THEN"))
    assert then["low"] == [*(np.arange(3.0, 50) ** 2), None, None, None]


@pytest.mark.parametrize(
    "text",
    [
        "wind mean over 30min < 3 for 20min => humidity >= 85 after 10min..1h",
        "irrigation = on within the last 30min => humidity >= 85 starts after 15min..1h",
        "inside_temp minus outside_temp > 5 as of 1h ago => vent != open after 20min",
        "irrigation = on starts => humidity >= 85 starts within 1h every day 06:00 to 18:00",
        "heater = on => co2 >= 900 after 1h since 2026-04-09T00:00:00",
    ],
)
def test_the_charts_count_each_kind_of_condition_as_check_does(greenhouse, text):
    data = greenhouse.filter(np.random.default_rng(0).random(len(greenhouse)) > 0.02)
    rules = whenthen.check(text, data)
    recount, tally = Recount(rules, whenthen.read(data), Runner()), facts.own_counts(rules[0])
    episodes = traces.Trace(recount, 0, Vectors(recount.table)).episodes
    assert (episodes.held.sum(), episodes.missed.sum()) == (tally.both, tally.when - tally.both)
    assert len(episodes.start) == rules[0].episodes > 5
    (own,) = (row for row in lags.lag_rows(recount)[0] if row["own"])
    assert own["confidence"] == pytest.approx(tally.confidence, abs=1e-4)


def test_the_repeated_autumn_hour_is_drawn_twice_and_labelled_by_the_logs_clock(tmp_path):
    start = datetime(2025, 10, 25, 23, tzinfo=UTC)
    times = pl.datetime_range(start, start + timedelta(hours=4), "10m", eager=True)
    data = pl.DataFrame({"time": times.dt.convert_time_zone("Europe/Oslo"), "a": np.arange(25.0)})
    chart = charts.series("a > 5 => a > 9 after 1", data)
    line = next(row for row in rows_of(chart) if "low" in row)
    assert set(np.diff(line["time"])) == {600_000}
    charts.save(chart, tmp_path / "chart.svg")
    texts = texts_of(tmp_path / "chart.svg")
    assert texts.count("02:00") == 4  # Twice in the close-up, and twice in the strip.
    assert any("26 Oct 2025" in text for text in texts)


def test_the_map_has_an_arrow_for_each_direct_link_and_a_box_for_each_group(linked):
    group = ("humidity", "inside_temp")
    assert {pair: (row["rule"], row["delay"]) for pair, row in links.arrows(linked).items()} == {
        (("irrigation",), group): (0, "30min"),
        (("wind",), group): (0, "20min"),
        (group, ("co2",)): (1, "10min to 1h"),
    }


@pytest.mark.parametrize("seed", range(20))
def test_nothing_overlaps_in_a_layout(seed):
    random = np.random.default_rng(seed)
    edges = list({(a, b) for a, b in random.integers(8, size=(12, 2)).tolist() if a != b})
    nodes, paths = layers.lay_out({node: 40 for edge in edges for node in edge}, edges, 20)
    assert [(path[0], path[-1]) for path in paths] == [(nodes[a], nodes[b]) for a, b in edges]
    boxes = [(stop, 40) for stop in nodes.values()] + [(s, 20) for p in paths for s in p[1:-1]]
    for (one, tall), (other, taller) in combinations(boxes, 2):
        assert one.layer != other.layer or abs(one.y - other.y) >= (tall + taller) / 2 - 1e-9


def test_a_line_breaks_at_a_gap():
    times = [datetime(2026, 1, 1) + timedelta(hours=h) for h in (*range(20), *range(90, 110))]
    data = pl.DataFrame({"time": times, "a": np.arange(40.0), "b": np.arange(40.0) ** 2})
    line = next(r for r in rows_of(charts.series("a > 5 => b > 9", data)) if "low" in r)
    assert line["low"][19:22] == [19, None, 20]


def test_the_lag_curve_peaks_at_the_planted_delay(judged, greenhouse):
    rows = rows_of(charts.lag(judged[1], greenhouse))
    peak = max(rows, key=lambda row: row["confidence"])
    assert (peak["delay"], peak["own"]) == ("30min", True)
    assert peak["confidence"] == pytest.approx(judged[1].confidence, abs=1e-4)


def test_the_stacked_bars_add_up_to_the_scores(judged, greenhouse):
    explained = whenthen.explain(judged[1], greenhouse, weights={"when_coverage": 2})
    ends = {row["end"] for row in rows_of(charts.criticality(explained)) if row["last"]}
    assert sorted(ends) == pytest.approx(sorted(e["score"] for e in explained[0].criticality))


def test_the_overviews_place_each_rule(judged, greenhouse):
    assert {row["rule"] for row in rows_of(charts.scatter(judged))} == {0, 1, 2, 3}
    leads = {(row["WHEN"], row["THEN"]): row["delay"] for row in rows_of(charts.leads(judged))}
    assert (leads["wind", "humidity"], leads["sunlight", "co2"]) == ("30min", "0")
    (recent,) = rows_of(charts.timeline(judged, greenhouse))
    assert (recent["rule"], recent["end"]) == (3, recent["last"])


def test_a_chart_that_lacks_its_data_or_a_rule_says_so(judged, greenhouse, tmp_path):
    with pytest.raises(WhenThenError, match="needs the data"):
        charts.profile(judged)
    with pytest.raises(WhenThenError, match="no rule to draw"):
        charts.series(judged[:0], greenhouse)
    with pytest.raises(WhenThenError, match=r"\.png, \.svg or \.pdf"):
        charts.save(charts.scatter(judged), tmp_path / "chart.gif")


@pytest.mark.parametrize("ending", OPENINGS)
def test_a_chart_replaces_its_file_whole_or_not_at_all(judged, tmp_path, monkeypatch, ending):
    path = tmp_path / f"chart{ending}"
    charts.save(charts.scatter(judged), path)
    earlier = path.read_bytes()
    assert earlier.startswith(OPENINGS[ending])

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(WhenThenError, match="No space left"):
        charts.save(charts.scatter(judged[:1]), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]


def test_a_commands_picture_has_every_chart_and_keeps_names_as_text(marked_up, tmp_path):
    rules, data = marked_up
    files.write(rules, data, tmp_path / "rules.svg", {})
    texts = texts_of(tmp_path / "rules.svg")
    assert {"Held", "Missed", "30min", "criticality score", "quality", "base rate"} <= set(texts)
    assert any("script><img src=x" in text for text in texts)
    assert "<img" not in (tmp_path / "rules.svg").read_text(encoding="utf-8")


def test_a_commands_picture_is_not_too_deep_for_pdf(judged, greenhouse, tmp_path):
    files.write(judged[3:], greenhouse, tmp_path / "rules.pdf", {})
    assert (tmp_path / "rules.pdf").read_bytes().startswith(OPENINGS[".pdf"])


def test_a_name_cannot_end_a_notebook_charts_script(marked_up):
    rules, data = marked_up
    plain = charts.series("humidity > 80 => co2 > 500", data).to_html()
    assert charts.series(rules, data).to_html().count("</script>") == plain.count("</script>")


def test_a_picture_of_no_rules_says_so(judged, greenhouse, tmp_path):
    files.write(judged[:0], greenhouse, tmp_path / "none.svg", {})
    assert "Nothing beats chance." in texts_of(tmp_path / "none.svg")


@pytest.mark.parametrize("draw", [charts.scatter, charts.leads, charts.timeline])
def test_an_overview_with_nothing_to_draw_says_why(draw, tmp_path):
    chart = draw("wind > 1 => co2 > 500")
    charts.save(chart, tmp_path / "chart.png")
    assert chart.title.subtitle.startswith("No rule")


def test_the_grid_of_an_event_log_has_its_items():
    rules = whenthen.check("Items has d => Items has c after 3", whenthen.datasets.basket_example())
    assert [(row["WHEN"], row["THEN"]) for row in rows_of(charts.leads(rules))] == [("d", "c")]
