"""Interprets a call together with the rules for differentiating and batching it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from typing import TYPE_CHECKING

from msc.compiler.builder import as_index, zero
from msc.compiler.frontend import branches
from msc.compiler.frontend.context import UnsplitIntrinsic
from msc.compiler.frontend.transforms import trees
from msc.compiler.frontend.transforms.differentiation import stopped
from msc.compiler.frontend.transforms.flattening import Layout
from msc.compiler.frontend.transforms.lanes import NUMBERS, stacked
from msc.compiler.frontend.transforms.surroundings import BATCHING, Surroundings, surrounded
from msc.compiler.frontend.values import NONE, Abstract, Known, Tuple, is_none
from msc.compiler.ir.nodes import Block, Operand
from msc.compiler.ir.types import BOOL, SIZE, Declared, Type
from msc.compiler.primitives import transforms

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


@UnsplitIntrinsic
def call_with_rules(
    cx: Interpreter,
    body: Abstract,
    arguments: Abstract,
    forward: Abstract,
    reverse: Abstract,
    batch: Abstract,
    is_transposed: Known,
    needs_rule: Known,
) -> Abstract:
    """`body(*arguments)`. `library.transforms.rules` says what the rules take. Only those that may be used are read.

    `is_transposed` says, for (forward, reverse), whether the rule is the other one, differentiated.
    `needs_rule` says that the derivative of the steps of `body` is no substitute.
    """
    outer = cx.surroundings
    orders = [] if is_none(forward) else sorted(outer.wanted - {BATCHING})
    is_batched = BATCHING in outer.wanted and not is_none(batch)
    if orders or needs_rule.value:
        cx.builder.emit(transforms.OMITTED_RULE, [])
    if not orders and not is_batched:
        return cx.call(body, cx.items(arguments) or ())
    inputs = Layout(cx, trees.ARGUMENTS, arguments)
    given = inputs.operands()
    if orders:
        arguments = inputs.filled("stopped", [stopped(cx, operand) for operand in given], keep_others=True)
    result = _batched_call(cx, body, arguments, batch) if is_batched else cx.call(body, cx.items(arguments) or ())
    outputs = Layout(cx, "the result", result)
    if not orders or not given or not outputs.leaves:
        return result

    def rule(order: int) -> Block:
        is_reverse = order == transforms.REVERSE
        taken, made, count = (outputs, inputs, 1) if is_reverse else (inputs, outputs, order)

        def run(operands: Sequence[Operand]) -> list[Operand]:
            remaining = iter(operands)
            primals, value = (each.filled(f"rule {at}", remaining, True) for at, each in enumerate((inputs, outputs)))
            derivatives = Tuple(tuple(taken.each_filled("given", remaining, count)))
            answers = cx.items(cx.call(reverse if is_reverse else forward, [primals, value, derivatives])) or ()
            return [operand for each in answers for operand in made.operands_of("the rule's result", each)]

        # A rule that is itself differentiated adds a level of nesting, which must not keep the rules coming.
        inner = outer.shallower()
        if is_transposed.value[is_reverse] or order > 1:
            inner = inner.shallower()
        return _region(cx, inner, [*inputs.types, *outputs.types, *taken.types * count], made.types * count, run)

    attributes = {"inputs": len(given), "orders": tuple(orders)}
    operands, regions = [*given, *outputs.operands()], list(map(rule, orders))
    return outputs.filled(
        "ruled", cx.builder.emit(transforms.RULED, operands, outputs.types, regions, attributes), True
    )


def _batched_call(cx: Interpreter, body: Abstract, arguments: Abstract, batch: Abstract) -> Abstract:
    builder, inputs = cx.builder, Layout(cx, trees.ARGUMENTS, arguments, NUMBERS)
    given = inputs.operands()
    (token,) = builder.emit(transforms.MARK, [], [BOOL])
    result = cx.call(body, cx.items(inputs.filled("batched", given, keep_others=True)) or ())
    outputs = Layout(cx, "the result", result, NUMBERS)
    if not outputs.leaves:
        return result

    def run(operands: Sequence[Operand]) -> list[Operand]:
        taken, made = copy(inputs), copy(outputs)
        for each in (taken, made):
            each.leaves = {keys: stacked(leaf, as_index(operands[0])) for keys, leaf in each.leaves.items()}
        answer = cx.call(batch, cx.items(taken.filled("stacks", operands[1:], keep_others=True)) or ())
        return made.operands_of("the batching rule's result", answer)

    stacks = [list(map(transforms.stacked, each.types)) for each in (inputs, outputs)]
    operands = [token, *given, *outputs.operands()]
    rule = _region(cx, cx.surroundings.shallower(), [SIZE, *stacks[0]], stacks[1], run)
    made = builder.emit(transforms.BATCHED, operands, outputs.types, [rule], {"inputs": len(given)})
    return outputs.filled("unbatched", made, keep_others=True)


def _region(
    cx: Interpreter,
    surroundings: Surroundings,
    params: Sequence[Declared],
    results: Sequence[Type],
    run: Callable[[Sequence[Operand]], list[Operand]],
) -> Block:
    scope, yields = cx.builder.open(params), list[Operand]()

    def path() -> Abstract:
        with surrounded(cx, surroundings):
            yields.extend(run(scope.arguments))
        return NONE

    returns = branches.explore(cx, scope, path).store is not None
    return cx.builder.close(scope, yields if returns else list(map(zero, results)))
