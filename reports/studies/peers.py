"""Each stock's basket of peers: what is in it, how well it tracked the stock on unseen days, and how it changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...feeds.symbols import normalise_symbol, spelling_market
from ...signals.cluster_names import name_clusters
from ...signals.clustering.cache import FitCache
from ...signals.ranking import Signal
from ...signals.schedule import Rebalance, earlier_rebalances, rebalance_at
from ...signals.settings import SignalSettings
from ...signals.universe import Universe
from ...signals.walk_forward import signals_at
from ...support.arrays import Floats
from ...support.errors import InputError
from ..description import Description
from ..labels import with_labels
from ..statistics.coherence import variance_explained

MOST_CHARTED = 20  # stocks whose growth is kept, day by day


@dataclass(frozen=True, eq=False, repr=False)
class Peers:
    """Each table is a CSV file of the folder, under the same name."""

    peers: pd.DataFrame
    """as_of, symbol, peer, weight: each stock's basket, largest weight first. Its weights add up to 1."""
    tracking: pd.DataFrame
    """as_of, symbol, cluster, sessions, variance_explained, risk_alone, risk_with_market, risk_with_basket, kept.

    There is a row for each stock and date, about the `sessions` from the end of training to that date. A risk is the
    standard deviation of daily returns: of the stock, or of the stock less a hedge. `kept` is the weight that the
    basket shares with that of the date before.
    """
    history: pd.DataFrame
    """as_of, symbol, peer, weight: the baskets of every date."""
    growth: pd.DataFrame
    """date, symbol, of_stock, of_basket, of_market: what 1 grew to since training, for the stocks that were named."""
    stocks: pd.DataFrame
    """symbol, sector, cluster: every stock that is eligible on the last date."""
    description: Description

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.description.labels)

    @property
    def latest(self) -> pd.DataFrame:
        """The rows of `tracking` for the last date."""
        rows: pd.DataFrame = self.tracking[self.tracking["as_of"] == self.tracking["as_of"].max()]
        return rows

    @property
    def verdict(self) -> str:
        """How well the baskets tracked their stocks, in one sentence."""
        judged = self.latest.dropna(subset="variance_explained")
        if judged.empty:
            return "Too few days have followed the training to judge the baskets on. Lengthen --gap."
        whose = f"{judged['symbol'].iloc[0]}'s basket"
        if len(judged) > 1:
            whose = f"on average over {len(judged):,} stocks, a basket"
        risk = judged[["risk_with_basket", "risk_with_market"]].mean()
        explained = judged["variance_explained"].mean()
        outcome = f"explained {explained:.0%} of" if explained > 0 else "explained none of"
        return (
            f"On the {judged['sessions'].iloc[0]} sessions after training, {whose} {outcome} the stock's variance "
            f"beyond the market. Hedging with it left a daily risk of {risk.iloc[0]:.2%}, against {risk.iloc[1]:.2%} "
            "with the market."
        )

    def __repr__(self) -> str:
        return with_labels(self.labels, self.verdict, self.peers.to_string(index=False, max_rows=20))


def study_peers(
    panel: Panel,
    symbols: Sequence[str],
    settings: SignalSettings,
    as_of: date,
    description: Description,
    *,
    start: date | None = None,
    cache: FitCache | None = None,
    jobs: int | None = None,
) -> Peers:
    """The baskets of `symbols`, or of every eligible stock, at the last close by `as_of` and at earlier dates.

    The earlier dates lie `settings.hold` apart, and go back to `start` or as far as the prices allow.
    """
    settings = settings.model_copy(update={"peers": "weighted"})
    last = rebalance_at(panel.dates, pd.Timestamp(as_of))
    named = _eligible_symbols(symbols, Universe.at(panel, settings, last), settings)
    rebalances = [*earlier_rebalances(panel.dates, settings, last, start), last]
    signals = signals_at(panel, rebalances, settings, cache=cache, jobs=jobs)
    if len(signals[-1].symbols) < 2:
        raise InputError(f"Only one stock is eligible on {last.as_of:%Y-%m-%d}, so it has no peers. Add others.")
    dated = [_Dated(panel, signal, rebalance, settings) for signal, rebalance in zip(signals, rebalances, strict=True)]
    dated = [each for each in dated if len(each.signal.symbols) > 1]

    baskets = [each.baskets(named) for each in dated]
    tracking = [each.tracking(named) for each in dated]
    for rows, now, before in zip(tracking[1:], baskets[1:], baskets, strict=False):
        rows["kept"] = rows["symbol"].map(_shared_weight(now, before))
    sectors = "" if panel.sectors is None else panel.sectors[signals[-1].symbols].to_numpy()
    return Peers(
        peers=baskets[-1],
        tracking=pd.concat(tracking, ignore_index=True),
        history=pd.concat(baskets, ignore_index=True),
        growth=dated[-1].growth(named[:MOST_CHARTED]),
        stocks=pd.DataFrame({"symbol": signals[-1].symbols, "sector": sectors, "cluster": dated[-1].cluster_names}),
        description=description,
    )


