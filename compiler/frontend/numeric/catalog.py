"""The table from each real NumPy, SciPy or `math` callable to what compiles in its place."""

import cmath
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.fft
import numpy.polynomial
import numpy.random

from msc.compiler.frontend.context import Context, Intrinsic
from msc.compiler.frontend.numeric import (
    boundary,
    construction,
    contraction,
    conversions,
    einsum,
    reshaping,
    sharing,
    strided,
    tabulation,
    ufuncs,
    views,
)
from msc.compiler.frontend.numeric.elements import has_element
from msc.compiler.frontend.numeric.marked import library_functions, marked_in, resolve
from msc.compiler.frontend.values import Abstract, Known
from msc.compiler.ir.types import DType

_INTRINSIC_MODULES = (
    construction,
    contraction,
    conversions,
    einsum,
    reshaping,
    sharing,
    strided,
    tabulation,
    ufuncs,
    views,
)
_ALWAYS_IMPORTED = (cmath, numpy.fft, numpy.polynomial, numpy.random)  # so that their names always resolve
_SPECIAL_PRIMITIVES = ("erf", "erfc")
Meaning = Intrinsic | Callable[..., Any]


@dataclass(frozen=True)
class Entry:
    """`name` is dotted, as in "numpy.linalg.norm". `source` is the function whose parameters are supported."""

    name: str
    meaning: Meaning
    source: Callable[..., Any]


def _bound(function: Callable[..., Abstract], subject: object, name: str) -> Intrinsic:
    """An intrinsic from a function that takes `subject` after the context."""

    def run(cx: Context, *args: Abstract, **kwargs: Abstract) -> Abstract:
        return function(cx, subject, *args, **kwargs)

    signature = inspect.signature(function)
    context, _, *rest = signature.parameters.values()
    run.__name__ = run.__qualname__ = name
    run.__dict__["__signature__"] = signature.replace(parameters=[context, *rest])
    return Intrinsic(run)


def _ufunc_names() -> Iterator[str]:
    for name, value in vars(np).items():
        if isinstance(value, np.ufunc) and value.signature is None and has_element(value):
            yield f"numpy.{name}"
    yield from (f"scipy.special.{name}" for name in _SPECIAL_PRIMITIVES)
    yield from (name for _, mark in library_functions() if mark.role == "element" for name in mark.names)


def entries() -> Iterator[Entry]:
    for function, mark in marked_in(_INTRINSIC_MODULES):
        yield from (Entry(name, Intrinsic(function), function) for name in mark.names)
    for function, mark in library_functions():
        yield from (Entry(name, function, function) for name in mark.names if mark.role == "function")
    for name in dict.fromkeys(_ufunc_names()):
        yield Entry(name, _bound(ufuncs.call_ufunc, resolve(name), name.rpartition(".")[2]), ufuncs.call_ufunc)
    for dtype in DType:
        name = dtype.numpy.name
        yield Entry(f"numpy.{name}", _bound(construction.make_scalar, dtype, name), construction.make_scalar)


def _subscript(cx: Context, maker: Abstract, key: Abstract) -> Abstract:
    """`np.mgrid[key]` and its like are calls of the function that implements the object."""
    if not isinstance(maker, Known) or lookup(maker.value) is None:
        cx.error("this subscript is not supported")
    return cx.call(Known(lookup(maker.value)), [key])


def _called(entry: Entry) -> tuple[object, Meaning]:
    real, takes_arrays = resolve(entry.name), entry.name.startswith(("numpy.", "scipy."))
    return real, boundary.entered(real, entry.meaning) if takes_arrays else entry.meaning


@functools.cache
def _table(with_scipy: bool) -> Mapping[int, tuple[object, Meaning]]:
    """Keyed by identity, as not every callable can be hashed. SciPy is optional, and joins once it is imported."""
    pairs = list(map(_called, entries()))
    pairs += [(type(maker).__getitem__, Intrinsic(_subscript)) for maker in (np.mgrid, np.r_, np.s_)]
    return {id(real): (real, meaning) for real, meaning in pairs if real is not None}


def lookup(real: object) -> Meaning | None:
    found = _table("scipy.special" in sys.modules).get(id(real))
    return None if found is None else found[1]
