"""Compiles and runs the C programs of the tests."""

import re
import subprocess

import pytest

from msc.compiler.codegen import toolchain
from msc.runtime.bindings.header import write_header
from msc.runtime.bindings.interface import design_interface
from msc.runtime.bindings.tables import write_tables
from msc.runtime.cache import cached
from msc.runtime.sources import C_FOLDER, library_sources, runtime_digest
from msc.runtime.weights import plan_weights

STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic")


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def run_example(folder, stem):
    run("cc", "-std=c99", *STRICT, "example.c", "-L.", f"-l{stem}", f"-Wl,-rpath,{folder}", cwd=folder)
    return run(folder / "a.out", cwd=folder.parent).splitlines()


def run_sanitized(folder, sanitizer, program, main, *models):
    """Runs the C file `main` with the whole runtime under a sanitizer. `models` are the files of the model's code."""
    flags = ("-g1", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", "-pthread")
    flags += ("-D_GNU_SOURCE", "-DMSC_RUNTIME_ID=0", "-I.", f"-I{C_FOLDER}")

    def compile_runtime():
        (folder / "probe.c").write_text("int main(void) { _Float16 half = 0; return half; }")
        if any(subprocess.run(step, cwd=folder).returncode for step in (["cc", *flags, "probe.c"], ["./a.out"])):
            pytest.skip("this machine's compiler or kernel cannot run the sanitizer")
        (folder / "runtime.c").write_text("".join(f'#include "{source}"\n' for source in library_sources()))
        run("cc", *flags, "-c", "runtime.c", cwd=folder)
        return (folder / "runtime.o").read_bytes()

    key = repr((runtime_digest(), flags, run("cc", "--version")))
    (folder / "runtime.o").write_bytes(cached(key, compile_runtime, "tests"))
    interface, weights = design_interface(program), plan_weights(program.globals)
    for name in (f"{program.name}.h", "interface.h"):
        (folder / name).write_text(write_header(interface))
    (folder / "tables.c").write_text(write_tables(program, interface, weights, [range(len(program.globals))], "id"))
    (folder / "weights.safetensors").write_bytes(b"".join(weights.chunks()))
    run("cc", *flags, "runtime.o", "tables.c", *models, main, "-ldl", "-lm", cwd=folder)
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
    flags = ["-O0", "-relocation-model=pic", "-filetype=obj"]  # the checks are in already, and only need to run
    (folder / "model.o").write_bytes(toolchain.run_tool("llc", flags, checked))
    return folder / "model.o"
