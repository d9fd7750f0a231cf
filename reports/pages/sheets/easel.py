"""The little of pyplot and seaborn that a tear-sheet needs, on plain matplotlib.

Most of matplotlib's time goes on building ticks and legends and on measuring their words. Here the margins are fixed
and the browser aligns the words, so nothing is measured, and each figure is drawn once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO, StringIO
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm
from matplotlib.dates import AutoDateFormatter, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator, FuncFormatter, MaxNLocator, PercentFormatter

COLOURS = ["#9aa3b0", "#0072b2"]  # the benchmark's, then the book's
_INK, _SOFT, _GRID = "#1f2937", "#5b6675", "#e3e7ed"
_POINTS_PER_INCH = 72  # the unit of SVG
_WIDTH, _LEFT, _RIGHT, _BOTTOM, _TOP = 576, 48, 12, 26, 50
_LETTER_WIDTH = 6.5
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@contextmanager
def sheet_style() -> Iterator[None]:
    """matplotlib's own defaults, whatever the user has set."""
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams["path.simplify_threshold"] = 0.3  # of a point, which no eye can see
        # Text stays text, and the same run gives the same bytes.
        mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "clusterpick", "axes.formatter.useoffset": False})
        yield


def ignore(*_: Any, **__: Any) -> Any:
    """Stands for a call whose work is not wanted."""


class _BareAxes(Axes):
    """Axes that leave their legend, grid and ticks to the easel."""

    legend = grid = tick_params = set_xlabel = set_yticks = ignore

    def clear(self) -> None:
        for axis in (self.xaxis, self.yaxis):
            vars(axis)["set_clip_path"] = ignore  # it builds ticks, only to clip them
        super().clear()

    def axhline(self, y: float = 0, *_: Any, **style: Any) -> Any:
        """quantstats rules a line at the mean of a ratio even when that is infinite."""
        return super().axhline(y, **style) if np.isfinite(y) else None


class _BareFigure(Figure):
    heading = ""
    tight_layout = autofmt_xdate = ignore

    def suptitle(self, t: str, **_: Any) -> Any:
        self.heading = t


