"""Keeping an account's shares equal to Alpaca's, and never booking cash that Alpaca does not have.

The account is one part of the Alpaca account. The shares of the other part are the user's own: the `others`. Value that
Alpaca's paper account owes and leaves out goes down as "not paid", which the returns treat as paid out.
"""

import logging
from typing import Any

import numpy as np
import pandas as pd

from .....feeds.findings import some_of
from .....support.errors import ClusterpickError
from ....engine.rules import MarketRules, whole_shares
from ...account import NOT_PAID, RECONCILED, Adjustment, PaperAccount
from ...database import rows_of
from .tickets import stocks_now
lazy from .client import AlpacaClient

_NO_SHARE = 0.001

log = logging.getLogger(__name__)


def read_others(account: PaperAccount) -> pd.Series:
    return account.database.table("others").set_index("symbol")["shares"].astype(float)


def spare_cash(account: PaperAccount, client: AlpacaClient) -> float:
    """Alpaca's cash beyond the account's."""
    state = account.state()
    ours = account.settings.cash if state is None else state.cash - stocks_now(account)["spent"].sum()
    return max(client.funds("cash") - float(ours), 0.0)


def check_positions(account: PaperAccount, client: AlpacaClient, *, accept: bool) -> None:
    """Follow Alpaca where a split or a takeover explains a difference. Any other stops the run, unless accepted."""
    there = pd.Series(client.positions(), dtype=float)
    with account.database.transaction():
        if account.database.value("SELECT 1 FROM splits"):
            _follow_splits(account, _compared(account, there))
        stocks = _compared(account, there)
        if not accept:
            _refuse_a_new_ticker(account, stocks, there)
        taken_over = _taken_over(account, client, stocks)
        wrong = stocks[~_fits(stocks["excess"], stocks["live"], 1) & ~stocks.index.isin(taken_over)]
        if wrong.empty or accept:
            if len(wrong) or taken_over:
                stocks = _accept(account, client, stocks, wrong, taken_over)
            _save_others(account, pd.concat([stocks["others"], there.drop(stocks.index, errors="ignore")]))
            return
    counts = (f"{row.Index} {row.found:,.10g}, not {row.held + row.others:,.10g}" for row in rows_of(wrong))
    raise ClusterpickError(
        f"Alpaca's positions differ from the account's, so nothing was sent: {some_of(counts, 10)}. The cause may be a "
        "trade by hand. Put them right at Alpaca, or run once with --accept-positions."
    )


def _accept(
    account: PaperAccount, client: AlpacaClient, stocks: pd.DataFrame, wrong: pd.DataFrame, taken_over: list[str]
) -> pd.DataFrame:
    """Give up the shares that are missing or taken over. Returns `stocks`, with any extra ones among the `others`."""
    if (wrong["live"] != 0).any():
        raise ClusterpickError("Positions cannot be accepted while their orders are open. Run after the close.")
    held = wrong["held"]
    still_there = wrong["found"].clip(held.clip(upper=0), held.clip(lower=0)).map(whole_shares)
    kept = pd.concat([still_there.astype(float), pd.Series(0.0, pd.Index(taken_over, dtype=str))])
    _give_up_shares(account, client, stocks.loc[kept.index], kept)
    extra = stocks["found"] - kept.reindex(stocks.index)  # NaN for the stocks that agreed
    return stocks.assign(others=extra.fillna(stocks["others"]))


def _compared(account: PaperAccount, there: pd.Series) -> pd.DataFrame:
    """The stocks that the account is in, with the `others`, the shares `found` at Alpaca, and the `excess` of those."""
    stocks = stocks_now(account)
    stocks = stocks[(stocks["held"] != 0) | (stocks["live"] != 0)]
    others = read_others(account).reindex(stocks.index, fill_value=0.0)
    found = there.reindex(stocks.index, fill_value=0.0)
    return stocks.assign(others=others, found=found, excess=found - stocks["held"] - others)


def _fits(excess: Any, live: Any, tolerance: float) -> Any:
    """Whether an excess is nothing, allowing for a `live` order that may have filled since it was read."""
    return (excess > np.minimum(live, 0) - tolerance) & (excess < np.maximum(live, 0) + tolerance)


