"""Turns the exceptions of a `try` into values, so that reverse mode can tell how far its body ran."""

from collections.abc import Sequence
from dataclasses import replace

from msc.compiler.builder import Builder, as_index, zero
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand
from msc.compiler.ir.types import BOOL, RECORD, Declared
from msc.compiler.ir.values import Value
from msc.compiler.primitives import control, memory
from msc.passes.rewriter import Operands, Rewriter
from msc.passes.transforms.activity import Activity
from msc.passes.transforms.segments import always_raises, with_functions

_CAUGHT = ".caught"
_NO_EXCEPTION = zero(RECORD)


def remove_handlers(module: Module, activity: Activity) -> Module:
    """Leaves no active `try` that goes on after an exception."""
    segment = activity.segment
    handled = {op for op in activity.ops if op.primitive is control.TRY and activity.involves(op)}
    if not (handled := {op for op in handled if not always_raises(op.regions[1])}):
        return module
    made = [_Unwinder(activity, handled).function(function) for function in (segment.function, *segment.callees)]
    made += [_Unwinder(activity, handled).catching_version(function) for function in segment.callees]
    return with_functions(module, made)


class _Unwinder(Rewriter):
    """An *attempt* gives an exception, or null, before its results."""

    def __init__(self, activity: Activity, handled: set[Op]) -> None:
        super().__init__()
        self._activity, self._handled = activity, handled

    def catching_version(self, function: Function) -> Function:
        builder = self.builder = Builder([param.declared for param in function.body.params])
        body = builder.close(builder.scope, self._attempt_block(function.body, builder.scope.arguments))
        return replace(function, name=function.name + _CAUGHT, body=body, results=(RECORD, *function.results))

    def visit(self, op: Op) -> Operands:
        if op not in self._handled:
            return self.copy(op)
        exception, *results = self._attempt_block(op.regions[0], [])
        return self.builder.branch(
            self._is_null(exception), lambda: results, lambda: self.inline(op.regions[1], [exception]), op.results
        )

    def _is_null(self, exception: Operand) -> Operand:
        return self.builder.emit(memory.SAME, [exception, _NO_EXCEPTION], [BOOL])[0]

    def _attempt_block(self, block: Block, arguments: Operands) -> Operands:
        self.bind(block.params, arguments)
        return self._attempt_rest(block.ops, block.yields)

    def _attempt_rest(self, ops: Sequence[Op], yields: Operands) -> Operands:
        first = next((at for at, op in enumerate(ops) if op.effects & Effect.RAISE and _can_leave(op)), len(ops))
        self.emit_all(ops[:first])
        if first == len(ops):
            return [_NO_EXCEPTION, *self.operands(yields)]
        exception, *results = self._attempt(ops[first])
        self.bind(ops[first].results, results)
        return self.builder.branch(
            self._is_null(exception),
            lambda: self._attempt_rest(ops[first + 1 :], yields),
            lambda: [exception, *(zero(item.type) for item in yields)],
        )

    def _attempt(self, op: Op) -> Operands:
        builder, operands, like = self.builder, self.operands(op.operands), [Value(RECORD), *op.results]
        declared = [value.declared for value in like]
        if not self._activity.involves(op):
            with builder.inside(scope := builder.open()):
                body = builder.close(scope, [_NO_EXCEPTION, *self.plainly().copy(op)])
            exception = Value(RECORD)
            return builder.emit(
                control.TRY, [], declared, [body, Block((exception,), (), (exception, *map(zero, declared[1:])))]
            )
        if op.primitive is control.CALL:
            return builder.call(op.attributes["function"] + _CAUGHT, operands, declared)
        if op.primitive in control.LOOPS:
            return self._attempt_loop(op, operands, declared)
        first, second = op.regions
        if op.primitive is control.IF:
            return builder.branch(
                operands[0], lambda: self._attempt_block(first, []), lambda: self._attempt_block(second, []), like
            )
        outcome = self._attempt_block(first, [])
        return builder.branch(
            self._is_null(outcome[0]), lambda: outcome, lambda: self._attempt_block(second, outcome[:1]), like
        )

    def _attempt_loop(self, op: Op, operands: Operands, declared: Sequence[Declared]) -> Operands:
        builder, counted = self.builder, int(op.primitive is control.FOR)
        scope = builder.open_for(as_index(operands[0]), declared) if counted else builder.open(declared)
        with builder.inside(scope) as own:
            exception, go_on, *carried = self._attempt_block(op.body, [*own[:counted], *own[counted + 1 :]])
            body = builder.close(scope, [go_on, exception, *carried])
        return builder.emit(op.primitive, [*operands[:counted], _NO_EXCEPTION, *operands[counted:]], declared, [body])


def _can_leave(op: Op) -> bool:
    """A rule that an operation carries doesn't run with it."""
    return not op.regions or op.primitive in (control.IF, control.TRY, *control.LOOPS)
