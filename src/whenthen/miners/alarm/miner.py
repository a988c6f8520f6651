"""From a log or a fleet to an alarm and its scorecard. Only the training rows choose anything."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from whenthen.counting.recount import Recount
from whenthen.errors import WhenThenError
from whenthen.judge.events import Events
from whenthen.judge.scorecard import Score, score
from whenthen.miners import run
from whenthen.miners.alarm import forest
from whenthen.miners.alarm.card import PlainKind
from whenthen.miners.alarm.goal import Alarm, Goal, budget
from whenthen.miners.alarm.record import Record
from whenthen.miners.alarm.sample import Coded, Sample
from whenthen.miners.alarm.search import AlarmSearch
from whenthen.miners.alarm.templates import Catalogue, Template
from whenthen.miners.alarm.testing import Split, verdict
from whenthen.miners.alarm.trade import Trade, worth
from whenthen.miners.alarm.weather import SHARED, later_rows
from whenthen.options.alarm import WarnOptions
from whenthen.rules.condition import Condition
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.table.usable import COUNTER
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner
from whenthen.wording import quantity

LEAST_EVENTS = 3  # With fewer, nothing can be seen to recur.
MOST_FEATURES = 600  # Some thirty columns' worth. A wider log keeps those that tell most alone.


def warn(units: Sequence[Table], options: WarnOptions, runner: Runner) -> RuleSet:
    """The alarm's rules, with their scorecard."""
    goal = Goal.asked(options, units)
    allowed = budget(options.false_alarms, units[0].axis)
    record = Record(units, goal)
    split = Split(record, record.tested(options.test_from))
    later = later_rows(record.events, split.tested)
    searched = ~split.tested if later is None else ~split.tested & ~later
    events = record.events.take(searched)
    _require_events(record, events)
    catalogue = Catalogue(record.table.take(searched), events, goal)
    random = np.random.default_rng(options.seed)
    sample = Sample.of(events, random)

    @cache
    def scored(alarm: Alarm) -> Score:
        return score(events, record.fires(alarm)[searched])

    # The units are in this process by now, and a task for a cluster would have to carry them all.
    trade = Trade(_search(catalogue, sample, options, random, Runner(runner.workers)), scored)
    choices, alarm = trade.choices(), trade.chosen(allowed)
    plains = {kind: Trade(search, scored) for kind, search in _plain_searches(catalogue, sample)}
    plain = _best(plains, allowed) or _best(plains, None)
    judged = verdict(record, split.tested if later is None else split.tested & later, alarm)
    rules = RuleSet.of([goal.rule(when, judged) for when in alarm], step_seconds=goal.step_seconds)
    if len(units) == 1:  # A fleet's rules are recounted on every unit, pooled or not.
        rules = Recount(rules, units[0], runner).counted()
    settings = run.settings("warn", units[0], options) | goal.settings()
    settings |= record.searched(searched, by_unit=later is None)
    notes = rules.notes + (() if later is None else (SHARED,))
    card = judged | split.card(alarm, choices, plain)
    return replace(rules, settings=settings, notes=notes, scorecard=card)


def _best(
    trades: Mapping[PlainKind, Trade], allowed: float | None
) -> tuple[PlainKind, Alarm] | None:
    """The plain alarm that does best on the training rows, if any keeps within the budget."""
    alarms = [(kind, alarm) for kind, trade in trades.items() if (alarm := trade.chosen(allowed))]
    return max(alarms, key=lambda it: worth(trades[it[0]].scored(it[1]), allowed), default=None)


def _require_events(record: Record, events: Events) -> None:
    goal, everywhere = record.goal, record.events
    if not everywhere.open.any() or everywhere.open.all():
        never = "never" if everywhere.open.any() else "always"
        problem = f"'{goal.condition}' {never} holds in this data. Give another --event."
        if goal.listed:
            problem = "No listed event falls within the log. Check the times in --events."
        raise WhenThenError(problem)
    if goal.horizon.far > max(unit.axis.span for unit in record.units):
        raise WhenThenError("--ahead is longer than the data. Give a shorter one.")
    if len(events.rows) < LEAST_EVENTS:
        fix = "Give a longer log" + ("" if goal.listed else ", a nearer bound or a shorter --quiet")
        raise WhenThenError(
            f"The data has {quantity(len(everywhere.rows), 'event')}, {len(events.rows)} of them "
            f"before the test, and an alarm needs {LEAST_EVENTS} to learn from. {fix}"
            f"{', or a later --test-from' * (len(everywhere.rows) > LEAST_EVENTS)}."
        )
    if not events.due.any() or not events.calm.any():
        which = "Every row has" if events.due.any() else "No row has"
        raise WhenThenError(
            f"{which} an event {goal.settings()['ahead']} later, so there is nothing to learn. "
            "Give a shorter --ahead."
        )


def _search(
    catalogue: Catalogue,
    sample: Sample,
    options: WarnOptions,
    random: np.random.Generator,
    runner: Runner,
) -> AlarmSearch:
    def of_column(_: None, name: str | None) -> list[Coded]:
        templates = catalogue.others() if name is None else catalogue.of_column(name)
        return sample.features(templates, Vectors(catalogue.table))

    parts = runner.map(of_column, None, [*catalogue.columns, None], "Deriving signals")
    features = list({feature.template: feature for part in parts for feature in part}.values())
    if not features:
        raise WhenThenError("No column varies before the events, so nothing can warn of them.")
    if len(features) > MOST_FEATURES:
        alone = AlarmSearch(sample, features, sample.due, 1, 1).scan((), (), 1)[:, 0]
        worth_keeping = alone + [feature.template.favoured for feature in features]
        features = [
            features[at] for at in np.argsort(-worth_keeping, kind="stable")[:MOST_FEATURES]
        ]
    aim = forest.aim(sample, features, random, runner)
    return AlarmSearch(sample, features, aim, options.max_rules, options.max_when)


def _plain_searches(
    catalogue: Catalogue, sample: Sample
) -> Iterator[tuple[PlainKind, AlarmSearch]]:
    """The alarms that need no search tool: a threshold on the event's own column, or a clock.

    Hours may run across midnight, which takes two rules. A fleet's clock may be a unit's age.
    """
    table, own = catalogue.table, catalogue.goal.condition
    counters = [name for name, why in table.ignored.items() if why == COUNTER]
    is_fleet = len(catalogue.events.unit_rows) > 1
    kinds: dict[PlainKind, list[Template]] = {
        "threshold": [Template(Condition(own.column, signal=own.signal))] * own.is_range,
        "clock": catalogue.clock(),
        "age": [Template(Condition(name)) for name in counters if is_fleet],
    }
    for kind, templates in kinds.items():
        if not (features := sample.features(templates, Vectors(table))):
            continue
        if kind == "clock":  # A pattern in the week is seen only as often as there are weeks.
            weeks = math.ceil(len(table) / catalogue.day / 7)
            weekly = replace(sample, events=min(sample.events, weeks))
            yield kind, AlarmSearch(weekly, features, sample.due, rules=2, terms=2)
        else:
            yield kind, AlarmSearch(sample, features, sample.due, rules=1, terms=1)
