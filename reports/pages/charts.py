"""Line and bar charts as plotly figures. They are plain dictionaries, so drawing a page never imports plotly."""

import html
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
lazy from plotly.graph_objects import Figure

from ...support.arrays import Floats
from .kit import plain, render

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#9b59b6", "#56b4e9", "#8c6d31", "#e377c2", "#7f9f1f")
REFERENCE_COLOURS = ("#1f2937", "#8b95a5")
FONT = {"family": "system-ui, -apple-system, Segoe UI, Roboto, Noto Sans, sans-serif", "size": 12, "color": "#5b6675"}
LOW_TO_HIGH = [[0, "#d55e00"], [0.5, "#f5f7fa"], [1, "#0072b2"]]
_FEW_POINTS = 16
_MOST_LINES_IN_ONE_LABEL = 12
_DIGITS_KEPT = 6


@dataclass(frozen=True, eq=False)
class Chart:
    """A plotly figure and its caption. A template shows it like any other value.

    Traces that have no `x` of their own share `x`, which keeps a page of long curves small.
    """

    title: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any]
    x: list[Any] | None = None

    def __html__(self) -> str:
        return render("chart.html", title=self.title, figure={"data": self.traces, "layout": self.layout, "x": self.x})

    def to_figure(self) -> Any:
        """The same chart as a `plotly.graph_objects.Figure`, for a notebook."""
        shared = {} if self.x is None else {"x": self.x}
        margin = self.layout["margin"] | {"t": 60}
        layout = self.layout | {"title": {"text": chart_text(self.title)}, "margin": margin, "template": "none"}
        return Figure([shared | trace for trace in self.traces], layout)


def chart_text(value: Any) -> str:
    """Text that plotly shows as it is. It would otherwise act on tags, and on formulas between dollar signs."""
    return html.escape(plain(value), quote=False).replace("$", "&#36;")


def line_chart(
    lines: pd.DataFrame,
    title: str,
    *,
    unit: str = "",
    x_label: str = "",
    references: Collection[str] = (),
    dots: Sequence[tuple[Any, float]] = (),
    log: bool = False,
    zero: bool = False,
    legend: bool = True,
) -> Chart:
    """A line for each column, over an index of dates or numbers. NaN leaves a gap.

    `unit` is ``%`` for fractions, or a suffix. Columns in `references` are dark and dashed, `dots` rings (x, y) points,
    and `zero` keeps 0 on the y axis. `log` takes effect when the values are positive and span a factor of 3.
    """
    values = lines.to_numpy(float)
    known = values[np.isfinite(values)]
    log = log and known.size > 0 and known.max() > 3 * known.min() > 0
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "lines+markers" if len(lines) <= _FEW_POINTS else "lines",
            "name": chart_text(name),
            "y": _numbers(column),
            "line": {"color": colour, "width": 1.6, "dash": "4px,3px" if name in references else "solid"},
        }
        for name, colour, column in zip(lines.columns, _colours(lines.columns, references), values.T, strict=True)
    ]
    if dots:
        traces.append(_rings(dots))
    layout = _layout(lines, unit, x_label, legend)
    layout["yaxis"] |= {"type": "log" if log else "linear", "rangemode": "tozero" if zero else "normal"}
    return Chart(f"{title} (log scale)" if log else title, traces, layout, _positions(lines.index))


def bar_chart(
    bars: pd.DataFrame, title: str, *, unit: str = "", x_label: str = "", references: Collection[str] = ()
) -> Chart:
    """A group of bars for each row, with a bar for each column. `unit` and `references` are as in `line_chart`."""
    if not isinstance(bars.index, pd.DatetimeIndex):
        bars = bars.set_axis([plain(label) for label in bars.index])
    colours = _colours(bars.columns, references)
    traces = [
        {"type": "bar", "name": chart_text(name), "y": _numbers(column), "marker": {"color": colour}}
        for name, colour, column in zip(bars.columns, colours, bars.to_numpy(float).T, strict=True)
    ]
    return Chart(title, traces, _layout(bars, unit, x_label, legend=len(traces) > 1), _positions(bars.index))


def heat_chart(cells: pd.DataFrame, title: str) -> Chart:
    """Fractions over time, in a band for each column: blue above zero and orange below."""
    trace = {
        "type": "heatmap",
        "y": _positions(cells.columns.astype(str)),
        "z": [_numbers(column) for column in cells.to_numpy(float).T],
        "zmid": 0,
        "colorscale": LOW_TO_HIGH,
        "colorbar": {"thickness": 10, "outlinewidth": 0, "tickformat": "+.1~%"},
        "hovertemplate": "%{y}<br>%{x}: %{z:.2%}<extra></extra>",
    }
    layout = _layout(cells, unit="", x_label="", legend=False) | {"hovermode": "closest"}
    layout["yaxis"] = {"type": "category", "autorange": "reversed", "automargin": True, "tickfont": {"size": 10}}
    return Chart(title, [trace], layout, _positions(cells.index))


def _layout(values: pd.DataFrame, unit: str, x_label: str, legend: bool) -> dict[str, Any]:
    x_axis = {"showgrid": False, "automargin": True, "linecolor": "#b9c1cc", "title": {"text": chart_text(x_label)}}
    if isinstance(values.index, pd.DatetimeIndex):
        x_axis |= {"type": "date", "hoverformat": "%Y-%m-%d"}
    else:
        x_axis |= {"type": "linear" if pd.api.types.is_numeric_dtype(values.index) else "category"}
    y_axis = {"gridcolor": "#e3e7ed", "zerolinecolor": "#b9c1cc", "automargin": True}
    if unit == "%":
        y_axis |= {"tickformat": ",.2~%", "hoverformat": ",.2%"}
    else:
        y_axis |= {"tickformat": ",.4~f", "hoverformat": ",.4~f", "ticksuffix": unit}
    return {
        "font": FONT,
        "margin": {"l": 48, "r": 12, "t": 24, "b": 28},
        "xaxis": x_axis,
        "yaxis": y_axis,
        "hovermode": "x unified" if len(values.columns) <= _MOST_LINES_IN_ONE_LABEL else "closest",
        "hoverdistance": -1,  # the nearest date answers, however far apart the dates are
        "hoverlabel": {"namelength": -1},
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"},
    }


def _rings(dots: Sequence[tuple[Any, float]]) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": _positions(pd.Index([x for x, _ in dots])),
        "y": [float(y) for _, y in dots],
        "marker": {"symbol": "circle-open", "size": 15, "color": "#b9470b", "line": {"width": 2}},
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _colours(names: pd.Index, references: Collection[str]) -> list[str]:
    bright, dark = cycle(PALETTE), cycle(REFERENCE_COLOURS)
    return [next(dark if name in references else bright) for name in names]


def _positions(index: pd.Index) -> list[Any]:
    """The places along the x axis, as JSON holds them."""
    if isinstance(index, pd.DatetimeIndex):
        return list(np.datetime_as_string(index.to_numpy(), unit="D").tolist())
    return index.tolist() if pd.api.types.is_numeric_dtype(index) else [chart_text(label) for label in index]


def _numbers(values: Floats) -> list[float | None]:
    """Values rounded to more decimals than any label shows. JSON has no NaN, so a gap is None."""
    return list(np.where(np.isfinite(values), values.round(_DIGITS_KEPT), None).tolist())  # type: ignore[call-overload]
