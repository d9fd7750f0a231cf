"""The plain tables that a backtest's folder and one date's pools share."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ...feeds.panel import FINDING_COLUMNS, Panel
from ...signals.ranking import Signal
from ...signals.selection import select_pools
from ...strategies.settings import TradingSettings


def pool_sizes(signals: Sequence[Signal], settings: TradingSettings) -> pd.DataFrame:
    rows = []
    for signal in signals:
        for threshold in settings.thresholds:
            pools = select_pools(signal.score, threshold, settings.direction)
            rows.append((signal.as_of, threshold, len(signal.score), pools.buy.sum(), pools.sell.sum()))
    return pd.DataFrame(rows, columns=["as_of", "threshold", "eligible", "buy", "sell"])


def stock_sectors(panel: Panel) -> pd.DataFrame:
    return pd.DataFrame({"symbol": panel.symbols, "sector": "" if panel.sectors is None else list(panel.sectors)})


def audit_table(panel: Panel) -> pd.DataFrame:
    return panel.findings[list(FINDING_COLUMNS)].assign(date=pd.to_datetime(panel.findings["date"]))


def audit_records(audit: pd.DataFrame) -> list[Any]:
    """The findings as they stand in ``run.json``."""
    return audit.assign(date=audit["date"].dt.strftime("%Y-%m-%d")).fillna("").to_dict("records")


def with_data_facts(facts: Mapping[str, Any], panel: Panel) -> dict[str, Any]:
    """`facts` as they will be read back from ``run.json``, with what the pages must say about the data."""
    stored = json.loads(json.dumps(dict(facts), default=str))
    return {**stored, "simulated": panel.simulated, "dated_membership": panel.dated_membership}
