"""Writes a complex matrix product as a real one with twice the columns and twice the depth.

Each element of the right factor becomes the 2x2 matrix that multiplies by it, and the real kernels do the rest.
"""

from collections.abc import Callable

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Module, Op, Operand
from msc.compiler.ir.types import DType, Ref, Tensor
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.contraction import Contraction, find_contraction
from msc.passes.rewriter import Operands, Rewriter, map_functions

_COMPLEX = (DType.C64, DType.C128)


def split_complex_products(module: Module) -> Module:
    has_any = any(op.primitive is arrays.REDUCE and op.result.type in _COMPLEX for op in module.walk())
    return map_functions(module, _Splitter().function) if has_any else module


class _Splitter(Rewriter):
    def visit(self, op: Op) -> Operands:
        found = find_contraction(op, _COMPLEX) if op.primitive is arrays.BUILD else None
        if found is None or op.body.ops != (found.sum,) or found.batch in (found.left.indices, found.right.indices):
            return self.plainly().copy(op) if op.primitive in arrays.PARALLEL else self.copy(op)
        builder, sizes = self.builder, list(map(self.index, op.sizes))
        found = found if op.body.params[-1] in found.right.indices else found.mirrored()
        depth = [*map(self.index, found.sum.sizes), Index.of(2)]

        left = self._left_parts(found)

        def part(*at: Index) -> Operand:
            self.bind(op.body.params, at[:-1])
            return builder.reduce(
                "add", depth, lambda *k: builder.apply("multiply", left(k[:-1], k[-1]), self._right(found, k, at[-1]))
            )

        return builder.emit(memory.REINTERPRET, [builder.build([*sizes, 2], part)], [op.result.type])

    def _left_parts(self, found: Contraction) -> Callable[[Operands, Index], Operand]:
        """A factor that is an array already is read where it lies, as pairs of reals."""
        builder, block = self.builder, found.left.block

        def computed(at: Operands, which: Index) -> Operand:
            (number,) = self.inline(block, at)
            parts = (builder.apply(name, number) for name in ("real", "imag"))
            return builder.apply("select", builder.apply("equal", which, 0), *parts)

        load, dtype = block.ops[0], block.yields[0].type
        if len(block.ops) > 1 or not isinstance(dtype, DType) or not isinstance(load.operands[0].type, Ref | Tensor):
            return computed
        kind = type(load.operands[0].type)
        (reals,) = builder.emit(memory.REINTERPRET, [self.operand(load.operands[0])], [kind(dtype.part)])

        def stored(at: Operands, which: Index) -> Operand:
            self.bind(block.params, at)
            return builder.load(reals, 2 * self.index(load.index(1)) + which)

        return stored

    def _right(self, found: Contraction, depth: Operands, given: Index) -> Operand:
        """The weight, in part `given` of the result, of the left element's part that is last in `depth`."""
        apply, (*at, taken) = self.builder.apply, depth
        (right,) = self.inline(found.right.block, at)
        imag = apply("imag", right)
        crossed = apply("select", apply("equal", taken, 0), imag, apply("negative", imag))
        return apply("select", apply("equal", taken, given), apply("real", right), crossed)
