"""The warnings that a reader must see before trusting any figure. Every surface shows the ones made here."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import pandas as pd

from ..feeds.findings import some_of
from ..feeds.markets.settings import MarketSettings
from ..feeds.panel import Panel

Labels = dict[str, str]
"""A short name, and a sentence or two that explain it."""


def make_labels(panel: Panel, settings: MarketSettings, last: date | None = None) -> Labels:
    """The labels that follow from the prices and any command's `settings`. Findings after `last` are left out."""
    findings, options = panel.findings, dict(settings)
    if last is not None:
        findings = findings[~(pd.to_datetime(findings["date"]) > pd.Timestamp(last))]
    labels = source_labels(simulated=panel.simulated, dated_membership=panel.dated_membership)
    labels |= audit_labels(findings)
    trades_by_rules = not options.get("frictionless", True)
    if trades_by_rules and settings.for_prices(panel).lacks_a_share_rules(panel.symbols.tolist()):
        labels["A-shares without their rules"] = (
            "These A-shares are traded without lots, price limits, T+1 or stamp duty, because the market is not an "
            "A-share one. Use --market csi300."
        )
    return labels | option_labels(options)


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
    if "sectors" in _models(options):
        labels["Hindsight"] = "The sector labels are not dated, so clusters made from them use hindsight."
    if options.get("frictionless"):
        labels["Frictionless"] = "Orders fill at the signal's own close, without costs, lots or limits, as none could."
    return labels


def labels_text(labels: Mapping[str, str]) -> str:
    """A line for each label, for a terminal."""
    return "\n".join(f"{name}. {meaning}" for name, meaning in labels.items())


def counted(number: int, noun: str) -> str:
    """Such as ``1 book`` or ``2 books``."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _models(options: Mapping[str, Any]) -> list[Any]:
    """Every model that was fitted: those of a comparison, of a sweep's grid, or the one of any other command."""
    tried = options.get("models") or options.get("grid", {}).get("model") or options.get("model")
    return list(tried) if isinstance(tried, list | tuple) else [tried]
