"""Inlines calls, so that later passes see whole loop nests and whole networks."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from msc.compiler.ir.nodes import Function, Module, Op
from msc.compiler.primitives import arrays, control
from msc.passes.analysis.call_graph import call_graph, callees, cycles, reachable
from msc.passes.analysis.cost import size
from msc.passes.rewriter import Operands, Rewriter, instantiate

# How many operations the copies of one function may add. Beside a loop, a call costs little and hides little.
_GROWTH, _GROWTH_WITH_LOOPS = 20_000, 200
# A function with more operations or calls than this is not copied, or a tree of calls would double at each level.
_MOST_OPS, _MOST_CALLS = 400, 8
_LOOPS = (*control.LOOPS, *arrays.PARALLEL)


class _Inliner(Rewriter):
    def __init__(self, inlined: Mapping[str, Function]) -> None:
        super().__init__()
        self._inlined = inlined

    def visit(self, op: Op) -> Operands:
        if op.primitive is control.CALL and op.attributes["function"] in self._inlined:
            return instantiate(self.builder, self._inlined[op.attributes["function"]].body, self.operands(op.operands))
        return self.copy(op)


def inline_calls(module: Module, everything: bool = False) -> Module:
    graph = call_graph(module)
    recursive = {name for cycle in cycles(graph) for name in cycle}
    order = reachable(graph, module.roots)
    calls = Counter(callee for name in order for callee in graph[name])
    done: dict[str, Function] = {}
    inlined: dict[str, Function] = {}
    for name in order:
        function = module.functions[name]
        done[name] = replace(_Inliner(inlined).function(function), recursive=function.recursive and name in recursive)
        is_wanted = everything or calls[name] == 1 or _is_worth_copying(done[name], calls[name] - 1)
        if is_wanted and not done[name].recursive:
            inlined[name] = done[name]
    return replace(module, functions=done)


def _is_worth_copying(function: Function, copies: int) -> bool:
    allowed = _GROWTH if function.primitives.isdisjoint(_LOOPS) else _GROWTH_WITH_LOOPS
    ops = size(function.body)
    return copies * ops <= allowed and ops <= _MOST_OPS and len(callees(function)) <= _MOST_CALLS
