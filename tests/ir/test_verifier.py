"""The verifier refuses each kind of bad IR, and says which rule it breaks."""

import dataclasses

import pytest

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Function, InvalidIR, Module, Op
from msc.compiler.ir.parser import parse_module
from msc.compiler.ir.types import F32, I64
from msc.compiler.ir.values import Value
from msc.compiler.ir.verifier import verify
from msc.compiler.primitives.table import PRIMITIVES


def module(body, header=""):
    return parse_module(
        f"""msc 1 {header}
        array @"a": f32[1] = "00000000"
        function @"id"(%x: f32) -> (f32) {{ yield(%x) }}
        function @"f"(%x: f32, %n: size, %c: bool, %r: ref<f32>, %t: tensor<f32>, %e: record) {{ {body} }}""",
        PRIMITIVES,
    )


def test_the_frame_of_these_tests_is_valid():
    valid = module('%y: f32 = call(%x) [function="id"] store(%r, %n, %y)')
    verify(valid)
    assert len(list(valid.walk())) == 2


@pytest.mark.parametrize(
    "body, rule",
    [
        ("yield(%x)", "yields other types than it declares"),
        ("if(%c) { %y: f32 = negative(%x) } { } output(%y)", "used where it is not defined"),
        ("if(%c) { %y: f32 = negative(%x) } { output(%y) }", "used where it is not defined"),
        ("forall(%n) {|%i: size| } output(%i + 1)", "used where it is not defined"),
        ("output(1:i64)", "an i64 operand must be an index"),
        ("%y: f32 = add(%x, 1.0:f64)", "add has no loop"),
        ("%y: f64 = add(%x, %x)", "results are"),
        ("%y: f32 = add(%x, %x) { }", "takes 0 regions"),
        ("%y: f32 = exp(%r)", "exp has no loop"),
        ("%y: f32 = fma(%x, %x)", "takes 3"),
        ("%y: f32 = select(%n, %x, %x)", "chooses between like scalars"),
        ("%y: f64 = bitcast(%x)", "keeps the width"),
        ("%y: u64 = multiply_high(%n, %n)", "of u64"),
        ("%y: c64 = complex(%x, 1.0:f64)", "takes 2"),
        ("%y: f32 = real(%r)", "takes 1"),
        ("%y: i64 = materialize(%x)", "takes 1"),
        ("%y: bool = add_overflows(1:i8, 1:i8)", "of i64"),
        ("%y: f32 = cast(%r)", "converts between scalars"),
        ("%y: f64 = load(%r, 0)", "results are"),
        ("%y: f32 = load(%x, 0)", "not an array"),
        ("%y: f32 = load(%r, %x)", "operands are"),
        ("store(%t, 0, %x)", "writes to a ref"),
        ("store(%r, 0, %c)", "operands are"),
        ("%y: tensor<f32> = alloc(1)", "gives a ref"),
        ("%y: ref<f64> = thaw(%t)", "keeps the element type"),
        ("%y: ref<record> = reinterpret(%r)", "applies to numbers"),
        ('%y: ref<f64> = global() [array=@"a"]', "results are"),
        ("%y: record = record(%x, %r)", "counted fields come first"),
        ("%y: bool = same(%x, %x)", "compares counted values"),
        ("if(%x) { } { }", "operands are"),
        ("if(%c) { }", "takes 2 regions"),
        ("%y: f32 = if(%c) { yield(%x) } { yield(%c) }", "a region's yields"),
        ("for(%n) { yield(true) }", "a region's parameters"),
        ("%y: f32 = while(%x) {|%z: f32| yield(%z) }", "a region's yields"),
        ("try() { } { }", "a region's parameters"),
        ("raise(%r)", "operands are"),
        ('check(%c) [kind="ValueError", message="{}"]', "operands are"),
        ('check(%c) [message=""]', "names the kind"),
        ("call()", "names a function"),
        ('call() [function="missing"]', "missing"),
        ('%y: f32 = call(%c) [function="id"]', "the arguments don't match id"),
        ('call(%x) [function="id"]', "the results don't match id"),
        ('extern() [name="missing"]', "names a function of the runtime"),
        ("%y: tensor<f32> = build(%n) {|%i: size| store(%r, %i, %x) yield(%x) }", "does not write"),
        ("%y: tensor<f32> = build(%n, %n) {|%i: size| yield(%x) }", "a region's parameters"),
        ("%y: ref<f32> = build() { yield(%x) }", "gives a tensor"),
        ("forall(%n) {|%i: size| raise(%e) }", "neither raises nor does I/O"),
        ('%y: f32 = reduce(%n) [op="subtract"] {|%i: size| yield(%x) }', "op is one of"),
        ("contract(1, 1, 1, 1) { yield(%x) } { yield(%x) } { }", "a region's parameters"),
    ],
)
def test_refuses(body, rule):
    with pytest.raises(InvalidIR, match=f"^in f: .*{rule}"):
        verify(module(body))


@pytest.mark.parametrize("header", ['entry @"id"', 'entry @"missing"', 'initializer @"f"'])
def test_a_root_takes_and_gives_nothing(header):
    with pytest.raises(InvalidIR, match="without parameters or results"):
        verify(module("", header))


def test_refuses_a_value_defined_twice():
    function = module("%y: f32 = negative(%x)").functions["f"]
    body = dataclasses.replace(function.body, ops=function.body.ops * 2)
    with pytest.raises(InvalidIR, match="defined twice"):
        verify(Module({"f": Function("f", body)}, ()))


@pytest.mark.parametrize("type_, operand, rule", [(I64, lambda x: x, "must be an index"), (F32, Index.of, "of i64")])
def test_indices_and_i64_values_go_together(type_, operand, rule):
    value = Value(type_)
    body = Block((value,), (Op(PRIMITIVES["output"], (operand(value),)),), ())
    with pytest.raises(InvalidIR, match=rule):
        verify(Module({"f": Function("f", body)}, ()))
