"""Separated text to named cells."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.values import MISSING_WORDS, has_comma_numbers, is_number, mark_shown
from whenthen.reading.formats.header import SAMPLE_ROWS, Header, find_header
from whenthen.reading.limits import check_shape

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
SAMPLE_BYTES = 2**20
_REMARKS = re.compile(rb"\n(?:# .*|```.*|[ \t\r\x1a]*)(?=\n)")
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x19]")


def read_delimited(
    blocks: Iterator[bytes], options: ReadOptions, *, as_text: Collection[str]
) -> tuple[pl.DataFrame, Header, str]:
    """The cells, the header and the separator.

    Columns of plain numbers come as Float64, with NaN for a word such as NA, unless named in
    `as_text`. All others come as text.
    """
    block = next(blocks, b"")
    if len(_BINARY.findall(block[:2000])) > 20:
        raise WhenThenError("It is not a table. Give CSV, xlsx, Parquet or JSON Lines.")
    separator = SEPARATORS.get(options.separator or "") or separator_of(_top(block)[:60])
    aligned = _top(block) if separator == " " else []
    if separator == " ":
        block, blocks = single_spaced(block), map(single_spaced, blocks)
    lines = _top(block)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in reader]
    sample = [row for row, _ in numbered]
    for at, (row, line) in enumerate(numbered if aligned else ()):
        # In aligned columns, a name may hold one space, for two or more stand between names.
        if len(row) > len(sample[-1]):
            cells = re.split(r"\s\s+|\t", aligned[line - 1].strip("# \r\n"))
            sample[at] = cells if 0 <= len(sample[-1]) - len(cells) <= 1 < len(cells) else row
    header = find_header(sample, spaced=separator == " ")
    above = lines[: numbered[header.first - 1][1]] if header.first else []
    plain = options.decimal != "," and not has_comma_numbers(
        cell for row in sample[header.first :] for cell in row if "," in cell
    )
    if plain and separator == ";" and not options.decimal:
        header.notes.extend(_doubtful_point(sample[header.first :]))
    schema: dict[str, pl.DataType] = {
        name: pl.Float64() if numeric and plain and name not in as_text else pl.String()
        for name, numeric in zip(header.names, header.numeric, strict=True)
    }
    padded = separator != " " and any(f'{separator} "' in line for line in lines)
    parts: list[pl.DataFrame] = []
    rows = 0
    for text in chain([block[len("".join(above).encode()) :]], blocks):
        start = text.rfind(b"\n") + 1
        cut = text[start:].decode(errors="replace").strip()
        if cut and (start or parts) and len(schema) > 1 and not {separator, '"'} & set(cut):
            # What is left of a date can read as another date.
            header.notes.append("Left out the last line, which ends within its first cell.")
            if not (text := text[:start]):
                continue
        part = None if padded else _parse_tidy(text, separator, schema)
        parts.append(_parse_untidy(text, separator, schema, header) if part is None else part)
        rows += len(parts[-1])
        check_shape(rows, len(schema))
    return stack(parts), header, separator


def _doubtful_point(rows: list[list[str]]) -> Iterator[str]:
    """A note if every number with a point is like 1.234, which may be a European 1234."""
    pointed = [cell for row in rows[:50] for cell in row[:50] if "." in cell and is_number(cell)]
    if pointed and mark_shown(pointed) is None:
        yield f"The point of {pointed[0]} is taken to mark decimals. If not, give --decimal ,"


def stack(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Parts of one log, one below the other. A column that is text in one is text in all."""
    return parts[0] if len(parts) == 1 else pl.concat(parts, how="diagonal_relaxed", rechunk=False)


def _top(block: bytes) -> list[str]:
    lines = list(
        islice(io.BytesIO(block[: block.find(b"\n", SAMPLE_BYTES) + 1 or None]), SAMPLE_ROWS)
    )
    return [line.decode() for line in lines]


def separator_of(lines: list[str]) -> str:
    sample = "".join(line for line in lines if not line.startswith("# ")) or "".join(lines)
    bare = re.sub(r'"[^"]*"', "", sample)
    marks = [mark for mark in ",;\t|" if mark in bare]
    could_be_decimal = marks == [","] and not re.search(r"(?<![0-9]),|,(?![0-9])", bare)
    only_in_title = len(marks) == 1 and 2 * bare.count(marks[0]) < len(bare.split("\n")) - 2
    rows = [line for line in bare.splitlines() if line.strip()]
    if (
        marks == [","]
        and rows[0].count(",") == 0
        and all(re.fullmatch(r"-?\d+(,\d+)?", row) for row in rows[1:])
    ):
        return ";"  # One name over one column of decimal commas.
    if even := [mark for mark in marks if len({row.count(mark) for row in rows}) == 1]:
        marks = even[1:] if even[0] == "," and len(even) > 1 else even
    if not marks:
        # A lone column may hold spaces, as in "whole milk", though its name has none.
        return " " if 2 * sum(" " in line.strip() for line in lines) > len(lines) else ","
    if len(marks) == 1 and not (" " in bare and (could_be_decimal or only_in_title)):
        return marks[0]

    import clevercsv  # It takes longer to import than a small file takes to read.

    sample = re.sub(r"(?m)^ | $", "", re.sub(" +", " ", sample[:20_000].replace("\r", "")))
    dialect = clevercsv.Detector().detect(sample, delimiters=[*marks, " "])
    if dialect is None:
        raise WhenThenError("Its separator is not clear. Name it with --separator.")
    return str(dialect.delimiter or marks[0])


