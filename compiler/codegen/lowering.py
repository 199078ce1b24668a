"""Turns a scheduled module into one MLIR module."""

import re

from msc.compiler.codegen.code import I32, Code, Reg, Unit
from msc.compiler.codegen.gpu.emulation import EmulatedUnit
from msc.compiler.codegen.gpu.launches import DeviceUnit, Stub
from msc.compiler.codegen.host import Host, Linkage
from msc.compiler.codegen.kernels import define_kernel
from msc.compiler.codegen.regions import array_regions
from msc.compiler.frontend.deep_stack import with_deep_stack
from msc.compiler.ir.nodes import Module
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.options import Options


def emit_mlir(module: Module, options: Options) -> str:
    return with_deep_stack(lambda: _emit(module, options))


def _emit(module: Module, options: Options) -> str:
    unit, gpu = Unit(), options.machine.gpu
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
            Host(unit, function, linkage).define()
    for name in module.roots:
        code = Code(unit, [None])
        code.leave(Reg(code.call(symbols[name], code.params, "i32"), I32))
        code.define(f"msc_fn_{name}", "i32", linkage="hidden")
    if isinstance(devices, EmulatedUnit):
        devices.define_directory()
    aliases = "".join(unit.aliases.values())
    if gpu is None or gpu.emulated:
        return f"{aliases}module {{\n{unit.text()}\n}}\n"
    kernels = f"gpu.module @kernels {{\n{devices.unit.text()}\n}}"
    return f"{aliases}module attributes {{gpu.container_module}} {{\n{kernels}\n{unit.text()}\n}}\n"
