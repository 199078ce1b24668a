"""Convolution and pooling, over arrays of shape (batch, channels, length) or (batch, channels, height, width)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from msc.checks import check_shape
from msc.nn import functional
from msc.nn.cell import Cell
from msc.nn.initializers import Init, initial
from msc.parameters import Array

Sizes = int | Sequence[int]


@dataclass(frozen=True)
class Window:
    """Each field has an item for each spatial axis. `padding` is None for as much as "same" needs."""

    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    padding: tuple[tuple[int, int], ...] | None

    def _span(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1

    def _margins(self, axis: int, size: int) -> tuple[int, int]:
        if self.padding is not None:
            return self.padding[axis]
        step = self.stride[axis]
        total = max(self._span(axis) - 1 - (size - 1) % step, 0)
        return total // 2, total - total // 2

    def over(self, x: Array, fill: float = 0.0) -> Array:
        """A view of shape (batch, *positions, channels, *kernel). Vectors run best across channels."""
        axes = range(len(self.kernel))
        if x.ndim != len(axes) + 2:
            raise ValueError(f"this layer takes an array of {len(axes) + 2} axes, not {x.ndim}")
        x = np.moveaxis(x, 1, -1)
        if self.padding != ((0, 0),) * len(axes):
            margins = [self._margins(axis, x.shape[axis + 1]) for axis in axes]
            x = np.pad(x, ((0, 0), *margins, (0, 0)), constant_values=fill)
        spans, spatial = tuple([self._span(axis) for axis in axes]), tuple([axis + 1 for axis in axes])
        steps = [slice(None, None, step) for step in (1, *self.stride, 1, *self.dilation)]
        return sliding_window_view(x, spans, spatial)[tuple(steps)]


def _per_axis(name: str, sizes: Sizes, rank: int, least: int = 1) -> tuple[int, ...]:
    found = tuple(map(int, sizes)) if isinstance(sizes, Sequence) else (int(sizes),) * rank
    if len(found) != rank or min(found) < least:
        raise ValueError(f"{name} is an int of at least {least}, or {rank} of them, not {sizes}")
    return found


def _window(rank: int, kernel_size: Sizes, stride: Sizes, dilation: Sizes, pad_mode: str, padding: Sizes) -> Window:
    if pad_mode not in ("same", "valid", "pad"):
        raise ValueError(f"pad_mode is 'same', 'valid' or 'pad', not {pad_mode!r}")
    if pad_mode != "pad" and np.any(padding):
        raise ValueError(f"padding needs pad_mode='pad', not {pad_mode!r}")
    if isinstance(padding, Sequence) and len(padding) == rank:
        padding = [size for size in padding for _ in range(2)]
    sides = _per_axis("padding", padding, 2 * rank, least=0)
    return Window(
        _per_axis("kernel_size", kernel_size, rank),
        _per_axis("stride", stride, rank),
        _per_axis("dilation", dilation, rank),
        None if pad_mode == "same" else tuple(zip(sides[::2], sides[1::2])),
    )


class _Convolution(Cell):
    rank: int
    subscripts: str

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        pad_mode: str = "same",
        padding: Sizes = 0,
        dilation: Sizes = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Init = None,
        bias_init: Init = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        if group < 1 or in_channels % group or out_channels % group:
            raise ValueError(f"group must divide {in_channels} and {out_channels} channels, and {group} doesn't")
        self.in_channels, self.out_channels, self.group = in_channels, out_channels, group
        self.window = _window(self.rank, kernel_size, stride, dilation, pad_mode, padding)
        shape = (out_channels, in_channels // group, *self.window.kernel)
        self.weight = initial(weight_init, shape, dtype, math.prod(shape[1:]))
        self.bias = initial(bias_init, (out_channels,), dtype, math.prod(shape[1:])) if has_bias else None

    def construct(self, x: Array) -> Array:
        patches = self.window.over(functional.widened(x))
        check_shape(f"the input of this {type(self).__name__}", x.shape, (len(x), self.in_channels, *x.shape[2:]))
        places, kernel = patches.shape[: self.rank + 1], self.window.kernel
        patches = patches.reshape((*places, self.group, self.in_channels // self.group, *kernel))
        filters = np.moveaxis(functional.rounded(self.weight, self.float_type), 1, -1).copy()
        y: Array = np.einsum(
            self.subscripts, filters.reshape((self.group, -1, *filters.shape[1:])), patches, optimize=True
        )
        y = y.copy().reshape((*places, self.out_channels))
        return np.moveaxis(y if self.bias is None else y + self.bias, -1, 1)


class Conv1d(_Convolution):
    """`weight` has shape (out_channels, in_channels / group, kernel_size)."""

    rank, subscripts = 1, "gojc,nxgcj->nxgo"


class Conv2d(_Convolution):
    """`weight` has shape (out_channels, in_channels / group, *kernel_size)."""

    rank, subscripts = 2, "goijc,nyxgcij->nyxgo"


class _Pooling(Cell):
    rank: int

    def __init__(self, kernel_size: Sizes = 1, stride: Sizes = 1, pad_mode: str = "valid", padding: Sizes = 0) -> None:
        super().__init__()
        self.window = _window(self.rank, kernel_size, stride, 1, pad_mode, padding)
        self.axes = tuple(range(-self.rank, 0))


class _MaxPool(_Pooling):
    def construct(self, x: Array) -> Array:
        largest: Array = self.window.over(x, -math.inf).max(self.axes)
        return np.moveaxis(largest, -1, 1)


class _AvgPool(_Pooling):
    """The zeros of "pad" count towards the mean, and those of "same" don't."""

    def construct(self, x: Array) -> Array:
        wide = functional.widened(x)
        totals: Array = self.window.over(wide).sum(self.axes)
        if self.window.padding is not None:
            return np.moveaxis(totals / math.prod(self.window.kernel), -1, 1)
        counts: Array = self.window.over(np.ones((1, 1, *x.shape[2:]), wide.dtype)).sum(self.axes)
        return np.moveaxis(totals / counts, -1, 1)


class MaxPool1d(_MaxPool):
    rank = 1


class MaxPool2d(_MaxPool):
    rank = 2


class AvgPool1d(_AvgPool):
    rank = 1


class AvgPool2d(_AvgPool):
    rank = 2
