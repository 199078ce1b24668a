"""How a model asks for an array to be split, and what its ranks then do together.

Every rank runs the same control flow, and so comes to the same collectives in the same order. A collective sees an
array as a grid, of which each rank holds one box and wants another. Ranks with the same `group` take part together.
"""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from msc.compiler.ir.nodes import Effect, Module, Op, Primitive
from msc.compiler.ir.types import I64, Tensor
from msc.compiler.primitives.arrays import REDUCERS
from msc.compiler.primitives.externs import EXTERN, JOIN_RANKS
from msc.compiler.primitives.rules import numbers_of, require, require_signature

_Number = TypeVar("_Number")
_TOGETHER = Effect.IO | Effect.READ | Effect.RAISE


class Side(NamedTuple, Generic[_Number]):
    """One axis of the grid, with the ranges that a rank holds and wants along it."""

    size: _Number
    held_from: _Number
    held_to: _Number
    wanted_from: _Number
    wanted_to: _Number


def sides_of(numbers: Sequence[_Number]) -> list[Side[_Number]]:
    width = len(Side._fields)
    return [Side(*numbers[at : at + width]) for at in range(0, len(numbers), width)]


def _check_split(op: Op) -> None:
    array = op.operands[0]
    numbers_of(array)
    require_signature(op, [array.type, I64, *[I64, I64] * len(op.attributes["parts"])], [array.type][: len(op.results)])


def _check_part(op: Op) -> None:
    tensor, count = Tensor(numbers_of(op.operands[0])), len(op.attributes["parts"])
    require_signature(op, [tensor, I64, *[I64, I64] * count], [tensor, *[I64] * count * (op.primitive is TO_PART)])


def _collective(name: str, combines: bool = False) -> Primitive:
    def check(op: Op) -> None:
        array, leading = op.operands[0], 2 + combines
        require((len(op.operands) - leading) % len(Side._fields) == 0, "takes five numbers for each axis")
        require(not combines or op.attributes.get("op") in REDUCERS, f"op is one of {', '.join(REDUCERS)}")
        require_signature(op, [array.type, *[I64] * (len(op.operands) - 1)], [Tensor(numbers_of(array))])

    return Primitive(name, check, _TOGETHER)


# split(array, length, then a size and a stride for each axis that is split) {parts}: from here on, a view of `length`
# elements should be spread over the ranks like this. With a result, it is that one which should, and it is the array.
SPLIT = Primitive(
    "split", _check_split, lambda op: Effect.NONE if op.results else Effect.IO, evaluate=lambda op, array, *_: array
)
WHOLE_ARGUMENT = "whole_argument"  # with this attribute, it asks nothing, but gives an argument's own length

# unsplit {reason}: does nothing. Its location is that of work which every rank does all of, in spite of a strategy.
UNSPLIT = Primitive("unsplit", lambda op: require_signature(op, [], []), Effect.IO, evaluate=lambda op: None)

# A process's part of an array is all that its ranks own: the whole, unless they are processes. These take the operands
# of a split. from_part gives the array that the processes' parts make up, and to_part this one's part and its sizes.
FROM_PART = Primitive("from_part", _check_part, evaluate=lambda op, part, *_: part)
TO_PART = Primitive("to_part", _check_part, evaluate=lambda op, whole, _, *axes: (whole, *axes[::2]))

# whole_size(size) {parts}: that of an axis, given that of the process's part.
WHOLE_SIZE = Primitive("whole_size", lambda op: require_signature(op, [I64], [I64]), evaluate=lambda op, size: size)

# all_gather(box, group, sides): the wanted box. These three differ only in what they tell the reader.
# One with `forced` was not asked for: the attribute says why the layout could not be kept.
ALL_GATHER = _collective("all_gather")
ALL_TO_ALL = _collective("all_to_all")
HALO_EXCHANGE = _collective("halo_exchange")

# all_reduce(terms, group, member, sides) {op, members}: the wanted box of the total of every member's terms, which
# are combined in the order of the members. Each holds the whole grid, and here wants all of it.
ALL_REDUCE = _collective("all_reduce", combines=True)
REDUCE_SCATTER = _collective("reduce_scatter", combines=True)

MOVING = (ALL_GATHER, ALL_TO_ALL, HALO_EXCHANGE)
COMBINING = (ALL_REDUCE, REDUCE_SCATTER)
COLLECTIVES = (*MOVING, *COMBINING)
MARKS = (SPLIT, FROM_PART, TO_PART)
PRIMITIVES = (*MARKS, UNSPLIT, WHOLE_SIZE, *COLLECTIVES)


def ranks_of(module: Module) -> int:
    """How many ranks a partitioned module runs on; 1 for any other."""
    ops = (op for name in module.entries for op in module.functions[name].body.ops if op.primitive is EXTERN)
    return next((op.index(0).constant_term for op in ops if op.attributes["name"] == JOIN_RANKS), 1)
