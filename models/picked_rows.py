"""A linear map in which each output reads its own rows of a table, with a backward pass written for speed."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def picked_products(table: Tensor, places: Tensor, weight: Tensor) -> Tensor:
    """(series, outputs): over the taps, the sum of each picked row's product with that tap's weights.

    `table` is (rows, inputs), `places` is (outputs, series, taps) and `weight` is (outputs, taps, inputs).
    """
    products: Tensor = _PickedProducts.apply(table, places, weight.contiguous())
    return products


class _PickedProducts(torch.autograd.Function):
    """Autograd would store every picked row, and a gradient for each. Both gradients are only weighted sums of rows."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, places: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(table, places, weight)
        picked = functional.embedding(places, table)
        return (weight.flatten(1)[:, None] @ picked.flatten(2).mT)[:, 0].T

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, Tensor]:
        table, places, weight = ctx.saved_tensors
        places = places.mT.flatten(0, 1)  # a row for each output and tap, as in the flattened weight
        shares = grad.T.repeat_interleave(weight.shape[1], dim=0)
        grad_weight = functional.embedding_bag(places, table, mode="sum", per_sample_weights=shares)

        rows, order = places.flatten().sort(stable=True)
        starts = torch.searchsorted(rows, torch.arange(len(table), device=rows.device))
        readers, shares = order // len(grad), shares.flatten()[order]
        grad_table = functional.embedding_bag(
            readers, weight.flatten(0, 1), starts, mode="sum", per_sample_weights=shares
        )
        return grad_table, None, grad_weight.view_as(weight)
