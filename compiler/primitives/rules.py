"""The vocabulary in which primitives state their type rules."""

from collections.abc import Iterable

from msc.compiler.ir.nodes import Block, InvalidIR, Op, Operand
from msc.compiler.ir.types import DType, Ref, Tensor, Type


def require(holds: object, rule: str) -> None:
    if not holds:
        raise InvalidIR(rule)


def types_of(operands: Iterable[Operand]) -> tuple[Type, ...]:
    return tuple(operand.type for operand in operands)


def require_types(what: str, operands: Iterable[Operand], wanted: Iterable[Type]) -> None:
    found, expected = types_of(operands), tuple(wanted)
    if found != expected:
        raise InvalidIR(f"{what} are ({', '.join(map(str, found))}), not ({', '.join(map(str, expected))})")


def require_signature(op: Op, operands: Iterable[Type], results: Iterable[Type], regions: int = 0) -> None:
    require_types("operands", op.operands, operands)
    require_types("results", op.results, results)
    require(len(op.regions) == regions, f"takes {regions} regions")


def require_block(block: Block, params: Iterable[Type], yields: Iterable[Type]) -> None:
    require_types("a region's parameters", block.params, params)
    require_types("a region's yields", block.yields, yields)


def element_of(array: Operand) -> Type:
    if not isinstance(array.type, Ref | Tensor):
        raise InvalidIR(f"{array.type} is not an array")
    return array.type.element


def numbers_of(array: Operand) -> DType:
    if not isinstance(dtype := element_of(array), DType):
        raise InvalidIR(f"{array.type} does not hold numbers")
    return dtype
