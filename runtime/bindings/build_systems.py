"""The files by which pkg-config and CMake find an artifact, wherever its folder is moved."""

from __future__ import annotations

import re

from msc.runtime.sources import fill_template


def write_build_files(prefix: str, library: str, target: str) -> dict[str, str]:
    """By file name. `library` is the shared or the static one."""
    is_static = library.endswith(".a")
    system = ["-lm", "-lpthread", "-ldl"] if is_static and not target.endswith("macos") else []
    escaped = re.sub(r"([ #$;])", r"\\\1", library)
    package = fill_template("model.pc.in", prefix=prefix, library=escaped, system=" ".join(system))
    kind = "STATIC" if is_static else "SHARED"
    cmake = fill_template("model-config.cmake.in", prefix=prefix, library=escaped, system=";".join(system), kind=kind)
    return {f"{prefix}.pc": package, f"{prefix}Config.cmake": cmake}
