"""Arithmetic on Python's own bool, int, float and complex, with CPython's results and exceptions."""

import math
import operator
from collections.abc import Callable, Mapping

from msc.compiler.builder import Builder, as_index
from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import elements
from msc.compiler.frontend.numeric.arguments import convert, dtype_of, integer, scalar
from msc.compiler.frontend.numeric.checks import check, is_trusted
from msc.compiler.frontend.values import NOT_IMPLEMENTED, Abstract, Known
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, F64, I64, MAX_SIZE, DType
from msc.compiler.library.numpy import python_scalars as library
from msc.compiler.primitives.identities import constant, constant_value

C128 = DType.C128
_RING: Mapping[str, Callable[[Index, Index], Index]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
}
_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")
_FLOAT_BY_ZERO = {
    "divide": "float division by zero",
    "floor_divide": "float floor division by zero",
    "remainder": "float modulo",
}
_MAX_TERMS, _MAX_DEGREE = 12, 5


def _guard(cx: Context, holds: Callable[[], Operand], error: type[Exception], message: str) -> None:
    if not is_trusted(cx):
        check(cx, holds(), error, message)


def _is_small(index: Index) -> bool:
    depth = max((factor.key[1] for factor in index.factors), default=0)
    simple = all(len(monomial) <= _MAX_DEGREE and abs(scale) < 2**63 for monomial, scale in index.terms)
    return simple and len(index.terms) <= _MAX_TERMS and depth <= _MAX_DEGREE


def _compact(b: Builder, index: Index) -> Index:
    return index if _is_small(index) else as_index(b.apply("materialize", index))


def exact(cx: Context, name: str, x: Index, y: Index) -> Index:
    """A sum, difference or product that is checked to fit, as a polynomial while that stays small."""
    b, result = cx.builder, _RING[name](x, y)
    if not b.facts.fits(result):
        _guard(cx, lambda: b.apply("invert", b.apply(f"{name}_overflows", x, y)), OverflowError, library.INT_OVERFLOW)
    return result if _is_small(result) else as_index(b.apply(name, *(b.apply("materialize", v) for v in (x, y))))


def _shift(cx: Context, name: str, x: Index, count: Index) -> Index:
    b = cx.builder
    _guard(cx, lambda: b.apply("less_equal", 0, count), ValueError, "negative shift count")
    if count.constant is not None and count.constant < 63:
        scale = Index.of(2**count.constant)
        return exact(cx, "multiply", x, scale) if name == "left_shift" else _compact(b, forms.floordiv(x, scale))
    result = as_index(b.apply(name, x, count))
    if name == "left_shift":
        _guard(
            cx, lambda: b.apply("equal", b.apply("right_shift", result, count), x), OverflowError, library.INT_OVERFLOW
        )
    return result


def _int_power(cx: Context, base: Abstract, exponent: Abstract, x: Index, y: Index) -> Abstract:
    b = cx.builder
    if y.constant is not None and 0 <= y.constant <= 4:
        result = Index.of(1)
        for _ in range(y.constant):
            result = exact(cx, "multiply", result, x)
        return integer(result)

    def whole() -> Abstract:
        return cx.call(Known(library.int_power), [integer(x), integer(y)])

    def fraction() -> Abstract:
        return _float_power(cx, convert(cx, base, F64), convert(cx, exponent, F64), is_whole=True)

    if is_trusted(cx) and y.constant is None:
        return whole()
    return cx.branch(scalar(b.apply("less_equal", 0, y), True), whole, fraction)


def _int_quotient(cx: Context, x: Index, y: Index) -> Abstract:
    b = cx.builder

    def of_floats() -> Abstract:
        return scalar(b.apply("divide", b.cast(x, F64), b.cast(y, F64)), True)

    def by_long_division() -> Abstract:
        return cx.call(Known(library.int_quotient), [integer(x), integer(y)])

    # Dividing by a power of two is exact, so rounding first is the same. MAX_SIZE bounds counts of items in memory.
    if is_trusted(cx) or (y.constant or 0).bit_count() == 1:
        return of_floats()
    unsure = [index for index in (x, y) if not b.facts.fits(index, (-MAX_SIZE, MAX_SIZE))]
    are_floats = [b.apply("less_equal", *pair) for index in unsure for pair in ((-(2**53), index), (index, 2**53))]
    return cx.branch(scalar(b.all_of(are_floats), True), of_floats, by_long_division)


