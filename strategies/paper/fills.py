"""`paper fills`: checking and storing the fills that an account's owner reports."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...support.arrays import Flags
from ...support.errors import ClusterpickError, InputError
from .account import RECONCILED, PaperAccount
from .brokers.base import PaperBroker
from .database import rows_of, to_text
from .entries import TRANSFER
from .fill_checks import check_dates, check_fees, check_prices
from .orders import update_order_list
from .prices import covering
from .recorded_prices import PriceSource, known_symbols, load_prices, with_recorded_sessions
from .renames import current_symbols
from .replay import replay, restatements_so_far
from .steps import run_strategy
from .stored_state import read_snapshot

FILL_COLUMNS = ["date", "symbol", "side", "shares", "price", "fees"]
Mode = Literal["add", "replace"] | None
_CENT = 0.01

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class RecordedFills:
    """What one `paper fills` did."""

    added: pd.DataFrame
    """date, symbol, side, shares, price, fees: the fills that were new."""
    replaced: int = 0
    """How many earlier fills gave way to them."""
    repeated: int = 0
    """How many rows had been recorded before, and were passed over."""
    waiting: int = 0
    """How many of the new fills are dated after the last marked close. The next run books those."""
    order_list: Path | None = None
    """The orders that are still open, if the new fills changed them."""


def record_fills(
    account: PaperAccount, broker: PaperBroker, rows: pd.DataFrame, file: str, prices: PriceSource, mode: Mode = None
) -> RecordedFills:
    """Store `rows`, as `read_fills` gives them, all or none. `file` is the name of the file that they came from.

    With the `mode` "replace", they take the place of all that was recorded for the same stocks on the same days.
    """
    if broker.name != "manual":
        remedy = " To record your own, first run `paper set --broker manual`." if broker.name == "builtin" else ""
        raise InputError(f"This account's fills come from its broker, {broker.name}.{remedy}")
    state = account.state()
    if state is None:
        raise InputError("The account has had no signal yet. Run `paper run` first, or `paper reconcile` for holdings.")
    rows = rows.assign(symbol=current_symbols(account, rows["symbol"]))
    stored = account.database.table("fills").assign(row=_row_ids(account))
    new, replaced = _replacements(rows, stored) if mode == "replace" else _additions(rows, stored, file, mode)
    if mode is None:
        _refuse_trades_told_twice(account, new, _not_repeated(stored, rows))
    repeated = int((rows["shares"] > 0).sum()) - len(new)
    if new.empty and replaced.empty:
        return RecordedFills(new[FILL_COLUMNS], repeated=repeated)

    marked = pd.Timestamp(state.session)
    first = min([*new["date"], *replaced["date"]])
    check_dates(account, new)
    check_fees(new)
    check_dates(account, replaced.rename(columns={"origin": "where"}))
    panel = _prices_for(account, prices, new, first, marked)
    restatements = restatements_so_far(account, broker, panel)
    check_prices(account, new, panel, restatements)
    with account.database.transaction():
        _store(account, new, replaced, file)
        if first <= marked:
            replay(account, broker, panel, first, restatements)
        _try_later_fills(account, broker, panel)
        # Before the commit, so that no list is left with orders that the account knows to have filled.
        order_list = update_order_list(account, broker, panel.dates) if first <= marked else None
    _warn_of_a_later_statement(account, first)
    if first <= marked and (cash := account.started_state().cash) < 0:
        log.warning("The cash is now %s. If you paid in more, record that with `paper deposit`.", f"{cash:,.2f}")
    return RecordedFills(new[FILL_COLUMNS], len(replaced), repeated, int((new["date"] > marked).sum()), order_list)


def _additions(rows: pd.DataFrame, stored: pd.DataFrame, file: str, mode: Mode) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that were never recorded. Replaced fills count too, so that an old file cannot bring a mistake back."""
    fills = rows[rows["shares"] > 0]
    new = fills[~_is_among(fills, stored)]
    if mode is None:
        _refuse_an_edited_file(rows, new, _not_repeated(stored, rows), file, overlaps=len(new) < len(fills))
    return new, stored.iloc[:0]


