"""What is done to gradients before the optimiser gets them: clipping and loss scaling."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from msc.nn.cell import Cell
from msc.nn.functional import widened
from msc.nn.optimizers import Gradient
from msc.parameters import Array, Parameter
from msc.sparse.rows import RowTensor


def _elements(gradient: Gradient) -> Array:
    return gradient.coalesce().values if isinstance(gradient, RowTensor) else gradient


def global_norm(gradients: Sequence[Gradient]) -> float:
    return math.sqrt(sum([float(np.sum(np.square(widened(_elements(gradient))))) for gradient in gradients]))


def clip_by_global_norm(gradients: Sequence[Gradient], clip_norm: float = 1.0) -> tuple[Gradient, ...]:
    """Scales the gradients down, all by one factor, until their joint norm is at most `clip_norm`."""
    if not clip_norm > 0:
        raise ValueError(f"clip_norm must be positive, not {clip_norm}")
    factor = float(clip_norm) / max(global_norm(gradients), float(clip_norm))
    return tuple([gradient * factor for gradient in gradients])


def _clipped(gradient: Gradient, low: float | None, high: float | None) -> Gradient:
    if not isinstance(gradient, RowTensor):
        return np.clip(gradient, low, high)
    if (low is not None and low > 0) or (high is not None and high < 0):
        return np.clip(gradient.to_dense(), low, high)
    distinct = gradient.coalesce()
    return type(gradient)(distinct.indices, np.clip(distinct.values, low, high), gradient.dense_shape, check=False)


def clip_by_value(
    gradients: Sequence[Gradient], low: float | None = None, high: float | None = None
) -> tuple[Gradient, ...]:
    return tuple([_clipped(gradient, low, high) for gradient in gradients])


def all_finite(gradients: Sequence[Gradient]) -> bool:
    return sum([int(np.count_nonzero(~np.isfinite(_elements(gradient)))) for gradient in gradients]) == 0


class DynamicLossScaler(Cell):
    """Keeps float16 gradients in range. The scale falls at each overflow, and rises after `scale_window` good steps."""

    def __init__(self, scale_value: float = 2.0**16, scale_factor: float = 2.0, scale_window: int = 2000) -> None:
        super().__init__()
        if scale_value < 1 or scale_factor <= 1 or scale_window < 1:
            raise ValueError("scale_value and scale_window must be at least 1, and scale_factor above 1")
        self.scale_value = Parameter(np.float64(scale_value), requires_grad=False)
        self.counter = Parameter(np.int64(0), requires_grad=False)
        self.scale_factor, self.scale_window = float(scale_factor), scale_window

    def scale(self, loss: Array) -> Any:
        return widened(loss) * float(self.scale_value)

    def unscale(self, gradients: Sequence[Gradient]) -> tuple[Gradient, ...]:
        return tuple([gradient * (1 / float(self.scale_value)) for gradient in gradients])

    def adjust(self, grads_finite: bool) -> None:
        good_steps = int(self.counter) + 1 if grads_finite else 0
        if not grads_finite:
            self.scale_value[...] = max(float(self.scale_value) / self.scale_factor, 1.0)
        elif good_steps == self.scale_window:
            self.scale_value[...] *= self.scale_factor
        self.counter[...] = good_steps % self.scale_window
