"""Does a score foretell returns within its groups? A quick look at every date, with no books, costs or tests of luck.

The definitions are those of alphalens with ``group_adjust=True``, and the tests compare the two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...feeds.files.values import read_values
from ...feeds.findings import some_of
from ...feeds.panel import Panel
from ...signals.dated_table import find_symbols
from ...signals.ranking import Signal, signals_to_frame
from ...support.arrays import Floats, Integers
from ...support.errors import InputError
from ..labels import Labels, audit_labels, misdated_label, source_labels, with_labels
from ..statistics.grid import growth_between
from ..statistics.ranks import centred_ranks, correlation, means_by, quantile_numbers, sums_by
from ..statistics.scores import HORIZONS, QUANTILES, too_good

_MOST_QUANTILES = 100


@dataclass(frozen=True, eq=False, repr=False)
class ScoreStudy:
    """Each table has a column for each horizon, such as ``21d``. A date whose horizon passes the prices has NaN."""

    ic: pd.DataFrame
    """By date: Spearman's correlation of the score with later returns less their group's mean."""
    quantile_returns: pd.DataFrame
    """By quantile of the score, from 1 for the lowest: the mean of those same returns, averaged over the dates."""
    factor_returns: pd.DataFrame
    """By date: the return of weights in proportion to the score less its group's mean.

    Every group has the same gross weight, and these add up to 1.
    """
    labels: Labels
    """What a reader must know before trusting any figure: a short name, and its explanation."""

    @property
    def summary(self) -> pd.DataFrame:
        """By horizon: the IC's mean and spread, the top quantile's lead over the bottom one, and the factor return."""
        spread = self.quantile_returns.iloc[-1] - self.quantile_returns.iloc[0]
        columns = {"mean_ic": self.ic.mean(), "ic_std": self.ic.std(), "top_less_bottom": spread}
        return pd.DataFrame({**columns, "factor_return": self.factor_returns.mean()}).rename_axis("horizon")

    def __repr__(self) -> str:
        return with_labels(self.labels, self.summary.to_string())


def study_score(
    panel: Panel,
    score: pd.DataFrame | pd.Series | Path | str,
    groups: pd.Series | Sequence[Signal] | pd.DataFrame | None = None,
    *,
    horizons: Sequence[int] = HORIZONS,
    quantiles: int = QUANTILES,
) -> ScoreStudy:
    """The group-neutral rank IC, quantile returns and factor returns of `score`, on each of its dates.

    Parameters
    ----------
    panel : The prices. A stock counts on a date if it is a member, and has a confirmed bar, a value and a group.
        Returns are total returns from that date's close, and a stock whose prices stop keeps its last price.
    score : A file or table of values by date and symbol, wide or long, or a Series as alphalens and qlib have it.
        A value is known from the close of its date, and one dated between sessions is used at the next close.
    groups : A Series by symbol, such as ``panel.sectors``. Or signals, as a list or as a run's table, whose clusters
        hold from each signal's date to the next. Without it, all stocks are one group.
    horizons : The numbers of sessions over which later returns are measured.
    quantiles : Into how many parts each date's stocks are cut by their score. Equal scores stay together.
    """
    if not horizons or not all(isinstance(days, int | np.integer) and days > 0 for days in horizons):
        raise InputError(f"horizons cannot be {horizons!r}. Give numbers of sessions, such as (1, 5, 21).")
    if not 2 <= quantiles <= _MOST_QUANTILES:
        raise InputError(f"quantiles cannot be {quantiles!r}. Give a number from 2 to {_MOST_QUANTILES}.")
    rows, values = _on_sessions(panel, read_values(score).astype(np.float64))
    group = _group_numbers(panel, rows, groups)
    # An unconfirmed jump enters the prices a session late, where it would pass for a later return.
    has_price = panel.traded[rows] & ~panel.unconfirmed[rows]
    counted = ~np.isnan(values) & panel.member[rows] & has_price & (group >= 0)
    if not counted.any():
        raise InputError("No stock has a value, a group and a bar on the same date. Check the symbols and the dates.")
    values, group = np.where(counted, values, np.nan), np.where(counted, group, -1)

    ranks, weights = centred_ranks(values), _factor_weights(values, group)
    quantile = quantile_numbers(values, quantiles)
    prices = panel.last_adj_close
    ic, quantile_returns, factor_returns = {}, {}, {}
    for days in dict.fromkeys(horizons):
        known, name = slice(np.count_nonzero(rows + days < len(prices))), f"{days}d"
        later = growth_between(prices[rows[known]], prices[rows[known] + days]) - 1
        later[~counted[known]] = np.nan
        neutral = later - _of_own_group(means_by(group[known], later), group[known])
        ic[name] = pd.Series(correlation(ranks[known], centred_ranks(neutral)))
        quantile_returns[name] = pd.DataFrame(means_by(quantile[known], neutral, quantiles)).mean()
        earned = np.nansum(weights[known] * later, axis=1)
        factor_returns[name] = pd.Series(np.where(counted[known].any(axis=1), earned, np.nan))

    def by_date(columns: dict[str, pd.Series]) -> pd.DataFrame:
        return pd.DataFrame(columns).reindex(range(len(rows))).set_axis(panel.dates[rows].rename("date"))

    labels = source_labels(simulated=panel.simulated, dated_membership=panel.dated_membership)
    labels |= audit_labels(panel.findings)
    spacing = max((rows[-1] - rows[0]) / max(len(rows) - 1, 1), 1)
    overlaps = [max(round(days / spacing), 1) for days in dict.fromkeys(horizons)]
    if found := too_good(by_date(ic), counted.sum(axis=1).mean(), overlaps):
        labels |= misdated_label("given", *found)
    by_quantile = pd.DataFrame(quantile_returns).set_axis(pd.RangeIndex(1, quantiles + 1, name="quantile"))
    return ScoreStudy(by_date(ic), by_quantile, by_date(factor_returns), labels)


def _on_sessions(panel: Panel, table: pd.DataFrame) -> tuple[Integers, Floats]:
    """The rows of the sessions at whose closes `table` has news, and its values on them for each of the stocks."""
    columns = find_symbols(table.columns, panel.symbols)
    if (columns < 0).all():
        raise InputError(
            f"No symbol of the score is in the prices. It has {some_of(table.columns)}, and they have "
            f"{some_of(panel.symbols)}. Spell them alike."
        )
    table = table.loc[panel.dates[0] : panel.dates[-1]].dropna(how="all")
    if table.empty:
        raise InputError(
            f"The score has no value from {panel.dates[0]:%Y-%m-%d} to {panel.dates[-1]:%Y-%m-%d}, which the prices "
            "cover. Check its dates."
        )
    table = table.set_axis(panel.dates.searchsorted(table.index))
    if not table.index.is_unique:
        table = table.groupby(level=0).last()
    return table.index.to_numpy(), np.where(columns >= 0, table.to_numpy(np.float64).take(columns, axis=1), np.nan)


def _group_numbers(
    panel: Panel, rows: Integers, groups: pd.Series | Sequence[Signal] | pd.DataFrame | None
) -> Integers:
    """(rows, stocks): each stock's group, from 0; -1 where it has none."""
    shape = len(rows), len(panel.symbols)
    if groups is None:
        return np.zeros(shape, np.int64)
    if isinstance(groups, pd.Series):
        if groups.index.nlevels > 1 or not groups.index.is_unique:
            raise InputError("groups must name each symbol once. For groups that change over time, pass signals.")
        return np.broadcast_to(pd.factorize(groups.reindex(panel.symbols))[0], shape)
    signals = groups if isinstance(groups, pd.DataFrame) else signals_to_frame(groups)
    if not {"as_of", "symbol", "cluster"} <= set(signals):
        raise InputError("A table of groups needs the columns as_of, symbol and cluster, as a run's signals have.")
    signal, dates = pd.factorize(pd.to_datetime(signals["as_of"]), sort=True)
    # The last row and column, which -1 finds, stand for no signal yet and for a stock without prices.
    numbers = np.full((len(dates) + 1, shape[1] + 1), -1)
    numbers[signal, panel.symbols.get_indexer(pd.Index(signals["symbol"]))] = pd.factorize(signals["cluster"])[0]
    return numbers[dates.searchsorted(panel.dates[rows], side="right") - 1, :-1]


def _factor_weights(values: Floats, group: Integers) -> Floats:
    lead = values - _of_own_group(means_by(group, values), group)
    lead[np.abs(lead) <= 1e-13 * np.abs(values)] = 0  # the mean of equal values may miss them by rounding
    size = sums_by(group, np.abs(lead))
    weights = np.nan_to_num(lead / _of_own_group(np.where(size > 0, size, np.nan), group))
    gross = np.abs(weights).sum(axis=1, keepdims=True)
    return np.asarray(weights / np.where(gross > 0, gross, 1))


def _of_own_group(by_group: Floats, group: Integers) -> Floats:
    return np.take_along_axis(by_group, group, axis=1)
