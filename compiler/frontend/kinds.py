"""Kinds: abstract values without their operands. Joining two finds one representation for both.

A value is a kind plus a flat list of operands (see `packing`). That one split serves branches, loops, function
boundaries and heap slots.
"""

from __future__ import annotations

import enum
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.frontend import boxes, classes, promotion
from msc.compiler.frontend.values import (
    NOTHING,
    UNBOUND,
    Abstract,
    Array,
    Boxed,
    Heap,
    Known,
    Scalar,
    Site,
    Slice,
    Static,
    Struct,
    Text,
    Tuple,
    Union,
    is_none,
)
from msc.compiler.ir.index import ONE, Index
from msc.compiler.ir.types import BOOL, F64, I64, DType
from msc.parameters import Parameter

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

PYTHON_DTYPES: dict[type, DType] = {bool: BOOL, int: I64, float: F64, complex: DType.C128}
_MAX_ALIKE = 8
_MAX_LENGTHS = 3
"""Tuples of more lengths than this join as one whose length is known only at run time."""
Shape = tuple[type, tuple[str, ...] | None, int]


class Kind:
    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Fixed(Kind):
    """One value that needs no operands: a build-time object, a dissolved object's handle, or a marker."""

    value: Abstract = field(compare=False)
    identity: Hashable


@dataclass(frozen=True, slots=True)
class Number(Kind):
    dtype: DType
    python: bool
    promoted: frozenset[type] = frozenset()
    """The Python types that the value has on other paths."""


@dataclass(frozen=True, slots=True)
class ArrayKind(Kind):
    dtype: DType
    ndim: int
    contiguous: bool
    writeable: bool
    from_caller: bool


@dataclass(frozen=True, slots=True)
class TextKind(Kind):
    cls: type


@dataclass(frozen=True, slots=True)
class Composite(Kind):
    """A tuple (which has no `names`), a slice or a `Struct`."""

    cls: type
    names: tuple[str, ...] | None
    items: tuple[Kind, ...]

    @property
    def shape(self) -> Shape:
        return self.cls, self.names, len(self.items)


@dataclass(frozen=True, slots=True)
class BoxKind(Kind):
    """Composites of one shape. The layout at `site` has the kinds of their items, which may include this one."""

    shape: Shape
    site: Site


@dataclass(frozen=True, slots=True)
class HeapKind(Kind):
    cls: type
    site: Site


@dataclass(frozen=True, slots=True)
class Choice(Kind):
    """Kinds that stay apart. Unbound comes first, so that zeroed memory reads as unbound."""

    options: tuple[Kind, ...]


BOTTOM: Kind = Fixed(NOTHING, NOTHING)
INT = Number(I64, python=True)


def _identity(item: object) -> Hashable:
    if type(item) in (int, bool, str, bytes):
        return type(item), item
    if type(item) in (float, complex, range) or isinstance(item, np.generic | np.dtype):
        return repr(type(item)), repr(item)
    return (type(item), *map(_identity, item)) if isinstance(item, tuple) else id(item)


def contiguous_strides(shape: tuple[Index, ...]) -> tuple[Index, ...]:
    strides = [ONE]
    for size in reversed(shape[1:]):
        strides.append(strides[-1] * size)
    return tuple(reversed(strides))[: len(shape)]


def parts(value: Abstract) -> tuple[type, tuple[str, ...] | None, tuple[Abstract, ...]] | None:
    """The class, field names and items of an immutable composite, whether it is `Known` or not."""
    match value:
        case Tuple(items, cls):
            return cls, None, items
        case Struct(cls, names, items):
            return cls, names, items
        case Slice(start, stop, step):
            return slice, ("start", "stop", "step"), (start, stop, step)
        case Known(tuple() as whole):
            return type(whole), None, tuple(map(Known, whole))
        case Known(range() | slice() as span):
            return type(span), ("start", "stop", "step"), (Known(span.start), Known(span.stop), Known(span.step))
        case Known(record) if classes.is_frozen(type(record)):
            fields = classes.instance_fields(record)
            return type(record), tuple(fields), tuple(map(Known, fields.values()))
    return None


def leaves_in(value: Abstract) -> Iterator[Abstract]:
    """What a value holds outside the heap: through tuples, structs and each option of a union."""
    if isinstance(value, Tuple | Struct | Union):
        for item in value.options if isinstance(value, Union) else value.items:
            yield from leaves_in(item)
    else:
        yield value


