"""Alpaca's paper API through alpaca-py, with timeouts and retries, and with no key in any error."""

import os
import re
import time
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
import requests

from .....support.errors import ClusterpickError, InputError
from ...settings import ALPACA_PAPER, AccountSettings
from .statuses import Report

try:
    from alpaca.common.exceptions import APIError
    from alpaca.trading.client import TradingClient
    from alpaca.trading.enums import OrderSide, QueryOrderStatus, TimeInForce
    from alpaca.trading.requests import GetOrdersRequest, MarketOrderRequest
except ImportError:
    raise InputError('--broker alpaca needs alpaca-py: install clusterpick with its "alpaca" extra.') from None


KEY_VARIABLES = ("APCA_API_KEY_ID", "APCA_API_SECRET_KEY")
TIMEOUT_SECONDS = 20.0
PAGE = 500
_FAILURE_PAUSES = (1, 3, 9)
_RATE_LIMIT_PAUSES = (2, 4, 8, 16, 32, 32)  # the limit is counted by the minute


class Asset(NamedTuple):
    """What Alpaca allows in a stock."""

    tradable: bool
    shortable: bool


class RefusedError(ClusterpickError):
    """Alpaca understood the request and turned it down."""

    def __init__(self, status: int, reply: str) -> None:
        super().__init__(f"Alpaca refused a request ({status}: {reply}). Check the keys and the account.")
        self.status, self.reply = status, reply


class _Transport(requests.adapters.HTTPAdapter):
    """alpaca-py would wait for ever, and would read a redirect, which it never follows, as an empty success."""

    def send(self, request: Any, **options: Any) -> requests.Response:  # type: ignore[override]
        options["timeout"] = TIMEOUT_SECONDS
        response = super().send(request, **options)
        if 300 <= response.status_code < 400:
            response.close()
            raise ClusterpickError("Alpaca's address answered with a redirect, which is never followed.")
        return response


