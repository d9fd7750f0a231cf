"""``clusterpick pools``."""

from typing import Any

from pydantic import Field

from ...feeds.settings import DataSettings
from ...signals.settings import SignalSettings
from ...strategies.settings import TradingSettings
from ..settings import Day, OutputSettings, WorkSettings


class PoolsSettings(DataSettings, SignalSettings, TradingSettings, WorkSettings, OutputSettings):
    as_of: Day | None = Field(default=None, description="The signal's date; else the last session.")


def command(settings: PoolsSettings) -> None:
    """Show one date's clusters and pools, and write signals.csv."""
