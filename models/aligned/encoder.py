"""The encoder: a causal TCN that gives each day of each channel a weight. Arrays are (series, channels, days).

It has under 100 weights, so its gradient is written out here, and a fit need not wait seconds for PyTorch to load.
It uses only sums, products and square roots, which every CPU rounds alike.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..exact import on_grid
from ..tracking import day_weights

WIDTH = 2
TAPS = 3
DILATIONS = (1, 3, 9)
_OTHER_CHANNELS = -0.6  # the level at which channels but the first start, which is a weight of 0.57
_BLOCK_VALUES = 120_000  # encoded at a time, so that the work stays in the processor's cache

Weights = dict[str, np.ndarray]


class Trace(NamedTuple):
    """What a forward pass leaves for the gradient."""

    size: np.ndarray
    hidden: list[np.ndarray]  # the input of each block, and the output of the last
    active: list[np.ndarray]  # where each block's ReLU let its input through
    root: np.ndarray
    weighted: np.ndarray


@dataclass(frozen=True)
class Encoder:
    weights: Weights

    @classmethod
    def untrained(cls, channels: int, rng: np.random.Generator) -> Self:
        """It starts by weighing all days alike, and the first channel above the others."""
        weights = {
            "head": np.zeros((channels, WIDTH, 1)),
            "damping": np.zeros((channels, 1)),
            "level": np.where(np.arange(channels)[:, None], _OTHER_CHANNELS, 0),
        }
        for depth in range(len(DILATIONS)):
            inputs = WIDTH if depth else channels
            weights[f"kernel{depth}"] = (2 * rng.random((WIDTH, inputs, TAPS)) - 1) / np.sqrt(inputs * TAPS)
            weights[f"bias{depth}"] = np.zeros((WIDTH, 1))
        return cls({name: values.astype(np.float32) for name, values in weights.items()})

    def forward(self, series: np.ndarray) -> Trace:
        """`series` times a weight that depends on the size of the moves of that day and the 26 before it."""
        weights = self.weights
        size = np.square(series) - 0.5  # about 0 on average
        hidden, active = [size], []
        for depth, dilation in enumerate(DILATIONS):
            update = _convolve(hidden[-1], weights[f"kernel{depth}"], dilation) + weights[f"bias{depth}"]
            active.append(update > 0)
            update *= active[-1]
            hidden.append(hidden[-1] + update if depth else update)
        score = _convolve(hidden[-1], weights["head"], 1)
        score += weights["level"]
        score -= weights["damping"] * size
        root = np.sqrt(np.square(score) + 1)
        return Trace(size, hidden, active, root, series * (score + root))  # positive, and like exp(score) near 0

    def gradient(self, trace: Trace, by_output: np.ndarray) -> Weights:
        """A loss's gradient for each weight, from its gradient for `trace.weighted`."""
        by_score = by_output * trace.weighted / trace.root
        gradient = {"level": _per_channel(by_score), "damping": -_per_channel(by_score * trace.size)}
        gradient["head"] = _kernel_gradient(trace.hidden[-1], by_score, 1, 1)
        by_hidden = _input_gradient(by_score, self.weights["head"], 1)
        for depth, dilation in reversed(list(enumerate(DILATIONS))):
            by_update = by_hidden * trace.active[depth]
            gradient[f"bias{depth}"] = _per_channel(by_update)
            gradient[f"kernel{depth}"] = _kernel_gradient(trace.hidden[depth], by_update, TAPS, dilation)
            if depth:
                by_hidden += _input_gradient(by_update, self.weights[f"kernel{depth}"], dilation)
        return gradient

    def embed(self, series: np.ndarray) -> np.ndarray:
        """Unit vectors of channels x days, on the grid of `exact`, in which recent days count for more."""
        count, channels, days = series.shape
        recency = np.sqrt(day_weights(days))
        embedding = np.empty((count, channels * days), np.float32)
        step = max(_BLOCK_VALUES // (channels * days), 1)
        for start in range(0, count, step):
            weighted = self.forward(series[start : start + step]).weighted * recency
            embedding[start : start + step] = on_grid(weighted.reshape(len(weighted), -1))
        return embedding


def _convolve(series: np.ndarray, kernel: np.ndarray, dilation: int) -> np.ndarray:
    """Eq. 1. `kernel` is (outputs, inputs, taps), and tap k looks k x `dilation` days back."""
    out = _mix(series, kernel[:, :, 0])
    for tap in range(1, kernel.shape[2]):
        lag = tap * dilation
        out[:, :, lag:] += _mix(series, kernel[:, :, tap])[:, :, :-lag]
    return out


def _input_gradient(by_output: np.ndarray, kernel: np.ndarray, dilation: int) -> np.ndarray:
    by_input = _mix(by_output, kernel[:, :, 0].T)
    for tap in range(1, kernel.shape[2]):
        lag = tap * dilation
        by_input[:, :, :-lag] += _mix(by_output, kernel[:, :, tap].T)[:, :, lag:]
    return by_input


def _kernel_gradient(series: np.ndarray, by_output: np.ndarray, taps: int, dilation: int) -> np.ndarray:
    days, by_tap = series.shape[2], []
    for tap in range(taps):
        lag = min(tap * dilation, days)
        products = by_output[:, :, None, lag:] * series[:, None, :, : days - lag]
        by_tap.append(products.sum(axis=0).sum(axis=2))
    return np.stack(by_tap, axis=2)


def _mix(series: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``matrix @ series``, added up in a fixed order. Each channel of the result is one block of memory."""
    channels = series.swapaxes(0, 1)
    out = matrix[:, 0, None, None] * channels[0]
    for channel in range(1, len(channels)):
        out += matrix[:, channel, None, None] * channels[channel]
    return np.asarray(out.swapaxes(0, 1))


def _per_channel(values: np.ndarray) -> np.ndarray:
    return np.asarray(values.sum(axis=0).sum(axis=1, keepdims=True))
