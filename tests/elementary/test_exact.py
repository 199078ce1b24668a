"""Expansions that must give NumPy's very bits: remainders, classes, integers, f16, casts and complex arithmetic."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from msc.compiler.ir.nodes import InvalidIR
from msc.compiler.ir.types import DType
from msc.compiler.primitives.fused import fused_multiply_add
from msc.compiler.primitives.scalar_functions import NATIVE, SCALAR_FUNCTIONS
from tests.elementary.expanded import all_pairs, any_bits, assert_same, edges, expansion, reference, run

FLOATS = [np.float16, np.float32, np.float64]
INTEGERS = [dtype.numpy for dtype in DType if dtype.is_integer]


def samples(dtype, arity):
    rng = np.random.default_rng(0)
    columns = all_pairs(edges(dtype)) if arity == 2 else [edges(dtype)]
    modest = (rng.integers(-400, 400, (arity, 300)) / rng.choice([1, 10], (arity, 300))).astype(np.float32)
    modest = (modest.astype(int) if np.dtype(dtype).kind in "iu" else modest).astype(dtype)
    return [np.concatenate([edge, any_bits(rng, dtype, 300), rest]) for edge, rest in zip(columns, modest)]


def check(name, *arguments):
    assert_same(run(name, *arguments), reference(getattr(np, name), *arguments), *arguments)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "name",
    [
        "fmod",
        "remainder",
        "floor_divide",
        "reciprocal",
        "sign",
        "heaviside",
        "isnan",
        "isinf",
        "isfinite",
        "signbit",
        "nextafter",
        "spacing",
    ],
)
def test_floats(name, dtype):
    check(name, *samples(dtype, getattr(np, name).nin))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("integer", [np.int32, np.int64])
def test_ldexp(dtype, integer):
    exponents = np.concatenate([edges(integer), np.arange(-2200, 2200, 97), np.arange(-160, 160, 13)]).astype(integer)
    check("ldexp", *all_pairs(samples(dtype, 1)[0][:60], exponents))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(dtype):
    for name in ["fmod", "remainder", "floor_divide", "sign", "gcd", "lcm", "bitwise_count", "isfinite", "isnan"]:
        check(name, *samples(dtype, getattr(np, name).nin))
    x, y = samples(dtype, 2)
    check("reciprocal", x[x != 0])
    check("power", x, np.maximum(y, 0))
    for name, number in itertools.product(["power", "floor_divide", "remainder"], [0, 1, 5, 8]):
        check(name, x, dtype.type(number))


@pytest.mark.parametrize(
    "name", ["add", "subtract", "multiply", "divide", "sqrt", "negative", "rint", "copysign", "less", "equal"]
)
def test_half_precision_arithmetic(name):
    check(name, *samples(np.float16, getattr(np, name).nin))


@pytest.mark.parametrize("name", ["exp", "log", "tanh", "sin", "arctan"])
def test_every_half_precision_argument(name):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    expected = reference(lambda: getattr(np, name)(x.astype(float)).astype(np.float16))
    np.testing.assert_allclose(run(name, x).astype(float), expected.astype(float), rtol=2**-10, atol=2**-24)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(
    "name",
    [
        "add",
        "subtract",
        "divide",
        "negative",
        "conjugate",
        "reciprocal",
        "rint",
        "isnan",
        "isinf",
        "isfinite",
        "equal",
        "not_equal",
        "less",
        "less_equal",
        "minimum",
        "maximum",
        "fmin",
        "fmax",
    ],
)
def test_complex_arithmetic(name, dtype):
    rng, arity = np.random.default_rng(0), getattr(np, name).nin
    general = rng.standard_normal((arity, 400)).astype(np.finfo(dtype).dtype).view(dtype)
    arguments = np.concatenate([rng.choice(edges(dtype), (arity, 3000)), general], axis=1)
    found, expected = run(name, *arguments), reference(getattr(np, name), *arguments)
    if name in ("divide", "reciprocal"):  # whether NumPy's own loop is fused depends on its compiler
        np.testing.assert_allclose(found, expected, rtol=2 * np.finfo(dtype).eps, atol=np.finfo(dtype).tiny)
    else:
        assert_same(found, expected, *arguments)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("source", DType)
def test_casts(source):
    x = np.array([0, 1, 2.5, 100.25, 3j, 1 + 0.1j, 0.1]).astype(source.numpy)
    for target in DType:
        assert_same(run("cast", x, result=target), x.astype(target.numpy))
        if source.bytes == target.bytes and target is not DType.BOOL:
            assert run("bitcast", x, result=target).tobytes() == x.tobytes()


@pytest.mark.parametrize("dtype", DType)
def test_every_function_expands_to_native_ones(dtype):
    expanded = set()
    for (name, function), arity in itertools.product(SCALAR_FUNCTIONS.items(), (1, 2, 3)):
        if name in ("cast", "bitcast"):
            continue
        try:
            function.result_type(*[dtype] * arity)
        except (InvalidIR, TypeError):
            continue
        expansion(name, [np.zeros(2, dtype.numpy)] * arity)
        expanded.add(name)
    assert expanded - NATIVE


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_reference_fma_rounds_once(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    a, b = (1 + rng.integers(0, 2 ** (info.nmant // 2 + 2), (2, 3000)) * 2.0 ** -(info.nmant // 2 + 2)).astype(dtype)
    a = a * rng.choice([1, info.tiny * 4, info.max / 64], 3000).astype(dtype)
    c = (a * b) * rng.choice([-1, 1, info.eps**3, -(info.eps**3)], 3000).astype(dtype)
    for found, *operands in zip(fused_multiply_add(a, b, c), a, b, c):
        x, y, z = (Fraction(float(operand)) for operand in operands)
        near = [found, np.nextafter(found, dtype(np.inf)), np.nextafter(found, dtype(-np.inf))]
        errors = [abs(Fraction(float(candidate)) - (x * y + z)) for candidate in near]
        assert errors[0] == min(errors)
    assert fused_multiply_add(info.max, dtype(2), -info.max) == info.max
    assert fused_multiply_add(info.max, dtype(2), dtype(-np.inf)) == -np.inf
    assert np.signbit(fused_multiply_add(dtype(-0.0), dtype(1), dtype(-0.0)))
