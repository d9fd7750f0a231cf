"""Everything that decides a signal. Thresholds, books and costs do not."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PlainValidator

from ..support.options import Options
from .spans import Span

ModelName = Literal["tcn", "tcn-published", "dec", "kmeans", "kshape", "spectral", "ward", "sectors", "none"]
MODEL_NAMES: tuple[str, ...] = get_args(ModelName)
Direction = Literal["momentum", "reversal"]
Book = Literal["buy", "sell", "long_short", "tilt"]


def _check_model(model: Any) -> Any:
    if model in MODEL_NAMES if isinstance(model, str) else hasattr(model, "fit_predict"):
        return model
    raise ValueError(f"choose one of {', '.join(MODEL_NAMES)}")


def _check_clusters(clusters: object) -> int | str:
    if clusters == "elbow":
        return "elbow"
    if str(clusters).isdecimal() and int(str(clusters)) > 0:
        return int(str(clusters))
    raise ValueError("give a whole number above 0, or elbow")


Model = Annotated[Any, PlainValidator(_check_model)]
Clusters = Annotated[int | Literal["elbow"], PlainValidator(_check_clusters)]


class SignalSettings(Options):
    """From Python, `model` may also be any scikit-learn clusterer; it gets standardised market-residual returns."""

    train: Span = Field(default="38m", description="Training window: months (38m), weeks (2w) or sessions (5d).")
    observe: Span = Field(default="3m", description="Observation window, over which stocks are scored.")
    hold: Span = Field(default="1m", description="Time between rebalances.")
    refit: Span | None = Field(default=None, description="Time between fits; else at every rebalance.")
    model: Model = Field(default="tcn", description=f"One of {', '.join(MODEL_NAMES)}.")
    clusters: Clusters | None = Field(default=None, description="A number, or elbow; else 0.31 of the eligible stocks.")
    rebased: bool = Field(default=False, description="Show the paper's models prices rebased to 1, not daily ratios.")
    epochs: int | None = Field(default=None, ge=0, description="Pre-training passes; else the model's own number.")
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds the model and the statistics.")
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="Where networks train.")
    threads: int | None = Field(
        default=None, ge=1, le=1024, description="Threads for each fit; else 1, or every core for tcn-published."
    )
    coverage: float = Field(default=0.8, ge=0, le=1, description="Share of each window on which a stock must trade.")
