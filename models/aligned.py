"""The time-aligned autoencoder. Its embedding keeps when each series moved, which pooling would forget."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDTH = 4
_DILATIONS = (1, 3, 9)
_HALF_WEIGHT_AGE = 100  # days; in the inner product of two embeddings, a day's weight is 1 / (this + its age)
_VISIBLE_DAYS = 256
_SHARPNESS = 2.4  # of the decoder's attention, for each standard deviation of similarity


class AlignedAutoencoder(nn.Module):
    """The encoder is a causal TCN that weighs each day of each channel. Untrained, it weighs them all alike.

    The decoder has no weights: it rebuilds a series' masked days from the series with like embeddings.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Conv1d(_WIDTH if depth else channels, _WIDTH, 3, dilation=dilation)
            for depth, dilation in enumerate(_DILATIONS)
        )
        self.head = nn.Parameter(torch.zeros(channels, _WIDTH))
        self.damping = nn.Parameter(torch.zeros(channels, 1))
        self.level = nn.Parameter(torch.zeros(channels, 1))

    def weigh(self, series: Tensor) -> Tensor:
        """`series` times a weight that depends on the size of the moves of that day and the 26 before it."""
        size = torch.log1p(series.square() / 2) - 0.3  # about 0 on average
        hidden = size
        for depth, block in enumerate(self.blocks):
            update = block(functional.pad(hidden, (2 * _DILATIONS[depth], 0))).relu()
            hidden = hidden + update if depth else update
        return series * torch.exp(self.level - self.damping * size + torch.tanh(self.head @ hidden / 2))

    def encode(self, series: Tensor) -> Tensor:
        """(series, channels, days) to unit vectors of channels x days, in which recent days count for more."""
        age = torch.arange(series.shape[2] - 1, -1, -1, device=series.device)
        return functional.normalize((self.weigh(series) * torch.rsqrt(1 + age / _HALF_WEIGHT_AGE)).flatten(1))

    def decode(self, embedding: Tensor, masked: Tensor) -> Tensor:
        """Each row of `masked`, (series, days), rebuilt at unit length from the other rows alone."""
        own = torch.eye(len(embedding), dtype=torch.bool, device=embedding.device)
        similarity = (embedding @ embedding.T).masked_fill(own, 0)
        # A fixed spread, or the encoder would be rewarded for tuning the attention and not for finding neighbours.
        logits = _SHARPNESS * similarity * torch.rsqrt(similarity.square().mean() + 1e-12)
        return functional.normalize(logits.masked_fill(own, -1e9).softmax(1) @ masked)


def masked_reconstruction_loss(network: AlignedAutoencoder, batch: Tensor, embedding: Tensor | None) -> Tensor:
    """Eq. 7 on the first channel's days that the encoder was not shown. It sees one random stretch."""
    days = batch.shape[2]
    length = max(1, min(_VISIBLE_DAYS, days // 2))
    first = int(torch.randint(days - length + 1, ()))
    masked = functional.normalize(torch.cat([batch[:, 0, :first], batch[:, 0, first + length :]], 1))
    rebuilt = network.decode(network.encode(batch[:, :, first : first + length]), masked)
    return (masked - rebuilt).square().sum() / len(batch)
