"""What the passes share that rewrite the host's side of a GPU function."""

from collections.abc import Callable, Sequence

from msc.compiler.builder import Builder
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Function, Module, Op, Primitive
from msc.compiler.primitives import arrays
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.rewriter import Operands, Rewriter, map_functions


class HostRewriter(Rewriter):
    """Visits what the host runs, and nothing inside a kernel."""

    def copy(self, op: Op) -> Operands:
        return self.plainly().copy(op) if op.primitive in arrays.PARALLEL else super().copy(op)


def rewrite_launchers(module: Module, rewriter: Callable[[Function, Aliasing], Rewriter], having: Primitive) -> Module:
    """Rewrites the GPU functions that have a primitive."""
    if not any(function.gpu and having in function.primitives for function in module.functions.values()):
        return module
    aliasing = Aliasing(module)
    return map_functions(module, lambda each: rewriter(each, aliasing).function(each) if each.gpu else each, [having])


def launch(builder: Builder, sizes: Sequence[Index], point: Callable[..., object]) -> None:
    """A forall that runs on the device even if it has just one point."""
    if any(builder.facts.simplify(size) != 1 for size in sizes):
        builder.forall(sizes, point)
        return
    with builder.inside(scope := builder.open_domain([])):
        point(*[ZERO] * len(sizes))
    builder.emit(arrays.FORALL, [], [], [builder.close(scope)], {"threads": "point"})
