"""The series in a browser: what it reads out is held against the data itself."""

import os
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen.show.drawing.style import BLUE, VERMILION
from whenthen.show.page import readings

ROWS, LAG = 30_000, 9
RULE = f"level > 1.5 and mode = run => flow < 0.5 after {LAG}"
HELD, MISSED = (f"#series .role-mark path[fill='{c}'][d*=v11]" for c in (BLUE, VERMILION))
ENDS = "bars => bars.map((bar) => bar.getBBox()).map(({ x, width }) => [x, x + width])"


@pytest.fixture(scope="module")
def log():
    """A row a minute with a gap, across the end of summer time."""
    random = np.random.default_rng(0)
    start = datetime(2025, 10, 15, tzinfo=UTC)
    times = pl.datetime_range(start, start + timedelta(minutes=ROWS - 1), "1m", eager=True)
    smooth = np.convolve(random.normal(size=ROWS), np.ones(16) / 4, "same")
    data = pl.DataFrame(
        {
            "time": times.dt.convert_time_zone("Europe/Oslo"),
            "level": smooth.round(3),
            "mode": np.where(random.random(ROWS) < 0.95, "run", "idle"),
            "flow": random.normal(size=ROWS) * 1e3 / 7 - 150,
        }
    )
    return pl.concat([data[:100], data[140:]])


@pytest.fixture(scope="module", params=["exact", "thinned"])
def report(request, log, tmp_path_factory):
    path = tmp_path_factory.mktemp("viewer") / f"{request.param}.html"
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "thinned":
            patch.setattr(readings, "EXACT_ROWS", 0)
        whenthen.report(RULE, log, path)
    return path


def readout(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page.locator("#readout:visible p").all_inner_texts()


def stamp(time):
    return time.isoformat(" ", "minutes")


def expected(log, said):
    """What should be read out for the row whose time begins a readout."""
    time = datetime.fromisoformat(said[0].removeprefix("WHEN, ")).astimezone(UTC)
    now, due = (
        log.filter(pl.col("time").dt.convert_time_zone("UTC") == at).row(0, named=True)
        for at in (time, time + timedelta(minutes=LAG))
    )
    fired = now["level"] > 1.5 and now["mode"] == "run"
    return [
        *(f"WHEN, {stamp(now['time'])}", f"level: {now['level']:g}", f"mode: {now['mode']}"),
        *(f"THEN, {stamp(due['time'])}", f"flow: {due['flow']!r}"),
        ("Held" if due["flow"] < 0.5 else "Missed") if fired else "WHEN does not hold",
    ]


def test_misses_are_stepped_through_and_every_row_near_them_is_the_files(visit, report, log):
    page, seen = visit(report), []
    for _ in range(3):
        page.click("text=Next miss")
        said = readout(page)
        assert said == expected(log, said)
        assert said[-1] == "Missed"
        assert "Thinned" not in page.inner_text("#shown")
        seen.append(said[0])
    assert seen == sorted(set(seen))
    page.click("text=Previous miss")
    assert readout(page)[0] == seen[1]

    page.focus("#series .chart")
    for _ in range(6):
        page.keyboard.press("ArrowRight")
        seen.append((said := readout(page))[0])
        assert said == expected(log, said)
    assert len(set(seen[3:])) == 6

    held, missed = (page.locator(bars).evaluate_all(ENDS) for bars in (HELD, MISSED))
    assert missed
    assert all(min(a[1], b[1]) - max(a[0], b[0]) < 1 for a in held for b in missed)

    page.click("button:text('Whole log')")
    readout(page)
    assert ("Thinned" in page.inner_text("#shown")) == (report.stem == "thinned")


@pytest.mark.parametrize("report", ["exact"], indirect=True)
def test_a_pointer_and_a_finger_read_out_the_row_under_them(visit, report, log):
    page = visit(report, has_touch=True)
    page.select_option("#episode", index=200)
    readout(page)
    bar = page.locator(HELD).nth(0)
    # Playwright has no tap for Firefox.
    for touch in (bar.hover, bar.tap)[: 1 if "FIREFOX" in os.environ else 2]:
        page.focus("#series .chart")
        page.keyboard.press("Escape")
        assert readout(page) == []
        touch(force=True)
        said = readout(page)
        assert said == expected(log, said)
        assert said[-1] == "Held"
