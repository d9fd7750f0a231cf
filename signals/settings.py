"""Everything that decides a signal. Thresholds, books and costs do not."""

import os
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from ..support.errors import InputError
from ..support.options import CommaSeparated
from .clustering.settings import ModelSettings
from .spans import NO_TIME, Span, SpanOrZero, longest_days
lazy from .scores.own import own_score

Direction = Literal["momentum", "reversal"]
SCORE_NAMES = ("return", "volatility", "risk-adjusted", "liquidity")
DEFAULT_MAX_AGE = "12m"
# Saved settings name an object that was passed from Python with this in front, since it cannot be saved itself.
FROM_PYTHON = "from Python: "


def _check_score(score: Any) -> Any:
    """A built-in score's name, a path, or else an object that has a `name`."""
    if isinstance(score, str):
        if (name := score.strip().lower().replace("_", "-")) in SCORE_NAMES:
            return name
        if score.startswith(FROM_PYTHON):
            return score
        if not Path(score).suffix and not Path(score).exists():
            raise ValueError(f"choose one of {', '.join(SCORE_NAMES)}, or name a file")
    if isinstance(score, str | os.PathLike):
        return Path(score).expanduser()
    return own_score(score)


def _save_score(score: Any) -> str:
    return os.fspath(score) if isinstance(score, str | Path) else f"{FROM_PYTHON}{score.name}"


ScoreChoice = Annotated[Any, PlainValidator(_check_score), PlainSerializer(_save_score, when_used="json")]
Symbol = Annotated[str, Field(coerce_numbers_to_str=True)]  # A-share codes are often held as numbers


class SignalSettings(ModelSettings):
    """From Python, `score` may also be a wide DataFrame, a Series by date and symbol, a function or a `Score`."""

    score: ScoreChoice = Field(
        default="return",
        description=f"What stocks are ranked by: {', '.join(SCORE_NAMES)}, or a file of date, symbol and value.",
    )
    max_age: Span | None = Field(
        default=None, description=f"How long a value from a score file is used; else {DEFAULT_MAX_AGE}."
    )
    skip: SpanOrZero | None = Field(
        default=None, description="The end of the observation window that built-in scores leave out."
    )
    ranked: bool = Field(default=False, description="Turn values into percentile ranks before comparing with peers.")
    peers: Literal["cluster", "weighted"] = Field(
        default="cluster", description="Compare a value with its cluster's mean, or with the stock's own basket."
    )
    train: Span = Field(default="38m", description="Training window: months (38m), weeks (2w) or sessions (5d).")
    observe: Span = Field(default="3m", description="Observation window, over which stocks are scored.")
    gap: SpanOrZero | None = Field(
        default=None, description="Time from the end of training to the holding period; else --observe."
    )
    hold: Span = Field(default="1m", description="Time between rebalances.")
    rebalance_on: Annotated[tuple[date, ...], CommaSeparated] | None = Field(
        default=None, description="In place of --hold, the dates at whose closes to rebalance."
    )
    refit: Span | None = Field(default=None, description="Time between fits; else at every rebalance.")
    coverage: float = Field(default=0.8, ge=0, le=1, description="Share of each window on which a stock must trade.")
    exclude: Annotated[tuple[Symbol, ...], CommaSeparated] = Field(
        default=(), description="Symbols that are never eligible; comma-separated."
    )

    @property
    def score_name(self) -> str:
        """What the reports call the score. A file goes by its name alone."""
        return self.score.removeprefix(FROM_PYTHON) if isinstance(self.score, str) else str(self.score.name)

    @property
    def score_is_given(self) -> bool:
        """Whether the values come ready in a file or a table, so that nothing can check their dates."""
        return isinstance(self.score, Path) or bool(getattr(self.score, "is_given", False))

    @property
    def ranks_returns(self) -> bool:
        """Whether the scores are differences of returns, which the paper's thresholds fit."""
        return bool(self.score == "return") and not self.ranked

    @property
    def history_days(self) -> int:
        """Calendar days before a holding period that surely hold both of its windows."""
        return max(longest_days(self.observe), longest_days(self.train) + longest_days(self.gap or self.observe))

    @property
    def score_varies(self) -> bool:
        """Whether other scores will take this one's place, as in a sweep, so that its options may be for those."""
        return False

    def unused_options(self) -> dict[str, str]:
        """The options that are set but that the score does not take, each with the message that refuses it."""
        unused: dict[str, str] = {}
        if isinstance(self.score, str) and self.score.startswith(FROM_PYTHON):
            return unused
        if self.max_age and not self.score_is_given:
            unused["max_age"] = f"--max-age is for a score from a file or table, not for {self.score_name}. Drop it."
        if self.skip not in (None, NO_TIME) and self.score not in SCORE_NAMES:
            unused["skip"] = f"--skip is for the built-in scores, not for {self.score_name}. Drop it."
        return unused

    @model_validator(mode="after")
    def _check_score_options(self) -> Self:
        if not self.score_varies and (unused := self.unused_options()):
            raise InputError(next(iter(unused.values())))
        return self
