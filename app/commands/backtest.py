"""``clusterpick backtest``."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import Field

from ...feeds.settings import DataSettings
from ...signals.settings import SignalSettings
from ...strategies.settings import TradingSettings
from ..console import say, show_table
from ..keywords import with_keywords
from ..settings import OutputSettings, PeriodSettings, WorkSettings, config_text
lazy from ...reports import Run, study_run, write_run
lazy from ...reports.pages.kit import decimal, percent, signed
lazy from ...reports.pages.tearsheet import sheet_workers_starting
lazy from ...signals.books.catalogue import make_books
lazy from ...signals.books.dated import on_books_dates, within_history
lazy from ...signals.clustering.cache import open_cache
lazy from ...signals.verify import verify_signals
lazy from ...signals.walk_forward import make_signals, rebalances_of
lazy from ...strategies.backtest import check_books, run_backtest
lazy from ...support.workers import on_scheduler
lazy from ..data import Data, history_start
lazy from ..description import describe_command, show_labels


class BacktestSettings(DataSettings, PeriodSettings, SignalSettings, TradingSettings, WorkSettings, OutputSettings):
    verify: bool = Field(default=False, description="Work out sampled signals again from data cut at their dates.")


@with_keywords
def backtest(settings: BacktestSettings, data: "Data") -> "Run":
    """Cluster, rank, trade and study. Each signal is taken at a close, and traded on the next session.

    The keywords are the command's options. `prices`, `members` and `sectors` may be DataFrames, `prices` a `Panel`,
    and `index` a Series. `score` may be a table or a function, and `books` may hold functions and tables of weights.

    Returns
    -------
    Run
        Its verdict, labels and tables. Files are written only if `out` is given.
    """
    return _run_and_write(settings, data, settings.out and settings.destination("backtest"))[0]


def command(settings: BacktestSettings) -> None:
    """Train, rank, trade and report, over one holding period or many."""
    run_and_show(settings, Data(settings, {}), settings.destination("backtest"))


def _run_and_write(settings: BacktestSettings, data: Data, out: Path | None) -> tuple[Run, Path | None]:
    settings = on_books_dates(settings, settings.books).for_score(settings.ranks_returns)
    if out is None:
        return _run(settings, data)[0], None

    kinds = [book.kind for book in make_books(settings)]
    with sheet_workers_starting(kinds.count(kinds[0]), settings.jobs):
        run, settings = _run(settings, data)
    return run, write_run(run, out, config=config_text(settings), jobs=settings.jobs)


def _run(settings: BacktestSettings, data: Data) -> tuple[Run, BacktestSettings]:
    """The run, and its settings with the market and the dates filled in."""
    check_books(settings)
    with on_scheduler(settings.scheduler):
        first = history_start(settings, settings.start)
        panel, index = data.panel(first, settings.end), data.index()
        settings = within_history(settings, settings.books, panel.dates, settings.start).for_prices(panel)
        check_books(settings)  # the prices may have decided the market
        rebalances = rebalances_of(panel, settings, settings.start, settings.end, settings.books)
        start, end = rebalances[0].first_day.date(), settings.end or panel.dates[-1].date()
        settings = settings.model_copy(update={"start": start, "end": end})
        signals = make_signals(panel, start, end, settings, cache=open_cache(settings.cache), jobs=settings.jobs)
        description = describe_command("backtest", panel, settings)
        if settings.verify:
            checked = verify_signals(signals, rebalances, settings, partial(data.panel_until, first))
            description = replace(description, verified=tuple(f"{day:%Y-%m-%d}" for day in checked))
        result = run_backtest(panel, signals, settings, end=end, jobs=settings.jobs)
    return study_run(panel, signals, result, index=index, description=description), settings


def run_and_show(settings: BacktestSettings, data: Data, destination: Path) -> None:
    run, out = _run_and_write(settings, data, destination)
    assert out is not None
    columns = {
        "book": ("Book", str),
        "total_return": ("Return", signed),
        "excess_return": ("Over benchmark", signed),
        "max_drawdown": ("Largest drawdown", percent),
        "p_value": ("p-value", decimal),
    }
    show_table(
        run.summary[[]].assign(**{title: run.summary[name].map(show) for name, (title, show) in columns.items()})
    )
    show_labels(run.labels)
    if verified := run.description.verified:
        say(f"Verified: the signals of {', '.join(verified)} are the same without later data.")
    say(run.verdict)
    for sentence in run.causes["sentence"][run.causes["book"] == run.best_book]:
        say(sentence)
    say(f"Open {out / 'index.html'}")
