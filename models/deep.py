"""What the deep clustering estimators share: scikit-learn's conventions, checks of input, and prediction."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..support.arrays import Floats, Integers
from ..support.errors import InputError

Rule = tuple[str, Callable[[Any], bool]]  # what a parameter must be, and the test of it


def whole_number(least: int, *, optional: bool = False) -> Rule:
    def is_allowed(value: Any) -> bool:
        return optional if value is None else isinstance(value, Integral) and int(value) >= least

    return f"a whole number from {least}", is_allowed


def _is_seed(value: Any) -> bool:
    return value is None or isinstance(value, np.random.RandomState) or whole_number(0)[1](value)


class DeepClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass stores the parameters below in its constructor and supplies `_train`."""

    n_clusters: int
    epochs: int | None
    max_iter: int
    tol: float
    reconstruction_weight: float
    batch_size: int | None
    learning_rate: float | None
    device: str
    random_state: int | np.random.RandomState | None

    _rules: ClassVar[dict[str, Rule]] = {
        "n_clusters": whole_number(1),
        "epochs": whole_number(0, optional=True),
        "max_iter": whole_number(0),
        "tol": ("from 0 to 1", lambda value: isinstance(value, Real) and 0 <= float(value) <= 1),
        "reconstruction_weight": ("0 or more", lambda value: isinstance(value, Real) and float(value) >= 0),
        "batch_size": whole_number(1, optional=True),
        "learning_rate": ("above 0", lambda value: value is None or (isinstance(value, Real) and float(value) > 0)),
        "device": ("auto, cpu or cuda", lambda value: value in ("auto", "cpu", "cuda")),
        "random_state": ("None, a whole number from 0 or a RandomState", _is_seed),
    }

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from `X`, which is (series, days) or (series, channels, days)."""
        for name, (wanted, is_allowed) in self._rules.items():
            if not is_allowed(getattr(self, name)):
                raise InputError(f"{name} is {getattr(self, name)!r}, and must be {wanted}.")
        self._trained = trained = self._train(self._read(X, reset=True), self._draw_seed())
        self.labels_, self.cluster_centers_ = trained.labels_, trained.cluster_centers_
        self.embedding_, self.network_ = trained.embedding_, trained.network_
        self.pretraining_loss_, self.clustering_loss_ = trained.pretraining_loss_, trained.clustering_loss_
        self.n_iter_ = len(self.clustering_loss_)
        self._n_features_out = self.embedding_.shape[1]
        if len(self.cluster_centers_) < self.n_clusters:
            message = (
                f"Only {len(self.cluster_centers_)} of the {self.n_clusters} clusters have members after training."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The embeddings, (series, features), of series that cover the same days as those of the fit."""
        return self._embed(X)

    def predict(self, X: ArrayLike) -> Integers:
        """The nearest cluster of series that cover the same days as those of the fit."""
        return np.asarray(pairwise_distances_argmin(self._embed(X), self.cluster_centers_), dtype=np.int64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    @abstractmethod
    def _train(self, table: Floats, seed: int) -> Any:
        """A fitted `AlignedClustering` or `NetworkClustering`. `table` is (series, channels, days)."""

    def _embed(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(self._trained.transform(self._read(X, reset=False)))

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

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        return int(np.random.default_rng().integers(2**31) if self.random_state is None else self.random_state)
