"""Dated numbers that are not prices: scores, target weights and interest rates."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ...support.arrays import Floats
from ...support.errors import InputError
from ..findings import some_of
from ..limits import MAX_BARS, MAX_STOCKS, refuse_above
from ..reading_settings import ReadingSettings
from ..symbols import normalise_symbol, spelling_market
from .dates import Days, holds_dates, is_date, read_dates
from .layout import is_spare_index, turned_over
from .names import VALUES, find_roles, role_of
from .numbers import distinct, is_number, read_numbers, without_percent_signs
from .sources import Source, only_table
from .table import Table

_FLOATS = {np.dtype(np.float64), np.dtype(np.float32)}
_HIGHEST_FRACTION = 0.3  # a series that passes this is in percent: 0.5 is far more likely 0.5% than 50%
_PUBLISHED_IN_PERCENT = re.compile(r"(?i)DTB\d\w*|TB\dMS|DGS\d\w*|DFF|EFFR|FEDFUNDS|SOFR|.*(shibor|libor|percent).*")
_SUMMARY_ROW = re.compile(r"(?i)totals?|sum|average|mean|合计|总计|平均")


def read_values(source: Source, settings: ReadingSettings | None = None, what: str = "score") -> pd.DataFrame:
    """Read a number for each stock and date, by the same rules as prices.

    Args:
        source: A file or DataFrame of `date,symbol,value` (the value may have any label if it is the only other
            column), or with a column for each stock; or a Series indexed by date and symbol, in either order.
        settings: Its market, date order, decimal mark and choice among duplicates are used.
        what: The option that gave the source, for messages.

    Returns:
        Floats with ascending dates as the index and ascending symbols as the columns; NaN where there is no value.
        A table that is in order already keeps its float32, so that it need not be copied.
    """
    settings = settings or ReadingSettings()
    if (values := _already_in_order(source, settings)) is not None:
        return values
    if isinstance(source, pd.Series):
        source = source.rename("value")
    table = _dated_table(source, what)
    date = _date_column(table)
    others = _other_columns(table, date)
    symbol = None if table.in_levels else _symbol_column(table, others)
    positions = others if symbol is None else [_value_column(table, [at for at in others if at != symbol])]
    if not positions:
        raise InputError(f"{table.source} has dates but no values. Give it the columns date, symbol and value.")
    days, rows, numbers = _read_rows(table, date, positions, settings)
    if symbol is None:
        written, stock = _stocks_in_header(table, positions), np.arange(len(positions), dtype=np.int32)[:, None]
    else:
        written, stock = distinct(table.columns[symbol].take(rows))
        if "" in written and (nameless := (stock == written.index("")) & ~np.isnan(numbers[0])).any():
            raise InputError(f"{table.where(int(rows[nameless.argmax()]))} has a value but no symbol. Fill it in.")
    refuse_above(MAX_STOCKS, len(written), "stocks", table.source)
    market = spelling_market(written, settings.market_record)
    columns, symbols = pd.factorize(pd.Index([normalise_symbol(text, market) for text in written]), sort=True)
    wide = _wide(table, days, rows, columns[stock], symbols, np.stack(numbers), settings.duplicates)
    return wide.drop(columns="", errors="ignore")


def read_rates(source: Source, settings: ReadingSettings | None = None) -> pd.Series:
    """Read a file, DataFrame or Series of `date,rate` as yearly fractions, by ascending date and without blanks.

    The rates are in percent if the cells or the label say so, if the label is that of a series published in percent
    (such as DTB3), or if any is above 0.3. Otherwise they are fractions. `settings` gives date order and decimal mark.
    """
    table = _dated_table(source.rename("value") if isinstance(source, pd.Series) else source, "risk-free")
    date = _date_column(table)
    column = _value_column(table, _other_columns(table, date))
    days, rows, (numbers,) = _read_rows(table, date, [column], settings or ReadingSettings())
    rates = _wide(table, days, rows, np.zeros(len(rows), np.intp), pd.Index(["rate"]), numbers[None])["rate"].dropna()
    if rates.empty:
        raise InputError(f"{table.source} has dates but no rates. Fill them in, such as 0.02 for 2% a year.")
    label = table.labels[column]
    has_percent_sign = any("%" in text for text in (label, *distinct(table.columns[column])[0]))
    if not has_percent_sign and (rates.abs().max() > _HIGHEST_FRACTION or _PUBLISHED_IN_PERCENT.fullmatch(label)):
        rates /= 100
    if rates.abs().max() > 1:
        raise InputError(f"{table.source} has a rate of {rates.abs().max():.0%} a year. Give yearly rates, such as 2%.")
    return rates


def _already_in_order(source: Source, settings: ReadingSettings) -> pd.DataFrame | None:
    """The quick way for floats that pandas has indexed by day and symbol. None if anything needs a closer look."""
    if isinstance(source, str | Path) or not len(source):
        return None
    frame = source if isinstance(source, pd.DataFrame) else source.to_frame()
    if not set(frame.dtypes) <= _FLOATS:
        return None
    index = frame.index
    if isinstance(index, pd.MultiIndex) and index.nlevels == 2 and frame.shape[1] == 1:
        unstacked = _unstacked(index, frame.to_numpy()[:, 0])
        if unstacked is None:
            return None
        frame = unstacked
    elif frame.shape[1] < 4 or frame.columns.nlevels > 1:  # so few columns may be a symbol and its value
        return None
    days, written = frame.index, [str(label).strip() for label in frame.columns]
    if not isinstance(days, pd.DatetimeIndex) or days.tz or days.hasnans or not (days.is_normalized and days.is_unique):
        return None
    refuse_above(MAX_STOCKS, len(written), "stocks", "The DataFrame")
    market = spelling_market(written, settings.market_record)
    symbols = pd.Index([normalise_symbol(text, market) for text in written])
    has_keys = any(role_of(text, VALUES) and not text.isupper() for text in written)
    if has_keys or "" in symbols or not symbols.is_unique or np.isinf(frame.to_numpy()).any():
        return None
    values = frame.set_axis(pd.DatetimeIndex(days.to_numpy("datetime64[ns]"))).set_axis(symbols, axis=1)
    return values.sort_index().sort_index(axis=1)


def _unstacked(index: pd.MultiIndex, values: Floats) -> pd.DataFrame | None:
    """A level of dates down the side and the other across. None if a key is missing or repeated."""
    order = (0, 1) if isinstance(index.levels[0], pd.DatetimeIndex) else (1, 0)
    days, symbols = (index.levels[level] for level in order)
    rows, columns = (np.asarray(index.codes[level], np.intp) for level in order)
    if len(days) * len(symbols) > MAX_BARS or rows.min() < 0 or columns.min() < 0:
        return None
    wide, given = np.full((len(days), len(symbols)), np.nan), np.zeros((len(days), len(symbols)), bool)
    cells = rows * len(symbols) + columns
    wide.put(cells, values)
    given.put(cells, True)
    if np.count_nonzero(given) < len(cells):
        return None
    used_days, used_symbols = np.flatnonzero(given.any(axis=1)), np.flatnonzero(given.any(axis=0))
    return pd.DataFrame(wide, days, symbols, copy=False).iloc[used_days, used_symbols]


def _dated_table(source: Source, what: str) -> Table:
    table = only_table(source, VALUES, what)
    if not len(table):
        raise InputError(f"{table.source} has no rows. Fill it, or leave out --{what}.")
    if not table.labels:
        if isinstance(source, str | Path) and len(table.columns) > 3:
            raise InputError(f"{table.source} has no header. Label its columns date, symbol and value.")
        return replace(table, labels=[""] * len(table.columns))
    dated = [at for at, label in enumerate(table.labels) if is_date(label) and not label[:6].isdigit()]
    return turned_over(table, dated) if len(dated) < len(table.labels) <= 2 * len(dated) else table


def _date_column(table: Table) -> int:
    """The labelled one; else the first that holds dates. Short numbers come last, as they may be codes."""
    named = find_roles(table.labels, VALUES).get("date", [])
    candidates = [(at, True) for at in named]
    candidates += [(at, numbers) for numbers in (False, True) for at in range(min(3, len(table.columns)))]
    for at, numbers in candidates:
        if holds_dates(table.columns[at], numbers):
            return at
    if named:
        return named[0]  # so that the message shows the cell that is no date
    raise InputError(f"{table.source} has no date column among {some_of(table.labels, 12)}. Label it date.")


def _other_columns(table: Table, date: int) -> list[int]:
    """All but the dates, row numbers and empty columns without a label."""
    others = [at for at, label in enumerate(table.labels) if at != date and not is_spare_index(label)]
    others = [at for at in others if table.labels[at] or any(distinct(table.columns[at])[0])]
    labelled_date = bool(table.labels[date])
    return [at for at in others if table.labels[at] or not labelled_date or at > date or len(others) <= 2]


def _symbol_column(table: Table, others: Sequence[int]) -> int | None:
    """None for a table with a column for each stock."""
    roles = find_roles([table.labels[at] for at in others], VALUES)
    for at in (others[found] for found in roles.get("symbol", roles.get("name", []))):
        if len(others) <= 3 or "value" in roles or _holds_text(table.columns[at]):  # SID and TIC are stocks too
            return at
    if len(others) == 2 and (not table.labels[others[0]] or "value" in roles or _holds_text(table.columns[others[0]])):
        return others[1] if roles.get("value") == [0] else others[0]
    return None


def _holds_text(column: pa.ChunkedArray) -> bool:
    cells = [cell for cell in distinct(column[:1000])[0] if len(cell) > 0]
    return bool(cells) and not any(map(is_number, cells))


def _value_column(table: Table, candidates: Sequence[int]) -> int:
    candidates = [at for at in candidates if table.labels[at]] or candidates
    candidates = [at for at in candidates if role_of(table.labels[at], VALUES) not in ("name", "symbol")]
    named = [at for at in candidates if table.labels[at].lower() == "value"]
    numeric = [at for at in candidates if not _holds_text(table.columns[at]) or role_of(table.labels[at], VALUES)]
    for choice in (named, candidates, numeric):
        if len(choice) == 1:
            return choice[0]
    if not candidates:
        raise InputError(f"{table.source} has no column of values. Add one, labelled value.")
    labels = some_of(table.labels[at] for at in candidates)
    raise InputError(f"{table.source} has several columns that could be the values: {labels}. Label one of them value.")


def _stocks_in_header(table: Table, positions: Sequence[int]) -> list[str]:
    """Where the header has two rows, as after `unstack`, the stocks are in the one that varies."""
    headers = [[row[at] for at in positions] for row in (table.labels, *table.other_labels)]
    written = max(headers, key=lambda labels: len(set(labels) - {""}))
    if not all(written) or (len(written) == 1 and role_of(written[0], VALUES) == "value"):
        raise InputError(f"{table.source} does not say which stock each value is for. Add a column labelled symbol.")
    return written


def _read_rows(
    table: Table, date: int, positions: Sequence[int], settings: ReadingSettings
) -> tuple[Days, np.ndarray, list[Floats]]:
    """The days of the dated rows, their positions in the table, and each column's numbers on them."""
    in_china = settings.market_record.symbols == "a-shares"
    days = read_dates(table.columns[date], table.where, settings.date_order, in_china)
    for row in np.flatnonzero(np.isnat(days)).tolist():
        cell = str(table.columns[date][row].as_py() or "").strip()
        has_value = any(is_number(str(table.columns[at][row].as_py())) for at in positions)
        if has_value and cell != table.labels[date] and not _SUMMARY_ROW.fullmatch(cell):
            raise InputError(f"{table.where(row)}: {cell[:40]!r} is not a date. Write it as 2020-01-31.")
    rows = np.flatnonzero(~np.isnat(days))
    if not len(rows):
        raise InputError(f"{table.source} has no dated rows. Write the dates as 2020-01-31.")
    dated = table if len(rows) == len(table) else table.take(rows)
    columns, divisors = {}, {}
    for at in positions:
        columns[at], divisor = without_percent_signs(dated.columns[at])
        divisors[at] = 100.0 if "%" in table.labels[at] else divisor
    numbers = read_numbers(columns, dated.where, decimal=settings.decimal, separator=table.separator)
    return days[rows], rows, [numbers[at] / divisors[at] for at in positions]


