"""Householder reflections and the QR factorisation, with LAPACK's signs."""

from typing import NamedTuple

import numpy as np

from msc.compiler.library.numpy.arguments import one_of
from msc.compiler.library.numpy.intrinsics import Array, Like, in_order_of
from msc.compiler.library.numpy.linalg import tangents
from msc.compiler.library.numpy.linalg.matrices import BLOCK, adjoint, handed_back, matrices, result_dtype
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.python.marks import outlined
from msc.compiler.library.transforms.rules import with_rules


class QRResult(NamedTuple):
    Q: Array
    R: Array


def safe_norm(x: Array) -> Like:
    """The length of a vector, with no overflow or underflow on the way."""
    sizes = np.abs(x)
    largest = sizes.max(initial=0)
    scale = largest if 0 < largest < np.inf else np.float64(1)
    return scale * np.sqrt(np.square(sizes / scale).sum())


def make_reflector(x: Array) -> Like:
    """Finds I - tau v v*, with v[0] = 1, whose adjoint maps `x` to a real multiple of the first unit vector.

    Leaves that multiple in `x[0]` and the rest of v in `x[1:]`, and returns tau.
    """
    first, rest = x[0], safe_norm(x[1:])
    if rest == 0 and first.imag == 0:
        return x.dtype.type(0)
    image = -np.copysign(np.hypot(abs(first), rest), first.real)
    x[1:] /= first - image
    x[0] = image
    return (image - first) / image


def _block_reflector(panel: Array, taus: Array) -> tuple[Like, Like]:
    """V and T for which the product of the panel's reflectors is I - V T V*."""
    v = np.tril(panel, -1) + np.eye(*panel.shape)
    overlaps, t = adjoint(v) @ v, np.diag(taus)
    for k in range(1, len(taus)):
        t[:k, k] = -taus[k] * (t[:k, :k] @ overlaps[:k, k])
    return v, t


@outlined
def triangularise(a: Array) -> Array:
    """Leaves R on and above the diagonal of the matrix `a`, and the reflectors below it. Returns their taus."""
    taus = np.empty(min(a.shape[0], a.shape[1]), a.dtype)
    for start in range(0, len(taus), BLOCK):
        stop = min(start + BLOCK, len(taus))
        for k in range(start, stop):
            taus[k] = make_reflector(a[k:, k])
            v = a[k:, k].copy()
            v[0] = 1
            a[k:, k + 1 : stop] -= (taus[k].conj() * v)[:, None] * (v.conj() @ a[k:, k + 1 : stop])
        if stop < a.shape[1]:
            v, t = _block_reflector(a[start:, start:stop], taus[start:stop])
            a[start:, stop:] -= v @ (adjoint(t) @ (adjoint(v) @ a[start:, stop:]))
    return taus


@outlined
def apply_reflectors(a: Array, taus: Array, target: Array) -> None:
    """Multiplies `target` on the left by the Q that `a` and `taus` hold."""
    for start in range((len(taus) - 1) // BLOCK * BLOCK, -1, -BLOCK):
        stop = min(start + BLOCK, len(taus))
        v, t = _block_reflector(a[start:, start:stop], taus[start:stop])
        target[start:] -= v @ (t @ (adjoint(v) @ target[start:]))


def _factors(a: Array, mode: str) -> tuple[Like, Like]:
    work, (m, n) = a.copy(), a.shape[-2:]
    k = m if mode == "complete" else min(m, n)
    q = np.empty((*work.shape[:-2], m, 0 if mode == "r" else k), work.dtype)
    for index in np.ndindex(work.shape[:-2]):
        taus = triangularise(work[index])
        if mode != "r":
            q[index] = np.eye(m, k)
            apply_reflectors(work[index], taus, q[index])
    return q, np.triu(work[..., :k, :])


def _reduced(a: Array) -> Like:
    return with_rules(lambda x: _factors(x, "reduced"), a, jvp=lambda _, y, dx: tangents.of_qr(*y, *dx))


def _r_forward(given: tuple[Array], r: Array, changes: tuple[Array]) -> Like:
    return tangents.of_qr(_reduced(*given)[0], r, *changes)[1]


@implements("numpy.linalg.qr")
def qr(a: Like, mode: str = "reduced") -> Like:
    one_of("mode", mode, "reduced", "complete", "r")
    work, dtype = matrices(a), result_dtype(a)
    if mode == "r":
        q, r = None, with_rules(lambda x: _factors(x, "r")[1], work, jvp=_r_forward)
    else:  # the further columns of a complete Q are defined by the reflections alone, so those are differentiated
        q, r = _reduced(work) if mode == "reduced" else _factors(work, mode)
    r = np.triu(in_order_of(r, a)).astype(dtype)
    return r if q is None else QRResult(handed_back(q, a, dtype), r)
