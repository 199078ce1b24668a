"""Rolls up a convolution that was written tap by tap: a stack of shifted slices, or a sum of their products."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Factor, Index, IndexLike, row_major
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.ir.printer import fingerprint
from msc.compiler.ir.types import SIZE
from msc.compiler.ir.values import TRUE, Const, Value
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.survey import ranges
from msc.passes.analysis.windows import by_stride, typical
from msc.passes.dead_code import remove_dead_code
from msc.passes.fusion import fuse_producers
from msc.passes.promotion import promote_refs
from msc.passes.rewriter import Operands, Rewriter, map_functions, substituted

_MIN_TAPS, _MAX_UNROLLED = 3, 7


def _offsets(op: Op) -> list[Index]:
    """Where each access of a flat loop starts."""
    starts: dict[Factor, Index] = dict.fromkeys(op.body.params, ZERO)
    return [forms.substitute(each.index(1), starts.get) for each in op.body.ops if _is_access(each)]


def _is_access(op: Op) -> bool:
    return op.primitive in (memory.LOAD, memory.STORE)


def _shifted(op: Op, shifts: Sequence[Index]) -> Block:
    by = iter(shifts)

    def moved(each: Op) -> Op:
        array, _, *rest = each.operands
        return replace(each, operands=(array, each.index(1) + next(by), *rest))

    return replace(op.body, ops=tuple(moved(each) if _is_access(each) else each for each in op.body.ops))


def _likeness(op: Op) -> Hashable:
    return fingerprint(replace(op, regions=(_shifted(op, [-offset for offset in _offsets(op)]),)))


def _rolled(family: Sequence[Op]) -> Op | None:
    """One loop with two more axes, for loops that differ only by offsets which lie on a grid."""
    starts, count = [*map(_offsets, family)], len(family)
    if count < _MIN_TAPS or len({*map(_likeness, family)}) > 1:
        return None
    if any(not offset.values <= family[0].uses for own in starts for offset in own):  # some data picks the elements
        return None
    for width in (width for width in range(count, 1, -1) if count % width == 0):
        steps = [
            (down - first, across - first) for first, down, across in zip(starts[0], starts[width % count], starts[1])
        ]

        moves = ([*map(Index.__sub__, own, starts[0])] for own in starts)
        if all(move == _moves(steps, *divmod(n, width)) for n, move in enumerate(moves)):
            taps, first = (Value(SIZE), Value(SIZE)), family[0]
            body = replace(_shifted(first, _moves(steps, *taps)), params=(*taps, *first.body.params))
            sizes = (Index.of(count // width), Index.of(width), *first.operands)
            return replace(first, operands=sizes, regions=(body,))
    return None


def _moves(steps: Sequence[tuple[Index, Index]], row: IndexLike, column: IndexLike) -> list[Index]:
    return [down * row + across * column for down, across in steps]


# Stacks


def roll_stacks(module: Module) -> Module:
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        return substituted(function, dict(pair for block in function.blocks for pair in _stacks(block, aliasing)))

    return map_functions(module, change, [arrays.FORALL])


def _stacks(block: Block, aliasing: Aliasing) -> Iterator[tuple[Op, Op | None]]:
    """Consecutive copies between two arrays, which together write each element of a block once."""

    def ends(op: Op) -> tuple[Operand, ...]:
        is_copy = op.primitive is arrays.FORALL and [each.primitive for each in op.body.ops] == [
            memory.LOAD,
            memory.STORE,
        ]
        return tuple(each.operands[0] for each in op.body.ops) if is_copy else ()

    for pair, group in itertools.groupby(block.ops, ends):
        copies = list(group)
        if not pair or (copies[0].body.ops[0].effects and aliasing.may_overlap(*pair)) or not (loop := _rolled(copies)):
            continue
        position = loop.body.ops[-1].index(1)
        if position == row_major(*zip(*by_stride([axis for axis in ranges(loop) if axis[1] != 1], position))):
            yield from zip(copies, [loop, *[None] * len(copies)])


# Sums


def roll_sums(module: Module) -> Module:
    """All of a sum's products are fused into it on trial, which is taken back unless they then roll into one."""
    unrolled = map_functions(module, _unrolled, [control.FOR])
    trial = module if unrolled is module else fuse_producers(remove_dead_code(promote_refs(remove_dead_code(unrolled))))
    if (marked := map_functions(trial, _with_terms_virtual, [arrays.REDUCE])) is trial:
        return module
    trial = remove_dead_code(fuse_producers(marked))
    trial = remove_dead_code(map_functions(trial, _with_sums_rolled, [arrays.REDUCE]))
    left = (op for op in trial.walk() if "term" in op.attributes or any(len(family) > 1 for family in _families(op)))
    return module if any(left) else trial


