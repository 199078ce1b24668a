"""Turns a scheduled module into one MLIR module."""

import re

from msc.compiler.codegen.code import I32, Code, Reg, Unit
from msc.compiler.codegen.gpu.emulation import EmulatedUnit
from msc.compiler.codegen.gpu.launches import DeviceUnit, Stub
from msc.compiler.codegen.host import Host, Linkage
from msc.compiler.codegen.kernels import define_kernel
from msc.compiler.ir.nodes import Module
from msc.passes.options import Options


def emit_mlir(module: Module, options: Options) -> str:
    unit, gpu = Unit(), options.machine.gpu
    devices = EmulatedUnit(unit) if gpu and gpu.emulated else DeviceUnit()
    symbols = {name: f"f{n}.{re.sub(r'[^A-Za-z0-9_.]', '_', name)}" for n, name in enumerate(module.functions)}
    linkage = Linkage(module, symbols, {array: n for n, array in enumerate(module.globals.values())})
    for function in module.functions.values():
        if function.kernel and function.gpu:
            Stub(unit, devices, function).define(symbols[function.name])
        elif function.kernel:
            define_kernel(unit, function, symbols[function.name], options.machine)
        else:
            Host(unit, function, linkage).define()
    for name in module.roots:
        code = Code(unit, [None])
        code.leave(Reg(code.call(symbols[name], code.params, "i32"), I32))
        code.define(f"msc_fn_{name}", "i32", linkage="hidden")
    if isinstance(devices, EmulatedUnit):
        devices.define_directory()
    if gpu is None or gpu.emulated:
        return f"module {{\n{unit.text()}\n}}\n"
    kernels = f"gpu.module @kernels {{\n{devices.unit.text()}\n}}"
    return f"module attributes {{gpu.container_module}} {{\n{kernels}\n{unit.text()}\n}}\n"
