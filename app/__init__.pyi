# Written by .ci/stub.py from the settings classes, where each option is declared. Do not edit it.
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ..feeds import Market, Panel
from ..reports import Comparison, Peers, Reproduction, Run, Sweep
from ..signals import Book, Score
from ..strategies import PaperBroker, Rules
from ..strategies.paper.evening import PaperDay
from ..strategies.paper.fills import RecordedFills
from ..strategies.paper.statements import Reconciliation
from ..strategies.paper.status import PaperStatus
from .commands.paper.functions import paper_close as paper_close
from .commands.paper.functions import paper_deposit as paper_deposit
from .commands.paper.functions import paper_withdraw as paper_withdraw
from .commands.paper.settings import PaperSettings
from .commands.report import report as report

def backtest(
    *,
    verify: bool = False,
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = None,
    members: pd.DataFrame | str | PathLike[str] | None = None,
    sectors: pd.DataFrame | str | PathLike[str] | None = None,
    index: pd.Series | pd.DataFrame | str | PathLike[str] | None = None,
    store: str | PathLike[str] | None = None,
    offline: bool = False,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    columns: Sequence[str] | str = (),
    where: Sequence[str] | str = (),
    adjusted: Literal["yes", "no"] | None = None,
    duplicates: Literal["refuse", "first", "last"] = "refuse",
    volume_unit: Literal["shares", "lots"] | None = None,
    index_column: str | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    score: str | PathLike[str] | pd.DataFrame | pd.Series | Callable[[Panel], Any] | Score = "return",
    max_age: str | None = None,
    skip: str | None = None,
    ranked: bool = False,
    peers: Literal["cluster", "weighted"] = "cluster",
    train: str = "38m",
    observe: str = "3m",
    gap: str | None = None,
    hold: str = "1m",
    rebalance_on: Sequence[date | str] | date | str | None = None,
    refit: str | None = None,
    coverage: float = 0.8,
    exclude: Sequence[str] | str = (),
    model: Any = "tcn",
    clusters: int | Literal["elbow"] | None = None,
    rebased: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    cash: float = 10000000.0,
    fill: Literal["open", "close"] = "open",
    risk_free: float | str | PathLike[str] = 0.0,
    min_trade: float = 0.0,
    frictionless: bool = False,
    rules: Rules | Mapping[str, Any] = ...,
    market: str | Market | Mapping[str, Any] | None = None,
    calendar: str | None = None,
    thresholds: Sequence[float] | float | str | None = None,
    top: Sequence[int | str] | int | str | None = None,
    direction: Literal["momentum", "reversal"] = "momentum",
    books: str | Book | pd.DataFrame | Callable[..., Any] | Sequence[Any] | Mapping[str, Any] = ("buy", "sell"),
    per_cluster: int | None = None,
    buffer: float = 1.0,
    weights: Literal["equal", "score", "inverse-volatility"] = "equal",
    max_weight: float | None = None,
    tranches: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
) -> Run:
    """Cluster, rank, trade and study. Each signal is taken at a close, and traded on the next session.

    The keywords are the command's options. `prices`, `members` and `sectors` may be DataFrames, `prices` a `Panel`,
    and `index` a Series. `score` may be a table or a function, and `books` may hold functions and tables of weights.

    Returns
    -------
    Run
        Its verdict, labels and tables. Files are written only if `out` is given.

    Other Parameters
    ----------------
    verify: Work out sampled signals again from data cut at their dates.
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    index: Closes of a published index, to show as well.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    index_column: Which index to show, where --index holds several.
    start: First day traded; else the first month with enough history.
    end: Last day traded; else the last session.
    score: What stocks are ranked by: return, volatility, risk-adjusted, liquidity, or a file of date, symbol and value.
    max_age: How long a value from a score file is used; else 12m.
    skip: The end of the observation window that built-in scores leave out.
    ranked: Turn values into percentile ranks before comparing with peers.
    peers: Compare a value with its cluster's mean, or with the stock's own basket.
    train: Training window: months (38m), weeks (2w) or sessions (5d).
    observe: Observation window, over which stocks are scored.
    gap: Time from the end of training to the holding period; else --observe.
    hold: Time between rebalances.
    rebalance_on: In place of --hold, the dates at whose closes to rebalance.
    refit: Time between fits; else at every rebalance.
    coverage: Share of each window on which a stock must trade.
    exclude: Symbols that are never eligible; comma-separated.
    model: One of tcn, tcn-published, dec, kmeans, kshape, spectral, ward, sectors, none.
    clusters: A number, or elbow; else 0.31 of the eligible stocks.
    rebased: Show the paper's models prices rebased to 1, not daily ratios.
    epochs: Pre-training passes; else the model's own number.
    seed: Seeds the model and the statistics.
    device: Where tcn-published and dec train.
    threads: Threads for each fit; else 1, or every core for tcn-published.
    cash: Each book's starting cash.
    fill: Fill orders at the open or the close of the session after a signal.
    risk_free: What cash earns: a yearly rate, such as 0.02, or a file of dated rates.
    min_trade: A change to a kept position that is worth less than this is not ordered.
    frictionless: The paper's accounting: fill at the signal's close; no costs, lots or limits.
    rules: Changes to the market's trading rules.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    thresholds: Scores beyond which a stock is in a pool; comma-separated. For returns, 0.02 to 0.1 by 0.02.
    top: In place of thresholds, the size of each pool: 20,50 or 10%. For scores other than returns, 10%.
    direction: momentum buys high scores; reversal swaps the pools.
    books: Of buy, sell, long_short, tilt, neutral; the first gets the tear-sheets.
    per_cluster: The most stocks a pool takes from one cluster.
    buffer: A held stock stays while within this many times --top, or beyond the threshold over this.
    weights: How a pool is shared out.
    max_weight: A cap such as 0.05; the excess goes to the others, and then to cash.
    tranches: Hold the mean of this many latest rebalances.
    jobs: Workers; else one for each core.
    scheduler: Address of a Dask scheduler to send the work to.
    cache: Folder of cached fits; else one in the user's cache folder.
    out: The folder to write; else a new one under runs/.
    """

