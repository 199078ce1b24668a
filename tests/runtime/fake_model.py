"""The signatures and globals that go with fake_model.c."""

import functools
import platform
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from msc.runtime import schema
from msc.runtime.cache import cached
from msc.runtime.linking import run_zig
from msc.runtime.program import Global, Program
from msc.runtime.schema import ExportSpec, Parameter
from msc.runtime.signatures import parse_types
from msc.runtime.sources import runtime_digest

SOURCE = Path(__file__).with_name("fake_model.c")
HOST = f"{platform.machine().replace('arm64', 'aarch64')}-{'macos' if sys.platform == 'darwin' else 'linux'}"
POINT = schema.RecordType("Point", ("x", "y"), (schema.FLOAT, schema.INT))
SCALARS = "(bool, int, float, complex, bool_, i8, u16, u64, f16, f32, c64, i32, u8)"
TABLE = np.arange(1000.0)
SMALL = np.array([7, -1, 0x3F5C], np.int16)


def export(name, parameters, result, entry=None, written=(), updated=(), defaults=None):
    """`parameters` maps names to the text of their types."""

    def parsed(text):
        return parse_types(text, {"Point": POINT}.get)[0]

    typed = tuple(Parameter(key, parsed(text), (defaults or {}).get(key)) for key, text in parameters.items())
    return ExportSpec(name, entry or name, typed, parsed(result), frozenset(written), tuple(updated))


STATELESS = (
    export("nothing", {}, "None"),
    export("scalars", {"values": SCALARS}, SCALARS),
    export("same", {"x": "int"}, "int", "one_word"),
    export("same", {"x": "float"}, "float", "one_word"),
    export("same", {"x": "f32"}, "f32", "one_word"),
    export("same", {"x": "str"}, "str", "text"),
    export("same", {"x": "bytes"}, "bytes", "text"),
    export("scale", {"x": "f64[n]", "factor": "float"}, "f64[?]", defaults={"factor": "2.0"}),
    export("add_into", {"target": "f64[n]", "source": "f64[n]", "fail": "bool"}, "None", written=[0]),
    export("view", {"x": "f64[?, ?]", "how": "(int, int, int, int, int)"}, "f64[?, ?]"),
    export("was_contiguous", {"x": "f32[2, n<=4]"}, "bool"),
    export("both_ways", {"size": "int"}, "(f64[?], f64[?])"),
    export("tables", {}, "(f64[?], i16[?], int)"),
    export("throw", {"kind": "str", "message": "str", "place": "str"}, "None"),
    export("caught", {"number": "int"}, "str"),
    export("say", {"text": "str"}, "None"),
    export("depth", {}, "int"),
    export("format", {"number": "float", "code": "int", "precision": "int"}, "str"),
    export("format32", {"number": "f32"}, "str"),
    export("cover", {"count": "int", "grain": "int", "rounds": "int"}, "int"),
    export("pairs", {"items": "list[(str, float | None)]"}, "dict[str, float | None]"),
    export("distinct", {"items": "list[int]"}, "set[int]", "words"),
    export("listed", {"items": "set[int]"}, "list[int]", "words"),
    export("to_point", {"fields": "{x: float, 'the y': int}"}, "Point", "two_words"),
    export("from_point", {"point": "Point"}, "{x: float, 'the y': int}", "two_words"),
    export("append", {"items": "list[int]", "item": "int"}, "int", updated=[0]),
    export("move", {"point": "Point"}, "None", updated=[0]),
    export("total", {"first": "f64[n] | None", "rest": "list[f64[n]]"}, "float"),
    export("gather", {"threads": "int"}, "None"),
    export("through_half", {"x": "f64[?]", "single": "bool"}, "None", written=[0]),
)
# These would not end, or would overrun a block, on the arguments that example.c makes up.
UNFIT_FOR_EXAMPLE = (
    export("wait_for_flag", {"flags": "f64[2]"}, "None", written=[0]),
    export("chain", {"length": "int", "bytes": "int", "growth": "int"}, "int"),
)
STATEFUL = (export("count", {}, "(int, int)"), export("exchange", {"x": "f64[?]"}, "f64[?]"))


@functools.cache
def _object_code(target):
    source = {SOURCE.name: SOURCE.read_bytes()}
    key = repr((source, target, runtime_digest()))
    return cached(key, lambda: run_zig(target, ["-c", *source], source, "fake.o"), "tests")


def stateless_program(target=HOST, **changes):
    globals_ = (Global("table", TABLE), Global("counts", np.zeros(201, np.int64)), Global("small", SMALL))
    exports = STATELESS + UNFIT_FOR_EXAMPLE
    return replace(
        Program("fake", (_object_code(target),), exports, globals_, 0, 0, None, target, "generic"), **changes
    )


def stateful_program(**changes):
    program = stateless_program(state_slots=3, state_pointers=1, initializer="start")
    table, counts, small = program.globals
    globals_ = (table, replace(counts, writable=True), small)
    return replace(program, **{"globals": globals_, "exports": program.exports + STATEFUL, **changes})
