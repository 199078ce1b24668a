"""What a build tells its user about a partitioned module: what could not be split, and each rank's weights."""

import math

from msc.compiler.diagnostics import Diagnostic, Location
from msc.compiler.ir.index import Index, product
from msc.compiler.ir.nodes import Module, Op
from msc.compiler.ir.values import Global
from msc.compiler.primitives.collectives import ALL_GATHER, UNSPLIT, ranks_of, sides_of
from msc.compiler.primitives.memory import SHARES
from msc.compiler.primitives.rules import numbers_of
from msc.passes.analysis.call_graph import call_graph, reachable
from msc.passes.sharding.layouts import estimate

_HELP = "choose a strategy that leaves this axis whole, or move the operation out of the split"


def rank_name(function: str, rank: int) -> str:
    """That of one rank's own version of a function."""
    return f"{function}.rank{rank}"


def sharding_warnings(module: Module) -> list[Diagnostic]:
    """One for each place that is not split, with the largest array that is gathered there."""
    gathers = (op for op in module.walk() if op.primitive is ALL_GATHER and "forced" in op.attributes)
    largest: dict[Location | None, Op] = {}
    for op in gathers:
        largest[op.location] = max(largest.get(op.location, op), op, key=lambda each: estimate(_bytes_of(each)))
    notes = (op for op in module.walk() if op.primitive is UNSPLIT)
    messages = {op.location: f"{op.attributes['reason']}, so every rank does all of the work" for op in notes}
    for place, op in largest.items():
        messages[place] = f"{op.attributes['forced']}, so the ranks gather {_spell(op)} here"
    return [Diagnostic(message, place, help=_HELP, severity="warning") for place, message in messages.items()]


def _sizes(gather: Op) -> tuple[Index, Index]:
    """The elements that a rank gets, and those of the array."""
    sides = sides_of([gather.index(at) for at in range(2, len(gather.operands))])
    return product(side.wanted_to - side.wanted_from for side in sides), product(side.size for side in sides)


def _bytes_of(gather: Op) -> Index:
    wanted, whole = _sizes(gather)
    return (whole if wanted.constant is None else wanted) * numbers_of(gather.result).bytes


def _spell(gather: Op) -> str:
    size = _bytes_of(gather)
    if size.constant is not None:
        return f"{'up to ' * (_sizes(gather)[0].constant is None)}{size.constant:,} bytes"
    monomial, scale = max(size.terms, key=lambda term: len(term[0]))
    sizes = " * ".join("nmkpqrst"[: len(monomial)])
    return f"up to {scale:,} * {sizes} bytes (for sizes that only a call knows)"


def shares_in(module: Module) -> dict[Global, tuple[tuple[int, ...], ...]]:
    return {op.attributes["array"]: op.attributes[SHARES] for op in module.walk() if SHARES in op.attributes}


def _held_bytes(op: Op, rank: int) -> int:
    data = op.attributes["array"].data
    row = op.attributes[SHARES][rank] if SHARES in op.attributes else (0, data.size, 0, data.size)
    return int(data.itemsize * math.prod(stop - start for start, stop in zip(row[2::3], row[3::3])))


def weight_bytes(module: Module) -> tuple[int, ...]:
    """For each rank, if there are several: the bytes of the build-time arrays that its code mentions."""
    ranks, graph = ranks_of(module), call_graph(module)

    def of_rank(rank: int) -> int:
        others = {rank_name(name, other) for name in graph for other in range(ranks) if other != rank}
        own = {name: [callee for callee in callees if callee not in others] for name, callees in graph.items()}
        ops = (op for name in reachable(own, module.roots) for op in module.functions[name].body.walk())
        return sum({op.attributes["array"]: _held_bytes(op, rank) for op in ops if "array" in op.attributes}.values())

    return tuple(map(of_rank, range(ranks))) if ranks > 1 else ()
