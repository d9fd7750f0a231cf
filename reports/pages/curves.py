"""Growth and drawdown, for each kind of book."""

from dataclasses import dataclass

import pandas as pd

from ...strategies.result import EQUAL_WEIGHT
from ..tables import RunTables, drawdowns
from .charts import Chart, line_chart

INDEX = "Equal-weight index"
CASH = "Cash"
_KINDS = {
    "buy": ("To buy", "The buy pool."),
    "sell": ("To sell", "The sell pool, held long to show what was avoided. It is expected to lag."),
    "long_short": ("Long-short", "100% long the buy pool and 100% short the sell pool."),
    "tilt": ("Tilt", "The index, with the sell pool's weight moved to the buy pool."),
    "neutral": ("Neutral", "Every stock in proportion to its score, 100% long and 100% short."),
}


@dataclass(frozen=True)
class Curves:
    """The charts of the books that are of one kind and share a benchmark."""

    name: str
    meaning: str
    books: list[str]
    growth: Chart
    lead: Chart
    drawdown: Chart


def kind_name(kind: str) -> str:
    return _KINDS[kind][0] if kind in _KINDS else kind


def cash_returns(run: RunTables) -> pd.Series:
    """What cash earned on each session of the run."""
    rates = run.risk_free.set_index("date")["rate"].astype(float)
    return rates.reindex(run.returns.index, fill_value=0.0)


def all_curves(run: RunTables) -> list[Curves]:
    groups = run.summary.groupby(["kind", "benchmark"], sort=False)["book"]
    return [_curves(run, str(kind), list(books), benchmark == "cash") for (kind, benchmark), books in groups]


def _curves(run: RunTables, kind: str, books: list[str], against_cash: bool) -> Curves:
    benchmark = CASH if against_cash else INDEX
    returns = run.returns[books].copy()
    returns[benchmark] = cash_returns(run) if against_cash else run.returns[EQUAL_WEIGHT]
    start = pd.DataFrame(0.0, run.periods["as_of"].iloc[:1], returns.columns)
    returns = pd.concat([start, returns])
    growth = (1 + returns).cumprod()
    lead = growth[books].sub(growth[benchmark], axis=0)
    if len(run.published) and not against_cash:
        growth[run.index_name] = run.published.set_index("date")["growth"]
    name, meaning = _KINDS.get(kind, (kind, "A book of your own."))
    falls = drawdowns(returns[books] if against_cash else returns)
    return Curves(
        name,
        f"{meaning} Its benchmark is {'cash' if against_cash else 'the equal-weight index'}.",
        books,
        line_chart(growth, f"{name}: growth of 1", references=[benchmark, run.index_name], log=True),
        line_chart(lead, f"{name}: return so far, less the benchmark's", unit="%", zero=True),
        line_chart(falls, f"{name}: drawdown", unit="%", references=[benchmark], zero=True),
    )