def _of_ints(cx: Context, name: str, left: Abstract, right: Abstract) -> Abstract:
    b = cx.builder
    for value in (left, right):
        if isinstance(value, Known) and not -(2**63) <= value.value < 2**63:
            cx.error(f"the int {value.value} does not fit in 64 bits", "for arithmetic that wraps, use np.uint64")
    x, y = (as_index(b.current(convert(cx, value, I64))) for value in (left, right))
    if name in _RING:
        return integer(exact(cx, name, x, y))
    if name == "divide":
        _guard(cx, lambda: b.apply("not_equal", y, 0), ZeroDivisionError, "division by zero")
        return _int_quotient(cx, x, y)
    if name == "floor_divide":
        _guard(cx, lambda: b.apply("not_equal", y, 0), ZeroDivisionError, "integer division or modulo by zero")
        fits = [(y, -1), (x, -(2**63))]
        _guard(cx, lambda: b.any_of(b.apply("not_equal", *pair) for pair in fits), OverflowError, library.INT_OVERFLOW)
        return integer(_compact(b, b.facts.simplify(forms.floordiv(x, y))))
    if name == "remainder":
        _guard(cx, lambda: b.apply("not_equal", y, 0), ZeroDivisionError, "integer modulo by zero")
        return integer(_compact(b, b.facts.simplify(forms.mod(x, y))))
    if name == "power":
        return _int_power(cx, left, right, x, y)
    if name.endswith("shift"):
        return integer(_shift(cx, name, x, y))
    if name == "bitwise_and" and 0 < (mask := y.constant or 0) < 2**62 and mask & (mask + 1) == 0:
        return integer(_compact(b, b.facts.simplify(forms.mod(x, mask + 1))))  # in this form the facts know its range
    return scalar(b.apply(name, x, y), True)


def _is_finite(b: Builder, x: Operand) -> Operand:
    return b.apply("less", b.apply("absolute", x), constant(math.inf, F64))


def _float_power(cx: Context, x: Operand, y: Operand, is_whole: bool) -> Abstract:
    b, zero = cx.builder, constant(0, F64)
    if not is_trusted(cx):
        pole = b.all_of([b.apply("less", y, zero), _is_finite(b, y), b.apply("equal", x, zero)])
        check(cx, b.apply("invert", pole), ZeroDivisionError, "0.0 cannot be raised to a negative power")
        if not is_whole:
            root = b.all_of([b.apply("less", b.apply("floor", y), y), b.apply("less", x, zero), _is_finite(b, x)])
            message = "a negative float to a fractional power can't become complex in compiled code; use complex(x)"
            check(cx, b.apply("invert", root), ValueError, message)
    # pow(-0.0, 0.5) is 0.0 and pow(-inf, 0.5) is inf, and every other negative base has raised.
    result = elements.power(b, b.apply("absolute", x) if constant_value(y) == 0.5 else x, y)
    exponent = constant_value(y)
    if not is_trusted(cx) and (exponent is None or not 0 <= exponent <= 1):
        overflows = b.all_of([b.apply("invert", _is_finite(b, result)), _is_finite(b, x), _is_finite(b, y)])
        check(cx, b.apply("invert", overflows), OverflowError, "(34, 'Numerical result out of range')")
    return scalar(result, True)


def _of_floats(cx: Context, name: str, left: Abstract, right: Abstract) -> Abstract:
    b, x, y = cx.builder, convert(cx, left, F64), convert(cx, right, F64)
    if name == "power":
        return _float_power(cx, x, y, is_whole=not dtype_of(cx, right).is_float)
    if name in _FLOAT_BY_ZERO:
        divisor = convert(cx, right, I64 if dtype_of(cx, right) is I64 else F64)
        is_nonzero = b.apply("not_equal", divisor, constant(0, divisor.type))
        _guard(cx, lambda: is_nonzero, ZeroDivisionError, _FLOAT_BY_ZERO[name])
    return scalar(b.apply(name, x, y), True) if name in _RING or name in _FLOAT_BY_ZERO else NOT_IMPLEMENTED


