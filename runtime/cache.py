"""The user's cache folder, where the runtime is kept once it has been compiled for a target."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Final

KEPT_ENTRIES: Final = 64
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


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    """What `make` gives for `key`. An entry is published whole and carries its digest, so damage only costs time."""
    folder = cache_folder()
    if folder is None:
        return make()
    entry = folder / "runtime" / hashlib.sha256(key.encode()).hexdigest()
    with contextlib.suppress(OSError):
        stored = entry.read_bytes()
        if stored[:_DIGEST_SIZE] == hashlib.sha256(stored[_DIGEST_SIZE:]).digest():
            entry.touch()
            return stored[_DIGEST_SIZE:]
    content = make()
    with contextlib.suppress(OSError):
        entry.parent.mkdir(exist_ok=True)
        draft = entry.with_name(f"draft-{uuid.uuid4().hex}")
        draft.write_bytes(hashlib.sha256(content).digest() + content)
        draft.replace(entry)
        for stale in sorted(entry.parent.iterdir(), key=os.path.getmtime)[:-KEPT_ENTRIES]:
            stale.unlink()
    return content