def compare(
    *,
    models: Sequence[Any] | Any | str | None = None,
    seeds: Sequence[int] | int | str | None = None,
    as_of: date | str | None = None,
    space: Literal["ratios", "residuals", "rebased"] | None = None,
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = None,
    members: pd.DataFrame | str | PathLike[str] | None = None,
    sectors: pd.DataFrame | str | PathLike[str] | None = None,
    store: str | PathLike[str] | None = None,
    offline: bool = False,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    columns: Sequence[str] | str = (),
    where: Sequence[str] | str = (),
    adjusted: Literal["yes", "no"] | None = None,
    duplicates: Literal["refuse", "first", "last"] = "refuse",
    volume_unit: Literal["shares", "lots"] | None = None,
    market: str | Market | Mapping[str, Any] | None = None,
    calendar: str | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    train: str = "38m",
    observe: str = "3m",
    gap: str | None = None,
    hold: str = "1m",
    rebalance_on: Sequence[date | str] | date | str | None = None,
    refit: str | None = None,
    coverage: float = 0.8,
    exclude: Sequence[str] | str = (),
    model: Any = "tcn",
    clusters: int | Literal["elbow"] | None = None,
    rebased: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
) -> Comparison:
    """Compare clustering methods, with the command's options as keywords. Files are written only if `out` is given.

    `models` may hold `Model` records and scikit-learn clusterers. Data may be passed in memory, as to `backtest`.

    Other Parameters
    ----------------
    models: Comma-separated; else --model against dec, kmeans, kshape, spectral, ward.
    seeds: Comma-separated; else --seed and the one after it.
    as_of: One signal's date, in place of --start and --end; else the last session.
    space: Where SC, CH and DB compare the models; else ratios, or rebased with --rebased.
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    start: First day traded; else the first month with enough history.
    end: Last day traded; else the last session.
    train: Training window: months (38m), weeks (2w) or sessions (5d).
    observe: Observation window, over which stocks are scored.
    gap: Time from the end of training to the holding period; else --observe.
    hold: Time between rebalances.
    rebalance_on: In place of --hold, the dates at whose closes to rebalance.
    refit: Time between fits; else at every rebalance.
    coverage: Share of each window on which a stock must trade.
    exclude: Symbols that are never eligible; comma-separated.
    model: One of tcn, tcn-published, dec, kmeans, kshape, spectral, ward, sectors, none.
    clusters: A number, or elbow; else 0.31 of the eligible stocks.
    rebased: Show the paper's models prices rebased to 1, not daily ratios.
    epochs: Pre-training passes; else the model's own number.
    seed: Seeds the model and the statistics.
    device: Where tcn-published and dec train.
    threads: Threads for each fit; else 1, or every core for tcn-published.
    jobs: Workers; else one for each core.
    scheduler: Address of a Dask scheduler to send the work to.
    cache: Folder of cached fits; else one in the user's cache folder.
    out: The folder to write; else a new one under runs/.
    """

def paper_fills(
    folder: Path | str,
    file: Path | str | pd.DataFrame,
    *,
    date: date | str | None = None,
    replace: bool = False,
    add: bool = False,
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = ...,
    members: pd.DataFrame | str | PathLike[str] | None = ...,
    sectors: pd.DataFrame | str | PathLike[str] | None = ...,
    index: pd.Series | pd.DataFrame | str | PathLike[str] | None = ...,
    store: str | PathLike[str] | None = ...,
    offline: bool = ...,
    date_order: Literal["dmy", "mdy", "ymd"] | None = ...,
    decimal: Literal["point", "comma"] | None = ...,
    columns: Sequence[str] | str = ...,
    where: Sequence[str] | str = ...,
    adjusted: Literal["yes", "no"] | None = ...,
    duplicates: Literal["refuse", "first", "last"] = ...,
    volume_unit: Literal["shares", "lots"] | None = ...,
    index_column: str | None = ...,
    books: str | Book | pd.DataFrame | Callable[..., Any] | Sequence[Any] | Mapping[str, Any] = ...,
    broker: str | PaperBroker = ...,
    score: str | PathLike[str] | pd.DataFrame | pd.Series | Callable[[Panel], Any] | Score = ...,
    market: str | Market | Mapping[str, Any] | None = ...,
    calendar: str | None = ...,
) -> RecordedFills:
    """Record the fills of a manual account, all or none, before or after the run that marks their session.

    Parameters
    ----------
    file : date, symbol, side, shares, price and fees: an edited order list, a broker's export, or a DataFrame. Rows
        that were recorded before are passed over.
    date : The day of the fills, for a file without dates.
    replace : The rows take the place of all fills of the same stocks on the same days. 0 shares removes them.
    add : The rows are further fills, even if the file looks like an edited copy of an earlier one.

    Other Parameters
    ----------------
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    index: Closes of a published index, to show as well.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    index_column: Which index to show, where --index holds several.
    books: One of buy, sell, long_short, tilt, neutral.
    broker: Who fills the orders: builtin, manual (you record the fills) or alpaca.
    score: What stocks are ranked by: return, volatility, risk-adjusted, liquidity, or a file of date, symbol and value.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    """

