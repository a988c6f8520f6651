"""Simulated logs with the rules planted in them, and the papers' small tables.

Only the aloe readings are measured data. The same seed gives the same log.
"""

from whenthen.datasets.papers import aloe_segment, basket_example
from whenthen.datasets.plants import furnace, greenhouse, plant_log
from whenthen.datasets.series import Simulation
from whenthen.datasets.trials import UNRELATED_KINDS, planted_lag, planted_segment, unrelated

__all__ = [
    "UNRELATED_KINDS",
    "Simulation",
    "aloe_segment",
    "basket_example",
    "furnace",
    "greenhouse",
    "plant_log",
    "planted_lag",
    "planted_segment",
    "unrelated",
]
