"""Everything that decides a fit, given its training window."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, PlainValidator

from ...models.catalogue import MODELS, Model, find_model
from ...support.errors import InputError
from ...support.options import Options


def _check_model(model: Any) -> Any:
    try:
        find_model(model)
    except InputError:
        raise ValueError(f"choose one of {', '.join(MODELS)}") from None
    return model


def _as_text(model: Any) -> str:
    return model if isinstance(model, str) else repr(model)


def _check_clusters(clusters: object) -> int | str:
    if clusters == "elbow":
        return "elbow"
    if str(clusters).isdecimal() and int(str(clusters)) > 0:
        return int(str(clusters))
    raise ValueError("give a whole number above 0, or elbow")


ModelChoice = Annotated[Any, PlainValidator(_check_model), PlainSerializer(_as_text, when_used="json")]
Clusters = Annotated[int | Literal["elbow"], PlainValidator(_check_clusters)]


class ModelSettings(Options):
    """From Python, `model` may also be a `clusterpick.models.Model` or any scikit-learn clusterer."""

    model: ModelChoice = Field(default="tcn", description=f"One of {', '.join(MODELS)}.")
    clusters: Clusters | None = Field(default=None, description="A number, or elbow; else 0.31 of the eligible stocks.")
    rebased: bool = Field(default=False, description="Show the paper's models prices rebased to 1, not daily ratios.")
    epochs: int | None = Field(default=None, ge=0, description="Pre-training passes; else the model's own number.")
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds the model and the statistics.")
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="Where tcn-published and dec train.")
    threads: int | None = Field(
        default=None, ge=1, le=1024, description="Threads for each fit; else 1, or every core for tcn-published."
    )

    @property
    def method(self) -> Model:
        """The record of `model`: its name, estimator, inputs and needs."""
        return find_model(self.model)
