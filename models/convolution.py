"""The two dilated causal convolutions (Eq. 1) of a residual block, with a backward pass written for speed.

Arrays are (series, days, channels), the layout that CPUs and GPUs convolve fastest. Each ReLU writes its result
straight into the padded input of the next convolution, so padding costs no sweep of its own.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.grad import conv2d_weight

TAPS = 3


class Layer(NamedTuple):
    """A convolution, a ReLU and channel dropout, as drawn for one batch."""

    weight: Tensor  # (outputs, inputs, taps), the oldest day first
    bias: Tensor
    # (series, 1, outputs): 0 for a dropped channel, else infinite.
    ceiling: Tensor

    def for_series(self, part: slice) -> Layer:
        return self._replace(ceiling=self.ceiling[part])

    def run(self, padded: Tensor, dilation: int, out: Tensor | None = None) -> Tensor:
        """The layer's output, without gradients."""
        convolved = _convolve(padded, self.weight, self.bias, dilation)
        # One clamp between two tensors would do both, but takes three times as long in bfloat16.
        return torch.minimum(convolved, self.ceiling, out=convolved if out is None else out).relu_()


def as_image(x: Tensor) -> Tensor:
    """A view of `x` as channels-last images one pixel high."""
    return x[:, None].permute(0, 3, 1, 2)


def branch(x: Tensor, first: Layer, second: Layer, dilation: int, rectify: bool) -> tuple[Tensor, Tensor]:
    """The block's input, which is ReLU of `x` if `rectify`, and the output of its two layers."""
    outputs: tuple[Tensor, Tensor] = _Branch.apply(x, *first, *second, dilation, rectify)
    return outputs


class _Branch(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, *arguments: Any) -> tuple[Tensor, Tensor]:
        first, second = Layer(*arguments[:3]), Layer(*arguments[3:6])
        ctx.dilation, ctx.rectify = dilation, rectify = arguments[6:]
        reach = (TAPS - 1) * dilation
        padded_input, block_input = _with_margin(x, x.shape[2], before=reach)
        torch.clamp(x, min=0 if rectify else -torch.inf, out=block_input)
        padded_hidden, hidden = _with_margin(x, len(first.weight), before=reach)
        first.run(padded_input, dilation, out=hidden)
        out = second.run(padded_hidden, dilation)
        ctx.save_for_backward(padded_input, padded_hidden, out, first.weight, second.weight)
        return block_input, out

    @staticmethod
    def backward(ctx: Any, grad_block_input: Tensor, grad: Tensor) -> tuple[Tensor | None, ...]:
        padded_input, padded_hidden, out, first_weight, second_weight = ctx.saved_tensors
        dilation, days = ctx.dilation, out.shape[1]
        # A gradient flows from later days, so its margin comes after it.
        padded_grad, grad_convolved = _with_margin(out, out.shape[2], after=(TAPS - 1) * dilation)
        _through_relu(grad, out, into=grad_convolved)
        grad, *grad_second = _gradients(padded_hidden, second_weight, padded_grad, dilation)
        _through_relu(grad, padded_hidden[:, -days:], into=grad_convolved)
        grad, *grad_first = _gradients(padded_input, first_weight, padded_grad, dilation)
        grad += grad_block_input
        if ctx.rectify:
            _through_relu(grad, padded_input[:, -days:], into=grad)
        return grad, *grad_first, None, *grad_second, None, None, None


def _with_margin(like: Tensor, channels: int, before: int = 0, after: int = 0) -> tuple[Tensor, Tensor]:
    """A new array with days of zeros before and after, and a view of the days between, which are left to fill."""
    series, days, _ = like.shape
    padded = like.new_empty(series, before + days + after, channels)
    padded[:, :before].zero_()
    padded[:, before + days :].zero_()
    return padded, padded[:, before : before + days]


def _convolve(padded: Tensor, weight: Tensor, bias: Tensor | None, dilation: int) -> Tensor:
    kernel = weight[:, :, None].to(padded.dtype, memory_format=torch.channels_last)
    bias = None if bias is None else bias.to(padded.dtype)
    return functional.conv2d(as_image(padded), kernel, bias, dilation=(1, dilation))[:, :, 0].mT


def _through_relu(grad: Tensor, output: Tensor, into: Tensor) -> None:
    torch.ops.aten.threshold_backward.grad_input(grad, output, 0, grad_input=into)


def _gradients(padded: Tensor, weight: Tensor, padded_grad: Tensor, dilation: int) -> tuple[Tensor, Tensor, Tensor]:
    """A convolution's gradients for its input, weight and bias."""
    grad_input = _convolve(padded_grad, weight.transpose(0, 1).flip(2), None, dilation)
    return grad_input, _weight_gradient(padded, padded_grad, dilation), padded_grad.sum((0, 1))


def _weight_gradient(padded: Tensor, padded_grad: Tensor, dilation: int) -> Tensor:
    reach = (TAPS - 1) * dilation
    if padded.is_cpu and padded.dtype == torch.bfloat16:
        # bfloat16 products need their operands repacked: oneDNN does that once, not once for each tap.
        shape = (padded_grad.shape[2], padded.shape[2], 1, TAPS)
        grad = as_image(padded_grad[:, :-reach])
        gradient: Tensor = conv2d_weight(as_image(padded), shape, grad, dilation=(1, dilation))
        return gradient[:, :, 0]
    # With the series laid end to end, each tap is one product; the margins keep neighbouring series apart.
    rows, grad = padded.flatten(0, 1), padded_grad.flatten(0, 1)[:-reach].T
    return torch.stack([grad @ rows[tap * dilation :][: grad.shape[1]] for tap in range(TAPS)], dim=2)
