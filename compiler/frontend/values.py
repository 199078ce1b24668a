"""What the interpreter knows about a Python value: a build-time object, or a structure over IR operands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from types import MethodType
from typing import Any

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import Const


class Abstract:
    """The base of all abstract values. They are immutable; what a mutable object holds is in the `Store`."""

    __slots__ = ()


@dataclass(frozen=True, slots=True, eq=False)
class Known(Abstract):
    """An object that exists at build time: a constant, a function, a class, a module, a global array or instance."""

    value: Any


@dataclass(frozen=True, slots=True)
class Scalar(Abstract):
    """A number known only at run time. The operand of an i64 is an `Index`."""

    operand: Operand
    dtype: DType
    python: bool
    """Python's own bool, int, float or complex, which are weak in promotion, rather than a NumPy scalar."""


@dataclass(frozen=True, slots=True)
class Array(Abstract):
    """A view of the flat buffer `ref`. The offset and the strides count elements."""

    ref: Operand
    dtype: DType
    offset: Index
    shape: tuple[Index, ...]
    strides: tuple[Index, ...]
    writeable: bool = True
    c_known: Operand | None = None
    """For a view of an argument: whether the caller's array was C-contiguous, as our copy of it always is."""


@dataclass(frozen=True, slots=True)
class Text(Abstract):
    """A run-time `str`, as a buffer of exactly its code points, or `bytes`, as a buffer of its bytes."""

    ref: Operand
    cls: type = str
    prefix: str = field(default="", compare=False)
    """What a `str` is known to start with."""


@dataclass(frozen=True, slots=True)
class Tuple(Abstract):
    """A tuple, or with another `cls` a named tuple. Make one with `make_tuple`, and read one with `tuple_items`."""

    items: tuple[Abstract, ...]
    cls: type = tuple


@dataclass(frozen=True, slots=True)
class Slice(Abstract):
    """A slice. `a[1:n]` always makes one of these, never a `Known`; a missing part is `NONE`."""

    start: Abstract
    stop: Abstract
    step: Abstract


@dataclass(frozen=True, slots=True)
class Struct(Abstract):
    """An immutable instance, which needs no identity: a frozen dataclass, a range, a closure, a bound method."""

    cls: type
    names: tuple[str, ...]
    items: tuple[Abstract, ...]

    def __getitem__(self, name: str) -> Abstract:
        return self.items[self.names.index(name)]


@dataclass(frozen=True, slots=True)
class Static(Abstract):
    """A mutable object that is dissolved into its fields, which the `Store` holds under `key`."""

    key: int
    cls: type
    site: Site


@dataclass(frozen=True, slots=True)
class Heap(Abstract):
    """A mutable object in a counted record, laid out as all the objects from its allocation site are."""

    record: Operand
    cls: type
    site: Site


@dataclass(frozen=True, slots=True)
class Boxed(Abstract):
    """A tuple or `Struct` whose type contains itself, in a record. It is always an option of a `Union`."""

    record: Operand
    cls: type
    names: tuple[str, ...] | None
    size: int
    site: Site


@dataclass(frozen=True, slots=True)
class Union(Abstract):
    """One of several values that can't share a representation; `tag` is the position of the one it is."""

    tag: Index
    options: tuple[Abstract, ...]


@dataclass(frozen=True, slots=True)
class Marker(Abstract):
    """The absence of a value."""

    name: str


Site = tuple[object, ...]
"""Where an object is made: the syntax that makes it, under the inlined calls that lead there."""

NONE = Known(None)
TRUE = Known(True)
FALSE = Known(False)
NOT_IMPLEMENTED = Known(NotImplemented)
UNBOUND: Abstract = Marker("unbound")
"""A variable or attribute without a value: reading it raises."""
NOTHING: Abstract = Marker("nothing")
"""What no run can observe, such as a variable on a path that has returned. It joins with anything."""


def make_tuple(items: Sequence[Abstract]) -> Abstract:
    """A tuple of `items`, which is `Known` if they all are."""
    if all(isinstance(item, Known) for item in items):
        return Known(tuple(item.value for item in items if isinstance(item, Known)))
    return Tuple(tuple(items))


def tuple_items(value: Abstract) -> tuple[Abstract, ...] | None:
    """The items of a tuple or named tuple; None for anything else."""
    if isinstance(value, Tuple):
        return value.items
    if isinstance(value, Known) and isinstance(value.value, tuple):
        return tuple(Known(item) for item in value.value)
    return None


def make_struct(cls: type, /, **fields: Abstract) -> Struct:
    return Struct(cls, tuple(fields), tuple(fields.values()))


def normalised(value: Abstract) -> Abstract:
    """A Python int or bool whose operand is constant as `Known`; anything else as it is."""
    if isinstance(value, Scalar) and value.python:
        if isinstance(value.operand, Const):
            return Known(value.operand.value.item())
        if isinstance(value.operand, Index) and value.operand.constant is not None:
            return Known(value.operand.constant)
    return value


def bound_method(function: Abstract, receiver: Abstract) -> Struct:
    return Struct(MethodType, ("__func__", "__self__"), (function, receiver))


def is_none(value: Abstract) -> bool:
    return isinstance(value, Known) and value.value is None


def python_int(index: Operand) -> Abstract:
    return normalised(Scalar(index, DType.I64, python=True))


def python_bool(operand: Operand) -> Abstract:
    return normalised(Scalar(operand, DType.BOOL, python=True))
