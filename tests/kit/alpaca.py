"""Alpaca's trading API on loopback, for the real alpaca-py client to talk to.

    with FakeAlpaca(panel, cash=100_000) as alpaca:
        alpaca.close("2021-03-01")  # the clock, an hour after that day's close
        ...                         # orders sent to `alpaca.url` now are queued
        alpaca.session("2021-03-02")  # they fill at that day's open, and what is left expires

It refuses what Alpaca refuses: a used client id, an order across zero or beyond the buying power, and wrong keys.
"""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd

KEY, SECRET = "PKINVENTEDKEY0001", "invented-secret-0123456789abcdef"
_LIVE = ("accepted", "partially_filled")


class FakeAlpaca:
    """`faults` is used up by the next orders sent: None, a status, or "504 after", "drop after" or "hang after".

    Those three come after the order was accepted. `outage` answers every request with (status, body, *headers).
    `fill_share` maps a symbol to the share of its orders that fills; `rejected` holds the symbols that are refused.
    `assets` maps a symbol to the fields in which its asset differs from an ordinary one.
    `leverage` 1 is a cash account and 2 a margin account.
    """

    def __init__(self, panel, cash=100_000.0, leverage=2):
        self.panel, self.cash, self.leverage = panel, cash, leverage
        self.positions, self.orders, self.requests = {}, [], []
        self.faults, self.fill_share, self.rejected, self.outage = [], {}, set(), None
        self.assets, self.shorting_enabled = {}, True
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.alpaca = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.close(panel.dates[0])

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def open(self, day):
        self._set_clock(day, hour=10)
        for order in self.live():
            self._fill(order)

    def close(self, day, *, expire=True):
        self._set_clock(day, hour=17)
        for order in self.live() if expire else ():
            order["status"] = "expired"

    def session(self, day):
        self.open(day)
        self.close(day)

    def live(self):
        return [order for order in self.orders if order["status"] in _LIVE]

    def add_order(self, symbol, shares, client_id=None, status="accepted"):
        self.now += pd.Timedelta(milliseconds=1)
        order = {
            "id": str(uuid.uuid4()),
            "client_order_id": client_id or str(uuid.uuid4()),
            "submitted_at": self.now.isoformat(),
            "symbol": symbol,
            "side": "buy" if shares > 0 else "sell",
            "qty": str(abs(shares)),
            "filled_qty": "0",
            "filled_avg_price": None,
            "status": status,
        }
        self.orders.append(order)
        return order

    def buying_power(self):
        """Orders that open a position hold some back, and those that close one free none until they fill."""
        worth = [shares * self._price(symbol) for symbol, shares in self.positions.items()]
        opening = [order for order in self.live() if signed(order) * self.positions.get(order["symbol"], 0) >= 0]
        held_back = sum(1.025 * abs(signed(order)) * self._price(order["symbol"]) for order in opening)
        return max(self.leverage * (self.cash + sum(worth)) - sum(map(abs, worth)) - held_back, 0)

    def answer(self, method, url, headers, body):
        path, query = urlsplit(url).path.removeprefix("/v2"), dict(parse_qsl(urlsplit(url).query))
        self.requests.append((method, path))
        if self.outage:
            return self.outage
        if (headers["APCA-API-KEY-ID"], headers["APCA-API-SECRET-KEY"]) != (KEY, SECRET):
            return 401, {"message": f"unauthorized: {headers['APCA-API-KEY-ID']} {headers['APCA-API-SECRET-KEY']}"}
        fault = self.faults.pop(0) if method == "POST" and self.faults else None
        if isinstance(fault, int):
            return fault, {"message": "try again later"}
        with self._lock:
            reply = self._submit(json.loads(body)) if method == "POST" else self._serve(method, path, query)
        if fault == "hang after":
            self._stopping.wait(30)
        return reply if fault is None else (504, "<html>Gateway Timeout</html>") if fault == "504 after" else None

    def _serve(self, method, path, query):
        if path == "/clock":
            return 200, {"timestamp": self.now.isoformat(), "is_open": self.is_open}
        if path == "/account":
            funds = {"cash": str(self.cash), "buying_power": str(self.buying_power())}
            return 200, funds | {"shorting_enabled": self.shorting_enabled}
        if path.startswith("/assets/"):
            symbol = path.removeprefix("/assets/")
            if symbol not in self.panel.symbols:
                return 404, {"code": 40410000, "message": f"asset not found for {symbol}"}
            ordinary = {"status": "active", "tradable": True, "shortable": True, "easy_to_borrow": True}
            return 200, ordinary | self.assets.get(symbol, {})
        if path == "/positions":
            held = [(symbol, shares) for symbol, shares in self.positions.items() if shares]
            return 200, [{"symbol": name, "qty": str(n), "side": "long" if n > 0 else "short"} for name, n in held]
        if path == "/orders":
            after, until = pd.Timestamp(query["after"]), pd.Timestamp(query.get("until", "2200-01-01T00:00Z"))
            listed = [order for order in self.orders[::-1] if after < pd.Timestamp(order["submitted_at"]) < until]
            return 200, listed[: min(int(query.get("limit", 50)), 500)]
        wanted = query.get("client_order_id", path.rpartition("/")[2])
        order = next((order for order in self.orders if wanted in (order["id"], order["client_order_id"])), None)
        if order is None:
            return 404, {"code": 40410000, "message": "order not found"}
        if method == "GET":
            return 200, order
        if order["status"] not in _LIVE:
            return 422, {"code": 42210000, "message": "order is not cancelable"}
        order["status"] = "canceled"
        return 204, ""

    def _submit(self, request):
        symbol, name, shares = request["symbol"], request["client_order_id"], signed(request)
        held = self.positions.get(symbol, 0)
        if any(order["client_order_id"] == name for order in self.orders):
            return 422, {"code": 40010001, "message": "client_order_id must be unique"}
        if (
            len(name) > 48
            or float(request["qty"]) < 1
            or (request["type"], request["time_in_force"]) != ("market", "day")
        ):
            return 422, {"code": 40010001, "message": "invalid order"}
        if symbol in self.rejected or symbol not in self.panel.symbols:
            return 422, {"code": 42210000, "message": f'asset "{symbol}" not found'}
        if held * (held + shares) < 0:
            return 403, {"code": 40310000, "message": "insufficient qty available for order"}
        if held * shares >= 0 and 1.025 * abs(shares) * self._price(symbol) > self.buying_power():
            return 403, {"code": 40310000, "message": "insufficient buying power"}
        order = self.add_order(symbol, shares, name)
        accepted = dict(order)
        if self.is_open:
            self._fill(order)
        return 200, accepted

    def _fill(self, order):
        symbol = order["symbol"]
        shares, price = int(signed(order) * self.fill_share.get(symbol, 1)), self._price(symbol)
        if shares and order["status"] == "accepted":
            self.positions[symbol] = self.positions.get(symbol, 0) + shares
            self.cash -= shares * price
            status = "filled" if shares == signed(order) else "partially_filled"
            order.update(status=status, filled_qty=str(abs(shares)), filled_avg_price=str(price))

    def _set_clock(self, day, hour):
        self._row, self.is_open = self.panel.dates.get_loc(day), hour < 16
        self.now = (pd.Timestamp(day) + pd.Timedelta(hours=hour)).tz_localize("America/New_York")

    def _price(self, symbol):
        """The open while the market is open, else the last close; 100 for a stock that is not in the panel."""
        if symbol not in self.panel.symbols:
            return 100.0
        prices = (self.panel.open if self.is_open else self.panel.close)[
            : self._row + 1, self.panel.symbols.get_loc(symbol)
        ]
        return float(prices[prices > 0][-1])


def signed(order):
    return int(float(order["qty"])) * (1 if order["side"] == "buy" else -1)


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if reply := self.server.alpaca.answer(self.command, self.path, self.headers, body):
            status, content, *headers = reply
            self.send_response(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((content if isinstance(content, str) else json.dumps(content)).encode())

    do_GET = do_POST = do_DELETE = respond  # noqa: N815

    def log_message(self, *_):
        pass
