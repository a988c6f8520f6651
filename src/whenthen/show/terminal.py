"""Results as text for a terminal. Commands start quickly, as nothing heavy is imported here."""

from collections.abc import Iterator
from dataclasses import replace

from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import alarms, facts, summary, tables, words
from whenthen.show.screen import Screen
from whenthen.table import summary as table_summary
from whenthen.table.table import Table

LISTED, CHECKED, EXPLAINED = 20, 50, 5  # The most rules printed in each view: a few screens.
GROUPS = 2  # The most groups of columns named under a short list.
BAR = 20  # Characters in the bar of a confidence of 100%.
PLAIN = Screen()
STYLES = {"confirmed": "green", facts.HOLDS: "green", facts.FAILED: "red"}
EVERY = "Get every rule with --json, or with -o rules.csv."


def rules(found: RuleSet, *, screen: Screen = PLAIN, advice: str = "") -> Iterator[str]:
    """What a command prints of its rules. The view follows from what the rules carry.

    Rules are numbered from 0, as in a `RuleSet`, the JSON and `watch`. `advice` ends a short list.
    """
    title = screen.prose(summary.headline(found), "bold")
    if found.has("criticality"):
        view, most = _explained, EXPLAINED
        title += "".join(_scorecard(found, screen))
    elif summary.is_alarm(found):
        yield from (title, *_alarm(found, screen, advice))
        return
    elif found.has("earlier"):
        view, most = _checked, CHECKED
    elif found.miner == "mine":
        yield from _short_list(title, found, screen, advice)
        return
    else:
        view, most = _listed, LISTED
    yield title
    for at, rule in enumerate(found[:most]):
        if at == 0 or view is _explained:
            yield "\n"
        yield from view(rule, found, _number(at, min(most, len(found))), screen)
    if len(found) > most:
        yield "\n" + screen.prose(f"{len(found) - most:,} more. {EVERY}")


def _number(at: int, among: int) -> str:
    return f"{at:>{len(str(among - 1))}}  "


def _under(number: str, screen: Screen, *texts: str, style: str = "") -> Iterator[str]:
    return (screen.prose(text, style, lead=" " * len(number)) for text in texts if text)


def _alarm(found: RuleSet, screen: Screen, advice: str) -> Iterator[str]:
    """The rules of one alarm, how it fared, and what stricter and looser alarms would cost."""
    yield "\n" * bool(len(found))
    for at, rule in enumerate(found):
        yield screen.prose(words.sentence(rule), "bold", lead=_number(at, len(found)))
    yield from _scorecard(found, screen)
    if trade := alarms.trade(found):
        yield "\n" + screen.prose(trade.title) + screen.table(trade)
    if advice:
        yield "\n" + screen.prose(advice, "dim")


def _scorecard(found: RuleSet, screen: Screen) -> Iterator[str]:
    for at, paragraph in enumerate(alarms.scorecard(found)):
        yield "\n" * (at == 0) + screen.prose(paragraph, "bold" * (at == 1))


def _short_list(title: str, found: RuleSet, screen: Screen, advice: str) -> Iterator[str]:
    """Confirmed rules, best first, then the others. A terminal gets as many as fit on it."""
    listed = list(found)
    under = summary.folded(listed)
    doubted = [at for at, rule in enumerate(listed) if not facts.is_confirmed(rule)]
    entries = [
        "".join(_judged(listed, found, at, under.get(at, []), screen)) for at in (*under, *doubted)
    ]
    expected = facts.EXPECTED if found.has("expected") and listed else ""
    closing = words.listed([expected, facts.CAUTION, advice], " ")
    foot = "".join(map(screen.prose, summary.groups(found, GROUPS)))
    foot += screen.prose(closing, "dim") if listed else ""
    shown = len(entries)
    # A list that was made longer on purpose is given whole.
    asked = facts.options(found).keys() & {"all", "max_rules"}
    if screen.height and not asked:
        # Two blank lines, one for what is left out, and the prompt.
        room = screen.height - 4 - (title + foot).count("\n")
        while shown > 1 and "".join(entries[:shown]).count("\n") > room + (shown == len(entries)):
            shown -= 1
    yield from (title, "\n" * bool(entries), *entries[:shown])
    if left := len(entries) - shown:
        sure = max(0, len(under) - shown)
        parts = [sure and f"{sure} more confirmed", left > sure and f"{left - sure} unconfirmed"]
        yield screen.prose(f"And {words.listed(parts, ' and ')}. To see them all, add: | more")
    yield "\n" * bool(foot) + foot


