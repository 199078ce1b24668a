"""The non-polynomial functions of indices: their canonical construction, substitution and evaluation."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from msc.compiler.ir.index import ONE, ZERO, Atom, Factor, Form, Index, IndexLike
from msc.compiler.ir.values import Value


def _atom(form: Form, *args: Index) -> Index:
    return Index.of(Atom(form, args))


def _flattened(form: Form, args: Iterable[IndexLike]) -> list[Index]:
    flat: list[Index] = []
    for arg in map(Index.of, args):
        flat += arg.factor.args if isinstance(arg.factor, Atom) and arg.factor.form is form else [arg]
    return sorted(dict.fromkeys(flat), key=lambda arg: arg.key)


def _extreme(form: Form, args: Iterable[IndexLike]) -> Index:
    pick = min if form is Form.MIN else max
    best: dict[Index, int] = {}  # of arguments that differ by a constant, only one counts
    for arg in _flattened(form, args):
        base, shift = arg - arg.constant_term, arg.constant_term
        best[base] = pick(best.get(base, shift), shift)
    kept = [base + shift for base, shift in best.items()]
    return kept[0] if len(kept) == 1 else _atom(form, *kept)


def minimum(*args: IndexLike) -> Index:
    return _extreme(Form.MIN, args)


def maximum(*args: IndexLike) -> Index:
    return _extreme(Form.MAX, args)


def floordiv(dividend: IndexLike, divisor: IndexLike) -> Index:
    """Exact multiples of a variable divisor come out only through `Facts.simplify`, as it may be 0."""
    top, bottom = Index.of(dividend), Index.of(divisor)
    if bottom == 0 or top == 0:
        return ZERO
    if (scale := bottom.constant) is None:
        return _atom(Form.DIV, top, bottom)
    whole, rest = top.divide(bottom)
    return whole + (_atom(Form.DIV, rest, bottom) if rest.constant is None else rest.constant // scale)


def ceildiv(dividend: IndexLike, divisor: IndexLike) -> Index:
    """For a positive divisor."""
    return floordiv(Index.of(dividend) + divisor - 1, divisor)


def mod(dividend: IndexLike, divisor: IndexLike) -> Index:
    top, bottom = Index.of(dividend), Index.of(divisor)
    rest = top.divide(bottom)[1]
    if bottom == 0 or rest == 0:
        return ZERO
    if rest.constant is not None and bottom.constant is not None:
        return Index.of(rest.constant % bottom.constant)
    return _atom(Form.MOD, rest, bottom)


def wrap(index: IndexLike, size: IndexLike) -> Index:
    at = Index.of(index)
    if at.constant is None:
        return _atom(Form.WRAP, at, Index.of(size))
    return at + size if at.constant < 0 else at


def join(*sizes: IndexLike) -> Index:
    kept = [size for size in _flattened(Form.JOIN, sizes) if size != 1]
    if fixed := [size for size in kept if size.constant is not None]:
        return fixed[0]
    return _atom(Form.JOIN, *kept) if len(kept) > 1 else kept[0] if kept else ONE


def varies(size: IndexLike) -> Index:
    extent = Index.of(size)
    return _atom(Form.VARIES, extent) if extent.constant is None else Index.of(extent.constant != 1)


CONSTRUCTORS: Mapping[Form, Callable[..., Index]] = {
    Form.MIN: minimum,
    Form.MAX: maximum,
    Form.DIV: floordiv,
    Form.MOD: mod,
    Form.WRAP: wrap,
    Form.JOIN: join,
    Form.VARIES: varies,
}


def substitute(index: Index, lookup: Callable[[Factor], Index | None]) -> Index:
    """Replaces the factors that `lookup` knows, inside atoms too."""

    def replace(factor: Factor) -> Index | None:
        found = lookup(factor)
        if found is not None or isinstance(factor, Value):
            return found
        args = tuple(substitute(arg, lookup) for arg in factor.args)
        return None if args == factor.args else CONSTRUCTORS[factor.form](*args)

    return index.map_factors(replace)


_MEANINGS: Mapping[Form, Callable[[Any, Any], Any]] = {
    Form.MIN: lambda a, b: b + (a - b) * (a < b),
    Form.MAX: lambda a, b: b + (a - b) * (a > b),
    Form.DIV: lambda a, b: a // (b + (b == 0)) * (b != 0),
    Form.MOD: lambda a, b: a % (b + (b == 0)),
    Form.WRAP: lambda i, n: i + n * (i < 0),
    Form.JOIN: lambda a, b: a + (b - a) * (a == 1),
}


def evaluate(index: Index, value_of: Callable[[Value], Any]) -> Any:
    """The value of `index`, where `value_of` gives Python ints or int64 arrays that broadcast."""
    total: Any = 0
    for monomial, coefficient in index.terms:
        term: Any = coefficient
        for factor in monomial:
            if isinstance(factor, Value):
                number = value_of(factor)
            else:
                args = [evaluate(arg, value_of) for arg in factor.args]
                is_flag = factor.form is Form.VARIES
                number = (args[0] != 1) * 1 if is_flag else functools.reduce(_MEANINGS[factor.form], args)
            term = term * (int(number) if isinstance(number, np.integer) else number)
        total = total + term
    return total
