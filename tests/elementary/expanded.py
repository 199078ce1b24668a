"""Runs the expansion of a scalar function over arrays on the VM, and makes inputs for it."""

import itertools

import numpy as np

from msc.compiler.builder import Builder
from msc.compiler.ir.nodes import Function, Module
from msc.compiler.ir.types import DType, Tensor
from msc.compiler.ir.verifier import verify
from msc.compiler.primitives.identities import constant
from msc.compiler.primitives.scalar_functions import NATIVE, SCALAR_FUNCTIONS, ScalarFunction
from msc.compiler.vm.domains import evaluate_build
from msc.passes.elementary.expansion import expand_elementary


def is_native(op):
    """What code generation promises to know."""
    name, types = op.primitive.name, [item.type for item in (*op.operands, *op.results)]
    if any(dtype.is_complex for dtype in types):
        return name in ("select", "complex", "real", "imag")
    if DType.F16 in types:
        return name in ("select", "bitcast") or (name == "cast" and all(dtype.is_float for dtype in types))
    return name in NATIVE


def expansion(name, arguments, result=None):
    """A `build` of the expanded function, and its inputs. A NumPy scalar among the arguments is a constant."""
    arrays = [argument for argument in arguments if np.ndim(argument)]
    types = [DType.of(argument.dtype) for argument in arguments]
    result = result or SCALAR_FUNCTIONS[name].result_type(*types)
    b = Builder([Tensor(DType.of(array.dtype)) for array in arrays])

    def element(i):
        params = iter(b.scope.parent.params)
        operands = [b.load(next(params), i) if np.ndim(x) else constant(x, t) for x, t in zip(arguments, types)]
        expanded = expand_elementary(b, name, operands, result)
        return b.emit(SCALAR_FUNCTIONS[name], operands, [result])[0] if expanded is None else expanded

    tensor = b.build([len(arrays[0])], element)
    verify(Module({"f": Function("f", b.close(b.scope, [tensor]), (Tensor(result),))}, ()))
    op = b.scope.ops[-1]
    assert all(is_native(inner) for inner in op.walk() if isinstance(inner.primitive, ScalarFunction))
    return op, dict(zip(b.scope.params, map(np.ascontiguousarray, arrays)))


def run(name, *arguments, result=None):
    return evaluate_build(*expansion(name, arguments, result))


def reference(function, *arguments):
    with np.errstate(all="ignore"):
        return function(*arguments)


def any_bits(rng, dtype, count):
    return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        return np.array(
            [info.min, info.min + 1, info.max, 0, 1, 2, 3, 6, 7, 64, *([-1, -2, -7] * (info.min < 0))], dtype
        )
    if dtype.kind == "c":
        return np.stack(all_pairs(edges(np.finfo(dtype).dtype)), axis=1).view(dtype).ravel()
    info = np.finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 2.5, 3, info.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def all_pairs(first, second=None):
    second = first if second is None else second
    left, right = zip(*itertools.product(range(len(first)), range(len(second))))
    return first[list(left)], second[list(right)]


def assert_same(found, expected, *arguments):
    """Equal bits, except that any NaN is like any other."""
    assert found.dtype == expected.dtype
    wrong = np.zeros(len(found), bool)
    for part in (np.real, np.imag):
        a, b = part(found), part(expected)
        wrong |= ~(((a == b) & (np.signbit(a) == np.signbit(b))) | ((a != a) & (b != b)))
    shown = [np.broadcast_to(column, wrong.shape)[wrong][:8].tolist() for column in (*arguments, found, expected)]
    assert not wrong.any(), f"{wrong.sum()} wrong (arguments, found, expected): {list(zip(*shown))}"
