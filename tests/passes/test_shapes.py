"""What the passes make of small programs, by counting operations and kernels."""

import math

import pytest

import msc
from tests.passes.counting import buffers, counts, kernels, loops


def test_a_chain_of_statements_is_one_kernel_and_one_buffer(compiled):
    source = """
    def f(x, y):
        z = np.exp(x * 2 + y)
        z += z * z
        return np.where(z > 3, z, -x)
    """
    module = compiled("f32[n, m], f32[m]", source).kernels
    assert (len(kernels(module)), len(buffers(module)), counts(module.walk())["store"]) == (1, 1, 1)


def test_costly_work_is_not_repeated_under_a_broadcast(compiled):
    module = compiled("f32[n, m], f32[m]", "def f(x, y): return x + np.exp(y)").optimized
    assert [len(op.operands) for op in loops(module, "build") if counts(op.walk())["exp"]] == [1]


def test_softmax_is_one_kernel_that_allocates_only_its_result(compiled):
    source = """
    def f(x):
        e = np.exp(x - x.max(-1, keepdims=True))
        return e / e.sum(-1, keepdims=True)
    """
    module = compiled("f32[b, n, m]", source).kernels
    assert (len(kernels(module)), len(buffers(module))) == (1, 1)


def test_a_dense_layer_is_one_product_over_packed_weights(compiled):
    source = """
    W, B = np.ones((64, 40), np.float32), np.ones(64, np.float32)
    def f(x): return np.tanh(x @ (W * 2).T + B)
    """
    module = compiled("f32[b, n, 40]", source).kernels
    assert [kernel.body.ops[-1].primitive.name for kernel in kernels(module)] == ["contract"]
    assert len(buffers(module)) == 1
    assert {array.data.max() for array in module.globals.values()} == {1, 2}


def test_a_weighted_sum_of_outer_products_is_a_contraction(compiled):
    source = "def f(u, v, w): return (u[:, :, None] * v[:, None, :] * w[:, None, None]).sum(0)"
    (product,) = loops(compiled("f32[k, 40], f32[k, 48], f32[k]", source).kernels, "contract")
    assert product.sizes[2] == 48


def test_equal_layers_share_a_kernel(compiled):
    source = """
    LAYERS = [np.full((32, 32), n, np.float32) for n in range(5)]
    def f(x):
        x = x + x[::-1] * x
        for w in LAYERS:
            x = np.tanh(x @ w)
        return x
    """
    module = compiled("f32[n, 32]", source).kernels
    assert (counts(module.walk())["contract"], counts(module.walk())["call"]) == (1, 6)


def test_buffers_are_released_as_soon_as_they_are_dead(compiled):
    source = """
    W = np.ones((32, 32), np.float32)
    def f(x):
        for _ in (1, 2, 3, 4, 5, 6):
            x = x @ W
        return x
    """
    module = compiled("f32[n, 32]", source).kernels
    live = most = 0
    for op in module.functions[module.entries[0]].body.ops:
        live += {"alloc": 1, "release": -1}.get(op.primitive.name, 0)
        most = max(most, live)
    assert most == 2


def test_an_update_in_place_needs_no_temporary(compiled):
    assert not buffers(compiled("f64[n], f64[n]", "def f(x, y): x *= x + y").kernels)


def test_a_shifted_update_keeps_its_temporary(compiled):
    assert len(buffers(compiled("f64[n]", "def f(x): x[1:] += x[:-1]").kernels)) == 1


def test_a_stencil_on_swapped_buffers_allocates_nothing_in_its_loop(compiled):
    source = """
    def f(u, steps):
        v = u.copy()
        for _ in range(steps):
            v[1:-1] = (u[:-2] + u[2:]) / 2
            u, v = v, u
        return u
    """
    found = loops(compiled("f64[n], int", source).kernels, "for")
    assert found and not any(counts(loop.walk())["alloc"] for loop in found)


