"""Rules as HTML for a notebook cell: no script, and no colours that a dark theme would hide."""

from dataclasses import replace
from html import escape
from typing import cast

from whenthen.rules.condition import printable
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import alarms, facts, summary, tables, words

LISTED, EXPLAINED = 10, 3  # The most rules, and explanations, in a cell.


def html(shown: object) -> str:
    """A rule or a set, as a notebook displays it."""
    return of_rule(shown) if isinstance(shown, Rule) else of_rules(cast(RuleSet, shown))


def of_rule(rule: Rule) -> str:
    """A rule in words and in its text form, with its evidence and any explanation."""
    return _cell(_described(rule))


def of_rules(found: RuleSet) -> str:
    """The first rules as a table, or the first few explanations."""
    explained = found.has("criticality")
    shown = found[: EXPLAINED if explained else LISTED]
    parts = [_tag("p", summary.headline(found), "font-weight:bold")]
    if explained:
        parts += [f"<hr>{_described(rule)}" for rule in shown]
    elif len(shown):
        parts.append(replace(tables.rules(shown), title="").html())
    parts += [_tag("p", paragraph) for paragraph in alarms.scorecard(found)]
    parts += [table.html() for table in tables.trade(found)]
    more = len(found) > len(shown) and f"{len(found) - len(shown):,} more are in to_frame()."
    parts += [_tag("p", note, "font-size:smaller") for note in (more, *found.notes) if note]
    return _cell("".join(parts))


def _described(rule: Rule) -> str:
    said = [rule.counts and facts.evidence(rule), facts.verdict(rule), *facts.remarks(rule)]
    parts = [
        _tag("p", words.sentence(rule), "font-weight:bold"),
        _tag("p", words.listed([*said, f"{words.capital(words.scope(rule))}."], " ")),
        _tag("pre", str(rule), "white-space:pre-wrap"),
    ]
    if explanation := tables.explanation(rule):
        *others, profile = explanation
        parts += [grid.html() for grid in others]
        folded = replace(profile, title="").html()
        parts.append(f"<details>{_tag('summary', profile.title)}{folded}</details>")
    return "".join(parts)


def _tag(name: str, text: str, style: str = "") -> str:
    return f'<{name} style="{style}">{escape(printable(text))}</{name}>'


def _cell(content: str) -> str:
    # The classes keep a notebook from reading the dollar signs of a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'
