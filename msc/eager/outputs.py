"""Emits the output of any value, and gives the form by which Python decodes it."""

from __future__ import annotations

import collections
import functools
import operator
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from msc.compiler.frontend import (
    attributes,
    classes,
    closures,
    functions,
    iteration,
    objects,
    result_types,
    results,
    storage,
)
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.interpreter import Interpreter
from msc.compiler.frontend.sources import codes_in, is_library
from msc.compiler.frontend.unions import dispatch
from msc.compiler.frontend.values import (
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
from msc.compiler.ir.nodes import Operand
from msc.compiler.library.python import jitting
from msc.compiler.library.python.iterators import Resumable
from msc.compiler.library.transforms import pullbacks
from msc.compiler.primitives import control
from msc.eager import forms
from msc.eager.forms import Choice, Compound, Constant, Form, Given, Leaf, Mutable, Native, Reference, Repeated
from msc.jitted import Jitted
from msc.runtime import schema

Write = Callable[[Callable[[], Form]], None]


class Writer:
    """`places` are those of the caller's objects by `id`, and `dissolved` by the keys of their stand-ins.

    No type contains itself on the wire. So the objects of a `recursive` class, which has been found to, are written
    as references, and their contents go in one list at the end.
    """

    def __init__(
        self,
        cx: Interpreter,
        places: Mapping[int, int],
        dissolved: Mapping[int, int],
        recursive: set[type],
        closures: Mapping[str, Form],
    ) -> None:
        self._cx, self._places, self._dissolved, self._recursive = cx, places, dissolved, recursive
        self._closures = closures
        self._open: list[object] = []
        self._is_silent = False
        self._postponed = [objects.allocate(cx, cls, (cx.name, Writer, cls)) for cls in (list, set) if recursive]

    def finish(self, forms_: list[Form]) -> Form:
        """Writes what was postponed. Decoding what this gives decodes all of `forms_`, and gives the first."""
        if self._postponed:
            # Going through the list makes it grow, and its length has to come first.
            self._is_silent = True
            self._each(self._postponed[0], self._contents)
            self._is_silent = False
            forms_ = [*forms_, self._each(self._postponed[0], self._contents)]
        return Compound(operator.itemgetter(0), forms_) if len(forms_) > 1 else forms_[0]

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
            case _ if isinstance(value, Scalar | Array | Text) or cx.type_of(value).__module__.startswith("scipy."):
                if self._is_silent:
                    return Constant(None)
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

    def _output(self, *words: Operand) -> None:
        for word in () if self._is_silent else words:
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
            return self._native(value) if closures.is_typed(value) and self._is_own(value) else self._closure(value)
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

    def _is_own(self, function: Struct) -> bool:
        return is_library(functions.definition_of(self._cx, function).scope.filename)

    def _native(self, function: Struct) -> Form:
        """A pullback holds what has no form in Python. It gets an entry, whose form is known later."""
        type_ = closures.type_of(self._cx, function)
        self._output(closures.handle(self._cx, function, type_))
        like = functions.definition_of(self._cx, function).parameters.defaults["like"]
        parts = [Native(type_, self._closures), self.write(self._cx.run(pullbacks.blank, like))]
        return Compound(pullbacks.pullback_of, parts)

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
        found = ((code, sources.scope_of(code)) for code in codes_in(scope.filename) if code.co_name == scope.name)
        return next(code for code, own in found if own is not None and own.node is scope.node)

    def _object(self, value: Static | Heap) -> Form:
        cx, cls = self._cx, value.cls
        if issubclass(cls, (Resumable, *objects.ITERATORS)):
            cx.error("an iterator can't be returned from compiled code", "return `list(...)` of it")
        if issubclass(cls, tuple | frozenset):
            return Compound(lambda parts: cls(*parts), [self._rows(value)])
        if isinstance(value, Heap) and cls in self._recursive:
            identity = storage.identity.run(cx, value)
            cx.run(jitting.postpone, *self._postponed, value, identity)
        elif _mark(cx, value) not in self._open:
            return self._contents(value)
        elif isinstance(value, Heap):
            self._recursive.add(cls)
            cx.heap.restart()
        return self._reference(value)

    def _contents(self, value: Abstract) -> Form:
        cx = self._cx
        if isinstance(value, Union):
            return self.choice(lambda write: dispatch(cx, value, lambda one: write(lambda: self._contents(one))))
        assert isinstance(value, Static | Heap)
        reference = self._reference(value)
        self._open.append(_mark(cx, value))
        try:
            rows = self._rows(value) if objects.columns_of(value.cls) else Constant(None)
            return Mutable(reference, {name: self.write(part) for name, part in self._fields(value).items()}, rows)
        finally:
            self._open.pop()

    def _reference(self, value: Static | Heap) -> Reference:
        if isinstance(value, Heap):
            self._output(index_of(self._cx, storage.identity.run(self._cx, value)))
            return Reference(value.cls, Leaf(schema.INT))
        place = self._dissolved.get(value.key)
        identity = ("dissolved", value.key) if place is None else forms.identity_of_place(place)
        return Reference(value.cls, Constant(identity))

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
        return self._each(value, self.write)

    def _each(self, container: Heap, write: Callable[[Abstract], Form]) -> Form:
        cx, found = self._cx, list[Form]([Constant(None)])
        self._output(index_of(cx, cx.run(len, container)))
        rows = cx.run(dict.items, container) if issubclass(container.cls, dict) else container
        iteration.iterate(cx, rows, lambda row: found.append(write(row)))
        return Repeated(found[-1])


def _mark(cx: Interpreter, value: Static | Heap) -> object:
    return value.key if isinstance(value, Static) else cx.heap.root(value.site)
