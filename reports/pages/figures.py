"""The overview's charts as plotly figures, for a notebook."""

from datetime import date
from typing import Any

import pandas as pd

from ...support.errors import InputError
from ..tables import RunTables
from .causes import cause_charts
from .curves import all_curves
from .evidence import score_charts
from .heading import score_words
from .stocks import colour_limit, market_map, size_charts


def run_figures(run: RunTables, book: str | None = None, as_of: date | str | None = None) -> dict[str, Any]:
    """`plotly.graph_objects.Figure` objects by name, as `Run.figures` describes them."""
    book = book or run.best_book
    if book not in set(run.summary["book"]):
        raise InputError(f"This run has no book {book!r}. Choose one of {', '.join(run.summary['book'])}.")
    [curves] = [each for each in all_curves(run) if book in each.books]
    charts = {"growth": curves.growth, "lead": curves.lead, "drawdown": curves.drawdown}
    charts |= zip(("attribution", "exposures", "sectors"), cause_charts(run)[book], strict=False)
    charts |= zip(("ic", "quantiles"), score_charts(run), strict=True)
    charts |= zip(("buy_pools", "sell_pools"), size_charts(run.pools), strict=False)
    words = score_words(run.description)
    charts["map"] = market_map(_signal_rows(run, as_of), run.clusters, words, colour_limit(run.signals))
    return {name: chart.to_figure() for name, chart in charts.items()}


def _signal_rows(run: RunTables, as_of: date | str | None) -> pd.DataFrame:
    signals = run.signals if as_of is None else run.signals[run.signals["as_of"] <= pd.Timestamp(as_of)]
    if signals.empty and as_of is not None:
        raise InputError(f"This run has no signal on or before {as_of}. Choose a later as_of.")
    latest: pd.DataFrame = signals[signals["as_of"] == signals["as_of"].max()]
    return latest
