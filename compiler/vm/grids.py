"""Runs a parallel operation at many points at once, holding each scalar as an array that broadcasts over them.

A nested domain adds its axes on the left, so the arrays of the regions around it need no reshaping.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import numpy.typing as npt

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Effect, Op, Operand, values_of
from msc.compiler.ir.types import DType, Ref
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import element_of
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.compiler.vm import reductions
from msc.compiler.vm.environment import Environment, empty_tensor, length_of, outside
from msc.compiler.vm.exceptions import blame

_TILE_POINTS = 1 << 17  # of a domain that is run at once
_TERM_POINTS = 1 << 21  # of the terms of a reduction, with the domains around it

_SAME_EVERYWHERE = frozenset(
    {memory.LENGTH, memory.CONSTANT, memory.GLOBAL, memory.STATE, memory.GET_FIELD, memory.SAME}
    | {memory.REINTERPRET, memory.REGROUP, memory.FREEZE}
)
_ON_SCALARS = frozenset({memory.LOAD, control.IF, control.FOR, control.WHILE, arrays.REDUCE, arrays.FORALL})

Tile = tuple[range, ...]


def fits_grid(op: Op) -> bool:
    """Whether only scalars differ between the points of a parallel operation."""

    def fits(inner: Op) -> bool:
        if inner.primitive in _ON_SCALARS:
            return all(isinstance(result.type, DType) for result in inner.results)
        if inner.primitive is memory.STORE:
            return isinstance(inner.operands[2].type, DType)
        return isinstance(inner.primitive, ScalarFunction) or inner.primitive in _SAME_EVERYWHERE

    return all(fits(inner) for region in op.regions for inner in region.walk())


def run_on_grid(op: Op, values: Environment) -> list[Any]:
    """The results of a parallel operation that `fits_grid`."""
    return _Grid(values.seen_by(op), writes=bool(op.effects & Effect.WRITE)).run(op)


def _tiles(sizes: Sequence[int], points: int) -> Iterator[Tile]:
    """Covers a domain with boxes of at most `points`, splitting its first axes first."""
    steps = []
    for size in reversed(sizes):
        steps.append(max(1, min(size, points)))
        points //= steps[-1]
    cuts = (
        [range(at, min(at + step, size)) for at in range(0, size, step)] for size, step in zip(sizes, reversed(steps))
    )
    return itertools.product(*cuts) if min(sizes, default=1) > 0 else iter(())


def _shape(tile: Tile) -> tuple[int, ...]:
    return tuple(map(len, tile))


def _final_product(op: Op) -> Op | None:
    """The multiplication that a sum's body ends with."""
    last = op.body.ops[-1] if op.attributes["op"] == "add" and op.body.ops else None
    if last is None or last.primitive.name != "multiply" or op.body.yields[0] is not last.result:
        return None
    return last


def _inputs(block: Block, operand: Operand) -> set[Value]:
    """The values that `operand` is computed from, in `block` and outside it."""
    needed = set(values_of([operand]))
    for op in reversed(block.ops):
        if not needed.isdisjoint(op.results):
            needed = needed.difference(op.results) | op.uses
    return needed


