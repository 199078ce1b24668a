"""Makes a finished module time its own lines and kernels. It is in no pipeline: only `msc bench --profile` runs it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from msc.compiler.builder import Builder
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.ir.types import I64, Ref
from msc.compiler.ir.values import Global, Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.externs import EXTERN
from msc.passes.analysis.workload import Workload, workload_of

Line = tuple[str, int]  # a file, and a number in it

READING_ENTRY = "read_line_times"
COLUMNS = ("nanoseconds", "calls", "operations", "bytes")
_OUTSIDE = 2  # The slot for the time between calls. Those before it are the stopwatch's own, and the sites' follow.
_LONG = (*control.LOOPS, control.CALL, *arrays.PARALLEL)


@dataclass(frozen=True)
class Site:
    """The launches of one kernel on a line, or else the rest of the line's work."""

    line: Line
    kernel: Function | None = None


def time_lines(module: Module) -> tuple[Module, Sequence[Site]]:
    """Each loop and call counts for its own line, and other work for the loop or function around it.

    The new entry `READING_ENTRY` gives an i64 array with the `COLUMNS` of each site in turn. Only kernels count their
    calls, and only those with a `Workload` the rest.
    """
    hosts = [each for each in module.functions.values() if not each.kernel and each.name != module.initializer]
    marker = _Marker(module, hosts)
    marked = {each.name: marker.function(each, each.name in module.entries) for each in hosts}
    functions = {**module.functions, **marked, READING_ENTRY: marker.reader()}
    return replace(module, functions=functions, entries=(*module.entries, READING_ENTRY)), list(marker.slots)


def _is_long(op: Op) -> bool:
    return any(inner.primitive in _LONG for inner in op.walk())


class _Marker:
    def __init__(self, module: Module, hosts: Sequence[Function]) -> None:
        ops = [op for each in hosts for op in each.body.walk()]
        self._kernels = {each.name: each for each in module.functions.values() if each.kernel}
        self._workloads = {kernel: workload_of(kernel) for kernel in self._kernels.values()}
        self._lengths = Builder()
        self._lengths.definitions = {result: op for op in ops for result in op.results}
        sites = dict.fromkeys(site for op in ops if (site := self._site(op)))
        self.slots = {site: _OUTSIDE + 1 + len(COLUMNS) * at for at, site in enumerate(sites)}
        self._table = Global("line_times", np.zeros(_OUTSIDE + 1 + len(COLUMNS) * len(sites), np.int64))
        self._table.data[0] = _OUTSIDE

    def function(self, function: Function, is_entry: bool) -> Function:
        sites = (site for op in function.body.walk() if (site := self._site(op)))
        if (first := next(sites, None)) is None:
            return function
        slot, table = self.slots[first], self._table_op()
        leaving = [self._switch(table.result, _OUTSIDE)] if is_entry else []
        ops = (table, self._switch(table.result, slot), *self._ops(function.body, table.result, slot), *leaving)
        return replace(function, body=replace(function.body, ops=ops))

    def reader(self) -> Function:
        table = self._table_op()
        words: list[Operand] = [table.result, *map(Index.of, (_OUTSIDE + 1, len(COLUMNS) * len(self.slots), 1))]
        return Function(READING_ENTRY, Block((), (table, *(Op(control.OUTPUT, (word,)) for word in words)), ()))

    def _site(self, op: Op) -> Site | None:
        kernel = self._kernels.get(op.attributes["function"]) if op.primitive is control.CALL else None
        return Site((op.location.file, op.location.line), kernel) if op.location else None

    def _ops(self, block: Block, table: Value, around: int) -> Iterator[Op]:
        """A long op keeps the stopwatch until the next starts, since a switch costs more than what lies between."""
        last = next((op for op in reversed(block.ops) if _is_long(op)), None)
        for op in block.ops:
            if not _is_long(op):
                yield op
                continue
            site = self._site(op) if op.primitive in _LONG else None
            slot = self.slots[site] if site else around
            if site and site.kernel:
                yield from self._counting(op, site.kernel, table, slot)
            if op.primitive in _LONG:
                yield self._switch(table, slot)
            if op.primitive in arrays.PARALLEL:
                yield op
            else:
                regions = (replace(region, ops=tuple(self._ops(region, table, slot))) for region in op.regions)
                yield replace(op, regions=tuple(regions))
            if op is last or op.primitive is control.CALL:
                yield self._switch(table, around)

    def _counting(self, call: Op, kernel: Function, table: Value, slot: int) -> Iterator[Op]:
        workload = self._workloads[kernel]
        amounts = self._amounts(workload, dict(zip(kernel.body.params, call.operands))) if workload else ()
        for position, amount in enumerate((1, *amounts), slot + 1):
            yield (load := Op(memory.LOAD, (table, Index.of(position)), (Value(I64),)))
            yield Op(memory.STORE, (table, Index.of(position), Index.of(load.result) + amount))

    def _amounts(self, workload: Workload, arguments: Mapping[Value, Operand]) -> tuple[Index, Index]:
        sizes = {param: given for param, given in arguments.items() if isinstance(given, Index)}

        def here(index: Index) -> Index:
            return forms.substitute(index, lambda factor: sizes[factor] if isinstance(factor, Value) else None)

        moved = ZERO
        for access in workload.accesses:
            length = self._lengths.known_length(arguments[access.array])
            moved += forms.minimum(here(access.count), *([] if length is None else [length])) * access.element_bytes
        return here(workload.operations), moved

    def _table_op(self) -> Op:
        return Op(memory.GLOBAL, (), (Value(Ref(I64)),), attributes={"array": self._table})

    def _switch(self, table: Value, slot: int) -> Op:
        return Op(EXTERN, (table, Index.of(slot)), attributes={"name": "switch_line"})
