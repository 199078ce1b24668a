"""`numpy.fft` for any length: Stockham passes over small factors, and Bluestein's convolution for large ones."""

import numpy as np

from msc.compiler.library.numpy.arguments import deliver, inexact, many_axes, one_axis, one_of, product, real_dtype
from msc.compiler.library.numpy.intrinsics import (
    Array,
    DType,
    Like,
    Shape,
    in_order_of,
    is_constant,
    peek,
    require,
    tabulate,
)
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.stockham import is_smooth, transform_smooth
from msc.compiler.library.python.marks import outlined
from msc.compiler.library.transforms.rules import with_rules

Out = Array | None


@outlined
def _transform(rows: Array) -> None:
    """The forward transform of each row of a C-ordered complex128 matrix, in place."""
    count, n = rows.shape
    is_direct, work = is_smooth(n), rows
    chirp = np.exp(np.arange(0 if is_direct else n) ** 2 % (2 * n) * (-1j * np.pi / n))
    if not is_direct:
        size = 1 << (2 * n - 2).bit_length()
        work = np.zeros((count + 1, size), rows.dtype)  # the last row is the filter
        work[:count, :n] = rows * chirp
        work[count, :n], work[count, size - n + 1 :] = chirp.conj(), chirp[:0:-1].conj()
    for step in range(1 if is_direct else 2):  # a loop, so that the transform is compiled once
        transform_smooth(work)
        if step == 1:
            rows[...] = work[:count, :n].conj() * chirp * (1 / work.shape[1])
        elif not is_direct:
            work[:count] = (work[:count] * work[count]).conj()


def _transformed_copy(rows: Array) -> Array:
    work = rows.copy()
    _transform(work)
    return work


def _transformed_rows(rows: Array) -> Like:
    """The transform is linear, and its matrix is symmetric."""
    return with_rules(
        _transformed_copy,
        rows,
        jvp=lambda _, __, changes: _transformed_rows(*changes),
        vjp=lambda _, __, cotangent: (_transformed_rows(cotangent),),
        by_steps=True,
    )


def _complex_dtype(a: Like) -> DType:
    return np.promote_types(inexact(np.asarray(a).dtype), np.complex64)


def _resized(a: Like, n: int, axis: int, dtype: Like = np.complex128) -> Array:
    """A copy with `axis` moved last, and cut or padded to `n` points."""
    require(n >= 1, ValueError, "Invalid number of FFT data points ({}) specified.", n)
    source = np.moveaxis(np.asarray(a), axis, -1)[..., :n]
    if is_constant(source.shape[-1] == n) and source.shape[-1] == n:
        return np.array(source, dtype, order="C")
    work = np.zeros((*source.shape[:-1], n), dtype)
    work[..., : source.shape[-1]] = source
    return work


def _forward(work: Array) -> Like:
    return _transformed_rows(work.reshape(product(work.shape[:-1]), work.shape[-1])).reshape(work.shape)


