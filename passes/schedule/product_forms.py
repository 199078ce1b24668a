"""A loop nest seen as a batched matrix product, and the writing of it as a `contract`, for every target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msc.compiler.ir.index import Index, product, row_major
from msc.compiler.ir.nodes import Block, Op, Operand
from msc.compiler.ir.types import DType, Tensor
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import arrays
from msc.passes.analysis.contraction import Contraction, Factor, find_contraction
from msc.passes.analysis.positions import unravel, usual
from msc.passes.analysis.survey import Range, accesses, ranges
from msc.passes.rewriter import Rewriter
from msc.passes.schedule.packing import Element

_MIN_COLUMNS = 4
_MIN_WORK = 1024


@dataclass(frozen=True)
class Product:
    """A forall seen as a product: each of the four axes stands for a group of the loop's own."""

    loop: Op
    found: Contraction
    batch: Sequence[Range]
    rows: Sequence[Range]
    columns: Sequence[Range]
    depth: Sequence[Range]
    scale: Block | None = None  # of the sum, taken out of the right factor
    is_first: Operand = TRUE  # or else the result holds the sum of earlier layers

    @staticmethod
    def of(loop: Op) -> "Product | None":
        """The columns are the side along which the output is contiguous."""
        found = find_contraction(loop) if loop.primitive is arrays.FORALL else None
        if found is None:
            return None
        stores = [usual(access.index) for access in accesses(loop) if access.writes]
        own = [index for index in loop.body.params if index not in found.batch]
        fastest = next((index for index in own if stores and stores[0].stride(index) == 1), own[-1])
        return Product.arranged(loop, found if fastest in found.right.indices else found.mirrored())

    @staticmethod
    def arranged(loop: Op, found: Contraction) -> "Product":
        sides = (found.batch, found.left.indices - found.batch, found.right.indices - found.batch)
        batch, rows, columns = ([each for each in ranges(loop) if each[0] in side] for side in sides)
        return Product(loop, found, batch, rows, columns, ranges(found.sum))

    @property
    def dtype(self) -> DType:
        assert isinstance(self.found.sum.result.type, DType)
        return self.found.sum.result.type


class Products(Rewriter):
    """What every target's scheduling of products shares."""

    def extents(self, each: Product) -> list[Index]:
        return [
            self.index(product(size for _, size in axes)) for axes in (each.batch, each.rows, each.columns, each.depth)
        ]

    def pays(self, each: Product) -> bool:
        """Laying out the right factor at run time costs a pass over it, which one row would not repay."""
        _, rows, columns, depth = self.extents(each)
        is_narrow = self.builder.facts.less(columns, _MIN_COLUMNS)
        return (
            not is_narrow
            and not self.builder.facts.less(rows * columns * depth, _MIN_WORK)
            and (rows != 1 or self.has_weights(each))
        )

    def has_weights(self, each: Product) -> bool:
        """Whether the right factor is known at build time."""
        batch, _, columns, depth = self.extents(each)
        sources = each.found.right.block.uses - each.found.right.indices
        return (batch * columns * depth).constant is not None and all(
            isinstance(value.type, Tensor) for value in sources
        )

    def _bind_axes(self, groups: Sequence[Sequence[Range]], positions: Sequence[Index]) -> None:
        for axes, position in zip(groups, positions, strict=True):
            self.bind(
                (index for index, _ in axes),
                unravel(position, [self.index(size) for _, size in axes], self.builder.facts),
            )

    def _factor(self, factor: Factor, *groups: Sequence[Range]) -> Element:
        def element(*at: Index) -> Operand:
            self._bind_axes(groups, at)
            return self.inline(replace(factor.block, params=()), [])[0]

        return element

    def factors(self, each: Product) -> tuple[Element, Element]:
        return (
            self._factor(each.found.left, each.batch, each.rows, each.depth),
            self._factor(each.found.right, each.batch, each.depth, each.columns),
        )

    def copied(self, factor: Factor, *groups: Sequence[Range]) -> Element:
        """A factor as a contiguous array. It is made over the loop's own axes, which takes no division."""
        axes = [axis for group in groups for axis in group]

        def element(*at: Index) -> Operand:
            self.bind((index for index, _ in axes), at)
            return self.inline(replace(factor.block, params=()), [])[0]

        copy = self.builder.build([self.index(size) for _, size in axes], element)
        sizes = [self.index(product(size for _, size in group)) for group in groups]
        return lambda *at: self.builder.load(copy, row_major(at, sizes))

    def trace(self, sizes: Sequence[Index], element: Element) -> Block:
        with self.builder.inside(scope := self.builder.open_domain(sizes)):
            return self.builder.close(scope, [element(*map(Index.of, scope.params))])

    def _finish(self, each: Product, batch: Index, row: Index, column: Index, total: Operand) -> None:
        self._bind_axes((each.batch, each.rows, each.columns), [batch, row, column])
        if each.scale is not None:
            total = self.builder.apply("multiply", total, self.inline(each.scale, [])[0])
        if each.is_first != TRUE:
            (total,) = self.builder.branch(each.is_first, lambda: [total], lambda: [self._continued(each, total)])
        self.bind(each.found.sum.results, [total])
        self.emit_all(op for op in each.loop.body.ops if op is not each.found.sum)

    def _continued(self, each: Product, total: Operand) -> Operand:
        store = each.loop.body.ops[-1]
        so_far = self.builder.load(self.operand(store.operands[0]), self.index(store.index(1)))
        return self.builder.apply("add", so_far, total)

    def contract(self, each: Product, left: Element, right: Element, **attributes: int | str) -> None:
        batch, rows, columns, depth = extents = self.extents(each)
        factors = self.trace([batch, rows, depth], left), self.trace([batch, depth, columns], right)
        builder = self.builder
        with builder.inside(scope := builder.open_domain([batch, rows, columns], [each.dtype])):
            (b, i, j), total = map(Index.of, scope.params[:3]), scope.params[3]
            if "upper" in attributes:
                builder.when(builder.apply("less_equal", i, j), lambda: self._finish(each, b, i, j, total))
                builder.when(builder.apply("less", i, j), lambda: self._finish(each, b, j, i, total))
            else:
                self._finish(each, b, i, j, total)
        builder.emit(arrays.CONTRACT, extents, [], [*factors, builder.close(scope)], attributes)
