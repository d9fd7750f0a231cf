"""Many settings traded side by side, and judged as one search."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...signals.books.catalogue import make_books
from ...signals.clustering.cache import FitCache
from ...signals.ranking import Signal
from ...signals.schedule import period_rebalances
from ...signals.scores.catalogue import open_score
from ...signals.settings import SignalSettings
from ...signals.walk_forward import signals_for_each
from ...strategies.backtest import run_backtest, settings_to_trade
from ...strategies.settings import TradingSettings
from ...support.arrays import Floats
from ...support.workers import run_jobs, worker_count
from ..description import Description
from ..labels import Labels, option_labels, with_labels
from ..statistics.listings import audit_table
from ..statistics.overfitting import WARM_UP_PERIODS, choose_on_the_past, deflated_sharpe
from ..statistics.performance import with_luck
from ..statistics.scores import HOLD, rank_ic
from ..statistics.verdict import sweep_verdict
from ..tables import SweepTables, best_first, trial_name
from .measure import is_users_score, measure, score_labels, worth_labels
from .sweep_grid import Grid
lazy from ..pages.sweep import draw_sweep_headline

_BATCHES_PER_WORKER = 4  # each batch carries the prices
_BASKETS_WORTH_WORKERS = 5_000
_SCORES_AT_ONCE = 3_000_000  # of one stock at one rebalance; each takes about 150 bytes


class Sweep(SweepTables):
    """What `sweep` gives: a `verdict`, its `labels`, and a DataFrame for each CSV file of its folder."""

    def __repr__(self) -> str:
        return with_labels(self.labels, self.verdict)

    def _repr_html_(self) -> str:
        return draw_sweep_headline(self)


@dataclass(frozen=True, eq=False)
class _Traded:
    """The books of one setting, each table with a row or a column for each."""

    summary: pd.DataFrame
    excess: pd.DataFrame
    returns: pd.DataFrame
    benchmarks: pd.DataFrame
    labels: Labels


def sweep_settings(
    panel: Panel,
    grid: Grid,
    start: date,
    end: date,
    description: Description,
    *,
    cache: FitCache | None = None,
    jobs: int | None = None,
) -> Sweep:
    """Trade every book of every combination in `grid`, from `start` to `end`."""
    variants, terms = [each.settings for each in grid.signals], [each.settings for each in grid.trading]
    traded = _trade_every_setting(panel, variants, terms, start, end, cache, jobs)

    values = pd.DataFrame([{**signal.labels, **trading.labels} for signal in grid.signals for trading in grid.trading])
    varied = tuple(str(name) for name in values if values[name].nunique() > 1)
    shown = values[list(dict.fromkeys([*varied, "direction"]))]
    shown = shown.loc[shown.index.repeat([len(books.summary) for books in traded])].reset_index(drop=True)
    summary = shown.join(pd.concat([books.summary for books in traded], ignore_index=True))

    as_of = pd.DatetimeIndex(min((books.excess.index for books in traded), key=len))
    excess = np.hstack([_by_period(books.excess, as_of) for books in traded])
    summary = with_luck(summary, excess, description.seed).assign(periods=len(as_of))
    summary["deflated_sharpe"] = deflated_sharpe(summary["hoped_sign"].to_numpy() * excess)

    held = summary.index[summary["hoped_sign"] > 0]
    returns = pd.concat([books.returns for books in traded], axis=1, ignore_index=True)
    benchmarks = pd.concat([books.benchmarks for books in traded], axis=1, ignore_index=True)
    cost_of_trading = (summary["costs"] / (2 * summary["turnover"])).fillna(0)
    choices = choose_on_the_past(returns[held], benchmarks[held], as_of, cost_of_trading)

    for settings in [*variants, *terms]:
        description = description.labelled(option_labels(dict(settings)))
    labels_of_rows = [books.labels for books in traded for _ in range(len(books.summary))]
    for row in reversed(best_first(summary).index):  # of labels with one name, the best row's is shown
        description = description.labelled(labels_of_rows[row])
    periods = pd.DataFrame(excess, as_of).rename(columns=str).reset_index()
    summary = summary.rename_axis("trial").reset_index()
    return finish_sweep(summary, periods, choices, audit_table(panel), varied, description)


def finish_sweep(
    summary: pd.DataFrame,
    periods: pd.DataFrame,
    choices: pd.DataFrame,
    audit: pd.DataFrame,
    varied: tuple[str, ...],
    description: Description,
) -> Sweep:
    """Add what follows from a sweep's tables alone: its sentences, and the growth of its choices."""
    growth = _growth(choices, pd.Timestamp(description.settings["end"]))
    verdict = sweep_verdict(summary, len(periods), partial(trial_name, varied=varied))
    return Sweep(verdict, _past_sentence(growth), varied, description, summary, periods, choices, growth, audit)


