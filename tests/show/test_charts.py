import json
import os
from datetime import datetime, timedelta
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen import WhenThenError, charts
from whenthen.show import files
from whenthen.show.drawing import traces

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
    assert len(line["time"]) <= traces.BUCKETS
    assert (max(line["high"]), min(line["low"]), line["high"][-1]) == (50, -40, 30)
    assert len(held["start"]) == 1
    assert held["start"][0] <= 77_778 < held["end"][0]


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
