"""Whole-array operations. Each runs its region once for each point of a domain of sizes, in any order."""

from typing import Any

import numpy as np

from msc.compiler.ir.nodes import Effect, InvalidIR, Op, Primitive
from msc.compiler.ir.types import I64, DType, Tensor, Type
from msc.compiler.primitives.rules import require, require_block, require_signature

REDUCERS = ("add", "multiply", "minimum", "maximum", "fmin", "fmax", "bitwise_and", "bitwise_or", "bitwise_xor")


def identity(reducer: str, dtype: DType) -> Any:
    """What a reduction over nothing gives. For an extreme it is the far end of the type."""
    if reducer in ("fmin", "fmax") and dtype.is_float:
        return dtype.numpy.type(np.nan)
    if reducer in ("minimum", "maximum", "fmin", "fmax"):
        if dtype.is_integer:
            low, high = np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max
            return dtype.numpy.type(high if "min" in reducer else low)
        return (
            np.bool_("min" in reducer)
            if dtype is DType.BOOL
            else dtype.numpy.type(np.inf * (1 if "min" in reducer else -1))
        )
    start = {"multiply": 1, "bitwise_and": -1}.get(reducer, 0)
    return np.array(start).astype(dtype.numpy)[()]


def _check_domain(op: Op, results: list[Type], yields: list[Type]) -> None:
    domain = [I64] * len(op.operands)
    require_signature(op, domain, results, regions=1)
    require_block(op.body, domain, yields)
    require(not op.effects & (Effect.RAISE | Effect.IO), "a parallel region neither raises nor does I/O")


def _check_build(op: Op) -> None:
    tensor = op.result.type
    if not isinstance(tensor, Tensor):
        raise InvalidIR("gives a tensor")
    _check_domain(op, [tensor], [tensor.element])
    require(not op.effects & Effect.WRITE, "does not write")


def _check_reduce(op: Op) -> None:
    require(op.attributes.get("op") in REDUCERS, f"op is one of {', '.join(REDUCERS)}")
    totals = [op.results[0].type] * len(op.results)
    require(isinstance(totals[0], DType), "gives scalars")
    _check_domain(op, totals, totals)
    require(not op.effects & Effect.WRITE, "does not write")


def _check_contract(op: Op) -> None:
    require_signature(op, [I64] * 4, [], regions=3)
    left, right, finish = op.regions
    require(len(left.yields) == 1, "each factor is one scalar")
    dtype = left.yields[0].type
    require_block(left, [I64] * 3, [dtype])
    require_block(right, [I64] * 3, [dtype])
    require_block(finish, [I64, I64, I64, dtype], [])


# build(sizes) {|indices| yield element}: a row-major tensor. A `virtual` one is always fused, and never folded.
BUILD = Primitive("build", _check_build)

# reduce(sizes) {op} {|indices| yield terms}: one total, or after fusion several of one type.
# One that is marked `rare` is not worth the code for vectors or threads.
REDUCE = Primitive("reduce", _check_reduce)

# forall(sizes) {|indices| stores}: no point writes an element that another reads or writes,
# except that several may store the same constant in a flag that none reads.
FORALL = Primitive("forall", lambda op: _check_domain(op, [], []))

# contract(batch, rows, columns, depth) {|b, i, k| yield left} {|b, k, j| yield right} {|b, i, j, sum| stores}:
# a forall over (b, i, j) that starts from the sum over k of left * right. Scheduling makes it.
# `upper` says that the last region does nothing where j < i, and `run` that the left factor is contiguous for only so
# many steps of k at a time.
CONTRACT = Primitive("contract", _check_contract)

# positions(mask): where a tensor of bools is true, in rising order.
POSITIONS = Primitive(
    "positions",
    lambda op: require_signature(op, [Tensor(DType.BOOL)], [Tensor(I64)]),
    evaluate=lambda op, mask: np.flatnonzero(mask),
)

PARALLEL = (BUILD, REDUCE, FORALL, CONTRACT)
PRIMITIVES = (*PARALLEL, POSITIONS)
