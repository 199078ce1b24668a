"""Reshapes the model's own loop nests so that they fill a GPU.

A parallel loop over clusters or heads has few rounds, each with much array work. Each step of its body becomes a
kernel over all the rounds at once. A sequential loop down the rows of an array moves inside the threads of its columns.
"""

from collections.abc import Sequence
from dataclasses import replace

from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, product, row_major
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand, values_of
from msc.compiler.ir.types import DType, element_bytes
from msc.compiler.ir.values import TRUE, Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.cost import op_work
from msc.passes.analysis.dependence import is_independent
from msc.passes.analysis.survey import survey
from msc.passes.gpu.launchers import HostRewriter, rewrite_launchers
from msc.passes.rewriter import Operands, Rewriter
from msc.passes.schedule.axes import is_flat

_LIGHT = 4096  # work that one group of threads may as well do by itself
_SLAB_BYTES = 256 << 20  # of the temporaries of the rounds that run together


def reshape_nests(module: Module) -> Module:
    return rewrite_launchers(module, _Reshaper, arrays.FORALL)


def _is_deep(loop: Op, aliasing: Aliasing) -> bool:
    """Whether the threads of a group would each run long loops alone, and the body can be cut into steps."""

    def is_heavy(op: Op) -> bool:
        nests = op.primitive is arrays.FORALL and any(inner.primitive in arrays.PARALLEL for inner in op.body.walk())
        is_regular = loop.uses.issuperset(values_of(op.operands))
        return nests and is_regular and op_work(op, loop.uses).constant not in range(_LIGHT)

    def can_stand_alone(op: Op) -> bool:
        if op.primitive is memory.ALLOC:
            return aliasing.is_only_accessed(op.result, loop)
        return all(isinstance(result.type, DType) for result in op.results)

    return any(map(is_heavy, loop.body.ops)) and all(map(can_stand_alone, loop.body.ops))


class _Reshaper(HostRewriter):
    def __init__(self, function: Function, aliasing: Aliasing) -> None:
        super().__init__()
        self._facts, self._aliasing = survey(function.body), aliasing

    def visit(self, op: Op) -> Operands:
        if op.primitive is arrays.FORALL and _is_deep(op, self._aliasing):
            self._in_slabs(op)
            return []
        return self.copy(self._interchanged(op) or op)

    def _interchanged(self, loop: Op) -> Op | None:
        if loop.primitive is not control.FOR or loop.body.yields != (TRUE,) or not loop.body.ops:
            return None
        *before, inner = loop.body.ops
        if inner.primitive is not arrays.FORALL or not loop.uses.issuperset(values_of(inner.operands)):
            return None
        body = Block(loop.body.params, (*before, *inner.body.ops), (TRUE,))
        if any(op.regions or op.effects & ~Effect.READ for op in before) or not is_flat(body):
            return None
        if any(op.primitive is arrays.REDUCE for op in inner.walk()):
            return None
        nest = replace(inner, regions=(replace(inner.body, ops=(replace(loop, regions=(body,)),)),))
        facts = survey(Block((), (nest,), ()), self._facts[loop])
        return nest if is_independent(nest, facts, self._aliasing.may_overlap) else None

    def _in_slabs(self, loop: Op) -> None:
        builder, (first, *rest) = self.builder, map(self.index, loop.sizes)
        allocs = [op for op in loop.body.ops if op.primitive is memory.ALLOC]
        each = sum((self.index(product(op.sizes)) * element_bytes(element_of(op.result)) for op in allocs), ZERO)
        if builder.facts.at_most(first * product(rest) * each, _SLAB_BYTES):
            _Steps(self, loop, ZERO, [first, *rest]).emit(self._aliasing)
            return
        rounds = builder.named(forms.maximum(1, forms.floordiv(_SLAB_BYTES, forms.maximum(1, product(rest) * each))))

        def slab(number: Index) -> None:
            start = builder.named(number * rounds)
            size = builder.named(forms.maximum(0, forms.minimum(rounds, first - start)))
            _Steps(self, loop, start, [size, *rest]).emit(self._aliasing)

        builder.in_turn(forms.ceildiv(first, rounds), slab)


class _Steps(Rewriter):
    """Emits some rounds of a loop step by step. Temporaries, and numbers that steps hand on, get a part for each."""

    def __init__(self, outer: Rewriter, loop: Op, start: Index, sizes: Sequence[Index]) -> None:
        super().__init__(outer.builder)
        self.mapping, self._loop, self._start, self._sizes = outer.mapping, loop, start, sizes
        self._widened: dict[Operand, tuple[Operand, Index]] = {}  # the buffer, and the length of a round's part
        self._numbers: dict[Value, Operand] = {}
        self._repeated: list[Op] = []
        self._round = ZERO

    def emit(self, aliasing: Aliasing) -> None:
        builder = self.builder
        for op in self._loop.body.ops:
            builder.location = op.location
            if op.primitive is memory.ALLOC:
                own = list(map(self.index, op.sizes))
                buffer = builder.emit(memory.ALLOC, [*self._sizes, *own], [op.result.type])[0]
                self._widened[op.result] = buffer, product(own)
            elif not op.regions and not op.effects & Effect.WRITE and not aliasing.may_disturb(self._loop, op):
                self._repeated.append(op)
            else:
                self._step(op)

    def _step(self, op: Op) -> None:
        builder, rank = self.builder, len(self._sizes)
        merges = op.primitive is arrays.FORALL and self._loop.uses.issuperset(values_of(op.operands))
        results = {
            value: builder.alloc(value.type, self._sizes) for value in op.results if isinstance(value.type, DType)
        }

        def point(*at: Index) -> None:
            self._round = row_major(at[:rank], self._sizes)
            self.bind(self._loop.body.params, [self._start + at[0], *at[1:rank]])
            self.bind(self._numbers, [builder.load(each, self._round, v.declared) for v, each in self._numbers.items()])
            self.emit_all(self._repeated)
            if merges:
                self.inline(op.body, at[rank:])
                return
            self.emit_all([op])
            for value, buffer in results.items():
                builder.store(buffer, self._round, self.mapping[value])

        builder.forall([*self._sizes, *(map(self.index, op.sizes) if merges else ())], point)
        self._numbers |= results

    def visit(self, op: Op) -> Operands:
        if op.primitive not in (memory.LOAD, memory.STORE) or op.operands[0] not in self._widened:
            return self.copy(op)
        buffer, length = self._widened[op.operands[0]]
        operands = [buffer, self._round * length + self.index(op.index(1)), *self.operands(op.operands[2:])]
        return self.builder.emit(op.primitive, operands, [each.declared for each in op.results], [], op.attributes)
