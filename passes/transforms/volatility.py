"""Which memory may have changed between a segment's forward run and its reverse."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from msc.compiler.ir.nodes import Effect, Op, Operand
from msc.compiler.ir.types import Ref
from msc.compiler.primitives import arrays, control, memory, transforms
from msc.passes.analysis.call_graph import call_graph, reachable
from msc.passes.analysis.survey import accesses, ranges
from msc.passes.transforms.activity import Activity
from msc.passes.transforms.segments import Segment, executed


def tape_escapes(segment: Segment) -> bool:
    """Whether anything but a `pull` takes the tape, so that the reverse may run anywhere and at any time."""
    tape = segment.closing.result
    takers = (op for op in segment.block.walk() if tape in op.operands)
    is_yielded = any(tape in block.yields for block in segment.function.blocks)
    return is_yielded or any(op.primitive is not transforms.PULL for op in takers)


class Volatility:
    def __init__(self, activity: Activity) -> None:
        self.activity = activity
        self._segment, self._aliasing = activity.segment, activity.aliasing

    @cached_property
    def _changing(self) -> frozenset[Hashable] | None:
        """The origins of what is written up to the last pull. None stands for all that is ever written."""
        segment, module = self._segment, self._segment.module
        if tape_escapes(segment):
            return None
        last = max(at for at, op in enumerate(segment.block.ops) if segment.closing.result in (*op.uses, *op.results))
        ops = [inner for op in segment.block.ops[segment.last : last + 1] for inner in op.walk()]
        called = reachable(
            call_graph(module), [op.attributes["function"] for op in ops if op.primitive is control.CALL]
        )
        ops += [op for name in called for op in module.functions[name].body.walk()]
        stored = (op.operands[0] for op in ops if op.primitive is memory.STORE)
        return self.activity.written.union(*map(self._aliasing.origins, stored))

    @cached_property
    def rewound(self) -> frozenset[Operand]:
        """The arrays whose loops read them by the row and write by the element, or by the plane and by the row.

        Rather than keep all that was read of one, the forward run keeps what it overwrites, and the reverse puts that
        back. So a triangular solve keeps n numbers, not n², and Cholesky's method n², not n³.
        """
        ranks: dict[tuple[Operand, bool], int] = defaultdict(int)
        for loop in (op for op in self.activity.ops if op.primitive in control.LOOPS):
            for access in (access for access in accesses(loop) if access.array in loop.uses):
                nests = [(op, region) for op, region in access.around if op.primitive in arrays.PARALLEL]
                rank = sum(index in access.index.values for nest in nests for index, _ in ranges(*nest))
                ranks[access.array, access.writes] = max(ranks[access.array, access.writes], rank)
        made = {op.result for op in self.activity.ops if op.primitive in (memory.ALLOC, memory.THAW)}
        viewed = {op.operands[0] for op in self.activity.ops if op.primitive is memory.REINTERPRET}
        wanted = (ref for ref in made - viewed if (ref, True) in ranks and ranks[ref, False] > ranks[ref, True])
        return frozenset(ref for ref in wanted if ref in self.activity and not self.activity.is_tabled(ref))

    @cached_property
    def _finished(self) -> frozenset[Operand]:
        """The segment's own buffers that have one name, and are written only before their first read, as by a pad."""
        block = self._segment.block
        found: set[Operand] = {
            op.result for op in self._segment.body.ops if op.primitive in (memory.ALLOC, memory.THAW)
        }
        found.difference_update(block.yields, self.rewound)
        read: set[Operand] = set()
        for op in (op for op in block.ops if not found.isdisjoint(op.uses)):
            inside = list(op.walk())
            read.update(inner.operands[0] for inner in inside if inner.primitive is memory.LOAD)
            for inner in inside:
                is_access = inner.primitive in (memory.LOAD, memory.LENGTH) or (
                    inner.primitive is memory.STORE and inner.operands[0] not in read
                )
                found.difference_update(inner.operands[is_access:], *(region.yields for region in inner.regions))
        return frozenset(found)

    def is_volatile(self, array: Operand) -> bool:
        if not isinstance(array.type, Ref):
            return False
        if self._changing is None:
            return self._aliasing.is_written(array)
        return not self._changing.isdisjoint(self._aliasing.origins(array))

    def _may_change(self, loaded: Operand) -> bool:
        return self.is_volatile(loaded) and loaded not in self._finished

    def is_stable(self, op: Op) -> bool:
        """Whether an operation that only reads would give the same results in the reverse."""
        return not any(
            inner.primitive is memory.GET_FIELD
            or (inner.primitive is memory.LOAD and self._may_change(inner.operands[0]))
            for inner in op.walk()
        )

    def can_repeat(self, op: Op) -> bool:
        """Whether it is a checkpoint that can run a second time unnoticed, and with the same results."""
        if not op.attributes.get(transforms.CHECKPOINT):
            return False
        inside = list(executed(op.regions[0].ops))
        is_open = any(each.primitive in (control.CALL, memory.GET_FIELD, memory.SET_FIELD) for each in inside)
        if is_open or op.regions[0].effects & Effect.IO or any(map(self.activity.is_tabled, op.results)):
            return False
        return not any(map(self.is_volatile, op.uses))
