"""Reads an export's arguments from the words of the wire format."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msc.compiler.builder import as_index
from msc.compiler.frontend import classes, kinds, loops, objects
from msc.compiler.frontend.values import NONE, Abstract, Array, Heap, Known, Scalar, Static, Struct, Text, Tuple
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, F64, I64, SIZE, TEXT, Declared, DType, Ref
from msc.compiler.library.python import encoding
from msc.compiler.primitives import control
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
    def __init__(self, cx: Interpreter, records: Mapping[str, type]) -> None:
        self._cx, self._records = cx, records
        self._position = 0
        self.sizes: dict[str, Index] = {}
        """The named sizes that have been read."""

    def read_all(self, types: Sequence[schema.Type]) -> list[Abstract]:
        values = []
        for self._position, type_ in enumerate(types):
            values.append(self._read(type_, len(schema.array_types(*types[: self._position])), (self._position,)))
        return values

    def _word(self, declared: Declared, **attributes: int) -> Operand:
        return self._cx.builder.emit(control.INPUT, [], [declared], attributes=attributes)[0]

    def _read(self, type_: schema.Type, slot: int, where: tuple[int, ...]) -> Abstract:
        """`slot` is that of the first array in the type, and `where` its path in the signature."""
        cx, inner = self._cx, schema.children(type_)

        def child(at: int) -> Abstract:
            return self._read(inner[at], slot + len(schema.array_types(*inner[:at])), (*where, at))

        match type_:
            case schema.NoneType():
                return NONE
            case schema.PythonType("str" | "bytes" as name):
                raw = Text(self._word(TEXT), bytes)
                return raw if name == "bytes" else cx.run(encoding.decode, raw)
            case schema.PythonType(name):
                return self._scalar(PYTHON_DTYPES[name], python=True)
            case schema.ScalarType(name):
                return self._scalar(DType(name), python=False)
            case schema.ArrayType():
                return self._array(type_, slot)
            case schema.UnionType():
                return self._one_of(self._word(I64), 0, [partial(child, at) for at in range(len(inner))])
            case schema.TupleType():
                return Tuple(tuple(map(child, range(len(inner)))))
            case schema.FixedDictType(keys):
                items = list(map(child, range(len(inner))))
                made = self._new(dict, where)
                for key, item in zip(keys, items):
                    cx.run(dict.__setitem__, made, Known(key), item)
                return made
            case schema.RecordType(name, keys):
                return self._record(self._records[name], keys, tuple(map(child, range(len(inner)))), where)
        cls, add = _CONTAINERS[type(type_)]
        count, container = as_index(self._word(SIZE)), self._new(cls, where, on_heap=True)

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
                self._cx.builder.apply("complex", self._word(dtype.part), self._word(dtype.part)), dtype, python
            )
        return Scalar(self._word(dtype), dtype, python)

    def _array(self, type_: schema.ArrayType, slot: int) -> Array:
        dtype, builder = DType(type_.dtype), self._cx.builder
        ref, shape = self._word(Ref(dtype), slot=slot), []
        for dim in type_.dims:
            size = as_index(self._word(SIZE))
            if dim.size is not None:
                size = Index.of(dim.size)
            elif dim.name is not None:
                size = self.sizes.setdefault(dim.name, size)
            if dim.bound is not None:
                # The runtime has checked this; saying it again lets the passes know.
                builder.check(builder.apply("less_equal", size, dim.bound), "ValueError", "a size is over its bound")
            shape.append(size)
        return Array(ref, dtype, ZERO, tuple(shape), kinds.contiguous_strides(tuple(shape)), True, self._word(BOOL))

    def _new(self, cls: type, where: tuple[int, ...], on_heap: bool = False) -> Static | Heap:
        cx = self._cx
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
