"""What every deep clustering estimator shares: input checks, seeding, Algorithm 1 and prediction."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import nn

from ..support.arrays import Floats, Integers
from ..support.errors import InputError
from .hardware import resolve_device
from .recipe import Recipe
from .trainer import Trainer, embed


class DeepClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass stores the parameters below in its constructor and supplies `_build_network`."""

    n_clusters: int
    epochs: int | None
    max_iter: int
    tol: float
    reconstruction_weight: float
    batch_size: int | None
    learning_rate: float | None
    device: str
    random_state: int | np.random.RandomState | None

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_clusters": [Interval(Integral, 1, None, closed="left")],
        "epochs": [Interval(Integral, 0, None, closed="left"), None],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "tol": [Interval(Real, 0, 1, closed="both")],
        "reconstruction_weight": [Interval(Real, 0, None, closed="left")],
        "batch_size": [Interval(Integral, 1, None, closed="left"), None],
        "learning_rate": [Interval(Real, 0, None, closed="neither"), None],
        "device": [StrOptions({"auto", "cpu", "cuda"})],
        "random_state": ["random_state"],
    }

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from `X`, which is (series, days) or (series, channels, days)."""
        self._validate_params()
        table = self._read(X, reset=True)
        order = self._canonical_order(table)
        device, seed = resolve_device(self.device), self._draw_seed()
        table = table[order]
        recipe = self._learn_recipe(table)
        given = {name: getattr(self, name) for name in ("epochs", "batch_size", "learning_rate")}
        plan = replace(recipe.plan, **{name: value for name, value in given.items() if value is not None})
        series = torch.from_numpy(recipe.scale(table)).to(device)
        with _seeded(seed, series.device), torch.enable_grad():
            trainer = Trainer(self._build_network(*series.shape[1:]).to(device), series, plan)
            self.pretraining_loss_ = trainer.pretrain()
            embedding = embed(trainer.network, series, plan.batch_size)
            centres = recipe.starting_centres(embedding, self.n_clusters, seed)
            embedding, centres, self.clustering_loss_ = trainer.refine(
                embedding, centres, self.max_iter, self.tol, self.reconstruction_weight
            )
        centres = recipe.final_centres(embedding, centres, seed)
        self.embedding_ = embedding.cpu().numpy()[np.argsort(order)].astype(np.float64)
        self.recipe_, self.network_, self.n_iter_ = recipe, trainer.network.cpu(), len(self.clustering_loss_)
        self._n_features_out = self.embedding_.shape[1]
        self._keep_used_centres(centres.cpu().double().numpy())
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The embeddings of series that cover the same days as those of the fit."""
        return self._embed(X)

    def predict(self, X: ArrayLike) -> Integers:
        """The nearest cluster of series that cover the same days as those of the fit."""
        return np.asarray(pairwise_distances_argmin(self._embed(X), self.cluster_centers_), dtype=np.int64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    @abstractmethod
    def _build_network(self, channels: int, days: int) -> nn.Module:
        """A new autoencoder with ``encode(series)`` and ``decode(embedding)``, both float32 in and out."""

    def _learn_recipe(self, table: Floats) -> Recipe:
        return Recipe(table)

    def _embed(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        series = torch.from_numpy(self.recipe_.scale(self._read(X, reset=False)))
        return embed(self.network_, series, 1).double().numpy()  # one by one, so that rounding ignores the other rows

    def _read(self, X: ArrayLike, *, reset: bool) -> Floats:
        table = validate_data(self, X, reset=reset, allow_nd=True, dtype=np.float64, order="C")
        if table.ndim > 3 or not table.size:
            raise InputError(f"X has shape {table.shape}. Pass (series, days) or (series, channels, days).")
        table = table.reshape(len(table), -1, table.shape[-1])
        if reset:
            self.series_shape_ = table.shape[1:]
        elif table.shape[1:] != self.series_shape_:
            raise InputError(f"X has (channels, days) of {table.shape[1:]}, but the fit had {self.series_shape_}.")
        return np.asarray(table)

    def _canonical_order(self, table: Floats) -> Integers:
        """An order that depends on the rows' values alone, so that their given order cannot change the fit."""
        keys = [row.tobytes() for row in table]
        if (distinct := len(set(keys))) < self.n_clusters:
            raise InputError(
                f"{self.n_clusters} clusters need as many different series, and there are {distinct} "
                f"(n_samples={len(table)}). Ask for fewer clusters."
            )
        return np.array(sorted(range(len(keys)), key=keys.__getitem__))

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        return int(np.random.default_rng().integers(2**31) if self.random_state is None else self.random_state)

    def _keep_used_centres(self, centres: Floats) -> None:
        used, self.labels_ = np.unique(pairwise_distances_argmin(self.embedding_, centres), return_inverse=True)
        self.cluster_centers_ = centres[used]
        if len(used) < self.n_clusters:
            message = f"Only {len(used)} of the {self.n_clusters} clusters have members after training."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generators for the block, and put the caller's states back afterwards."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng([device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        yield
