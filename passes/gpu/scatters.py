"""Runs on the device the loops that write at positions given by data: `np.add.at`, `bincount`, `x[at] = values`.

Each round gets a thread, and threads meet only in atomic operations on integers, whose order leaves no trace. So every
run gives the same bits. Where positions repeat, plain stores find out first whose round is the last.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msc.compiler.builder import Builder
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index, product, row_major
from msc.compiler.ir.nodes import Block, Effect, Module, Op, Operand, values_of
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import F32, F64, I64, DType
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.survey import Access, accesses, ranges
from msc.passes.gpu.fixed_point import Sweep, Update, add_in_any_order
from msc.passes.gpu.launchers import HostRewriter, launch, rewrite_launchers
from msc.passes.options import Options
from msc.passes.parallelizing import fits_in_a_kernel
from msc.passes.rewriter import Operands, Rewriter

_FOR_INTEGERS = {name: name for name in memory.COMBINERS} | {"subtract": "add"}


@dataclass(frozen=True)
class Scatter:
    """What a loop nest does to one array. `levels` has, from the outside in, the loops that are axes of the grid."""

    levels: Sequence[Sequence[Op]]
    target: Operand
    combiner: str
    updates: Mapping[Op, Op | None]  # for each store, what joins its term to the old element

    @property
    def sizes(self) -> list[Index]:
        return [forms.maximum(0, size) for loops in self.levels for _, size in ranges(loops[0])]


def find_scatters(loop: Op, aliasing: Aliasing, fast_math: bool) -> list[Scatter]:
    """One for each array that the loop writes, or none."""
    if not _is_plain(loop) or loop.effects & ~(Effect.READ | Effect.WRITE) or not fits_in_a_kernel(loop):
        return []
    among = [access for access in accesses(loop) if access.op.effects]
    stores = [access for access in among if access.writes]
    if not any(_is_scattered(store, loop) for store in stores):
        return []
    found = []
    for target in dict.fromkeys(store.array for store in stores):
        related = [access for access in among if aliasing.may_overlap(access.array, target)]
        if any(access.array is not target for access in related) or not (each := _scatter(loop, related, fast_math)):
            return []
        found.append(each)
    return found


def _is_plain(loop: Op) -> bool:
    return loop.primitive is arrays.FORALL or (loop.primitive is control.FOR and loop.body.yields == (TRUE,))


def _is_scattered(store: Access, loop: Op) -> bool:
    """A few taps that each add a whole array, as in a convolution's gradient, are better off as a launch for each."""
    if not store.index.values <= loop.uses.union(index for index, _ in store.ranges):
        return True
    return "summed" in store.op.attributes and all(op.primitive is not arrays.FORALL for op, _ in store.around)


def _scatter(loop: Op, among: Sequence[Access], fast_math: bool) -> Scatter | None:
    stores, target = [access for access in among if access.writes], among[0].array
    dtype = element_of(target)
    if not isinstance(dtype, DType):
        return None
    if len(stores) == len(among):
        return Scatter(_levels(loop, in_order=True), target, "replace", {store.op: None for store in stores})
    updates = {store.op: _update(store) for store in stores}
    names = {_FOR_INTEGERS.get(update.primitive.name) if update else None for update in updates.values()}
    if len(among) != 2 * len(stores) or len(names) > 1 or (combiner := names.pop()) is None:
        return None
    levels = _levels(loop, in_order=False)
    if dtype in (F32, F64):
        is_counted = all(
            sum(op.primitive is not control.IF for op, _ in store.around) == len(levels) for store in stores
        )
        is_free = fast_math or all("summed" in store.op.attributes for store in stores)
        return Scatter(levels, target, combiner, updates) if combiner == "add" and is_counted and is_free else None
    return Scatter(levels, target, combiner, updates) if dtype.is_integer and dtype.bytes >= 4 else None


def _update(store: Access) -> Op | None:
    """The operation in `array[at] = operation(array[at], term)`, if nothing else sees the old or the new element."""
    holder, region = store.around[-1]
    block = holder.regions[region]
    before = block.ops[: block.ops.index(store.op)]
    old = next((op for op in reversed(before) if op.operands[:1] == (store.array,)), None)
    if old is None or old.primitive is not memory.LOAD or old.index(1) != store.index:
        return None
    users = [op for op in block.ops if old.result in op.uses]
    if len(users) != 1 or len((update := users[0]).operands) != 2 or len(update.results) != 1:
        return None
    is_chain = (update.operands[0], as_operand(update.result)) == (as_operand(old.result), store.op.operands[2])
    seen = {*values_of([update.operands[1], *block.yields]), *store.index.values}
    seen.update(*(op.uses for op in block.ops if op not in (update, store.op)))
    return update if is_chain and seen.isdisjoint((old.result, update.result)) else None