def paper_init(
    folder: Path | str,
    *,
    start: date | str | None = None,
    prices: str | PathLike[str] | None = None,
    members: str | PathLike[str] | None = None,
    sectors: str | PathLike[str] | None = None,
    index: str | PathLike[str] | None = None,
    store: str | PathLike[str] | None = None,
    offline: bool = False,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    columns: Sequence[str] | str = (),
    where: Sequence[str] | str = (),
    adjusted: Literal["yes", "no"] | None = None,
    duplicates: Literal["refuse", "first", "last"] = "refuse",
    volume_unit: Literal["shares", "lots"] | None = None,
    index_column: str | None = None,
    thresholds: Sequence[float] | float | str | None = None,
    books: str | Book | pd.DataFrame | Callable[..., Any] | Sequence[Any] | Mapping[str, Any] = ("buy",),
    broker: str | PaperBroker = "builtin",
    alpaca_url: str = "https://paper-api.alpaca.markets",
    score: str | PathLike[str] | pd.DataFrame | pd.Series | Callable[[Panel], Any] | Score = "return",
    max_age: str | None = None,
    skip: str | None = None,
    ranked: bool = False,
    peers: Literal["cluster", "weighted"] = "cluster",
    train: str = "38m",
    observe: str = "3m",
    gap: str | None = None,
    hold: str = "1m",
    refit: str | None = None,
    coverage: float = 0.8,
    exclude: Sequence[str] | str = (),
    model: Any = "tcn",
    clusters: int | Literal["elbow"] | None = None,
    rebased: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    cash: float = 10000000.0,
    fill: Literal["open", "close"] = "open",
    risk_free: float | str | PathLike[str] = 0.0,
    min_trade: float = 0.0,
    frictionless: bool = False,
    rules: Rules | Mapping[str, Any] = ...,
    market: str | Market | Mapping[str, Any] | None = None,
    calendar: str | None = None,
    top: Sequence[int | str] | int | str | None = None,
    direction: Literal["momentum", "reversal"] = "momentum",
    per_cluster: int | None = None,
    buffer: float = 1.0,
    weights: Literal["equal", "score", "inverse-volatility"] = "equal",
    max_weight: float | None = None,
    tranches: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | PathLike[str] | None = None,
) -> PaperSettings:
    """Open an account in `folder`, and return its settings as they are stored. An existing account is never changed.

    The keywords are the command's options. `broker` may also be a `PaperBroker` of your own.

    Other Parameters
    ----------------
    start: First day traded; else the session after the first run.
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    index: Closes of a published index, to show as well.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    index_column: Which index to show, where --index holds several.
    thresholds: The one score beyond which a stock is in a pool. For returns, 0.06.
    books: One of buy, sell, long_short, tilt, neutral.
    broker: Who fills the orders: builtin, manual (you record the fills) or alpaca.
    alpaca_url: Alpaca's paper host, or a test server on loopback.
    score: What stocks are ranked by: return, volatility, risk-adjusted, liquidity, or a file of date, symbol and value.
    max_age: How long a value from a score file is used; else 12m.
    skip: The end of the observation window that built-in scores leave out.
    ranked: Turn values into percentile ranks before comparing with peers.
    peers: Compare a value with its cluster's mean, or with the stock's own basket.
    train: Training window: months (38m), weeks (2w) or sessions (5d).
    observe: Observation window, over which stocks are scored.
    gap: Time from the end of training to the holding period; else --observe.
    hold: Time between rebalances.
    refit: Time between fits; else at every rebalance.
    coverage: Share of each window on which a stock must trade.
    exclude: Symbols that are never eligible; comma-separated.
    model: One of tcn, tcn-published, dec, kmeans, kshape, spectral, ward, sectors, none.
    clusters: A number, or elbow; else 0.31 of the eligible stocks.
    rebased: Show the paper's models prices rebased to 1, not daily ratios.
    epochs: Pre-training passes; else the model's own number.
    seed: Seeds the model and the statistics.
    device: Where tcn-published and dec train.
    threads: Threads for each fit; else 1, or every core for tcn-published.
    cash: Each book's starting cash.
    fill: Fill orders at the open or the close of the session after a signal.
    risk_free: What cash earns: a yearly rate, such as 0.02, or a file of dated rates.
    min_trade: A change to a kept position that is worth less than this is not ordered.
    frictionless: The paper's accounting: fill at the signal's close; no costs, lots or limits.
    rules: Changes to the market's trading rules.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    top: In place of thresholds, the size of each pool: 20,50 or 10%. For scores other than returns, 10%.
    direction: momentum buys high scores; reversal swaps the pools.
    per_cluster: The most stocks a pool takes from one cluster.
    buffer: A held stock stays while within this many times --top, or beyond the threshold over this.
    weights: How a pool is shared out.
    max_weight: A cap such as 0.05; the excess goes to the others, and then to cash.
    tranches: Hold the mean of this many latest rebalances.
    jobs: Workers; else one for each core.
    scheduler: Address of a Dask scheduler to send the work to.
    cache: Folder of cached fits; else one in the user's cache folder.
    """

