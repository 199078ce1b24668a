"""Turns each matrix product into a `contract` whose factors lie in memory as the target's kernel reads them.

On a CPU the left factor is contiguous along the sum, at least in runs, so a convolution reads its windows where they
lie. The right one is packed in panels as wide as a register tile, and narrow weights stay narrow there.
Constant folding then lays out weights at build time. A GPU's layouts are in passes/gpu/products.py.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from msc.compiler.builder import as_index
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Index, product, row_major
from msc.compiler.ir.nodes import Module, Op, Operand
from msc.compiler.ir.types import SIZE, DType
from msc.compiler.ir.values import FALSE, Value
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.contraction import Factor
from msc.passes.analysis.narrow import find_narrow
from msc.passes.analysis.positions import usual
from msc.passes.analysis.survey import Range
from msc.passes.analysis.windows import by_stride, find_convolution, position_of
from msc.passes.machine import Machine
from msc.passes.options import Options
from msc.passes.rewriter import Operands, map_functions
from msc.passes.schedule.packing import Element, Packing
from msc.passes.schedule.product_forms import Product, Products

_MIN_SYMMETRIC = 32
_FEW_ROWS = 2
_MIN_RUN, MAX_RUNS = 8, 128
_MIN_LAYER = 1024  # each layer of the sum reads and writes the whole result
_MIN_SLAB_ROWS = 192  # each slab reads the whole of the right factor


def panel_width(machine: Machine, dtype: DType) -> int:
    return machine.tile[1] * machine.vector_bytes // dtype.bytes


def schedule_products(module: Module, options: Options) -> Module:
    return map_functions(
        module, lambda each: each if each.gpu else _CpuProducts(options.machine).function(each), [arrays.REDUCE]
    )


class _CpuProducts(Products):
    def __init__(self, machine: Machine) -> None:
        super().__init__()
        self._machine = machine
        self._starts: dict[Value, Index] = {}

    def visit(self, op: Op) -> Operands:
        if (each := self._product(op)) is None:
            return self._without_lone_row(op)
        _, rows, columns, depth = self.extents(each)
        is_few: Operand = FALSE  # rows that wouldn't repay packing the right factor, as in a step of generation
        if not self.has_weights(each) and rows not in (columns, depth):
            is_few = self.builder.apply("less_equal", rows, _FEW_ROWS if rows.constant is None else 0)
        return self.builder.branch(is_few, lambda: self.plainly().copy(op), lambda: self._in_layers(each))

    def _without_lone_row(self, op: Op) -> Operands:
        """Where there is at most one row, as after `x[-1]`, no factor mentions it, which hides the product."""
        if op.primitive is arrays.FORALL and len(op.operands) > 1:
            (row, *others), count = op.body.params, self.index(op.index(0))
            rest = replace(op, operands=op.operands[1:], regions=(replace(op.body, params=tuple(others)),))
            if self.builder.facts.at_most(count, 1) and self._product(rest) is not None:
                self.bind([row], [ZERO])
                self.builder.when(self.builder.apply("less", 0, count), lambda: self.visit(rest))
                return []
        return self.copy(op)

    def _product(self, op: Op) -> Product | None:
        each = (found := Product.of(op)) and _in_memory_order(self._turned(found))
        return each if each is not None and self.pays(each) else None

    def _in_layers(self, each: Product) -> Operands:
        """A deep sum, as over a batch for a weight's gradient, is packed and added a part at a time."""
        batch, rows, columns, depth = self.extents(each)
        builder, ops = self.builder, each.loop.body.ops
        is_only_stored = len(ops) == 2 and ops[1].primitive is memory.STORE and ops[1].operands[2] is ops[0].result
        if not is_only_stored or self.has_weights(each) or builder.facts.in_parallel_region:
            return self._multiply(each)
        if builder.facts.less(depth, 2 * _MIN_LAYER) or self._run(each) is not None:
            return self._multiply(each)
        (index, size), *inner = each.depth
        terms = forms.maximum(1, self.index(product(extent for _, extent in inner)))
        fitting = forms.floordiv(self._machine.l2_bytes // each.dtype.bytes, forms.maximum(1, batch * (rows + columns)))
        count = builder.named(forms.ceildiv(forms.maximum(_MIN_LAYER, fitting), terms))

        def add_layer(number: Index) -> Operands:
            with self._part(index, size, number * count, count) as part:
                self._multiply(replace(each, depth=[part, *inner], is_first=builder.apply("equal", number, 0)))
            return []

        return builder.loop(forms.maximum(1, forms.ceildiv(self.index(size), count)), [], add_layer)

    @contextmanager
    def _part(self, index: Value, size: Index, start: Index, count: Index) -> Iterator[Range]:
        """Meanwhile, the index counts from `start`."""
        self._starts[index], own = self.builder.named(start), Value(SIZE)
        self.bind([own], [self.builder.named(forms.minimum(count, self.index(size) - self._starts[index]))])
        yield index, Index.of(own)
        del self._starts[index]

    def _multiply(self, each: Product) -> Operands:
        batch, rows, _, depth = self.extents(each)
        marks = {"upper": True} if self._is_symmetric(each) else {}
        each, packed = self._packed(each)
        if (run := self._run(each)) is not None:
            runs = {} if run == depth else {"run": run.constant_term}
            self.contract(each, self.factors(each)[0], packed, **marks, **runs)
        elif marks:  # copied from the panels, so that what they were made from can go first
            sizes = [batch, rows, depth]
            copy = self.builder.build(sizes, lambda b, i, k: packed(b, k, i))
            self.contract(each, lambda *at: self.builder.load(copy, row_major(at, sizes)), packed, **marks)
        else:
            self._in_slabs(each, packed)
        return []

    def _turned(self, each: Product) -> Product:
        """Narrow weights are the right factor, and windows the left, even if the output must then be scattered."""
        other = Product.arranged(each.loop, each.found.mirrored())
        if find_narrow(each.found.right.block) is None and find_narrow(each.found.left.block) is not None:
            return other if self.pays(other) else each
        is_wide = not self.builder.facts.less(self.extents(other)[2], panel_width(self._machine, each.dtype))
        if is_wide and self._would_gather(each) and not self._would_gather(other):
            return other
        convolution = find_convolution(each.loop)
        if convolution is None or convolution.found.left.indices == each.found.left.indices:
            return each
        return other if is_wide and self._run(_in_memory_order(other)) is not None else each

    def _would_gather(self, each: Product) -> bool:
        """Whether both factors must be copied, and the right one in short runs, as for a filter's gradient."""
        is_short = len(each.columns) > 1 and each.columns[-1][1].constant in range(3, _MIN_RUN)
        return is_short and not self.has_weights(each) and self._run(_in_memory_order(each)) is None

    def _run(self, each: Product) -> Index | None:
        """For how many steps of the sum the left factor is contiguous, if that will do for the kernel."""
        position, run = position_of(each.found.left), ONE
        if position is None:
            return None
        own = each.found.left.indices.union(each.found.sum.body.params)
        strides = [
            stride for index, _ in each.depth if (stride := position.stride(index)) and own.isdisjoint(stride.values)
        ]
        if len(strides) < len(each.depth):
            return None
        for stride, (_, size) in zip(reversed(strides), reversed(each.depth), strict=True):
            if self.index(stride) != run:
                break
            run *= self.index(size)
        depth, length = self.extents(each)[3], run.constant or 0
        fits = run == depth or (length >= _MIN_RUN and self.builder.facts.at_most(depth, MAX_RUNS * length))
        return run if fits else None

    def _packed(self, each: Product) -> tuple[Product, Element]:
        """The product without the right factor's scale, and that factor as it is read from its panels."""
        right = each.found.right
        if (narrow := find_narrow(right.block)) is None:
            return each, self._panels(each, right, each.dtype)
        (stored,) = narrow.stored.yields
        assert isinstance(stored.type, DType)
        panels = self._panels(each, replace(right, block=narrow.stored), stored.type)
        return replace(each, scale=narrow.scale), lambda *at: self.inline(narrow.widen, [panels(*at)])[0]

    def _panels(self, each: Product, factor: Factor, stored: DType) -> Element:
        batch, _, columns, depth = self.extents(each)
        sizes, element = [batch, depth, columns], self._factor(factor, each.batch, each.depth, each.columns)
        packing = Packing(self.builder, sizes, panel_width(self._machine, each.dtype), stored, element)
        if self.has_weights(each) or not each.columns:
            return packing.by_panels()
        if each.columns[-1][1] == 2:  # the parts of complex numbers, which vectors would have to gather
            return packing.by_rows(on_vectors=False)
        block = self.trace(sizes, element)
        strides = {usual(op.index(1)).stride(block.params[2]) for op in block.ops if op.primitive is memory.LOAD}
        return packing.by_rows(on_vectors=True) if strides <= {ZERO, ONE} else packing.by_panels()

    def _in_slabs(self, each: Product, right: Element) -> None:
        """A left factor that must be copied, such as a transposed one, is made a few rows at a time."""

        def multiply(part: Product) -> None:
            self.contract(part, self.copied(part.found.left, part.batch, part.rows, part.depth), right)

        batch, rows, _, depth = self.extents(each)
        slab = self._machine.l2_bytes // each.dtype.bytes
        facts = self.builder.facts  # a kernel's scratch memory is sized before it starts
        if not each.rows or facts.in_parallel_region or facts.at_most(batch * rows * depth, slab):
            multiply(each)
            return
        (index, size), *inner = each.rows
        inner_rows = forms.maximum(1, self.index(product(extent for _, extent in inner)))
        fitting = forms.floordiv(slab, forms.maximum(1, batch * inner_rows * depth))
        count = self.builder.named(forms.maximum(1, fitting, forms.ceildiv(_MIN_SLAB_ROWS, inner_rows)))

        def run(number: Index) -> Operands:
            with self._part(index, size, number * count, count) as part:
                multiply(replace(each, rows=[part, *inner]))
            return []

        self.builder.loop(forms.ceildiv(self.index(size), count), [], run)

    def bind(self, old: Iterable[Value], new: Iterable[Operand]) -> None:
        for value, operand in zip(old, new, strict=True):
            super().bind([value], [as_index(operand) + self._starts[value] if value in self._starts else operand])

    def _is_symmetric(self, each: Product) -> bool:
        """The builder shares equal operations, so equal factors are the same value."""
        batch, rows, columns, depth = self.extents(each)
        if rows != columns or self.builder.facts.less(rows, _MIN_SYMMETRIC):
            return False
        left, right = self.factors(each)
        with self.builder.inside(scope := self.builder.open_domain([batch, rows, depth])):
            b, i, k = map(Index.of, scope.params)
            return left(b, i, k) == right(b, k, i)


def _in_memory_order(each: Product) -> Product:
    position = position_of(each.found.left)
    return each if position is None else replace(each, depth=by_stride(each.depth, position))
