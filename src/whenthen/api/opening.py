"""How the calls that take one log or a fleet begin."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Generic

from whenthen.fleet.finding import find_fleet
from whenthen.fleet.guard import unit_column
from whenthen.fleet.units import Fleet, is_folder
from whenthen.miners.protocol import Options
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.table.event_lists import read_list
from whenthen.table.load import Data
from whenthen.tasks import Runner, running


@dataclass
class Opened(Generic[Options]):
    """A `fleet`, or else one log; the options, fit to travel with tasks; and where those run."""

    fleet: Fleet | None
    options: Options
    runner: Runner
    _log: Data

    def log(self) -> Data:
        """The one log's data, given up so that its cells are not held beside its table."""
        data, self._log = self._log, None
        return data


@contextmanager
def opened(data: Data, options: Options, rules: RuleSet | list[Rule]) -> Iterator[Opened[Options]]:
    """Connect to any cluster, and find the units if the data, the options or the rules show any."""
    with running(options.threads, options.scheduler) as runner:
        listed = options.events  # It is read once, as it may be a pipe or far from the workers.
        events = None if listed is None else read_list(listed)
        options = replace(options, scheduler=None, events=events)
        if options.by is None:
            data, by = unit_column(rules, data, options)
            options = replace(options, by=by)
        fleet = None
        if options.by or is_folder(data):
            fleet = find_fleet(data, options, runner, [listed] if isinstance(listed, str) else [])
        job = Opened(fleet, options, runner, None if fleet else data)
        del data
        yield job
