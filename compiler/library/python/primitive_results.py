"""Holds the result of a user's primitive to what its rule said, both in plain Python and in compiled code."""

from typing import Any

import numpy as np

from msc.user_primitives import Shaped


def declared(name: str, types: Any) -> tuple[Shaped, ...]:
    """What a rule returned, as one plain `Shaped` for each result."""
    each = (types,) if isinstance(types, Shaped) else types
    if not isinstance(each, tuple) or len(each) == 0 or not all(isinstance(one, Shaped) for one in each):
        raise TypeError(f"the infer rule of `{name}` must return an `msc.Shaped(shape, dtype)`, or a tuple of them")
    return tuple([Shaped(tuple(one.shape), np.dtype(one.dtype)) for one in each])


def conform(name: str, types: Any, result: Any) -> Any:
    wanted = declared(name, types)
    results = (result,) if isinstance(types, Shaped) else result
    if not isinstance(results, tuple) or len(results) != len(wanted):
        raise TypeError(f"the body of `{name}` must return a tuple of {len(wanted)}, as its infer rule does")
    for at in range(len(wanted)):
        _conform_one(name, wanted[at], np.asarray(results[at]))
    return result


def _conform_one(name: str, wanted: Shaped, got: Any) -> None:
    if got.dtype != wanted.dtype or got.ndim != len(wanted.shape):
        raise TypeError(
            f"the body of `{name}` gives {got.dtype.name} of rank {got.ndim}, "
            f"but its infer rule says {wanted.dtype.name} of rank {len(wanted.shape)}"
        )
    for axis in range(got.ndim):
        if got.shape[axis] != wanted.shape[axis]:
            raise ValueError(
                f"the body of `{name}` gives size {got.shape[axis]} on axis {axis}, "
                f"but its infer rule says {wanted.shape[axis]}"
            )
