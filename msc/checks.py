"""Checks on what layers and sparse tensors are given. Compiled, each is one operation, with no text to format."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from msc.compiler.library.numpy.intrinsics import require

__all__ = ["check_indices", "check_shape", "require"]


def _holes(rank: int) -> str:
    return "({},)" if rank == 1 else "(" + ", ".join(["{}"] * rank) + ")"


def check_shape(what: str, shape: Sequence[int], wanted: Sequence[int]) -> None:
    message = f"{what} must have shape {_holes(len(wanted))}, not {_holes(len(shape))}"
    require(len(shape) == len(wanted), ValueError, message, *wanted, *shape)
    for size, wanted_size in zip(shape, wanted):
        require(size == wanted_size, ValueError, message, *wanted, *shape)


def check_indices(what: str, indices: NDArray[Any], count: int, error: type[Exception] = IndexError) -> None:
    """NumPy would count a negative one from the end."""
    require(indices.dtype.kind in "iu", TypeError, f"{what} must be integers")
    require(np.all((indices >= 0) & (indices < count)), error, f"{what} must be at least 0 and below {{}}", count)
