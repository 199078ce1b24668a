"""Reads an export's arguments, or a callback's result, from the words of the wire format."""

from __future__ import annotations

import importlib
import types
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msc import sparse
from msc.compiler.builder import as_index
from msc.compiler.frontend import classes, kinds, loops, objects
from msc.compiler.frontend.boundary import closure_site
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.values import (
    NONE,
    Abstract,
    Array,
    Heap,
    Known,
    Scalar,
    Static,
    Struct,
    Text,
    Tuple,
    tuple_items,
)
from msc.compiler.frontend.words import Words
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, F64, I64, MAX_SIZE, RECORD, SIZE, TEXT, DType, Ref
from msc.compiler.library.bfloat16 import BFloat16Array
from msc.compiler.library.python import encoding
from msc.runtime import schema

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

PYTHON_DTYPES = {"bool": BOOL, "int": I64, "float": F64, "complex": DType.C128}
_CONTAINERS: dict[type, tuple[type, Callable[..., None]]] = {
    schema.ListType: (list, list.append),
    schema.SetType: (set, set.add),
    schema.DictType: (dict, dict.__setitem__),
}


class ArgumentReader:
    def __init__(self, cx: Interpreter, records: Mapping[str, type], words: Words | None = None) -> None:
        self._cx, self._records = cx, records
        self._words, self._are_arguments = words or Words(cx.builder), words is None
        self._position, self._label = 0, ""
        self._unchecked: set[str] = set()
        """The named sizes that came from a sparse array, which the runtime doesn't compare."""
        self.sizes: dict[str, Index] = {}
        """The named sizes that have been read."""

    def read_all(self, wanted: Sequence[schema.Type], labels: Sequence[str] = ()) -> list[Abstract]:
        """`labels` are what errors call the values."""
        values = []
        for self._position, type_ in enumerate(wanted):
            self._label = labels[self._position] if labels else ""
            values.append(self._read(type_, len(schema.array_types(*wanted[: self._position])), (self._position,)))
        return values

    def _read(self, type_: schema.Type, slot: int, where: tuple[int, ...]) -> Abstract:
        """`slot` is that of the first array in the type, and `where` its path in the signature."""
        cx, inner = self._cx, schema.children(type_)

        def child(at: int) -> Abstract:
            return self._read(inner[at], slot + len(schema.array_types(*inner[:at])), (*where, at))

        match type_:
            case schema.NoneType():
                return NONE
            case schema.PythonType("str" | "bytes" as name):
                raw = Text(self._words.read(TEXT), bytes)
                return raw if name == "bytes" else cx.run(encoding.decode, raw)
            case schema.PythonType(name):
                return self._scalar(PYTHON_DTYPES[name], python=True)
            case schema.ScalarType(name):
                return self._scalar(DType(name), python=False)
            case schema.ArrayType():
                return self._array(type_, slot)
            case schema.HandleType(entry):
                return Heap(self._words.read(RECORD), types.CellType, closure_site(entry))
            case schema.ConvertedType(schema.BFLOAT16):
                return Struct(BFloat16Array, ("bits",), (child(0),))
            case schema.SparseType():
                return self._sparse(type_, *map(child, range(len(inner))))
            case schema.UnionType():
                return self._one_of(self._words.read(I64), 0, [partial(child, at) for at in range(len(inner))])
            case schema.TupleType():
                return Tuple(tuple(map(child, range(len(inner)))))
            case schema.FixedDictType(keys):
                items = list(map(child, range(len(inner))))
                made = self._new(dict, where)
                for key, item in zip(keys, items):
                    cx.run(dict.__setitem__, made, Known(key), item)
                return made
            case schema.RecordType(name) if schema.is_tensor(type_) and name not in self._records:
                return cx.call(Known(getattr(sparse, name)), list(map(child, range(len(inner)))))
            case schema.RecordType(name, keys):
                return self._record(self._records[name], keys, tuple(map(child, range(len(inner)))), where)
        cls, add = _CONTAINERS[type(type_)]
        count, container = as_index(self._words.read(SIZE)), self._new(cls, where, on_heap=True)

        def read_item(_: Index) -> None:
            outer = dict(self.sizes)
            cx.run(add, container, *map(child, range(len(inner))))
            self.sizes = outer

        loops.repeat(cx, count, read_item)
        return container

    def _one_of(self, tag: Operand, at: int, readers: Sequence[Callable[[], Abstract]]) -> Abstract:
        def chosen() -> Abstract:
            outer = dict(self.sizes)
            value = readers[at]()
            self.sizes = outer
            return value

        if at == len(readers) - 1:
            return chosen()
        return self._cx.fork(
            self._cx.builder.apply("equal", tag, at), chosen, lambda: self._one_of(tag, at + 1, readers)
        )

    def _scalar(self, dtype: DType, python: bool) -> Scalar:
        if dtype.is_complex:
            return Scalar(
                self._cx.builder.apply("complex", self._words.read(dtype.part), self._words.read(dtype.part)),
                dtype,
                python,
            )
        return Scalar(self._words.read(dtype), dtype, python)

    def _array(self, type_: schema.ArrayType, slot: int) -> Array:
        dtype, builder = DType(type_.dtype), self._cx.builder
        ref = self._words.read(Ref(dtype), slot=slot)
        shape: list[Index] = []
        for dim in type_.dims:
            size = as_index(self._words.read(SIZE))
            if dim.name in self._unchecked:
                self._check_size(size, dim, len(shape))
            if dim.size is not None:
                size = Index.of(dim.size)
            elif dim.name is not None:
                size = self.sizes.setdefault(dim.name, size)
            if dim.bound is not None:
                # The runtime has checked this; saying it again lets the passes know.
                builder.check(builder.apply("less_equal", size, dim.bound), "ValueError", "a size is over its bound")
            shape.append(size)
        if self._are_arguments:
            self._cx.argument_refs[ref] = tuple(shape)
        return Array(
            ref, dtype, ZERO, tuple(shape), kinds.contiguous_strides(tuple(shape)), True, self._words.read(BOOL)
        )

    def _sparse(self, type_: schema.SparseType, *parts: Abstract) -> Abstract:
        cx, (data, first, second, shape) = self._cx, parts
        for axis, (dim, item) in enumerate(zip(type_.dims, tuple_items(shape) or ())):
            self._check_size(size := index_of(cx, item), dim, axis)
            if dim.name is not None:
                self._unchecked.add(dim.name)
                self.sizes.setdefault(dim.name, size)
        arrays = Tuple((data, Tuple((first, second))) if type_.format == "coo" else (data, first, second))
        return cx.call(Known(getattr(importlib.import_module("scipy.sparse"), type_.name)), [arrays], {"shape": shape})

    def _check_size(self, size: Index, dim: schema.Dim, axis: int) -> None:
        builder = self._cx.builder

        def require(comparison: str, limit: Index | int, rule: str) -> None:
            message = f"{self._label} has size {{}} on axis {axis}, {rule}"
            builder.check(builder.apply(comparison, size, limit), "ValueError", message, size, limit)

        require("greater_equal", 0, "which must be at least {}")
        require("less_equal", MAX_SIZE if dim.bound is None else dim.bound, "which must be at most {}")
        if dim.size is not None:
            require("equal", dim.size, "which must be {}")
        if dim.name in self.sizes:
            require("equal", self.sizes[dim.name], f"but {dim.name} is {{}}")

    def _new(self, cls: type, where: tuple[int, ...], on_heap: bool = False) -> Static | Heap:
        cx = self._cx
        if not self._are_arguments:
            return objects.create(cx, cls, where, on_heap)
        made = objects.allocate(cx, cls, (cx.name, where)) if on_heap else objects.create(cx, cls, where)
        if isinstance(made, Heap):
            cx.heap.layout(made.site).arguments.add((cx.name, self._position))
        else:
            cx.dissolved_arguments[made.key] = self._position
        return made

    def _record(self, cls: type, keys: Sequence[str], items: tuple[Abstract, ...], where: tuple[int, ...]) -> Abstract:
        if issubclass(cls, tuple):
            return Tuple(items, cls)
        if classes.is_frozen(cls):
            return Struct(cls, tuple(keys), items)
        made = self._new(cls, where)
        for key, item in zip(keys, items):
            objects.write(self._cx, made, key, item)
        return made
