"""What every method of a generator does: find its state, and fill an array of the asked size in order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from msc.compiler.frontend.reflection import each_option
from msc.compiler.library.numpy.arguments import as_tuple
from msc.compiler.library.numpy.intrinsics import Array, Like, Shape, generator_state, peek, poke, require
from msc.compiler.library.numpy.random.bits import next_uniform

FLOAT = np.dtype(np.float64)


@dataclass(frozen=True)
class Seeded:
    """A generator made at run time."""

    state: Array


def state_of(generator: Like) -> Array:
    return generator.state if isinstance(generator, Seeded) else generator_state(generator)


def shape_for(size: Like, *parameters: Like) -> Shape:
    return np.broadcast_shapes(*[np.shape(parameter) for parameter in parameters]) if size is None else as_tuple(size)


def drawn(shape: Shape, dtype: Like, draw: Callable[..., Like]) -> Array:
    result: Array = each_option(_filled, shape, dtype, draw)
    return result


def _filled(shape: Shape, dtype: Like, draw: Callable[..., Like]) -> Array:
    result = np.empty(shape, dtype)
    for index in np.ndindex(result.shape):
        poke(result, index, draw(*index))
    return result


def finished(values: Like, size: Like) -> Like:
    return values.item() if size is None and values.ndim == 0 else np.asarray(values)


def sampled(generator: Like, size: Like, draw: Callable[..., Like], *parameters: Like, dtype: Like = FLOAT) -> Like:
    """`draw(state, *parameters)` for each item."""
    state, shape = state_of(generator), shape_for(size, *parameters)
    spread = [np.broadcast_to(np.asarray(parameter, np.float64), shape) for parameter in parameters]
    return finished(drawn(shape, dtype, lambda *index: draw(state, *[peek(p, *index) for p in spread])), size)


def not_negative(value: Like, name: str) -> Like:
    require(not np.any(np.signbit(value) & ~np.isnan(value)), ValueError, f"{name} < 0")
    return value


def positive(value: Like, name: str) -> Like:
    require(not np.any(np.less_equal(value, 0)), ValueError, f"{name} <= 0")
    return value


def next_double(state: Array) -> Like:
    return next_uniform(state, FLOAT)