def _of_real(x: Array) -> Like:
    """The first half of the spectrum. An even length takes a transform half as long, of its points in pairs."""
    n, outer = x.shape[-1], x.shape[:-1]
    step = 2 - n % 2
    m = n // step

    def pair(*at: int) -> Like:
        *row, k = at
        return complex(peek(x, *row, step * k), peek(x, *row, step * k + step - 1) if step == 2 else 0.0)

    z = _forward(tabulate((*outer, m), pair, np.complex128))
    turns = np.exp(np.arange(n // 2 + 1) * (-2j * np.pi / n)) * -0.5j

    def point(*at: int) -> Like:
        *row, k = at
        own, opposite = peek(z, *row, k * (k < m)), peek(z, *row, (m - k) * (k > 0)).conjugate()
        value = (own + opposite) * 0.5 + (own - opposite) * peek(turns, k) if step == 2 else own
        return complex(value.real, value.imag if 0 < 2 * k < n else 0.0)

    return tabulate((*outer, n // 2 + 1), point, np.complex128)


def _scaled(result: Array, n: int, inverse: bool, norm: str | None) -> Like:
    one_of("norm", norm, None, "backward", "ortho", "forward")
    if norm == "ortho":
        return result * n**-0.5
    return result * (1 / n) if inverse != (norm == "forward") else result


def _transformed(work: Array, inverse: bool, norm: str | None) -> Like:
    return _scaled(_forward(work.conj()).conj() if inverse else _forward(work), work.shape[-1], inverse, norm)


def _placed(result: Array, a: Like, axis: int, dtype: DType, out: Out) -> Like:
    if out is not None and not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(f"Cannot cast the transform from {dtype!r} to {out.dtype!r} with casting rule 'same_kind'")
    return deliver(in_order_of(np.array(np.moveaxis(result, -1, axis), dtype, order="C"), a), out)


def _points(a: Like, n: int | None, axis: int) -> int:
    return int(np.shape(a)[one_axis(axis, np.ndim(a))] if n is None else n)


@implements("numpy.fft.fft")
def fft(a: Like, n: int | None = None, axis: int = -1, norm: str | None = None, out: Out = None) -> Like:
    return _placed(_transformed(_resized(a, _points(a, n, axis), axis), False, norm), a, axis, _complex_dtype(a), out)


@implements("numpy.fft.ifft")
def ifft(a: Like, n: int | None = None, axis: int = -1, norm: str | None = None, out: Out = None) -> Like:
    return _placed(_transformed(_resized(a, _points(a, n, axis), axis), True, norm), a, axis, _complex_dtype(a), out)


@implements("numpy.fft.rfft")
def rfft(a: Like, n: int | None = None, axis: int = -1, norm: str | None = None, out: Out = None) -> Like:
    if np.iscomplexobj(a):
        raise TypeError("rfft needs real input")
    n = _points(a, n, axis)
    spectrum = _scaled(_of_real(_resized(a, n, axis, np.float64)), n, False, norm)
    return _placed(spectrum, a, axis, _complex_dtype(a), out)


@implements("numpy.fft.irfft")
def irfft(a: Like, n: int | None = None, axis: int = -1, norm: str | None = None, out: Out = None) -> Like:
    n = 2 * (_points(a, None, axis) - 1) if n is None else int(n)
    work = _resized(a, n, axis)
    work[..., n // 2 + 1 :] = work[..., (n - 1) // 2 : 0 : -1].conj()
    return _placed(_transformed(work, True, norm).real, a, axis, real_dtype(_complex_dtype(a)), out)


def _opposite(norm: str | None) -> str | None:
    return "forward" if norm is None or norm == "backward" else "backward" if norm == "forward" else norm


@implements("numpy.fft.hfft")
def hfft(a: Like, n: int | None = None, axis: int = -1, norm: str | None = None, out: Out = None) -> Like:
    return irfft(np.conjugate(a), n, axis, _opposite(norm), out)


@implements("numpy.fft.ihfft")
def ihfft(a: Like, n: int | None = None, axis: int = -1, norm: str | None = None, out: Out = None) -> Like:
    return deliver(rfft(a, n, axis, _opposite(norm)).conj(), out)


def _plan(a: Like, s: Like, axes: Like) -> tuple[Like, Shape]:
    """A length, or None, for each axis to transform, and those axes."""
    chosen = many_axes(axes if axes is not None or s is None else tuple(range(-len(s), 0)), np.ndim(a))
    if s is not None and len(s) != len(chosen):
        raise TypeError("Shape and axes have different lengths.")
    return ((None,) * len(chosen) if s is None else tuple(s)), chosen


def _each_axis(transform: Like, a: Like, lengths: Like, axes: Shape, norm: str | None) -> Like:
    if len(axes) == 0:
        return a
    return _each_axis(transform, transform(a, lengths[-1], axes[-1], norm), lengths[:-1], axes[:-1], norm)


@implements("numpy.fft.fftn")
def fftn(a: Like, s: Like = None, axes: Like = None, norm: str | None = None, out: Out = None) -> Like:
    return deliver(_each_axis(fft, a, *_plan(a, s, axes), norm), out)


@implements("numpy.fft.ifftn")
def ifftn(a: Like, s: Like = None, axes: Like = None, norm: str | None = None, out: Out = None) -> Like:
    return deliver(_each_axis(ifft, a, *_plan(a, s, axes), norm), out)


@implements("numpy.fft.rfftn")
def rfftn(a: Like, s: Like = None, axes: Like = None, norm: str | None = None, out: Out = None) -> Like:
    lengths, axes = _plan(a, s, axes)
    return deliver(_each_axis(fft, rfft(a, lengths[-1], axes[-1], norm), lengths[:-1], axes[:-1], norm), out)


@implements("numpy.fft.irfftn")
def irfftn(a: Like, s: Like = None, axes: Like = None, norm: str | None = None, out: Out = None) -> Like:
    lengths, axes = _plan(a, s, axes)
    return irfft(_each_axis(ifft, a, lengths[:-1], axes[:-1], norm), lengths[-1], axes[-1], norm, out)


@implements("numpy.fft.fft2")
def fft2(a: Like, s: Like = None, axes: Like = (-2, -1), norm: str | None = None, out: Out = None) -> Like:
    return fftn(a, s, axes, norm, out)


@implements("numpy.fft.ifft2")
def ifft2(a: Like, s: Like = None, axes: Like = (-2, -1), norm: str | None = None, out: Out = None) -> Like:
    return ifftn(a, s, axes, norm, out)


@implements("numpy.fft.rfft2")
def rfft2(a: Like, s: Like = None, axes: Like = (-2, -1), norm: str | None = None, out: Out = None) -> Like:
    return rfftn(a, s, axes, norm, out)


@implements("numpy.fft.irfft2")
def irfft2(a: Like, s: Like = None, axes: Like = (-2, -1), norm: str | None = None, out: Out = None) -> Like:
    return irfftn(a, s, axes, norm, out)


def _frequency_step(n: int, d: float) -> float:
    require(n * d != 0, ZeroDivisionError, "float division by zero")
    return 1.0 / (n * d)


@implements("numpy.fft.fftfreq")
def fftfreq(n: int, d: float = 1.0) -> Like:
    step, k = _frequency_step(n, d), np.arange(n)
    return np.where(k <= (n - 1) // 2, k, k - n) * step


@implements("numpy.fft.rfftfreq")
def rfftfreq(n: int, d: float = 1.0) -> Like:
    return np.arange(n // 2 + 1) * _frequency_step(n, d)


@implements("numpy.fft.fftshift")
def fftshift(x: Like, axes: Like = None) -> Like:
    chosen = many_axes(axes, np.ndim(x))
    return np.roll(x, [np.shape(x)[axis] // 2 for axis in chosen], chosen)


@implements("numpy.fft.ifftshift")
def ifftshift(x: Like, axes: Like = None) -> Like:
    chosen = many_axes(axes, np.ndim(x))
    return np.roll(x, [-(np.shape(x)[axis] // 2) for axis in chosen], chosen)
