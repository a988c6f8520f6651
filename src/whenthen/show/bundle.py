"""The chart libraries as one script, for a page that works offline."""

import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from whenthen.errors import WhenThenError
from whenthen.rules import storage


def script() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling is slow, so the result is cached."""
    kept = _cache() / f"vega-{version('vl-convert-python')}.js" if _cache().is_absolute() else None
    with suppress(OSError, ValueError):
        if kept:
            return kept.read_text(encoding="utf-8")
    import vl_convert

    text: str = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError, WhenThenError):
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            with storage.replacing(kept) as file:
                file.write(text.encode())
    return text


def _cache() -> Path:
    """The user's cache folder; a relative path if there is no home to put it in."""
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(folder) / "whenthen"
