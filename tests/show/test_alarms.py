"""An alarm's words, table and charts."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen.datasets.series import clock, wander
from whenthen.show import alarms, files, notebook, terminal
from whenthen.show.drawing.alarms import charts

FIGURES = {"events": 54, "caught": 13, "by_chance": 7.8, "alarms": 30, "false_alarms": 17}
FIGURES |= {"false_per_week": 1.93, "time_on": 0.06, "median_lead_steps": 20}


@pytest.fixture(scope="module")
def log():
    level = wander(np.random.default_rng(0), 2000, 0.9)
    times = clock("2026-01-01", 2000, 900)
    return pl.DataFrame({"time": times, "x": level, "y": np.roll(level, -4)})


@pytest.fixture(scope="module")
def found(log):
    return whenthen.warn(log, event="x > 1", ahead="30min..1h")


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (
            {},
            "Caught 13 of 54 events (8 by chance), a median 1h40min ahead, "
            "with 1.9 false alarms a week; on 6% of the time.",
        ),
        ({"false_per_week": 0.01}, "with 0.52 false alarms a year;"),
        ({"false_per_week": None}, "with 17 of 30 alarms false;"),
        ({"false_alarms": 0}, "with no false alarm;"),
        ({"events": 0, "caught": 0}, "No event came, with 1.9"),
    ],
)
def test_the_line(changes, said):
    assert said in alarms.line(FIGURES | changes, 300)


def test_the_headline_says_when_the_plain_alarm_does_as_well(found):
    assert alarms.headline(found).endswith("beats chance.")
    card = found.scorecard | {"plain": found.scorecard["plain"] | {"rules_do": "no better"}}
    matched = replace(found, scorecard=card)
    assert alarms.headline(matched).endswith("but not the plain threshold.")
    assert "The rules do no better" in alarms.scorecard(matched)[-1]


def test_the_table_has_the_test_figures_of_each_choice(found):
    rows, test = alarms.trade(found).rows, found.scorecard["test"]
    assert [row[1] for row in rows if row[0] == "this one"] == [
        f"{test['caught']} of {test['events']}"
    ]
    assert len(rows) == len(found.scorecard["trade"]) + 1
    assert rows[-1][0] == "plain threshold"


def test_the_table_gives_the_rate_that_a_budget_goes_by(found):
    card = found.scorecard | {"train": found.scorecard["train"] | {"false_per_week": 3.14}}
    assert alarms.trade(replace(found, scorecard=card)).title.endswith("this one had 3.1 a week.")


def test_the_time_on_is_drawn_from_zero(found):
    scale = charts(found)["trade"].to_dict()["layer"][0]["encoding"]["x"]["scale"]
    low, high = scale["domain"]
    assert low == 0 < max(each["test"]["time_on"] for each in found.scorecard["trade"]) <= high
    assert "padding" not in scale


def test_an_explained_alarm_keeps_its_scorecard(found, log):
    explained = whenthen.explain(found, log)
    caught = "Caught {caught} of {events} events".format(**found.scorecard["test"])
    printed = "".join(terminal.rules(explained))
    for text in (printed, files.document(explained), notebook.html(explained)):
        assert text.count(caught) == 1
        assert "beats chance" in text
        assert "Criticality" in text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        *(({"ahead": ahead}, "takes one range") for ahead in ("1h-2h", "1h to 2h", "1h..")),
        ({"test_from": "0%"}, "no rows to learn from"),
        ({"test_from": "100%"}, "no rows to test"),
    ],
)
def test_a_near_miss_of_an_option_is_told_how_to_mend_it(log, options, said):
    with pytest.raises(whenthen.WhenThenError, match=said):
        whenthen.warn(log, **{"event": "x > 1", "ahead": "1h"} | options)


def test_the_events_drawn_as_caught_are_those_with_an_alarm_in_time(found):
    before = found.scorecard["before"]
    in_time = [any(first >= 2 and last <= 4 for first, last in event["on"]) for event in before]
    assert in_time == [event["lead_steps"] is not None for event in before]
    assert (len(before), sum(in_time)) == tuple(
        map(found.scorecard["test"].get, ("events", "caught"))
    )
    drawn = {name: json.dumps(chart.to_dict()) for name, chart in charts(found).items()}
    assert [*drawn] == ["trade", "events", "run_up"]
    assert drawn["events"].count('"outcome": "caught"') == sum(in_time)


def test_the_run_up_shows_the_leading_column_rise_first(found):
    own = found.scorecard["run_up"][0]
    assert (own["signal"], own["bounds"][0]) == ("x", 1)
    assert own["low"][0] > 1 >= own["high"][1]
    assert max(course["mean"][3] for course in found.scorecard["run_up"][1:]) > own["mean"][3] + 0.3


def test_a_damaged_scorecard_is_refused(found):
    with pytest.raises(whenthen.WhenThenError, match="scorecard is damaged"):
        alarms.scorecard(replace(found, scorecard={"test": 3}))
