"""The table of scalar functions. Most are NumPy's ufuncs, by name and by meaning, with no implicit casts.

Code generation knows the NATIVE ones on real types (f16 only in casts). `passes.elementary` writes the rest in those.
"""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from msc.compiler.ir.nodes import InvalidIR, Op, Primitive
from msc.compiler.ir.types import BOOL, F32, F64, I64, DType, Type
from msc.compiler.primitives.fused import fused_multiply_add
from msc.compiler.primitives.rules import require, require_signature, types_of


@dataclass(frozen=True, eq=False, repr=False)
class ScalarFunction(Primitive):
    """`result_type` maps operand types to the result's; it is None where the op itself says, as in a cast."""

    result_type: Callable[..., Type] | None = None


def _define(name: str, meaning: Callable[..., Any], result_type: Callable[..., Type]) -> ScalarFunction:
    def check(op: Op) -> None:
        require_signature(op, types_of(op.operands), [result_type(*types_of(op.operands))])

    return ScalarFunction(name, check, evaluate=lambda op, *args: meaning(*args), result_type=result_type)


def _ufunc(ufunc: np.ufunc, meaning: Callable[..., Any] | None = None) -> ScalarFunction:
    @functools.cache
    def result_type(*types: DType) -> DType:
        given = tuple(dtype.numpy for dtype in types if isinstance(dtype, DType))
        try:
            *taken, result = ufunc.resolve_dtypes((*given, None))
        except (TypeError, ValueError):
            taken = []
        require(len(given) == len(types) and tuple(taken) == given, f"{ufunc.__name__} has no loop for {types}")
        return DType.of(result)

    return _define(ufunc.__name__, meaning or ufunc, result_type)


def _uniform(arity: int, kinds: str, result: DType | None = None) -> Callable[..., Type]:
    def result_type(*types: Type) -> Type:
        first = types[0]
        if len(types) != arity or len(set(types)) != 1 or not isinstance(first, DType) or first.kind not in kinds:
            raise InvalidIR(f"takes {arity} of one type of kind '{kinds}', not {types}")
        return result or first

    return result_type


def _only(arity: int, dtype: DType, result: DType | None = None) -> Callable[..., Type]:
    def result_type(*types: Type) -> Type:
        require(types == (dtype,) * arity, f"takes {arity} of {dtype}, not {types}")
        return result or dtype

    return result_type


def _pointwise(function: Callable[..., Any], dtype: Any = None) -> Callable[..., Any]:
    """A function of Python numbers, applied to NumPy scalars or arrays."""

    def meaning(*args: Any) -> Any:
        arrays = [np.asarray(arg) for arg in args]
        answers = np.frompyfunc(function, len(args), 1)(*(array.astype(object) for array in arrays))
        return np.asarray(answers).astype(dtype or arrays[0].dtype)[()]

    return meaning


def _overflows(exact: Callable[[int, int], int]) -> Callable[..., Any]:
    return _pointwise(lambda a, b: not -(2**63) <= exact(a, b) < 2**63, np.bool_)


def _power(base: Any, exponent: Any) -> Any:
    """A negative power of an integer is for the front end to refuse. Here it counts as 0, so nothing raises."""
    return np.power(base, np.maximum(exponent, 0) if np.asarray(exponent).dtype.kind == "i" else exponent)


def _log_gamma(x: float) -> float:
    try:
        return math.lgamma(x) if math.isfinite(x) else x  # as in SciPy, -inf stays
    except (ValueError, OverflowError):
        return math.inf


def _select(condition: Any, chosen: Any, other: Any) -> Any:
    return np.where(condition, chosen, other) if np.ndim(condition) else chosen if condition else other


def _select_type(condition: Type, chosen: Type, other: Type) -> Type:
    require(condition is BOOL and chosen == other and isinstance(chosen, DType), "chooses between like scalars")
    return chosen


def _complex(real: Any, imag: Any) -> Any:
    real, imag = np.broadcast_arrays(real, imag)
    number = np.empty(real.shape, np.result_type(real, np.complex64))
    number.real, number.imag = real, imag
    return number[()]


