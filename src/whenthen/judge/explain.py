"""A rule's explanation: its criticality, stability and profile together."""

from dataclasses import replace

from whenthen.counting.recount import Recount
from whenthen.judge.criticality import WEIGHTS, criticality
from whenthen.judge.stability import profile, stability
from whenthen.options.kinds import weights_from
from whenthen.options.papers import ExplainOptions
from whenthen.rules import layout
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.tasks import Runner


def explain(rules: RuleSet, table: Table, options: ExplainOptions, runner: Runner) -> RuleSet:
    """The rules recounted, each with `criticality`, `stability` and `profile`."""
    weights = weights_from(options.weights, WEIGHTS)
    recount = Recount(replace(rules, notes=()), table, runner)
    counted = recount.counted()
    before = rules.frame["counts"]
    if before.count() and not counted.frame["counts"].equals(before):
        # On other data, what the rules had is earlier or stale.
        kept = rules.set_aside().frame
        fresh = [name for name in ("episodes", "recent", "note") if counted.has(name)]
        frame = kept.with_columns(counted.frame.select(*layout.CORE, "^earliest$", *fresh))
        counted = replace(counted, frame=frame, scorecard=None)
    frame = counted.frame
    if len(counted):
        frame = frame.with_columns(
            criticality(recount, weights),
            stability(recount, options.shift, options.limit),
            profile(recount, options.profile),
        )
    explanation = {"weights": weights, "shift": options.shift, "limit": options.limit}
    return replace(counted, frame=frame, settings={**rules.settings, "explanation": explanation})
