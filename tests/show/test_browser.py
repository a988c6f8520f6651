"""The page in a headless browser. `visit` fails on any console message or network request."""

import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen import datasets
from whenthen.rules.condition import printable
from whenthen.show import files, words
from whenthen.show.page import report as pages

CHARTS = ["series", "lag", "profile", "criticality", "stability", "scatter", "leads", "timeline"]
AS_PRINTED = """[...document.styleSheets].flatMap((sheet) => [...sheet.cssRules])
  .find((rule) => rule.media?.mediaText === "print").media.mediaText = "all" """


@pytest.fixture(scope="module")
def report(judged, greenhouse, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    whenthen.report(judged, greenhouse, path)
    return path


def listed(page):
    return [int(text) for text in page.locator("#rules td.at").all_text_contents()]


def drawn(page, figure):
    page.wait_for_selector("body[aria-busy=false]")
    return page.locator(f"#{figure} svg text").all_text_contents()


def test_the_top_says_what_was_read_and_found_and_every_chart_is_drawn(visit, report):
    page = visit(report)
    assert page.inner_text("h1") == "2 of 4 rules beat chance."
    assert "Read 3,000 rows" in page.inner_text("header")
    assert page.locator(".leading a").all_inner_texts() == [
        "When irrigation is on and wind is below 3, then 30min later humidity is at least 85.",
        "When vent is open and outside_temp is below 10, then 20min later inside_temp is below 15.",
    ]
    assert page.inner_text("#number") == "Rule 1"
    assert [name for name in CHARTS if drawn(page, name)] == CHARTS
    assert page.inner_text("#command") == "whenthen mine 'my log.csv' --seed 7"


def test_filtering_sorting_and_choosing_with_a_mouse(visit, report, judged):
    page = visit(report)
    for name, value, expected in [
        ("column", "co2", [0, 3]),
        ("verdict", "confirmed", [1, 2]),
        ("lag", "20min", [2]),
    ]:
        page.select_option(f"[name={name}]", label=value)
        assert listed(page) == expected
        page.select_option(f"[name={name}]", label="any")
    page.select_option("[name=measure]", "lift")
    page.fill("[name=least]", "5")
    assert listed(page) == [at for at in (1, 2) if judged[at].lift >= 5] != []
    page.fill("[name=search]", "no such words")
    assert "No rule matches" in page.inner_text("#count")
    page.fill("[name=search]", "")
    page.fill("[name=least]", "")
    page.click("th.lag button")
    assert listed(page) == [0, 2, 1, 3]
    page.click("th.lag button")
    assert listed(page) == [3, 1, 2, 0]

    page.click("tr[data-rule='3'] td.lift")
    assert page.inner_text("#text") == str(judged[3])
    assert "WHEN heater = on" in drawn(page, "series")
    page.locator("#leads .mark-text.role-mark text", has_text="20min").first.click()
    assert page.inner_text("#number") == "Rule 2"


def test_searching_choosing_and_zooming_by_keyboard(visit, report):
    page = visit(report)

    def tab_to(selector, key="Tab"):
        for _ in range(50):
            page.keyboard.press(key)
            if page.evaluate("s => document.activeElement.matches(s)", selector):
                return
        pytest.fail(f"The keyboard does not reach {selector}.")

    tab_to("[name=search]")
    page.keyboard.type("VENT open")
    assert listed(page) == [2]
    tab_to("#rules tbody a")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.id") == "chosen"
    close_up = drawn(page, "series")
    assert "WHEN vent = open" in close_up
    tab_to("[data-scale='1e12']")
    page.keyboard.press("Enter")
    whole = drawn(page, "series")
    assert whole != close_up
    assert page.inner_text("#shown") == "3,000 rows from 2026-04-01 00:00."


def test_dragging_in_the_strip_moves_the_close_up(visit, report):
    page = visit(report)
    before = drawn(page, "series")
    strip = page.locator("#series svg text", has_text="missed").last
    strip.scroll_into_view_if_needed()
    box = strip.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"])
    page.mouse.down()
    page.mouse.move(box["x"] + 130, box["y"], steps=2)
    page.mouse.up()
    assert drawn(page, "series") != before


def test_a_phone_needs_no_sideways_scrolling_and_print_has_no_controls(visit, report):
    page = visit(report, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.evaluate(AS_PRINTED)
    assert not page.is_visible("#filters")
    assert page.is_visible("#series svg")


def test_markup_in_names_and_values_shows_as_text(visit, marked_up, tmp_path):
    rules, data = marked_up
    name = printable(rules[0].when[0].column)
    whenthen.report(rules, data, tmp_path / "page.html")
    page = visit(tmp_path / "page.html", width=360)
    for part in (".leading", "#sentence", "#rules tbody"):
        assert f"{name} is below 3 and irrigation is <b>on</b>" in page.text_content(part)
    assert name in page.locator("[name=column] option").all_text_contents()
    assert any("script><img" in text for text in drawn(page, "series"))
    page.hover("#scatter .mark-symbol.role-mark path")
    assert "<img src=x" in page.inner_text("#vg-tooltip-element")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_log_without_times_and_rules_that_never_hold(visit, tmp_path):
    rules = ["Items has d => Items has c after 3", "Items has z => Items has c during 2 to 5"]
    whenthen.report(rules, datasets.basket_example().select("Items"), tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert "3 of 6 rows" in page.inner_text("#evidence")
    assert "row" in drawn(page, "series")
    page.click("#next")
    assert "WHEN never holds" in page.inner_text("#evidence")
    assert "WHEN Items has z" in drawn(page, "series")


def test_the_address_follows_previous_and_next_and_back(visit, report):
    page = visit(report)
    page.click("#next")
    assert page.url.endswith("#rule-2")
    page.click("#next")
    page.evaluate("history.back()")
    page.wait_for_selector("#number:text('Rule 2')")


def test_a_filter_uses_the_jsons_figure_and_a_printout_names_it(visit, report, judged):
    page, recent = visit(report), judged[3]
    since = recent.recent["both"] / recent.recent["when"]
    assert recent.confidence < 0.7 < since
    assert page.inner_text("tr[data-rule='3'] .confidence small") == f"{since:.0%} since"
    page.fill("[name=least]", "70")
    assert listed(page) == [at for at, rule in enumerate(judged) if rule.confidence >= 0.7]
    assert page.text_content("#filtered") == "Filters: confidence at least 70%."
    assert not page.is_visible("#filtered")
    page.evaluate(AS_PRINTED)
    assert page.is_visible("#filtered")


def test_among_many_rules_one_is_found_and_its_command_charts_it(
    visit, greenhouse, tmp_path, monkeypatch
):
    greenhouse[:600].write_csv(data := tmp_path / "it's, a log.csv")
    found = whenthen.mine_lagged(data, lag=6, compute="gap=inside_temp - outside_temp", max_when=2)
    monkeypatch.setattr(pages, "CHARTED", 1)
    whenthen.report(found, data, tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.inner_text(".brand span") == data.name
    page.focus("#more")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.closest('tr').dataset.rule") == "15"

    about_gap = [at for at, rule in enumerate(found) if any(c.column == "gap" for c in rule.then)]
    page.select_option("[name=predicts]", "gap")
    assert f"of {len(about_gap):,} that match" in page.inner_text("#count")
    page.select_option("[name=predicts]", "")
    page.fill("[name=search]", "then gap")
    assert listed(page) == about_gap[:15]
    at = about_gap[-1]
    for pasted in (words.sentence(found[at]), f"{at}  {found[at]}"):
        page.fill("[name=search]", pasted)
        assert listed(page) == [at]

    page.click("#rules tbody a")
    line = shlex.split(page.inner_text("#uncharted code"))
    subprocess.run([sys.executable, "-m", *line], cwd=tmp_path, check=True)
    own = visit(tmp_path / f"rule-{at}.html")
    assert own.inner_text("#text") == str(found[at])
    assert own.inner_text("td.confidence") == page.inner_text("td.confidence")


def test_a_fleet_lists_first_the_units_where_the_rule_holds(visit, tmp_path):
    random, names = np.random.default_rng(0), [f"unit{at:03}" for at in range(130)]
    cause, noise = random.random((2, len(names), 200)) < 0.4
    effect = np.where(np.arange(len(names))[:, None] >= 120, np.roll(cause, 1, axis=1), noise)
    fleet = pl.DataFrame({"unit": np.repeat(names, 200), "a": cause.ravel(), "b": effect.ravel()})
    fleet = fleet.with_columns(b=pl.when(pl.col("unit") != "unit007").then("b"))
    found = whenthen.check("a = true => b = true after 1", fleet, by="unit")
    files.write(found, fleet, tmp_path / "page.html", {})
    page = visit(tmp_path / "page.html")
    assert page.locator("#units tbody td:first-child").all_inner_texts()[:10] == names[120:]
    assert page.inner_text("td.holds_in") == "10"
    assert not page.is_visible("#series")
    page.click("#more-units")
    assert page.locator("#units tbody tr").count() == 130
    page.fill("#unit-search", "007")
    assert page.locator("#units tbody tr").count() == 1
    assert "WHEN never holds" not in page.inner_text("#units tbody")


def test_a_fleet_on_new_data_is_titled_with_the_new_file(visit, judged, greenhouse, tmp_path):
    fleet = pl.concat(greenhouse.with_columns(house=pl.lit(name)) for name in ("east", "west"))
    fleet.write_csv(tmp_path / "new.csv")
    rules = replace(judged[1:2], settings={**judged.settings, "by": "house"})
    whenthen.report(rules, tmp_path / "new.csv", tmp_path / "page.html")
    assert visit(tmp_path / "page.html").title().startswith("new.csv: ")


def test_the_map_leads_to_a_rule_and_the_top_folds_an_indirect_one(
    visit, linked, greenhouse, tmp_path
):
    whenthen.report(linked, greenhouse, tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.locator(".leading li").count() == 2
    assert page.inner_text(".folded") == "irrigation also precedes co2, through humidity."
    assert "humidityinside_temp" in drawn(page, "links")
    page.locator("#links svg text", has_text="10min to 1h").last.click()
    assert page.inner_text("#number") == "Rule 1"


def test_an_alarms_page_keeps_its_scorecard_and_draws_it(visit, alarm, greenhouse, tmp_path):
    whenthen.report(alarm, greenhouse, tmp_path / "page.html")
    page = visit(tmp_path / "page.html", width=360)
    assert page.inner_text(".score").startswith(
        "Caught {caught} of {events} events".format(**alarm.scorecard["test"])
    )
    assert all(drawn(page, name) for name in ("trade", "events", "run_up", "series"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_on_new_data_the_page_says_which_rules_still_hold(visit, judged, faded, tmp_path):
    whenthen.report(judged, faded, tmp_path / "page.html")
    page, now = visit(tmp_path / "page.html"), whenthen.check(judged, faded)
    assert page.inner_text("h1") == "1 of 2 rules still holds."
    assert page.locator(".leading .confirmed a[href='#rule-1']").count() == 0
    assert page.locator(".leading .failed a[href='#rule-1']").count() == 1
    cells = page.locator("tr[data-rule='1'] td:is(.before, .confidence, .verdict)")
    figures = [f"{rules[1].confidence:.0%}" for rules in (judged, now)]
    assert cells.all_inner_texts() == [*figures, "no longer confirmed"]
    page.select_option("[name=verdict]", "still holds")
    assert listed(page) == [2]
