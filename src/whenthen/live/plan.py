"""The rules of a watch, laid out once for all of its batches and units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.live.readings import Witness
from whenthen.options.kinds import flag
from whenthen.options.watch import WatchOptions
from whenthen.rules.condition import Condition
from whenthen.rules.durations import Duration
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import Rules, RuleSet, gather


class Group(NamedTuple):
    """The rules of one lag. Those that share a THEN and its nearer delay share an outcome."""

    lag: int
    members: Integers
    outcomes: list[tuple[tuple[Condition, ...], int | None]]
    outcome_of: Integers


class Alarm(NamedTuple):
    """Rules whose "or" is one alarm, joined across pauses of up to `quiet` steps."""

    members: list[int]
    quiet: int


@dataclass(frozen=True, eq=False)
class Paced:
    """The rules with their lags in the steps of one stream."""

    as_set: RuleSet
    rules: list[Rule]
    groups: list[Group]
    alarms: list[Alarm]


class Plan:
    """`given_step` is the step that the user or the rules state, and `likely_step` a guess."""

    def __init__(self, rules: Rules, options: WatchOptions) -> None:
        self.options = options
        given = gather(rules)
        self._given = given = given.compact() if isinstance(given, RuleSet) else given
        # Loose rules may mix lags in steps with durations, which only a step can reconcile.
        own = [] if isinstance(given, RuleSet) else [r.step_seconds for r in given if r.lag]
        mixed = None in own and any(own)
        self.rules = RuleSet.of(given, step_seconds=min(filter(None, own)) if mixed else None)
        self.is_alarm = self.rules.miner == "warn"
        by = self.rules.settings.get("by")
        self.mined_by = by if isinstance(by, str) else None
        mined = self.rules.step_seconds if isinstance(given, RuleSet) else None
        self.given_step = seconds_of(options.step, "step") or mined
        self.likely_step = None if mixed else self.rules.step_seconds
        quiet = self.rules.settings.get("quiet") if self.is_alarm else None
        quiet = quiet if options.quiet is None else options.quiet
        self._quiet = None if quiet is None else Duration.parse(quiet)
        self.listed = list(given)
        self.sentences = list(map(str, self.listed))
        self.names = [rule.name or self.sentences[at] for at, rule in enumerate(self.listed)]
        self.readings, self.readings_of = _readings(self.listed)
        self.paced = lru_cache(16)(self._paced)

    @property
    def event(self) -> str:
        """What the rules of an alarm warn of."""
        rule = self.listed[0]
        return " and ".join(str(c.before_onset) for c in rule.then) + f" within {rule.delays[-1]}"

    @property
    def spared(self) -> set[str]:
        """The columns that a feed may lack: an alarm needs its event only to be scored."""
        then, when = (
            {name for rule in self.listed for c in getattr(rule, side) for name in c.columns}
            for side in ("then", "when")
        )
        return then - when if self.is_alarm else set()

    @property
    def needs_time(self) -> bool:
        """Whether the rules mean nothing on rows that tell no time."""
        frame = self.rules.frame
        clocked = any(condition.variable.is_clock for condition in self.rules.conditions)
        lagged = self.rules.step_seconds and frame["lag"].max()
        return bool(lagged or clocked or frame["recurring"].count())

    def _paced(self, step: float | None, trading: bool) -> Paced:
        as_set = RuleSet.of(self._given, step_seconds=step, trading=trading)
        as_set = as_set.at_step(step, trading=trading)
        rules, lags = list(as_set), as_set.frame["lag"].to_numpy()
        groups = [_group(rules, np.flatnonzero(lags == lag)) for lag in np.unique(lags)]
        every = list(range(len(rules)))
        alarms = [
            Alarm(
                members,
                int(lags[members].max(initial=1))
                if self._quiet is None
                else self._quiet.steps(step, trading=trading),
            )
            for members in ([every] if self.is_alarm else ([at] for at in every))
        ]
        return Paced(as_set, rules, groups, alarms if self.options.notify else [])


def seconds_of(span: object, option: str) -> float | None:
    """The length of an option that is a duration, if it is given."""
    if span is None:
        return None
    length = Duration.parse(span)
    if length.in_steps or not length.amount:
        raise WhenThenError(
            f"{flag(option)} must be a duration above zero, such as 5min; got {span!r}."
        )
    return float(length.amount)


def _group(rules: Sequence[Rule], members: Integers) -> Group:
    places: dict[tuple[tuple[Condition, ...], int | None], int] = {}
    own = [places.setdefault((rules[at].then, rules[at].earliest), len(places)) for at in members]
    return Group(rules[members[0]].lag, members, list(places), np.array(own))


def _readings(rules: Sequence[Rule]) -> tuple[list[Witness], list[list[int]]]:
    """The distinct readings of the rules' WHEN sides, and which of them each rule has."""
    found: dict[object, tuple[int, Witness]] = {}
    own = []
    for rule in rules:
        named = {reading.name: reading for reading in map(Witness, rule.when)}
        own.append([found.setdefault(r.key, (len(found), r))[0] for r in named.values()])
    return [reading for _, reading in found.values()], own
