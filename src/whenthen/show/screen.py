"""Text laid out for a terminal. Rich is imported only for a terminal or a table."""

import io
import sys
import textwrap
from dataclasses import dataclass
from typing import TextIO

from whenthen.rules.condition import printable
from whenthen.show.text_table import TextTable

NARROWEST, SHORTEST = 40, 24  # Characters and lines. A smaller terminal is taken as this size.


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

    def table(self, cells: TextTable, keys: int = 1) -> str:
        """A table in aligned columns, with no cell cut or wrapped.

        One too wide for the screen is given as two, its text and then its figures. Each has the
        first `keys` columns.
        """
        whole = _aligned(cells)
        if not self.width or max(map(len, whole.splitlines())) <= self.width:
            return whole
        sides = (
            [at for at, side in enumerate(cells.align) if at < keys or side == s] for s in "lr"
        )
        return "\n".join(_aligned(cells.columns(kept)) for kept in sides)


def _aligned(cells: TextTable) -> str:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # A column is one cell of many lines, which Rich lays out far faster than many cells.
    table, written = Table(box=None, pad_edge=False, show_header=False), io.StringIO()
    for side in cells.align:
        table.add_column(justify="right" if side == "r" else "left", no_wrap=True)
    columns = zip(cells.header, *cells.rows, strict=True)
    table.add_row(*(Text("\n".join(map(printable, column))) for column in columns))
    Console(file=written, width=sys.maxsize, color_system=None, force_jupyter=False).print(table)
    return "".join(f"{line.rstrip()}\n" for line in written.getvalue().splitlines())
