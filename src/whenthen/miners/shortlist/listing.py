"""Which tested rules are worth a reader's time, in what order, and how each is linked."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from whenthen.arrays import Floats
from whenthen.counting.rows import when_rows
from whenthen.judge.constants import EACH, EARNS, LEAST_ODDS, SMALL_GAIN
from whenthen.judge.verdicts import Finding
from whenthen.miners.shortlist.candidates import Candidate, in_turn, repeats
from whenthen.miners.shortlist.links import Seed
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.selection import Residual, Selection
from whenthen.rules.cursor import quote
from whenthen.rules.details import Link
from whenthen.rules.rule import Counts

REPEAT = "nearly the same as a better rule"
SLIGHT = "too little above the expected"
WEAK = "too weak to test"
UNCONFIRMED = "unconfirmed"
SAME_TIME = "more at lag 0"
NO_ROOM = "beyond --max-rules"


@dataclass
class Entry:
    """A line of the list. `hidden` says why it is not shown; an untested one has no finding."""

    candidate: Candidate
    fallback: Candidate | None = None  # A safer wording, for if the first does not pass clearly.
    finding: Finding | None = None
    confirmed: bool = False
    hidden: str | None = None
    via: list[str] = field(default_factory=list)

    @property
    def link(self) -> Link | None:
        """How a confirmed rule's WHEN stands to its THEN."""
        if not self.confirmed:
            return None
        return "together" if not self.candidate.rule.lag else "indirect" if self.via else "direct"

    @property
    def gain(self) -> float:
        """Its confidence less a standard error and the expected; less for a small change, or if
        the target's other links tell much of the same."""
        if not (self.finding and (confidence := self.finding.counts.confidence)):
            return 0.0
        trials = self.finding.worth * self.finding.counts.when
        gain = (
            confidence
            - (confidence * (1 - confidence) / trials) ** 0.5
            - (self.finding.expected or 0)
        )
        return float(gain * (self.candidate.matter * self.candidate.seed.new) ** (1 / 3))

    def details(self, counts: Counts) -> dict[str, Any]:
        """What the rule carries, given its counts on all the rows that it speaks of."""
        untested = {"verdict": "unconfirmed", "reason": "not tested"}
        verdict = self.finding.details(self.confirmed, counts) if self.finding else untested
        return verdict | {"link": self.link, "via": self.via or None, "hidden": self.hidden}


def trace(search: Search, task: tuple[list[Entry], list[Seed]]) -> None:
    """Fill in `via` for one target's confirmed rules, by selecting anew on all the rows."""
    entries, seeds = task
    offered = [seed.link[:2] for seed in seeds if seed.role in ("direct", "indirect")]
    offered += [lead for entry in entries for lead in entry.candidate.leads]
    if len({source for source, _ in offered}) < 2:
        return
    target = search.targets[entries[0].candidate.seed.target]
    # Splines follow a sharp threshold only roughly, and would leave a share of it to a forerunner.
    rules = [
        _as_term(search, entry.candidate) for entry in entries if len(entry.candidate.leads) == 1
    ]
    selection = Selection(Residual(search, target, everywhere=True), offered, rules)
    for entry in entries:
        sources = [source for source, _ in entry.candidate.leads]
        own = search.related(frozenset().union(*(search.kin[source] for source in sources)))
        paths = [selection.via(source) for source in sources]
        if all(paths) and not any(own[path[0]] for path in paths):
            between = [search.sources.each[at] for path in paths for at in path if not own[at]]
            entry.via = [*dict.fromkeys(item or name for s in between for name, item in s.families)]


def _as_term(search: Search, candidate: Candidate) -> tuple[int, int, Floats]:
    """A rule's source, its nearest lag, and how many of its firings are due that much later."""
    timeline, rule = search.timeline, candidate.rule
    nearest = rule.earliest or rule.lag
    so_far = np.cumsum(
        timeline.lay(when_rows(timeline.vectors, rule).astype(np.float64)) == 1, dtype=np.float64
    )
    width = rule.lag - nearest + 1
    return (
        candidate.leads[0][0],
        nearest,
        so_far - np.append(np.zeros(width), so_far)[: len(so_far)],
    )


