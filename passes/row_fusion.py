"""Computes a temporary inside the outer loops of its only consumer, one slice at a time.

Softmax and layer normalisation become one pass over each row this way, and attention one pass over each head:
the slices stay in cache, and the whole temporaries are never allocated.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field

from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand, values_of
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.positions import coordinates_by_cases
from msc.passes.analysis.survey import Survey, accesses, survey
from msc.passes.rewriter import Operands, Rewriter, map_functions
from msc.passes.schedule.axes import best_axis

_LEVELS = 3


@dataclass(frozen=True)
class _Temporary:
    """A buffer that one loop fills, in row-major order, and that is otherwise only loaded from."""

    alloc: Op
    fill: Op
    readers: frozenset[Op]


@dataclass
class _Group:
    """`axes` gives, for each member's loop, its axes that the group's outer loops stand for."""

    consumer: Op
    axes: dict[Op, tuple[int, ...]] = field(default_factory=dict)
    temporaries: list[_Temporary] = field(default_factory=list)
    positions: dict[Op, list[Index]] = field(default_factory=dict)  # of each load from a temporary


def fuse_rows(module: Module) -> Module:
    for _ in range(_LEVELS):
        aliasing = Aliasing(module)
        groups = [group for function in module.functions.values() for group in _find_groups(function, aliasing)]
        if not groups:
            break
        module = map_functions(module, _Nester(groups).function)
    return module


def _find_groups(function: Function, aliasing: Aliasing) -> list[_Group]:
    if arrays.FORALL not in function.primitives:
        return []
    facts, groups = survey(function.body), list[_Group]()
    # A GPU's threads share out one level of inner loops, and its products are kernels of their own.
    shared_out = {each for op in facts if function.gpu and op.primitive in arrays.PARALLEL for each in op.regions}
    for block in (block for block in function.blocks if block not in shared_out):
        taken = {op for op in block.ops if function.gpu and find_contraction(op) is not None}
        temporaries = {fill: each for fill, each in _temporaries(block).items() if fill not in taken}
        buffers = {each.alloc.result for each in temporaries.values()}
        for position, op in reversed(list(enumerate(block.ops))):
            if op.primitive is arrays.FORALL and op not in taken:
                group = _grow(op, block.ops[:position], temporaries, buffers, facts, aliasing)
                if group.temporaries and not (function.gpu and _leaves_sums_to_few(group)):
                    taken.update(group.axes)
                    groups.append(group)
    return groups


def _leaves_sums_to_few(group: _Group) -> bool:
    """Whether each of the consumer's reductions would fall to one thread of a GPU's group."""
    loop = group.consumer
    return len(group.axes[loop]) < len(loop.operands) and any(op.primitive is arrays.REDUCE for op in loop.body.ops)


def _temporaries(block: Block) -> dict[Op, _Temporary]:
    """By the loop that fills each."""
    users: dict[Value, list[Op]] = defaultdict(list)
    for op in block.ops:
        for value in op.uses:
            users[value].append(op)
    found = {}
    for alloc in block.ops:
        if alloc.primitive is not memory.ALLOC or alloc.result in values_of(block.yields) or not users[alloc.result]:
            continue
        fill, *readers = users[alloc.result]
        if fill.primitive is not arrays.FORALL or fill.operands != alloc.operands or not fill.body.ops:
            continue
        *rest, store = fill.body.ops
        if (
            store.operands[:2] != (alloc.result, row_major(fill.body.params, fill.sizes))
            or store.primitive is not memory.STORE
        ):
            continue
        if any(op.effects & Effect.WRITE or alloc.result in op.uses for op in rest):
            continue
        if all(
            op.primitive is memory.LOAD for reader in readers for op in reader.walk() if alloc.result in op.operands
        ):
            found[fill] = _Temporary(alloc, fill, frozenset(readers))
    return found


def _sharable(loop: Op) -> list[int]:
    """The axes along which a loop can be cut at no loss: not those over which a product reuses its factors."""
    product = find_contraction(loop)
    return [axis for axis, index in enumerate(loop.body.params) if product is None or index in product.batch]


def _grow(
    consumer: Op,
    earlier: Sequence[Op],
    temporaries: dict[Op, _Temporary],
    buffers: Set[Value],
    facts: Survey,
    aliasing: Aliasing,
) -> _Group:
    """The nearest temporary that fits decides the outer loops, and the others must fit all of those."""
    # The last axis is kept for vectors, unless reductions inside will take them.
    reduces_rows = best_axis(consumer) is None and any(op.primitive is arrays.REDUCE for op in consumer.body.ops)
    outer = len(consumer.operands) - (not reduces_rows)
    group = _Group(consumer, {consumer: tuple(axis for axis in _sharable(consumer) if axis < outer)})
    passed, wanted = [consumer], {value for value in consumer.uses if value in buffers}
    for op in reversed(earlier):
        if not wanted:
            break
        if (temporary := temporaries.get(op)) is not None:
            wanted.discard(temporary.alloc.result)
        if temporary is not None and temporary.readers and temporary.readers <= group.axes.keys():
            can_move = not any(aliasing.may_disturb(later, op) for later in passed)
            if can_move and _add(group, temporary, facts):
                wanted.update(value for value in op.uses - {temporary.alloc.result} if value in buffers)
                continue
        if op.effects & Effect.WRITE:
            passed.append(op)
    return group


def _add(group: _Group, temporary: _Temporary, facts: Survey) -> bool:
    sizes, positions = temporary.fill.sizes, {}
    choices = [set(_sharable(temporary.fill)) for _ in group.axes[group.consumer]]
    for reader in temporary.readers:
        for load in (access for access in accesses(reader) if access.array is temporary.alloc.result):
            if (at := coordinates_by_cases(load.index, sizes, facts[load.op], reader.body)) is None:
                return False
            positions[load.op] = at
            for choice, own in zip(choices, group.axes[reader], strict=True):
                index, size = Index.of(reader.body.params[own]), reader.sizes[own]
                choice &= {axis for axis in choice if at[axis] == index and facts[reader].equal(sizes[axis], size)}
    if not any(choices) or (group.temporaries and not all(choices)):
        return False
    axes = tuple(min(choice) for choice in choices if choice)
    if 0 not in axes:  # a slice that leaves out the slowest axis would be strided
        return False
    group.axes[group.consumer] = tuple(own for own, choice in zip(group.axes[group.consumer], choices) if choice)
    group.axes[temporary.fill] = axes
    group.temporaries.insert(0, temporary)
    group.positions |= positions
    return True


def _others(items: Iterable[Index], axes: tuple[int, ...]) -> list[Index]:
    return [item for axis, item in enumerate(items) if axis not in axes]


class _Nester(Rewriter):
    def __init__(self, groups: Sequence[_Group]) -> None:
        super().__init__()
        self._groups = {group.consumer: group for group in groups}
        self._moved = {op for group in groups for each in group.temporaries for op in (each.alloc, each.fill)}
        self._slices: dict[Operand, tuple[Operand, list[Index], tuple[int, ...]]] = {}
        self._positions = {load: at for group in groups for load, at in group.positions.items()}

    def visit(self, op: Op) -> Operands:
        if op in self._moved:
            return op.results
        if op in self._groups:
            group = self._groups[op]
            sizes = [self.index(op.sizes[axis]) for axis in group.axes[op]]
            self.builder.forall(sizes, lambda *outer: self._emit_slice(group, outer))
            return []
        if op in self._positions:
            held, sizes, axes = self._slices[op.operands[0]]
            at = _others(map(self.index, self._positions[op]), axes)
            return [self.builder.load(held, row_major(at, sizes)) if sizes else held]
        return self.copy(op)

    def _emit_slice(self, group: _Group, outer: Sequence[Index]) -> None:
        for temporary in group.temporaries:
            self._emit_temporary(temporary, group.axes[temporary.fill], outer)
        loop, axes = group.consumer, group.axes[group.consumer]
        self.builder.location = loop.location
        self.builder.forall(
            _others(map(self.index, loop.sizes), axes),
            lambda *inner: self.inline(loop.body, _merged(axes, outer, inner)),
        )

    def _emit_temporary(self, temporary: _Temporary, axes: tuple[int, ...], outer: Sequence[Index]) -> None:
        """A slice of one element stays a scalar."""
        fill, builder = temporary.fill, self.builder
        body = Block(fill.body.params, fill.body.ops[:-1], fill.body.ops[-1].operands[2:])
        sizes = _others(map(self.index, fill.sizes), axes)
        builder.location = fill.location

        def element(*inner: Index) -> Operand:
            return self.inline(body, _merged(axes, outer, inner))[0]

        if sizes:
            held = builder.emit(memory.ALLOC, sizes, [temporary.alloc.result.type])[0]
            builder.forall(sizes, lambda *inner: builder.store(held, row_major(inner, sizes), element(*inner)))
        else:
            held = element()
        self._slices[temporary.alloc.result] = held, sizes, axes


def _merged(axes: tuple[int, ...], outer: Sequence[Index], inner: Sequence[Index]) -> list[Index]:
    rest = iter(inner)
    return [outer[axes.index(axis)] if axis in axes else next(rest) for axis in range(len(outer) + len(inner))]
