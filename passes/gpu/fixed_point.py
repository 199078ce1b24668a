"""Adds floats into an array from many threads, with a result that doesn't depend on their order.

A first sweep finds the largest exponent among each element's terms. A second adds the terms as whole numbers of a unit
far below that, which is exact and so has no order. Each total is then rounded once. An f32 has one 64-bit limb and an
f64 two. Up to 2^30 terms, a limb keeps at least 31 bits, which is more than a running sum in floats would.
"""

from collections.abc import Callable

from msc.compiler.builder import Builder, as_index
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import F64, I64, DType
from msc.compiler.primitives.identities import constant
from msc.compiler.primitives.rules import element_of

Update = Callable[[Index, Operand], object]  # is given a position and a term
Sweep = Callable[[Update], None]  # a kernel that runs an update for every term

_I32, _U64 = DType.I32, DType.U64
# A scale is an f64's exponent field plus one, so the number is below 2^(scale - _BIAS). The scale of -0.0 is 0.
_BIAS, _NOT_FINITE = 1023, 2048
_UP, _DOWN = 1, 2  # the infinities that an element has met; NaN counts as both


def add_in_any_order(builder: Builder, target: Operand, terms: Index, sweep: Sweep) -> None:
    sums = _Sums(builder, target, terms)
    builder.forall([sums.length], sums.clear)
    sweep(sums.measure)
    sweep(sums.add)
    builder.forall([sums.length], sums.finish)


class _Sums:
    def __init__(self, builder: Builder, target: Operand, terms: Index) -> None:
        dtype = element_of(target)
        assert isinstance(dtype, DType)
        self._b, self._target, self._dtype, self._count = builder, target, dtype, dtype.bytes // 4
        self.length = builder.length(target)
        self._scales = builder.alloc(_I32, [self.length])
        self._limbs = builder.alloc(I64, [self.length, self._count])
        self._bits = as_index(builder.cast(builder.apply("leading_zeros", builder.cast(terms, _U64)), I64)) - 2
        self._base = builder.apply("ldexp", constant(1, F64), self._bits)

    def clear(self, at: Index) -> None:
        self._b.store(self._scales, at, constant(0, _I32))
        for limb in range(self._count):
            self._b.store(self._limbs, at * self._count + limb, 0)

    def measure(self, at: Index, term: Operand) -> None:
        b = self._b
        bits = b.bitcast(b.cast(term, F64), _U64)
        field = b.apply("bitwise_and", b.apply("right_shift", bits, constant(52, _U64)), constant(0x7FF, _U64))
        scale = b.apply("add", b.cast(field, _I32), constant(1, _I32))
        adds_nothing = b.apply("equal", bits, constant(1 << 63, _U64))
        b.combine("maximum", self._scales, at, b.apply("select", adds_nothing, constant(0, _I32), scale))

    def _scale(self, at: Index) -> Index:
        return as_index(self._b.cast(self._b.load(self._scales, at), I64))

    def add(self, at: Index, term: Operand) -> None:
        b, wide, scale, first = self._b, self._b.cast(term, F64), self._scale(at), at * self._count

        def add_limbs() -> tuple[()]:
            rest = b.apply("ldexp", wide, self._bits + _BIAS - scale)
            for limb in range(self._count):
                whole = b.apply("rint", rest)
                b.combine("add", self._limbs, first + limb, b.cast(whole, I64))
                rest = b.apply("multiply", b.apply("subtract", rest, whole), self._base)
            return ()

        def note_infinities() -> tuple[()]:
            up = b.apply("select", b.apply("less", wide, constant(float("inf"), F64)), 0, _UP)
            down = b.apply("select", b.apply("greater", wide, constant(float("-inf"), F64)), 0, _DOWN)
            b.combine("bitwise_or", self._limbs, first, as_index(up) + as_index(down))
            return ()

        b.branch(b.apply("less", scale, _NOT_FINITE), add_limbs, note_infinities)

    def finish(self, at: Index) -> None:
        b, scale = self._b, self._scale(at)

        def add_total() -> None:
            limbs = [b.load(self._limbs, at * self._count + limb) for limb in range(self._count)]
            total = b.cast(limbs[0], F64)
            for low in limbs[1:]:
                total = b.apply("add", total, b.apply("divide", b.cast(low, F64), self._base))
            special = constant(float("nan"), F64)
            for met, sum_ in ((_UP, "inf"), (_DOWN, "-inf")):
                special = b.apply("select", b.apply("equal", limbs[0], met), constant(float(sum_), F64), special)
            finite = b.apply("ldexp", total, scale - _BIAS - self._bits)
            total = b.apply("select", b.apply("less", scale, _NOT_FINITE), finite, special)
            b.store(self._target, at, b.cast(b.apply("add", b.cast(b.load(self._target, at), F64), total), self._dtype))

        b.when(b.apply("less", 0, scale), add_total)
