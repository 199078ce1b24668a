"""The discrete Fourier transform of a length with only small factors.

A length is split in two, and each half is transformed down the columns of a matrix by Stockham's passes. Real and
imaginary parts lie in two planes, so every inner loop runs along a row with one twiddle factor.
"""

import numpy as np

from msc.compiler.library.numpy.arguments import product
from msc.compiler.library.numpy.intrinsics import Array, Like, peek, poke, primitive, restride

_LARGEST_RADIX = 61
_POINTS_IN_CACHE = 4096


def _radix(n: int) -> int:
    """The factor of `n` for the next pass; 0 if it has no small one."""
    if n % 4 == 0:
        return 4
    factor = 2
    while factor <= _LARGEST_RADIX and n % factor != 0:
        factor += 1
    return factor if factor <= _LARGEST_RADIX else 0


def is_smooth(n: int) -> bool:
    while n > 1 and _radix(n) > 0:
        n //= _radix(n)
    return n == 1


def _opaque(size: int) -> int:
    """The size as one unknown, which spares the optimiser from reasoning about nested quotients."""
    return int(primitive("materialize", size))


def _shaped(items: Array, *shape: int) -> Array:
    """`reshape` of a dense array with no checks."""
    return restride(items, shape, tuple([product(shape[k + 1 :]) for k in range(len(shape))]))


def _turned(real: Like, imag: Like, cosine: Like, sine: Like) -> tuple[Like, Like]:
    return real * cosine - imag * sine, real * sine + imag * cosine


def _butterflies(parts: Array, result: Array, roots: Array, k: int, step: int) -> None:
    turns = [(peek(roots, 0, r * k * step), peek(roots, 1, r * k * step)) for r in (1, 2, 3)]
    for i in range(parts.shape[3]):
        a, b, c, d = [(peek(parts, 0, k, r, i), peek(parts, 1, k, r, i)) for r in (0, 1, 2, 3)]
        b, c, d = _turned(*b, *turns[0]), _turned(*c, *turns[1]), _turned(*d, *turns[2])
        across = b[1] - d[1], d[0] - b[0]
        for plane in (0, 1):
            even, odd, difference = a[plane] + c[plane], b[plane] + d[plane], a[plane] - c[plane]
            poke(result, (plane, 0, k, i), even + odd)
            poke(result, (plane, 1, k, i), difference + across[plane])
            poke(result, (plane, 2, k, i), even - odd)
            poke(result, (plane, 3, k, i), difference - across[plane])


def _direct_sums(parts: Array, result: Array, roots: Array, k: int, step: int) -> None:
    _, done, radix, width = parts.shape
    for q in range(radix):
        for i in range(width):
            poke(result, (0, q, k, i), peek(parts, 0, k, 0, i))
            poke(result, (1, q, k, i), peek(parts, 1, k, 0, i))
        for r in range(1, radix):
            root = r * (q * done + k) * step % roots.shape[1]
            cosine, sine = peek(roots, 0, root), peek(roots, 1, root)
            for i in range(width):
                real, imag = _turned(peek(parts, 0, k, r, i), peek(parts, 1, k, r, i), cosine, sine)
                poke(result, (0, q, k, i), peek(result, 0, q, k, i) + real)
                poke(result, (1, q, k, i), peek(result, 1, q, k, i) + imag)


def _down_columns(items: Array, roots: Array) -> Array:
    """Transforms the first axis of the two planes in the vector `items`. Its length is that of `roots`."""
    n, done = roots.shape[1], 1
    while done < n:
        radix = _radix(n // done)
        step, width = n // (done * radix), _opaque(len(items) // (2 * done * radix))
        source, items = items, np.empty(len(items))
        if radix == 4:
            parts, result = _shaped(source, 2, done, 4, width), _shaped(items, 2, 4, done, width)
            for k in range(done):
                _butterflies(parts, result, roots, k, step)
        else:
            parts, result = _shaped(source, 2, done, radix, width), _shaped(items, 2, radix, done, width)
            for k in range(done):
                _direct_sums(parts, result, roots, k, step)
        done *= radix
    return items


def _twiddle(source: Array, target: Array, roots: Array) -> None:
    """The step between the two halves, which also transposes."""
    for j, row, k in np.ndindex(target.shape[1:]):
        cosine, sine = peek(roots, 0, j * k), peek(roots, 1, j * k)
        real, imag = _turned(peek(source, 0, k, row, j), peek(source, 1, k, row, j), cosine, sine)
        poke(target, (0, j, row, k), real)
        poke(target, (1, j, row, k), imag)


def _transform_group(rows: Array, tall: int, wide: int, roots: Array) -> None:
    count, size = len(rows), _opaque(2 * rows.size)
    items, given = np.empty(size), _shaped(rows, count, tall, wide).transpose(1, 0, 2)
    planes = _shaped(items, 2, tall, count, wide)
    planes[0], planes[1] = given.real, given.imag
    half = 0
    while half < 2:  # a loop, so that the passes are compiled once
        length, spacing = (tall, wide) if half == 0 else (wide, tall)
        items = _down_columns(items, restride(roots, (2, length), (roots.shape[1], spacing)))
        if half == 0:
            source, items = _shaped(items, 2, tall, count, wide), np.empty(size)
            _twiddle(source, _shaped(items, 2, wide, count, tall), roots)
        half += 1
    planes, result = _shaped(items, 2, wide, count, tall), _shaped(rows, count, wide, tall).transpose(1, 0, 2)
    result.real, result.imag = planes[0], planes[1]


def transform_smooth(rows: Array) -> None:
    """The forward transform of each row of a C-ordered complex128 matrix, in place."""
    count, n = rows.shape
    tall = 1
    while tall * tall * 2 < n:
        tall *= _radix(n // tall)
    roots, angles = np.empty((2, n)), np.arange(n) * (-2 * np.pi / n)
    roots[0], roots[1] = np.cos(angles), np.sin(angles)
    group = _opaque(max(_POINTS_IN_CACHE // n, 1))
    for start in range(0, count, group):
        some = restride(rows[start], (_opaque(min(group, count - start)), n), (n, 1))
        _transform_group(some, tall, _opaque(n // tall), roots)
