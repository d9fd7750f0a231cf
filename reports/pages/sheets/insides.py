"""A private copy of quantstats, with its wrong answers put right. Only this module touches its insides.

The copy is loaded under another name, so a user's own quantstats and plots are never changed. It goes without the
libraries that quantstats imports and a sheet does not need, which take longer to load than five sheets take to draw.
"""

import sys
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from statistics import NormalDist
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ..kit import TEMPLATES
from .easel import COLOURS, Easel, ignore, sheet_style
from .metrics import less_cash

_COPY = "_clusterpick_quantstats"
_SHADED_DRAWDOWNS = 5


@contextmanager
def quantstats_statistics() -> Iterator[Any]:
    """Yield ``quantstats.stats``, for simple daily returns without gaps. What cannot be known is NaN, in silence."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield _quantstats().stats


def quantstats_sheet(
    returns: pd.Series, benchmark: pd.Series, cash: pd.Series, year: int, metrics: pd.DataFrame, skip: Collection[str]
) -> str:
    """What ``quantstats.reports.html`` makes of named daily returns, with `metrics` as its main table.

    `year` counts sessions. `skip` names the functions of ``quantstats.plots`` whose figures are left out.
    """
    quantstats = _quantstats()
    plots = vars(quantstats._plotting.wrappers).copy()
    for name in ("rolling_sharpe", "rolling_sortino"):
        plots[name] = partial(_over_cash, plots[name], cash)
    plots["returns"] = partial(_cumulative_returns, plots["returns"], "volatility_matched" in skip)
    plots["drawdowns_periods"] = partial(_shade_deepest, plots["drawdowns_periods"])
    plots |= dict.fromkeys(skip, ignore)
    quantstats.reports._plots = SimpleNamespace(**plots)
    # The sheet passes over the first two rows, which are its dates.
    quantstats.reports.metrics = lambda **_: pd.concat([metrics.iloc[:2], metrics])
    with quantstats_statistics(), sheet_style(), tempfile.TemporaryDirectory() as folder:
        quantstats.reports.html(
            returns,
            benchmark,
            output=Path(folder, "sheet.html"),
            template_path=TEMPLATES / "quantstats.html",
            periods_per_year=year,
            match_dates=False,  # matching drops every day until both series have moved
            strategy_title=returns.name,
            benchmark_title=benchmark.name,
        )
        return Path(folder, "sheet.html").read_text(encoding="utf-8")


@cache
def _quantstats() -> Any:
    easel = Easel()
    stand_ins = {
        "yfinance": SimpleNamespace(),
        "seaborn": easel,
        "scipy.stats": SimpleNamespace(norm=NormalDist(), linregress=None),
        "IPython.display": None,
    }
    with sheet_style(), _standing_in(stand_ins):
        quantstats = _load_copy()
    core, wrappers = quantstats._plotting.core, quantstats._plotting.wrappers
    core._plt = wrappers._plt = easel
    core._FLATUI_COLORS = COLOURS
    core.safe_resample = wrappers.safe_resample = quantstats._compat.safe_resample = _resample
    quantstats.stats.drawdown_details = _drawdown_details
    quantstats.stats.monthly_returns = _monthly_returns
    quantstats.stats.rolling_greeks = _rolling_beta
    quantstats.utils.group_returns = _group_returns
    quantstats.reports._html_table = partial(_plain_table, quantstats.reports._html_table)
    # These guess whether returns are really prices, and move a benchmark's first day.
    quantstats.utils._prepare_returns = quantstats.utils._prepare_benchmark = lambda returns, *_, **__: returns.copy()
    quantstats.utils._looks_like_returns = lambda _: True
    return quantstats


def _load_copy() -> Any:
    """Its ``__init__`` is never run, since that switches a notebook's backend and imports the user's quantstats."""
    installed = find_spec("quantstats")
    spec = installed and spec_from_file_location(_COPY, installed.origin)
    if spec is None:
        raise ModuleNotFoundError("Tear-sheets need quantstats. Install clusterpick again.")
    copy = sys.modules[_COPY] = module_from_spec(spec)
    vars(copy)["__version__"] = import_module(f"{_COPY}.version").version
    for module in ("stats", "reports", "_plotting.wrappers"):
        import_module(f"{_COPY}.{module}")
    return copy


@contextmanager
def _standing_in(stand_ins: dict[str, Any]) -> Iterator[None]:
    """Within the block, importing one of these names gives its stand-in."""
    real = {name: sys.modules[name] for name in stand_ins if name in sys.modules}
    sys.modules.update(stand_ins)
    try:
        yield
    finally:
        for name in stand_ins:
            del sys.modules[name]
        sys.modules.update(real)


def _over_cash(plot: Callable[..., Any], cash: pd.Series, returns: pd.Series, **options: Any) -> None:
    """quantstats' sheet draws its rolling ratios without the risk-free rate."""
    plot(less_cash(returns, cash), **options)


