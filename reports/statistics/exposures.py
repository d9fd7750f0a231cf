"""What each book leant on: the market, sectors, momentum, volatility and liquidity, and what each of them earned.

A stock's traits use only prices up to the signal's close. A factor's return comes from one regression in each period,
across the eligible stocks.
"""

import numpy as np
import pandas as pd

from ...support.arrays import Flags, Floats, Integers
from .accounts import Accounts
from .grid import PeriodGrid, growth_between

STYLES = ("momentum", "volatility", "liquidity")
_YEAR, _QUARTER, _MONTH = 252, 63, 21  # in sessions
_FEWEST_SESSIONS = 10
_MOST_DEVIATIONS = 3


def measure_exposures(grid: PeriodGrid, accounts: Accounts) -> pd.DataFrame:
    """book, as_of, factor, sector, exposure, benchmark, earned: for the target weights, from close to close.

    A period's `earned` adds up to the return of the weights less that of the benchmark, since the factor `specific`
    takes what the others leave.
    """
    returns, index_weights = grid.close_to_close, grid.index_weights
    beta, styles = stock_traits(grid)
    sectors = pd.Series("", grid.symbols) if grid.panel.sectors is None else grid.panel.sectors.iloc[grid.columns]
    sector, sector_names = pd.factorize(sectors, sort=True)
    in_sector = np.eye(len(sector_names))[sector]

    index = (index_weights * returns).sum(axis=1, keepdims=True)
    style_returns, sector_returns = _regress(returns - beta * index, styles, in_sector, grid.eligible)
    shown = slice(0 if grid.panel.sectors is None else None)
    factor_returns = np.hstack([index, style_returns, sector_returns[:, shown]])
    factors = pd.Index(["market", *STYLES, *["sector"] * len(sector_names[shown]), "specific"])
    names = pd.Index([""] * (1 + len(STYLES)) + [*sector_names[shown], ""], dtype=str)

    def exposure_of(weights: Floats) -> Floats:
        traits = [np.einsum("ps,ps->p", weights, trait) for trait in (beta, *styles)]
        return np.column_stack([*traits, (weights @ in_sector)[:, shown]])

    of_index, unmeasured = exposure_of(index_weights), np.full((len(returns), 1), np.nan)
    figures = []
    for book in accounts.books:
        weights, share_of_index = grid.weights[book.name], float(book.benchmark == "index")
        exposure, benchmark = exposure_of(weights), share_of_index * of_index
        earned = (exposure - benchmark) * factor_returns
        excess = np.einsum("ps,ps->p", weights, returns)[:, None] - share_of_index * index
        specific = excess - earned.sum(axis=1, keepdims=True)
        figures.append(np.dstack([[exposure, benchmark, earned], [unmeasured, unmeasured, specific]]))
    exposure, benchmark, earned = np.stack(figures, axis=1).reshape(3, -1)
    number, period, factor = np.indices((len(accounts.books), len(returns), len(factors))).reshape(3, -1)
    keys = {"book": accounts.names.take(number), "as_of": grid.as_of.take(period)}
    keys |= {"factor": factors.take(factor), "sector": names.take(factor)}
    return pd.DataFrame({**keys, "exposure": exposure, "benchmark": benchmark, "earned": earned}, copy=False)


