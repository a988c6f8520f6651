"""The options of `watch`."""

import os
from dataclasses import dataclass

from whenthen.options.kinds import SWITCH, Names, Span, one, option, several
from whenthen.options.reading import ReadOptions

NOTIFY_VARIABLE = "WHENTHEN_NOTIFY"


@dataclass(frozen=True, kw_only=True, repr=False)  # A URL may hold a secret.
class WatchOptions(ReadOptions):
    """Options of a watch."""

    notify: Names = option(
        (), several("URL"), f"Send a message for each alarm to this URL; or set {NOTIFY_VARIABLE}."
    )
    quiet: Span | None = option(
        None, one("DURATION"), "The longest pause within one alarm; by default, the rule's lag."
    )
    silence: Span | None = option(
        None, one("DURATION"), "Say so when no row comes for this long; by default, five steps."
    )
    state: str | os.PathLike[str] | None = option(
        None, one("FILE"), "Keep the watch's place and records here, and go on from them."
    )
    by: str | None = option(None, one("COLUMN"), "Follow each unit that this column names apart.")
    episodes: bool = option(False, SWITCH, "Alert once an episode, not at each row of it.")
    status: bool = option(False, SWITCH, "Add an event when a rule stops or resumes holding.")
    step: Span | None = option(
        None, one("DURATION"), "The time between rows; by default, worked out from them."
    )
