"""Makes one kernel of attention: of a product, work along the rows of its result, and a product with what that gives.

A block takes a band of rows through all of it, so the scores of all rows never exist at once. The arithmetic stays what
the model wrote, whatever its masks and its form of softmax.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Index, product, row_major
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand, values_of
from msc.compiler.ir.types import Ref
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.positions import unravel
from msc.passes.analysis.survey import Access, Range, Survey, accesses, ranges, survey
from msc.passes.gpu.launchers import HostRewriter, launch, rewrite_launchers
from msc.passes.rewriter import Operands, Rewriter

_BAND_ROWS = 16
_MAX_WIDTH = 256  # of a head
_LONG = 512  # with more queries and keys than this, large tiles gain more than the fusion would


def fuse_attention(module: Module) -> Module:
    return rewrite_launchers(module, _Fuser, arrays.CONTRACT)


@dataclass
class _Chain:
    """`members` end with the second product. Each temporary has a row of its `widths` for each of that product's."""

    members: list[Op]
    widths: dict[Operand, Index] = field(default_factory=dict)
    columns: dict[Op, Index] = field(default_factory=dict)  # of each access to a temporary

    @property
    def shape(self) -> tuple[Index, ...]:
        """The batch and the rows."""
        return self.members[-1].sizes[:2]

    def row_axes(self, loop: Op) -> int | None:
        """How many of a forall's first axes run over the rows."""
        return next((n for n in range(len(loop.operands) + 1) if product(loop.sizes[:n]) == product(self.shape)), None)

    def _rows_of(self, access: Access) -> list[Range] | None:
        """The axes along which an access goes from row to row."""
        op, region = access.around[0]
        if op.primitive is arrays.CONTRACT:
            count = 2 if op.sizes[:2] == self.shape and region != 1 else None
        else:
            count = self.row_axes(op) if op.primitive is arrays.FORALL else None
        return None if count is None else [axis for axis in ranges(op, region)[:count] if axis[1] != 1]

    def column(self, access: Access, width: Index, facts: Survey) -> Index | None:
        """Where an access is in its own row, if it stays there."""
        if (axes := self._rows_of(access)) is None:
            return None
        indices, sizes = [index for index, _ in axes], [size for _, size in axes]
        column = facts[access.op].simplify(access.index - row_major(indices, sizes) * width)
        return column if column.values.isdisjoint(indices) and facts[access.op].within(column, width) else None


class _Finder:
    def __init__(self, block: Block, facts: Survey, aliasing: Aliasing) -> None:
        self._block, self._facts, self._aliasing = block, facts, aliasing
        kept = set(values_of(block.yields))
        self._allocs: Mapping[Operand, Op] = {
            op.result: op for op in block.ops if op.primitive is memory.ALLOC and op.result not in kept
        }
        self._users: dict[Operand, list[Op]] = defaultdict(list)
        for op in block.ops:
            for value in op.uses:
                self._users[value].append(op)

    def chains(self) -> Iterator[_Chain]:
        taken: set[Op] = set()
        for position, op in enumerate(self._block.ops):
            chain = self._grow(op, self._block.ops[:position]) if op.primitive is arrays.CONTRACT else None
            if chain is not None and taken.isdisjoint(chain.members) and self._is_attention(chain):
                taken.update(chain.members)
                yield chain

    def _grow(self, last: Op, earlier: Sequence[Op]) -> _Chain | None:
        """Takes in, up to the first product, whatever works only for the members and can wait for them."""
        chain, passed = _Chain([last]), [last]
        for op in reversed(earlier):
            if op.primitive in (arrays.FORALL, arrays.CONTRACT) and self._takes(chain, op, passed):
                chain.members.insert(0, op)
                if op.primitive is arrays.CONTRACT:
                    return chain
            else:
                passed.append(op)
        return None

    def _takes(self, chain: _Chain, op: Op, passed: Sequence[Op]) -> bool:
        """What is known where the last member stands holds for all, as they move there."""
        widths, columns, there = {}, {}, self._facts[chain.members[-1]]
        for array in dict.fromkeys(each.array for each in accesses(op) if each.writes and each.array in op.uses):
            if array not in self._allocs or not {op, *chain.members}.issuperset(users := self._users[array]):
                return False
            widths[array], rest = there.simplify(product(self._allocs[array].sizes)).divide(product(chain.shape))
            facts = survey(Block((), tuple(users), ()), there)
            for access in (each for user in users for each in accesses(user) if each.array is array):
                if rest != 0 or (column := chain.column(access, widths[array], facts)) is None:
                    return False
                columns[access.op] = column
        refs = [value for value in op.uses if isinstance(value.type, Ref)]
        if not widths or any(self._aliasing.may_write(later, ref) for later in passed for ref in refs):
            return False
        chain.widths |= widths
        chain.columns |= columns
        return True

    def _is_attention(self, chain: _Chain) -> bool:
        first, *between, last = chain.members
        (batch, rows, keys, width), facts = first.sizes, self._facts[last]
        has_heads = all(size.constant in range(_MAX_WIDTH + 1) for size in (width, last.index(2)))
        if not has_heads or batch * rows == 1 or (batch == 1 and keys.constant is not None):
            return False
        is_long = facts.less(_LONG, rows) and facts.less(_LONG, keys)
        return not is_long and any(inner.primitive is arrays.REDUCE for op in between for inner in op.walk())