def _growth(choices: pd.DataFrame, end: pd.Timestamp) -> pd.DataFrame:
    """Each period's return is known when the next begins, and the last one's at `end`."""
    curves = ["chosen", "hindsight", "benchmark"]
    if choices.empty:
        return pd.DataFrame(columns=["date", *curves])
    grown = (1 + choices[["return", "hindsight", "benchmark"]]).cumprod().to_numpy()
    growth = pd.DataFrame(np.vstack([np.ones(len(curves)), grown]), columns=curves)
    growth.insert(0, "date", pd.DatetimeIndex([*choices["as_of"], end]).as_unit("ns"))
    return growth


def _past_sentence(growth: pd.DataFrame) -> str:
    if growth.empty:
        return f"Choosing on past data alone needs over {WARM_UP_PERIODS} periods, and a book other than sell."
    earned = growth.drop(columns="date").iloc[-1] - 1
    return (
        f"Choosing the best setting on past data alone would have returned {earned['chosen']:+.2%} from "
        f"{growth['date'].iloc[0]:%Y-%m-%d}, against {earned['benchmark']:+.2%} for its benchmark and "
        f"{earned['hindsight']:+.2%} for the setting that, in hindsight, was best from that date."
    )


def _trade_every_setting(
    panel: Panel,
    variants: list[SignalSettings],
    terms: list[TradingSettings],
    start: date,
    end: date,
    cache: FitCache | None,
    jobs: int | None,
) -> list[_Traded]:
    """The books of each of `variants` under each of `terms`.

    Signals are large, so they are made and traded a round at a time. Rounds share their fits through `cache`.
    """
    rebalances = max(len(period_rebalances(panel.dates, each, start, end)) for each in variants)
    size = max(_SCORES_AT_ONCE // (rebalances * len(panel.symbols)), 1)
    for settings in variants[size:]:  # a bad file in a later round is refused before any work
        open_score(settings, panel)

    baskets = len(variants) * rebalances * sum(len(make_books(each)) for each in terms)
    workers = worker_count(jobs) if baskets > _BASKETS_WORTH_WORKERS else 1
    done: dict[str, list[_Traded]] = {}

    def trade_round(some: list[SignalSettings]) -> list[_Traded]:
        walks = signals_for_each(panel, start, end, some, cache=cache, jobs=jobs)
        keys = [_fingerprint(signals) for signals in walks]  # Ward under several seeds, say, is traded once
        new = {key: signals for key, signals in zip(keys, walks, strict=True) if key not in done}
        if new:
            done.update(zip(new, _trade_all(panel, list(new.values()), terms, end, workers), strict=True))
        return [books for key in keys for books in done[key]]

    rounds = [variants[first : first + size] for first in range(0, len(variants), size)]
    return [books for some in rounds for books in trade_round(some)]


def _trade_all(
    panel: Panel, walks: list[list[Signal]], terms: Sequence[TradingSettings], end: date, workers: int
) -> Iterator[list[_Traded]]:
    """For each walk, its books under each of `terms`."""
    tasks = [(signals, settings_to_trade(trading, panel, signals)) for signals in walks for trading in terms]
    size = -(-len(tasks) // (_BATCHES_PER_WORKER * workers))
    batches = [tasks[first : first + size] for first in range(0, len(tasks), size)]
    work = partial(_trade_batch, panel, end)
    done = run_jobs(work, batches, total=len(batches), label="Trading", workers=workers)
    traded = [books for batch in done for books in batch]
    return (traded[first : first + len(terms)] for first in range(0, len(traded), len(terms)))


def _trade_batch(panel: Panel, end: date, tasks: list[tuple[list[Signal], TradingSettings]]) -> list[_Traded]:
    return [_trade(panel, signals, trading, end) for signals, trading in tasks]


def _trade(panel: Panel, signals: list[Signal], trading: TradingSettings, end: date) -> _Traded:
    measured = measure(panel, signals, run_backtest(panel, signals, trading, end=end, jobs=1), trading)
    grid, accounts = measured.grid, measured.accounts
    ic = rank_ic(grid) if is_users_score(signals[0]) else rank_ic(grid, horizons=())
    return _Traded(
        measured.summary.assign(ic=ic[HOLD].mean()),
        measured.excess,
        pd.DataFrame(accounts.returns, accounts.dates),
        pd.DataFrame(accounts.benchmarks, accounts.dates),
        score_labels(grid, ic) | worth_labels(grid, measured.summary),
    )


def _by_period(excess: pd.DataFrame, as_of: pd.DatetimeIndex) -> Floats:
    """Shorter holding periods are added up within the long one in which they begin."""
    totals = np.zeros((len(as_of), excess.shape[1]))
    np.add.at(totals, np.maximum(as_of.searchsorted(excess.index, side="right") - 1, 0), excess.to_numpy())
    return totals


def _fingerprint(signals: list[Signal]) -> str:
    """Equal for signals that every book would trade alike."""
    digest = hashlib.sha256(repr(signals[0].ranks_returns).encode())
    for signal in signals:
        digest.update(repr((signal.as_of, signal.observed_from, signal.names)).encode())
        digest.update(signal.score.tobytes() + signal.value.tobytes() + signal.cluster.tobytes())
    return digest.hexdigest()
