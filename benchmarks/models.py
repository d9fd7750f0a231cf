"""Training speed: the default model against release 0.1.0, and the published network against plain PyTorch."""

import io
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import torch

from benchmarks.baselines import timed_fits
from benchmarks.baselines.plain_tcn import PlainAutoencoder, plain_passes
from benchmarks.harness import Ratio, best_in_turns
from benchmarks.markets import sp500_files
from benchmarks.processes import run_process
from clusterpick.feeds import Panel, simulate_market
from clusterpick.models import resolve_precision
from clusterpick.models.published import PublishedAutoencoder
from clusterpick.models.trainer import Plan, Trainer
from clusterpick.signals.clustering.inputs import model_inputs

STOCKS, DAYS = 480, 796
TIMED = Plan(epochs=3)
PERIOD = ("2014-01-01", "2020-12-31")
RELEASE = "bd86eba"  # the commit of 0.1.0


def measure() -> list[Ratio]:
    return [*monthly_fits(), published_pass()]


def monthly_fits() -> list[Ratio]:
    """Each version runs in a new process, with its default workers. Starting them counts; reading prices does not."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = subprocess.check_output(["git", "archive", "--format=zip", RELEASE], cwd=Path(__file__).parents[1])
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder / "release" / "clusterpick")
        data = sp500_files(folder)

        def seconds(source: Path | str, cache: str) -> list[float]:
            words = source, folder / cache, *PERIOD, data["prices"], data["members"]
            printed = run_process(sys.executable, timed_fits.__file__, *words).printed
            return [float(word) for word in printed.split()[-3:]]

        ours, theirs = seconds("", "ours"), seconds(folder / "release", "theirs")
    return [
        Ratio("84 monthly fits of the default model", "release 0.1.0", ours[0], theirs[0], 6, "the aim is 10x"),
        Ratio("Their signals, fits cached", "release 0.1.0", ours[1], theirs[1], 5),
        Ratio("The same again, on the same Panel", "release 0.1.0", ours[2], theirs[2], 10),
    ]


def training_bars() -> Panel:
    return simulate_market(STOCKS, end="2018-03-01", messy=False).take(slice(DAYS + 1))


def published_pass(device: str = "cpu") -> Ratio:
    """Both networks start from one seed, so they get the same weights, batches and dropout."""
    torch.optim.Adam([torch.zeros(1)])  # its slow first import would count against the baselines
    ratios = model_inputs(training_bars(), "tcn-published")
    series, precision = torch.from_numpy(ratios).float()[:, None].to(device), resolve_precision(device)

    losses = {}

    def ours() -> None:
        torch.manual_seed(0)
        network = PublishedAutoencoder(1, DAYS, precision=precision).to(device)
        losses["ours"] = Trainer(network, series, TIMED).pretrain()[-1]

    def plain() -> None:
        torch.manual_seed(0)
        network = PlainAutoencoder(1, DAYS).to(device)
        losses["plain"] = plain_passes(network, series, TIMED.epochs, TIMED.batch_size, TIMED.learning_rate)

    seconds, plain_seconds = (each / TIMED.epochs for each in best_in_turns([ours, plain], 3))
    return Ratio(
        f"A training pass of `tcn-published`, {STOCKS} x {DAYS}, {precision}",
        "plain PyTorch",
        seconds,
        plain_seconds,
        3 if precision == "bfloat16" else 1.6,
        f"loss in pass {TIMED.epochs}: {losses['ours']:.1f}, plain {losses['plain']:.1f}",
    )
