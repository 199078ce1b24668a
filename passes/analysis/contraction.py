"""Recognises a matrix product in a loop nest from its index structure."""

from collections.abc import Collection
from dataclasses import dataclass

from msc.compiler.ir.nodes import Block, Op, values_of
from msc.compiler.ir.types import F32, F64, DType
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, memory
from msc.compiler.primitives.scalar_functions import ScalarFunction


@dataclass(frozen=True)
class Factor:
    """One side of a product: the part of the term's block that computes it, and the indices that it depends on."""

    block: Block
    indices: frozenset[Value]


@dataclass(frozen=True)
class Contraction:
    """`sum`, an operation in the body of a parallel one, adds up left * right, and some factor is used many times."""

    sum: Op
    left: Factor
    right: Factor

    @property
    def batch(self) -> frozenset[Value]:
        return self.left.indices & self.right.indices

    def mirrored(self) -> "Contraction":
        return Contraction(self.sum, self.right, self.left)


def find_contraction(op: Op, dtypes: Collection[DType] = (F32, F64)) -> Contraction | None:
    if op.primitive not in (arrays.BUILD, arrays.FORALL):
        return None
    return next(
        (
            found
            for inner in op.body.ops
            if inner.results and inner.results[0].type in dtypes and (found := _match(inner, op)) is not None
        ),
        None,
    )


def _match(total: Op, nest: Op) -> Contraction | None:
    if total.primitive is not arrays.REDUCE or total.attributes["op"] != "add":
        return None
    domain, term = frozenset(nest.body.params), total.body
    if not total.uses <= nest.uses | domain or not domain.isdisjoint(values_of(total.operands)):
        return None
    product = next((op for op in term.ops if op.results == term.yields), None)
    if product is None or product.primitive.name != "multiply":
        return None
    if not all(op.primitive is memory.LOAD or isinstance(op.primitive, ScalarFunction) for op in term.ops):
        return None
    left, right = (_factor(slice_of(Block(term.params, term.ops, (side,))), domain) for side in product.operands)
    is_reused = left.indices != right.indices and left.indices | right.indices == domain
    reads = all(any(op.primitive is memory.LOAD for op in side.block.ops) for side in (left, right))
    return Contraction(total, left, right) if is_reused and reads else None


def _factor(block: Block, domain: frozenset[Value]) -> Factor:
    return Factor(block, block.uses & domain)


def slice_of(block: Block) -> Block:
    """Only the operations that a pure block's yields need."""
    needed, kept = set(values_of(block.yields)), []
    for op in reversed(block.ops):
        if not needed.isdisjoint(op.results):
            needed |= op.uses
            kept.append(op)
    return Block(block.params, tuple(reversed(kept)), block.yields)
