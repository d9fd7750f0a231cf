"""Lines 2-3 of Algorithm 1: teaching the encoder which days and channels reveal lasting peers."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from .decoder import reconstruction_loss
from .encoder import Encoder, Weights

STEPS = 6  # unless passes are asked for, however many series there are: the network has few weights
BATCH = 128
LEARNING_RATE = 0.06
_VISIBLE_DAYS = 128
_BETAS = (0.8, 0.95)


def pretrain(
    encoder: Encoder,
    series: np.ndarray,
    rng: np.random.Generator,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
) -> list[float]:
    """Train `encoder` in place on (series, channels, days), and return each pass's mean loss.

    At each step it sees one stretch of days, and the decoder must rebuild the first channel on all the others.
    """
    count, _, days = series.shape
    batches = math.ceil(count / (batch_size or BATCH))
    steps = STEPS if epochs is None else epochs * batches
    length = max(1, min(_VISIBLE_DAYS, days // 2))
    firsts = np.linspace(0, days - length, steps).astype(int)[::-1]  # the stretches cover the window evenly
    optimiser, losses = _Adam(encoder.weights), []
    for step, rows in enumerate(islice(_batches(count, batches, rng), steps)):
        visible = slice(firsts[step], firsts[step] + length)
        trace = encoder.forward(series[rows, :, visible])
        hidden_days = np.delete(series[rows, 0], visible, axis=1)
        loss, by_embedding = reconstruction_loss(trace.weighted.reshape(len(rows), -1), hidden_days)
        cooling = min(1, 2 * (1 - step / steps))  # to zero over the second half
        gradient = encoder.gradient(trace, by_embedding.reshape(trace.weighted.shape))
        optimiser.step(gradient, cooling * (learning_rate or LEARNING_RATE))
        losses.append(loss)
    return [float(np.mean(losses[start : start + batches])) for start in range(0, steps, batches)]


def _batches(count: int, batches: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(rng.permutation(count), batches)


class _Adam:
    """Kingma and Ba's optimiser, on `weights` in place."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.means = {name: np.zeros_like(values) for name, values in weights.items()}
        self.squares = {name: np.zeros_like(values) for name, values in weights.items()}
        self.mean_mass = self.square_mass = 0.0  # what the averages would be if every gradient were 1

    def step(self, gradient: Weights, learning_rate: float) -> None:
        mean_rate, square_rate = 1 - _BETAS[0], 1 - _BETAS[1]
        self.mean_mass += mean_rate * (1 - self.mean_mass)
        self.square_mass += square_rate * (1 - self.square_mass)
        for name, slope in gradient.items():
            self.means[name] += mean_rate * (slope - self.means[name])
            self.squares[name] += square_rate * (np.square(slope) - self.squares[name])
            spread = np.sqrt(self.squares[name] / self.square_mass) + 1e-8
            self.weights[name] -= learning_rate * self.means[name] / self.mean_mass / spread