def paper_reconcile(
    folder: Path | str,
    file: Path | str | pd.DataFrame,
    cash: float,
    *,
    difference: Literal["profit", "transfer"] | None = None,
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = ...,
    members: pd.DataFrame | str | PathLike[str] | None = ...,
    sectors: pd.DataFrame | str | PathLike[str] | None = ...,
    index: pd.Series | pd.DataFrame | str | PathLike[str] | None = ...,
    store: str | PathLike[str] | None = ...,
    offline: bool = ...,
    date_order: Literal["dmy", "mdy", "ymd"] | None = ...,
    decimal: Literal["point", "comma"] | None = ...,
    columns: Sequence[str] | str = ...,
    where: Sequence[str] | str = ...,
    adjusted: Literal["yes", "no"] | None = ...,
    duplicates: Literal["refuse", "first", "last"] = ...,
    volume_unit: Literal["shares", "lots"] | None = ...,
    index_column: str | None = ...,
    books: str | Book | pd.DataFrame | Callable[..., Any] | Sequence[Any] | Mapping[str, Any] = ...,
    broker: str | PaperBroker = ...,
    score: str | PathLike[str] | pd.DataFrame | pd.Series | Callable[[Panel], Any] | Score = ...,
    market: str | Market | Mapping[str, Any] | None = ...,
    calendar: str | None = ...,
) -> Reconciliation:
    """Set the positions and the cash at the last marked close to a broker's statement.

    Before the first run, this is how an account starts with holdings.

    Parameters
    ----------
    file : symbol and shares, as a file or a DataFrame. It needs a row for each position, with 0 if that is gone.
    cash : The statement's cash.
    difference : Whether the change in the account's value is `profit`, or a `transfer` that the returns leave out.
        By default it is profit up to 5% of the account.

    Other Parameters
    ----------------
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    index: Closes of a published index, to show as well.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    index_column: Which index to show, where --index holds several.
    books: One of buy, sell, long_short, tilt, neutral.
    broker: Who fills the orders: builtin, manual (you record the fills) or alpaca.
    score: What stocks are ranked by: return, volatility, risk-adjusted, liquidity, or a file of date, symbol and value.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    """

def paper_rename(
    folder: Path | str,
    old: str,
    new: str,
    *,
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = ...,
    members: pd.DataFrame | str | PathLike[str] | None = ...,
    sectors: pd.DataFrame | str | PathLike[str] | None = ...,
    index: pd.Series | pd.DataFrame | str | PathLike[str] | None = ...,
    store: str | PathLike[str] | None = ...,
    offline: bool = ...,
    date_order: Literal["dmy", "mdy", "ymd"] | None = ...,
    decimal: Literal["point", "comma"] | None = ...,
    columns: Sequence[str] | str = ...,
    where: Sequence[str] | str = ...,
    adjusted: Literal["yes", "no"] | None = ...,
    duplicates: Literal["refuse", "first", "last"] = ...,
    volume_unit: Literal["shares", "lots"] | None = ...,
    index_column: str | None = ...,
    books: str | Book | pd.DataFrame | Callable[..., Any] | Sequence[Any] | Mapping[str, Any] = ...,
    broker: str | PaperBroker = ...,
    score: str | PathLike[str] | pd.DataFrame | pd.Series | Callable[[Panel], Any] | Score = ...,
    market: str | Market | Mapping[str, Any] | None = ...,
    calendar: str | None = ...,
) -> PaperStatus:
    """Follow a stock from its `old` ticker to its `new` one, with its position and history. Returns the new status.

    Other Parameters
    ----------------
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    index: Closes of a published index, to show as well.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    index_column: Which index to show, where --index holds several.
    books: One of buy, sell, long_short, tilt, neutral.
    broker: Who fills the orders: builtin, manual (you record the fills) or alpaca.
    score: What stocks are ranked by: return, volatility, risk-adjusted, liquidity, or a file of date, symbol and value.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    """

def paper_run(
    folder: Path | str,
    as_of: date | str | None = None,
    *,
    dry_run: bool = False,
    accept_gaps: bool = False,
    accept_positions: bool = False,
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = ...,
    members: pd.DataFrame | str | PathLike[str] | None = ...,
    sectors: pd.DataFrame | str | PathLike[str] | None = ...,
    index: pd.Series | pd.DataFrame | str | PathLike[str] | None = ...,
    store: str | PathLike[str] | None = ...,
    offline: bool = ...,
    date_order: Literal["dmy", "mdy", "ymd"] | None = ...,
    decimal: Literal["point", "comma"] | None = ...,
    columns: Sequence[str] | str = ...,
    where: Sequence[str] | str = ...,
    adjusted: Literal["yes", "no"] | None = ...,
    duplicates: Literal["refuse", "first", "last"] = ...,
    volume_unit: Literal["shares", "lots"] | None = ...,
    index_column: str | None = ...,
    books: str | Book | pd.DataFrame | Callable[..., Any] | Sequence[Any] | Mapping[str, Any] = ...,
    broker: str | PaperBroker = ...,
    score: str | PathLike[str] | pd.DataFrame | pd.Series | Callable[[Panel], Any] | Score = ...,
    market: str | Market | Mapping[str, Any] | None = ...,
    calendar: str | None = ...,
) -> PaperDay:
    """Bring the account up to the last close, and place the next session's orders.

    Parameters
    ----------
    as_of : Run as after that day's close. Later prices are not used.
    dry_run : Show what would happen, and leave the account and its broker as they are.
    accept_gaps : Go on although over a third of the stocks have no price today.
    accept_positions : Take Alpaca's positions as right where they differ from the account's.

    Other Parameters
    ----------------
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    index: Closes of a published index, to show as well.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    index_column: Which index to show, where --index holds several.
    books: One of buy, sell, long_short, tilt, neutral.
    broker: Who fills the orders: builtin, manual (you record the fills) or alpaca.
    score: What stocks are ranked by: return, volatility, risk-adjusted, liquidity, or a file of date, symbol and value.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    """

