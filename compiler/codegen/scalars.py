"""The native scalar functions, on numbers and on vectors of them alike."""

from collections.abc import Mapping

from msc.compiler.codegen.code import I32, Code, Reg, Regs, mlir_type, struct_type
from msc.compiler.ir.types import BOOL, I64, DType

# The operation for bools, signed integers, unsigned integers and floats.
_ARITHMETIC: Mapping[str, tuple[str, str, str, str]] = {
    "add": ("ori", "addi", "addi", "addf"),
    "subtract": ("xori", "subi", "subi", "subf"),
    "multiply": ("andi", "muli", "muli", "mulf"),
    "divide": ("", "", "", "divf"),
    "minimum": ("andi", "minsi", "minui", ""),
    "maximum": ("ori", "maxsi", "maxui", ""),
    "fmin": ("andi", "minsi", "minui", ""),
    "fmax": ("ori", "maxsi", "maxui", ""),
    "bitwise_and": ("andi", "andi", "andi", ""),
    "bitwise_or": ("ori", "ori", "ori", ""),
    "bitwise_xor": ("xori", "xori", "xori", ""),
}
_PREDICATES: Mapping[str, tuple[str, str, str, str]] = {
    "equal": ("eq", "eq", "eq", "oeq"),
    "not_equal": ("ne", "ne", "ne", "une"),
    "less": ("ult", "slt", "ult", "olt"),
    "less_equal": ("ule", "sle", "ule", "ole"),
}
_INTRINSICS = {"absolute": "fabs", "rint": "roundeven"} | {
    name: name for name in ("sqrt", "floor", "ceil", "trunc", "copysign", "fma")
}
_OVERFLOWS = {"add_overflows": "sadd", "subtract_overflows": "ssub", "multiply_overflows": "smul"}


def scalar_function(code: Code, name: str, operands: Regs, result: DType) -> Reg:
    lanes = max(operand.lanes for operand in operands)
    args = [code.widen(operand, lanes) for operand in operands]
    first, dtype = args[0], args[0].dtype
    assert dtype is not None
    column = "biuf".find(dtype.kind)
    if name in _ARITHMETIC and (operation := _ARITHMETIC[name][column]):
        return code.op(f"arith.{operation}", *args)
    if name in _PREDICATES:
        return code.compare(_PREDICATES[name][column], *args)
    if name in _INTRINSICS and dtype.is_float:
        return code.intrinsic(_INTRINSICS[name], *args)
    if name in _OVERFLOWS:
        pair = struct_type([first.type, mlir_type(BOOL, lanes)])
        both = code.raw(
            f'"llvm.intr.{_OVERFLOWS[name]}.with.overflow"({first}, {args[1]}) : ({first.type}, {first.type}) -> {pair}'
        )
        return code.value(f"llvm.extractvalue {both}[1] : {pair}", BOOL, lanes)
    match name:
        case "select":
            return code.select(*args)
        case "cast":
            return cast(code, first, result)
        case "bitcast":
            return _bitcast(code, first, result)
        case "minimum" | "maximum" | "fmin" | "fmax":
            return _float_extreme(code, name, *args)
        case "negative" if dtype.is_float:
            return code.op("arith.negf", first)
        case "negative":
            return code.op("arith.subi", _like(code, 0, first), first)
        case "absolute" if dtype.kind == "i":
            return code.op("arith.maxsi", first, scalar_function(code, "negative", args, result))
        case "absolute" | "floor" | "ceil" | "trunc" | "materialize":
            return first
        case "invert":
            return code.op("arith.xori", first, _like(code, -1, first))
        case "left_shift" | "right_shift":
            return _shift(code, name, *args)
        case "quotient" | "truncated_remainder":
            return divide(code, *args)[name != "quotient"]
        case "multiply_high":
            low, high = code.fresh(dtype, lanes), code.fresh(dtype, lanes)
            code.line(f"{low}, {high} = arith.mului_extended {first}, {args[1]} : {first.type}")
            return high
        case "leading_zeros":
            return code.value(
                f'"llvm.intr.ctlz"({first}) <{{is_zero_poison = false}}> : ({first.type}) -> {first.type}', dtype, lanes
            )
        case "complex":
            return code.pair(*args)
        case "real" | "imag" if dtype.is_complex:
            return code.part(first, int(name == "imag"))
    raise NotImplementedError(f"no code for {name} of {dtype}")


def _like(code: Code, number: float, reg: Reg) -> Reg:
    assert reg.dtype is not None
    return code.constant(number, reg.dtype, reg.lanes)


def _float_extreme(code: Code, name: str, a: Reg, b: Reg) -> Reg:
    """The first step is one instruction, and gives `b` if either is NaN."""
    extreme = code.select(code.compare("olt" if "min" in name else "ogt", a, b), a, b)
    tested = b if name.startswith("f") else a
    return code.select(code.compare("uno", tested, tested), a, extreme)


