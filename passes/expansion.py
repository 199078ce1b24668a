"""Rewrites what code generation lacks in terms of what it has."""

from collections.abc import Sequence

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Module, Op, Operand
from msc.compiler.ir.types import F32, DType
from msc.compiler.ir.values import Const
from msc.compiler.primitives import arrays
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.elementary.expansion import expand_elementary
from msc.passes.elementary.shortcuts import cheaper_form
from msc.passes.rewriter import Operands, Rewriter, map_functions


class _FunctionExpander(Rewriter):
    def visit(self, op: Op) -> Operands:
        if isinstance(op.primitive, ScalarFunction) and isinstance(op.result.type, DType):
            operands = [self.builder.current(operand) for operand in self.operands(op.operands)]
            if (cheaper := cheaper_form(self.builder, op.primitive.name, operands)) is not None:
                return [cheaper]
            if (expanded := expand_elementary(self.builder, op.primitive.name, operands, op.result.type)) is not None:
                return [expanded]
        return self.copy(op)


def expand_functions(module: Module) -> Module:
    return map_functions(module, _FunctionExpander().function)


def _needs_expanding(op: Op) -> bool:
    return op.primitive is arrays.REDUCE and op.results[0].type in (DType.F16, DType.C64, DType.C128)


class _ReductionExpander(Rewriter):
    def visit(self, op: Op) -> Operands:
        if not _needs_expanding(op) or not isinstance(dtype := op.result.type, DType):
            return self.copy(op)
        builder, reducer, sizes = self.builder, op.attributes["op"], list(map(self.index, op.sizes))

        def term(*at: Index) -> Operand:
            return self.inline(op.body, at)[0]

        def sum_of(part: str) -> Operand:
            return builder.reduce("add", sizes, lambda *at: builder.apply(part, term(*at)))

        def in_order(total: Operand, at: Sequence[Index]) -> Operand:
            if len(at) == len(sizes):
                return builder.apply(reducer, total, term(*at))
            return builder.loop(sizes[len(at)], [total], lambda index, so_far: [in_order(so_far, [*at, index])])[0]

        if dtype is DType.F16:
            return [builder.cast(builder.reduce(reducer, sizes, lambda *at: builder.cast(term(*at), F32)), dtype)]
        if reducer == "add":
            return [builder.apply("complex", sum_of("real"), sum_of("imag"))]
        start = arrays.identity(reducer, dtype.part)
        return [in_order(Const(complex(start, 0 if reducer == "multiply" else start), dtype), [])]


def expand_reductions(module: Module) -> Module:
    """Leaves reductions only over types that vector registers can add."""
    return map_functions(module, _ReductionExpander().function) if any(map(_needs_expanding, module.walk())) else module
