"""Arrays from sequences whose length is known only at run time."""

from collections.abc import Callable

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, DType, Like, require

_RAGGED = "setting an array element with a sequence. The requested array has an inhomogeneous shape"


def visit(sequence: Like, visitor: Callable[[Like], None]) -> None:
    for item in sequence:
        visitor(item)


def first_as_array(sequence: Like) -> Array:
    return np.asarray(sequence[0])


def to_array(sequence: Like, item_ndim: int, dtype: DType) -> Array:
    """`np.array(sequence, dtype)`, where each item has `item_ndim` axes."""
    if item_ndim:
        require(len(sequence) > 0, ValueError, "an empty list of sequences has no rank in compiled code")
    shape = np.shape(sequence[0]) if item_ndim else ()
    result = np.empty((len(sequence), *shape), dtype)
    for i in range(len(result)):
        item = sequence[i]
        if item_ndim:
            require(np.shape(item) == shape, ValueError, _RAGGED)
        result[i] = item
    return result
