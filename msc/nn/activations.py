"""Activation functions, as Cells."""

from collections.abc import Callable, Mapping

import numpy as np

from msc.nn import functional
from msc.nn.cell import Cell
from msc.parameters import Array


class Identity(Cell):
    def construct(self, x: Array) -> Array:
        return x


class ReLU(Cell):
    def construct(self, x: Array) -> Array:
        return functional.relu(x)


class ReLU6(Cell):
    def construct(self, x: Array) -> Array:
        return np.where(x >= 6, 6, functional.relu(x))


class LeakyReLU(Cell):
    def __init__(self, alpha: float = 0.2) -> None:
        super().__init__()
        self.alpha = float(alpha)

    def construct(self, x: Array) -> Array:
        return np.where(x > 0, x, self.alpha * x)


class ELU(Cell):
    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = float(alpha)

    def construct(self, x: Array) -> Array:
        return np.where(x > 0, x, self.alpha * np.expm1(np.where(x > 0, 0, x)))


class GELU(Cell):
    """By default the approximation with tanh, as in MindSpore."""

    def __init__(self, approximate: bool = True) -> None:
        super().__init__()
        self.approximate = approximate

    def construct(self, x: Array) -> Array:
        return functional.gelu(x, self.approximate)


class Sigmoid(Cell):
    def construct(self, x: Array) -> Array:
        return functional.sigmoid(x)


class SiLU(Cell):
    def construct(self, x: Array) -> Array:
        return x * functional.sigmoid(x)


class Softplus(Cell):
    def construct(self, x: Array) -> Array:
        return functional.softplus(x)


class Tanh(Cell):
    def construct(self, x: Array) -> Array:
        return np.tanh(x)


class _AlongAxis(Cell):
    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = axis


class Softmax(_AlongAxis):
    def construct(self, x: Array) -> Array:
        return functional.softmax(x, self.axis)


class LogSoftmax(_AlongAxis):
    def construct(self, x: Array) -> Array:
        return functional.log_softmax(x, self.axis)


_BY_NAME: Mapping[str, type[Cell]] = {
    cls.__name__.lower(): cls
    for cls in (ReLU, ReLU6, LeakyReLU, ELU, GELU, Sigmoid, SiLU, Softplus, Tanh, Softmax, LogSoftmax)
}


def get_activation(activation: str | Callable[[Array], Array] | None) -> Callable[[Array], Array] | None:
    if not isinstance(activation, str):
        return activation
    if activation.lower() not in _BY_NAME:
        raise ValueError(f"unknown activation {activation!r}; the names are {', '.join(_BY_NAME)}")
    return _BY_NAME[activation.lower()]()
