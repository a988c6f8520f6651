"""An alarm's scorecard in words, and its trade of misses against false alarms as a table."""

from collections.abc import Sequence

from whenthen.miners.alarm.card import Card, Figures, Plain, card_of, shown
from whenthen.rules.details import WarningFigures
from whenthen.rules.ruleset import RuleSet
from whenthen.rules.text import parse_conditions
from whenthen.show import words
from whenthen.show.clauses import clause
from whenthen.show.text_table import TextTable
from whenthen.wording import quantity

PLAIN_NAMES = {"threshold": "plain threshold", "clock": "clock alone", "age": "unit's age"}
WEEKS = {"an hour": 1 / (7 * 24), "a week": 1, "a year": 365.25 / 7}
ROWS = 1000  # Without a clock, false alarms are told for this many rows.


def headline(found: RuleSet) -> str:
    """The verdict, in a sentence."""
    card = card_of(found.scorecard)
    if not len(found):
        return "No alarm keeps within the budget. The table shows what the others cost."
    alarm = "The alarm" + f" (any of {len(found)} rules)" * (len(found) > 1)
    if card.get("verdict") != "confirmed":
        return f"{alarm} is not confirmed: {card.get('reason', 'it has not been tested')}."
    if "plain" in card and card["plain"].get("rules_do") == "no better":
        return f"{alarm} beats chance, but not the {PLAIN_NAMES[card['plain']['kind']]}."
    return f"{alarm} beats chance."


def scorecard(found: RuleSet) -> list[str]:
    """Paragraphs: how the alarm fared and on what, how sure that is, and the plain alarm."""
    card = card_of(found.scorecard)
    figures = shown(card)
    if figures is None or not len(found):
        return []
    each = " (rates are for one unit)" * ("test_units" in card and bool(found.step_seconds))
    said = [f"{_ground(card)}{each}:", line(figures, found.step_seconds), _sureness(figures)]
    return said + ([_beside(card["plain"], figures)] if "plain" in card else [])


def line(figures: WarningFigures, step_seconds: float | None) -> str:
    """The figures that an operator asks for, in a sentence.

    >>> line({"events": 54, "caught": 13, "by_chance": 7.8, "alarms": 30, "false_alarms": 17,
    ...       "false_per_week": 1.93, "time_on": 0.06, "median_lead_steps": 20}, 300)[:62]
    'Caught 13 of 54 events (8 by chance), a median 1h40min ahead, '
    """
    if not figures["events"]:
        return f"No event came, {_cost(figures)}."
    caught = f"Caught {figures['caught']:,} of {quantity(figures['events'], 'event')}"
    if (chance := figures.get("by_chance")) is not None:
        caught += f" ({_count(chance)} by chance)"
    if figures.get("median_lead_steps"):
        caught += f", a median {_lead(figures, step_seconds)} ahead"
    return f"{caught}, {_cost(figures)}."


def trade(found: RuleSet) -> TextTable | None:
    """The alarm among stricter and looser ones, and the plain alarm."""
    card = card_of(found.scorecard)
    if not (alarms := named(card)):
        return None
    rates, period = false_rates([figures for _, figures in alarms])
    rows = [
        [
            name,
            f"{figures['caught']:,} of {figures['events']:,}",
            _count(figures.get("by_chance") or 0),
            rate,
            words.percent(figures.get("time_on")),
            _lead(figures, found.step_seconds),
        ]
        for (name, figures), rate in zip(alarms, rates, strict=True)
    ]
    header = ["alarm", "caught", "by chance", f"false {period}", "time on", "lead"]
    return TextTable(_choosing(card), header, "lrrrrr", rows)


def named(card: Card) -> list[tuple[str, Figures]]:
    """The alarms of the trade from strict to loose, then the plain one, each with its figures."""
    choices = card.get("trade", [])
    chosen = next((at for at, choice in enumerate(choices) if choice["chosen"]), -1)
    names = [*["stricter"] * chosen, *["this one"] * (chosen >= 0), *["looser"] * len(choices)]
    alarms = [(name, shown(choice)) for name, choice in zip(names, choices, strict=False)]
    if "plain" in card:
        alarms.append((PLAIN_NAMES[card["plain"]["kind"]], shown(card["plain"])))
    return [(name, figures) for name, figures in alarms if figures]


