"""Writes a value that leaves as words of the wire format: an export's result, or a callback's argument."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.frontend import attributes, classes, closures, iteration, kinds, objects, tables
from msc.compiler.frontend.arguments import PYTHON_DTYPES
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.packing import pack_filled
from msc.compiler.frontend.result_types import column_of, plain, type_of
from msc.compiler.frontend.unions import dispatch
from msc.compiler.frontend.values import Abstract, Array, Heap, Known
from msc.compiler.frontend.words import Words
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType
from msc.compiler.library.python import encoding
from msc.runtime import schema

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def _open_sizes(type_: schema.Type) -> str:
    """The type without what it says of sizes, as text."""
    if isinstance(type_, schema.ArrayType):
        return f"{type_.dtype}[{len(type_.dims)}]"
    inner, details = schema.children(type_), (getattr(type_, "keys", ""), getattr(type_, "frozen", ""))
    return f"{type(type_).__name__}{details}({list(map(_open_sizes, inner))})" if inner else str(type_)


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


class ResultWriter:
    def __init__(self, cx: Interpreter, words: Words | None = None) -> None:
        self._cx, self._words = cx, words or Words(cx.builder)

    def write(self, value: Abstract, type_: schema.Type) -> None:
        dispatch(self._cx, value, lambda option: self._write_one(plain(self._cx, option), type_))

    def _output(self, *words: Operand) -> None:
        for word in words:
            self._words.write(word)

    def _write_one(self, value: Abstract, type_: schema.Type) -> None:
        cx, inner = self._cx, schema.children(type_)
        if not _fits(cx, value, type_):
            message = f"an argument was changed to hold `{type_of(cx, value)}` where its signature has `{type_}`"
            cx.reject(RuntimeError, message, "change a copy, and return that")
        match type_:
            case schema.UnionType(options):
                own = _open_sizes(type_of(cx, value))
                position = next((at for at, option in enumerate(options) if _open_sizes(option) == own), None)
                if position is None:
                    cx.error(f"this value, of type `{type_of(cx, value)}`, doesn't fit the type `{type_}`")
                self._output(Index.of(position))
                self._write_one(value, options[position])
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
