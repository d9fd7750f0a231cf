"""The page of ``compare``."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from markupsafe import Markup

from ...feeds.panel import FINDING_COLUMNS
from ..studies.compare import BASELINE, SCORED_SESSIONS, Comparison
from .charts import bar_chart, line_chart
from .heading import audit_labels, data_labels
from .kit import Format, decimal, number_format, percent, plain, render, table, whole

SPACE_NAMES = {
    "ratios": "daily price ratios, each stock centred and scaled",
    "residuals": "daily log returns with the market regressed out, each stock scaled",
    "rebased": "prices rebased to 1",
}
thousandths, tenths = number_format(".3f"), number_format(",.1f")
MEASURES: dict[str, tuple[str, Format]] = {
    "model": ("Model", plain),
    "coherence": ("Coherence", thousandths),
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
_WINDOW_COLUMNS = {
    "as_of": "Signal",
    "train_start": "Trained from",
    "train_end": "Trained to",
    "stocks": "Stocks",
    "k": "K",
    "scored_sessions": "Sessions scored",
}


def draw_comparison(comparison: Comparison) -> str:
    facts, windows = comparison.facts, comparison.windows
    models = list(comparison.summary["model"])
    coherence = windows.set_index("train_end")[models]
    ends = " to ".join(dict.fromkeys(map(plain, windows["train_end"].iloc[[0, -1]])))
    return render(
        "compare.html",
        title="Clustering methods side by side",
        subtitle=f"{len(windows)} training window{'s' * (len(windows) > 1)} ending {ends}; {seed_list(facts['seeds'])}",
        labels=comparison_labels(comparison),
        verdict=comparison.verdict,
        sessions=SCORED_SESSIONS,
        space=SPACE_NAMES[facts["space"]],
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
        windows=table(windows.rename(columns=_WINDOW_COLUMNS), dict.fromkeys(models, thousandths)),
    )


def headline(comparison: Comparison) -> pd.DataFrame:
    """The main measures as text, for a terminal."""
    columns = ["model", "coherence", "sc", "ch", "db", "clusters", "fit_seconds"]
    return pd.DataFrame({MEASURES[name][0]: comparison.summary[name].map(MEASURES[name][1]) for name in columns})


def study_labels(facts: Mapping[str, Any]) -> dict[str, str]:
    return data_labels(facts) | audit_labels(pd.DataFrame(facts["audit"], columns=list(FINDING_COLUMNS)))


def unequal_k(found: pd.Series, asked: float) -> dict[str, str]:
    """A label for the models whose number of clusters is over 2% from that asked for."""
    unequal = ", ".join(f"{model} has {plain(count)}" for model, count in found[abs(found / asked - 1) > 0.02].items())
    return {"Unequal K": f"K is {plain(asked)}, but {unequal}. Every measure depends on it."} if unequal else {}


def seed_list(seeds: list[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"


def comparison_labels(comparison: Comparison) -> dict[str, str]:
    labels, summary = study_labels(comparison.facts), comparison.summary.set_index("model")
    if (epochs := comparison.facts.get("settings", {}).get("epochs")) is not None:
        labels["Passes set"] = f"Every network was pre-trained with --epochs {epochs}, not its own number of passes."
    return labels | unequal_k(summary["clusters"], comparison.windows["k"].mean())


def _measures(summary: pd.DataFrame, columns: list[str]) -> Markup | None:
    """A table of the columns that have a value, if any has."""
    known = summary[["model", *columns]].dropna(axis=1, how="all")
    shown = [MEASURES[name] for name in known.columns]
    return table(known.set_axis([title for title, _ in shown], axis=1), dict(shown)) if len(shown) > 1 else None
