"""Keeping a fleet from being read as one log."""

from whenthen.errors import WhenThenError
from whenthen.fleet.event_units import plain_unit_column
from whenthen.fleet.units import is_folder
from whenthen.options.reading import ReadOptions
from whenthen.reading.raw import read_raw
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.table.load import Data
from whenthen.table.preparation import Preparation
from whenthen.table.table import Table


def unit_column(
    rules: RuleSet | list[Rule], data: Data, options: ReadOptions
) -> tuple[Data, str | None]:
    """The data, and the column that names its units where nobody has said that it does.

    It is the one that named the rules' units, if it names several here. With no rules or with
    hand-written ones, it is the plain one of an event log. Data that had to be read comes back as
    its cells, since a pipe cannot be read twice.
    """
    settings = rules.settings if isinstance(rules, RuleSet) else {}
    by, saved = settings.get("by"), settings.get("preparation")
    if is_folder(data):
        return data, None
    if not isinstance(by, str):
        if saved or isinstance(data, Table):
            return data, None
        data = read_raw(data, options)
        return data, plain_unit_column(data, options)
    if not isinstance(data, Table):
        usual = Preparation.from_json(saved if isinstance(saved, dict) else None).guessed
        data = read_raw(data, options, usual=usual, as_text=[by])
    return data, by if by in data.frame and data.frame[by].drop_nulls().n_unique() > 1 else None


def one_unit(rules: RuleSet | list[Rule], data: Data, options: ReadOptions) -> Data:
    """The data, for a job that follows one timeline; an error if it is a fleet."""
    data, by = unit_column(rules, data, options)
    if by or is_folder(data):
        what = f"The column {by!r} names several units" if by else f"{data} is a folder of units"
        raise WhenThenError(
            f"{what}, and this follows one unit through time. Give one unit's rows, or use "
            "`whenthen check` for every unit's counts."
        )
    return data
