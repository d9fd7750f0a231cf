"""What stands at the top of every page of a run."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..tables import RunTables

MARKET_NAMES = {"sp500": "S&P 500", "csi300": "CSI 300"}


def market_name(market: str, facts: Mapping[str, Any]) -> str:
    return "Simulated market" if facts["simulated"] else MARKET_NAMES.get(market, "Your market")


def describe(run: RunTables) -> str:
    dates, costs = run.returns.index, "without costs" if run.settings.frictionless else "after costs"
    period = f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}"
    return " · ".join([period, run.settings.direction, *signal_options(run.facts), costs])


def signal_options(facts: Mapping[str, Any]) -> list[str]:
    options = facts.get("settings", {})
    return [f"{name} {options[name]}" for name in ("model", "train", "observe", "hold") if name in options]


def warning_labels(run: RunTables) -> dict[str, str]:
    """What a reader must know before trusting any figure."""
    return dict(run.labels)


def data_labels(facts: Mapping[str, Any]) -> dict[str, str]:
    labels = {}
    if facts["simulated"]:
        labels["Simulated data"] = "These prices are simulated, and say nothing about any real market."
    if not facts["dated_membership"]:
        labels["Survivorship bias"] = (
            "Without dated membership, stocks that failed or left are probably missing, and this survivorship bias "
            "flatters the result. Pass --members to remove it."
        )
    if facts.get("hindsight") or facts.get("settings", {}).get("model") == "sectors":
        labels["Hindsight"] = "The sector labels are not dated, so clusters made from them use hindsight."
    return labels


def audit_labels(audit: pd.DataFrame) -> dict[str, str]:
    """The doubts that are about all of the data, such as prices that were never adjusted."""
    general = audit[(audit["symbol"] == "") & (audit["severity"] != "note")]
    return {f"Data: {row['kind'].replace('_', ' ')}": row["detail"] for row in general.to_dict("records")}
