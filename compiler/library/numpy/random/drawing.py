"""What every method of a generator does: find its state, and fill an array of the asked size in order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from msc.compiler.library.numpy.arguments import as_tuple
from msc.compiler.library.numpy.intrinsics import Array, Like, Shape, generator_state, poke


@dataclass(frozen=True)
class Seeded:
    """A generator made at run time."""

    state: Array


def state_of(generator: Like) -> Array:
    return generator.state if isinstance(generator, Seeded) else generator_state(generator)


def shape_for(size: Like, *parameters: Like) -> Shape:
    return np.broadcast_shapes(*[np.shape(parameter) for parameter in parameters]) if size is None else as_tuple(size)


def drawn(shape: Shape, dtype: Like, draw: Callable[..., Like]) -> Array:
    result = np.empty(shape, dtype)
    for index in np.ndindex(result.shape):
        poke(result, index, draw(*index))
    return result


def finished(values: Like, size: Like) -> Like:
    return values.item() if size is None and values.ndim == 0 else np.asarray(values)