class AlpacaClient:
    def __init__(self, settings: AccountSettings) -> None:
        self._keys = [os.environ.get(name, "").strip() for name in KEY_VARIABLES]
        if not all(re.fullmatch(r"[!-~]+", key) for key in self._keys):
            raise InputError(f"Set {' and '.join(KEY_VARIABLES)} in the environment to your paper account's keys.")
        key, secret = self._keys
        self._assets: dict[str, Asset] = {}
        self._client: Any = TradingClient(key, secret, paper=True, raw_data=True, url_override=settings.alpaca_url)
        self._client._retry = 0  # its own retries end before a rate limit does
        self._client._session.trust_env = settings.alpaca_url == ALPACA_PAPER  # no proxy sees keys in clear text
        for scheme in ("http://", "https://"):
            self._client._session.mount(scheme, _Transport())

    def close(self) -> None:
        self._client._session.close()

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def clock(self) -> tuple[pd.Timestamp, bool]:
        """Alpaca's time, and whether the market is open."""
        return self._ask(self._client.get_clock, lambda clock: (pd.Timestamp(clock["timestamp"]), clock["is_open"]))

    def funds(self, name: str) -> float:
        """The account's ``cash`` or ``buying_power``."""
        return self._ask(self._client.get_account, lambda account: float(account[name]))

    @cached_property
    def may_short(self) -> bool:
        return self._ask(self._client.get_account, lambda account: bool(account.get("shorting_enabled", True)))

    def asset(self, symbol: str) -> Asset:
        if symbol not in self._assets:
            try:
                self._assets[symbol] = self._ask(lambda: self._client.get_asset(quote(symbol, safe="")), _asset)
            except RefusedError as refusal:
                if refusal.status not in (404, 422):
                    raise
                # A refusal that is not about the asset proves nothing, and the order's own reply will tell.
                may_exist = "asset" not in refusal.reply.lower()
                self._assets[symbol] = Asset(may_exist, may_exist)
        return self._assets[symbol]

    def positions(self) -> dict[str, float]:
        def read(rows: Any) -> dict[str, float]:
            return {row["symbol"]: abs(float(row["qty"])) * (-1 if row["side"] == "short" else 1) for row in rows}

        return self._ask(self._client.get_all_positions, read)

    def find(self, client_ids: Collection[str], since: pd.Timestamp) -> dict[str, Report]:
        """The orders with these ids, none sent before `since`. Those that Alpaca never received are left out."""
        found: dict[str, Report] = {}
        until = None
        while len(found) < len(client_ids):
            page = self._page(since, until)
            found |= {name: report for name, _, report in page if name in client_ids}
            if len(page) < PAGE or page[-1][1] == until:
                break
            until = page[-1][1]
        # Orders of one instant can fall between two pages, so only this proves that one does not exist.
        return found | {name: report for name in client_ids if name not in found and (report := self._lookup(name))}

    def submit(self, client_id: str, symbol: str, shares: int) -> Report:
        """Send a market order for the day. However often that is done, one `client_id` makes one order."""
        side = OrderSide.BUY if shares > 0 else OrderSide.SELL
        order = MarketOrderRequest(
            symbol=symbol, qty=abs(shares), side=side, time_in_force=TimeInForce.DAY, client_order_id=client_id
        )
        try:
            return self._ask(lambda: self._client.submit_order(order), _report)
        except RefusedError as refusal:
            if refusal.status == 401:
                raise
            # A repeat of an order that got through is refused too, and not always for its id.
            return self._lookup(client_id) or Report("rejected", note=refusal.reply)

    def cancel(self, order_id: str) -> None:
        try:
            self._ask(lambda: self._client.cancel_order_by_id(order_id), bool)
        except RefusedError as refusal:
            if refusal.status != 422:  # it has ended meanwhile
                raise

    def _page(self, after: pd.Timestamp, until: pd.Timestamp | None) -> list[tuple[str, pd.Timestamp, Report]]:
        request = GetOrdersRequest(status=QueryOrderStatus.ALL, limit=PAGE, after=after, until=until)
        return self._ask(
            lambda: self._client.get_orders(request),
            lambda rows: [(row["client_order_id"], pd.Timestamp(row["submitted_at"]), _report(row)) for row in rows],
        )

    def _lookup(self, client_id: str) -> Report | None:
        try:
            return self._ask(lambda: self._client.get_order_by_client_id(client_id), _report)
        except RefusedError as refusal:
            if refusal.status != 404:
                raise
        return None

    def _ask[Reply](self, request: Callable[[], Any], read: Callable[[Any], Reply]) -> Reply:
        """Errors are raised outside the handlers, so that they keep no link to a request and its keys."""
        failures, limits = iter(_FAILURE_PAUSES), iter(_RATE_LIMIT_PAUSES)
        while True:
            try:
                return read(request())
            except APIError as error:
                status, cause = error.status_code, self._without_keys(str(error))
            except (requests.RequestException, ValueError, LookupError, TypeError, AttributeError) as error:
                status, cause = 0, type(error).__name__
            if 400 <= status < 500 and status not in (408, 429):
                raise RefusedError(status, cause)
            if (seconds := next(limits if status == 429 else failures, None)) is None:
                raise ClusterpickError(
                    f"Alpaca gave no usable answer ({status or cause}). Run again: no order will be sent twice."
                )
            self.pause(seconds)

    def _without_keys(self, reply: str) -> str:
        for key in sorted(self._keys, key=len, reverse=True):
            reply = reply.replace(key, "[key]")
        return " ".join(reply.split())[:200]


def _asset(asset: Any) -> Asset:
    tradable = bool(asset["tradable"]) and asset.get("status", "active") == "active"
    return Asset(tradable, bool(asset.get("shortable")) and bool(asset.get("easy_to_borrow")))


def _report(order: Any) -> Report:
    filled = float(order["filled_qty"] or 0)
    return Report(str(order["status"]), filled, float(order["filled_avg_price"]) if filled else None, "", order["id"])
