"""PyTorch's fused Adam without ``torch.optim.Optimizer``, whose first use imports the compiler and outlasts a fit."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(self, parameters: Iterable[Tensor], betas: tuple[float, float]) -> None:
        self.parameters, self.betas = list(parameters), betas
        self.states = [(torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(())) for p in self.parameters]

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """One update of the parameters that `loss` depends on."""
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward()
        used = [
            (p, p.grad, *state) for p, state in zip(self.parameters, self.states, strict=True) if p.grad is not None
        ]
        parameters, gradients, means, squares, steps = map(list, zip(*used, strict=True))
        with torch.no_grad():
            adam(
                parameters, gradients, means, squares, [], steps, fused=True, amsgrad=False, maximize=False,
                beta1=self.betas[0], beta2=self.betas[1], lr=learning_rate, weight_decay=0.0, eps=1e-8,
            )  # fmt: skip
