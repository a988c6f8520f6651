"""The options of `warn`."""

from dataclasses import dataclass
from datetime import date

from whenthen.options.jobs import CheckOptions
from whenthen.options.kinds import LAGS, Lags, Span, one, option, whole


@dataclass(frozen=True, kw_only=True)
class WarnOptions(CheckOptions):
    """Options of an alarm."""

    event: str | None = option(
        None, one("CONDITION"), "What to warn of, such as 'RH > 85'; or give --events alone."
    )
    ahead: Lags | None = option(None, LAGS, "How long before the event, such as 15min..1h.")
    quiet: Span | None = option(
        None, one("DURATION"), "The pause that parts two events or alarms; by default the far end."
    )
    false_alarms: str | None = option(
        None,
        one("RATE"),
        "A budget, such as 1/week. By default misses and false alarms weigh alike.",
    )
    test_from: str | date | int | None = option(
        None, one("TIME"), "The first time, row or unit of the test, or 'none'; by default 70%."
    )
    max_when: int = option(3, whole(1, 3), "The most conditions in a rule.")
    max_rules: int = option(3, whole(1, 3), "The most rules in the alarm.")
    seed: int = option(0, whole(0, 2**63 - 1), "The seed of all randomness.")
