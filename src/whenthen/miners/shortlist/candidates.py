"""Which seeds are grown, and their drafts as rules in the order in which they are tested."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from whenthen.judge.constants import EACH, FAINT, HUNCHES
from whenthen.miners.shortlist import saying, timing
from whenthen.miners.shortlist.drafts import Draft
from whenthen.miners.shortlist.links import Seed, near
from whenthen.miners.shortlist.parts import CLOCK
from whenthen.miners.shortlist.scales import duration, onset
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.shaping import shape
from whenthen.miners.shortlist.sources import Family
from whenthen.rules.rule import Rule
from whenthen.rules.timings import AsOf

Item = TypeVar("Item")


class Candidate(NamedTuple):
    """A rule to be tested, and what the search knew of it."""

    rule: Rule
    seed: Seed
    leads: tuple[tuple[int, int], ...]  # Each source of WHEN, with its lag.
    reach: int  # Its longest window.
    z: float  # On the searched half.
    matter: float
    against_peers: bool  # Whether a column in it only stands for what many share.


def in_turn(items: Sequence[Item], key: Callable[[Item], Hashable], each: int) -> list[Item]:
    """The same order, but those beyond so many of a kind wait for the others."""
    counts: Counter[Hashable] = Counter()
    rounds = []
    for item in items:
        rounds.append(counts[key(item)] // each)
        counts[key(item)] += 1
    return [items[at] for at in sorted(range(len(items)), key=rounds.__getitem__)]


def worth_growing(search: Search, seeds: list[Seed]) -> list[Seed]:
    """The best seeds of each role, as many as the list could use, and each pair of columns once."""
    room = max(search.options.max_rules, 10)
    roles: dict[str, list[Seed]] = {}
    met: dict[tuple[frozenset[Family], frozenset[Family]], list[Seed]] = {}
    order = ("direct", "together", "indirect", "hunch", "lookalike")

    def rank(seed: Seed) -> tuple[int, float]:
        size = seed.link.z if seed.role == "hunch" else seed.link.explained
        return order.index(seed.role), -size

    for seed in sorted(seeds, key=rank):
        pair = search.targets[seed.target].kin, search.kin[seed.link.source]
        rivals = met.get(pair, []) + (met.get(pair[::-1], []) if not seed.link.lag else [])
        if search.levers[seed.link.source] and not any(_same(search, seed, r) for r in rivals):
            met.setdefault(pair, []).append(seed)
            roles.setdefault(seed.role, []).append(seed)
    count = Counter({role: len(same) for role, same in roles.items()})
    spare = max(0, 3 * room // 2 - count["direct"])
    # Luck gives each target a hunch, so those no stronger than that get only a few tries.
    beyond_luck = sum(seed.link.z**2 >= 2 * search.luck for seed in roles.get("hunch", []))
    hunches = min(HUNCHES, spare, beyond_luck + max(1, EACH - count["direct"] // EACH))
    lookalikes = min(spare, max(EACH - 1, EACH - count["together"]))
    # Half as many again as the list holds, since some fail; but those only if they promise much.
    direct = max(room, sum(seed.link.explained >= FAINT for seed in roles.get("direct", [])))
    sizes = (min(direct, 3 * room // 2), EACH, min(spare, room), hunches, lookalikes)

    def target(seed: Seed) -> Hashable:
        return search.targets[seed.target].kin

    ranked = (in_turn(roles.get(role, []), target, EACH) for role in order)
    return [seed for same, size in zip(ranked, sizes, strict=True) for seed in same[:size]]


def _same(search: Search, seed: Seed, better: Seed) -> bool:
    """Whether a seed between the same two columns, or their near-copies, adds nothing."""
    if not seed.link.lag:
        return not better.link.lag or (seed.role == "lookalike" and better.role != "hunch")
    if not better.link.lag:
        return False
    targets = [search.targets[each.target] for each in (seed, better)]
    if seed.target != better.target and any(target.then for target in targets):
        return False
    ends = [(t.source, each.link.source) for t, each in zip(targets, (seed, better), strict=True)]
    if ends[0] == ends[1]:
        return False
    # Other values of the same two columns say something new only if both values are others.
    states = [
        one != other
        and one is not None
        and other is not None
        and search.sources.each[one].variable == search.sources.each[other].variable
        for one, other in zip(*ends, strict=True)
    ]
    return not all(states) and (ends[0][0] != ends[1][0] or not any(states))


def grow(search: Search, task: tuple[Seed, frozenset[int]]) -> list[Candidate]:
    """A seed's rule in its best wording and its safest. The given sources are barred."""
    seed, draft = task[0], shape(search, *task)
    if draft is None:
        return []
    z = draft.z if seed.role == "hunch" else max(draft.z, seed.link.z)
    drafts = (timing.with_range(each) or each for each in saying.sayings(draft) if each.score)
    return [*{each.rule: each for each in (_candidate(d, seed, z) for d in drafts)}.values()]


