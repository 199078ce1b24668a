"""Spares a time loop the copying back of a stencil that reads the array which it updates.

The steps write by turns to the array and to a shadow of it, which agree everywhere outside the updated part. The loop
runs in pairs of steps, so that it ends in the array; an odd step, or a loop too small to repay the shadow, stays as is.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msc.compiler.ir import forms
from msc.compiler.ir.index import Index, product, row_major
from msc.compiler.ir.nodes import Effect, Function, Module, Op, Operand, values_of
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import TRUE, Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.cost import size
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_BODY = 300
_MIN_STEPS = 4


@dataclass(frozen=True)
class _Update:
    """A loop that stores to `array`, from builds that read the array and that nothing else uses."""

    array: Operand
    loop: Op
    sources: tuple[Op, ...]


def alternate_buffers(module: Module) -> Module:
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        loops = (op for op in function.body.walk() if _is_time_loop(op))
        updates = {loop: found for loop in loops if (found := _updates(loop, aliasing))}
        return _Alternator(updates).function(function) if updates else function

    return map_functions(module, change, [control.FOR])


def _is_time_loop(op: Op) -> bool:
    if op.primitive is not control.FOR or op.body.yields != (TRUE,) or op.effects & (Effect.RAISE | Effect.IO):
        return False
    return size(op.body) <= _MAX_BODY and any(inner.primitive is arrays.BUILD for inner in op.body.ops)


def _updates(time: Op, aliasing: Aliasing) -> list[_Update]:
    """A build is put off until its update, so only other updates, which spare the old buffer, may come between."""
    found, ops = list(_candidates(time)), time.body.ops
    loops = {update.loop for update in found}
    if len({update.array for update in found}) < len(found):
        return []
    for update in found:
        between = ops[ops.index(update.sources[0]) : ops.index(update.loop)]
        if any(op.effects & Effect.WRITE and op not in loops for op in between):
            return []
        if not aliasing.is_only_accessed(update.array, time):
            return []
    return found


def _candidates(time: Op) -> Iterator[_Update]:
    builds = {op.result: op for op in time.body.ops if op.primitive is arrays.BUILD}
    for loop in time.body.ops:
        if loop.primitive is not arrays.FORALL or not time.uses.issuperset(values_of(loop.operands)):
            continue
        writers = [op for op in loop.body.ops if op.effects & Effect.WRITE]
        if [op.primitive for op in writers] != [memory.STORE] or writers[0] is not loop.body.ops[-1]:
            continue
        array, own = writers[0].operands[0], row_major(loop.body.params, loop.sizes)
        if array not in time.uses or not writers[0].index(1).values <= time.uses.union(loop.body.params):
            continue
        sources = tuple(
            build
            for tensor, build in builds.items()
            if array in build.uses
            and build.operands == loop.operands
            and [op for op in time.body.ops if tensor in op.uses] == [loop]
            and all(op.operands == (tensor, own) for op in loop.body.walk() if tensor in op.operands)
        )
        if sources and isinstance(element_of(array), DType):
            yield _Update(array, loop, sources)


class _Alternator(Rewriter):
    def __init__(self, updates: dict[Op, list[_Update]]) -> None:
        super().__init__()
        self._updates = updates

    def visit(self, op: Op) -> Operands:
        if op not in self._updates or self.builder.facts.in_parallel_region:
            return self.copy(op)
        builder, updates, steps = self.builder, self._updates[op], forms.maximum(0, self.index(op.index(0)))
        pays = [builder.apply("less_equal", _MIN_STEPS, steps)]
        for update in updates:
            whole, part = builder.length(self.operand(update.array)), self.index(product(update.loop.sizes))
            pays.append(builder.apply("less_equal", whole, 2 * part))
        in_pairs = builder.all_of(pays)
        builder.when(in_pairs, lambda: self._in_pairs(op, updates, forms.floordiv(steps, 2)))
        done = builder.apply("select", in_pairs, forms.floordiv(steps, 2) * 2, 0)
        assert isinstance(done, Index)
        builder.loop(steps - done, [], lambda step: self.plainly().inline(op.body, [done + step])[1:])
        return []

    def _in_pairs(self, time: Op, updates: Sequence[_Update], pairs: Index) -> None:
        stepper = _Stepper(self, updates, {update.array: self._copy_of(update.array) for update in updates})
        self.builder.loop(
            pairs, [], lambda pair: [x for n in (0, 1) for x in stepper.inline(time.body, [2 * pair + n])[1:]]
        )

    def _copy_of(self, array: Operand) -> Operand:
        builder, source = self.builder, self.operand(array)
        return builder.thaw(builder.build([builder.length(source)], lambda at: builder.load(source, at)))


class _Stepper(Rewriter):
    """Each array is bound to its current buffer. An update writes to the spare one, and any other store to both."""

    def __init__(self, outer: Rewriter, updates: Sequence[_Update], spares: dict[Operand, Operand]) -> None:
        super().__init__(outer.builder)
        self.mapping = dict(outer.mapping)
        self._spares = spares
        self._updates = {update.loop: update for update in updates}
        self._sources = {build.result: build for update in updates for build in update.sources}
        self._deferred: dict[Operand, Rewriter] = {}  # with the buffers as they were where the build stood

    def visit(self, op: Op) -> Operands:
        if op.primitive is arrays.BUILD and op.result in self._sources:
            self._deferred[op.result] = self.forked()
            return op.results
        if op.primitive is memory.STORE and op.operands[0] in self._spares:
            self.builder.emit(op.primitive, [self._spares[op.operands[0]], *self.operands(op.operands[1:])])
        if op not in self._updates:
            return self.copy(op)
        (array,) = values_of([self._updates[op].array])
        self.builder.forall([*map(self.index, op.sizes)], lambda *at: self._emit_point(self._updates[op], at))
        self.mapping[array], self._spares[array] = self._spares[array], self.operand(array)
        return []

    def _emit_point(self, update: _Update, at: Operands) -> None:
        *rest, store = update.loop.body.ops
        elements = {each.result: self._deferred[each.result].inline(each.body, at)[0] for each in update.sources}
        point = _Point(self, elements)
        point.bind(update.loop.body.params, at)
        point.emit_all(rest)
        self.builder.emit(memory.STORE, [self._spares[update.array], *point.operands(store.operands[1:])])


class _Point(Rewriter):
    def __init__(self, outer: Rewriter, elements: Mapping[Value, Operand]) -> None:
        super().__init__(outer.builder)
        self.mapping, self._elements = outer.mapping, elements

    def visit(self, op: Op) -> Operands:
        source = op.operands[0] if op.primitive is memory.LOAD else None
        return [self._elements[source]] if isinstance(source, Value) and source in self._elements else self.copy(op)
