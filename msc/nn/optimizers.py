"""Optimisers. Each is called with one gradient for each of its `parameters`, and updates them in place."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from msc.checks import check_shape
from msc.nn.cell import Cell
from msc.parameters import Array, Parameter, ParameterTuple
from msc.sparse.rows import RowTensor

Rate = float | Sequence[float] | Array | Callable[[int], float]
Params = Iterable[Parameter] | Iterable[Mapping[str, Any]]
Gradient = Array | RowTensor


@dataclass(frozen=True)
class _Group:
    """The settings of one parameter. Without a rate of its own it has the optimiser's."""

    rate: Any
    weight_decay: float


def _held(rate: Rate) -> Any:
    """Numbers are kept in a Parameter, so that they can be changed without a rebuild."""
    if callable(rate):
        return rate
    if np.ndim(rate) > 1 or np.size(rate) == 0 or not np.all(np.asarray(rate) >= 0):
        raise ValueError(f"a learning rate is a number of at least 0, a list of them, or a function, not {rate}")
    return rate if isinstance(rate, Parameter) else Parameter(np.asarray(rate, np.float64), requires_grad=False)


def _check_range(name: str, value: float, limit: float = math.inf) -> float:
    if not 0 <= value < limit:
        raise ValueError(f"{name} must be at least 0 and below {limit}, not {value}")
    return float(value)


class Optimizer(Cell):
    """All of its state is parameters, so that training can be saved and resumed.

    `params` may be groups, as `{"params": [...], "lr": 0.1, "weight_decay": 0.0}`. A learning rate is a number, one
    for each step (the last goes on), or a function of the number of steps taken.
    """

    def __init__(self, learning_rate: Rate, params: Params, weight_decay: float = 0.0, loss_scale: float = 1.0) -> None:
        super().__init__(auto_prefix=False)
        given: list[Any] = list(params)
        if not given:
            raise ValueError("an optimiser needs at least one parameter")
        if not loss_scale > 0:
            raise ValueError(f"loss_scale must be positive, not {loss_scale}")
        groups: list[Any] = given if isinstance(given[0], Mapping) else [{"params": given}]
        if unknown := {key for group in groups for key in group} - {"params", "lr", "weight_decay"}:
            raise ValueError(f"a group has 'params', 'lr' and 'weight_decay', not {min(unknown)!r}")
        members = [ParameterTuple(group["params"]) for group in groups]
        self.parameters = ParameterTuple(parameter for own in members for parameter in own)
        if len(self.parameters) < sum(map(len, members)):
            raise ValueError("a parameter is in more than one group")
        self.learning_rate, self.loss_scale = _held(learning_rate), float(loss_scale)
        self.global_step = Parameter(np.int64(0), requires_grad=False)
        self.group_rates = tuple(_held(group["lr"]) if "lr" in group else None for group in groups)
        decays = [_check_range("weight_decay", group.get("weight_decay", weight_decay)) for group in groups]
        self._groups = tuple(
            _Group(rate, decay) for rate, decay, own in zip(self.group_rates, decays, members) for _ in own
        )

    def new_state(self, prefix: str) -> ParameterTuple:
        """Zeros like each parameter, which are not trained themselves."""
        state = self.parameters.clone(prefix, "zeros")
        for parameter in state:
            parameter.requires_grad = False
        return state

    def get_lr(self) -> float:
        """The learning rate of the next step."""
        return self._current(self.learning_rate)

    def _current(self, rate: Any) -> float:
        step = int(self.global_step)
        if callable(rate):
            return float(rate(step))
        return float(rate[min(step, len(rate) - 1)] if rate.ndim else rate)

    def construct(self, gradients: Sequence[Gradient]) -> None:
        if len(gradients) != len(self.parameters):
            raise ValueError(f"the optimiser has {len(self.parameters)} parameters, but got {len(gradients)} gradients")
        for parameter, gradient in zip(self.parameters, gradients):
            check_shape(f"the gradient of {parameter.name}", gradient.shape, parameter.shape)
        shared = self.get_lr()
        self.begin_step()
        for at, (gradient, group) in enumerate(zip(gradients, self._groups)):
            rate = shared if group.rate is None else self._current(group.rate)
            unscaled = gradient if self.loss_scale == 1 else gradient * (1 / self.loss_scale)
            if isinstance(unscaled, RowTensor):
                self.update_rows(at, unscaled, rate, group.weight_decay)
            else:
                self.update(at, ..., unscaled, rate, group.weight_decay)
        self.global_step[...] += 1

    def begin_step(self) -> None:
        """Computes what the updates of one step have in common."""

    def update(self, at: int, rows: Any, gradient: Array, rate: float, weight_decay: float) -> None:
        """Takes a step with `parameters[at][rows]`."""
        raise NotImplementedError(f"{type(self).__name__} has no `update`")

    def is_lazy(self, weight_decay: float) -> bool:
        """Whether a step leaves alone the rows that a RowTensor doesn't list."""
        return False

    def update_rows(self, at: int, gradient: RowTensor, rate: float, weight_decay: float) -> None:
        if self.is_lazy(weight_decay):
            distinct = gradient.coalesce()
            self.update(at, distinct.indices, distinct.values, rate, weight_decay)
        else:
            self.update(at, ..., gradient.to_dense(), rate, weight_decay)


