"""The plain tables that a backtest's folder and one date's pools share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...feeds.panel import FINDING_COLUMNS, Panel
from ...signals.books.book import Book
from ...signals.books.target import BUY, SELL, Target, pool_names
from ...signals.ranking import Signal


def list_pools(
    signals: Sequence[Signal], symbols: pd.Index, books: Sequence[Book], targets: Mapping[str, Sequence[Target]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sizes of the pools that were traded, and their members: the tables `pools` and `pool_members`.

    `symbols` are those of one signal after another. Books of one level share their pools. A book without a level,
    such as neutral, has its name for one.
    """
    as_of = pd.DatetimeIndex([signal.as_of for signal in signals]).as_unit("ns")
    eligible = [len(signal.symbols) for signal in signals]
    period = np.repeat(np.arange(len(signals)), eligible)
    by_level: dict[str, list[Book]] = {}
    for book in books:
        by_level.setdefault(book.level or book.name, []).append(book)

    def members(level: str, side: int) -> np.ndarray:
        # With a buffer, a pool depends on what is held, so it is read from a book that holds it.
        book = max(by_level[level], key=lambda book: book.hoped_sign == side)
        pools = [target.pool[:size] for target, size in zip(targets[book.name], eligible, strict=True)]
        return np.flatnonzero(np.concatenate(pools) == side)

    sizes, rows, levels, sides = [], [], [], []
    for number, (level, (first, *_)) in enumerate(by_level.items()):
        buy, sell = members(level, BUY), members(level, SELL)
        keys = {"as_of": as_of, "level": level, "threshold": first.threshold, "eligible": eligible}
        buys, sells = (np.bincount(period[pool], minlength=len(signals)) for pool in (buy, sell))
        sizes.append(pd.DataFrame({**keys, "buy": buys, "sell": sells}))
        rows += [buy, sell]
        levels.append(np.full(len(buy) + len(sell), number))
        sides.append(np.repeat([BUY, SELL], [len(buy), len(sell)]))
    row = np.concatenate(rows)
    listed = {
        "as_of": as_of.take(period[row]),
        "level": pd.Index(list(by_level)).take(np.concatenate(levels)),
        "symbol": symbols.take(row),
        "side": pool_names(np.concatenate(sides)),
    }
    return pd.concat(sizes).sort_index(kind="stable").reset_index(drop=True), pd.DataFrame(listed, copy=False)


def stock_sectors(panel: Panel) -> pd.DataFrame:
    return pd.DataFrame({"symbol": panel.symbols, "sector": "" if panel.sectors is None else list(panel.sectors)})


def audit_table(panel: Panel) -> pd.DataFrame:
    return panel.findings[list(FINDING_COLUMNS)].assign(date=pd.to_datetime(panel.findings["date"]))


def audit_records(audit: pd.DataFrame) -> list[Any]:
    """The findings as they stand in ``run.json``."""
    return audit.assign(date=audit["date"].dt.strftime("%Y-%m-%d")).fillna("").to_dict("records")
