"""The options of `report`."""

from dataclasses import dataclass

from whenthen.options.jobs import CheckOptions
from whenthen.options.papers import ExplainOptions


@dataclass(frozen=True, kw_only=True)
class ReportOptions(ExplainOptions, CheckOptions):
    """Those of an explanation, and of a recount, which may be of a fleet."""
