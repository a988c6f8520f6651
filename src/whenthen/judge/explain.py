"""A rule's explanation: its criticality, stability and profile together."""

from dataclasses import replace

from whenthen.counting.recount import Recount
from whenthen.judge.criticality import WEIGHTS, criticality
from whenthen.judge.stability import profile, stability
from whenthen.options.kinds import weights_from
from whenthen.options.papers import ExplainOptions
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.tasks import Runner

OF_MINED_DATA = ("expected", "interval", "warning", "holdout", "holds_in", "units")


def explain(rules: RuleSet, table: Table, options: ExplainOptions, runner: Runner) -> RuleSet:
    """The rules recounted, each with `criticality`, `stability` and `profile`."""
    weights = weights_from(options.weights, WEIGHTS)
    recount = Recount(replace(rules, notes=()), table, runner)
    counted = recount.counted()
    frame = counted.frame
    if not frame["counts"].equals(rules.frame["counts"]):
        frame = frame.drop(OF_MINED_DATA, strict=False)
    if len(counted):
        frame = frame.with_columns(
            criticality(recount, weights),
            stability(recount, options.shift, options.limit),
            profile(recount, options.profile),
        )
    explanation = {"weights": weights, "shift": options.shift, "limit": options.limit}
    return replace(counted, frame=frame, settings={**rules.settings, "explanation": explanation})
