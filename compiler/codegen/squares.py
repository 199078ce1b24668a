"""Emits a loop that transposes a square at a time, turned in registers, so that every access is a whole vector."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msc.compiler.codegen.code import Code, Reg, Regs, register_type
from msc.compiler.codegen.computation import Vector
from msc.compiler.codegen.elements import load_elements
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Op
from msc.passes.schedule.axes import crosswise_loads

if TYPE_CHECKING:
    from msc.compiler.codegen.loops import Loops


def bands(loop: Op) -> list[Index]:
    """The sizes of all axes but the last, with the rows counted in bands as high as a square."""
    *outer, rows, _ = loop.sizes
    return [*outer, forms.ceildiv(rows, loop.attributes["lanes"])]


def run_band(loops: Loops, loop: Op, at: Regs, start: Index, stop: Index) -> None:
    """Some columns of one of the `bands`. What whole squares don't cover runs row by row."""
    code, lanes, (*outer, band) = loops.code, loop.attributes["lanes"], at
    top, rows = loops.name(band) * lanes, loop.sizes[-2]

    def square(column: Reg, _: Regs) -> None:
        turned = {}
        for load in crosswise_loads(loop):
            strands = []
            for lane in range(lanes):
                loops.bind(loop.body.params, [*outer, loops.index(top), loops.index(loops.name(column) + lane)])
                strands.append(load_elements(code, loops.address(load), register_type(load.result.type), lanes))
            turned[load] = _transposed(code, strands)
        for row in range(lanes):
            point = [*outer, loops.index(top + row), column]
            loops.settled |= {load: [vectors[row]] for load, vectors in turned.items()}
            with loops.on(Vector(loop.body.params[-1], lanes)):
                loops.run(loop.body, point)
        loops.settled = {op: regs for op, regs in loops.settled.items() if op not in turned}

    is_whole = code.compare("sle", loops.index(top + lanes), loops.index(rows))
    covered = code.select(is_whole, loops.index(stop - forms.mod(stop - start, lanes)), loops.index(start))
    code.count(loops.index(start), covered, lanes, [], square)
    if forms.mod(rows, lanes) != 0 or forms.mod(loop.sizes[-1], lanes) != 0:
        with code.when(code.compare("slt", covered, loops.index(stop))):
            first, last = loops.index(top), loops.index(forms.minimum(top + lanes, rows))
            code.count(first, last, 1, [], lambda row, _: loops.row(loop, [*outer, row], loops.name(covered), stop))


def _transposed(code: Code, square: Regs) -> list[Reg]:
    """Swaps the blocks off the diagonal: of single elements, then of pairs, and so on."""
    rows, size, block = list(square), len(square), 1
    while block < size:
        for at in (each for each in range(size) if not each & block):
            upper, lower = rows[at], rows[at + block]
            order = [lane + size - block if lane & block else lane for lane in range(size)]
            rows[at] = code.shuffle(upper, lower, order)
            rows[at + block] = code.shuffle(upper, lower, [lane + block for lane in order])
        block *= 2
    return rows
