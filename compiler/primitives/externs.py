"""Functions of the C runtime that a program may call, each with its meaning in Python.

`extern {name}` calls `msc_rt_<name>(context, operands...)`, passing refs and records as blocks and bools as int32_t.
A counted result is owned, and NULL means that an exception is pending. A function with no result returns a status.

Those that reach the host have no meaning of their own, and a `signature` attribute says what they call.
"""

import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from msc.compiler.ir.nodes import Effect, Op, Primitive
from msc.compiler.ir.types import BOOL, F32, F64, I64, RECORD, TEXT, Ref, Type
from msc.compiler.primitives.rules import require, require_signature, types_of


@dataclass(frozen=True)
class Extern:
    operands: tuple[Type, ...]
    results: tuple[Type, ...]
    effects: Effect
    evaluate: Callable[..., Any] | None = None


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


def _box_of(table: list[Any], key: Any) -> Any:
    boxes = table[0] = table[0] or {}
    is_array = isinstance(key, np.ndarray)
    _, box = boxes.setdefault((key.ctypes.data, key.size) if is_array else id(key), (key, [None]))
    if box[0] is None:
        box[0] = np.zeros(key.size if is_array else 16 * len(key or ()), np.int8)
    return box


WITH_RANKS = ("join_ranks", "own_rank", "ranks_are_threads", "exchange")
JOIN_RANKS, OWN_RANK, RANKS_ARE_THREADS, EXCHANGE = WITH_RANKS

EXTERNS: Mapping[str, Extern] = {
    "print": Extern((TEXT,), (), Effect.IO | Effect.READ, _print),
    # format_float(number, code, precision): the code is that of "e", "f" or "g", or of "r" for repr.
    "format_float": Extern((F64, I64, I64), (TEXT,), Effect.ALLOCATE, _format_float),
    # The shortest digits that identify an f32, as str(np.float32(x)) writes them.
    "format_float32": Extern((F32,), (TEXT,), Effect.ALLOCATE, lambda number: _text(str(np.float32(number)))),
    # The nearest f64 to text of the form [0-9]+e-?[0-9]+.
    "parse_float": Extern((TEXT,), (F64,), Effect.READ, lambda text: np.float64(float(text.tobytes()))),
    # box_of_...(table, key): the record that a table keeps for the key. A new table is (null, 0). Its one slot, if
    # null, is filled with zero bytes: as many as the array has, or twice as many as the record.
    "box_of_array": Extern((RECORD, TEXT), (RECORD,), Effect.ALLOCATE, _box_of),
    "box_of_record": Extern((RECORD, RECORD), (RECORD,), Effect.ALLOCATE, _box_of),
    # switch_line(table, slot): adds the nanoseconds since table[1] to the slot table[0], and starts on `slot`.
    "switch_line": Extern((Ref(I64), I64), (), Effect.IO | Effect.READ | Effect.WRITE, _switch_line),
    # A callback: begin(key), send its arguments as the words of a result, run, and receive as from an argument.
    "begin_callback": Extern((I64,), (), Effect.IO),
    "send_word": Extern((I64,), (), Effect.IO),
    "run_callback": Extern((), (), Effect.IO | Effect.READ | Effect.RAISE),
    "receive_word": Extern((), (I64,), Effect.IO),
    # join_ranks(count, whether their arguments may differ) starts an entry that all the ranks must call together.
    JOIN_RANKS: Extern((I64, BOOL), (), Effect.IO | Effect.RAISE),
    OWN_RANK: Extern((), (I64,), Effect.IO),
    RANKS_ARE_THREADS: Extern((), (BOOL,), Effect.IO),
}

SEND_ARRAY, RECEIVE_ARRAY = "send_array", "receive_array"
APPEND = "append"
"""Joins two texts. The result may share memory with the first, so neither may be written to afterwards."""
LINKED = "linked_"
"""Starts the name of a user's C function. `runtime/linked.py` gives the operands."""


def extern_of(op: Op) -> Extern:
    """Those that take or give any ref have the op's own types."""
    name, operands, results = op.attributes.get("name", ""), types_of(op.operands), types_of(op.results)
    if name == APPEND:
        return Extern(operands[:1] * 2, operands[:1], Effect.READ | Effect.ALLOCATE, np.append)
    if name == SEND_ARRAY:
        return Extern(operands[:1], (), Effect.IO | Effect.READ)
    if name == RECEIVE_ARRAY:
        return Extern((), results[:1], Effect.IO | Effect.ALLOCATE)
    if name == EXCHANGE:  # exchange(box, [line, bytes in an element, group, sides...]): see `collectives.py`
        return Extern((operands[0], Ref(I64)), results[:1], Effect.IO | Effect.READ | Effect.ALLOCATE | Effect.RAISE)
    if name.startswith(LINKED):
        return Extern(operands, results[:1], Effect.READ | Effect.ALLOCATE | Effect.RAISE)
    require(name in EXTERNS, "names a function of the runtime")
    return EXTERNS[name]


def _check(op: Op) -> None:
    extern = extern_of(op)
    require_signature(op, extern.operands, extern.results)


def _evaluate(op: Op, *operands: Any) -> Any:
    evaluate = extern_of(op).evaluate
    assert evaluate is not None, "the machine hands this one to its host"
    return evaluate(*operands)


EXTERN = Primitive("extern", _check, lambda op: extern_of(op).effects, _evaluate)


def is_for_host(op: Op) -> bool:
    return op.primitive is EXTERN and extern_of(op).evaluate is None and op.attributes["name"] not in WITH_RANKS
