import base64
import gzip
import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from html import unescape

import numpy as np
import polars as pl
import pytest

import whenthen
from whenthen import Condition, Rule, RuleSet, WhenThenError
from whenthen.cli.results import Destination
from whenthen.show.page import report as page


def words_of(path):
    body = path.read_text(encoding="utf-8").split("<body>")[1].split("<script")[0]
    return " ".join(unescape(re.sub("<[^>]*>", "", body)).split())


def table_of(path):
    block = re.search('id="block-table">([^<]*)', path.read_text(encoding="utf-8"))[1]
    return json.loads(gzip.decompress(base64.b64decode(block)))["entries"]


def test_with_no_rules_the_page_says_why(greenhouse, tmp_path):
    found = whenthen.mine(greenhouse[:20])
    whenthen.report(found, greenhouse[:20], tmp_path / "page.html")
    said = words_of(tmp_path / "page.html")
    assert "Nothing beats chance." in said
    assert said.count(found.notes[-1]) == 1


def test_the_demos_page_says_that_it_is_simulated(judged, greenhouse, tmp_path):
    Destination(False, [tmp_path / "page.html"], [], {}).run(lambda _: judged, greenhouse)
    said = words_of(tmp_path / "page.html")
    assert "The data is simulated." in said
    assert "whenthen demo" in said


def test_the_command_on_a_page_writes_that_page_again(greenhouse, tmp_path):
    greenhouse[:300].write_csv(tmp_path / "my log.csv")
    rule, first = "vent = open => inside_temp < 15 after 20min", tmp_path / "first.html"
    whenthen.report(rule, tmp_path / "my log.csv", first, limit=0.3, drop="co2")
    line = unescape(re.search('id="recount">([^<]*)', first.read_text(encoding="utf-8"))[1])
    subprocess.run([sys.executable, "-m", *shlex.split(line)], cwd=tmp_path, check=True)
    assert (tmp_path / "report.html").read_bytes() == first.read_bytes()


def test_a_failed_report_leaves_the_earlier_page(greenhouse, tmp_path):
    (tmp_path / "page.html").write_text("earlier")
    with pytest.raises(WhenThenError, match="shift"):
        whenthen.report("wind < 3 => co2 > 500", greenhouse, tmp_path / "page.html", shift=0)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_million_rows_and_ten_thousand_rules_stay_under_five_megabytes(tmp_path):
    # Noise and long bounds are the worst case, as neither compresses.
    random = np.random.default_rng(0)
    data = pl.DataFrame({name: random.normal(size=1_000_000) for name in "abc"})
    rules = RuleSet.of(
        Rule((Condition("a", ge=a), Condition("b", lt=b)), (Condition("c", ge=c),), 1)
        for a, b, c in random.normal(size=(page.LISTED + 1, 3)).tolist()
    )
    whenthen.report(rules, data, tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 5_000_000
    assert len(table_of(tmp_path / "page.html")["text"]) == 10_000
    said = words_of(tmp_path / "page.html").split("Left out of this page")[1]
    assert "first 10,000 of 10,001 rules" in said
    assert re.search(r"Only the first \d+ rules have charts", said)
    assert "every row around each listed episode" in said


def test_a_period_that_takes_in_the_whole_log_reads_as_throughout(greenhouse, tmp_path):
    rule, times = whenthen.parse_rule("wind < 3 => humidity >= 85"), greenhouse["time"]
    rules = [replace(rule, period=(times[first], times[-1])) for first in (0, 1)]
    whenthen.report(rules, greenhouse, tmp_path / "page.html")
    whole, part = table_of(tmp_path / "page.html")["scope"]
    assert (whole, part[:9]) == ("throughout", "only from")
    assert whenthen.charts.series(rules, greenhouse).title.subtitle == "Throughout"
