"""quantstats, with its wrong answers put right and its wasted work left out. Only this module touches its insides.

Every change lasts for one ``with`` block, and no figure passes through pyplot, so a user's own plots are unaffected.
"""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from typing import Any
from unittest.mock import patch

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import get_named_colors_mapping
from matplotlib.dates import AutoDateFormatter, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],  # it comes with matplotlib, so nothing is searched for
    "font.size": 11,
    "legend.frameon": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e3e7ed",
    "text.color": "#1f2937",
    "xtick.color": "#5b6675",
    "ytick.color": "#5b6675",
    "xtick.bottom": False,
    "ytick.left": False,
    "axes.titley": 1.0,
    "svg.fonttype": "none",  # text stays text, and is not traced glyph by glyph
    "svg.hashsalt": "clusterpick",  # the same run gives the same bytes
}
_COLOURS = ["#9aa3b0", "#0072b2", "#e69f00", "#009e73", "#9b59b6"]  # the index is grey, as in the overview
_DRAWDOWN_COLUMNS = ["start", "valley", "end", "days", "max drawdown"]


@contextmanager
def tuned_quantstats() -> Iterator[Any]:
    """Yield the quantstats module, for simple daily returns without gaps and a risk-free rate of 0."""
    with ExitStack() as stack:
        stack.enter_context(mpl.rc_context())
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(np.errstate(all="ignore"))
        # Importing it sets a theme, redefines matplotlib's colour letters and switches a notebook's backend.
        colours = get_named_colors_mapping()
        letters = {letter: colours[letter] for letter in "bgrmyck"}
        with patch("builtins.get_ipython", create=True, side_effect=NameError):
            import quantstats
        for letter, colour in letters.items():
            colours[letter] = colour
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        easel = _Easel()
        for name, stand_in in {
            "_plotting.core._plt": easel,
            "_plotting.wrappers._plt": easel,
            "_plotting.core._FLATUI_COLORS": _COLOURS,
            "_plotting.core.safe_resample": _resample,
            "_plotting.wrappers.safe_resample": _resample,
            "_compat.safe_resample": _resample,
            "stats.drawdown_details": _drawdown_details,
            "stats.monthly_returns": _monthly_returns,
            "stats.rolling_greeks": _rolling_beta,
            "stats.r_squared": lambda returns, benchmark, **_: (
                returns.corr(benchmark) ** 2
            ),  # it raises on flat returns
            # These two guess whether returns are really prices.
            "utils._prepare_returns": lambda returns, *_, **__: returns.copy(),
            "utils._looks_like_returns": lambda returns: returns.ndim == 1 or pd.Series(True, returns.columns),
            "utils.group_returns": _group_returns,
            "utils._prepare_benchmark": lambda benchmark, *_, **__: benchmark.copy(),
        }.items():
            stack.enter_context(patch(f"quantstats.{name}", stand_in))
        yield quantstats


def _drawdown_details(drawdown: Any) -> pd.DataFrame:
    """A row for each spell under water. quantstats misses one that lasts from the first day to the last."""
    if drawdown.ndim == 2:
        none = pd.DataFrame([["-", "-", "-", 0, 0.0]], columns=_DRAWDOWN_COLUMNS)
        spells = [_drawdown_details(drawdown[name]) for name in drawdown]
        return pd.concat([rows if len(rows) else none for rows in spells], axis=1, keys=list(drawdown))
    depth, dates = drawdown.to_numpy(), drawdown.index.to_numpy().astype("datetime64[D]")
    rows = []
    for first, stop in np.flatnonzero(np.diff(depth < 0, prepend=False, append=False)).reshape(-1, 2):
        valley = first + depth[first:stop].argmin()
        days = (dates[stop - 1] - dates[first]).astype(int) + 1
        rows.append((*map(str, dates[[first, valley, stop - 1]]), days, 100 * depth[valley]))
    return pd.DataFrame(rows, columns=_DRAWDOWN_COLUMNS)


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
    """Each period's compounded return, dated by its first session.

    quantstats dates it by the calendar. Its daily plot then falls to 0 on weekends, its box plot loses the periods
    that end on one, and its yearly bars get the wrong labels.
    """
    if isinstance(how, str):  # a sum or last value, of periods that have one row each
        return returns
    firsts = returns.index.to_series().resample(rule).first()
    return ((1 + returns).resample(rule).prod() - 1).set_axis(pd.Index(firsts))[firsts.notna().to_numpy()]


class _FixedFigure(Figure):
    """A figure with set margins, which spares measuring every label before drawing it."""

    def tight_layout(self, **_: Any) -> None:
        pass

    def autofmt_xdate(self, *_: Any, **__: Any) -> None:
        pass

    def suptitle(self, t: str, **_: Any) -> Any:
        return self.axes[0].set_title(t)


class _Easel:
    """The little of pyplot that quantstats uses. It draws each figure once, where pyplot draws it three times."""

    FuncFormatter = FuncFormatter

    def subplots(self, figsize: tuple[float, float]) -> tuple[Figure, Axes]:
        height = figsize[1]
        self.figure = _FixedFigure((8, height))
        self.axes = self.figure.add_axes((0.085, 0.5 / height, 0.9, 1 - 1 / height))
        for axis in (self.axes.xaxis, self.axes.yaxis):
            axis.set_label_coords(0, 0)  # the labels are empty; placing them would measure every tick
        return self.figure, self.axes

    def savefig(self, fname: BytesIO, format: str) -> None:
        axes = self.axes
        axes.set_title(axes.get_title().strip(), fontsize=13, fontweight="bold", fontname="sans-serif", pad=10)
        axes.tick_params(axis="x", labelrotation=0)
        for axis in (axes.xaxis, axes.yaxis):
            formatter = axis.get_major_formatter()
            if isinstance(formatter, FuncFormatter) and formatter(1, 0) == "100%":  # it cuts 1.5% to 1%
                axis.set_major_formatter(PercentFormatter(1))
            elif isinstance(formatter, AutoDateFormatter):  # whole dates would run into each other
                axis.set_major_formatter(ConciseDateFormatter(axis.get_major_locator()))
        self.figure.savefig(fname, format=format, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))

    def yscale(self, scale: str) -> None:
        """quantstats' log scale is linear up to a return of 100%. This one is the logarithm of the growth."""
        if scale != "linear":
            self.axes.set_yscale("function", functions=(lambda grown: np.log1p(np.maximum(grown, -0.999)), np.expm1))

    def xticks(self, *ticks_and_labels: Any, **_: Any) -> None:
        if ticks_and_labels:
            self.axes.set_xticks(*ticks_and_labels)

    def yticks(self, rotation: float, **_: Any) -> None:
        self.axes.tick_params(axis="y", labelrotation=rotation)

    def subplots_adjust(self, **_: Any) -> None:
        pass

    def close(self) -> None:
        pass
