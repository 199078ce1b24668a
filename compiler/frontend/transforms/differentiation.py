"""Interprets a call between the operations that ask for its derivative."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msc.compiler.builder import Builder
from msc.compiler.frontend import branches
from msc.compiler.frontend.context import Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.models import row_gradients
from msc.compiler.frontend.numeric.arguments import is_array, known
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.transforms import trees
from msc.compiler.frontend.transforms.flattening import Layout, leaf_of
from msc.compiler.frontend.transforms.surroundings import surrounded
from msc.compiler.frontend.values import NONE, Abstract, Array, Heap, Known, Tuple
from msc.compiler.ir.index import Index, product, row_major
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, I64, RECORD, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, transforms
from msc.compiler.primitives.rules import numbers_of

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


class Tape:
    """What a forward run leaves for its reverse. It has no fields that the front end knows of."""


def _inputs(cx: Interpreter, primals: Abstract) -> Layout:
    inputs = Layout(cx, trees.ARGUMENTS, primals)
    inputs.refuse_objects()
    for path, value in inputs.others.items():
        if (leaf := leaf_of(cx, value)) is not None:
            kind = f"a Python `{cx.type_of(value).__name__}`" if leaf.python else f"of dtype {leaf.dtype.numpy}"
            cx.error(
                f"there is no derivative with respect to an integer or a bool, and {trees.spell(path)} is {kind}",
                "convert it to a float, or pass it as an argument that is not differentiated",
            )
    return inputs


def _outputs(cx: Interpreter, function: Abstract, arguments: Abstract, order: int) -> tuple[Layout, Abstract]:
    """`function` gives its result, and whatever else it has to pass on undifferentiated."""
    with surrounded(cx, cx.surroundings.within(order)):
        result, extra = cx.items(cx.call(function, cx.items(arguments) or ())) or ()
    outputs = Layout(cx, "the result", result)
    outputs.refuse_objects()
    return outputs, extra


@UnsplitIntrinsic
def taylor(cx: Interpreter, function: Abstract, primals: Abstract, series: Abstract) -> Abstract:
    """(result, extra, the result's Taylor coefficients), given those of the primals for each order."""
    builder, inputs, orders = cx.builder, _inputs(cx, primals), cx.items(series) or ()
    given = [operand for each in orders for operand in inputs.operands_of("the tangents", each)]
    attributes = {"order": len(orders)}
    token, *varied = builder.emit(transforms.VARY, [*inputs.operands(), *given], [BOOL, *inputs.types], (), attributes)
    outputs, extra = _outputs(cx, function, inputs.filled("varied", varied, keep_others=True), len(orders))
    made = builder.emit(transforms.TANGENTS, [token, *outputs.operands()], outputs.types * len(orders), (), attributes)
    return Tuple((outputs.tree, extra, Tuple(tuple(outputs.each_filled("tangents", made, len(orders))))))


def _buffers_of(cx: Interpreter, weights: Abstract) -> dict[Operand, Sequence[Index]]:
    """The whole buffer under each weight, with a shape for it."""
    found: dict[Operand, Sequence[Index]] = {}

    def note(path: trees.Path, weight: Abstract) -> Abstract:
        if not is_array(weight) or (array := as_array(cx, weight)).dtype.kind not in "fc":
            cx.error(f"{trees.spell(path)} must be a parameter or another array of floats, known at build time")
        length = cx.builder.length(array.ref)
        is_whole = row_gradients.is_table(weight) or cx.builder.facts.equal(product(array.shape), length)
        found[array.ref] = array.shape if is_whole else [length]
        return NONE

    trees.walk(cx, note, ("weights",), weights)
    return found


def _copy(builder: Builder, ref: Operand, sizes: Sequence[Index]) -> Operand:
    return builder.build(sizes, lambda *at: builder.load(ref, row_major(at, sizes)))


def _put_back(builder: Builder, ref: Operand, sizes: Sequence[Index], copy: Operand) -> None:
    with builder.inside(scope := builder.open_domain(sizes)):
        position = row_major(scope.params, sizes)
        builder.store(ref, position, builder.load(copy, position))
    builder.emit(arrays.FORALL, sizes, [], [builder.close(scope)], {transforms.PUTS_BACK: True})


@UnsplitIntrinsic
def linearize(cx: Interpreter, function: Abstract, primals: Abstract, weights: Abstract) -> Abstract:
    """(result, extra, what `pull` takes). Weights are varied in place, however the function finds them."""
    builder, inputs, buffers = cx.builder, _inputs(cx, primals), _buffers_of(cx, weights)
    copies = [_copy(builder, ref, sizes) for ref, sizes in buffers.items()]
    operands = [*copies, *inputs.operands()]
    attributes: dict[str, object] = {"order": transforms.REVERSE}
    if tables := row_gradients.tables_among(cx, weights):
        attributes[transforms.BY_ROWS] = tuple(map(list(buffers).index, tables))
    token, *varied = builder.emit(transforms.VARY, operands, [BOOL, *(x.type for x in operands)], (), attributes)
    for (ref, sizes), copy in zip(buffers.items(), varied):
        _put_back(builder, ref, sizes, copy)
    arguments = inputs.filled("varied", varied[len(copies) :], keep_others=True)
    outputs, extra = _outputs(cx, function, arguments, transforms.REVERSE)
    site = cx.compilation.tape_sites.setdefault((*cx.frame.path, cx.frame.node), len(cx.compilation.tape_sites))
    (tape,) = builder.emit(transforms.LINEARIZE, [token, *outputs.operands()], [RECORD], (), {"site": site})
    like_result = Layout(cx, "like the result", outputs.tree).tree
    return Tuple((outputs.tree, extra, Tuple((Heap(tape, Tape, (Tape,)), Known(site), inputs.tree, like_result))))


@Intrinsic
def primals_of(cx: Interpreter, linearization: Tuple) -> Abstract:
    return linearization.items[2]


@Intrinsic
def pull(cx: Interpreter, linearization: Tuple, cotangent: Abstract, weights: Abstract) -> Abstract:
    """The cotangents of (the primals, the weights). That of x + iy is d/dx + i d/dy."""
    tape, site, primals, result = linearization.items
    assert isinstance(tape, Heap)
    builder, inputs, buffers = cx.builder, Layout(cx, trees.ARGUMENTS, primals), _buffers_of(cx, weights)
    given = Layout(cx, "the result", result).operands_of("the cotangent", cotangent)
    tables = row_gradients.tables_among(cx, weights)
    types = [*(Tensor(numbers_of(ref)) for ref in buffers), *inputs.types]
    listed = [Tensor(element) for ref in tables for element in (I64, numbers_of(ref))]
    attributes = {"site": known(cx, site, "which call of `msc.vjp` a pullback comes from")}
    made = builder.emit(transforms.PULL, [tape.record, *given], [*types, *listed], (), attributes)
    of_buffers, rows = (
        dict(zip(buffers, made)),
        dict(zip(tables, zip(made[len(types) :: 2], made[len(types) + 1 :: 2]))),
    )

    def of_weight(path: trees.Path, weight: Abstract) -> Abstract:
        array = as_array(cx, weight)
        if array.ref in rows:
            return row_gradients.gradient(cx, array, of_buffers[array.ref], *rows[array.ref])
        return Array(builder.thaw(of_buffers[array.ref]), array.dtype, array.offset, array.shape, array.strides)

    of_primals = inputs.filled("cotangents", made[len(buffers) : len(types)])
    return Tuple((of_primals, trees.walk(cx, of_weight, ("weights",), weights)))


def stopped(cx: Interpreter, operand: Operand) -> Operand:
    builder = cx.builder
    if not isinstance(operand.type, Tensor):
        return builder.emit(transforms.STOP_GRADIENT, [operand], [operand.type])[0]
    maker = builder.definitions.get(operand) if isinstance(operand, Value) else None
    sizes = maker.sizes if maker and maker.primitive is arrays.BUILD else [builder.length(operand)]
    return builder.build(sizes, lambda *at: stopped(cx, builder.load(operand, row_major(at, sizes))))


@UnsplitIntrinsic
def stop_gradient(cx: Interpreter, tree: Abstract) -> Abstract:
    leaves = Layout(cx, "the argument", tree)
    leaves.refuse_objects()
    return leaves.filled("stopped", [stopped(cx, operand) for operand in leaves.operands()], keep_others=True)


@Intrinsic
def checkpointed(cx: Interpreter, function: Abstract) -> Abstract:
    """`function()`, in a region of its own. It is a `try`, as that needs no condition and no pass looks into one."""
    if transforms.REVERSE not in cx.surroundings.orders:
        return cx.call(function)
    builder, born = cx.builder, Value(I64).serial
    body = branches.explore(cx, builder.open(), lambda: cx.call(function))
    with builder.inside(handler := builder.open([RECORD])) as exception:
        builder.emit(control.RAISE, exception)
    attributes = {transforms.CHECKPOINT: True}
    return branches.join(
        cx,
        body,
        branches.Arm(handler, None),
        born,
        lambda types, blocks: builder.emit(control.TRY, [], types, blocks, attributes),
    )