def _shift(code: Code, name: str, number: Reg, count: Reg) -> Reg:
    """As in NumPy, a count that is negative or too large shifts everything out."""
    assert number.dtype is not None
    last = _like(code, number.dtype.bits - 1, number)
    if name == "right_shift" and number.dtype.kind == "i":
        return code.op("arith.shrsi", number, code.op("arith.minui", count, last))
    shifted = code.op("arith.shli" if name == "left_shift" else "arith.shrui", number, count)
    return code.select(code.compare("ule", count, last), shifted, _like(code, 0, number))


def divide(code: Code, top: Reg, bottom: Reg) -> tuple[Reg, Reg]:
    """The truncated quotient and its remainder. A vector has no division, and periodic indices mostly need none."""
    if top.lanes == 1:
        return _divide(code, top, bottom)
    zero = _like(code, 0, top)
    is_less = code.op("arith.andi", code.compare("ult", top, bottom), code.compare("sgt", bottom, zero))
    quotient, remainder = code.branch(code.all(is_less), lambda: [zero, top], lambda: _divide(code, top, bottom))
    return quotient, remainder


def _divide(code: Code, top: Reg, bottom: Reg) -> tuple[Reg, Reg]:
    """Without the traps of a divisor of 0 or -1."""
    assert top.dtype is not None
    if top.dtype.kind == "u":
        safe = code.op("arith.maxui", bottom, _like(code, 1, top))
        return code.op(
            "arith.muli", code.op("arith.divui", top, safe), code.op("arith.minui", bottom, _like(code, 1, top))
        ), code.op("arith.remui", top, safe)
    would_trap = code.compare("ule", code.op("arith.addi", bottom, _like(code, 1, top)), _like(code, 1, top))
    safe = code.select(would_trap, _like(code, 1, top), bottom)
    return code.select(would_trap, code.op("arith.muli", top, bottom), code.op("arith.divsi", top, safe)), code.op(
        "arith.remsi", top, safe
    )


def _bitcast(code: Code, number: Reg, dtype: DType) -> Reg:
    if BOOL in (number.dtype, dtype):
        return cast(code, number, dtype)
    return (
        Reg(number.name, dtype, number.lanes)
        if mlir_type(dtype, number.lanes) == number.type
        else code.convert("arith.bitcast", number, dtype)
    )


def cast(code: Code, number: Reg, dtype: DType) -> Reg:
    source = number.dtype
    assert source is not None
    if mlir_type(source) == mlir_type(dtype):
        return Reg(number.name, dtype, number.lanes)
    if dtype is BOOL:
        return code.compare("une" if source.is_float else "ne", number, _like(code, 0, number))
    if source.is_float and dtype.is_float:
        return code.convert("arith.extf" if dtype.bits > source.bits else "arith.truncf", number, dtype)
    if source.is_float:
        return _float_to_integer(code, number, dtype)
    sign = "s" if source.kind == "i" else "u"
    if source is I64 and dtype.is_float and number.lanes > 1:
        return _vector_to_float(code, number, dtype)
    if dtype.is_float:
        return code.convert(f"arith.{sign}itofp", number, dtype)
    return code.convert("arith.trunci" if dtype.bits < source.bits else f"arith.ext{sign}i", number, dtype)


def _vector_to_float(code: Code, number: Reg, dtype: DType) -> Reg:
    """AVX2 converts only 32-bit integers on vectors, and most integers are that small."""
    low = cast(code, number, I32)
    return code.branch(
        code.all(code.compare("eq", cast(code, low, I64), number)),
        lambda: [code.convert("arith.sitofp", low, dtype)],
        lambda: [code.convert("arith.sitofp", number, dtype)],
    )[0]


def _float_to_integer(code: Code, number: Reg, dtype: DType) -> Reg:
    """Out of range, C leaves the result open. This gives what NumPy gives on x86, on every target."""
    if dtype is DType.U64:
        half = _like(code, 2.0**63, number)
        high = _float_to_integer(code, code.op("arith.subf", number, half), I64)
        high = code.op("arith.xori", high, _like(code, 2**63, high))
        return cast(
            code, code.select(code.compare("oge", number, half), high, _float_to_integer(code, number, I64)), dtype
        )
    if dtype not in (I64, DType.U32):
        return cast(code, _truncated(code, number, I32), dtype)
    if number.lanes == 1:
        return cast(code, _truncated(code, number, I64), dtype)
    (whole,) = code.branch(
        code.all(code.compare("olt", code.intrinsic("fabs", number), _like(code, 2.0**31, number))),
        lambda: [cast(code, code.convert("arith.fptosi", number, I32), I64)],
        lambda: [_truncated(code, number, I64)],
    )
    return cast(code, whole, dtype)


def _truncated(code: Code, number: Reg, via: DType) -> Reg:
    whole = code.convert("arith.fptosi", number, via)
    fits = code.compare("olt", code.intrinsic("fabs", number), _like(code, 2.0 ** (via.bits - 1), number))
    return code.select(fits, whole, _like(code, 2 ** (via.bits - 1), whole))
