"""Which refs may be the same buffer, and which buffers are ever written."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from msc.compiler.ir.nodes import Effect, Module, Op, Operand
from msc.compiler.ir.types import Ref
from msc.compiler.ir.values import Value
from msc.compiler.primitives import control, memory
from msc.passes.analysis.call_graph import call_graph, reachable

_FRESH = (memory.ALLOC, memory.THAW)
_SAME_BUFFER = (memory.REINTERPRET, memory.REGROUP, memory.FREEZE)
_Assumed = frozenset[tuple[Value, Value]]


class Aliasing:
    """Two tests, and refs may overlap only if both say so.

    The first follows each ref back, through branches, calls and the heap, to the places where it may have been made.
    The second is local and tells apart what one place makes at different times, such as two buffers that a loop swaps.
    """

    def __init__(self, module: Module) -> None:
        self._module = module
        self._calls = call_graph(module)
        self._sources: dict[Hashable, list[Hashable]] = defaultdict(list)
        self._makers: dict[Value, Op] = {}
        self._origins: dict[Hashable, frozenset[Hashable]] = {}
        self._targets: dict[Op, tuple[tuple[Value, ...], frozenset[Hashable]]] = {}
        for op in module.walk():
            self._makers.update(dict.fromkeys(op.results, op))
            if op.primitive in control.LOOPS:
                self._makers.update(dict.fromkeys(op.body.params, op))
            for target, source in self._flows(op):
                self._sources[target].append(source)
        self._written = self._upstream(op.operands[0] for op in module.walk() if op.primitive in memory.WRITES)

    def _flows(self, op: Op) -> Iterator[tuple[Hashable, Hashable]]:
        """(target, source) pairs. The heap is one node for each kind of slot."""
        pairs: list[tuple[Hashable, Hashable]] = []
        match op.primitive:
            case control.IF | control.TRY:
                pairs = [pair for region in op.regions for pair in zip(op.results, region.yields)]
            case control.FOR | control.WHILE:
                for position, result in enumerate(op.results):
                    param, first, next_ = _carried(op, position)
                    pairs += [(result, param), (param, first), (param, next_)]
            case control.CALL:
                body = self._module.functions[op.attributes["function"]].body
                pairs = [*zip(body.params, op.operands), *zip(op.results, body.yields)]
            case memory.NEW_RECORD:
                pairs = [((slot, field.type), field) for slot, field in enumerate(op.operands)]
            case memory.SET_FIELD:
                pairs = [((op.attributes["slot"], op.operands[1].type), op.operands[1])]
            case memory.GET_FIELD:
                pairs = [(op.result, (op.attributes["slot"], op.result.type))]
            case memory.STORE:
                pairs = [(op.operands[2].type, op.operands[2])]
            case memory.LOAD:
                pairs = [(op.result, op.result.type)]
            case memory.GLOBAL:
                pairs = [(op.result, op.attributes["array"])]
            case _ if op.primitive in _SAME_BUFFER:
                pairs = [(op.result, op.operands[0])]
        for pair in pairs:
            if all(isinstance(end.type, Ref) for end in pair if isinstance(end, Value)) and _is_node(pair[1]):
                yield pair

    def _upstream(self, nodes: Iterable[Hashable]) -> frozenset[Hashable]:
        seen, pending = set[Hashable](), list(nodes)
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                pending += self._sources.get(node, ())
        return frozenset(seen)

    def origins(self, ref: Operand) -> frozenset[Hashable]:
        if ref not in self._origins:
            self._origins[ref] = frozenset(node for node in self._upstream([ref]) if node not in self._sources)
        return self._origins[ref]

    def is_written(self, ref: Operand) -> bool:
        """Whether anything in the module may write this buffer, under any name."""
        return not self._written.isdisjoint(self.origins(ref))

    def is_written_through(self, ref: Value) -> bool:
        """Whether a store may reach the buffer by way of this very value."""
        return ref in self._written

    def written_slots(self, entry: str) -> frozenset[int]:
        """The array arguments that an entry may change."""
        ops = (op for name in reachable(self._calls, [entry]) for op in self._module.functions[name].body.walk())
        inputs = (op for op in ops if op.primitive is control.INPUT and "slot" in op.attributes)
        return frozenset(op.attributes["slot"] for op in inputs if self.is_written(op.result))

    def may_overlap(self, a: Operand, b: Operand) -> bool:
        """For two refs that are visible at one point of one function."""
        return not self.origins(a).isdisjoint(self.origins(b)) and self._may_be_same(a, b, frozenset())

    def _may_be_same(self, a: Operand, b: Operand, assumed: _Assumed) -> bool:
        if not (isinstance(a, Value) and isinstance(b, Value)):
            return False
        if a is b or len(assumed) > 32:
            return True
        if a.serial < b.serial:
            a, b = b, a
        if (a, b) in assumed:  # by induction over the iterations of a loop
            return False
        assumed |= {(a, b)}
        maker, other = self._makers.get(a), self._makers.get(b)
        if other is not None and other.primitive in _SAME_BUFFER:
            return self._may_be_same(a, other.operands[0], assumed)
        if maker is None:
            return True
        if maker.primitive in _FRESH:
            return False
        if maker.primitive in _SAME_BUFFER:
            return self._may_be_same(maker.operands[0], b, assumed)
        if not (candidates := _candidates(maker, a)):
            return not self.origins(a).isdisjoint(self.origins(b))
        partners = _candidates(maker, b) if other is maker else [b] * len(candidates)
        return any(self._may_be_same(x, y, assumed) for x, y in zip(candidates, partners, strict=True))

    def is_only_accessed(self, ref: Operand, nest: Op) -> bool:
        """Whether the code inside `nest` reaches the buffer only by loads and stores through this very value."""
        for op in nest.walk():
            is_access = op.primitive in (memory.LOAD, memory.STORE) and op.operands[0] is ref
            mentioned = (*op.operands[is_access:], *(item for region in op.regions for item in region.yields))
            if op.primitive is control.CALL or any(
                isinstance(item.type, Ref) and self.may_overlap(item, ref) for item in mentioned
            ):
                return False
        return True

    def may_write(self, op: Op, ref: Operand) -> bool:
        """Whether `op` may change a ref that was defined before it."""
        if not op.effects & Effect.WRITE or not self.is_written(ref):
            return False
        if op not in self._targets:
            called = (inner.attributes["function"] for inner in op.walk() if inner.primitive is control.CALL)
            bodies = (self._module.functions[name].body for name in reachable(self._calls, called))
            far = frozenset().union(*(self.origins(target) for body in bodies for target in _stored(body.walk())))
            self._targets[op] = _stored(op.walk()), far
        near, far = self._targets[op]
        return not far.isdisjoint(self.origins(ref)) or any(self.may_overlap(target, ref) for target in near)

    def may_disturb(self, op: Op, reader: Op) -> bool:
        """Whether `reader`, an operation that writes nothing outside itself, could tell that `op` ran before it."""
        if not op.effects & Effect.WRITE:
            return False
        own = {inner.result for inner in reader.walk() if inner.primitive is memory.ALLOC}
        for inner in reader.walk():
            if inner.primitive is memory.GET_FIELD and _may_set(op, inner.attributes["slot"]):
                return True
            if inner.primitive is memory.LOAD and inner.effects and inner.operands[0] not in own:
                source = inner.operands[0]
                if source not in reader.uses or self.may_write(op, source):
                    return True
        return False


def _may_set(op: Op, slot: int) -> bool:
    """Whether it may change that slot of some record."""
    writers = (inner for inner in op.walk() if inner.effects & Effect.WRITE and not inner.regions)
    return any(
        inner.attributes["slot"] == slot if inner.primitive is memory.SET_FIELD else inner.primitive is not memory.STORE
        for inner in writers
    )


def _is_node(source: Hashable) -> bool:
    return isinstance(source, Value) or not hasattr(source, "type")


def _stored(ops: Iterable[Op]) -> tuple[Value, ...]:
    targets = (op.operands[0] for op in ops if op.primitive in memory.WRITES)
    return tuple(dict.fromkeys(target for target in targets if isinstance(target, Value)))


def _carried(loop: Op, position: int) -> tuple[Value, Operand, Operand]:
    """The parameter, initial value and next value of a loop's result."""
    back = position - len(loop.results)
    return loop.body.params[back], loop.operands[back], loop.body.yields[back]


def _candidates(maker: Op, value: Value) -> list[Operand]:
    """What a result or carried value may be, path by path."""
    if maker.primitive in control.LOOPS:
        params = maker.body.params[len(maker.body.params) - len(maker.results) :]
        return list(_carried(maker, (params if value in params else maker.results).index(value))[1:])
    if maker.primitive in (control.IF, control.TRY):
        return [region.yields[maker.results.index(value)] for region in maker.regions]
    return []
