"""The discrete Fourier transform of a length with only small factors.

A length is split in two, and each half is transformed down the columns of a matrix by Stockham's passes. Real and
imaginary parts lie in two planes, so every inner loop runs along a row with one twiddle factor.
"""

import math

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


def _of_two(a: Like, b: Like) -> list[Like]:
    return [(a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])]


def _of_four(a: Like, b: Like, c: Like, d: Like) -> list[Like]:
    (even, even_gap), (odd, odd_gap) = _of_two(a, c), _of_two(b, d)
    (first, third), (second, fourth) = _of_two(even, odd), _of_two(even_gap, (odd_gap[1], -odd_gap[0]))
    return [first, second, third, fourth]


def _of_odd(first: Like, *others: Like) -> list[Like]:
    """Opposite points share their cosines, and their sines but for the sign."""
    radix, half = len(others) + 1, range(len(others) // 2)
    pairs = [_of_two(others[r], others[-1 - r]) for r in half]
    found = []
    for q in range(len(pairs) + 1):
        even, odd = first, (-0.0, -0.0)
        for r in half:
            (total, gap), angle = pairs[r], 2 * math.pi * q * (r + 1) / radix
            even = even[0] + math.cos(angle) * total[0], even[1] + math.cos(angle) * total[1]
            odd = odd[0] + math.sin(angle) * gap[1], odd[1] - math.sin(angle) * gap[0]
        found.append(_of_two(even, odd) if q else [even])
    return [each[0] for each in found] + [each[1] for each in found[:0:-1]]


def _butterflies(source: Array, target: Array, roots: Array, done: int, width: int, step: int, radix: int) -> None:
    """One pass, for a constant radix."""
    parts, result = _shaped(source, 2, done, radix, width), _shaped(target, 2, radix, done, width)
    for k in range(done):
        turns = [(peek(roots, 0, r * k * step), peek(roots, 1, r * k * step)) for r in range(1, radix)]
        for i in range(width):
            given = [(peek(parts, 0, k, r, i), peek(parts, 1, k, r, i)) for r in range(radix)]
            turned = [given[0], *[_turned(*given[r], *turns[r - 1]) for r in range(1, radix)]]
            made = _of_two(*turned) if radix == 2 else _of_four(*turned) if radix == 4 else _of_odd(*turned)
            for q in range(radix):
                poke(result, (0, q, k, i), made[q][0])
                poke(result, (1, q, k, i), made[q][1])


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
        if radix <= 5:
            for constant in (2, 3, 4, 5):
                if radix == constant:
                    _butterflies(source, items, roots, done, width, step, constant)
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
