import os
import shutil
from contextlib import ExitStack
from dataclasses import replace

import polars as pl
import pytest

import whenthen
from whenthen import datasets
from whenthen.rules import layout

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# A column name that would do something in each format, were it not kept as text.
MARKUP = '</script><img src=x onerror="window.ran=1"> a|b *c* $d_1$ 5% \\e \x1b[31m'


@pytest.fixture(scope="session")
def greenhouse():
    return datasets.greenhouse(3000).data


@pytest.fixture(scope="session")
def judged(greenhouse):
    """Rules as `mine` gives them, but fixed: one unconfirmed, two confirmed, one recent."""
    texts = [
        "sunlight > 300 => co2 < 600",
        "irrigation = on and wind < 3 => humidity >= 85 after 30min",
        "vent = open and outside_temp < 10 => inside_temp < 15 after 20min",
        "heater = on => co2 >= 900 after 1h since 2026-04-09T00:00:00",
    ]
    counted = whenthen.check(texts, greenhouse)
    frame = counted.frame.select(*layout.CORE, "episodes", "recent").with_columns(
        verdict=pl.Series(["unconfirmed", "confirmed", "confirmed", "unconfirmed"]),
        reason=pl.Series(["time of day", "beats chance", "beats chance", "too few episodes"]),
        expected=pl.Series([0.71, 0.14, 0.26, 0.24]),
        interval=pl.Series([[0.6, 0.8], [0.85, 0.95], [0.86, 0.96], [0.2, 0.99]]),
    )
    settings = {"miner": "mine", "sources": ["my log.csv"], "options": {"seed": 7}}
    return replace(counted, frame=frame, settings=settings)


@pytest.fixture(scope="session")
def faded():
    """New data, in which humidity has lost its tie to the rest."""
    data = datasets.greenhouse(3000, seed=1).data
    return data.with_columns(data["humidity"].reverse())


@pytest.fixture(scope="session")
def marked_up(greenhouse):
    """An explained rule on a column and a value that look like markup, and its data."""
    data = greenhouse[:400].rename({"wind": MARKUP})
    data = data.with_columns(data["irrigation"].cast(str).replace("on", "<b>on</b>"))
    when = whenthen.Condition(MARKUP, lt=3), whenthen.Condition("irrigation", eq="<b>on</b>")
    rule = whenthen.Rule(when, (whenthen.Condition("humidity", ge=85),), 6, step_seconds=300)
    return whenthen.explain(rule, data), data


@pytest.fixture(scope="session")
def linked(greenhouse):
    """A chain of two direct links, the indirect rule that skips one, and a group of columns."""
    texts = [
        "irrigation = on as of 10min ago and wind < 3 => humidity >= 85 after 20min",
        "humidity >= 85 => co2 < 600 after 10min..1h",
        "irrigation = on => co2 < 600 after 1h",
    ]
    counted = whenthen.check(texts, greenhouse)
    frame = counted.frame.select(*layout.CORE, "earliest", "episodes").with_columns(
        verdict=pl.lit("confirmed"),
        expected=pl.lit(0.1),
        link=pl.Series(["direct", "direct", "indirect"]),
        via=pl.Series([None, None, ["humidity"]]),
    )
    groups = [["humidity", "inside_temp"]]
    return replace(counted, frame=frame, settings={"miner": "mine"}, groups=groups)


@pytest.fixture(scope="session")
def alarm(greenhouse):
    data = greenhouse.select("time", "vent", "outside_temp", "inside_temp")
    return whenthen.warn(data, event="inside_temp < 15", ahead="10min..30min", threads=1)


@pytest.fixture(scope="module")
def browser():
    """Chromium; or Firefox, through WebDriver BiDi, if FIREFOX names its program."""
    firefox = os.environ.get("FIREFOX")
    program = next(filter(None, map(shutil.which, [firefox] if firefox else BROWSERS)), None)
    if program is None:
        pytest.skip("there is no such browser on PATH")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        if firefox:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=program)
        else:
            yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a page. Any error, warning or request for another address fails the test."""
    faults = []
    with ExitStack() as pages:

        def visit(path, width=1200, **device):
            context = browser.new_context(viewport={"width": width, "height": 800}, **device)
            page = pages.enter_context(context).new_page()
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
            page.goto(path.as_uri())
            if page.locator("#chosen").count():
                page.wait_for_selector("body[aria-busy=false]")
            return page

        yield visit
    assert faults == []
