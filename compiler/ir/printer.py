"""Writes IR as text that `ir.parser` reads back."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msc.compiler.diagnostics import Location
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand, in_order
from msc.compiler.ir.values import Const, Global, Value

FORMAT_VERSION = 1
INLINE_BYTES = 1024  # a larger array is written as its name alone, and its data travels apart


class _Printer:
    """Numbers values in order of appearance, so equal functions give equal text."""

    def __init__(self, arrays: Mapping[Global, str], locations: bool) -> None:
        self._arrays, self._locations = arrays, locations
        self._names: dict[Value, str] = {}

    def name(self, value: Value) -> str:
        return self._names.setdefault(value, f"%{len(self._names)}")

    def definitions(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.name(value)}: {value.declared}" for value in values)

    def operands(self, operands: Iterable[Operand]) -> str:
        return ", ".join(map(self._operand, operands))

    def _operand(self, operand: Operand) -> str:
        if isinstance(operand, Index):
            return operand.format(self.name)
        return _constant(operand) if isinstance(operand, Const) else self.name(operand)

    def _attribute(self, value: Any) -> str:
        return "@" + json.dumps(self._arrays.get(value, value.name)) if isinstance(value, Global) else json.dumps(value)

    def block(self, block: Block, indent: str) -> Iterator[str]:
        for op in block.ops:
            yield from self.op(op, indent)
        if block.yields:
            yield f"{indent}yield({self.operands(block.yields)})"

    def op(self, op: Op, indent: str) -> Iterator[str]:
        line = indent + (f"{self.definitions(op.results)} = " if op.results else "")
        line += f"{op.primitive.name}({self.operands(op.operands)})"
        if op.attributes:
            line += f" [{', '.join(f'{key}={self._attribute(value)}' for key, value in op.attributes.items())}]"
        if self._locations and op.location is not None:
            line += _location(op.location)
        for region in op.regions:
            yield line + " {" + (f"|{self.definitions(region.params)}|" if region.params else "")
            yield from self.block(region, indent + "  ")
            line = indent + "}"
        yield line

    def function(self, function: Function) -> Iterator[str]:
        keyword = "kernel" if function.kernel else "recursive" if function.recursive else "function"
        keyword = f"gpu_{keyword}" if function.gpu else keyword
        results = f" -> ({', '.join(map(str, function.results))})" if function.results else ""
        yield f"{keyword} @{json.dumps(function.name)}({self.definitions(function.body.params)}){results} {{"
        yield from self.block(function.body, "  ")
        yield "}"


def _constant(constant: Const) -> str:
    """Plain decimals where they are exact; other bits (NaNs, infinities, complex numbers) in hexadecimal."""
    number = constant.value
    if number is not None and (number.dtype.kind == "c" or not abs(float(number)) < float("inf")):
        return f"0x{number.tobytes().hex()}:{constant.type}"
    return repr(constant)


def _location(location: Location) -> str:
    return f" at {json.dumps(location.file)}:{location.line}:{location.column}"


def print_function(function: Function, locations: bool = False) -> str:
    return "\n".join(_Printer({}, locations).function(function))


def print_op(op: Op, locations: bool = True) -> str:
    return "\n".join(_Printer({}, locations).op(op, ""))


def fingerprint(op: Op) -> str:
    """Text that is equal for two operations that do the same to the same values."""
    printer = _Printer({}, locations=False)
    return "\n".join([printer.operands(in_order(op.uses)), repr(in_order(op.uses)), *printer.op(op, "")])


def print_module(module: Module, locations: bool = True) -> str:
    lines = [f"msc {FORMAT_VERSION}", *(f"entry @{json.dumps(name)}" for name in module.entries)]
    if module.initializer is not None:
        lines.append(f"initializer @{json.dumps(module.initializer)}")
    if module.state:
        lines.append(f"state ({', '.join(map(str, module.state))})")
    for name, array in module.globals.items():
        data = f' = "{array.data.tobytes().hex()}"' if array.data.nbytes <= INLINE_BYTES else ""
        named = (
            f" parameter {json.dumps(array.parameter.name)} {list(array.parameter.shape)}" if array.parameter else ""
        )
        lines.append(f"array @{json.dumps(name)}: {array.dtype}[{array.data.size}]{named}{data}")
    names = {array: name for name, array in module.globals.items()}
    for function in module.functions.values():
        lines += ["", *_Printer(names, locations).function(function)]
    return "\n".join(lines) + "\n"
