"""The dilated causal convolution of Eq. 1, on (series, days, channels): the layout that CPUs and GPUs run fastest."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

TAPS = 3


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, dilation: int) -> Tensor:
    """The full convolution, ``2 * dilation`` days longer than `x`. Its first days are the causal ones."""
    image = x[:, None].permute(0, 3, 1, 2)
    kernel = weight[:, :, None].contiguous(memory_format=torch.channels_last)
    out = functional.conv2d(image, kernel, bias, padding=(0, (TAPS - 1) * dilation), dilation=(1, dilation))
    return out[:, :, 0].mT


def rectify(x: Tensor, ceiling: Tensor | None, out: Tensor | None = None) -> Tensor:
    """ReLU and channel dropout in one sweep: `ceiling` is 0 for a dropped channel and infinite for a kept one."""
    if ceiling is None:
        return torch.clamp(x, min=0, out=out)
    return torch.clamp(x, torch.zeros_like(ceiling), ceiling, out=out)


class RectifiedConvolution(torch.autograd.Function):
    """Convolution, ReLU and dropout as one step, which keeps only its output for the backward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, ceiling: Tensor | None, dilation: int) -> Tensor:
        out = rectify(convolve(x, weight, bias, dilation)[:, : x.shape[1]], ceiling)
        ctx.save_for_backward(x, weight, out)
        ctx.dilation = dilation
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, out = ctx.saved_tensors
        grad = torch.ops.aten.threshold_backward(grad, out, 0)
        grad_x = None
        if ctx.needs_input_grad[0]:
            grad_x = convolve(grad, weight.transpose(0, 1).flip(2), None, ctx.dilation)[:, -x.shape[1] :]
        return grad_x, _weight_gradient(x, grad, ctx.dilation), grad.sum((0, 1)), None, None


def _weight_gradient(x: Tensor, grad: Tensor, dilation: int) -> Tensor:
    days = x.shape[1]
    lags = [min(tap * dilation, days) for tap in reversed(range(TAPS))]
    if x.shape[2] < grad.shape[2]:
        return torch.stack([(x[:, : days - lag].mT @ grad[:, lag:]).sum(0).T for lag in lags], dim=2)
    return torch.stack([(grad[:, lag:].mT @ x[:, : days - lag]).sum(0) for lag in lags], dim=2)
