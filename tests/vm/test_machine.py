"""Calls, recursion, exceptions and state on the VM."""

import sys

import numpy as np
import pytest

from msc.compiler.diagnostics import CompilerFault
from msc.compiler.ir.parser import parse_module
from msc.compiler.ir.verifier import verify
from msc.compiler.primitives.table import PRIMITIVES
from msc.compiler.vm.machine import ModelRaised, VirtualMachine


def machine(main, rest="", **options):
    module = parse_module(f'msc 1 entry @"main" {rest} function @"main"() {{ {main} }}', PRIMITIVES)
    verify(module)
    return VirtualMachine(module, **options)


def countdown(step, **options):
    """`f(n)` is 0 at 0, and elsewhere what `step` yields."""
    f = f"""recursive @"f"(%n: i64) -> (i64) {{
        %done: bool = equal(%n, 0)
        %r: i64 = if(%done) {{ yield(0) }} {{ {step} }}
        yield(%r)
    }}"""
    return machine('%n: i64 = input() %r: i64 = call(%n) [function="f"] output(%r)', f, **options)


RECURSE = '%below: i64 = call(%n - 1) [function="f"]'


def test_depth_is_not_bound_by_pythons_stack():
    depth = 10 * sys.getrecursionlimit()
    assert countdown(f"{RECURSE} yield(%below + 2)", recursion_limit=depth).call("main", [depth - 1]) == [2 * depth - 2]


def test_recursion_stops_at_the_limit_and_the_machine_goes_on():
    vm = countdown(f"{RECURSE} yield(%below + 1)")
    with pytest.raises(ModelRaised) as raised:
        vm.call("main", [1000])
    assert raised.value.kind == "RecursionError"
    assert vm.call("main", [999]) == [999]


@pytest.mark.parametrize(
    "step",
    [
        f"{RECURSE} yield(%below)",
        f"%x: i64 = if(true) {{ {RECURSE} yield(%below) }} {{ yield(1) }} yield(%x)",
        f"%a: ref<f32> = alloc(1) {RECURSE} release(%a) yield(%below)",
    ],
)
def test_a_tail_call_uses_no_depth(step):
    assert countdown(step, recursion_limit=1).call("main", [5000]) == [0]


@pytest.mark.parametrize(
    "step",
    [
        f"%x: i64 = try() {{ {RECURSE} yield(%below) }} {{|%e: record| raise(%e) yield(0) }} yield(%x)",
        f"{RECURSE} output(%n) yield(%below)",
        f"{RECURSE} yield(%n)",
    ],
)
def test_a_call_with_work_left_is_no_tail_call(step):
    with pytest.raises(ModelRaised, match="RecursionError"):
        countdown(step, recursion_limit=20).call("main", [50])


def test_an_exception_carries_its_place_and_the_words_so_far():
    vm = machine('output(7) check(false, 3, -4) [kind="Mine ValueError", message="{} of {}"] at "dir/model.py":12:1')
    with pytest.raises(ModelRaised) as raised:
        vm.call("main", [])
    found = raised.value
    assert (found.kind, found.message, found.place, found.outputs) == ("Mine ValueError", "3 of -4", "model.py:12", [7])


def test_a_handler_catches_what_a_callee_raises():
    vm = machine(
        """%text: ref<u8> = try() { call() [function="fail"] yield(null:ref<u8>) }
           {|%e: record| %message: ref<u8> = get_field(%e) [slot=1] yield(%message) }
           output(%text)""",
        'function @"fail"() { check(false) [kind="KeyError", message="gone"] }',
    )
    assert vm.call("main", [])[0].tobytes() == b"gone"


@pytest.mark.parametrize("sizes", ["-1", "1099511627776, 1099511627776"])
def test_an_impossible_allocation_is_a_memory_error(sizes):
    with pytest.raises(ModelRaised, match="MemoryError"):
        machine(f"%a: ref<f64> = alloc({sizes})").call("main", [])


def test_state_and_globals_belong_to_one_machine():
    vm = machine(
        """%s: record = state() %n: i64 = get_field(%s) [slot=0] set_field(%s, %n + 1) [slot=0] output(%n)
           %g: ref<u8> = global() [array=@"g"] %x: u8 = load(%g, 0) %y: u8 = add(%x, %x) store(%g, 0, %y) output(%y)""",
        """initializer @"start" state (i64) array @"g": u8[1] = "03"
           function @"start"() { %s: record = state() set_field(%s, 10) [slot=0] }""",
    )
    assert [vm.call("main", []), vm.call("main", [])] == [[10, 6], [11, 12]]
    assert VirtualMachine(vm.module).call("main", []) == [10, 6]


def test_loops_stop_early_and_while_runs_once():
    vm = machine(
        """%n: i64 = input()
           %sum: i64 = for(%n, 100) {|%i: i64, %s: i64| %more: bool = less(%i, 3) yield(%more, %s + %i) }
           %once: i64 = while(%sum) {|%x: i64| yield(false, %x + 1) }
           output(%once)"""
    )
    assert [vm.call("main", [n])[0] for n in (-2, 0, 3, 50)] == [101, 101, 104, 107]


def test_integers_wrap_and_words_take_their_declared_type():
    vm = machine("%n: i64 = input() %x: f32 = input() %m: i64 = add(%n, %n) output(%m) output(%x)")
    wrapped, narrowed = vm.call("main", [2**62, 0.1])
    assert (wrapped, narrowed.dtype) == (-(2**63), np.float32)


@pytest.mark.parametrize(
    "body, reason",
    [
        ("%a: ref<f32> = alloc(2) %x: f32 = load(%a, -1)", "index -1 is outside a buffer of 2"),
        ("%a: ref<f32> = alloc(2) store(%a, 2, 1.0:f32)", "index 2 is outside a buffer of 2"),
        ("%x: f32 = load(null:ref<f32>, 0)", "outside null"),
        ("%a: ref<f32> = alloc(2) release(%a) release(%a)", "after its release"),
        ("%n: size = if(true) { yield(-1) } { yield(0) }", "-1 is declared to be a size"),
        ("%t: tensor<bool> = build(-1) {|%i: size| yield(true) }", "can't have the sizes"),
        ("%n: i64 = input()", "more words than it was given"),
    ],
)
def test_meaningless_ir_is_a_fault_that_no_handler_sees(body, reason):
    with pytest.raises(CompilerFault, match=reason):
        machine(f"try() {{ {body} }} {{|%e: record| }}").call("main", [])
