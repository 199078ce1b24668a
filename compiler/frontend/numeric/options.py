"""Axes and switches that only a run knows. They decide the form of a result, so the call is compiled for each."""

import functools
import inspect
from collections.abc import Callable, Sequence

import numpy as np

from msc.compiler.builder import as_index
from msc.compiler.frontend.context import Context, Intrinsic
from msc.compiler.frontend.numeric.arguments import index_of, is_array
from msc.compiler.frontend.numeric.checks import check
from msc.compiler.frontend.values import FALSE, TRUE, Abstract, Array, Heap, Known, Scalar, Static, Tuple, Union
from msc.compiler.ir.types import BOOL, I64

_AXES = ("axis", "axes", "axis1", "axis2", "source", "destination")
_SWITCHES = ("keepdims", "copy")
_MOST_AXES = 2
"""In one tuple, as each multiplies the number of cases."""
_LISTED_RANK = 8
"""Stands for the rank of what a list of run-time length holds."""


@functools.cache
def positional_names(meaning: Intrinsic | Callable[..., object]) -> tuple[str, ...]:
    is_intrinsic = isinstance(meaning, Intrinsic)
    parameters = inspect.signature(getattr(meaning, "run", meaning)).parameters.values()
    return tuple(each.name for each in parameters if each.kind < each.VAR_POSITIONAL)[is_intrinsic:]


def _rank(cx: Context, value: Abstract) -> int:
    if isinstance(value, Array):
        return len(value.shape)
    if isinstance(value, Known) and is_array(value):
        return int(value.value.ndim)
    if isinstance(value, Known | Static | Tuple) and issubclass(cx.type_of(value), list | tuple):
        return 1 + max((_rank(cx, item) for item in cx.items(value) or ()), default=0)
    return _LISTED_RANK if isinstance(value, Heap | Union) else 0


def as_options(cx: Context, name: str, value: Abstract, arguments: Sequence[Abstract]) -> Abstract:
    """The argument for the parameter `name`. An option that the call rejects raises only if it is the one given."""
    if isinstance(value, Tuple) and sum(isinstance(item, Scalar) for item in value.items) <= _MOST_AXES:
        return Tuple(tuple(as_options(cx, name, item, arguments) for item in value.items)) if name in _AXES else value
    if not isinstance(value, Scalar):
        return value
    b = cx.builder
    if name in _SWITCHES:
        return Union(as_index(b.cast(b.cast(value.operand, BOOL), I64)), (FALSE, TRUE))
    if name not in _AXES or not value.dtype.is_integer:
        return value
    axis, limit = index_of(cx, value), 1 + max(_rank(cx, each) for each in arguments)
    cx.prefer_constant(axis)
    inside = b.all_of((b.apply("less_equal", -limit, axis), b.apply("less", axis, limit)))
    check(cx, inside, np.exceptions.AxisError, "axis {} is out of bounds", axis)
    return Union(axis + limit, tuple(map(Known, range(-limit, limit))))
