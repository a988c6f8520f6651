"""Arriving cells to typed columns, read as the mined data was."""

from collections.abc import Callable, Collection, Sequence

import msgspec
import polars as pl

from whenthen.reading.cells.kinds import Hints, type_columns
from whenthen.reading.cells.values import Form, convert, is_number, mark_shown, sample_of
from whenthen.rules.condition import Condition
from whenthen.rules.layout import blank
from whenthen.table.extremes import find_codes, named_codes, without
from whenthen.table.layout import Reading
from whenthen.table.marks import unmarked_as_zero
from whenthen.table.spacing import Spacing

FEW_ROWS = 20
"""Fewer rows than this cannot outvote what the rules say of a column."""


class Learned(msgspec.Struct):
    """Each column's form and missing codes. The `unmarked` ones have shown no decimal mark yet,
    and those `seen` have been in the stream, if only as a name."""

    forms: dict[str, Form] = {}
    codes: dict[str, list[float]] = {}
    unmarked: set[str] = set()
    seen: set[str] = set()


class Columns:
    """Settles each column's form on its first cells, and keeps to it.

    `named` are the columns that the rules read; the `spared` ones among them may be absent.
    """

    def __init__(
        self, reading: Reading, spared: set[str], learned: Learned, say: Callable[[str], None]
    ) -> None:
        self._options, self._saved, self.learned = reading.options, reading.earlier, learned
        self.spared, self._say = spared, say
        options, needs = reading.options, reading.needs
        self.named = {name for c in needs for name in c.columns} - {*options.compute}
        self._texts = [*options.exclude, *dict(options.compute).values()]  # type: ignore[arg-type]
        self.numeric = {name for c in needs if c.needs_numbers for name in c.columns}
        # "true" is only a label in a column that has other labels, so those come last and win.
        ordered = sorted(needs, key=lambda c: _form_for(c) != "boolean")
        self._implied = {name: _form_for(c) for c in ordered for name in c.columns}
        self._baskets = {*options.items, *(c.column for c in needs if c.has is not None)}
        self._baskets |= {name for name, form in self._saved.forms.items() if "items" in form}

    def used(self, names: Sequence[str] = ()) -> list[str]:
        """The columns that the rules, exclusions and formulas read, of those known and these."""
        known = dict.fromkeys(
            [*self._saved.forms, *self.learned.forms, *names, *sorted(self.named)]
        )
        return [n for n in known if n in self.named or any(n in text for text in self._texts)]

    def typed(
        self, cells: pl.DataFrame, rows: int, spacing: Spacing, decimal: str | None
    ) -> pl.DataFrame:
        """The used columns. `decimal` is the mark that usually goes with the text's separator."""
        baskets = {name for name, mark in spacing.marks.items() if mark != "number"}
        used = self.used(cells.columns)
        given = {
            name: cells[name]
            for name in used
            if name in cells and _is_readable(cells[name], self._baskets | baskets)
        }
        self.learned.seen.update(name for name in used if name in cells)
        self._learn([s for s in given.values() if s.name not in baskets], decimal)
        columns = []
        for name in used:
            series = given[name] if name in given else _blank(name, rows)
            seen = name in self.learned.seen
            if name in self.spared and not seen:
                columns.append(series.cast(pl.Float64))
            elif name in baskets and series.dtype.is_nested():
                columns.append(series)
            else:  # A unit of an event log has no column until its first event.
                eventless = spacing.events is not None and not seen
                values = self._converted(series, name in baskets or eventless)
                columns.append(unmarked_as_zero(values) if name in spacing.marks else values)
        return pl.DataFrame(columns or [_blank("", rows)])

    def _converted(self, cells: pl.Series, is_basket: bool) -> pl.Series:
        name, missing = cells.name, self._options.missing
        form = self.learned.forms.get(name) or self._said(name) or "number"
        values = convert(cells, "items" if is_basket else form, missing)
        if values.dtype != pl.Float64:
            return values
        if missing:
            return without(values, named_codes(missing))
        codes = self.learned.codes.get(name) or self._saved.codes.get(name, [])
        values = without(values, codes)
        if found := find_codes(values):
            self.learned.codes[name] = codes + found
        return without(values, found)

    def _said(self, name: str) -> Form | None:
        return self._saved.forms.get(name) or self._implied.get(name)

    def _learn(self, columns: list[pl.Series], decimal: str | None) -> None:
        """Settle the forms that are open. Whole numbers leave the decimal mark so."""
        learned, options, notes = self.learned, self._options, list[str]()
        fresh = [
            cells
            for cells in columns
            if (cells.name not in learned.forms and cells.count())
            or (cells.name in learned.unmarked and len(_with_marks(cells)))
        ]
        if not fresh:
            return
        hints = Hints(
            decimal=options.decimal,
            usual_decimal=decimal or ",",  # A logger writes no marks between thousands.
            missing=options.missing,
            items=self._baskets,
            numeric=self.numeric | learned.unmarked,
            earlier=self._saved.forms | {name: learned.forms[name] for name in learned.unmarked},
        )
        forms = type_columns(pl.DataFrame(fresh), hints, notes)[1]
        for cells in fresh:
            name, form = cells.name, forms[cells.name]
            said = learned.forms.get(name) or self._said(name) or form
            alike = form.endswith("number") and said.endswith("number")
            listed = name in self._baskets and name not in self._saved.forms
            if not (alike or listed) and (cells.count() < FEW_ROWS or name in learned.forms):
                form = said
            learned.forms[name] = form
            learned.unmarked.discard(name)
            if form.endswith("number") and not mark_shown(sample_of(_with_marks(cells))):
                learned.unmarked.add(name)
        for note in notes:
            self._say(note)


def _with_marks(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return _blank(cells.name, 0)
    return cells.filter(cells.str.contains("[.,]"))


def _is_readable(cells: pl.Series, baskets: Collection[str]) -> bool:
    """A stray list in a column of readings leaves that batch of them missing."""
    return cells.dtype != pl.Null and (not cells.dtype.is_nested() or cells.name in baskets)


def _blank(name: str, rows: int) -> pl.Series:
    return blank(pl.String, rows).alias(name)


def _form_for(condition: Condition) -> Form:
    """What a column must hold for a condition on it to make sense."""
    if condition.has is not None:
        return "items"
    value = condition.ne if condition.eq is None else condition.eq
    if str(value).lower() in ("true", "false"):
        return "boolean"
    return "category" if isinstance(value, str) and not is_number(value) else "number"
