"""`hash()`, with CPython's values where those are the same in each process. Tables use a cheaper hash."""

import math
import sys
from typing import Any

import numpy as np

from msc.compiler.frontend.reflection import each_option, has_own_hash
from msc.compiler.library.python.hashing import hash_of
from msc.compiler.library.python.marks import replaces

_BITS = 61
_MODULUS = 2**_BITS - 1
_PRIMES = (np.uint64(11400714785074694791), np.uint64(14029467366897019727), np.uint64(2870177450012600261))


def _word(value: Any) -> Any:
    return np.int64(hash(value)).astype(np.uint64)


def _signed(word: Any, instead_of_minus_one: int = -2) -> int:
    number = int(word.astype(np.int64))
    return instead_of_minus_one if number == -1 else number


def _of_number(size: Any, exponent: int, negative: Any) -> int:
    """Of `size * 2**exponent`. Doubling modulo a Mersenne prime is a rotation."""
    word, turn = np.uint64(size) % np.uint64(_MODULUS), exponent % _BITS
    word = (word << np.uint64(turn)) & np.uint64(_MODULUS) | word >> np.uint64(_BITS - turn)
    return _signed(-word if negative else word)


def _of_float(number: float) -> int:
    if not math.isfinite(number):
        return sys.hash_info.inf * ((number > 0) - (number < 0))
    fraction, exponent = math.frexp(abs(number))
    return _of_number(int(fraction * 2.0**53), exponent - 53, number < 0)


def _of_tuple(items: Any) -> int:
    state = _PRIMES[2]
    for item in items:
        state = state + _word(item) * _PRIMES[1]
        state = (state << np.uint64(31) | state >> np.uint64(33)) * _PRIMES[0]
    return _signed(state + (np.uint64(len(items)) ^ _PRIMES[2] ^ np.uint64(3527539)), 1546275796)


def _of_frozenset(items: Any) -> int:
    state = np.uint64(len(items) + 1) * np.uint64(1927868237)
    for item in items:
        word = _word(item)
        state ^= (word ^ np.uint64(89869747) ^ word << np.uint64(16)) * np.uint64(3644798167)
    state ^= state >> np.uint64(11) ^ state >> np.uint64(25)
    return _signed(state * np.uint64(69069) + np.uint64(907133923), 590923713)


def _hash(value: Any) -> Any:
    if has_own_hash(value):
        number = value.__hash__()
        return -2 if number == -1 else number
    if isinstance(value, np.uint64):
        return _of_number(value, 0, False)
    if isinstance(value, int | np.integer | np.bool_):
        return _of_number(np.abs(np.int64(value)).astype(np.uint64), 0, value < 0)
    if isinstance(value, float | np.floating):
        return _of_float(float(value))
    if isinstance(value, complex | np.complexfloating):
        return _signed(_word(value.real) + np.uint64(sys.hash_info.imag) * _word(value.imag))
    if isinstance(value, tuple):
        return _of_tuple(value)
    if isinstance(value, frozenset):
        return _of_frozenset(value)
    if isinstance(value, range):
        return _of_tuple((len(value), value.start if value else None, value.step if len(value) > 1 else None))
    return hash_of(value) >> 16  # small enough for the arithmetic of a `__hash__` method


@replaces(hash)
def hash_value(value: Any, /) -> Any:
    return each_option(_hash, value)
