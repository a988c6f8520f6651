"""Which tested rules are worth a reader's time, in what order, and how each is linked."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from whenthen.judge.constants import EACH, LEAST_ODDS
from whenthen.judge.verdicts import Finding
from whenthen.miners.shortlist.candidates import Candidate, in_turn, repeats
from whenthen.miners.shortlist.links import Seed
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.selection import Residual, Selection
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
    selection = Selection(Residual(search, target, everywhere=True), offered)
    for entry in entries:
        sources = [source for source, _ in entry.candidate.leads]
        own = search.related(frozenset().union(*(search.kin[source] for source in sources)))
        paths = [selection.via(source) for source in sources]
        if all(paths) and not any(own[path[0]] for path in paths):
            between = [search.sources.each[at] for path in paths for at in path if not own[at]]
            entry.via = [*dict.fromkeys(item or name for s in between for name, item in s.families)]


def arranged(search: Search, entries: list[Entry]) -> list[Entry]:
    """The entries in the list's order, each hidden one with its reason and after all the rest."""
    kinds = ("direct", "together", "indirect", None)

    def rank(entry: Entry) -> tuple[int, bool, float]:
        explained = entry.finding.explained if entry.finding and entry.confirmed else 0.0
        return kinds.index(entry.link), not _striking(entry), -explained

    ordered: list[Entry] = []
    for entry in sorted(entries, key=rank):
        if entry.confirmed and not _adds_enough(entry):
            entry.hidden = entry.hidden or SLIGHT
        elif any(_repeats(search, entry, better) for better in ordered if not better.hidden):
            entry.hidden = entry.hidden or REPEAT
        ordered.append(entry)
    shown = [
        entry
        for _, same in groupby((e for e in ordered if not e.hidden), lambda entry: entry.link)
        for entry in in_turn([*same], lambda e: search.targets[e.candidate.seed.target].kin, EACH)
    ]
    _hide([entry for entry in shown if not entry.candidate.rule.lag][EACH:], SAME_TIME)
    misses = [entry for entry in shown if not entry.confirmed and not entry.hidden]
    alone = not any(entry.confirmed or _striking(entry) for entry in shown)
    _hide(
        [entry for entry in misses if not (alone or _striking(entry))] + misses[EACH:], UNCONFIRMED
    )
    for entry in [entry for entry in shown if not entry.hidden][search.options.max_rules :]:
        entry.hidden = NO_ROOM if entry.confirmed else UNCONFIRMED
    return [entry for entry in shown if not entry.hidden] + [e for e in ordered if e.hidden]


def _repeats(search: Search, entry: Entry, better: Entry) -> bool:
    """A rule at lag 0 also repeats any stronger one between the same two columns."""
    if entry.candidate.rule.lag or not (entry.finding and better.finding):
        return repeats(search, entry.candidate, better.candidate)
    seeds = [each.candidate.seed for each in (entry, better)]
    ends = [{search.targets[seed.target].kin, search.kin[seed.link.source]} for seed in seeds]
    weaker = not entry.confirmed or entry.finding.explained <= better.finding.explained
    return (ends[0] == ends[1] and weaker) or repeats(search, entry.candidate, better.candidate)


def _hide(entries: list[Entry], why: str) -> None:
    for entry in entries:
        entry.hidden = why if entry.confirmed else UNCONFIRMED


def _adds_enough(entry: Entry) -> bool:
    assert entry.finding is not None
    counts, expected = entry.finding.counts, entry.finding.expected or 0.0
    return counts.both * (1 - expected) >= LEAST_ODDS * expected * (counts.when - counts.both + 0.5)


def _striking(entry: Entry) -> bool:
    """Whether a plain count would have passed an unconfirmed rule, so that a reader may ask."""
    if entry.confirmed or not entry.finding or entry.candidate.rule.scope:
        return False
    _, rows, when, then, both = entry.finding.holdout
    spread = when * then * (rows - when) * (rows - then)
    return spread > 0 and (both * rows - when * then) / spread**0.5 >= 0.4
