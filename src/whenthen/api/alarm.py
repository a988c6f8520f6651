"""The call that builds an alarm."""

from typing import Any

from whenthen.api.mining import mined
from whenthen.api.signatures import taking
from whenthen.miners.protocol import Pooling
from whenthen.options.alarm import WarnOptions
from whenthen.rules.ruleset import RuleSet
from whenthen.table.load import Data


@taking(WarnOptions)
def warn(data: Data, **options: Any) -> RuleSet:
    """Up to three rules whose "or" warns of an event, with a `scorecard`.

    Give an `event` condition or a list of `events`, and how far `ahead` to warn. The scorecard's
    `test` is for the last 30% of the log, or of a fleet's units, which choose nothing.

    >>> from whenthen import datasets
    >>> alarm = warn(datasets.greenhouse().data, event="inside_temp < 15", ahead="10min..30min")
    >>> alarm.scorecard["verdict"]
    'confirmed'
    """
    from whenthen.miners.alarm import goal, miner

    chosen = WarnOptions.build(options)
    goal.require(chosen)
    return mined(Pooling(miner.warn, sought=goal.sought), data, chosen)