def _complex_type(*types: Type) -> Type:
    require(types in ((F32, F32), (F64, F64)), f"takes 2 of f32 or of f64, not {types}")
    return DType.C64 if types[0] is F32 else DType.C128


def _part_type(*types: Type) -> Type:
    if len(types) != 1 or not isinstance(types[0], DType):
        raise InvalidIR(f"takes 1 scalar, not {types}")
    return types[0].part


def _cast(op: Op, number: Any) -> Any:
    dtype, array = op.result.type, np.asarray(number)
    assert isinstance(dtype, DType)
    return (array.real if dtype.kind in "iuf" else array).astype(dtype.numpy)[()]


def _bitcast(op: Op, number: Any) -> Any:
    assert isinstance(op.result.type, DType)
    return np.asarray(number).view(op.result.type.numpy)[()]


def _check_conversion(op: Op) -> None:
    source, target = op.operands[0].type, op.result.type
    if not (isinstance(source, DType) and isinstance(target, DType)):
        raise InvalidIR("converts between scalars")
    require(op.primitive is CAST or source.bytes == target.bytes, "keeps the width")
    require_signature(op, [source], [target])


CAST = ScalarFunction("cast", _check_conversion, evaluate=_cast)
BITCAST = ScalarFunction("bitcast", _check_conversion, evaluate=_bitcast)

_NATIVE_UFUNCS = """add subtract multiply divide negative absolute sqrt floor ceil trunc rint copysign minimum maximum
    fmin fmax bitwise_and bitwise_or bitwise_xor invert left_shift right_shift equal not_equal less less_equal"""
_EXPANDED_UFUNCS = """floor_divide remainder fmod reciprocal sign conjugate heaviside gcd lcm isnan isinf isfinite
    signbit nextafter spacing ldexp bitwise_count exp exp2 expm1 log log2 log10 log1p logaddexp logaddexp2 cbrt hypot
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh"""

_NATIVE = (
    *(_ufunc(getattr(np, name)) for name in _NATIVE_UFUNCS.split()),
    CAST,
    BITCAST,
    _define("select", _select, _select_type),
    _define("fma", fused_multiply_add, _uniform(3, "f")),
    # Integer division that rounds towards zero, and its remainder. Both give 0 for a zero divisor.
    _define("quotient", lambda a, b: np.floor_divide(a - np.fmod(a, b), b), _uniform(2, "iu")),
    _define("truncated_remainder", np.fmod, _uniform(2, "iu")),
    _define("multiply_high", _pointwise(lambda a, b: a * b >> 64), _only(2, DType.U64)),
    _define("leading_zeros", _pointwise(lambda a: 64 - a.bit_length()), _only(1, DType.U64)),
    _define("add_overflows", _overflows(operator.add), _only(2, I64, BOOL)),
    _define("subtract_overflows", _overflows(operator.sub), _only(2, I64, BOOL)),
    _define("multiply_overflows", _overflows(operator.mul), _only(2, I64, BOOL)),
    # Names the value of an index, so that expressions built on it stay small.
    _define("materialize", lambda index: index, _only(1, I64)),
    _define("complex", _complex, _complex_type),
    _define("real", np.real, _part_type),
    _define("imag", np.imag, _part_type),
)
_EXPANDED = (
    *(_ufunc(getattr(np, name)) for name in _EXPANDED_UFUNCS.split()),
    _ufunc(np.power, _power),
    # A product that is 0 whenever its first factor is, be the second infinite or NaN: how derivatives multiply.
    _define("scale", lambda a, b: np.where(a == 0, a, a * b)[()], _uniform(2, "fc")),
    _define("erf", _pointwise(math.erf), _uniform(1, "f")),
    _define("erfc", _pointwise(math.erfc), _uniform(1, "f")),
    _define("gammaln", _pointwise(_log_gamma), _uniform(1, "f")),
)

SCALAR_FUNCTIONS: Mapping[str, ScalarFunction] = {function.name: function for function in (*_NATIVE, *_EXPANDED)}
NATIVE = frozenset(function.name for function in _NATIVE)
COMMUTATIVE = frozenset({"add", "multiply", "equal", "not_equal", "bitwise_and", "bitwise_or", "bitwise_xor"})
