"""Chooses the formula for a scalar function by its name and the types of its operands."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msc.compiler.builder import Builder
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, F32, F64, DType, Type
from msc.compiler.primitives.scalar_functions import NATIVE
from msc.passes.elementary import (
    complex_arithmetic,
    complex_functions,
    division,
    exponentials,
    integers,
    logarithms,
    powers,
    representation,
    special,
    trigonometry,
)
from msc.passes.elementary.complex_arithmetic import Complex
from msc.passes.elementary.number import Number

F16 = DType.F16
_Formulas = Mapping[str, Callable[..., Number]]
_ComplexFormulas = Mapping[str, Callable[..., Complex | Number]]


def _named(module: object, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


_OF_FLOATS: _Formulas = {
    **_named(representation, "isnan isinf isfinite signbit sign heaviside ldexp nextafter spacing"),
    **_named(division, "fmod remainder floor_divide"),
    **_named(exponentials, "exp exp2 expm1 sinh cosh tanh"),
    **_named(logarithms, "log log2 log10 log1p logaddexp logaddexp2 arcsinh arccosh arctanh"),
    **_named(powers, "power cbrt hypot"),
    **_named(trigonometry, "sin cos tan arcsin arccos arctan arctan2"),
    **_named(special, "erf erfc gammaln"),
    "reciprocal": lambda x: 1 / x,
    "conjugate": lambda x: x,
}
_OF_INTEGERS: _Formulas = {
    **_named(integers, "fmod remainder floor_divide reciprocal sign power gcd lcm bitwise_count"),
    "isnan": integers.never,
    "isinf": integers.never,
    "isfinite": integers.always,
    "conjugate": lambda x: x,
}
_COMPLEX_ARITHMETIC: _ComplexFormulas = {
    **_named(complex_arithmetic, "conjugate reciprocal rint sign isnan isinf isfinite"),
    **_named(complex_arithmetic, "equal not_equal less less_equal minimum maximum fmin fmax"),
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "absolute": abs,
}
_COMPLEX_FUNCTIONS: Mapping[str, Callable[..., Complex]] = {
    **_named(complex_functions, "sqrt power exp exp2 expm1 log log2 log10 log1p"),
    **_named(complex_functions, "sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh"),
}


def expand_elementary(builder: Builder, name: str, operands: Sequence[Operand], result_type: Type) -> Operand | None:
    """Emits the scalar function `name` in operations that code generation has. None if it has this one."""
    assert isinstance(result_type, DType)
    expanded = _expand(name, [Number(builder, operand) for operand in operands], result_type)
    return None if expanded is None else expanded.operand


def _expand(name: str, args: Sequence[Number], result: DType) -> Number | None:
    first = args[0]
    if name == "cast":
        return None if _is_native_cast(first.dtype, result) else _cast(first, result)
    if name == "scale":
        return _scale(first, args[1])
    if name == "bitcast":
        return _complex_bitcast(first, result) if first.dtype.is_complex or result.is_complex else None
    if name in ("real", "imag"):
        return None if first.dtype.is_complex else first if name == "real" else first.like(0)
    if first.dtype.is_complex:
        return _of_complex(name, [Complex.of(arg) for arg in args])
    if first.dtype is F16 and name not in ("nextafter", "spacing"):
        wide = [arg.cast(F32) if arg.dtype is F16 else arg for arg in args]
        return (wide[0].apply(name, *wide[1:]) if name in NATIVE else _OF_FLOATS[name](*wide)).cast(result)
    return None if name in NATIVE else (_OF_FLOATS if first.dtype.is_float else _OF_INTEGERS)[name](*args)


def _of_complex(name: str, args: Sequence[Complex]) -> Number:
    if name in _COMPLEX_ARITHMETIC:
        answer = _COMPLEX_ARITHMETIC[name](*args)
        return answer.packed() if isinstance(answer, Complex) else answer
    return _COMPLEX_FUNCTIONS[name](*(arg.cast(F64) for arg in args)).cast(args[0].real.dtype).packed()


def _scale(a: Number, b: Number) -> Number:
    def apply(name: str, result: DType, *args: Number) -> Number:
        expanded = _expand(name, args, result)
        return args[0].apply(name, *args[1:]) if expanded is None else expanded

    return apply("select", a.dtype, apply("equal", BOOL, a, a.like(0)), a, apply("multiply", a.dtype, a, b))


def _is_native_cast(source: DType, target: DType) -> bool:
    if F16 in (source, target):
        return source.is_float and target.is_float
    return not source.is_complex and not target.is_complex


def _cast(x: Number, target: DType) -> Number:
    if _is_native_cast(x.dtype, target):
        return x.cast(target)
    if x.dtype.is_complex:
        z = Complex.of(x)
        if target is BOOL:
            return ~complex_arithmetic.is_zero(z)
        return z.cast(target.part).packed() if target.is_complex else _cast(z.real, target)
    if target.is_complex:
        return _cast(x, target.part).apply("complex", 0)
    return x.cast(F32).cast(target)


def _complex_bitcast(x: Number, target: DType) -> Number:
    """Between a c64 and the other types of 8 bytes. The real part is the low half."""
    if x.dtype is target:
        return x
    if target.is_complex:
        return Complex(x.bits.cast(DType.U32).view(F32), (x.bits >> 32).cast(DType.U32).view(F32)).packed()
    z = Complex.of(x)
    return (z.real.bits.cast(DType.U64) | z.imag.bits.cast(DType.U64) << 32).view(target)
