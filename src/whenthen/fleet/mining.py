"""Any miner on a fleet."""

from dataclasses import replace

from whenthen.fleet.merging import mine_each
from whenthen.fleet.pool import pool
from whenthen.fleet.recount import recount
from whenthen.fleet.summary import fleet_headline
from whenthen.fleet.units import Fleet
from whenthen.miners.protocol import Options, PerUnit, Pooling
from whenthen.rules.ruleset import RuleSet
from whenthen.tasks import Runner, tell


def mine_fleet(
    miner: Pooling[Options] | PerUnit[Options], fleet: Fleet, options: Options, runner: Runner
) -> RuleSet:
    """The fleet's rules, each with its exact counts on every unit."""
    if isinstance(miner, PerUnit):
        return mine_each(miner, fleet, options, runner)
    sought = miner.sought(options)
    pooled = pool(fleet, options, runner, needs=sought, sought=sought)
    tell(lambda: fleet_headline(pooled.outlines, pooled.rows))
    found = miner.search(pooled.tables, options, runner)
    complete, notes = found.complete and pooled.whole, found.notes + pooled.notes
    return recount(replace(found, complete=complete, notes=notes), pooled.fleet, options, runner)