def test_an_invariant_reduction_leaves_its_loop(compiled):
    source = """
    def f(x, n):
        total = 0.0
        for i in range(n):
            total = total * 0.5 + x.sum()
        return total
    """
    module = compiled("f64[n], int", source).optimized
    assert loops(module, "reduce") and not any(counts(loop.walk())["reduce"] for loop in loops(module, "for"))


def test_equal_reductions_are_computed_once(compiled):
    module = compiled("f64[n]", "def f(x): return np.sum(x * x) + (x**2).sum()").optimized
    assert counts(module.walk())["reduce"] == 1


def test_an_unused_element_of_a_recursive_result_is_not_computed(compiled):
    source = """
    def both(x, n):
        if n == 0:
            return x, x
        a, b = both(x, n - 1)
        return a + 1, np.tanh(b)
    def f(x, n): return both(x, n)[0]
    """
    compilation = compiled("f64, int", source)
    assert counts(compilation.typed.walk())["tanh"] and not counts(compilation.optimized.walk())["tanh"]


def test_mutual_tail_calls_become_a_loop(compiled):
    source = """
    def f(n): return True if n == 0 else g(n - 1)
    def g(n): return False if n == 0 else f(n - 1)
    """
    module = compiled("int", source).optimized
    assert loops(module, "while") and not any(function.recursive for function in module.functions.values())


def test_independent_loops_become_one_parallel_loop(compiled):
    source = """
    def f(a, b, n):
        for i in range(1, n):
            for j in range(n):
                a[i, j] = b[i - 1, j] * 2
    """
    module = compiled("f64[?, ?], f64[?, ?], int", source).optimized
    assert [len(op.operands) for op in loops(module, "forall")] == [2]


@pytest.mark.parametrize("fast_math", [False, True])
def test_a_float_sum_in_a_loop_is_reordered_only_under_fast_math(compiled, fast_math):
    source = """
    def f(x):
        total = 0.0
        for i in range(len(x)):
            total += x[i]
        return total
    """
    assert bool(loops(compiled("f64[n]", source, fast_math=fast_math).optimized, "reduce")) == fast_math


def test_results_that_share_costly_work_come_from_one_loop(compiled):
    source = """
    def f(x, y):
        shared = np.exp(x) * np.log(y)
        return shared + x, shared * y
    """
    module = compiled("f64[n], f64[n]", source).kernels
    assert (len(kernels(module)), len(buffers(module))) == (1, 2)


def test_pairwise_forces_need_no_square_temporary(compiled):
    source = """
    def f(x, y):
        dx, dy = x[:, None] - x, y[:, None] - y
        pull = (dx * dx + dy * dy + 0.01) ** -1.5
        return (dx * pull).sum(1), (dy * pull).sum(1)
    """
    assert [len(op.operands) for op in buffers(compiled("f64[n], f64[n]", source).kernels)] == [1, 1]


def test_a_masked_update_needs_no_list_of_positions(compiled):
    source = """
    def f(z, c):
        inside = z < 4
        z[inside] = z[inside] ** 2 + c[inside]
    """
    module = compiled("f64[n], f64[n]", source).kernels
    assert not loops(module, "for") and {str(op.result.type) for op in buffers(module)} <= {"ref<bool>"}


def test_a_loop_over_taps_moves_inside_one_pass(compiled):
    source = """
    def f(x, w, out):
        for k in range(len(w)):
            out += w[k] * x[k]
    """
    module = compiled("f64[p, n], f64[p], f64[n]", source).optimized
    assert [counts(op.walk())["for"] for op in loops(module, "forall")] == [1]


def test_a_convolution_written_as_loops_is_one_product(compiled):
    source = """
    def f(x, w):
        k = len(w)
        out = np.empty((len(x), x.shape[1] - k + 1, w.shape[2]), np.float32)
        for i in range(out.shape[1]):
            out[:, i] = np.sum(x[:, i : i + k, :, None] * w[None], axis=(1, 2))
        return out
    """
    module = compiled("f32[b, n, c], f32[k, c, f]", source).kernels
    assert (counts(module.walk())["contract"], len(buffers(module))) == (1, 2)  # the result, and the packed weights


