"""Which values and which memory follow a segment's inputs, and so have a derivative."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from msc.compiler.ir.nodes import Block, Op, Operand
from msc.compiler.ir.types import DType, Ref, Tensor, Type
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory, transforms
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.transforms.partials import STEPWISE
from msc.passes.transforms.segments import Segment, executed

MERGING = (control.IF, control.TRY, *control.LOOPS)
_ROOTS = (memory.ALLOC, memory.THAW, memory.GLOBAL, control.INPUT)
_CONSTANT_RESULTS = (transforms.STOP_GRADIENT, memory.LENGTH)
_Edges = Iterable[tuple[Hashable, Hashable]]


def is_inexact(type_: Type) -> bool:
    """Whether it is a floating or complex number, or an array of them."""
    element = type_.element if isinstance(type_, Ref | Tensor) else type_
    return isinstance(element, DType) and element.kind in "fc"


def merges(op: Op) -> Iterator[tuple[Value, list[Operand]]]:
    """Each result or carried value of a branch or a loop, with the operands that it may be."""
    for back, result in enumerate(op.results, -len(op.results)):
        if op.primitive in control.LOOPS:
            sources = [op.operands[back], op.body.yields[back]]
            yield from ((op.body.params[back], sources), (result, sources))
        else:
            yield result, [region.yields[back] for region in op.regions]


def written_fields(op: Op) -> list[tuple[int, Operand]]:
    """The slots that an operation fills, each with what it puts there."""
    if op.primitive is memory.SET_FIELD:
        return [(op.attributes["slot"], op.operands[1])]
    return list(enumerate(op.operands)) if op.primitive is memory.NEW_RECORD else []


class Activity:
    """An active array keeps its derivative in a shadow of the same layout.

    Mostly the shadow is one more SSA value. But if the array crosses the heap or a call, or is written and has several
    names, then only a run can tell which shadow is meant: it is *tabled*, and looked up by the array's identity.
    """

    def __init__(self, segment: Segment, aliasing: Aliasing) -> None:
        self.segment, self.aliasing = segment, aliasing
        self._bodies = [segment.body, *(callee.body for callee in segment.callees)]
        self.ops = [op for body in self._bodies for op in executed(body.ops)]
        self.makers = {value: op for op in (*segment.function.body.walk(), *self.ops) for value in defined_by(op)}
        self._outside = segment.body.uses
        edges = [edge for op in self.ops for edge in self._edges(op)]
        self._active = reached(segment.body.params, edges)
        selected = (arm for op in self.ops if op.primitive.name == "select" for arm in op.operands[1:])
        self._selected = reached(selected, (edge[::-1] for edge in edges))
        self._involved: dict[Op, bool] = {}

    # The flow of derivatives

    def _nodes(self, operand: Operand) -> list[Hashable]:
        """A ref stands for its memory. One from before the segment is not among the arrays that the segment makes."""
        if not isinstance(operand, Value) or not is_inexact(operand.type):
            return []
        if not isinstance(operand.type, Ref):
            return [operand]
        ways = ("stored",) if operand in self._outside else ("stored", "made")
        return [(way, origin) for origin in self.aliasing.origins(operand) for way in ways]

    def _edges(self, op: Op) -> _Edges:
        pairs: Iterable[tuple[Operand, Value]]
        match op.primitive:
            case memory.STORE | memory.THAW:
                way, ref = ("made", op.result) if op.results else ("stored", op.operands[0])
                return [(op.operands[-1], (way, origin)) for origin in self.aliasing.origins(ref)]
            case memory.NEW_RECORD | memory.SET_FIELD:
                return [(field, ("slot", slot, field.type)) for slot, field in written_fields(op)]
            case memory.GET_FIELD if isinstance(op.result.type, DType):
                return [(("slot", op.attributes["slot"], op.result.type), op.result)]
            case control.CALL:
                body = self.segment.module.functions[op.attributes["function"]].body
                pairs = [*zip(op.operands, body.params), *zip(body.yields, op.results)]
            case arrays.BUILD | arrays.REDUCE:
                pairs = [(op.body.yields[0], op.result)]
            case _ if op.primitive in MERGING:
                pairs = [(source, value) for value, sources in merges(op) for source in sources]
            case transforms.BATCHED:
                pairs = zip(op.operands[-len(op.results) :], op.results)
            case _ if op.primitive in _CONSTANT_RESULTS or op.primitive.name in STEPWISE:
                pairs = []
            case _:
                pairs = [(operand, result) for operand in op.operands for result in op.results]
        followers = ((source, value) for source, value in pairs if not isinstance(value.type, Ref))
        return [(node, value) for source, value in followers if is_inexact(value.type) for node in self._nodes(source)]

    def __contains__(self, operand: Operand) -> bool:
        return not self._active.isdisjoint(self._nodes(operand))

    def may_be_discarded(self, value: Value) -> bool:
        """Whether it leads to an arm of a `select`, and so may be infinite or NaN with no effect on the result."""
        return value in self._selected

    def fields_written(self, op: Op) -> list[tuple[int, Operand]]:
        """Those of `written_fields` whose slots may hold an active number."""
        return [(slot, field) for slot, field in written_fields(op) if ("slot", slot, field.type) in self._active]

    def involves(self, op: Op) -> bool:
        """Whether differentiation has anything to do for an operation."""
        if op not in self._involved:
            inner = (each for region in op.regions for each in region.ops if op.primitive in (*MERGING, arrays.FORALL))
            has_active_results = any(result in self for result in op.results)
            self._involved[op] = has_active_results or self._hands_on(op) or any(map(self.involves, inner))
        return self._involved[op]

    def _hands_on(self, op: Op) -> bool:
        """Whether the operation itself passes derivatives to memory, where no result shows them."""
        if op.primitive is control.CALL:
            return op.attributes["function"] in self._active_callees
        if op.primitive in (memory.THAW, memory.ALLOC):
            return self.is_tabled(op.result)
        return op.operands[0] in self if op.primitive is memory.STORE else bool(self.fields_written(op))

    def acts_on_memory(self, op: Op) -> bool:
        return any(map(self._hands_on, executed([op])))

    @cached_property
    def _active_callees(self) -> frozenset[str]:
        found = set[str]()

        def is_active(op: Op) -> bool:
            if op.primitive is control.CALL and op.attributes["function"] in found:
                return True
            writes = op.primitive is memory.STORE and op.operands[0] in self
            return writes or bool(self.fields_written(op)) or any(result in self for result in op.results)

        for _ in self.segment.callees:
            for callee in self.segment.callees:
                if any(param in self for param in callee.body.params) or any(map(is_active, executed(callee.body.ops))):
                    found.add(callee.name)
        return frozenset(found)

    # Where shadows live

    def root(self, array: Operand) -> Value:
        """The floats that an active array is a view of under another element type, or else itself."""
        assert isinstance(array, Value)
        maker = self.makers.get(array)
        is_view = maker is not None and maker.primitive is memory.REINTERPRET and is_inexact(maker.operands[0].type)
        return self.root(maker.operands[0]) if maker is not None and is_view else array

    def is_tabled(self, array: Operand) -> bool:
        return (
            isinstance(array.type, Ref) and array in self and not self._tabled.isdisjoint(self.aliasing.origins(array))
        )

    def carried(self, values: Sequence[Operand]) -> list[int]:
        """Where those are, counted from the end, whose derivatives go along with them rather than being looked up."""
        return [at for at, each in enumerate(values, -len(values)) if each in self and not self.is_tabled(each)]

    def passed(self, values: Sequence[Operand]) -> list[int]:
        """Likewise for a function's parameters or results. An array that crosses a call is tabled."""
        return [at for at in self.carried(values) if isinstance(values[at].type, DType)]

    @cached_property
    def written(self) -> frozenset[Hashable]:
        """The origins of the refs that the segment may write to."""
        stored = (op.operands[0] for op in self.ops if op.primitive is memory.STORE)
        return frozenset().union(*map(self.aliasing.origins, stored))

    @cached_property
    def _tabled(self) -> frozenset[Hashable]:
        origins, tabled, merged = self.aliasing.origins, set[Hashable](), []
        for body in self._bodies:
            for ref in {self.root(used) for used in _mentioned(body) if isinstance(used.type, Ref) and used in self}:
                maker = self.makers.get(ref)
                kind = maker and maker.primitive
                if kind in MERGING and ref not in self._outside:
                    merged.append(origins(ref))
                elif kind not in _ROOTS or (kind is memory.GLOBAL and body is not self.segment.body):
                    tabled |= origins(ref)
        while more := [each for each in merged if not each <= tabled and each & (tabled | self.written)]:
            tabled.update(*more)
        return frozenset(tabled)


def reached(starts: Iterable[Hashable], edges: _Edges) -> set[Hashable]:
    following: dict[Hashable, list[Hashable]] = defaultdict(list)
    for source, target in edges:
        following[source].append(target)
    found, pending = set[Hashable](), list(starts)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += following[node]
    return found


def defined_by(op: Op) -> tuple[Value, ...]:
    return (*op.results, *(param for region in op.regions for param in region.params))


def _mentioned(body: Block) -> Iterator[Operand]:
    yield from body.yields
    for op in executed(body.ops):
        yield from op.operands
        for region in op.regions if op.primitive in MERGING else ():
            yield from region.yields
