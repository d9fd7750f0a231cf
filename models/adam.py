"""PyTorch's fused Adam without ``torch.optim.Optimizer``, whose first use imports the compiler and outlasts a fit."""

from collections.abc import Iterable
from contextlib import ExitStack

import torch
from torch import Tensor
from torch.optim.adam import adam

_LARGE = 100_000  # weights


class Adam:
    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.states = {p: (torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(())) for p in parameters}

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """One update of the parameters that `loss` depends on. No gradient is left behind."""
        with ExitStack() as hooks:
            for parameter in self.states:
                if parameter.is_cpu and parameter.numel() > _LARGE:  # update it while its gradient is in the cache
                    update = parameter.register_post_accumulate_grad_hook(lambda p: self._update([p], learning_rate))
                    hooks.enter_context(update)
            loss.backward()
        self._update([parameter for parameter in self.states if parameter.grad is not None], learning_rate)

    @torch.no_grad()
    def _update(self, parameters: list[Tensor], learning_rate: float) -> None:
        gradients, means, squares, steps = map(list, zip(*((p.grad, *self.states[p]) for p in parameters), strict=True))
        adam(
            parameters, gradients, means, squares, [], steps, fused=True, amsgrad=False, maximize=False,
            beta1=0.9, beta2=0.999, lr=learning_rate, weight_decay=0.0, eps=1e-8,
        )  # fmt: skip
        for parameter in parameters:
            parameter.grad = None
