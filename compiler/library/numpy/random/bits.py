"""The PCG64 bit generator as NumPy seeds and reads it. Its state is a vector of six uint64."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, peek, poke, primitive
from msc.compiler.library.python.marks import outlined

_HIGH, _LOW, _STEP_HIGH, _STEP_LOW, _HAS_SPARE, _SPARE = range(6)
_FACTOR_HIGH, _FACTOR_LOW = np.uint64(0x2360ED051FC65DA4), np.uint64(0x4385DF649FCCF645)
_WORD = 0xFFFFFFFF


def _add(state: Array, high: Like, low: Like, other_high: Like, other_low: Like) -> None:
    poke(state, _LOW, low + other_low)
    poke(state, _HIGH, high + other_high + (low + other_low < low))


def next_uint64(state: Array) -> Like:
    high, low = peek(state, _HIGH), peek(state, _LOW)
    high = primitive("multiply_high", low, _FACTOR_LOW) + high * _FACTOR_LOW + low * _FACTOR_HIGH
    _add(state, high, low * _FACTOR_LOW, peek(state, _STEP_HIGH), peek(state, _STEP_LOW))
    folded, turn = peek(state, _HIGH) ^ peek(state, _LOW), peek(state, _HIGH) >> 58
    return folded >> turn | folded << (-turn & 63)


def next_uint32(state: Array) -> Like:
    """The halves of a 64-bit draw in turn, as uint64."""
    poke(state, _HAS_SPARE, peek(state, _HAS_SPARE) ^ 1)
    if not peek(state, _HAS_SPARE):
        return peek(state, _SPARE)
    bits = next_uint64(state)
    poke(state, _SPARE, bits >> 32)
    return bits & _WORD


def next_uniform(state: Array, dtype: Like) -> Like:
    if dtype == np.float32:
        return np.float32(next_uint32(state) >> 8) * 2.0**-24
    return np.float64(next_uint64(state) >> 11) * 2.0**-53


def at_most(state: Array, limit: Like) -> Like:
    """A uint64 from 0 to `limit`, by Lemire's multiplication."""
    count = limit + 1
    if limit == 0:
        return limit
    if limit <= _WORD:
        while True:
            scaled = next_uint32(state) * count
            if scaled & _WORD >= count or scaled & _WORD >= (_WORD - limit) % count:
                return scaled >> 32
    while True:
        bits = next_uint64(state)
        if bits * count >= count or bits * count >= ~limit % count:
            return bits if count == 0 else primitive("multiply_high", bits, count)


def narrow_at_most(state: Array, spare: Array, width: int, limit: Like) -> Like:
    """As `at_most`, from pieces of `width` bits. `spare` holds the unused pieces of a 32-bit draw, and their count."""
    count, mask = limit + 1, (1 << width) - 1
    while limit > 0:
        if spare[1] == 0:
            spare[0], spare[1] = next_uint32(state), 32 // width
        scaled = (spare[0] & mask) * count
        spare[0], spare[1] = spare[0] >> width, spare[1] - 1
        if scaled & mask >= (mask - limit) % count:
            return scaled >> width
    return limit


def at_most_by_masking(state: Array, limit: int) -> int:
    """An int from 0 to the positive `limit`, as shuffling draws it."""
    mask = np.uint64((1 << limit.bit_length()) - 1)
    while True:
        value = int((next_uint32(state) if limit <= _WORD else next_uint64(state)) & mask)
        if value <= limit:
            return value


def _hash_constants(start: int, factor: int) -> Array:
    """SeedSequence's running constant at each step of its hash."""
    return np.array([start * factor**step & _WORD for step in range(17)], np.uint32)


_MIXING, _SPREADING = _hash_constants(0x43B0D7E5, 0x931E8875), _hash_constants(0x8B51F9DD, 0x58F38DED)


def _scrambled(words: Like, constants: Array, step: int, count: int) -> Like:
    mixed = (words ^ constants[step : step + count]) * constants[step + 1 : step + count + 1]
    return mixed ^ mixed >> 16


@outlined
def seeded(seed: Like) -> Array:
    """The state of `PCG64(SeedSequence(seed))` for a uint64."""
    pool = _scrambled(np.array([seed & _WORD, seed >> 32, 0, 0], np.uint32), _MIXING, 0, 4)
    source = 0
    while source < 4:
        others = np.arange(3) + (np.arange(3) >= source)
        mixed = pool[others] * 0xCA01F9DD - _scrambled(pool[source], _MIXING, 4 + 3 * source, 3) * 0x4973F715
        pool[others] = mixed ^ mixed >> 16
        source += 1
    words = _scrambled(np.tile(pool, 2), _SPREADING, 0, 8).astype(np.uint64)
    high, low, stream_high, stream_low = words[::2] | words[1::2] << 32
    state = np.zeros(6, np.uint64)
    state[_STEP_HIGH], state[_STEP_LOW] = stream_high << 1 | stream_low >> 63, stream_low << 1 | 1
    _add(state, high, low, state[_STEP_HIGH], state[_STEP_LOW])
    next_uint64(state)
    return state
