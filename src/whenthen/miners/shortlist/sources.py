"""The series that WHEN can be about, and which of them move together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from whenthen.arrays import Flags, Floats, Integers, Singles
from whenthen.judge.averages import standardised
from whenthen.judge.baseline import Baselines, Subject
from whenthen.judge.constants import (
    COMPARABLE,
    CUTS,
    EACH,
    LEAST_EPISODES,
    PEERS,
    SEARCHED_ROWS,
    SWITCH,
    TOGETHER,
)
from whenthen.rules.condition import Condition, Variable
from whenthen.rules.signals import Minus
from whenthen.table import bins

Family = tuple[str, str | None]
"""A column, or one item of a basket."""


class Source(NamedTuple):
    """A number, or one value or item of a column with the condition for its absence, if any."""

    subject: Subject
    absent: Condition | None = None

    @property
    def variable(self) -> Variable:
        """What it reads."""
        return self.subject if isinstance(self.subject, Variable) else self.subject.variable

    @property
    def families(self) -> list[Family]:
        """The columns, or the item, that it reads."""
        item = self.subject.has if isinstance(self.subject, Condition) else None
        return [(column, item) for column in self.variable.columns or [str(self.variable)]]


class Sources(NamedTuple):
    """Every source, with its standardised values (sources, slots).

    The first `mined` are the table's own; the rest are differences. `correlations` are between
    those first ones, and `groups` names the columns that move together. A number that shares a
    common part with several others of its scale has those as its `peers`, the closest first.
    """

    each: list[Source]
    values: Singles
    mined: int
    correlations: Singles
    groups: list[list[str]]
    peers: dict[int, Integers]

    @classmethod
    def of(cls, baselines: Baselines) -> "Sources":
        """The sources of a timeline."""
        timeline = baselines.timeline
        each = [s for variable in timeline.table.variables for s in _sources(baselines, variable)]
        values = np.zeros((len(each), len(timeline)), dtype=np.float32)
        for row, source in zip(values, each, strict=True):
            row[:] = standardised(baselines.values(source.subject), timeline.unit)
        varies = values.any(axis=1)
        each, values = [each[at] for at in np.flatnonzero(varies)], values[varies]
        correlations = _correlations(values)
        groups = _groups(each, values, correlations)
        spreads = np.array([_spread(baselines, source) for source in each])
        close = (
            correlations
            * _comparable(spreads[:, None], spreads)
            * (1 - np.eye(len(each), dtype=np.float32))
        )
        crowds = np.flatnonzero((close >= PEERS).sum(axis=1) >= EACH).tolist()
        peers = {
            at: np.argsort(-close[at])[: min(CUTS, (close[at] >= PEERS).sum())] for at in crowds
        }
        differences = [*_differences(baselines, each, close, groups)]
        added = [standardised(baselines.values(s.subject), timeline.unit) for s in differences]
        values = np.vstack([values, *added]) if added else values
        return cls(each + differences, values, len(each), correlations, groups, peers)

    def own_part(self, source: int) -> Singles:
        """What a source does not share with its peers; nothing if it has none."""
        values = self.values[source]
        if source not in self.peers:
            return np.zeros(len(values), dtype=np.float32)
        common = self.values[self.peers[source]].mean(axis=0)
        return np.asarray(values - common * (common @ values) / (common @ common))

    def kin(self, families: list[Family]) -> frozenset[Family]:
        """Families, with each group of columns under the name of its first."""
        first = {name: group[0] for group in self.groups for name in group}
        return frozenset((first.get(column, column), item) for column, item in families)


def comparable(baselines: Baselines, one: Source, other: Source) -> bool:
    """Whether two sources are plain numbers on much the same scale, as if in the same unit."""
    return bool(_comparable(*(np.array(_spread(baselines, each)) for each in (one, other))))


def _comparable(spreads: Floats, others: Floats) -> Flags:
    return np.asarray((spreads <= 2 * others) & (others <= 2 * spreads))


def _spread(baselines: Baselines, source: Source) -> float:
    """A plain number's standard deviation; NaN for any other source."""
    if isinstance(source.subject, Condition) or source.subject.signal:
        return np.nan
    return float(np.array(baselines.timeline.table.frame[source.subject.column].std(), np.float64))


