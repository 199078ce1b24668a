"""Promotes the scalars whose types differ at a join, and watches them for uses where the original type would show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.frontend import kinds
from msc.compiler.frontend.values import Abstract, Array, Known, Scalar, Static, Tuple
from msc.compiler.ir.types import BOOL

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def promoted(cx: Interpreter, wide: kinds.Number, narrow: kinds.Number, narrow_kind: kinds.Kind) -> kinds.Number | None:
    """`wide`, if it holds the Python number `narrow` without changing its value."""
    if (wide.dtype, wide.python) == (narrow.dtype, narrow.python):
        return replace(wide, promoted=wide.promoted | narrow.promoted)
    if not narrow.python or cx.exact_types or BOOL in (wide.dtype, narrow.dtype) or wide.dtype.bytes < 4:
        return None
    if wide.dtype is not narrow.dtype:
        if not (isinstance(narrow_kind, kinds.Fixed) and isinstance(narrow_kind.value, Known)):
            return None
        number = narrow_kind.value.value
        in_order = "ifc".find(narrow.dtype.kind) <= "ifc".find(wide.dtype.kind)
        if not in_order or (isinstance(number, int) and abs(number) > 2**24):
            return None
        with np.errstate(all="ignore"):
            if wide.dtype.numpy.type(number).item() != number and number == number:
                return None
    elif wide.python:
        return None
    cx.has_promoted = True
    original = next(cls for cls, dtype in kinds.PYTHON_DTYPES.items() if dtype is narrow.dtype)
    return replace(wide, promoted=wide.promoted | narrow.promoted | {original})


def original_types(cx: Interpreter, value: Abstract) -> frozenset[type]:
    return cx.promoted.get(value.operand, frozenset()) if isinstance(value, Scalar) else frozenset()


def require_own_type(cx: Interpreter, value: Abstract) -> None:
    """For uses, such as printing, that tell an int from a float."""
    if isinstance(value, Scalar) and int in original_types(cx, value) and not value.dtype.is_integer:
        cx.need_exact_types()


def _flattened(cx: Interpreter, values: Sequence[Abstract]) -> Iterator[Abstract]:
    for value in values:
        if isinstance(value, Static) and value.cls is list:
            value = cx.store.get(value.key, "#items")
        yield from _flattened(cx, value.items) if isinstance(value, Tuple) else (value,)


def follow(cx: Interpreter, operands: Sequence[Abstract], result: Abstract, weak: bool) -> Abstract:
    """Carries the mark from the operands to a scalar result, and checks that an array's dtype doesn't depend on it.

    `weak` is for Python's operators, whose result is a Python number if the operands are.
    """
    if not cx.promoted:
        return result
    values = list(_flattened(cx, operands))
    marked = [value for value in values if isinstance(value, Scalar) and original_types(cx, value)]
    if marked and isinstance(result, Array):
        arrays = [value.dtype.numpy for value in values if isinstance(value, Array)]
        arrays += [v.value.dtype for v in values if isinstance(v, Known) and isinstance(v.value, np.ndarray)]
        for value in marked:
            taken = value.dtype.numpy.type(0).item() if value.python else value.dtype.numpy
            if any(
                np.result_type(*arrays, cls()) != np.result_type(*arrays, taken) for cls in original_types(cx, value)
            ):
                cx.need_exact_types()
    elif marked and weak and isinstance(result, Scalar) and result.dtype.kind != "b":
        choices = [_python_types(cx, value) for value in values]
        if all(choices):
            integral = all(int in choice or bool in choice for choice in choices)
            cx.promoted[result.operand] = frozenset({int if integral else float})
    return result


def _python_types(cx: Interpreter, value: Abstract) -> frozenset[type]:
    return original_types(cx, value) | ({cx.type_of(value)} & {bool, int, float})
