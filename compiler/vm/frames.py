"""Runs one function's operations in order. A frame is a generator, which hands each call to the machine."""

from __future__ import annotations

import itertools
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from msc.compiler.ir.nodes import Block, Op
from msc.compiler.ir.types import MAX_SIZE, DType
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import element_of
from msc.compiler.vm import reductions
from msc.compiler.vm.environment import Environment, allocate, empty_tensor, length_of, outside
from msc.compiler.vm.exceptions import Undefined, Unwinding, blame
from msc.compiler.vm.grids import run_on_grid
from msc.compiler.vm.plans import Plans


@dataclass(frozen=True, slots=True)
class Call:
    """After a tail call the frame has nothing left to do, and need not be resumed."""

    op: Op
    arguments: Sequence[Any]
    is_tail: bool


@dataclass(frozen=True)
class Boundary:
    """The words of one call of an entry."""

    inputs: Iterator[Any]
    outputs: list[Any] = field(default_factory=list)


Running = Generator[Call, Sequence[Any], Sequence[Any]]


class Frame:
    def __init__(self, values: Environment, plans: Plans, boundary: Boundary) -> None:
        self._values, self._plans, self._boundary = values, plans, boundary

    def block(self, block: Block, arguments: Sequence[Any] = (), is_tail: bool = False) -> Running:
        """Gives the block's yields. `is_tail` says that they are also the function's."""
        values = self._values
        self._bind(block.params, arguments)
        for step in self._plans[block]:
            op, primitive = step.op, step.op.primitive
            try:
                if step.on_grid:
                    self._bind(op.results, run_on_grid(op, values))
                elif primitive in _SIMPLE:
                    self._bind(op.results, _SIMPLE[primitive](self, op))
                elif primitive is control.IF:
                    arm = op.regions[0 if values.read(op.operands[0]) else 1]
                    self._bind(op.results, (yield from self.block(arm, (), is_tail and step.is_last)))
                elif primitive is control.CALL:
                    self._bind(op.results, (yield Call(op, values.read_all(op.operands), is_tail and step.is_last)))
                elif op.regions:
                    self._bind(op.results, (yield from _NESTED[primitive](self, op)))
                else:
                    values.evaluate(op)
            except Exception as error:
                raise blame(op, error)  # noqa: B904 (`blame` sets the cause)
            for value in step.dead:
                values.pop(value, None)
        return values.read_all(block.yields)

    def _bind(self, names: Sequence[Value], held: Sequence[Any]) -> None:
        for name, item in zip(names, held, strict=True):
            if name.is_size and not 0 <= item <= MAX_SIZE:
                raise Undefined(f"{item} is declared to be a size")
            self._values.bind(name, item)

    # Memory

    def _element(self, op: Op) -> tuple[Any, int]:
        array, index = self._values.read(op.operands[0]), self._values.read(op.operands[1])
        if not 0 <= index < length_of(array):
            raise outside(index, array)
        return array, index

    def load(self, op: Op) -> Sequence[Any]:
        array, index = self._element(op)
        return [array[index]]

    def store(self, op: Op) -> Sequence[Any]:
        array, index = self._element(op)
        array[index] = self._values.typed(op.operands[2])
        return ()

    def alloc(self, op: Op) -> Sequence[Any]:
        return [allocate(element_of(op.result), self._values.read_all(op.operands))]

    def release(self, op: Op) -> Sequence[Any]:
        (operand,) = op.operands
        self._values.read(operand)
        if isinstance(operand, Value):
            del self._values[operand]
        return ()

    # Exceptions and the boundary

    def check(self, op: Op) -> Sequence[Any]:
        if self._values.read(op.operands[0]):
            return ()
        message, *pieces = op.attributes["message"].split("{}")
        for number, piece in zip(op.operands[1:], pieces):
            message += f"{self._values.typed(number)}{piece}"
        raise Unwinding.of(op.attributes["kind"], message, op.location)

    def throw(self, op: Op) -> Sequence[Any]:
        if (record := self._values.read(op.operands[0])) is None:
            raise Undefined("null is raised")
        raise Unwinding(record)

    def attempt(self, op: Op) -> Running:
        body, handler = op.regions
        try:
            return (yield from self.block(body))
        except Unwinding as unwinding:
            record = unwinding.record
        return (yield from self.block(handler, [record]))

    def input(self, op: Op) -> Sequence[Any]:
        if (word := next(self._boundary.inputs, None)) is None:
            raise Undefined("the entry reads more words than it was given")
        dtype = op.result.type
        return [dtype.numpy.type(word) if isinstance(dtype, DType) else word]

    def output(self, op: Op) -> Sequence[Any]:
        word = self._values.typed(op.operands[0])
        array = op.operands[0].type
        if word is None and isinstance(element := getattr(array, "element", None), DType):
            word = np.empty(0, element.numpy)
        self._boundary.outputs.append(word)
        return ()

    # Loops

    def count(self, op: Op) -> Running:
        count, *carried = self._values.read_all(op.operands)
        for index in range(count):
            go_on, *carried = yield from self.block(op.body, [index, *carried])
            if not go_on:
                break
        return carried

    def repeat(self, op: Op) -> Running:
        go_on, carried = True, self._values.read_all(op.operands)
        while go_on:
            go_on, *carried = yield from self.block(op.body, carried)
        return carried

    # Domains that don't fit a grid, point by point

    def _each(self, block: Block, sizes: Sequence[int]) -> Running:
        """The yields of all points, one after another."""
        found: list[Any] = []
        for point in itertools.product(*map(range, sizes)):
            found += yield from self.block(block, point)
        return found

    def build(self, op: Op) -> Running:
        sizes, dtype = self._values.read_all(op.operands), element_of(op.result)
        assert isinstance(dtype, DType)
        tensor = empty_tensor(dtype, sizes).reshape(-1)
        tensor[:] = yield from self._each(op.body, sizes)
        return [tensor]

    def forall(self, op: Op) -> Running:
        return (yield from self._each(op.body, self._values.read_all(op.operands)))

    def reduce(self, op: Op) -> Running:
        terms = yield from self._each(op.body, self._values.read_all(op.operands))
        reducer, dtype = op.attributes["op"], op.results[0].type
        assert isinstance(dtype, DType)
        if not terms:
            return [arrays.identity(reducer, dtype)] * len(op.results)
        columns = np.array(terms, dtype.numpy).reshape(-1, len(op.results)).T
        return [reductions.fold(reducer, column, column.shape, rank=0) for column in columns]

    def contract(self, op: Op) -> Running:
        *sizes, depth = self._values.read_all(op.operands)
        left, right, finish = op.regions
        dtype = left.yields[0].type
        assert isinstance(dtype, DType)
        for b, i, j in itertools.product(*map(range, sizes)):
            factors = np.empty((2, max(depth, 0)), dtype.numpy)
            for k in range(depth):
                (factors[0, k],) = yield from self.block(left, (b, i, k))
                (factors[1, k],) = yield from self.block(right, (b, k, j))
            yield from self.block(finish, (b, i, j, np.sum(factors[0] * factors[1], dtype=dtype.numpy)))
        return ()


_SIMPLE = {
    memory.LOAD: Frame.load,
    memory.STORE: Frame.store,
    memory.ALLOC: Frame.alloc,
    memory.RELEASE: Frame.release,
    control.CHECK: Frame.check,
    control.RAISE: Frame.throw,
    control.INPUT: Frame.input,
    control.OUTPUT: Frame.output,
}
_NESTED = {
    control.FOR: Frame.count,
    control.WHILE: Frame.repeat,
    control.TRY: Frame.attempt,
    arrays.BUILD: Frame.build,
    arrays.FORALL: Frame.forall,
    arrays.REDUCE: Frame.reduce,
    arrays.CONTRACT: Frame.contract,
}
