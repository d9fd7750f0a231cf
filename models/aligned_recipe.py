"""The steps around the time-aligned network."""

import math

import numpy as np
import torch
from torch import Tensor

from ..support.arrays import Floats, Integers
from ..support.errors import InputError
from .aligned import masked_reconstruction_loss
from .partition import Similarity, anneal, merge_greedily
from .recipe import Recipe
from .trainer import Plan

MAX_SERIES = 20_000  # memory grows with the square
_BATCH = 256
_STEPS = 30  # of pre-training, however many series there are: the network has few weights
_FEWEST_DAYS = 10  # for estimating a mean and a beta


class AlignedRecipe(Recipe):
    """Standardised market residuals go in, and centres are placed where they make clusters most coherent."""

    def __init__(self, table: Floats) -> None:
        if len(table) > MAX_SERIES:
            raise InputError(f"{len(table):,} series are over the limit of {MAX_SERIES:,}. Cluster fewer at a time.")
        self.market = np.stack([_mean(channel, _known(channel), axis=0) for channel in table.swapaxes(0, 1)])
        batches = math.ceil(len(table) / _BATCH)
        self.plan = Plan(
            epochs=math.ceil(_STEPS / batches),
            batch_size=math.ceil(len(table) / batches),
            learning_rate=0.1,
            betas=(0.8, 0.95),
            cool_down=True,
            kl_rate=0.01,
            loss=masked_reconstruction_loss,
        )

    def scale(self, table: Floats) -> np.ndarray:
        scaled = np.empty(table.shape, np.float32)
        for channel, market in enumerate(self.market):
            scaled[:, channel] = _standard_residuals(table[:, channel], market)
        return scaled

    def starting_centres(self, embedding: Tensor, n_clusters: int, seed: int) -> Tensor:
        distinct = _distinct(embedding)
        return _means(distinct, merge_greedily(_similarity(distinct), n_clusters))

    def final_centres(self, embedding: Tensor, centres: Tensor, seed: int) -> Tensor:
        distinct = _distinct(embedding)
        similarity, labels = _similarity(distinct), torch.cdist(distinct, centres).argmin(1).cpu().numpy()
        if len(np.unique(labels)) < len(centres):
            labels = merge_greedily(similarity, len(centres))
        return _means(distinct, anneal(similarity, labels, np.random.default_rng(seed)))


def _known(series: Floats) -> np.ndarray:
    """Among rises and falls, an exact zero is a day without trading and says nothing of who moves with whom."""
    signed = (series.min(1, keepdims=True) < 0) & (series.max(1, keepdims=True) > 0)
    return np.asarray((series != 0) | ~signed)


def _mean(series: Floats, known: np.ndarray, axis: int) -> Floats:
    return np.asarray(series.sum(axis, keepdims=True) / np.maximum(known.sum(axis, keepdims=True), 1))


def _standard_residuals(series: Floats, market: Floats) -> Floats:
    """Each row regressed on `market` over its known days, at unit variance. A constant row becomes zeros."""
    known = _known(series)
    if series.shape[1] < _FEWEST_DAYS:
        residual = series - market
    else:
        centred, factor = (series - _mean(series, known, axis=1)) * known, (market - market.mean()).ravel()
        beta = centred @ factor / np.maximum(known @ factor**2, np.finfo(float).tiny)
        residual = centred - np.outer(beta, factor) * known
    length = np.linalg.norm(residual, axis=1, keepdims=True)
    moves = length > 1e-9 * np.linalg.norm(series, axis=1, keepdims=True)
    return np.asarray(residual * (series.shape[1] ** 0.5 / np.where(moves, length, np.inf)))


def _distinct(embedding: Tensor) -> Tensor:
    """One of each set of equal rows, which no centres could tell apart."""
    return embedding[list({row.tobytes(): number for number, row in enumerate(embedding.cpu().numpy())}.values())]


def _similarity(embedding: Tensor) -> Similarity:
    vectors = embedding.cpu().numpy()
    similarity: Similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, 0)
    similarity *= 0.6 + 0.8 * np.abs(similarity)  # close ties outlast loose ones
    return similarity


def _means(embedding: Tensor, labels: Integers) -> Tensor:
    return torch.stack([embedding[np.flatnonzero(labels == label)].mean(0) for label in range(labels.max() + 1)])
