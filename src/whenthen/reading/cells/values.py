"""Raw cells to numbers, categories, Booleans and baskets."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Literal

import polars as pl

from whenthen.errors import WhenThenError

Form = Literal["number", "comma number", "category", "boolean", "items", "spaced items"]

ALWAYS_MISSING = frozenset(
    {"", "na", "n/a", "nan", "-nan", "null", "<na>", "nat", "\\n", "unavailable", "#n/a", "#na"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
    | {"-" * count for count in range(2, 9)}
)
# Among categories these may be real: "None" is a level of rain.
MISSING_WORDS = ALWAYS_MISSING | {"none", "unknown", "missing", "-", "?", ".", "n.a."}

_SIGNS = "^[$€£¥] ?| ?(?:[%$€£¥]|° ?[CF]?)$"
_NUMBER = re.compile(
    r"(?i)[$€£¥]?[-+\u2212]?[$€£¥]?(?:(?:\d{1,3}(?:[,.'\u2019\s]\d{2,3})*[,.'\u2019\s]\d{3}|\d+)"
    r"(?:[.,]\d*)?|[.,]\d+|inf)(?:e[-+]?\d+)?\s?(?:[%$€£¥]|°\s?[CF]?)?"
)
_OWED = r"^\(([^-].*)\)$|^([^-].*)-$"  # Accountants write -5 as (5) or 5-.
_UNIT = r"([0-9])\s([^\s0-9]\S{0,9})\s*$"
_EITHER = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_THOUSANDS = re.compile(r"[1-9][0-9]?([.,])[0-9]{3}")
# Volumes are written 850, 2.5K and 1.2M. With no point, 12B is more likely a label.
_SCALES = {r"([0-9])[kK]$": "e3", r"([0-9])M$": "e6", r"([.,][0-9]+)B$": "e9"}
_BLANKS = " \t\r\n\0\xa0\u200b\ufeff"


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    if cell.endswith((")", "-")):
        cell = re.sub(_OWED, r"\1\2", cell)
    return len(cell) < 400 and bool(_NUMBER.fullmatch(cell))


def has_scales(sample: Iterable[str]) -> bool:
    """Whether many numbers end in several of K, M and B. One alone may be a unit, as kelvin is."""
    scaled = {cell for cell in sample if cell.endswith(tuple("kKMB")) and is_number(cell[:-1])}
    return len(scaled) > 10 and len({cell[-1].upper() for cell in scaled}) > 1


def is_missing_word(cell: str) -> bool:
    """Whether a cell among numbers says that there is none."""
    return cell.lower() in MISSING_WORDS


def has_comma_numbers(cells: Iterable[str]) -> bool:
    """Whether any of the cells is a number written with a comma."""
    return any("," in cell and is_number(cell.strip()) for cell in cells)


def sample_of(cells: pl.Series, size: int = 100) -> list[str]:
    """Some of a column's values as text, from all along it, but for missing words."""
    present = cells.drop_nulls() if cells.has_nulls() else cells
    for stride in (len(present) // size | 1, 1):
        chosen = (present[::stride] if stride > 1 else present).cast(pl.String)
        if len(chosen) > 2 * size:
            chosen = chosen.unique(maintain_order=True).head(size)
        found = [c for cell in chosen if not is_missing_word(c := cell.strip(_BLANKS))]
        if found or stride == 1:
            break
    return found


def mark_shown(sample: Collection[str]) -> str | None:
    """The decimal mark that most of a column's numbers prove; 1,234 and 1.234 prove neither.

    But beside several such as 987, which has no decimals, their mark is that of thousands.

    >>> mark_shown(["1.234", "0,5"]), mark_shown(["1,234,567"]), mark_shown(["1,234"])
    (',', '.', None)
    """
    votes = 0
    for cell in sample:
        last, cell = max(cell.rfind("."), cell.rfind(",")), cell.rstrip("kKMB")
        if last >= 0 and not _EITHER.fullmatch(cell) and is_number(cell):
            votes += 1 if (cell[last] == ".") == (cell.count(cell[last]) == 1) else -1
    if votes:
        return "." if votes > 0 else ","
    marks = [found[1] for cell in sample if (found := _THOUSANDS.fullmatch(cell))]
    wholes = {len(cell) for cell in sample if cell.isdigit()}
    hundreds = {cell for cell in sample if cell.isdigit() and len(cell) == 3}
    if len(hundreds) < 3 or max(wholes) > 3 or len(marks) < 3 or len({*marks}) > 1:
        return None
    return "." if marks[0] == "," else ","


def to_numbers(cells: pl.Series, decimal: str = ".") -> pl.Series:
    """Finite numbers, with null for any other cell.

    >>> to_numbers(pl.Series(["1.234,5", " 0,5 ", "ERR"]), ",").to_list()
    [1234.5, 0.5, None]
    """
    if cells.dtype == pl.Float32:
        cells = cells.cast(pl.String)  # Widened directly, 0.1 would be 0.10000000149.
    text = cells.dtype == pl.String
    commas = text and decimal == ","
    numbers = cells.str.replace(",", ".", literal=True) if commas else cells
    numbers = numbers.cast(pl.Float64, strict=False)
    if commas or (text and numbers.null_count() > cells.null_count()):
        odd = numbers.is_null() & cells.is_not_null()
        rows = (odd | cells.str.contains(".", literal=True) if commas else odd).arg_true()
        if len(rows):
            numbers = numbers.scatter(rows, _dressed_numbers(cells[rows], decimal))
    if math.isfinite(numbers.sum()):
        return numbers
    return numbers.set(~numbers.is_finite().fill_null(False), None)


def _dressed_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Numbers written with padding, thousands marks, another minus, or a sign such as %."""
    marks = "[. '\u2019]" if decimal == "," else "[, '\u2019]"
    grouped = rf"^[-+]?[1-9][0-9]{{0,2}}({marks}[0-9]{{2,3}})*{marks}[0-9]{{3}}([{decimal}]|$)"
    cell = pl.first()
    text = cell.str.normalize("NFKC").str.strip_chars(_BLANKS).str.replace(_OWED, "-${1}${2}")
    bare = text.str.replace("^[-\u2212][$€£¥]?", "-").str.replace_all(_SIGNS, "")
    for ending, power in _SCALES.items():
        bare = bare.str.replace(ending, "${1}" + power)
    plain = (
        pl.when(cell.str.contains(grouped)).then(cell.str.replace_all(marks, "")).otherwise(cell)
    )
    number = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return cells.to_frame().select(bare).select(number).to_series()


def without_unit(cells: pl.Series) -> pl.Series:
    """Text such as "5 kW" as its number. Where units differ, as W and kW do, it stays as it is.

    >>> without_unit(pl.Series(["5 kW", "NA", "0,5 kW"])).to_list()
    ['5', 'NA', '0,5']
    """
    units = cells.str.extract(_UNIT, 2).drop_nulls()
    return cells.str.replace(_UNIT, "${1}") if units.n_unique() == 1 else cells


def has_unit(cell: str) -> bool:
    """Whether a cell is a number, a space and a unit."""
    found = re.search(_UNIT, cell)
    return found is not None and is_number(cell[: found.end(1)])


def stray_words(cells: pl.Series, numbers: pl.Series, missing: Collection[str]) -> pl.Series:
    """The cells that are neither numbers nor known to mean missing."""
    if cells.dtype != pl.String or numbers.null_count() == cells.null_count():
        return pl.Series(dtype=pl.String)
    words = cells.filter(numbers.is_null()).drop_nulls().str.strip_chars(_BLANKS)
    known = [*MISSING_WORDS, *(word.lower() for word in missing)]
    return words.filter(~words.str.to_lowercase().is_in(known))


def holds_numbers(numbers: pl.Series, strays: pl.Series) -> bool:
    """Whether the words in a column are slips or status texts, and not levels such as gears."""
    if len(strays) <= max(1, numbers.count() // 20):
        return numbers.count() > len(strays) or strays.is_empty()
    return numbers.n_unique() > max(10, 3 * strays.n_unique())


def to_labels(cells: pl.Series, missing: Collection[str]) -> pl.Series:
    """Trimmed text, with null for blanks and for the words that mean missing."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    cells = cells.cast(pl.String)
    found = cells.unique().drop_nulls().to_list()
    labels = {
        cell: unicodedata.normalize("NFC", cell.strip(_BLANKS).replace("\xa0", " "))
        for cell in found
    }
    if missing:
        absent = {"", *missing}
    else:
        absent = {label for label in labels.values() if label.lower() in ALWAYS_MISSING}
        others = set(labels.values()) - absent
        if len(others) > 1 and all(re.fullmatch("(?![NS][EW])[A-Z]{2}", o) for o in others):
            absent.discard("NA")  # Beside EU and AS, and unlike beside NE and SW, it is a code.
    changes = {
        cell: None if label in absent else label
        for cell, label in labels.items()
        if label != cell or label in absent
    }
    return cells.replace(changes) if changes else cells


def to_booleans(cells: pl.Series) -> pl.Series:
    """True, false, or null for any other cell."""
    if cells.dtype == pl.Boolean:
        return cells
    words = to_labels(cells, ()).str.to_lowercase()
    truths = {"true": True, "false": False, "1": True, "0": False}
    return words.replace_strict(truths, default=None, return_dtype=pl.Boolean)


def to_baskets(cells: pl.Series, missing: Collection[str], *, spaced: bool) -> pl.Series:
    """Lists of distinct items. An empty cell is an empty basket; a word such as NA is missing."""
    if isinstance(cells.dtype, pl.List | pl.Array):
        if cells.dtype.inner.is_nested():
            raise WhenThenError(f"{cells.name!r} holds nested lists. Flatten it, or leave it out.")
        baskets = cells.cast(pl.List(pl.String))
    else:
        text = to_labels(cells, [""]).fill_null("")
        absent = text.is_in(list(missing)) if missing else text.is_in(["NA", "N/A", "NaN", "null"])
        inner = text.set(absent & (text != ""), None).str.replace(r"(?s)^[\[{](.*)[\]}]$", "$1")
        baskets = inner.str.extract_all(r"[^,;|\s]+" if spaced else r"[^,;|]+")
        baskets = baskets.list.eval(pl.element().str.strip_chars(_BLANKS + "'\""))
    items = baskets.list.eval(pl.element().filter(pl.element() != ""))
    return items.list.unique(maintain_order=True)


def convert(cells: pl.Series, form: Form, missing: Collection[str]) -> pl.Series:
    """A column in a form that is already decided."""
    if form in ("items", "spaced items"):
        return to_baskets(cells, missing, spaced=form == "spaced items")
    if form == "category":
        return to_labels(cells, missing)
    if form == "boolean":
        return to_booleans(cells)
    decimal = "," if form == "comma number" else "."
    numbers = to_numbers(cells, decimal)
    if cells.dtype == pl.String and cells.count() > numbers.count() == 0:
        return to_numbers(without_unit(cells), decimal)
    return numbers
