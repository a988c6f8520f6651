"""Given rules on a fleet."""

from dataclasses import replace

from whenthen.fleet.pool import pool
from whenthen.fleet.recount import recount
from whenthen.fleet.summary import fleet_headline
from whenthen.fleet.units import Fleet
from whenthen.options.jobs import CheckOptions
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.tasks import Runner, tell


def check_fleet(
    given: RuleSet | list[Rule], fleet: Fleet, options: CheckOptions, runner: Runner
) -> tuple[RuleSet, list[Table]]:
    """The same rules in the same order with their counts on every unit, and tables to judge on."""
    if isinstance(given, RuleSet):
        given = given.set_aside().compact()
        needs = list(given.conditions)
        sought = [needs[at] for at in given.frame["then"].explode().drop_nulls().unique().sort()]
        if isinstance(saved := given.settings.get("preparation"), dict):
            fleet = fleet.read_like(saved)
    else:
        needs = [condition for rule in given for condition in (*rule.when, *rule.then)]
        sought = [condition for rule in given for condition in rule.then]
    pooled = pool(fleet, options, runner, needs, sought)
    tell(lambda: fleet_headline(pooled.outlines, pooled.rows))
    counted = recount(given, pooled.fleet, options, runner, strict=True)
    return replace(counted, notes=counted.notes + pooled.notes), pooled.tables
