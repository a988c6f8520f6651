"""Small pieces of English that messages share."""


def quantity(count: int, noun: str) -> str:
    """A count with its noun.

    >>> quantity(1, "row"), quantity(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
