"""Small tables that a broker exports or a person types: fills and positions."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...support.arrays import Floats
from ...support.errors import InputError
from ..findings import some_of
from ..markets.built_in import MarketLike
from ..reading_settings import ReadingSettings
from ..symbols import normalise_symbol, spelling_market
from .dates import read_dates
from .names import RECORDS, find_roles, label_key, role_of, shares_per_unit
from .numbers import BLANKS, cell_texts, read_numbers
from .sources import Source, only_table
from .table import Table

_NUMBERS = ("shares", "price")
_TOTALS = {"total", "totals", "sum", "account total", "合计", "总计"}
_SIDES = {
    **dict.fromkeys(("buy", "b", "bot", "bought", "you bought", "cover", "buy to cover", "buy to open"), "buy"),
    **dict.fromkeys(("buy to close", "买", "买入", "证券买入", "融资买入", "担保品买入", "买券还券"), "buy"),
    **dict.fromkeys(("sell", "s", "sld", "sold", "you sold", "short", "sell short", "sell to close"), "sell"),
    **dict.fromkeys(("sell to open", "卖", "卖出", "证券卖出", "融券卖出", "担保品卖出", "卖券还款"), "sell"),
}
_CLOCK_TIME = re.compile(r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?")
# Brokers have more names for fees than a list could hold: 交易佣金, 结算费, "Clearing fee".
_FEE = re.compile(r"(?!.*(含|扣除))\w*(费|费用|佣金|税)|(?!after |before |ex )[a-z]+ (fees?|commission|levy)")
_COMMISSION = {"佣金", "手续费", "交易佣金"}
_NET_COMMISSION, _EXCHANGE_FEES = "净佣金", {"规费", "交易规费", "经手费", "证管费"}
# A Chinese broker lists cancellations, and movements of cash, among the trades.
_KIND_OF_FILL, _CANCELLED = {"成交类型", "成交状态", "成交标志"}, re.compile("撤单|废单")
_NO_TRADE = re.compile("撤单|红利|股息|红股|利息|银行|银证|回购|配号|指定交易")

log = logging.getLogger(__name__)


def read_fills(source: Source, market: MarketLike = None, **reading: Any) -> pd.DataFrame:
    """Read a broker's trades as the columns where, date, symbol, side, shares, price, fees and id.

    `where` names the file and row, for messages. `shares` is never negative; without a side column its sign gives the
    side. `date` is NaT and `id` is missing where the file has none. `reading` takes `date_order` and `decimal`.
    """
    settings = ReadingSettings(market=market, **reading)
    optional = ("date", "side", "fees", "id", "price")
    fills = read_records(source, ("symbol", "shares"), optional, settings=settings, what="fills")
    for name, absent in (("date", pd.NaT), ("price", np.nan), ("fees", 0.0), ("id", None)):
        if name not in fills:
            fills[name] = absent
    if "side" not in fills:
        fills["side"] = np.where(fills["shares"] < 0, "sell", "buy")
    problems = {
        "has no side. Write buy or sell.": fills["side"].isna(),
        "buys a negative number of shares. Correct it.": (fills["side"] == "buy") & (fills["shares"] < 0),
        "has no price above 0. Write the price of the fill.": (fills["shares"] != 0) & ~(fills["price"] > 0),
    }
    for problem, rows in problems.items():
        if rows.any():
            raise InputError(f"{fills['where'][rows].iloc[0]} {problem}")
    fills["shares"] = fills["shares"].abs()
    return fills[["where", "date", "symbol", "side", "shares", "price", "fees", "id"]].reset_index(drop=True)


def read_positions(source: Source, market: MarketLike = None, **reading: Any) -> pd.DataFrame:
    """Read a broker's holdings as the columns where, symbol and shares, which are negative for a short position."""
    settings = ReadingSettings(market=market, **reading)
    positions = read_records(source, ("symbol", "shares"), settings=settings, what="positions")
    if len(twice := positions[positions["symbol"].duplicated()]):
        raise InputError(f"{twice['where'].iloc[0]} lists {twice['symbol'].iloc[0]} again. Add its rows together.")
    return positions.reset_index(drop=True)