def _not_repeated(stored: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The fills in force that `rows` do not repeat."""
    current = stored[stored["replaced"] == 0]
    return current[~_is_among(current, rows)]


def _replacements(rows: pd.DataFrame, stored: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to store and the stored fills to drop, so that each stock and day in `rows` has just their fills."""
    named = set(zip(rows["date"], rows["symbol"], strict=True))
    is_named = np.array([key in named for key in zip(stored["date"], stored["symbol"], strict=True)], bool)
    current = stored[is_named & (stored["replaced"] == 0)]
    fills = rows[rows["shares"] > 0]
    return fills[~_is_among(fills, current)], current[~_is_among(current, fills)]


def _is_among(fills: pd.DataFrame, others: pd.DataFrame) -> Flags:
    """For each fill, whether `others` has the same one. Two equal fills need two equal others.

    Fills that the broker has numbered differently are never the same.
    """
    unmatched = defaultdict(list)
    for key, number in _keys(others):
        unmatched[key].append(number)
    found = np.zeros(len(fills), bool)
    for at, (key, number) in enumerate(_keys(fills)):
        if same := [other for other in unmatched[key] if not other or not number or other == number]:
            unmatched[key].remove(same[0])
            found[at] = True
    return found


def _keys(fills: pd.DataFrame) -> Iterator[tuple[tuple[Any, ...], str]]:
    for day, symbol, side, shares, price, fees, number in fills[[*FILL_COLUMNS, "id"]].itertuples(index=False):
        yield (day, symbol, side, shares, round(price, 6), round(fees, 4)), "" if pd.isna(number) else number


def _refuse_an_edited_file(
    rows: pd.DataFrame, new: pd.DataFrame, others: pd.DataFrame, file: str, *, overlaps: bool
) -> None:
    """A file that was recorded and then edited would add its corrections to the mistakes.

    `others` are the recorded fills that the file does not repeat. It `overlaps` if it repeats some.
    """
    if not overlaps:
        others = others[(others["file"] == file) & bool(file)]
    earlier = {(fill.date, fill.symbol): fill for fill in rows_of(others)}
    for row in rows_of(pd.concat([new, rows[rows["shares"] == 0]])):
        if (fill := earlier.get((row.date, row.symbol))) is not None:
            raise _clash(row, fill)


def _refuse_trades_told_twice(account: PaperAccount, new: pd.DataFrame, others: pd.DataFrame) -> None:
    """A broker's export may repeat, in pieces or with other fees, what was recorded from the order list.

    New rows could do so if they have at least the shares of the `others` of their stock, day and side. They are taken
    for the rest of the order only if it has room for both.
    """
    keys = ["date", "symbol", "side"]
    recorded = dict(list(others[others["date"].isin(new["date"])].groupby(keys)))
    for key, rows in new.groupby(keys):
        earlier = recorded.get(key)
        if earlier is None or (rows["id"].notna().all() and earlier["id"].notna().all()):
            continue
        shares, earlier_shares = rows["shares"].sum(), earlier["shares"].sum()
        is_same = shares == earlier_shares and abs(_mean_price(rows) - _mean_price(earlier)) < _CENT
        first = next(iter(rows_of(rows)))
        if is_same or (shares >= earlier_shares and shares + earlier_shares > _shares_ordered(account, first)):
            raise _clash(first, next(iter(rows_of(earlier))))


def _mean_price(fills: pd.DataFrame) -> float:
    return float(np.average(fills["price"], weights=fills["shares"]))


def _shares_ordered(account: PaperAccount, fill: Any) -> float:
    """The size of the order that was open for the fill's stock, day and side, or 0."""
    if fill.date > pd.Timestamp(account.started_state().session):
        query = "SELECT shares FROM pending WHERE symbol = ? AND side = ?"
        return account.database.value(query, fill.symbol, fill.side) or 0
    query = "SELECT max(ordered) FROM orders WHERE symbol = ? AND side = ? AND date = ?"
    return account.database.value(query, fill.symbol, fill.side, to_text(fill.date)) or 0


def _clash(row: Any, fill: Any) -> InputError:
    return InputError(
        f"{row.where}: another fill of {row.symbol} on {row.date:%Y-%m-%d} is already recorded ({fill.side} "
        f"{fill.shares:,} at {fill.price:,.10g}), so nothing was recorded. Give --replace if this row corrects or "
        "repeats it, or --add if both took place."
    )


def _warn_of_a_later_statement(account: PaperAccount, first: pd.Timestamp) -> None:
    query = "SELECT max(date) FROM entries WHERE date >= ? AND kind IN (?, ?)"
    if day := account.database.value(query, to_text(first), RECONCILED, TRANSFER):
        log.warning(
            "The statement of %s still sets the positions and cash at that close, so fills up to then do not change "
            "what the account holds. If the statement lacked them, run `paper reconcile` again.",
            day,
        )


def _try_later_fills(account: PaperAccount, broker: PaperBroker, panel: Panel) -> None:
    """Book the fills that wait for the next run, and keep nothing, so that a sale of shares not held shows now."""
    state = account.started_state()
    last = account.database.value("SELECT max(date) FROM fills WHERE NOT replaced AND date > ?", to_text(state.session))
    if last is not None:
        dates = panel.dates[panel.dates < last].append(pd.DatetimeIndex([last]).as_unit("ns"))
        run_strategy(account, broker, covering(panel, (), dates), state, [])


def _prices_for(
    account: PaperAccount, prices: PriceSource, fills: pd.DataFrame, first: pd.Timestamp, marked: pd.Timestamp
) -> Panel:
    """The prices from before `first` on, with the days of the latest fills if those have been published."""
    query = "SELECT min(as_of) FROM (SELECT as_of FROM rebalances WHERE as_of <= ? ORDER BY as_of DESC LIMIT 2)"
    start = read_snapshot(account.database, before=to_text(first))[0].session
    since = pd.Timestamp(account.database.value(query, to_text(start)))
    traded = account.database.execute("SELECT symbol FROM fills UNION SELECT symbol FROM actions WHERE symbol != ''")
    known = known_symbols(account, since).union(symbol for (symbol,) in traded)
    also, last = {*known, *fills["symbol"]}, max([marked, *fills["date"]])
    try:
        panel = load_prices(account, prices, since, last, also)
    except ClusterpickError:
        if last == marked:
            raise
        panel = load_prices(account, prices, since, marked, also)
    return with_recorded_sessions(account, panel, since, known)


def _store(account: PaperAccount, new: pd.DataFrame, replaced: pd.DataFrame, file: str) -> None:
    for row_id in replaced["row"].tolist():
        account.database.execute("UPDATE fills SET replaced = 1 WHERE rowid = ?", row_id)
    account.database.add("fills", new[FILL_COLUMNS].assign(id=new["id"], file=file, origin=new["where"], replaced=0))


def _row_ids(account: PaperAccount) -> list[int]:
    return [row_id for (row_id,) in account.database.execute("SELECT rowid FROM fills ORDER BY rowid")]
