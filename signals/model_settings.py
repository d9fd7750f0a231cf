"""Everything that decides a fit, given its training window."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PlainValidator

from ..support.options import Options

ModelName = Literal["tcn", "tcn-published", "dec", "kmeans", "kshape", "spectral", "ward", "sectors", "none"]
MODEL_NAMES: tuple[str, ...] = get_args(ModelName)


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


class ModelSettings(Options):
    """From Python, `model` may also be any scikit-learn clusterer; it gets standardised market-residual returns."""

    model: Model = Field(default="tcn", description=f"One of {', '.join(MODEL_NAMES)}.")
    clusters: Clusters | None = Field(default=None, description="A number, or elbow; else 0.31 of the eligible stocks.")
    rebased: bool = Field(default=False, description="Show the paper's models prices rebased to 1, not daily ratios.")
    epochs: int | None = Field(default=None, ge=0, description="Pre-training passes; else the model's own number.")
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds the model and the statistics.")
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="Where networks train.")
    threads: int | None = Field(
        default=None, ge=1, le=1024, description="Threads for each fit; else 1, or every core for tcn-published."
    )
