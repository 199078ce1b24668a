"""Writes a complex matrix product as a real one with twice the columns and twice the depth.

Each element of the right factor becomes the 2x2 matrix that multiplies by it, and the real kernels do the rest.
"""

from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Module, Op, Operand
from msc.compiler.ir.types import DType
from msc.compiler.primitives import arrays
from msc.passes.analysis.contraction import Contraction, find_contraction
from msc.passes.rewriter import Operands, Rewriter, map_functions

_COMPLEX = (DType.C64, DType.C128)


def split_complex_products(module: Module) -> Module:
    has_any = any(op.primitive is arrays.REDUCE and op.result.type in _COMPLEX for op in module.walk())
    return map_functions(module, _Splitter().function) if has_any else module


class _Splitter(Rewriter):
    def visit(self, op: Op) -> Operands:
        found = find_contraction(op, _COMPLEX) if op.primitive is arrays.BUILD else None
        if found is None or op.body.ops != (found.sum,):
            return self.plainly().copy(op) if op.primitive in arrays.PARALLEL else self.copy(op)
        builder, sizes = self.builder, list(map(self.index, op.sizes))
        found = found if op.body.params[-1] in found.right.indices else found.mirrored()
        depth = [*map(self.index, found.sum.sizes), Index.of(2)]

        def part(*at: Index) -> Operand:
            self.bind(op.body.params, at[:-1])
            return builder.reduce("add", depth, lambda *k: self._term(found, k[:-1], k[-1], at[-1]))

        parts = builder.build([*sizes, 2], part)
        return [
            builder.build(
                sizes,
                lambda *at: builder.apply(
                    "complex", *(builder.load(parts, 2 * row_major(at, sizes) + n) for n in (0, 1))
                ),
            )
        ]

    def _term(self, found: Contraction, at: Operands, taken: Index, given: Index) -> Operand:
        """What part `taken` of the left element adds to part `given` of the result."""
        apply = self.builder.apply
        (left,), (right,) = self.inline(found.left.block, at), self.inline(found.right.block, at)
        is_real, imag = apply("equal", taken, 0), apply("imag", right)
        crossed = apply("select", is_real, imag, apply("negative", imag))
        factor = apply("select", apply("equal", taken, given), apply("real", right), crossed)
        return apply("multiply", apply("select", is_real, apply("real", left), apply("imag", left)), factor)
