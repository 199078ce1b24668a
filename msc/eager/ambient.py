"""Arrays and numbers that any function may use as if they were globals, though the caller passes them.

During analysis they are SSA values that nothing defines. `bind` then reads them in the entry, and passes each function
those that it needs, so that the passes see ordinary arguments.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from msc.compiler.builder import as_index
from msc.compiler.diagnostics import Diagnostic, ModelError
from msc.compiler.frontend import kinds
from msc.compiler.frontend.arguments import PYTHON_DTYPES
from msc.compiler.frontend.constants import AnyArray, Constants
from msc.compiler.frontend.interpreter import Interpreter
from msc.compiler.frontend.values import Array, Scalar
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Block, Function, Module, Op, in_order
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import BOOL, SIZE, DType, Ref
from msc.compiler.ir.values import Value
from msc.compiler.primitives import control
from msc.parameters import Parameter
from msc.passes.analysis.call_graph import call_graph, reachable
from msc.passes.rewriter import Operands, Rewriter
from msc.runtime import schema
from msc.snapshots.snapshot import Snapshot
from msc.snapshots.terms import ArrayInput


class Ambient(Constants):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self._snapshot = snapshot
        self._words: dict[int, list[Value]] = {}
        """By place, in the order of the wire format."""
        self._sizes: dict[str, Value] = {}

    def companion(self, owner: object, make: Callable[[], AnyArray]) -> AnyArray:
        place = self._snapshot.places.get(id(owner))
        held = (item for item, holder, _, _ in self._snapshot.nodes if holder == place)
        return super().companion(owner, lambda: next(held)) if place is not None else super().companion(owner, make)

    def array(self, cx: Interpreter, array: AnyArray) -> Array:
        place = self._snapshot.places.get(id(array), -1)
        token = self._snapshot.tokens[place] if place >= 0 else None
        if not isinstance(token, ArrayInput) or type(array) not in (np.ndarray, np.memmap, Parameter):
            return super().array(cx, array)
        dtype = DType(token.dtype)
        if place not in self._words:
            self._words[place] = [Value(Ref(dtype)), *map(self._size, token.sizes), Value(BOOL)]
        ref, *words, is_contiguous = self._words[place]
        sizes = zip(token.sizes, words)
        shape = tuple(Index.of(size) if isinstance(size, int) else as_index(as_operand(word)) for size, word in sizes)
        strides = kinds.contiguous_strides(shape)
        return cx.arrays.lose(Array(ref, dtype, ZERO, shape, strides, token.writeable, is_contiguous))

    def _size(self, size: int | str) -> Value:
        return Value(SIZE) if isinstance(size, int) else self._sizes.setdefault(size, Value(SIZE))

    def number(self, place: int) -> Scalar | None:
        """None unless the input there is a number of one word."""
        match self._snapshot.tokens[place]:
            case schema.PythonType("int" | "float" as name):
                dtype, python = PYTHON_DTYPES[name], True
            case schema.ScalarType(name) if not DType(name).is_complex:
                dtype, python = DType(name), False
            case _:
                return None
        (word,) = self._words.setdefault(place, [Value(dtype)])
        return Scalar(as_operand(word), dtype, python)

    def bind(self, module: Module) -> tuple[Module, list[int]]:
        """Gives also the places of the inputs that are used, which the entry now reads before any other."""
        graph, (entry, *closures) = call_graph(module), module.entries
        needs = {
            name: in_order(frozenset().union(*(module.functions[own].body.uses for own in reachable(graph, [name]))))
            for name in module.functions
        }
        if any(needs[name] for name in closures):
            raise ModelError(
                Diagnostic("a pullback that outlives its call can't use the arrays that were passed to it")
            )
        used = set(needs[entry])
        places = [place for place, words in sorted(self._words.items()) if not used.isdisjoint(words)]
        slots, reads = itertools.count(), list[Op]()
        for word in (word for place in places for word in self._words[place]):
            is_first = all(read.result is not word for read in reads) if word.is_size else True
            attributes = {"slot": 0} if isinstance(word.type, Ref) else {}
            reads.append(Op(control.INPUT, (), (word if is_first else Value(SIZE),), attributes=attributes))

        def bound(function: Function) -> Function:
            body = function.body
            if function.name == entry:
                body = Block((), (*reads, *body.ops), body.yields)
            else:
                body = Block((*body.params, *needs[function.name]), body.ops, body.yields)
            return _Passing(needs, slots if function.name == entry else None).function(
                dataclasses.replace(function, body=body)
            )

        return dataclasses.replace(module, functions={n: bound(f) for n, f in module.functions.items()}), places


class _Passing(Rewriter):
    """Adds to each call what its callee needs, and numbers the arrays in the order in which they are read."""

    def __init__(self, needs: Mapping[str, Sequence[Value]], slots: Iterator[int] | None) -> None:
        super().__init__()
        self._needs, self._slots = needs, slots

    def visit(self, op: Op) -> Operands:
        if op.primitive is control.CALL:
            extra = map(as_operand, self._needs[op.attributes["function"]])
            op = dataclasses.replace(op, operands=(*op.operands, *extra))
        elif op.primitive is control.INPUT and "slot" in op.attributes and self._slots:
            op = dataclasses.replace(op, attributes={"slot": next(self._slots)})
        return self.copy(op)
