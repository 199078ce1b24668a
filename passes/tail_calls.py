"""Turns each cycle of tail calls into one loop, so that it runs in constant stack."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from msc.compiler.builder import Builder, zero
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import BOOL, I64, Declared
from msc.compiler.ir.values import FALSE, TRUE
from msc.compiler.primitives import control
from msc.passes.analysis.call_graph import cycles
from msc.passes.rewriter import Operands, Rewriter


def loop_tail_calls(module: Module) -> Module:
    """The other tail calls are marked `tail`, and use no depth wherever inlining takes them."""
    functions = dict(module.functions)
    found = cycles({name: [op.attributes["function"] for op in _tail_calls(f.body)] for name, f in functions.items()})
    loops = {
        name: cycle for cycle in (_Cycle([functions[n] for n in names]) for names in found) for name in cycle.names
    }
    for name, function in module.functions.items():
        own = loops[name].names if name in loops else ()
        calls = {op for op in _tail_calls(function.body) if op.attributes["function"] not in own}
        if calls := {op for op in calls if module.functions[op.attributes["function"]].recursive}:
            functions[name] = _Marker(calls, loops).function(function)
    for cycle in (_Cycle([functions[name] for name in names]) for names in found):
        functions |= {function.name: function for function in (cycle.loop(), *map(cycle.doorway, cycle.members))}
    return replace(module, functions=functions)


class _Marker(Rewriter):
    def __init__(self, calls: Collection[Op], loops: Mapping[str, "_Cycle"]) -> None:
        super().__init__()
        self._calls, self._loops = calls, loops

    def visit(self, op: Op) -> Operands:
        if op not in self._calls:
            return self.copy(op)
        callee, arguments = op.attributes["function"], self.operands(op.operands)
        if (cycle := self._loops.get(callee)) is not None:
            callee, arguments = cycle.name, cycle.entering(callee, arguments)
        declared = [result.declared for result in op.results]
        return self.builder.emit(control.CALL, arguments, declared, attributes={"function": callee, "tail": True})


def _tail(block: Block) -> Op | None:
    """The last operation, if the block yields exactly its results."""
    return block.ops[-1] if block.ops and block.yields == tuple(map(as_operand, block.ops[-1].results)) else None


def _tail_calls(block: Block) -> Iterator[Op]:
    last = _tail(block)
    if last is not None and last.primitive is control.CALL:
        yield last
    elif last is not None and last.primitive is control.IF:
        for arm in last.regions:
            yield from _tail_calls(arm)


class _Cycle:
    """The loop carries the number of the member to run next, every member's arguments, and the results."""

    def __init__(self, members: Sequence[Function]) -> None:
        self.members = members
        self.names = [member.name for member in members]
        self.name = f"{members[0].name}.loop"
        self._results = members[0].results
        self._state: list[Declared] = [I64, *(param.declared for member in members for param in member.body.params)]

    def entering(self, name: str, arguments: Sequence[Operand]) -> list[Operand]:
        state: list[Operand] = [Index.of(self.names.index(name))]
        for member in self.members:
            state += arguments if member.name == name else [zero(param.type) for param in member.body.params]
        return state

    def doorway(self, member: Function) -> Function:
        builder = Builder([param.declared for param in member.body.params])
        results = builder.call(self.name, self.entering(member.name, builder.scope.arguments), self._results)
        return replace(member, body=builder.close(builder.scope, results), recursive=False)

    def loop(self) -> Function:
        builder = Builder(self._state)
        carried = [*self._state, *self._results]
        with builder.inside(scope := builder.open(carried)) as state:
            body = builder.close(scope, self._dispatch(builder, state[0], 0, state[1:]))
        final = builder.emit(control.WHILE, [*builder.scope.arguments, *map(zero, self._results)], carried, [body])
        return Function(
            self.name, builder.close(builder.scope, final[len(self._state) :]), self._results, recursive=True
        )

    def _dispatch(
        self, builder: Builder, which: Operand, number: int, arguments: Sequence[Operand]
    ) -> Sequence[Operand]:
        body = self.members[number].body

        def run() -> Sequence[Operand]:
            rewriter = Rewriter(builder)
            rewriter.bind(body.params, arguments[: len(body.params)])
            return self._step(rewriter, body)

        if number == len(self.members) - 1:
            return run()
        return builder.branch(
            builder.apply("equal", which, number),
            run,
            lambda: self._dispatch(builder, which, number + 1, arguments[len(body.params) :]),
        )

    def _step(self, rewriter: Rewriter, block: Block) -> Sequence[Operand]:
        """Emits a block in tail position, and gives the loop's next state."""
        last = _tail(block)
        if last is None or not any(op.attributes["function"] in self.names for op in _tail_calls(block)):
            return [FALSE, *map(zero, self._state), *rewriter.inline(replace(block, params=()), [])]
        rewriter.emit_all(block.ops[:-1])
        if rewriter.builder.scope.ended:
            return [zero(declared) for declared in (BOOL, *self._state, *self._results)]
        operands = rewriter.operands(last.operands)
        if last.primitive is control.CALL:
            return [TRUE, *self.entering(last.attributes["function"], operands), *map(zero, self._results)]
        then, otherwise = last.regions
        return rewriter.builder.branch(
            operands[0], lambda: self._step(rewriter, then), lambda: self._step(rewriter, otherwise)
        )
