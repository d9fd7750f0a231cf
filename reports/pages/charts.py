"""Line and bar charts. The marks are SVG that stretches with the window; the words are HTML, so they stay readable."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ...support.arrays import Floats
from .kit import Format, number_format, plain, render

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#9b59b6", "#56b4e9", "#8c6d31", "#e377c2", "#7f9f1f")
REFERENCE_COLOURS = ("#1f2937", "#8b95a5")
_MOST_TICKS = 6
_FEW_POINTS = 16
_DATE_STEPS = (
    *((f"{days}D", "%d %b") for days in (1, 2, 4, 7, 14)),
    *((months, "%b %Y") for months in ("MS", "2MS", "QS", "2QS")),
    *((f"{years}YS", "%Y") for years in (1, 2, 5, 10, 20, 100)),
)
_Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    log: bool = False

    def __call__(self, values: Any) -> Floats:
        """Positions in percent of the axis."""
        stretch = np.log if self.log else np.positive
        low, high = stretch(self.low), stretch(self.high)
        return np.asarray(100 * (stretch(np.asarray(values, dtype=float)) - low) / ((high - low) or 1))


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
) -> Markup:
    """A line for each column, over an index of dates or numbers. NaN leaves a gap.

    `unit` is ``%`` for fractions, or a suffix. Columns in `references` are dark and dashed, `dots` marks (x, y) points,
    and `zero` keeps 0 on the y axis. `log` takes effect when the values are positive and span a factor of 3.
    """
    values = lines.to_numpy(float)
    y, y_ticks, show = _value_axis(np.append(values, [0.0] * zero), unit, log)
    x, x_ticks = _index_axis(lines.index)
    across = x(_numbers(lines.index))
    series = []
    for name, colour, column in zip(lines.columns, _colours(lines.columns, references), values.T, strict=True):
        path = _path(across, 100 - y(column))
        marks = [
            (across[row], float(y(column[row])), f"{plain(name)}, {plain(lines.index[row])}: {show(column[row])}")
            for row in np.flatnonzero(np.isfinite(column) & (len(lines) <= _FEW_POINTS) & legend).tolist()
        ]
        series.append({"name": name, "colour": colour, "dashed": name in references, "path": path, "marks": marks})
    rings = [(float(x(_numbers(pd.Index([at])))[0]), float(y(value))) for at, value in dots]
    caption = f"{title} (log scale)" if y.log else title
    return _chart(caption, series, x_ticks, y_ticks, x_label, legend=legend, rings=rings)


def bar_chart(
    bars: pd.DataFrame, title: str, *, unit: str = "", x_label: str = "", references: Collection[str] = ()
) -> Markup:
    """A group of bars for each row, with a bar for each column. `unit` and `references` are as in `line_chart`."""
    values = bars.to_numpy(float)
    y, y_ticks, show = _value_axis(np.append(values, 0.0), unit, log=False)
    slot = 100 / max(len(bars), 1)
    width = 0.78 * slot / max(len(bars.columns), 1)
    labels = [plain(label) for label in bars.index]
    series = []
    for place, (name, colour) in enumerate(zip(bars.columns, _colours(bars.columns, references), strict=True)):
        boxes = [
            (
                slot * (row + 0.11) + width * place,
                100 - float(y(max(value, 0))),
                width,
                abs(float(y(value) - y(0))),
                f"{plain(name)}, {labels[row]}: {show(value)}",
            )
            for row, value in enumerate(values[:, place])
            if np.isfinite(value)
        ]
        series.append({"name": name, "colour": colour, "boxes": boxes})
    x_ticks = [(slot * (row + 0.5), label) for row, label in enumerate(labels)]
    if isinstance(bars.index, pd.DatetimeIndex) and len(bars) > 3:
        dates = _numbers(bars.index)
        x_ticks = [(slot * (np.searchsorted(dates, at) + 0.5), text) for at, text in _date_ticks(bars.index)]
    elif sum(map(len, labels)) > 60:
        x_ticks = x_ticks[:: -(-sum(map(len, labels)) // 60)]
    return _chart(title, series, x_ticks, y_ticks, x_label, legend=len(series) > 1, rings=[])


def _chart(title: str, series: list[Any], x_ticks: _Ticks, y_ticks: _Ticks, x_label: str, **more: Any) -> Markup:
    axes = {"x_ticks": x_ticks, "y_ticks": y_ticks, "x_label": x_label}
    return Markup(render("chart.html", title=title, series=series, **axes, **more))


def _path(x: Floats, y: Floats) -> str:
    """SVG path data. The pen lifts at a gap, and "h0" leaves a dot where it lands."""
    known = np.isfinite(y)
    steps = np.where(np.append(False, known)[:-1], "L%.2f %.2f", "M%.2f %.2fh0")[known]
    return "".join(steps.tolist()) % tuple(np.column_stack([x, y])[known].ravel().tolist())


def _colours(names: pd.Index, references: Collection[str]) -> list[str]:
    bright, dark = cycle(PALETTE), cycle(REFERENCE_COLOURS)
    return [next(dark if name in references else bright) for name in names]


def _value_axis(values: Floats, unit: str, log: bool) -> tuple[_Scale, _Ticks, Format]:
    """The scale, its ticks, and a format two digits finer than theirs."""
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    if high - low < 1e-9 * max(abs(high), 1e-3):
        low, high = low - (abs(low) / 10 or 0.01), high + (abs(high) / 10 or 0.01)
    log = log and high > 3 * low > 0
    if log:
        scale = _Scale(low / 1.05, high * 1.05, log=True)
        decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
        ticks = np.outer(decades, (1, 1.5, 2, 3, 5, 7) if high < 12 * low else (1, 2, 5)).ravel()
        ticks = ticks[(ticks >= scale.low) & (ticks <= scale.high)]
        ticks = ticks[:: -(-len(ticks) // 8)]
    else:
        margin = 0.04 * (high - low)
        scale = _Scale(low - margin * (low != 0), high + margin * (high != 0))
        ticks = _round_ticks(scale.low, scale.high)
    digits = _digits(ticks * (100 if unit == "%" else 1))
    kind, suffix = ("%", "") if unit == "%" else ("f", unit)
    label, fine = (number_format(f",.{count}{kind}", suffix) for count in (digits, digits + 2))
    return scale, [(float(scale(tick)), label(tick)) for tick in ticks], fine


def _index_axis(index: pd.Index) -> tuple[_Scale, _Ticks]:
    numbers = _numbers(index)
    if not len(numbers):
        return _Scale(0, 1), []
    scale = _Scale(numbers.min(), numbers.max())
    if scale.low == scale.high:
        return _Scale(scale.low - 1, scale.high + 1), [(50, plain(index[0]))]
    if isinstance(index, pd.DatetimeIndex):
        return scale, [(float(scale(at)), text) for at, text in _date_ticks(index)]
    ticks = numbers if len(numbers) <= _MOST_TICKS else _round_ticks(scale.low, scale.high)
    label = number_format(f".{_digits(ticks)}f")
    return scale, [(float(scale(tick)), label(tick)) for tick in ticks]


def _date_ticks(dates: pd.DatetimeIndex) -> _Ticks:
    span = (dates.max() - dates.min()).days
    steps = _DATE_STEPS[5:] if span > 90 else _DATE_STEPS
    for step, spelling in steps:
        ticks = pd.date_range(dates.min(), dates.max(), freq=step)
        if len(ticks) <= (_MOST_TICKS + 2 if spelling == "%Y" else _MOST_TICKS - 1):
            break
    return list(zip(_numbers(ticks).tolist(), ticks.strftime(spelling), strict=True))


def _round_ticks(low: float, high: float) -> Floats:
    """Multiples of 1, 2 or 5 times a power of ten."""
    least = (high - low) / _MOST_TICKS
    step = min(step for step in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least)) if step >= least)
    return np.asarray(np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step)


def _digits(ticks: Floats) -> int:
    """The fewest decimals that spell every tick."""
    return next((count for count in range(8) if np.allclose(ticks.round(count), ticks, rtol=1e-6, atol=1e-12)), 8)


def _numbers(index: pd.Index) -> Floats:
    """Dates become days."""
    days = (index - pd.Timestamp(0)) / pd.Timedelta(days=1) if isinstance(index, pd.DatetimeIndex) else index
    return np.asarray(days, dtype=np.float64)
