"""The largest input that is read."""

from whenthen.errors import WhenThenError

MAX_ROWS = 100_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 1_000_000_000
MAX_FILE_BYTES = 32 * 2**30
MAX_HELD_BYTES = 2 * 2**30
MAX_LINE_BYTES = 16 * 2**20
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 32 * 2**20


def check_shape(rows: int, columns: int, fix: str = "Use a part of it.") -> None:
    """Refuse a table that is too large to hold."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise WhenThenError(
            f"The table would have {rows:,} rows and {columns:,} columns. The limits are "
            f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. {fix}"
        )


def check_bytes(size: int, most: int) -> None:
    """Refuse input of more than `most` bytes."""
    if size > most:
        raise WhenThenError(
            f"It is over the limit of {most // 2**30} GiB. Use a part of it, or save it as Parquet."
        )


def check_expansion(unpacked: int, packed: int) -> None:
    """Refuse a compressed file that swells as no real log does."""
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise WhenThenError(
            f"It unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, unpack it first or save it as CSV."
        )
