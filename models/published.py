"""The TCN autoencoder of the paper's Table 2."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .convolution import TAPS, RectifiedConvolution, convolve, rectify

WIDTH = 40
POOLED_WIDTH = 160
EMBEDDING_SIZE = 320
# Series that the max pool searches at once on a CPU, so that their 160 channels stay in its cache.
SEARCH_SERIES = 4


class NormedKernel(nn.Module):
    """A convolution's weight-normed parameters, and the channel dropout that follows it."""

    def __init__(self, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__()
        start = nn.Conv1d(inputs, outputs, TAPS)
        self.bias = start.bias
        self.length = nn.Parameter(start.weight.detach().norm(dim=(1, 2), keepdim=True))
        self.direction = start.weight
        self.dropout = dropout

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """The weight, the bias and a fresh dropout ceiling (see `rectify`) for the batch `x`, in its precision."""
        weight, bias, ceiling = torch._weight_norm(self.direction, self.length, 0), self.bias, None
        if self.training and self.dropout:
            kept = 1 - self.dropout
            ceiling = x.new_empty(len(x), 1, len(weight)).bernoulli_(kept)
            ceiling.masked_fill_(ceiling > 0, torch.inf)
            # ReLU commutes with dropout's rescaling, and the weights are far smaller than the output.
            weight, bias = weight / kept, bias / kept
        return weight.to(x.dtype), bias.to(x.dtype), ceiling


class ResidualBlock(nn.Module):
    """Figure 2 up to its last ReLU, on (series, days, channels)."""

    def __init__(self, inputs: int, outputs: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.first = NormedKernel(inputs, outputs, dropout)
        self.second = NormedKernel(outputs, outputs, dropout)
        self.skip = nn.Linear(inputs, outputs) if inputs != outputs else None
        self.dilation = dilation

    def forward(self, x: Tensor) -> Tensor:
        hidden = RectifiedConvolution.apply(x, *self.first(x), self.dilation)
        return RectifiedConvolution.apply(hidden, *self.second(x), self.dilation) + self.shortcut(x)

    def shortcut(self, x: Tensor) -> Tensor:
        if self.skip is None:
            return x
        return functional.linear(x, self.skip.weight.to(x.dtype), self.skip.bias.to(x.dtype))


class PooledBlock(ResidualBlock):
    """A block followed by the global max pool, giving (series, channels).

    The pool passes one day of each channel. So the block is run once without gradients to find those days, and then
    worked out again, with gradients, on them alone.
    """

    def forward(self, x: Tensor) -> Tensor:
        first, second = self.first(x), self.second(x)
        return self._values_on(self._peak_days(x, first, second), x, first, second)

    @torch.no_grad()
    def _peak_days(self, x, first, second):
        days, peaks = x.shape[1], []
        step = SEARCH_SERIES if x.is_cpu else len(x)
        for start in range(0, len(x), step):
            part = slice(start, start + step)
            out = x[part]
            for weight, bias, ceiling in first, second:
                out = convolve(out, weight, bias, self.dilation)[:, :days]
                out = rectify(out, None if ceiling is None else ceiling[part])
            out += self.shortcut(x[part])
            peaks.append(functional.adaptive_max_pool2d(out[:, None].permute(0, 3, 1, 2), 1, return_indices=True)[1])
        return torch.cat(peaks).flatten(1)

    def _values_on(self, peaks, x, first, second):
        series, days, _ = x.shape
        reach = (TAPS - 1) * self.dilation
        lags = torch.arange(-reach, 1, self.dilation, device=x.device)
        padded_days = days + 2 * reach
        rows = functional.pad(x, (0, 0, 2 * reach, 0)).flatten(0, 1)
        peaks = peaks + 2 * reach + padded_days * torch.arange(series, device=x.device)[:, None]
        needed, places = (peaks[..., None] + lags).unique(return_inverse=True)

        weight, bias, ceiling = first
        hidden = functional.linear(
            functional.embedding(needed[:, None] + lags, rows).flatten(1), weight.mT.flatten(1), bias
        )
        kept = (needed % padded_days >= 2 * reach)[:, None]
        if ceiling is not None:
            kept = kept & (ceiling[:, 0] > 0)[needed // padded_days]
        hidden = hidden.relu() * kept

        weight, bias, ceiling = second
        out = ((functional.embedding(places, hidden) * weight.mT.contiguous()).sum((2, 3)) + bias).relu()
        if ceiling is not None:
            out = out * (ceiling[:, 0] > 0)
        return out + (functional.embedding(peaks, rows) * self.skip.weight).sum(2) + self.skip.bias


def _blocks(channels: int, last: ResidualBlock, dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for level in range(5):
        layers += [ResidualBlock(WIDTH if level else channels, WIDTH, 2**level, dropout), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, last)


class PublishedAutoencoder(nn.Module):
    """Table 2, for series of (channels, days). Convolutions run in `precision`; all else is float32."""

    def __init__(self, channels: int, days: int, dropout: float = 0.1, precision: str = "float32") -> None:
        super().__init__()
        self.shape = (channels, days)
        self.precision = precision
        self.encoder = _blocks(channels, PooledBlock(WIDTH, POOLED_WIDTH, 32, dropout), dropout)
        self.embed = nn.Linear(POOLED_WIDTH, EMBEDDING_SIZE)
        self.expand = nn.Linear(EMBEDDING_SIZE, channels * days)
        self.decoder = _blocks(channels, ResidualBlock(WIDTH, channels, 32, dropout), dropout)

    def encode(self, x: Tensor) -> Tensor:
        """(series, channels, days) to (series, 320)."""
        return self.embed(self.encoder(self._by_day(x)).float().relu()).relu()

    def decode(self, z: Tensor) -> Tensor:
        """(series, 320) to (series, channels, days). No ReLU comes last, since centred inputs are half negative."""
        return self.decoder(self._by_day(self.expand(z).unflatten(1, self.shape))).mT.float()

    def _by_day(self, x: Tensor) -> Tensor:
        return x.mT.to(getattr(torch, self.precision)).contiguous()
