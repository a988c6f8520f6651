"""The terminal, Markdown, LaTeX and notebook forms."""

import re
from html import unescape
from html.parser import HTMLParser

import pytest

import whenthen
from whenthen import parse_rule
from whenthen.rules.condition import printable
from whenthen.show import files, notebook, terminal, text_table, words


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
        ("b change over 1h < 0 after 1h", "1h later the change in b over 1h is below 0"),
        ("b > 9 starts within 2h", "b goes above 9 within 2h"),
        ("b < 9 starts within 2h", "b falls below 9 within 2h"),
        ("b = on starts within 2h", "b comes to be on within 2h"),
    ],
)
def test_a_rule_in_plain_words(text, then):
    assert words.sentence(parse_rule(f"a > 1 => {text}")) == f"When a is above 1, then {then}."


def test_the_short_list_fits_a_screen_and_gives_each_rules_evidence(judged):
    lines = printed(judged[[1, 2, 0, 3]], width=80).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    said, rule = " ".join(" ".join(lines).split()), judged[1]
    assert said.startswith("2 of 4 rules beat chance. 0 When irrigation is on")
    assert (
        f"Confirmed. Held {rule.confidence:.0%} (likely 85% to 95%) against 14% expected anyway: "
        f"{rule.counts.both} of {rule.counts.when} rows, {rule.episodes} episodes. Throughout."
    ) in said
    assert "Unconfirmed: time of day." in said
    assert "Only since 2026-04-09." in said


def test_a_listed_rule_can_be_copied_back_whatever_the_width(marked_up):
    rules, _ = marked_up
    line = printed(rules, width=40).splitlines()[2]
    assert parse_rule(line.removeprefix("0  ")).when == rules[0].when


def test_names_cannot_steer_a_terminal(marked_up):
    rules, data = marked_up
    assert "\x1b" not in printed(rules) + "".join(terminal.inspection(whenthen.read(data)))
    assert set(re.findall("\x1b\\[(.*?)m", printed(rules, colour=True))) == {"0", terminal.BOLD}


def test_columns_line_up_under_wide_letters():
    lines = text_table.TextTable("", ["name", "n"], "lr", [["温度", "1"], ["t", "22"]]).lines()
    assert lines == ["name   n", "温度   1", "t     22"]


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


def test_a_recount_is_not_said_to_beat_chance(judged, greenhouse):
    for call, word in [(whenthen.check, "recounted"), (whenthen.explain, "explained")]:
        text = files.document(call(judged, greenhouse[:500]))
        assert text.startswith(f"4 rules {word}.")
        assert "Confirmed when mined" in text
        assert "expected" not in text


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