def paper_set(
    folder: Path | str,
    *,
    start: date | str | None = ...,
    prices: str | PathLike[str] | None = ...,
    members: str | PathLike[str] | None = ...,
    sectors: str | PathLike[str] | None = ...,
    index: str | PathLike[str] | None = ...,
    store: str | PathLike[str] | None = ...,
    offline: bool = ...,
    date_order: Literal["dmy", "mdy", "ymd"] | None = ...,
    decimal: Literal["point", "comma"] | None = ...,
    columns: Sequence[str] | str = ...,
    where: Sequence[str] | str = ...,
    adjusted: Literal["yes", "no"] | None = ...,
    duplicates: Literal["refuse", "first", "last"] = ...,
    volume_unit: Literal["shares", "lots"] | None = ...,
    index_column: str | None = ...,
    thresholds: Sequence[float] | float | str | None = ...,
    books: str | Book | pd.DataFrame | Callable[..., Any] | Sequence[Any] | Mapping[str, Any] = ...,
    broker: str | PaperBroker = ...,
    alpaca_url: str = ...,
    score: str | PathLike[str] | pd.DataFrame | pd.Series | Callable[[Panel], Any] | Score = ...,
    max_age: str | None = ...,
    skip: str | None = ...,
    ranked: bool = ...,
    peers: Literal["cluster", "weighted"] = ...,
    train: str = ...,
    observe: str = ...,
    gap: str | None = ...,
    hold: str = ...,
    refit: str | None = ...,
    coverage: float = ...,
    exclude: Sequence[str] | str = ...,
    model: Any = ...,
    clusters: int | Literal["elbow"] | None = ...,
    rebased: bool = ...,
    epochs: int | None = ...,
    seed: int = ...,
    device: Literal["auto", "cpu", "cuda"] = ...,
    threads: int | None = ...,
    cash: float = ...,
    fill: Literal["open", "close"] = ...,
    risk_free: float | str | PathLike[str] = ...,
    min_trade: float = ...,
    frictionless: bool = ...,
    rules: Rules | Mapping[str, Any] = ...,
    market: str | Market | Mapping[str, Any] | None = ...,
    calendar: str | None = ...,
    top: Sequence[int | str] | int | str | None = ...,
    direction: Literal["momentum", "reversal"] = ...,
    per_cluster: int | None = ...,
    buffer: float = ...,
    weights: Literal["equal", "score", "inverse-volatility"] = ...,
    max_weight: float | None = ...,
    tranches: int = ...,
    jobs: int | None = ...,
    scheduler: str | None = ...,
    cache: str | PathLike[str] | None = ...,
) -> PaperStatus:
    """Change options from the next rebalance on, and return the new status, whose `changes` lists them.

    Options that say where the prices come from apply at once. None brings back an option's default.

    Other Parameters
    ----------------
    start: First day traded; else the session after the first run.
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    index: Closes of a published index, to show as well.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    index_column: Which index to show, where --index holds several.
    thresholds: The one score beyond which a stock is in a pool. For returns, 0.06.
    books: One of buy, sell, long_short, tilt, neutral.
    broker: Who fills the orders: builtin, manual (you record the fills) or alpaca.
    alpaca_url: Alpaca's paper host, or a test server on loopback.
    score: What stocks are ranked by: return, volatility, risk-adjusted, liquidity, or a file of date, symbol and value.
    max_age: How long a value from a score file is used; else 12m.
    skip: The end of the observation window that built-in scores leave out.
    ranked: Turn values into percentile ranks before comparing with peers.
    peers: Compare a value with its cluster's mean, or with the stock's own basket.
    train: Training window: months (38m), weeks (2w) or sessions (5d).
    observe: Observation window, over which stocks are scored.
    gap: Time from the end of training to the holding period; else --observe.
    hold: Time between rebalances.
    refit: Time between fits; else at every rebalance.
    coverage: Share of each window on which a stock must trade.
    exclude: Symbols that are never eligible; comma-separated.
    model: One of tcn, tcn-published, dec, kmeans, kshape, spectral, ward, sectors, none.
    clusters: A number, or elbow; else 0.31 of the eligible stocks.
    rebased: Show the paper's models prices rebased to 1, not daily ratios.
    epochs: Pre-training passes; else the model's own number.
    seed: Seeds the model and the statistics.
    device: Where tcn-published and dec train.
    threads: Threads for each fit; else 1, or every core for tcn-published.
    cash: Each book's starting cash.
    fill: Fill orders at the open or the close of the session after a signal.
    risk_free: What cash earns: a yearly rate, such as 0.02, or a file of dated rates.
    min_trade: A change to a kept position that is worth less than this is not ordered.
    frictionless: The paper's accounting: fill at the signal's close; no costs, lots or limits.
    rules: Changes to the market's trading rules.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    top: In place of thresholds, the size of each pool: 20,50 or 10%. For scores other than returns, 10%.
    direction: momentum buys high scores; reversal swaps the pools.
    per_cluster: The most stocks a pool takes from one cluster.
    buffer: A held stock stays while within this many times --top, or beyond the threshold over this.
    weights: How a pool is shared out.
    max_weight: A cap such as 0.05; the excess goes to the others, and then to cash.
    tranches: Hold the mean of this many latest rebalances.
    jobs: Workers; else one for each core.
    scheduler: Address of a Dask scheduler to send the work to.
    cache: Folder of cached fits; else one in the user's cache folder.
    """

