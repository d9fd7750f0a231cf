"""The time-aligned autoencoder, which keeps when each series moved."""

from torch import Tensor, nn
from torch.nn import functional


class AlignedAutoencoder(nn.Module):
    """A causal residual TCN that starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.convolution = nn.Conv1d(channels, channels, 3)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def encode(self, series: Tensor) -> Tensor:
        return functional.normalize((series + self.convolution(functional.pad(series, (2, 0)))).flatten(1))

    def decode(self, embedding: Tensor) -> Tensor:
        return embedding.unflatten(1, (self.channels, -1)) * embedding.shape[1] ** 0.5
