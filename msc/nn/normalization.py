"""BatchNorm, LayerNorm and RMSNorm."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from msc.checks import check_shape, require
from msc.nn.cell import Cell
from msc.nn.functional import widened
from msc.nn.initializers import Init, initial
from msc.parameters import Array


class _BatchNorm(Cell):
    """Normalises each channel, along axis 1. `momentum` is the share of the moving statistics that a batch leaves."""

    ranks: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        moving_mean_init: Init = "zeros",
        moving_var_init: Init = "ones",
        use_batch_statistics: bool | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        if not 0 <= momentum <= 1:
            raise ValueError(f"momentum is between 0 and 1, not {momentum}")
        self.num_features, self.eps, self.momentum = num_features, float(eps), float(momentum)
        self.use_batch_statistics = use_batch_statistics
        self.gamma = initial(gamma_init, (num_features,), dtype, requires_grad=affine)
        self.beta = initial(beta_init, (num_features,), dtype, requires_grad=affine)
        self.moving_mean = initial(moving_mean_init, (num_features,), dtype, requires_grad=False)
        self.moving_variance = initial(moving_var_init, (num_features,), dtype, requires_grad=False)

    def construct(self, x: Array) -> Array:
        require(x.ndim in self.ranks, ValueError, f"a {type(self).__name__} can't take an array of {x.ndim} axes")
        check_shape(f"the input of this {type(self).__name__}", x.shape, (len(x), self.num_features, *x.shape[2:]))
        x, shape = widened(x), (self.num_features,) + (1,) * (x.ndim - 2)
        dtype = np.result_type(x.dtype, self.gamma.dtype)
        if self.training if self.use_batch_statistics is None else self.use_batch_statistics:
            mean = x.mean((0, *range(2, x.ndim))).astype(dtype)
            centred = x - mean.reshape(shape)
            variance = self._observe(mean, centred)
        else:
            centred = x - self.moving_mean.astype(dtype).reshape(shape)
            variance = self.moving_variance.astype(dtype)
        scale = self.gamma / np.sqrt(variance + self.eps)
        result: Array = centred * scale.reshape(shape) + self.beta.reshape(shape)
        return result

    def _observe(self, mean: Array, centred: Array) -> Array:
        """Updates the moving statistics, and gives the batch's variance."""
        count = float(centred.size // self.num_features)
        require(count > 1, ValueError, "in training, BatchNorm needs more than one value for each channel")
        variance: Array = (centred * centred).mean((0, *range(2, centred.ndim)))
        self.moving_mean[...] += (1 - self.momentum) * (mean - self.moving_mean)
        self.moving_variance[...] += (1 - self.momentum) * (variance * (count / (count - 1)) - self.moving_variance)
        return variance


class BatchNorm1d(_BatchNorm):
    ranks = 2, 3


class BatchNorm2d(_BatchNorm):
    ranks = (4,)


class _OverLastAxes(Cell):
    def __init__(self, shape: int | Sequence[int], epsilon: float, gamma_init: Init, dtype: DTypeLike) -> None:
        super().__init__()
        self.normalized_shape = tuple(shape) if isinstance(shape, Sequence) else (shape,)
        self.epsilon = float(epsilon)
        self.axes = tuple(range(-len(self.normalized_shape), 0))
        self.gamma = initial(gamma_init, self.normalized_shape, dtype)

    def _scaled(self, x: Array) -> Array:
        check_shape(
            f"the input of this {type(self).__name__}", x.shape, x.shape[: self.axes[0]] + self.normalized_shape
        )
        result: Array = x / np.sqrt((x * x).mean(self.axes, keepdims=True) + self.epsilon) * self.gamma
        return result


class LayerNorm(_OverLastAxes):
    """Gives mean 0 and variance 1 to the last axes, which have `normalized_shape`, then scales and shifts them.

    The two `begin` axes, if given, must be the first of those.
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        begin_norm_axis: int | None = None,
        begin_params_axis: int | None = None,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        epsilon: float = 1e-7,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(normalized_shape, epsilon, gamma_init, dtype)
        self.beta = initial(beta_init, self.normalized_shape, dtype)
        self.first_axes = tuple(axis for axis in (begin_norm_axis, begin_params_axis) if axis is not None)

    def construct(self, x: Array) -> Array:
        for axis in self.first_axes:
            check_shape(f"the input from axis {axis} on", x.shape[axis:], self.normalized_shape)
        x = widened(x)
        return self._scaled(x - x.mean(self.axes, keepdims=True)) + self.beta


class RMSNorm(_OverLastAxes):
    """Divides by the root mean square of the last axes, then scales them."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        *,
        gamma_init: Init = "ones",
        epsilon: float = 1e-6,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(normalized_shape, epsilon, gamma_init, dtype)

    def construct(self, x: Array) -> Array:
        return self._scaled(widened(x))
