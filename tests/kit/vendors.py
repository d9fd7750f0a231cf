"""Yahoo, Sina and the member lists, faked at the transport so that yfinance's and akshare's own code runs.

    vendors = FakeVendors(bars, members).install(monkeypatch)
    vendors.close("2020-06-30")  # the clock, an hour after that day's close
    vendors.faults["AAPL"] = "429"

`bars` is a long table of date, symbol, open, high, low, close and volume as traded. Events come from its `split` and
`dividend` columns, or else from the steps of ``adj_close / close``. `members` has symbol, start and end.
"""

import io
import json
import re
import tempfile
from urllib.parse import unquote, urlsplit

import curl_cffi
import numpy as np
import pandas as pd
import requests

from clusterpick.feeds import calendar
from clusterpick.feeds.download import vendor

_BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_FOUND = {
    "chart": {"result": None, "error": {"code": "Not Found", "description": "No data found, symbol may be delisted"}}
}
YAHOO_META = {
    "currency": "USD",
    "instrumentType": "EQUITY",
    "exchangeTimezoneName": "America/New_York",
    "validRanges": ["1d", "5d", "1mo", "max"],
}
_FAULTS = {
    "429": (429, "Too Many Requests"),
    "503": (503, "<html>Service Unavailable</html>"),
    "html": (200, "<html><body>Please verify that you are human</body></html>"),
    "404": (404, json.dumps(_NOT_FOUND)),
}


