"""What the passes make of gathers, scatters, time loops and scalar code."""

from tests.passes.counting import buffers, counts, kernels, loops


def in_kernels(module):
    return [op for kernel in kernels(module) for op in kernel.body.walk()]


def test_indices_that_are_clipped_are_neither_stored_nor_checked_one_by_one(compiled):
    source = """
    def f(table, x):
        i = np.clip(x.astype(np.int64), 0, len(table) - 2)
        return table[i] + table[i + 1]
    """
    module = compiled("f64[m], f64[n]", source).kernels
    assert (len(kernels(module)), len(buffers(module))) == (1, 1)
    assert all("rare" in op.attributes for op in loops(module, "reduce"))


def test_scatters_into_one_array_are_one_threaded_pass(compiled):
    source = """
    def f(i, w, n):
        total = np.zeros(n)
        np.add.at(total, i % n, w)
        np.add.at(total, (i + 1) % n, w * w)
        return total
    """
    module = compiled("i64[m], f64[m], int", source).kernels
    scattering = [op for op in loops(module, "for") if counts(op.walk())["store"]]
    assert [counts(op.walk())["store"] for op in scattering] == [2]
    assert scattering[0] in in_kernels(module)


def test_a_models_own_float_scatter_keeps_its_order(compiled):
    source = """
    def f(i, w):
        total = np.zeros(8)
        for k in range(len(i)):
            total[i[k] % 8] += w[k]
        return total
    """
    assert counts(in_kernels(compiled("i64[m], f64[m]", source).kernels))["for"] == 0


def test_the_rows_of_a_sparse_matrix_are_threaded_in_spite_of_their_checks(compiled):
    source = """
    def f(starts, columns, x):
        y = np.zeros(len(starts) - 1)
        for i in range(len(y)):
            for k in range(starts[i], starts[i + 1]):
                y[i] += x[columns[k]]
        return y
    """
    module = compiled("i64[r], i64[z], f64[n]", source).kernels
    assert counts(in_kernels(module))["for"] >= 1
    raising = [op for op in loops(module, "for") if counts(op.walk())["check"]]
    assert raising and not any(counts(op.walk())["store"] for op in raising)


def test_the_components_of_a_force_are_one_reduction_without_a_temporary(compiled):
    source = """
    def f(p):
        d = p[None] - p[:, None]
        return (d * np.exp(-(d * d).sum(axis=2))[:, :, None]).sum(axis=1)
    """
    module = compiled("f32[n, 3]", source).kernels
    assert (max(len(op.results) for op in loops(module, "reduce")), counts(module.walk())["alloc"]) == (3, 1)


def test_the_maxima_of_columns_and_their_places_take_one_loop(compiled):
    module = compiled("f64[m, n]", "def f(a): return a.max(axis=0), a.argmax(axis=0)").kernels
    assert [counts(module.walk())[name] for name in ("reduce", "for", "load")] == [0, 1, 1]


def test_a_masked_time_loop_runs_in_registers_and_stops_early(compiled):
    source = """
    def f(c, steps):
        z = np.zeros_like(c)
        for _ in range(steps):
            inside = z.real**2 + z.imag**2 < 4
            z[inside] = z[inside] ** 2 + c[inside] * 2
        return z
    """
    module = compiled("c128[m, n], int", source).kernels
    (time,) = loops(module, "for")
    assert time in in_kernels(module)
    assert counts(time.walk())["store"] == 0
    assert time.body.yields[0] in {result for op in time.body.ops for result in op.results}


def test_a_stencil_in_place_alternates_buffers_and_takes_several_steps_in_one_kernel(compiled):
    source = """
    def f(u, steps):
        for _ in range(steps):
            u[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:]
    """
    module = compiled("f64[m, n], int", source).kernels
    stepping = [op for op in in_kernels(module) if op.primitive.name == "for"]
    assert sorted(counts(op.walk())["load"] for op in stepping) == [3 + 1, 3 + 3]


def test_a_rolled_temporary_is_made_row_by_row(compiled):
    source = """
    def f(a):
        b = np.exp(a)
        return b + np.roll(b, 1, axis=1)
    """
    module = compiled("f32[m, n]", source).kernels
    assert (len(kernels(module)), len(buffers(module))) == (1, 1)


def test_a_matrix_that_is_swept_by_columns_is_transposed(compiled):
    source = """
    def f(q):
        for k in range(q.shape[1]):
            for j in range(k + 1, q.shape[1]):
                q[:, j] -= np.dot(q[:, k], q[:, j]) * q[:, k]
    """
    (dot,) = loops(compiled("f64[m, n]", source).kernels, "reduce")
    assert [op.index(1).stride(dot.body.params[0]) for op in dot.walk() if op.primitive.name == "load"] == [1, 1]


