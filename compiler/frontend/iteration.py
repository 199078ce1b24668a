"""Iteration is internal: the iterable drives, and the loop's body is interpreted where it produces each item."""

from __future__ import annotations

import builtins
import enum
import operator
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.builder import as_index
from msc.compiler.frontend import attributes, branches, buffers, classes, generators, kinds, loops, operators, storage
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.objects import ITERATORS
from msc.compiler.frontend.sources import is_numpy_library
from msc.compiler.frontend.unions import dispatch
from msc.compiler.frontend.values import (
    TRUE,
    UNBOUND,
    Abstract,
    Heap,
    Known,
    Static,
    Tuple,
    Union,
    is_none,
    make_tuple,
    python_int,
    tuple_items,
)
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.values import FALSE
from msc.compiler.library.python import dicts, iterators, text
from msc.compiler.library.python.generators import check_size

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Body = Callable[[Abstract], None]
SHORT = 8
_FEW_AXES = 4
_UNROLLED_OPS = 512
MAX_UNROLLED = 256


@dataclass(frozen=True)
class Indexed:
    """An iterable whose length is fixed when the loop starts."""

    count: Index
    item: Callable[[Index], Abstract]
    listed: bool = False
    """Whether it has items of its own, of any types, which are better met one by one."""
    watched: tuple[Static, ...] = ()
    """The dissolved lists that it reads. If the loop resizes one, the count was wrong."""
    spends: tuple[Static, ...] = ()


def known_items(cx: Interpreter, value: Abstract) -> tuple[Abstract, ...] | None:
    if isinstance(value, Union) or not issubclass(classes.type_of(value), tuple | list | range):
        return None
    sequence = indexed(cx, value)
    if sequence is None or (count := sequence.count.constant) is None or (count > 4096 and not sequence.listed):
        return None
    if sequence.listed:
        return storage.static_rows(cx, value, "#items")
    return tuple(sequence.item(Index.of(at)) for at in range(count))


def range_length(cx: Interpreter, start: Index, stop: Index, step: Index) -> Index:
    builder = cx.builder
    sign = 1 if builder.facts.less(0, step) else -1 if builder.facts.less(step, 0) else None
    if not builder.facts.fits(stop - start):
        fits = builder.apply("invert", builder.apply("subtract_overflows", stop, start))
        builder.check(fits, "OverflowError", "the length of this range does not fit in 64 bits")
    if sign is not None:
        return builder.facts.simplify(forms.maximum(forms.floordiv(sign * (stop - start) - 1, sign * step) + 1, 0))
    towards = as_index(builder.apply("select", builder.apply("less", 0, step), 1, -1))
    return forms.maximum(as_index(builder.apply("floor_divide", stop - start - towards, step)) + 1, 0)


def _uses_own_iterator(cls: type) -> bool:
    return isinstance(classes.class_attribute(cls, "__iter__"), types.FunctionType)


def indexed(cx: Interpreter, value: Abstract) -> Indexed | None:
    if isinstance(value, Union):
        return None
    value, cls = cx.heap.resolve(cx, value), classes.type_of(value)
    if isinstance(value, Known) and isinstance(value.value, enum.EnumMeta):
        return indexed(cx, Known(tuple(value.value)))
    if cls is range and (found := kinds.parts(value)) is not None:
        start, stop, step = (index_of(cx, part) for part in found[2])
        return Indexed(range_length(cx, start, stop, step), lambda i: python_int(start + i * step))
    if issubclass(cls, np.ndarray):
        return Indexed(index_of(cx, cx.run(len, value)), lambda i: operators.getitem(cx, value, python_int(i)))
    if issubclass(cls, str | bytes):
        length = buffers.length_of(cx, value)
        return Indexed(length, lambda i: cx.run(text.item_at, value, python_int(i)), listed=isinstance(value, Known))
    if issubclass(cls, tuple | list) and not _uses_own_iterator(cls):
        if isinstance(value, Heap) and cls is not tuple:
            return None
        watched = (value,) if isinstance(value, Static) else ()
        count = storage.count_of(cx, value)
        return Indexed(count, lambda i: storage.row_of(cx, value, "#items", i), count.constant is not None, watched)
    return _indexed_iterator(cx, value) if isinstance(value, Static) and cls in (enumerate, zip, reversed) else None