def statics_in(value: Abstract) -> Iterator[Static]:
    return (leaf for leaf in leaves_in(value) if isinstance(leaf, Static))


def within(kind: Kind) -> Iterator[Kind]:
    """The kind and all its parts and options."""
    yield kind
    if isinstance(kind, Composite | Choice):
        for item in kind.options if isinstance(kind, Choice) else kind.items:
            yield from within(item)


def has_promoted(kind: Kind) -> bool:
    return any(isinstance(part, Number) and part.promoted for part in within(kind))


def has_arrays(kind: Kind) -> bool:
    return any(isinstance(part, ArrayKind) for part in within(kind))


def has_boxes(kind: Kind) -> bool:
    return any(isinstance(part, BoxKind) for part in within(kind))


def sites_in(kind: Kind) -> Iterator[Site]:
    return (part.site for part in within(kind) if isinstance(part, HeapKind | BoxKind))


def kind_of(cx: Interpreter, value: Abstract) -> Kind:
    match value:
        case Known(item):
            home = cx.heap.persistent.get(id(item))
            return Fixed(value, _identity(item)) if home is None else HeapKind(type(item), cx.heap.root(home.site))
        case Scalar(operand, dtype, python):
            return Number(dtype, python, cx.promoted.get(operand, frozenset()))
        case Array(_, dtype, _, shape, strides, writeable, c_known):
            axes = zip(shape, strides, contiguous_strides(shape))
            contiguous = all(
                size == 1 or has == wants or cx.builder.facts.equal(has, wants) for size, has, wants in axes
            )
            return ArrayKind(dtype, len(shape), contiguous, writeable, c_known is not None)
        case Text(_, cls):
            return TextKind(cls)
        case Heap(_, cls, site):
            return HeapKind(cls, cx.heap.root(site))
        case Boxed(_, cls, names, size, site):
            return Choice((BoxKind((cls, names, size), cx.heap.root(site)),))
        case Union(_, options):
            return reduce(lambda kind, option: join(cx, kind, kind_of(cx, option)), options, BOTTOM)
    return _composite(cx, value) or Fixed(value, value)


def _composite(cx: Interpreter, value: Abstract) -> Composite | None:
    found = parts(value)
    return found and Composite(found[0], found[1], tuple(kind_of(cx, item) for item in found[2]))


def loosened(cx: Interpreter, kind: Kind) -> Kind:
    """The kind of run-time values like this constant; any other kind as it is."""
    if not (isinstance(kind, Fixed) and isinstance(kind.value, Known)):
        return kind
    item = kind.value.value
    if type(item) in PYTHON_DTYPES:
        return Number(PYTHON_DTYPES[type(item)], python=True)
    if type(item) in (str, bytes):
        return TextKind(type(item))
    if isinstance(item, np.generic) and item.dtype.kind in "biufc":
        return Number(DType.of(item.dtype), python=False)
    if isinstance(item, np.ndarray) and item.dtype.kind in "biufc":
        return kind_of(cx, cx.capture(item))
    return _composite(cx, kind.value) or kind


def join(cx: Interpreter, a: Kind, b: Kind) -> Kind:
    """A kind that holds the values of both; `a` itself if it does."""
    if a == b or b == BOTTOM:
        return a
    if a == BOTTOM:
        return b
    options: list[Kind] = []
    # A heap object goes first, as it may take in several of the others.
    for new in sorted((*options_of(a), *options_of(b)), key=lambda option: not isinstance(option, HeapKind)):
        for position, old in enumerate(options):
            if (both := merge(cx, old, new)) is not None:
                options[position] = both
                break
        else:
            options.append(new)
    if len(options) == 1 and not isinstance(options[0], BoxKind):
        return options[0]
    options = [boxes.if_endless(cx, option) for option in options]
    _limit_objects(cx, options)
    if sum(_is_plain_tuple(cx, option) for option in options) > _MAX_LENGTHS:
        any_length: Kind = HeapKind(tuple, cx.site_of_tuples())
        return reduce(lambda kind, option: join(cx, kind, option), options, any_length)
    return Choice(tuple(sorted(options, key=_rank)))


def options_of(kind: Kind) -> tuple[Kind, ...]:
    return kind.options if isinstance(kind, Choice) else (kind,)


