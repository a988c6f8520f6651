"""Text laid out for a terminal. Rich is imported only for a terminal or a table."""

import io
import sys
import textwrap
from dataclasses import dataclass
from typing import TextIO

from whenthen.rules.condition import printable
from whenthen.show.text_table import TextTable

NARROWEST, SHORTEST = 40, 24


@dataclass(frozen=True)
class Screen:
    """How text is laid out. By default it is plain, and never wrapped or cut, as suits a pipe."""

    width: int | None = None
    height: int | None = None
    colour: bool = False

    @classmethod
    def of(cls, stream: TextIO) -> "Screen":
        """The layout that suits a stream."""
        if not stream.isatty():
            return cls()
        from rich.console import Console

        console = Console(file=stream)
        colour = bool(console.color_system) and not (console.no_color or console.legacy_windows)
        return cls(max(NARROWEST, console.width), max(SHORTEST, console.height), colour)

    def styled(self, text: str, style: str = "") -> str:
        """Text that cannot steer the terminal, in a style of Rich's."""
        if not (style and self.colour):
            return printable(text)
        from rich.style import Style

        return Style.parse(style).render(printable(text))

    def prose(self, text: str, style: str = "", *, lead: str = "") -> str:
        """Lines broken between words, under the end of `lead`."""
        lines = [text]
        if self.width:
            room = self.width - len(lead)
            lines = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
        return lead + f"\n{' ' * len(lead)}".join(self.styled(n, style) for n in lines) + "\n"

    def table(self, cells: TextTable, indent: int = 0) -> str:
        """A table in aligned columns. On a narrow screen, text wraps and figures stay whole."""
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False)
        for at, name in enumerate(cells.header):
            is_figure = cells.align[at] == "r"
            widest = max((len(row[at]) for row in cells.rows), default=0)
            table.add_column(
                Text(name),
                justify="right" if is_figure else "left",
                overflow="fold",
                min_width=widest if is_figure else None,
            )
        for row in cells.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        written, width = io.StringIO(), self.width - indent if self.width else sys.maxsize
        console = Console(file=written, width=width, color_system=None, force_jupyter=False)
        console.print(table, crop=False)
        return "".join(
            f"{' ' * indent}{n}".rstrip() + "\n" for n in written.getvalue().splitlines()
        )