def _indexed_iterator(cx: Interpreter, iterator: Static) -> Indexed | None:
    option, *sources = generators.call_of(cx, iterator)
    parts = [part for source in sources if (part := indexed(cx, source)) is not None]
    if len(parts) < len(sources) or (iterator.cls is zip and operators.truth(cx, option) != FALSE):
        return None
    count = cx.builder.facts.simplify(forms.minimum(*(part.count for part in parts))) if parts else ZERO
    if iterator.cls is reversed and not is_none(option) and not cx.builder.facts.equal(index_of(cx, option), count):
        return None

    def item(i: Index) -> Abstract:
        match iterator.cls:
            case builtins.enumerate:
                return make_tuple([operators.binary(cx, operator.add, option, python_int(i)), parts[0].item(i)])
            case builtins.reversed:
                return parts[0].item(count - 1 - i)
        return make_tuple([part.item(i) for part in parts])

    watched = tuple(static for part in parts for static in part.watched)
    spends = (iterator, *(static for part in parts for static in part.spends))
    return Indexed(count, item, any(part.listed for part in parts), watched, spends)


def _spend(cx: Interpreter, iterator: Static) -> None:
    if cx.store.get(iterator.key, "spent") is not UNBOUND:
        cx.move_to_heap(iterator)
    cx.store.set(iterator.key, "spent", TRUE)
    for noted in tuple_items(cx.store.get(iterator.key, "sizes")) or ():
        cx.run(check_size, *(tuple_items(noted) or ()))


def iterate(cx: Interpreter, iterable: Abstract, body: Body) -> None:
    """Interprets `body` for each item, until it leaves for a label."""
    if isinstance(iterable, Union):
        dispatch(cx, iterable, lambda option: iterate(cx, option, body))
    elif (sequence := indexed(cx, iterable)) is not None:
        for iterator in sequence.spends:
            _spend(cx, iterator)
        counted(cx, sequence, body)
    elif isinstance(iterable, Static) and iterable.cls in ITERATORS:
        _spend(cx, iterable)
        if iterable.cls is types.GeneratorType:
            generators.consume(cx, iterable, _in_this_frame(cx, body))
        else:
            iterate(cx, generators.general_form(cx, iterable.cls, *generators.call_of(cx, iterable)), body)
    else:
        iterate(cx, iterator_for(cx, iterable), body)


def iterator_for(cx: Interpreter, iterable: Abstract) -> Abstract:
    cls = classes.type_of(iterable)
    if isinstance(iterable, Known) and hasattr(cls, "__next__") and not classes.is_model_class(cls):
        cx.error("an iterator made at the top level can't be used in compiled code", "make a list of it there")

    def drained(iterator: Abstract) -> Abstract:
        own = classes.type_of(iterator)
        if not hasattr(own, "__next__"):
            cx.reject(TypeError, f"iter() returned non-iterator of type '{own.__name__}'")
        return (
            iterator if own in ITERATORS or issubclass(own, iterators.Resumable) else cx.run(iterators.drain, iterator)
        )

    if issubclass(cls, iterators.Resumable):
        return cx.run(iterators.drain, iterable)
    if (method := attributes.special_method(cx, iterable, "__iter__")) is not None:
        return dispatch(cx, cx.call(method), drained) if classes.is_model_class(cls) else cx.call(method)
    if classes.is_model_class(cls) and hasattr(cls, "__getitem__"):
        return cx.run(iterators.by_subscript, iterable)
    cx.reject(TypeError, f"'{cls.__name__}' object is not iterable")


def started(cx: Interpreter, iterable: Abstract) -> Abstract:
    """What stands for `iter(iterable)` in an iterator that may be consumed later."""
    cls = classes.type_of(iterable)
    if cx.frame.in_library or issubclass(cls, type) or (hasattr(cls, "__iter__") and not _uses_own_iterator(cls)):
        return iterable
    return iterable if issubclass(cls, iterators.Resumable) or cls is dicts.View else iterator_for(cx, iterable)