def paper_status(
    folder: Path | str,
    out: Path | str | None = None,
    *,
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = ...,
    members: pd.DataFrame | str | PathLike[str] | None = ...,
    sectors: pd.DataFrame | str | PathLike[str] | None = ...,
    index: pd.Series | pd.DataFrame | str | PathLike[str] | None = ...,
    store: str | PathLike[str] | None = ...,
    offline: bool = ...,
    date_order: Literal["dmy", "mdy", "ymd"] | None = ...,
    decimal: Literal["point", "comma"] | None = ...,
    columns: Sequence[str] | str = ...,
    where: Sequence[str] | str = ...,
    adjusted: Literal["yes", "no"] | None = ...,
    duplicates: Literal["refuse", "first", "last"] = ...,
    volume_unit: Literal["shares", "lots"] | None = ...,
    index_column: str | None = ...,
    books: str | Book | pd.DataFrame | Callable[..., Any] | Sequence[Any] | Mapping[str, Any] = ...,
    broker: str | PaperBroker = ...,
    score: str | PathLike[str] | pd.DataFrame | pd.Series | Callable[[Panel], Any] | Score = ...,
    market: str | Market | Mapping[str, Any] | None = ...,
    calendar: str | None = ...,
) -> PaperStatus:
    """Where the account stands at its last marked close. It answers while another command is at work.

    With `out`, also write a run folder that opens on the account. Only that reads prices.

    Other Parameters
    ----------------
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    index: Closes of a published index, to show as well.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    index_column: Which index to show, where --index holds several.
    books: One of buy, sell, long_short, tilt, neutral.
    broker: Who fills the orders: builtin, manual (you record the fills) or alpaca.
    score: What stocks are ranked by: return, volatility, risk-adjusted, liquidity, or a file of date, symbol and value.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    """

def peers(
    symbols: str | Sequence[str] = (),
    *,
    as_of: date | str | None = None,
    start: date | str | None = None,
    hold: str = "3m",
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = None,
    members: pd.DataFrame | str | PathLike[str] | None = None,
    sectors: pd.DataFrame | str | PathLike[str] | None = None,
    store: str | PathLike[str] | None = None,
    offline: bool = False,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    columns: Sequence[str] | str = (),
    where: Sequence[str] | str = (),
    adjusted: Literal["yes", "no"] | None = None,
    duplicates: Literal["refuse", "first", "last"] = "refuse",
    volume_unit: Literal["shares", "lots"] | None = None,
    market: str | Market | Mapping[str, Any] | None = None,
    calendar: str | None = None,
    train: str = "38m",
    observe: str = "3m",
    gap: str | None = None,
    coverage: float = 0.8,
    exclude: Sequence[str] | str = (),
    model: Any = "tcn",
    clusters: int | Literal["elbow"] | None = None,
    rebased: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
) -> Peers:
    """Some stocks' baskets of weighted peers, on the windows of `pools`. No price after `as_of` is used.

    Parameters
    ----------
    symbols
        One symbol or several; else every eligible stock.

    Returns
    -------
    Peers
        The baskets, how well they tracked on unseen days, and how they changed. Files are written only if `out` is
        given.

    Other Parameters
    ----------------
    as_of: The date of the baskets; else the last session.
    start: Show how they changed since this date; else over a year, for stocks that are named.
    hold: Time between the earlier dates.
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    train: Training window: months (38m), weeks (2w) or sessions (5d).
    observe: Observation window, over which stocks are scored.
    gap: Time from the end of training to the holding period; else --observe.
    coverage: Share of each window on which a stock must trade.
    exclude: Symbols that are never eligible; comma-separated.
    model: One of tcn, tcn-published, dec, kmeans, kshape, spectral, ward, sectors, none.
    clusters: A number, or elbow; else 0.31 of the eligible stocks.
    rebased: Show the paper's models prices rebased to 1, not daily ratios.
    epochs: Pre-training passes; else the model's own number.
    seed: Seeds the model and the statistics.
    device: Where tcn-published and dec train.
    threads: Threads for each fit; else 1, or every core for tcn-published.
    jobs: Workers; else one for each core.
    scheduler: Address of a Dask scheduler to send the work to.
    cache: Folder of cached fits; else one in the user's cache folder.
    out: The folder to write; else a new one under runs/.
    """