class _Fuser(HostRewriter):
    def __init__(self, function: Function, aliasing: Aliasing) -> None:
        super().__init__()
        facts = survey(function.body)
        chains = [chain for block in function.blocks for chain in _Finder(block, facts, aliasing).chains()]
        self._chains = {member: chain for chain in chains for member in chain.members}

    def visit(self, op: Op) -> Operands:
        if op not in self._chains:
            return self.copy(op)
        if op is (chain := self._chains[op]).members[-1]:
            batch, rows = map(self.index, chain.shape)
            launch(self.builder, [batch, forms.ceildiv(rows, _BAND_ROWS)], lambda *at: _Band(self, chain, *at).emit())
        return []


class _Band(Rewriter):
    def __init__(self, outer: Rewriter, chain: _Chain, batch: Index, number: Index) -> None:
        super().__init__(outer.builder)
        self.mapping, self._chain, self._batch, self._top = outer.mapping, chain, batch, number * _BAND_ROWS
        self._all_rows = self.index(chain.shape[1])
        self._rows = self.builder.facts.simplify(forms.minimum(_BAND_ROWS, self._all_rows - self._top))
        self._row = ZERO
        height = forms.minimum(_BAND_ROWS, self._all_rows)
        self._buffers = {
            array: self.builder.emit(memory.ALLOC, [height, self.index(width)], [array.type])[0]
            for array, width in chain.widths.items()
        }

    def emit(self) -> None:
        for op in self._chain.members:
            self.builder.location = op.location
            if op.primitive is arrays.CONTRACT:
                self._multiply(op)
            else:
                self.builder.forall([self._rows], lambda row, op=op: self._along_row(op, row))

    def _multiply(self, op: Op) -> None:
        rows, columns, depth = self._rows, self.index(op.index(2)), self.index(op.index(3))
        regions = []
        for side, (block, sizes) in enumerate(zip(op.regions, ([rows, depth], [depth, columns], [rows, columns]))):
            scope = self.builder.open_domain([ONE, *sizes], [param.type for param in block.params[3:]])
            self._row = Index.of(scope.params[1])
            first = self._row if side == 1 else self._top + self._row
            regions.append(self.region(block, scope, [self._batch, first, *scope.arguments[2:]]))
        self.builder.emit(arrays.CONTRACT, [1, rows, columns, depth], [], regions, op.attributes)

    def _along_row(self, loop: Op, row: Index) -> None:
        self._row, count, facts = row, self._chain.row_axes(loop), self.builder.facts
        sizes = list(map(self.index, loop.sizes))
        outer, inner = sizes[:count], sizes[count:]
        if outer[-1:] == [self._all_rows]:
            at = [*unravel(self._batch, outer[:-1], facts), self._top + row]
        else:
            at = unravel(self._batch * self._all_rows + self._top + row, outer, facts)
        self.builder.forall(inner, lambda *rest: self.inline(loop.body, [*at, *rest]))

    def visit(self, op: Op) -> Operands:
        if op not in self._chain.columns:
            return self.copy(op)
        array = op.operands[0]
        position = self._row * self.index(self._chain.widths[array]) + self.index(self._chain.columns[op])
        operands = [self._buffers[array], position, *self.operands(op.operands[2:])]
        return self.builder.emit(op.primitive, operands, [result.declared for result in op.results])
