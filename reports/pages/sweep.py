"""The page of a sweep: its verdict, heat maps, and what choosing on the past would have earned."""

from itertools import combinations
from typing import Any

import pandas as pd
from markupsafe import Markup

from ..labels import counted
from ..statistics.overfitting import WARM_UP_PERIODS
from ..tables import SweepTables
from .charts import Chart, line_chart
from .evidence import AUDIT_COLUMNS
from .heading import settings_table
from .kit import Columns, decimal, first_rows, p_value, percent, render, setting_text, signed, table

_COLUMNS: Columns = {
    "total_return": ("Total return", signed),
    "excess_return": ("Less its benchmark's", signed),
    "max_drawdown": ("Largest drawdown", percent),
    "p_value": ("p-value", p_value),
    "deflated_sharpe": ("Deflated Sharpe", decimal),
}
_CURVES = {"chosen": "Chosen on the past", "hindsight": "Best in hindsight", "benchmark": "Benchmark"}


def draw_sweep(sweep: SweepTables) -> str:
    options = sweep.description.settings
    costs = "without costs" if options.get("frictionless") else "after costs"
    doubts = sweep.audit[sweep.audit["severity"] != "note"].sort_values("severity", kind="stable")
    return render(
        "sweep.html",
        title=f"{sweep.description.title}: a sweep of {counted(len(sweep.summary), 'book')}",
        subtitle=f"{options.get('start', '')} to {options.get('end', '')} · {costs}",
        labels=sweep.labels,
        verdict=sweep.verdict,
        varied=sweep.varied,
        best=table(best_trials(sweep, 20).set_index("book").rename_axis("Book"), index=True, csv="summary.csv"),
        past=sweep.past,
        growth=_growth(sweep),
        switches=_switches(sweep),
        maps=_heat_maps(sweep),
        warm_up=WARM_UP_PERIODS,
        fixed=settings_table(sweep.fixed),
        doubts=first_rows(doubts, AUDIT_COLUMNS, "audit.csv"),
    )


def draw_sweep_headline(sweep: SweepTables) -> str:
    """For a notebook."""
    summary = table(best_trials(sweep, 10))
    return render("headline.html", verdict=sweep.verdict, cause=sweep.past, labels=sweep.labels, summary=summary)


def best_trials(sweep: SweepTables, count: int) -> pd.DataFrame:
    """The leading books, as text."""
    rows = sweep.ranked().head(count)
    settings = {axis: rows[axis].map(setting_text) for axis in sweep.varied}
    figures = {title: rows[name].map(show) for name, (title, show) in _COLUMNS.items()}
    return pd.DataFrame({"book": rows["book"], **settings, **figures})


def _growth(sweep: SweepTables) -> Chart | None:
    if sweep.growth.empty:
        return None
    growth = sweep.growth.set_index("date")[list(_CURVES)].rename(columns=_CURVES)
    return line_chart(growth, "Growth of 1, at the end of each period", references=["Benchmark"])


def _switches(sweep: SweepTables) -> Markup:
    changes = sweep.choices[sweep.choices["trial"].diff() != 0]
    return table(pd.DataFrame({"From": changes["as_of"], "Held": changes["trial"].map(sweep.name)}), csv="choices.csv")


def _heat_maps(sweep: SweepTables) -> list[dict[str, Any]]:
    """Books and directions are kept apart, since a mean over opposite bets says nothing."""
    axes = [axis for axis in sweep.varied if axis != "direction"]
    trials = sweep.summary.assign(pool=sweep.summary["level"].replace("", "none"))
    trials = trials.assign(**{axis: trials[axis].map(setting_text) for axis in axes})
    pairs = [(axis, "pool") for axis in axes or ["direction"]] + list(combinations(axes, 2))
    sections = []
    for (kind, direction), rows in trials.groupby(["kind", "direction"], sort=False):
        tables = {}
        for down, across in pairs:
            grid = rows.pivot_table("mean_excess", down, across, sort=False)
            tables[f"{down} by {across}"] = table(grid, signed, index=True, shade=0, csv="summary.csv")
        sections.append({"title": f"{kind}, {direction}", "tables": tables})
    return sections
