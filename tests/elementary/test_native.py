"""Machine code gives the VM's bits for each expansion, so the bounds measured on the VM hold for artifacts."""

import numpy as np
import pytest

from msc.compiler.builder import Builder
from msc.compiler.codegen.lowering import emit_mlir
from msc.compiler.codegen.toolchain import to_llvm, to_object
from msc.compiler.ir.nodes import Function, Module
from msc.compiler.ir.types import SIZE, DType, Ref
from msc.compiler.primitives import control
from msc.compiler.primitives.scalar_functions import SCALAR_FUNCTIONS
from msc.passes.machine import machine_for
from msc.passes.options import Options
from msc.passes.pipeline import LOWER, OPTIMIZE, run_passes
from msc.runtime.artifact import write_artifact
from msc.runtime.loading import load
from msc.runtime.program import Program
from msc.runtime.schema import ArrayType, Dim, ExportSpec, Parameter
from tests.elementary.expanded import all_pairs, any_bits, assert_same, edges, run

pytestmark = pytest.mark.xdist_group("elementary")

REAL = """exp exp2 expm1 log log2 log10 log1p sinh cosh tanh arcsinh arccosh arctanh sin cos tan arcsin arccos arctan
    arctan2 erf erfc gammaln power cbrt hypot logaddexp fmod remainder floor_divide nextafter spacing sign signbit"""
WHOLE = "fmod remainder floor_divide power gcd lcm bitwise_count sign"
NAMES = {
    DType.F32: REAL,
    DType.F64: REAL,
    DType.F16: "add exp less nextafter",
    DType.I8: WHOLE,
    DType.U32: WHOLE,
    DType.I64: WHOLE,
    DType.C64: "multiply divide absolute less exp",
    DType.C128: "multiply divide sqrt log power tanh arcsin",
}
CASES = [(name, dtype) for dtype, names in NAMES.items() for name in names.split()]


def arity(name):
    return getattr(np, name).nin if hasattr(np, name) else 1


def entry(name, dtype):
    b, refs = Builder(), []
    for slot in range(arity(name)):
        refs += b.emit(control.INPUT, [], [Ref(dtype)], attributes={"slot": slot})
        (size,) = b.emit(control.INPUT, [], [SIZE])
        b.emit(control.INPUT, [], [DType.BOOL])
    result = b.thaw(b.build([size], lambda i: b.apply(name, *(b.load(ref, i) for ref in refs))))
    for word in (result, 0, size, 1):
        b.emit(control.OUTPUT, [word])
    return Function(f"{name}_{dtype}", b.close(b.scope))


def export(name, dtype):
    result = SCALAR_FUNCTIONS[name].result_type(*[dtype] * arity(name))
    given, returned = (ArrayType(str(each), (Dim(name="n"),)) for each in (dtype, result))
    parameters = tuple(Parameter(letter, given) for letter in "xy"[: arity(name)])
    return ExportSpec(f"{name}_{dtype}", f"{name}_{dtype}", parameters, returned)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    functions = {function.name: function for function in (entry(*case) for case in CASES)}
    options = Options(machine := machine_for(None, None))
    module = run_passes(Module(functions, tuple(functions)), (*OPTIMIZE, *LOWER), options)
    code = to_object(to_llvm(emit_mlir(module, options), machine), machine)
    exports = tuple(export(*case) for case in CASES)
    directory = tmp_path_factory.mktemp("elementary") / "functions"
    write_artifact(directory, Program("functions", (code,), exports, (), 0, 0, None, machine.target, machine.cpu))
    return load(directory)


@pytest.mark.parametrize("name, dtype", CASES)
def test_the_same_bits_as_the_vm(library, name, dtype):
    rng, special = np.random.default_rng(0), edges(dtype.numpy)
    columns = all_pairs(special[:: 1 + len(special) // 30]) if arity(name) == 2 else [special]
    modest = rng.standard_normal((len(columns), 1001)) * rng.choice([0.5, 3, 30], 1001)
    modest = (modest.astype(int) if dtype.is_integer else modest).astype(dtype.numpy)
    wild = [any_bits(rng, dtype.numpy, 200) for _ in columns]
    arguments = [np.concatenate(parts) for parts in zip(columns, modest, wild)]
    assert_same(getattr(library, f"{name}_{dtype}")(*arguments), run(name, *arguments), *arguments)
