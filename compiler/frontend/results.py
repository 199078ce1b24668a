"""Writes a value that leaves as words of the wire format: an export's result, or a callback's argument."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.frontend import attributes, classes, closures, iteration, kinds, objects, tables
from msc.compiler.frontend.arguments import PYTHON_DTYPES
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.context import Intrinsic
from msc.compiler.frontend.packing import opened, pack_filled
from msc.compiler.frontend.result_types import column_of, plain, type_of
from msc.compiler.frontend.unions import dispatch
from msc.compiler.frontend.values import NONE, Abstract, Array, Boxed, Heap, Known, Tuple, Union
from msc.compiler.frontend.words import Words
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType
from msc.compiler.library.bfloat16 import BFloat16Array
from msc.compiler.library.python import encoding, forwarding
from msc.runtime import schema

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def _open_sizes(type_: schema.Type) -> str:
    """The type without what it says of sizes, as text."""
    if isinstance(type_, schema.ArrayType):
        return f"{type_.dtype}[{len(type_.dims)}]"
    inner, details = schema.children(type_), [getattr(type_, name, "") for name in ("name", "keys", "frozen")]
    return f"{type(type_).__name__}{details}({list(map(_open_sizes, inner))})" if inner else str(type_)


def _position_in(options: Sequence[schema.Type], own: schema.Type) -> int | None:
    """An argument's options don't say which class of set or dict they hold."""
    spelled = [_open_sizes(option) for option in options]
    candidates = map(_open_sizes, (own, own.item) if isinstance(own, schema.ConvertedType) else (own,))
    return next((spelled.index(text) for text in candidates if text in spelled), None)


def _fits(cx: Interpreter, value: Abstract, type_: schema.Type) -> bool:
    """Whether the outermost level agrees. An inferred type always does, but not always a parameter's."""
    cls = classes.type_of(value)
    match type_:
        case schema.UnionType() | schema.RecordType() | schema.ConvertedType():
            return True
        case schema.RecursiveType() | schema.ReferenceType():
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


def _contents(cx: Interpreter, value: Abstract) -> Abstract:
    """What crosses for a value whose type is converted."""
    cls = classes.type_of(value)
    if cls is BFloat16Array:
        return attributes.get(cx, value, "bits")
    if issubclass(cls, collections.deque):
        return Tuple((cx.run(list, value), attributes.get(cx, value, "maxlen")))
    if issubclass(cls, range | slice):
        return Tuple(tuple(attributes.get(cx, value, name) for name in ("start", "stop", "step")))
    return cx.run(bytes, value) if issubclass(cls, bytearray) else value


@dataclass(frozen=True)
class ResultWriter:
    """`around` has what writes one level of each recursive type that the value is inside, by the type's name."""

    cx: Interpreter
    words: type[Words] = Words
    around: Mapping[str, partial[None]] = field(default_factory=dict)

    def write(self, value: Abstract, type_: schema.Type) -> None:
        cx = self.cx
        boxes: dict[Heap, Boxed] = {}

        def shut(option: Abstract) -> Abstract:
            """So that `dispatch` doesn't open a box, which is what tells its type."""
            if isinstance(option, Union):
                return Union(option.tag, tuple(map(shut, option.options)))
            if isinstance(option, Boxed):
                boxes[stand_in := Heap(option.record, Boxed, option.site)] = option
                return stand_in
            return option

        def write_option(option: Abstract) -> None:
            self._write_one(boxes[option] if isinstance(option, Heap) and option in boxes else plain(cx, option), type_)

        dispatch(cx, shut(value), write_option)

    def _output(self, *words: Operand) -> None:
        for word in words:
            self.words(self.cx.builder).write(word)

    def _write_recursive(self, value: Abstract, type_: schema.RecursiveType | schema.ReferenceType) -> None:
        """By a function that recurs, so a structure that is too deep, or has a cycle, raises RecursionError."""
        words, around, writers = self.words, self.around, self.cx.compilation.boundary.writers

        def write_level(cx: Interpreter, held: Heap) -> Abstract:
            assert isinstance(type_, schema.RecursiveType)
            contents = opened(cx, replace(value, record=held.record)) if isinstance(value, Boxed) else held
            ResultWriter(cx, words, {**around, type_.name: level})._write_one(contents, type_.item)
            return NONE

        if isinstance(type_, schema.ReferenceType):
            level = around[type_.name]
        else:
            # A partial stays one constant in a recursive call, where an intrinsic would be taken apart as a dataclass.
            level = writers.setdefault((type_, words is Words, tuple(around.values())), partial(Intrinsic(write_level)))
        held = Heap(value.record, Boxed, value.site) if isinstance(value, Boxed) else value
        self.cx.run(forwarding.call_apart, Known(level), held)

    def _write_one(self, value: Abstract, type_: schema.Type) -> None:
        cx, inner = self.cx, schema.children(type_)
        if not _fits(cx, value, type_):
            message = f"an argument was changed to hold `{type_of(cx, value)}` where its signature has `{type_}`"
            cx.reject(RuntimeError, message, "change a copy, and return that")
        match type_:
            case schema.UnionType(options):
                own = type_of(cx, value, around=frozenset(self.around))
                if (position := _position_in(options, own)) is None:
                    cx.error(f"this value, of type `{own}`, doesn't fit the type `{type_}`")
                self._output(Index.of(position))
                self._write_one(value, options[position])
            case schema.RecursiveType() | schema.ReferenceType():
                self._write_recursive(value, type_)
            case schema.ConvertedType(_, item):
                self._write_one(_contents(cx, value), item)
            case schema.PythonType("str" | "bytes" as name):
                self._output(cx.text(value if name == "bytes" else cx.run(encoding.to_utf8, value)).ref)
            case schema.PythonType(name) | schema.ScalarType(name):
                dtype = PYTHON_DTYPES[name] if isinstance(type_, schema.PythonType) else DType(name)
                words = pack_filled(cx, value, kinds.Number(dtype, python=False))
                self._output(
                    *([cx.builder.apply(p, *words) for p in ("real", "imag")] if dtype is DType.C64 else words)
                )
            case schema.ClosureType():
                self._output(closures.handle(cx, value, type_))
            case schema.ArrayType():
                assert isinstance(value, Array)
                self._output(value.ref, value.offset, *value.shape, *value.strides)
            case schema.RecordType(_, keys) if not issubclass(classes.type_of(value), tuple):
                for key, item in zip(keys, inner):
                    self.write(attributes.get(cx, value, key), item)
            case schema.TupleType() | schema.RecordType():
                for part, item in zip(cx.items(value) or (), inner):
                    self.write(part, item)
            case schema.FixedDictType(keys):
                same_size = cx.builder.apply("equal", index_of(cx, cx.run(len, value)), len(keys))
                cx.builder.check(
                    same_size, "RuntimeError", "msc can't add to or remove from the keys of a dict argument"
                )
                for key, item in zip(keys, inner):
                    self.write(cx.run(dict.__getitem__, value, Known(key)), item)
            case schema.ListType() | schema.SetType() | schema.DictType():
                self._output(index_of(cx, cx.run(len, value)))
                if isinstance(type_, schema.DictType):
                    iteration.iterate(
                        cx, cx.run(dict.items, value), lambda row: self.write(row, schema.TupleType(inner))
                    )
                elif not isinstance(value, Heap) and not tables.is_tabular(rows := column_of(cx, value, _first(value))):
                    for part in rows:
                        self.write(part, inner[0])
                else:
                    iteration.iterate(cx, value, lambda part: self.write(part, inner[0]))


def _first(container: Abstract) -> str:
    return objects.columns_of(classes.type_of(container))[0]
