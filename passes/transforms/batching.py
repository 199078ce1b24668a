"""Carries out `lanes`: as operations on whole batches where the lanes keep in step, and else as one loop."""

from collections.abc import Sequence

from msc.compiler.builder import Builder, as_index, zero
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Module, Op, Operand
from msc.compiler.ir.types import SIZE, Declared, DType, Ref
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import control
from msc.compiler.primitives.rules import numbers_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.rewriter import Operands, Rewriter
from msc.passes.transforms import buffers
from msc.passes.transforms.distribution import Distributor, Divergent
from msc.passes.transforms.segments import Segment, with_functions

_DIFFERENT_SHAPES = "vmap needs results of one shape, but a size is {} for the first item and {} for item {}"


def batch(module: Module, segment: Segment, aliasing: Aliasing) -> Module:
    return with_functions(module, [_Batcher(segment, aliasing).function(segment.function)])


class _Batcher(Rewriter):
    def __init__(self, segment: Segment, aliasing: Aliasing) -> None:
        super().__init__()
        self._segment, self._aliasing = segment, aliasing

    def visit(self, op: Op) -> Operands:
        if op is not self._segment.closing:
            return self.copy(op)
        trial = Builder()
        try:
            distributed = trial.close(trial.scope, Distributor(trial, self._segment, self._aliasing).results())
        except Divergent:
            return self._loop(op)
        return self.inline(distributed, [])

    def _loop(self, op: Op) -> Operands:
        """The first lane settles the sizes, and so makes the buffers."""
        builder, count, shared = self.builder, self.index(op.index(0)), op.attributes["shared"]
        types = [Ref(numbers_of(result)) for result in op.results[shared:]]

        def step(lane: Index, state: Operands) -> Operands:
            yields = self.inline(op.body, [lane])
            sizes, values = yields[:shared], yields[shared:]
            widths = [Index.of(1) if isinstance(x.type, DType) else builder.length(x) for x in values]

            def first() -> Operands:
                return [*sizes, *(builder.alloc(type_.element, [count, width]) for type_, width in zip(types, widths))]

            state = builder.branch(builder.apply("equal", lane, 0), first, lambda: state)
            for settled, size in zip(state, sizes):
                numbers = as_index(settled), as_index(size), lane
                builder.check(builder.apply("equal", settled, size), "ValueError", _DIFFERENT_SHAPES, *numbers)
            self._store(lane, values, widths, state[shared:])
            return state

        declared: list[Declared] = [*[SIZE] * shared, *types]
        with builder.inside(scope := builder.open_for(count, declared)) as (lane, *state):
            body = builder.close(scope, [TRUE, *step(as_index(lane), state)])
        final = builder.emit(control.FOR, [count, *map(zero, declared)], declared, [body])
        return [*final[:shared], *(buffers.copy_of(builder, ref, [builder.length(ref)]) for ref in final[shared:])]

    def _store(self, lane: Index, values: Operands, widths: Sequence[Index], stacks: Sequence[Operand]) -> None:
        for value, width, stack in zip(values, widths, stacks):
            if isinstance(value.type, DType):
                self.builder.store(stack, lane, value)
            else:
                buffers.copy_into(self.builder, stack, value, [width], lane * width)
