"""The page of ``compare``."""

from collections.abc import Sequence

import pandas as pd
from markupsafe import Markup

from ..labels import counted
from ..studies.comparison import BASELINE, SCORED_SESSIONS, Comparison
from .charts import Chart, bar_chart, line_chart
from .heading import provenance_table
from .kit import Columns, columns_table, decimal, number_format, percent, plain, render, table, whole

SPACE_NAMES = {
    "ratios": "daily price ratios, each stock centred and scaled",
    "residuals": "daily log returns with the market regressed out, each stock scaled",
    "rebased": "prices rebased to 1",
}
thousandths, tenths = number_format(".3f"), number_format(",.1f")
MEASURES: Columns = {
    "model": ("Model", plain),
    "coherence": ("Coherence", thousandths),
    "variance_explained": ("Variance explained", thousandths),
    "seed_sd": ("SD over seeds", thousandths),
    "lead_over_ward": ("Lead over ward", number_format("+.3f")),
    "lead_se": ("Its standard error", thousandths),
    "windows_ahead": ("Windows ahead", whole),
    **dict.fromkeys(["sc", "own_sc"], ("SC", thousandths)),
    **dict.fromkeys(["ch", "own_ch"], ("CH", tenths)),
    **dict.fromkeys(["db", "own_db"], ("DB", thousandths)),
    "sector_ami": ("AMI", thousandths),
    "same_sector": ("Pairs in one sector", percent),
    "seed_stability": ("Between seeds", thousandths),
    "window_stability": ("Between windows", thousandths),
    "clusters": ("Clusters", plain),
    "singletons": ("Stocks alone", plain),
    "median_size": ("Median size", plain),
    "largest": ("Largest", plain),
    "fit_seconds": ("Seconds a fit", decimal),
}
_TABLES = {
    "coherence": ["coherence", "seed_sd", "lead_over_ward", "lead_se", "windows_ahead", "clusters"],
    "common": ["sc", "ch", "db"],
    "own": ["own_sc", "own_ch", "own_db"],
    "sectors": ["sector_ami", "same_sector"],
    "stability": ["seed_stability", "window_stability"],
    "sizes": ["clusters", "singletons", "median_size", "largest", "fit_seconds"],
}
_HEDGES: Columns = {
    "variance_explained": MEASURES["variance_explained"],
    "lead_over_plain": ("Lead over plain tracking", number_format("+.3f")),
    "lead_se": MEASURES["lead_se"],
    "windows_ahead": MEASURES["windows_ahead"],
    "peers": ("Stocks in a basket, in effect", tenths),
}
_WINDOW_COLUMNS = {
    "as_of": "Signal",
    "train_start": "Trained from",
    "train_end": "Trained to",
    "stocks": "Stocks",
    "k": "K",
    "scored_sessions": "Sessions scored",
}


def draw_comparison(comparison: Comparison) -> str:
    description, windows = comparison.description, comparison.windows
    models = list(comparison.summary["model"])
    coherence = windows.set_index("train_end")[models]
    ends = " to ".join(dict.fromkeys(map(plain, windows["train_end"].iloc[[0, -1]])))
    hedges = comparison.hedges.reindex(columns=["basket", *_HEDGES]).set_index("basket").rename_axis("Basket")
    return render(
        "compare.html",
        title=f"{description.title}: clustering methods side by side",
        subtitle=f"{counted(len(windows), 'training window')} ending {ends}; {seed_list(comparison.seeds)}",
        hedges=columns_table(hedges, _HEDGES, index=True, csv="hedges.csv") if len(hedges) else None,
        hedges_by_window=_hedges_by_window(comparison) if len(hedges) and len(windows) > 1 else None,
        provenance=provenance_table(description),
        labels=comparison.labels,
        verdict=comparison.verdict,
        sessions=SCORED_SESSIONS,
        space=SPACE_NAMES[comparison.space],
        tables={name: _measures(comparison.summary, columns) for name, columns in _TABLES.items()},
        by_window=len(windows) > 1
        and line_chart(coherence, "Coherence by window", x_label="End of training", references=[BASELINE]),
        sizes=bar_chart(
            comparison.sizes.set_index("size")[models],
            "Share of stocks by the size of their cluster",
            unit="%",
            x_label="Stocks in the cluster",
            references=[BASELINE],
        ),
        windows=table(windows.rename(columns=_WINDOW_COLUMNS), dict.fromkeys(models, thousandths), csv="windows.csv"),
    )


def headline(comparison: Comparison) -> pd.DataFrame:
    """The main measures as text, for a terminal."""
    wanted = ["model", "coherence", "variance_explained", "sc", "ch", "db", "clusters", "fit_seconds"]
    columns = [name for name in wanted if name in comparison.summary]
    return pd.DataFrame({MEASURES[name][0]: comparison.summary[name].map(MEASURES[name][1]) for name in columns})


def seed_list(seeds: Sequence[int]) -> str:
    noun = "seeds" if len(seeds) > 1 else "seed"
    return f"{noun} {', '.join(map(str, seeds))}"


def _measures(summary: pd.DataFrame, columns: list[str]) -> Markup | None:
    """A table of the columns that have a value, if any has."""
    rows = summary.set_index("model").rename_axis("Model")[columns]
    if rows.isna().all(axis=None):
        return None
    return columns_table(rows, {name: MEASURES[name] for name in columns}, index=True, csv="summary.csv")


def _hedges_by_window(comparison: Comparison) -> Chart:
    lines = comparison.hedges_by_window.pivot(index="train_end", columns="basket", values="variance_explained")
    return line_chart(lines, "Variance explained by window", x_label="End of training", references=["plain tracking"])
