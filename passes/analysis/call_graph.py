"""Who calls whom."""

from collections.abc import Iterable, Mapping

from msc.compiler.ir.nodes import Function, Module
from msc.compiler.primitives import control

Graph = Mapping[str, Iterable[str]]


def callees(function: Function) -> list[str]:
    """One name for each call."""
    return [op.attributes["function"] for op in function.body.walk() if op.primitive is control.CALL]


def call_graph(module: Module) -> dict[str, list[str]]:
    return {name: callees(function) for name, function in module.functions.items()}


def reachable(graph: Graph, starts: Iterable[str]) -> list[str]:
    """The starts and all that they lead to, callees before their callers except around a cycle."""
    order: list[str] = []
    seen: set[str] = set()
    stack = [("", iter(starts))]
    while stack:
        name = next((name for name in stack[-1][1] if name not in seen), None)
        if name is None:
            order.append(stack.pop()[0])
        else:
            seen.add(name)
            stack.append((name, iter(graph[name])))
    return order[:-1]


def cycles(graph: Graph) -> list[list[str]]:
    """The strongly connected components that hold a cycle."""
    callers: dict[str, list[str]] = {name: [] for name in graph}
    for name, targets in graph.items():
        for target in targets:
            callers[target].append(name)
    found, placed = [], set[str]()
    for name in reversed(reachable(graph, graph)):
        if name not in placed:
            component = reachable({k: [c for c in v if c not in placed] for k, v in callers.items()}, [name])
            placed.update(component)
            if len(component) > 1 or name in graph[name]:
                found.append(component)
    return found
