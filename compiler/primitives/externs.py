"""Functions of the C runtime that a program may call, each with its meaning in Python.

`extern {name}` calls `msc_rt_<name>(context, operands...)`, passing refs and records as blocks and bools as int32_t.
A counted result is owned, and NULL means that an exception is pending. A function with no result returns a status.
"""

import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from msc.compiler.ir.nodes import Effect, Op, Primitive
from msc.compiler.ir.types import F32, F64, I64, TEXT, Ref, Type
from msc.compiler.primitives.rules import require, require_signature


@dataclass(frozen=True)
class Extern:
    operands: tuple[Type, ...]
    results: tuple[Type, ...]
    effects: Effect
    evaluate: Callable[..., Any]


def _text(string: str) -> Any:
    return np.frombuffer(string.encode(), np.uint8).copy()


def _print(text: Any) -> None:
    sys.stdout.write(text.tobytes().decode())


def _format_float(number: Any, code: int, precision: int) -> Any:
    return _text(repr(float(number)) if chr(code) == "r" else format(float(number), f".{precision}{chr(code)}"))


def _switch_line(table: Any, slot: int) -> None:
    now = time.monotonic_ns()
    table[table[0]] += now - table[1]
    table[:2] = slot, now


EXTERNS: Mapping[str, Extern] = {
    "print": Extern((TEXT,), (), Effect.IO | Effect.READ, _print),
    # format_float(number, code, precision): the code is that of "e", "f" or "g", or of "r" for repr.
    "format_float": Extern((F64, I64, I64), (TEXT,), Effect.ALLOCATE, _format_float),
    # The shortest digits that identify an f32, as str(np.float32(x)) writes them.
    "format_float32": Extern((F32,), (TEXT,), Effect.ALLOCATE, lambda number: _text(str(np.float32(number)))),
    # The nearest f64 to text of the form [0-9]+e-?[0-9]+.
    "parse_float": Extern((TEXT,), (F64,), Effect.READ, lambda text: np.float64(float(text.tobytes()))),
    # switch_line(table, slot): adds the nanoseconds since table[1] to the slot table[0], and starts on `slot`.
    "switch_line": Extern((Ref(I64), I64), (), Effect.IO | Effect.READ | Effect.WRITE, _switch_line),
}


def _check(op: Op) -> None:
    require(op.attributes.get("name") in EXTERNS, "names a function of the runtime")
    extern = EXTERNS[op.attributes["name"]]
    require_signature(op, extern.operands, extern.results)


EXTERN = Primitive(
    "extern",
    _check,
    lambda op: EXTERNS[op.attributes["name"]].effects,
    lambda op, *operands: EXTERNS[op.attributes["name"]].evaluate(*operands),
)
