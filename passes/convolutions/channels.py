"""Lays out the images of a network with their channels last, whichever way its author wrote them.

A convolution then reads each row of a window as one run, and everything between convolutions runs on vectors across
channels. An axis counts as channels if a convolution sums over it or makes it, or if some loop goes along it and along
channels with one index. Only buffers that are nothing but loaded from and stored to can change.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set

from msc.compiler.ir.index import Index, product, row_major
from msc.compiler.ir.nodes import Function, Module, Op, Operand
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.contraction import Contraction, find_contraction
from msc.passes.analysis.positions import unravel, usual
from msc.passes.analysis.privacy import private_buffers
from msc.passes.analysis.survey import Range, accesses, ranges
from msc.passes.analysis.windows import find_convolution
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MIN_RANK = 3  # with fewer axes it is a matrix, and products choose their own layouts


def move_channels_last(module: Module, options: Options) -> Module:
    return module if options.machine.gpu else map_functions(module, _with_channels_last, [arrays.REDUCE])


def _with_channels_last(function: Function) -> Function:
    seeds = {
        index
        for op in function.body.walk()
        if (convolution := find_convolution(op)) is not None
        for index in (*_longest(convolution.channels), *_made_channels(op, convolution.found))
    }
    if not seeds:
        return function
    allocs = {op.result: op for op in function.body.walk() if op.primitive is memory.ALLOC}
    private = private_buffers(function)
    buffers: dict[Operand, Sequence[Index]] = {each: op.sizes for each, op in allocs.items() if each in private}
    channels = _reached(seeds, _links(function, buffers))
    axes = {each: [a for a in range(len(sizes)) if (each, a) in channels] for each, sizes in buffers.items()}
    moved = {each: found[0] for each, found in axes.items() if len(found) == 1}
    return _Mover(buffers, moved, channels).function(function) if moved else function


def _longest(axes: Sequence[Range]) -> list[Value]:
    return [index for index, _ in sorted(axes, key=lambda axis: -(axis[1].constant or 1 << 20))[:1]]


def _made_channels(loop: Op, found: Contraction) -> list[Value]:
    """The axis that the right factor adds to the result; in a depthwise convolution, the one that both share."""
    own = found.right.indices - found.batch or found.batch
    return _longest([axis for axis in ranges(loop) if axis[0] in own])


def _links(function: Function, buffers: Mapping[Operand, Sequence[Index]]) -> Iterator[tuple[Hashable, Hashable]]:
    """Pairs of things that are channels if either is: loop indices, and axes of buffers that aren't last yet."""
    for access in (access for op in function.body.ops for access in accesses(op) if access.array in buffers):
        sizes = buffers[access.array]
        strides = {product(sizes[axis + 1 :]): axis for axis in range(len(sizes) - 1)}
        for index, size in access.ranges:
            axis = strides.get(usual(access.index).stride(index) or Index.of(0))
            if axis is not None and (size == sizes[axis] or 0 < (size.constant or 0) < (sizes[axis].constant or 0)):
                yield index, (access.array, axis)
    for op in function.body.walk():
        if (found := find_contraction(op)) is not None and find_convolution(op) is None:
            for each in (found, found.mirrored()):  # a convolution whose windows don't overlap, such as one of 1 by 1
                if len(each.right.indices) == 1 and len(each.left.indices) >= _MIN_RANK - 1 and not each.batch:
                    yield from zip(_longest(ranges(each.sum)), each.right.indices)


def _reached(seeds: Set[Hashable], links: Iterator[tuple[Hashable, Hashable]]) -> set[Hashable]:
    neighbours = defaultdict(list)
    for a, b in links:
        neighbours[a].append(b)
        neighbours[b].append(a)
    found, waiting = set(seeds), list(seeds)
    while waiting:
        new = set(neighbours[waiting.pop()]) - found
        found |= new
        waiting += new
    return found


class _Mover(Rewriter):
    def __init__(
        self, buffers: Mapping[Operand, Sequence[Index]], moved: Mapping[Operand, int], channels: Set[Hashable]
    ) -> None:
        super().__init__()
        self._buffers, self._moved, self._channels = buffers, moved, channels

    def visit(self, op: Op) -> Operands:
        if op.primitive is memory.ALLOC and (axis := self._moved.get(op.result)) is not None:
            sizes = [*op.sizes[:axis], *op.sizes[axis + 1 :], op.sizes[axis]]
            return self.builder.emit(memory.ALLOC, self.operands(sizes), [op.result.type])
        if op.primitive in (memory.LOAD, memory.STORE) and op.operands[0] in self._moved:
            array, _, *value = self.operands(op.operands)
            declared = [result.declared for result in op.results]
            return self.builder.emit(op.primitive, [array, self._position(op), *value], declared, (), op.attributes)
        if op.primitive is arrays.FORALL and not op.uses.isdisjoint(self._moved):
            indices, extents = zip(*sorted(ranges(op), key=lambda axis: axis[0] in self._channels))

            def point(*at: Index) -> None:
                self.bind(indices, at)
                self.emit_all(op.body.ops)

            self.builder.forall([*map(self.index, extents)], point)
            return []
        return self.copy(op)

    def _position(self, access: Op) -> Index:
        sizes, axis = self._buffers[access.operands[0]], self._moved[access.operands[0]]
        outer, count, inner = map(self.index, (product(sizes[:axis]), sizes[axis], product(sizes[axis + 1 :])))
        image, channel, pixel = unravel(self.index(access.index(1)), [outer, count, inner], self.builder.facts)
        return row_major([image, pixel, channel], [outer, inner, count])
