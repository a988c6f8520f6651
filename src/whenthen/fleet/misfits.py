"""Conditions that a unit cannot test, as it lacks their column or holds something else in it."""

from collections.abc import Mapping

from whenthen.errors import WhenThenError
from whenthen.rules.condition import Condition
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors
from whenthen.wording import some_of


def misfits(rules: RuleSet, table: Table) -> dict[Condition, str]:
    """Each condition that does not fit a unit, with the reason."""
    vectors, found = Vectors(table), {}
    for condition in rules.conditions:
        try:
            vectors.resolve(condition)
        except WhenThenError as error:
            found[condition] = str(error)
    return found


def misfit_notes(units: Mapping[str, Mapping[Condition, str]], *, strict: bool) -> list[str]:
    """A note on the units' misfits. If `strict`, a condition that no unit can test is an error."""
    for condition, why in next(iter(units.values())).items():
        if strict and all(condition in own for own in units.values()):
            raise WhenThenError(why)
    lacking = {name: next(iter(own.values())) for name, own in units.items() if own}
    return [
        f"Rules that do not fit a unit's columns count nothing there: {some_of([*lacking])}. "
        f"In {name}: {why}"
        for name, why in [*lacking.items()][:1]
    ]
