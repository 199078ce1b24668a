"""Infers the boundary type of a value that leaves: an export's result, or a callback's argument."""

from __future__ import annotations

import collections
import enum
import types
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.frontend import classes, closures, kinds, objects, storage
from msc.compiler.frontend.packing import leaf_types, opened, unpack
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
from msc.compiler.library.bfloat16 import BFloat16Array
from msc.compiler.library.python.iterators import Resumable
from msc.compiler.library.python.namespaces import Attributes
from msc.runtime import schema
from msc.sparse.row_gradient import RowGradient

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_NESTING = 24
_CONVERTED = (frozenset, range, slice, bytearray, collections.deque, collections.Counter, collections.OrderedDict)
_FACTORIES = (None, bool, int, float, complex, str, bytes, tuple, list, set, dict, *_CONVERTED)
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
    if isinstance(value, Static | Heap) and value.cls is RowGradient:
        return cx.run(RowGradient.to_dense, value)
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


def type_of(cx: Interpreter, value: Abstract, names: Names = None, around: frozenset[str] = frozenset()) -> schema.Type:
    """`names` spells the sizes that the arguments have. `around` names the recursive types that the value is inside."""
    return _Inference(cx, names, around, 0).of(value)


@dataclass(frozen=True)
class _Inference:
    """One level of a value. Inside a union or a list, sizes are left open."""

    cx: Interpreter
    names: Names
    around: frozenset[str]
    depth: int

    def _common(self, items: Sequence[Abstract]) -> schema.Type:
        inner = replace(self, names=None, depth=self.depth + 1)
        return _either([inner.of(item) for item in items if item not in (NOTHING, UNBOUND)])

    def _each(self, items: Iterable[Abstract]) -> tuple[schema.Type, ...]:
        return tuple(map(replace(self, depth=self.depth + 1).of, items))

    def of(self, value: Abstract) -> schema.Type:
        cx = self.cx
        if self.depth > _MAX_NESTING:
            cx.error("an export can't return a structure that contains itself", "return its contents in lists")
        if isinstance(value, Union):
            return self._common(value.options)
        if not isinstance(value := plain(cx, value), Heap | Boxed):
            return self._by_class(value)
        known = cx.compilation.boundary.type_names
        name = known.setdefault(cx.heap.root(value.site), f"T{len(known)}")
        if name in self.around:
            return schema.ReferenceType(name)
        with cx.builder.inside(cx.builder.open()):
            contents = opened(cx, value) if isinstance(value, Boxed) else value
        item = replace(self, around=self.around | {name})._by_class(contents)
        is_recursive = isinstance(value, Boxed) or schema.ReferenceType(name) in schema.walk(item)
        return schema.RecursiveType(name, item) if is_recursive else item

    def _by_class(self, value: Abstract) -> schema.Type:
        cx, cls = self.cx, classes.type_of(value)
        if issubclass(cls, (Resumable, *objects.ITERATORS)):
            cx.error("an export can't return an iterator", "return `list(...)` of it")
        if closures.is_closure(value):
            return closures.type_of(cx, value)
        if cls.__module__.startswith("scipy.sparse.") and cls.__name__.removesuffix("_array") in schema.SPARSE_INDICES:
            return _sparse(cx, value, cls.__name__.removesuffix("_array"))
        if isinstance(value, Array):
            sizes, names = [cx.builder.facts.simplify(size) for size in value.shape], self.names
            dims = (schema.Dim() if names is None else schema.Dim(size.constant, names.get(size)) for size in sizes)
            return schema.ArrayType(str(value.dtype), tuple(dims))
        if cls is BFloat16Array:
            return schema.ConvertedType(schema.BFLOAT16, self.of(_fields(cx, value)["bits"]))
        if cls is types.NoneType:
            return schema.NONE
        if cls in (bool, int, float, complex, str, bytes):
            return schema.PythonType(cls.__name__)
        if issubclass(cls, np.number | np.bool_):
            return schema.ScalarType(str(DType.of(cls)))
        if (found := self._container(value, cls)) is not None:
            name = _conversion(cx, value, cls)
            return found if name is None else schema.ConvertedType(name, found)
        if (classes.is_model_class(cls) or cls is types.SimpleNamespace) and not issubclass(cls, type):
            fields = {name: item for name, item in _fields(cx, value).items() if name.isidentifier()}
            return _record(cx, cls, tuple(fields), self._each(fields.values()))
        cx.error(f"an export can't return a `{cls.__name__}`")

    def _container(self, value: Abstract, cls: type) -> schema.Type | None:
        cx = self.cx
        if issubclass(cls, tuple | range | slice) and (found := kinds.parts(value)) is not None:
            keys, items = getattr(cls, "_fields", None), self._each(found[2])
            return schema.TupleType(items) if keys is None else _record(cx, cls, keys, items)
        if issubclass(cls, list | tuple | collections.deque):
            listed = schema.ListType(self._common(column_of(cx, value, "#items")), frozen=issubclass(cls, tuple))
            limit = schema.UnionType((schema.INT, schema.NONE))
            return schema.TupleType((listed, limit)) if issubclass(cls, collections.deque) else listed
        if issubclass(cls, set | frozenset):
            return schema.SetType(self._common(column_of(cx, value, "#keys")))
        if issubclass(cls, dict):
            rows, values = column_of(cx, value, "#keys"), column_of(cx, value, "#values")
            fixed = tuple(key.value for key in rows if isinstance(key, Known) and type(key.value) is str)
            if not isinstance(value, Heap) and 0 < len(fixed) == len(rows) <= 256:
                return schema.FixedDictType(fixed, self._each(values))
            return schema.DictType(self._common(rows), self._common(values))
        return schema.BYTES if issubclass(cls, bytearray) else None


def _conversion(cx: Interpreter, value: Abstract, cls: type) -> str | None:
    """How the loader's `convert_result` knows the class, if the container's type doesn't say it."""
    if issubclass(cls, collections.defaultdict):
        factory = (
            Known(value.value.default_factory)
            if isinstance(value, Known)
            else _fields(cx, value).get("default_factory")
        )
        name = next((repr(f) if f is None else f.__name__ for f in _FACTORIES if _is(factory, f)), "?")
        return f"defaultdict {name}"
    return next((base.__name__ for base in _CONVERTED if issubclass(cls, base)), None)


def _is(value: Abstract | None, item: object) -> bool:
    return isinstance(value, Known) and value.value is item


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
    of_results = (schema.ClosureType, schema.ConvertedType, schema.RecursiveType)
    return None if any(isinstance(t, of_results) or getattr(t, "frozen", False) for t in schema.walk(*found)) else found
