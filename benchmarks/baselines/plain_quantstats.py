"""Tear-sheets as a quantstats user would draw them."""

import logging
import warnings
from pathlib import Path

import pandas as pd
import quantstats


def draw_sheets(returns: pd.DataFrame, benchmark: pd.Series, folder: Path) -> None:
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        for book, column in returns.items():
            quantstats.reports.html(column, benchmark, output=folder / f"{book}.html", title=book)
