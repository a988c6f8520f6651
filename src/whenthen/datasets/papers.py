"""The two papers' worked examples."""

import polars as pl

from whenthen.datasets.series import clock


def basket_example() -> pl.DataFrame:
    """Table 1 of the TSARM-UDP paper: ten baskets, five minutes apart.

    >>> import whenthen
    >>> rules = whenthen.mine_lagged(
    ...     basket_example(), lag=3, min_support=0.5, min_udp=0.1, min_confidence=0.4, paper=True
    ... )
    >>> [str(rule) for rule in rules]
    ['Items has d => Items has c after 15min since 2018-09-01T10:15:00']
    """
    baskets = ["bdf", "bdf", "df", "ad", "abd", "d", "c", "abc", "cfe", "bd"]
    return pl.DataFrame(
        {"time": clock("2018-09-01T10:00", 10, 300), "Items": list(map(list, baskets))}
    )


def aloe_segment() -> pl.DataFrame:
    """Table 1 of the xNiaARMTS paper: ten readings of an aloe plant, by Fister Jr. and others."""
    return pl.DataFrame(
        {
            "time": clock("2024-09-08T20:16:21", 10, 10),
            "temp": [28.5] * 2 + [28.4] * 3 + [28.3] * 5,
            "hum": [58.3, 59.7, 60.3, 58.6, 58.3, 60.3, 60.2, 60.2, 60.2, 60.6],
            "moist": [2338, 2342, 2340, 2339, 2340, 2343, 2340, 2340, 2340, 2340],
            "light": [11.67, 10.83, 15.83] + [0.0] * 7,
            "weather": ["cloudy"] * 10,
        }
    )
