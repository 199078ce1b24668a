"""Rearranges a small array that a loop nest reads again and again, so that its vectors needn't be gathered.

The filters of a depthwise convolution are one. A constant's copy is made at build time.
"""

from collections.abc import Iterator

from msc.compiler.ir.index import product
from msc.compiler.ir.nodes import Block, Function, Module, Op
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import arrays, control
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.survey import Access, Range, accesses, ranges
from msc.passes.load_copies import LoadCopier
from msc.passes.rewriter import Operands, map_functions
from msc.passes.schedule.axes import best_axis

_MAX_ELEMENTS = 1 << 16
_MIN_REPEATS = 16


def lay_out_small_factors(module: Module) -> Module:
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        found = {nest: loads for nest in _nests(function.body) if (loads := dict(_gathered(nest, aliasing)))}
        return _Copier(found).function(function) if found else function

    return map_functions(module, lambda each: each if each.gpu else change(each), [arrays.FORALL])


def _nests(block: Block) -> Iterator[Op]:
    for op in block.ops:
        if op.primitive is arrays.FORALL:
            yield op
        elif op.primitive not in arrays.PARALLEL:
            yield from (nest for region in op.regions for nest in _nests(region))


def _gathered(nest: Op, aliasing: Aliasing) -> Iterator[tuple[Op, list[Range]]]:
    """Each such load, with the axes of its copy."""
    for access in accesses(nest):
        axes = [axis for axis in access.ranges if axis[0] in access.index.values]
        points = product(size for _, size in axes).constant
        repeats = product(size for index, size in ranges(nest) if index not in access.index.values).constant
        if access.writes or not axes or points is None or points > _MAX_ELEMENTS or 0 < (repeats or 0) < _MIN_REPEATS:
            continue
        if not access.op.uses <= nest.uses.union(index for index, _ in axes) or aliasing.may_write(nest, access.array):
            continue
        if not _always_runs(access) or all(access.index.stride(index) == 1 for index, _ in axes):
            continue
        along = next((ranges(op)[axis] for op in _loops(access) if (axis := best_axis(op)) is not None), None)
        if along in axes and along is not None and access.index.stride(along[0]) not in (None, 1):
            yield access.op, [*(axis for axis in axes if axis != along), along]


def _loops(access: Access) -> Iterator[Op]:
    return (op for op, _ in access.around if op.primitive in (arrays.FORALL, arrays.REDUCE))


def _always_runs(access: Access) -> bool:
    """Where the nest isn't empty. Otherwise the copy might read what the nest never does, out of bounds."""
    inner = (op for op, _ in access.around[1:])
    return all(
        op.primitive is not arrays.CONTRACT
        and (op.primitive in arrays.PARALLEL or (op.primitive is control.FOR and op.body.yields[0] == TRUE))
        and all(size.constant for _, size in ranges(op))
        for op in inner
    )


class _Copier(LoadCopier):
    def __init__(self, found: dict[Op, dict[Op, list[Range]]]) -> None:
        super().__init__()
        self._found = found

    def visit(self, op: Op) -> Operands:
        if op not in self._found:
            return super().visit(op)
        builder = self.builder
        has_points = builder.all_of(builder.apply("less", 0, self.index(size)) for size in op.sizes)
        builder.when(has_points, lambda: self.with_copies(op, self._found[op]))
        return []
