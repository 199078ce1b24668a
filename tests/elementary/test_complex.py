"""Complex elementary functions against NumPy: the error relative to the answer's size, cuts and special values."""

import numpy as np
import pytest

from tests.elementary.expanded import edges, reference, run

NAMES = [
    "absolute",
    "sign",
    "sqrt",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "arcsin",
    "arccos",
    "arctan",
    "arcsinh",
    "arccosh",
    "arctanh",
]
COMPLEX = pytest.mark.parametrize("dtype", [np.complex64, np.complex128])


def points(dtype, seed=0):
    rng = np.random.default_rng(seed)
    parts = rng.standard_normal((3000, 2)) * rng.choice([1e-9, 1e-3, 1, 1, 20, 1e12], (3000, 2))
    circle = np.exp(1j * rng.uniform(-4, 4, 300))
    return np.concatenate([parts.view(complex).ravel(), circle]).astype(dtype)


def precise(name, *arguments):
    wide = arguments if name == "sign" else [argument.astype(complex) for argument in arguments]
    rounded = arguments[0].real.dtype if name == "absolute" else arguments[0].dtype
    return reference(lambda: getattr(np, name)(*wide).astype(rounded))


def assert_close(found, expected, ulps, *arguments):
    """Parts that aren't finite must match. The sign of a zero or an infinity is unspecified beside a NaN."""
    info = np.finfo(found.dtype)
    parts = [np.stack([np.real(z), np.imag(z)]).astype(float) for z in (found, expected)]
    a, b = (np.where(np.isnan(parts[1]).any(axis=0), abs(part), part) for part in parts)
    size = np.where(np.isfinite(b), abs(b), 0).max(axis=0)
    near = reference(lambda: abs(a - b) <= ulps * np.maximum(size * float(info.eps), float(info.smallest_subnormal)))
    defined = np.isfinite(arguments).all(axis=0)
    right = (near | (a == b)) & ((np.signbit(a) == np.signbit(b)) | ~defined) | (np.isnan(a) & np.isnan(b))
    wrong = ~right.all(axis=0)
    shown = zip(*(column[wrong][:8].tolist() for column in (*arguments, found, expected)))
    assert not wrong.any(), f"{wrong.sum()} wrong (arguments, found, expected): {list(shown)}"


@COMPLEX
@pytest.mark.parametrize("name", NAMES)
def test_accuracy(name, dtype):
    z = points(dtype)
    if name == "log1p":  # NumPy's formula is good in absolute terms only
        z = z[abs(z) > 0.5]
    assert_close(run(name, z), precise(name, z), 4, z)


@COMPLEX
@pytest.mark.parametrize("name", NAMES)
def test_cuts_and_special_values(name, dtype):
    z = edges(dtype)
    assert_close(run(name, z), precise(name, z), 4, z)


@COMPLEX
def test_products(dtype):
    z, w = points(dtype), points(dtype, seed=1)
    assert_close(run("multiply", z, w), precise("multiply", z, w), 2, z, w)


@COMPLEX
def test_powers(dtype):
    rng = np.random.default_rng(0)
    z = np.concatenate([rng.standard_normal(2000).view(complex), [0] * 100]).astype(dtype)
    w = rng.choice([0, 1, 2, 3, -1, -2, 7, 0.5, -0.5, 1j, 0.3 - 0.7j], len(z)).astype(dtype)
    np.testing.assert_allclose(run("power", z, w), precise("power", z, w), rtol=4 * np.finfo(dtype).eps)
    np.testing.assert_allclose(run("power", z, dtype(2)), z * z, rtol=2 * np.finfo(dtype).eps)
