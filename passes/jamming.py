"""Makes one reduction with several totals out of those along a tiny axis, such as the three components of a force.

What their terms have in common is then computed once, and a producer that they all read can be fused in.
"""

from msc.compiler.ir.index import Index, product, row_major
from msc.compiler.ir.nodes import Effect, Function, Module, Op
from msc.compiler.ir.types import DType, Tensor
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.survey import ranges
from msc.passes.dead_code import remove_dead_code
from msc.passes.fusion import fuse_producers
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_COPIES = 4
_MIN_TERMS = 32


def jam_reductions(module: Module, options: Options) -> Module:
    def change(function: Function) -> Function:
        plans = {op: plan for op in function.body.walk() if (plan := _plan(op)) is not None}
        return _Jammer(plans).function(function) if plans else function

    jammed = module if options.machine.gpu else map_functions(module, change, [arrays.REDUCE])
    return module if jammed is module else fuse_producers(remove_dead_code(jammed))


def _plan(nest: Op) -> tuple[int, Op] | None:
    """The tiny axis, and the long reduction whose terms read something that doesn't change along it."""
    if nest.primitive not in (arrays.BUILD, arrays.FORALL) or len(nest.operands) < 2:
        return None
    loops = [op for op in nest.body.ops if op.regions]
    if len(loops) != 1 or (total := loops[0]).primitive is not arrays.REDUCE or len(total.results) > 1:
        return None
    terms, dtype = product(total.sizes), total.result.type
    if not terms.values <= nest.uses or (terms.constant is not None and terms.constant < _MIN_TERMS):
        return None
    if not isinstance(dtype, DType) or dtype.is_complex or dtype is DType.F16:
        return None
    if any(op.effects & Effect.WRITE for op in nest.body.ops[: nest.body.ops.index(total)]):
        return None
    reads = [op for op in total.walk() if op.primitive is memory.LOAD and not op.uses.isdisjoint(total.body.params)]
    for axis, (index, size) in enumerate(ranges(nest)):
        is_tiny = size.constant is not None and 1 < size.constant <= _MAX_COPIES
        if is_tiny and any(index not in op.uses for op in reads) and not _suits_the_product_kernel(nest, axis):
            return axis, total
    return None


def _suits_the_product_kernel(nest: Op, axis: int) -> bool:
    """Any product does, unless the tiny axis is all of its columns."""
    if (found := find_contraction(nest)) is None:
        return False
    is_narrow = {nest.body.params[-1]} in [set(side.indices - found.batch) for side in (found.left, found.right)]
    return not (is_narrow and axis == len(nest.operands) - 1 and nest.sizes[axis] != _MAX_COPIES)


class _Jammer(Rewriter):
    def __init__(self, plans: dict[Op, tuple[int, Op]]) -> None:
        super().__init__()
        self._plans = plans

    def visit(self, op: Op) -> Operands:
        if op not in self._plans:  # nothing may be stored inside a build or a reduction
            return self.plainly().copy(op) if op.primitive in (arrays.BUILD, arrays.REDUCE) else self.copy(op)
        builder, (axis, total), sizes = self.builder, self._plans[op], [*map(self.index, op.sizes)]
        split, tensors = op.body.ops.index(total), [each.type for each in op.results if isinstance(each.type, Tensor)]
        buffers = [builder.alloc(tensor.element, sizes) for tensor in tensors]

        def point(*others: Index) -> None:
            points = [[*others[:axis], Index.of(n), *others[axis:]] for n in range(op.sizes[axis].constant_term)]
            copies = [self.forked() for _ in points]
            for copy, at in zip(copies, points, strict=True):
                copy.bind(op.body.params, at)
                copy.emit_all(op.body.ops[:split])
            totals = builder.reduce_together(
                total.attributes["op"],
                [*map(self.index, total.sizes)],
                lambda *at: [copy.inline(total.body, at)[0] for copy in copies],
            )
            for copy, at, value in zip(copies, points, totals, strict=True):
                copy.bind(total.results, [value])
                copy.emit_all(op.body.ops[split + 1 :])
                for buffer in buffers:
                    builder.store(buffer, row_major(at, sizes), copy.operand(op.body.yields[0]))

        builder.forall([*sizes[:axis], *sizes[axis + 1 :]], point)
        return [builder.emit(memory.FREEZE, [buffer], tensors)[0] for buffer in buffers]
