"""Results as text for a terminal. Commands start quickly, as nothing heavy is imported here."""

import os
import shutil
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TextIO

from whenthen.rules.condition import printable
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import facts, tables, words
from whenthen.show.text_table import TextTable
from whenthen.table import summary
from whenthen.table.table import Table

LISTED, CHECKED, EXPLAINED = 20, 50, 5
BAR = 20
BOLD, FAINT, BOLD_GREEN = "1", "2", "1;32"
CONFIRMED = "A confirmed rule beats chance on rows kept from the search."


@dataclass(frozen=True)
class Screen:
    """How text is laid out. By default it is plain and never wrapped, as suits a pipe."""

    width: int | None = None
    colour: bool = False

    @classmethod
    def of(cls, stream: TextIO) -> "Screen":
        """The layout that suits a stream."""
        if not stream.isatty():
            return cls()
        plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or os.name == "nt"
        return cls(max(40, shutil.get_terminal_size().columns), not plain)

    def styled(self, text: str, style: str = "") -> str:
        """Text that cannot steer the terminal, in a style of ours."""
        text = printable(text)
        return f"\x1b[{style}m{text}\x1b[0m" if style and self.colour else text

    def prose(self, text: str, style: str = "", *, lead: str = "") -> str:
        """Lines broken between words, under the end of `lead`."""
        lines = [text]
        if self.width:
            room = self.width - len(lead)
            lines = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
        return lead + f"\n{' ' * len(lead)}".join(self.styled(n, style) for n in lines) + "\n"


PLAIN = Screen()
View = Callable[[Rule, RuleSet, str, Screen], Iterator[str]]


def rules(found: RuleSet, *, screen: Screen = PLAIN, advice: str = "") -> Iterator[str]:
    """What a command prints of its rules. The view follows from what the rules carry.

    Rules are numbered from 0, as in a `RuleSet`, the JSON and `watch`. `advice` ends a short list.
    """
    view: View
    if "criticality" in found.frame:
        view, most = _explained, EXPLAINED
    elif "earlier" in found.frame:
        view, most = _checked, CHECKED
    elif found.settings.get("miner") == "mine":
        view, most = _judged, len(found)
    else:
        view, most = _listed, LISTED
    yield screen.prose(facts.headline(found), BOLD)
    shown = list(found[:most])
    confirmed = [rule for rule in shown if facts.is_confirmed(rule)]
    for at, rule in enumerate(shown):
        if at == 0 or view is _explained or (view is _judged and at == len(confirmed)):
            yield "\n"
        yield from view(rule, found, f"{at:>{len(str(len(shown) - 1))}}  ", screen)
    if len(found) > most:
        yield "\n" + screen.prose(
            f"{len(found) - most:,} more. Get every rule with --json, or with -o rules.csv."
        )
    elif view is _judged and len(found):
        meaning = CONFIRMED if confirmed else ""
        expected = facts.EXPECTED if "expected" in found.frame else ""
        yield "\n"
        yield from _under("", screen, words.listed([meaning, expected], " "), style=FAINT)
        yield screen.prose(words.listed([facts.CAUTION, advice], " "), FAINT)


def _under(number: str, screen: Screen, *texts: str, style: str = "") -> Iterator[str]:
    return (screen.prose(text, style, lead=" " * len(number)) for text in texts if text)


def _exact(rule: Rule, number: str, screen: Screen) -> str:
    """The text form, unbroken, so that it can be copied into --rule."""
    return f"{number}{screen.styled(str(rule), BOLD)}\n"


def _judged(rule: Rule, found: RuleSet, number: str, screen: Screen) -> Iterator[str]:
    """The rule in plain words, over its evidence. An unconfirmed one gets fewer figures."""
    sure = facts.is_confirmed(rule)
    yield screen.prose(words.sentence(rule), BOLD_GREEN if sure else "", lead=number)
    said = [
        "Confirmed." if sure else facts.verdict(rule),
        facts.evidence(rule, brief=not sure),
        f"{words.capital(words.scope(rule))}.",
        *facts.remarks(rule, found.settings),
    ]
    yield from _under(number, screen, words.listed(said, " "), style="" if sure else FAINT)


def _listed(rule: Rule, found: RuleSet, number: str, screen: Screen) -> Iterator[str]:
    yield _exact(rule, number, screen)
    figures = words.listed([facts.figures(rule.counts), facts.episodes(rule)])
    if recent := facts.counts(rule, "recent"):
        figures += f"; since then {facts.held(recent)}"
    yield from _under(number, screen, figures, " ".join(facts.remarks(rule, found.settings)))


def _checked(rule: Rule, found: RuleSet, number: str, screen: Screen) -> Iterator[str]:
    yield _exact(rule, number, screen)
    rows = {
        "now": words.listed([facts.figures(rule.counts), facts.episodes(rule)]),
        "since": (recent := facts.counts(rule, "recent")) and facts.figures(recent),
        "earlier": (earlier := facts.counts(rule, "earlier")) and facts.figures(earlier),
    }
    for name, text in rows.items():
        if text:
            yield screen.prose(text, lead=f"{' ' * len(number)}{name:<9}")
    yield from _under(number, screen, " ".join(facts.remarks(rule, found.settings)))


def _explained(rule: Rule, found: RuleSet, number: str, screen: Screen) -> Iterator[str]:
    yield from _listed(rule, found, number, screen)
    if facts.is_explained(rule):
        *others, profile = tables.explanation(rule)
        bars = ["#" * round(BAR * (part["confidence"] or 0)) for part in rule.profile]
        rows = [[*row, bar] for row, bar in zip(profile.rows, bars, strict=True)]
        for grid in (
            *others,
            TextTable(profile.title, [*profile.header, ""], f"{profile.align}l", rows),
        ):
            yield "\n"
            yield from _under(number, screen, grid.title, style=BOLD)
            yield from (f"{' ' * len(number)}{line}\n" for line in grid.lines())


def inspection(table: Table) -> Iterator[str]:
    """How a file was understood."""
    described = summary.describe(table)
    yield PLAIN.prose(summary.headline(table))
    if described["time"] is not None:
        yield PLAIN.prose(f"Time column: {described['time']}")
    yield "\n"
    yield from (f"{line}\n" for line in tables.columns(described).lines())
    signals = described["signals"] and f"Signals: {', '.join(described['signals'])}"
    if notes := [note for note in (signals, *described["notes"]) if note]:
        yield "\n"
        yield from map(PLAIN.prose, notes)
