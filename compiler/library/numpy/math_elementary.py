"""The elementary functions of `math`: NumPy's, on Python floats, with CPython's exceptions."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Like, primitive, require
from msc.compiler.library.numpy.marks import implements


def real_argument(x: Like) -> float:
    if isinstance(x, (str, bytes, complex)):
        raise TypeError(f"must be real number, not {type(x).__name__}")
    return float(x)


def undefined_if(condition: Like) -> None:
    require(not condition, ValueError, "math domain error")


def in_range(result: Like, x: float, y: float = 0.0) -> float:
    require(not (np.isinf(result) & np.isfinite(x) & np.isfinite(y)), OverflowError, "math range error")
    return float(result)


def _periodic(ufunc: np.ufunc, x: float) -> float:
    undefined_if(abs(real_argument(x)) == np.inf)
    return float(ufunc(real_argument(x)))


def _logarithm(ufunc: np.ufunc, x: float) -> float:
    undefined_if(real_argument(x) <= 0)
    return float(ufunc(real_argument(x)))


def _growing(ufunc: np.ufunc, x: float) -> float:
    return in_range(ufunc(real_argument(x)), real_argument(x))


def _to_int(ufunc: np.ufunc, x: Like) -> Like:
    if not isinstance(x, (int, float, np.generic)) and hasattr(x, f"__{ufunc.__name__}__"):
        return getattr(x, f"__{ufunc.__name__}__")()
    return int(x) if isinstance(x, (int, np.integer)) else int(ufunc(real_argument(x)))


@implements("math.sqrt")
def sqrt(x: float, /) -> float:
    undefined_if(real_argument(x) < 0)
    return float(np.sqrt(real_argument(x)))


@implements("math.sin")
def sin(x: float, /) -> float:
    return _periodic(np.sin, x)


@implements("math.cos")
def cos(x: float, /) -> float:
    return _periodic(np.cos, x)


@implements("math.tan")
def tan(x: float, /) -> float:
    return _periodic(np.tan, x)


@implements("math.exp")
def exp(x: float, /) -> float:
    return _growing(np.exp, x)


@implements("math.exp2")
def exp2(x: float, /) -> float:
    return _growing(np.exp2, x)


@implements("math.expm1")
def expm1(x: float, /) -> float:
    return _growing(np.expm1, x)


@implements("math.sinh")
def sinh(x: float, /) -> float:
    return _growing(np.sinh, x)


@implements("math.cosh")
def cosh(x: float, /) -> float:
    return _growing(np.cosh, x)


@implements("math.log")
def log(x: float, base: float | None = None, /) -> float:
    if base is None:
        return _logarithm(np.log, x)
    top, bottom = _logarithm(np.log, x), _logarithm(np.log, base)
    require(bottom != 0, ZeroDivisionError, "float division by zero")
    return top / bottom


@implements("math.log2")
def log2(x: float, /) -> float:
    return _logarithm(np.log2, x)


@implements("math.log10")
def log10(x: float, /) -> float:
    return _logarithm(np.log10, x)


@implements("math.log1p")
def log1p(x: float, /) -> float:
    undefined_if(real_argument(x) <= -1)
    return float(np.log1p(real_argument(x)))


@implements("math.asin")
def asin(x: float, /) -> float:
    undefined_if(abs(real_argument(x)) > 1)
    return float(np.arcsin(real_argument(x)))


@implements("math.acos")
def acos(x: float, /) -> float:
    undefined_if(abs(real_argument(x)) > 1)
    return float(np.arccos(real_argument(x)))


@implements("math.acosh")
def acosh(x: float, /) -> float:
    undefined_if(real_argument(x) < 1)
    return float(np.arccosh(real_argument(x)))


@implements("math.atanh")
def atanh(x: float, /) -> float:
    undefined_if(abs(real_argument(x)) >= 1)
    return float(np.arctanh(real_argument(x)))


@implements("math.atan")
def atan(x: float, /) -> float:
    return float(np.arctan(real_argument(x)))


@implements("math.asinh")
def asinh(x: float, /) -> float:
    return float(np.arcsinh(real_argument(x)))


@implements("math.tanh")
def tanh(x: float, /) -> float:
    return float(np.tanh(real_argument(x)))


@implements("math.cbrt")
def cbrt(x: float, /) -> float:
    return float(np.cbrt(real_argument(x)))


@implements("math.fabs")
def fabs(x: float, /) -> float:
    return float(np.fabs(real_argument(x)))


@implements("math.degrees")
def degrees(x: float, /) -> float:
    return float(np.degrees(real_argument(x)))


@implements("math.radians")
def radians(x: float, /) -> float:
    return float(np.radians(real_argument(x)))


@implements("math.erf")
def erf(x: float, /) -> float:
    return float(primitive("erf", real_argument(x)))


@implements("math.erfc")
def erfc(x: float, /) -> float:
    return float(primitive("erfc", real_argument(x)))


@implements("math.isnan")
def isnan(x: float, /) -> bool:
    return bool(np.isnan(real_argument(x)))


@implements("math.isinf")
def isinf(x: float, /) -> bool:
    return bool(np.isinf(real_argument(x)))


@implements("math.isfinite")
def isfinite(x: float, /) -> bool:
    return bool(np.isfinite(real_argument(x)))


@implements("math.floor")
def floor(x: float, /) -> Like:
    return _to_int(np.floor, x)


@implements("math.ceil")
def ceil(x: float, /) -> Like:
    return _to_int(np.ceil, x)


@implements("math.trunc")
def trunc(x: float, /) -> Like:
    return _to_int(np.trunc, x)


@implements("math.atan2")
def atan2(x: float, y: float, /) -> float:
    return float(np.arctan2(real_argument(x), real_argument(y)))


@implements("math.copysign")
def copysign(x: float, y: float, /) -> float:
    return float(np.copysign(real_argument(x), real_argument(y)))


@implements("math.nextafter")
def nextafter(x: float, y: float, /) -> float:
    return float(np.nextafter(real_argument(x), real_argument(y)))
