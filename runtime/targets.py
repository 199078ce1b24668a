"""The platforms that artifacts are linked for, and what each x86-64 level asks of a processor."""

from __future__ import annotations

import platform
import sys
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Final

ZIG_TARGETS: Final[Mapping[str, str]] = MappingProxyType(
    {
        "x86_64-linux": "x86_64-linux-gnu.2.17",
        "x86_64-linux-musl": "x86_64-linux-musl",
        "aarch64-linux": "aarch64-linux-gnu.2.17",
        "aarch64-macos": "aarch64-macos",
    }
)

_V2: Final = ("sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "cx16")
_V3: Final = (*_V2, "avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "movbe")
_V4: Final = (*_V3, "avx512f", "avx512dq", "avx512cd", "avx512bw", "avx512vl")
_LEVELS: Final[Mapping[str, tuple[str, ...]]] = {"x86-64-v2": _V2, "x86-64-v3": _V3, "x86-64-v4": _V4}


def host_target() -> str:
    return f"{platform.machine().replace('arm64', 'aarch64')}-{'macos' if sys.platform == 'darwin' else 'linux'}"


def required_features(cpu: str, features: Iterable[str]) -> list[str]:
    """Takes LLVM's spelling too, where "+name" turns a feature on and "-name" turns it off."""
    return sorted({*_LEVELS.get(cpu, ()), *(name.lstrip("+") for name in features if not name.startswith("-"))})