def test_a_tiny_state_is_not_allocated_in_each_round(compiled):
    source = """
    def f(x, steps):
        for _ in range(steps):
            x = x + 0.1 * x[::-1]
        return x
    """
    module = compiled("f64[3], int", source).kernels
    (time,) = loops(module, "for")
    assert set(buffers(module)).isdisjoint(time.walk())


def test_a_symmetric_product_computes_one_triangle(compiled):
    module = compiled("f64[m, n], f64[m, n]", "def f(a, b): return a @ a.T, a @ b.T").kernels
    assert sorted("upper" in op.attributes for op in loops(module, "contract")) == [False, True]


def test_a_complex_product_copies_only_its_right_factor(compiled):
    module = compiled("c128[m, k], c128[k, n]", "def f(a, b): return a @ b").kernels
    assert (len(kernels(module)), len(buffers(module))) == (3, 2)  # the third kernel is for one or two rows


def test_a_computed_left_factor_is_made_in_slabs(compiled):
    module = compiled("f32[m, k], f32[k, n]", "def f(a, b): return a[:, ::-1] @ b").kernels
    assert [counts(op.walk())["alloc"] for op in loops(module, "for")] == [2, 1]  # layers of the sum, then slabs


def test_reading_a_list_counts_no_references(compiled):
    source = """
    def f(n):
        items = [[k] for k in range(n)]
        total = 0
        while n > 0:
            n -= 1
            total += items[n][0]
        return total
    """
    (reading,) = [op for op in loops(compiled("int", source).kernels, "while") if not counts(op.walk())["alloc"]]
    assert counts(reading.walk())["get_field"] > 0
    assert counts(reading.walk())["release"] == 0


def test_a_loop_that_swaps_its_buffers_is_tiled(compiled):
    source = """
    def f(u, steps):
        v = u.copy()
        for _ in range(steps):
            v[1:-1] = u[2:] + u[:-2]
            u, v = v, u
        return u
    """
    module = compiled("f64[n], int", source).kernels
    assert [counts(op.walk())["store"] for op in in_kernels(module) if op.primitive.name == "for"] == [2]


def test_large_column_sums_go_along_the_rows(compiled):
    module = compiled("f64[4096, 1024]", "def f(a): return a.sum(axis=0)").kernels
    (over_rows,) = loops(module, "for")
    assert [op.sizes for op in over_rows.body.ops if op.primitive.name == "forall"] == [(1024,)]


def test_sums_over_the_same_arrays_take_one_pass(compiled):
    module = compiled("f64[n], f64[n]", "def f(x, y): return (x * y).sum(), x.sum(), (y * y).sum()").kernels
    assert (len(kernels(module)), {len(op.results) for op in loops(module, "reduce")}) == (1, {3})


def test_a_loop_that_changes_only_a_lists_items_reads_its_length_once(compiled):
    source = """
    def f(n, m):
        items = [0.5] * n
        for k in range(m):
            items[k] *= 2
        return items
    """
    module = compiled("int, int", source).optimized
    updating = [op for op in (*loops(module, "for"), *loops(module, "forall")) if counts(op.walk())["multiply"]]
    assert min(counts(op.walk())["get_field"] + counts(op.walk())["check"] for op in updating) == 0


def test_a_recurrence_along_the_columns_runs_inside_one_kernel(compiled):
    source = """
    def f(y):
        for j in range(1, y.shape[1]):
            y[:, j] += 0.7 * y[:, j - 1]
    """
    (kernel,) = kernels(compiled("f64[m, n]", source).kernels)
    assert counts(kernel.body.walk())["for"] == 1


def test_rows_that_change_a_temporary_of_their_own_run_on_threads(compiled):
    source = """
    def f(x):
        for i in range(len(x)):
            totals = np.ones(x.shape[1] + 1)
            for j in range(x.shape[1]):
                totals[j + 1] += totals[j] * x[i, j]
            x[i] = totals[1:]
    """
    (kernel,) = kernels(compiled("f64[m, n]", source).kernels)
    assert counts(kernel.body.walk())["for"] == 1


def test_a_batch_of_large_items_runs_on_threads_however_deep_in_loops(compiled):
    source = """
    def f(x, n):
        for i in range(n):
            for j in range(n):
                x[:, 1:] *= x[0, 0] + i - j
                x[0, 0] += x[-1, -1]
    """
    assert kernels(compiled("f32[batch, 4096], int", source).kernels)