def _follow_splits(account: PaperAccount, stocks: pd.DataFrame) -> None:
    """The account has booked each split of the prices. Take back those that Alpaca ignores, until it applies them."""
    database = account.database
    for symbol, ratio, shares, cash, ignored in database.execute("SELECT * FROM splits").fetchall():
        if symbol not in stocks.index:
            database.execute("DELETE FROM splits WHERE symbol = ?", symbol)
            continue
        stock = stocks.loc[symbol]
        more_others = stock["others"] * (ratio - 1)
        if not ignored and _fits(stock["excess"] + shares, stock["live"], _NO_SHARE):
            _book_unpaid(account, symbol, -shares, stock["price"], -cash)
            database.execute("UPDATE splits SET ignored = 1 WHERE symbol = ?", symbol)
            log.warning(
                "Alpaca has not applied the split or spin-off of %s (%.6g for 1), so the account keeps Alpaca's share "
                "count. The value that is missing counts as paid out, and not as a loss.",
                *(symbol, ratio),
            )
            continue
        late_shares = shares if ignored else 0
        has_changed = not ignored or abs(stock["excess"]) >= _NO_SHARE
        if has_changed and _fits(stock["excess"] - late_shares - more_others, stock["live"], 1):
            _book_unpaid(account, symbol, late_shares, stock["price"], 0.0)
            database.execute("UPDATE others SET shares = shares * ? WHERE symbol = ?", ratio, symbol)
            database.execute("DELETE FROM splits WHERE symbol = ?", symbol)


def _book_unpaid(account: PaperAccount, symbol: str, shares: float, price: float, cash: float) -> None:
    """Change a position and the cash, without any profit or loss."""
    worth = shares * float(price)
    account.adjust([Adjustment(symbol, RECONCILED, shares, -worth), Adjustment("", NOT_PAID, 0, worth + cash)])


def _refuse_a_new_ticker(account: PaperAccount, stocks: pd.DataFrame, there: pd.Series) -> None:
    """Shares that have left one symbol and appeared under a new one must not be given up as taken over."""
    new = there.drop(stocks.index.union(read_others(account).index), errors="ignore")
    for stock in rows_of(stocks[stocks["found"] == 0]):
        twins = new.index[new == stock.held + stock.others]
        if len(twins):
            symbol = twins[0]
            raise ClusterpickError(
                f"Alpaca no longer has the shares of {stock.Index}, but has as many of {symbol}, so nothing was sent. "
                f"If the ticker has changed, run `paper rename DIR {stock.Index} {symbol}` once the prices have "
                f"{symbol}. If not, run once with --accept-positions."
            )


def _taken_over(account: PaperAccount, client: AlpacaClient, stocks: pd.DataFrame) -> list[str]:
    """The stocks whose prices have stopped, and which Alpaca has removed or has long ceased to trade."""
    patience = MarketRules.of(account.settings).delist_after
    gone = []
    for stock in rows_of(stocks[(stocks["idle"] > 0) & (stocks["live"] == 0)]):
        if stock.found == 0 or (stock.idle >= patience and not client.asset(stock.Index).tradable):
            log.warning("%s has stopped trading at Alpaca, so the account gives it up at its last price.", stock.Index)
            gone.append(stock.Index)
    return gone


def _give_up_shares(account: PaperAccount, client: AlpacaClient, stocks: pd.DataFrame, kept: pd.Series) -> None:
    """The shares beyond `kept` become cash at their last price, as far as Alpaca has the cash."""
    changes = kept - stocks["held"]
    sales = [
        Adjustment(symbol, RECONCILED, float(change), float(-change * price))
        for symbol, change, price in zip(stocks.index, changes, stocks["price"], strict=True)
    ]
    for symbol in stocks.index:
        account.database.execute("DELETE FROM splits WHERE symbol = ?", symbol)
    if not changes.any():
        return
    missing = max(sum(sale.cash for sale in sales) - spare_cash(account, client), 0.0)
    account.adjust([*sales, Adjustment("", NOT_PAID, 0, -missing)])
    if missing >= 0.01:
        log.warning("Alpaca lacks %s of that cash. It counts as paid out, and not as a loss.", f"{missing:,.2f}")


def _save_others(account: PaperAccount, others: pd.Series) -> None:
    account.database.overwrite("others", others[others != 0].rename_axis("symbol").reset_index(name="shares"))