class SGD(Optimizer):
    def __init__(
        self,
        params: Params,
        learning_rate: Rate = 0.1,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        if nesterov and (dampening or not momentum):
            raise ValueError("nesterov needs a momentum, and no dampening")
        self.momentum, self.dampening = _check_range("momentum", momentum), _check_range("dampening", dampening)
        self.nesterov = nesterov
        self.accum = self.new_state("accum") if momentum else ParameterTuple()

    def is_lazy(self, weight_decay: float) -> bool:
        return not (self.momentum or weight_decay)

    def update(self, at: int, rows: Any, gradient: Array, rate: float, weight_decay: float) -> None:
        parameter = self.parameters[at]
        if weight_decay:
            gradient = gradient + weight_decay * parameter[rows]
        if self.momentum:
            taken = gradient * (1 - self.dampening * min(int(self.global_step), 1)) if self.dampening else gradient
            velocity = self.accum[at]
            velocity[rows] = self.momentum * velocity[rows] + taken
            gradient = gradient + self.momentum * velocity[rows] if self.nesterov else velocity[rows]
        parameter[rows] -= rate * gradient


class Momentum(SGD):
    def __init__(
        self,
        params: Params,
        learning_rate: Rate,
        momentum: float,
        weight_decay: float = 0.0,
        loss_scale: float = 1.0,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(params, learning_rate, momentum, 0.0, weight_decay, use_nesterov, loss_scale)


class Adam(Optimizer):
    """`weight_decay` is added to the gradient. With `use_lazy`, only the rows of a RowTensor are updated."""

    def __init__(
        self,
        params: Params,
        learning_rate: Rate = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        *,
        weight_decay: float = 0.0,
        loss_scale: float = 1.0,
        use_lazy: bool = False,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.beta1, self.beta2 = _check_range("beta1", beta1, 1), _check_range("beta2", beta2, 1)
        self.eps, self.use_lazy = _check_range("eps", eps), use_lazy
        self.moment1, self.moment2 = self.new_state("moment1"), self.new_state("moment2")
        self._corrections = np.ones(2)

    def begin_step(self) -> None:
        steps = float(self.global_step) + 1
        self._corrections[0] = 1 / (1 - math.pow(self.beta1, steps))
        self._corrections[1] = 1 / math.sqrt(1 - math.pow(self.beta2, steps))

    def is_lazy(self, weight_decay: float) -> bool:
        return self.use_lazy

    def update(self, at: int, rows: Any, gradient: Array, rate: float, weight_decay: float) -> None:
        parameter = self.parameters[at]
        if weight_decay:
            gradient = gradient + weight_decay * parameter[rows]
        parameter[rows] -= self._stride(at, rows, gradient, rate)

    def _stride(self, at: int, rows: Any, gradient: Array, rate: float) -> Array:
        first, second = self.moment1[at], self.moment2[at]
        size, spread = rate * float(self._corrections[0]), float(self._corrections[1])
        first[rows] = self.beta1 * first[rows] + (1 - self.beta1) * gradient
        second[rows] = self.beta2 * second[rows] + (1 - self.beta2) * gradient * gradient
        stride: Array = size * first[rows] / (np.sqrt(second[rows]) * spread + self.eps)
        return stride


class AdamW(Adam):
    """`weight_decay` shrinks the parameter itself, as in PyTorch."""

    def __init__(
        self,
        params: Params,
        learning_rate: Rate = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        *,
        loss_scale: float = 1.0,
        use_lazy: bool = False,
    ) -> None:
        super().__init__(
            params,
            learning_rate,
            beta1,
            beta2,
            eps,
            weight_decay=weight_decay,
            loss_scale=loss_scale,
            use_lazy=use_lazy,
        )

    def update(self, at: int, rows: Any, gradient: Array, rate: float, weight_decay: float) -> None:
        parameter, stride = self.parameters[at], self._stride(at, rows, gradient, rate)
        parameter[rows] = (1 - rate * weight_decay) * parameter[rows] - stride
