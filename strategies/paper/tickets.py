"""The orders sent to Alpaca after one close. Each is recorded before it is sent, under the id that finds it."""

import hashlib
import logging
from datetime import date

import pandas as pd

from ...feeds.findings import some_of
from ...support.errors import ClusterpickError
from . import alpaca_client
from .alpaca_client import AlpacaClient, Report
from .database import Ledger

RECORDED, NOT_SENT = "recorded", "not sent"
ENDED = ("filled", "canceled", "expired", "done_for_day", "rejected", "replaced", NOT_SENT)
_POLLS, _POLL_SECONDS = 15, 2

log = logging.getLogger(__name__)


class Tickets:
    """In a `dry` run, Alpaca is only read."""

    def __init__(self, ledger: Ledger, client: AlpacaClient, session: date, *, dry: bool) -> None:
        self._ledger, self._client, self._session, self._dry = ledger, client, session, dry

    def table(self) -> pd.DataFrame:
        """client_id, round, opens, symbol, shares, status, filled, price; ended; with signs, `done` and `live`."""
        table = self._ledger.table("tickets", "WHERE session = ? ORDER BY rowid", str(self._session))
        table = table.astype({"shares": int, "filled": float, "price": float, "opens": bool})
        done = table["filled"].where(table["shares"] > 0, -table["filled"])
        ended = table["status"].isin(ENDED)
        return table.assign(ended=ended, done=done, live=(table["shares"] - done).where(~ended, 0.0))

    def refresh(self) -> dict[str, Report]:
        """Ask after the orders that had not ended, and return the reports of those that still have not."""
        unended = self._unended()
        reports = self._client.find(unended, pd.Timestamp(self._session, tz="UTC"))
        if lost := [
            symbol for name, (symbol, _, status) in unended.items() if name not in reports and status != RECORDED
        ]:
            raise ClusterpickError(
                f"Alpaca no longer knows the orders for {some_of(lost)}, so nothing was sent. "
                "Use the keys of the Alpaca account that took them; if it was reset, open a new account here."
            )
        self._save(reports)
        return {name: report for name, report in reports.items() if report.status not in ENDED}

    def wait(self) -> bool:
        """Wait a little for the orders at Alpaca to end, and say whether they all did."""
        for _ in range(0 if self._dry else _POLLS):
            if not self.refresh():
                return True
            alpaca_client.pause(_POLL_SECONDS)
        return False

    def end(self) -> None:
        """Their session is over: cancel what is still open, and give up what was never sent."""
        reports = self.refresh()
        if self._dry:
            self._save({name: report._replace(status="canceled") for name, report in reports.items()})
        elif reports:
            for report in reports.values():
                self._client.cancel(report.order_id)
            if not self.wait():
                raise ClusterpickError("Alpaca has yet to cancel the last session's open orders. Run again later.")
        self._save({name: Report(NOT_SENT) for name in self._unended()})

    def place(self, orders: pd.Series, round_number: int, *, opens: bool) -> None:
        """Record `orders`, which are share changes by symbol, and then send them, sales first."""
        orders = orders[orders != 0].sort_values(key=lambda shares: shares > 0, kind="stable")
        rows = {
            "session": str(self._session),
            "client_id": [self._client_id(symbol, round_number, opens) for symbol in orders.index],
            "round": round_number,
            "opens": opens,
            "symbol": orders.index,
            "shares": orders.to_numpy(int),
            "status": RECORDED,
            "filled": 0,
        }
        with self._ledger.transaction():
            self._ledger.add("tickets", pd.DataFrame(rows))
        self.send()

    def send(self) -> None:
        for name, (symbol, shares, status) in self._unended().items():
            if status != RECORDED:
                continue
            report = Report("would be sent") if self._dry else self._client.submit(name, symbol, shares)
            self._save({name: report})
            if report.status == "rejected":
                log.warning("Alpaca rejected the order for %s: %s", symbol, report.note or "no reason given")

    def _unended(self) -> dict[str, tuple[str, int, str]]:
        query = "SELECT client_id, symbol, shares, status FROM tickets WHERE session = ? ORDER BY rowid"
        return {row[0]: row[1:] for row in self._ledger.execute(query, [str(self._session)]) if row[3] not in ENDED}

    def _client_id(self, symbol: str, round_number: int, opens: bool) -> str:
        """45 characters; Alpaca allows 48."""
        order = hashlib.sha256(f"{round_number} {opens:d} {symbol}".encode()).hexdigest()[:16]
        return f"cp-{self._ledger.id}-{self._session:%Y%m%d}-{order}"

    def _save(self, reports: dict[str, Report]) -> None:
        update = "UPDATE tickets SET status = ?, filled = ?, price = ?, note = ? WHERE session = ? AND client_id = ?"
        with self._ledger.transaction():
            for name, report in reports.items():
                self._ledger.execute(update, (*report[:4], str(self._session), name))
