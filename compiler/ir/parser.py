"""Reads the text that `ir.printer` writes. Whether the module keeps the IR's rules is for the verifier to say."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from msc.compiler.diagnostics import Location
from msc.compiler.ir import forms
from msc.compiler.ir.cursor import Cursor, ParseError
from msc.compiler.ir.index import Form, Index
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand, Primitive
from msc.compiler.ir.printer import FORMAT_VERSION
from msc.compiler.ir.types import BOOL, I64, RECORD, SIZE, Declared, DType, Ref, Tensor, Type, is_counted
from msc.compiler.ir.values import Const, Global, Named, Value

__all__ = ["ParseError", "parse_module"]

_WORD = re.compile(r"[A-Za-z_]\w*")
_NAME = re.compile(r"%\w+")
_INTEGER = re.compile(r"[0-9]{1,400}")
_TRUTH = re.compile(r"(true|false)\b")
_LITERAL = re.compile(r"(null|0x[0-9a-f]+|-?[0-9][0-9.]*(e[-+]?[0-9]+)?)(?=:)")
_SIGN = re.compile(r"[-+]")
_YIELD = re.compile(r"yield\b")
_AT = re.compile(r"at\b")
_FORMS = {form.value: form for form in Form}
_ARITIES = {Form.DIV: 2, Form.MOD: 2, Form.WRAP: 2, Form.VARIES: 1}  # the others take any number
_TYPES: Mapping[str, Type] = {"record": RECORD} | {dtype.value: dtype for dtype in DType}

Arrays = Mapping[str, npt.NDArray[Any]]


def parse_module(text: str, primitives: Mapping[str, Primitive], arrays: Arrays | None = None) -> Module:
    """`arrays` holds, by name, the data of the globals that are too large to be in the text. Raises ParseError."""
    cursor = Cursor(text)
    try:
        return _Parser(cursor, primitives, arrays or {}).module()
    except RecursionError:
        raise cursor.error("the text is nested too deeply") from None


class _Parser:
    def __init__(self, cursor: Cursor, primitives: Mapping[str, Primitive], arrays: Arrays) -> None:
        self._cursor, self._primitives, self._arrays = cursor, primitives, arrays
        self._globals: dict[str, Global] = {}
        self._values: dict[str, Value] = {}

    # Declarations

    def module(self) -> Module:
        cursor = self._cursor
        self._version()
        functions: dict[str, Function] = {}
        entries, initializer, state = [], None, []
        while not cursor.at_end:
            start = cursor.position
            match keyword := cursor.take(_WORD, "a declaration"):
                case "entry":
                    entries.append(self._symbol())
                case "initializer":
                    initializer = self._symbol()
                case "state":
                    cursor.expect("(")
                    state = cursor.items(self._type, ")")
                case "array":
                    self._array(start)
                case "function" | "kernel" | "recursive" | "gpu_function" | "gpu_kernel":
                    function = self._function(keyword)
                    if functions.setdefault(function.name, function) is not function:
                        raise cursor.error(f"function {function.name} is defined twice", start)
                case _:
                    raise cursor.error(f"unknown declaration {keyword!r}", start)
        return Module(functions, tuple(entries), initializer, tuple(state))

    def _version(self) -> None:
        if not self._cursor.accept("msc "):
            raise self._cursor.expected(f"the header 'msc {FORMAT_VERSION}'")
        start, version = self._cursor.position, self._integer()
        if version != FORMAT_VERSION:
            advice = "upgrade msc" if version > FORMAT_VERSION else "build the model again"
            raise self._cursor.error(f"this is IR format {version}, but msc reads {FORMAT_VERSION}: {advice}", start)

    def _integer(self) -> int:
        return int(self._cursor.take(_INTEGER, "an integer"))

    def _symbol(self) -> str:
        self._cursor.expect("@")
        return self._cursor.string()

    def _array(self, start: int) -> None:
        cursor, name = self._cursor, self._symbol()
        cursor.expect(":")
        dtype = self._dtype()
        cursor.expect("[")
        size = self._integer()
        cursor.expect("]")
        if name in self._globals:
            raise cursor.error(f"array {name} is defined twice", start)
        parameter = self._named() if cursor.accept("parameter") else None
        if cursor.accept("="):
            at, digits = cursor.position, cursor.string()
            data = self._hexadecimal(digits, dtype, size, at)
        elif name in self._arrays:
            data = np.ascontiguousarray(self._arrays[name]).reshape(-1)
            if (data.dtype, data.size) != (dtype.numpy, size):
                raise cursor.error(f"array {name} is {dtype}[{size}], but was given {data.dtype}[{data.size}]", start)
        else:
            raise cursor.error(f"the data of array {name} is neither in the text nor given with it", start)
        self._globals[name] = Global(name, data, parameter=parameter)

    def _named(self) -> Named:
        cursor, name, shape = self._cursor, self._cursor.string(), []
        cursor.expect("[")
        while not cursor.accept("]"):
            shape.append(self._integer())
            cursor.accept(",")
        return Named(name, tuple(shape))

    def _hexadecimal(self, digits: str, dtype: DType, count: int, start: int) -> npt.NDArray[Any]:
        if len(digits) != 2 * dtype.bytes * count or digits.strip("0123456789abcdef"):
            raise self._cursor.error(f"expected {2 * dtype.bytes * count} hexadecimal digits", start)
        return np.frombuffer(bytearray.fromhex(digits), dtype.numpy)

    def _function(self, keyword: str) -> Function:
        cursor, name = self._cursor, self._symbol()
        self._values = {}
        cursor.expect("(")
        params = self._define(cursor.items(self._definition, ")"))
        results = []
        if cursor.accept("->"):
            cursor.expect("(")
            results = cursor.items(self._declared, ")")
        cursor.expect("{")
        kind = keyword.removeprefix("gpu_")
        return Function(
            name, self._block(params), tuple(results), kind == "kernel", kind == "recursive", kind != keyword
        )

    # Types

    def _declared(self) -> Declared:
        return SIZE if self._cursor.accept("size") else self._type()

    def _type(self) -> Type:
        cursor = self._cursor
        start, word = cursor.position, cursor.take(_WORD, "a type")
        if word in _TYPES:
            return _TYPES[word]
        if word not in ("ref", "tensor"):
            raise cursor.error(f"unknown type {word!r}", start)
        cursor.expect("<")
        element = self._dtype() if word == "tensor" else self._type()
        if isinstance(element, Tensor):
            raise cursor.error("a ref can't hold tensors", start)
        cursor.expect(">")
        return Tensor(element) if word == "tensor" and isinstance(element, DType) else Ref(element)

    def _dtype(self) -> DType:
        start, found = self._cursor.position, self._type()
        if not isinstance(found, DType):
            raise self._cursor.error(f"expected a scalar type, found {found}", start)
        return found

    # Blocks

    def _definition(self) -> tuple[int, str, Declared]:
        start, name = self._cursor.position, self._cursor.take(_NAME, "a value's name")
        self._cursor.expect(":")
        return start, name, self._declared()

    def _define(self, definitions: list[tuple[int, str, Declared]]) -> tuple[Value, ...]:
        for start, name, declared in definitions:
            if name in self._values:
                raise self._cursor.error(f"{name} is defined twice", start)
            self._values[name] = Value(declared)
        return tuple(self._values[name] for _, name, _ in definitions)

    def _block(self, params: tuple[Value, ...]) -> Block:
        cursor = self._cursor
        ops: list[Op] = []
        while not cursor.accept("}"):
            if cursor.match(_YIELD):
                yields = self._operands()
                cursor.expect("}")
                return Block(params, tuple(ops), yields)
            ops.append(self._op())
        return Block(params, tuple(ops), ())

    def _op(self) -> Op:
        cursor = self._cursor
        results = cursor.items(self._definition, "=") if cursor.sees("%") else []
        start, name = cursor.position, cursor.take(_WORD, "an operation or '}'")
        if name not in self._primitives:
            raise cursor.error(f"unknown operation {name!r}", start)
        operands = self._operands()
        attributes = dict(cursor.items(self._attribute, "]")) if cursor.accept("[") else {}
        location = self._location() if cursor.match(_AT) else None
        regions = []
        while cursor.accept("{"):
            regions.append(self._block(self._define(cursor.items(self._definition, "|") if cursor.accept("|") else [])))
        # Results are made after the regions, as the builder makes them: values are ordered by age.
        return Op(self._primitives[name], operands, self._define(results), tuple(regions), attributes, location)

    def _attribute(self) -> tuple[str, Any]:
        cursor = self._cursor
        key = cursor.take(_WORD, "an attribute's name")
        cursor.expect("=")
        if key != "array":
            return key, _frozen(cursor.json())
        start, name = cursor.position, self._symbol()
        if name not in self._globals:
            raise cursor.error(f"unknown array {name}", start)
        return key, self._globals[name]

    def _location(self) -> Location:
        file = self._cursor.string()
        self._cursor.expect(":")
        line = self._integer()
        self._cursor.expect(":")
        return Location(file, line, self._integer())

    # Operands

    def _operands(self) -> tuple[Operand, ...]:
        self._cursor.expect("(")
        return tuple(self._cursor.items(self._operand, ")"))

    def _operand(self) -> Operand:
        cursor, start = self._cursor, self._cursor.position
        if truth := cursor.match(_TRUTH):
            return Const(truth == "true", BOOL)
        if literal := cursor.match(_LITERAL):
            cursor.expect(":")
            return self._constant(literal, self._type(), start)
        if cursor.sees("%"):
            if (value := self._value()).type is not I64:
                return value
            cursor.position = start
        return self._index()

    def _constant(self, literal: str, type_: Type, start: int) -> Const:
        if literal == "null" and is_counted(type_):
            return Const(None, type_)
        if isinstance(type_, DType) and literal.startswith("0x"):
            return Const(self._hexadecimal(literal[2:], type_, 1, start)[0], type_)
        if isinstance(type_, DType) and (number := _decimal(literal, type_)) is not None:
            return Const(number, type_)
        raise self._cursor.error(f"{literal} is not a value of type {type_}", start)

    def _value(self) -> Value:
        start, name = self._cursor.position, self._cursor.take(_NAME, "a value's name")
        if name not in self._values:
            raise self._cursor.error(f"{name} is not defined", start)
        return self._values[name]

    def _index(self) -> Index:
        total = -self._term() if self._cursor.accept("-") else self._term()
        while sign := self._cursor.match(_SIGN):
            total += self._term() if sign == "+" else -self._term()
        return total

    def _term(self) -> Index:
        term = self._factor()
        while self._cursor.accept("*"):
            term *= self._factor()
        return term

    def _factor(self) -> Index:
        cursor, start = self._cursor, self._cursor.position
        if digits := cursor.match(_INTEGER):
            return Index.of(int(digits))
        if cursor.sees("%"):
            if (value := self._value()).type is not I64:
                raise cursor.error(f"an index is made of i64 values, not of {value.type}", start)
            return Index.of(value)
        if (form := _FORMS.get(word := cursor.take(_WORD, "an operand"))) is None:
            raise cursor.error(f"unknown index function {word!r}", start)
        cursor.expect("(")
        args = cursor.items(self._index, ")")
        if len(args) != _ARITIES.get(form, len(args) or 1):
            raise cursor.error(f"{word} can't take {len(args)} arguments", start)
        return forms.CONSTRUCTORS[form](*args)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _decimal(literal: str, dtype: DType) -> Any:
    """The NumPy scalar that a literal spells, or None if it spells none of that type."""
    try:
        if not dtype.is_float:
            return dtype.numpy.type(int(literal)) if dtype.is_integer else None
        with np.errstate(all="ignore"):
            number = dtype.numpy.type(float(literal))
            # Going by way of an f64 rounds twice, and can land next to the f32 whose shortest digits these are.
            neighbours = np.nextafter(number, np.array([-math.inf, math.inf], dtype.numpy))
        return next((near for near in neighbours if str(near) == literal), number if np.isfinite(number) else None)
    except (ValueError, OverflowError):
        return None