def false_rates(alarms: Sequence[WarningFigures]) -> tuple[list[str], str]:
    """Each alarm's rate of false alarms, and the period of them all, such as "a week"."""
    weekly = [figures.get("false_per_week") for figures in alarms]
    if None in weekly:
        rates = [each["false_alarms"] * ROWS / (each.get("rows") or 1) for each in alarms]
        return [*map(_rate, rates)], f"in {ROWS:,} rows"
    return _in_period([rate or 0 for rate in weekly])


def _choosing(card: Card) -> str:
    """A budget is held on the training rows, whose rate can be far from the table's."""
    said = "Stricter and looser alarms. To get another, set --false-alarms"
    is_chosen = any(choice["chosen"] for choice in card.get("trade", []))
    if not is_chosen or "train" not in card or "test" not in card:
        return f"{said}."
    (rate,), period = false_rates([card["train"]])
    return f"{said}. It applies to the rows learned from, where this one had {rate} {period}."


def _in_period(weekly: Sequence[float]) -> tuple[list[str], str]:
    """Weekly rates, or yearly or hourly ones if those are easier to picture."""
    most = max(weekly)
    period = "a year" if 0 < most < 0.1 else "an hour" if most > 1000 else "a week"
    return [_rate(rate * WEEKS[period]) for rate in weekly], period


def _ground(card: Card) -> str:
    if "test" not in card:
        return "On the rows that it was learned from, which flatter it"
    units = quantity(card["test_units"], "unit") if "test_units" in card else None
    if "test_from" not in card:
        seen = card.get("searched_rows")
        flattered = seen and f"flattered by {quantity(seen, 'row')} that it was learned from"
        return words.listed([f"On {units or 'this data'}", flattered])
    if "unit" in card["test_from"]:
        return f"On rows kept for the test, from {units}"
    start = words.moment(card["test_from"]["time"])
    return f"On the rows from {start}, which were kept for the test"


def _cost(figures: WarningFigures) -> str:
    false, weekly = figures["false_alarms"], figures.get("false_per_week")
    if not false:
        cost = "with no false alarm"
    elif weekly is None:
        cost = f"with {false:,} of {quantity(figures['alarms'], 'alarm')} false"
    else:
        (rate,), period = _in_period([weekly])
        cost = f"with {rate} false alarm{'s' * (rate != '1')} {period}"
    on = figures.get("time_on")
    return cost if on is None else f"{cost}; on {words.percent(on)} of the time"


def _sureness(figures: Figures) -> str:
    likely = []
    if caught := figures.get("caught_interval"):
        likely.append(f"{' to '.join(f'{share:.0%}' for share in caught)} of events caught")
    if false := figures.get("false_per_week_interval"):
        ends, period = _in_period(false)
        likely.append(f"{' to '.join(ends)} false alarms {period}")
    true = figures["alarms"] - figures["false_alarms"]
    said = f"An event followed {true:,} of its {quantity(figures['alarms'], 'alarm')}."
    return f"{said} Likely in the long run: {' and '.join(likely)}." if likely else said


def _beside(plain: Plain, ours: Figures) -> str:
    theirs = shown(plain) or ours
    whens = (" and ".join(map(clause, parse_conditions(text))) for text in plain["rules"])
    name = f"{PLAIN_NAMES[plain['kind']]} (when {', or '.join(whens)})"
    said = f"The {name} caught {theirs['caught']:,}, {_cost(theirs)}."
    if "rules_do" not in plain:
        return said
    scores = " against ".join(words.decimal(each.get("f1"), 2) for each in (ours, theirs))
    return f"{said} The rules do {plain['rules_do']} at being on just in time: F1 {scores}."


def _lead(figures: WarningFigures, step_seconds: float | None) -> str:
    steps = figures.get("median_lead_steps")
    return words.delay(max(1, round(steps)), step_seconds) if steps else words.NOTHING


def _count(expected: float) -> str:
    """An expected number of events. Under one, its tenths say more than 0 or 1 would."""
    return f"{expected:.1f}" if 0.05 <= expected < 0.95 else f"{expected:,.0f}"


def _rate(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"
