"""Find a few trustworthy rules in time series: WHEN these readings, THEN that one, so much later.

>>> import whenthen
>>> rules = whenthen.mine(whenthen.datasets.greenhouse().data, target="humidity")
>>> print(rules[0], rules[0].verdict, sep=": ")  # doctest: +ELLIPSIS
wind < 3 and irrigation = on => humidity >= ... after 30min: confirmed
"""

import lazy_loader

from whenthen.interrupts import sigint_kept
from whenthen.rules import display

__version__ = "0.2.0"
# The names in __init__.pyi load on first use, so the command starts without Numba or Polars.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = sigint_kept()(_load)


def _html(shown: object) -> str:
    from whenthen.show import notebook

    return notebook.html(shown)


display.renderers.append(_html)
