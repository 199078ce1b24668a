"""Computes a 3 by 3 convolution with constant weights by Winograd's minimal filtering, in tiles of 2 by 2 or 4 by 4.

A tile's pixels and the weights are taken as polynomials, and evaluated at a few points. At each point the convolution
is then a plain matrix product over the channels, and the results are interpolated back. That takes 2.25 or 4 times
fewer multiplications, and weights that are 1.8 or 4 times as large.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt
from numpy.polynomial.polynomial import polyfromroots

from msc.compiler.builder import Builder
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index, IndexLike, product, row_major
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand, values_of
from msc.compiler.ir.types import F32, Tensor
from msc.compiler.ir.values import Const, Global, Value
from msc.compiler.primitives import arrays, memory
from msc.compiler.vm.domains import evaluate_build
from msc.passes.analysis.positions import unravel
from msc.passes.analysis.survey import Range, ranges
from msc.passes.analysis.windows import Convolution, find_convolution, position_of
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

Matrix = npt.NDArray[np.float64]

_TAPS = 3
# Besides 0 and infinity, by the size of a tile. They are exact in binary, and near 1 so that little cancels.
_POINTS = {4: (0.625, -0.625, 1.5, -1.5), 2: (1.0, -1.0)}
_MIN_CHANNELS = 16
_MIN_TILES = 32  # in one image: with fewer, the larger weights take about as long to read as the products save
_LARGEST_WEIGHTS = 1 << 20  # transformed, where the image's size isn't known
_SLAB_TILES = 256
_SKEW = 16  # keeps the points of one tile from all falling in one set of the cache


@dataclass(frozen=True)
class _Transforms:
    """Along one axis, a tile of results is `results @ ((weights @ taps) * (pixels @ window))`."""

    pixels: Matrix
    weights: Matrix
    results: Matrix

    @staticmethod
    @functools.cache
    def of(tile: int) -> "_Transforms":
        points = np.array([0.0, *_POINTS[tile]])
        others = [np.delete(points, which) for which in range(len(points))]
        scales = np.array([np.prod(point - rest) for point, rest in zip(points, others)])

        def powers(count: int, scale: Matrix) -> Matrix:
            return np.vstack([np.vander(points, count, increasing=True) / scale[:, None], np.eye(count)[-1]])

        pixels = np.array([*(np.append(polyfromroots(rest), 0) for rest in others), polyfromroots(points)])
        return _Transforms(pixels, powers(_TAPS, scales), powers(tile, np.ones_like(scales)).T)


@dataclass(frozen=True)
class _Plan:
    loop: Op
    convolution: Convolution
    images: Sequence[Range]
    filters: Range
    tile: int
    weights: Global  # by point, channel and filter


def use_winograd(module: Module, options: Options) -> Module:
    def change(function: Function) -> Function:
        constants = {op.result: op.attributes["array"] for op in function.body.ops if op.primitive is memory.CONSTANT}
        plans = {op: plan for op in function.body.walk() if (plan := _plan(op, constants, made)) is not None}
        return _Tiler(plans).function(function) if plans else function

    made: dict[tuple[Global, Index, int], Global] = {}
    return module if options.strict or options.machine.gpu else map_functions(module, change, [memory.CONSTANT])


def _plan(loop: Op, constants: dict[Value, Global], made: dict[tuple[Global, Index, int], Global]) -> _Plan | None:
    convolution = find_convolution(loop) if loop.primitive is arrays.FORALL else None
    if convolution is None or len(convolution.slides) != 2 or len(convolution.channels) != 1:
        return None
    found, (channels,), position = convolution.found, convolution.channels, convolution.load.index(1)
    filters = [axis for axis in ranges(loop) if axis[0] in found.right.indices]
    if found.batch or len(filters) != 1 or found.sum.result.type is not F32 or position.stride(channels[0]) != 1:
        return None
    for slide in convolution.slides:
        stride = position.stride(slide.places[0])
        if slide.taps[1] != _TAPS or stride is None or stride != position.stride(slide.taps[0]):
            return None
    if position_of(found.right) is None or not found.right.block.uses - found.right.indices <= constants.keys():
        return None
    counts = [size.constant or 0 for _, size in (channels, *filters)]
    places = [slide.places for slide in convolution.slides]
    if min(counts) < _MIN_CHANNELS or (tile := _tile([size for _, size in places], counts[0] * counts[1])) is None:
        return None
    axes = [*(slide.taps for slide in convolution.slides), channels, *filters]
    weights = _transformed(found.right.block, axes, constants, tile, made)
    images = [axis for axis in ranges(loop) if axis not in (*places, *filters)]
    return None if weights is None else _Plan(loop, convolution, images, filters[0], tile, weights)


def _tile(sizes: Sequence[Index], pairs: int) -> int | None:
    for tile in _POINTS:
        tiles = product(forms.ceildiv(size, tile) for size in sizes).constant
        if tiles >= _MIN_TILES if tiles is not None else pairs * (tile + _TAPS - 1) ** 2 <= _LARGEST_WEIGHTS:
            return tile
    return None


def _transformed(
    factor: Block,
    axes: Sequence[Range],
    constants: dict[Value, Global],
    tile: int,
    made: dict[tuple[Global, Index, int], Global],
) -> Global | None:
    """None for weights that aren't finite, which the transform would spread over all places."""
    indices, sizes = zip(*axes)
    (load,) = factor.ops
    (array,) = values_of(load.operands[:1])
    order = forms.substitute(load.index(1), lambda index: Index.of(1 << 20 * indices.index(index)))
    if (key := (source := constants[array], order, tile)) not in made:
        gather = Op(arrays.BUILD, sizes, (Value(Tensor(F32)),), (replace(factor, params=indices),))
        taps = evaluate_build(gather, {array: source.data}).reshape(_TAPS * _TAPS, -1)
        if not np.isfinite(taps).all():
            return None
        matrix = _Transforms.of(tile).weights
        made[key] = Global(f"{source.name}.winograd", (np.kron(matrix, matrix) @ taps).astype(np.float32).ravel())
    return made[key]


