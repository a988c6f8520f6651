"""The terminal, Markdown, LaTeX and notebook forms."""

import io
import re
import sys
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser

import polars as pl
import pytest

import whenthen
from whenthen import parse_rule, tasks
from whenthen.cli import streams
from whenthen.rules.condition import printable
from whenthen.show import files, notebook, summary, terminal, text_table, words
from whenthen.show.drawing.links import arrows


def printed(rules, **look):
    return "".join(terminal.rules(rules, screen=terminal.Screen(**look)))


def parsed(html):
    """The tags in some HTML, and its text."""
    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(html)
    return tags, " ".join(texts)


@pytest.mark.parametrize(
    ("text", "then"),
    [
        ("b = on", "at the same time b is on"),
        ("b in [1, 2] after 3", "3 steps later b is from 1 to 2"),
        ("b change over 1h < 0 after 1h", "1h later b has fallen in 1h"),
        ("b percent change over 1d >= 2 after 1h", "1h later b has risen by at least 2% in 1d"),
        ("b change over 1h < 3 after 1h", "1h later the change in b over 1h is below 3"),
        ("b > 9 starts within 2h", "b goes above 9 within 2h"),
        ("b < 9 starts within 2h", "b falls below 9 within 2h"),
        ("b = on starts within 2h", "b turns on within 2h"),
        ("b = false starts after 10min", "10min later b turns off"),
        ("b <= 0 (off) starts within 1h", "b turns off within 1h"),
        ("b = idle starts within 1h", "b becomes idle within 1h"),
        ("b != idle after 1h..3h", "between 1h and 3h later b is other than idle"),
        ("b > 9 starts after 3h..6h", "between 3h and 6h later b goes above 9"),
        ("b has x after 0..3h", "within 3h b includes x"),
        ("b > 8 for 20min after 1h", "1h later b has been above 8 for 20min"),
    ],
)
def test_a_rule_in_plain_words(text, then):
    assert words.sentence(parse_rule(f"a > 1 => {text}")) == f"When a is above 1, then {then}."


@pytest.mark.parametrize(
    ("text", "when"),
    [
        ("a mean over 1h > 2", "the mean of a over 1h is above 2"),
        ("a minus c >= 2 for 20min", "a minus c has been at least 2 for 20min"),
        ("a > 2 within the last 1h", "a was above 2 within the last 1h"),
        ("a has x as of 2h ago", "a included x as of 2h ago"),
        ("a = on starts within the last 1h", "a turned on within the last 1h"),
        ("a < 2 starts", "a falls below 2"),
        ("event has event", "event occurs"),
    ],
)
def test_a_condition_over_time_in_plain_words(text, when):
    assert words.sides(parse_rule(f"{text} => b > 1"))[0] == when


def test_the_short_list_fits_a_screen_and_gives_each_rules_evidence(judged):
    lines = printed(judged[[1, 2, 0, 3]], width=80).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    said, rule = " ".join(" ".join(lines).split()), judged[1]
    assert said.startswith("2 of 4 rules beat chance. 0 When irrigation is on")
    assert (
        f"Held {rule.confidence:.0%} against 14% expected: +{round(100 * rule.confidence) - 14} "
        f"points. {rule.counts.when} rows, {rule.episodes} episodes."
    ) in said
    assert "Unconfirmed: time of day." in said
    assert "Only since 2026-04-09." in said


def test_a_long_list_is_cut_to_the_screen_but_not_in_a_pipe(judged):
    many = judged[[1, 2] * 5 + [0]]
    lines = printed(many, width=80, height=24).splitlines()
    shown = sum("When" in line for line in lines)
    assert len(lines) < 24
    assert f"And {10 - shown} more confirmed and 1 unconfirmed." in " ".join(lines)
    assert printed(many).count("When") == 11


def test_an_indirect_rule_and_a_group_take_a_line_each(linked):
    lines = printed(linked).splitlines()
    assert sum("When" in line for line in lines) == 2
    assert lines[4].startswith("1  When humidity")
    assert lines[6] == "   irrigation also precedes co2, through humidity (rule 2)."
    assert "humidity and inside_temp move together." in lines


def test_links_among_the_items_of_one_column_name_the_items(linked):
    pairs = [("E1", "E2"), ("E5", "E3"), ("E3", "failure"), ("E5", "failure")]
    rules = whenthen.RuleSet.of([f"log has {a} => log has {b} after 1" for a, b in pairs])
    frame = rules.frame.with_columns(
        verdict=pl.lit("confirmed"),
        link=pl.Series(["direct"] * 3 + ["indirect"]),
        via=pl.Series([None] * 3 + [["E3"]]),
    )
    found = replace(rules, frame=frame, settings=linked.settings)
    assert summary.folded(list(found)) == {0: [], 1: [], 2: [3]}
    assert "E5 also precedes failure, through E3 (rule 3)." in printed(found)
    assert [*arrows(found)] == [((a,), (b,)) for a, b in pairs[:3]]


