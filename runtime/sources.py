"""Finds the C sources and templates that ship with the package."""

from __future__ import annotations

import hashlib
import string
from pathlib import Path
from typing import Final

_PACKAGE: Final = Path(__file__).resolve().parent
C_FOLDER: Final = _PACKAGE / "c"
LOADER_FOLDER: Final = _PACKAGE / "loader"
_FOLDERS: Final = {None: (".",), "cuda": (".", "cuda"), "cuda-emulated": (".", "cuda", "cuda/emulator")}


def fill_template(name: str, /, **values: object) -> str:
    return string.Template((_PACKAGE / "templates" / name).read_text(encoding="utf-8")).substitute(values)


def library_sources(device: str | None = None) -> list[Path]:
    return [source for folder in _FOLDERS[device] for source in sorted((C_FOLDER / folder).glob("*.c"))]


def extension_sources() -> list[Path]:
    return sorted((C_FOLDER / "python").glob("*.c"))


def runtime_digest() -> str:
    """Changes whenever any of the C runtime does."""
    digest = hashlib.sha256()
    for path in sorted(C_FOLDER.rglob("*.[ch]")):
        digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()
