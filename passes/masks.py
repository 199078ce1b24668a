"""Work on the elements that a mask selects.

`z[m] = z[m] * c[m]` and `x[m].sum()` reach their elements through `positions(m)`. A loop that only ever does that
becomes a loop over all elements under a condition, and needs no list of positions. The lists that remain are
computed in parallel.
"""

from collections.abc import Callable

from msc.compiler.builder import as_index
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Function, Module, Op, Operand, values_of
from msc.compiler.ir.types import I64, SIZE, DType, Tensor
from msc.compiler.ir.values import TRUE, Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.identities import constant
from msc.passes.analysis.positions import part_of
from msc.passes.analysis.survey import ranges
from msc.passes.dead_code import remove_dead_code
from msc.passes.fusion import fuse_producers
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_CPU_PARTS = 32
_GPU_PART_LENGTH = 32


def scatter_in_parallel(module: Module) -> Module:
    """Positions differ from each other, so a loop that only stores to them needs no order."""
    changed = map_functions(module, lambda function: _Scatterer(function).function(function), [arrays.POSITIONS])
    return module if changed is module else fuse_producers(changed)


def remove_positions(module: Module, options: Options) -> Module:
    unmasked = map_functions(module, lambda function: _Unmasker(function).function(function), [arrays.POSITIONS])
    if unmasked is module:
        return module
    on_gpu, swept = options.machine.gpu is not None, remove_dead_code(unmasked)
    expanded = map_functions(swept, lambda each: _Expander(each, on_gpu).function(each), [arrays.POSITIONS])
    return fuse_producers(remove_dead_code(expanded))


