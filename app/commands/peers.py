"""``clusterpick peers``."""

import datetime
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Annotated

import typer
from pydantic import Field
lazy import pandas as pd

from ...feeds.settings import DataSettings
from ...signals.settings import SignalSettings
from ...signals.spans import Span
from ...support.errors import InputError
from ..console import say, show_table
from ..keywords import with_keywords
from ..settings import Day, OutputSettings, WorkSettings, config_text
lazy from ...reports.pages.kit import Columns
lazy from ...reports.pages.peers import BASKET_COLUMNS, TRACKING_COLUMNS, basket_of, with_largest_peers
lazy from ...reports.studies.peers import Peers, study_peers
lazy from ...reports.study_folder import write_study
lazy from ...signals.clustering.cache import open_cache
lazy from ...support.workers import on_scheduler
lazy from ..data import Data, history_start
lazy from ..description import describe_command, show_labels

_A_YEAR = datetime.timedelta(days=370)
_PEERS_SHOWN = 12


class PeersSettings(DataSettings, SignalSettings, WorkSettings, OutputSettings):
    as_of: Day | None = Field(default=None, description="The date of the baskets; else the last session.")
    start: Day | None = Field(
        default=None, description="Show how they changed since this date; else over a year, for stocks that are named."
    )
    hold: Span = Field(default="3m", description="Time between the earlier dates.")


@with_keywords
def peers(symbols: str | Sequence[str] = (), *, settings: PeersSettings, data: "Data") -> "Peers":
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
    """
    named = [symbols] if isinstance(symbols, str | Integral) else symbols
    return _run_and_write(named, settings, data, settings.out and settings.destination("peers"))[0]


def command(
    settings: PeersSettings,
    symbols: Annotated[list[str] | None, typer.Argument(metavar="[SYMBOL]...", help="Else every stock.")] = None,
) -> None:
    """Show a stock's basket of peers, how well it tracked the stock on unseen days, and how it has changed."""
    study, out = _run_and_write(symbols or (), settings, Data(settings, {}), settings.destination("peers"))
    assert out is not None
    for symbol in study.growth["symbol"].unique():
        basket = basket_of(study, symbol)
        rest = basket["weight"].iloc[_PEERS_SHOWN:]
        say(f"The basket of {symbol} on {basket['as_of'].iloc[0]:%Y-%m-%d}:")
        _show(basket.head(_PEERS_SHOWN), BASKET_COLUMNS)
        if len(rest):
            say(f"{len(rest)} smaller peers hold the other {rest.sum():.1%}.")
        dates = with_largest_peers(study.tracking[study.tracking["symbol"] == symbol], study.history, most=3)
        _show(dates[["as_of", "cluster", "variance_explained", "kept", "largest"]], TRACKING_COLUMNS)
    show_labels(study.labels)
    say(f"{study.verdict}\nWrote {out / 'peers.csv'}; open {out / 'index.html'}")


def _show(rows: pd.DataFrame, columns: Columns) -> None:
    known = {name: how for name, how in columns.items() if name in rows and rows[name].notna().any()}
    show_table(rows[[]].assign(**{title: rows[name].map(show) for name, (title, show) in known.items()}))


def _run_and_write(
    symbols: Sequence[str], settings: PeersSettings, data: Data, out: Path | None
) -> tuple[Peers, Path | None]:
    named = [part.strip() for symbol in symbols for part in str(symbol).split(",") if part.strip()]
    with on_scheduler(settings.scheduler):
        panel = data.panel(history_start(settings, _first_date(settings, named)), settings.as_of)
        as_of = settings.as_of or panel.dates[-1].date()
        if settings.start and settings.start > as_of:
            raise InputError(f"--start {settings.start} is after the baskets' date, {as_of}. Choose an earlier one.")
        settings, panel = settings.model_copy(update={"as_of": as_of}).for_prices(panel), panel.until(str(as_of))
        description = describe_command("peers", panel, settings)
        start, cache = _first_date(settings, named), open_cache(settings.cache)
        study = study_peers(panel, named, settings, as_of, description, start=start, cache=cache, jobs=settings.jobs)
    if out:
        out = write_study(study, out, config=config_text(settings))
    return study, out


def _first_date(settings: PeersSettings, named: Sequence[str]) -> datetime.date | None:
    if settings.start or not settings.as_of:
        return settings.start
    return settings.as_of - _A_YEAR if named else settings.as_of
