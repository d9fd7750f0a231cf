"""Prices in: files, vendors, the local store, membership, a simulated market and Backtrader feeds."""

lazy from .cerebro.array_feed import ClockFeed, PanelFeed, add_feeds
lazy from .download.panel import fetch_prices, stored_panel, stored_renames
lazy from .download.published_index import stored_index
lazy from .download.vendor import DownloadError
lazy from .files.values import read_rates, read_values
lazy from .load import build_panel, load_index, load_panel, with_lists
lazy from .markets.built_in import find_market
lazy from .markets.record import Market, Vendor
lazy from .markets.rules import Board, TradingRules
lazy from .membership import read_members
lazy from .panel import Panel
lazy from .settings import DataSettings
lazy from .simulated import simulate_market
lazy from .symbols import normalise_symbol

__all__ = [
    "Board",
    "ClockFeed",
    "DataSettings",
    "DownloadError",
    "Market",
    "Panel",
    "PanelFeed",
    "TradingRules",
    "Vendor",
    "add_feeds",
    "build_panel",
    "fetch_prices",
    "find_market",
    "load_index",
    "load_panel",
    "normalise_symbol",
    "read_members",
    "read_rates",
    "read_values",
    "simulate_market",
    "stored_index",
    "stored_panel",
    "stored_renames",
    "with_lists",
]
