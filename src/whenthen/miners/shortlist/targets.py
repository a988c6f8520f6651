"""The targets and lags of a search, from the options or by default."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from whenthen.arrays import Floats, Integers
from whenthen.counting.rows import outcomes
from whenthen.errors import WhenThenError
from whenthen.judge.baseline import Baselines, Subject
from whenthen.judge.constants import LEAST_EPISODES, WARNING_STEPS
from whenthen.miners import run
from whenthen.miners.shortlist.scales import onset
from whenthen.miners.shortlist.sources import Family, Sources
from whenthen.options.mine import MineOptions
from whenthen.rules.condition import Condition, Variable
from whenthen.rules.durations import DAY
from whenthen.rules.signals import Change, PercentChange
from whenthen.rules.text import parse_conditions
from whenthen.table.axis import TimeAxis
from whenthen.table.spans import round_spans
from whenthen.table.table import Table


class Target(NamedTuple):
    """What THEN can be about: a source, or conditions that the user gave."""

    subjects: list[Subject]
    kin: frozenset[Family]  # WHEN may not use these: they are its own past.
    lags: Integers
    source: int | None = None
    then: tuple[Condition, ...] = ()
    earliest: int | None = None
    truth: Floats | None = None  # Of the given conditions, by the slot where they are due.
    stride: int = 1  # A strong link is shaped on only every so many outcomes.

    @property
    def horizon(self) -> int:
        """How far back its own past ends, for all its lags."""
        return max(1, int(self.lags[0]))


class Wanted(NamedTuple):
    """The variables and the conditions that THEN is to be about."""

    variables: set[Variable]
    conditions: list[tuple[Condition, ...]]


def wanted(table: Table, options: MineOptions) -> Wanted:
    """Read --target: each is a column's name if there is one, else a condition."""
    texts = [text for text in options.target if text not in table.frame and is_condition(text)]
    if options.within is not None and not texts:
        raise WhenThenError('--within warns of a condition. Give one, such as --target "RH > 90".')
    names = [text for text in options.target if text not in texts]
    variables = run.targets(table, names) if names or not texts else set()
    return Wanted(variables, [*map(parse_conditions, texts)])


def is_condition(text: str) -> bool:
    """Whether a target reads as a condition."""
    return bool(set(text) & set("<>=")) or " in " in text or " has " in text


def lags(axes: list[TimeAxis], options: MineOptions) -> Integers:
    """The lags given, or every lag up to 60 steps or more, as far as the log can bear."""
    axis, rows = max(axes, key=len), sum(map(len, axes))
    if options.lag is not None:
        return np.array(max(axes, key=lambda each: each.span).lags(options.lag))
    reach = min(len(axis) // 100, 1000, DAY / (axis.step_seconds or np.inf) / 4)
    most = max(1, min(rows // 20, len(axis) // 4))
    return np.arange(int(min(max(60, reach), most, axis.span)) + 1)


def ahead(axis: TimeAxis, options: MineOptions, lag_steps: Integers) -> tuple[int, int]:
    """From how many steps ahead an early warning looks, and to how many."""
    if options.within is not None:
        steps = axis.lags(options.within)
        return max(1, steps[0] if len(steps) > 1 else 1), max(1, steps[-1])
    if options.lag is not None:
        return 1, max(1, int(lag_steps[-1]))
    return 1, max(
        span for span in round_spans(axis) if span <= np.clip(lag_steps[-1], 1, WARNING_STEPS)
    )


def of_sources(
    baselines: Baselines,
    sources: Sources,
    variables: set[Variable],
    lag_steps: Integers,
    *,
    named: bool,
) -> list[Target]:
    """A target for each wanted number, and for each value or item of the other wanted columns."""
    targets = []
    # Of columns that move together, a switch says best what happens.
    switches = {
        sources.kin(s.families) for s in sources.each if s.absent and s.variable in variables
    }
    for at, source in enumerate(sources.each[: sources.mined]):
        variable, usable = source.variable, lag_steps
        doubled = not (named or source.absent) and sources.kin(source.families) in switches
        if variable not in variables or (doubled and variable.signal is None):
            continue
        if isinstance(variable.signal, Change | PercentChange):
            # A change that began before WHEN held could be its cause rather than its sequel.
            usable = usable[
                usable >= variable.signal.look_back(baselines.timeline.axis.step_seconds)
            ]
        columns = variable.columns if variable.signal else ()
        subjects = [*map(Variable, columns), source.subject]
        if len(usable):
            targets.append(Target(subjects, sources.kin(source.families), usable, at))
    return targets


def of_conditions(
    baselines: Baselines,
    sources: Sources,
    conditions: tuple[Condition, ...],
    lag_steps: Integers,
    warning: tuple[int, int],
) -> list[Target]:
    """The conditions as they stand and, for a single plain one, its onset."""
    timeline, first = baselines.timeline, conditions[0]
    kin = sources.kin([(column, c.has) for c in conditions for column in c.columns])

    def target(then: tuple[Condition, ...], lags: Integers, earliest: int | None = None) -> Target:
        lag = int(lags[0]) if earliest else 0
        truth = timeline.lay(outcomes(timeline.vectors, then, lag, earliest))
        truth = np.append(np.full(lag, np.nan), truth)[: len(truth)]
        subjects = baselines.subjects(then, int(lags[0]))
        return Target(subjects, kin, lags, None, then, earliest, truth)

    if first.is_onset and first.timing:
        reach = replace(first, signal=None).look_back(timeline.axis.step_seconds)
        lag_steps = np.array([reach]) if reach > 1 else lag_steps
    targets = [target(conditions, lag_steps)]
    require_cases(" and ".join(map(str, conditions)), targets[0].truth)
    if len(conditions) == 1 and first.timing is None:
        then, earliest = onset(first, *warning, timeline.axis)
        targets.append(target((then,), np.array([warning[1]]), earliest))
    return targets


def require_cases(name: str, truth: Floats | None) -> None:
    """Refuse a given condition that comes too seldom, or goes too seldom, to be tested."""
    assert truth is not None
    held, failed = (int(np.count_nonzero(truth == value)) for value in (1, 0))
    if not held or not failed:
        how = "always" if held else "never"
        raise WhenThenError(f"The target {name} {how} holds in this data. Give another bound.")
    if min(held, failed) < LEAST_EPISODES:
        raise WhenThenError(
            f"The target {name} {'holds' if held < failed else 'fails'} in only "
            f"{min(held, failed)} of the rows, too few to test. Give another bound, or more data."
        )


def require_tested(
    baselines: Baselines, sources: Sources, variables: set[Variable], chosen: list[Target]
) -> None:
    """Refuse a named column that gives no target, or that hardly ever moves."""
    moves: dict[Variable, int] = {}
    for source in (target.source for target in chosen if target.source is not None):
        variable = sources.each[source].variable
        count = int(np.count_nonzero(np.diff(sources.values[source])))
        moves[variable] = max(moves.get(variable, 0), count)
    for variable in sorted(variables, key=str):
        if variable.signal is None and moves.get(variable, 0) < LEAST_EPISODES:
            raise WhenThenError(
                f"The target {variable} cannot be tested: it has no value that comes and goes "
                f"{LEAST_EPISODES} times or more. Give more data, or another target."
            )
