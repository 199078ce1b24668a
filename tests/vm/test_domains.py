"""Parallel operations on the VM, against NumPy."""

import numpy as np
import pytest

from msc.compiler.builder import Builder
from msc.compiler.diagnostics import CompilerFault
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Function, Module
from msc.compiler.ir.types import F32, F64, I64, DType, Ref, Tensor
from msc.compiler.ir.values import Const
from msc.compiler.ir.verifier import verify
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.vm.domains import evaluate_build
from msc.compiler.vm.machine import VirtualMachine

ZERO = Const(0, F64)


def run(program, *inputs):
    """The one word that `program(builder, *refs)` gives."""
    b = Builder()
    refs = [b.emit(control.INPUT, [], [Ref(DType.of(array.dtype))])[0] for array in inputs]
    b.emit(control.OUTPUT, [program(b, *refs)])
    module = Module({"main": Function("main", b.close(b.scope))}, ("main",))
    verify(module)
    return VirtualMachine(module).call("main", [array.reshape(-1) for array in inputs])[0]


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def through_memory(b, value):
    """The same value, by a way that makes its domain run point by point."""
    cell = b.alloc(value.type, [1])
    b.store(cell, 0, value)
    return b.load(cell, 0)


@pytest.mark.parametrize(
    "h, m, k, n", [(3, 5, 7, 4), (2, 300, 70, 500), (1, 2, 3_000_000, 2), (2, 1, 9, 4), (2, 3, 0, 4)]
)
def test_batched_product(h, m, k, n):
    def program(b, x, y):
        def element(g, i, j):
            def term(p):
                return b.apply("multiply", b.load(x, (i * h + g) * k + p), b.load(y, (g * n + j) * k + p))

            return b.reduce("add", [k], term)

        return b.build([h, m, n], element)

    x, y = random(m, h, k), random(h, n, k)
    np.testing.assert_allclose(run(program, x, y), np.einsum("igp,gjp->gij", x, y).ravel(), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("pointwise", [False, True])
def test_contract(pointwise):
    def program(b, x, y):
        out, sizes = b.alloc(F64, [2 * 3 * 5]), [Index.of(size) for size in (2, 3, 5, 4)]
        with b.inside(scope := b.open_domain([sizes[0], sizes[1], sizes[3]])) as (g, i, k):
            left = b.close(scope, [b.load(x, g * 12 + i * 4 + k)])
        with b.inside(scope := b.open_domain([sizes[0], sizes[3], sizes[2]])) as (g, k, j):
            right = b.close(scope, [b.load(y, g * 20 + k * 5 + j)])
        with b.inside(scope := b.open_domain(sizes[:3], [F64])) as (g, i, j, total):
            b.store(out, g * 15 + i * 5 + j, through_memory(b, total) if pointwise else total)
            finish = b.close(scope)
        b.emit(arrays.CONTRACT, sizes, [], [left, right, finish])
        return out

    x, y = random(2, 3, 4), random(2, 4, 5)
    np.testing.assert_allclose(run(program, x, y), (x @ y).ravel())


def test_the_untaken_arm_may_load_out_of_range():
    def program(b, x):
        return b.build([6], lambda i: b.branch(b.apply("less", 1, i), lambda: [b.load(x, i - 2)], lambda: [ZERO])[0])

    np.testing.assert_array_equal(run(program, x := random(4)), np.pad(x, (2, 0)))


@pytest.mark.parametrize("position", [lambda i: i - 1, lambda i: i + 1, lambda i: i * i, lambda i: forms.mod(i, 2) - 1])
def test_a_stray_index_is_a_fault(position):
    with pytest.raises(CompilerFault, match="outside a buffer of 4"):
        run(lambda b, x: b.build([4], lambda i: b.load(x, position(i))), random(4))
    with pytest.raises(CompilerFault, match="outside a buffer of 4"):
        run(lambda b, x: b.forall([4], lambda i: b.store(x, position(i), ZERO)) or x, random(4))


@pytest.mark.parametrize("reducer", ["add", "multiply", "maximum"])
def test_triangular_reduction(reducer):
    def program(b, x):
        return b.build([5], lambda i: b.reduce(reducer, [i + 1], lambda k: b.load(x, i - k)))

    np.testing.assert_allclose(run(program, x := random(5)), getattr(np, reducer).accumulate(x))


def test_a_term_that_ignores_its_index_counts_each_time():
    assert run(lambda b, x: b.reduce("add", [3, 5], lambda i, j: b.load(x, i)), np.arange(3)) == 15


def test_long_sums_are_accurate():
    x = np.full((1_500_000, 2), 0.1, np.float32)
    sums = run(lambda b, x: b.build([2], lambda j: b.reduce("add", [1_500_000], lambda i: b.load(x, i * 2 + j))), x)
    np.testing.assert_allclose(sums, 150_000, rtol=1e-6)


def test_each_point_leaves_a_loop_in_its_own_time():
    def program(b, x):
        def halve(n, steps):
            return b.apply("less", 1, n), forms.floordiv(n, 2), steps + 1

        return b.build([5], lambda i: b.repeat([b.load(x, i), Index.of(0)], halve)[1])

    assert run(program, np.array([1, 2, 1000, 7, 8])).tolist() == [1, 2, 10, 3, 4]


def test_a_loop_may_count_to_an_index():
    def program(b, x):
        return b.build([4], lambda i: b.loop(i, [ZERO], lambda k, s: [b.apply("add", s, b.load(x, i - 1 - k))])[0])

    np.testing.assert_allclose(run(program, x := random(3)), [0, *np.cumsum(x)])


def test_a_load_keeps_its_value_across_a_store():
    def program(b, x):
        def swap(i):
            first, second = b.load(x, i), b.load(x, 5 - i)
            b.store(x, i, second)
            b.store(x, 5 - i, first)

        b.forall([3], swap)
        return x

    assert run(program, np.arange(6)).tolist() == [5, 4, 3, 2, 1, 0]


def test_nested_forall_with_a_ragged_size():
    def program(b, x):
        b.forall([3], lambda i: b.forall([i], lambda j: b.store(x, i * 3 + j, 0)))
        return x

    np.testing.assert_array_equal(run(program, np.ones((3, 3), int)), np.triu(np.ones((3, 3))).ravel())


def test_a_nested_build_runs_point_by_point():
    def program(b, x):
        def row_sum(i):
            row = b.build([3], lambda j: b.load(x, i * 3 + j))
            return b.reduce("add", [3], lambda j: b.load(row, j))

        return b.reduce("maximum", [2], lambda g: b.load(b.build([2], lambda i: row_sum(g * 2 + i)), 1))

    assert run(program, np.arange(12)) == 30


def test_evaluate_build_packs_a_matrix():
    b = Builder([Tensor(F32)])
    (source,) = b.scope.params
    b.build([40, 600, 16], lambda p, k, j: b.load(source, (p * 16 + j) * 600 + k))
    weights = random(640, 600).astype(np.float32)
    packed = evaluate_build(b.scope.ops[-1], {source: weights.ravel()})
    np.testing.assert_array_equal(packed, weights.reshape(40, 16, 600).transpose(0, 2, 1).ravel())


@pytest.mark.parametrize("use", [lambda b, x: b.load(x, 0), lambda b, x: b.build([2], lambda i: b.load(x, i))])
def test_use_after_release_is_a_fault(use):
    def program(b):
        x = b.alloc(I64, [2])
        b.emit(memory.RELEASE, [x])
        return use(b, x)

    with pytest.raises(CompilerFault, match="after its release"):
        run(program)