def _rank(kind: Kind) -> int:
    return 2 if not isinstance(kind, Fixed) else 0 if kind.value is UNBOUND else 1 if is_none(kind.value) else 2


def _is_plain_tuple(cx: Interpreter, kind: Kind) -> bool:
    return isinstance(shape := loosened(cx, kind), Composite) and shape.cls is tuple


def _limit_objects(cx: Interpreter, options: list[Kind]) -> None:
    """A few instances are told apart by a tag, which keeps their fields constant. Many go to the heap."""
    objects = [kind.value for kind in options if isinstance(kind, Fixed) and _object_class(kind) is not None]
    if len(objects) > _MAX_ALIKE:
        cx.move_to_heap(*objects)


def _object_class(kind: Kind) -> type | None:
    match kind:
        case HeapKind(cls) | Fixed(Static(_, cls)):
            return cls
        case Fixed(Known(item)) if classes.is_mutable(item) or isinstance(item, frozenset):
            return type(item)
    return None


def _is_parameter(kind: Kind) -> bool:
    return isinstance(kind, Fixed) and isinstance(kind.value, Known) and isinstance(kind.value.value, Parameter)


def merge(cx: Interpreter, a: Kind, b: Kind) -> Kind | None:
    """One kind without a tag that holds both, or None if they stay apart."""
    if a == b:
        return a
    if (cls := _object_class(a)) is not None and cls is _object_class(b):
        # A kind in a layout may date from before its object became persistent.
        a, b = (kind_of(cx, kind.value) if isinstance(kind, Fixed) else kind for kind in (a, b))
        if isinstance(a, HeapKind) and isinstance(b, HeapKind):
            cx.heap.unite(cx, a.site, b.site)
            return a
        if isinstance(a, HeapKind) or isinstance(b, HeapKind) or issubclass(cls, classes.CONTAINERS):
            cx.move_to_heap(*(kind.value for kind in (a, b) if isinstance(kind, Fixed)))
        return None
    for heap, other in ((a, b), (b, a)):
        if isinstance(heap, HeapKind) and heap.cls is tuple and _is_plain_tuple(cx, other):
            return heap
    if _is_parameter(a) and _is_parameter(b):
        if cx.name in cx.compilation.parameters_apart:
            return None
        cx.compilation.parameters_joined.add(cx.name)
    x, y = loosened(cx, a), loosened(cx, b)
    for box, other in ((x, y), (y, x)):
        if isinstance(box, BoxKind) and isinstance(other, BoxKind | Composite) and box.shape == other.shape:
            if isinstance(other, Composite):
                return boxes.holding(cx, box, other)
            cx.heap.unite(cx, box.site, other.site)
            return box
    if isinstance(x, Number) and isinstance(y, Number):
        return promotion.promoted(cx, x, y, b) or promotion.promoted(cx, y, x, a)
    if isinstance(x, ArrayKind) and isinstance(y, ArrayKind):
        both = replace(x, contiguous=x.contiguous and y.contiguous, from_caller=x.from_caller or y.from_caller)
        return both if (x.dtype, x.ndim, x.writeable) == (y.dtype, y.ndim, y.writeable) else None
    if isinstance(x, Composite) and isinstance(y, Composite):
        if x.shape != y.shape:
            return None
        merged = replace(x, items=tuple(join(cx, *pair) for pair in zip(x.items, y.items)))
        if classes.is_frozen(x.cls) and boxes.nesting(merged, x.shape, counts=True) > 3:
            cx.heap.box(x.cls)
        return merged
    return x if x == y and isinstance(x, TextKind) else None


def describe(kind: Kind) -> str:
    """The kind as an error message names it."""
    match kind:
        case Number(dtype, python):
            return next(cls.__name__ for cls, own in PYTHON_DTYPES.items() if own is dtype) if python else str(dtype)
        case ArrayKind(dtype, ndim):
            return f"{dtype}[{', '.join('?' * ndim)}]"
        case Composite(_, None, items):
            return f"({', '.join(map(describe, items))}{',' * (len(items) == 1)})"
        case Choice(options):
            return " | ".join(map(describe, options))
        case TextKind(cls) | Composite(cls) | BoxKind((cls, _, _)) | HeapKind(cls) | Fixed(Static(_, cls)):
            return cls.__name__
        case Fixed(Known(item)):
            return str(item) if item is None or isinstance(item, enum.Enum) else type(item).__name__
    return "unbound"
