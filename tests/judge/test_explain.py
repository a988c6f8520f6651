import json

import naive
import pytest
from random_logs import TIMINGS, frame_of, random_log, rows_of, seconds, twin_counts, written

from whenthen import RuleSet, WhenThenError, datasets, explain
from whenthen.judge.stability import stability_score

TABLE_2 = (
    "weather = {} and light in [0, 7] and moist in [2340, 2341] => temp in [28.3, 28.4] and "
    "hum in [60.2, 60.3] during 2024-09-08T20:16:21 to 2024-09-08T20:17:51"
)
SCORES = [0.8, 0.7616, 0.76, 0.7739, 0.38]
SIDES = "level in [2, 6] and alarms has p and flow < 2 => flow >= -9 and mode = run"
SCOPES = [
    "",
    "after 3",
    "during 2025-03-03T00:20:01 to 2025-03-03T00:36",
    "after 70 during 2025-03-03T00:20 to 2025-03-03T00:45",
    "after 1 every day 00:40 to 00:20",
]


def scores(rule):
    return [round(entry["score"], 4) for entry in rule.criticality]


def test_table_2():
    (rule,) = explain(TABLE_2.format("cloudy"), datasets.aloe_segment())
    assert [e["column"] for e in rule.criticality] == ["weather", "light", "moist", "hum", "temp"]
    assert scores(rule) == SCORES


def test_table_2_from_the_authors_file(shared):
    text = TABLE_2.format("clouds").replace("temp ", "temperature ").replace("hum ", "humidity ")
    assert scores(explain(text.replace("moist ", "moisture "), shared / "aloe_ts.csv")[0]) == SCORES


def test_each_range_has_its_columns_extremes_in_the_period():
    log = random_log(8, 500, "gaps")
    for rule in written(explain([f"{SIDES} {scope}" for scope in SCOPES], frame_of(log))):
        rows = rows_of(log, rule)
        later = [partner for _, partner in naive.pairs_of(log, rule["lag"], rows)]
        for entry in rule["criticality"]:
            cells = [
                log.columns[entry["column"]][r] for r in (rows, later)[entry["side"] == "then"]
            ]
            numbers = [cell for cell in cells if isinstance(cell, float)] or [None]
            assert (entry["least"], entry["greatest"]) == (min(numbers), max(numbers))


def test_conditions_over_time_are_explained():
    data = frame_of(random_log(8, 500, missing=0))
    text = "flow minus level mean over 1min > -3 and mode = run for 30s => alarms has p after 1..3"
    (rule,) = explain(text, data)
    entries = {entry["column"]: entry for entry in rule.criticality}
    mean = (data["flow"] - data["level"]).rolling_mean(6, min_samples=3)
    ranged, timed = entries["flow"], entries["mode"]
    assert [
        ranged[name] for name in ("least", "greatest", "coverage", "inclusion")
    ] == pytest.approx([mean.min(), mean.max(), (mean > -3).mean(), 1])
    assert (timed["least"], timed["tightness"]) == (None, 1 - timed["coverage"])
    assert sum(window["both"] for window in rule.stability["windows"]) == rule.counts.both > 0


def test_table_9():
    assert round(stability_score(0.8329, 0.9088, 0.8508), 4) == 0.0955


@pytest.mark.parametrize("timing", TIMINGS)
def test_criticality_equals_the_twin(timing):
    log = random_log(8, 500, timing)
    for rule in written(explain([f"{SIDES} {scope}" for scope in SCOPES], frame_of(log))):
        entries = {(entry["side"], entry["column"]): entry for entry in rule["criticality"]}
        expected = naive.criticality(
            log, rule["when"], rule["then"], rule["lag"], rows_of(log, rule)
        )
        for side, column, *figures in expected:
            names = ("coverage", "inclusion", "tightness", "score")
            assert [entries[side, column][name] for name in names] == pytest.approx(figures)
        for dropped in rule["when"]:
            rest = twin_counts(log, rule | {"when": [c for c in rule["when"] if c != dropped]})
            without = entries["when", dropped["column"]]["without"]
            assert (without["when"], without["both"]) == (rest["when"], rest["both"])


@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize("shift", [None, 333])
def test_stability_equals_the_twin(timing, shift):
    log = random_log(9, 500, timing)
    texts = [f"level < 6 => mode = off {scope}" for scope in SCOPES[:4]]
    for rule in written(explain(texts, frame_of(log), shift=shift and f"{shift}s")):
        windows = [range(500 * part // 3, 500 * (part + 1) // 3) for part in range(3)]
        if rule["period"]:
            start, end = map(seconds, rule["period"])
            moves = [way * (shift or end - start) for way in (-1, 0, 1)]
            windows = [naive.rows_between(log, start + by, end + by) for by in moves]
        qualities, score = naive.stability(log, rule["when"], rule["then"], rule["lag"], windows)
        assert [w["quality"] for w in rule["stability"]["windows"]] == pytest.approx(qualities)
        assert rule["stability"]["score"] == pytest.approx(score)
        assert rule["stability"]["stable"] == (None if score is None else score < 0.1)


@pytest.mark.parametrize(
    ("rule", "reason", "partial"),
    [
        (
            "level < 6 => mode = off during 1 to 40",
            "first window has no rows",
            [True, False, False],
        ),
        ("level > 99 => mode = off during 41 to 80", "WHEN never holds", [False, False, True]),
    ],
)
def test_a_score_that_cannot_be_had_is_null_with_the_reason(rule, reason, partial):
    stability = explain(rule, frame_of(random_log(0, 100)).drop("time"))[0].stability
    assert stability["score"] is None
    assert reason in stability["reason"]
    assert [window["partial"] for window in stability["windows"]] == partial


def test_a_recent_rule_is_judged_since_it_began_and_profiled_throughout():
    data, planted = datasets.greenhouse()
    (rule,) = explain(planted[2], data, profile="week", limit=0.2)
    assert rule.stability["windows"][0]["start"] == rule.since.isoformat()
    assert rule.stability["stable"]
    assert sum(week["both"] for week in rule.profile) == rule.counts.both
    assert rule.profile[0]["confidence"] < 0.1 < 0.8 < rule.profile[-1]["confidence"]


def test_weights_can_be_set():
    weights = {"when_coverage": 1, "when_inclusion": 0, "when_tightness": 0, "then_tightness": 0}
    (rule,) = explain(TABLE_2.format("cloudy"), datasets.aloe_segment(), weights=weights)
    assert scores(rule) == [1, 0.7, 0.6, 0.2, 0.08]


def test_windows_beyond_the_calendar_end_with_it():
    rule = "temp > 1 => hum > 1 during 0001-01-01 to 9999-12-31"
    windows = explain(rule, datasets.aloe_segment())[0].stability["windows"]
    assert (windows[0]["start"][:4], windows[2]["end"][:4]) == ("0001", "9999")


def test_no_rules_explain_to_none():
    explained = explain(RuleSet.of([]), datasets.aloe_segment())
    assert json.loads(b"".join(explained.json_parts()))["rules"] == []


@pytest.mark.parametrize(
    "options", [{"shift": "0h"}, {"shift": "soon"}, {"weights": "coverage=1"}], ids=str
)
def test_bad_options_are_refused(options):
    with pytest.raises(WhenThenError):
        explain("temp > 1 => hum > 1", datasets.aloe_segment(), **options)
