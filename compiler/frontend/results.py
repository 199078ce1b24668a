"""Infers the type of an export's result, and writes the result as words of the wire format."""

from __future__ import annotations

import collections
import enum
import types
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.frontend import attributes, classes, iteration, kinds, objects, storage, tables
from msc.compiler.frontend.arguments import PYTHON_DTYPES
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.packing import leaf_types, pack_filled, unpack
from msc.compiler.frontend.unions import dispatch
from msc.compiler.frontend.values import NOTHING, UNBOUND, Abstract, Array, Boxed, Heap, Known, Static, Struct, Union
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import Value
from msc.compiler.library.python.iterators import Resumable
from msc.compiler.library.python.namespaces import Attributes
from msc.compiler.primitives import control
from msc.runtime import schema

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_NESTING = 16
Names = Mapping[Index, str] | None


def _plain(cx: Interpreter, value: Abstract) -> Abstract:
    if isinstance(value, Known) and isinstance(value.value, enum.Enum):
        return _plain(cx, Known(value.value.value))
    if isinstance(value, Known) and isinstance(value.value, np.ndarray):
        return cx.capture(value.value)
    if isinstance(value, Static | Heap) and value.cls is Attributes:
        if isinstance(value, Heap):
            cx.error("an export can't return `vars(...)` from inside a list or dict", "use `dict(vars(...))`")
        return cx.run(Attributes.copy, value)
    return cx.heap.resolve(cx, value)


def _sample(cx: Interpreter, kind: kinds.Kind | None) -> list[Abstract]:
    """A value of the kind, whose operands are never used."""
    return [] if kind is None else [unpack(cx, kind, (as_operand(Value(leaf)) for leaf in leaf_types(kind)))]


def _has_promoted_int(kind: kinds.Kind) -> bool:
    if isinstance(kind, kinds.Composite | kinds.Choice):
        return any(map(_has_promoted_int, kind.options if isinstance(kind, kinds.Choice) else kind.items))
    return isinstance(kind, kinds.Number) and int in kind.promoted and not kind.dtype.is_integer


def _column(cx: Interpreter, value: Abstract, name: str) -> Sequence[Abstract]:
    if isinstance(value, Heap):
        kind = cx.heap.layout(value.site).kinds.get(name)
        if kind is not None and _has_promoted_int(kind):
            cx.need_exact_types()
        return _sample(cx, kind)
    return storage.static_rows(cx, value, name) or ()


def _either(options: Sequence[schema.Type]) -> schema.Type:
    flat = [part for one in options for part in (one.options if isinstance(one, schema.UnionType) else [one])]
    distinct = sorted(dict.fromkeys(flat), key=lambda one: one == schema.NONE)
    return schema.UnionType(tuple(distinct)) if len(distinct) > 1 else distinct[0] if distinct else schema.NONE


def type_of(cx: Interpreter, value: Abstract, names: Names = None, depth: int = 0) -> schema.Type:
    """`names` spells the sizes that the arguments have. Inside a union or a list, sizes are left open."""
    if depth > _MAX_NESTING or isinstance(value, Boxed):
        cx.error("an export can't return a structure that contains its own type", "return its contents in lists")

    def common(items: Sequence[Abstract]) -> schema.Type:
        return _either([type_of(cx, item, None, depth + 1) for item in items if item not in (NOTHING, UNBOUND)])

    def each(items: Sequence[Abstract]) -> tuple[schema.Type, ...]:
        return tuple(type_of(cx, item, names, depth + 1) for item in items)

    if isinstance(value, Union):
        return common(value.options)
    if issubclass(classes.type_of(value), Resumable):
        cx.error("an export can't return an iterator", "return `list(...)` of it")
    value = _plain(cx, value)
    cls = classes.type_of(value)
    if isinstance(value, Array):
        sizes = [cx.builder.facts.simplify(size) for size in value.shape]
        dims = (schema.Dim() if names is None else schema.Dim(size.constant, names.get(size)) for size in sizes)
        return schema.ArrayType(str(value.dtype), tuple(dims))
    if cls is types.NoneType:
        return schema.NONE
    if cls in (bool, int, float, complex, str, bytes):
        return schema.PythonType(cls.__name__)
    if issubclass(cls, np.number | np.bool_):
        return schema.ScalarType(str(DType.of(cls)))
    if issubclass(cls, tuple) and (found := kinds.parts(value)) is not None:
        keys = getattr(cls, "_fields", None)
        return (
            schema.TupleType(each(found[2])) if keys is None else schema.RecordType(cls.__name__, keys, each(found[2]))
        )
    if issubclass(cls, list | tuple):
        return schema.ListType(common(_column(cx, value, "#items")), frozen=issubclass(cls, tuple))
    if issubclass(cls, set | frozenset):
        return schema.SetType(common(_column(cx, value, "#keys")))
    if issubclass(cls, dict):
        rows, values = _column(cx, value, "#keys"), _column(cx, value, "#values")
        fixed = tuple(key.value for key in rows if isinstance(key, Known) and type(key.value) is str)
        if not isinstance(value, Heap) and 0 < len(fixed) == len(rows) <= 256:
            return schema.FixedDictType(fixed, each(values))
        return schema.DictType(common(rows), common(values))
    if (classes.is_model_class(cls) or cls is types.SimpleNamespace) and not issubclass(cls, type):
        fields = {name: item for name, item in _fields(cx, value).items() if name.isidentifier()}
        return schema.RecordType(cls.__name__, tuple(fields), each(list(fields.values())))
    listable = issubclass(cls, (range, collections.deque, *objects.ITERATORS))
    cx.error(f"an export can't return a `{cls.__name__}`", "return `list(...)` of it" if listable else None)


