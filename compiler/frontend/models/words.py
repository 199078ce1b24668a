"""The caller's side of the wire format: abstract values to the words of a signature, and a result's words back."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.builder import as_index
from msc.compiler.frontend import attributes, kinds, literals
from msc.compiler.frontend.arguments import PYTHON_DTYPES
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import convert, dtype_of, is_array, is_number
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.numeric.contiguity import copied
from msc.compiler.frontend.values import NONE, Abstract, Array, Known, Scalar, Text, Tuple, normalised
from msc.compiler.ir.index import Index, IndexLike
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import TRUE
from msc.compiler.library.python import encoding
from msc.runtime import schema

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_WIDTHS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
_FIXED = (
    *(schema.NoneType, schema.PythonType, schema.ScalarType, schema.ArrayType),
    *(schema.TupleType, schema.FixedDictType, schema.RecordType),
)


def is_fixed(type_: schema.Type) -> bool:
    """Whether every value of the type has the same words."""
    return all(type(inner) in _FIXED for inner in schema.walk(type_))


def _number_type(type_: schema.Type) -> DType | None:
    match type_:
        case schema.PythonType(name):
            return PYTHON_DTYPES.get(name)
        case schema.ScalarType(name):
            return DType(name)
    return None


def _parts(cx: Interpreter, value: Abstract, type_: schema.Type) -> Sequence[Abstract] | None:
    match type_:
        case schema.TupleType(items) if issubclass(cx.type_of(value), tuple):
            found = cx.items(value)
            return found if found is not None and len(found) == len(items) else None
        case schema.FixedDictType(keys) if issubclass(cx.type_of(value), dict):
            is_alike = cx.builder.apply("equal", convert(cx, cx.run(len, value), DType.I64), len(keys))
            return [cx.run(dict.__getitem__, value, Known(key)) for key in keys] if is_alike == TRUE else None
        case schema.RecordType(_, keys):
            return [attributes.get(cx, value, key) for key in keys]
    return None


def fits(cx: Interpreter, value: Abstract, type_: schema.Type, widen: bool) -> bool:
    """As the loader judges it, but for sizes. With `widen`, a number may be converted."""
    if (dtype := _number_type(type_)) is not None:
        if not is_number(value):
            return False
        own, is_numpy = dtype_of(cx, value), issubclass(cx.type_of(value), np.generic)
        is_same = own is dtype and is_numpy == isinstance(type_, schema.ScalarType)
        return is_same or (widen and _WIDTHS[own.kind] <= _WIDTHS[dtype.kind])
    match type_:
        case schema.NoneType():
            return cx.type_of(value) is type(None)
        case schema.PythonType(name):
            return cx.type_of(value).__name__ == name
        case schema.ArrayType(name, dims):
            array = as_array(cx, value) if is_array(value) else None
            return array is not None and array.dtype is DType(name) and len(array.shape) == len(dims)
    parts = _parts(cx, value, type_)
    return parts is not None and all(fits(cx, *pair, widen) for pair in zip(parts, schema.children(type_)))


class Encoder:
    """Lists the words of arguments that fit their types, and the conditions on their sizes."""

    def __init__(self, cx: Interpreter, export: str) -> None:
        self._cx, self._export = cx, export
        self._sizes: dict[str, Index] = {}
        self.words: list[Operand] = []
        self.conditions: list[tuple[Operand, str, tuple[IndexLike, ...]]] = []
        """Each with the message for when it fails, and the numbers in that."""
        self.arrays: list[tuple[Array, Array]] = []
        """By slot, each array as it was given, and as it is passed: itself, or a contiguous copy."""

    def add(self, value: Abstract, type_: schema.Type, label: str) -> None:
        cx = self._cx
        if (dtype := _number_type(type_)) is not None:
            exact = cx.run(int, value) if dtype.is_integer else value  # so that one which doesn't fit raises
            number = convert(cx, exact, dtype)
            self.words += (
                [cx.builder.apply(part, number) for part in ("real", "imag")] if dtype.is_complex else [number]
            )
        elif isinstance(type_, schema.PythonType):
            self.words.append(cx.text(value if type_.name == "bytes" else cx.run(str.encode, value)).ref)
        elif isinstance(type_, schema.ArrayType):
            self._add_array(as_array(cx, value), type_, label)
        else:
            for part, inner in zip(_parts(cx, value, type_) or (), schema.children(type_)):
                self.add(part, inner, label)

    def _add_array(self, given: Array, type_: schema.ArrayType, label: str) -> None:
        builder, order = self._cx.builder, layout.c_order(len(given.shape))
        start = f"{self._export}(): argument '{label}' must be {type_}, but an axis has size {{}}"
        for size, dim in zip(given.shape, type_.dims):
            if (wanted := self._sizes.setdefault(dim.name, size) if dim.name else dim.size) is not None:
                self.conditions.append((builder.apply("equal", size, wanted), start + ", not {}", (size, wanted)))
            if dim.bound is not None:
                self.conditions.append((builder.apply("less_equal", size, dim.bound), start, (size,)))
        is_whole = given.offset == 0 and given.strides == kinds.contiguous_strides(given.shape)
        passed = given if is_whole else copied(self._cx, given, given.dtype, order)
        self.arrays.append((given, passed))
        self.words += [passed.ref, *passed.shape, layout.is_dense(builder, given, order)]


def decode(cx: Interpreter, words: Iterator[Operand], type_: schema.Type, own: Callable[[Array], Array]) -> Abstract:
    """`own` gives what the caller gets for each array."""
    if (dtype := _number_type(type_)) is not None:
        number = cx.builder.apply("complex", next(words), next(words)) if dtype.is_complex else next(words)
        return normalised(Scalar(number, dtype, python=isinstance(type_, schema.PythonType)))
    parts = [decode(cx, words, inner, own) for inner in schema.children(type_)]
    match type_:
        case schema.PythonType(name):
            raw = Text(next(words), bytes)
            return raw if name == "bytes" else cx.run(encoding.decode, raw)
        case schema.ArrayType(name, dims):
            ref, offset = next(words), as_index(next(words))
            shape, strides = (tuple(as_index(next(words)) for _ in dims) for _ in range(2))
            for size in shape:
                cx.builder.facts.assume_le(0, size)
            return own(Array(ref, DType(name), offset, shape, strides))
        case schema.TupleType():
            return Tuple(tuple(parts))
        case schema.FixedDictType(keys):
            return literals.new_dict(cx, list(zip(map(Known, keys), parts)), keys)
        case schema.RecordType(name, keys):
            return Tuple(tuple(parts), _record_class(name, keys))
    return NONE


@functools.cache
def _record_class(name: str, keys: tuple[str, ...]) -> type:
    return collections.namedtuple(name, keys, rename=True)
