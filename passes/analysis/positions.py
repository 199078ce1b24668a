"""Recovers the structure of a flat position: its coordinates, and how it moves with the loops around it."""

from collections.abc import Sequence

from msc.compiler.builder import Builder
from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import ONE, Atom, Factor, Form, Index, IndexLike, row_major
from msc.compiler.ir.nodes import Block, in_order
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.types import BOOL
from msc.compiler.ir.values import Value
from msc.passes.analysis.survey import Range, indices_in


def split_at(position: Index, size: Index, facts: Facts) -> tuple[Index, Index] | None:
    """(q, r) with position == q * size + r, if r is provably in range(size)."""
    whole, rest = position.divide(size)
    carried = rest.constant_term // size.constant if size.constant else 0
    for shift in (carried, carried - 1, carried + 1):
        if facts.within(rest - shift * size, size):
            return whole + shift, rest - shift * size
    return None


def coordinates(position: Index, sizes: Sequence[Index], facts: Facts) -> list[Index] | None:
    """The indices of an element of a row-major array, where they can be told without dividing."""
    found: list[Index] = []
    position = facts.simplify(position)
    for size in reversed(sizes[1:]):
        if (parts := split_at(position, facts.simplify(size), facts)) is None:
            return None
        position, last = parts
        found.insert(0, last)
    return [position, *found] if sizes else []


def coordinates_by_cases(position: Index, sizes: Sequence[Index], facts: Facts, block: Block) -> list[Index] | None:
    """Also where the last index wraps round by a flag that the block computes, as that of a rolled array does."""
    if (found := coordinates(position, sizes, facts)) is not None:
        return found
    makers = {result: op for op in block.ops for result in op.results}
    for flag in in_order(position.values & makers.keys()):
        truth = makers[flag].operands[0] if makers[flag].primitive.name == "cast" else None
        if not isinstance(truth, Value) or truth.type is not BOOL or truth not in makers:
            continue
        cases = []
        for holds in (False, True):
            builder = Builder()
            builder.scope = Scope(None, (), facts.child())
            builder.append(makers[truth])
            builder.assume(truth, holds)
            known: dict[Factor, Index] = {flag: Index.of(holds)}
            at = coordinates(forms.substitute(position, known.get), sizes, builder.facts)
            cases.append(at and at[:-1])
        if cases[0] and cases[0] == cases[1]:
            return [*cases[0], position - row_major([*cases[0], 0], sizes)]
    return None


def unravel(position: Index, sizes: Sequence[Index], facts: Facts) -> list[Index]:
    """The indices of an element, by division where need be.

    A remainder is written as `p - size * div(p, size)`, so that the divisions cancel in any row-major use.
    """
    found: list[Index] = []
    for size in map(facts.simplify, reversed(sizes[1:])):
        parts = split_at(position, size, facts)
        whole = forms.floordiv(position, size) if parts is None else parts[0]
        found.insert(0, position - whole * size)
        position = whole
    return [position, *found] if sizes else []


def part_of(length: Index, parts: IndexLike, number: Index) -> tuple[Index, Index]:
    """The start and size of one of so many nearly equal runs that cover range(length). The last ones may be empty."""
    each = forms.ceildiv(length, parts)
    return number * each, forms.maximum(0, forms.minimum(each, length - number * each))


def moves_as_one(block: Block, outer: Value, inner: Range) -> bool:
    """Whether the block uses two indices only as `outer * size + inner`."""
    index, size = inner

    def merged(factor: Factor) -> Index | None:
        return index - size * outer if factor is index else None

    return all(
        outer not in forms.substitute(each, merged).values for each in indices_in(block) if {outer, index} & each.values
    )


def usual(index: Index) -> Index:
    """The index when no size broadcasts at run time, which is the case to tune for."""

    def unbroadcast(factor: Factor) -> Index | None:
        return ONE if isinstance(factor, Atom) and factor.form is Form.VARIES else None

    return forms.substitute(index, unbroadcast)


def repeats(position: Index, loops: Sequence[Value]) -> bool:
    """Whether the loops seem to reach one position many times. A judgement of cost, not a proof."""
    if any(index not in position.values for index in loops):
        return True
    strides = [stride for index in loops if (stride := usual(position).stride(index)) is not None]
    return len({*strides, *(-stride for stride in strides)}) < 2 * len(strides)