class Easel:
    """It stands for both pyplot and seaborn, so its methods have their names and arguments."""

    FuncFormatter = FuncFormatter
    set_theme = yticks = subplots_adjust = close = ignore

    def subplots(self, figsize: tuple[float, float]) -> tuple[Figure, Axes]:
        self.height = figsize[1] * _POINTS_PER_INCH
        self.figure = _BareFigure((_WIDTH / _POINTS_PER_INCH, figsize[1]), dpi=_POINTS_PER_INCH)
        across = (_WIDTH - _LEFT - _RIGHT) / _WIDTH
        up = (self.height - _BOTTOM - _TOP) / self.height
        self.axes = _BareAxes(self.figure, (_LEFT / _WIDTH, _BOTTOM / self.height, across, up))
        self.axes.set_axis_off()
        self.cells: list[tuple[float, float, str]] = []
        return self.figure, self.axes

    def savefig(self, fname: BytesIO, format: str) -> None:
        drawing = StringIO()
        self.renderer: Any = RendererSVG(_WIDTH, self.height, drawing, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
        self._draw_scales()
        marks = [*self.axes.collections, *self.axes.patches, *self.axes.lines]
        for mark in sorted(marks, key=lambda mark: mark.get_zorder()):
            mark.draw(self.renderer)
        for x, y, text in self.cells:
            left, bottom = self.axes.transData.transform((x, y))
            self._write(text, left, bottom - 3, "center", _INK, size=10)
        self._draw_heading()
        self.renderer.finalize()  # type: ignore[no-untyped-call]
        svg = drawing.getvalue()
        fname.write(svg[svg.index("<svg") :].encode())

    def yscale(self, scale: str) -> None:
        """quantstats' log scale is linear up to a return of 100%. This one is the logarithm of the growth."""
        if scale != "linear":
            self.axes.set_yscale("function", functions=(lambda grown: np.log1p(np.maximum(grown, -0.999)), np.expm1))

    def xticks(self, *ticks_and_labels: Any, **_: Any) -> None:
        if ticks_and_labels:
            self.axes.set_xticks(*ticks_and_labels)

    def histplot(self, data: pd.DataFrame, x: str, hue: str, bins: int, alpha: float, **_: Any) -> None:
        """How many months fall in each bin, for the benchmark and for the book."""
        edges = np.histogram_bin_edges(data[x], bins)
        for colour, (name, months) in zip(COLOURS, data.groupby(hue, sort=False)[x], strict=True):
            counts, _edges = np.histogram(months, edges)
            self.axes.stairs(counts, edges, fill=True, color=colour, alpha=alpha, label=name)
        self.axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        self.figure.heading += " (number of months)"

    def heatmap(self, data: pd.DataFrame, cmap: str, **_: Any) -> Axes:
        """A cell for each month, in a row for each year."""
        values = data.to_numpy()
        pale = CenteredNorm(halfrange=1.4 * np.nanmax(np.abs(values)) or 1)  # so that dark words can be read on it
        self.axes.pcolormesh(values, cmap=cmap, norm=pale, edgecolors="white", linewidth=0.5)
        self.axes.invert_yaxis()
        for axis, names in ((self.axes.xaxis, data.columns), (self.axes.yaxis, data.index)):
            axis.set_major_locator(FixedLocator([place + 0.5 for place in range(len(names))]))
            axis.set_major_formatter(FixedFormatter([str(name) for name in names]))
        for row, column in np.argwhere(np.isfinite(values)):
            self.cells.append((column + 0.5, row + 0.5, f"{values[row, column]:.2f}"))
        return self.axes

    def _draw_scales(self) -> None:
        x_ticks, y_ticks = _ticks(self.axes.xaxis), _ticks(self.axes.yaxis)
        place = self.axes.transData.transform
        left, bottom = self.axes.get_xlim()[0], self.axes.get_ylim()[0]
        rules = []
        for x, text in x_ticks:
            across = place((x, bottom))[0]
            self._write(text, across, _BOTTOM - 16, "center")
            rules.append([(across, _BOTTOM), (across, self.height - _TOP)])
        for y, text in y_ticks:
            up = place((left, y))[1]
            self._write(text, _LEFT - 5, up - 4, "right")
            rules.append([(_LEFT, up), (_WIDTH - _RIGHT, up)])
        if not self.cells:
            LineCollection(rules, colors=_GRID, linewidths=0.8, figure=self.figure).draw(self.renderer)

    def _draw_heading(self) -> None:
        title = self.figure.heading or self.axes.get_title()
        self._write(" ".join(title.split()), _LEFT, self.height - 22, "left", _INK, size=13, weight="bold")
        across: float = _LEFT
        for mark, name in zip(*self.axes.get_legend_handles_labels(), strict=True):
            if isinstance(mark, Line2D) and not np.size(mark.get_ydata()):
                continue
            self._write(f"■ {name}", across, self.height - 40, "left", _colour_of(mark))
            across += _LETTER_WIDTH * (len(name) + 4)

    def _write(
        self, text: str, x: float, y: float, align: str, colour: Any = _SOFT, size: int = 11, weight: str = "normal"
    ) -> None:
        """Words at a place in points, from the bottom left."""
        words = _lettering(align, size, weight)
        words.set_position((x, y))
        pen = self.renderer.new_gc()
        pen.set_foreground(colour)
        self.renderer.draw_text(pen, x, self.height - y, text, words.get_fontproperties(), 0, mtext=words)


@cache
def _lettering(align: Any, size: int, weight: str) -> Text:
    return Text(horizontalalignment=align, fontsize=size, fontweight=weight)


def _ticks(axis: Axis) -> list[tuple[float, str]]:
    """The place and the label of each tick in view."""
    low, high = sorted(axis.get_view_interval())
    formatter = axis.get_major_formatter()
    if isinstance(formatter, FuncFormatter) and formatter(1, 0) == "100%":  # it cuts 1.5% to 1%
        axis.set_major_formatter(PercentFormatter(1))
    elif isinstance(formatter, AutoDateFormatter):  # whole dates would run into each other
        axis.set_major_formatter(ConciseDateFormatter(axis.get_major_locator()))
    places = list(axis.get_majorticklocs())
    labels = axis.get_major_formatter().format_ticks(places)
    return [(place, str(label)) for place, label in zip(places, labels, strict=True) if low <= place <= high]


def _colour_of(mark: Any) -> Any:
    """The colour of a line, of a filled shape, or of a group of bars."""
    if isinstance(mark, Line2D):
        return mark.get_color()
    shape = mark[0] if isinstance(mark, tuple) else mark
    return shape.get_facecolor()[:3]