@dataclass(frozen=True)
class _Grid:
    """A set of points: a box of `shape`, less those where `mask` is false. At least one point remains.

    `axes` gives, for each index of a domain, its axis counted from the right and its first value.
    """

    values: Environment
    writes: bool
    shape: tuple[int, ...] = ()
    axes: Mapping[Value, tuple[int, int]] = field(default_factory=dict)
    mask: npt.NDArray[np.bool_] | None = None

    def run(self, op: Op) -> list[Any]:
        results: list[Any] = _RUNNERS[op.primitive](self, op)
        return results

    def block(self, block: Block) -> list[Any]:
        self._ops(block.ops)
        return [self.values.typed(item) for item in block.yields]

    def _ops(self, ops: Iterable[Op]) -> None:
        for op in ops:
            try:
                if op.primitive in _RUNNERS:
                    self.values.bind_all(op.results, self.run(op))
                else:
                    self.values.evaluate(op)
            except Exception as error:
                raise blame(op, error)  # noqa: B904 (`blame` sets the cause)

    # Sets of points

    def _where(self, condition: Any) -> _Grid | None:
        if np.all(condition):
            return self
        mask = condition if self.mask is None else self.mask & condition
        return replace(self, mask=mask) if np.any(mask) else None

    def _extended(self, tile: Tile, *params: Sequence[Value]) -> _Grid:
        """This grid times a box. Each of `params` names the box's axes."""
        axes = dict(self.axes)
        for names in params:
            for position, (name, span) in enumerate(zip(names[::-1], tile[::-1], strict=True), start=len(self.shape)):
                axes[name] = -1 - position, span.start
                indices = np.arange(span.start, span.stop).reshape(-1, *[1] * position)
                self.values[name] = indices if len(span) > 1 else span.start
        return replace(self, shape=_shape(tile) + self.shape, axes=axes)

    def _limits(self, op: Op) -> tuple[list[int], list[tuple[Value, Any]]]:
        """The sizes of a box that holds the domain of every point, and the indices that stop short of it."""
        sizes = self.values.read_all(op.operands)
        ragged = [(index, size) for index, size in zip(op.body.params, sizes) if np.ndim(size)]
        live = True if self.mask is None else self.mask
        return [int(np.where(live, size, 0).max()) if np.ndim(size) else size for size in sizes], ragged

    def _inside(self, ragged: Iterable[tuple[Value, Any]]) -> Any:
        inside = np.True_
        for index, size in ragged:
            inside = inside & (self.values[index] < size)
        return inside

    def _points(self, values: Iterable[Value]) -> int:
        """The number of points between which some of `values` differ."""
        held = (self.values.get(value) for value in values if isinstance(value.type, DType))
        return math.prod(np.broadcast_shapes(*{item.shape for item in held if isinstance(item, np.ndarray)}))

    # Memory

    def _window(self, array: Any, index: Index) -> npt.NDArray[Any] | None:
        """The elements at `index` as a strided view, if it is affine and the whole box is in range."""
        start, strides = 0, [0] * len(self.shape)
        for monomial, coefficient in index.terms:
            axis = None
            for factor in monomial:
                if axis is None and isinstance(factor, Value) and factor in self.axes:
                    axis, first = self.axes[factor]
                    continue
                number = self.values[factor] if isinstance(factor, Value) else self.values.read(Index.of(factor))
                if isinstance(number, np.ndarray):
                    return None
                coefficient *= number
            start += coefficient if axis is None else coefficient * first
            if axis is not None and self.shape[axis] > 1:
                strides[axis] += coefficient
        reaches = [stride * (size - 1) for stride, size in zip(strides, self.shape)]
        low, high = start + sum(min(r, 0) for r in reaches), start + sum(max(r, 0) for r in reaches)
        if low < 0 or high >= length_of(array):
            return None
        shape = [size if stride else 1 for stride, size in zip(strides, self.shape)]
        width = array.itemsize
        return np.ndarray(shape, array.dtype, array, start * width, [stride * width for stride in strides])

    def _positions(self, array: Any, index: Index) -> Any:
        """The value of `index`, checked at the live points and made harmless at the others."""
        at = np.asarray(self.values.typed(index))
        if at.min() >= 0 and at.max() < length_of(array):
            return at
        stray = at.view(np.uint64) >= length_of(array)
        live = stray if self.mask is None else stray & self.mask
        if live.any():
            raise outside(np.broadcast_to(at, live.shape)[live][0], array)
        return np.where(stray, 0, at)

    def load(self, op: Op) -> list[Any]:
        array = self.values.read(op.operands[0])
        window = self._window(array, op.index(1))
        if window is None:
            at = self._positions(array, op.index(1))
            return [array[at]]
        if window.size == 1:
            return [window.flat[0]]
        return [window.copy() if self.writes and isinstance(op.operands[0].type, Ref) else window]

    def store(self, op: Op) -> list[Any]:
        array, value = self.values.read(op.operands[0]), self.values.typed(op.operands[2])
        window = self._window(array, op.index(1)) if self.mask is None else None
        if window is not None and np.broadcast_shapes(window.shape, np.shape(value)) == window.shape:
            window[...] = value
        else:
            at = self._positions(array, op.index(1))
            at, value, live = np.broadcast_arrays(at, value, True if self.mask is None else self.mask)
            array[at[live]] = value[live]
        return []

    # Control

    def branch(self, op: Op) -> list[Any]:
        condition = self.values.read(op.operands[0])
        arms = zip((self._where(condition), self._where(np.logical_not(condition))), op.regions)
        answers = [grid.block(region) for grid, region in arms if grid is not None]
        return answers[0] if len(answers) == 1 else [np.where(condition, *pair) for pair in zip(*answers)]

    def loop(self, op: Op) -> list[Any]:
        """Steps all points together; one that has finished keeps its values."""
        carried = [self.values.typed(operand) for operand in op.operands]
        count = carried.pop(0) if op.primitive is control.FOR else None
        running: Any = np.True_
        for step in itertools.count():
            if count is not None:
                running = running & (step < count)
            if (grid := self._where(running)) is None:
                break
            self.values.bind_all(op.body.params, carried if count is None else [step, *carried])
            go_on, *following = grid.block(op.body)
            carried = following if grid is self else [np.where(running, *pair) for pair in zip(following, carried)]
            running = running & go_on
        return carried

    # Domains

    def build(self, op: Op) -> list[Any]:
        dtype = element_of(op.result)
        assert isinstance(dtype, DType)
        tensor = empty_tensor(dtype, self.values.read_all(op.operands))
        for tile in _tiles(tensor.shape, _TILE_POINTS):
            (elements,) = self._extended(tile, op.body.params).block(op.body)
            tensor[tuple(slice(span.start, span.stop) for span in tile)] = elements
        return [tensor.reshape(-1)]

    def forall(self, op: Op) -> list[Any]:
        sizes, ragged = self._limits(op)
        for tile in _tiles(sizes, _TILE_POINTS // math.prod(self.shape)):
            box = self._extended(tile, op.body.params)
            if (grid := box._where(self._inside(ragged))) is not None:
                grid.block(op.body)
        return []

    def reduce(self, op: Op) -> list[Any]:
        if len(op.results) > 1:
            pairs = zip(op.results, op.body.yields, strict=True)
            singles = (
                replace(op, results=(total,), regions=(replace(op.body, yields=(term,)),)) for total, term in pairs
            )
            return [self.reduce(single)[0] for single in singles]
        reducer, dtype, rank = op.attributes["op"], op.result.type, len(self.shape)
        assert isinstance(dtype, DType)
        identity = arrays.identity(reducer, dtype)
        sizes, ragged = self._limits(op)
        product = None if ragged else _final_product(op)
        if product is None:
            width = self._points(op.uses)
        else:
            width = max(
                self._points(_inputs(op.body, factor).difference(op.body.params)) for factor in product.operands
            )

        def part(tile: Tile) -> Any:
            box = self._extended(tile, op.body.params)
            if product is not None:
                box._ops(op.body.ops[:-1])
                left, right = map(self.values.typed, product.operands)
                return reductions.fold_products(left, right, _shape(tile), rank)
            inside = self._inside(ragged)
            if (grid := box._where(inside)) is None:
                return identity
            (terms,) = grid.block(op.body)
            return reductions.fold(reducer, np.where(inside, terms, identity) if ragged else terms, _shape(tile), rank)

        total = reductions.combine(reducer, map(part, _tiles(sizes, _TERM_POINTS // width)), identity)
        return [total.flat[0] if total.size == 1 else total]

    def contract(self, op: Op) -> list[Any]:
        *sizes, depth = self.values.read_all(op.operands)
        left, right, finish = op.regions
        dtype = left.yields[0].type
        assert isinstance(dtype, DType)

        def part(outer: Tile, inner: Tile) -> Any:
            b, i, j = ((span,) for span in outer)
            (lb, li, lk), (rb, rk, rj) = ([(param,) for param in region.params] for region in (left, right))
            grid = self._extended(j, rj)._extended(i, li)._extended(b, lb, rb)._extended(inner, lk, rk)
            return reductions.fold_products(grid.block(left)[0], grid.block(right)[0], _shape(inner), rank=3)

        for tile in _tiles(sizes, _TILE_POINTS):
            width = len(tile[0]) * max(len(tile[1]), len(tile[2]))
            parts = (part(tile, inner) for inner in _tiles([depth], _TERM_POINTS // width))
            self.values.bind(finish.params[3], reductions.combine("add", parts, dtype.numpy.type(0)))
            self._extended(tile, finish.params[:3]).block(finish)
        return []


_RUNNERS = {
    memory.LOAD: _Grid.load,
    memory.STORE: _Grid.store,
    control.IF: _Grid.branch,
    control.FOR: _Grid.loop,
    control.WHILE: _Grid.loop,
    arrays.BUILD: _Grid.build,
    arrays.FORALL: _Grid.forall,
    arrays.REDUCE: _Grid.reduce,
    arrays.CONTRACT: _Grid.contract,
}
