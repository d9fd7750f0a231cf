"""The warnings that a reader must see before trusting any figure. Every surface shows the ones made here."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

import pandas as pd

from ..feeds.findings import some_of
from ..feeds.markets.settings import MarketSettings
from ..feeds.panel import Panel

Labels = dict[str, str]
"""A short name, and a sentence or two that explain it."""

_SLIGHT = 0.00005  # a return that shows as 0.00%


def make_labels(panel: Panel, settings: MarketSettings, last: date | None = None) -> Labels:
    """The labels that follow from the prices and any command's `settings`. Findings after `last` are left out."""
    findings, options = panel.findings, dict(settings)
    if last is not None:
        findings = findings[~(pd.to_datetime(findings["date"]) > pd.Timestamp(last))]
    findings = findings[~((findings["kind"] == "stopped") & findings["symbol"].isin(_still_priced(panel, last)))]
    labels = source_labels(simulated=panel.simulated, dated_membership=panel.dated_membership)
    labels |= audit_labels(findings)
    trades_by_rules = not options.get("frictionless", True)
    if trades_by_rules and settings.for_prices(panel).lacks_a_share_rules(panel.symbols.tolist()):
        labels["A-shares without their rules"] = (
            "These A-shares are traded without lots, price limits, T+1 or stamp duty, because the market is not an "
            "A-share one. Use --market csi300."
        )
    return labels | option_labels(options)


def _still_priced(panel: Panel, last: date | None) -> pd.Index:
    """The stocks whose prices have not stopped by the last session."""
    stop = len(panel.dates) if last is None else int(panel.dates.searchsorted(pd.Timestamp(last), side="right"))
    return panel.symbols[(panel.close[stop - 1 :] > 0).any(axis=0)]


def source_labels(*, simulated: bool, dated_membership: bool) -> Labels:
    labels = {}
    if simulated:
        labels["Simulated data"] = "These prices are simulated, and say nothing about any real market."
    if not dated_membership:
        labels["Survivorship bias"] = (
            "Without dated membership, stocks that failed or left are probably missing, and this survivorship bias "
            "flatters the result. Pass --members to remove it."
        )
    return labels


def audit_labels(findings: pd.DataFrame) -> Labels:
    """What the data audit doubts: first about all of the data, then about single stocks."""
    labels = {}
    unadjusted = findings["kind"] == "unadjusted"
    general = findings["symbol"] == ""
    if (unadjusted & general).any():
        labels["No adjusted closes"] = findings.loc[unadjusted & general, "detail"].iloc[0]
    for row in findings[general & ~unadjusted & (findings["severity"] != "note")].to_dict("records"):
        labels[f"Data: {row['kind'].replace('_', ' ')}"] = row["detail"]
    doubted = findings.loc[~general & (findings["severity"] == "doubtful"), "symbol"]
    if len(doubted):
        latest_first = doubted[::-1].unique()
        labels["Doubtful prices"] = (
            f"The data audit has {counted(len(doubted), 'doubt')} about prices that stay in the data, for "
            f"{some_of(latest_first)}. `clusterpick data check` lists them."
        )
    return labels


def option_labels(options: Mapping[str, Any]) -> Labels:
    labels = {}
    for model in _models(options):
        if model == "sectors":
            labels["Hindsight"] = "The sector labels are not dated, so clusters made from them use hindsight."
        elif getattr(model, "hindsight", False):
            labels["Hindsight"] = f"The inputs of the model {model.name} were not known at the time."
    if options.get("frictionless"):
        labels["Frictionless"] = "Orders fill at the signal's own close, without costs, lots or limits, as none could."
    return labels


def book_labels(summary: pd.DataFrame) -> Labels:
    """The books that were not portfolios for most of the run."""
    books = [row for _, row in summary.iterrows()]
    labels = {}
    if idle := [f"{book['book']} ({book['mean_cash']:.0%})" for book in books if is_mostly_cash(book)]:
        labels["Mostly cash"] = (
            f"On average most of the account was in cash for {some_of(idle)}. Such a return says more about being "
            "out of the market than about the picks."
        )
    if narrow := [book["book"] for book in books if is_one_stock(book)]:
        labels["Mostly one stock"] = (
            f"On average one stock was over two thirds of what was invested for {some_of(narrow)}. Such a return is "
            "the story of a few stocks."
        )
    return labels


