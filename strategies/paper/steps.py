"""One step of an account: run `PoolStrategy` up to a close, and record all that happened in one transaction."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ...feeds.panel import Panel
from ...signals.ranking import Signal
from ...support.tables import write_csv
from ..backtest import run_book
from ..brokers.basket_broker import BasketBroker
from ..engine.state import BrokerState
from ..period_returns import equal_weight_returns, holding_returns
from .database import Ledger
from .settings import AccountSettings

ORDER_LISTS = "order-lists"


@dataclass
class Stepper:
    """Steps with the built-in broker. `folder` is None in a dry run, which writes no order list."""

    ledger: Ledger
    settings: AccountSettings
    panel: Panel
    folder: Path | None
    order_list: Path | None = field(default=None, init=False)

    def step(self, stop: pd.Timestamp, signals: list[Signal], *, trade: bool) -> None:
        """Bring the account to the close of `stop`. Call it in a transaction.

        `signals` begin no later than the holding period of the last marked session. To `trade` is to let the
        strategy act on the latest of them.
        """
        settings = self.settings
        state = self.ledger.state() or BrokerState(stop.date(), settings.cash)
        panel = self.panel.until(stop)
        broker = self._broker(panel, state)
        strategy = run_book(
            broker,
            panel.dates[-1:],
            signals=signals[-1:] if trade else [],
            book=settings.books[0],
            threshold=settings.thresholds[0],
            direction=settings.direction,
        )
        if stop.date() > state.session:
            self._record(
                broker, equal_weight_returns(holding_returns(panel, signals, settings.frictionless, fill=settings.fill))
            )
        self.ledger.save_state(broker.state())
        self.ledger.overwrite("pending", broker.pending())
        # Written before the commit: after a kill the step is taken again, and so is this.
        if strategy.traded_signals and self.folder is not None:
            self.order_list = self.folder / ORDER_LISTS / f"{stop:%Y-%m-%d}.csv"
            write_csv(_order_list(broker), self.order_list)

    def _broker(self, panel: Panel, state: BrokerState) -> BasketBroker:
        return BasketBroker(panel, self.settings, state=state)

    def _record(self, broker: BasketBroker, index: pd.Series) -> None:
        records = broker.records()
        daily = records.daily.assign(equal_weight=index.to_numpy()[-len(records.daily) :])
        tables = {"orders": records.orders, "holdings": records.holdings, "actions": records.actions, "daily": daily}
        for name, table in tables.items():
            self.ledger.add(name, table.drop(columns="book"))


def _order_list(broker: BasketBroker) -> pd.DataFrame:
    """symbol, side, shares, price, amount, held, target: the basket in whole lots, sales first, at the last prices."""
    orders, portfolio = broker.pending().drop(columns="waiting"), broker.portfolio()
    held = portfolio.shares[portfolio.symbols.get_indexer(pd.Index(orders["symbol"]))].astype(
        orders["shares"].to_numpy().dtype
    )
    change = orders["shares"].where(orders["side"] == "buy", -orders["shares"])
    amount = (orders["shares"] * orders["price"]).round(2)
    return orders.assign(price=orders["price"].round(4), amount=amount, held=held, target=held + change)
