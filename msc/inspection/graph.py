"""The flow of data between a function's arrays and loops, drawn as SVG."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape

from msc.compiler.diagnostics import Location
from msc.compiler.ir.nodes import Block, Effect, Function, Op, in_order, values_of
from msc.compiler.ir.types import Ref, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import control, memory
from msc.compiler.primitives.scalar_functions import ScalarFunction

_WIDTH, _HEIGHT, _COLUMN, _ROW = 168, 40, 184, 68
_BOOKKEEPING = frozenset({"less", "less_equal", "equal", "not_equal", "cast", "select", "bitwise_and", "bitwise_or"})


@dataclass(frozen=True, eq=False)
class Node:
    op: Op
    sources: tuple[Node, ...]
    depth: int


def nodes_of(function: Function) -> list[Node]:
    """Arrays that come in or go out, loops and calls. Scalar work and branches only pass their sources on."""
    nodes: list[Node] = []
    flows: dict[Value, tuple[Node, ...]] = {}

    def sources(values: Iterator[Value] | list[Value]) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(node for value in values for node in flows.get(value, ())))

    def visit(block: Block) -> None:
        for op in block.ops:
            if op.primitive in (control.IF, control.TRY):
                for region in op.regions:
                    visit(region)
                for at, result in enumerate(op.results):
                    flows[result] = sources(values_of(region.yields[at] for region in op.regions))
                continue
            found = sources(in_order(op.uses))
            if _is_drawn(op, found):
                nodes.append(Node(op, found, 1 + max((node.depth for node in found), default=-1)))
                found = (nodes[-1],)
                if op.effects & Effect.WRITE:
                    stores = (inner.operands[0] for inner in op.walk() if inner.primitive is memory.STORE)
                    flows.update(dict.fromkeys(values_of(stores), found))
            flows.update(dict.fromkeys(op.results, found))

    visit(function.body)
    return nodes


def _is_drawn(op: Op, sources: tuple[Node, ...]) -> bool:
    if op.primitive in (control.INPUT, memory.GLOBAL, memory.CONSTANT):
        return isinstance(op.result.type, Ref | Tensor)
    return bool(op.regions) or op.primitive is control.CALL or (op.primitive is control.OUTPUT and bool(sources))


def _details(op: Op) -> str:
    if "array" in op.attributes:
        return f"{op.attributes['array'].dtype}[{op.attributes['array'].data.size}]"
    names = (inner.primitive.name for inner in op.walk() if isinstance(inner.primitive, ScalarFunction))
    work = ", ".join(name for name in dict.fromkeys(names) if name not in _BOOKKEEPING)
    return str(op.attributes.get("function") or work or ", ".join(str(result.type) for result in op.results))


def draw(function: Function, attributes: Callable[[Location | None], str]) -> str:
    """`attributes` gives the markup that ties a node to its source line."""
    nodes, filled = nodes_of(function), Counter[int]()
    depths = {node: node.depth for node in nodes}
    for node in reversed(nodes):
        # A weight is drawn just above its first user, and not in one endless top row.
        depths.update({source: node.depth - 1 for source in node.sources if not source.sources})
    places = {}
    for node in nodes:
        places[node] = 8 + filled[depths[node]] * _COLUMN, 8 + depths[node] * _ROW
        filled[depths[node]] += 1
    parts = []
    for node, (x, y) in places.items():
        for from_x, from_y in (places[source] for source in node.sources):
            start, end = (from_x + _WIDTH // 2, from_y + _HEIGHT), (x + _WIDTH // 2, y)
            bend = _WIDTH * (from_x == x and y - from_y > _ROW)  # around the nodes between
            curve = f"C{start[0] + bend} {start[1] + 24} {end[0] + bend} {end[1] - 24} {end[0]} {end[1]}"
            parts.append(f'<path d="M{start[0]} {start[1]} {curve}"/>')
    for node, (x, y) in places.items():
        op, details = node.op, _details(node.op)
        title = op.primitive.name + (f" · line {op.location.line}" if op.location and op.regions else "")
        brief = details if len(details) < 22 else f"{details[:20]}…"
        parts.append(
            f'<g transform="translate({x} {y})"{attributes(op.location)}><title>{escape(details)}</title>'
            f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="6"/><text x="8" y="16">{escape(title)}</text>'
            f'<text x="8" y="32" class="faint">{escape(brief)}</text></g>'
        )
    width, height = max(filled.values(), default=0) * _COLUMN + 48, (max(filled, default=0) + 1) * _ROW
    return f'<svg width="{width}" height="{height}">{"".join(parts)}</svg>'
