"""Groups the refs that may be one buffer, and so must have one layout, and finds the groups that could be split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msc.compiler.ir.index import Index, product
from msc.compiler.ir.nodes import Block, Function, Op, Operand
from msc.compiler.ir.types import DType, Ref
from msc.compiler.ir.values import Const, Global, Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.collectives import FROM_PART, SPLIT
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.analysis.survey import accesses
from msc.passes.transforms.activity import MERGING, merges

_ON_SCALARS = (control.IF, control.CHECK, memory.LOAD, memory.STORE, *control.LOOPS)
_KEEPS_LAYOUT = (memory.LOAD, memory.LENGTH, memory.FREEZE, control.OUTPUT, SPLIT)


def is_stepped_into(op: Op) -> bool:
    """Whether the ranks may communicate inside it. They don't in a loop on scalars, where each step would."""
    if op.primitive not in control.LOOPS:
        return op.primitive in MERGING
    return not all(
        (inner.primitive in _ON_SCALARS or isinstance(inner.primitive, ScalarFunction))
        and all(isinstance(result.type, DType) for result in inner.results)
        for inner in op.walk()
    )


def statements(block: Block) -> Iterator[Op]:
    """The operations between which the ranks may communicate, each before those inside it."""
    for op in block.ops:
        yield op
        for region in op.regions if is_stepped_into(op) else ():
            yield from statements(region)


@dataclass(eq=False)
class Family:
    members: list[Value]
    sources: list[Op] = field(default_factory=list)
    is_whole: bool = False

    @property
    def array(self) -> Global | None:
        """The writable global that it may be."""
        return next((op.attributes["array"] for op in self.sources if op.primitive is memory.GLOBAL), None)


class Families:
    """A family stays whole if it leaves the function's sight, or is written other than by whole-array statements."""

    def __init__(self, function: Function) -> None:
        self._of: dict[Operand, Family] = {}
        self._scopes: dict[Operand, tuple[tuple[Block, ...], int]] = {}
        self._makers = {result: op for op in function.body.walk() for result in op.results}
        self._nullable: list[Value] = []
        self._enter((function.body,))
        for op in statements(function.body):
            self._note(op)
        self._keep_whole([*function.body.params, *function.body.yields])
        self._keep_whole([ref for ref, family in self._of.items() if family.array and len(family.members) > 1])
        lengths = (op for op in function.body.walk() if op.primitive is memory.LENGTH)
        measured = {self._of.get(self.frozen(op.operands[0])) for op in lengths}
        self._keep_whole([ref for ref in self._nullable if self._of.get(ref) in measured])

    def frozen(self, array: Operand) -> Operand:
        """The ref that a tensor was frozen from, or else the array itself."""
        maker = self._makers.get(array) if isinstance(array, Value) else None
        return maker.operands[0] if maker and maker.primitive is memory.FREEZE else array

    def _enter(self, path: tuple[Block, ...]) -> None:
        for value in path[-1].params:
            self._scopes[value] = path, len(self._scopes)
        for op in path[-1].ops:
            for value in op.results:  # before the regions, whose arrays they may be
                self._scopes[value] = path, len(self._scopes)
            for region in op.regions if is_stepped_into(op) else ():
                self._enter((*path, region))

    def _family(self, ref: Operand) -> Family | None:
        if not isinstance(ref, Value) or not isinstance(ref.type, Ref):
            return None
        return self._of.setdefault(ref, Family([ref], is_whole=not isinstance(ref.type.element, DType)))

    def _keep_whole(self, operands: Sequence[Operand]) -> None:
        for family in filter(None, map(self._family, operands)):
            family.is_whole = True

    def _join(self, value: Value, other: Operand) -> None:
        first, second = self._family(value), self._family(other)
        if first is not None and second is not None and first is not second:
            first.members += second.members
            first.sources += second.sources
            first.is_whole |= second.is_whole
            self._of.update(dict.fromkeys(second.members, first))

    def _note(self, op: Op) -> None:
        if is_stepped_into(op):
            for value, sources in merges(op):
                for source in sources:
                    self._join(value, source)
                self._nullable += [value] * any(isinstance(source, Const) for source in sources)
        elif op.primitive in (memory.THAW, memory.ALLOC, memory.GLOBAL):
            family = self._family(op.result)
            assert family is not None
            family.sources.append(op)
        else:
            self._keep_whole(op.results)
            for inner in op.walk():
                is_plain_store = inner.primitive is memory.STORE and (inner is op or _is_assignment(op))
                is_harmless = inner.primitive in (_KEEPS_LAYOUT if inner is op else (memory.LOAD, memory.LENGTH))
                self._keep_whole(inner.operands[is_plain_store or is_harmless :])
                self._keep_whole([item for region in inner.regions for item in region.yields])

    def splittable(self, ref: Operand) -> Family | None:
        family = self._of.get(ref)
        return None if family is None or family.is_whole or not family.sources else family

    def length(self, array: Operand) -> Index | None:
        """Of a tensor, or of every buffer that a ref may be."""
        if (family := self._of.get(array)) is not None:
            lengths = {self._made_length(source) for source in family.sources}
            return lengths.pop() if len(lengths) == 1 and not family.is_whole else None
        return self._made_length(self._makers[array]) if isinstance(array, Value) and array in self._makers else None

    def _made_length(self, op: Op) -> Index | None:
        if op.primitive in (arrays.BUILD, memory.ALLOC):
            return product(op.sizes)
        if op.primitive is FROM_PART:
            return op.index(1)
        if op.primitive in (memory.CONSTANT, memory.GLOBAL):
            return Index.of(op.attributes["array"].data.size)
        if op.primitive is memory.FREEZE:  # not by way of a family, which this very tensor may be thawed into
            source = self._makers.get(op.operands[0]) if isinstance(op.operands[0], Value) else None
            return None if source is None else self._made_length(source)
        return self.length(op.operands[0]) if op.primitive in (memory.THAW, SPLIT) else None

    def sees(self, arrays: Sequence[Operand], values: frozenset[Value]) -> bool:
        """Whether all the values are defined by the time that any of the arrays is."""
        if not all(array in self._scopes for array in arrays):
            return not values
        pairs = ((self._scopes[value], self._scopes[array]) for value in values for array in arrays)
        return all(first[1] < then[1] and first[0] == then[0][: len(first[0])] for first, then in pairs)


def _is_assignment(op: Op) -> bool:
    """A parallel loop whose reads all come before its writes, and so can be served from a copy."""
    if op.primitive is not arrays.FORALL:
        return False
    found = list(accesses(op))
    writes = [access.writes for access in found]
    in_loops = (
        outer.primitive is not control.IF for access in found if access.writes for outer, _ in access.around[1:]
    )
    return writes == sorted(writes) and not any(in_loops)
