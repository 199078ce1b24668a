"""Takes bounds and overflow checks out of loops: one test before a loop picks a copy without them, or the original.

The original runs whenever the test fails, so the writes that come before an exception still happen.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import ZERO, Atom, Form, Index, IndexLike
from msc.compiler.ir.nodes import Function, Module, Op, Operand, in_order
from msc.compiler.ir.values import Value
from msc.compiler.primitives import control
from msc.passes.analysis.cost import size
from msc.passes.analysis.survey import Range, Survey, ranges, survey
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_BODY = 800
_MODEST = 2**30  # integers within this can be added and multiplied in pairs without overflow


@dataclass(frozen=True)
class _Guard:
    """If the `modest` values are, and no gap is negative, no gap in `settled` is negative where it stands."""

    modest: list[Value]
    gaps: list[Index]
    settled: Mapping[Op, list[Index]]  # what each dropped check, or each indexing, may take for granted


def version_loops(module: Module) -> Module:
    return map_functions(module, lambda function: _Versioner(function).function(function), [control.FOR])


class _Versioner(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self._facts: Survey = survey(function.body)
        self._makers = {result: op for op in function.body.walk() for result in op.results}
        self._settled: dict[Op, list[Index]] = {}
        self._is_fallback = False

    def visit(self, op: Op) -> Operands:
        for gap in self._settled.get(op, ()):
            self.builder.facts.assume_le(0, self.index(gap))
        if op.primitive is control.CHECK and op in self._settled:
            return []
        if op.primitive is not control.FOR or self._is_fallback or size(op.body) > _MAX_BODY:
            return self.copy(op)
        guard = self._guard(op)
        if not guard.settled and not guard.modest:
            return self.copy(op)
        return self.builder.branch(
            self._test(guard), lambda: self._fast(op, guard), lambda: self._fallback(op), op.results
        )

    def _test(self, guard: _Guard) -> Operand:
        modest = (self.index(Index.of(value)) for value in guard.modest)
        pairs: list[tuple[IndexLike, IndexLike]] = [pair for n in modest for pair in ((-_MODEST, n), (n, _MODEST))]
        pairs += [(0, self.index(gap)) for gap in guard.gaps]
        return self.builder.all_of(self.builder.apply("less_equal", *pair) for pair in pairs)

    def _fast(self, loop: Op, guard: _Guard) -> Operands:
        outer = self._settled
        self._settled = {op: [*outer.get(op, ()), *guard.settled.get(op, ())] for op in (*outer, *guard.settled)}
        results = self.copy(loop)
        self._settled = outer
        return results

    def _fallback(self, loop: Op) -> Operands:
        self._is_fallback = True
        results = self.copy(loop)
        self._is_fallback = False
        return results

    def _guard(self, loop: Op) -> _Guard:
        modest: set[Value] = set()
        gaps: dict[Index, None] = {}
        settled: dict[Op, list[Index]] = {}
        for op, around in _with_ranges(loop, []):
            if op in self._settled:
                continue
            if op.primitive.name.endswith("_overflows"):
                bounds = (self._extreme(sign * each, around, op, loop) for each in op.sizes for sign in (1, -1))
                found = [bound for bound in bounds if bound is not None]
                modest.update(*(bound.values for bound in found if len(found) == 4))
                continue
            claims = self._claims(op.operands[0]) if op.primitive is control.CHECK else list(_unwrapped(op))
            worst = [self._extreme(claim, around, op, loop) for claim in claims or ()]
            if claims and all(gap is not None and self._may_hold(gap, loop) for gap in worst):
                settled[op] = claims
                gaps.update((gap, None) for gap in worst if gap is not None)
        modest.update(*(gap.values for gap in gaps if not self._facts[loop].fits(gap)))
        bounded = Facts()
        for value in modest:
            bounded.assume_le(-_MODEST, value)
            bounded.assume_le(value, _MODEST)
        if not all(self._facts[loop].fits(gap) or bounded.fits(gap) for gap in gaps):
            return _Guard([], [], {})
        limits = (-_MODEST, _MODEST)
        unsure = [
            value for value in in_order(modest) if not self.builder.facts.fits(self.index(Index.of(value)), limits)
        ]
        return _Guard(unsure, list(gaps), settled)

    def _may_hold(self, gap: Index, loop: Op) -> bool:
        return self._facts[loop].at_most(0, gap) is not False

    def _claims(self, condition: Operand) -> list[Index] | None:
        """Gaps which, if none is negative, make a condition true."""
        op = self._makers.get(condition) if isinstance(condition, Value) else None
        match (op.primitive.name, op.operands) if op else None:
            case ("less" | "less_equal" as name, [Index() as a, Index() as b]):
                return [b - a - int(name == "less")]
            case ("equal", [Index() as a, Index() as b]):
                return [a - b, b - a]
            case ("bitwise_and", [a, b]):
                first, second = self._claims(a), self._claims(b)
                return None if first is None or second is None else first + second
        return None

    def _extreme(self, gap: Index, around: list[Range], site: Op, loop: Op) -> Index | None:
        """The least value of `gap` over the loops around it, in terms of what is known before `loop`."""
        facts = self._facts[site]
        for index, count in reversed(around):
            if (stride := gap.stride(index)) is None:
                return None
            rises, falls = facts.at_most(0, stride), facts.at_most(stride, 0)
            if not rises and not falls:
                return None
            gap = gap - stride * index + stride * (ZERO if rises else _when_positive(count) - 1)
        return gap if gap.values <= loop.uses else None


def _when_positive(count: Index) -> Index:
    """A count, for a loop that runs at all: max(0, n) is then n."""
    atom = count.factor
    if isinstance(atom, Atom) and atom.form is Form.MAX and ZERO in atom.args:
        return forms.maximum(*(arg for arg in atom.args if arg != 0))
    return count


def _with_ranges(op: Op, around: list[Range]) -> Iterator[tuple[Op, list[Range]]]:
    yield op, around
    for position, region in enumerate(op.regions):
        for inner in region.ops:
            yield from _with_ranges(inner, [*around, *ranges(op, position)])


def _unwrapped(op: Op) -> Iterator[Index]:
    """The indices of an operation that would count from the end if they were negative."""
    factors = (factor for operand in op.operands if isinstance(operand, Index) for factor in operand.factors)
    return (factor.args[0] for factor in factors if isinstance(factor, Atom) and factor.form is Form.WRAP)
