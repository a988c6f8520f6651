"""The calls that search for rules."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from whenthen.api.reading import told
from whenthen.api.signatures import taking
from whenthen.fleet.units import is_folder
from whenthen.options.jobs import MinerOptions
from whenthen.options.mine import MineOptions
from whenthen.options.papers import LaggedOptions, SegmentOptions
from whenthen.rules.ruleset import RuleSet
from whenthen.table.load import Data, load
from whenthen.table.table import Table
from whenthen.tasks import Runner, running

Options = TypeVar("Options", bound=MinerOptions)


@taking(MineOptions)
def mine(data: Data, **options: Any) -> RuleSet:
    """A short list of distinct rules, each with a `verdict` and its `reason`.

    A rule is confirmed if, on rows kept from the search, it beats what the target's own past and
    cycles predict. The risk that any rule of a run is falsely confirmed is 5%.
    """
    from whenthen.miners.shortlist import miner

    return _mined(miner.mine, data, MineOptions.build(options))


@taking(LaggedOptions)
def mine_lagged(data: Data, **options: Any) -> RuleSet:
    """Every rule between states that is frequent or up to date, confident, and has lift above 1.

    >>> from whenthen import datasets
    >>> rules = mine_lagged(datasets.furnace().data, lag="3h", target="permeability_index")
    >>> rules[0].lag
    6
    """
    from whenthen.miners.lagged import miner

    return _mined(miner.mine, data, LaggedOptions.build(options))


@taking(SegmentOptions)
def mine_segments(data: Data, **options: Any) -> RuleSet:
    """Rules whose period, columns and ranges a swarm searches together, with no binning.

    >>> from whenthen import datasets
    >>> mine_segments(datasets.planted_segment(2000).data)[0].lift > 2
    True
    """
    from whenthen.miners.segments import miner

    return _mined(miner.mine, data, SegmentOptions.build(options))


def _mined(
    miner: Callable[[Table, Options, Runner], RuleSet], data: Data, options: Options
) -> RuleSet:
    with running(options.threads, options.scheduler) as runner:
        options = replace(options, scheduler=None)  # Options travel with tasks; a client cannot.
        if options.by or is_folder(data):
            from whenthen.fleet import miner as fleet

            return fleet.mine(miner, data, options, runner)
        return miner(told(load(data, options)), options, runner)
