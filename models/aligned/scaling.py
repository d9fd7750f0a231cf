"""What the encoder is shown: each channel's market residuals, with wild days and large moves toned down."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...support.arrays import Flags
from ...support.residuals import known_mean, market_residuals

_FEWEST_DAYS = 10  # for estimating a mean and a beta
_KNEE = 1.2  # in variances; larger moves count less and less


@dataclass(frozen=True)
class Scaling:
    """What was learnt of the days from the series of a fit. Both arrays are (channels, days)."""

    market: np.ndarray
    day_scale: np.ndarray

    @classmethod
    def learn(cls, table: np.ndarray) -> tuple[Self, np.ndarray]:
        """The scaling of `table`, (series, channels, days) in float32, and the table scaled."""
        markets, day_scales, scaled = [], [], _empty_by_channel(table)
        for channel, series in enumerate(table.swapaxes(0, 1)):
            known = _known(series)
            markets.append(known_mean(series, known, axis=0)[0])
            residuals = _residuals(series, markets[-1], known)
            day_variance = np.minimum(np.square(residuals), 9).mean(axis=0)
            day_scales.append(1 / np.sqrt(day_variance + 0.05))  # so that a crisis does not outweigh the rest
            scaled[:, channel] = _squashed(residuals * day_scales[-1])
        return cls(np.stack(markets), np.stack(day_scales)), scaled

    def apply(self, table: np.ndarray) -> np.ndarray:
        """Other series of the same days, scaled alike."""
        scaled = _empty_by_channel(table)
        for channel, series in enumerate(table.swapaxes(0, 1)):
            residuals = _residuals(series, self.market[channel], _known(series))
            scaled[:, channel] = _squashed(residuals * self.day_scale[channel])
        return scaled


def _empty_by_channel(table: np.ndarray) -> np.ndarray:
    """An array like `table` in which each channel is one block of memory, which the encoder works through faster."""
    return np.empty_like(table.swapaxes(0, 1), order="C").swapaxes(0, 1)


def _known(series: np.ndarray) -> Flags:
    """Among rises and falls, an exact zero is a day without trading and says nothing of who moves with whom."""
    known = series != 0
    known[(series.min(axis=1) >= 0) | (series.max(axis=1) <= 0)] = True
    return np.asarray(known)


def _residuals(series: np.ndarray, market: np.ndarray, known: Flags) -> np.ndarray:
    if series.shape[1] >= _FEWEST_DAYS:
        return market_residuals(series, market, known)
    moves = series - market
    spread = np.sqrt(np.square(moves).mean(axis=1, keepdims=True))
    return np.asarray(moves / np.where(spread > 0, spread, 1))


def _squashed(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / np.sqrt(1 + np.square(values) * (1 / _KNEE)))
