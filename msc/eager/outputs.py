"""Emits the output of any value, and gives the form by which Python decodes it."""

from __future__ import annotations

import collections
import functools
import linecache
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from msc.compiler.frontend import attributes, classes, functions, iteration, objects, result_types, results, storage
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.interpreter import Interpreter
from msc.compiler.frontend.unions import dispatch
from msc.compiler.frontend.values import (
    NOTHING,
    Abstract,
    Array,
    Boxed,
    Heap,
    Known,
    Marker,
    Scalar,
    Slice,
    Static,
    Struct,
    Text,
    Tuple,
    Union,
)
from msc.compiler.ir.index import Index
from msc.compiler.library.python.iterators import Resumable
from msc.compiler.primitives import control
from msc.eager import forms
from msc.eager.forms import Choice, Compound, Constant, Form, Given, Leaf, Mutable, Reference, Repeated
from msc.jitted import Jitted
from msc.runtime import schema

Write = Callable[[Callable[[], Form]], None]


class Writer:
    """`places` are those of the caller's objects by `id`, and `dissolved` by the keys of their stand-ins."""

    def __init__(self, cx: Interpreter, places: Mapping[int, int], dissolved: Mapping[int, int]) -> None:
        self._cx, self._places, self._dissolved = cx, places, dissolved
        self._open: list[object] = []

    def write(self, value: Abstract) -> Form:
        cx = self._cx
        match value := cx.heap.resolve(cx, value):
            case Union(_, options) if any(isinstance(option, Boxed) for option in options):
                cx.error("a tuple that holds others of its own kind can't be passed back from compiled code")
            case Union():
                return self.choice(lambda write: dispatch(cx, value, lambda one: write(lambda: self.write(one))))
            case Marker():
                return Constant(classes.MISSING)
            case Known(item):
                return self._known(item)
            case Scalar() | Array() | Text():
                results.ResultWriter(cx).write(value, type_ := result_types.type_of(cx, value))
                return Leaf(type_)
            case Tuple(items, cls):
                return self._compound(functools.partial(tuple.__new__, cls), items)
            case Slice(start, stop, step):
                return self._compound(lambda parts: slice(*parts), (start, stop, step))
            case Struct():
                return self._struct(value)
        assert isinstance(value, Static | Heap)
        return self._object(value)

    def choice(self, explore: Callable[[Write], object]) -> Form:
        """`explore` opens branches, and in each calls its argument with the function that writes there."""
        options: list[Form] = []

        def write(emit: Callable[[], Form]) -> None:
            tag = len(options)
            options.append(Constant(None))
            self._output(Index.of(tag), Index.of(tag))
            options[tag] = emit()

        explore(write)
        return Choice(options)

    def _output(self, *words: Index) -> None:
        for word in words:
            self._cx.builder.emit(control.OUTPUT, [word])

    def _compound(self, make: Callable[[list[Any]], Any], items: Sequence[Abstract]) -> Form:
        return Compound(make, [self.write(item) for item in items])

    def _known(self, item: Any) -> Form:
        if id(item) in self._places:
            return Given(self._places[id(item)])
        if isinstance(item, np.ndarray):
            return self.write(self._cx.capture(item))
        if isinstance(item, tuple):
            return self.write(Tuple(tuple(map(Known, item)), type(item)))
        return Constant(item)

    def _struct(self, value: Struct) -> Form:
        cls, names = value.cls, value.names
        if cls is types.FunctionType:
            return self._closure(value)
        if cls in (range, types.MethodType):
            return self._compound(lambda parts: cls(*parts), value.items)
        if cls is functools.partial:
            return self._compound(lambda p: cls(p[0], *p[1], **dict(zip(names[2:], p[2:]))), value.items)
        if not classes.is_model_class(cls) or issubclass(cls, BaseException):
            self._cx.error(f"a `{cls.__name__}` can't be returned from compiled code")

        def make(parts: list[Any]) -> object:
            made: object = object.__new__(cls)
            for name, part in zip(names, parts):
                forms.set_field(made, name, part)
            return made

        return self._compound(make, value.items)

    def _closure(self, value: Struct) -> Form:
        """It becomes the function that CPython would have made, and is compiled in its turn when it is called."""
        definition = functions.definition_of(self._cx, value)
        code, namespace, parameters = self._code_of(definition), definition.globals, definition.parameters
        copied = [name in definition.copies for name in code.co_freevars]
        captured = [{**definition.cells, **definition.copies}[name] for name in code.co_freevars]
        names, positional = tuple(parameters.defaults), parameters.positional

        def make(parts: list[Any]) -> object:
            cells = tuple(types.CellType(part) if is_copy else part for is_copy, part in zip(copied, parts))
            defaults = dict(zip(names, parts[len(cells) :]))
            last = tuple(defaults.pop(name) for name in positional if name in defaults)
            function = types.FunctionType(code, namespace, None, last, cells)
            function.__kwdefaults__ = defaults
            return Jitted(function)

        return self._compound(make, [*captured, *parameters.defaults.values()])

    def _code_of(self, definition: functions.Definition) -> types.CodeType:
        scope, sources = definition.scope, self._cx.compilation.sources
        codes = [compile("".join(linecache.getlines(scope.filename)), scope.filename, "exec", dont_inherit=True)]
        for code in codes:
            codes += (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
        found = ((code, sources.scope_of(code)) for code in codes if code.co_name == scope.name)
        return next(code for code, own in found if own is not None and own.node is scope.node)

    def _object(self, value: Static | Heap) -> Form:
        cx, cls = self._cx, value.cls
        if issubclass(cls, (Resumable, *objects.ITERATORS)):
            cx.error("an iterator can't be returned from compiled code", "return `list(...)` of it")
        if issubclass(cls, tuple | frozenset):
            return Compound(lambda parts: cls(*parts), [self._rows(value)])
        mark = value.key if isinstance(value, Static) else cx.heap.root(value.site)
        if mark in self._open and isinstance(value, Heap):
            cx.error(
                f"a `{cls.__name__}` that holds others of its own kind can't be passed back from compiled code",
                "keep the objects in a list, and link them by their positions",
            )
        reference = Reference(cls, self._identity(value))
        if mark in self._open:
            return reference
        self._open.append(mark)
        try:
            rows = self._rows(value) if objects.columns_of(cls) else Constant(None)
            return Mutable(reference, {name: self.write(part) for name, part in self._fields(value).items()}, rows)
        finally:
            self._open.pop()

    def _identity(self, value: Static | Heap) -> Form:
        if isinstance(value, Heap):
            self._output(index_of(self._cx, storage.identity.run(self._cx, value)))
            return Leaf(schema.INT)
        place = self._dissolved.get(value.key)
        return Constant(("dissolved", value.key) if place is None else forms.identity_of_place(place))

    def _fields(self, value: Static | Heap) -> dict[str, Abstract]:
        cx = self._cx
        names = cx.store.entries[value.key] if isinstance(value, Static) else cx.heap.layout(value.site).kinds
        if issubclass(value.cls, collections.deque):
            return {"maxlen": attributes.get(cx, value, "maxlen")}
        # The library keeps its own records of a container in fields that start with an underscore.
        hidden = ("#", "<", "_") if objects.columns_of(value.cls) else ("<",)
        return {name: objects.read(cx, value, name) for name in list(names) if not name.startswith(hidden)}

    def _rows(self, value: Static | Heap) -> Form:
        cx, columns = self._cx, objects.columns_of(value.cls)
        if isinstance(value, Static):
            held = [storage.static_rows(cx, value, column) or () for column in columns]
            return self._compound(list, held[0] if len(held) == 1 else [Tuple(pair) for pair in zip(*held)])
        found: list[Form] = [Constant(NOTHING)]
        self._output(index_of(cx, cx.run(len, value)))
        rows = cx.run(dict.items, value) if len(columns) > 1 else value
        iteration.iterate(cx, rows, lambda row: found.append(self.write(row)))
        return Repeated(found[-1])
