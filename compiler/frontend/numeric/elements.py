"""One element of a ufunc, on operands that already have the dtypes of its loop."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from msc.compiler.builder import Builder
from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric.arguments import convert, scalar
from msc.compiler.frontend.numeric.marked import element_function
from msc.compiler.frontend.values import Known, tuple_items
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, I64, DType
from msc.compiler.ir.values import FALSE, TRUE
from msc.compiler.primitives.identities import constant, constant_value
from msc.compiler.primitives.scalar_functions import SCALAR_FUNCTIONS

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
ON_BOOLS: Mapping[str, str] = {
    **dict.fromkeys(("add", "maximum", "fmax", "logical_or"), "bitwise_or"),
    **dict.fromkeys(("multiply", "minimum", "fmin", "logical_and"), "bitwise_and"),
    "logical_xor": "bitwise_xor",
    "logical_not": "invert",
}
_SPELLINGS: Mapping[str, Callable[..., Operand]] = {
    "positive": lambda b, x: x,
    "square": lambda b, x: b.apply("multiply", x, x),
    "fabs": lambda b, x: b.apply("absolute", x),
    "float_power": lambda b, x, y: power(b, x, y),
    "power": lambda b, x, y: power(b, x, y),
}
_ON_INTEGERS: Mapping[str, Callable[[Operand], Operand]] = {
    **dict.fromkeys(("floor", "ceil", "trunc", "conjugate"), lambda x: x),
    **dict.fromkeys(("isnan", "isinf"), lambda x: FALSE),
    "isfinite": lambda x: TRUE,
}


def has_element(ufunc: np.ufunc) -> bool:
    name = ufunc.__name__
    return any(name in table for table in (SCALAR_FUNCTIONS, COMPARISONS, ON_BOOLS, _SPELLINGS))


def power(b: Builder, x: Operand, y: Operand) -> Operand:
    """Small constant powers are products. NumPy makes the same short cuts, but for 3 and 4, which stay within 2 ulp."""
    exponent, dtype = constant_value(b.current(y)), x.type
    assert isinstance(dtype, DType)
    if exponent is None or exponent not in (-1, 0, 0.5, 1, 2, 3, 4) or (dtype.is_complex and exponent not in (1, 2)):
        return b.apply("power", x, y)
    if exponent in (-1, 0):
        return b.apply("divide", constant(1, dtype), x) if exponent and dtype.is_float else constant(1, dtype)
    if exponent in (0.5, 1):
        return x if exponent == 1 else b.apply("sqrt", x)
    square = b.apply("multiply", x, x)
    return square if exponent == 2 else b.apply("multiply", square, x if exponent == 3 else square)


def unfused_product(b: Builder, x: Operand, y: Operand) -> Operand:
    """The product of complex scalars. Only NumPy's array loop, which the IR's `multiply` follows, uses FMA."""
    (xr, xi), (yr, yi) = ((b.apply("real", z), b.apply("imag", z)) for z in (x, y))
    real = b.apply("subtract", b.apply("multiply", xr, yr), b.apply("multiply", xi, yi))
    return b.apply("complex", real, b.apply("add", b.apply("multiply", xr, yi), b.apply("multiply", xi, yr)))


def compare_integers(b: Builder, name: str, x: Operand, y: Operand) -> Operand:
    """Compares an i64 with a u64, in either order, by value."""
    signed = x if x.type is I64 else y
    when_negative = getattr(np, name)(*((-1, 0) if signed is x else (0, -1)))
    unsigned = b.apply(name, b.cast(x, DType.U64), b.cast(y, DType.U64))
    return b.apply("select", b.apply("less", signed, 0), constant(when_negative, BOOL), unsigned)


def evaluate(cx: Context, ufunc: np.ufunc, operands: Sequence[Operand], results: Sequence[DType]) -> list[Operand]:
    b, name, dtype = cx.builder, ufunc.__name__, operands[0].type
    assert isinstance(dtype, DType)
    if (function := element_function(ufunc, dtype.kind)) is not None:
        answer = cx.call(Known(function), [scalar(operand) for operand in operands])
        return [convert(cx, item, result) for item, result in zip(tuple_items(answer) or (answer,), results)]
    if not has_element(ufunc) or (dtype.is_complex and not hasattr(np, name)):
        cx.error(f"{name} is not supported for {dtype.numpy}")
    if name.startswith("logical_") or (dtype is BOOL and name in ON_BOOLS):
        return [b.apply(ON_BOOLS[name], *(b.cast(operand, BOOL) for operand in operands))]
    if name in COMPARISONS and operands[0].type is not operands[1].type:
        return [compare_integers(b, name, *operands)]
    if name in _ON_INTEGERS and dtype.kind in "biu":
        return [_ON_INTEGERS[name](operands[0])]
    if name == "isnan" and dtype.is_float:
        return [b.apply("not_equal", operands[0], operands[0])]
    return [_SPELLINGS[name](b, *operands) if name in _SPELLINGS else b.apply(name, *operands)]