def _candidate(draft: Draft, seed: Seed, z: float) -> Candidate:
    parts = [part for part in draft.when if part.scale.source != CLOCK]
    leads = [(part.scale.source, part.lag) for part in parts]
    differences = [part for part in (*parts, draft.then) if part.scale.kind == "minus"]
    meant = [
        part for part in differences if part.scale.source not in draft.stage.search.sources.peers
    ]
    leads += [(part.scale.span, part.lag) for part in meant]
    spans = (part.scale.steps for part in (*parts, draft.then))
    reach = max(*spans, draft.lag - (draft.earliest or draft.lag))
    return Candidate(
        _rule(draft), seed, tuple(leads), reach, z, draft.then.matter, len(meant) < len(differences)
    )


def repeats(search: Search, one: Candidate, better: Candidate) -> bool:
    """Whether a rule has the target of a better one, and its sources at much the same lags."""
    targets = [search.targets[each.seed.target] for each in (one, better)]
    if bool(one.rule.lag) != bool(better.rule.lag):
        return False
    if targets[0].kin != targets[1].kin or targets[0].then != targets[1].then:
        return False
    slack = max(one.reach, better.reach)

    def covered(leads: Sequence[tuple[int, int]], by: Sequence[tuple[int, int]]) -> bool:
        return all(
            any(
                _alike(search, source, other) and (near(lag, then) or abs(lag - then) <= slack + 1)
                for other, then in by
            )
            for source, lag in leads
        )

    return covered(one.leads, better.leads)


def _alike(search: Search, source: int, other: int) -> bool:
    """Whether two sources read the same column, and are not two of its values."""
    variables = {search.sources.each[each].variable for each in (source, other)}
    return source == other or (len(variables) > 1 and bool(search.kin[source] & search.kin[other]))


def _rule(draft: Draft) -> Rule:
    """A draft as a rule. A period that lasts to the log's end makes it a recent rule."""
    stage, lag, earliest = draft.stage, draft.lag, draft.earliest
    timeline, when = stage.search.timeline, []
    for part in sorted(
        draft.when, key=lambda part: (part.lag, part.scale.source == CLOCK, part.scale.source)
    ):
        condition = part.condition
        if part.lag > lag:
            back = AsOf(duration(part.lag - lag, timeline.axis), of=condition.timing)
            condition = replace(condition, timing=back)
        when.append(condition)
    then = stage.target.then or (draft.then.condition,)
    earliest = stage.target.earliest or earliest
    if draft.earliest and then[0].is_onset:
        begun, earliest = onset(then[0].before_onset, draft.earliest, lag, timeline.axis)
        then = (begun,)
    period, since, step = None, None, timeline.axis.step_seconds
    if stage.window and stage.window[1] > timeline.instant.max():
        since = timeline.moment(stage.window[0])
    elif stage.window:
        period = timeline.moment(stage.window[0]), timeline.moment(stage.window[1] - 1)
    return Rule(tuple(when), then, lag, period, since=since, step_seconds=step, earliest=earliest)
