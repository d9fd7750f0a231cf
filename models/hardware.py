"""Where a network trains, in what precision, and on how many threads."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

lazy import torch
lazy from threadpoolctl import threadpool_limits

from ..support.errors import InputError


def resolve_device(device: str) -> str:
    """``cpu`` or ``cuda``; ``auto`` takes CUDA when it is there."""
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"Unknown device {device!r}: choose auto, cpu or cuda.")
    if device == "cpu":
        return "cpu"
    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise InputError("PyTorch finds no CUDA device. Use --device cpu, or install a CUDA build of PyTorch.")
    return "cpu"


def resolve_precision(device: str) -> str:
    """``bfloat16`` where the device has instructions for it, else ``float32``: emulating it is slower."""
    if resolve_device(device) == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()  # every CPU with AMX has these too
    return "bfloat16" if native else "float32"


@contextmanager
def limited_threads(n: int) -> Iterator[None]:
    """Run the block on `n` threads of torch, BLAS and OpenMP.

    Only loaded libraries can be limited, so build the model first.
    """
    with ExitStack() as restore:
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(n)
        restore.enter_context(threadpool_limits(n))
        yield
