"""The derivative of each scalar function. Forward, reverse and Taylor mode all follow from this one table."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from msc.passes.transforms.terms import Term, call

STEPWISE = frozenset({"floor", "ceil", "trunc", "rint", "floor_divide", "spacing"})
"""Functions whose derivative is 0 wherever they have one."""

NONZERO_BASE = "nonzero base"
"""The `detail` of a power whose derivative may divide by its base."""


@dataclass(frozen=True)
class Partial:
    """The linear map from one operand's tangent to the result's: `part` of it, times `factor`, where `mask` holds.

    A tangent of 0 absorbs any factor, infinite or NaN; with `factor_absorbs` it is the other way round.
    """

    factor: Term | None = None
    mask: Term | None = None
    part: Literal["whole", "negative", "conjugate", "imag"] = "whole"
    factor_absorbs: bool = False


Partials = Sequence[Partial | Term | None]
_SAME, _NEGATED = Partial(), Partial(part="negative")
_LN2, _LN10, _ERF = math.log(2), math.log(10), 2 / math.sqrt(math.pi)


def _unless_zero(size: Term, factor: Term) -> Partial:
    """For a cone such as abs(z), whose slopes cancel at its tip."""
    return Partial(factor, size.apply("not_equal", 0))


def _absolute(y: Term, x: Term) -> Partials:
    return [_unless_zero(y, x.apply("conjugate") / y.cast(x.dtype)) if x.dtype.is_complex else x.apply("sign")]


def _extreme(y: Term, a: Term, b: Term) -> Partials:
    """Ties share evenly. An operand that is NaN counts as chosen if the result is."""
    share = call("select", a.apply("equal", b), y.like(0.5), y.like(1))
    undefined = y.apply("not_equal", y)
    return [Partial(share, x.apply("equal", y).apply("bitwise_or", undefined)) for x in (a, b)]


def _power(y: Term, base: Term, exponent: Term) -> Partials:
    by_exponent = y.apply("scale", base.apply("log"))
    if y.detail == NONZERO_BASE:
        return [exponent * y / base, by_exponent]
    match exponent.number:
        case 0:
            return [None, None]
        case 1:
            return [_SAME, None]
        case 2:
            return [base * 2, None]
        case 3:
            return [base * base * 3, None]
    return [exponent.apply("scale", base.apply("power", exponent - 1)), by_exponent]


def _log_sum(exponential: str) -> Callable[..., Partials]:
    def rule(y: Term, a: Term, b: Term) -> Partials:
        def share(x: Term) -> Term:
            return call("select", x.apply("equal", y).apply("bitwise_and", y.apply("isinf")), y.like(0), x - y)

        return [share(x).apply(exponential) for x in (a, b)]

    return rule


def _root(x: Term) -> Term:
    return x.apply("sqrt")


_RULES: Mapping[str, Callable[..., Partials]] = {
    "add": lambda y, a, b: [_SAME, _SAME],
    "subtract": lambda y, a, b: [_SAME, _NEGATED],
    "multiply": lambda y, a, b: [b, a],
    "scale": lambda y, a, b: [b, Partial(a, factor_absorbs=True)],
    "fma": lambda y, a, b, c: [b, a, _SAME],
    "divide": lambda y, a, b: [1 / b, -y * (1 / b)],
    "reciprocal": lambda y, x: [-y * y],
    "negative": lambda y, x: [_NEGATED],
    "power": _power,
    "sqrt": lambda y, x: [0.5 / y],
    "cbrt": lambda y, x: [1 / (y * y * 3)],
    "hypot": lambda y, a, b: [_unless_zero(y, a / y), _unless_zero(y, b / y)],
    "remainder": lambda y, a, b: [_SAME, -a.apply("floor_divide", b)],
    "fmod": lambda y, a, b: [_SAME, -((a - y) / b).apply("rint")],
    "ldexp": lambda y, x, n: [x.like(1).apply("ldexp", n), None],
    "nextafter": lambda y, x, towards: [_SAME, None],
    # Choices
    "select": lambda y, condition, a, b: [None, Partial(mask=condition), Partial(mask=condition.apply("invert"))],
    **dict.fromkeys(("minimum", "maximum", "fmin", "fmax"), _extreme),
    "absolute": _absolute,
    "sign": lambda y, x: [None],
    "copysign": lambda y, x, sign: [x.apply("sign") * y.apply("sign"), None],
    "heaviside": lambda y, x, at_zero: [None, Partial(mask=x.apply("equal", 0))],
    # Types and parts
    "cast": lambda y, x: [_SAME],
    "real": lambda y, x: [_SAME],
    "imag": lambda y, x: [Partial(part="imag") if x.dtype.is_complex else None],
    "complex": lambda y, real, imag: [_SAME, Partial(part="imag")],
    "conjugate": lambda y, x: [Partial(part="conjugate")],
    # Exponentials and logarithms
    "exp": lambda y, x: [y],
    "exp2": lambda y, x: [y * _LN2],
    "expm1": lambda y, x: [x.apply("exp")],
    "log": lambda y, x: [1 / x],
    "log2": lambda y, x: [(1 / _LN2) / x],
    "log10": lambda y, x: [(1 / _LN10) / x],
    "log1p": lambda y, x: [1 / (x + 1)],
    "logaddexp": _log_sum("exp"),
    "logaddexp2": _log_sum("exp2"),
    "erf": lambda y, x: [(-x * x).apply("exp") * _ERF],
    "erfc": lambda y, x: [(-x * x).apply("exp") * -_ERF],
    # Trigonometry
    "sin": lambda y, x: [x.apply("cos")],
    "cos": lambda y, x: [-x.apply("sin")],
    "tan": lambda y, x: [y * y + 1],
    "arcsin": lambda y, x: [1 / _root((1 - x) * (x + 1))],
    "arccos": lambda y, x: [-1 / _root((1 - x) * (x + 1))],
    "arctan": lambda y, x: [1 / (x * x + 1)],
    "arctan2": lambda y, a, b: [b / (a * a + b * b), -a / (a * a + b * b)],
    "sinh": lambda y, x: [x.apply("cosh")],
    "cosh": lambda y, x: [x.apply("sinh")],
    "tanh": lambda y, x: [(1 - y) * (y + 1)],
    "arcsinh": lambda y, x: [1 / _root(x * x + 1)],
    "arccosh": lambda y, x: [1 / (_root(x - 1) * _root(x + 1))],
    "arctanh": lambda y, x: [1 / ((1 - x) * (x + 1))],
}


def has_rule(name: str, is_complex: bool) -> bool:
    return name in STEPWISE or (name in _RULES and not (name == "sign" and is_complex))


def partials_of(term: Term) -> list[Partial | None]:
    """One for each of the term's arguments; None for one that the result doesn't follow."""
    if term.name in STEPWISE or term.dtype.kind not in "fc":
        return [None] * len(term.args)
    found = _RULES[term.name](term, *term.args)
    wanted = (partial if arg.dtype.kind in "fc" else None for partial, arg in zip(found, term.args, strict=True))
    return [Partial(partial) if isinstance(partial, Term) else partial for partial in wanted]
