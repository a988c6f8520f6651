"""How a rule shows itself in a notebook, without importing the code that draws it."""

from collections.abc import Callable

renderers: list[Callable[[object], str]] = []
"""The package registers one when it is imported."""


def html(shown: object) -> str | None:
    """A rule or a set as HTML."""
    return renderers[-1](shown) if renderers else None
