"""The TCN autoencoder of the paper's Table 2."""

from collections.abc import Iterable
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from .convolution import TAPS, Layer, as_image, branch
from .picked_rows import picked_products

WIDTHS = (40, 40, 40, 40, 40)
POOLED_WIDTH = 160
EMBEDDING_SIZE = 320
# A CPU takes a batch through the blocks in parts with this many bytes to a channel, so that a part stays in its cache.
PART_BYTES = 52_000


class NormedConvolution(nn.Module):
    """A convolution's weight-normed parameters, and the rate of the channel dropout that follows it."""

    def __init__(self, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__()
        start = nn.Conv1d(inputs, outputs, TAPS)
        self.bias = nn.Parameter(start.get_parameter("bias").detach())
        self.length = nn.Parameter(start.weight.detach().norm(dim=(1, 2), keepdim=True))
        self.direction = nn.Parameter(start.weight.detach())
        self.dropout = dropout

    def draw(self, x: Tensor) -> Layer:
        """The layer for the batch `x`, with fresh dropout when training."""
        weight = torch._weight_norm(self.direction, self.length, 0)
        ceiling = x.new_full((len(x), 1, len(weight)), torch.inf)
        if not (self.training and self.dropout):
            return Layer(weight, self.bias, ceiling)
        share = 1 - self.dropout
        kept = torch.empty_like(ceiling, dtype=torch.bool).bernoulli_(share)
        # ReLU commutes with dropout's rescaling, and the weights are far smaller than the output.
        return Layer(weight / share, self.bias / share, ceiling.where(kept, 0))


class ResidualBlock(nn.Module):
    """Figure 2. A block's last ReLU is left to what follows it, which saves a sweep."""

    def __init__(self, inputs: int, outputs: int, level: int, dropout: float) -> None:
        super().__init__()
        self.first = NormedConvolution(inputs, outputs, dropout)
        self.second = NormedConvolution(outputs, outputs, dropout)
        self.skip = nn.Linear(inputs, outputs) if inputs != outputs else None
        self.dilation: int = 2**level
        self.follows_block = level > 0

    def forward(self, x: Tensor, first: Layer, second: Layer) -> Tensor:
        x, out = branch(x, first, second, self.dilation, self.follows_block)
        if self.skip is not None:
            x = _linear(x.contiguous(), self.skip.weight, self.skip.bias)
        return out + x


class PooledBlock(ResidualBlock):
    """A widening block and the global max pool, giving (series, channels) in float32.

    The pool passes one day of each channel. So the block is run without gradients to find those days, and then
    worked out again, with gradients, on them alone.
    """

    skip: nn.Linear

    def forward(self, x: Tensor, first: Layer, second: Layer) -> Tensor:
        with torch.no_grad():
            image = as_image(super().forward(x, first, second))
            peaks = functional.adaptive_max_pool2d(image, 1, return_indices=True)[1].flatten(1)
        return self._on_days(peaks, x, first, second).relu()

    def _on_days(self, peaks: Tensor, x: Tensor, first: Layer, second: Layer) -> Tensor:
        """The block's output for each series and channel on the day given in `peaks`."""
        series, days, _ = x.shape
        reach = (TAPS - 1) * self.dilation
        lags = torch.arange(-reach, 1, self.dilation, device=x.device)
        # The series are laid end to end, each after a margin for both convolutions, so one number names a day.
        margin, length = 2 * reach, 2 * reach + days
        rows = functional.pad(x.relu(), (0, 0, margin, 0)).flatten(0, 1).to(first.weight.dtype)
        peaks = peaks.T + margin + length * torch.arange(series, device=x.device)
        needed, places = (peaks[..., None] + lags).unique(return_inverse=True)

        taps = functional.embedding(needed[:, None] + lags, rows).flatten(1)
        hidden = _linear(taps.to(x.dtype), first.weight.mT.flatten(1), first.bias).relu()
        ceilings = functional.pad(first.ceiling[:, 0], (0, 0, 0, 1))  # the added row of zeros is for the margins
        is_kept = (ceilings > 0).to(x.dtype)[(needed // length).where(needed % length >= margin, series)]
        hidden = (hidden * is_kept).to(rows.dtype)
        out = (picked_products(hidden, places, second.weight.mT) + second.bias).relu()
        skipped = picked_products(rows, peaks[..., None], self.skip.weight[:, None]) + self.skip.bias
        return out * (second.ceiling[:, 0] > 0) + skipped


def _linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """In the precision of `x`."""
    return functional.linear(x, weight.to(x.dtype), bias.to(x.dtype))


class Blocks(nn.ModuleList):
    """Residual blocks with dilations 1, 2, 4, ..., on (series, days, channels)."""

    def __init__(self, inputs: int, outputs: int, last: type[ResidualBlock], dropout: float) -> None:
        widths = pairwise((inputs, *WIDTHS))
        super().__init__(ResidualBlock(*pair, level, dropout) for level, pair in enumerate(widths))
        self.append(last(WIDTHS[-1], outputs, len(WIDTHS), dropout))

    def forward(self, x: Tensor) -> Tensor:
        blocks = cast("Iterable[ResidualBlock]", self)
        drawn = [(block, block.first.draw(x), block.second.draw(x)) for block in blocks]
        size = max(1, PART_BYTES // (x.shape[1] * x.itemsize)) if x.is_cpu else len(x)
        outputs = []
        for start in range(0, len(x), size):
            part = slice(start, start + size)
            out = x[part]
            for block, first, second in drawn:
                out = block(out, first.for_series(part), second.for_series(part))
            outputs.append(out)
        return torch.cat(outputs)


class PublishedAutoencoder(nn.Module):
    """Table 2, for series of (channels, days). The convolutions run in `precision`; all else is float32."""

    def __init__(self, channels: int, days: int, dropout: float = 0.1, precision: str = "float32") -> None:
        super().__init__()
        self.shape = (channels, days)
        self.precision = precision
        self.encoder = Blocks(channels, POOLED_WIDTH, PooledBlock, dropout)
        self.embed = nn.Linear(POOLED_WIDTH, EMBEDDING_SIZE)
        self.expand = nn.Linear(EMBEDDING_SIZE, channels * days)
        self.decoder = Blocks(channels, channels, ResidualBlock, dropout)

    def encode(self, x: Tensor) -> Tensor:
        """(series, channels, days) to (series, 320)."""
        return functional.relu(self.embed(self.encoder(self._by_day(x))))

    def decode(self, z: Tensor) -> Tensor:
        """(series, 320) to (series, channels, days). No ReLU comes last, since centred inputs are half negative."""
        decoded: Tensor = self.decoder(self._by_day(self.expand(z).unflatten(1, self.shape)))
        return decoded.mT.to(z.dtype)

    def _by_day(self, x: Tensor) -> Tensor:
        return x.mT.to(getattr(torch, self.precision))
