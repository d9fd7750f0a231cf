"""What the books set out to hold, and what they could not buy or sell."""

import numpy as np
import pandas as pd

from ...strategies.result import BacktestResult
from .accounts import Accounts
from .grid import PeriodGrid, positions_in

_BLOCKED_BUYS = ["no trading", "limit up", "volume cap", "margin limit", "unconfirmed price"]


def target_table(grid: PeriodGrid) -> pd.DataFrame:
    """book, as_of, symbol, weight: a row for each target weight that is not 0."""
    cells = [weights.nonzero() for weights in grid.weights.values()]
    period, stock = np.hstack(cells)
    columns = {
        "book": pd.Index(list(grid.weights)).take(np.repeat(range(len(cells)), [len(rows) for rows, _ in cells])),
        "as_of": grid.as_of.take(period),
        "symbol": grid.symbols.take(stock),
        "weight": np.concatenate([weights[own] for weights, own in zip(grid.weights.values(), cells, strict=True)]),
    }
    return pd.DataFrame(columns, copy=False)


def unaffordable_picks(result: BacktestResult) -> pd.DataFrame:
    """book, as_of, symbol, weight: the picks of which the account could not hold one lot."""
    rows = []
    for book, targets in result.targets.items():
        for target in (target for target in targets if target.unaffordable):
            weights = dict(zip(target.symbols.tolist(), target.weights.tolist(), strict=True))
            rows += [(book, target.as_of, symbol, weights[symbol]) for symbol in target.unaffordable]
    kinds = {"book": "str", "as_of": "datetime64[ns]", "symbol": "str", "weight": "float64"}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)


def idle_cash(grid: PeriodGrid, accounts: Accounts, orders: pd.DataFrame) -> pd.DataFrame:
    """The share of each account that was not in long positions after each rebalance's first session, by cause."""
    idle = np.nan_to_num(accounts.idle[grid.starts])
    wanted = np.column_stack([grid.weights[name].clip(0).sum(axis=1) for name in accounts.names])
    unwanted = np.minimum(idle, (1 - wanted).round(12).clip(0))

    buys = orders[orders["reason"].isin(_BLOCKED_BUYS) & (orders["side"] == "buy")]
    period = accounts.dates[grid.starts].get_indexer(pd.DatetimeIndex(buys["date"]))
    buys, period = buys[period >= 0], period[period >= 0]
    cells = positions_in(pd.Index(_BLOCKED_BUYS), buys["reason"]), period, positions_in(accounts.names, buys["book"])
    missed = np.zeros((len(_BLOCKED_BUYS), *idle.shape))
    np.add.at(missed, cells, ((buys["ordered"] - buys["filled"]) * buys["price"]).fillna(0).to_numpy(float))
    blocked = np.nan_to_num(missed / accounts.solvent_value[grid.starts])
    # A blocked sale raises no cash, so blocked buys can add up to more than was left.
    all_blocked = blocked.sum(axis=0)
    blocked *= np.minimum((idle - unwanted) / np.where(all_blocked > 0, all_blocked, np.inf), 1)

    rest = np.abs((idle - unwanted - blocked.sum(axis=0)).round(12))
    causes = {"empty pool": unwanted, **dict(zip(_BLOCKED_BUYS, blocked, strict=True)), "lots and rounding": rest}
    keys = pd.MultiIndex.from_product([grid.as_of, accounts.names])
    return pd.DataFrame({name: shares.ravel() for name, shares in causes.items()}, keys).reset_index()


def unfilled_orders(grid: PeriodGrid, accounts: Accounts, orders: pd.DataFrame) -> pd.DataFrame:
    """By book and reason: the tries that fell short, and the share of the value ordered that first tries missed."""
    price = orders["price"] * orders["date"].isin(accounts.dates[grid.starts])
    ordered = (orders["ordered"] * price).groupby(orders["book"]).transform("sum")
    missed = orders[["book", "reason"]].assign(share=(orders["ordered"] - orders["filled"]) * price / ordered)
    short = missed[missed["reason"] != "filled"].groupby(["book", "reason"])["share"]
    return short.agg(tries="size", share="sum").reset_index()


def stopped_positions(accounts: Accounts, result: BacktestResult) -> pd.DataFrame:
    """Positions closed out at their last price, and those still held at the end in a stock that is not trading."""
    closed = result.actions[result.actions["kind"] == "delisted"]
    closed = closed.assign(fate="closed out", shares=-closed["shares"], value=closed["cash"])
    held = result.positions[result.positions["idle"] > 0].assign(fate="still held", date=accounts.dates[-1])
    columns = ["book", "date", "symbol", "fate", "shares", "value"]
    rows = pd.concat([closed[columns], held[columns]], ignore_index=True).astype({"date": accounts.dates.dtype})
    account = accounts.opening[accounts.dates.searchsorted(rows["date"]), positions_in(accounts.names, rows["book"])]
    return rows.assign(weight=rows["value"] / account)
