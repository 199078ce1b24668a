"""An operator between one of NumPy's values and an object of another kind, which NumPy converts if it is asked."""

from __future__ import annotations

import enum
import operator
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from msc.compiler.frontend import attributes, classes
from msc.compiler.frontend.values import Abstract, Array, Known, Scalar

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def is_numpy(value: Abstract) -> bool:
    return isinstance(value, Array | Scalar | Known) and issubclass(classes.type_of(value), np.ndarray | np.generic)


def _is_converted(cls: type) -> bool:
    """Whether NumPy takes over, rather than leave the operation to the class."""
    if not classes.is_users(cls):
        return classes.is_other_sequence(cls)
    opts_out = hasattr(cls, "__array_ufunc__") or getattr(cls, "__array_priority__", 0) > 0
    return not opts_out and not issubclass(cls, enum.Enum | type)


def _defines(cls: type, op: Callable[..., Any], prefix: str = "") -> bool:
    return isinstance(getattr(cls, f"__{prefix}{op.__name__.rstrip('_')}__", None), types.FunctionType)


def as_numpy_sees(cx: Interpreter, op: Callable[..., Any], a: Abstract, b: Abstract) -> tuple[Abstract, Abstract]:
    """The operands that `op` is in the end applied to."""
    if is_numpy(a) == is_numpy(b):
        return a, b
    own, other = (a, b) if is_numpy(a) else (b, a)
    if not _is_converted(cls := classes.type_of(other)) or (other is a and _defines(cls, op)):
        return a, b
    is_scalar = classes.type_of(own) is not np.ndarray
    if hasattr(cls, "__array__") or classes.is_other_sequence(cls) or issubclass(cls, list | tuple):
        repeats = op is operator.mul and is_scalar and not (_defines(cls, op) or _defines(cls, op, "r"))
        if not (repeats and hasattr(cls, "__mul__")):
            other = cx.run(np.asarray, other)
    elif is_scalar:
        own = cx.call(attributes.get(cx, own, "item"))
    elif own is a and _defines(cls, op, "r"):
        cx.error(
            f"NumPy would make an array of objects from this array and a `{cls.__name__}`, which msc can't",
            "set `__array_ufunc__ = None` in the class, so that its own method is given the whole array",
        )
    return (own, other) if is_numpy(a) else (other, own)
