"""Inlines calls, so that later passes see whole loop nests and whole networks."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from msc.compiler.ir.nodes import Function, Module, Op
from msc.compiler.primitives import arrays, control
from msc.passes.analysis.call_graph import call_graph, cycles, reachable
from msc.passes.analysis.cost import size
from msc.passes.rewriter import Operands, Rewriter, instantiate

# How many operations the copies of one function may add. Beside a loop, a call costs little and hides little.
_GROWTH, _GROWTH_WITH_LOOPS = 20_000, 200
_LOOPS = (*control.LOOPS, *arrays.PARALLEL)


class _Inliner(Rewriter):
    def __init__(self, inlined: Mapping[str, Function]) -> None:
        super().__init__()
        self._inlined = inlined

    def visit(self, op: Op) -> Operands:
        if op.primitive is control.CALL and op.attributes["function"] in self._inlined:
            return instantiate(self.builder, self._inlined[op.attributes["function"]].body, self.operands(op.operands))
        return self.copy(op)


def inline_calls(module: Module) -> Module:
    graph = call_graph(module)
    recursive = {name for cycle in cycles(graph) for name in cycle}
    order = reachable(graph, module.roots)
    calls = Counter(callee for name in order for callee in graph[name])
    done: dict[str, Function] = {}
    inlined: dict[str, Function] = {}
    for name in order:
        function = module.functions[name]
        done[name] = replace(_Inliner(inlined).function(function), recursive=function.recursive and name in recursive)
        allowed = _GROWTH if done[name].primitives.isdisjoint(_LOOPS) else _GROWTH_WITH_LOOPS
        if not done[name].recursive and (calls[name] - 1) * size(done[name].body) <= allowed:
            inlined[name] = done[name]
    return replace(module, functions=done)
