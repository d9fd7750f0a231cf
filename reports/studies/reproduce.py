"""The paper's Tables 3-6 and Figures 5-8 on one market's prices, beside its published numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...feeds.markets.record import LONGEST_HOLIDAY
from ...feeds.markets.settings import MarketSettings
from ...feeds.panel import Panel
from ...signals.clustering.cache import FitCache
from ...signals.clustering.fitting import default_cluster_count
from ...signals.ranking import Signal
from ...signals.schedule import period_rebalances
from ...signals.selection import select_pools
from ...signals.settings import SignalSettings
from ...signals.universe import Universe
from ...strategies.period_returns import holding_returns
from ...support.arrays import Floats
from ...support.errors import InputError
from ..description import Description, describe
from ..labels import with_labels
from .compare import compare_models, eligible_universe
from .paper_figures import cluster_lines, elbow_curve, price_lines
from .published import (
    EPOCHS,
    METHODS,
    NETWORK,
    SIMULATION_END,
    SIMULATION_START,
    THRESHOLDS,
    TRAINING_START,
    Published,
    published_for,
)

RANDOM_POOLS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    """Each table is saved as the CSV of its name. `inputs` is ``ratios``, or ``rebased`` for the variant.

    `mean`, `min` and `max` are over seeds.
    """

    claims: pd.DataFrame
    """inputs, claim, published, min, max: the paper's conclusions, as ranks and counts."""

    indicators: pd.DataFrame
    """inputs, model, indicator, published, mean, min, max: Table 3 or 4, and the other measures of `fits`."""

    pools: pd.DataFrame
    """inputs, book, threshold, published, mean, min, max, stocks, p_value: Table 5 or 6."""

    fits: pd.DataFrame
    """A row for each inputs, model and seed, with the measures of ``compare``."""

    pool_returns: pd.DataFrame
    """inputs, seed, book, threshold, stocks, growth, p_value. `p_value` is the share of random pools of the same size
    that did as well (for `sell`, as badly), and does not allow for the other pools tried."""

    clusters: pd.DataFrame
    """inputs, model, seed, symbol, cluster."""

    elbow: pd.DataFrame
    """inputs, clusters, sse, chosen: Figure 6."""

    lines: pd.DataFrame
    """inputs, chart, date, symbol, price: Figure 5 (whose `inputs` is empty), and Figure 7 or 8 for the first seed."""

    description: Description
    seeds: tuple[int, ...]
    rebased_seeds: tuple[int, ...]
    epochs: int
    coverage: float
    stocks: int
    """How many were eligible."""
    k: int
    """The number of clusters."""
    sessions: Mapping[str, int]
    """The lengths of the ``training``, ``observation`` and ``simulation`` windows."""
    equal_weight: float
    """What 1 became in the equal-weight average of the eligible stocks."""
    index: float | None
    """What 1 became in the published index, if it was given."""

    @property
    def labels(self) -> Mapping[str, str]:
        """What a reader must know before trusting any figure: a short name, and its explanation."""
        return self.description.labels

    def __repr__(self) -> str:
        return with_labels(self.labels, self.verdict)

    @property
    def verdict(self) -> str:
        claims = self.claims[self.claims["inputs"] == "ratios"].set_index("claim")
        here = {claim: _span(row["min"], row["max"]) for claim, row in claims.iterrows()}
        paper = claims["published"].map("{:.0f}".format)
        return (
            f"Among the five methods, TCN-Deep Clustering ranks {here['sc']} on SC, {here['ch']} on CH and "
            f"{here['db']} on DB (the paper: {paper['sc']}, {paper['ch']} and {paper['db']}). Its buy pool beats the "
            f"equal-weight average at {here['buy_over_equal_weight']} of the {len(THRESHOLDS)} thresholds. "
            "One month's returns cannot be told from luck."
        )


