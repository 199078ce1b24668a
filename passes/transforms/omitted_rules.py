"""Moves each `omitted_rule` to the head of the entries that reach it, out of the way of the transforms."""

from dataclasses import replace

from msc.compiler.ir.nodes import Block, Function, Module, Op
from msc.compiler.primitives.transforms import OMITTED_RULE
from msc.passes.analysis.call_graph import call_graph, reachable
from msc.passes.rewriter import map_functions


def without_omitted_rules(module: Module) -> Module:
    return map_functions(module, lambda function: replace(function, body=_stripped(function.body)), [OMITTED_RULE])


def _stripped(block: Block) -> Block:
    kept = (op for op in block.ops if op.primitive is not OMITTED_RULE)
    return replace(
        block, ops=tuple(replace(op, regions=tuple(map(_stripped, op.regions))) if op.regions else op for op in kept)
    )


def with_omitted_rules(module: Module, original: Module) -> Module:
    """Each entry starts with the first that it reaches in `original`."""
    firsts = {name: _first(each) for name, each in original.functions.items() if OMITTED_RULE in each.primitives}
    if not firsts:
        return module
    graph, functions = call_graph(original), dict(module.functions)
    for entry in module.entries:
        if reached := sorted(firsts.keys() & reachable(graph, [entry])):
            body = functions[entry].body
            functions[entry] = replace(functions[entry], body=replace(body, ops=(firsts[reached[0]], *body.ops)))
    return replace(module, functions=functions)


def _first(function: Function) -> Op:
    return replace(next(op for op in function.body.walk() if op.primitive is OMITTED_RULE), attributes={"kept": True})
