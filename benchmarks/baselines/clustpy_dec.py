"""ClustPy's DEC. Install it with ``pip install --no-deps clustpy tqdm``."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import MagicMock

import numpy as np
import torch

# ClustPy imports torchvision for its image networks. DEC uses none of it, and PyPI's build fails beside a CPU torch.
for name in ("torchvision", "torchvision.models", "torchvision.models._api"):
    sys.modules.setdefault(name, MagicMock())

from clustpy.deep import DEC  # noqa: E402
from clustpy.deep.neural_networks import FeedforwardAutoencoder  # noqa: E402


def fit_clustpy(X: np.ndarray, like) -> DEC:
    """Fit with the network, passes, batch size and learning rate of clusterpick's DEC `like`."""
    layers = [X.shape[1], *like.hidden_sizes, like.embedding_size]
    model = DEC(
        like.n_clusters,
        batch_size=like.batch_size,
        pretrain_epochs=like.epochs,
        clustering_epochs=like.max_iter,
        pretrain_optimizer_params={"lr": like.learning_rate},
        clustering_optimizer_params={"lr": like.learning_rate},
        neural_network=(FeedforwardAutoencoder, {"layers": layers, "activation_fn": torch.nn.ReLU}),
        embedding_size=like.embedding_size,
        device="cpu",
        random_state=like.random_state,
    )
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return model.fit(X.astype(np.float32))
