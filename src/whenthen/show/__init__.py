"""Results for people: terminal, tables, charts and the report page."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["charts"])
