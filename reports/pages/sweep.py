"""The page of a sweep: its verdict, heat maps, and what choosing on the past would have earned."""

from itertools import combinations
from typing import Any

import pandas as pd
from markupsafe import Markup

from ..statistics.overfitting import WARM_UP_PERIODS
from ..tables import SweepTables
from .charts import line_chart
from .heading import MARKET_NAMES
from .kit import decimal, p_value, percent, render, signed, table

_COLUMNS = {
    "total_return": ("Total return", signed),
    "excess_return": ("Over its benchmark", signed),
    "max_drawdown": ("Largest drawdown", percent),
    "p_value": ("p-value", p_value),
    "deflated_sharpe": ("Deflated Sharpe", decimal),
}
_CURVES = {"return": "Chosen on the past", "hindsight": "Best in hindsight", "benchmark": "Benchmark"}


def draw_sweep(sweep: SweepTables) -> str:
    facts, options = sweep.facts, sweep.facts.get("settings", {})
    market = "Simulated market" if facts["simulated"] else MARKET_NAMES.get(facts["market"], "Your market")
    costs = "without costs" if facts["frictionless"] else "after costs"
    return render(
        "sweep.html",
        title=f"{market}: a sweep of {len(sweep.summary)} books",
        subtitle=f"{options.get('start', '')} to {options.get('end', '')} · {costs}",
        labels=sweep.labels,
        verdict=sweep.verdict,
        best=table(best_trials(sweep, 20)),
        past=past_sentence(sweep),
        growth=_growth(sweep.choices),
        switches=_switches(sweep),
        maps=_heat_maps(sweep),
        warm_up=WARM_UP_PERIODS,
    )


def draw_sweep_headline(sweep: SweepTables) -> str:
    """For a notebook."""
    return Markup("<p><b>{}</b></p><p>{}</p>{}").format(
        sweep.verdict, past_sentence(sweep), table(best_trials(sweep, 10))
    )


def best_trials(sweep: SweepTables, count: int) -> pd.DataFrame:
    """The leading books, formatted. Those of the sell pool come last, since nobody would hold them."""
    rows = sweep.summary.assign(sold=sweep.summary["kind"] == "sell")
    rows = rows.sort_values(["sold", "excess_return"], ascending=[True, False]).head(count)
    figures = {title: rows[name].map(show) for name, (title, show) in _COLUMNS.items()}
    return rows[["book", *sweep.facts["varied"]]].assign(**figures)


def past_sentence(sweep: SweepTables) -> str:
    if sweep.choices.empty:
        return f"Choosing on past data alone needs over {WARM_UP_PERIODS} periods, and a book other than sell."
    earned = (1 + sweep.choices[list(_CURVES)]).prod() - 1
    return (
        f"Choosing the best setting on past data alone would have returned {earned['return']:+.2%} from "
        f"{sweep.choices['as_of'].iloc[0]:%Y-%m-%d}, against {earned['benchmark']:+.2%} for its benchmark and "
        f"{earned['hindsight']:+.2%} for the best setting in hindsight."
    )


def _growth(choices: pd.DataFrame) -> Markup | None:
    if choices.empty:
        return None
    growth = (1 + choices.set_index("as_of")[list(_CURVES)]).cumprod().shift(fill_value=1.0)
    return line_chart(growth.rename(columns=_CURVES), "Growth of 1, at each rebalance", references=["Benchmark"])


def _switches(sweep: SweepTables) -> Markup:
    changes = sweep.choices[sweep.choices["trial"].diff() != 0]
    return table(pd.DataFrame({"From": changes["as_of"], "Held": changes["trial"].map(sweep.name)}))


def _heat_maps(sweep: SweepTables) -> list[dict[str, Any]]:
    """Books and directions are kept apart, since a mean over opposite bets says nothing."""
    axes = [axis for axis in sweep.facts["varied"] if axis != "direction"]
    pairs = [(axis, "threshold") for axis in axes or ["direction"]] + list(combinations(axes, 2))
    sections = []
    for (kind, direction), rows in sweep.summary.groupby(["kind", "direction"], sort=False):
        grids = {
            f"{down} by {across}": rows.pivot_table("mean_excess", down, across, sort=False) for down, across in pairs
        }
        tables = {title: table(grid, signed, index=True, shade=0) for title, grid in grids.items()}
        sections.append({"title": f"{kind}, {direction}", "tables": tables})
    return sections
