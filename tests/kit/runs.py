"""Studied runs on small markets, and the cells of their pages."""

import html
import re

import pandas as pd

from clusterpick.reports import study_run
from clusterpick.signals import Signal
from clusterpick.strategies import TradingSettings, run_backtest


def group_signals(panel, every=10, observe=20):
    """Scores within a simulated market's planted groups, at every so many sessions."""
    groups, prices, signals = pd.factorize(panel.sectors)[0], panel.last_adj_close, []
    for row in range(observe, len(panel.dates) - 1, every):
        observed = prices[row] / prices[row - observe] - 1
        known = panel.traded[row] & panel.member[row] & (observed == observed)
        signals.append(Signal.from_returns(panel.dates[row], panel.symbols[known], groups[known], observed[known]))
    return signals


def study(panel, signals, *, end=None, extras=None, **options):
    """`options` are trading settings, and `extras` the keywords of `study_run`."""
    settings = TradingSettings(**options)
    return study_run(panel, signals, run_backtest(panel, signals, settings, end=end), settings, **extras or {})


def table_rows(page):
    """The text of each table row's cells, by its first cell. The first row of that name wins."""
    rows = {}
    for row in re.findall(r"<tr[^>]*>(.*?)</tr>", page, re.DOTALL):
        cells = re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row, re.DOTALL)
        first, *others = (html.unescape(re.sub("<[^>]*>", "", cell)).strip() for cell in cells)
        rows.setdefault(first, others)
    return rows
