"""The one error that bad input raises."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class WhenThenError(ValueError):
    """Bad data, rules or options. The message names the cause and the fix."""


def unknown(kind: str, name: str, known: Iterable[str]) -> WhenThenError:
    """The error for a name that does not exist, suggesting the nearest that does."""
    names = {candidate.casefold(): candidate for candidate in known}
    wanted = name.casefold()
    near = difflib.get_close_matches(wanted, names, n=1) or [n for n in names if wanted in n]
    if near:
        return WhenThenError(f"There is no {kind} {name!r}. Did you mean {names[near[0]]!r}?")
    listed = ", ".join(map(repr, list(names.values())[:12])) + (", ..." if len(names) > 12 else "")
    return WhenThenError(f"There is no {kind} {name!r}. Choose from: {listed or 'none'}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise WhenThenError(
            f'This needs the {extra!r} extra. In the whenthen folder, run: pip install ".[{extra}]"'
        ) from None