def reproduce_paper(
    panel: Panel,
    market: str,
    settings: SignalSettings,
    seeds: Sequence[int],
    rebased_seeds: Sequence[int] = (),
    *,
    index: pd.Series | None = None,
    cache: FitCache | None = None,
    jobs: int | None = None,
    description: Description | None = None,
) -> Reproduction:
    """Run the paper's five methods on daily ratios with `seeds`, and on rebased prices with `rebased_seeds`.

    The windows of `settings` are left at their defaults, which are the paper's. Without `settings.clusters`, K is the
    paper's, or its share of the stocks if they are too few for that.
    """
    paper = published_for(market)
    _check_dates(panel)
    [rebalance] = period_rebalances(panel.dates, settings, SIMULATION_START, SIMULATION_END)
    universe = eligible_universe(panel, settings, rebalance)
    stocks = len(universe.columns)
    count = settings.clusters or (paper.clusters if stocks > paper.clusters else default_cluster_count(stocks))
    index_growth = None if index is None else _index_growth(index, rebalance.as_of)
    growth = _stock_growth(universe)

    variants = {"ratios": seeds} | ({"rebased": rebased_seeds} if rebased_seeds else {})
    compared = {}
    for inputs, its_seeds in variants.items():
        chosen = settings.model_copy(update={"clusters": count, "rebased": inputs == "rebased"})
        compared[inputs] = compare_models(
            panel, [rebalance], chosen, list(METHODS), its_seeds, space=inputs, cache=cache, jobs=jobs
        )
    fits = _stack({inputs: one.fits for inputs, one in compared.items()}).drop(columns=["as_of", "window_stability"])
    clusters = _stack({inputs: one.clusters for inputs, one in compared.items()}).drop(columns="as_of")
    labels = (
        clusters[clusters["model"] == NETWORK].set_index("symbol").groupby(["inputs", "seed"], sort=False)["cluster"]
    )
    pool_returns = pd.concat(
        {key: _pool_returns(universe, one, growth, seeds[0]) for key, one in labels}, names=["inputs", "seed", None]
    ).reset_index(["inputs", "seed"])
    lines = {"": price_lines(universe, seeds[0])} | {
        inputs: cluster_lines(universe, labels.get_group((inputs, first)), paper, first)
        for inputs, (first, *_) in variants.items()
    }
    averages = {"equal_weight": float(growth.mean()), "index": index_growth}
    days = {"training": universe.windows.train, "observation": universe.windows.observe}
    days["simulation"] = panel.dates.slice_indexer(SIMULATION_START, SIMULATION_END)
    if description is None:
        options = {"market": market, "seed": seeds[0]}
        description = describe(panel, MarketSettings(market=market), options, command="reproduce", last=SIMULATION_END)
    return Reproduction(
        _claims(fits, pool_returns, averages, paper),
        _indicators(fits, paper),
        _pools(pool_returns, paper),
        fits,
        pool_returns.reset_index(drop=True),
        clusters,
        _stack({inputs: elbow_curve(universe, inputs, seeds[0]) for inputs in variants}),
        _stack(lines),
        description,
        seeds=tuple(seeds),
        rebased_seeds=tuple(rebased_seeds),
        epochs=EPOCHS if settings.epochs is None else settings.epochs,
        coverage=settings.coverage,
        stocks=stocks,
        k=int(compared["ratios"].windows["k"].iloc[0]),
        sessions={name: len(panel.dates[rows]) for name, rows in days.items()},
        equal_weight=float(growth.mean()),
        index=index_growth,
    )


def _check_dates(panel: Panel) -> None:
    if panel.dates[0] > TRAINING_START + LONGEST_HOLIDAY or panel.dates[-1] < SIMULATION_END:
        raise InputError(
            f"The paper's windows run from {TRAINING_START:%Y-%m-%d} to {SIMULATION_END:%Y-%m-%d}, and the prices from "
            f"{panel.dates[0]:%Y-%m-%d} to {panel.dates[-1]:%Y-%m-%d}. Bring prices that cover them, or use compare."
        )


def _index_growth(index: pd.Series, as_of: pd.Timestamp) -> float:
    closes = index.reindex([as_of, SIMULATION_END])
    if closes.isna().any():
        raise InputError(f"--index has no close on {closes.isna().idxmax():%Y-%m-%d}. Add it, or leave --index out.")
    return float(closes.iloc[1] / closes.iloc[0])


def _signal(universe: Universe, labels: np.ndarray) -> Signal:
    return Signal.from_returns(universe.rebalance.as_of, universe.symbols, labels, universe.observed_returns())