def _fields(cx: Interpreter, value: Abstract) -> Mapping[str, Abstract]:
    match value:
        case Struct(_, names, items):
            return dict(zip(names, items))
        case Static(key):
            return cx.store.entries[key]
        case Heap(_, _, site):
            layout = cx.heap.layout(site).kinds
            return {name: _sample(cx, kind)[0] for name, kind in layout.items() if name.isidentifier()}
    assert isinstance(value, Known)
    return {name: Known(item) for name, item in classes.instance_fields(value.value).items()}


def _output(cx: Interpreter, *words: Operand) -> None:
    for word in words:
        cx.builder.emit(control.OUTPUT, [word])


def _open_sizes(type_: schema.Type) -> str:
    """The type without what it says of sizes, as text."""
    if isinstance(type_, schema.ArrayType):
        return f"{type_.dtype}[{len(type_.dims)}]"
    inner, details = schema.children(type_), (getattr(type_, "keys", ""), getattr(type_, "frozen", ""))
    return f"{type(type_).__name__}{details}({list(map(_open_sizes, inner))})" if inner else str(type_)


def write(cx: Interpreter, value: Abstract, type_: schema.Type) -> None:
    dispatch(cx, value, lambda option: _write_one(cx, _plain(cx, option), type_))


def _fits(cx: Interpreter, value: Abstract, type_: schema.Type) -> bool:
    """Whether the outermost level agrees. An inferred type always does, but not always a parameter's."""
    cls = classes.type_of(value)
    match type_:
        case schema.UnionType() | schema.RecordType():
            return True
        case schema.TupleType(items):
            return issubclass(cls, tuple) and len(cx.items(value) or ()) == len(items)
        case schema.ListType(_, frozen):
            return issubclass(cls, tuple if frozen else list)
        case schema.SetType():
            return issubclass(cls, set | frozenset)
        case schema.DictType() | schema.FixedDictType():
            return issubclass(cls, dict)
    own = type_of(cx, value)
    return _open_sizes(own) == _open_sizes(type_) or (cls, type_) == (np.float64, schema.FLOAT)


def _write_one(cx: Interpreter, value: Abstract, type_: schema.Type) -> None:
    inner = schema.children(type_)
    if not _fits(cx, value, type_):
        message = f"an argument was changed to hold `{type_of(cx, value)}` where its signature has `{type_}`"
        cx.reject(RuntimeError, message, "change a copy, and return that")
    match type_:
        case schema.UnionType(options):
            own = _open_sizes(type_of(cx, value))
            position = next((at for at, option in enumerate(options) if _open_sizes(option) == own), None)
            if position is None:
                cx.error(f"this value, of type `{type_of(cx, value)}`, doesn't fit the type `{type_}`")
            _output(cx, Index.of(position))
            _write_one(cx, value, options[position])
        case schema.PythonType("str" | "bytes" as name):
            _output(cx, cx.text(value if name == "bytes" else cx.run(str.encode, value)).ref)
        case schema.PythonType(name) | schema.ScalarType(name):
            dtype = PYTHON_DTYPES[name] if isinstance(type_, schema.PythonType) else DType(name)
            words = pack_filled(cx, value, kinds.Number(dtype, python=False))
            _output(cx, *([cx.builder.apply(p, *words) for p in ("real", "imag")] if dtype is DType.C64 else words))
        case schema.ArrayType():
            assert isinstance(value, Array)
            _output(cx, value.ref, value.offset, *value.shape, *value.strides)
        case schema.RecordType(_, keys) if not issubclass(classes.type_of(value), tuple):
            for key, item in zip(keys, inner):
                write(cx, attributes.get(cx, value, key), item)
        case schema.TupleType() | schema.RecordType():
            for part, item in zip(cx.items(value) or (), inner):
                write(cx, part, item)
        case schema.FixedDictType(keys):
            same_size = cx.builder.apply("equal", index_of(cx, cx.run(len, value)), len(keys))
            cx.builder.check(same_size, "RuntimeError", "msc can't add to or remove from the keys of a dict argument")
            for key, item in zip(keys, inner):
                write(cx, cx.run(dict.__getitem__, value, Known(key)), item)
        case schema.ListType() | schema.SetType() | schema.DictType():
            _output(cx, index_of(cx, cx.run(len, value)))
            if isinstance(type_, schema.DictType):
                iteration.iterate(cx, cx.run(dict.items, value), lambda row: write(cx, row, schema.TupleType(inner)))
            elif not isinstance(value, Heap) and not tables.is_tabular(rows := _column(cx, value, _first(value))):
                for part in rows:
                    write(cx, part, inner[0])
            else:
                iteration.iterate(cx, value, lambda part: write(cx, part, inner[0]))


def _first(container: Abstract) -> str:
    return objects.columns_of(classes.type_of(container))[0]
