"""Compiles and runs the C programs of the tests."""

import re
import subprocess

import pytest

from msc.compiler.codegen import toolchain
from msc.runtime.bindings.header import write_header
from msc.runtime.bindings.interface import design_interface
from msc.runtime.bindings.tables import write_tables
from msc.runtime.sources import C_FOLDER, library_sources
from msc.runtime.weights import plan_weights

STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic")


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_example(folder, stem):
    run("cc", "-std=c99", *STRICT, "example.c", "-L.", f"-l{stem}", f"-Wl,-rpath,{folder}", cwd=folder)
    return run(folder / "a.out", cwd=folder.parent).splitlines()


def run_sanitized(folder, sanitizer, program, main, *models):
    """Runs the C file `main` with the whole runtime under a sanitizer. `models` are the files of the model's code."""
    flags = ("-O1", "-g", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", "-pthread")
    (folder / "probe.c").write_text("int main(void) { _Float16 half = 0; return half; }")
    if subprocess.run(f"cc {' '.join(flags)} probe.c && ./a.out", shell=True, cwd=folder).returncode:
        pytest.skip("this machine's compiler or kernel cannot run the sanitizer")
    interface, weights = design_interface(program), plan_weights(program.globals)
    for name in (f"{program.name}.h", "interface.h"):
        (folder / name).write_text(write_header(interface))
    (folder / "tables.c").write_text(write_tables(program, interface, weights, [range(len(program.globals))], "id"))
    (folder / "runtime.c").write_text("".join(f'#include "{source}"\n' for source in library_sources()))
    (folder / "weights.safetensors").write_bytes(b"".join(weights.chunks()))
    settings = ("-D_GNU_SOURCE", "-DMSC_RUNTIME_ID=0", "-I.", f"-I{C_FOLDER}")
    run("cc", *flags, *settings, "runtime.c", "tables.c", *models, main, "-ldl", "-lm", cwd=folder)
    return run("env", "MSC_NUM_THREADS=4", folder / "a.out", cwd=folder)


def instrumented(compilation, sanitizer, folder):
    """The model's generated code as an object in which LLVM has put that sanitizer's checks."""
    attribute, passes = {
        "address": ("sanitize_address", "asan"),
        "thread": ("sanitize_thread", "tsan-module,function(tsan)"),
    }[sanitizer.partition(",")[0]]
    marked = re.sub(r"(?m)^(define .*\))((?: \w*unnamed_addr)?)", rf"\1\2 {attribute}", compilation.llvm)
    checked = toolchain.run_tool("opt", ["-S", f"-passes={passes}"], marked).decode()
    assert "san_report_load" in checked or "san_read" in checked
    # GCC's library for the thread sanitizer intercepts these under their own names.
    checked = re.sub(r"@__tsan_(mem\w+)", r"@\1", checked)
    (folder / "model.o").write_bytes(toolchain.to_object(checked, compilation.options.machine))
    return folder / "model.o"
