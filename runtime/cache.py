"""The user's cache folder, which keeps the compiled runtime, machine code and whole artifacts."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Final

KEPT_ENTRIES: Final = 128
KEPT_BYTES: Final = 256 << 20
_DIGEST_SIZE: Final = 32


def cache_folder() -> Path | None:
    """The folder, made if need be; or None if there is none that can be written to."""
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    chosen = os.environ.get("MSC_CACHE_DIR") or os.path.join(os.environ.get("XDG_CACHE_HOME") or usual, "msc")
    try:
        folder = Path(chosen).expanduser().absolute()
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None


def read_entry(entry: Path) -> bytes | None:
    """An entry is published whole and carries its digest, so damage only costs time."""
    with contextlib.suppress(OSError):
        stored = entry.read_bytes()
        if stored[:_DIGEST_SIZE] == hashlib.sha256(stored[_DIGEST_SIZE:]).digest():
            entry.touch()
            return stored[_DIGEST_SIZE:]
    return None


def write_entry(entry: Path, content: bytes) -> None:
    draft = entry.with_name(f"draft-{os.urandom(16).hex()}")
    with contextlib.suppress(OSError):
        entry.parent.mkdir(exist_ok=True)
        try:
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(entry)
        finally:
            draft.unlink(missing_ok=True)


def cached(key: str, make: Callable[[], bytes], shelf: str = "runtime") -> bytes:
    """What `make` gives for `key`. Each shelf has bounds of its own, so that one's entries never push out another's."""
    if (folder := cache_folder()) is None:
        return make()
    entry = folder / shelf / hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()
    if (content := read_entry(entry)) is None:
        write_entry(entry, content := make())
        with contextlib.suppress(OSError):
            evict(entry.parent, KEPT_ENTRIES, KEPT_BYTES)
    return content


def evict(folder: Path, entries: int, size: int) -> None:
    """Removes the files or folders in `folder` that were used longest ago, until it is within both bounds."""
    for count, entry in enumerate(sorted(folder.iterdir(), key=os.path.getmtime, reverse=True)):
        size -= sum(path.stat().st_size for path in (entry.rglob("*") if entry.is_dir() else [entry]))
        if count >= entries or (count and size < 0):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def version_of(distribution: str) -> str:
    """Read from the name of its record, as importing `importlib.metadata` alone takes longer than linking."""
    prefix = f"{distribution.replace('-', '_')}-"
    records = (name for folder in sys.path if os.path.isdir(folder) for name in os.listdir(folder))
    if (found := next((name for name in records if name.startswith(prefix)), None)) is not None:
        return found
    import importlib.metadata

    return importlib.metadata.version(distribution)