def stock_traits(grid: PeriodGrid) -> tuple[Floats, Floats]:
    """Each stock's beta, (periods, stocks), and its `STYLES` in standard deviations, (styles, periods, stocks).

    The index has a beta of 1 and styles of 0, and so has a stock that is too young to tell, or not eligible.
    """
    panel = grid.panel
    seen = slice(max(grid.bounds[0] - _YEAR, 0), grid.bounds[-2] + 1)
    today = grid.bounds[:-1] - seen.start
    all_prices, all_traded = panel.last_adj_close[seen], panel.traded[seen]
    all_moves = np.zeros(all_prices.shape)
    all_moves[1:] = growth_between(all_prices[:-1], all_prices[1:]) - 1
    all_known = all_traded & ~np.isnan(all_moves)
    all_known[0] = False
    all_moves[~all_known] = 0
    in_market = all_known & panel.member[seen]
    market = np.einsum("ts,ts->t", all_moves, in_market) / np.maximum(in_market.sum(axis=1), 1)

    prices, moves = all_prices.take(grid.columns, axis=1), all_moves.take(grid.columns, axis=1)
    known = all_known.take(grid.columns, axis=1)
    money = (panel.close[seen] * panel.volume[seen]).take(grid.columns, axis=1)
    has_money = money > 0
    market = known * market[:, None]
    move, index, product, square = _trailing_means([moves, market, moves * market, market**2], known, today, _YEAR)
    variance = square - index**2
    beta = (product - move * index) / np.where(variance > 1e-14, variance, np.nan)
    move, square = _trailing_means([moves, moves**2], known, today, _QUARTER)
    volatility = np.sqrt(np.maximum(square - move**2, 0))
    liquidity = np.log(_trailing_means([np.where(has_money, money, 0)], has_money, today, _QUARTER)[0])
    momentum = growth_between(prices[np.maximum(today - _YEAR, 0)], prices[np.maximum(today - _MONTH, 0)])
    styles = [_standardised(trait, grid.eligible) for trait in (momentum, volatility, liquidity)]
    return 1 + _centred(beta, grid.eligible), np.array(styles)


def _trailing_means(tables: list[Floats], known: Flags, today: Integers, sessions: int) -> list[Floats]:
    """The mean of each table's `known` cells, over the `sessions` that end on each row of `today`."""

    def trailing_sum(values: Floats | Flags) -> Floats:
        so_far = np.zeros((len(values) + 1, values.shape[1]))
        for row, session in enumerate(values):  # several times quicker than cumsum down the rows
            np.add(so_far[row], session, out=so_far[row + 1])
        return np.asarray(so_far[today + 1] - so_far[np.maximum(today + 1 - sessions, 0)])

    counts = trailing_sum(known)
    counts[counts < _FEWEST_SESSIONS] = np.nan
    return [trailing_sum(table) / counts for table in tables]


def _centred(trait: Floats, eligible: Flags) -> Floats:
    """Less each period's mean over the eligible stocks; 0 for any other, and where the trait is unknown."""
    known = eligible & np.isfinite(trait)
    values = np.where(known, trait, 0)
    mean = values.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    return np.asarray((values - mean) * known)


def _standardised(trait: Floats, eligible: Flags) -> Floats:
    centred = _centred(trait, eligible)
    variance = np.einsum("ps,ps->p", centred, centred) / np.maximum(eligible.sum(axis=1), 1)
    deviations = centred / np.sqrt(np.where(variance > 1e-18, variance, np.inf))[:, None]
    return _centred(deviations.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS), eligible)


def _regress(returns: Floats, styles: Floats, in_sector: Floats, eligible: Flags) -> tuple[Floats, Floats]:
    """Least squares in each period: the return of each style, (periods, styles), and of each sector, likewise."""
    columns = np.concatenate([styles, [returns * eligible]])
    sizes = eligible @ in_sector
    sector_means = columns @ in_sector / np.maximum(sizes, 1)
    # Taking out the sectors' means leaves a regression on the styles alone.
    by_period = columns.transpose(1, 0, 2)
    products = by_period @ by_period.transpose(0, 2, 1)
    products -= np.einsum("apg,bpg,pg->pab", sector_means, sector_means, sizes)
    inverse = np.linalg.pinv(products[:, :-1, :-1].round(9), rcond=1e-8, hermitian=True)
    style_returns = np.einsum("pab,pb->pa", inverse, products[:, :-1, -1])
    return style_returns, sector_means[-1] - np.einsum("apg,pa->pg", sector_means[:-1], style_returns)