def _judged(
    listed: list[Rule], found: RuleSet, at: int, folded: list[int], screen: Screen
) -> Iterator[str]:
    """A rule in plain words, over its evidence and the indirect rules that it explains."""
    rule, number = listed[at], _number(at, len(listed))
    sure, scope = facts.is_confirmed(rule), words.scope(rule)
    sentence = words.sentence(rule)
    if scope != "throughout":
        sentence += f" {words.capital(scope)}."
    yield screen.prose(sentence, "bold green" if sure else "", lead=number)
    # A warning's events and alarms stand for its rows and episodes.
    evidence = facts.claim(rule) if rule.warning else facts.evidence(rule, brief=True)
    said = ["" if sure else facts.verdict(rule), evidence]
    said += facts.remarks(rule, found)
    if sure and rule.link == "indirect":
        said.append(f"Indirect: {summary.indirect(rule, listed)}.")
    yield from _under(number, screen, words.listed(said, " "), style="" if sure else "dim")
    others = [f"{summary.indirect(listed[n], listed)} (rule {n})." for n in folded]
    yield from _under(number, screen, *others, style="dim")


def _exact(rule: Rule, number: str, screen: Screen) -> str:
    """The text form, unbroken, so that it can be copied into --rule."""
    return f"{number}{screen.styled(str(rule), 'bold')}\n"


def _measures(rule: Rule) -> tuple[str, str]:
    """The figures of all the rows, and of those since the rule began. Episodes go with the last."""
    recent = facts.counts(rule.recent)
    if recent is None:
        return words.listed([facts.figures(rule.counts), facts.episodes(rule)]), ""
    return facts.figures(rule.counts), words.listed([facts.held(recent), facts.episodes(rule)])


def _listed(rule: Rule, found: RuleSet, number: str, screen: Screen) -> Iterator[str]:
    yield _exact(rule, number, screen)
    figures = words.listed(_measures(rule), "; since then ")
    yield from _under(number, screen, figures, " ".join(facts.remarks(rule, found)))


def _checked(rule: Rule, found: RuleSet, number: str, screen: Screen) -> Iterator[str]:
    """A rule's verdict on this data, over its figures now and earlier."""
    yield _exact(rule, number, screen)
    verdict = words.listed(
        [facts.verdict(rule), rule.expected is not None and facts.claim(rule)], " "
    )
    yield from _under(number, screen, verdict, style=STYLES.get(facts.standing(rule) or "", ""))
    earlier, unseen = facts.counts(rule.earlier), facts.counts(rule.holdout)
    rows = dict(zip(("now", "since"), _measures(rule), strict=True))
    rows["unseen"] = f"{facts.held(unseen)} on rows that no search saw" if unseen else ""
    rows["earlier"] = words.listed(
        [earlier and facts.figures(earlier), facts.earlier_verdict(rule)]
    )
    if lately := facts.earlier_recent(rule):
        rows["earlier"] += f"; since it began {facts.held(lately)}"
    for name, text in rows.items():
        if text:
            yield screen.prose(text, lead=f"{' ' * len(number)}{name:<9}")
    yield from _under(number, screen, " ".join(facts.remarks(rule, found)))


def _explained(rule: Rule, found: RuleSet, number: str, screen: Screen) -> Iterator[str]:
    yield from _listed(rule, found, number, screen)
    if facts.is_explained(rule):
        *others, profile = tables.explanation(rule)
        bars = ["#" * round(BAR * (part["confidence"] or 0)) for part in rule.profile or ()]
        rows = [[*row, bar] for row, bar in zip(profile.rows, bars, strict=True)]
        barred = replace(
            profile, header=[*profile.header, ""], align=f"{profile.align}l", rows=rows
        )
        for table, keys in zip((*others, barred), (2, 1, 1), strict=True):
            yield "\n" + screen.prose(table.title, "bold") + screen.table(table, keys)


def inspection(table: Table) -> Iterator[str]:
    """How a file was understood."""
    described = table_summary.describe(table)
    yield PLAIN.prose(table_summary.headline(table))
    if described["time"] is not None:
        yield PLAIN.prose(f"Time column: {described['time']}")
    yield "\n" + PLAIN.table(tables.columns(described))
    signals = described["signals"] and f"Signals: {', '.join(described['signals'])}"
    if notes := [note for note in (signals, *described["notes"]) if note]:
        yield "\n"
        yield from map(PLAIN.prose, notes)