def _adds_products(loop: Op) -> bool:
    """Whether it is a short loop of `total = total + product`, or a nest of them."""
    if loop.primitive is not control.FOR or not 0 < (loop.index(0).constant or 0) <= _MAX_UNROLLED:
        return False
    if len(loop.results) != 1 or loop.body.yields[0] != TRUE:
        return False
    match loop.body.ops:
        case [inner]:
            return _adds_products(inner)
        case [Op(primitive=memory.FREEZE) as total, build, Op(primitive=memory.THAW)]:
            return (found := find_contraction(build)) is not None and total.result not in found.sum.uses
    return False


def _unrolled(function: Function) -> Function:
    return _Unroller().function(function) if any(map(_adds_products, function.body.walk())) else function


class _Unroller(Rewriter):
    def visit(self, op: Op) -> Operands:
        if not _adds_products(op):
            return self.copy(op)
        carried = self.operands(op.operands[1:])
        for index in range(op.index(0).constant_term):
            carried = self.inline(op.body, [Index.of(index), *carried])[1:]
        return carried


def _sources(total: Op) -> tuple[Operand, ...]:
    return tuple(op.operands[0] for op in total.body.ops if op.primitive is memory.LOAD)


def _with_terms_virtual(function: Function) -> Function:
    uses = Counter(operand for op in function.body.walk() for operand in op.operands)
    products: dict[Hashable, list[Op]] = defaultdict(list)
    for block in function.blocks:
        for op in block.ops:
            if (found := find_contraction(op)) is not None:
                products[block, _sources(found.sum)].append(op)
    terms = [op for family in products.values() if len(family) >= _MIN_TAPS for op in family[:-1]]
    once = (op for op in terms if op.primitive is arrays.BUILD and uses[op.result] == 1)
    return substituted(function, {op: replace(op, attributes={"virtual": True, "term": True}) for op in once})


def _families(nest: Op) -> Iterator[list[Op]]:
    """The sums directly in a product's nest, by the arrays that they read."""
    found: dict[Hashable, list[Op]] = defaultdict(list)
    for op in nest.body.ops if find_contraction(nest) is not None else ():
        if op.primitive is arrays.REDUCE and op.attributes["op"] == "add" and len(op.results) == 1:
            found[_sources(op)].append(op)
    return iter(found.values())


def _with_sums_rolled(function: Function) -> Function:
    uses = Counter(operand for op in function.body.walk() for operand in op.operands)
    uses.update(item for block in function.blocks for item in block.yields)
    sums = {term: op.result for op in function.body.walk() if op.primitive.name == "add" for term in op.operands}

    def whole(term: Operand) -> Operand:
        while uses[term] == 1 and term in sums:
            term = sums[term]
        return term

    changes: dict[Op, Op | None] = {}
    for family in (family for op in function.body.walk() for family in _families(op)):
        family.sort(key=lambda op: [*map(typical, _offsets(op))])
        if len({whole(op.result) for op in family}) == 1 and (total := _rolled(family)) is not None:
            nothing = replace(total, operands=(), regions=(Block((), (), (Const(-0.0, total.result.type),)),))
            changes |= {op: total if op is family[0] else replace(nothing, results=op.results) for op in family}
    return substituted(function, changes)
