"""Everything that decides a signal. Thresholds, books and costs do not."""

from typing import Literal

from pydantic import Field

from .model_settings import ModelSettings
from .spans import Span

Direction = Literal["momentum", "reversal"]
Book = Literal["buy", "sell", "long_short", "tilt"]
# Saved settings name an object that was passed from Python with this in front, since it cannot be saved itself.
FROM_PYTHON = "from Python: "


class SignalSettings(ModelSettings):
    train: Span = Field(default="38m", description="Training window: months (38m), weeks (2w) or sessions (5d).")
    observe: Span = Field(default="3m", description="Observation window, over which stocks are scored.")
    hold: Span = Field(default="1m", description="Time between rebalances.")
    refit: Span | None = Field(default=None, description="Time between fits; else at every rebalance.")
    coverage: float = Field(default=0.8, ge=0, le=1, description="Share of each window on which a stock must trade.")

    @property
    def ranks_returns(self) -> bool:
        """Whether the scores are differences of returns, which the paper's thresholds fit."""
        return True
