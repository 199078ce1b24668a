"""Turns a scheduled module into one MLIR module."""

import re
from dataclasses import replace

from msc.compiler.codegen import blocks
from msc.compiler.codegen.code import I32, Code, Reg, Unit
from msc.compiler.codegen.gpu.emulation import EmulatedUnit
from msc.compiler.codegen.gpu.launches import DeviceUnit, Stub
from msc.compiler.codegen.host import Host, Linkage
from msc.compiler.codegen.kernels import define_kernel
from msc.compiler.codegen.regions import array_regions
from msc.compiler.codegen.source_lines import with_locations
from msc.compiler.ir.nodes import Function, Module
from msc.compiler.ir.types import I64
from msc.passes.analysis import cost
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.call_graph import callees
from msc.passes.options import Options

_UNROLLED_SIZE = 160  # operations in a recursive function, with the copies of itself that stand in for its calls
_MAX_COPIES = 2


def _define_function(unit: Unit, function: Function, linkage: Linkage) -> None:
    """A small function that calls itself goes down a few levels in one frame."""
    size, branching = cost.size(function.body), callees(function).count(function.name)
    copies = sum(0 < size * branching**level * (level + 1) <= _UNROLLED_SIZE for level in range(1, _MAX_COPIES + 1))
    own = linkage.symbols[function.name]
    symbols = [own, *(f"{own}.level{level + 1}" for level in range(copies))]
    for symbol, callee in zip(symbols, [*symbols[1:], own], strict=True):
        attributes = "always_inline" if symbol != own else "no_inline" if copies else ""
        below = replace(linkage, symbols={**linkage.symbols, function.name: callee}) if copies else linkage
        Host(unit, function, below, is_frame=symbol == own).define(symbol, attributes)


def emit_mlir(module: Module, options: Options, debug: bool = False) -> str:
    """With `debug`, the host's operations carry the model's source lines."""
    unit, gpu = Unit(debug), options.machine.gpu
    devices = EmulatedUnit(unit) if gpu and gpu.emulated else DeviceUnit()
    symbols = {name: f"f{n}.{re.sub(r'[^A-Za-z0-9_.]', '_', name)}" for n, name in enumerate(module.functions)}
    aliasing = Aliasing(module)
    regions = array_regions((function for function in module.functions.values() if not function.kernel), aliasing)
    linkage = Linkage(module, symbols, {array: n for n, array in enumerate(module.globals.values())}, regions)
    for function in module.functions.values():
        if function.kernel and function.gpu:
            Stub(unit, devices, function).define(symbols[function.name])
        elif function.kernel:
            define_kernel(unit, function, symbols[function.name], options.machine, aliasing)
        else:
            _define_function(unit, function, linkage)
    for name in module.roots:
        code = Code(unit, [None])
        depth = code.load(code.offset(code.params[0], blocks.DEPTH_LEFT), I64)
        code.leave(Reg(code.call(symbols[name], [*code.params, depth], "i32"), I32))
        code.define(f"msc_fn_{name}", "i32", linkage="hidden")
    if isinstance(devices, EmulatedUnit):
        devices.define_directory()
    aliases, host = "".join(unit.aliases.values()), with_locations(unit.text()) if debug else unit.text()
    if gpu is None or gpu.emulated:
        return f"{aliases}module {{\n{host}\n}}\n"
    kernels = f"gpu.module @kernels {{\n{devices.unit.text()}\n}}"
    return f"{aliases}module attributes {{gpu.container_module}} {{\n{kernels}\n{host}\n}}\n"
