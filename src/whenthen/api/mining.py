"""The calls that search for rules."""

from typing import Any

from whenthen.api.opening import opened
from whenthen.api.reading import told
from whenthen.api.signatures import taking
from whenthen.miners.protocol import Options, PerUnit, Pooling
from whenthen.options.mine import MineOptions
from whenthen.options.papers import LaggedOptions, SegmentOptions
from whenthen.rules.ruleset import RuleSet
from whenthen.table.load import Data, load


@taking(MineOptions)
def mine(data: Data, **options: Any) -> RuleSet:
    """A short list of distinct rules, each with a `verdict` and its `reason`.

    A rule is confirmed if, on rows kept from the search, it beats what the target's own past and
    cycles predict. The risk that any rule of a run is falsely confirmed is 5%.
    """
    from whenthen.miners.shortlist import miner

    return mined(Pooling(miner.mine, miner.sought), data, MineOptions.build(options))


@taking(LaggedOptions)
def mine_lagged(data: Data, **options: Any) -> RuleSet:
    """Every rule between states that is frequent or up to date, confident, and has lift above 1.

    >>> from whenthen import datasets
    >>> rules = mine_lagged(datasets.furnace().data, lag="3h", target="permeability_index")
    >>> rules[0].lag
    6
    """
    from whenthen.miners.lagged import miner

    chosen = LaggedOptions.build(options)
    return mined(PerUnit(miner.mine, exhaustive=True, most=chosen.max_rules), data, chosen)


@taking(SegmentOptions)
def mine_segments(data: Data, **options: Any) -> RuleSet:
    """Rules whose period, columns and ranges a swarm searches together, with no binning.

    >>> from whenthen import datasets
    >>> mine_segments(datasets.planted_segment(2000).data)[0].lift > 2
    True
    """
    from whenthen.miners.segments import miner

    chosen = SegmentOptions.build(options)
    listed = None if chosen.paper else chosen.max_rules or miner.DEFAULT_RULES
    return mined(PerUnit(miner.mine, listed=listed, most=chosen.max_rules), data, chosen)


def mined(miner: Pooling[Options] | PerUnit[Options], data: Data, options: Options) -> RuleSet:
    """Read one log or a fleet, and run a miner on it."""
    with opened(data, options, []) as job:
        if job.fleet:
            from whenthen.fleet.mining import mine_fleet

            return mine_fleet(miner, job.fleet, job.options, job.runner)
        if isinstance(miner, PerUnit):
            return miner.search(told(load(job.log(), job.options)), job.options, job.runner)
        table = told(load(job.log(), job.options, needs=miner.sought(options)))
        return miner.search([table], job.options, job.runner)
