"""Compiles the C runtime and links libraries, with the C compiler and linker inside `zig`."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from msc.runtime.cache import cache_folder, cached, version_of
from msc.runtime.sources import C_FOLDER, extension_sources, library_sources, runtime_digest
from msc.runtime.targets import ZIG_TARGETS
from msc.runtime.tools import zig

EXTENSION_NAME: Final = "_native.abi3.so"

# The runtime keeps to the target's baseline instructions, so that it can report a processor that is too old.
_C_FLAGS: Final = (
    *("-std=gnu11", "-O2", "-g0", "-fPIC", "-mcpu=baseline", "-D_GNU_SOURCE", "-fvisibility=hidden"),
    *("-ffunction-sections", "-fdata-sections", "-fno-sanitize=undefined", "-fno-strict-aliasing"),
)
_DEVICE_FLAGS: Final = {None: (), "cuda": ("-DMSC_CUDA",), "cuda-emulated": ("-DMSC_CUDA", "-DMSC_EMULATED")}


class LinkError(RuntimeError):
    """The C compiler or the linker failed, which no model should be able to cause."""


def run_zig(target: str, arguments: Sequence[str], inputs: Mapping[str, bytes], output: str) -> bytes:
    """Runs `zig cc` in an empty folder that holds `inputs`, so that no path of this machine gets into `output`."""
    if target not in ZIG_TARGETS:
        raise LinkError(f"cannot link for {target}; the targets are {', '.join(ZIG_TARGETS)}")
    command = [zig(), "cc", "-target", ZIG_TARGETS[target], *_C_FLAGS, f"-I{C_FOLDER}", *arguments, "-o", output]
    with tempfile.TemporaryDirectory(prefix="msc-link-") as name:
        folder = Path(name)
        for file, content in inputs.items():
            (folder / file).write_bytes(content)
        shared = cache_folder()
        done = _run(command, folder, (shared or folder) / "zig")
        if done.returncode and shared:
            # zig trusts its own cache, so only an attempt without it shows whether that is damaged.
            done = _run(command, folder, folder / "zig")
            if not done.returncode:
                shutil.rmtree(shared / "zig", ignore_errors=True)
        if done.returncode:
            raise LinkError(f"zig cc failed for {target}:\n{done.stderr.strip()}")
        return (folder / output).read_bytes()


@dataclass(frozen=True)
class Pieces:
    """What a model's library is made of besides the runtime: `objects` by file name, and generated C."""

    target: str
    device: str | None
    prefix: str
    objects: Mapping[str, bytes]
    tables: str
    header: str


def link_library(pieces: Pieces, name: str, keep_symbols: bool) -> bytes:
    """The shared library `name`, which shows only the symbols that start with the prefix."""
    target, device, prefix = pieces.target, pieces.device, pieces.prefix
    inputs = {**pieces.objects, "runtime.o": runtime_object(target, device), "tables.c": pieces.tables.encode()}
    arguments = ["-shared", *inputs, *([] if keep_symbols else ["-s"])]
    if target.endswith("macos"):
        arguments += ["-install_name", f"@rpath/{name}", "-Wl,-dead_strip"]
    else:
        stand_in = " msc_emulated_symbol;" if device == "cuda-emulated" else ""
        inputs["visible.map"] = f"{{ global: {prefix}_*;{stand_in} local: *; }};".encode()
        # Never unloaded, because workers run its code and results call it to be freed.
        arguments += ["-Wl,--version-script=visible.map,--gc-sections,-z,nodelete,-z,defs"]
        arguments += ["-Xlinker", "-soname", "-Xlinker", name]
    return run_zig(target, arguments, {**inputs, "interface.h": pieces.header.encode()}, "library.so")


def extension_module(target: str) -> bytes:
    """The Python extension, whose references to CPython are left for the interpreter to satisfy."""
    undefined = ["-undefined", "dynamic_lookup"] if target.endswith("macos") else ["-Wl,-z,nodelete"]
    return _compile_once(target, extension_sources(), ["-shared", "-s", *undefined], EXTENSION_NAME)


def runtime_object(target: str, device: str | None) -> bytes:
    return _compile_once(target, library_sources(device), ["-c", *_DEVICE_FLAGS[device]], "runtime.o")


def _compile_once(target: str, sources: Sequence[Path], flags: Sequence[str], output: str) -> bytes:
    """As one translation unit, which starts the compiler once and lets it inline across files."""
    digest = runtime_digest()
    unit = "".join(f'#include "{source.relative_to(C_FOLDER)}"\n' for source in sources)
    arguments = [*flags, f"-DMSC_RUNTIME_ID=0x{digest[:16]}u", "unit.c"]
    key = repr((digest, version_of("ziglang"), target, _C_FLAGS, arguments, output))
    return cached(key, lambda: run_zig(target, arguments, {"unit.c": unit.encode()}, output))


def _run(command: Sequence[str], folder: Path, shared_cache: Path) -> subprocess.CompletedProcess[str]:
    """Few links need the compiler's built-in functions, and compiling those would be half of a target's first build."""
    environment = os.environ | {"ZIG_GLOBAL_CACHE_DIR": str(shared_cache), "ZIG_LOCAL_CACHE_DIR": str(folder / "local")}
    for words in ([*command, "-rtlib=none"], command):
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")
        if not re.search(r"undefined (hidden )?symbol: __", done.stderr):
            break
    return done
