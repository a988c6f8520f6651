"""A chart as a PNG, SVG or PDF file."""

import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from whenthen.errors import WhenThenError
from whenthen.rules import storage
from whenthen.show.drawing.style import Chart

ENDINGS = (".png", ".svg", ".pdf")
_UNSEEN = ("class", "role", "aria-", "pointer-events")


def save(chart: Chart, path: str | os.PathLike[str]) -> None:
    """Write a chart as PNG (at twice its size), SVG or PDF, by the path's ending."""
    import vl_convert

    ending = Path(path).suffix.lower()
    if ending not in ENDINGS:
        raise WhenThenError(f"Cannot save a chart as {path}. End it in .png, .svg or .pdf.")
    svg = vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[])
    with storage.replacing(path) as file:
        if ending == ".png":
            file.write(vl_convert.svg_to_png(svg, scale=2))
        else:
            file.write(vl_convert.svg_to_pdf(_shallow(svg)) if ending == ".pdf" else svg.encode())


def _shallow(svg: str) -> str:
    """The picture less the groups that change nothing in it, as PDF allows only 28 levels."""

    def children(parent: ElementTree.Element) -> Iterator[ElementTree.Element]:
        for child in parent:
            child[:] = list(children(child))
            idle = child.tag.endswith("}g") and all(n.startswith(_UNSEEN) for n in child.attrib)
            yield from child if idle else [child]

    root = ElementTree.fromstring(svg)
    root[:] = list(children(root))
    return ElementTree.tostring(root, encoding="unicode")
