"""Keeps a buffer's copies in host and device memory in step. Each copies only if the wanted side is out of date."""

from msc.compiler.ir.nodes import Effect, Op, Primitive
from msc.compiler.ir.types import I64
from msc.compiler.primitives.rules import element_of, require, require_signature

# What the side that gets the buffer does with it: reads it, changes it, or fills one that holds nothing yet.
# A result is read by the caller, unless the caller wants it to stay on the device.
MODES = ("read", "update", "fill", "result")


def _check_whole(op: Op) -> None:
    element_of(op.operands[0])
    require(op.attributes.get("mode") in MODES, f"mode is one of {', '.join(MODES)}")
    require_signature(op, [op.operands[0].type], [])


def _check_element(op: Op) -> None:
    element_of(op.operands[0])
    require_signature(op, [op.operands[0].type, I64], [])


def _in_one_memory(*_: object) -> None:
    """The VM has one memory, in which there is nothing to copy."""


TO_DEVICE = Primitive("to_device", _check_whole, Effect.IO, _in_one_memory)
TO_HOST = Primitive("to_host", _check_whole, Effect.IO, _in_one_memory)

# fetch(array, index) comes before the host loads one element, and send(ref, index) after it stores one.
FETCH = Primitive("fetch", _check_element, Effect.IO, _in_one_memory)
SEND = Primitive("send", _check_element, Effect.IO, _in_one_memory)

PRIMITIVES = (TO_DEVICE, TO_HOST, FETCH, SEND)