class FakeVendors:
    """`faults` maps a subject or "*" to a fault, or to a list of faults used up in turn.

    A subject is a symbol, "dated", "today", "events", "st", "sectors", "index", "quotes" or "probe" (a vendor's sure
    symbol, which gets the first stock's bars). `published` is the last day in the histories, and `names` holds the
    companies' names at Yahoo. `events` has rows of date, kind, old symbol and new symbol.

    A fault is "429", "503", "html", "404", "drop", "cut" (half a reply), a (status, body) pair, None, or a function
    that returns one of them. `asked` names the subject of each request; `pauses` holds the seconds not slept.
    """

    def __init__(self, bars, members=None, st=()):
        self.bars = {symbol: _with_events(table) for symbol, table in bars.groupby("symbol", observed=True)}
        everyone = pd.DataFrame({"symbol": list(self.bars), "start": bars["date"].min(), "end": pd.NaT})
        self.members = everyone if members is None else members.astype({"start": "M8[ns]", "end": "M8[ns]"})
        self.st = list(st) or ["600001.SH"]
        self.faults, self.asked, self.pauses = {}, [], []
        self.names, self.published, self.events = {}, None, [("1999-01-04", "delisting", "GONE", "")]
        self.close(bars["date"].max())

    def close(self, day):
        hour = 8 if any(map(_is_a_share, self.bars)) else 22
        self.now = pd.Timestamp(day).tz_localize("UTC") + pd.Timedelta(hours=hour)

    @property
    def stocks_asked(self):
        return [subject for subject in self.asked if subject.isupper()]

    def install(self, monkeypatch):
        def no_libcurl(*_, **__):
            raise AssertionError("a test tried to reach the network through libcurl")

        monkeypatch.setattr(curl_cffi.Curl, "perform", no_libcurl)
        monkeypatch.setattr(curl_cffi.requests.Session, "request", lambda _, method, url, **kw: self._yahoo(url, **kw))
        monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", self._sender(requests.adapters.HTTPAdapter.send))
        monkeypatch.setattr(calendar, "current_time", lambda: self.now)
        monkeypatch.setattr(vendor, "pause", self.pauses.append)
        import yfinance

        yfinance.set_tz_cache_location(tempfile.mkdtemp(dir=_cookie_folder.name))
        return self

    def _sender(self, real_send):
        def send(adapter, request, **options):
            if urlsplit(request.url).hostname in ("127.0.0.1", "localhost"):  # a test's own server
                return real_send(adapter, request, **options)
            return self._web(request.url, request.headers)

        return send

    def _respond(self, subject, url, answer, *, is_lookup=False):
        if not is_lookup:
            self.asked.append(subject)
        fault = self.faults.get(subject, self.faults.get("*"))
        if isinstance(fault, list):
            fault = fault.pop(0) if fault and not is_lookup else None
        if callable(fault):
            fault = fault()
        if fault == "drop":
            client = curl_cffi.requests.exceptions if "yahoo" in url else requests
            raise client.ConnectionError("Remote end closed connection without response")
        status, body = answer() if fault in (None, "cut") else _FAULTS.get(fault, fault)
        return _response(url, status, body[: len(body) // 2] if fault == "cut" else body)

    def _known(self, symbol):
        """The bars that have begun, which during a session include an unfinished one."""
        opens = pd.Timedelta(hours=1.5 if _is_a_share(symbol) else 14.5)
        return self.bars[symbol].loc[: self.now.tz_localize(None) - opens]

    def _subject(self, symbol):
        """What a request is logged as, and whose bars it gets."""
        stand_ins = {"SPY": "probe", "600519.SH": "probe", "^GSPC": "index", "^NDX": "index"}
        stand_ins |= {"000300.SH": "index", "000905.SH": "index"}
        if symbol in self.bars or symbol not in stand_ins:
            return symbol, symbol
        return stand_ins[symbol], next(iter(self.bars))

    def _yahoo(self, url, params=None, **_):
        if "/v8/finance/chart/" not in url:
            return _response(url, 200, "crumb" if "getcrumb" in url else "{}")
        spelt = unquote(url.rpartition("/")[2])
        symbol = next((known for known in self.bars if re.sub(r"\.([A-C])$", r"-\1", known) == spelt), spelt)
        subject, symbol = self._subject(symbol)
        is_known = symbol in self.bars and not re.search(r"\.[A-C]$", spelt)
        return self._respond(
            subject,
            url,
            lambda: self._chart(symbol, params) if is_known else _FAULTS["404"],
            is_lookup=params.get("range") == "1d",  # yfinance's request for the time zone
        )

    def _chart(self, symbol, params):
        bars = self._known(symbol).loc[: self.published]
        later = bars["split"].prod() / bars["split"].cumprod()
        quote = bars[["open", "high", "low", "close"]].div(later, axis=0)
        adjusted = bars["close"] * bars["factor"] / (bars["factor"].iloc[-1] if len(bars) else 1)
        quote = quote.assign(adjclose=adjusted).astype("float32").assign(volume=(bars["volume"] * later).round())
        stamps = (bars.index + pd.Timedelta(hours=9.5)).tz_localize("America/New_York").as_unit("s").asi8
        asked = stamps >= params.get("period1", stamps[-1] if len(stamps) else 0)
        columns = {name: [None if np.isnan(x) else x for x in values[asked].tolist()] for name, values in quote.items()}
        events = list(zip(stamps[asked].tolist(), bars["split"][asked], (bars["dividend"] / later)[asked], strict=True))
        result = {
            "meta": YAHOO_META | {"longName": self.names.get(symbol)},
            "timestamp": stamps[asked].tolist(),
            "events": {
                "splits": {at: {"date": at, "numerator": n, "denominator": 1} for at, n, _ in events if n != 1},
                "dividends": {at: {"date": at, "amount": cash} for at, _, cash in events if cash},
            },
            "indicators": {"adjclose": [{"adjclose": columns.pop("adjclose")}], "quote": [columns if events else {}]},
        }
        return 200, json.dumps({"chart": {"result": [result], "error": None}})

    def _web(self, url, headers):
        if stock := re.search(r"sina\.com\.cn/realstock/company/(s[hz]|bj)(\d{6})/(.*)", url):
            subject, symbol = self._subject(f"{stock[2]}.{stock[1].upper()}")
            return self._respond(subject, url, lambda: self._sina(symbol, stock[1] + stock[2], stock[3]))
        if "hq.sinajs.cn/list=" in url:
            codes = url.partition("=")[2].split(",")
            has_referer = "sina.com.cn" in headers.get("Referer", "")
            return self._respond(
                "quotes", url, lambda: (200, self._quotes(codes)) if has_referer else (403, "Forbidden")
            )
        for part, subject, page in [
            ("/index-constitution/HEAD/history/", "dated", self._dated),
            ("/index-constitution/HEAD/event/us.csv", "events", self._events),
            ("wikipedia.org/wiki/List_of_S", "today", lambda: self._wikipedia("Symbol", "GICS Sector")),
            ("wikipedia.org/wiki/List_of_NASDAQ", "today", lambda: self._wikipedia("Ticker", "ICB Industry[1]")),
            ("/000300cons.xls", "today", self._csindex),
            ("/000905cons.xls", "today", self._csindex),
            ("/StockClassifyUse_stock.xls", "sectors", self._shenwan),
            ("eastmoney.com/api/qt/clist/get", "st", self._eastmoney),
        ]:
            if part in url:
                return self._respond(subject, url, lambda page=page: (200, page()))
        raise AssertionError(f"no fake for {url}")

    def _sina(self, symbol, code, file):
        if symbol not in self.bars:
            return 404, "<html>Not Found</html>"
        bars = self._known(symbol).loc[: self.published]
        if file != "hfq.js":
            return 200, f'var KLC_K2_{code}="{pack_for_sina(bars.dropna(subset="close"))}";\n\n/* a checksum */'
        steps = bars["factor"][bars["factor"].diff() != 0]
        rows = [{"d": f"{day:%Y-%m-%d}", "f": f"{factor:.16f}"} for day, factor in steps[::-1].items()]
        rows.append({"d": "1900-01-01", "f": "1.0000000000000000"})
        return 200, f"var {code}hfq={json.dumps({'total': len(rows), 'data': rows})}\n/* a checksum */"

    def _quotes(self, codes):
        today = calendar.previous_session("csi300", self.now.tz_localize(None).normalize() + pd.Timedelta(days=1))
        lines = []
        for code in codes:
            symbol, fields = f"{code[2:]}.{code[:2].upper()}", []
            if symbol in self.bars and len(bars := self._known(symbol).dropna(subset="close")) > 1:
                bar = bars.iloc[-1]
                reference = round(bars["close"].iloc[-2] / bar["split"] - bar["dividend"], 2)
                traded = [bar["open"], reference, bar["close"], bar["high"], bar["low"], 0, 0, int(bar["volume"])]
                prices = traded if bar.name == today else [0, bar["close"], *[0] * 6]
                time = min(self.now.tz_localize(None) + pd.Timedelta(hours=8), today + pd.Timedelta("15:34:59"))
                fields = ["某某股份", *prices, *[0] * 21, f"{today:%Y-%m-%d}", f"{time:%H:%M:%S}", "00", ""]
            lines.append(f'var hq_str_{code}="{",".join(map(str, fields))}";\n')
        return "".join(lines).encode("gb18030")

    def _spells(self):
        today = self.now.tz_localize(None)
        spells = self.members[~(self.members["start"] > today)]
        return spells.assign(end=spells["end"].where(spells["end"] <= today))

    def _today(self):
        return self._spells().loc[lambda spells: spells["end"].isna(), "symbol"].tolist()

    def _dated(self):
        spells = self._spells().replace({"symbol": {r"^(\d{6})\.(..)$": r"\2\1"}}, regex=True)
        spells = spells.reindex(columns=["symbol", "name", "start", "end"])
        return "\ufeff" + spells.to_csv(index=False, header=["symbol", "name", "opt-in", "opt-out"])

    def _events(self):
        return pd.DataFrame(self.events, columns=["event_date", "event_type", "old_symbol", "new_symbol"]).to_csv()

    def _wikipedia(self, symbol, sector):
        sidebar = pd.DataFrame({0: ["Trading symbol"], 1: ["^INDEX"]}).to_html(header=False, index=False)
        symbols = self._today()
        return sidebar + pd.DataFrame({symbol: symbols, sector: [f"Sector {name[0]}" for name in symbols]}).to_html()

    def _shenwan(self):
        file, dated_codes = io.BytesIO(), [("2021-07-30", "480301"), ("1991-04-03", "440101")]
        rows = [[symbol[:6], day, code, "2025-01-01"] for symbol in self.bars for day, code in dated_codes]
        pd.DataFrame(rows, columns=["股票代码", "计入日期", "行业代码", "更新日期"]).to_excel(file, index=False)
        return file.getvalue()

    def _csindex(self):
        file = io.BytesIO()
        rows = [[20200101, 300, "", "", int(symbol[:6]), "", "", "", "-"] for symbol in self._today()]
        pd.DataFrame(rows, columns=list("abcdefghi")).to_excel(file, index=False)
        return file.getvalue()

    def _eastmoney(self):
        fields = [*range(2, 19), *range(20, 26), 62, 115, 128, 140, 141, 136, 152]
        rows = [{f"f{number}": symbol[:6] if number == 12 else 1 for number in fields} for symbol in self.st]
        return json.dumps({"data": {"total": len(rows), "diff": rows}})


_cookie_folder = tempfile.TemporaryDirectory()


def pack_for_sina(bars):
    """Sina's bit-packed history, in the plainest form that akshare's unpacker accepts."""

    def bits(number, width):
        return format(number % (1 << width), f"0{width}b")[::-1]

    def widen(steps):
        return "11" + "1" * (steps - 1) + "0"

    days = (bars.index - pd.Timestamp("1990-12-19")).days
    cents = bars[["open", "high", "low", "close"]].fillna(0).mul(100).round()
    values = cents.assign(volume=bars["volume"].fillna(0)).astype("int64").to_numpy()
    stream = [bits(3466, 12), bits(63, 6)]
    for row, (day, changes) in enumerate(zip(days, np.diff(values, axis=0, prepend=0).tolist(), strict=True)):
        # The first bar sets the form: each price on its own, in 27 bits, and volume in 39. Every bar names its date.
        stream.append("110" + "1" + "0" * 6 if row else "111" + "110010" + "000" + "1" + widen(6) * 4 + widen(8) + "0")
        stream.append("1" + bits(1, 3) + bits(day, 18) + "0")
        stream.extend(bits(change, width) for change, width in zip([*changes, 0], [27] * 4 + [39, 15], strict=True))
    text = "".join(stream) + "11000" + "0" * 12
    return "".join(_BASE64[int(text[at : at + 6][::-1], 2)] for at in range(0, len(text), 6))


def _is_a_share(symbol):
    return symbol.endswith((".SH", ".SZ", ".BJ"))


def _with_events(table):
    bars = table.set_index(pd.DatetimeIndex(table["date"]).as_unit("ns")).sort_index()
    before = bars["close"].ffill().shift()
    if "adj_close" in bars and "dividend" not in bars and "split" not in bars:
        step = (bars["adj_close"] / bars["close"]).pct_change().add(1).where(lambda step: abs(step - 1) > 1e-3, 1.0)
        bars["split"] = step.where((step > 1.2) | (step < 1), 1.0)
        bars["dividend"] = (before / bars["split"] - before / step).fillna(0.0)
    bars = bars.assign(split=bars.get("split", 1.0), dividend=bars.get("dividend", 0.0))
    return bars.assign(factor=(before / (before / bars["split"] - bars["dividend"])).fillna(1.0).cumprod())


def _response(url, status, body):
    response = requests.Response()
    response.status_code, response.url, response.encoding = status, url, "utf-8"
    response.raw = io.BytesIO(body.encode() if isinstance(body, str) else body)
    return response


def invented_bars(symbols, market="sp500", first="2024-01-02", last="2024-06-28", seed=0):
    """Random walks in whole cents, without events."""
    rng, days = np.random.default_rng(seed), calendar.sessions(market, first, last)
    tables = []
    for symbol in symbols:
        close = (rng.uniform(40, 90) * np.cumprod(1 + rng.normal(0, 0.012, len(days)))).round(2)
        opening = (close * (1 + rng.normal(0, 0.003, len(days)))).round(2)
        prices = {"open": opening, "high": np.maximum(opening, close) + 0.25, "low": np.minimum(opening, close) - 0.25}
        volume = rng.integers(10_000, 90_000, len(days)) * 100.0
        tables.append(pd.DataFrame({"date": days, "symbol": symbol, **prices, "close": close, "volume": volume}))
    return pd.concat(tables, ignore_index=True).assign(split=1.0, dividend=0.0)


def with_event(bars, symbol, day, *, split=1.0, dividend=0.0):
    """`bars` with a split or a dividend (for each new share) on `day`, and the prices lower from then on."""
    bars, own = bars.copy(), bars["symbol"] == symbol
    before = bars.loc[own & (bars["date"] < day), "close"].iloc[-1]
    after, prices = own & (bars["date"] >= day), ["open", "high", "low", "close"]
    bars.loc[after, prices] = (bars.loc[after, prices] * (1 / split - dividend / before)).round(2)
    bars.loc[own & (bars["date"] == day), ["split", "dividend"]] = split, dividend
    return bars