def read_records(
    source: Source,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    settings: ReadingSettings | None = None,
    what: str = "records",
) -> pd.DataFrame:
    """Read named columns of a small table, under their English or Chinese labels, by the same rules as prices.

    Args:
        source: A file or a DataFrame.
        required: Columns that every row must fill, among date, symbol, side, shares, price, fees and id.
        optional: Columns that may be absent or blank. Those that are absent are not in the result.
        settings: Its market, date order and decimal mark are used.
        what: What the table holds, for messages.

    Returns:
        The rows, indexed by their row number in the file, which `where` gives in words. `side` is "buy" or "sell",
        and `shares` keeps its sign.
        `fees` adds up the sizes of all columns of commission, tax and the like, with 0 for a blank. Blank rows,
        repeated headers and totals are left out, and so, with a warning, are rows that say that they are no trade.
        A header alone gives no rows.
    """
    settings = settings or ReadingSettings()
    table = only_table(source, RECORDS, what, may_be_empty=True)
    positions = _find_columns(table, required, optional)
    texts = {at: cell_texts(table.columns[at]) for found in positions.values() for at in found}
    others = _rows_without_a_trade(table, positions["side"][0]) if "side" in positions else set()
    rows = np.array([row for row in range(len(table)) if row not in others and _is_record(table, texts, row)], np.intp)

    def where(row: int) -> str:
        return table.where(int(rows[row]))

    numeric = [at for role in (*_NUMBERS, "fees") for at in positions.get(role, [])]
    numbers = read_numbers(
        {at: table.columns[at].take(rows) for at in numeric},
        where,
        counts=positions.get("shares", []),
        decimal=settings.decimal,
        separator=table.separator,
    )
    records = pd.DataFrame({"where": [table.where(row) for row in rows]}, pd.Index(table.first_row + rows, name="row"))
    for role, (at, *_) in positions.items():
        cells = [texts[at][row] for row in rows]
        if role == "fees":
            records[role] = _sum_of_fees([(label_key(table.labels[part]), numbers[part]) for part in positions[role]])
        elif role == "shares":
            records[role] = numbers[at] * (shares_per_unit(table.labels[at]) or 1)
        elif role == "price":
            records[role] = numbers[at]
        elif role == "date":
            days = read_dates(table.columns[at].take(rows), where, settings.date_order)
            records[role] = pd.DatetimeIndex(days).as_unit("ns")
        elif role == "symbol":
            market = spelling_market(cells, settings.market_record)
            records[role] = [normalise_symbol(cell, market) or None for cell in cells]
        elif role == "side":
            records[role] = [_side(cell) for cell in cells]
        else:
            records[role] = [cell or None for cell in cells]
        for row in np.flatnonzero(records[role].isna()).tolist():
            if cells[row].lower() not in BLANKS:
                example = "buy or sell" if role == "side" else "2020-01-31"
                raise InputError(f"{where(row)}: {cells[row][:40]!r} is not a {role}. Write it as {example}.")
            if role in required:
                raise InputError(f"{where(row)} has no {role}. Fill it in, or delete the row.")
    return records


def _find_columns(table: Table, required: Sequence[str], optional: Sequence[str]) -> dict[str, list[int]]:
    """The position of each wanted column. Only fees may have several."""
    labels = ["" if _is_time_of_day(table, at) else label for at, label in enumerate(table.labels)]
    found = find_roles(labels, RECORDS)
    fees = found.get("total_fees") or [at for at, label in enumerate(labels) if _is_fee(label)]
    if fees:
        found["fees"] = fees
    if missing := [role for role in required if role not in found]:
        among = f" among {some_of(table.labels, 12)}" if table.labels else ""
        raise InputError(f"{table.source} has no {missing[0]} column{among}. Label its columns {', '.join(required)}.")
    positions = {role: found[role] for role in (*required, *optional) if role in found}
    if twice := [role for role, at in positions.items() if len(at) > 1 and role != "fees"]:
        raise InputError(f"{table.source} has more than one {twice[0]} column. Keep one.")
    return positions


def _is_time_of_day(table: Table, at: int) -> bool:
    """Whether a column that is labelled like a date, such as 成交时间, holds times without one."""
    if role_of(table.labels[at], RECORDS) != "date":
        return False
    return any(_CLOCK_TIME.fullmatch(cell) for cell in cell_texts(table.columns[at]))


def _is_fee(label: str) -> bool:
    if role := role_of(label, RECORDS):
        return role == "fees"
    without_unit = unicodedata.normalize("NFKC", label).partition("(")[0].strip().lower()
    is_total = "total" in without_unit or "总" in without_unit
    return not is_total and bool(_FEE.fullmatch(without_unit))


def _sum_of_fees(columns: list[tuple[str, Floats]]) -> Floats:
    """Each row's fees, from columns and their labels.

    A commission may stand beside its own parts, the net commission and the exchange's fees. It then counts once.
    """
    is_itemised = any(label == _NET_COMMISSION for label, _ in columns)
    commission, parts, others = np.zeros((3, len(columns[0][1])))
    for label, amounts in columns:
        sizes = np.nan_to_num(np.abs(amounts))
        if is_itemised and label in _COMMISSION:
            commission += sizes
        elif label == _NET_COMMISSION or label in _EXCHANGE_FEES:
            parts += sizes
        else:
            others += sizes
    return np.asarray(np.maximum(commission, parts) + others)


def _rows_without_a_trade(table: Table, side: int) -> set[int]:
    """The rows of cancelled orders, dividends, interest, transfers and the like. A warning names them."""
    patterns = {at: _CANCELLED for at, label in enumerate(table.labels) if label_key(label) in _KIND_OF_FILL}
    patterns[side] = _NO_TRADE
    kinds: dict[int, str] = {}
    for at, pattern in patterns.items():
        kinds |= {row: cell for row, cell in enumerate(cell_texts(table.columns[at])) if pattern.search(cell)}
    if kinds:
        log.warning(
            "%s: passed over the rows of %s, which are no trades in stocks. The account books dividends by itself; "
            "record other changes of cash with `paper deposit`, `paper withdraw` or `paper reconcile`.",
            table.source,
            some_of(sorted(set(kinds.values())), 10),
        )
    return set(kinds)


def _is_record(table: Table, texts: dict[int, list[str]], row: int) -> bool:
    cells = {at: column[row] for at, column in texts.items()}
    if all(cell.lower() in BLANKS or cell == table.labels[at] for at, cell in cells.items()):
        return False
    first = str(table.columns[0][row].as_py() or "").strip()
    is_total = first.lower().rstrip(":：") in _TOTALS and first != "SUM"  # a stock
    is_footnote = " " in first and sum(bool(str(column[row].as_py() or "").strip()) for column in table.columns) == 1
    return not (is_total or is_footnote)


def _side(cell: str) -> str | None:
    words = unicodedata.normalize("NFKC", cell).lower().replace("_", " ").split()
    return _SIDES.get(" ".join(words))
