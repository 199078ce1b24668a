"""Finds the stretches of IR that wait for a transform."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

from msc.compiler.ir.nodes import Block, Function, Module, Op
from msc.compiler.ir.values import FALSE
from msc.compiler.primitives import control, transforms
from msc.passes.analysis.call_graph import call_graph, reachable
from msc.passes.rewriter import Rewriter

_PENDING = frozenset({transforms.TANGENTS, transforms.LINEARIZE, transforms.PULL, transforms.LANES})


@dataclass(frozen=True)
class Segment:
    """The operations of `block` from a `vary` to the one that takes its token; or a `lanes` alone."""

    module: Module
    function: Function
    block: Block
    first: int
    last: int

    @property
    def opening(self) -> Op:
        return self.block.ops[self.first]

    @property
    def closing(self) -> Op:
        return self.block.ops[self.last]

    @cached_property
    def body(self) -> Block:
        """What is transformed, from its inputs to its outputs."""
        if self.closing.primitive is transforms.LANES:
            return self.closing.body
        return Block(self.opening.results[1:], self.block.ops[self.first + 1 : self.last], self.closing.operands[1:])

    @cached_property
    def callees(self) -> tuple[Function, ...]:
        """All that the body calls, directly or not."""
        names = [op.attributes["function"] for op in self.body.walk() if op.primitive is control.CALL]
        return tuple(self.module.functions[name] for name in reachable(call_graph(self.module), names)) if names else ()

    def rewritten(self, module: Module, wanted: Set[Op], rewriter: Callable[[], Rewriter]) -> Module:
        """The module with those of the segment's functions rewritten that hold a wanted operation."""
        changing = (each for each in (self.function, *self.callees) if not wanted.isdisjoint(each.body.walk()))
        return with_functions(module, [rewriter().function(each) for each in changing])

    @property
    def is_innermost(self) -> bool:
        inside = {op.primitive for op in self.body.walk()}.union(*(callee.primitives for callee in self.callees))
        return inside.isdisjoint(_PENDING)


def with_functions(module: Module, functions: Sequence[Function]) -> Module:
    """They are added, or replace those of the same names."""
    return replace(module, functions={**module.functions, **{f.name: f for f in functions}}) if functions else module


def segments_of(module: Module, function: Function) -> Iterator[Segment]:
    for block in () if function.primitives.isdisjoint(_PENDING) else function.blocks:
        openings = {op.results[0]: at for at, op in enumerate(block.ops) if op.primitive is transforms.VARY}
        for at, op in enumerate(block.ops):
            if op.primitive is transforms.LANES:
                yield Segment(module, function, block, at, at)
            elif op.primitive in (transforms.TANGENTS, transforms.LINEARIZE):
                yield Segment(module, function, block, next(n for token, n in openings.items() if token in op.uses), at)


def next_segment(module: Module, name: str) -> Segment | None:
    """The first in a function that has no other inside it. Rewriting what it holds leaves it the first."""
    return next((each for each in segments_of(module, module.functions[name]) if each.is_innermost), None)


def executed(ops: Iterable[Op]) -> Iterator[Op]:
    """The operations at any depth, but for those of the rules that some carry."""
    for op in ops:
        yield op
        if op.primitive not in (transforms.RULED, transforms.BATCHED):
            for region in op.regions:
                yield from executed(region.ops)


def always_raises(block: Block) -> bool:
    return any(
        op.primitive is control.RAISE
        or (op.primitive is control.CHECK and op.operands[0] == FALSE)
        or (op.primitive in (control.IF, control.TRY) and all(map(always_raises, op.regions)))
        for op in block.ops
    )
