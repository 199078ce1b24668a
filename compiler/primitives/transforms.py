"""What the front end asks of `passes.transforms`, which leaves only the `STORED` ones behind.

A differentiated call is a stretch of one block, from a `vary` to the `tangents` or `linearize` that takes its token.
The call is interpreted in line like any other, so its constants, sizes and dissolved objects all stay known.
Arrays cross these operations as tensors.
"""

from msc.compiler.ir.nodes import Effect, Op, Primitive
from msc.compiler.ir.types import BOOL, I64, RECORD, DType, Tensor, Type
from msc.compiler.primitives.rules import require, require_block, require_signature, require_types, types_of

REVERSE = 0
"""Stands where forward mode has its order."""

CHECKPOINT = "checkpoint"
"""The attribute of a `try` whose body reverse mode should run again, rather than keep its values."""

BY_ROWS = "by_rows"
"""The attribute of a `vary` that has the positions of the inputs whose cotangents are wanted by rows.

For each, a `pull` has two more results: the numbers of some rows, and what is to be added to those. Its usual result
has only the rest, and is empty if there is none.
"""

PUTS_BACK = "puts_back"
"""The attribute of a `forall` that writes a varied copy of a whole buffer back where it was read."""


def _check_vary(op: Op) -> None:
    inputs = types_of(op.results[1:])
    require_signature(op, inputs * (1 + op.attributes["order"]), [BOOL, *inputs])


def _check_tangents(op: Op) -> None:
    outputs = types_of(op.operands[1:])
    require_signature(op, [BOOL, *outputs], outputs * op.attributes["order"])


def _check_ruled(op: Op) -> None:
    count, orders = op.attributes["inputs"], op.attributes["orders"]
    both = types_of(op.operands)
    inputs, outputs = both[:count], both[count:]
    require_signature(op, both, outputs, regions=len(orders))
    for order, rule in zip(orders, op.regions):
        given, made = (outputs, inputs) if order == REVERSE else (inputs * order, outputs * order)
        require_block(rule, [*both, *given], made)


def stacked(type_: Type) -> Type:
    """The type of one value for each lane."""
    return Tensor(type_) if isinstance(type_, DType) else type_


def _check_lanes(op: Op) -> None:
    shared = op.attributes["shared"]
    yields = types_of(op.body.yields)
    require_signature(op, [I64], [*[I64] * shared, *map(stacked, yields[shared:])], regions=1)
    require_types("a region's parameters", op.body.params, [I64])


def _check_batched(op: Op) -> None:
    count, both = op.attributes["inputs"], types_of(op.operands[1:])
    require_signature(op, [BOOL, *both], both[count:], regions=1)
    require_block(op.body, [I64, *map(stacked, both[:count])], map(stacked, both[count:]))


# vary(inputs, then each order's Taylor coefficients of them) {order} -> (token, inputs).
VARY = Primitive("vary", _check_vary, Effect.IO)

# tangents(token, outputs) {order} -> each order's Taylor coefficients of the outputs
TANGENTS = Primitive("tangents", _check_tangents, Effect.IO)

# linearize(token, outputs) {site} -> tape
LINEARIZE = Primitive(
    "linearize", lambda op: require_signature(op, [BOOL, *types_of(op.operands[1:])], [RECORD]), Effect.IO
)

# pull(tape, the outputs' cotangents) {site} -> the inputs' cotangents. It leaves the tape as it was.
# The cotangent of x + iy is d/dx + i d/dy, so that it can be viewed as two floats, as the number can.
PULL = Primitive("pull", lambda op: require(op.operands[0].type == RECORD, "takes a tape"), Effect.IO)

STOP_GRADIENT = Primitive(
    "stop_gradient", lambda op: require_signature(op, [op.result.type], [op.result.type]), evaluate=lambda op, x: x
)

# omitted_rule() {kept}: a call here has a rule that the IR leaves out, so the derivative of its steps would be wrong.
# It may stand in a parallel region, and so has no effect until it is `kept` at the head of an entry.
OMITTED_RULE = Primitive(
    "omitted_rule",
    lambda op: require_signature(op, [], []),
    lambda op: Effect.IO if op.attributes.get("kept") else Effect.NONE,
    lambda op: None,
)

# ruled(inputs, outputs) {inputs, orders} {|inputs, outputs, coefficients or cotangents| rule}...: the outputs, which
# were computed from the inputs with their gradients stopped. The rule for the order gives the derivative instead.
RULED = Primitive("ruled", _check_ruled)

# lanes(count) {shared} {|lane| yield sizes, values}: the sizes, which every lane must agree on, and the values stacked.
LANES = Primitive("lanes", _check_lanes, Effect.RAISE)

# mark() -> token: where the computation starts that `batched` can replace.
MARK = Primitive("mark", lambda op: require_signature(op, [], [BOOL]), Effect.IO)

# batched(token, inputs, outputs) {inputs} {|count, stacked inputs| yield stacked outputs}: the outputs.
BATCHED = Primitive("batched", _check_batched)

STORED = (STOP_GRADIENT, OMITTED_RULE)
"""An artifact's IR keeps these, for the transforms of a model that inlines it."""

PRIMITIVES = (VARY, TANGENTS, LINEARIZE, PULL, RULED, LANES, MARK, BATCHED, *STORED)