def _stock_growth(universe: Universe) -> Floats:
    """What 1 in each stock became over the simulation window, in the paper's accounting."""
    unclustered = _signal(universe, np.zeros_like(universe.columns))
    [period] = holding_returns(universe.panel, [unclustered], frictionless=True, end=SIMULATION_END)
    return 1 + period.earned


def _pool_returns(universe: Universe, labels: pd.Series, growth: Floats, seed: int) -> pd.DataFrame:
    score = _signal(universe, labels.to_numpy()).score
    # Column n - 1 holds the totals of random pools of n stocks.
    random_totals = np.random.default_rng(seed).permuted(np.tile(growth, (RANDOM_POOLS, 1)), axis=1).cumsum(axis=1)
    rows = []
    for book, sign in (("buy", 1), ("sell", -1)):
        for threshold in THRESHOLDS:
            pool = growth[getattr(select_pools(score, threshold), book)]
            row = {"book": book, "threshold": threshold, "stocks": len(pool), "growth": np.nan, "p_value": np.nan}
            if len(pool):
                as_good = sign * (random_totals[:, len(pool) - 1] - pool.sum()) > -1e-9
                row |= {"growth": pool.mean(), "p_value": (as_good.sum() + 1) / (RANDOM_POOLS + 1)}
            rows.append(row)
    return pd.DataFrame(rows)


def _indicators(fits: pd.DataFrame, paper: Published) -> pd.DataFrame:
    keys = ["inputs", "model", "indicator"]
    values = fits.drop(columns="seed").melt(keys[:2], var_name="indicator").groupby(keys, sort=False)["value"]
    spread = values.agg(["mean", "min", "max"]).reset_index()
    return _beside(spread, paper.indicator_table(), keys[1:])


def _pools(pool_returns: pd.DataFrame, paper: Published) -> pd.DataFrame:
    seeds = pool_returns.groupby(["inputs", "book", "threshold"], sort=False)
    spread = seeds["growth"].agg(["mean", "min", "max"]).join(seeds[["stocks", "p_value"]].mean()).reset_index()
    return _beside(spread, paper.pool_table(), ["threshold", "book"])


def _beside(found: pd.DataFrame, printed: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Add the cell of `printed` whose row and column are named in the two `keys`."""
    cells = printed.stack().reindex(pd.MultiIndex.from_frame(found[keys]))
    found.insert(3, "published", cells.to_numpy().tolist())
    return found


def _claims(
    fits: pd.DataFrame, pool_returns: pd.DataFrame, averages: Mapping[str, float | None], paper: Published
) -> pd.DataFrame:
    """The paper's "Average" is the published index, so its count against equal weight is unknown."""
    pools = {
        key: rows.pivot(index="threshold", columns="book", values="growth")
        for key, rows in pool_returns.groupby(["inputs", "seed"])
    }
    found = {
        key: _conclusions(scores.set_index("model"), pools[key], averages)
        for key, scores in fits.groupby(["inputs", "seed"])
    }
    values = pd.concat(found, names=["inputs", "seed", "claim"]).groupby(["inputs", "claim"], sort=False)
    claims = pd.DataFrame(values.agg(["min", "max"])).reset_index()
    printed = _conclusions(paper.indicator_table(), paper.pool_table(), {"index": paper.average})
    claims.insert(2, "published", claims["claim"].map(printed))
    return claims


def _conclusions(scores: pd.DataFrame, pools: pd.DataFrame, averages: Mapping[str, float | None]) -> pd.Series:
    """The network's rank on each indicator, and the number of thresholds at which the buy pool wins."""
    ranks = (scores[["sc", "ch", "db"]] * [-1, -1, 1]).round(9).rank(method="min").loc[NETWORK]
    rivals = {**averages, "sell": pools["sell"]}
    wins = {
        f"buy_over_{name}": np.nan if rival is None else (pools["buy"] > rival).sum() for name, rival in rivals.items()
    }
    return pd.Series(ranks.to_dict() | wins)


def _stack(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    filled = {inputs: table for inputs, table in tables.items() if len(table)}
    return pd.concat(filled, names=["inputs", None]).reset_index("inputs").reset_index(drop=True)


def _span(low: float, high: float) -> str:
    return "nowhere" if np.isnan(low) else f"{low:.0f}" if low == high else f"{low:.0f} to {high:.0f}"
