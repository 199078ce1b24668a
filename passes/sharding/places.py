"""Prepares the position of an access for proofs, with what the front end ensures but no check spells out."""

from collections.abc import Mapping
from itertools import permutations, product
from typing import NamedTuple

from msc.compiler.builder import as_index
from msc.compiler.ir import forms
from msc.compiler.ir.facts import I64_RANGE, Facts
from msc.compiler.ir.index import ZERO, Atom, Factor, Form, Index
from msc.compiler.ir.nodes import Block
from msc.compiler.ir.types import I64, SIZE
from msc.compiler.ir.values import Value
from msc.compiler.primitives import control
from msc.passes.analysis.survey import Access
from msc.passes.transforms.activity import MERGING, merges


class Place(NamedTuple):
    position: Index
    facts: Facts
    stand_ins: Mapping[Factor, Index]  # the values in `position` that are not the program's, and what they stand for


def _atoms(form: Form, *indices: Index) -> list[Atom]:
    factors = dict.fromkeys(factor for index in indices for factor in index.factors)
    return [factor for factor in factors if isinstance(factor, Atom) and factor.form is form]


def never_negative(body: Block) -> set[Value]:
    """By induction, the integers that loops and branches carry and that stay at or above 0, as a cache's end does."""
    merged = (pair for op in body.walk() if op.primitive in MERGING for pair in merges(op))
    sources = {value: list(map(as_index, each)) for value, each in merged if value.type is I64}
    counters = [op.body.params[0] for op in body.walk() if op.primitive is control.FOR]
    while True:
        facts = Facts()
        for value in (*sources, *counters):
            facts.assume_range(value, 0, I64_RANGE[1])
        kept = {value: each for value, each in sources.items() if all(facts.interval(x)[0] >= 0 for x in each)}
        if len(kept) == len(sources):
            return set(kept)
        sources = kept


def place_of(access: Access, known: Facts) -> Place:
    facts, position, stand_ins = known.child(), known.simplify(access.index), dict[Factor, Index]()
    sizes = [(index, facts.simplify(size)) for index, size in access.ranges]
    for atom in _atoms(Form.WRAP, position):  # checked, if only by a test of the whole array that it came from
        facts.assume_le(0, Index.of(atom))
        facts.assume_le(Index.of(atom), atom.args[1] - 1)
    flags = _atoms(Form.VARIES, position)
    for flag in flags:  # an axis that may be broadcast is still indexed within its own size
        for index, size in sizes:
            flagged, rest = position.split(flag)
            stride, others = flagged.split(index)
            if stride != 0 and (others == 0 or forms.join(size, flag.args[0]) == size):
                stand_ins[value := Value(SIZE)] = Index.of(flag) * index
                facts.assume_index(value, flag.args[0])
                position = rest + others * Index.of(flag) + stride * value
    extents = (*(size for _, size in sizes), *(flag.args[0] for flag in flags))
    for fewer, more in permutations(_atoms(Form.MIN, position, *extents), 2):  # as a slice's end is to its axis
        if set(fewer.args) < set(more.args):
            facts.assume_le(Index.of(more), Index.of(fewer))
    clipped = _atoms(Form.MIN, position)  # the same, where a check has given the end another name
    for axis, start, (index, size) in product(clipped, (ZERO, *map(Index.of, clipped)), sizes):
        if size.constant is None and all(facts.at_most(start + size, each) for each in axis.args):
            facts.assume_le(start + index + 1, Index.of(axis))
    return Place(position, facts, stand_ins)
