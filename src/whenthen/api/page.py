"""The call that writes the page."""

import os
from typing import Any

from whenthen.api.judging import check
from whenthen.api.reading import together
from whenthen.api.signatures import taking
from whenthen.errors import WhenThenError
from whenthen.fleet.guard import unit_column
from whenthen.fleet.units import is_folder
from whenthen.options.papers import ExplainOptions
from whenthen.rules.ruleset import Rules, gather
from whenthen.table.load import Data
from whenthen.table.preparation import given_options
from whenthen.tasks import running


@taking(ExplainOptions)
def report(rules: Rules, data: Data, path: str | os.PathLike[str], **options: Any) -> None:
    """Write one self-contained page on which the rules can be explored offline."""
    from whenthen.show import page

    if isinstance(data, str | os.PathLike) and os.path.realpath(data) == os.path.realpath(path):
        raise WhenThenError(f"{path} is the data itself. Give the page another name.")
    chosen, given = ExplainOptions.build(options), gather(rules)
    data, by = unit_column(given, data, chosen)
    with running(chosen.threads) as runner:
        if by or is_folder(data):
            counted = check(given, data, by=by, threads=chosen.threads, **given_options(chosen))
            page.render(counted, None, path, chosen, runner)
        else:
            page.write(*together(given, data, chosen), path, chosen, runner)
