"""Deciding what each column holds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from unicodedata import normalize

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.reading.cells.values import (
    Form,
    convert,
    has_comma_numbers,
    has_scales,
    has_unit,
    holds_numbers,
    is_number,
    mark_shown,
    sample_of,
    stray_words,
    to_labels,
    without_unit,
)
from whenthen.reading.times.spellings import is_clock, is_date
from whenthen.wording import quantity


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What is known before the cells are looked at.

    `decimal` is the user's word. `usual_decimal` and `earlier` forms only settle what the cells
    leave open. `numeric` columns are numbers if they hold any at all.
    """

    decimal: str | None = None
    usual_decimal: str | None = None
    missing: Collection[str] = ()
    items: Collection[str] = ()
    numeric: Collection[str] = ()
    earlier: Mapping[str, Form] = field(default_factory=dict)


def type_columns(
    frame: pl.DataFrame, hints: Hints, notes: list[str]
) -> tuple[list[pl.Series], dict[str, Form]]:
    """Each column in its proper type, and the form in which it was written."""
    columns = [_plain(series) for series in frame]
    samples = {s.name: sample_of(s) for s in columns if s.dtype == pl.String}
    for at, cells in enumerate(columns):
        if _measured_in_units(cells, samples.get(cells.name, []), hints):
            columns[at] = without_unit(cells)
            samples[cells.name] = sample_of(columns[at])
            if columns[at] is cells:
                notes.append(
                    f"{cells.name}: its units differ, so it is text. Export plain numbers."
                )
    marks = {name: mark_shown(samples[name]) for name in samples if name not in hints.items}
    shown = set(marks.values()) - {None}
    typed, forms = [], {}
    for cells in columns:
        name = cells.name
        form: Form = "boolean" if cells.dtype == pl.Boolean else "number"
        if name in hints.items or cells.dtype.is_nested():
            form = _basket_form(cells, hints)
        elif name not in samples and hints.earlier.get(name) == "category":
            form = form if name in hints.numeric else "category"
        elif name in samples:
            form, cells = _type_text(
                cells, samples[name], {marks[name]} - {None} or shown, hints, notes
            )
        typed.append(cells if name in marks else convert(cells, form, hints.missing))
        forms[name] = form
    return typed, forms


def _plain(series: pl.Series) -> pl.Series:
    """The column as numbers, Booleans, lists or text."""
    dtype = series.dtype
    if dtype.is_numeric() or dtype in (pl.String, pl.Boolean) or dtype.is_nested():
        return series
    if dtype == pl.Duration:
        return series.dt.total_microseconds() / 1e6
    if dtype in (pl.Object, pl.Binary):
        return pl.Series(series.name, [None if v is None else str(v) for v in series], pl.String)
    return series.cast(pl.String)


def _measured_in_units(cells: pl.Series, sample: list[str], hints: Hints) -> bool:
    """Whether text such as "5 kW" gives readings, and not a few levels."""
    earlier = hints.earlier.get(cells.name, "")
    if cells.name in hints.items or 2 * sum(map(has_unit, sample[:9])) <= len(sample[:9]):
        return False
    if cells.name in hints.numeric or earlier:
        return cells.name in hints.numeric or earlier.endswith("number")
    return cells.n_unique() > 10 and not is_date(sample[0]) and not is_clock(sample[0])


def _basket_form(cells: pl.Series, hints: Hints) -> Form:
    if cells.dtype != pl.String or cells.str.contains("[,;|]").any():
        return "items"
    return "items" if hints.earlier.get(cells.name) == "items" else "spaced items"


def _type_text(
    cells: pl.Series, sample: list[str], marks: set[str | None], hints: Hints, notes: list[str]
) -> tuple[Form, pl.Series]:
    earlier = hints.earlier.get(cells.name)
    expected = cells.name in hints.numeric or earlier in ("number", "comma number")
    numbered = any(map(is_number, sample)) or has_scales(sample) or not sample
    if expected or (earlier != "category" and numbered):
        form = _number_form(cells, sample, marks, hints, notes)
        numbers = convert(cells, form, ())
        strays = stray_words(cells, numbers, hints.missing)
        if numbers.count():
            numeric = holds_numbers(numbers, strays) or (
                expected and numbers.count() >= strays.n_unique()
            )
        else:
            numeric = (expected and strays.n_unique() < 2) or not to_labels(
                cells, hints.missing
            ).count()
        if numeric and len(strays):
            notes.append(
                f"{cells.name}: {quantity(len(strays), 'cell')} with no number, such as "
                f"{strays[0][:40]!r}, read as missing."
            )
        if numeric:
            return form, numbers
    return _type_labels(cells, hints, notes)


def _type_labels(cells: pl.Series, hints: Hints, notes: list[str]) -> tuple[Form, pl.Series]:
    labels = to_labels(cells, hints.missing)
    found = labels.drop_nulls().head(20_000).unique().head(1000).to_list()
    if found and {label.lower() for label in found} <= {"true", "false"}:
        truths = convert(labels, "boolean", ())
        if truths.count() == labels.count():
            return "boolean", truths
    if (
        labels.null_count() > cells.null_count()
        and "NA" not in (*found, *hints.missing)
        and "NA" in cells
    ):
        notes.append(f"{cells.name}: NA read as missing. If it is a category, set --missing ''.")
    spellings: dict[str, str] = {}
    for label in sorted(found):
        other = spellings.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)
        if other != label and len(label) > 1:
            notes.append(
                f"{cells.name}: {other[:40]!r} and {label[:40]!r} count as different values. "
                "If they are one, spell them alike."
            )
            break
    return "category", labels


def _number_form(
    cells: pl.Series, sample: list[str], marks: set[str | None], hints: Hints, notes: list[str]
) -> Form:
    earlier = {"number": ".", "comma number": ","}.get(hints.earlier.get(cells.name, ""))
    mark = hints.decimal or (next(iter(marks)) if len(marks) == 1 else None)
    if mark is None and cells.str.contains(",", literal=True).any():
        sample = sample_of(cells.filter(cells.str.contains(",", literal=True)))
        mark = mark_shown(sample) or earlier
        if mark is None and has_comma_numbers(sample):
            example = next(cell for cell in sample if has_comma_numbers([cell]))
            if (mark := hints.usual_decimal) is None:
                raise WhenThenError(
                    f"In {cells.name!r}, the comma of {example} may mark decimals or thousands. "
                    "Give the decimal mark: --decimal , or --decimal ."
                )
            meaning = "decimals" if mark == "," else "thousands"
            notes.append(
                f"{cells.name}: the comma of {example} is taken to mark {meaning}. "
                "If it does not, set --decimal."
            )
    return "comma number" if mark == "," else "number"