def test_a_complex_product_runs_on_the_real_kernel(compiled):
    assert counts(compiled("c64[m, k], c64[k, n]", "def f(a, b): return a @ b").kernels.walk())["contract"] == 1


def test_hundreds_of_early_returns_build(compiled, tmp_path):
    source = "def f(n):\n" + "".join(f"    if n == {i}: return {i * i}\n" for i in range(250)) + "    return -1"
    built = msc.load(compiled("int", source).write(tmp_path / "built"))
    assert [built.f(n) for n in (0, 249, 250)] == [0, 249 * 249, -1]


def test_a_loop_over_tiny_matrices_launches_nothing_on_a_gpu(compiled):
    source = """
    def f(p, a, steps):
        for _ in range(steps):
            p = a @ p @ a.T + 1
        return p
    """
    module = compiled("f64[4, 4], f64[4, 4], int", source, target="cuda").kernels
    assert loops(module, "for") and not any(kernel.gpu for kernel in kernels(module))


def test_long_attention_holds_only_a_block_of_scores(compiled):
    source = """
    def f(q, k, v):
        scores = q @ k.transpose(0, 2, 1)
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return weights / weights.sum(axis=-1, keepdims=True) @ v
    """
    module = compiled("f32[h, 2000, 32], f32[h, 2000, 32], f32[h, 2000, 32]", source).kernels
    scratch = [math.prod(op.sizes).constant for op in module.walk() if "place" in op.attributes]
    assert len(kernels(module)) == 1 and max(scratch) == 2000 * 32


def test_rows_that_nothing_reads_are_not_computed(compiled):
    source = """
    W = np.ones((64, 64), np.float32)
    def f(x):
        y = np.tanh(x @ W)
        return (np.tanh((y - y.mean(axis=-1, keepdims=True)) @ W) @ W)[:, 0] @ W
    """
    products = loops(compiled("f32[8, 100, 64]", source).optimized, "build")
    assert max(math.prod(op.sizes).constant for op in products) == 8 * 64


def test_an_array_takes_the_memory_of_one_that_dies_making_it(compiled):
    source = """
    def f(x):
        y = np.exp(x)
        for _ in (1, 2, 3):
            y = np.tanh(y - y.mean(axis=0))
        return y
    """
    sizes = [math.prod(op.sizes).constant for op in buffers(compiled("f32[200, 300]", source).kernels)]
    assert sizes.count(200 * 300) == 1


def test_a_sum_is_not_put_off_while_its_terms_take_memory(compiled):
    source = """
    def f(x):
        y = np.exp(x)
        totals = y.sum(axis=0)
        for _ in (1,) * 9:
            y = np.tanh(y - y.mean(axis=0))
        return totals * y[0]
    """
    last = loops(compiled("f32[200, 300]", source).optimized, "build")[-1]
    assert sum(op.primitive.name == "reduce" for op in last.walk()) <= 1


def test_a_deep_sum_is_packed_in_layers_and_transposed_in_squares(compiled):
    module = compiled("f32[100000, 64], f32[100000, 32]", "def f(a, b):\n    return a.T @ b").kernels
    assert any("squares" in op.attributes for op in module.walk())
    assert not any((math.prod(op.sizes).constant or 0) >= 100000 * 32 for op in buffers(module))


def test_the_last_of_any_number_of_rows_still_meets_packed_weights(compiled):
    source = """
    W = np.ones((64, 64), np.float32)
    def f(x):
        return (x + np.tanh(np.tanh(x @ W) @ W) @ W)[-1] @ W
    """
    assert len(loops(compiled("f32[n, 64]", source).kernels, "reduce")) == 0
