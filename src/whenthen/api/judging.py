"""The calls that apply given rules to data."""

from typing import Any

from whenthen.api.opening import opened
from whenthen.api.reading import together, told
from whenthen.api.signatures import taking
from whenthen.options.jobs import CheckOptions
from whenthen.options.papers import ExplainOptions
from whenthen.rules.ruleset import Rules, RuleSet, gather
from whenthen.table.load import Data
from whenthen.table.prepared import prepared
from whenthen.tasks import running


@taking(CheckOptions)
def check(rules: Rules, data: Data, **options: Any) -> RuleSet:
    """The same rules in the same order, recounted on any data, with a `verdict` of their own.

    The verdict is from the rows that no search saw. What a rule had before goes under `earlier`.

    >>> from whenthen import datasets
    >>> check("Items has d => Items has c after 3", datasets.basket_example())[0].counts
    Counts(pairs=7, observed=7, when=6, then=3, both=3)
    """
    from whenthen.counting.recount import Recount

    given = gather(rules)
    with opened(data, CheckOptions.build(options), given) as job:
        if job.fleet:
            from whenthen.fleet.checking import check_fleet

            counted, units = check_fleet(given, job.fleet, job.options, job.runner)
        else:
            given, table = prepared(given, job.log(), job.options)
            counted, units = Recount(given.set_aside(), told(table), job.runner).counted(), [table]
    if isinstance(given, RuleSet) and given.miner == "warn":
        from whenthen.miners.alarm.testing import retested

        return retested(counted, units, given.scorecard)
    from whenthen.judge.retrial import judged

    return judged(counted, units, job.runner)


@taking(ExplainOptions)
def explain(rules: Rules, data: Data, **options: Any) -> RuleSet:
    """The rules recounted, each with its `criticality`, `stability` and `profile`.

    >>> from whenthen import datasets
    >>> rule = explain("light <= 7 => temp <= 28.4", datasets.aloe_segment())[0]
    >>> rule.criticality[0]["coverage"]
    0.7
    """
    from whenthen.judge import explain

    chosen = ExplainOptions.build(options)
    with running(chosen.threads) as runner:
        given, table = together(rules, data, chosen)
        found = explain.explain(given, table, chosen, runner)
    if found.miner == "warn" and found.scorecard is None:
        from whenthen.miners.alarm.testing import retested

        return retested(found, [table], given.scorecard)
    return found
