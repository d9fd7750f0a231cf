"""A stock that changes its ticker keeps its position, its orders and its history, all under the new symbol."""

import json
import logging

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...support.errors import InputError
from ..engine.state import StockState
from .account import PaperAccount
from .database import to_text
from .prices import are_two_companies
from .recorded_prices import PriceSource
from .sessions import run_day

_TABLES = (
    *("stocks", "pending", "signals", "peers", "targets", "orders", "holdings", "actions"),
    *("fills", "fill_costs", "restatements", "tickets", "others", "splits"),
)
_JSON_COLUMNS = (("account", "more"), ("snapshots", "state"), ("entries", "positions"))
_DIFFERENT_CLOSES_TO_MATCH = 3

log = logging.getLogger(__name__)


def rename(account: PaperAccount, old: str, new: str, prices: PriceSource) -> None:
    """The owner's own rename, checked against the prices. Doing it again changes nothing."""
    if _was_renamed(account, old, new):
        return
    if not _is_known(account, old):
        raise InputError(f"The account has no position, order or signal in {old}. Check the symbol.")
    if _is_open(account, new):
        raise InputError(f"The account is already in {new}. Set both positions with `paper reconcile`.")
    marked = account.sessions()[-1]
    panel = prices(marked, max(marked, run_day(account.settings.market_record, None)), [new])
    if new not in panel.symbols:
        raise InputError(f"There are no prices for {new}. Check the symbol, or bring the prices up to date.")
    if are_two_companies(panel, old, new):
        raise InputError(f"{old} and {new} close at different prices on the same day, so they are not one stock.")
    with account.database.transaction():
        _rename(account, old, new)


def follow_listed_renames(account: PaperAccount, listed: pd.DataFrame) -> None:
    """Take over those of the market's ticker changes (date, old, new) that came after the account's first signal."""
    sessions = account.sessions()
    if sessions.empty or listed.empty:
        return
    for old, new in listed.loc[listed["date"] > sessions[0], ["old", "new"]].itertuples(index=False):
        if _is_known(account, old) and not _was_renamed(account, old, new) and not _is_open(account, new):
            _rename(account, old, new)


def follow_matching_prices(account: PaperAccount, panel: Panel) -> None:
    """Rename each stock whose prices have stopped while its recorded closes go on under just one other symbol."""
    state = account.state()
    trading = panel.symbols[~np.isnan(panel.close[-1])]
    for stock in state.stocks if state else ():
        if stock.symbol not in trading:
            twins = [symbol for symbol in _same_closes(stock, panel) if symbol in trading]
            if len(twins) == 1 and not _is_open(account, twins[0]):
                _rename(account, stock.symbol, twins[0])


def current_symbols(account: PaperAccount, symbols: pd.Series) -> pd.Series:
    """`symbols`, with the new name of each that the account has renamed and not bought again since."""
    for old, new in account.database.execute("SELECT old, new FROM renames ORDER BY rowid").fetchall():
        if not _is_open(account, old):
            symbols = symbols.where(symbols != old, new)
    return symbols


def _same_closes(stock: StockState, panel: Panel) -> list[str]:
    rows = panel.dates.get_indexer(pd.DatetimeIndex([past.day for past in stock.closes]))
    closes = np.array([past.close for past in stock.closes])[rows >= 0]
    if len(set(closes)) < _DIFFERENT_CLOSES_TO_MATCH:
        return []
    ratios = panel.close[rows[rows >= 0]] / closes[:, None]
    matches: list[str] = panel.symbols[(np.abs(ratios - 1) < 1e-4).all(0)].tolist()
    return matches


def _rename(account: PaperAccount, old: str, new: str) -> None:
    database = account.database
    for table in _TABLES:  # a row that has both symbols, as a signal may, keeps the old one's figures
        database.execute(f"UPDATE OR REPLACE {table} SET symbol = ? WHERE symbol = ?", new, old)
    database.execute("UPDATE OR REPLACE peers SET peer = ? WHERE peer = ?", new, old)
    texts = [f'"symbol": {json.dumps(symbol)}' for symbol in (old, new)]
    for table, column in _JSON_COLUMNS:
        database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", *texts)
    database.insert("renames", date=to_text(account.started_state().session), old=old, new=new)
    log.warning("%s now trades as %s, and the account follows it.", old, new)


def _was_renamed(account: PaperAccount, old: str, new: str) -> bool:
    return bool(account.database.value("SELECT 1 FROM renames WHERE old = ? AND new = ?", old, new))


def _is_open(account: PaperAccount, symbol: str) -> bool:
    return bool(account.database.value("SELECT 1 FROM stocks WHERE symbol = ?", symbol))


def _is_known(account: PaperAccount, symbol: str) -> bool:
    query = "SELECT 1 FROM signals WHERE as_of = (SELECT max(as_of) FROM rebalances) AND symbol = ?"
    return _is_open(account, symbol) or bool(account.database.value(query, symbol))
