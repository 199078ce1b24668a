"""Branches, loops, calls, exceptions and the words that cross an entry's boundary."""

from msc.compiler.ir.nodes import Effect, Op, Primitive
from msc.compiler.ir.types import BOOL, I64, RECORD
from msc.compiler.primitives.rules import require, require_block, require_signature, types_of

# The slots of an exception record. The first three are UTF-8 text; `kind` names the class, then its bases.
EXCEPTION_KIND, EXCEPTION_MESSAGE, EXCEPTION_PLACE, EXCEPTION_PAYLOAD = range(4)


def _check_if(op: Op) -> None:
    require_signature(op, [BOOL], types_of(op.results), regions=2)
    for region in op.regions:
        require_block(region, [], types_of(op.results))


def _check_for(op: Op) -> None:
    carried = types_of(op.results)
    require_signature(op, [I64, *carried], carried, regions=1)
    require_block(op.body, [I64, *carried], [BOOL, *carried])


def _check_while(op: Op) -> None:
    carried = types_of(op.results)
    require_signature(op, carried, carried, regions=1)
    require_block(op.body, carried, [BOOL, *carried])


def _check_try(op: Op) -> None:
    require_signature(op, [], types_of(op.results), regions=2)
    require_block(op.regions[0], [], types_of(op.results))
    require_block(op.regions[1], [RECORD], types_of(op.results))


def _check_check(op: Op) -> None:
    require("kind" in op.attributes, "names the kind of exception")
    require_signature(op, [BOOL] + [I64] * op.attributes["message"].count("{}"), [])


IF = Primitive("if", _check_if)

# for(count, initial) {|index, carried| yield go_on, next}: the results are the last `next`, or `initial`.
FOR = Primitive("for", _check_for)

# while(initial) {|carried| yield go_on, next}: runs at least once.
WHILE = Primitive("while", _check_while)

# call(arguments) {function}. The verifier matches it against the callee.
# Unless it is marked `tail`, a call of a recursive function uses one level of depth.
CALL = Primitive("call", lambda op: require("function" in op.attributes, "names a function"), Effect.ANY)

# try {body} {|exception| handler}
TRY = Primitive("try", _check_try)

# raise(exception): unwinds to the nearest try, or out of the entry. What follows it never runs.
RAISE = Primitive("raise", lambda op: require_signature(op, [RECORD], []), Effect.RAISE | Effect.READ)

# check(holds, numbers) {kind, message}: raises unless it holds. Each "{}" in the message takes the next number.
CHECK = Primitive("check", _check_check, Effect.RAISE)

# input: the next word of the arguments. An array's ref has `slot`, its place among the signature's arrays.
INPUT = Primitive("input", lambda op: require_signature(op, [], [op.result.type]), Effect.IO)

# output(word): the next word of the result.
OUTPUT = Primitive("output", lambda op: require_signature(op, [op.operands[0].type], []), Effect.IO | Effect.READ)

LOOPS = (FOR, WHILE)
PRIMITIVES = (IF, FOR, WHILE, CALL, TRY, RAISE, CHECK, INPUT, OUTPUT)
