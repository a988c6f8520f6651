"""A table of text, written as Markdown, HTML or LaTeX. Its text stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from whenthen.rules.condition import printable

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    # After a row's end, a bracket or star would be read as the line break's argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def latex(text: str) -> str:
    r"""Text as LaTeX prints it.

    >>> print(latex("CO2_% < 5"))
    CO2\_\% \textless{} 5
    """
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def markdown(text: str) -> str:
    r"""Text as Markdown shows it.

    >>> print(markdown("a|b <i> *c*"))
    a\|b &lt;i> \*c\*
    """
    marked = re.sub(r"[\\`*_\[\]|~$]|:(?=//)", r"\\\g<0>", printable(text))
    return re.sub("<(?![ =0-9])", "&lt;", marked.replace("&", "&amp;"))


@dataclass(frozen=True)
class TextTable:
    """Rows of text under a header. `align` has an "l" or an "r" for each column."""

    title: str
    header: Sequence[str]
    align: str
    rows: Sequence[Sequence[str]]

    def without_empty_columns(self, blank: str) -> "TextTable":
        """The table less the columns in which no row says anything."""
        kept = [
            at
            for at in range(len(self.header))
            if not self.rows or any(row[at] not in ("", blank) for row in self.rows)
        ]
        return self.columns(kept)

    def columns(self, kept: Sequence[int]) -> "TextTable":
        """The table with only some of its columns."""
        header, align, *rows = ([row[at] for at in kept] for row in self._with(self.align))
        return TextTable(self.title, header, "".join(align), rows)

    def _with(self, *more: Sequence[str]) -> list[Sequence[str]]:
        return [self.header, *more, *self.rows]

    def markdown(self) -> str:
        """A pipe table under its title."""
        header, *rows = (list(map(markdown, row)) for row in self._with())
        rule = [":--" if side == "l" else "--:" for side in self.align]
        table = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
        return f"**{markdown(self.title)}**\n\n{table}"

    def html(self) -> str:
        """A table that takes its look from the page around it."""

        def row(cells: Sequence[str], tag: str) -> str:
            sides = ("left" if side == "l" else "right" for side in self.align)
            inner = (
                f'<{tag} style="text-align:{side}">{escape(printable(text))}</{tag}>'
                for text, side in zip(cells, sides, strict=True)
            )
            return f"<tr>{''.join(inner)}</tr>"

        title = self.title and f"<p><b>{escape(printable(self.title))}</b></p>"
        body = "".join(row(cells, "td") for cells in self.rows)
        return f"{title}<table><thead>{row(self.header, 'th')}</thead><tbody>{body}</tbody></table>"

    def latex(self) -> str:
        """A `longtable` as wide as the line. A last column of text goes under each row."""
        count = len(self.header) - (len(self.header) > 2 and self.align[-1] == "l")
        header, *rows = (" & ".join(map(latex, row[:count])) + r" \\" for row in self._with())
        line = _wrapped(r"\linewidth-1em")
        for at, row in enumerate(self.rows):
            if remark := latex("".join(row[count:])):
                rows[at] += (
                    "*\n" + rf"\multicolumn{{{count}}}{{{line}}}{{\quad\itshape {remark}}} \\"
                )
        lines = [
            r"{\footnotesize\setlength{\tabcolsep}{0.4em}",
            rf"\begin{{longtable}}{{{self._latex_columns(count)}}}",
            rf"\caption{{{latex(self.title)}}} \\",
            *(r"\toprule", header, r"\midrule", r"\endfirsthead"),
            *(r"\toprule", header, r"\midrule", r"\endhead"),
            *rows,
            r"\bottomrule",
            r"\end{longtable}}",
        ]
        return "\n".join(lines) + "\n"

    def _latex_columns(self, count: int) -> str:
        """Long text columns share what the others leave of the line, at half an em a letter."""
        sizes = [max(map(len, column)) for column in zip(*self._with(), strict=True)][:count]
        long = [self.align[at] == "l" and size > 12 for at, size in enumerate(sizes)]
        taken = sum(0.8 + (0 if long[at] else 0.49 * size) for at, size in enumerate(sizes))
        wrapped = _wrapped(rf"(\linewidth-{taken:.1f}em)/{sum(long)}")
        return "".join(wrapped if long[at] else self.align[at] for at in range(count))


def _wrapped(width: str) -> str:
    return rf">{{\raggedright\arraybackslash}}p{{\dimexpr{width}\relax}}"