def note_sizes(cx: Interpreter, iterator: Static) -> None:
    """An iterator that is kept for later remembers how large its dicts and sets are, as CPython's does."""
    if cx.store.get(iterator.key, "sizes") is UNBOUND and cx.store.get(iterator.key, "spent") is UNBOUND:
        sources = (source for source in generators.call_of(cx, iterator)[1:] if not isinstance(source, Union))
        tables = [source for source in sources if classes.type_of(source) in (dict, set, dicts.View)]
        cx.store.set(iterator.key, "sizes", Tuple(tuple(Tuple((table, cx.run(len, table))) for table in tables)))


def _in_this_frame(cx: Interpreter, body: Body) -> Body:
    frame = cx.frame

    def resumed(item: Abstract) -> None:
        generator, cx.frame = cx.frame, frame
        node, location = frame.node, frame.location
        cx.builder.location = location
        try:
            body(item)
        finally:
            frame.node, frame.location = node, location
            cx.frame, cx.builder.location = generator, generator.location

    return resumed


def counted(cx: Interpreter, sequence: Indexed, body: Body) -> None:
    count, node = sequence.count.constant, cx.frame.node
    sizes = [storage.count_of(cx, static) for static in sequence.watched]

    def step(index: Index) -> None:
        cx.frame.node = node
        body(sequence.item(index))
        for static, size in zip(sequence.watched, sizes):
            if cx.flow.running != FALSE and storage.count_of(cx, static) != size:
                cx.move_to_heap(static)

    def unrolled(places: range) -> None:
        for at in (places[k] for k in cx.copies.unrolling(node, len(places))):
            if cx.flow.running != FALSE:
                branches.unless_leaving(cx, lambda: step(Index.of(at)))  # noqa: B023

    def rolled(places: range) -> None:
        def loop() -> None:
            loops.repeat(cx, Index.of(len(places)), lambda index: step(index + places.start))

        loops.or_unrolled(cx, len(places), loop, lambda: unrolled(places))

    def unrolled_while_small(places: range) -> None:
        """In the library, a loop over a constant size may hold much code, and others of its kind."""
        scope, start = cx.builder.scope, len(cx.builder.scope.ops)
        for at in places[:-2]:
            unrolled(places[at : at + 1])
            emitted = sum(1 for op in scope.ops[start:] for _ in op.walk())
            if cx.flow.running != FALSE and emitted * len(places) > _UNROLLED_OPS * (at + 1):
                return branches.unless_leaving(cx, lambda: rolled(places[at + 1 :]))  # noqa: B023
        return unrolled(places[-2:])

    if count is None or count > MAX_UNROLLED:
        loops.repeat(cx, sequence.count, step)
    elif count > _always_unrolled(cx, sequence):
        rolled(range(count))
    elif not sequence.listed and is_numpy_library(cx.filename) and not _may_be_over_axes(cx, count):
        unrolled_while_small(range(count))
    else:
        unrolled(range(count))


def _may_be_over_axes(cx: Interpreter, count: int) -> bool:
    """A generator function, such as `ndindex`, runs over elements."""
    scope = cx.frame.scope
    return count <= _FEW_AXES and not (scope and scope.is_generator and not scope.is_comprehension)


def _always_unrolled(cx: Interpreter, sequence: Indexed) -> int:
    if is_numpy_library(cx.filename):
        return 32
    return SHORT if sequence.listed or cx.frame.in_library else 1


def unpacked(cx: Interpreter, value: Abstract) -> Sequence[Abstract] | None:
    """The items of any iterable, if their number is known now."""
    if (items := known_items(cx, value)) is not None or isinstance(value, Union | Heap):
        return items
    sequence = indexed(cx, value)
    if sequence is not None and not sequence.spends:
        count = sequence.count.constant
        return None if count is None or count > MAX_UNROLLED else [sequence.item(Index.of(at)) for at in range(count)]
    return None
