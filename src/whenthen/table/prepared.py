"""Given rules, together with data prepared as theirs was."""

from whenthen.options.reading import ReadOptions
from whenthen.rules.ruleset import Rules, RuleSet, gather
from whenthen.table.load import Data, load
from whenthen.table.membership import Membership
from whenthen.table.table import Table


def prepared(
    rules: Rules,
    data: Data,
    options: ReadOptions,
    unit: Membership | None = None,
    *,
    trace: bool = False,
) -> tuple[RuleSet, Table]:
    """The rules as a set, and the table on which to count them."""
    given = gather(rules)
    if isinstance(given, RuleSet):
        given = given.compact()
        needs, saved = given.conditions, given.settings.get("preparation")
    else:
        needs, saved = [c for rule in given for c in (*rule.when, *rule.then)], None
    saved = saved if isinstance(saved, dict) else None
    table = load(data, options, saved=saved, needs=needs, unit=unit, trace=trace)
    trading = table.axis.kind == "trading"
    return RuleSet.of(given, step_seconds=table.axis.step_seconds, trading=trading), table
