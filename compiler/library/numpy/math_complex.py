"""`cmath`: NumPy's complex functions on Python numbers, with CPython's exceptions."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import require
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.math_elementary import real_argument, undefined_if


def _applied(ufunc: np.ufunc, z: complex, has_poles: bool = False) -> complex:
    """A finite argument with an infinite result is at a pole if the function has any, and otherwise too large."""
    result = ufunc(complex(z))
    blows_up = np.isfinite(z) & ~np.isfinite(result)
    undefined_if((blows_up & has_poles) | (np.isinf(z) & ~np.isnan(z) & np.isnan(result)))
    require(not blows_up, OverflowError, "math range error")
    return complex(result)


@implements("cmath.log")
def log(z: complex, base: complex | None = None, /) -> complex:
    if base is None:
        return _applied(np.log, z, True)
    undefined_if(base == 1)
    return _applied(np.log, z, True) / _applied(np.log, base, True)


@implements("cmath.sqrt")
def sqrt(z: complex, /) -> complex:
    return _applied(np.sqrt, z)


@implements("cmath.exp")
def exp(z: complex, /) -> complex:
    return _applied(np.exp, z)


@implements("cmath.log10")
def log10(z: complex, /) -> complex:
    return _applied(np.log10, z, True)


@implements("cmath.sin")
def sin(z: complex, /) -> complex:
    return _applied(np.sin, z)


@implements("cmath.cos")
def cos(z: complex, /) -> complex:
    return _applied(np.cos, z)


@implements("cmath.tan")
def tan(z: complex, /) -> complex:
    return _applied(np.tan, z)


@implements("cmath.sinh")
def sinh(z: complex, /) -> complex:
    return _applied(np.sinh, z)


@implements("cmath.cosh")
def cosh(z: complex, /) -> complex:
    return _applied(np.cosh, z)


@implements("cmath.tanh")
def tanh(z: complex, /) -> complex:
    return _applied(np.tanh, z)


@implements("cmath.asin")
def asin(z: complex, /) -> complex:
    return _applied(np.arcsin, z)


@implements("cmath.acos")
def acos(z: complex, /) -> complex:
    return _applied(np.arccos, z)


@implements("cmath.atan")
def atan(z: complex, /) -> complex:
    return _applied(np.arctan, z, True)


@implements("cmath.asinh")
def asinh(z: complex, /) -> complex:
    return _applied(np.arcsinh, z)


@implements("cmath.acosh")
def acosh(z: complex, /) -> complex:
    return _applied(np.arccosh, z)


@implements("cmath.atanh")
def atanh(z: complex, /) -> complex:
    return _applied(np.arctanh, z, True)


@implements("cmath.isnan")
def isnan(z: complex, /) -> bool:
    return bool(np.isnan(complex(z)))


@implements("cmath.isinf")
def isinf(z: complex, /) -> bool:
    return bool(np.isinf(complex(z)))


@implements("cmath.isfinite")
def isfinite(z: complex, /) -> bool:
    return bool(np.isfinite(complex(z)))


@implements("cmath.phase")
def phase(z: complex, /) -> float:
    return float(np.angle(complex(z)))


@implements("cmath.polar")
def polar(z: complex, /) -> tuple[float, float]:
    return abs(complex(z)), phase(z)


@implements("cmath.rect")
def rect(r: float, phi: float, /) -> complex:
    r, phi = real_argument(r), real_argument(phi)
    undefined_if(np.isinf(phi) & (r != 0) & (r == r))
    return complex(r * np.cos(phi), r * np.sin(phi) if phi != 0 or np.isfinite(r) else np.copysign(1.0, r) * phi)


@implements("cmath.isclose")
def isclose(a: complex, b: complex, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    require(not (rel_tol < 0 or abs_tol < 0), ValueError, "tolerances must be non-negative")
    tolerance = max(rel_tol * max(abs(a), abs(b)), abs_tol)
    return bool(a == b or (np.isfinite(a) and np.isfinite(b) and abs(a - b) <= tolerance))