def test_rules_that_only_a_threshold_removed_are_not_put_down_to_chance(judged, greenhouse):
    none = replace(judged[:0], settings={"miner": "mine", "below_thresholds": 3})
    assert printed(none).startswith("3 rules beat chance, but are under the confidence")
    strict = whenthen.mine(
        greenhouse.select("time", "heater", "boiler_temp"), min_confidence=0.9999
    )
    assert "asked for" in printed(strict).splitlines()[0]


def test_a_listed_rule_can_be_copied_back_whatever_the_width(marked_up):
    rules, _ = marked_up
    line = printed(rules, width=40).splitlines()[2]
    assert parse_rule(line.removeprefix("0  ")).when == rules[0].when


def test_names_cannot_steer_a_terminal(marked_up):
    rules, data = marked_up
    assert "\x1b" not in printed(rules) + "".join(terminal.inspection(whenthen.read(data)))
    assert set(re.findall("\x1b\\[(.*?)m", printed(rules, colour=True))) == {"0", "1"}


def test_columns_line_up_under_wide_letters():
    table = text_table.TextTable("", ["name", "n"], "lr", [["温度", "1"], ["[b]", "22"]])
    assert terminal.PLAIN.table(table).splitlines() == ["name   n", "温度   1", "[b]   22"]


def test_an_explanation_fits_80_columns_and_gives_each_columns_range(greenhouse):
    rules = whenthen.explain("outside_temp < 10 => inside_temp < 15 after 20min", greenhouse)
    text, column = printed(rules, width=80), greenhouse["outside_temp"]
    assert max(map(len, text.splitlines())) <= 80
    assert f"[{column.min():g}, {column.max():g}]" in text
    assert f"{rules[0].criticality[0]['score']:.4f}" in text


def test_progress_is_drawn_on_a_terminal_and_kept_out_of_a_pipe(monkeypatch):
    monkeypatch.setattr(streams, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    for name in ("listeners", "readers"):
        monkeypatch.setattr(tasks, name, [])
    for is_terminal in (True, False):
        written = type("Stream", (io.StringIO,), {"isatty": lambda _, it=is_terminal: it})()
        monkeypatch.setattr(sys, "stderr", written)
        monkeypatch.setattr(streams, "_progress", streams._ProgressBar())
        streams.listen()
        tasks.announce("Counting [b]rules", 1, 3)
        streams.note("Done.")
        assert ("Counting [b]rules" in written.getvalue()) == is_terminal
        assert written.getvalue().endswith("Done.\n")


def test_an_alarm_is_shown_by_its_scorecard(alarm):
    caught = "Caught {caught} of {events} events".format(**alarm.scorecard["test"])
    for text in (printed(alarm), files.document(alarm), notebook.of_rules(alarm)):
        assert caught in text
        assert "this one" in text


def test_markdown_shows_names_as_they_are(marked_up):
    markdown_it = pytest.importorskip("markdown_it")
    rules, _ = marked_up
    html = markdown_it.MarkdownIt().enable("table").render(files.document(rules))
    assert parsed(html)[0] == {"p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert str(rules[0]) in map(unescape, re.findall("<td[^>]*>(.*?)</td>", html))


def test_latex_has_no_command_or_cell_from_a_name(marked_up):
    assert text_table.latex("\\input{a_b} & 5% #1 $x^2$ ~--") == (
        r"\textbackslash{}input\{a\_b\} \& 5\% \#1 \$x\textasciicircum{}2\$ \textasciitilde{}-{}-"
    )
    rules, _ = marked_up
    body = files.document(rules, latex=True).removeprefix(files.PREAMBLE)
    assert text_table.latex(str(rules[0])) in body
    assert not re.search(r"(?<!\\)[%$#_^~]|\\e\b", body)


def test_check_gives_its_own_verdict_with_then_and_now(judged, faded):
    text = printed(whenthen.check(judged, faded))
    assert text.startswith("1 of 2 rules still holds.")
    broken = text.split("\n1  ")[1].split("\n2  ")[0]
    assert "No longer confirmed" in broken
    assert f"earlier  confidence {judged[1].confidence:.0%}" in broken
    assert "Still holds" in text.split("\n2  ")[1]


def test_a_notebook_shows_a_set_as_a_table_and_a_rule_in_words(judged):
    tags, text = parsed(notebook.of_rules(judged[[0, 1, 2, 3] * 3]))
    assert "table" in tags
    assert all(str(rule) in text for rule in judged)
    assert "2 more" in text
    assert words.sentence(judged[1]) in parsed(notebook.of_rule(judged[1]))[1]
    assert "Held" not in notebook.of_rule(parse_rule("a > 1 => b > 2"))
    assert "Nothing beats chance." in notebook.of_rules(judged[:0])


def test_a_notebook_shows_an_explanation_with_names_as_text(marked_up):
    rules, _ = marked_up
    for html in (notebook.of_rules(rules), notebook.of_rule(rules[0])):
        text = parsed(html)[1]
        assert printable(rules[0].when[0].column) in text
        assert f"{rules[0].criticality[0]['score']:.4f}" in text
        assert "Stability" in text
    for html in (notebook.of_rules(rules), rules._repr_html_(), rules[0]._repr_html_()):
        tags, text = parsed(html)
        assert str(rules[0]) in text
        assert not tags & {"script", "img"}