def _sources(baselines: Baselines, variable: Variable) -> list[Source]:
    series = baselines.timeline.vectors.series(variable)
    states = bins.value_states(variable, series, 1)
    if states is None:
        return [_switch(variable, series.to_numpy()) or Source(variable)]
    if len(states) == 2 and states[0].has is None:
        return [Source(states[1], states[0])]
    return [
        Source(state, None if state.has is not None else replace(state, eq=None, ne=state.eq))
        for state in bins.value_states(variable, series, LEAST_EPISODES) or []
    ]


def _switch(variable: Variable, values: Floats) -> Source | None:
    """A number that is either nothing or near one level, such as a pump's flow, as on and off."""
    present = values[~np.isnan(values)]
    if variable.signal or not len(present) or (top := present.max()) / 1e6 <= -present.min():
        return None
    scaled = present / top if top > 0 else present
    off = scaled < 1e-6
    if not LEAST_EPISODES <= np.count_nonzero(off) < len(off):
        return None
    level = float(np.median(scaled[~off]))
    if np.corrcoef(scaled, scaled >= level / 2)[0, 1] ** 2 < SWITCH:
        return None
    cut = bins.roundest(level * top / 3, level * top * 2 / 3)
    return Source(
        bins.between(variable, cut, np.inf, "on"), bins.between(variable, -np.inf, cut, "off")
    )


def _correlations(rows: Singles) -> Singles:
    scaled = _unit(rows[:, :: 1 + rows.shape[1] // (2 * SEARCHED_ROWS[0])])
    return np.asarray(scaled @ scaled.T)


def _unit(rows: Singles) -> Singles:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-20))


def _groups(each: list[Source], values: Singles, correlations: Singles) -> list[list[str]]:
    """Each group is a column, and the later ones that move together with it."""
    whole = [
        source.variable.signal is None
        and (
            isinstance(source.subject, Variable) or bool(source.absent and source.absent.ne is None)
        )
        for source in each
    ]
    free = np.array(whole, dtype=bool)
    groups: list[list[str]] = []
    for first in range(len(each)):
        if free[first]:
            free[first] = False
            near = np.flatnonzero(free & (np.abs(correlations[first]) >= COMPARABLE))
            members = [at for at in near.tolist() if _together(values[[first, at]])]
            free[members] = False
            groups += [[each[at].variable.column for at in (first, *members)]] if members else []
    return groups


def _together(pair: Singles) -> bool:
    """Whether two series agree in value or in rank, agree in their moves (two trends do not),
    and neither runs ahead of the other (a delayed copy is a finding)."""
    rows = pair.shape[1]
    some = pair[:, :: 1 + rows // 1000]
    ranks = np.array([np.sort(row).searchsorted(row) for row in some], dtype=np.float32)
    if max(abs(_correlations(each)[0, 1]) for each in (some, ranks)) < TOGETHER:
        return False
    span = max(1, min(rows // 50, 100))
    one, other = _unit(pair[:, span:] - pair[:, :-span])
    leads = [2**power for power in range(6) if 2**power <= max(1, rows // 20)]
    ahead = max(
        abs(a[lead:] @ b[:-lead]) for lead in leads for a, b in [(one, other), (other, one)]
    )
    now = abs(one @ other)
    return bool(now >= COMPARABLE and 1 - ahead >= COMPARABLE * (1 - now) - 1e-4)


def _differences(
    baselines: Baselines, each: list[Source], correlations: Singles, groups: list[list[str]]
) -> Iterator[Source]:
    """Each number less its closest, if they are one group or far closer than any third.

    Where many columns share a part, any of them would cancel it, and no one difference is meant.
    """
    distances = 1 - correlations + 2 * np.eye(len(each), dtype=np.float32)
    group = {name: names[0] for names in groups for name in names}
    pairs = set()
    for at in np.flatnonzero(distances.min(axis=1, initial=2) <= 1 - COMPARABLE).tolist():
        other = int(distances[at].argmin())
        names = {group.get(name, name) for name in (each[n].variable.column for n in (at, other))}
        thirds = np.delete(distances[[at, other]], [at, other], axis=1)
        if len(names) == 1 or 2 * distances[at, other] <= thirds.min(initial=2):
            pairs.add((min(at, other), max(at, other)))
    for first, second in sorted(pairs):
        yield Source(difference(baselines, each[first], each[second]))


def difference(baselines: Baselines, one: Source, other: Source) -> Variable:
    """One column minus another; the other way round if that would always be below zero."""
    names, frame = [one.variable.column, other.variable.column], baselines.timeline.table.frame
    below = np.array((frame[names[0]] < frame[names[1]]).mean(), dtype=np.float64) > TOGETHER
    first, second = names[::-1] if below else names
    return Variable(first, Minus(second))