def _writers(block: Block) -> Iterator[Op]:
    for op in block.ops:
        if op.primitive is control.IF and not op.results:
            yield from (inner for region in op.regions for inner in _writers(region))
        elif op.effects & Effect.WRITE:
            yield op


def _levels(loop: Op, in_order: bool) -> list[list[Op]]:
    """Loops side by side share an axis, unless the grid's points must come `in_order` of the rounds."""
    levels = [[loop]]
    while True:
        inner = [op for each in levels[-1] for op in _writers(each.body)]
        if not all(map(_is_plain, inner)) or len({op.operands for op in inner}) != 1 or (in_order and len(inner) > 1):
            return levels
        if not loop.uses.issuperset(values_of(inner[0].operands)):
            return levels
        levels.append(inner)


def scatter_on_device(module: Module, options: Options) -> Module:
    return rewrite_launchers(module, lambda _, aliasing: _Scatterer(aliasing, options.fast_math), control.FOR)


class _Round(Rewriter):
    """Copies one round of a nest, with `update` in place of the stores to one array, and no others."""

    def __init__(self, outer: Rewriter, scatter: Scatter, point: Sequence[Index], update: Update) -> None:
        super().__init__(outer.builder)
        self.mapping, self._scatter, self._update = outer.mapping, scatter, update
        self._indices: dict[Op, Sequence[Index]] = {}
        for loops in scatter.levels:
            count = len(ranges(loops[0]))
            self._indices.update(dict.fromkeys(loops, point[:count]))
            point = point[count:]

    def visit(self, op: Op) -> Operands:
        if op in self._indices:
            self.inline(op.body, self._indices[op])
        elif op.primitive is not memory.STORE:
            return self.copy(op)
        elif op in self._scatter.updates:
            update = self._scatter.updates[op]
            term = self.operand(op.operands[2] if update is None else update.operands[1])
            is_negated = update is not None and update.primitive.name == "subtract"
            self._update(self.index(op.index(1)), self.builder.apply("negative", term) if is_negated else term)
        return []


class _Scatterer(HostRewriter):
    def __init__(self, aliasing: Aliasing, fast_math: bool) -> None:
        super().__init__()
        self._aliasing, self._fast_math = aliasing, fast_math

    def visit(self, op: Op) -> Operands:
        found = find_scatters(op, self._aliasing, self._fast_math) if op.primitive is control.FOR else []
        for scatter in found:
            self._emit(scatter, op)
        return [] if found else self.copy(op)

    def _emit(self, scatter: Scatter, loop: Op) -> None:
        builder, target, sizes = self.builder, self.operand(scatter.target), list(map(self.index, scatter.sizes))

        def numbered(update_for: Callable[[Index], Update]) -> None:
            def point(*at: Index) -> None:
                _Round(self, scatter, at, update_for(row_major(at, sizes))).emit_all([loop])

            launch(builder, sizes, point)

        def sweep(update: Update) -> None:
            numbered(lambda _: update)

        values = {store.operands[2] for store in scatter.updates}
        if scatter.combiner == "replace" and (len(values) > 1 or not loop.uses.issuperset(values_of(values))):
            _keep_last(builder, target, sweep, numbered)
        elif scatter.combiner == "add" and element_of(target) in (F32, F64):
            add_in_any_order(builder, target, product(sizes) * len(scatter.updates), sweep)
        else:
            sweep(lambda at, term: builder.combine(scatter.combiner, target, at, term))


def _keep_last(
    builder: Builder, target: Operand, sweep: Sweep, numbered: Callable[[Callable[[Index], Update]], None]
) -> None:
    """Only the positions that are written are ever touched in `last`."""
    last = builder.alloc(I64, [builder.length(target)])

    def store_if_last(number: Index) -> Update:
        return lambda at, value: builder.when(
            builder.apply("equal", builder.load(last, at), number), lambda: builder.store(target, at, value)
        )

    sweep(lambda at, _: builder.combine("replace", last, at, 0))
    numbered(lambda number: lambda at, _: builder.combine("maximum", last, at, number))
    numbered(store_if_last)
