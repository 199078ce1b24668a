"""Rewrites a segment, keeping its meaning, into the forms that forward and reverse mode know."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from msc.compiler.builder import zero
from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Effect, Module, Op, Operand
from msc.compiler.ir.types import Ref, is_counted
from msc.compiler.primitives import arrays, control, memory, transforms
from msc.compiler.primitives.identities import constant
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.analysis.survey import Range
from msc.passes.rewriter import Operands, Rewriter
from msc.passes.transforms import buffers
from msc.passes.transforms.activity import Activity, defined_by
from msc.passes.transforms.chain_rule import dtype_of
from msc.passes.transforms.nests import Place, places_in, point_of, reach, sizes_of
from msc.passes.transforms.volatility import Volatility

_NESTS = (arrays.BUILD, arrays.REDUCE, arrays.FORALL)


def _active_nests(activity: Activity) -> list[Op]:
    """Those that are inside no other."""
    nests = [op for op in activity.ops if op.primitive in _NESTS and activity.involves(op)]
    inner = {op for nest in nests for op in nest.body.walk()}
    return [nest for nest in nests if nest not in inner]


# Weights


def read_weights_directly(module: Module, activity: Activity) -> Module:
    """Has a segment read the varied copy of a weight that it leaves alone, so that nothing need be put back."""
    origins, copies = activity.aliasing.origins, {}
    used = {ref for op in activity.ops for ref in op.uses if isinstance(ref.type, Ref)}
    for op in activity.segment.body.ops:
        if op.attributes.get(transforms.PUTS_BACK):
            ref, copy = op.body.ops[-1].operands[0], op.body.ops[0].operands[0]
            users = (each for each in activity.ops if ref in each.operands and each not in op.body.ops)
            is_only_read = all(each.primitive in (memory.LOAD, memory.LENGTH) for each in users)
            is_yielded = any(ref in region.yields for each in activity.ops for region in each.regions)
            if (
                is_only_read
                and not is_yielded
                and all(origins(ref).isdisjoint(origins(other)) for other in used - {ref})
            ):
                copies[op] = ref, copy
    return activity.segment.rewritten(module, set(copies), lambda: _WeightReader(activity.segment.closing, copies))


class _WeightReader(Rewriter):
    def __init__(self, closing: Op, copies: dict[Op, tuple[Operand, Operand]]) -> None:
        super().__init__()
        self._closing, self._copies = closing, copies
        self._current: dict[Operand, Operand] = {}

    def visit(self, op: Op) -> Operands:
        if op in self._copies:
            self._current.update([self._copies[op]])
            return []
        if op is self._closing:
            self._current = {}
        return self.copy(replace(op, operands=tuple(self._current.get(each, each) for each in op.operands)))


# Irregular nests


def serialize_nests(module: Module, activity: Activity) -> Module:
    """Turns into plain loops the nests whose reverse is not a nest. What they held may need the same."""
    wanted = {nest for nest in _active_nests(activity) if not _is_regular(nest, activity)}
    return activity.segment.rewritten(module, wanted, lambda: _Serializer(wanted))


def _is_regular(nest: Op, activity: Activity) -> bool:
    """It is made of formulas, loads, branches, sums and extremes over fixed sizes, and at most a last store."""
    inside = {value for op in nest.walk() for value in defined_by(op)}
    ops = [nest, *(place.op for place in places_in(nest, activity.involves))]
    if nest.primitive is arrays.FORALL and (
        ops.pop() is not nest.body.ops[-1] or nest.body.ops[-1].primitive is not memory.STORE
    ):
        return False

    def is_regular(op: Op) -> bool:
        if op is not nest and (op.effects & ~Effect.READ or any(is_counted(result.type) for result in op.results)):
            return False
        if op.primitive is arrays.REDUCE and activity.involves(op):
            return op.attributes["op"] != "multiply" and all(size.values.isdisjoint(inside) for size in op.sizes)
        is_plain = isinstance(op.primitive, ScalarFunction) or op.primitive in (memory.LOAD, control.IF)
        return op is nest or is_plain or not activity.involves(op)

    return all(map(is_regular, ops))


class _Serializer(Rewriter):
    def __init__(self, wanted: set[Op]) -> None:
        super().__init__()
        self._wanted = wanted

    def visit(self, op: Op) -> Operands:
        if op not in self._wanted:
            return self.copy(op)
        builder, sizes = self.builder, list(map(self.index, op.sizes))
        if op.primitive is arrays.FORALL:
            return self._loops(sizes, [], lambda at, _: self.inline(op.body, at))
        dtype = dtype_of(op.body.yields[0])
        if op.primitive is arrays.REDUCE:
            name = op.attributes["op"]
            start = constant(arrays.identity(name, dtype), dtype)
            return self._loops(
                sizes, [start], lambda at, so_far: [builder.apply(name, *so_far, *self.inline(op.body, at))]
            )
        made = builder.alloc(dtype, sizes)

        def fill(at: Sequence[Index], state: Operands) -> Operands:
            builder.store(made, row_major(at, sizes), *self.inline(op.body, at))
            return state

        self._loops(sizes, [], fill)
        return [buffers.freeze(builder, made)]

    def _loops(
        self,
        sizes: Sequence[Index],
        state: Operands,
        step: Callable[[Sequence[Index], Operands], Operands],
        at: Sequence[Index] = (),
    ) -> Operands:
        if len(at) == len(sizes):
            return step(at, state)
        return self.builder.loop(sizes[len(at)], state, lambda index, *own: self._loops(sizes, own, step, [*at, index]))


# Reads of memory that changes


def snapshot_reads(module: Module, activity: Activity) -> Module:
    """Has each nest read copies of the elements that may change, so that its reverse can replay it.

    A copy that the reverse turns out not to need is fused away again.
    """
    volatility = Volatility(activity)

    def changes(place: Place) -> bool:
        is_entered = place.op.regions and activity.involves(place.op)
        is_rewound = place.op.primitive is memory.LOAD and place.op.operands[0] in volatility.rewound
        return not is_entered and not is_rewound and not volatility.is_stable(place.op)

    reads = {nest: list(filter(changes, places_in(nest, activity.involves))) for nest in _active_nests(activity)}
    return activity.segment.rewritten(module, {nest for nest in reads if reads[nest]}, lambda: _Snapshotter(reads))


class _Snapshotter(Rewriter):
    def __init__(self, reads: dict[Op, list[Place]]) -> None:
        super().__init__()
        self._reads = reads
        self._copies: dict[Op, tuple[list[Operand], list[Range]]] = {}

    def visit(self, op: Op) -> Operands:
        if op in self._copies:
            copies, axes = self._copies[op]
            return [self.builder.load(copy, self.index(row_major(dict(axes), sizes_of(axes)))) for copy in copies]
        for place in self._reads.get(op, ()):
            axes = place.axes_of(place.op.uses)
            self._copies[place.op] = [self._copy_of(place, axes, result) for result in place.op.results], axes
        return self.copy(op)

    def _copy_of(self, place: Place, axes: list[Range], result: Operand) -> Operand:
        def element(*at: Index) -> Operand:
            return reach(self, place.path, point_of(axes, at), lambda: [self.operand(result)], [zero(result.type)])[0]

        return self.builder.build(list(map(self.index, sizes_of(axes))), element)
