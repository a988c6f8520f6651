"""Spelling out a call's options, for help and for editors."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

from whenthen.options.reading import ReadOptions

Call = TypeVar("Call", bound=Callable[..., Any])


def taking(kind: type[ReadOptions]) -> Callable[[Call], Call]:
    """Spell out a call's `**options` in its signature and its help."""

    def describe(call: Call) -> Call:
        own = inspect.signature(call)
        keywords = [
            inspect.Parameter(f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default)
            for f in fields(kind)
        ]
        parameters = [*list(own.parameters.values())[:-1], *keywords]
        call.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        listed = "".join(f"\n{f.name}: {f.metadata['help']}" for f in fields(kind))
        call.__doc__ = f"{inspect.getdoc(call)}\n\nOptions:{listed}"
        return call

    return describe
