"""The facts that hold at each operation of existing IR, and the loops around its memory accesses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msc.compiler.builder import Builder
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Op, Operand
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory

Range = tuple[Value, Index]  # an index and the size that it runs over
Survey = Mapping[Op, Facts]


def ranges(op: Op, region: int = 0) -> list[Range]:
    """The indices that a region of `op` runs over."""
    sizes: Sequence[Index] = ()
    if op.primitive is control.FOR:
        sizes = [op.index(0)]
    elif op.primitive is arrays.CONTRACT:
        sizes = [op.index(position) for position in ((0, 1, 3), (0, 3, 2), (0, 1, 2))[region]]
    elif op.primitive in arrays.PARALLEL:
        sizes = op.sizes
    return list(zip(op.regions[region].params, sizes))


def survey(body: Block, outside: Facts | None = None) -> Survey:
    found: dict[Op, Facts] = {}
    builder = Builder()
    builder.scope = Scope(None, (), outside and outside.child())

    def walk(block: Block) -> None:
        for op in block.ops:
            found[op] = builder.facts
            for position, region in enumerate(op.regions):
                first = region.params[0] if op.primitive in arrays.PARALLEL and region.params else None
                with builder.inside(Scope(builder.scope, (), builder.facts.child(first))):
                    for index, size in ranges(op, position):
                        builder.facts.assume_index(index, size)
                    if op.primitive is control.IF:
                        builder.assume(op.operands[0], position == 0)
                    walk(region)
            if op.primitive is control.CHECK:
                builder.scope.facts = builder.facts.child()
            builder.append(op)

    walk(body)
    return found


@dataclass(frozen=True)
class Access:
    """A load or store, with the operations around it from the outermost inwards."""

    op: Op
    around: tuple[tuple[Op, int], ...]

    @property
    def array(self) -> Operand:
        return self.op.operands[0]

    @property
    def index(self) -> Index:
        return self.op.index(1)

    @property
    def writes(self) -> bool:
        return self.op.primitive in memory.WRITES

    @property
    def ranges(self) -> list[Range]:
        return [each for op, region in self.around for each in ranges(op, region)]


def accesses(op: Op, around: tuple[tuple[Op, int], ...] = ()) -> Iterator[Access]:
    if op.primitive in (memory.LOAD, *memory.WRITES):
        yield Access(op, around)
    for position, region in enumerate(op.regions):
        for inner in region.ops:
            yield from accesses(inner, (*around, (op, position)))


def indices_in(block: Block) -> Iterator[Index]:
    """Every index expression of a block, at any depth."""
    for operand in (*block.yields, *(operand for op in block.ops for operand in op.operands)):
        if isinstance(operand, Index):
            yield operand
    for op in block.ops:
        for region in op.regions:
            yield from indices_in(region)
