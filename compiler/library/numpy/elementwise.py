"""Functions that work item by item but aren't ufuncs."""

import numpy as np

from msc.compiler.library.numpy.arguments import along, deliver, extremes, inexact, on_axis, one_of, replaced
from msc.compiler.library.numpy.intrinsics import Array, Like, fortran_if, require
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.transforms.rules import with_rules

Out = Array | None


def _bound(limit: Like, dtype: Like) -> Like:
    """A Python int beyond an integer dtype's range doesn't bind, and must not overflow."""
    if type(limit) is int and dtype.kind in "iu" and dtype != np.int64:
        return min(max(limit, int(extremes(dtype)[0])), 2**63 - 1 if dtype == np.uint64 else int(extremes(dtype)[1]))
    return limit


@implements("numpy.clip", "numpy.ndarray.clip")
def clip(
    a: Like, a_min: Like = None, a_max: Like = None, out: Out = None, *, min: Like = None, max: Like = None
) -> Like:
    result = np.asarray(a)
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    if low is None and high is None:
        return np.positive(result, out=out)
    if high is None:
        return np.maximum(result, _bound(low, result.dtype), out=out)
    if low is not None:
        result = np.maximum(result, _bound(low, result.dtype))
    return np.minimum(result, _bound(high, result.dtype), out=out)


@implements("numpy.round", "numpy.around", "numpy.ndarray.round")
def round_(a: Like, decimals: int = 0, out: Out = None) -> Like:
    a = np.asarray(a)
    if a.dtype.kind == "c":
        return deliver(round_(a.real, decimals) + 1j * round_(a.imag, decimals), out)
    if a.dtype.kind in "iu":
        scale = 10.0 ** max(-decimals, 0)
        return deliver(np.positive(a) if decimals >= 0 else (np.rint(a / scale) * scale).astype(a.dtype), out)
    if decimals == 0:
        return np.rint(a, out=out)
    scale = 10.0 ** abs(decimals)
    return deliver(np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale, out)


@implements("numpy.fix")
def fix(x: Like, out: Out = None) -> Like:
    return np.trunc(x, out=out)


@implements("numpy.real")
def real(val: Like) -> Like:
    return np.asarray(val).real if isinstance(val, (list, tuple)) else val.real


@implements("numpy.imag")
def imag(val: Like) -> Like:
    return np.asarray(val).imag if isinstance(val, (list, tuple)) else val.imag


@implements("numpy.ndarray.conj", "numpy.ndarray.conjugate")
def conjugate(a: Like) -> Like:
    return np.conjugate(a) if a.dtype.kind == "c" else a


@implements("numpy.angle")
def angle(z: Like, deg: bool = False) -> Like:
    z = np.asarray(z)
    radians = np.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / np.pi) if deg else radians


@implements("numpy.iscomplexobj")
def iscomplexobj(x: Like) -> bool:
    return np.asarray(x).dtype.kind == "c"


@implements("numpy.isrealobj")
def isrealobj(x: Like) -> bool:
    return not iscomplexobj(x)


@implements("numpy.iscomplex")
def iscomplex(x: Like) -> Like:
    return np.asarray(x).imag != 0


@implements("numpy.isreal")
def isreal(x: Like) -> Like:
    return np.asarray(x).imag == 0


@implements("numpy.real_if_close")
def real_if_close(a: Like, tol: float = 100) -> Like:
    a = np.asarray(a)
    if a.dtype.kind != "c":
        return a
    return a.real if np.all(np.abs(a.imag) < (tol * np.finfo(a.dtype).eps if tol > 1 else tol)) else a


@implements("numpy.iterable")
def iterable(y: object) -> bool:
    return y.ndim > 0 if isinstance(y, np.ndarray) else hasattr(type(y), "__iter__")


@implements("numpy.isscalar")
def isscalar(element: object) -> bool:
    return isinstance(element, (np.generic, int, float, complex, str, bytes))


@implements("numpy.isposinf")
def isposinf(x: Like, out: Out = None) -> Like:
    return deliver(np.isinf(x) & ~np.signbit(x), out)


@implements("numpy.isneginf")
def isneginf(x: Like, out: Out = None) -> Like:
    return deliver(np.isinf(x) & np.signbit(x), out)


