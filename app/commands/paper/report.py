"""``paper status --out``: a backtest's run folder for the account's history, which opens on the account."""

from dataclasses import replace
from pathlib import Path

from ....reports import study_run, write_run
from ....reports.account_folder import account_report
from ....strategies.paper.history import latest_picks, read_history
from ....strategies.paper.performance import daily_results
from ....strategies.paper.status import PaperStatus
from ....support.folders import check_destination
from ...description import describe_command
from ...settings import config_text, marked_in_memory
from ..backtest import BacktestSettings
from .opening import OpenAccount


def write_report(it: OpenAccount, status: PaperStatus, out: Path) -> PaperStatus:
    """Write the folder, and return `status` with the labels of its pages, some of which need the prices."""
    check_destination(out)
    panel, signals, result = read_history(it.account, it.prices)
    assert result.settings is not None
    traded = dict(it.account.settings_after(signals[-1].as_of).trading) | dict(it.data.settings)
    options = {name: value for name, value in traded.items() if name in BacktestSettings.model_fields}
    options |= {"cash": result.settings.cash, "end": result.returns.index[-1], "jobs": it.settings.jobs}
    settings = marked_in_memory(BacktestSettings(**options), it.data.tables)
    description = replace(describe_command("backtest", panel, settings), paper_broker=it.settings.broker)
    run = study_run(
        panel,
        signals,
        result,
        settings,
        seed=settings.seed,
        index=it.data.index(),
        description=description.labelled(_account_labels(status)),
    )
    account = account_report(status, latest_picks(it.account), daily_results(it.account))
    write_run(run, out, config=config_text(settings), jobs=settings.jobs, account=account)
    return replace(status, labels=run.labels)


def _account_labels(status: PaperStatus) -> dict[str, str]:
    """Where the account's history is not that of one backtest."""
    labels = {}
    changed = status.changes.dropna(subset="since")
    if len(changed):
        labels["Changed options"] = (
            f"The account changed {', '.join(changed['option'].unique())} on the way. The figures cover all that it "
            "traded, under the name and settings of its latest holding period."
        )
    if status.not_paid:
        labels["Not paid by the broker"] = (
            f"The returns include {status.not_paid:,.2f} of dividends and shares that the broker's account left out, "
            "so that they compare with the index's. The value does not."
        )
    return labels