class _Dated:
    """One date's baskets, with the returns of the sessions that their training did not see."""

    def __init__(self, panel: Panel, signal: Signal, rebalance: Rebalance, settings: SignalSettings) -> None:
        assert signal.baskets is not None
        self.panel, self.signal, self.weights = panel, signal, signal.baskets
        universe = Universe.at(panel, settings, rebalance)
        unseen = slice(universe.windows.train.stop, universe.windows.observe.stop)
        self.dates = panel.dates[unseen.start - 1 : unseen.stop]
        self.returns = np.nan_to_num(universe.history(unseen).daily_returns()).T
        self.cluster_names = name_clusters([signal], panel.sectors)["name"].to_numpy()[signal.cluster]

    def baskets(self, named: list[str]) -> pd.DataFrame:
        stocks = self._stocks(named)
        pairs = self.weights[stocks].tocoo()
        order = np.lexsort((pairs.col, -pairs.data, pairs.row))
        symbols = self.signal.symbols
        columns = {"symbol": symbols[stocks[pairs.row[order]]], "peer": symbols[pairs.col[order]]}
        return pd.DataFrame({"as_of": self.signal.as_of, **columns, "weight": pairs.data[order]})

    def tracking(self, named: list[str]) -> pd.DataFrame:
        sessions, symbols = len(self.dates) - 1, self.signal.symbols
        hedges = {"alone": 0, "with_market": self.returns.mean(axis=0), "with_basket": self.weights @ self.returns}
        explained = np.full(len(symbols), np.nan)
        if sessions > 1:
            explained = variance_explained(self.panel, symbols, self.weights, self.dates[0], sessions).to_numpy()
        table = pd.DataFrame(
            {
                "as_of": self.signal.as_of,
                "symbol": symbols,
                "cluster": self.cluster_names,
                "sessions": sessions,
                "variance_explained": explained,
                **{f"risk_{name}": _daily_risk(self.returns - hedge) for name, hedge in hedges.items()},
                "kept": np.nan,
            }
        )
        return table.iloc[self._stocks(named)].reset_index(drop=True)

    def growth(self, named: list[str]) -> pd.DataFrame:
        stocks = self.signal.symbols.get_indexer(pd.Index(named, dtype=str))
        lines = {
            "of_stock": self.returns[stocks],
            "of_basket": self.weights[stocks] @ self.returns,
            "of_market": np.tile(self.returns.mean(axis=0), (len(stocks), 1)),
        }
        grown = {name: np.cumprod(1 + np.pad(daily, [(0, 0), (1, 0)]), axis=1).ravel() for name, daily in lines.items()}
        keys = {"date": np.tile(self.dates, len(stocks)), "symbol": self.signal.symbols[stocks].repeat(len(self.dates))}
        return pd.DataFrame(keys | grown)

    def _stocks(self, named: list[str]) -> np.ndarray:
        """The positions of those of `named` that are eligible on this date; of every stock if none was named."""
        if not named:
            return np.arange(len(self.signal.symbols))
        found = self.signal.symbols.get_indexer(pd.Index(named))
        return np.asarray(found[found >= 0])


def _daily_risk(returns: Floats) -> Floats:
    return np.asarray(returns.std(axis=1, ddof=1)) if returns.shape[1] > 1 else np.full(len(returns), np.nan)


def _shared_weight(now: pd.DataFrame, before: pd.DataFrame) -> pd.Series:
    """By symbol, for the stocks that had a basket before."""
    pairs = now[now["symbol"].isin(before["symbol"])].merge(before, how="left", on=["symbol", "peer"])
    return pairs[["weight_x", "weight_y"]].fillna(0).min(axis=1).groupby(pairs["symbol"]).sum()


def _eligible_symbols(symbols: Sequence[str], universe: Universe, settings: SignalSettings) -> list[str]:
    """`symbols` as the prices spell them. One that has no basket is refused, with the reason."""
    known = universe.panel.symbols
    market, left_out = spelling_market(known, "other"), universe.left_out(settings)
    spelled = [symbol if symbol in known else normalise_symbol(symbol, market) for symbol in symbols]
    for symbol in spelled:
        if symbol not in known:
            alike = get_close_matches(symbol, known.tolist())
            hint = f"Did you mean {' or '.join(alike)}?" if alike else "Check its spelling."
            raise InputError(f"{symbol} is not in the prices. {hint}")
        if symbol in left_out:
            raise InputError(
                f"{symbol} has no basket on {universe.rebalance.as_of:%Y-%m-%d}, since it is not eligible: "
                f"{left_out[symbol]}. Choose another stock or --as-of."
            )
    return list(dict.fromkeys(spelled))
