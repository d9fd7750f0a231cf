"""The markets that have a name, and finding one by it."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from ...support.errors import InputError
from .record import Market
from .rules import Board, TradingRules

MarketLike = Market | str | None

_LISTS = "https://raw.githubusercontent.com/unliftedq/index-constitution/HEAD"
_CHINEXT_REFORM = date(2020, 8, 24)
_STAMP_DUTY = {date.min: 0.001, date(2007, 5, 30): 0.003, date(2008, 4, 24): 0.001}

A_SHARE_BOARDS = (
    Board(
        name="ChiNext",
        symbols=r"(?<!\d)30\d{4}",
        least_order=100,
        lot=100,
        limit={date.min: 0.1, _CHINEXT_REFORM: 0.2},
        st_limit={date.min: 0.05, _CHINEXT_REFORM: 0.2},
        free_sessions=5,
        free_from=_CHINEXT_REFORM,
    ),
    Board(name="STAR", symbols=r"(?<!\d)68\d{4}", least_order=200, lot=1, limit=0.2, free_sessions=5),
    Board(name="Beijing", symbols=r"(?<!\d)([48]\d|92)\d{4}", least_order=100, lot=1, limit=0.3, free_sessions=1),
    Board(
        name="Main",
        least_order=100,
        lot=100,
        limit=0.1,
        st_limit={date.min: 0.05, date(2026, 7, 6): 0.1},
        free_sessions=5,
        free_from=date(2023, 4, 10),
    ),
)
_A_SHARE_RULES = TradingRules(
    commission=0.00025,
    min_commission=5.0,
    buy_tax=_STAMP_DUTY | {date(2008, 9, 19): 0.0},
    sell_tax=_STAMP_DUTY | {date(2023, 8, 28): 0.0005},
    transfer_fee={date.min: 0.00002, date(2022, 4, 29): 0.00001},
    boards=A_SHARE_BOARDS,
    t_plus_one=True,
    shorting=False,
    borrow_rate=0.08,
    short_margin=1.0,
    delist_after=250,
    unindexed_delist_after=250,
)

OTHER = Market(name="other")
SP500 = Market(
    name="sp500",
    title="S&P 500",
    calendar="XNYS",
    sessions_per_year=252,
    symbols="us",
    rules=TradingRules(sell_tax=0.00002),
    member_history=f"{_LISTS}/history/sp500.csv",
    members_today="https://en.wikipedia.org/wiki/List_of_S%26P_500_companies",
    renames=f"{_LISTS}/event/us.csv",
    index_symbol="^GSPC",
    index_names=r"\^?(GSPC|SPX|SP500|S&P ?500)",
)
NASDAQ100 = SP500.changed(
    name="nasdaq100",
    title="Nasdaq-100",
    member_history=f"{_LISTS}/history/nasdaq100.csv",
    members_today="https://en.wikipedia.org/wiki/List_of_NASDAQ-100_companies",
    index_symbol="^NDX",
    index_names=r"\^?(NDX|NASDAQ[- ]?100)",
)
CSI300 = Market(
    name="csi300",
    title="CSI 300",
    calendar="XSHG",
    sessions_per_year=243,
    symbols="a-shares",
    rules=_A_SHARE_RULES,
    member_history=f"{_LISTS}/history/csi300.csv",
    members_today="csindex:000300",
    index_symbol="000300.SH",
    index_names=r"000300(\.S[HZ])?|399300\.SZ|(CSI|HS) ?300|沪深300",
)
CSI500 = CSI300.changed(
    name="csi500",
    title="CSI 500",
    member_history=f"{_LISTS}/history/csi500.csv",
    members_today="csindex:000905",
    index_symbol="000905.SH",
    index_names=r"000905(\.S[HZ])?|399905\.SZ|(CSI|ZZ) ?500|中证500",
)

MARKETS = {market.name: market for market in (SP500, NASDAQ100, CSI300, CSI500, OTHER)}


def find_market(market: MarketLike | Mapping[str, Any]) -> Market:
    """The record of a market, from its name, its fields or the record itself. None is the market "other"."""
    if market is None:
        return OTHER
    if isinstance(market, Market):
        return market
    if isinstance(market, Mapping):
        return Market(**market)
    if isinstance(market, str) and market in MARKETS:
        return MARKETS[market]
    raise InputError(f"--market cannot be {market!r}: choose one of {', '.join(MARKETS)}.")


def shortest_form(market: Market) -> Market | str:
    """A built-in market's name, which is all that a file needs to hold; any other market as it is."""
    return market.name if MARKETS.get(market.name) == market else market
