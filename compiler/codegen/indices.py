"""Computes index expressions."""

import functools
from collections.abc import Callable

from msc.compiler.codegen.code import Code, Reg
from msc.compiler.codegen.scalars import divide
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import Atom, Factor, Form, Index
from msc.compiler.ir.types import I64, DType
from msc.compiler.ir.values import Value


class IndexCode:
    """Terms are summed from the oldest values to the newest, so that LLVM can hoist each partial sum."""

    def __init__(self, code: Code, value_of: Callable[[Value], Reg], dtype: DType = I64) -> None:
        self._code, self._value_of, self._dtype = code, value_of, dtype

    def _op(self, name: str, a: Reg, b: Reg) -> Reg:
        lanes = max(a.lanes, b.lanes)
        return self._code.op(f"arith.{name}", self._code.widen(a, lanes), self._code.widen(b, lanes))

    def evaluate(self, index: Index) -> Reg:
        total: Reg | None = None
        for monomial, scale in sorted(index.terms, key=lambda term: term[0][-1].serial if term[0] else 1 << 62):
            factors = [self._code.constant(scale, self._dtype)] if scale != 1 or not monomial else []
            term = functools.reduce(functools.partial(self._op, "muli"), [*factors, *map(self._factor, monomial)])
            total = term if total is None else self._op("addi", total, term)
        return total or self._code.constant(0, self._dtype)

    def _factor(self, factor: Factor) -> Reg:
        return self._value_of(factor) if isinstance(factor, Value) else self._atom(factor)

    def _atom(self, atom: Atom) -> Reg:
        code, args = self._code, list(map(self.evaluate, atom.args))
        lanes = max(arg.lanes for arg in args)
        args = [code.widen(arg, lanes) for arg in args]
        zero, one = (code.constant(number, self._dtype, lanes) for number in (0, 1))
        match atom.form:
            case Form.MIN | Form.MAX:
                return functools.reduce(functools.partial(self._op, f"{atom.form.value}si"), args)
            case Form.WRAP:
                return code.select(code.compare("slt", args[0], zero), self._op("addi", *args), args[0])
            case Form.JOIN:
                return functools.reduce(lambda a, b: code.select(code.compare("eq", a, one), b, a), args)
            case Form.VARIES:
                return code.convert("arith.extui", code.compare("ne", args[0], one), self._dtype)
        return self._divide(atom, *args)[atom.form is Form.MOD]

    def _divide(self, atom: Atom, top: Reg, bottom: Reg) -> tuple[Reg, Reg]:
        """The quotient rounded down, and its remainder."""
        code, divisor = self._code, atom.args[1].constant
        if divisor is not None and divisor > 0 and divisor.bit_count() == 1:
            shift, low_bits = (code.constant(n, self._dtype) for n in (divisor.bit_length() - 1, divisor - 1))
            return self._op("shrsi", top, shift), self._op("andi", top, low_bits)
        if all(Facts().interval(arg)[0] >= 0 for arg in atom.args):
            unsigned = DType(f"u{self._dtype.bits}")
            whole, rest = divide(code, *(Reg(reg.name, unsigned, reg.lanes) for reg in (top, bottom)))
            return Reg(whole.name, self._dtype, whole.lanes), Reg(rest.name, self._dtype, rest.lanes)
        whole, rest = divide(code, top, bottom)
        zero = code.constant(0, self._dtype, top.lanes)
        signs_differ = code.compare("slt", self._op("xori", rest, bottom), zero)
        rounded_up = self._op("andi", code.compare("ne", rest, zero), signs_differ)
        whole = self._op("addi", whole, code.convert("arith.extsi", rounded_up, self._dtype))
        return whole, self._op("addi", rest, code.select(rounded_up, bottom, zero))
