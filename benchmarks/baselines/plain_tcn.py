"""Table 2's autoencoder in plain PyTorch: float32 ``nn.Conv1d``, weight norm and channel dropout."""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm


class PlainBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, dilation: int, dropout: float, rectify: bool = True) -> None:
        super().__init__()
        self.pad = nn.ConstantPad1d((2 * dilation, 0), 0.0)
        self.first = weight_norm(nn.Conv1d(inputs, outputs, 3, dilation=dilation))
        self.second = weight_norm(nn.Conv1d(outputs, outputs, 3, dilation=dilation))
        self.skip = nn.Conv1d(inputs, outputs, 1) if inputs != outputs else nn.Identity()
        self.dropout = nn.Dropout1d(dropout)
        self.rectify = rectify

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.dropout(self.first(self.pad(x)).relu())
        out = self.dropout(self.second(self.pad(hidden)).relu()) + self.skip(x)
        return out.relu() if self.rectify else out


class PlainAutoencoder(nn.Module):
    def __init__(self, channels: int, days: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.shape = (channels, days)
        self.encoder = nn.Sequential(
            PlainBlock(channels, 40, 1, dropout),
            *(PlainBlock(40, 40, dilation, dropout) for dilation in (2, 4, 8, 16)),
            PlainBlock(40, 160, 32, dropout),
        )
        self.embed = nn.Linear(160, 320)
        self.expand = nn.Linear(320, channels * days)
        self.decoder = nn.Sequential(
            PlainBlock(channels, 40, 1, dropout),
            *(PlainBlock(40, 40, dilation, dropout) for dilation in (2, 4, 8, 16)),
            PlainBlock(40, channels, 32, dropout, rectify=False),
        )

    def encode(self, x: Tensor) -> Tensor:
        return self.embed(self.encoder(x).max(dim=2).values).relu()

    def decode(self, z: Tensor) -> Tensor:
        return self.decoder(self.expand(z).unflatten(1, self.shape))


def plain_passes(network: PlainAutoencoder, series: Tensor, passes: int, batch_size: int, rate: float) -> float:
    """Train on Eq. 7 with Adam, and return the last pass's mean loss."""
    optimiser = torch.optim.Adam(network.parameters(), rate)
    for _ in range(passes):
        total = 0.0
        for rows in torch.randperm(len(series)).split(batch_size):
            batch = series[rows]
            loss = (network.decode(network.encode(batch)) - batch).square().sum() / len(batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item() * len(batch)
    return total / len(series)
