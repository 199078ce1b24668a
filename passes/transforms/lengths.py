"""The lengths of arrays, where they are known through loops, branches and the transforms' own operations."""

from collections.abc import Mapping

from msc.compiler.ir.index import Index, product
from msc.compiler.ir.nodes import Function, Op, Operand
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory, transforms
from msc.passes.analysis.survey import Survey
from msc.passes.transforms.activity import MERGING, defined_by, merges
from msc.passes.transforms.segments import always_raises

_PASSING = (transforms.VARY, transforms.RULED, transforms.BATCHED)


class Lengths:
    def __init__(self, function: Function, facts: Survey) -> None:
        self._makers = {value: op for op in function.body.walk() for value in defined_by(op)}
        self._facts = facts

    def sizes(self, array: Operand, assumed: Mapping[Value, tuple[Index, ...]] = {}) -> tuple[Index, ...] | None:
        """A shape with the array's number of elements, in values that are visible wherever the array is."""
        if not isinstance(array, Value) or (maker := self._makers.get(array)) is None:
            return None
        if array in assumed:
            return assumed[array]
        if maker.primitive in (arrays.BUILD, memory.ALLOC):
            return maker.sizes
        if maker.primitive in (memory.THAW, memory.FREEZE):
            return self.sizes(maker.operands[0], assumed)
        if maker.primitive in (memory.GLOBAL, memory.CONSTANT):
            return (Index.of(maker.attributes["array"].data.size),)
        if maker.primitive in _PASSING and array in maker.results:
            skipped = -1 if maker.primitive is transforms.VARY else len(maker.operands) - len(maker.results)
            return self.sizes(maker.operands[skipped + maker.results.index(array)], assumed)
        return self._of_merge(maker, array, assumed) if maker.primitive in MERGING else None

    def of(self, array: Operand) -> Index | None:
        return None if (sizes := self.sizes(array)) is None else product(sizes)

    def _of_merge(
        self, merge: Op, array: Value, assumed: Mapping[Value, tuple[Index, ...]]
    ) -> tuple[Index, ...] | None:
        """By induction, for a loop."""
        sources = dict(merges(merge))
        first, *others = sources.get(array, [array])
        if first is array or (sizes := self.sizes(first, assumed)) is None:
            return None
        length = product(sizes)
        if not length.values.isdisjoint(value for op in merge.walk() for value in defined_by(op)):
            return None
        if merge.primitive in control.LOOPS:
            assumed = {**assumed, **{value: sizes for value, its in sources.items() if its == sources[array]}}
        elif always_raises(merge.regions[1]):
            return sizes
        for other in others:
            if (found := self.sizes(other, assumed)) is None or not self._facts[merge].equal(product(found), length):
                return None
        return sizes
