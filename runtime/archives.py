"""Renames the symbols of objects, and makes the static library of `--format static`, with LLVM's tools."""

from __future__ import annotations

import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msc.runtime.linking import LinkError, Pieces, run_zig, runtime_object
from msc.runtime.tools import llvm_tool


def static_library(pieces: Pieces) -> bytes:
    """An archive can't hide symbols, so all are renamed to start with the prefix, and two models' never clash."""
    target, prefix = pieces.target, pieces.prefix
    sources = {"tables.c": pieces.tables.encode(), "interface.h": pieces.header.encode()}
    members = {
        **pieces.objects,
        "runtime.o": runtime_object(target, pieces.device),
        "tables.o": run_zig(target, ["-c", "tables.c"], sources, "tables.o"),
    }
    members = renamed(target, members, lambda name: name if name.startswith(f"{prefix}_") else f"{prefix}.{name}")
    with _folder_of(members) as folder:
        flavour = "darwin" if target.endswith("macos") else "gnu"
        _run(folder, "llvm-ar", f"--format={flavour}", "qcsDL", "library.a", *members)
        return (folder / "library.a").read_bytes()


def renamed(target: str, objects: Mapping[str, bytes], rename: Callable[[str], str]) -> dict[str, bytes]:
    """The objects with another name for each symbol that one of them defines. `rename` sees names as C spells them."""
    lead = "_" if target.endswith("macos") else ""
    with _folder_of(objects) as folder:
        listed = _run(folder, "llvm-nm", "--defined-only", "--extern-only", "--just-symbol-name", *objects).split()
        names = sorted({each.removeprefix(lead) for each in listed if not each.endswith(":")})
        (folder / "renames").write_text("".join(f"{lead}{name} {lead}{rename(name)}\n" for name in names))
        for file in objects:
            _run(folder, "llvm-objcopy", "--redefine-syms=renames", file)
        return {file: (folder / file).read_bytes() for file in objects}


@contextlib.contextmanager
def _folder_of(files: Mapping[str, bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="msc-archive-") as name:
        for file, content in files.items():
            Path(name, file).write_bytes(content)
        yield Path(name)


def _run(folder: Path, tool: str, *arguments: str) -> str:
    command = [llvm_tool(tool), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise LinkError(f"{tool} failed:\n{done.stderr.strip()}")
    return done.stdout
