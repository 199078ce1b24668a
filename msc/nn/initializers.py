"""The values that parameters start with."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from msc.parameters import Array, Parameter

Init = str | ArrayLike | None
_Draw = Callable[[np.random.Generator, tuple[int, ...], int], Array]
_GENERATOR = "__msc_generator__"


def _model_globals() -> dict[str, Any]:
    """The globals of the module whose top level is running."""
    frame = inspect.currentframe()
    assert frame is not None
    while frame.f_back is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_globals


def set_seed(seed: int) -> None:
    """Seeds the initial values and the dropout of the layers that this module's top level makes from now on."""
    _model_globals()[_GENERATOR] = np.random.default_rng(seed)


def generator() -> np.random.Generator:
    """It belongs to the model's module, so that every import, and so every build, starts from the same values."""
    found: np.random.Generator = _model_globals().setdefault(_GENERATOR, np.random.default_rng(0))
    return found


def _uniform(rng: np.random.Generator, shape: tuple[int, ...], variance: float) -> Array:
    return rng.uniform(-1, 1, shape) * math.sqrt(3 * variance)


def _glorot(shape: tuple[int, ...], fan_in: int) -> float:
    return 2 / (fan_in + shape[0] * math.prod(shape[2:]))


_DRAWS: Mapping[str, _Draw] = {
    "zeros": lambda rng, shape, fan_in: np.zeros(shape),
    "ones": lambda rng, shape, fan_in: np.ones(shape),
    "normal": lambda rng, shape, fan_in: rng.normal(0, 0.01, shape),
    "uniform": lambda rng, shape, fan_in: rng.uniform(-0.07, 0.07, shape),
    "heuniform": lambda rng, shape, fan_in: _uniform(rng, shape, 2 / fan_in),
    "henormal": lambda rng, shape, fan_in: rng.normal(0, math.sqrt(2 / fan_in), shape),
    "xavieruniform": lambda rng, shape, fan_in: _uniform(rng, shape, _glorot(shape, fan_in)),
    "xaviernormal": lambda rng, shape, fan_in: rng.normal(0, math.sqrt(_glorot(shape, fan_in)), shape),
}


def initial(
    init: Init, shape: tuple[int, ...], dtype: DTypeLike, fan_in: int = 1, requires_grad: bool = True
) -> Parameter:
    """`init` is a name, a number, an array, a Parameter to share, or None for a uniform draw in ±1/√fan_in."""
    if min(shape) < 1:
        raise ValueError(f"the sizes of a layer must be positive, but they give a parameter of shape {shape}")
    if init is None:
        values = _uniform(generator(), shape, 1 / (3 * fan_in))
    elif isinstance(init, str):
        if (draw := _DRAWS.get(init.lower().replace("_", ""))) is None:
            raise ValueError(f"unknown initializer {init!r}; the names are {', '.join(_DRAWS)}")
        values = draw(generator(), shape, fan_in)
    elif np.ndim(init) and np.shape(init) != shape:
        raise ValueError(f"this parameter has shape {shape}, but its initial value has {np.shape(init)}")
    elif isinstance(init, Parameter) and init.shape == shape:
        return init
    else:
        values = np.broadcast_to(init, shape)
    return Parameter(values.astype(dtype), requires_grad=requires_grad)
