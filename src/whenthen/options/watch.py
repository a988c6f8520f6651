"""The options of `watch`."""

from dataclasses import dataclass

from whenthen.options.kinds import SWITCH, Span, one, option
from whenthen.options.reading import ReadOptions


@dataclass(frozen=True, kw_only=True)
class WatchOptions(ReadOptions):
    """Options of a watch."""

    episodes: bool = option(False, SWITCH, "Alert once an episode, not at each row of it.")
    status: bool = option(False, SWITCH, "Add an event when a rule stops or resumes holding.")
    step: Span | None = option(
        None, one("DURATION"), "The time between rows; by default, worked out from them."
    )
