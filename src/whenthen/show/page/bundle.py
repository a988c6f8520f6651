"""The chart libraries as one script, for a page that works offline."""

from importlib.metadata import version

from whenthen.counting import cache


def script() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling is slow, so the result is cached."""
    name = f"chart-libraries-{version('vl-convert-python')}.js"
    if kept := cache.load(name):
        return kept.decode()
    import vl_convert

    text: str = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    cache.keep(name, text.encode())
    return text
