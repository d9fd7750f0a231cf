"""The orders sent to Alpaca after one close. Each is recorded before it is sent, under the id that finds it."""

import hashlib
import logging
from collections.abc import Mapping

import pandas as pd

from .....feeds.findings import some_of
from .....support.errors import ClusterpickError
from ...account import PaperAccount
from .statuses import ENDED, NOT_SENT, OPEN, RECORDED, SUSPENDED, WOULD_BE_SENT, Report
lazy from .client import AlpacaClient

_POLLS, _POLL_SECONDS = 15, 2

log = logging.getLogger(__name__)


def read_tickets(account: PaperAccount) -> pd.DataFrame:
    """The last close's orders: client_id, round, opens, symbol, shares, status, filled, price and `ended`.

    `shares` is negative for a sale, as are `done`, which has filled, and `live`, which still may.
    """
    table = account.database.table("tickets", "WHERE session = (SELECT session FROM account) ORDER BY rowid")
    table = table.astype({"shares": int, "filled": float, "price": float, "opens": bool})
    done = table["filled"].where(table["shares"] > 0, -table["filled"])
    ended = table["status"].isin(ENDED)
    return table.assign(ended=ended, done=done, live=(table["shares"] - done).where(~ended, 0.0))


def stocks_now(account: PaperAccount) -> pd.DataFrame:
    """By symbol, with the fills since the close: price, idle, `held`, `left` to trade, `live` and the cash `spent`."""
    rows = [(each.symbol, each.shares, each.order, each.price, each.idle) for each in account.started_state().stocks]
    stocks = (
        pd.DataFrame(rows, columns=["symbol", "shares", "order", "price", "idle"]).set_index("symbol").astype(float)
    )
    tickets = read_tickets(account)
    tickets["spent"] = tickets["done"] * tickets["price"]
    since = tickets.groupby("symbol")[["done", "live", "spent"]].sum()
    # Closing the account drops a new pick from its state, but the purchase may have filled, or may still.
    symbols = stocks.index.union(since.index, sort=False)
    stocks, since = stocks.reindex(symbols, fill_value=0.0), since.reindex(symbols, fill_value=0.0)
    return stocks.join(since).assign(held=stocks["shares"] + since["done"], left=stocks["order"] - since["done"])


class Tickets:
    """Sends the orders of the account's last close, and follows them. In a dry run, Alpaca is only read."""

    def __init__(self, account: PaperAccount, client: AlpacaClient) -> None:
        self._account = account
        self._client = client
        self._session = account.started_state().session

    def refresh(self) -> dict[str, Report]:
        """Ask after the orders that had not ended, and return the reports of those that still have not."""
        unended = self._unended()
        reports = self._client.find(unended, pd.Timestamp(self._session, tz="UTC"))
        lost = [symbol for name, (symbol, _, status) in unended.items() if name not in reports and status != RECORDED]
        if lost:
            raise ClusterpickError(
                f"Alpaca no longer knows the orders for {some_of(lost)}, so nothing was sent. "
                "Use the keys of the Alpaca account that took them; if it was reset, open a new account here."
            )
        self._save(reports)
        return {name: report for name, report in reports.items() if report.status not in ENDED}

    def wait(self) -> bool:
        """Wait a little for the orders at Alpaca to end, and say whether all have that can."""
        for _ in range(0 if self._account.is_dry_run else _POLLS):
            if all(report.status == SUSPENDED for report in self.refresh().values()):
                return True
            self._client.pause(_POLL_SECONDS)
        return False

    def end(self) -> None:
        """Cancel what is still open, and give up what was never sent."""
        reports = self.refresh()
        if self._account.is_dry_run:
            self._save({name: report._replace(status="canceled") for name, report in reports.items()})
        elif reports:
            for report in reports.values():
                self._client.cancel(report.order_id)
            if not self.wait():
                raise ClusterpickError("Alpaca has yet to cancel the account's open orders. Run again later.")
            self._save({name: report._replace(status="expired") for name, report in self.refresh().items()})
        self._save({name: Report(NOT_SENT) for name in self._unended()})

    def place(self, orders: pd.Series, round_number: int, refused: Mapping[str, str], *, opens: bool) -> None:
        """Record `orders`, which are share changes by symbol, and then send them, sales first.

        Those that are `refused` are only recorded, with the status that it gives.
        """
        orders = orders[orders != 0].sort_values(key=lambda shares: shares > 0, kind="stable")
        rows = {
            "session": str(self._session),
            "client_id": [self._client_id(symbol, round_number, opens) for symbol in orders.index],
            "round": round_number,
            "opens": opens,
            "symbol": orders.index,
            "shares": orders.to_numpy(int),
            "status": [refused.get(symbol, RECORDED) for symbol in orders.index],
            "filled": 0,
        }
        with self._account.database.transaction():
            self._account.database.add("tickets", pd.DataFrame(rows))
        self.send()

    def send(self) -> None:
        """Send the orders that have only been recorded."""
        for name, (symbol, shares, status) in self._unended().items():
            if status != RECORDED:
                continue
            report = Report(WOULD_BE_SENT) if self._account.is_dry_run else self._client.submit(name, symbol, shares)
            self._save({name: report})
            if report.status == "rejected":
                log.warning("Alpaca rejected the order for %s: %s", symbol, report.note or "no reason given")

    def _unended(self) -> dict[str, tuple[str, int, str]]:
        query = "SELECT client_id, symbol, shares, status FROM tickets WHERE session = ? ORDER BY rowid"
        rows = self._account.database.execute(query, str(self._session))
        return {name: (symbol, shares, status) for name, symbol, shares, status in rows if status not in ENDED}

    def _client_id(self, symbol: str, round_number: int, opens: bool) -> str:
        """45 characters; Alpaca allows 48."""
        order = hashlib.sha256(f"{round_number} {opens:d} {symbol}".encode()).hexdigest()[:16]
        return f"cp-{self._account.id}-{self._session:%Y%m%d}-{order}"

    def _save(self, reports: dict[str, Report]) -> None:
        for status in {report.status for report in reports.values()} - ENDED - OPEN:
            log.warning("Alpaca gave an order the unknown status %r. It counts as open.", status)
        update = "UPDATE tickets SET status = ?, filled = ?, price = ?, note = ? WHERE session = ? AND client_id = ?"
        database = self._account.database
        with database.transaction():
            for name, report in reports.items():
                database.execute(
                    update, report.status, report.filled, report.price, report.note, str(self._session), name
                )
