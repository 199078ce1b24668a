"""The Schur form of a general matrix. The shifts are LAPACK's, so that the eigenvalues come out in NumPy's order."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, require
from msc.compiler.library.numpy.linalg.householder import make_reflector, safe_norm
from msc.compiler.library.numpy.linalg.matrices import EPSILON, swap_rows
from msc.compiler.library.python.marks import outlined

_MAX_SWEEPS = 300


@outlined
def _exchange(a: Array, basis: Array, i: int, j: int) -> None:
    swap_rows(a, i, j)
    swap_rows(a.T, i, j)
    swap_rows(basis.T, i, j)


def _isolate(a: Array, basis: Array) -> tuple[int, int]:
    """Moves the eigenvalues that can be read off the diagonal to its ends. Returns the range that is left."""
    low, high, is_changing = 0, len(a), True
    while is_changing:
        is_changing = False
        for i in range(high - 1, -1, -1):
            if np.count_nonzero(a[i, :high]) == (a[i, i] != 0):
                _exchange(a, basis, i, high - 1)
                high, is_changing = high - 1, True
    is_changing = True
    while is_changing:
        is_changing = False
        for j in range(low, high):
            if np.count_nonzero(a[low:high, j]) == (a[j, j] != 0):
                _exchange(a, basis, j, low)
                low, is_changing = low + 1, True
    return low, high


def _balance(a: Array, basis: Array) -> None:
    """Scales by powers of 2 until each row is about as long as its column."""
    (low, high), is_changing = _isolate(a, basis), True
    while is_changing:
        is_changing = False
        for i in range(low, high):
            column, row = safe_norm(a[low:high, i]), safe_norm(a[i, low:high])
            factor = 2.0 ** np.ceil(np.clip(np.log2(row / column) / 2 - 0.5, -400, 400))
            if column > 0 and row > 0 and column * factor + row / factor < 0.95 * (column + row):
                a[i] /= factor
                a[:, i] *= factor
                basis[:, i] *= factor
                is_changing = True


@outlined
def _reflect(a: Array, basis: Array, first: int, x: Array, stop: int) -> None:
    """The reflection of the axes from `first` that clears `x` below its top. Rows from `stop` are zero there."""
    v = x.copy()
    tau, span = make_reflector(v), slice(first, first + len(v))
    v[0] = 1
    left = max(first - 1, 0)
    a[span, left:] -= (tau.conj() * v)[:, None] * (v.conj() @ a[span, left:])
    for target in (a[:stop, span], basis[:, span]):
        target -= (target @ v)[:, None] * (tau * v.conj())


def _is_negligible(a: Array, k: int) -> Like:
    """Ahues and Tisseur's test of the item left of `a[k, k]`."""
    below, above, size = abs(a[k, k - 1]), abs(a[k - 1, k]), abs(a[k, k]) + abs(a[k - 1, k - 1])
    if size == 0:
        size = np.abs(np.diagonal(a, -1)[max(k - 2, 0) : k + 1]).sum()
    bound = max(EPSILON * abs(a[k, k]) * abs(a[k - 1, k - 1] - a[k, k]), 1e-292)
    return below <= 1e-292 or (below <= EPSILON * size and below * above <= bound)


def _corner_eigenvalues(a: Array, k: int) -> tuple[Like, Like]:
    """Those of the 2 by 2 block that ends at `a[k, k]`. Of two real ones, the second is the nearer to that item."""
    half, product = np.complex128(a[k - 1, k - 1] - a[k, k]) / 2, a[k - 1, k] * a[k, k - 1]
    root = np.sqrt(half * half + product + 0)
    far = half + (-root if (half.conj() * root).real < 0 else root)
    if a.dtype.kind == "f" and root.imag != 0:
        return a[k, k] + half + 1j * abs(root), a[k, k] + half - 1j * abs(root)
    return a[k, k] + far, a[k, k] - (product / far if far != 0 else far)


def _first_column(a: Array, low: int, high: int, sweeps: int) -> Like:
    """That of the matrix less its shift; for a real matrix, times the same for the shift's conjugate."""
    shift = _corner_eigenvalues(a, high)[1]
    if sweeps % 10 == 9:  # no progress, so try another
        at, size = (high, abs(a[high, high - 1])) if sweeps % 20 == 19 else (low, abs(a[low + 1, low]))
        size += abs(a[at - 1, at - 2] if at == high else a[at + 2, at + 1]) if a.dtype.kind == "f" else 0
        shift = a[at, at] + size * np.complex128(0.75 + (0.4375**0.5 * 1j if a.dtype.kind == "f" else 0))
    gap, below = a[low, low] - shift, a[low + 1, low]
    if a.dtype.kind == "c":
        return np.array([gap, below])
    scale = abs(gap) + abs(below)
    rest = np.array([a[low, low + 1], gap.real + a[low + 1, low + 1] - shift.real, a[low + 2, low + 1]]) * (
        below / scale
    )
    rest[0] += abs(gap) * (abs(gap) / scale)
    return rest


def _iterate(a: Array, basis: Array) -> None:
    """Francis's steps on a Hessenberg matrix. A real one keeps blocks of 2 by 2."""
    high, sweeps, width = len(a) - 1, 0, 2 if a.dtype.kind == "c" else 3
    while high > 0:
        low = high
        while low > 0 and not _is_negligible(a, low):
            low -= 1
        if low > 0:
            a[low, low - 1] = 0
        if high - low < width - 1:
            high, sweeps = low - 1, 0
            continue
        require(sweeps < _MAX_SWEEPS, np.linalg.LinAlgError, "Eigenvalues did not converge")
        for k in range(low, high):
            bulge = _first_column(a, low, high, sweeps) if k == low else a[k : min(k + width, high + 1), k - 1].copy()
            _reflect(a, basis, k, bulge, min(k + width + 1, high + 1))
            if k > low:
                a[k + 1 : k + width, k - 1] = 0
        sweeps += 1


def schur(a: Array, with_basis: bool) -> tuple[Array, Array]:
    """A complex triangular T, and a B for which `a @ B` is `B @ T`. It overwrites `a`."""
    n = len(a)
    basis = np.eye(n if with_basis else 0, n, dtype=a.dtype)
    _balance(a, basis)
    for k in range(1, n):
        _reflect(a, basis, k, a[k:, k - 1], n)
        a[k + 1 :, k - 1] = 0
    _iterate(a, basis)
    triangle, vectors = a.astype(np.complex128), basis.astype(np.complex128)
    for k in range(1, n if a.dtype.kind == "f" else 0):
        if a[k, k - 1] != 0:
            first, second = _corner_eigenvalues(a, k)
            _rotate(triangle, vectors, k, first - a[k, k], a[k, k - 1])
            triangle[k - 1, k - 1], triangle[k, k], triangle[k, k - 1] = first, second, 0
    return triangle, vectors


def _rotate(triangle: Array, basis: Array, k: int, x: Like, y: Like) -> None:
    """Turns the axes k - 1 and k so that the first points along (x, y)."""
    turn = np.array([[x, -y], [y, x.conj()]]) / np.hypot(abs(x), y)
    triangle[k - 1 : k + 1] = turn.conj().T @ triangle[k - 1 : k + 1]
    for target in (triangle, basis):
        target[:, k - 1 : k + 1] = target[:, k - 1 : k + 1] @ turn