def _cumulative_returns(plot: Callable[..., Any], skip_matched: bool, *series: pd.Series, **options: Any) -> None:
    """One function draws both the plain curves and those at the benchmark's volatility."""
    if not (skip_matched and options.get("match_volatility")):
        plot(*series, **options)


def _shade_deepest(plot: Callable[..., Any], returns: pd.Series, **options: Any) -> None:
    """Under the title "Worst", quantstats shades the longest drawdowns. Shown only the deepest, it shades those."""
    stats = _quantstats().stats
    stats.drawdown_details = lambda drawdown: _drawdown_details(drawdown).nsmallest(_SHADED_DRAWDOWNS, "max drawdown")
    try:
        plot(returns, **options)
    finally:
        stats.drawdown_details = _drawdown_details


def _plain_table(draw: Callable[..., str], rows: pd.DataFrame, *options: Any) -> str:
    """One return over another means nothing once either is a loss, and "Recovered" is the last day under water."""
    return draw(rows.drop(columns="Multiplier", errors="ignore").rename(columns={"Recovered": "Last day"}), *options)


def _drawdown_details(drawdown: pd.Series) -> pd.DataFrame:
    """A row for each spell under water. quantstats misses one that lasts from the first day to the last."""
    depth, dates = drawdown.to_numpy(), drawdown.index.to_numpy().astype("datetime64[D]")
    spells = []
    for first, stop in np.flatnonzero(np.diff(depth < 0, prepend=False, append=False)).reshape(-1, 2):
        valley = first + depth[first:stop].argmin()
        days = (dates[stop - 1] - dates[first]).astype(int) + 1
        spells.append((str(dates[first]), str(dates[valley]), str(dates[stop - 1]), days, 100 * depth[valley]))
    rows = pd.DataFrame(spells, columns=["start", "valley", "end", "days", "max drawdown"])
    return rows.astype({"days": int, "max drawdown": float})


def _monthly_returns(returns: pd.Series, **_: Any) -> pd.DataFrame:
    """Years by months, blank outside the run, where quantstats shows returns of 0."""
    dates = pd.DatetimeIndex(returns.index)
    months = _group_returns(returns, [dates.year, dates.month], True).unstack().reindex(columns=range(1, 13))
    names = pd.date_range("2000", periods=12, freq="MS").month_name().str[:3]
    return pd.DataFrame(months.to_numpy(), list(months.index), names)


def _rolling_beta(returns: pd.Series, benchmark: pd.Series, window: int) -> pd.DataFrame:
    """From the first full window on. quantstats draws a beta of 0 before it, and counts that in the mean."""
    variance = benchmark.rolling(window).var()
    return (returns.rolling(window).cov(benchmark) / variance.where(variance > 0)).iloc[window - 1 :].to_frame("beta")


def _group_returns(returns: Any, groups: Any, compounded: bool = False) -> Any:
    """All groups at once, where quantstats calls a Python function for each."""
    return (1 + returns).groupby(groups).prod() - 1 if compounded else returns.groupby(groups).sum()


def _resample(returns: Any, rule: str, how: object) -> Any:
    """Each month's or year's compounded return, dated by its first session.

    quantstats dates it by the calendar. Its daily plot then falls to 0 on weekends, and its yearly bars get the wrong
    labels.
    """
    if isinstance(how, str):  # a sum or last value, of periods that have one row each
        return returns
    periods = returns.index.to_period({"ME": "M", "YE": "Y"}[rule])
    return _group_returns(returns, periods, compounded=True).set_axis(returns.index[~periods.duplicated()])
