"""The page in headless Chromium. `visit` fails on any console message or network request."""

import polars as pl
import pytest

import whenthen
from whenthen import datasets
from whenthen.rules.condition import printable
from whenthen.show import files

CHARTS = ["series", "lag", "profile", "criticality", "stability", "scatter", "leads", "timeline"]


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
        for _ in range(40):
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
    tab_to("[data-scale=Infinity]")
    page.keyboard.press("Enter")
    whole = drawn(page, "series")
    assert (close_up.count("3 Apr"), whole.count("3 Apr")) == (1, 2)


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
    page.emulate_media(media="print")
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


def test_a_fleets_page_has_each_units_counts(visit, judged, greenhouse, tmp_path):
    fleet = pl.concat(greenhouse.with_columns(house=pl.lit(name)) for name in ("east", "west"))
    found = whenthen.check(str(judged[1]), fleet, by="house")
    files.write(found, fleet, tmp_path / "page.html", {})
    page = visit(tmp_path / "page.html")
    assert page.locator("#units tbody td:first-child").all_inner_texts() == ["east", "west"]
    assert not page.is_visible("#series")
