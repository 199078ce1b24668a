"""C functions of the user's own, which are linked into an artifact, or loaded for an engine that is not native.

One is described by an `ExportSpec`, whose `name` is its symbol and whose result is a tuple. In C it is
`int32_t name(arguments..., results...)`: a number comes by value, an array as a pointer to its contiguous elements
and then one `int64_t` for each axis, and each result as a pointer to room for it.

Generated code calls the extern `entry`. Its operands are each float as a double, each other number as an int64_t and
each array as a ref, an offset and its sizes; then the bytes that all the results need, and where each starts in
those. It gives the one block that holds them.
"""

from __future__ import annotations

import ctypes
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from msc.runtime import schema
from msc.runtime.bindings.interface import SCALAR_SPELLINGS, dtype_of
from msc.runtime.bindings.names import string_literal
from msc.runtime.linking import LinkError, run_zig
from msc.runtime.loader._arguments import numpy_dtype
from msc.runtime.manifest import ArtifactError
from msc.runtime.schema import ExportSpec
from msc.runtime.targets import host_target

FAILURE: Final = "the C function {name} returned {{}}"


def compile_links(target: str, paths: Sequence[Path]) -> dict[str, bytes]:
    """The files as the linker takes them, under names that say nothing of where they were."""
    return {
        f"link{at}{'.a' if path.suffix == '.a' else '.o'}": _compiled(target, path) for at, path in enumerate(paths)
    }


def _compiled(target: str, path: Path) -> bytes:
    if path.suffix not in (".c", ".o", ".a"):
        raise ArtifactError(f"cannot link {path}: give a C source (.c), an object (.o) or an archive (.a)")
    try:
        content = path.read_bytes()
        if path.suffix != ".c":
            return content
        flags = ["-c", "-fvisibility=default", "-ffp-contract=off", f"-I{path.parent.absolute()}", f"./{path.name}"]
        return run_zig(target, flags, {path.name: content}, "link.o")
    except OSError as fault:
        raise ArtifactError(f"cannot read {path}: {fault.strerror}") from None
    except LinkError as fault:
        raise ArtifactError(f"cannot compile {path}: {fault}") from None


def explain(fault: LinkError) -> ArtifactError:
    """For a link that has the user's files in it, which are then the likely cause."""
    if missing := re.findall(r"undefined (?:hidden )?symbol: (\S+)", str(fault)):
        return ArtifactError(f"no file given with --link defines {', '.join(missing)}")
    return ArtifactError(f"cannot link the files given with --link: {fault}")


def _dtype(type_: schema.Type) -> str:
    dtype = dtype_of(type_)
    assert dtype is not None, "only numbers and arrays cross"
    return dtype


def write_adapter(function: ExportSpec) -> str:
    """The C definition of the function's extern."""
    operands, declared, passed = ["msc_context *context"], [], []
    for at, type_ in enumerate(function.types):
        spelling = SCALAR_SPELLINGS[_dtype(type_)]
        if isinstance(type_, schema.ArrayType):
            sizes = [f"size{at}_{axis}" for axis in range(len(type_.dims))]
            operands += [f"msc_block *array{at}", *(f"int64_t {name}" for name in (f"offset{at}", *sizes))]
            declared += [f"const {spelling} *", *["int64_t"] * len(sizes)]
            passed += [f"(const {spelling} *)array{at}->data + offset{at}", *sizes]
        else:
            operands.append(f"{'double' if _dtype(type_)[0] == 'f' else 'int64_t'} number{at}")
            declared.append(spelling)
            passed.append(f"({spelling})number{at}")
    starts = [f"start{at}" for at in range(len(schema.children(function.result)))]
    operands += [f"int64_t {name}" for name in ("bytes", *starts)]
    declared += ["void *"] * len(starts)
    passed += [f"(char *)results->data + {start}" for start in starts]
    own, message = f"msc_{function.entry}", string_literal(FAILURE.format(name=function.name))
    return (
        f"int32_t {own}({', '.join(declared) or 'void'}) MSC_SYMBOL({string_literal(function.name)});\n\n"
        f"msc_block *msc_rt_{function.entry}({', '.join(operands)}) {{\n"
        f"    msc_block *results = msc_rt_alloc(context, bytes, 0);\n"
        f"    int64_t status = results ? {own}({', '.join(passed)}) : 0;\n"
        f"    if (!status) return results;\n"
        f"    msc_rt_free(context, results);\n"
        f'    msc_rt_fail(context, "RuntimeError", "", {message}, &status);\n'
        f"    return NULL;\n}}"
    )


def open_links(paths: Sequence[Path]) -> ctypes.CDLL:
    """The files, built for this machine and loaded."""
    inputs, target = compile_links(host_target(), paths), host_target()
    whole = (
        ["-Wl,-all_load", *inputs]
        if target.endswith("macos")
        else ["-Wl,--whole-archive", *inputs, "-Wl,--no-whole-archive,-z,defs"]
    )
    try:
        code = run_zig(target, ["-shared", *whole], inputs, "links.so")
    except LinkError as fault:
        raise explain(fault) from None
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(code)
        file.flush()
        return ctypes.CDLL(file.name)


def call_linked(library: ctypes.CDLL | None, function: ExportSpec, operands: Sequence[Any]) -> tuple[int, NDArray[Any]]:
    """What the function's extern does. Gives the function's status, and the block of results as bytes."""
    if (symbol := getattr(library, function.name, None)) is None:
        raise ArtifactError(f"no file given with --link defines {function.name}")
    words = iter(operands)
    arguments = [part for type_ in function.types for part in _c_arguments(type_, words)]
    results = np.zeros(int(next(words)), np.uint8)
    return symbol(*arguments, *(ctypes.c_void_p(results.ctypes.data + int(start)) for start in words)), results


def _c_arguments(type_: schema.Type, words: Iterator[Any]) -> list[Any]:
    if not isinstance(type_, schema.ArrayType):
        dtype = numpy_dtype(_dtype(type_))
        return [np.ctypeslib.as_ctypes_type(dtype)(next(words).astype(dtype).item())]
    elements = next(words)[next(words) :]
    return [ctypes.c_void_p(elements.ctypes.data), *(ctypes.c_int64(int(next(words))) for _ in type_.dims)]
