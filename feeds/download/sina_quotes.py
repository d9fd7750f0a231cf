"""The day's A-share bars from Sina's quotes: hundreds in a request, and hours before its histories have them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from . import vendor
from .history import PRICES
from .sina import HALF_A_TICK, sina_code, with_events

_STOCKS_IN_A_REQUEST = 400
_CLOSING_TIME = "15:00:00"
_LINE = re.compile(r'var hq_str_(\w+)="([^"]*)"')


class Quote(NamedTuple):
    """A stock's session after the close. A suspended stock has no volume."""

    open: float
    reference: float  # the previous close, less any dividend and bonus shares of the day
    close: float
    high: float
    low: float
    volume: float


def closing_quotes(symbols: Sequence[str], session: pd.Timestamp) -> dict[str, Quote]:
    """The quotes of those of `symbols` whose last quote is from after the close of `session`."""
    by_code = {sina_code(symbol): symbol for symbol in symbols}
    codes, quotes = list(by_code), {}
    for first in range(0, len(codes), _STOCKS_IN_A_REQUEST):
        address = "https://hq.sinajs.cn/list=" + ",".join(codes[first : first + _STOCKS_IN_A_REQUEST])
        for code, line in _LINE.findall(vendor.get_text(address, Referer="https://finance.sina.com.cn/")):
            fields = line.split(",")  # an unknown code has none
            if len(fields) > 31 and fields[30] == f"{session:%Y-%m-%d}" and fields[31] >= _CLOSING_TIME:
                quotes[by_code[code]] = Quote(*map(float, [*fields[1:6], fields[8]]))
    return quotes


def with_quote(history: pd.DataFrame, quote: Quote, session: pd.Timestamp) -> pd.DataFrame | None:
    """`history`, which is complete up to `session`, with the quoted bar. None if the quote does not follow from it."""
    close, factor = history["close"].iloc[-1], history["factor"].iloc[-1]
    is_a_bar = 0 < quote.low <= min(quote.open, quote.close) and max(quote.open, quote.close) <= quote.high
    if not is_a_bar or not 0 < quote.reference < close + HALF_A_TICK:
        return None
    step = close / quote.reference if quote.reference < close - HALF_A_TICK / 10 else 1.0
    bar = {name: getattr(quote, name) for name in (*PRICES, "volume")}
    last_two = pd.concat([history[-1:], pd.DataFrame(bar | {"factor": factor * step}, [session])])
    return pd.concat([history, with_events(last_two)[1:]])
