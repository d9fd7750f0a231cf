"""Many settings traded side by side, and judged as one search."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...signals.cache import FitCache
from ...signals.ranking import Signal
from ...signals.settings import Direction, SignalSettings
from ...signals.walk_forward import signals_for_each
from ...strategies.backtest import run_backtest
from ...strategies.period_returns import holding_returns
from ...strategies.result import EQUAL_WEIGHT
from ...strategies.settings import TradingSettings
from ...support.workers import run_jobs, worker_count
from ..description import Description
from ..format_1 import upgrade_summary
from ..labels import labels_text
from ..statistics.bootstrap import FEWEST_PERIODS, SIGNIFICANCE, joint_bootstrap
from ..statistics.excess import hoped_signs, period_excess, period_of
from ..statistics.listings import audit_table
from ..statistics.overfitting import WARM_UP_PERIODS, choose_on_the_past, deflated_sharpe
from ..statistics.performance import sessions_per_year, summarise
from ..tables import SweepTables, best_first, trial_name

_BATCHES_PER_WORKER = 4  # each batch carries the prices
_BASKETS_WORTH_WORKERS = 5_000


class Sweep(SweepTables):
    """What `sweep` gives: a `verdict`, its `labels`, and a DataFrame for each CSV file of its folder."""

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, [labels_text(self.labels), self.verdict]))

    def _repr_html_(self) -> str:
        from ..pages.sweep import draw_sweep_headline

        return draw_sweep_headline(self)


@dataclass(frozen=True, eq=False)
class _Traded:
    """The books of one setting and direction, each table with a row or a column for each."""

    summary: pd.DataFrame
    excess: pd.DataFrame
    returns: pd.DataFrame
    benchmarks: pd.DataFrame


def sweep_settings(
    panel: Panel,
    variants: Sequence[SignalSettings],
    directions: Sequence[Direction],
    trading: TradingSettings,
    start: date,
    end: date,
    *,
    seed: int = 0,
    cache: FitCache | None = None,
    jobs: int | None = None,
    description: Description,
) -> Sweep:
    """Trade every book of `trading` under each variant and direction, from `start` to `end`."""
    walks = signals_for_each(panel, start, end, variants, cache=cache, jobs=jobs)
    keys = [_fingerprint(signals) for signals in walks]
    distinct = dict(zip(keys, walks, strict=True))  # such as Ward under several seeds
    done = dict(zip(distinct, _trade_all(panel, list(distinct.values()), directions, trading, end, jobs), strict=True))
    traded = [books for key in keys for books in done[key]]

    labels = [{**dict(variant), "direction": direction} for variant in variants for direction in directions]
    settings = pd.DataFrame([{name: _label(value) for name, value in label.items()} for label in labels])
    varied = [name for name in settings if settings[name].nunique() > 1]
    shown = settings[list(dict.fromkeys([*varied, "direction"]))]
    summary = pd.concat([books.summary for books in traded], ignore_index=True)
    summary = shown.loc[shown.index.repeat(len(traded[0].summary))].reset_index(drop=True).join(summary)

    as_of = pd.DatetimeIndex(min((books.excess.index for books in traded), key=len))
    excess = np.hstack([_by_period(books.excess, as_of) for books in traded])
    signs = np.tile(hoped_signs(trading), len(traded))
    luck = joint_bootstrap(signs * excess, seed=seed)
    low, high = np.sort([signs * luck.low, signs * luck.high], axis=0)
    summary = summary.assign(
        mean_excess=excess.mean(axis=0),
        mean_excess_low=low,
        mean_excess_high=high,
        p_value=luck.p_value,
        deflated_sharpe=deflated_sharpe(signs * excess),
    ).rename_axis("trial")
    returns, benchmarks = (
        pd.concat([getattr(books, name) for books in traded], axis=1, ignore_index=True)
        for name in ("returns", "benchmarks")
    )
    held = summary.index[summary["kind"] != "sell"]
    cost_of_trading = (summary["costs"] / (2 * summary["turnover"])).fillna(0)
    return finish_sweep(
        upgrade_summary(summary.reset_index()),
        pd.DataFrame(excess, as_of).rename(columns=str).reset_index(),
        choose_on_the_past(returns[held], benchmarks[held], as_of, cost_of_trading),
        audit_table(panel),
        tuple(varied),
        description,
    )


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
    verdict = _verdict(summary, len(periods), varied)
    return Sweep(verdict, _past_sentence(growth), varied, description, summary, periods, choices, growth, audit)


def _verdict(rows: pd.DataFrame, periods: int, varied: tuple[str, ...]) -> str:
    best = best_first(rows).iloc[0]
    found = f"the best of {len(rows)} books tried, {trial_name(best, varied)}, returned {best['total_return']:+.2%}"
    found += "" if best["kind"] == "long_short" else f" against the index's {best['index_return']:+.2%}"
    if periods < FEWEST_PERIODS:
        return f"Too few periods to tell skill from luck ({periods}, where {FEWEST_PERIODS} are needed): {found}."
    real = best["p_value"] <= SIGNIFICANCE and (best["kind"] == "sell" or best["excess_return"] > 0)
    return (
        f"Over {periods} periods {found}, which {'is unlikely to be' if real else 'cannot be told from'} luck "
        f"(p = {best['p_value']:.2g} allowing for them all; deflated Sharpe ratio {best['deflated_sharpe']:.2f})."
    )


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
        f"{earned['hindsight']:+.2%} for the best setting in hindsight."
    )


def _trade_all(
    panel: Panel,
    walks: list[list[Signal]],
    directions: Sequence[Direction],
    trading: TradingSettings,
    end: date,
    jobs: int | None,
) -> Iterator[list[_Traded]]:
    baskets = sum(map(len, walks)) * len(directions) * len(trading.books) * len(trading.thresholds)
    workers = worker_count(jobs) if baskets > _BASKETS_WORTH_WORKERS else 1
    size = -(-len(walks) // (_BATCHES_PER_WORKER * workers))
    batches = [walks[first : first + size] for first in range(0, len(walks), size)]
    each_way = [trading.model_copy(update={"direction": direction}) for direction in directions]
    work = partial(_trade_batch, panel, each_way, end)
    for batch in run_jobs(work, batches, total=len(batches), label="Trading", workers=workers):
        yield from batch


def _trade_batch(
    panel: Panel, each_way: list[TradingSettings], end: date, walks: list[list[Signal]]
) -> list[list[_Traded]]:
    return [[_trade(panel, signals, trading, end) for trading in each_way] for signals in walks]


def _trade(panel: Panel, signals: list[Signal], trading: TradingSettings, end: date) -> _Traded:
    result = run_backtest(panel, signals, trading, end=end, jobs=1)
    excess = period_excess(result.returns, holding_returns(panel, signals, trading.frictionless, end), trading)
    year = sessions_per_year(trading.market_record, panel.dates[panel.dates <= result.returns.index[-1]])
    summary = summarise(result, excess, trading, year, seed=0)
    benchmarks = np.outer(result.returns[EQUAL_WEIGHT], summary["kind"] != "long_short")
    return _Traded(summary, excess, result.returns[excess.columns], pd.DataFrame(benchmarks, result.returns.index))


def _by_period(excess: pd.DataFrame, as_of: pd.DatetimeIndex) -> np.ndarray:
    """Shorter holding periods are added up within the long one in which they begin."""
    begins = period_of(excess.index + pd.Timedelta(days=1), as_of)
    return excess.groupby(begins).sum().reindex(as_of, fill_value=0.0).to_numpy()


def _fingerprint(signals: list[Signal]) -> str:
    digest = hashlib.sha256()
    for signal in signals:
        digest.update(repr((signal.as_of, signal.symbols.tolist())).encode() + signal.score.tobytes())
    return digest.hexdigest()


def _label(value: object) -> str:
    return "default" if value is None else str(value)
