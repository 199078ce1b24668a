"""Proves that the iterations of a loop touch no element that another one writes."""

from collections.abc import Callable, Sequence

from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import Factor, Index
from msc.compiler.ir.nodes import Op, Operand
from msc.compiler.ir.values import Value
from msc.passes.analysis.positions import split_at
from msc.passes.analysis.survey import Access, Survey, accesses, ranges

_MAX_ACCESSES = 200

MayOverlap = Callable[[Operand, Operand], bool]


def is_independent(loop: Op, facts: Survey, may_overlap: MayOverlap) -> bool:
    shared = [access for access in accesses(loop) if access.array in loop.uses and access.op.effects]
    return len(shared) <= _MAX_ACCESSES and not any(
        conflicts(loop, write, other, facts, may_overlap) for write in shared if write.writes for other in shared
    )


def conflicts(loop: Op, write: Access, other: Access, facts: Survey, may_overlap: MayOverlap) -> bool:
    """Whether two accesses inside `loop` may meet at one element from different points of its domain."""
    if not may_overlap(write.array, other.array):
        return False
    if write.array is not other.array:
        return True
    twins: dict[Value, Value] = {}  # the loop's own values, as another iteration has them

    def twin(factor: Factor) -> Index | None:
        if not isinstance(factor, Value) or factor in loop.uses:
            return None
        return Index.of(twins.setdefault(factor, Value(factor.declared)))

    both = facts[write.op].child()
    for index, size in other.ranges:
        extent = forms.substitute(size, twin)
        twin(index)
        both.assume_index(twins[index], extent)
    gaps = [mine - forms.substitute(theirs, twin) for mine, theirs in _paired_coordinates(write, other, facts)]
    if any(both.equal(gap, 0) is False for gap in gaps):
        return False
    return not all(_pins(gaps, index, twins[index], both) for index, _ in ranges(loop))


def _pins(gaps: Sequence[Index], index: Value, twin: Value, facts: Facts) -> bool:
    """Whether some gap is zero only when the two iterations have the same index."""
    steps = ((gap, gap.stride(index)) for gap in gaps)
    return any(
        step is not None and gap == step * (Index.of(index) - twin) and facts.equal(step, 0) is False
        for gap, step in steps
    )


def _paired_coordinates(a: Access, b: Access, facts: Survey) -> list[tuple[Index, Index]]:
    """Cuts two positions at the same strides, so that they are equal only if each pair of parts is."""
    strides = [access.index.stride(index) for access in (a, b) for index, _ in access.ranges]
    sizes = dict.fromkeys(-s if facts[a.op].less(s, 0) else s for s in strides if s is not None and s.terms)
    left, right, pairs = a.index, b.index, []
    for size in sorted(sizes, key=lambda size: max((len(m), abs(scale)) for m, scale in size.terms), reverse=True):
        if size != 1 and size.values <= a.around[0][0].uses:
            mine, theirs = split_at(left, size, facts[a.op]), split_at(right, size, facts[b.op])
            if mine is not None and theirs is not None:
                pairs.append((mine[0], theirs[0]))
                left, right = mine[1], theirs[1]
    return [*pairs, (left, right)]
