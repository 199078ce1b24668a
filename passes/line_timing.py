"""Makes a finished module time its own source lines. It is in no pipeline: only `msc bench --profile` runs it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from msc.compiler.diagnostics import Location
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.ir.types import I64, Ref
from msc.compiler.ir.values import Global, Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.externs import EXTERN

Line = tuple[str, int]  # a file, and a number in it

READING_ENTRY = "read_line_times"
_OUTSIDE = 2  # The slot for the time between calls. Those before it are the stopwatch's own, and the lines' follow.
_LONG = (*control.LOOPS, control.CALL, *arrays.PARALLEL)


def time_lines(module: Module) -> tuple[Module, Sequence[Line]]:
    """Each loop and call counts for its own line, and other work for the loop or function around it.

    The new entry `READING_ENTRY` gives an i64 array of the nanoseconds that each of the lines has had.
    """
    hosts = [each for each in module.functions.values() if not each.kernel and each.name != module.initializer]
    lines = list(dict.fromkeys(_line(op.location) for each in hosts for op in each.body.walk() if op.location))
    marker = _Marker(lines)
    marked = {each.name: marker.function(each, each.name in module.entries) for each in hosts}
    functions = {**module.functions, **marked, READING_ENTRY: marker.reader()}
    return replace(module, functions=functions, entries=(*module.entries, READING_ENTRY)), lines


def _line(location: Location) -> Line:
    return location.file, location.line


def _is_long(op: Op) -> bool:
    return any(inner.primitive in _LONG for inner in op.walk())


class _Marker:
    def __init__(self, lines: Sequence[Line]) -> None:
        self._slots = {line: slot for slot, line in enumerate(lines, _OUTSIDE + 1)}
        self._table = Global("line_times", np.zeros(_OUTSIDE + 1 + len(lines), np.int64))
        self._table.data[0] = _OUTSIDE

    def function(self, function: Function, is_entry: bool) -> Function:
        slot = next((self._slots[_line(op.location)] for op in function.body.walk() if op.location), None)
        if slot is None:
            return function
        table = self._table_op()
        leaving = [self._switch(table.result, _OUTSIDE)] if is_entry else []
        ops = (table, self._switch(table.result, slot), *self._ops(function.body, table.result, slot), *leaving)
        return replace(function, body=replace(function.body, ops=ops))

    def reader(self) -> Function:
        table = self._table_op()
        words: list[Operand] = [table.result, *map(Index.of, (_OUTSIDE + 1, len(self._slots), 1))]
        return Function(READING_ENTRY, Block((), (table, *(Op(control.OUTPUT, (word,)) for word in words)), ()))

    def _ops(self, block: Block, table: Value, around: int) -> Iterator[Op]:
        """A long op keeps the stopwatch until the next starts, since a switch costs more than what lies between."""
        last = next((op for op in reversed(block.ops) if _is_long(op)), None)
        for op in block.ops:
            if not _is_long(op):
                yield op
                continue
            slot = self._slots[_line(op.location)] if op.location and op.primitive in _LONG else around
            if op.primitive in _LONG:
                yield self._switch(table, slot)
            if op.primitive in arrays.PARALLEL:
                yield op
            else:
                regions = (replace(region, ops=tuple(self._ops(region, table, slot))) for region in op.regions)
                yield replace(op, regions=tuple(regions))
            if op is last or op.primitive is control.CALL:
                yield self._switch(table, around)

    def _table_op(self) -> Op:
        return Op(memory.GLOBAL, (), (Value(Ref(I64)),), attributes={"array": self._table})

    def _switch(self, table: Value, slot: int) -> Op:
        return Op(EXTERN, (table, Index.of(slot)), attributes={"name": "switch_line"})