def single_spaced(block: bytes) -> bytes:
    block = block.replace(b"\t", b" ").replace(b"\r", b"")
    while b"  " in block:
        block = block.replace(b"  ", b" ")
    return block.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def _parse(text: bytes, separator: str, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    if text[-100:].rstrip().endswith(b'"') and text.count(b'"') % 2:
        raise pl.exceptions.ComputeError("a quote is left open")  # Polars would panic on it.
    types = {f"c{at}": dtype for at, dtype in enumerate(schema.values())}
    frame = pl.read_csv(
        text, has_header=False, separator=separator, schema=types, missing_columns="insert"
    )
    frame.columns = list(schema)
    return frame


def _parse_tidy(text: bytes, separator: str, schema: dict[str, pl.DataType]) -> pl.DataFrame | None:
    """The block in one call, or None if it holds anything but rows of data."""
    if pl.Float64() not in schema.values() or (b"#" in text and b"\n# " in text):
        return None
    try:
        frame = _parse(text, separator, schema)
    except pl.exceptions.PolarsError:
        return None
    gapped = [series.null_count() > 0 for series in frame]
    blank_lines = (
        all(gapped[1:]) and any(gapped) and _REMARKS.search(b"\n%b\n" % text.removesuffix(b"\n"))
    )
    return None if blank_lines or (separator == " " and gapped[-1]) else frame


def _parse_untidy(
    text: bytes, separator: str, schema: dict[str, pl.DataType], header: Header
) -> pl.DataFrame:
    # In a lone column, a blank line is an empty cell.
    text = _REMARKS.sub(b"", b"\n%b\n" % text)[1:] if len(schema) > 1 else text
    if not text:
        return pl.DataFrame(schema=schema)
    as_text: dict[str, pl.DataType] = dict.fromkeys(schema, pl.String())
    frame = None
    if separator == " " or b'"' not in text or f'{separator} "'.encode() not in text:
        with suppress(pl.exceptions.PolarsError):
            frame = _parse(text, separator, as_text)
    if frame is None or (separator == " " and frame[:, -1].has_nulls()):
        frame = pl.DataFrame(list(_ragged_rows(text, separator, header)), as_text, orient="row")
    frame = without_labels(frame, header)
    return pl.DataFrame(
        [_plain_numbers(cells) if schema[cells.name] == pl.Float64 else cells for cells in frame]
    )


def _ragged_rows(text: bytes, separator: str, header: Header) -> Iterator[list[str | None]]:
    """Rows that a strict parser refuses: stray quotes, spaces before quotes, extra separators."""
    width = len(header.names)
    lines = io.StringIO(text.decode(), newline="")
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    for at, row in enumerate(rows, 1):
        if row in header.labels:
            continue
        shown = separator.join(row)[:80]
        if any(cell.count("\n") > 1 and cell.count(separator) > width for cell in row):
            raise WhenThenError(
                f"A quote in the row {shown!r} takes in the next rows. Close or remove it."
            )
        if len(row) != width and header.is_remark(row):
            yield [row[0], *[None] * (width - 1)]  # It is left out later, as having no time.
            continue
        shifted = separator == " " and len(row) < width and at < len(rows)
        if shifted or any(cell.strip() for cell in row[width:]):
            raise WhenThenError(
                f"The row {shown!r} has {len(row)} cells where {width} are expected. Mend it "
                "(quote a cell that holds the separator; NA for a blank), or set --separator."
            )
        yield [cell or None for cell in row[:width]] + [None] * (width - len(row))


def without_labels(frame: pl.DataFrame, header: Header) -> pl.DataFrame:
    """The rows but those that repeat the header, as where files were joined end to end."""
    for label in header.labels[-5:]:
        cells = [
            (series, cell)
            for series, cell in zip(frame, label, strict=False)
            if cell and series.dtype == pl.String
        ]
        if cells and (len(cells) > 1 or any(header.numeric)):
            same = pl.repeat(True, len(frame), eager=True)
            for series, cell in cells[:3]:
                same = series.str.strip_chars().eq_missing(cell) & same
            frame = frame.filter(~same) if same.any() else frame
    return frame


def _plain_numbers(cells: pl.Series) -> pl.Series:
    """Numbers if nothing is lost by it: they take far less memory than their text."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    odd = numbers.is_null() & cells.is_not_null()
    words = cells.filter(odd).unique().str.strip_chars().str.to_lowercase()
    return numbers.set(odd, float("nan")) if words.is_in(list(MISSING_WORDS)).all() else cells
