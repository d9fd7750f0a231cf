"""Training speed: the published network, the default model and DEC, on 480 simulated stocks over 796 days."""

from functools import cache
from importlib.util import find_spec

import numpy as np
import torch

from benchmarks.baselines.plain_tcn import PlainAutoencoder, plain_passes
from benchmarks.harness import Ratio, best_in_turns, best_of
from clusterpick.feeds import Panel, simulate_market
from clusterpick.models import DEC, build_model, resolve_precision
from clusterpick.models.kl import clustering_loss, soft_assignment, target_distribution
from clusterpick.models.published import PublishedAutoencoder
from clusterpick.models.trainer import Plan, Trainer
from clusterpick.signals.inputs import model_inputs

STOCKS, DAYS, CLUSTERS = 480, 796, 150
TIMED = Plan(epochs=3)


def measure() -> list[Ratio]:
    rows = [published_pass(), default_fit()]
    if find_spec("clustpy") is None:
        print("Skipping DEC: it needs `pip install --no-deps clustpy tqdm`.")
        return rows
    return [*rows, dec_fit(32, epochs=40), dec_fit(256, epochs=100)]


def training_bars() -> Panel:
    return simulate_market(STOCKS, end="2018-03-01", messy=False).take(slice(DAYS + 1))


@cache
def published_pass() -> Ratio:
    """Both networks start from one seed, so they get the same weights, batches and dropout."""
    torch.optim.Adam([torch.zeros(1)])  # its slow first import would count against the baselines
    ratios = model_inputs(training_bars(), "tcn-published")
    series, precision = torch.from_numpy(ratios).float()[:, None], resolve_precision("cpu")

    losses = {}

    def ours() -> None:
        torch.manual_seed(0)
        losses["ours"] = Trainer(PublishedAutoencoder(1, DAYS, precision=precision), series, TIMED).pretrain()[-1]

    def plain() -> None:
        torch.manual_seed(0)
        network = PlainAutoencoder(1, DAYS)
        losses["plain"] = plain_passes(network, series, TIMED.epochs, TIMED.batch_size, TIMED.learning_rate)

    seconds, plain_seconds = (each / TIMED.epochs for each in best_in_turns([ours, plain], 2))
    return Ratio(
        f"A training pass of published, {STOCKS} x {DAYS}, {precision}",
        "plain PyTorch",
        seconds,
        plain_seconds,
        3 if precision == "bfloat16" else 1.6,
        f"loss in pass {TIMED.epochs}: {losses['ours']:.1f}, plain {losses['plain']:.1f}",
    )


def default_fit() -> Ratio:
    bars, model = training_bars(), build_model("tcn", n_clusters=CLUSTERS, seed=0, device="cpu")
    return Ratio(
        "A fit of the default model, with its inputs",
        "100 plain passes of published",
        best_of(lambda: model.fit(model_inputs(bars, "tcn")), repeats=2),
        100 * published_pass().baseline_seconds,
        100,
        "the baseline is 100 times one pass",
    )


def dec_fit(batch_size: int, epochs: int) -> Ratio:
    from benchmarks.baselines.clustpy_dec import fit_clustpy

    ratios = model_inputs(training_bars(), "tcn-published")
    model = DEC(CLUSTERS, epochs=epochs, max_iter=10, tol=0, batch_size=batch_size, device="cpu", random_state=0)
    theirs = []
    works = [lambda: model.fit(ratios), lambda: theirs.append(fit_clustpy(ratios, model))]
    seconds, their_seconds = best_in_turns(works, 2)
    losses = final_losses(ratios, model.network_, model.cluster_centers_)
    their_losses = final_losses(ratios, theirs[0].neural_network_trained_, theirs[0].dec_cluster_centers_)
    return Ratio(
        f"DEC, {model.epochs} + {model.n_iter_} passes, batch {batch_size}",
        "ClustPy",
        seconds,
        their_seconds,
        2,
        f"{losses}; ClustPy {their_losses}",
    )


@torch.no_grad()
def final_losses(ratios: np.ndarray, network: torch.nn.Module, centres: np.ndarray) -> str:
    series = torch.from_numpy(ratios).float()
    embedding = network.encode(series)
    error = (network.decode(embedding).flatten(1) - series).square().mean()
    q = soft_assignment(embedding, torch.from_numpy(centres).float())
    return f"squared error {error:.3f}, KL {clustering_loss(target_distribution(q), q) / len(q):.3f}"