def is_mostly_cash(book: pd.Series) -> bool:
    """`book` is a row of a summary. One that is short the market is not in cash."""
    return bool(book["mean_cash"] > 0.5 and not book["exposure"] < -0.5)


def is_one_stock(book: pd.Series) -> bool:
    return bool(book["largest_weight"] > 2 / 3)


def unaffordable_label(unaffordable: pd.DataFrame, rebalances: int) -> Labels:
    """For the book that lost most of its target to picks of which one lot cost too much, if that was over 1%."""
    lost = unaffordable["weight"].abs().groupby(unaffordable["book"]).sum() / rebalances
    if not (lost > 0.01).any():
        return {}
    picks = unaffordable.loc[unaffordable["book"] == lost.idxmax(), "symbol"]
    return {
        "Unaffordable picks": (
            f"One lot cost too much for {lost.max():.0%} of what {lost.idxmax()} set out to hold, on average: most "
            f"often {some_of(picks.value_counts().index)}. Raise --cash, or hold fewer stocks with --top."
        )
    }


def unknown_worth_label(symbols: Iterable[str], summary: pd.DataFrame) -> Labels:
    """It quotes the book that would lose most, and the index. A book that was short would gain, and comes last."""
    loss = summary["total_return"] - summary["return_at_nothing"]
    loses = loss.max() > _SLIGHT
    book = summary.iloc[int(loss.argmax() if loses else loss.argmin())]
    index = f"{book['index_at_nothing']:+.2%} and not {book['index_return']:+.2%}"
    returns = f"{book['return_at_nothing']:+.2%} and not {book['total_return']:+.2%}"
    if loses:
        outcome = f"{book['book']} would have returned {returns}, and the index {index}"
    elif loss.min() < -_SLIGHT:
        outcome = f"{book['book']}, which was short, would have returned {returns}, and the index {index}"
    else:
        outcome = f"the index would have returned {index}"
    return {
        "Positions of unknown worth": (
            f"The prices of {some_of(symbols)} stop for good, and the data does not say what holders got, so they "
            f"count at their last price. At nothing, {outcome}."
        )
    }


def misdated_label(score: str, horizon: str, ic: float) -> Labels:
    """`horizon` is a column of a run's `ic`."""
    span = "the holding period" if horizon == "hold" else f"the next {counted(int(horizon[:-1]), 'session')}"
    return {
        "Score may be misdated": (
            f"The score ({score}) has a mean rank IC of {ic:+.2f} over {span}, which is too good to be true: honest "
            "scores reach a few hundredths. It may be misdated, and know the future. Date each value by the close at "
            "which it was first known."
        )
    }


def labels_text(labels: Mapping[str, str]) -> str:
    """A line for each label, for a terminal."""
    return "\n".join(f"{name}. {meaning}" for name, meaning in labels.items())


def with_labels(labels: Mapping[str, str], *paragraphs: str) -> str:
    """How a result prints in Python: its labels first."""
    return "\n\n".join([labels_text(labels), *paragraphs]).lstrip("\n")


def counted(number: int, noun: str) -> str:
    """Such as ``1 book`` or ``2 books``."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def numbered(names: Sequence[str]) -> list[str]:
    """Names that repeat become ``table 1``, ``table 2`` and so on."""
    counts, seen = Counter(names), Counter[str]()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name} {seen[name]}")
    return distinct


def _models(options: Mapping[str, Any]) -> list[Any]:
    """Every model that was fitted: those of a comparison, of a sweep's grid, or the one of any other command."""
    tried = options.get("models") or options.get("grid", {}).get("model") or options.get("model")
    return list(tried) if isinstance(tried, list | tuple) else [tried]