def arranged(search: Search, entries: list[Entry]) -> list[Entry]:
    """The entries in the list's order, each hidden one with its reason and after all the rest."""
    kinds = ("direct", "together", "indirect", None)

    # Asked about one target, a reader wants its main driver first, however plainly another reads.
    shares = sorted(e.candidate.seed.link.explained for e in entries if e.link == "direct")
    alone = len({search.targets[e.candidate.seed.target].kin for e in entries}) == 1
    main = shares[-1] if alone and len(shares) > 1 and shares[-1] > EARNS * shares[-2] else None

    def rank(entry: Entry) -> tuple[int, bool, float]:
        first = _striking(entry) or entry.candidate.seed.link.explained == main
        return kinds.index(entry.link), not first, -entry.gain * entry.confirmed

    def target(entry: Entry) -> object:
        return search.targets[entry.candidate.seed.target].kin

    ordered: list[Entry] = []
    for entry in sorted(entries, key=rank):
        if entry.confirmed and not (_adds_enough(entry) and _stands_beside(entry, ordered)):
            entry.hidden = entry.hidden or SLIGHT
        elif any(_repeats(search, entry, better) for better in ordered if not better.hidden):
            entry.hidden = entry.hidden or REPEAT
        ordered.append(entry)
    shown = [
        entry
        for _, same in groupby((e for e in ordered if not e.hidden), lambda entry: entry.link)
        for entry in in_turn([*same], target, EACH)
    ]
    _limit_at_once(search, shown)
    misses = [entry for entry in shown if not entry.confirmed and not entry.hidden]
    if any(entry.confirmed for entry in shown):
        _hide(misses, UNCONFIRMED)
    elif any(map(_striking, misses)):
        _hide([entry for entry in misses if not _striking(entry)], UNCONFIRMED)
    else:
        _hide([entry for entry in misses if not _adds_enough(entry)], UNCONFIRMED)
    _hide([entry for entry in misses if not entry.hidden][EACH:], UNCONFIRMED)
    _hide([entry for entry in shown if not entry.hidden][search.options.max_rules :], NO_ROOM)
    return [entry for entry in shown if not entry.hidden] + [e for e in ordered if e.hidden]


def _limit_at_once(search: Search, shown: list[Entry]) -> None:
    """Keep a few rules at lag 0: about different columns, and not about two with one cause."""
    causes: dict[object, set[object]] = defaultdict(set)
    taken, room = set[object](), EACH
    for entry in shown:
        then = search.targets[entry.candidate.seed.target].kin
        whens = {search.kin[source] for source, _ in entry.candidate.leads}
        if entry.link == "direct":
            causes[then] |= whens
        elif not entry.candidate.rule.lag:
            columns = whens if search.options.target else {then, *whens}
            if not room or taken & columns or any(causes[then] & causes[when] for when in whens):
                _hide([entry], SAME_TIME)
            else:
                taken, room = taken | columns, room - 1


def coincidence(search: Search, entries: list[Entry]) -> list[str]:
    """A note on two columns whose rule looks strong only through a cycle, if there are such."""
    linked = {pair for entry in entries if entry.confirmed for pair in _pairs(search, entry)}
    linked |= {pair[::-1] for pair in linked}
    for entry in entries:
        by_cycle = entry.finding and entry.finding.by_cycle and _striking(entry)
        if entry.hidden and entry.finding and by_cycle and not _pairs(search, entry) & linked:
            rule = entry.candidate.rule
            one, other = (quote(side[0].column) for side in (rule.when, rule.then))
            return [f"{one} and {other} go together, but {entry.finding.doubt} can explain that."]
    return []


def _pairs(search: Search, entry: Entry) -> set[tuple[object, object]]:
    """Each column of WHEN with that of THEN, taking those that move together as one."""
    then = search.targets[entry.candidate.seed.target].kin
    return {(search.kin[source], then) for source, _ in entry.candidate.leads}


def _repeats(search: Search, entry: Entry, better: Entry) -> bool:
    """Beside a plain repeat, an echo: a far weaker rule between the same two columns."""
    if repeats(search, entry.candidate, better.candidate):
        return True
    if not (entry.finding and better.finding):
        return False
    thens = [search.targets[each.candidate.seed.target] for each in (entry, better)]
    own, other = _pairs(search, entry), _pairs(search, better)
    if not entry.candidate.rule.lag:
        other |= {pair[::-1] for pair in other}
        weaker = not entry.confirmed or entry.finding.explained <= better.finding.explained
        return own <= other and weaker
    return own <= other and thens[0].then == thens[1].then and 2 * entry.gain < better.gain


def _hide(entries: list[Entry], why: str) -> None:
    for entry in entries:
        entry.hidden = why if entry.confirmed else UNCONFIRMED


def _adds_enough(entry: Entry) -> bool:
    assert entry.finding is not None
    counts, expected = entry.finding.counts, entry.finding.expected or 0.0
    return counts.both * (1 - expected) > LEAST_ODDS * expected * (counts.when - counts.both + 0.5)


def _stands_beside(entry: Entry, better: list[Entry]) -> bool:
    """A gain of a few points is listed only if it is a large ratio, or if none is far larger."""
    assert entry.finding is not None
    confidence, expected = entry.finding.counts.confidence or 0, entry.finding.expected or 0
    dwarfed = any(not each.hidden and each.gain > 2 * entry.gain for each in better)
    return (
        confidence - expected >= SMALL_GAIN or confidence >= LEAST_ODDS**2 * expected or not dwarfed
    )


def _striking(entry: Entry) -> bool:
    """Whether a plain count would have passed an unconfirmed rule, so that a reader may ask."""
    if entry.confirmed or not entry.finding or entry.candidate.rule.scope:
        return False
    _, rows, when, then, both = entry.finding.holdout
    spread = when * then * (rows - when) * (rows - then)
    return spread > 0 and (both * rows - when * then) / spread**0.5 >= 0.4
