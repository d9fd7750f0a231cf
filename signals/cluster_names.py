"""Names for clusters, whose numbers mean nothing from one fit to the next."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .ranking import Signal, listed_signals

CLUSTER_COLUMNS = ("as_of", "cluster", "name", "centre", "sector", "size")


def name_clusters(signals: Signal | Iterable[Signal] | pd.DataFrame, sectors: pd.Series | None = None) -> pd.DataFrame:
    """A row for each signal and cluster, with the `CLUSTER_COLUMNS`.

    `centre` is the stock that moved most with the rest of its cluster in training, and `sector` the commonest known
    one among `sectors`, which are by symbol. `name` joins the two, as in ``XOM (Energy)``. Ties go by the alphabet,
    as do all centres in a table of signals, which does not record how central each stock was.
    """
    signals = [signal for signal in listed_signals(signals) if len(signal.symbols)]
    if not signals:
        return pd.DataFrame(columns=list(CLUSTER_COLUMNS))
    sizes = [len(signal.symbols) for signal in signals]
    symbols = signals[0].symbols.append([signal.symbols for signal in signals[1:]])
    signal_of = np.arange(len(signals)).repeat(sizes)
    cluster = np.concatenate([signal.cluster for signal in signals])
    centrality = np.concatenate([_centrality(signal) for signal in signals])

    group = pd.factorize(signal_of * (cluster.max() + 1) + cluster, sort=True)[0]
    centres = _first_of_each(group, np.lexsort((-centrality, group)))
    centre = pd.Series(symbols.take(centres), dtype=str)
    sector = _main_sectors(group, symbols, sectors)
    return pd.DataFrame(
        {
            "as_of": pd.DatetimeIndex([signal.as_of for signal in signals]).as_unit("ns")[signal_of[centres]],
            "cluster": cluster[centres],
            "name": centre.where(sector == "", centre + " (" + sector + ")"),
            "centre": centre,
            "sector": sector,
            "size": np.bincount(group),
        }
    )


def _centrality(signal: Signal) -> np.ndarray:
    return np.zeros(len(signal.symbols)) if signal.centrality is None else np.nan_to_num(signal.centrality, nan=-1)


def _first_of_each(group: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The first entry of `order` for each group, where `order` runs through the groups in turn."""
    return np.asarray(order[np.flatnonzero(np.diff(group[order], prepend=-1))])


def _main_sectors(group: np.ndarray, symbols: pd.Index, sectors: pd.Series | None) -> pd.Series:
    if sectors is None:
        return pd.Series("", range(group.max() + 1), dtype=str)
    stock, distinct = pd.factorize(symbols)
    codes, names = pd.factorize(sectors.reindex(distinct).fillna(""), sort=True)
    sector = codes[stock]
    pair = pd.factorize(group * len(names) + sector)[0]
    votes = np.bincount(pair)[pair] * np.asarray(names != "")[sector]
    return pd.Series(names.take(sector[_first_of_each(group, np.lexsort((sector, -votes, group)))]), dtype=str)
