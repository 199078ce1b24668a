"""`random.Random`, which draws CPython's very numbers. The module's own generator has no seed that a build may fix."""

import bisect
import itertools
import math
import operator
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from msc.compiler.frontend.context import Intrinsic
from msc.compiler.frontend.values import Abstract, Known
from msc.compiler.library.python.marks import outlined, replaces

_WORDS, _SHIFT = 624, 397
_MASK = 0xFFFFFFFF
_RATIO_BOUND = 4 * math.exp(-0.5) / math.sqrt(2.0)


@outlined
def first_words(seed: int) -> Any:
    words = np.full(_WORDS, seed)
    for at in range(1, _WORDS):
        words[at] = 1812433253 * (words[at - 1] ^ words[at - 1] >> 30) + at & _MASK
    return words


@outlined
def _seeded(seed: int) -> Any:
    words, key = first_words(19650218), (seed & _MASK, seed >> 32)
    for turn in range(2 * _WORDS - 1):
        at, part = 1 + turn % (_WORDS - 1), turn % 2 if key[1] else 0
        spread = words[at - 1] ^ words[at - 1] >> 30
        if turn < _WORDS:
            words[at] = (words[at] ^ spread * 1664525) + key[part] + part & _MASK
        else:
            words[at] = (words[at] ^ spread * 1566083941) - at & _MASK
        words[0] = words[at] if at == _WORDS - 1 else words[0]
    words[0] = 1 << 31
    return words


@outlined
def _twist(words: Any) -> None:
    for at in range(_WORDS):
        both = words[at] & 1 << 31 | words[(at + 1) % _WORDS] & _MASK >> 1
        words[at] = words[(at + _SHIFT) % _WORDS] ^ both >> 1 ^ 0x9908B0DF * (both & 1)


class Twister:
    def __init__(self, words: Any, used: int = _WORDS, spare: float | None = None) -> None:
        self.words = words
        self.used = used
        self.spare = spare

    def seed(self, a: Any = None) -> None:
        fresh = new_generator(a)
        self.words[:], self.used, self.spare = fresh.words, _WORDS, None

    @outlined
    def word(self) -> int:
        if self.used == _WORDS:
            _twist(self.words)
            self.used = 0
        word = int(self.words[self.used])
        self.used += 1
        word ^= word >> 11
        word ^= word << 7 & 0x9D2C5680
        word ^= word << 15 & 0xEFC60000
        return word ^ word >> 18

    def random(self) -> float:
        return ((self.word() >> 5 << 26) + (self.word() >> 6)) / 2.0**53

    def getrandbits(self, k: int, /) -> int:
        if k < 0:
            raise ValueError("number of bits must be non-negative")
        bits = 0
        for done in range(0, k, 32):
            bits |= self.word() >> max(32 + done - k, 0) << done
        return bits

    @outlined
    def _below(self, limit: int) -> int:
        while (number := self.getrandbits(limit.bit_length())) >= limit:
            pass
        return number

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> Any:
        if not (span := range(start) if stop is None else range(start, stop, step)):
            raise ValueError("empty range for randrange()")
        return self.choice(span)

    def randint(self, a: int, b: int) -> Any:
        return self.randrange(a, b + 1)

    def choice(self, seq: Any) -> Any:
        if len(seq) == 0:
            raise IndexError("Cannot choose from an empty sequence")
        return seq[self._below(len(seq))]

    def choices(self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1) -> Any:
        if weights is None and cum_weights is None:
            return [population[int(self.random() * len(population))] for _ in range(k)]
        if weights is not None and cum_weights is not None:
            raise TypeError("Cannot specify both weights and cumulative weights")
        sums = cum_weights if weights is None else list(itertools.accumulate(weights))
        if len(sums) != len(population):
            raise ValueError("The number of weights does not match the population")
        if not 0 < sums[-1] < math.inf:
            raise ValueError("Total of weights must be finite and greater than zero")
        return [population[bisect.bisect(sums, self.random() * sums[-1], 0, len(sums) - 1)] for _ in range(k)]

    def shuffle(self, x: Any) -> None:
        for at in range(len(x) - 1, 0, -1):
            other = self._below(at + 1)
            x[at], x[other] = x[other], x[at]

    def sample(self, population: Any, k: int) -> Any:
        if not isinstance(population, list | tuple | range | str | bytes):
            raise TypeError("Population must be a sequence.  For dicts or sets, use sorted(d).")
        if not 0 <= k <= len(population):
            raise ValueError("Sample larger than population or is negative")
        return [population[at] for at in self._distinct(len(population), k)]

    @outlined
    def _distinct(self, count: int, wanted: int) -> list[int]:
        """CPython deals from a pool where that takes less room than a set of those taken."""
        room = 21 + (1 << ((3 * wanted - 1).bit_length() + 1) // 2 * 2 if wanted > 5 else 0)
        pool, taken = list(range(count if count <= room else 0)), dict[int, None]()
        while len(taken) < wanted:
            at = self._below(len(pool) or count)
            if pool:
                pool[at], pool[-1] = pool[-1], pool[at]
                at = pool.pop()
            taken[at] = None
        return list(taken)

    def uniform(self, a: float, b: float) -> float:
        return a + (b - a) * self.random()

    def expovariate(self, lambd: float = 1.0) -> float:
        return -math.log(1.0 - self.random()) / lambd

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        normal, self.spare = self.spare, None
        if normal is None:
            angle, radius = self.random() * math.tau, math.sqrt(-2.0 * math.log(1.0 - self.random()))
            normal, self.spare = math.cos(angle) * radius, math.sin(angle) * radius
        return mu + normal * sigma

    def normalvariate(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        while True:
            across, height = self.random() - 0.5, 1.0 - self.random()
            normal = _RATIO_BOUND * across / height
            if normal * normal / 4.0 <= -math.log(height):
                return mu + normal * sigma

    def lognormvariate(self, mu: float, sigma: float) -> float:
        return math.exp(self.normalvariate(mu, sigma))


@replaces(random.Random)
def new_generator(x: Any = None) -> Twister:
    if not isinstance(x, int):
        raise NotImplementedError(
            "a `random.Random` needs an int as its seed: msc never freezes entropy into a constant"
        )
    return Twister(_seeded(abs(operator.index(x))))


@Intrinsic
def _stand_in(cx: Any, generator: Known, method: Known) -> Abstract:
    """For a generator that was made at the top level."""
    real = generator.value
    if type(real) is not random.Random or real is vars(random)["_inst"]:
        cx.error(
            f"`random.{method.value}` can't be compiled: it uses a global random generator, "
            "and msc never freezes that into a constant",
            "draw from a `random.Random(seed)` of your own, or pass the value in as an argument",
        )
    _, (*words, used), spare = real.getstate()
    return Known(cx.compilation.memos.setdefault(id(real), Twister(np.array(words), used, spare)))


def _forwarded(name: str) -> Callable[..., Any]:
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(_stand_in(self, name), name)(*args, **kwargs)

    return replaces(getattr(random.Random, name))(method)


METHODS = [_forwarded(name) for name in vars(Twister) if name[0] != "_" and hasattr(random.Random, name)]
