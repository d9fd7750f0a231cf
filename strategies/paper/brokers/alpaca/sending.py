"""Sending what is left of the basket to Alpaca, in rounds: first what reduces positions, then what opens them."""

import logging

import numpy as np
import pandas as pd

from .....feeds.findings import some_of
from ....engine.budget import free_cash, trim, within_cash
from ....engine.rules import MarketRules
from ...account import PaperAccount
from .positions import read_others
from .statuses import NOT_SHORTABLE, NOT_TRADABLE
from .tickets import Tickets, read_tickets, stocks_now
lazy from .client import AlpacaClient

_MARKET_ORDER_MARGIN = 1.04  # Alpaca sets this much buying power aside for each dollar of a market order
_FIRST_CLOSING_ROUND = 1000  # so that a later run can tell whether the closing orders have been placed

log = logging.getLogger(__name__)


def send_orders(account: PaperAccount, client: AlpacaClient) -> None:
    """While the market is open, each round waits for its fills, which may make room for another."""
    tickets, is_open = Tickets(account, client), client.clock()[1]
    while _send_round(account, client, tickets) and is_open and tickets.wait():
        pass


def _send_round(account: PaperAccount, client: AlpacaClient, tickets: Tickets) -> bool:
    """Say whether any order was new. Another round begins only once the last has ended and filled something."""
    before = read_tickets(account)
    number = int(before["round"].max()) if len(before) else 0
    if account.is_closing() and number < _FIRST_CLOSING_ROUND:
        tickets.end()
        number, is_new_round = _FIRST_CLOSING_ROUND, True
    else:
        tickets.send()  # those that a killed run had recorded
        before = read_tickets(account)
        has_filled = before.loc[before["round"] == number, "filled"].any()
        is_new_round = bool(before.empty or (before["ended"].all() and has_filled))
        number += is_new_round
    if is_new_round:
        stocks = stocks_now(account)
        reductions = stocks["left"].clip((-stocks["held"]).clip(upper=0), (-stocks["held"]).clip(lower=0))
        tickets.place(reductions, number, _refusals(client, reductions, opens=False), opens=False)
    if not (before["opens"] & (before["round"] == number)).any():
        wanted = _wanted_openings(account)
        refused = _refusals(client, wanted, opens=True)
        allowed = _affordable(account, client, wanted.drop(list(refused)))
        tickets.place(pd.concat([allowed, wanted[list(refused)]]), number, refused, opens=True)
    return len(read_tickets(account)) > len(before)


def _refusals(client: AlpacaClient, orders: pd.Series, *, opens: bool) -> dict[str, str]:
    """The status of each order that Alpaca would turn down for its stock alone."""
    refused = {}
    for symbol, shares in orders[orders != 0].items():
        asset = client.asset(str(symbol))
        if not asset.tradable:
            refused[str(symbol)] = NOT_TRADABLE
        elif opens and shares < 0 and not (asset.shortable and client.may_short):
            refused[str(symbol)] = NOT_SHORTABLE
    for status in set(refused.values()):
        symbols = [symbol for symbol in refused if refused[symbol] == status]
        log.warning("Not ordered, as Alpaca has them as %s: %s.", status, some_of(symbols))
    return refused


def _wanted_openings(account: PaperAccount) -> pd.Series:
    stocks = stocks_now(account)
    # No order may cross zero, so the new side waits until the old one has been closed.
    wanted = stocks.loc[(stocks["left"] != 0) & (stocks["left"] * stocks["held"] >= 0) & (stocks["live"] == 0), "left"]
    opposed = wanted * read_others(account).reindex(wanted.index, fill_value=0.0) < 0
    if opposed.any():
        log.warning("Not traded, since you hold the other side yourself: %s.", some_of(wanted.index[opposed]))
    return wanted[~opposed]


def _affordable(account: PaperAccount, client: AlpacaClient, wanted: pd.Series) -> pd.Series:
    """The part of the purchases and short sales that the account's cash and Alpaca's buying power both allow now."""
    if wanted.empty:
        return wanted
    stocks = stocks_now(account)
    # A sale at Alpaca counts towards the cash, unless its stock has stopped trading.
    coming = stocks["live"].where(stocks["idle"] == 0, 0.0).to_numpy()
    cash = account.started_state().cash - stocks["spent"].sum()
    cash = free_cash(cash, stocks["held"].to_numpy(), stocks["price"].to_numpy(), coming)

    orders, prices = wanted.to_numpy(), stocks.loc[wanted.index, "price"].to_numpy()
    lots = MarketRules.of(account.settings).lots(wanted.index)
    purchases = within_cash(np.maximum(orders, 0), np.zeros(len(orders)), prices, lots, cash)
    size = purchases + np.maximum(-orders, 0)
    size = trim(size, lots, client.funds("buying_power") / _MARKET_ORDER_MARGIN, lambda shares: shares * prices)
    return pd.Series(np.sign(orders) * size, wanted.index)
