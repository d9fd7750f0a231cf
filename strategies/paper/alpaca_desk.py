"""An account's day at Alpaca: book its fills, reconcile the positions, and send what is left of the basket.

The account is one part of the Alpaca account, with its own cash and shares. The rest is the user's: the `others`.
"""

import logging
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...feeds import calendar
from ...feeds.findings import some_of
from ...feeds.panel import Panel
from ...signals.ranking import Signal
from ...support.errors import ClusterpickError, InputError
from ..brokers.basket_broker import BasketBroker
from ..engine.budget import trim
from ..engine.rules import MarketRules, whole_shares
from ..engine.state import BrokerState, StockState
from .alpaca_client import AlpacaClient
from .database import Ledger
from .mirror import MirrorBroker
from .settings import AccountSettings
from .steps import Stepper
from .tickets import Tickets

_MARKET_ORDER_MARGIN = 1.04  # Alpaca sets this much buying power aside for each dollar of a market order

log = logging.getLogger(__name__)


class AlpacaDesk(Stepper, AbstractContextManager["AlpacaDesk"]):
    def __init__(self, ledger: Ledger, settings: AccountSettings, panel: Panel, folder: Path | None) -> None:
        super().__init__(ledger, settings, panel, folder)
        self._client, self._today = AlpacaClient(settings), panel.dates[-1]

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def settle(self, missed: int) -> None:
        """Before any step: check that the prices are today's, and learn how the last orders ended."""
        if (
            closed := calendar.last_closed_session(self.settings.market_record, self._client.clock()[0])
        ) != self._today:
            raise ClusterpickError(
                f"Alpaca's last close was on {closed:%Y-%m-%d}, but this run is for {self._today:%Y-%m-%d}, so nothing "
                "was sent. Run without --as-of, at least 15 minutes after the close."
            )
        if (state := self.ledger.state()) is None:
            self._open(missed)
        elif state.session < self._today.date():
            self._tickets(state).end()
        else:
            self._tickets(state).refresh()

    def trade(self, signals: list[Signal], *, accept_positions: bool) -> None:
        """Once the account is marked: reconcile, let the strategy act on the latest signal, and send the orders."""
        self._reconcile(accept=accept_positions)
        rebalanced = self._state().rebalanced
        if rebalanced is None or rebalanced < signals[-1].as_of.date():
            with self.ledger.transaction():
                self.step(self._today, signals, trade=True)
        tickets, is_open = self._tickets(self._state()), self._client.clock()[1]
        while self._send_round(tickets) and is_open and tickets.wait():
            pass

    def _broker(self, panel: Panel, state: BrokerState) -> BasketBroker:
        fills = self._tickets(state).table()
        broker = MirrorBroker(panel, self.settings, state, fills[fills["ended"]])
        self._splits = broker.splits
        return broker

    def _record(self, broker: BasketBroker, index: pd.Series) -> None:
        super()._record(broker, index)
        others = self._others()
        self._save_others(others * self._splits.reindex(others.index, fill_value=1.0))

    def _open(self, missed: int) -> None:
        if missed > 2:
            raise InputError(
                f"The account starts on {self.settings.start}, and Alpaca cannot trade the past. "
                "Open one with a later --start, or none."
            )
        if (cash := self._client.funds("cash")) <= 0:
            raise ClusterpickError("The Alpaca account has no cash to trade with. Free some, or use another one.")
        if cash < self.settings.cash:
            log.warning("The account starts with %s, which is all the cash at Alpaca.", f"{cash:,.2f}")
            self.settings = self.settings.model_copy(update={"cash": cash})

    def _reconcile(self, *, accept: bool) -> None:
        """Stop unless Alpaca has the account's shares and the user's, in every stock that the account is in."""
        state = self._state()
        stocks, there = self._stocks(state), pd.Series(self._client.positions(), dtype=float)
        ours = stocks[(stocks["held"] != 0) | (stocks["live"] != 0)]
        others, found = (each.reindex(ours.index, fill_value=0.0) for each in (self._others(), there))
        excess = found - ours["held"] - others
        # A live order may have filled since it was read, and a split may leave a fraction.
        wrong = (excess <= ours["live"].clip(upper=0) - 1) | (excess >= ours["live"].clip(lower=0) + 1)
        if wrong.any() and not accept:
            counts = (
                f"{name} {found[name]:,.10g}, not {found[name] - excess[name]:,.10g}" for name in ours.index[wrong]
            )
            raise ClusterpickError(
                f"Alpaca's positions differ from the account's, so nothing was sent: {some_of(counts, 10)}. The cause "
                "may be a split or a trade by hand. Put them right at Alpaca, or run once with --accept-positions."
            )
        if (wrong & (ours["live"] != 0)).any():
            raise ClusterpickError("Positions cannot be accepted while their orders are open. Run after the close.")
        kept = found.clip(ours["held"].clip(upper=0), ours["held"].clip(lower=0)).map(whole_shares)
        with self.ledger.transaction():
            self._save_others(pd.concat([others.where(~wrong, found - kept), there.drop(ours.index, errors="ignore")]))
            self._write_off(state, (kept - ours["held"])[wrong])

    def _write_off(self, state: BrokerState, changes: pd.Series) -> None:
        """Shares that Alpaca does not have become cash at their last price, so the account's value is unchanged."""
        cash, stocks = state.cash, []
        for stock in state.stocks:
            if change := float(changes.get(stock.symbol, 0)):
                row = str(state.session), stock.symbol, "reconciled", change, -change * stock.price
                self.ledger.execute("INSERT INTO actions VALUES (?, ?, ?, ?, ?)", row)
                # A sale of the missing shares is no longer needed.
                order = stock.order - float(np.clip(change, min(stock.order, 0), max(stock.order, 0)))
                cash, stock = cash - change * stock.price, replace(stock, shares=stock.shares + change, order=order)
            stocks.append(stock)
        if changes.any():
            self.ledger.save_state(replace(state, cash=cash, stocks=tuple(stocks)))
            self.step(self._today, [], trade=False)  # for the pending orders

    def _send_round(self, tickets: Tickets) -> bool:
        """Send the orders that reduce positions, then those that open them; and say whether any was new.

        After the same close, another round begins only once the last has ended and filled something.
        """
        tickets.send()  # those that a killed run had recorded
        state, before = self._state(), tickets.table()
        number = int(before["round"].max()) if len(before) else 0
        if before.empty or (before["ended"].all() and before.loc[before["round"] == number, "filled"].any()):
            number += 1
            stocks = self._stocks(state)
            reductions = stocks["left"].clip((-stocks["held"]).clip(upper=0), (-stocks["held"]).clip(lower=0))
            tickets.place(reductions, number, opens=False)
        if not (before["opens"] & (before["round"] == number)).any():
            tickets.place(self._openings(state), number, opens=True)
        return len(tickets.table()) > len(before)

    def _openings(self, state: BrokerState) -> pd.Series:
        """The purchases and short sales that the account's cash and Alpaca's buying power both allow now."""
        stocks = self._stocks(state)
        # No order may cross zero, so the new side waits until the old one has been closed.
        wanted = stocks[(stocks["left"] != 0) & (stocks["left"] * stocks["held"] >= 0) & (stocks["live"] == 0)]
        if (opposed := wanted["left"] * self._others().reindex(wanted.index, fill_value=0.0) < 0).any():
            log.warning("Not traded, since you hold the other side yourself: %s.", some_of(wanted.index[opposed]))
        wanted = wanted[~opposed]
        if wanted.empty:
            return wanted["left"]
        # A sale at Alpaca counts towards the cash, unless its stock has stopped trading. Short proceeds do not.
        coming = stocks["live"].where(stocks["idle"] == 0, 0.0)
        short = (stocks["held"] + coming).clip(upper=0)
        cash = state.cash - stocks["spent"].sum() + (short - coming) @ stocks["price"]
        size, price, buying = wanted["left"].abs().to_numpy(copy=True), wanted["price"].to_numpy(), wanted["left"] > 0
        lots, bought = MarketRules.of(self.settings).lots(wanted.index), buying.to_numpy()
        size[bought] = trim(size[bought], lots[bought], cash, lambda shares: shares * price[bought])
        power = self._client.funds("buying_power") / _MARKET_ORDER_MARGIN
        size = trim(size, lots, power, lambda shares: shares * price)
        return pd.Series(np.where(bought, size, -size), wanted.index)

    def _stocks(self, state: BrokerState) -> pd.DataFrame:
        """By symbol, with the fills since the close: `held`, `left` to trade, `live` at Alpaca, and cash `spent`."""
        stocks = pd.DataFrame(map(asdict, state.stocks), columns=list(StockState.__annotations__)[:7]).set_index(
            "symbol"
        )
        stocks, tickets = stocks.astype(float), self._tickets(state).table()
        tickets["spent"] = tickets["done"] * tickets["price"]
        since = tickets.groupby("symbol")[["done", "live", "spent"]].sum().reindex(stocks.index, fill_value=0.0)
        return stocks.join(since).assign(held=stocks["shares"] + since["done"], left=stocks["order"] - since["done"])

    def _state(self) -> BrokerState:
        return self.ledger.state() or BrokerState(self._today.date(), self.settings.cash)

    def _tickets(self, state: BrokerState) -> Tickets:
        return Tickets(self.ledger, self._client, state.session, dry=self.folder is None)

    def _others(self) -> pd.Series:
        return self.ledger.table("others").set_index("symbol")["shares"].astype(float)

    def _save_others(self, others: pd.Series) -> None:
        self.ledger.overwrite("others", others[others != 0].rename_axis("symbol").reset_index(name="shares"))
