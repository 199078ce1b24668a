"""Takes a few rows at a time through a chain of products and row-wise loops inside a kernel.

Attention then never holds a head's whole matrix of scores: a block of them goes from the first product, through the
softmax, into the second while it is in the cache. What the chain's factors need packed is packed once, before it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from msc.compiler.builder import as_index
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index, product
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.types import SIZE, element_bytes
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, memory
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.positions import split_at
from msc.passes.analysis.survey import Survey, accesses, survey
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MIN_TILES = 4  # in a block, which reads all of each right factor


@dataclass(frozen=True)
class _Chain:
    """`loops` all run over the same rows, and pass them on through `temporaries`."""

    loops: Sequence[Op]
    temporaries: Sequence[Op]


def block_rows(module: Module, options: Options) -> Module:
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        nests = [op for op in function.body.walk() if op.primitive is arrays.FORALL]
        blocks = [block for nest in nests for op in nest.walk() for block in op.regions if _has_two_products(block)]
        facts = survey(function.body) if blocks and not function.gpu else {}
        chains = [chain for block in dict.fromkeys(blocks) if facts and (chain := _chain(block, facts, aliasing))]
        return _Blocker(chains, options).function(function) if chains else function

    return map_functions(module, change, [arrays.CONTRACT])


def _has_two_products(block: Block) -> bool:
    return sum(op.primitive is arrays.CONTRACT for op in block.ops) > 1


def _rows(loop: Op) -> tuple[Index, list[Value]] | None:
    """How many there are, and the index of them in each region that has one."""
    if loop.primitive is arrays.CONTRACT and loop.index(0) == 1 and "upper" not in loop.attributes:
        return loop.index(1), [loop.regions[0].params[1], loop.regions[2].params[1]]
    return (loop.index(0), [loop.body.params[0]]) if loop.primitive is arrays.FORALL and loop.operands else None


def _chain(block: Block, facts: Survey, aliasing: Aliasing) -> _Chain | None:
    """The block's last product, and all before it whose results go nowhere but into the chain, row by row."""
    end = max(at for at, op in enumerate(block.ops) if op.primitive is arrays.CONTRACT)
    if (rows := _rows(block.ops[end])) is None:
        return None
    allocs: Mapping[Operand, Op] = {op.result: op for op in block.ops if op.primitive is memory.ALLOC}
    loops, temporaries, passed = [block.ops[end]], list[Op](), list[Op]()
    for op in reversed(block.ops[:end]):
        written = {access.array for access in accesses(op) if access.writes and access.array in op.uses}
        users = [each for each in block.ops if not written.isdisjoint(each.uses)]
        is_link = (
            len(written) == 1
            and (alloc := allocs.get(*written)) is not None
            and alloc.index(0) == rows[0]
            and all(user is op or user in loops for user in users)
            and all(_goes_by_rows(user, alloc, facts) for user in users)
            and not any(aliasing.may_disturb(later, op) for later in (*passed, loops[-1]))
        )
        if is_link:
            loops.insert(0, op)
            temporaries.append(allocs[written.pop()])
        elif op.effects & Effect.WRITE:
            passed.append(op)
    return _Chain(loops, temporaries) if any(op.primitive is arrays.CONTRACT for op in loops[:-1]) else None


def _goes_by_rows(loop: Op, alloc: Op, facts: Survey) -> bool:
    """Whether each of the loop's rows touches only that row of the buffer."""
    if (rows := _rows(loop)) is None or rows[0] != alloc.index(0):
        return False
    own, width = [access for access in accesses(loop) if access.array is alloc.result], product(alloc.sizes[1:])
    parts = (split_at(access.index, width, facts[access.op]) for access in own)
    uses = sum(alloc.result in op.operands for op in loop.walk())
    return uses == len(own) and all(part is not None and part[0].factor in rows[1] for part in parts)


class _Blocker(Rewriter):
    def __init__(self, chains: Sequence[_Chain], options: Options) -> None:
        super().__init__()
        self._machine = options.machine
        self._chains = {chain.loops[-1]: chain for chain in chains}
        self._moved = {op for chain in chains for op in (*chain.loops[:-1], *chain.temporaries)}
        self._passed: dict[Operand, Index] = {}  # the elements of each temporary that lie before the block

    def visit(self, op: Op) -> Operands:
        if op in self._moved:
            return op.results
        if op in self._chains:
            self._emit_chain(self._chains[op])
            return []
        if op.primitive in (memory.LOAD, memory.STORE) and op.operands[0] in self._passed:
            array, _, *value = op.operands
            return self.copy(replace(op, operands=(array, op.index(1) - self._passed[array], *value)))
        return self.copy(op)

    def _emit_chain(self, chain: _Chain) -> None:
        builder, height = self.builder, self._machine.tile[0]
        widths = {alloc: product(alloc.sizes[1:]) for alloc in chain.temporaries}
        row_bytes = sum(self.index(width) * element_bytes(element_of(each.result)) for each, width in widths.items())
        tiles = forms.floordiv(self._machine.l2_bytes // 2 // height, forms.maximum(1, row_bytes))
        rows = self.index(chain.temporaries[0].index(0))
        most = forms.minimum(rows, forms.maximum(_MIN_TILES, tiles) * height)
        for alloc in chain.temporaries:
            self.bind(
                alloc.results, builder.emit(memory.ALLOC, [most, *self.operands(alloc.sizes[1:])], [alloc.result.type])
            )

        def run(number: Index) -> None:
            start, count = Value(SIZE), builder.named(forms.minimum(most, rows - number * most))
            self.bind([start], [builder.named(number * most)])
            self._passed = {alloc.result: width * start for alloc, width in widths.items()}
            for loop in chain.loops:
                self._emit_part(loop, self.index(Index.of(start)), count)
            self._passed = {}

        builder.in_turn(forms.ceildiv(rows, forms.maximum(1, most)), run)

    def _emit_part(self, loop: Op, start: Index, count: Index) -> None:
        builder, sizes = self.builder, [*map(self.index, loop.sizes)]
        builder.location = loop.location
        if loop.primitive is arrays.FORALL:
            builder.forall([count, *sizes[1:]], lambda row, *rest: self.inline(loop.body, [start + row, *rest]))
            return
        batch, _, columns, depth = sizes
        left, right, finish = loop.regions

        def moved(block: Block, scope: Scope) -> Block:
            first, row, *rest = scope.arguments
            return self.region(block, scope, [first, start + as_index(row), *rest])

        regions = [
            moved(left, builder.open_domain([batch, count, depth])),
            self.region(right, builder.open_domain([batch, depth, columns])),
            moved(finish, builder.open_domain([batch, count, columns], [finish.params[-1].type])),
        ]
        builder.emit(arrays.CONTRACT, [batch, count, columns, depth], [], regions, loop.attributes)