class _Tiler(Rewriter):
    def __init__(self, plans: dict[Op, _Plan]) -> None:
        super().__init__()
        self._plans = plans

    def visit(self, op: Op) -> Operands:
        if op not in self._plans or self.builder.facts.in_parallel_region:
            return self.copy(op)
        plan, builder = self._plans[op], self.builder
        grid = [self.index(size) for _, size in plan.images]
        grid += [forms.ceildiv(self.index(slide.places[1]), plan.tile) for slide in plan.convolution.slides]
        tiles = product(grid)
        slabs = forms.ceildiv(tiles, _SLAB_TILES)
        each = builder.named(forms.ceildiv(tiles, forms.maximum(1, slabs)))

        def run(number: Index) -> None:
            count = builder.named(forms.minimum(each, tiles - number * each))
            _Slab(self, plan, grid, number * each, count, each).emit()

        builder.in_turn(slabs, run)
        return []


@dataclass(frozen=True)
class _Slab:
    """Some consecutive tiles of the grid, whose transformed pixels stay in the cache. Buffers have `room` for tiles."""

    rewriter: Rewriter
    plan: _Plan
    grid: Sequence[Index]
    first: Index
    count: Index
    room: Index

    def emit(self) -> None:
        builder, plan = self.rewriter.builder, self.plan
        (_, channels), (_, filters) = plan.convolution.channels[0], plan.filters
        points = (plan.tile + _TAPS - 1) ** 2
        weights = self.rewriter.at_top(lambda: builder.constant_tensor(plan.weights))
        pixels = _Buffer.new(builder, [points, self.room, channels], _SKEW)
        builder.forall([self.count], lambda tile: self._evaluate(tile, pixels))
        sums = _Buffer.new(builder, [points, self.room, filters], _SKEW)

        def multiply(point: Index, tile: Index, filter_: Index) -> None:
            def term(channel: Index) -> Operand:
                weight = builder.load(weights, row_major([point, channel, filter_], [points, channels, filters]))
                return builder.apply("multiply", pixels[point, tile, channel], weight)

            sums[point, tile, filter_] = builder.reduce("add", [channels], term)

        builder.forall([points, self.count, filters], multiply)
        builder.forall([self.count], lambda tile: self._interpolate(tile, sums))

    def _corner(self, tile: Index) -> list[Index]:
        """Binds the tile's image, and gives its first row and column."""
        builder = self.rewriter.builder
        at = unravel(self.first + tile, self.grid, builder.facts)
        *image, row, column = map(builder.named, at)
        self.rewriter.bind((index for index, _ in self.plan.images), image)
        return [row * self.plan.tile, column * self.plan.tile]

    def _evaluate(self, tile: Index, pixels: "_Buffer") -> None:
        rewriter, convolution, corner = self.rewriter, self.plan.convolution, self._corner(tile)
        (channel_index, channels), matrix = convolution.channels[0], _Transforms.of(self.plan.tile).pixels

        def pixel(row: Index, column: Index, channel: Index) -> Operand:
            """Past the image's end it repeats the last pixel, on which only results that are dropped depend."""
            for slide, start, offset in zip(convolution.slides, corner, (row, column), strict=True):
                size = rewriter.index(slide.places[1])
                is_whole = forms.mod(size, self.plan.tile) == 0
                at = start + offset if is_whole else forms.minimum(start + offset, size + _TAPS - 2)
                rewriter.mapping |= {slide.places[0]: at, slide.taps[0]: Index.of(0)}
            rewriter.bind([channel_index], [channel])
            return rewriter.inline(replace(convolution.found.left.block, params=()), [])[0]

        def put(row: Index, column: Index, channel: Index, value: Operand) -> None:
            pixels[row * len(matrix) + column, tile, channel] = value

        _transform(rewriter.builder, matrix, channels, pixel, put)

    def _interpolate(self, tile: Index, sums: "_Buffer") -> None:
        rewriter, plan, corner = self.rewriter, self.plan, self._corner(tile)
        builder, matrix, (filter_index, filters) = rewriter.builder, _Transforms.of(plan.tile).results, plan.filters
        places, total = [slide.places for slide in plan.convolution.slides], plan.convolution.found.sum
        results = _Buffer.new(builder, [plan.tile, plan.tile, filters])

        def get(row: Index, column: Index, filter_: Index) -> Operand:
            return sums[row * matrix.shape[1] + column, tile, filter_]

        def put(row: Index, column: Index, filter_: Index, value: Operand) -> None:
            results[row, column, filter_] = value

        def finish(row: Index, column: Index, filter_: Index) -> None:
            at = [corner[0] + row, corner[1] + column, filter_]
            rewriter.bind(
                [places[0][0], places[1][0], filter_index, total.result], [*at, results[row, column, filter_]]
            )
            rewriter.emit_all(op for op in plan.loop.body.ops if op is not total)

        _transform(builder, matrix, filters, get, put)
        sizes = [rewriter.index(size) for _, size in places]
        inside = [
            plan.tile if forms.mod(size, plan.tile) == 0 else builder.named(forms.minimum(plan.tile, size - start))
            for size, start in zip(sizes, corner, strict=True)
        ]
        builder.forall([*inside, filters], finish)