class _Selections(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__()
        ops = list(function.body.walk())
        self.masks: dict[Operand, Operand] = {
            op.result: op.operands[0] for op in ops if op.primitive is arrays.POSITIONS
        }
        lengths = (op for op in ops if op.primitive is memory.LENGTH and op.operands[0] in self.masks)
        self.counted: dict[Operand, Operand] = {Index.of(op.result): op.operands[0] for op in lengths}

    def lookups(self, loop: Op, index: Value, size: Index) -> list[Op]:
        """The loads of the index-th position, in a loop over all the positions of a mask."""
        wanted = (self.counted.get(size), Index.of(index))
        return [op for op in loop.body.walk() if op.primitive is memory.LOAD and op.operands == wanted]

    @staticmethod
    def users(loop: Op, index: Value) -> list[Op]:
        yielding = (op for op in loop.walk() for region in op.regions if index in values_of(region.yields))
        return [*(op for op in loop.body.walk() if index in values_of(op.operands)), *yielding]


class _Scatterer(_Selections):
    def visit(self, op: Op) -> Operands:
        if op.primitive is control.FOR and not op.results and op.body.yields == (TRUE,) and self._is_scatter(op):
            self.builder.forall([self.index(op.index(0))], lambda index: self.inline(op.body, [index]))
            return []
        return self.copy(op)

    def _is_scatter(self, loop: Op) -> bool:
        found = self.lookups(loop, *ranges(loop)[0])
        effectful = [op for op in loop.body.ops if op.effects]
        if len(found) != 1 or [op.primitive for op in effectful] != [memory.STORE]:
            return False
        at, position = effectful[0].index(1), found[0].result
        stride = at.stride(position)
        is_one_to_one = stride is not None and self.builder.facts.equal(self.index(stride), 0) is False
        return is_one_to_one and at.values - {position} <= loop.uses


class _Unmasker(_Selections):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._known: dict[Op, Index] = {}

    def visit(self, op: Op) -> Operands:
        if op in self._known:
            return [self._known[op]]
        if op.primitive in (arrays.FORALL, arrays.REDUCE):
            for axis, (index, size) in enumerate(ranges(op)):
                if (found := self.lookups(op, index, size)) and found == self.users(op, index):
                    return self._over_all(op, axis, found)
        return self.copy(op)

    def _over_all(self, loop: Op, axis: int, lookups: list[Op]) -> Operands:
        builder, mask = self.builder, self.operand(self.masks[lookups[0].operands[0]])
        sizes = list(map(self.index, loop.sizes))
        sizes[axis] = builder.length(mask)
        types = [result.type for result in loop.results if isinstance(result.type, DType)]
        skipped = [constant(arrays.identity(loop.attributes["op"], dtype), dtype) for dtype in types]

        def point(*at: Index) -> Operands:
            self._known.update(dict.fromkeys(lookups, at[axis]))
            unused = [*at[:axis], ZERO, *at[axis + 1 :]]
            return builder.branch(builder.load(mask, at[axis]), lambda: self.inline(loop.body, unused), lambda: skipped)

        if loop.primitive is arrays.REDUCE:
            return [builder.reduce(loop.attributes["op"], sizes, lambda *at: point(*at)[0])]
        builder.forall(sizes, point)
        return []


class _Expander(_Selections):
    """Each part of the mask is counted, and then fills its own range of the result."""

    def __init__(self, function: Function, on_gpu: bool) -> None:
        super().__init__(function)
        self._on_gpu = on_gpu
        self._starts: dict[Operand, Operand] = {}
        read = (op.operands for op in function.body.walk() if op.primitive is not memory.LENGTH)
        self._only_counted = set(self.masks).difference(*read, *(block.yields for block in function.blocks))

    def visit(self, op: Op) -> Operands:
        if op.primitive is memory.LENGTH and op.operands[0] in self._only_counted:
            mask = self.operand(self.masks[op.operands[0]])
            return [self._true_in(mask, ZERO, self.builder.length(mask))]
        if op.primitive is arrays.POSITIONS and op.result not in self._only_counted:
            self._starts[op.result] = self._count(self.operand(op.operands[0]))
            return [self._compress(op.result, I64, lambda position: position)]
        if op.primitive is memory.LENGTH and op.operands[0] in self.masks:
            return [self._total(op.operands[0])]
        if op.primitive is arrays.BUILD and len(op.operands) == 1 and isinstance(op.result.type, Tensor):
            found = self.lookups(op, *ranges(op)[0])
            if found and found == self.users(op, op.body.params[0]):
                return [
                    self._compress(
                        found[0].operands[0], op.result.type.element, lambda at: self._element(op, found, at)
                    )
                ]
        return self.copy(op)

    def _parts(self, mask: Operand) -> Index:
        return forms.ceildiv(self.builder.length(mask), _GPU_PART_LENGTH) if self._on_gpu else Index.of(_CPU_PARTS)

    def _part(self, mask: Operand, number: Index) -> tuple[Index, Index]:
        """Its start and size."""
        length, start = self.builder.length(mask), number * _GPU_PART_LENGTH
        if self._on_gpu:
            return start, forms.maximum(0, forms.minimum(_GPU_PART_LENGTH, length - start))
        return part_of(length, _CPU_PARTS, number)

    def _total(self, positions: Operand) -> Index:
        mask = self.operand(self.masks[positions])
        return as_index(self.builder.load(self._starts[positions], self._parts(mask), SIZE))

    def _element(self, build: Op, lookups: list[Op], position: Index) -> Operand:
        plain = self.plainly()
        for op in build.body.ops:
            if op in lookups:
                plain.bind(op.results, [position])
            else:
                plain.emit_all([op])
        return plain.operand(build.body.yields[0])

    def _compress(self, positions: Operand, dtype: DType, element: Callable[[Index], Operand]) -> Operand:
        builder, mask, starts = self.builder, self.operand(self.masks[positions]), self._starts[positions]
        out = builder.alloc(dtype, [self._total(positions)])

        def fill(part: Index) -> None:
            first, size = self._part(mask, part)

            def step(offset: Index, place: Index) -> Operands:
                def keep() -> Operands:
                    builder.store(out, place, element(first + offset))
                    return [place + 1]

                return builder.branch(builder.load(mask, first + offset), keep, lambda: [place])

            builder.loop(size, [builder.load(starts, part)], step)

        builder.forall([self._parts(mask)], fill)
        return builder.emit(memory.FREEZE, [out], [Tensor(dtype)])[0]

    def _true_in(self, mask: Operand, first: Index, size: Index) -> Operand:
        builder = self.builder
        return builder.reduce("add", [size], lambda offset: builder.cast(builder.load(mask, first + offset), I64))

    def _count(self, mask: Operand) -> Operand:
        """For each part, how many elements are true before it; then how many are in all."""
        builder, parts = self.builder, self._parts(mask)
        counts = builder.build([parts], lambda part: self._true_in(mask, *self._part(mask, part)))
        starts = builder.alloc(I64, [parts + 1])

        def add(part: Index, total: Index) -> Operands:
            builder.store(starts, part, total)
            return [total + as_index(builder.load(counts, part))]

        builder.store(starts, parts, builder.loop(parts, [ZERO], add)[0])
        return builder.emit(memory.FREEZE, [starts], [Tensor(I64)])[0]