def _of_complex(cx: Context, name: str, left: Abstract, right: Abstract) -> Abstract:
    b, x, y = cx.builder, convert(cx, left, C128), convert(cx, right, C128)
    if name in ("power", "divide"):
        function = library.complex_power if name == "power" else library.complex_quotient
        return cx.call(Known(function), [scalar(x, True), scalar(y, True)])
    if name == "multiply":
        return scalar(elements.unfused_product(b, x, y), True)
    return scalar(b.apply(name, x, y), True) if name in (*_RING, "equal", "not_equal") else NOT_IMPLEMENTED


def _compare_exactly(b: Builder, name: str, whole: Index, x: Operand) -> Operand:
    """Compares an int with a float by value. They can round to the same float and still differ."""
    rounded, limit = b.cast(whole, F64), constant_value(x)
    # What is bounded only by MAX_SIZE counts elements in memory, and so is far below 2**53.
    if b.facts.fits(whole, (-MAX_SIZE, MAX_SIZE)) or (limit is not None and not 2**53 <= abs(limit) <= 2**63):
        return b.apply(name, rounded, x)
    in_range = b.apply("less", rounded, constant(2.0**63, F64))
    back = b.cast(b.apply("select", in_range, rounded, constant(0, F64)), I64)
    tie = b.apply("select", in_range, b.apply(name, whole, back), b.apply(name, 0, 1))
    return b.apply("select", b.apply("equal", rounded, x), tie, b.apply(name, rounded, x))


def _compare(cx: Context, name: str, left: Abstract, right: Abstract) -> Operand:
    b = cx.builder

    def operand(value: Abstract) -> Operand:
        if isinstance(value, Known) and isinstance(value.value, int) and not -(2**63) <= value.value < 2**63:
            return constant(value.value if abs(value.value) < 2**1023 else math.inf * (value.value > 0 or -1), F64)
        return convert(cx, value, F64 if dtype_of(cx, value).is_float else I64)

    x, y = operand(left), operand(right)
    if x.type is y.type:
        return b.apply(name, x, y)
    if isinstance(x, Index):
        return _compare_exactly(b, name, x, y)
    mirrored = name.replace("less", "greater") if "less" in name else name.replace("greater", "less")
    return _compare_exactly(b, mirrored, as_index(y), x)


def binary(cx: Context, name: str, left: Abstract, right: Abstract) -> Abstract:
    """`name` is that of the operator's ufunc."""
    kinds = {dtype_of(cx, left).kind, dtype_of(cx, right).kind}
    if name == "matmul":
        return NOT_IMPLEMENTED
    if "c" in kinds:
        return _of_complex(cx, name, left, right)
    if kinds == {"b"} and name in (*_BITWISE, "equal", "not_equal"):
        return scalar(cx.builder.apply(name, convert(cx, left, BOOL), convert(cx, right, BOOL)), True)
    if name in elements.COMPARISONS:
        return scalar(_compare(cx, name, left, right), True)
    return (_of_floats if "f" in kinds else _of_ints)(cx, name, left, right)


def unary(cx: Context, name: str, value: Abstract) -> Abstract:
    b, dtype = cx.builder, dtype_of(cx, value)
    if dtype.kind in "fc":
        if name == "invert":
            cx.reject(TypeError, f"bad operand type for unary ~: '{cx.type_of(value).__name__}'")
        return value if name == "positive" else scalar(b.apply(name, convert(cx, value, dtype)), True)
    x = as_index(convert(cx, value, I64))
    if name in ("positive", "invert"):
        return integer(x if name == "positive" else -x - 1)
    negated = exact(cx, "subtract", Index.of(0), x)
    return integer(negated if name == "negative" else _compact(b, b.facts.simplify(forms.maximum(x, negated))))
