"""A fleet's verdict on like rules, from the units' own, allowing for the number of units.

The risk is spent in two ways. Most goes on rules that a quarter of the units confirm: if each of n
units errs with risk r, then k of them do with risk at most n r / k (Markov's inequality), however
much weather they share. The rest goes on rules that one unit shows beyond doubt (Bonferroni's).
"""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from whenthen.miners.shortlist.verdicts import MOST_TESTS, RISK
from whenthen.wording import quantity

Details = Mapping[str, Any]
LONE_RISK = 0.01


def quorum(units: int) -> int:
    """How many units must confirm a rule."""
    return math.ceil(units / 4)


def unit_risk(units: int) -> float:
    """The risk at which each unit is mined.

    >>> unit_risk(2), unit_risk(200)
    (0.02, 0.01)
    """
    return round((RISK - LONE_RISK) * quorum(units) / units, 10)


def judged(own: Mapping[str, Details], units: int) -> dict[str, Details]:
    """The details of like rules, by unit, with the fleet's verdict and its reason."""
    passed = [unit for unit, details in own.items() if details["verdict"] == "confirmed"]
    bar = math.inf if len(passed) >= quorum(units) else LONE_RISK / MOST_TESTS / units
    reasons = Counter(details["reason"] for details in own.values())

    def of(unit: str, details: Details) -> Details:
        alike = reasons[details["reason"]]
        where = quantity(alike, "unit") if alike > 1 else f"unit {unit}"
        if unit in passed and details["p_value"] > bar:
            reason = f"passed only in {where}, which among {units:,} may be chance"
            return {**details, "verdict": "unconfirmed", "reason": reason}
        return {**details, "reason": f"{details['reason']} (in {where})"}

    return {unit: of(unit, details) for unit, details in own.items()}
