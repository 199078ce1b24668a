"""Sorts arrays into regions of memory that never overlap, which lets LLVM keep their elements in registers."""

from collections.abc import Hashable, Iterable

from msc.compiler.ir.nodes import Function, Operand
from msc.compiler.primitives import memory
from msc.passes.analysis.aliasing import Aliasing


def array_regions(functions: Iterable[Function], aliasing: Aliasing) -> dict[Operand, str]:
    """For each array that the functions access. LLVM may inline them into each other, so they share one numbering."""
    accessed = (
        op.operands[0] for each in functions for op in each.body.walk() if op.primitive in (memory.LOAD, memory.STORE)
    )
    arrays = {array: aliasing.origins(array) for array in accessed}
    leaders: dict[Hashable, Hashable] = {}

    def leader(origin: Hashable) -> Hashable:
        while (above := leaders.get(origin, origin)) is not origin:
            origin = above
        return origin

    for origins in arrays.values():
        found = list(dict.fromkeys(map(leader, origins)))
        leaders.update(dict.fromkeys(found[1:], found[0] if found else None))
    names: dict[Hashable, str] = {}
    return {
        array: names.setdefault(leader(next(iter(origins))), f"array{len(names)}")
        for array, origins in arrays.items()
        if origins
    }
