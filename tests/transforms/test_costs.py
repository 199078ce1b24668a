"""A derivative keeps its function's complexity, and a batched product stays one contraction. Nothing here is timed."""

import shutil
from collections import Counter

import numpy as np
import pytest

import msc
from msc.compiler.primitives import arrays, control
from msc.driver import Compilation
from msc.settings import Settings

MODEL = """
import numpy as np
import msc

def elements(x):
    total = 0.0
    for i in range(1, len(x)):
        x[i] *= np.cos(x[i - 1])
        total += x[i] * x[i // 2]
    return total

def substitution(x):
    y = x.copy()
    for i in range(len(y)):
        y[i] -= np.tanh(y[:i] @ x[:i])
    return y.sum()

def block(h):
    for _ in range(len(h) // 100):
        h = np.sin(h * h)
    return h

def deep(step):
    def f(x):
        for _ in range(len(x) // 100):
            x = step(x)
        return x.sum()
    return f

def swapping(x):
    rows = [x]
    for _ in range(len(x)):
        rows[0] = np.sin(rows[0])
    return rows[len(x) % 1].sum()

def network(weights, x):
    return (np.tanh(x @ weights[0]) @ weights[1]).var()

of_elements, of_substitution = msc.grad(elements), msc.grad(substitution)
plain, checkpointed = msc.grad(deep(block)), msc.grad(deep(msc.checkpoint(block)))
of_network = msc.grad(network)
per_example = msc.vmap(msc.grad(network), (None, 0))
products = msc.vmap(msc.vmap(np.dot, (None, 1)), (0, None))

def forward(x):
    return msc.jvp(swapping, (x,), (x,))[1]

def series(order):
    return lambda t: msc.jet(lambda u: np.exp(np.sin(u) / np.log(u)) * np.sqrt(u), (t,), ([t] * order,))

ten_terms, twenty_terms = series(10), series(20)
"""
VECTOR_EXPORTS = ("of_elements", "of_substitution", "plain", "checkpointed", "forward")


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    (path := tmp_path_factory.mktemp("costs") / "costs.py").write_text(MODEL)
    return lambda *exports: Compilation(path, Settings(exports))


@pytest.fixture(scope="module")
def peak_bytes(compiled, tmp_path_factory):
    folder = compiled(*(f"{name}(f64[n])" for name in VECTOR_EXPORTS)).write(tmp_path_factory.mktemp("built") / "costs")

    def measure(name, size):
        library = msc.load(shutil.copytree(folder, tmp_path_factory.mktemp("copy") / "costs"))
        getattr(library, name)(np.linspace(0, 1, size))
        return library.__msc__.statistics().peak_bytes

    return measure


def loop_depth(block):
    loops = (*control.LOOPS, *arrays.PARALLEL)
    return max([0, *((op.primitive in loops) + loop_depth(region) for op in block.ops for region in op.regions)])


def test_a_loop_over_elements_stays_one_loop_deep(compiled):
    assert max(loop_depth(each.body) for each in compiled("of_elements(f64[n])").typed.functions.values()) == 1


@pytest.mark.parametrize("name", ["of_elements", "of_substitution", "forward"])
def test_memory_stays_linear(peak_bytes, name):
    assert peak_bytes(name, 4000) < 40 * 8 * 4000


def test_a_checkpoint_keeps_only_its_inputs(peak_bytes):
    assert peak_bytes("checkpointed", 2000) < peak_bytes("plain", 2000) / 4


def contractions(compilation):
    calls = Counter(op.attributes["function"] for op in compilation.kernels.walk() if op.primitive is control.CALL)
    return sum(
        calls[name] for name, each in compilation.kernels.functions.items() if arrays.CONTRACT in each.primitives
    )


def test_the_gradient_of_a_product_is_products(compiled):
    assert contractions(compiled("of_network((f32[64, 48], f32[48, 32]), f32[96, 64])")) == 5


def test_a_batched_product_is_one_contraction(compiled):
    compilation = compiled("products(f32[96, 64], f32[64, 48])")
    assert contractions(compilation) == 1
    assert not any(op.primitive in control.LOOPS for op in compilation.optimized.walk())


def test_per_example_gradients_have_no_loop_over_examples(compiled):
    optimized = compiled("per_example((f32[d, h], f32[h, c]), f32[n, d])").optimized
    assert not any(op.primitive in control.LOOPS for op in optimized.walk())


def test_a_series_costs_the_square_of_its_order(compiled):
    short, long = (sum(1 for _ in compiled(f"{name}(float)").typed.walk()) for name in ("ten_terms", "twenty_terms"))
    assert long < 5 * short