def pools(
    *,
    as_of: date | str | None = None,
    cash: float | None = None,
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = None,
    members: pd.DataFrame | str | PathLike[str] | None = None,
    sectors: pd.DataFrame | str | PathLike[str] | None = None,
    store: str | PathLike[str] | None = None,
    offline: bool = False,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    columns: Sequence[str] | str = (),
    where: Sequence[str] | str = (),
    adjusted: Literal["yes", "no"] | None = None,
    duplicates: Literal["refuse", "first", "last"] = "refuse",
    volume_unit: Literal["shares", "lots"] | None = None,
    score: str | PathLike[str] | pd.DataFrame | pd.Series | Callable[[Panel], Any] | Score = "return",
    max_age: str | None = None,
    skip: str | None = None,
    ranked: bool = False,
    peers: Literal["cluster", "weighted"] = "cluster",
    train: str = "38m",
    observe: str = "3m",
    gap: str | None = None,
    coverage: float = 0.8,
    exclude: Sequence[str] | str = (),
    model: Any = "tcn",
    clusters: int | Literal["elbow"] | None = None,
    rebased: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    frictionless: bool = False,
    rules: Rules | Mapping[str, Any] = ...,
    market: str | Market | Mapping[str, Any] | None = None,
    calendar: str | None = None,
    thresholds: Sequence[float] | float | str | None = None,
    top: Sequence[int | str] | int | str | None = None,
    direction: Literal["momentum", "reversal"] = "momentum",
    books: str | Book | pd.DataFrame | Callable[..., Any] | Sequence[Any] | Mapping[str, Any] = ("buy", "sell"),
    per_cluster: int | None = None,
    weights: Literal["equal", "score", "inverse-volatility"] = "equal",
    max_weight: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """One date's clusters and pools, as known at its close. Data may be passed in memory, as to `backtest`.

    Returns
    -------
    DataFrame
        That date's rows of ``signals.csv``, with a column such as ``pool_0.06`` or ``pool_top20`` that says ``buy``,
        ``sell`` or nothing. With `cash`, a column such as ``shares_buy_top20`` gives the shares for each book. The
        labels that go with it are in ``attrs["labels"]``.

    Other Parameters
    ----------------
    as_of: The signal's date; else the last session.
    cash: Also list the shares that an account of this size would buy.
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    score: What stocks are ranked by: return, volatility, risk-adjusted, liquidity, or a file of date, symbol and value.
    max_age: How long a value from a score file is used; else 12m.
    skip: The end of the observation window that built-in scores leave out.
    ranked: Turn values into percentile ranks before comparing with peers.
    peers: Compare a value with its cluster's mean, or with the stock's own basket.
    train: Training window: months (38m), weeks (2w) or sessions (5d).
    observe: Observation window, over which stocks are scored.
    gap: Time from the end of training to the holding period; else --observe.
    coverage: Share of each window on which a stock must trade.
    exclude: Symbols that are never eligible; comma-separated.
    model: One of tcn, tcn-published, dec, kmeans, kshape, spectral, ward, sectors, none.
    clusters: A number, or elbow; else 0.31 of the eligible stocks.
    rebased: Show the paper's models prices rebased to 1, not daily ratios.
    epochs: Pre-training passes; else the model's own number.
    seed: Seeds the model and the statistics.
    device: Where tcn-published and dec train.
    threads: Threads for each fit; else 1, or every core for tcn-published.
    frictionless: The paper's accounting: fill at the signal's close; no costs, lots or limits.
    rules: Changes to the market's trading rules.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    thresholds: Scores beyond which a stock is in a pool; comma-separated. For returns, 0.02 to 0.1 by 0.02.
    top: In place of thresholds, the size of each pool: 20,50 or 10%. For scores other than returns, 10%.
    direction: momentum buys high scores; reversal swaps the pools.
    books: Of buy, sell, long_short, tilt, neutral; the first gets the tear-sheets.
    per_cluster: The most stocks a pool takes from one cluster.
    weights: How a pool is shared out.
    max_weight: A cap such as 0.05; the excess goes to the others, and then to cash.
    jobs: Workers; else one for each core.
    scheduler: Address of a Dask scheduler to send the work to.
    cache: Folder of cached fits; else one in the user's cache folder.
    out: The folder to write; else a new one under runs/.
    """

def reproduce(
    *,
    seed: int = 0,
    seeds: Sequence[int] | int | str | None = None,
    rebased_seeds: int = 1,
    epochs: int | None = None,
    clusters: int | Literal["elbow"] | None = None,
    coverage: float = 0.25,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = None,
    members: pd.DataFrame | str | PathLike[str] | None = None,
    sectors: pd.DataFrame | str | PathLike[str] | None = None,
    index: pd.Series | pd.DataFrame | str | PathLike[str] | None = None,
    store: str | PathLike[str] | None = None,
    offline: bool = False,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    columns: Sequence[str] | str = (),
    where: Sequence[str] | str = (),
    adjusted: Literal["yes", "no"] | None = None,
    duplicates: Literal["refuse", "first", "last"] = "refuse",
    volume_unit: Literal["shares", "lots"] | None = None,
    index_column: str | None = None,
    market: str | Market | Mapping[str, Any] | None = None,
    calendar: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
) -> Reproduction:
    """Repeat the paper's experiments, with the command's options as keywords. Files are written only if `out` is given.

    `prices`, `members` and `sectors` may be DataFrames, `prices` a `Panel`, and `index` a Series.

    Other Parameters
    ----------------
    seed: Seeds the model and the statistics.
    seeds: Comma-separated, to show the spread; else --seed alone.
    rebased_seeds: How many of the seeds also run the variant on rebased prices; 0 skips it.
    epochs: Pre-training passes; else the paper's 100.
    clusters: A number, or elbow; else the paper's 150 or 100.
    coverage: Share of each window on which a stock must trade.
    device: Where tcn-published and dec train.
    threads: Threads for each fit; else 1, or every core for tcn-published.
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    index: Closes of a published index, to show as well.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    index_column: Which index to show, where --index holds several.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    jobs: Workers; else one for each core.
    scheduler: Address of a Dask scheduler to send the work to.
    cache: Folder of cached fits; else one in the user's cache folder.
    out: The folder to write; else a new one under runs/.
    """

def sweep(
    *,
    grid: Mapping[Any, Any] = {},
    prices: pd.DataFrame | Panel | str | PathLike[str] | None = None,
    members: pd.DataFrame | str | PathLike[str] | None = None,
    sectors: pd.DataFrame | str | PathLike[str] | None = None,
    store: str | PathLike[str] | None = None,
    offline: bool = False,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    columns: Sequence[str] | str = (),
    where: Sequence[str] | str = (),
    adjusted: Literal["yes", "no"] | None = None,
    duplicates: Literal["refuse", "first", "last"] = "refuse",
    volume_unit: Literal["shares", "lots"] | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    score: str | PathLike[str] | pd.DataFrame | pd.Series | Callable[[Panel], Any] | Score = "return",
    max_age: str | None = None,
    skip: str | None = None,
    ranked: bool = False,
    peers: Literal["cluster", "weighted"] = "cluster",
    train: str = "38m",
    observe: str = "3m",
    gap: str | None = None,
    hold: str = "1m",
    rebalance_on: Sequence[date | str] | date | str | None = None,
    refit: str | None = None,
    coverage: float = 0.8,
    exclude: Sequence[str] | str = (),
    model: Any = "tcn",
    clusters: int | Literal["elbow"] | None = None,
    rebased: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    cash: float = 10000000.0,
    fill: Literal["open", "close"] = "open",
    risk_free: float | str | PathLike[str] = 0.0,
    min_trade: float = 0.0,
    frictionless: bool = False,
    rules: Rules | Mapping[str, Any] = ...,
    market: str | Market | Mapping[str, Any] | None = None,
    calendar: str | None = None,
    thresholds: Sequence[float] | float | str | None = None,
    top: Sequence[int | str] | int | str | None = None,
    direction: Literal["momentum", "reversal"] = "momentum",
    books: str | Book | pd.DataFrame | Callable[..., Any] | Sequence[Any] | Mapping[str, Any] = ("buy", "sell"),
    per_cluster: int | None = None,
    buffer: float = 1.0,
    weights: Literal["equal", "score", "inverse-volatility"] = "equal",
    max_weight: float | None = None,
    tranches: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
) -> Sweep:
    """Try every combination in `grid`, such as ``{"model": ["tcn", "ward"], "seed": [0, 1]}``.

    A list of scores may hold DataFrames and functions, and a dict of them gives each a name.
    The other keywords are the command's options, and data may be passed in memory, as to `backtest`.

    Other Parameters
    ----------------
    grid: A list of values to try for each of some settings.
    prices: A file or folder of prices; else the download store.
    members: Dated membership, with columns symbol, start and end.
    sectors: Sector labels, with columns symbol and sector.
    store: The download store; else one in the user's data folder.
    offline: Never download; use the store as it is.
    date_order: The order of day, month and year in 01/02/2020.
    decimal: The decimal mark, where 1,234 could be either.
    columns: What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, or all in
        order, such as date,-,close.
    where: Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11.
    adjusted: yes or no: whether the closes already allow for the file's own splits, dividends and factors; else what
        the closes show.
    duplicates: Which to keep of two different rows for one stock and day.
    volume_unit: The unit of volume (a lot is 100 shares); else what the file shows.
    start: First day traded; else the first month with enough history.
    end: Last day traded; else the last session.
    score: What stocks are ranked by: return, volatility, risk-adjusted, liquidity, or a file of date, symbol and value.
    max_age: How long a value from a score file is used; else 12m.
    skip: The end of the observation window that built-in scores leave out.
    ranked: Turn values into percentile ranks before comparing with peers.
    peers: Compare a value with its cluster's mean, or with the stock's own basket.
    train: Training window: months (38m), weeks (2w) or sessions (5d).
    observe: Observation window, over which stocks are scored.
    gap: Time from the end of training to the holding period; else --observe.
    hold: Time between rebalances.
    rebalance_on: In place of --hold, the dates at whose closes to rebalance.
    refit: Time between fits; else at every rebalance.
    coverage: Share of each window on which a stock must trade.
    exclude: Symbols that are never eligible; comma-separated.
    model: One of tcn, tcn-published, dec, kmeans, kshape, spectral, ward, sectors, none.
    clusters: A number, or elbow; else 0.31 of the eligible stocks.
    rebased: Show the paper's models prices rebased to 1, not daily ratios.
    epochs: Pre-training passes; else the model's own number.
    seed: Seeds the model and the statistics.
    device: Where tcn-published and dec train.
    threads: Threads for each fit; else 1, or every core for tcn-published.
    cash: Each book's starting cash.
    fill: Fill orders at the open or the close of the session after a signal.
    risk_free: What cash earns: a yearly rate, such as 0.02, or a file of dated rates.
    min_trade: A change to a kept position that is worth less than this is not ordered.
    frictionless: The paper's accounting: fill at the signal's close; no costs, lots or limits.
    rules: Changes to the market's trading rules.
    market: Sets the trading rules, calendar and download source. One of sp500, nasdaq100, csi300, csi500, other. Left
        out, A-shares get the A-share rules.
    calendar: For the market other: an exchange-calendars code, such as XLON.
    thresholds: Scores beyond which a stock is in a pool; comma-separated. For returns, 0.02 to 0.1 by 0.02.
    top: In place of thresholds, the size of each pool: 20,50 or 10%. For scores other than returns, 10%.
    direction: momentum buys high scores; reversal swaps the pools.
    books: Of buy, sell, long_short, tilt, neutral; the first gets the tear-sheets.
    per_cluster: The most stocks a pool takes from one cluster.
    buffer: A held stock stays while within this many times --top, or beyond the threshold over this.
    weights: How a pool is shared out.
    max_weight: A cap such as 0.05; the excess goes to the others, and then to cash.
    tranches: Hold the mean of this many latest rebalances.
    jobs: Workers; else one for each core.
    scheduler: Address of a Dask scheduler to send the work to.
    cache: Folder of cached fits; else one in the user's cache folder.
    out: The folder to write; else a new one under runs/.
    """
