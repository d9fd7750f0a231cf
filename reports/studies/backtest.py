"""From a backtest's result to a `Run`: every table that its pages show, its labels and its verdict."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...feeds.panel import Panel
from ...signals.books.catalogue import make_books
from ...signals.cluster_names import name_clusters
from ...signals.ranking import Signal, elbows_to_frame, listed_signals, signals_to_frame
from ...signals.settings import FROM_PYTHON
from ...strategies.backtest import settings_to_trade
from ...strategies.result import EQUAL_WEIGHT, BacktestResult
from ...strategies.settings import TradingSettings
from ...support.errors import InputError
from ..description import Description, describe
from ..labels import book_labels, option_labels, unaffordable_label
from ..run import Run
from ..statistics.attribution import attribute, name_causes
from ..statistics.doubts import doubtful_effects
from ..statistics.exposures import measure_exposures
from ..statistics.groupings import compare_groupings
from ..statistics.listings import audit_table, list_pools, stock_sectors
from ..statistics.nulls import DRAWS, compare_with_nulls
from ..statistics.performance import against_index, performance, published_growth, returns_by_year, with_luck
from ..statistics.positions import idle_cash, stopped_positions, target_table, unaffordable_picks, unfilled_orders
from ..statistics.profits import cluster_profits, sector_profits, stock_profits
from ..statistics.scores import HOLD, ic_by_horizon, rank_ic, returns_by_quantile
from ..statistics.verdict import mood, verdict
from ..tables import UNNAMED_INDEX, empty_table
from .measure import NOT_THESE, is_users_score, measure, score_labels, worth_labels


def study_run(
    panel: Panel,
    signals: Sequence[Signal] | pd.DataFrame,
    result: BacktestResult,
    settings: TradingSettings | None = None,
    *,
    seed: int | None = None,
    index: pd.Series | None = None,
    description: Description | None = None,
) -> Run:
    """Work out every table of a backtest, and judge it against luck. No price after its last session is used.

    Parameters
    ----------
    panel : The prices that were traded.
    signals : The signals that were traded, or the table of ``signals.csv``.
    result : From `run_backtest`. The weights and pools are read from it.
    settings : Those that `run_backtest` was given. The result knows them, so they are only checked.
    seed : For the bootstrap and the nulls; else that of the signals.
    index : The closes of a published index, by date. The reports call it by the Series' name.
    description : How the run was made, if there is more to say than the signals and the result know.
    """
    signals = listed_signals(signals)
    settings = _traded_settings(panel, signals, result, settings)
    measured = measure(panel, signals, result, settings)
    grid, accounts, year = measured.grid, measured.accounts, measured.sessions_per_year
    description = description or _describe(panel, grid.signals[0], settings, accounts.dates)
    seed = description.seed if seed is None else seed

    summary = with_luck(measured.summary, measured.excess.to_numpy(), seed)
    ic = rank_ic(grid)
    profits = stock_profits(grid, accounts, result, frictionless=settings.frictionless)
    attribution = attribute(grid, accounts)
    pools, pool_members = list_pools(grid.signals, grid.ranked_symbols, result.books, result.targets)
    published = published_growth(index, grid.as_of[0], accounts.dates)
    elbow = elbows_to_frame(signals)
    unaffordable = unaffordable_picks(result)
    labels = score_labels(grid, ic) | worth_labels(grid, summary) | book_labels(summary)
    labels |= unaffordable_label(unaffordable, len(grid.periods))
    risk_free = pd.DataFrame({"date": accounts.dates, "rate": accounts.cash_rate})
    benchmark = performance(result.returns[[EQUAL_WEIGHT]], year, accounts.cash_rate)
    return Run(
        verdict=verdict(summary, traded=bool(result.orders["filled"].any()), frictionless=settings.frictionless),
        outcome=mood(summary),
        settings=settings,
        description=description.labelled(labels),
        sessions_per_year=year,
        null_draws=DRAWS,
        index_name=_index_name(index, description),
        returns=result.returns,
        summary=summary,
        signals=signals_to_frame(signals),
        weights=target_table(grid),
        orders=result.orders,
        holdings=result.holdings,
        actions=result.actions,
        daily=result.daily,
        profits=profits,
        sector_profits=sector_profits(profits, grid),
        cluster_profits=cluster_profits(profits, grid),
        attribution=attribution,
        exposures=measure_exposures(grid, accounts),
        causes=name_causes(attribution, grid, accounts),
        groupings=compare_groupings(grid, accounts, settings, ic[HOLD].mean(), year),
        benchmark=benchmark.rename_axis("book").reset_index(),
        pools=pools,
        pool_members=pool_members,
        clusters=name_clusters(signals, panel.sectors),
        unaffordable=unaffordable,
        periods=measured.excess.reset_index(),
        nulls=compare_with_nulls(grid, accounts, seed),
        ic=ic.reset_index(),
        horizons=ic_by_horizon(ic, grid, seed),
        quantiles=returns_by_quantile(grid, seed),
        years=returns_by_year(result.returns),
        cash=idle_cash(grid, accounts, result.orders),
        unfilled=unfilled_orders(grid, accounts, result.orders),
        stopped=stopped_positions(accounts, result),
        audit=audit_table(panel),
        doubtful=doubtful_effects(grid, accounts, result),
        stocks=stock_sectors(panel),
        published=published,
        against_index=against_index(result.returns, published, year),
        risk_free=risk_free if accounts.cash_rate.any() else empty_table("risk_free"),
        elbow=pd.DataFrame(columns=["as_of", "clusters", "sse", "chosen"]) if elbow is None else elbow,
    )


def _traded_settings(
    panel: Panel, signals: Sequence[Signal], result: BacktestResult, given: TradingSettings | None
) -> TradingSettings:
    if result.settings is None or not result.books:
        raise InputError("This result does not say what it traded. Pass one from run_backtest.")
    traded = TradingSettings(**result.settings.values_of(TradingSettings))
    if given is not None:
        expected = make_books(settings_to_trade(given, panel, signals))
        if [book.name for book in expected] != [book.name for book in result.books]:
            raise InputError(NOT_THESE)
    return traded


def _describe(panel: Panel, signal: Signal, settings: TradingSettings, dates: pd.DatetimeIndex) -> Description:
    """What a command would have said, from what the signals and the result remember."""
    options = settings.model_dump(mode="json", exclude_none=True)
    options |= {"start": f"{dates[0]:%Y-%m-%d}", "end": f"{dates[-1]:%Y-%m-%d}"}
    if signal.settings is None:
        if is_users_score(signal):  # or the pages would call its values returns
            options["score"] = f"{FROM_PYTHON}signals"
        return describe(panel, settings, options, last=dates[-1])
    options |= signal.settings.model_dump(mode="json", exclude_none=True, fallback=repr)
    return describe(panel, settings, options, last=dates[-1]).labelled(option_labels(dict(signal.settings)))


def _index_name(index: pd.Series | None, description: Description) -> str:
    """The Series' own name unless that only says what it holds; else its file's."""
    if index is not None and isinstance(index.name, str) and "close" not in index.name.lower():
        return index.name or UNNAMED_INDEX
    path = Path(description.settings.get("index", ""))
    return path.stem if path.suffix else UNNAMED_INDEX
