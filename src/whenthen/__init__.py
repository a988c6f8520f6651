"""Find a few trustworthy rules in time series: WHEN these readings, THEN that one, so much later.

>>> import whenthen
>>> rules = whenthen.mine(whenthen.datasets.greenhouse().data, target="humidity")
>>> print(rules[0], rules[0].verdict, sep=": ")  # doctest: +ELLIPSIS
wind < 3 and irrigation = on => humidity >= ... after 30min: confirmed
"""

import importlib
from typing import TYPE_CHECKING, Any

from whenthen.errors import WhenThenError

if TYPE_CHECKING:
    from whenthen import datasets
    from whenthen.api import check, explain, mine, mine_lagged, mine_segments, read, report
    from whenthen.live.watcher import Watcher
    from whenthen.rules.condition import Condition
    from whenthen.rules.rule import Counts, Rule
    from whenthen.rules.ruleset import RuleSet
    from whenthen.rules.text import parse_rule
    from whenthen.show import charts

__version__ = "0.1.0"
__all__ = [
    "Condition",
    "Counts",
    "Rule",
    "RuleSet",
    "Watcher",
    "WhenThenError",
    "charts",
    "check",
    "datasets",
    "explain",
    "mine",
    "mine_lagged",
    "mine_segments",
    "parse_rule",
    "read",
    "report",
]
_MODULES = {"datasets": "datasets", "charts": "show.charts"}
_HOMES = {
    "Condition": "rules.condition",
    "Counts": "rules.rule",
    "Rule": "rules.rule",
    "RuleSet": "rules.ruleset",
    "Watcher": "live.watcher",
    "parse_rule": "rules.text",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command starts without Numba, Polars or Altair."""
    if name in _MODULES:
        return importlib.import_module(f"whenthen.{_MODULES[name]}")
    if name in __all__:
        return getattr(importlib.import_module(f"whenthen.{_HOMES.get(name, 'api')}"), name)
    raise AttributeError(f"module 'whenthen' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
