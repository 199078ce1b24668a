"""Printing and parsing: round trips, and the errors for damaged text."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msc.compiler.builder import Builder
from msc.compiler.ir.nodes import Function, InvalidIR, Module
from msc.compiler.ir.parser import ParseError, parse_module
from msc.compiler.ir.printer import print_module
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import Const, Global
from msc.compiler.ir.verifier import verify
from msc.compiler.primitives import control
from msc.compiler.primitives.table import PRIMITIVES

TEXT = r"""msc 1
entry @"main"
initializer @"set up"
state (ref<ref<f32>>, record, i64)
array @"small": i16[2] = "0100feff"
array @"large": f32[1000]

function @"set up"() {
  %0: record = state()
  set_field(%0, null:ref<ref<f32>>) [slot=0]
}

function @"main"() {
  %0: ref<f32> = input() [slot=0] at "a \"model\".py":3:5
  %1: size = input()
  %2: ref<i16> = global() [array=@"small"]
  %3: tensor<f32> = constant() [array=@"large"]
  %4: bool = less(%1, 1000)
  check(%4, -%1 + 1) [kind="IndexError", message="{} is \u00e9\n"]
  %5: tensor<f32> = build(%1, max(0, %1 - 2)) {|%6: size, %7: size|
    %8: f32 = reduce(3) [op="add"] {|%9: size|
      %10: f32 = load(%3, -2*%1*%6 + varies(%1)*%9 + div(%7, 4) - 1)
      %11: f32 = fma(%10, -1e-05:f32, 0x0000807f:f32)
      yield(%11)
    }
    yield(%8)
  }
  %12: i64, %13: bool = try() {
    %14: i64 = call(wrap(%1 - 5, %1)) [function="down"]
    yield(%14, true)
  } {|%15: record|
    raise(%15)
    yield(0, false)
  }
  output(%12)
}

recursive @"down"(%0: i64) -> (size) {
  %1: u8 = while(255:u8) {|%2: u8|
    yield(false, %2)
  }
  yield(mod(%0, 7))
}

kernel @"nothing"(%0: ref<c64>) {
  forall() {
  }
}
"""
ARRAYS = {"large": np.arange(1000, dtype=np.float32)}


def parse(text):
    return parse_module(text, PRIMITIVES, ARRAYS)


def outputting(operand_of):
    b = Builder()
    b.emit(control.OUTPUT, [operand_of(b)])
    return Module({"main": Function("main", b.close(b.scope))}, ("main",))


def test_text_comes_back_as_it_was():
    module = parse(TEXT)
    verify(module)
    assert print_module(module) == TEXT
    assert module.globals["small"].data.tolist() == [1, -2]
    assert module.globals["large"].data[999] == 999
    assert module.functions["down"].recursive and module.functions["nothing"].kernel


@pytest.mark.parametrize("dtype", [dtype for dtype in DType if dtype not in (DType.I64, DType.BOOL)])
def test_constants_keep_their_bits(dtype):
    numbers = list(np.frombuffer(np.random.default_rng(0).bytes(100 * dtype.bytes), dtype.numpy))
    if dtype.is_float:
        numbers += [-0.0, np.inf, np.nan, np.finfo(dtype.numpy).max, np.finfo(dtype.numpy).smallest_subnormal]
        numbers += [np.uint32(0x15AE43FD).view(np.float32)]  # its shortest digits round to another f32 through f64
    for constant in (Const(number, dtype) for number in numbers):
        (output,) = parse(print_module(outputting(lambda b, constant=constant: constant))).walk()
        assert output.operands == (constant,)


def test_arrays_with_one_name_stay_apart():
    def both(b):
        first, second = (b.global_ref(Global("w", np.full(1, number))) for number in (1.0, 2.0))
        return b.record([first, second])

    module = parse(print_module(outputting(both)))
    assert [array.data[0] for array in module.globals.values()] == [1, 2]


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("msc 1", "msc 2", "line 1, column 5: this is IR format 2, but msc reads 1: upgrade msc"),
        ("msc 1", "module {", "line 1, column 1: expected the header 'msc 1', found 'module'"),
        ("entry @", "exit @", "line 2, column 1: unknown declaration 'exit'"),
        ("record, i64)", "record, i63)", "line 4, column 31: unknown type 'i63'"),
        ("0100feff", "0100fe", "line 5, column 26: expected 8 hexadecimal digits"),
        ("0100feff", "01 0fxff", "line 5, column 26: expected 8 hexadecimal digits"),
        ("f32[1000]", "f64[1000]", "line 6, column 1: array large is f64[1000], but was given float32[1000]"),
        ('array @"large"', 'array @"big"', "line 6, column 1: the data of array big is neither in the text nor given"),
        ("null:ref<ref<f32>>", "null:f32", "line 10, column 17: null is not a value of type f32"),
        ('[array=@"small"]', '[array=@"tiny"]', "line 16, column 34: unknown array tiny"),
        ("less(%1, 1000)", "fewer(%1, 1000)", "line 18, column 14: unknown operation 'fewer'"),
        ("less(%1, 1000)", "less(%99, 1000)", "line 18, column 19: %99 is not defined"),
        ("less(%1, 1000)", "less(%1 1000)", "line 18, column 22: expected ',' or ')', found '1000'"),
        ("less(%1, 1000)", "less(1 + %0, 2)", "line 18, column 23: an index is made of i64 values, not of ref<f32>"),
        ("%4: bool", "%1: bool", "line 18, column 3: %1 is defined twice"),
        ("div(%7, 4)", "div(%7)", "line 22, column 54: div can't take 1 arguments"),
        ("255:u8", "256:u8", "line 39, column 18: 256 is not a value of type u8"),
        ('kernel @"nothing"', 'kernel @"down"', "line 45, column 1: function down is defined twice"),
        ("  }\n}\n$", "  }\n", "line 48, column 1: expected an operation or '}', found the end of the text"),
        ("div(%7, 4)", "min(" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:24],
)
def test_damage_is_located(old, new, message):
    assert old in TEXT + "$"
    with pytest.raises(ParseError) as error:
        parse((TEXT + "$").replace(old, new).removesuffix("$"))
    assert message in str(error.value)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.text('%01-.:,(){}[]|"@ =<>aex\n', max_size=3))
def test_any_damage_is_a_clear_error_or_harmless(start, length, new):
    with contextlib.suppress(ParseError, InvalidIR):
        module = parse(TEXT[:start] + new + TEXT[start + length :])
        verify(module)
        assert parse(print_module(module)).functions.keys() == module.functions.keys()
