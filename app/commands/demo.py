"""``clusterpick demo``."""

from pathlib import Path
from typing import Any

from ...signals.settings import SignalSettings
from ...strategies.settings import TradingSettings
from ..console import say
from ..settings import OutputSettings, PeriodSettings, WorkSettings, marked_in_memory
from .backtest import BacktestSettings, run_and_show
lazy from ...feeds import simulate_market
lazy from ..data import Data


class DemoSettings(PeriodSettings, SignalSettings, TradingSettings, WorkSettings, OutputSettings):
    pass


def command(settings: DemoSettings) -> None:
    """Do the whole job offline, on a seeded simulated market. The report goes to runs/demo."""
    defaults: dict[str, Any] = {"refit": settings.refit or "6m", "out": settings.out or Path("runs", "demo")}
    backtest = BacktestSettings(**dict(settings) | defaults)
    out = backtest.destination("demo")
    say("Simulated market: planted groups, gaps and late listings, and no edge, though 1 seed in 20 shows one by luck.")
    tables = {"prices": simulate_market(seed=settings.seed)}
    backtest = marked_in_memory(backtest, tables)
    run_and_show(backtest, Data(backtest, tables), out)
