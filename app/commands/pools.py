"""``clusterpick pools``."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field
lazy import pandas as pd

from ...feeds.settings import DataSettings
from ...signals.settings import SignalSettings
from ...strategies.settings import TradingSettings
from ..console import say, show_table
from ..keywords import with_keywords
from ..settings import Day, OutputSettings, WorkSettings, config_text
lazy from ...feeds.panel import Panel
lazy from ...reports.pools_folder import write_pools
lazy from ...signals.books.book import Book
lazy from ...signals.books.target import Target
lazy from ...signals.clustering.cache import open_cache
lazy from ...signals.pool_table import first_targets, pool_table
lazy from ...signals.schedule import rebalance_at
lazy from ...signals.universe import Universe
lazy from ...signals.walk_forward import signal_as_of
lazy from ...strategies.backtest import check_books
lazy from ...strategies.basket import shares_to_buy
lazy from ...strategies.engine.rules import MarketRules
lazy from ...support.workers import on_scheduler
lazy from ..data import Data, history_start
lazy from ..description import describe_command, show_labels


class PoolsSettings(DataSettings, SignalSettings, TradingSettings, WorkSettings, OutputSettings):
    as_of: Day | None = Field(default=None, description="The signal's date; else the last session.")
    cash: float | None = Field(  # type: ignore[assignment]
        default=None, gt=0, le=1e13, description="Also list the shares that an account of this size would buy."
    )


type _Table = pd.DataFrame  # a dataclass can name this without loading pandas


@dataclass(frozen=True, eq=False)
class _Outcome:
    table: _Table
    shares: _Table | None
    labels: dict[str, str]
    folder: Path | None


@with_keywords
def pools(settings: PoolsSettings, data: "Data") -> "pd.DataFrame":
    """One date's clusters and pools, as known at its close. Data may be passed in memory, as to `backtest`.

    Returns
    -------
    DataFrame
        That date's rows of ``signals.csv``, with a column such as ``pool_0.06`` or ``pool_top20`` that says ``buy``,
        ``sell`` or nothing. With `cash`, a column such as ``shares_buy_top20`` gives the shares for each book. The
        labels that go with it are in ``attrs["labels"]``.
    """
    outcome = _run_and_write(settings, data, settings.out and settings.destination("pools"))
    outcome.table.attrs["labels"] = outcome.labels
    return outcome.table


def command(settings: PoolsSettings) -> None:
    """Show one date's clusters and pools, and with --cash the shares to buy."""
    outcome = _run_and_write(settings, Data(settings, {}), settings.destination("pools"))
    assert outcome.folder is not None
    level = _show_pools(outcome.table)
    if outcome.shares is not None:
        _show_shares(outcome.shares, level)
    show_labels(outcome.labels)
    say(f"Wrote {outcome.folder / 'signals.csv'}; open {outcome.folder / 'index.html'}")


def _show_pools(table: pd.DataFrame) -> str:
    """Print the size of each pool and the stocks of the middle one, as the page does, and return its level."""
    day = table["as_of"].iloc[0]
    say(f"{len(table)} stocks in {table['cluster'].nunique()} clusters at the close of {day:%Y-%m-%d}.")
    sides = {str(name).removeprefix("pool_"): table[name] for name in table if str(name).startswith("pool_")}
    sizes = [(level, (side == "buy").sum(), (side == "sell").sum()) for level, side in sides.items()]
    show_table(pd.DataFrame(sizes, columns=["Pools at", "To buy", "To sell"]))
    level = sizes[(len(sizes) - 1) // 2][0]
    for side in ("buy", "sell"):
        symbols = " ".join(table["symbol"][sides[level] == side])
        say(textwrap.fill(f"To {side} at {level}: {symbols or 'none'}", 100, max_lines=5))
    return level


def _show_shares(shares: pd.DataFrame, level: str) -> None:
    """Print the first book of `level`. The folder has every book's."""
    books = shares["book"].unique().tolist()
    if not books:
        say("There is nothing to buy.")
        return
    book = next((name for name in books if name.endswith(f"_{level}")), books[0])
    rows = shares[shares["book"] == book]
    bought, unaffordable = rows[rows["shares"] != 0], rows["symbol"][rows["shares"] == 0]
    say(f"Shares for {book}, at the last close, worth {bought['value'].clip(lower=0).sum():,.2f}:")
    formats = {"symbol": "{}", "shares": "{:,.10g}", "price": "{:,.2f}", "value": "{:,.2f}"}
    show_table(bought[[]].assign(**{name.title(): bought[name].map(how.format) for name, how in formats.items()}))
    if len(unaffordable):
        say(textwrap.fill(f"Unaffordable in whole lots: {' '.join(unaffordable)}", 100))
    if len(books) > 1:
        say("shares.csv has the other books.")


def _run_and_write(settings: PoolsSettings, data: Data, out: Path | None) -> _Outcome:
    with on_scheduler(settings.scheduler):
        panel = data.panel(history_start(settings, settings.as_of), settings.as_of)
        day = settings.as_of or panel.dates[-1].date()
        settings = settings.model_copy(update={"as_of": day}).for_prices(panel).for_score(settings.ranks_returns)
        if settings.cash:
            check_books(settings)
        panel = panel.until(str(day))
        signal = signal_as_of(panel, day, settings, cache=open_cache(settings.cache))
        description = describe_command("pools", panel, settings)
    targets = first_targets(signal, settings)
    table = pool_table(signal, targets, settings)
    shares = _shares_to_buy(panel, targets, settings, settings.cash) if settings.cash else None
    if shares is not None:
        for book in targets:
            of_book = shares[shares["book"] == book.name].set_index("symbol")["shares"]
            table[f"shares_{book.name}"] = of_book.reindex(signal.symbols, fill_value=0).to_numpy()
    if out:
        left_out = Universe.at(panel, settings, rebalance_at(panel.dates, pd.Timestamp(day))).members_left_out(settings)
        out = write_pools(
            panel,
            signal,
            list(targets),
            {book.name: target for book, target in targets.items()},
            out,
            table=table,
            description=description,
            config=config_text(settings),
            ineligible=left_out.rename_axis("symbol").reset_index(),
            shares=shares,
        )
    return _Outcome(table, shares, dict(description.labels), out)


def _shares_to_buy(panel: Panel, targets: dict[Book, Target], settings: PoolsSettings, cash: float) -> pd.DataFrame:
    """book, symbol, weight, price, shares, value: each book's first basket, at the panel's last closes."""
    prices = pd.Series(panel.last_close[-1], panel.symbols)  # a pick may have no bar today, as on its own holiday
    rules, day = MarketRules.of(settings), panel.dates[-1].date()
    tables = {
        book.name: shares_to_buy(
            pd.Series(target.weights, target.symbols), prices, cash, rules, day, settings.max_weight
        )
        for book, target in targets.items()
    }
    return pd.concat(tables, names=["book"]).reset_index("book").reset_index(drop=True)
