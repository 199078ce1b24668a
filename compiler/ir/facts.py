"""What is known about indices at one point of a program, and what follows from it."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator

from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Atom, Factor, Form, Index, IndexLike
from msc.compiler.ir.types import MAX_SIZE
from msc.compiler.ir.values import Value

Interval = tuple[int, int]
I64_RANGE: Interval = (-(2**63), 2**63 - 1)
_PROOF_STEPS = 200


def _latest(index: Index) -> Factor:
    return max(index.factors, key=lambda factor: factor.key)


class Facts:
    """Bounds and equalities, each kept on the latest factor that it mentions.

    A proof replaces the latest factor by one of its bounds, and so works its way back to constants.
    Every question is answered True, False or None for unknown.
    """

    def __init__(self) -> None:
        self._lower: dict[Factor, tuple[Index, ...]] = {}
        self._upper: dict[Factor, tuple[Index, ...]] = {}
        self._equal: dict[Factor, Index] = {}
        self._outside: tuple[Facts, int] | None = None
        self._intervals: dict[Factor, Interval] = {}
        self._simplified: dict[Factor, Index | None] = {}
        self._steps = 0

    def child(self, first_index: Value | None = None) -> Facts:
        """The facts of a nested region.

        Inside a parallel region that starts at `first_index`, older factors simplify as they do outside it.
        Otherwise `max(n - 2, 0)` would be `n - 2` in a loop over it, and no longer match the array's size.
        """
        inner = Facts()
        inner._lower, inner._upper, inner._equal = dict(self._lower), dict(self._upper), dict(self._equal)
        inner._intervals = dict(self._intervals)
        inner._outside = self._outside if first_index is None else (self, first_index.serial)
        return inner

    @property
    def in_parallel_region(self) -> bool:
        return self._outside is not None

    # Learning

    def assume_le(self, low: IndexLike, high: IndexLike) -> None:
        gap = self.simplify(Index.of(high) - low)
        if gap.constant is not None or self.interval(gap)[0] >= 0:
            return
        factor = _latest(gap)
        scale, rest = gap.split(factor)
        step = scale.constant
        if step is None or (abs(step) != 1 and rest.constant is None):
            return
        whole = rest if rest.constant is None else Index.of(rest.constant // abs(step))
        bound = -whole if step > 0 else whole
        bounds = self._lower if step > 0 else self._upper
        if bound in bounds.get(factor, ()):
            return
        bounds[factor] = (*bounds.get(factor, ())[-3:], bound)
        self._forget()
        if isinstance(factor, Atom):
            self._pass_inward(factor, bound, is_lower=step > 0)

    def _pass_inward(self, atom: Atom, bound: Index, is_lower: bool) -> None:
        sign = 1 if is_lower else -1
        if atom.form in (Form.MIN, Form.MAX):
            args = list(atom.args)
            if (atom.form is Form.MIN) != is_lower:  # only one argument need meet the bound
                args = [arg for arg in args if not self.less(sign * arg, sign * bound)]
                args = args if len(args) == 1 else []
            for arg in args:
                self.assume_le(sign * bound, sign * arg)
        elif atom.form is Form.DIV and is_lower and (atom.args[1].constant or 0) > 0:
            self.assume_le(bound * atom.args[1], atom.args[0])

    def assume_equal(self, left: IndexLike, right: IndexLike) -> None:
        gap = self.simplify(Index.of(left) - right)
        if gap.constant is not None:
            return
        self.assume_le(0, gap)
        self.assume_le(gap, 0)
        factor = _latest(gap)
        scale, rest = gap.split(factor)
        if scale.constant in (1, -1):
            self._equal[factor] = -rest * scale
            self._forget()
            low, high = self._factor_interval(factor)
            self.assume_le(low, -rest * scale)
            self.assume_le(-rest * scale, high)

    def assume_different(self, left: IndexLike, right: IndexLike) -> None:
        if self.at_most(left, right):
            self.assume_le(Index.of(left) + 1, right)
        elif self.at_most(right, left):
            self.assume_le(Index.of(right) + 1, left)

    def assume_index(self, index: Value, size: Index) -> None:
        """`index` runs over range(size), which is therefore not empty."""
        self.assume_le(1, size)
        self._lower[index], self._upper[index] = (ZERO,), (size - 1,)

    def assume_range(self, value: Value, low: int, high: int) -> None:
        """For a value that nothing has been asked about yet."""
        if low > I64_RANGE[0]:
            self._lower[value] = (Index.of(low),)
        if high < I64_RANGE[1]:
            self._upper[value] = (Index.of(high),)

    def _forget(self) -> None:
        self._intervals, self._simplified = {}, {}

    # Questions

    def at_most(self, left: IndexLike, right: IndexLike) -> bool | None:
        gap = self.simplify(Index.of(right) - left)
        return True if self._proves(gap) else False if self._proves(-gap - 1) else None

    def less(self, left: IndexLike, right: IndexLike) -> bool | None:
        return self.at_most(Index.of(left) + 1, right)

    def equal(self, left: IndexLike, right: IndexLike) -> bool | None:
        gap = self.simplify(Index.of(left) - right)
        if gap.constant is not None:
            return gap.constant == 0
        if self._proves(gap - 1) or self._proves(-gap - 1):
            return False
        if gap.constant_term % math.gcd(*(scale for monomial, scale in gap.terms if monomial)):
            return False
        return True if self._proves(gap) and self._proves(-gap) else None

    def within(self, index: IndexLike, size: IndexLike) -> bool:
        """Whether 0 <= index < size is certain."""
        at = self.simplify(Index.of(index))
        return self._proves(at) and self._proves(self.simplify(size - at - 1))

    def fits(self, index: Index, limits: Interval = I64_RANGE) -> bool:
        """Whether an expression that has not been checked for overflow is sure to stay in `limits`."""
        low, high = self.interval(index)
        return limits[0] <= low and high <= limits[1]

    def interval(self, index: Index) -> Interval:
        low = high = 0
        for monomial, coefficient in index.terms:
            a = b = coefficient
            for factor in monomial:
                c, d = self._factor_interval(factor)
                corners = (a * c, a * d, b * c, b * d)
                a, b = min(corners), max(corners)
            low, high = low + a, high + b
        return low, high

    def _factor_interval(self, factor: Factor) -> Interval:
        if (known := self._intervals.get(factor)) is None:
            low, high = self._own_interval(factor)
            self._intervals[factor] = low, high
            low = max([low, *(self.interval(bound)[0] for bound in self._lower.get(factor, ()))])
            high = min([high, *(self.interval(bound)[1] for bound in self._upper.get(factor, ()))])
            known = self._intervals[factor] = low, high
        return known

    def _own_interval(self, factor: Factor) -> Interval:
        if isinstance(factor, Value):
            return (0, MAX_SIZE) if factor.is_size else I64_RANGE
        lows, highs = zip(*map(self.interval, factor.args), strict=True)
        match factor.form:
            case Form.MIN:
                return min(lows), min(highs)
            case Form.MAX:
                return max(lows), max(highs)
            case Form.JOIN:
                return max(min(lows), 0), min(max(highs), MAX_SIZE)
            case Form.VARIES:
                return 0, 1
            case Form.WRAP:
                return min(max(lows[0], 0), lows[0] + lows[1]), max(highs[0], highs[1] - 1)
            case Form.DIV if lows[1] > 0:
                return min(lows[0] // lows[1], lows[0] // highs[1]), max(highs[0] // lows[1], highs[0] // highs[1])
            case Form.DIV if lows[1] == 0:
                return min(lows[0], 0), max(highs[0], 0)
            case Form.MOD:
                return min(lows[1] + 1, 0), max(highs[1] - 1, 0)
        return I64_RANGE

    def _proves(self, gap: Index) -> bool:
        """Whether gap >= 0 is certain."""
        self._steps = _PROOF_STEPS
        return self._search(gap)

    def _search(self, gap: Index) -> bool:
        low, high = self.interval(gap)
        self._steps -= 1
        if low >= 0 or high < 0 or self._steps < 0:
            return low >= 0
        if flags := [f for f in gap.factors if isinstance(f, Atom) and f.form is Form.VARIES]:
            loops = [f for f in gap.factors if isinstance(f, Value) and self._is_bounded_by_join(f)]
            if not loops:
                return all(map(self._search, _broadcast_cases(gap, flags[-1])))
            factor: Factor = loops[-1]
        else:
            factor = _latest(gap)
        scale, rest = gap.split(factor)
        if self._search(scale):
            wants_lower = True
        elif self._search(-scale):
            wants_lower = False
        else:
            return False
        if isinstance(factor, Atom) and self._search_atom(factor, scale, rest, wants_lower):
            return True
        return any(self._search(scale * bound + rest) for bound in self._bounds(factor, wants_lower))

    def _is_bounded_by_join(self, value: Value) -> bool:
        factors = (factor for bound in self._upper.get(value, ()) for factor in bound.factors)
        return any(isinstance(factor, Atom) and factor.form is Form.JOIN for factor in factors)

    def _search_atom(self, atom: Atom, scale: Index, rest: Index, wants_lower: bool) -> bool:
        cases = (self._search(scale * arg + rest) for arg in atom.args)
        match atom.form:
            case Form.MIN | Form.MAX:
                return all(cases) if (atom.form is Form.MIN) == wants_lower else any(cases)
            case Form.JOIN:
                return all(cases)
            case Form.DIV if self._search(atom.args[1] - 1):
                # With top == bottom * quotient + remainder, multiply the claim through by bottom.
                top, bottom = atom.args
                return self._search(scale * (top - bottom + 1 if wants_lower else top) + (rest + 1) * bottom - 1)
            case Form.MOD if not wants_lower and self._search(atom.args[1] - 1):
                return self._search(scale * (atom.args[1] - 1) + rest)
            case Form.WRAP:
                at, size = atom.args
                if wants_lower:
                    return self._search(at + size) and self._search(rest)
                return self._search(size - 1 - at) and self._search(scale * (size - 1) + rest)
        return False

    def _bounds(self, factor: Factor, wants_lower: bool) -> Iterator[Index]:
        known = (self._lower if wants_lower else self._upper).get(factor, ())
        yield from (bound for bound in reversed(known) if bound.constant is None)
        limit = self._factor_interval(factor)[0 if wants_lower else 1]
        if abs(limit) < MAX_SIZE // 2:
            yield Index.of(limit)

    # Simplification

    def simplify(self, index: Index) -> Index:
        """`index` with known equalities applied and the atoms that are decided here resolved."""
        if index.constant is not None or (not self._equal and index.values.issuperset(index.factors)):
            return index
        simpler = index.map_factors(self._simplify_factor)
        flags = [factor for factor in simpler.factors if isinstance(factor, Atom) and factor.form is Form.VARIES]
        return functools.reduce(self._without_flag, flags, simpler)

    def _without_flag(self, index: Index, flag: Atom) -> Index:
        """i * varies(n) is i for an i in range(n), which is 0 anyway when n is 1."""
        scaled, rest = index.split(flag)
        last = flag.args[0] - 1
        for factor in scaled.factors:
            if last in self._upper.get(factor, ()) and self._factor_interval(factor)[0] >= 0:
                along, scaled = scaled.split(factor)
                rest += along * Index.of(factor)
        return rest + scaled * Index.of(flag)

    def _simplify_factor(self, factor: Factor) -> Index | None:
        if self._outside is not None and factor.serial < self._outside[1]:
            return self._outside[0]._simplify_factor(factor)
        if factor in self._equal:
            return self.simplify(self._equal[factor])
        if isinstance(factor, Value):
            return None
        if factor not in self._simplified:
            args = tuple(map(self.simplify, factor.args))
            if args != factor.args:
                found: Index | None = self.simplify(forms.CONSTRUCTORS[factor.form](*args))
            else:
                found = self._decide(factor)
            self._simplified[factor] = found
        return self._simplified[factor]

    def _decide(self, atom: Atom) -> Index | None:
        first, last = atom.args[0], atom.args[-1]
        match atom.form:
            case Form.MIN | Form.MAX:
                sign, kept = 1 if atom.form is Form.MAX else -1, list(atom.args)
                for arg in atom.args:
                    if any(other is not arg and self._proves(sign * (other - arg)) for other in kept):
                        kept.remove(arg)
                return forms.CONSTRUCTORS[atom.form](*kept) if len(kept) < len(atom.args) else None
            case Form.DIV | Form.MOD if self._proves(last - 1):
                whole, rest = first.divide(last)
                if self._proves(rest) and self._proves(last - rest - 1):
                    return whole if atom.form is Form.DIV else rest
                if whole != 0 and atom.form is Form.DIV:
                    return whole + forms.floordiv(rest, last)
                return self._in_blocks(atom)
            case Form.WRAP:
                return first if self._proves(first) else first + last if self._proves(-first - 1) else None
            case Form.JOIN:
                return next((arg for arg in atom.args if self.equal(arg, 1) is False), None)
            case Form.VARIES:
                return None if (is_one := self.equal(first, 1)) is None else Index.of(not is_one)
        return None

    def _in_blocks(self, atom: Atom) -> Index | None:
        """`(16 * block + lane) // 32` is `block // 2`, which leaves a position contiguous along the lanes."""
        dividend, divisor = atom.args[0], atom.args[1].constant or 1
        for width in sorted({c for _, c in dividend.terms if 1 < c < divisor and divisor % c == 0}):
            block, lane = dividend.divide(Index.of(width))
            if lane != 0 and self._proves(lane) and self._proves(width - lane - 1):
                outer = forms.CONSTRUCTORS[atom.form](block, Index.of(divisor // width))
                return outer if atom.form is Form.DIV else outer * width + lane
        return None


def _broadcast_cases(gap: Index, flag: Atom) -> Iterator[Index]:
    """`gap` where the flag's size is 1, and where it is not and so is the size of all that it joins."""
    size = flag.args[0]
    parts = set(size.factor.args) if isinstance(size.factor, Atom) and size.factor.form is Form.JOIN else {size}

    def joined(factor: Factor) -> Index | None:
        is_join = isinstance(factor, Atom) and factor.form is Form.JOIN and parts <= set(factor.args)
        return ONE if factor == flag else size if is_join else None

    ones = {flag: ZERO} | {part.factor: ONE for part in (size, *parts) if part.factor is not None}
    yield forms.substitute(gap, ones.get)
    yield forms.substitute(gap, joined)
