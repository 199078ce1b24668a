"""Special methods of numbers, text, ranges and arrays that are called by name. Operators and loops never come here."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from msc.compiler.library.python.marks import replaces

_ARITHMETIC = "add sub mul truediv floordiv mod pow eq ne lt le gt ge neg pos abs and or xor lshift rshift invert"


def _of_number(cls: type, name: str) -> Callable[..., Any]:
    """An int declines a float, and a float a complex."""
    function = getattr(operator, name)

    def method(number: Any, /, *others: Any) -> Any:
        return function(number, *others) if all(isinstance(other, (int, cls)) for other in others) else NotImplemented

    return replaces(vars(cls)[name])(method)


ARITHMETIC = [
    _of_number(cls, f"__{name}__") for cls in (int, float) for name in _ARITHMETIC.split() if f"__{name}__" in vars(cls)
]


def _of_array(name: str) -> Callable[..., Any]:
    function = getattr(operator, name)
    return replaces(vars(np.ndarray)[name])(lambda array, /, *others: function(array, *others))


OF_ARRAYS = [_of_array(f"__{name}__") for name in f"{_ARITHMETIC} matmul getitem setitem contains".split()]


@replaces(str.__len__, bytes.__len__, range.__len__, np.ndarray.__len__)
def length(value: Any, /) -> int:
    return len(value)


@replaces(str.__iter__, bytes.__iter__, range.__iter__, np.ndarray.__iter__)
def iterator(value: Any, /) -> Any:
    return iter(value)
