"""`msc.primitive`, in plain Python and built, with a body in Python or in C."""

import numpy as np
import pytest

import msc
from msc.compiler.diagnostics import ModelError
from msc.importing import import_model
from msc.settings import UsageError

C_SOURCE = """
#include <stdint.h>

int32_t scaled(const double *x, int64_t n, double gain, double *out, double *total) {
    *total = 0;
    for (int64_t i = 0; i < n; i++) *total += out[i] = gain * x[i] * x[i];
    return n == 1;
}
"""

MODEL = """
import numpy as np
import msc

scaled = msc.primitive("scaled", link="scaled.c")

@scaled.infer
def _(x, *, gain=2.0):
    return msc.Shaped(x.shape, np.float64), msc.Shaped((), np.float64)

@msc.primitive
def pool(x, *, width):
    return x.reshape(-1, width).max(1)

@pool.infer
def _(x, *, width):
    if x.ndim != 1:
        raise TypeError("pool takes a vector")
    if len(x) % width:
        raise ValueError("the length must be a multiple of the width")
    return msc.Shaped((len(x) // width,), x.dtype)

@msc.primitive
def digits(n):
    return -1

@digits.check
def _(n):
    assert n >= 0

@digits.fold
def _(n):
    return len(format(n, "n")) if n < 1000 else NotImplemented

@msc.primitive
def liar(x):
    return x[1:]

liar.infer(lambda x: msc.Shaped(x.shape, np.float64))

@msc.export("f64[n], int")
def run(x, n):
    return scaled(pool(x, width=2)[::-1], gain=3.0), digits(123), digits(1234), digits(n)

@msc.export("f64[n]")
def lie(x):
    return liar(x)
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("primitives")
    (folder / "scaled.c").write_text(C_SOURCE)
    (folder / "model.py").write_text(MODEL)
    return folder / "model.py"


@pytest.mark.parametrize("is_built", [False, True])
def test_rules_and_bodies(path, is_built):
    model = msc.load(msc.build(path, path.with_name("built"))) if is_built else import_model(path)
    (squares, total), *counts = model.run(np.arange(4.0), 5)
    assert (squares.tolist(), total, counts) == ([27, 3], 30, [3 if is_built else -1, -1, -1])
    with pytest.raises(ValueError, match="multiple of the width"):
        model.run(np.arange(3.0), 5)
    with pytest.raises(RuntimeError, match="scaled returned 1"):
        model.run(np.arange(2.0), 5)
    with pytest.raises(AssertionError):
        model.run(np.arange(4.0), -5)
    with pytest.raises(ValueError, match="size 3 on axis 0, but its infer rule says 4"):
        model.lie(np.arange(4.0))


def test_link_replaces_the_primitives_own_files(path, tmp_path):
    (other := tmp_path / "other.c").write_text(C_SOURCE.replace("gain * x[i] * x[i]", "gain"))
    assert msc.load(msc.build(path, tmp_path / "built", link=[other])).run(np.arange(4.0), 5)[0][1] == 6
    other.write_text("int unrelated;")
    with pytest.raises(UsageError, match="defines scaled"):
        msc.build(path, tmp_path / "built", link=[other])


def test_derivative_and_batching_rules(path):
    scaled = import_model(path).scaled
    x = np.arange(3.0)
    with pytest.raises(ModelError, match=r"test_primitives\.py"):
        msc.grad(lambda v: scaled(v)[1])(x)
    scaled.vjp(lambda operands, result, cotangent, gain: (2 * gain * operands[0] * (cotangent[0] + cotangent[1]),))
    scaled.batch(lambda rows, gain: (-rows, rows.sum(1) * gain))

    def every(x):
        f = lambda v: scaled(v, gain=3.0)[1]  # noqa: E731
        return msc.grad(f)(x), msc.jvp(f, (x,), (x,))[1], msc.hessian(f)(x), msc.vmap(f)(np.stack([x, 2 * x]))

    gradient, slope, hessian, batched = msc.jit(every)(x)
    assert (gradient.tolist(), slope, batched.tolist()) == ([0, 6, 12], 30, [9, 18])
    np.testing.assert_array_equal(hessian, 6 * np.eye(3))


def test_mistakes_are_located_errors(path):
    model = import_model(path)
    assert str(msc.infer(model.scaled, "f64[n]")) == "(f64[n], f64)"
    for function, types, reason in [
        (lambda x: model.pool(x, width=2), "f64[n, n]", "`pool` refuses these arguments: pool takes a vector"),
        (lambda x, k: model.pool(x, width=k), "f64[n], int", "the attribute `width` of `pool` must be known"),
        (lambda x: model.pool(x), "f64[n]", "missing a required .*argument: 'width'"),
        (lambda x: model.liar(x), "f32[n]", "gives float32 of rank 1, but its infer rule says float64"),
    ]:
        with pytest.raises(ModelError, match=rf"test_primitives.py:\d+:\d+: .*{reason}"):
            msc.infer(function, types)
    with pytest.raises(TypeError, match="needs a rule for its types"):
        msc.primitive("f")(1)
