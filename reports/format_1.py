"""Folders of format 1, brought up to today's tables as they are read. The files themselves are never changed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .description import without_old_paths
from .tables import NEW_IN_FORMAT_2, empty_table

_UNKNOWN_FIGURES = (
    *("gross_return", "exposure", "matched_return", "mean_stocks", "largest_weight"),
    *("return_at_nothing", "index_at_nothing"),
)


def is_format_1(manifest: Mapping[str, Any]) -> bool:
    return "labels" not in manifest


def upgrade_run(tables: Mapping[str, pd.DataFrame], direction: str) -> dict[str, pd.DataFrame]:
    """Add the tables and columns that format 1 lacks. Those that need the prices stay empty."""
    signals, pools = tables["signals"], tables["pools"]
    return {
        **tables,
        **{name: empty_table(name) for name in NEW_IN_FORMAT_2},
        "audit": without_old_paths(tables["audit"]),
        "summary": upgrade_summary(tables["summary"]),
        "signals": signals.assign(value=signals["observed_return"], peer_value=signals["cluster_return"]),
        "pools": pools.assign(level=pools["threshold"].map(_level)),
        "pool_members": _pool_members(signals, pools["threshold"].unique(), direction),
    }


def upgrade_summary(summary: pd.DataFrame) -> pd.DataFrame:
    """In format 1 the kind of a book decided its benchmark and which way was good."""
    against_cash = summary["kind"] == "long_short"
    return summary.assign(
        level=summary["threshold"].map(_level),
        benchmark=np.where(against_cash, "cash", "index"),
        hoped_sign=np.where(summary["kind"] == "sell", -1, 1),
        benchmark_return=summary["index_return"].mask(against_cash, 0.0),
        periods=summary["rebalances"],
        **dict.fromkeys(_UNKNOWN_FIGURES, np.nan),
    )


def _level(threshold: float) -> str:
    return np.format_float_positional(threshold, trim="-")


def _pool_members(signals: pd.DataFrame, thresholds: np.ndarray, direction: str) -> pd.DataFrame:
    """Format 1 had one rule: a pool is the stocks whose score is beyond the threshold."""
    appeal = signals["score"] if direction == "momentum" else -signals["score"]
    pools = [
        signals.loc[chosen, ["as_of", "symbol"]].assign(level=_level(threshold), side=side)
        for threshold in thresholds
        for side, chosen in (("buy", appeal > threshold), ("sell", appeal < -threshold))
    ]
    return pd.DataFrame(pd.concat(pools, ignore_index=True), columns=list(NEW_IN_FORMAT_2["pool_members"]))
