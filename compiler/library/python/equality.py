"""How containers compare their items: an object matches itself, whatever `==` says."""

import collections
import enum
import inspect
from typing import Any

import numpy as np

import msc
from msc.compiler.frontend import classes
from msc.compiler.frontend.reflection import each_option, is_known
from msc.compiler.library.python.marks import Unsupported

INEXACT = (float, complex, np.inexact)


@msc.constexpr
def _may_differ_from_itself(cls: type) -> bool:
    """Of the classes whose instances keep their identity in compiled code."""
    if issubclass(cls, list | dict | collections.deque):
        return True
    has_identity = classes.is_model_class(cls) and not classes.is_frozen(cls) and not issubclass(cls, tuple)
    return has_identity and inspect.isfunction(cls.__eq__)


def _is_same_nan(a: Any, b: Any) -> bool:
    if is_known((a, b)):
        return a is b
    raise Unsupported("msc can't tell whether two NaNs in a container are one object: leave them out with math.isnan")


def _is_same_array(a: Any, b: Any) -> Any:
    if a.size != 1 and np.array_equal(a, b, equal_nan=True):
        raise Unsupported("msc can't tell whether two equal arrays in a container are one object: keep their indices")
    return a == b


def matches(a: Any, b: Any) -> Any:
    """`a is b or a == b`."""
    if isinstance(a, int | str | bytes | np.integer | enum.Enum | None):
        return a == b
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return _is_same_array(a, b)
    if isinstance(a, INEXACT) and isinstance(b, INEXACT):
        return _is_same_nan(a, b) if (a != a) & (b != b) else bool(a == b)
    return each_option(lambda one: _may_differ_from_itself(type(one)) and one is b, a) or a == b


def is_among(items: Any, wanted: Any) -> bool:
    for item in items:  # noqa: SIM110
        if matches(item, wanted):
            return True
    return False


def count_among(items: Any, wanted: Any, /) -> int:
    times = 0
    for item in items:
        if matches(item, wanted):
            times += 1
    return times
