"""Infers the boundary type of a value that leaves: an export's result, or a callback's argument."""

from __future__ import annotations

import collections
import enum
import types
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.frontend import classes, closures, kinds, objects, storage
from msc.compiler.frontend.packing import leaf_types, unpack
from msc.compiler.frontend.signals import Unreachable
from msc.compiler.frontend.values import (
    NOTHING,
    UNBOUND,
    Abstract,
    Array,
    Boxed,
    Heap,
    Known,
    Static,
    Struct,
    Union,
    tuple_items,
)
from msc.compiler.ir.index import Index
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import Value
from msc.compiler.library.python.iterators import Resumable
from msc.compiler.library.python.namespaces import Attributes
from msc.runtime import schema

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_NESTING = 16
Names = Mapping[Index, str] | None


def plain(cx: Interpreter, value: Abstract) -> Abstract:
    if isinstance(value, Known) and isinstance(value.value, enum.Enum):
        return plain(cx, Known(value.value.value))
    if isinstance(value, Known) and isinstance(value.value, np.ndarray):
        return cx.capture(value.value)
    if isinstance(value, Static | Heap) and value.cls is Attributes:
        if isinstance(value, Heap):
            cx.error("an export can't return `vars(...)` from inside a list or dict", "use `dict(vars(...))`")
        return cx.run(Attributes.copy, value)
    return cx.heap.resolve(cx, value)


def _sample(cx: Interpreter, kind: kinds.Kind | None) -> list[Abstract]:
    """A value of the kind, whose operands are never used."""
    with cx.builder.inside(cx.builder.open()):
        return [] if kind is None else [unpack(cx, kind, (as_operand(Value(leaf)) for leaf in leaf_types(kind)))]


def _has_promoted_int(kind: kinds.Kind) -> bool:
    if isinstance(kind, kinds.Composite | kinds.Choice):
        return any(map(_has_promoted_int, kind.options if isinstance(kind, kinds.Choice) else kind.items))
    return isinstance(kind, kinds.Number) and int in kind.promoted and not kind.dtype.is_integer


def column_of(cx: Interpreter, value: Abstract, name: str) -> Sequence[Abstract]:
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
    value = plain(cx, value)
    cls = classes.type_of(value)
    if closures.is_closure(value):
        return closures.type_of(cx, value)
    if cls.__module__.startswith("scipy.sparse.") and cls.__name__.removesuffix("_array") in schema.SPARSE_INDICES:
        return _sparse(cx, value, cls.__name__.removesuffix("_array"))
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
        return schema.TupleType(each(found[2])) if keys is None else _record(cx, cls, keys, each(found[2]))
    if issubclass(cls, list | tuple):
        return schema.ListType(common(column_of(cx, value, "#items")), frozen=issubclass(cls, tuple))
    if issubclass(cls, set | frozenset):
        return schema.SetType(common(column_of(cx, value, "#keys")))
    if issubclass(cls, dict):
        rows, values = column_of(cx, value, "#keys"), column_of(cx, value, "#values")
        fixed = tuple(key.value for key in rows if isinstance(key, Known) and type(key.value) is str)
        if not isinstance(value, Heap) and 0 < len(fixed) == len(rows) <= 256:
            return schema.FixedDictType(fixed, each(values))
        return schema.DictType(common(rows), common(values))
    if (classes.is_model_class(cls) or cls is types.SimpleNamespace) and not issubclass(cls, type):
        fields = {name: item for name, item in _fields(cx, value).items() if name.isidentifier()}
        return _record(cx, cls, tuple(fields), each(list(fields.values())))
    listable = issubclass(cls, (range, collections.deque, *objects.ITERATORS))
    cx.error(f"an export can't return a `{cls.__name__}`", "return `list(...)` of it" if listable else None)


def _record(cx: Interpreter, cls: type, keys: tuple[str, ...], items: tuple[schema.Type, ...]) -> schema.Type:
    cx.compilation.boundary.records[cls.__name__] = cls
    return schema.RecordType(cls.__name__, keys, items)


def _sparse(cx: Interpreter, value: Abstract, format_: str) -> schema.Type:
    fields = _fields(cx, value)
    indices = tuple_items(fields["coords"]) if format_ == "coo" else (fields["indices"], fields["indptr"])
    arrays = [type_of(cx, part) for part in (fields["data"], *(indices or ()))]
    dtypes = [array.dtype for array in arrays if isinstance(array, schema.ArrayType)]
    if len(dtypes) != 3:
        cx.error("the dtypes of this sparse array differ between paths", "convert it with `astype`")
    return schema.sparse_type(format_, dtypes[0], (schema.Dim(), schema.Dim()), dtypes[1:])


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


def argument_types(cx: Interpreter, examples: Sequence[Abstract]) -> list[schema.Type] | None:
    """The types of arguments that are like `examples`, or None if there can be no such arguments."""
    earlier = len(cx.problems)
    try:
        found = [type_of(cx, example) for example in examples]
    except Unreachable:
        del cx.problems[earlier:]
        return None
    only_leaves = (isinstance(t, schema.ClosureType) or getattr(t, "frozen", False) for t in schema.walk(*found))
    return None if any(only_leaves) else found
