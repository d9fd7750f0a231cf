"""The most data that is read. 10,000 stocks for 30 years are 76 million bars."""

from ..support.errors import InputError

MAX_STOCKS = 20_000
MAX_COLUMNS = 8 * MAX_STOCKS
MAX_BARS = 100_000_000  # rows, and also sessions times stocks
MAX_CELLS_PER_ROW = 100  # sessions times stocks, for each row of the data
_ALWAYS_LAID_OUT = 5_000_000
MAX_BYTES = 12 * 2**30  # of all files together, unpacked
MAX_SHEET_CELLS = 50_000_000
# Prices pack to between a third and a twentieth of their size. Far beyond that, a small file could fill the memory.
MAX_PACKING = 100
_ALWAYS_UNPACKED = 32 * 2**20


def refuse_above(limit: int, size: int, unit: str, source: object) -> None:
    if size > limit:
        raise InputError(
            f"{source} is too large: {size:,} {unit}, and the limit is {limit:,}. Use fewer stocks or years."
        )


def refuse_nearly_empty(rows: int, sessions: int, stocks: int, source: object) -> None:
    """Memory goes by sessions times stocks, so a small file in which they hardly overlap could take gigabytes."""
    if sessions * stocks > max(rows * MAX_CELLS_PER_ROW, _ALWAYS_LAID_OUT):
        raise InputError(
            f"{source} is too large: {rows:,} rows are spread over {sessions:,} dates and {stocks:,} stocks, and the"
            f" limit is {MAX_CELLS_PER_ROW} sessions times stocks for each row. Check which columns hold the date and"
            " the symbol."
        )


def check_unpacked(unpacked_bytes: int, packed_bytes: int, source: object) -> None:
    refuse_above(MAX_BYTES, unpacked_bytes, "bytes unpacked", source)
    if unpacked_bytes > max(packed_bytes * MAX_PACKING, _ALWAYS_UNPACKED):
        raise InputError(
            f"{source} is too large: it unpacks to more than {MAX_PACKING} times its size, which is the limit."
            " If it really holds prices, give them as plain CSV or Parquet."
        )
