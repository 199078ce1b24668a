"""Gives a convolution one form, however it was spelled: a build whose element is one sum over a window of the image.

A loop that adds up shifted products becomes one sum; an array that loops fill becomes a build, which fusion can look
into; and the axes of a product over a matrix of windows are split until the windows can be read where they lie.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msc.compiler.ir.index import Index, product, row_major
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand, values_of
from msc.compiler.ir.values import TRUE, Value
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.survey import Range, accesses, ranges
from msc.passes.analysis.windows import by_stride, find_convolution, find_slides
from msc.passes.convolutions.rerolling import roll_stacks, roll_sums
from msc.passes.dead_code import remove_dead_code
from msc.passes.fusion import fuse_producers
from msc.passes.options import Options
from msc.passes.promotion import promote_refs
from msc.passes.rewriter import Operands, Rewriter, map_functions, substituted


def unify_convolutions(module: Module, options: Options) -> Module:
    if not any(map(find_contraction, module.walk())):
        return module
    module = roll_stacks(module if options.strict else roll_sums(module))
    aliasing = Aliasing(module)

    def as_fills(function: Function) -> Function:
        found = {op: fill for op in function.body.walk() if (fill := _as_fill(op, aliasing, options)) is not None}
        return substituted(function, found)

    filled = map_functions(module, as_fills, [arrays.FORALL])
    promoted = filled if filled is module else fuse_producers(remove_dead_code(promote_refs(remove_dead_code(filled))))
    split = map_functions(promoted, _with_split_axes, [arrays.BUILD])
    return split if split is promoted else fuse_producers(split)


# Loops that fill an array


def _as_fill(op: Op, aliasing: Aliasing, options: Options) -> Op | None:
    """A loop that convolves or copies windows, as one forall in the order of the array that it writes."""
    loop = op if op.primitive is arrays.FORALL else None if options.strict else _with_taps_summed(op, aliasing)
    if loop is None or not loop.body.ops or (store := loop.body.ops[-1]).primitive is not memory.STORE:
        return None
    if find_convolution(loop) is None and not _copies_windows(replace(loop.body, ops=loop.body.ops[:-1]), loop):
        return None
    indices, sizes = zip(*by_stride(ranges(loop), store.index(1)))
    return replace(loop, operands=sizes, regions=(replace(loop.body, params=indices),))


def _copies_windows(body: Block, loop: Op) -> bool:
    is_copy = [op.primitive for op in body.ops] == [memory.LOAD]
    return is_copy and bool(find_slides(body.ops[0].index(1), ranges(loop), ranges(loop)))


def _with_taps_summed(loop: Op, aliasing: Aliasing) -> Op | None:
    """`for tap: out += product(tap)` as `out += product`, whose sum also runs over the taps."""
    inner, taps = loop, list[Range]()
    while inner.primitive is control.FOR and inner.body.yields == (TRUE,) and len(inner.body.ops) == 1:
        taps += ranges(inner)
        (inner,) = inner.body.ops
    if not taps or inner.primitive is not arrays.FORALL or (found := find_contraction(inner)) is None:
        return None
    total, others = found.sum, [op for op in inner.body.ops if op is not found.sum]
    if [op.primitive.name for op in others] != ["load", "add", "store"]:
        return None
    before, added, store = others
    if before.operands != store.operands[:2] or store.operands[2] is not added.result:
        return None
    bounds = [*inner.operands, *total.operands, *(size for _, size in taps), store.index(1)]
    if set(added.operands) != {before.result, total.result} or set(values_of(bounds)) & {index for index, _ in taps}:
        return None
    if any(access.op.effects and aliasing.may_overlap(store.operands[0], access.array) for access in accesses(total)):
        return None
    indices, sizes = zip(*taps, *ranges(total))
    summed = replace(total, operands=sizes, regions=(replace(total.body, params=indices),))
    return replace(inner, regions=(replace(inner.body, ops=(summed, before, added, store)),))


# Matrices of windows


def _with_split_axes(function: Function) -> Function:
    builds = (op for op in function.body.walk() if op.primitive is arrays.BUILD)
    matrices: dict[Operand, Op] = {op.result: op for op in builds if _copies_windows(op.body, op)}
    parts = {
        index: sizes
        for op in function.body.walk()
        if matrices and find_contraction(op) is not None
        for access in accesses(op)
        if access.array in matrices
        for index, size in access.ranges
        if len(sizes := _spanned(matrices[access.array].sizes, access.index.stride(index), size)) > 1
    }
    return _Splitter(parts).function(function) if parts else function


def _spanned(sizes: Sequence[Index], stride: Index | None, length: Index) -> Sequence[Index]:
    """The consecutive axes of a row-major array that an index with this stride and length runs over."""
    for end in (end for end in range(1, len(sizes) + 1) if product(sizes[end:]) == stride):
        for start in (start for start in range(end) if product(sizes[start:end]) == length):
            return sizes[start:end]
    return []


class _Splitter(Rewriter):
    def __init__(self, parts: Mapping[Value, Sequence[Index]]) -> None:
        super().__init__()
        self._parts = parts

    def visit(self, op: Op) -> Operands:
        if op.primitive not in arrays.PARALLEL or self._parts.keys().isdisjoint(op.body.params):
            return self.copy(op)
        groups = [[*map(self.index, self._parts.get(index, [size]))] for index, size in ranges(op)]
        scope = self.builder.open_domain(sizes := [size for group in groups for size in group])
        indices = iter(scope.params)
        body = self.region(op.body, scope, [row_major([next(indices) for _ in group], group) for group in groups])
        return self.builder.emit(op.primitive, sizes, [result.declared for result in op.results], [body], op.attributes)
