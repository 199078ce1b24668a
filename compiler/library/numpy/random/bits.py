"""The PCG64 bit generator as NumPy seeds and reads it. Its state is a vector of six uint64."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, peek, poke, primitive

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


def at_most_by_masking(state: Array, limit: int) -> int:
    """An int from 0 to the positive `limit`, as shuffling draws it."""
    mask = np.uint64((1 << limit.bit_length()) - 1)
    while True:
        value = int((next_uint32(state) if limit <= _WORD else next_uint64(state)) & mask)
        if value <= limit:
            return value


def _scrambled(word: Like, constants: Array, factor: int) -> Like:
    """One step of SeedSequence's hash, whose running constant is `constants[0]`."""
    mixed = word ^ constants[0]
    constants[0] *= factor
    mixed *= constants[0]
    return mixed ^ mixed >> 16


def seeded(seed: Like) -> Array:
    """The state of `PCG64(SeedSequence(seed))` for a uint64."""
    pool = np.array([seed & _WORD, seed >> 32, 0, 0], np.uint32)
    constants = np.full(1, 0x43B0D7E5, np.uint32)
    for i in np.arange(4):
        pool[i] = _scrambled(pool[i], constants, 0x931E8875)
    for pair in np.arange(16):
        source, target = pair // 4, pair % 4
        if source != target:
            mixed = pool[target] * 0xCA01F9DD - _scrambled(pool[source], constants, 0x931E8875) * 0x4973F715
            pool[target] = mixed ^ mixed >> 16
    words, constants[0] = np.empty(8, np.uint64), 0x8B51F9DD
    for i in np.arange(8):
        words[i] = _scrambled(pool[i % 4], constants, 0x58F38DED)
    high, low, stream_high, stream_low = words[::2] | words[1::2] << 32
    state = np.zeros(6, np.uint64)
    state[_STEP_HIGH], state[_STEP_LOW] = stream_high << 1 | stream_low >> 63, stream_low << 1 | 1
    _add(state, high, low, state[_STEP_HIGH], state[_STEP_LOW])
    next_uint64(state)
    return state