@implements("numpy.nan_to_num")
def nan_to_num(x: Like, copy: bool = True, nan: Like = 0.0, posinf: Like = None, neginf: Like = None) -> Like:
    result = np.array(x, copy=True if copy else None)
    if result.dtype.kind in "fc":
        limits = np.finfo(result.dtype)
        for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
            finite = np.where(
                part > 0, limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
            )
            part[...] = np.where(np.isnan(part), nan, np.where(np.isinf(part), finite, part))
    return result[()] if result.ndim == 0 else result


def root(squares: Like) -> Like:
    """The square root of a sum of squares. At the tip of that cone the slopes cancel, as those of `abs` do."""
    return with_rules(
        np.sqrt,
        squares,
        jvp=lambda _, y, dx: np.where(y == 0, 0, dx[0] / (2 * np.where(y == 0, 1, y)))[()],
        by_steps=True,
    )


@implements("numpy.sinc")
def sinc(x: Like) -> Like:
    """Near 0 the series stands in, which has the derivatives that the quotient loses."""
    y = np.pi * np.asarray(x)
    return np.where(np.abs(y) < 1e-3, 1 - y * y / 6 * (1 - y * y / 20), np.sin(y) / y)[()]


@implements("numpy.i0")
def i0(x: Like) -> Like:
    """The power series, whose terms are all positive; 512 of them suffice until the result overflows."""
    quarter_square = np.square(np.asarray(x, np.float64)) / 4
    total = np.ones_like(x, np.float64)
    for k in range(int(np.minimum(24 + np.nanmax(np.append(np.abs(x), 0.0)), 512)), 0, -1):
        total[...] = 1 + total * (quarter_square / (k * k))
    return total.astype(inexact(np.asarray(x).dtype))


@implements("numpy.isclose")
def isclose(a: Like, b: Like, rtol: Like = 1e-5, atol: Like = 1e-8, equal_nan: bool = False) -> Like:
    x = a if isinstance(a, (int, float, complex)) else np.asarray(a)
    y = b * 1.0 if isinstance(b, (int, float, complex)) else np.asarray(b, np.result_type(np.asarray(b), 1.0))
    close = (np.less_equal(abs(x - y), atol + rtol * abs(y)) & np.isfinite(y)) | np.equal(x, y)
    return close | (np.isnan(x) & np.isnan(y)) if equal_nan else close


@implements("numpy.allclose")
def allclose(a: Like, b: Like, rtol: Like = 1e-5, atol: Like = 1e-8, equal_nan: bool = False) -> bool:
    return bool(np.all(isclose(a, b, rtol, atol, equal_nan)))


@implements("numpy.array_equal")
def array_equal(a1: Like, a2: Like, equal_nan: bool = False) -> bool:
    x, y = np.asarray(a1), np.asarray(a2)
    if x.ndim != y.ndim or x.shape != y.shape:
        return False
    return bool(np.all((x == y) | (np.isnan(x) & np.isnan(y)) if equal_nan else x == y))


@implements("numpy.packbits")
def packbits(a: Like, /, axis: int | None = None, *, bitorder: str = "big") -> Like:
    a, axis = on_axis(a, axis)
    bits = np.moveaxis(a, axis, -1) != 0
    count = (bits.shape[-1] + 7) // 8
    padded = np.zeros((*bits.shape[:-1], count * 8), np.uint8)
    padded[..., : bits.shape[-1]] = bits
    packed = (padded.reshape((*bits.shape[:-1], count, 8)) << _bit_positions(bitorder)).sum(-1, np.uint8)
    return fortran_if(np.moveaxis(packed, -1, axis).copy(), a)


@implements("numpy.unpackbits")
def unpackbits(a: Array, /, axis: int | None = None, count: int | None = None, bitorder: str = "big") -> Like:
    if a.dtype != np.uint8:
        raise TypeError("Expected an input array of unsigned byte data type")
    a, axis = on_axis(a, axis)
    bits = np.moveaxis((a[..., None] >> _bit_positions(bitorder)) & 1, -1, axis + 1).copy()
    size = 8 * a.shape[axis]
    bits = bits.reshape(replaced(a.shape, axis, size))
    if count is None:
        return fortran_if(bits, a)
    require(count >= -size, ValueError, "-count larger than number of elements")
    result = np.zeros(replaced(a.shape, axis, size + count if count < 0 else count), np.uint8)
    result[along(axis, slice(size))] = bits[along(axis, slice(count))]
    return fortran_if(result, a)


def _bit_positions(bitorder: str) -> Like:
    one_of("bitorder", bitorder, "big", "little")
    return np.arange(8, dtype=np.uint8)[:: -1 if bitorder == "big" else 1]