@dataclass(frozen=True)
class _Buffer:
    """Planes of rows, each followed by a gap."""

    builder: Builder
    ref: Operand
    plane: Index
    row: IndexLike

    @staticmethod
    def new(builder: Builder, sizes: Sequence[IndexLike], gap: int = 0) -> "_Buffer":
        plane = product(sizes[1:]) + gap
        return _Buffer(builder, builder.alloc(F32, [sizes[0], plane]), plane, sizes[2])

    def _position(self, at: Sequence[IndexLike]) -> Index:
        return self.plane * at[0] + Index.of(self.row) * at[1] + at[2]

    def __getitem__(self, at: Sequence[IndexLike]) -> Operand:
        return self.builder.load(self.ref, self._position(at))

    def __setitem__(self, at: Sequence[IndexLike], value: Operand) -> None:
        self.builder.store(self.ref, self._position(at), value)


def _transform(
    builder: Builder,
    matrix: Matrix,
    channels: Index,
    get: Callable[[Index, Index, Index], Operand],
    put: Callable[[Index, Index, Index, Operand], None],
) -> None:
    """`matrix @ x @ matrix.T` for each channel, one side at a time so that a step's values fit the registers."""
    made, given = matrix.shape
    half = _Buffer.new(builder, [made, given, channels])

    def down(column: Index, channel: Index) -> None:
        values = [get(Index.of(row), column, channel) for row in range(given)]
        for row, value in enumerate(_applied(builder, matrix, values)):
            half[row, column, channel] = value

    def across(row: Index, channel: Index) -> None:
        values = [half[row, column, channel] for column in range(given)]
        for column, value in enumerate(_applied(builder, matrix, values)):
            put(row, Index.of(column), channel, value)

    builder.forall([given, channels], down)
    builder.forall([made, channels], across)


def _applied(builder: Builder, matrix: Matrix, values: Sequence[Operand]) -> list[Operand]:
    """Opposite points differ only in signs. Terms are grouped so that the builder finds what they share."""

    def combined(terms: Sequence[tuple[float, Operand]]) -> tuple[float, Operand]:
        """As a multiple of a sum whose last term has the coefficient 1."""
        *rest, (scale, total) = terms
        for coefficient, value in rest:
            if abs(ratio := coefficient / scale) == 1:
                total = builder.apply("add" if ratio > 0 else "subtract", total, value)
            else:
                total = builder.apply("fma", value, Const(ratio, F32), total)
        return scale, total

    def row_of(coefficients: Sequence[float]) -> Operand:
        groups: dict[int, list[tuple[float, Operand]]] = defaultdict(list)
        for at, coefficient in enumerate(coefficients):
            if coefficient:  # a square matrix has a column for each power, and the other one for each point
                groups[at % 2 if len(matrix) == len(values) else (at + 1) // 2].append((coefficient, values[at]))
        scale, total = combined(sorted(map(combined, groups.values()), key=lambda term: term[0] == 1))
        return total if scale == 1 else builder.apply("multiply", total, Const(scale, F32))

    return [row_of(row) for row in matrix.tolist()]
