"""Writes the MLIR text of functions: registers, constants, memory and control flow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from msc.compiler.ir.types import BOOL, I64, DType, Type

I32 = DType.I32
_RARE = ("fail", "raise")


def mlir_type(dtype: DType | None, lanes: int = 1) -> str:
    """A complex number is a pair of parts, in a vector too."""
    if dtype is not None and dtype.is_complex:
        return f"!llvm.struct<({mlir_type(dtype.part, lanes)}, {mlir_type(dtype.part, lanes)})>"
    scalar = (
        "!llvm.ptr" if dtype is None else "i1" if dtype is BOOL else f"{'f' if dtype.is_float else 'i'}{dtype.bits}"
    )
    return scalar if lanes == 1 else f"vector<{lanes}x{scalar}>"


def register_type(type_: Type) -> DType | None:
    return type_ if isinstance(type_, DType) else None


@dataclass(frozen=True, slots=True)
class Reg:
    """An MLIR value: a number, a vector of numbers, or with no `dtype` a pointer, perhaps into a known `region`."""

    name: str
    dtype: DType | None
    lanes: int = 1
    region: str = ""

    def into(self, region: str) -> Reg:
        return replace(self, region=region)

    @property
    def type(self) -> str:
        return mlir_type(self.dtype, self.lanes)

    def __str__(self) -> str:
        return self.name


Regs = Sequence[Reg]


def _names(regs: Regs) -> str:
    return ", ".join(reg.name for reg in regs)


def _types(regs: Regs) -> str:
    return ", ".join(reg.type for reg in regs)


def _declarations(regs: Regs) -> str:
    return ", ".join(f"{reg}: {reg.type}" for reg in regs)


class Unit:
    """The top-level items of a module, each defined once."""

    def __init__(self, marks_lines: bool = False) -> None:
        self.marks_lines = marks_lines
        self.items: dict[str, str] = {}
        self._strings: dict[str, str] = {}
        self.aliases: dict[str, str] = {}  # attribute definitions, which come before the module

    def string(self, text: str) -> str:
        """The symbol of a C string."""
        if text not in self._strings:
            symbol = self._strings[text] = f"text{len(self._strings)}"
            escaped = "".join(f"\\{byte:02X}" for byte in text.encode(errors="replace") + b"\0")
            self.items[symbol] = f'llvm.mlir.global private constant @{symbol}("{escaped}")'
        return self._strings[text]

    def alias_tag(self, region: str) -> str:
        """Tells LLVM that accesses to different regions never overlap."""
        kind = f'#llvm.tbaa_type_desc<id = "{region}", members = {{<#llvm.tbaa_root<id = "msc">, 0>}}>'
        self.aliases[region] = f"#{region} = #llvm.tbaa_tag<base_type = {kind}, access_type = {kind}, offset = 0>\n"
        return f"#{region}"

    def text(self) -> str:
        return "\n".join(self.items.values())


class Code:
    """One function. Constants and stack slots gather in its first block."""

    def __init__(self, unit: Unit, params: Sequence[DType | None], aligned_vectors: bool = False) -> None:
        self.unit = unit
        self._aligned_vectors = aligned_vectors
        self._count = 0
        self._entry: list[str] = []
        self._lines: list[str] = []
        self._later: list[str] = []
        self._constants: dict[tuple[bytes, DType, int], Reg] = {}
        self.params = [self.fresh(dtype) for dtype in params]

    def define(self, symbol: str, result: str = "", linkage: str = "internal", attributes: str = "") -> None:
        head = f"llvm.func {linkage} @{symbol}({_declarations(self.params)})" + (f" -> {result}" if result else "")
        head += f" attributes {{{attributes}}}" if attributes else ""
        self.unit.items[symbol] = "\n".join([head + " {", *self._entry, *self._lines, *self._later, "}"])

    def fresh(self, dtype: DType | None, lanes: int = 1) -> Reg:
        self._count += 1
        return Reg(f"%v{self._count}", dtype, lanes)

    def line(self, text: str) -> None:
        self._lines.append("  " + text)

    def raw(self, text: str) -> str:
        """A value whose type no `Reg` describes."""
        name = self.fresh(None).name
        self.line(f"{name} = {text}")
        return name

    def value(self, text: str, dtype: DType | None, lanes: int = 1) -> Reg:
        return Reg(self.raw(text), dtype, lanes)

    def op(self, name: str, *operands: Reg) -> Reg:
        """An operation in the style of `arith`, whose result is like its operands."""
        first = operands[0]
        return self.value(f"{name} {_names(operands)} : {first.type}", first.dtype, first.lanes)

    def intrinsic(self, name: str, *operands: Reg) -> Reg:
        """By name, since the lowering for GPUs takes MLIR's own math operations for calls of CUDA's libdevice."""
        first = operands[0]
        call = f'llvm.call_intrinsic "llvm.{name}"({_names(operands)}) : ({_types(operands)}) -> {first.type}'
        return self.value(call, first.dtype, first.lanes)

    def convert(self, name: str, operand: Reg, dtype: DType | None) -> Reg:
        return self.value(
            f"{name} {operand} : {operand.type} to {mlir_type(dtype, operand.lanes)}", dtype, operand.lanes
        )

    # Numbers

    def constant(self, number: Any, dtype: DType = I64, lanes: int = 1) -> Reg:
        if dtype.is_complex:
            return self.pair(*(self.constant(part, dtype.part, lanes) for part in (number.real, number.imag)))
        bits = (
            (int(number) % 2**dtype.bits).to_bytes(dtype.bytes, "little")
            if not dtype.is_float
            else np.array(number, dtype.numpy).tobytes()
        )
        if (bits, dtype, lanes) not in self._constants:
            reg = self._constants[bits, dtype, lanes] = self.fresh(dtype, lanes)
            text = str(int.from_bytes(bits, "little", signed=True))
            text = f"0x{bits[::-1].hex()}" if dtype.is_float else str(bool(number)).lower() if dtype is BOOL else text
            text = f"dense<{text}> : {reg.type}" if lanes > 1 else text if dtype is BOOL else f"{text} : {reg.type}"
            self._entry.append(f"  {reg} = arith.constant {text}")
        return self._constants[bits, dtype, lanes]

    def compare(self, predicate: str, left: Reg, right: Reg) -> Reg:
        kind = "f" if left.dtype is not None and left.dtype.is_float else "i"
        return self.value(f"arith.cmp{kind} {predicate}, {left}, {right} : {left.type}", BOOL, left.lanes)

    def select(self, condition: Reg, chosen: Reg, other: Reg) -> Reg:
        if chosen.dtype is not None and chosen.dtype.is_complex:
            return self.pair(*(self.select(condition, self.part(chosen, n), self.part(other, n)) for n in (0, 1)))
        return self.value(
            f"llvm.select {condition}, {chosen}, {other} : {condition.type}, {chosen.type}", chosen.dtype, chosen.lanes
        )

    def pair(self, real: Reg, imag: Reg) -> Reg:
        assert real.dtype is not None
        dtype = DType(f"c{2 * real.dtype.bits}")
        return Reg(self.pack([real, imag]), dtype, real.lanes)

    def part(self, number: Reg, which: int) -> Reg:
        assert number.dtype is not None
        return self.value(f"llvm.extractvalue {number}[{which}] : {number.type}", number.dtype.part, number.lanes)

    def pack(self, fields: Regs) -> str:
        type_ = struct_type([field.type for field in fields])
        packed = self.raw(f"llvm.mlir.poison : {type_}")
        for position, field in enumerate(fields):
            packed = self.raw(f"llvm.insertvalue {field}, {packed}[{position}] : {type_}")
        return packed

    def unpack(self, packed: str, dtypes: Sequence[DType | None]) -> list[Reg]:
        type_ = struct_type([mlir_type(dtype) for dtype in dtypes])
        return [self.value(f"llvm.extractvalue {packed}[{n}] : {type_}", dtype) for n, dtype in enumerate(dtypes)]

    def widen(self, reg: Reg, lanes: int) -> Reg:
        if reg.lanes == lanes:
            return reg
        if reg.dtype is not None and reg.dtype.is_complex:
            return self.pair(self.widen(self.part(reg, 0), lanes), self.widen(self.part(reg, 1), lanes))
        return self.value(f"vector.broadcast {reg} : {reg.type} to {mlir_type(reg.dtype, lanes)}", reg.dtype, lanes)

    def steps(self, lanes: int, dtype: DType = I64) -> Reg:
        """0, 1, 2, ..."""
        return self.value(f"arith.constant dense<{list(range(lanes))}> : {mlir_type(dtype, lanes)}", dtype, lanes)

    def shuffle(self, first: Reg, second: Reg, order: Sequence[int]) -> Reg:
        if len(order) == 1:
            return self.value(
                f"vector.extract {first}[{order[0]}] : {mlir_type(first.dtype)} from {first.type}", first.dtype
            )
        return self.value(
            f"vector.shuffle {first}, {second} {list(order)} : {first.type}, {second.type}", first.dtype, len(order)
        )

    def all(self, mask: Reg) -> Reg:
        return self.value(f'"llvm.intr.vector.reduce.and"({mask}) : ({mask.type}) -> i1', BOOL)

    def any(self, mask: Reg) -> Reg:
        return self.value(f'"llvm.intr.vector.reduce.or"({mask}) : ({mask.type}) -> i1', BOOL)

    # Memory

    def stack(self, size: int) -> Reg:
        count, slot = self.constant(max(size, 1)), self.fresh(None)
        self._entry.append(
            f"  {slot} = llvm.alloca {count} x i8 {{alignment = {64 if size >= 256 else 16}}} : (i64) -> !llvm.ptr"
        )
        return slot

    def offset(self, pointer: Reg, count: Reg | int, element: str = "i8") -> Reg:
        at = self.constant(count) if isinstance(count, int) else count
        result = mlir_type(None, at.lanes)
        return self.value(
            f"llvm.getelementptr {pointer}[{at}] : (!llvm.ptr, {at.type}) -> {result}, {element}", None, at.lanes
        ).into(pointer.region)

    def is_null(self, pointer: Reg) -> Reg:
        null = self.value("llvm.mlir.zero : !llvm.ptr", None)
        return self.value(f'llvm.icmp "eq" {pointer}, {null} : !llvm.ptr', BOOL)

    def alignment(self, dtype: DType | None, lanes: int) -> int:
        element = 8 if dtype is None else dtype.part.bytes
        return min(element * lanes, 16) if self._aligned_vectors else element

    def _access(self, pointer: Reg, dtype: DType | None, lanes: int) -> str:
        tag = f", tbaa = [{self.unit.alias_tag(pointer.region)}]" if pointer.region else ""
        return f"{pointer} {{alignment = {self.alignment(dtype, lanes)} : i64{tag}}}"

    def load(self, pointer: Reg, dtype: DType | None, lanes: int = 1) -> Reg:
        return self.value(
            f"llvm.load {self._access(pointer, dtype, lanes)} : !llvm.ptr -> {mlir_type(dtype, lanes)}", dtype, lanes
        )

    def store(self, pointer: Reg, value: Reg) -> None:
        self.line(f"llvm.store {value}, {self._access(pointer, value.dtype, value.lanes)} : {value.type}, !llvm.ptr")

    def prefetch(self, pointer: Reg) -> None:
        flags = "rw = 0 : i32, hint = 2 : i32, cache = 1 : i32"
        self.line(f'"llvm.intr.prefetch"({pointer}) <{{{flags}}}> : (!llvm.ptr) -> ()')

    def address(self, symbol: str) -> Reg:
        return self.value(f"llvm.mlir.addressof @{symbol} : !llvm.ptr", None)

    def string(self, text: str) -> Reg:
        return self.address(self.unit.string(text))

    # Calls

    def call(self, symbol: str, arguments: Regs, result: str = "") -> str:
        text = f"llvm.call @{symbol}({_names(arguments)}) : ({_types(arguments)}) -> {result or '()'}"
        if result:
            return self.raw(text)
        self.line(text)
        return ""

    def runtime(self, name: str, arguments: Regs, result: str = "") -> str:
        """Calls a function of runtime/c/abi.h."""
        symbol = f"msc_rt_{name}"
        declaration = f"llvm.func hidden @{symbol}({_types(arguments)})" + (f" -> {result}" if result else "")
        self.unit.items.setdefault(
            symbol, declaration + (' attributes {passthrough = ["cold"]}' if name in _RARE else "")
        )
        return self.call(symbol, arguments, result)

    def leave(self, result: Reg | None = None) -> None:
        self.line("llvm.return" if result is None else f"llvm.return {result} : {result.type}")

    # Control flow

    def label(self) -> str:
        self._count += 1
        return f"^b{self._count}"

    def start(self, label: str, like: Regs = ()) -> list[Reg]:
        """Begins a block whose arguments have the types of `like`."""
        params = [self.fresh(reg.dtype, reg.lanes) for reg in like]
        self._lines.append(f"{label}({_declarations(params)}):" if params else f"{label}:")
        return params

    @staticmethod
    def target(label: str, arguments: Regs = ()) -> str:
        return f"{label}({_names(arguments)} : {_types(arguments)})" if arguments else label

    def jump(self, label: str, arguments: Regs = ()) -> None:
        self.line(f"cf.br {self.target(label, arguments)}")

    def fork(self, condition: Reg, then: str, otherwise: str, is_likely: bool | None = None) -> None:
        weights = {True: " weights([2000, 1])", False: " weights([1, 2000])", None: ""}[is_likely]
        self.line(f"llvm.cond_br {condition}{weights}, {then}, {otherwise}")

    @contextmanager
    def aside(self) -> Iterator[str]:
        """Writes a block, away from the current one, that ends in its own jump. Gives its label."""
        current, self._lines = self._lines, []
        self.start(label := self.label())
        yield label
        self._later += self._lines
        self._lines = current

    @contextmanager
    def when(self, condition: Reg, is_rare: bool = False) -> Iterator[None]:
        self.fork(condition, inside := self.label(), after := self.label(), is_likely=False if is_rare else None)
        self.start(inside)
        yield
        self.jump(after)
        self.start(after)

    def branch(self, condition: Reg, then: Callable[[], Regs], otherwise: Callable[[], Regs]) -> list[Reg]:
        labels, merge = (self.label(), self.label()), self.label()
        self.fork(condition, *labels)
        for label, arm in zip(labels, (then, otherwise), strict=True):
            self.start(label)
            self.jump(merge, results := arm())
        return self.start(merge, results)

    def loop(
        self, initial: Regs, test: Callable[[Regs], Reg] | None, body: Callable[[Regs], tuple[Reg | None, Regs]]
    ) -> list[Reg]:
        """`test` comes before each round. `body` gives whether to go on, if it may say no, and the next state."""
        head, done = self.label(), self.label()
        self.jump(head, initial)
        state = self.start(head, initial)
        if test is not None:
            self.fork(test(state), inside := self.label(), self.target(done, state))
            self.start(inside)
        go_on, following = body(state)
        if go_on is None:
            self.jump(head, following)
        else:
            self.fork(go_on, self.target(head, following), self.target(done, following))
        return self.start(done, initial)

    def count(
        self, start: Reg, stop: Reg, step: Reg | int, initial: Regs, body: Callable[[Reg, Regs], Regs | None]
    ) -> list[Reg]:
        """A loop over range(start, stop, step)."""
        stride = self.constant(step, start.dtype or I64) if isinstance(step, int) else step

        def round_(state: Regs) -> tuple[None, Regs]:
            following = body(state[0], state[1:]) or ()
            return None, [self.next(state[0], stride), *following]

        return self.loop([start, *initial], lambda state: self.compare("slt", state[0], stop), round_)[1:]

    def next(self, index: Reg, step: Reg) -> Reg:
        return self.value(f"arith.addi {index}, {step} overflow<nsw> : {index.type}", index.dtype)


def struct_type(fields: Sequence[str]) -> str:
    return f"!llvm.struct<({', '.join(fields)})>"
