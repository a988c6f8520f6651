"""Small pieces of English that messages share."""

from collections.abc import Iterable


def quantity(count: int, noun: str) -> str:
    """A count with its noun.

    >>> quantity(1, "row"), quantity(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Iterable[str], most: int = 10) -> str:
    """The first names, and how many more there are.

    >>> some_of("abcd", most=2)
    'a, b and 2 more'
    """
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more