def _wide(
    table: Table,
    days: Days,
    rows: np.ndarray,
    columns: np.ndarray,
    labels: pd.Index,
    values: Floats,
    duplicates: str = "refuse",
) -> pd.DataFrame:
    """Put each value in its cell, and refuse two different ones for the same cell unless told which to keep.

    `values` is (the table's columns, its dated rows), and `columns` broadcasts to it.
    """
    session, dates = pd.factorize(days, sort=True)
    refuse_above(MAX_BARS, len(dates) * len(labels), "dates times stocks", table.source)
    wide = np.full((len(dates), len(labels)), np.nan)
    known = ~np.isnan(values)
    cells, given = np.broadcast_to(session * len(labels) + columns, values.shape)[known], values[known]
    if duplicates != "refuse":
        kept = ~pd.Index(cells).duplicated(keep="first" if duplicates == "first" else "last")
        cells, given = cells[kept], given[kept]
    wide.put(cells, given)
    if (differs := wide.take(cells) != given).any():
        at = int(differs.argmax())
        row, cell = np.nonzero(known)[1][at], cells[at]
        raise InputError(
            f"{table.where(int(rows[row]))}: {labels[cell % len(labels)]} has both {given[at]:.10g} and"
            f" {wide.take(cell):.10g} for {days[row]}. Keep one."
        )
    return pd.DataFrame(wide, index=pd.DatetimeIndex(dates).as_unit("ns"), columns=labels)
