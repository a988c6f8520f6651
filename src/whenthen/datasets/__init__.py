"""Simulated logs with the rules planted in them, and the papers' small tables.

Only the aloe readings are measured data. The same seed gives the same log.
"""

from whenthen.datasets.fleets import event_fleet, failing_fleet, faint_fleet, weather_fleet
from whenthen.datasets.networks import NETWORK_KINDS, Network, PlantedLink, network
from whenthen.datasets.nulls import UNRELATED_KINDS, unrelated
from whenthen.datasets.papers import aloe_segment, basket_example
from whenthen.datasets.plants import furnace, greenhouse, plant_log
from whenthen.datasets.series import Simulation
from whenthen.datasets.trials import PLANTED_KINDS, planted_kind, planted_lag, planted_segment

__all__ = [
    "NETWORK_KINDS",
    "PLANTED_KINDS",
    "UNRELATED_KINDS",
    "Network",
    "PlantedLink",
    "Simulation",
    "aloe_segment",
    "basket_example",
    "event_fleet",
    "failing_fleet",
    "faint_fleet",
    "furnace",
    "greenhouse",
    "network",
    "plant_log",
    "planted_kind",
    "planted_lag",
    "planted_segment",
    "unrelated",
    "weather_fleet",
]
