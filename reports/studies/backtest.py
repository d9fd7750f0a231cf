"""From a backtest's result to a `Run`: every table that its pages show, and its verdict."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ...feeds.panel import Panel
from ...signals.ranking import Signal, signals_to_frame
from ...signals.settings import SignalSettings
from ...strategies.period_returns import HoldingPeriod, holding_returns
from ...strategies.result import EQUAL_WEIGHT, BacktestResult
from ...strategies.settings import TradingSettings
from ...support.errors import InputError
from ..description import Description, describe
from ..format_1 import upgrade_run
from ..run import Run
from ..statistics.excess import period_excess
from ..statistics.listings import audit_table, pool_sizes, stock_sectors
from ..statistics.nulls import DRAWS, compare_with_nulls
from ..statistics.performance import performance, returns_by_year, sessions_per_year, summarise
from ..statistics.positions import doubtful_effects, idle_cash, stopped_positions, unfilled_orders
from ..statistics.scores import ic_by_horizon, rank_ic, returns_by_quantile
from ..statistics.verdict import mood, verdict
from ..tables import list_books


def study_run(
    panel: Panel,
    signals: Sequence[Signal],
    result: BacktestResult,
    settings: TradingSettings,
    *,
    seed: int = 0,
    index: pd.Series | None = None,
    description: Description | None = None,
    facts: Mapping[str, Any] | None = None,
    elbow: pd.DataFrame | None = None,
    jobs: int | None = None,
) -> Run:
    """Study the `result` of trading `signals` under `settings`. Nothing after its last session enters a statistic.

    `index` holds the closes of a published index. `facts` go into ``run.json``; the pages describe the run from their
    ``"settings"``, a mapping of every option. `jobs` limits the threads.
    """
    settings = TradingSettings(**settings.values_of(TradingSettings)).for_prices(panel)
    returns = result.returns
    periods = _holding_periods(panel, signals, returns, settings)
    if description is None:
        options = settings.model_dump(mode="json", exclude_none=True) | (facts or {}).get("settings", {})
        plain = json.loads(json.dumps(options, default=str))
        described = describe(panel, settings, plain, last=returns.index[-1]).to_manifest()
        description = Description.from_manifest({**described, **(facts or {}), "settings": plain})
    year = sessions_per_year(settings.market_record, panel.dates[panel.dates <= returns.index[-1]])
    excess = period_excess(returns, periods, settings)
    summary = summarise(result, excess, settings, year, seed)
    ic = rank_ic(panel, periods)
    observe = description.settings.get("observe", SignalSettings().observe)
    tables = {
        "returns": returns,
        "summary": summary,
        "signals": signals_to_frame(signals),
        "orders": result.orders,
        "holdings": result.holdings,
        "actions": result.actions,
        "daily": result.daily,
        "benchmark": performance(returns[[EQUAL_WEIGHT]], year).rename_axis("book").reset_index(),
        "pools": pool_sizes(signals, settings),
        "periods": excess.reset_index(),
        "nulls": compare_with_nulls(periods, settings, seed, jobs),
        "ic": ic.reset_index(),
        "horizons": ic_by_horizon(ic, len(returns) / len(periods), seed),
        "quantiles": returns_by_quantile(periods, seed),
        "years": returns_by_year(returns),
        "cash": idle_cash(result, periods, settings),
        "unfilled": unfilled_orders(result.orders, periods),
        "stopped": stopped_positions(result, settings.cash),
        "audit": audit_table(panel),
        "doubtful": doubtful_effects(panel, result, periods, settings, observe),
        "stocks": stock_sectors(panel),
        "published": _published_growth(index, periods[0].signal.as_of, returns.index),
        "elbow": pd.DataFrame(columns=["as_of", "clusters", "sse", "chosen"]) if elbow is None else elbow,
    }
    return Run(
        verdict=verdict(summary, traded=bool(result.orders["filled"].any()), frictionless=settings.frictionless),
        outcome=mood(summary),
        settings=settings,
        description=description,
        sessions_per_year=year,
        null_draws=DRAWS,
        index_name="Published index",
        **upgrade_run(tables, settings.direction),
    )


def _holding_periods(
    panel: Panel, signals: Sequence[Signal], returns: pd.DataFrame, settings: TradingSettings
) -> list[HoldingPeriod]:
    if returns.empty:
        raise InputError("There is nothing to report: no session has followed the first signal yet.")
    periods = holding_returns(panel, signals, settings.frictionless, returns.index[-1])
    sessions = sum(len(period.dates) for period in periods)
    if sessions != len(returns) or set(returns.columns) != {*list_books(settings).index, EQUAL_WEIGHT}:
        raise InputError(
            "This result is not from these signals and settings. Pass the ones that the backtest was given."
        )
    return periods


def _published_growth(closes: pd.Series | None, as_of: pd.Timestamp, sessions: pd.Index) -> pd.DataFrame:
    """Growth from the first signal's close, for as long as `closes` last. No rows if they do not cover that day."""
    known = pd.Series() if closes is None else closes.dropna().sort_index()
    if known.empty or not known.index[0] <= as_of <= known.index[-1]:
        return pd.DataFrame(columns=["date", "growth"])
    levels = known.reindex(sessions[sessions <= known.index[-1]].insert(0, as_of), method="ffill")
    return pd.DataFrame({"date": levels.index, "growth": levels.to_numpy() / levels.iloc[0]})
